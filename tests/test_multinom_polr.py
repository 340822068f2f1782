"""`multinom` and `polr`, and the tables and searches that any likelihood gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rpylm
from rpylm import (
    AIC,
    BIC,
    RpylmError,
    RpylmWarning,
    add1,
    anova,
    binomial,
    coef,
    coeftest,
    confint,
    cross_validate,
    data,
    drop1,
    extractAIC,
    fitted,
    glm,
    linearHypothesis,
    model_table,
    predict,
    step,
    summary,
    vcov,
)
from rpylm.models.multinomial import multinom
from rpylm.models.ordinal import METHODS, polr

both = pytest.mark.parametrize("model", [multinom, polr])
LAWS = {
    "logistic": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
    "cauchit": stats.cauchy,
}


def sample(rows=200, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    g, w = random.choice(list("abc"), rows), random.integers(0, 4, rows)
    y = np.digitize(x + (g == "b") + random.logistic(size=rows), [-1, 0.3, 1.5])
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "w": w})


def assert_same_fit(one, two):
    np.testing.assert_allclose(coef(one), coef(two), rtol=1e-6)
    np.testing.assert_allclose(vcov(one), vcov(two), rtol=1e-6, atol=1e-12)
    assert BIC(one) == pytest.approx(BIC(two))


@pytest.mark.parametrize("method", METHODS)
def test_polr_is_at_the_maximum_and_has_its_curvature(method):
    d = sample(seed=len(method))
    fit = polr("y ~ x + z", d, method=method)
    best = np.append(coef(fit), fit.zeta)

    def misfit(values):
        ends = np.r_[-np.inf, values[2:], np.inf][[d.y, d.y + 1]]
        lower, upper = LAWS[method].cdf(ends - d[["x", "z"]].to_numpy() @ values[:2])
        return -np.log(upper - lower).sum()

    def slope(values):
        return np.array([misfit(values + h) - misfit(values - h) for h in 1e-5 * np.eye(5)]) / 2e-5

    assert 2 * misfit(best) == pytest.approx(fit.deviance)
    np.testing.assert_allclose(slope(best), 0, atol=1e-6)
    curvature = [(slope(best + h) - slope(best - h)) / 2e-3 for h in 1e-3 * np.eye(5)]
    np.testing.assert_allclose(fit.Hessian, curvature, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("rows", [60, 30_000])
def test_multinomial_residuals_are_orthogonal_to_the_predictors(rows):
    d = sample(rows)
    residuals = multinom("y ~ x + z", d).residuals
    np.testing.assert_allclose(d[["x", "z"]].assign(one=1).T @ residuals / rows, 0, atol=1e-8)


def test_two_classes_are_logistic_regression():
    d = sample().assign(y=lambda d: d.y > 1)
    fit, same = multinom("y ~ x + g + offset(z)", d), glm("y ~ x + g + offset(z)", binomial, d)
    pd.testing.assert_series_equal(coef(fit), coef(same), rtol=1e-6)
    pd.testing.assert_series_equal(predict(fit, d, "probs"), fitted(same), rtol=1e-6)


@both
def test_weights_count_cases(model):
    d = sample()
    assert_same_fit(
        model("y ~ x + g", d, weights="w"), model("y ~ x + g", d.loc[d.index.repeat(d.w)])
    )


@both
def test_a_rare_level_that_the_sample_misses_changes_nothing(model):
    d = sample(12_000).assign(rare=0.0)
    d.loc[1:8, ["rare", "y"]] = np.c_[np.ones(8), np.arange(8) % 4]
    assert_same_fit(model("y ~ x + rare", d), model("y ~ x + rare", d.iloc[np.r_[1:12_000, 0]]))


@both
def test_scales_of_predictors_and_weights_change_no_probability(model):
    d = sample()
    usual = model("y ~ x + I(x^2)", d)
    awkward = model("y ~ t + I(t^2)", d.assign(t=(d.x + 2000) * 1e6), weights=np.full(200, 1e-9))
    np.testing.assert_allclose(fitted(usual), fitted(awkward), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_separation_is_named_for_each_method(method):
    d = sample()
    with pytest.warns(RpylmWarning, match="Separation"):
        polr("y ~ x + top", d.assign(top=(d.y == 3) & (d.z > 1)), method=method)
    with pytest.warns(RpylmWarning, match="Separation"):
        polr("y ~ u", d.assign(u=d.y + d.z / 100), method=method)


def test_separation_is_named_for_multinom():
    with pytest.warns(RpylmWarning, match="Separation"):
        fit = multinom("Species ~ .", data("iris"))
    assert fit.deviance == pytest.approx(11.8985, abs=1e-4)
    d = sample(20_000)
    with pytest.warns(RpylmWarning, match="Separation"):
        multinom("y ~ x + g", d[(d.y != 2) | (d.g != "c")])


@both
@pytest.mark.filterwarnings("error")
def test_a_far_outlier_is_not_separation(model):
    d = sample()
    d.loc[0, ["x", "y"]] = 1e5, 3
    np.testing.assert_allclose(coef(model("y ~ x", d)), coef(model("y ~ x", d[1:])), rtol=1e-6)


@both
def test_an_empty_class_an_aliased_column_and_too_few_steps_are_named(model):
    d = sample()
    with pytest.warns(RpylmWarning, match="no rows of the class '2'"):
        fit = model("y ~ x", d, weights=1.0 * (d.y != 2))
    assert_same_fit(fit, model("y ~ x", d[d.y != 2]))
    with pytest.warns(RpylmWarning, match="determine 'u'"):
        fit = model("y ~ x + u + z", d.assign(u=2 * d.x))
    np.testing.assert_allclose(fitted(fit), fitted(model("y ~ x + z", d)))
    assert drop1(fit)["Df"]["u"] == 0
    with pytest.warns(RpylmWarning, match="did not converge in 1 steps"):
        assert not model("y ~ x", d, maxit=1).converged


def test_text_has_no_order_for_polr():
    with pytest.raises(RpylmError, match="no order"):
        polr("g ~ x", sample())


def test_the_trace_is_printed_once(capsys):
    fit = multinom("y ~ x", sample(), trace=True)
    assert capsys.readouterr().out.endswith(f"final  value {fit.deviance / 2:f}\nconverged\n")
    pickle.loads(pickle.dumps(fit))
    assert not capsys.readouterr().out


@both
def test_tables_of_terms_agree_with_refits(model):
    d = sample()
    fit = model("y ~ x + g", d, weights="w")
    assert drop1(fit)["AIC"]["g"] == pytest.approx(AIC(fit.update(". ~ x")))
    assert drop1(fit.update(". ~ x"))["AIC"]["x"] == pytest.approx(AIC(fit.update(". ~ 1")))
    added, larger = add1(fit, "~ . + x:g", test="Chisq"), fit.update(". ~ x * g")
    assert added["AIC"]["x:g"] == pytest.approx(extractAIC(larger)[1])
    assert added["Pr(>Chi)"]["x:g"] == pytest.approx(anova(larger, fit)["Pr(Chi)"][2])


@both
@pytest.mark.parametrize("criterion", ["AIC", "BIC", "p"])
def test_a_search_finds_the_true_terms_and_is_stored(model, criterion):
    best = step(model("y ~ z", sample(1000)), "~ x + z + g", criterion=criterion, trace=0)
    loaded = pickle.loads(pickle.dumps(best))
    assert best.spec.formula.text == "y ~ x + g"
    assert (repr(loaded.path), repr(summary(loaded))) == (repr(best.path), repr(summary(best)))


@both
def test_a_scope_with_missing_values_shrinks_every_model(model):
    d = sample().assign(z=lambda d: d.z.mask(d.index < 20))
    with pytest.warns(RpylmWarning, match="180 rows"):
        table = add1(model("y ~ x", d), "~ . + z")
    assert table["AIC"]["<none>"] == pytest.approx(AIC(model("y ~ x", d[20:])))


@both
@pytest.mark.filterwarnings("error")
def test_anova_checks_that_fits_compare(model):
    d = sample()
    fit = model("y ~ x", d)
    anova(fit, model("y ~ poly(x, 2)", d))
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(fit, model("y ~ z + g", d))
    for others, message in [
        ([], "two or more"),
        ([model("y ~ x + z", d[1:])], "200 and 199 rows"),
        ([model("y ~ x + z", d, weights=d.w + 1)], "different weights"),
        ([rpylm.lm("y ~ x + z", d)], "needs fits from"),
    ]:
        with pytest.raises(RpylmError, match=message):
            anova(fit, *others)


@both
def test_options_that_need_an_error_variance_are_refused(model):
    fit = model("y ~ x + z", sample())
    for call in (
        lambda: drop1(fit, test="F"),
        lambda: drop1(fit, scale=2),
        lambda: extractAIC(fit, scale=2),
        lambda: step(fit, criterion="CV"),
        lambda: anova(fit, fit, scale=2),
    ):
        with pytest.raises(RpylmError):
            call()


@both
def test_wald_tables_read_the_estimates(model):
    fit = model("y ~ x + z", sample())
    name = fit.estimates().names[-1]
    estimate, error, statistic, _ = coeftest(fit).loc[name]
    assert error**2 == pytest.approx(vcov(fit).loc[name, name])
    assert linearHypothesis(fit, f"{name} = 0")["Chisq"][2] == pytest.approx(statistic**2)
    assert f"{estimate:.3f}" in repr(model_table(fit, fit.update(". ~ x")))
    assert confint(fit).loc[name].mean() == pytest.approx(estimate, abs=0.05 * error)


@both
def test_cross_validation_gives_the_error_rate(model):
    d, folds = sample(), np.arange(200) % 2
    wrong = [
        predict(model("y ~ x", d[folds != k]), d[folds == k]) != d.y[folds == k] for k in (0, 1)
    ]
    assert cross_validate(model("y ~ x", d), folds=folds).error.item() == pytest.approx(
        np.mean(wrong)
    )


@both
def test_missing_predictors_give_missing_predictions(model):
    fit, new = model("y ~ x", sample()), pd.DataFrame({"x": [np.nan, 1e4, -1e4]})
    assert predict(fit, new).isna().tolist() == [True, False, False]
    np.testing.assert_allclose(predict(fit, new, "probs").sum(axis=1, skipna=False), [np.nan, 1, 1])
    assert len([name for name in dir(fit) if name[0] != "_"]) <= 40
