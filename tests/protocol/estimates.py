"""Checks of coefficients, likelihoods and tests, against predictions and plain refits."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import stats

from protocol.cases import ROWS, N, checks
from rpylm import *

# Coefficients


def slopes_of_z(case, fit):
    values = coef(fit, **case.candidate)
    if not case.has("predict"):
        return values["Within"]["z"]
    return np.ravel(values.loc[case.slope] if case.slope in values.index else values[case.slope])


@checks("coef")
def coefficients_are_slopes(case, fit):
    if case.has("predict"):
        link = case.link or (lambda fit, rows: predict(fit, rows, **case.candidate))
        rises = np.asarray(link(fit, ROWS.assign(z=ROWS["z"] + 1))) - np.asarray(link(fit, ROWS))
        assert_allclose(np.ravel(rises[0]), slopes_of_z(case, fit))
    else:
        assert_allclose(slopes_of_z(case, fit), coef(lm("y ~ x + z + g", ROWS))["z"])


def is_of_z(case, names):
    return np.array([name.split(":")[-1] == case.slope for name in names])


def wald(case, fit):
    """For z: its coefficients, and their covariance."""
    covariance = vcov(fit, **case.candidate)
    own = is_of_z(case, covariance.index)
    return slopes_of_z(case, fit), covariance.loc[own, own].to_numpy()


@checks("vcov")
def covariance(case, fit):
    if case.candidate:  # the best four columns, by plain least squares
        columns = model_matrix(fit)[coef(fit, **case.candidate).index].to_numpy()
        rss = np.linalg.lstsq(columns, case.observed, rcond=None)[1]
        expected = np.linalg.inv(columns.T @ columns) * rss / (N - 5)
        assert_allclose(vcov(fit, **case.candidate), expected, atol=1e-12)
    elif case.has("hatvalues"):
        x = model_matrix(fit).to_numpy()
        assert_allclose(np.diag(x @ vcov(fit) @ x.T), predict(fit, se_fit=True).se_fit ** 2)
    else:  # the Wald statistic is near the fall in deviance
        slopes, block = wald(case, fit)
        small = case.fresh(without=case.terms[1])
        if "cbind" in case.response:
            assert_allclose(np.diag(block), [vcov(each)["z"]["z"] for each in each_response(case)])
        elif case.function is rlm:  # on normal errors, it is nearly least squares
            assert_allclose(block, vcov(lm(case.text(), ROWS))["z"]["z"], 0.25)
        else:
            ratio = 2 * (logLik(fit) - logLik(small))
            assert 0.6 < slopes @ np.linalg.solve(block, slopes) / ratio < 1.4


def each_response(case):
    return [lm(f"{name} ~ {' + '.join(case.terms)}", ROWS) for name in ("y", "count")]


def sums_of_z(case):
    """What z adds to the term before it, for each response."""
    first = "g + x" if "Error(g)" in case.terms else case.terms[0]
    small, large = (lm(f"{case.response} ~ {right}", ROWS) for right in (first, f"{first} + z"))
    return np.ravel(deviance(small) - deviance(large))


@checks("tidy")
def tidy_table(case, fit):
    table = tidy(fit)
    if case.function is gam:  # as in broom, tests of terms
        assert_allclose(table["p.value"][0], smooth_p_value(fit, table.iloc[0]), 1e-2)
    elif "sumsq" in table:
        sums = table["sumsq"][table["term"] == "z"]
        assert_allclose(sums[-case.observed.ndim :], sums_of_z(case))
    elif "pillai" in table:
        assert_allclose(table["pillai"], anova(fit)["Pillai"][1:])
    elif case.function is regsubsets:
        assert_allclose(table["r.squared"][3], 1 - mean_loss(case) / case.observed.var())
    elif case.function is cv_glmnet:
        assert_allclose(table[["lambda", "estimate"]].T, [fit.lambda_, fit.cvm])
    else:
        estimates = table["estimate"][table["term"] == case.slope]
        expected = coef(fit)["z"] if case.has("scores") else slopes_of_z(case, fit)
        assert_allclose(estimates[-np.size(expected) :], expected)
        if case.has("vcov"):
            assert_allclose(table["std.error"], np.sqrt(np.diag(vcov(fit))))
            assert_allclose(table["statistic"], table["estimate"] / table["std.error"])


def smooth_p_value(fit, row):
    return stats.f.sf(row["statistic"], row.get("ref.df", row.get("df")), df_residual(fit))


def mean_loss(case):
    return case.losses(case.predicted(case.fit)).mean()


@checks("summary")
def summarised(case, fit):
    result = summary(fit)
    if case.function in (aov, manova):
        assert f"{tidy(fit)['statistic'].dropna().iloc[0]:.10f}"[:3] in repr(result)
    elif case.function is regsubsets:
        assert_allclose(np.asarray(result.rss)[3], N * mean_loss(case))
    elif case.has("scores"):
        assert f"{100 * (1 - mean_loss(case) / case.observed.var()):.2f}" in repr(result)
    elif case.function is loess:
        assert f"Residual Standard Error: {sigma(fit):.4g}" in repr(result)
    elif case.function is gam:
        assert f"{tidy(fit)['statistic'][0]:.10f}"[:4] in repr(result)
    elif case.function is multinom:
        assert_allclose(np.ravel(result.standard_errors), tidy(fit)["std.error"])
    else:
        parts = [result["y"], result["count"]] if "cbind" in case.response else [result]
        shown = np.vstack([coef(part).iloc[:, :2] for part in parts])
        assert_allclose(shown, tidy(fit)[["estimate", "std.error"]])


@checks("summary_aov")
def sequential_sums(case, fit):
    table = tidy(summary_aov(fit))
    assert_allclose(table["sumsq"][table["term"] == "z"], sums_of_z(case))


@checks("confint", "confint_default", "coeftest")
def intervals_and_tests(case, fit):
    slopes, covariance = wald(case, fit)
    errors, table = np.sqrt(np.diag(covariance)), coeftest(fit).to_frame()
    assert_allclose(table[is_of_z(case, table.index)].iloc[:, :2].T, [slopes, errors])
    expected = np.transpose(stats.norm.interval(0.9, slopes, errors))
    normal, own = confint_default(fit, level=0.9), confint(fit, level=0.9)
    assert_allclose(normal[is_of_z(case, normal.index)], expected)
    # By t or by profile, they differ a little from the normal ones.
    assert (0.15 * errors > abs(own[is_of_z(case, own.index)].to_numpy() - expected).T).all()


@checks("linearHypothesis")
def hypothesis(case, fit):
    slopes, covariance = wald(case, fit)
    names = vcov(fit).index[is_of_z(case, vcov(fit).index)]
    table = linearHypothesis(fit, [f"{name} = 0" for name in names], test="Chisq")
    assert_allclose(table["Chisq"].iloc[1], slopes @ np.linalg.solve(covariance, slopes))


@checks("deltaMethod")
def function_of_a_slope(case, fit):
    slopes, covariance = wald(case, fit)
    name = vcov(fit).index[is_of_z(case, vcov(fit).index)][0]
    expected = [slopes[0] ** 3, 3 * slopes[0] ** 2 * covariance[0, 0] ** 0.5]
    assert_allclose(deltaMethod(fit, f"`{name}`^3").iloc[0, :2], expected, 1e-6)


@checks("alias", "dummy_coef")
def codings(case, fit):
    assert alias(fit).Complete is None
    recipe = alias(case.fresh(plus=["I(2 - z/3)"])).Complete
    assert_allclose(recipe, [[2, 0, 0, -1 / 3, 0, 0]], atol=1e-10)
    assert_allclose(dummy_coef(fit)["g"], [0, *coef(fit)[["gb", "gc"]]])


@checks("summary_lm")
def summarised_by_coefficient(case, fit):
    assert_allclose(coef(summary_lm(fit)), coef(summary(lm(case.text(), ROWS))))


@checks("model_table")
def side_by_side(case, fit):
    slopes, covariance = wald(case, fit)
    for slope, error in zip(slopes, np.sqrt(np.diag(covariance))):
        assert f"{slope:.3f}" in (text := str(model_table(fit))) and f"({error:.3f})" in text


@checks("vif")
def inflation(case, fit):
    expected = np.diag(np.linalg.inv(vcov(fit).iloc[1:, 1:])) * np.diag(vcov(fit))[1:]
    own = is_of_z(case, vcov(fit).index[1:])
    assert_allclose(np.ravel(vif(fit).loc["z"])[0], expected[own])


# Likelihood


def log_likelihood(case, fit):
    if case.response == "grade":
        return np.log(fitted(fit).to_numpy()[range(N), ROWS["grade"].cat.codes]).sum()
    observed, means = case.observed, fitted(fit)
    if hasattr(fit, "twologlik"):
        return stats.nbinom.logpmf(observed, fit.theta, fit.theta / (fit.theta + means)).sum()
    if case.response == "count":
        return stats.poisson.logpmf(observed, means).sum()
    return stats.norm.logpdf(observed, means, case.losses(means).mean() ** 0.5).sum()


@checks("logLik", "AIC", "BIC")
def likelihood(case, fit):
    value = logLik(fit)
    assert_allclose(value, log_likelihood(case, fit))
    if case.function is not gam:  # whose smooths count fractions
        assert value.df == len(vcov(fit)) + (case.response == "y" or case.function is glm_nb)
    assert_allclose([AIC(fit), BIC(fit)], np.array([2, np.log(N)]) * value.df - 2 * value)


@checks("deviance", "df_residual", "sigma")
def what_is_left(case, fit):
    if case.response == "grade":
        assert_allclose(deviance(fit), -2 * log_likelihood(case, fit))
        assert df_residual(fit) + logLik(fit).df == N * (2 if case.function is multinom else 1)
        return
    left = residuals(fit) if case.scale else case.observed - case.predicted(fit)
    squares = (np.asarray(left) ** 2).sum(axis=0)
    if case.function is loess:
        assert_allclose(sigma(fit) ** 2, squares / fit.one_delta)
    elif case.function is rlm:  # whose scale is robust
        assert_allclose(sigma(fit), np.median(abs(left)) / 0.6745, 1e-3)
        assert_allclose([deviance(fit), df_residual(fit)], [squares, N - 6])
    elif case.candidate:
        assert_allclose(np.ravel(deviance(fit))[-1], squares)
    else:
        assert_allclose(deviance(fit), squares)
        assert_allclose(sigma(fit) ** 2, 1 if case.scale else squares / df_residual(fit))
        assert case.function is gam or df_residual(fit) == N - len(coef(fit))


@checks("glance")
def one_row(case, fit):
    (row,) = glance(fit).to_dict("records")
    verbs = {verb.__name__: verb for verb in (logLik, AIC, BIC, deviance, sigma)}
    assert row["nobs"] == N
    for name in row.keys() & verbs.keys() & {*case.verbs.split()}:
        assert_allclose(row[name], verbs[name](fit), err_msg=name)


# Comparing models


def held(case, fit, **changes):
    """A plain refit, as single terms are tested: glm_nb keeps its theta."""
    if case.function is glm_nb:
        return glm(case.text(**changes), negative_binomial(fit.theta), ROWS)
    return case.fresh(**changes)


def holds(numbers, value):
    """Tables differ in their headings, as R's do, so look along the row."""
    numbers = pd.to_numeric(pd.Series(numbers), errors="coerce")
    return np.isclose(numbers, value, rtol=1e-5, atol=0).any()


