"""Checks of diagnostics and pictures, against their textbook formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from protocol.cases import FOLDS, ROWS, N, checks
from rpylm import *


def weighted_design(fit):
    """The design and Pearson residuals of the last least-squares step."""
    pearson = residuals(fit, "pearson").to_numpy()
    roots = pearson / residuals(fit, "working").to_numpy()
    return model_matrix(fit).to_numpy() * roots[:, None], pearson


@checks("hatvalues", "lm_influence", "influence_measures", "rstandard", "rstudent", "dffits")
@checks("cooks_distance", "dfbeta", "dfbetas", "covratio", "outlierTest", "influencePlot")
def influence(case, fit):
    (x, pearson), left = weighted_design(fit), residuals(fit).to_numpy()
    inverse, (rows, width) = np.linalg.pinv(x), x.shape
    hat = np.diag(x @ inverse)
    spread = np.sqrt((deviance(fit) - left**2 / (1 - hat)) / (rows - width - 1))
    changes = (inverse * left / (1 - hat)).T
    standard = left / np.sqrt(1 - hat) / sigma(fit)
    student = np.sign(left) * np.sqrt(left**2 + hat * pearson**2 / (1 - hat))
    student /= 1 if case.function is glm else spread  # R exempts only Poisson and binomial fits
    cook = (pearson / (1 - hat) / sigma(fit)) ** 2 * hat / width
    stretch = (rows - width - 1 + (left / spread) ** 2 / (1 - hat)) / (rows - width)
    worst, marked = np.argmax(abs(student)), influencePlot(fit)
    for given, expected in [
        (hatvalues(fit), hat),
        (lm_influence(fit).sigma, spread),
        (influence_measures(fit).infmat["hat"], hat),
        (rstandard(fit), standard),
        (rstudent(fit), student),
        (dffits(fit), left * np.sqrt(hat) / spread / (1 - hat)),
        (cooks_distance(fit), cook),
        (dfbeta(fit), changes),
        (dfbetas(fit), changes / np.outer(spread, np.linalg.norm(inverse, axis=1))),
        (covratio(fit), 1 / (1 - hat) / stretch**width),
        (outlierTest(fit)["rstudent"].iloc[0], student[worst]),
        (marked["CookD"], cook[marked.index]),
    ]:
        assert_allclose(given, expected, 1e-3, 1e-5)  # a glm's weights are a step behind


@checks("press")
def prediction_sum(case, fit):
    assert_allclose(press(fit), ((residuals(fit) / (1 - hatvalues(fit))) ** 2).sum())


@checks("vcovHC", "vcovCL", "NeweyWest")
def sandwiches(case, fit):
    x, pearson = weighted_design(fit)
    pulls = (np.linalg.pinv(x) * pearson).T
    totals = pd.DataFrame(pulls).groupby(FOLDS).sum().to_numpy()
    for given, expected in [
        (vcovHC(fit, type="HC0"), pulls.T @ pulls),
        (NeweyWest(fit, lag=0, prewhite=False), pulls.T @ pulls),
        (vcovCL(fit, cluster=FOLDS, type="HC0"), totals.T @ totals * 4 / 3),
    ]:
        assert_allclose(given, expected, 1e-3, 1e-5)


@checks("bptest", "bgtest", "dwtest", "ncvTest", "boxcox", "TukeyHSD", "qqPlot")
def least_squares_checks(case, fit):
    left, means = residuals(fit), fitted(fit)
    rows = ROWS.assign(left=left, lagged=left.shift(fill_value=0), means=means)
    explained = lambda text: summary(lm(text, rows)).r_squared  # noqa: E731
    right, scaled = formula(fit).right.text, left**2 / (left**2).mean()
    assert_allclose(bptest(fit).statistic, N * explained(f"I(left^2) ~ {right}"))
    assert_allclose(bgtest(fit).statistic, N * explained(f"left ~ {right} + lagged"))
    assert_allclose(dwtest(fit).statistic, (np.diff(left) ** 2).sum() / deviance(fit))
    spread = N * scaled.var(ddof=0) * explained("I(left^2) ~ means") / 2
    assert_allclose(ncvTest(fit).ChiSquare, spread)
    profile = boxcox(fit, [0, 1], plotit=False).y
    on_logs = logLik(update(fit, "log(y) ~ .")) - np.log(ROWS["y"]).sum()
    assert_allclose(np.diff(profile), logLik(fit) - on_logs)
    with pytest.warns(RpylmWarning, match="unbalanced"):
        assert_allclose(tidy(TukeyHSD(fit))["estimate"][:2], coef(fit)[["gb", "gc"]])
    assert_allclose(qqPlot(fit).lines[0].get_ydata(), rstudent(fit))


@checks("resettest", "gqtest", "residualPlots")
def specification(case, fit):
    rows = ROWS.assign(means=fitted(fit))
    cubic = case.fresh(rows, plus=["I(means^2)", "I(means^3)"])
    assert_allclose(resettest(fit).statistic, anova(fit, cubic)["F"].iloc[1])
    early, late = (sigma(case.fresh(half)) for half in (ROWS[: N // 2], ROWS[N // 2 :]))
    assert_allclose(gqtest(fit).statistic, (late / early) ** 2)
    square = tidy(lm(case.text(plus=["I(means^2)"]), rows))["statistic"].iloc[-1]
    assert_allclose(residualPlots(fit)["Test stat"]["Tukey test"], square)


@checks("MSEP", "RMSEP", "R2", "explvar", "loadings", "scores", "validationplot")
def components(case, fit):
    errors = np.append(case.observed.var(), (residuals(fit) ** 2).mean())
    assert_allclose(np.ravel(MSEP(fit).val), errors)
    assert_allclose(np.ravel(RMSEP(fit).val), np.sqrt(errors))
    assert_allclose(np.ravel(R2(fit).val), 1 - errors / errors[0], atol=1e-12)
    assert_allclose(validationplot(fit).lines[0].get_ydata(), np.sqrt(errors))
    x = model_matrix(fit).iloc[:, -5:]
    x, along, axes = (x - x.mean()).to_numpy(), scores(fit).to_numpy(), loadings(fit).to_numpy()
    assert_allclose(along @ axes.T, x, atol=1e-10)
    assert_allclose(explvar(fit), 100 * (along**2).sum(0) * (axes**2).sum(0) / (x**2).sum())


def first_panel(drawn):
    return drawn.axes[0] if isinstance(drawn.axes, list) else drawn


def term_of_x(fit):
    return predict(fit, type="terms").iloc[:, 0]


@checks("plot")
def own_picture(case, fit):
    ax = first_panel(plot(fit))
    if case.function is regsubsets:
        assert [label.get_text() for label in ax.get_xticklabels()] == list(summary(fit).which)
    elif case.function in (glmnet, cv_glmnet):
        assert_allclose(np.sort(ax.lines[0].get_xdata()), np.sort(np.log(fit.lambda_)))
    elif case.function is lm_ridge:
        heights = [line.get_ydata()[0] for line in ax.lines[:5]]
        assert_allclose(heights, (coef(fit) * model_matrix(fit).std(ddof=0))[1:])
    elif case.function is lda:
        assert_allclose(ax.lines[0].get_xydata(), predict(fit).x[ROWS["grade"] == "low"])
    elif case.function is gam:
        assert_allclose(ax.lines[0].get_ydata()[[0, -1]], ends(term_of_x(fit)))
    elif case.has("scores"):
        assert_allclose(ax.lines[0].get_ydata(), fitted(fit).iloc[:, -1])
    elif case.has("hatvalues") or case.function is rlm:
        expected = [predict(fit), residuals(fit, "pearson")]
        assert_allclose(ax.lines[0].get_xydata().T, expected)
    else:
        assert_allclose(ax.lines[0].get_xydata(), ROWS[["x", "y"]])


def ends(values):
    return np.asarray(values)[[ROWS["x"].argmin(), ROWS["x"].argmax()]]


@checks("termplot")
def term_picture(case, fit):
    heights = first_panel(termplot(fit)).lines[0].get_ydata()
    assert_allclose(heights[[0, -1]], ends(term_of_x(fit)))


@checks("plot_fit")
def curve_picture(case, fit):
    x, heights = plot_fit(fit).lines[1].get_xydata().T
    grid = pd.DataFrame({"x": x, "z": ROWS["z"].mean(), "g": "a"})
    assert_allclose(heights, case.predicted(fit, grid))


@checks("avPlots", "crPlots")
def partial_pictures(case, fit):
    heights = first_panel(crPlots(fit)).lines[0].get_ydata()
    assert_allclose(heights, residuals(fit, "partial").iloc[:, 0])
    x, y = first_panel(avPlots(fit)).lines[0].get_xydata().T
    weights = (residuals(fit, "pearson") / residuals(fit, "working")) ** 2
    assert_allclose(np.polyfit(x, y, 1, w=np.sqrt(weights))[0], coef(fit).iloc[1], 1e-3)
