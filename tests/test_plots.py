import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rpylm import *


@pytest.fixture
def fit(mtcars):
    return lm("mpg ~ wt + hp", mtcars)


def line(ax, position=0):
    return np.array(ax.lines[position].get_data(), dtype=float)


def test_the_diagnostics_show_the_fits_numbers(fit):
    style = dict(plt.rcParams)
    first, second, third, fourth = plot(fit).axes
    assert_allclose(line(first), [fitted(fit), residuals(fit)])
    assert_allclose(np.sort(line(second)[0]), qnorm((np.arange(32) + 0.5) / 32))
    assert_allclose(line(third)[1] ** 2, abs(rstandard(fit)))
    assert_allclose(line(fourth), [hatvalues(fit), rstandard(fit)])
    assert {text.get_text() for text in first.texts} == set(abs(residuals(fit)).nlargest(3).index)
    hat, residual = line(fourth, -2)
    assert_allclose(residual**2 * hat / (1 - hat) / 3, 1)  # a contour of Cook's distance
    assert dict(plt.rcParams) == style and len(plt.get_fignums()) == 1


def test_one_panel_goes_on_the_given_axes(fit):
    _, ax = plt.subplots()
    assert plot(fit, which=4, ax=ax) is ax
    assert_allclose(
        [segment[1, 1] for segment in ax.collections[0].get_segments()], cooks_distance(fit)
    )
    assert_allclose(line(plot(fit, which=6))[1], cooks_distance(fit))


def test_the_trend_line_is_lowess(fit):
    drawn = [each for each in plot(fit, which=1).lines if len(each.get_xdata()) == 32][1]
    assert_allclose(drawn.get_ydata(), lowess(fitted(fit), residuals(fit)).y)


def test_abline_draws_the_fit_and_keeps_the_view():
    cars = data("cars")
    ax = plot(cars["speed"], cars["dist"])
    view = ax.axis()
    abline(lm("dist ~ speed", cars), col="green", lty=2)
    ends = ax.transData.inverted().transform(
        ax.lines[1].get_transform().transform([[0, 0], [1, 1]])
    )
    assert_allclose(np.polyfit(*ends.T, 1), [3.932409, -17.579095], 1e-6)
    assert ax.axis() == view and ax.lines[1].get_color() == "#00FF00"


def test_plot_fit_shows_the_curve_and_its_band(mtcars):
    fit = lm("mpg ~ log(hp)", mtcars)
    ax = plot_fit(fit, interval="prediction")
    x, curve = line(ax, 1)
    expected = predict(fit, {"hp": x}, interval="prediction")
    assert_allclose(curve, expected["fit"])
    assert_allclose(ax.collections[0].get_paths()[0].vertices[:, 1].max(), expected["upr"].max())


def test_partial_plots_have_the_coefficient_as_their_slope(fit):
    for ax in (avPlots(fit, "hp"), termplot(fit, "hp", se=True)):
        assert_allclose(np.polyfit(*line(ax), 1)[0], coef(fit)["hp"])
    assert_allclose(line(avPlots(fit, "hp"))[0], residuals(lm("hp ~ wt", data("mtcars"))))


def test_plots_of_inference_show_their_results(fit):
    profile = boxcox(fit)
    assert_allclose(line(plt.gca()), [profile.x, profile.y])
    tukey = TukeyHSD(aov("weight ~ group", data("PlantGrowth")))
    ends = [segment[:, 0] for segment in plot(tukey).collections[0].get_segments()]
    assert_allclose(ends, tukey["group"][["lwr", "upr"]])
    resampled = boot(np.arange(9.0), lambda x, i: x[i].mean(), 50)
    assert_allclose(line(plot(resampled).axes[1])[1], resampled.t[:, 0])


def test_plots_of_selection_show_their_results(mtcars):
    path = step(lm("mpg ~ .", mtcars), trace=0).path
    assert_allclose(line(plot(path))[1], path["AIC"])
    best = regsubsets("mpg ~ .", mtcars)
    shaded = np.array(plot(best, scale="bic").collections[0].get_array()).reshape(8, 11) > 0
    assert (shaded == summary(best).which.loc[summary(best).bic.sort_values().index]).all(axis=None)
    assert line(plot(best, criterion="Cp"), 1)[0] == summary(best).cp.idxmin()
    errors = best.cross_validate(K=4)
    assert_allclose(line(plot(errors))[1], errors["error"])
    cv = cv_glmnet("mpg ~ .", mtcars)
    assert_allclose(line(plot(cv)), [np.log(cv.lambda_), cv.cvm])
    assert_allclose(line(plot(cv.glmnet_fit))[1], cv.glmnet_fit.beta.loc["cyl"])
    components = plsr("mpg ~ .", mtcars, validation="LOO")
    assert_allclose(line(validationplot(components))[1], RMSEP(components).loc["CV"])


def test_dollar_signs_in_names_are_not_mathematics():
    cars = data("cars").rename(columns={"speed": "a_b_c"})  # noqa: F841
    figure = plot(lm("cars$a_b_c ~ cars$dist"))
    figure.canvas.draw()
    assert figure.get_suptitle() == r"cars\$a_b_c ~ cars\$dist"
