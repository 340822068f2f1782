import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from rpylm import *

cars, teeth = data("mtcars"), data("ToothGrowth")


def curves(ax):
    return {
        line.get_label(): line.get_xydata().T for line in ax.lines if line.get_label()[0] != "_"
    }


@pytest.mark.parametrize("model", [lm, rlm, gam, lambda f, data: glm(f, Gamma("log"), data)])
def test_each_group_has_its_curve_with_the_rest_held(model):
    fit = model("mpg ~ log(wt) * factor(am) + hp + qsec", data=cars)
    ax = plot_fit(fit, at={"qsec": 18})
    assert (ax.get_xlabel(), ax.get_title()) == ("wt", "At hp = 146.7, qsec = 18")
    assert list(curves(ax)) == ["0", "1"] and len(ax.collections) == 2
    for am, (x, y) in curves(ax).items():
        assert_allclose(x[[0, -1]], cars["wt"][cars["am"] == int(am)].agg(["min", "max"]))
        new = {"wt": x, "am": int(am), "hp": cars["hp"].mean(), "qsec": 18}
        assert_allclose(y, predict(fit, new, type="response"))


def test_factors_alone_show_each_cells_mean_side_by_side():
    ax = plot_fit(lm("len ~ factor(dose) * supp", teeth))
    means = teeth.groupby(["supp", "dose"], observed=True)["len"].mean()
    for (supp, (x, y)), side in zip(curves(ax).items(), (-1, 1)):
        assert_allclose(y, means[supp])
        assert_allclose(x, np.arange(3) + 0.175 * side)


def test_dates_can_be_the_x_axis():
    days = cars.assign(day=np.datetime64("2020-01-01") + np.arange(32))
    fit = lm("mpg ~ day", days)
    assert_allclose(plot_fit(fit).lines[1].get_ydata()[[0, -1]], fitted(fit).iloc[[0, -1]])


def test_an_offset_argument_is_held_too():
    fit = glm("carb ~ wt", poisson, cars, offset="log(hp)")
    x, y = plot_fit(fit, None).lines[1].get_xydata().T
    assert_allclose(y, predict(fit, {"wt": x, "hp": cars["hp"].mean()}, type="response"))


def test_interaction_plot_joins_the_cells():
    gappy = teeth["len"].mask(teeth.index == 0)
    ax = interaction_plot(teeth["dose"], teeth["supp"][::-1], gappy, np.median)
    medians = gappy.groupby([teeth["supp"], teeth["dose"]], observed=True).median()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.5", "1", "2"]
    assert_allclose([y for _, y in curves(ax).values()], medians.unstack())


def test_crplots_draw_the_partial_residuals():
    fit = lm("mpg ~ log(hp) + factor(cyl) + poly(wt, 2)", cars)
    axes = crPlots(fit, main="Cars").axes
    assert_allclose(axes[0].lines[0].get_xdata(), np.log(cars["hp"]))
    drawn = np.array([ax.lines[0].get_ydata() for ax in axes]).T
    assert_allclose(drawn, residuals(fit, "partial"))


def test_qqplot_has_t_quantiles_and_a_pointwise_envelope():
    fit = lm("mpg ~ wt + hp + factor(am)", cars)
    ax, t = qqPlot(fit), scipy.stats.t(27)
    x, y = ax.lines[0].get_xydata().T
    assert_allclose(y, rstudent(fit))
    assert_allclose(np.sort(x), t.ppf((np.arange(32) + 0.5) / 32))
    assert {text.get_text() for text in ax.texts} == {"Fiat 128", "Toyota Corolla"}
    slope = np.ptp(np.quantile(y, [0.25, 0.75])) / (2 * t.ppf(0.75))
    margin = 1.959964 * slope / t.pdf(x.max()) * np.sqrt(63 / 64**2 / 32)
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert_allclose(top, ax.lines[1].get_ydata()[-1] + margin, 1e-6)


def test_influence_is_drawn_as_area():
    fit = lm("Ozone ~ Wind", data("airquality"), na_action="exclude")
    noted, (circles,) = influencePlot(fit), plt.gca().collections
    assert_allclose(circles.get_offsets()[:, 1], rstudent(fit).dropna())
    assert np.corrcoef(circles.get_sizes(), cooks_distance(fit).dropna())[0, 1] > 0.999999
    assert {text.get_text() for text in plt.gca().texts} == set(map(str, noted.index))


@pytest.mark.parametrize(
    ("call", "word"),
    [
        ("plot_fit(lm('mpg ~ wt + hp', cars), x='qsec')", "'wt', 'hp'"),
        ("plot_fit(lm('mpg ~ wt + hp', cars), by='hp')", "at="),
        ("plot_fit(regsubsets('mpg ~ .', cars))", "one model"),
        ("plot_fit(lm('mpg ~ 1', cars))", "needs a predictor"),
        ("plot_fit(aov('yield ~ N + Error(block)', data('npk')))", "strata"),
        ("boot(cars, lambda d, i: i[0], 9, strata='am')", "each row"),
        ("crPlots(lm('mpg ~ wt * hp', cars))", "interaction"),
        ("qqPlot([1, 1, 1])", "two different"),
        ("qqPlot(glm('am ~ wt', binomial, cars))", "which=2"),
        ("interaction_plot([1, 2], [1, 2], [1, 2, 3])", "every row"),
        ("boot(cars, lambda d, i: i[0], 9, strata=[1, 2])", "32 rows"),
        ("boot_ci(boot(cars, lambda d, i: i.min(), 99), type='bca')", "perc"),
        ("glm('am ~ wt', quasi('log', 'mu^2'), cars)", "positive"),
    ],
)
def test_what_cannot_be_done_is_refused(call, word):
    with pytest.raises(RpylmError, match=word):
        eval(call)