def gain(case, small, large):
    """What a test of the larger model reports: a fall in deviance, or Pillai's trace."""
    if "cbind" in case.response:
        total, error = (residuals(fit).T @ residuals(fit) for fit in (small, large))
        return np.trace(np.linalg.solve(total, total - error))
    if case.function is loess:
        return (residuals(large) ** 2).sum()  # its table has no changes
    if hasattr(small, "twologlik"):
        return 2 * (logLik(large) - logLik(small))
    return deviance(small) - deviance(large)


@checks("anova")
def nested(case, fit):
    small = case.fresh(without=case.terms[1])
    assert holds(anova(small, fit).iloc[1], gain(case, small, fit))


def smaller_models(case):
    """The model without z: as a fit and, if it has terms, as the one to leave out."""
    return [case.fresh(without=case.terms[1]), *{"z"}.intersection(case.terms)]


@checks("lrtest")
def likelihood_ratio(case, fit):
    small = case.fresh(without=case.terms[1])
    expected = 2 * (log_likelihood(case, fit) - log_likelihood(case, small))
    for other in smaller_models(case):
        assert_allclose(lrtest(fit, other)["Chisq"].iloc[1], expected, 1e-5)


@checks("waldtest")
def wald_comparison(case, fit):
    slopes, covariance = wald(case, fit)
    for other in smaller_models(case):
        assert_allclose(waldtest(fit, other)["F"].iloc[1], slopes**2 / covariance[0])


