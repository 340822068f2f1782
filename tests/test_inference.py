import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from rpylm import *
from rpylm import df
from rpylm.probability.studentised_range import StudentisedRange


def test_influence_measures_equal_refits_without_each_row(sim):
    fit = lm("y ~ x * g", sim, weights="w")
    errors = []
    for row in sim.index:
        without = update(fit, data=sim.drop(row))
        assert_allclose(dfbeta(fit).loc[row], coef(fit) - coef(without), atol=1e-12)
        assert_allclose(covratio(fit)[row], np.linalg.det(vcov(without)) / np.linalg.det(vcov(fit)))
        errors.append(sim["y"][row] - predict(without, sim.loc[[row]])[row])
    assert_allclose(press(fit), sim["w"] @ np.square(errors))


def test_vif_is_one_over_the_share_that_other_predictors_leave(mtcars):
    expected = 1 / (1 - summary(lm("wt ~ hp + disp", mtcars)).r_squared)
    assert_allclose(vif(lm("mpg ~ wt + hp + disp", mtcars))["wt"], expected)


@pytest.mark.parametrize(("means", "df"), [(2, 1), (3, 27), (20, 3), (8, 5000), (100, 40)])
def test_the_studentised_range_agrees_with_scipy(means, df):
    quantile = StudentisedRange(means, df).quantile(0.95)
    assert_allclose(scipy.stats.studentized_range.cdf(quantile, means, df), 0.95, 1e-6)


@pytest.mark.parametrize(
    ("functions", "oracle", "parameters"),
    [
        ((dnorm, pnorm, qnorm), scipy.stats.norm, (1, 2)),
        ((dt, pt, qt), scipy.stats.t, (4.5,)),
        ((df, pf, qf), scipy.stats.f, (3, 8)),
        ((dchisq, pchisq, qchisq), scipy.stats.chi2, (3,)),
    ],
)
def test_distributions_agree_with_scipy(functions, oracle, parameters):
    (density, chance, quantile), x, p = (
        functions,
        [-1, 0, 0.4, 3, 30, np.inf],
        [0, 1e-9, 0.3, 0.5, 0.99, 1],
    )
    assert_allclose(density(x[:-1], *parameters), oracle.pdf(x[:-1], *parameters))
    assert_allclose(chance(x, *parameters), oracle.cdf(x, *parameters))
    assert_allclose(chance(x, *parameters, lower_tail=False), oracle.sf(x, *parameters))
    assert_allclose(quantile(p, *parameters), oracle.ppf(p, *parameters), 1e-6, 1e-15)
    assert_allclose(
        quantile(p, *parameters, lower_tail=False), oracle.isf(p, *parameters), 1e-6, 1e-15
    )


def test_fits_nested_under_other_names_compare_quietly(sim, recwarn):
    table = anova(lm("y ~ x", sim), lm("y ~ poly(x, 2)", sim))
    assert_allclose(table["F"][2], coef(summary(lm("y ~ poly(x, 2)", sim)))["t value"].iloc[2] ** 2)
    assert not recwarn


def test_augment_adds_to_the_fitted_rows_of_the_data():
    air = data("airquality")
    table = augment(lm("Ozone ~ Wind", air), air)
    assert len(table) == 116 and "Month" in table
    assert_allclose(table[".fitted"] + table[".resid"], table["Ozone"])


@pytest.mark.parametrize("verb", [Anova, dwtest, bptest, boxcox, vcovHC, influence_measures, plot])
def test_a_constant_response_leaves_nothing_to_test(sim, verb):
    with pytest.raises(RpylmError, match="residual variation"):
        verb(lm("y ~ x", sim.assign(y=3.0)))


def test_fits_made_in_a_loop_are_nested_only_if_their_columns_are(recwarn):
    wage = data("Wage")
    anova(*[lm("wage ~ poly(age, k)", wage) for k in range(1, 5)])
    anova(*[glm("I(wage > 250) ~ poly(age, k)", binomial, wage) for k in range(1, 4)])
    assert not recwarn
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(*[lm("wage ~ ns(age, k)", wage) for k in (2, 3)])


@pytest.mark.parametrize("seed", range(12))
def test_nesting_is_judged_by_values_though_they_are_far_from_zero(seed, recwarn):
    random = np.random.default_rng(seed)
    rows, centre = [60, 30_000][seed % 2], [0, 100, 2000][seed % 3]
    x, z, noise = random.normal(size=(3, rows))
    frame = pd.DataFrame({"x": x + centre, "z": z, "y": centre + x + noise, "w": np.exp(z)})
    frame["g"] = pd.Categorical(random.integers(0, rows // 300 + 3, rows))
    frame["near"] = frame["x"] + 1e-3 * random.normal(size=rows)
    large = lm("y ~ g + x + I(x^2) + z", frame, weights="w")
    anova(lm("y ~ g + I(2 * x - z)", frame, weights="w"), large)
    assert not recwarn
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(lm("y ~ g + near", frame, weights="w"), large)


def test_a_column_that_is_only_nearly_in_the_larger_fit_is_not_nested():
    x, z, noise, error = np.random.default_rng(0).normal(size=(4, 200))
    frame = pd.DataFrame({"x": x, "z": z, "near": x + 1e-5 * error, "y": x + z + noise})
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(lm("y ~ near", frame), lm("y ~ x + z", frame))
