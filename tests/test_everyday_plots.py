"""Layout, R's graphical arguments, and the plots of data. Expected numbers are R's."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

from rpylm import *

cars = data("mtcars").astype({"cyl": "category"})
fit = lm("mpg ~ wt", cars)


def heights(ax):
    return [bar.get_height() for bar in ax.patches]


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def levels_drawn(ax, place):
    """The heights of one box's hinges, whiskers, median and outliers."""
    return sorted({y for line in ax.lines for x, y in line.get_xydata() if abs(x - place) < 0.5})


def test_a_plot_takes_the_current_axes_only_if_they_are_empty():
    left = plt.subplot(1, 2, 1)
    assert hist(cars.mpg) is left
    assert plot(fit, 1).figure is not left.figure


@pytest.mark.parametrize(("order", "places"), [("mfrow", range(5)), ("mfcol", [0, 3, 1, 4, 2])])
def test_par_lays_out_the_next_plots(order, places):
    before = par(**{order: (2, 3)})
    figure = hist(cars.mpg).figure
    assert plot(fit) is figure
    assert [ax.get_subplotspec().num1 for ax in figure.axes] == list(places)
    assert qqnorm(cars.mpg).figure is figure
    assert qqnorm(cars.mpg).figure is not figure
    par(before)
    assert hist(cars.mpg).get_subplotspec().get_geometry()[:2] == (1, 1)


@pytest.mark.parametrize(
    ("name", "colour"),
    [("darkgrey", "#a9a9a9"), ("gray40", "#666666"), ("Steel Blue3", "#4f94cd"), (9, "#222222")],
)
def test_colours_are_named_as_in_r(name, colour):
    assert to_hex(plot(cars.wt, cars.mpg, col=name).lines[0].get_color()) == colour


@pytest.mark.parametrize("col", ["cyl", cars.cyl[::-1], cars.cyl.array, list(cars.cyl.map(str))])
def test_a_factor_colours_the_rows_that_are_drawn_as_its_legend_does(col):
    if isinstance(col, list):
        col = [f"{text} cylinders" for text in col]
    ax = plot("mpg ~ wt", cars, subset="mpg < 22 & wt > 2.5", col=col)
    keys = legend(legend=[4, 6, 8], col=[1, 2, 3]).get_legend().legend_handles
    by_colour = {line.get_color(): list(line.get_ydata()) for line in ax.lines}
    for level, key in zip([4, 6, 8], keys):
        rows = cars[(cars.cyl == level) & (cars.mpg < 22) & (cars.wt > 2.5)]
        assert by_colour[key.get_color()] == list(rows.mpg)


def test_a_short_list_of_styles_is_repeated():
    ax = plot([1, 2, 3, 4], [5, 6, 7, 8], col=["r", "b", "r"])
    found = {line.get_color(): list(line.get_xdata()) for line in ax.lines}
    assert found == {"r": [1, 3, 4], "b": [2]}


def test_spikes_and_log_axes():
    spikes = plot([1, 2], [3, 4], type="h").lines[0]
    assert_allclose(spikes.get_ydata(), [0, 3, np.nan, 0, 4, np.nan])
    ax = plot(cars.hp, cars.mpg, log="xy", ylim=(1, 100))
    assert_allclose(np.log10(ax.get_ylim()), [-0.08, 2.08])
    x, y = np.log10(abline(2, -0.5).lines[-1].get_data())
    assert_allclose(y, 2 - 0.5 * x)


def test_results_take_the_same_arguments():
    par(mfrow=(2, 3))
    other = hist(cars.mpg)
    first = plot(fit, col=cars.cyl, xlab="x", main="All").axes[1]
    assert (other.get_xlabel(), first.get_xlabel()) == ("mpg", "x")
    assert first.figure.get_suptitle() == "All"
    assert sorted(len(line.get_xdata()) for line in first.lines[-3:]) == [7, 11, 14]
    ax = plot(TukeyHSD(aov("mpg ~ cyl", cars)), col="brown", las=1)
    assert to_hex(ax.collections[0].get_color()[0]) == "#a52a2a"


def test_lines_of_smoothers_run_from_left_to_right():
    ax, curve = plot("mpg ~ wt", cars), lowess(cars.wt, cars.mpg)
    assert_allclose(lines(curve).lines[-1].get_data(), [curve.x, curve.y])
    spline = smooth_spline(cars.wt, cars.mpg, df=4)
    assert_allclose(lines(spline).lines[-1].get_data(), [spline.x, predict(spline).y])
    local = loess("mpg ~ wt", cars)
    x, y = lines(local).lines[-1].get_data()
    assert_allclose([x, y], [np.unique(cars.wt), predict(local, x)])
    assert_allclose(points("mpg ~ wt", data=cars).lines[-1].get_data(), [cars.wt, cars.mpg])
    assert len(ax.lines) == 5