@checks("Anova")
def partial_tests(case, fit):
    for term in case.terms:
        assert holds(Anova(fit).loc[term], gain(case, held(case, fit, without=term), fit))


@checks("drop1", "add1", "extractAIC")
def single_terms(case, fit):
    dropped, added = drop1(fit)["AIC"], add1(fit, "~ . + spare")["AIC"]
    own, base = extractAIC(fit), AIC(held(case, fit))
    assert_allclose([dropped["<none>"], added["<none>"]], np.ravel(own)[1])
    for term in case.terms:
        change = AIC(held(case, fit, without=term)) - base
        assert_allclose(dropped[term] - dropped["<none>"], change, 1e-5)
    change = AIC(held(case, fit, plus=["spare"])) - base
    assert_allclose(added["spare"] - added["<none>"], change, 1e-5)


@checks("step", "stepAIC")
def search(case, fit):
    start = case.fresh(plus=["idle", "spare"])
    best, terms = start, [*case.terms, "idle", "spare"]
    while True:
        fits = {term: update(best, f". ~ . - {term}") for term in terms}
        term = min(fits, key=lambda term: BIC(fits[term]))
        if BIC(fits[term]) > BIC(best):
            break
        best, terms = fits[term], [each for each in terms if each != term]
    assert best is not start
    for verb in (step, stepAIC):
        case.assert_same(verb(start, trace=0, k=np.log(N)), best)
