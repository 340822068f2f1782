"""Tests of a model's form, tests between models, and what is added to their plots."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rpylm import *

cars, mtcars = data("cars"), data("mtcars")
fit = lm("mpg ~ wt + hp", mtcars)


def random_rows(seed):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, 40))
    return pd.DataFrame({"x": x, "z": z, "y": x + x**2 / 3 + z + noise})


@pytest.mark.parametrize("seed", range(5))
def test_each_test_agrees_with_refitting(seed):
    rows = random_rows(seed)
    small, large = lm("y ~ x + offset(z)", rows), lm("y ~ x + I(x^2) + offset(z)", rows)
    f = anova(small, large)["F"][2]
    assert_allclose(resettest(small, 2, "regressor").statistic, f)
    assert_allclose(waldtest(large, "I(x^2)")["F"][2], f)
    assert_allclose(residualPlots(small).iloc[0, 0] ** 2, f)
    assert_allclose(lrtest(small, large)["Chisq"][2], 40 * np.log(small.deviance / large.deviance))
    early, late = (sigma(update(small, data=part)) for part in (rows[:20], rows[20:]))
    assert_allclose(gqtest(small).statistic, (late / early) ** 2)
    expected = confint_default(large, "x").to_numpy()
    assert_allclose(deltaMethod(large, "x").iloc[:, 2:], expected, rtol=1e-7)


def test_reset_is_unmoved_by_a_large_mean():
    rows = random_rows(0)
    moved = rows + 1e6
    for type in ("fitted", "regressor"):
        near, far = (resettest("y ~ x + z", each, type=type).statistic for each in (rows, moved))
        assert_allclose(far, near, rtol=1e-6)


def test_reset_counts_only_the_powers_that_are_new():
    test = resettest(lm("mpg ~ wt + am", mtcars), 2, "regressor")
    assert test.parameter.tolist() == [1, 28]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: resettest(update(fit, weights="disp")), "weighted"),
        (lambda: resettest(lm("mpg ~ 1", mtcars)), "nothing to test"),
        (lambda: resettest(lm("mpg ~ factor(cyl)", mtcars)), "nothing to test"),
        (lambda: gqtest(update(fit, weights="disp")), "weighted"),
        (lambda: gqtest(fit, point=0.05), "too few rows"),
        (lambda: gqtest(fit, point=40), "counts"),
        (lambda: waldtest(fit, "qsec"), "lacks"),
        (lambda: waldtest(fit, 2), "terms to leave out"),
        (lambda: waldtest(fit, "log(mpg) ~ wt"), "response"),
        (lambda: lrtest(lm("mpg ~ wt + offset(hp)", mtcars), ". ~ 1"), "offset"),
        (lambda: lrtest(glm("carb ~ wt", quasipoisson, mtcars)), "no likelihood"),
        (lambda: lrtest(nls("dist ~ a * speed", cars, {"a": 1})), "two or more"),
        (lambda: waldtest(fit, lm("mpg ~ wt + offset(hp)", mtcars)), "left out"),
        (lambda: waldtest(fit, "hp", "wt", vcov=vcov(fit)), "function"),
        (lambda: lrtest(fit, lm("mpg ~ wt", mtcars, weights="hp")), "weights"),
        (lambda: deltaMethod(fit, "wt / qsec"), "No coefficient"),
        (lambda: deltaMethod(fit, "scale(wt)"), "one number for each name"),
        (lambda: deltaMethod(fit, "wt[3]"), "one number for each name"),
        (lambda: deltaMethod(fit, "wt", level="a"), "confidence level"),
        (lambda: linearHypothesis(fit, [[0, 1, 0], [1]]), "one length"),
        (lambda: gqtest(fit, order_by="~ wt + hp"), "one variable"),
        (lambda: deltaMethod(fit, "wt:hp"), "No coefficient"),
        (lambda: deltaMethod(fit, "log(wt)"), "finite"),
        (lambda: deltaMethod(fit, ["wt", "hp"]), "one expression"),
        (lambda: deltaMethod(fit, "'wt'"), "finite number"),
        (lambda: lrtest(fit, [1]), "terms to leave out"),
        (lambda: waldtest(fit, [fit]), "terms to leave out"),
        (lambda: acf([1, 4, 3, 2], lag=2), "lag_max"),
        (lambda: acf([1, np.nan, 3, 2]), "missing"),
        (lambda: Box_test([1, 3, 2], lag=3), "below"),
        (lambda: density([1, np.nan, 3]), "dropna"),
        (lambda: curve("x^2"), "lambda"),
        (lambda: segments([1, 2], [1, 2, 3], 0, 0), "one length"),
        (lambda: lm("diff(dist) ~ speed", cars), r"x\.diff\(\)"),
    ],
)
def test_what_cannot_be_done_is_explained(call, words):
    with pytest.raises(RpylmError, match=words):
        call()


def test_likelihood_ratio_warns_of_models_that_are_not_nested():
    with pytest.warns(RpylmWarning, match="not nested"):
        lrtest(fit, lm("mpg ~ qsec", mtcars))
    with pytest.warns(RpylmWarning, match="not nested"):
        lrtest(fit, glm("mpg ~ wt", gaussian("log"), mtcars))
    counts = glm("breaks ~ wool", poisson, data("warpbreaks"))
    with pytest.warns(RpylmWarning, match="not nested"):
        lrtest(counts, update(counts, family=Gamma("log")))
    with pytest.warns(RpylmWarning, match="nested"):
        lrtest(polr("factor(gear) ~ 1", mtcars), polr("factor(gear) ~ wt", mtcars, method="probit"))
    assert lrtest(counts, glm_nb("breaks ~ wool", data("warpbreaks")))["Df"][2] == 1


@pytest.mark.parametrize("mean", [0, 1e6, 1e9])
def test_the_delta_method_is_unmoved_by_a_large_mean(mean):
    rows = random_rows(0)
    moved = lm("y ~ x", rows.assign(y=rows["y"] / 100 + mean))
    expected = predict(moved, {"x": [2]}, se_fit=True).se_fit
    assert_allclose(deltaMethod(moved, "Intercept + 2 * x")["SE"], expected, rtol=1e-3)


def test_the_null_model_keeps_the_offset():
    counts = glm("carb ~ wt + offset(log(hp))", poisson, mtcars)
    assert_allclose(lrtest(counts)["Chisq"][2], counts.null_deviance - counts.deviance)


def test_a_density_is_drawn_as_a_line_of_unit_area():
    (line,) = plot(density(cars["dist"])).lines
    x, y = line.get_data()
    assert line.get_linestyle() == "-"
    assert_allclose(y.sum() * (x[1] - x[0]), 1, rtol=1e-3)


def test_sorted_values_are_drawn_in_their_new_order():
    rising = resid(lm("dist ~ speed", cars)).sort_values()
    assert_array_equal(plot(rising).lines[0].get_xydata().T, [np.arange(50), rising])


def test_segments_and_labels_pair_series_by_label():
    ax, backwards = plot("mpg ~ wt", mtcars), fitted(fit)[::-1]
    segments(mtcars["wt"], backwards, mtcars["wt"], mtcars["mpg"], ax=ax)
    ends = ax.lines[-1].get_ydata().reshape(-1, 3)[:, :2]
    assert_array_equal(ends.T, [fitted(fit), mtcars["mpg"]])
    first = text(mtcars["wt"], backwards, ax=ax).texts[0]
    assert (first.get_text(), first.xy) == ("Mazda RX4", (2.62, fitted(fit).iloc[0]))


def test_matlines_styles_each_column():
    band = predict(lm("dist ~ speed", cars), cars, interval="prediction")
    drawn = matlines(cars["speed"], band, lty=[1, 2, 2], ax=plot("dist ~ speed", cars)).lines[1:]
    assert [line.get_linestyle() for line in drawn] == ["-", "--", "--"]
    assert_array_equal([line.get_ydata() for line in drawn], band.T)


def test_an_added_curve_spans_the_view_and_leaves_it():
    ax = plot("dist ~ speed", cars)
    view = ax.axis()
    x, y = curve(np.square, add=True, ax=ax).lines[-1].get_data()
    assert ax.axis() == view and (x[0], x[-1]) == view[:2]
    assert_allclose(y, x**2)


def test_a_correlogram_has_spikes_and_limits():
    plt.close("all")
    result = acf(cars["dist"], 3, plot=False)
    assert not plt.get_fignums()
    acf(cars["dist"], 3)
    spikes, _, low, high = plt.gca().lines
    assert_array_equal(spikes.get_ydata()[1::3], result.acf)
    assert_allclose([-low.get_ydata()[0], high.get_ydata()[0]], 1.959964 / np.sqrt(50))


@pytest.mark.parametrize("test", [gqtest, bgtest])
def test_rows_are_ordered_by_a_column_a_formula_or_values(test):
    cars = mtcars.assign(**{"my time": mtcars.qsec})
    expected = test(lm("mpg ~ wt", cars.sort_values("qsec", kind="stable"))).p_value
    for order in ("qsec", "my time", "~ log(qsec)", cars.qsec[::-1], cars.qsec.tolist()):
        assert_allclose(test(lm("mpg ~ wt", cars), order_by=order).p_value, expected)
    assert_allclose(test("mpg ~ wt", data=cars, order_by="qsec").p_value, expected)
