"""One test for each place where rpylm departs from R on purpose: see docs/differences.md."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def test_large_means_do_not_alias_a_column(sim):
    years = sim[:24].assign(t=np.arange(2001, 2025))
    assert_allclose(
        fitted(lm("y ~ t + I(t^2) + I(t^3)", years)), fitted(lm("y ~ poly(t, 3)", years)), 1e-6
    )
    stamps = sim.assign(t=pd.date_range("2024-05-01 12:00", periods=60, freq="s"))
    assert_allclose(coef(lm("y ~ t", stamps))["t"], np.polyfit(np.arange(60), sim["y"], 1)[0])


def test_a_factor_is_reduced_only_when_its_margin_is_spanned(sim):
    assert list(coef(lm("y ~ x:z + x:g", sim)).index[2:]) == ["x:ga", "x:gb", "x:gc"]


def test_prediction_uses_the_training_mean(sim):
    fit = lm("y ~ I(x - mean(x))", sim)
    assert_allclose(predict(fit, sim[:2]), fitted(fit)[:2])


@pytest.mark.parametrize(
    "term", ["rank(x)", "cumsum(x)", "x.shift()", "zscore(x)", "np.sort(x)", "g.cat.codes"]
)
def test_a_term_that_depends_on_other_rows_cannot_predict(sim, term):
    def zscore(values):
        return (values - values.mean()) / values.std()

    with pytest.raises(RpylmError, match="depends on other rows"):
        predict(lm(f"y ~ {term}", sim.astype({"g": "category"})), sim[:5])


@pytest.mark.parametrize("text", ["sim$y ~ sim$x", "sim['y'] ~ sim['x']", "sim.y ~ sim.x", "y ~ x"])
def test_prediction_takes_variables_from_newdata_or_names_them(sim, text):
    x, y = sim["x"], sim["y"]
    assert_allclose(predict(lm(text), {"x": [0, 1]}), np.polyval(np.polyfit(x, y, 1), [0, 1]))
    with pytest.raises(RpylmError, match="newdata has no column named 'x'"):
        predict(lm(text), sim[["z"]])


def test_step_keeps_to_rows_complete_in_the_whole_scope():
    air = data("airquality")
    with pytest.warns(RpylmWarning, match="111 rows"):
        assert nobs(step(lm("Temp ~ 1", air), "~ Ozone + Solar.R + Wind", trace=0)) == 111
    assert nobs(step(lm("Wind ~ Temp + Solar.R + Day", air), trace=0)) == 146


def test_a_forward_step_with_nothing_to_add_warns(mtcars):
    with pytest.warns(RpylmWarning, match="scope"):
        step(lm("mpg ~ wt", mtcars), direction="forward", trace=0)


def test_add1_keeps_a_term_whose_label_is_rewritten(sim):
    fit = lm("y ~ I(z > 0):g + g", sim)
    assert_allclose(
        add1(fit, "~ . + x")["RSS"], [deviance(fit), deviance(update(fit, ". ~ . + x"))]
    )


def test_extract_aic_ignores_rows_of_zero_weight(sim):
    assert_allclose(
        extractAIC(lm("y ~ x", sim, weights="x > 0")), extractAIC(lm("y ~ x", sim, "x > 0"))
    )


def test_anova_checks_rows_and_nesting(sim):
    with pytest.raises(RpylmError, match="different rows"):
        anova(lm("y ~ x", sim[:30]), lm("y ~ x + z", sim[30:]))
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(lm("y ~ x", sim), lm("y ~ z + g", sim))


def test_pooled_binomial_levels_are_named(sim):
    with pytest.warns(
        RpylmWarning, match="'a' counts as failure, and 'b', 'c' all count as success"
    ):
        assert_allclose(coef(glm("g ~ x", binomial, sim)), coef(glm('g != "a" ~ x', binomial, sim)))


def test_subsets_are_labelled_rightly_after_a_dependency_or_forcing(mtcars):
    with pytest.warns(RpylmWarning, match=r"I\(2 \* hp\)"):
        best = regsubsets("mpg ~ hp + I(2 * hp) + qsec + wt", mtcars)
    pd.testing.assert_series_equal(coef(best, 1), coef(lm("mpg ~ wt", mtcars)))
    forced = regsubsets("mpg ~ hp + qsec + wt", mtcars, force_in="wt")
    assert ["wt", "TRUE", "FALSE"] in [row.split() for row in str(forced).splitlines()]
    assert len(coef(forced, 2)) == 3


def test_glmnet_is_converged_and_matches_columns_by_name():
    hitters = data("Hitters").dropna()
    x = model_matrix("Salary ~ .", hitters).iloc[:, 1:]
    set_seed(1)
    cv = cv_glmnet(x, hitters["Salary"])
    assert round(cv.lambda_min, 2) == 2.02
    assert_allclose(predict(cv, x.iloc[:, ::-1]), predict(cv, x))


def test_cv_glm_uses_the_fitted_rows():
    air = data("airquality")
    fit = glm("Ozone ~ Wind", data=air)
    assert_allclose(cv_glm(air, fit).delta[0], press(fit) / 116)
    narrowed = step(lm("Wind ~ Temp + Solar.R", air), trace=0)
    assert_allclose(cv_glm(air, narrowed).delta[0], press(narrowed) / 146)


def test_numbers_stored_as_text_are_an_error(sim):
    with pytest.raises(RpylmError, match="'3,5'"):
        lm("y ~ size", sim.assign(size=["3,5", "4,1", "2,2"] * 20))
