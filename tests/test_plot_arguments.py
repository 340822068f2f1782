"""Plots use or refuse each argument, and show once wherever they are drawn."""

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

from rpylm import *

cars = data("mtcars")
fit = lm("mpg ~ wt", cars)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        ("abline()", "needs a fit"),
        ("abline(1)", "slope"),
        ("abline(b=1, h=2)", "intercept"),
        ("abline(fit, 2)", "needs a fit"),
        ("abline(h=1, col='red', color='blue')", "same thing"),
        ("plot(cars.wt, cars.mpg, colour='red')", "colour"),
        ("plot(cars.wt, cars.mpg, col='no colour')", "no colour"),
        ("plot(fit, id_n=-1)", "id_n"),
        ("plot(regsubsets('mpg ~ .', cars), 'Cp', criterion='BIC')", "not both"),
        ("plot_fit(fit, None, 0.9)", "interval"),
        ("qqline(cars.wt, True)", "ax="),
        ("boxcox(fit, plotit=False, ax=plt.gca())", "plotit"),
    ],
)
def test_an_argument_that_would_be_dropped_is_refused(call, word):
    with pytest.raises(RpylmError, match=word):
        eval(call)


def test_options_are_used():
    ax = qqnorm(cars.wt, xlab="", ylim=(0, 9), cex=2)
    assert (ax.get_xlabel(), ax.lines[0].get_markersize()) == ("", 10)
    assert_allclose(ax.get_ylim(), (-0.36, 9.36))
    assert plot(cars.wt, cars.mpg, "l").lines[0].get_linestyle() == "-"
    assert_allclose(abline(coef(fit)[::-1]).lines[-1].get_slope(), coef(fit)["wt"])
    assert boxcox("mpg ~ wt", cars, False).best == boxcox(fit, plotit=False).best


@pytest.mark.filterwarnings("error")
def test_termplot_mentions_interactions_unless_terms_are_chosen():
    crossed = lm("mpg ~ hp * wt", cars)
    with pytest.warns(RpylmWarning, match="interactions.*hp:wt"):
        termplot(crossed)
    assert termplot(crossed, "hp").get_xlabel() == "hp"


@pytest.mark.parametrize(
    ("backend", "left_open"), [("agg", 1), ("module://matplotlib_inline.backend_inline", 0)]
)
def test_showing_a_figure_closes_it_only_in_a_notebook(monkeypatch, backend, left_open):
    shown, figure = [], plot(fit, [1, 2])
    display = pytest.importorskip("IPython.display")
    monkeypatch.setattr(display, "display", lambda bundle, raw: shown.append(bundle["image/png"]))
    monkeypatch.setattr(plt, "get_backend", lambda: backend)
    figure._ipython_display_()
    assert len(shown) == 1 and len(plt.get_fignums()) == left_open


def test_a_plot_of_components_takes_line_and_names_what_it_lacks(mtcars):
    fit = plsr("mpg ~ wt + hp", mtcars)
    assert [len(plot(fit, line=line).lines) for line in (True, False)] == [2, 1]
    with pytest.raises(RpylmError, match=r"no argument .*plottype.* takes ncomp, line"):
        plot(fit, plottype="scores")