def test_histograms():
    ax = hist(cars.mpg)
    assert [bar.get_x() for bar in ax.patches] == [10, 15, 20, 25, 30]
    assert heights(ax) == [6, 12, 8, 2, 4]
    assert heights(hist(cars.mpg, right=False)) == [5, 13, 8, 2, 4]
    assert_allclose(heights(hist(cars.mpg, [10, 15, 35])), [6 / 32 / 5, 26 / 32 / 20])
    assert heights(hist([5, 5, np.nan])) == [2]


@pytest.mark.parametrize("seed", range(8))
def test_a_density_has_area_one_at_any_scale(seed):
    values = np.random.default_rng(seed).normal(size=40).round(1) * 10.0 ** (3 * seed - 9)
    bars = hist(values, ["Sturges", "Scott", "FD", 20][seed % 4], freq=False).patches
    assert_allclose(sum(bar.get_height() * bar.get_width() for bar in bars), 1)


@pytest.mark.parametrize(
    "call", ["boxplot('mpg ~ cyl', cars)", "plot('mpg ~ cyl', cars)", "plot(cars.cyl, cars.mpg)"]
)
def test_boxes_have_tukeys_hinges(call):
    ax = eval(call)
    assert (ticks(ax), ax.get_xlabel(), ax.get_ylabel()) == (["4", "6", "8"], "cyl", "mpg")
    assert_allclose(levels_drawn(ax, 3), [10.4, 13.3, 14.3, 15.2, 16.4, 19.2])
    assert list(points(["8"], [20]).lines[-1].get_xdata()) == [3]


def test_boxes_of_crossed_factors_columns_and_vectors():
    assert ticks(boxplot("mpg ~ cyl * am", cars)) == ["4.0", "6.0", "8.0", "4.1", "6.1", "8.1"]
    assert ticks(boxplot(cars[["mpg", "wt"]])) == ["mpg", "wt"]
    ax = boxplot([np.nan], [1, 2, 3, 4, 50], range=0, names=["a", "b"])
    assert (ticks(ax), levels_drawn(ax, 2)) == (["a", "b"], [1, 2, 3, 4, 50])


def test_pairs():
    for figure in (plot(cars[["mpg", "wt", "hp"]]), pairs("mpg ~ wt + hp", cars)):
        assert_allclose(figure.axes[2].lines[0].get_data(), [cars.hp, cars.mpg])
        assert [ax.texts[0].get_text() for ax in figure.axes[::4]] == ["mpg", "wt", "hp"]

    class Means:
        def pairs(self, adjust):
            return adjust

    assert pairs(Means(), adjust="none") == "none"


@pytest.mark.parametrize("count", [5, 30, 3000])
def test_a_legend_that_is_not_placed_covers_no_point(count):
    xy = np.random.default_rng(count).uniform(size=(count, 2))
    ax = plot(xy)
    legend(legend=["one", "two"], fill=["red", "blue"])
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().count_contains(ax.transData.transform(xy))


def test_axes_show_no_text_in_a_notebook_and_still_pickle():
    formatters = pytest.importorskip("IPython.core.formatters")
    assert formatters.DisplayFormatter().format(hist(cars.mpg)) == ({}, {})
    assert len(pickle.loads(pickle.dumps(plot(fit))).axes) == 4


@pytest.mark.parametrize(
    ("call", "word"),
    [
        ("par(mfrow=2)", "rows and columns"),
        ("par(mfrow=(1, 2), mfcol=(1, 2))", "not both"),
        ("plot(cars.wt, cars.mpg, log='z')", "log must"),
        ("plot(cars.wt, cars.mpg, log='x', xlim=(0, 5))", "positive"),
        ("plot(cars.wt, cars.mpg, col=['red', 'bleu'])", "bleu"),
        ("lines([1, 2], [1, 2, 3])", "2 values"),
        ("lines(fit)", "abline"),
        ("lines(loess('mpg ~ wt + hp', cars))", "one predictor"),
        ("hist(cars.mpg, [15, 20])", "span"),
        ("hist([np.nan])", "no finite"),
        ("hist(cars.cyl)", "numbers"),
        ("boxplot(cars.mpg, names=['a', 'b'])", "one name"),
        ("pairs(cars[['mpg']])", "two columns"),
        ("legend('top')", "texts"),
        ("legend('upper', ['a'])", "topleft"),
    ],
)
def test_errors_name_their_cause(call, word):
    with pytest.raises(RpylmError, match=word):
        eval(call)


def test_pairs_gives_a_panel_to_each_column_of_a_matrix():
    axes = pairs("cbind(mpg, qsec) ~ poly(wt, 2)", cars).axes
    assert len(axes) == 16 and axes[15].texts[0].get_text() == "poly(wt, 2)2"
    assert np.array_equal(axes[1].lines[0].get_xydata(), cars[["qsec", "mpg"]])
