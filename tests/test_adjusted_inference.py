"""Tukey's differences, checks of weighted fits, undefined influence, and nesting."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

pytestmark = pytest.mark.filterwarnings("error::rpylm.RpylmWarning")
mtcars = data("mtcars")


def unbalanced(seed, rows=90):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({name: rng.choice(list("pqr"), rows) for name in "ab"})
    d["c"], d["w"] = rng.choice(list("uv"), rows), rng.uniform(0.5, 2, rows)
    d["x"] = rng.normal(size=rows) + (d.a == "q")
    return d.assign(y=d.x + (d.b == "r") + rng.normal(size=rows))


def test_tukey_adjusts_for_a_covariate():  # emmeans's values
    y = [1.1, 1.9, 3.2, 3.9, 7.1, 7.8, 9.1, 10.1, 12.9, 14.2, 14.9, 16.1]
    d = {"g": list("AAAABBBBCCCC"), "x": [1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10], "y": y}
    with pytest.warns(RpylmWarning, match="adjusted"):
        first = TukeyHSD(aov("y ~ x + g", d))["g"].loc["B-A"]
    assert_allclose(first[["diff", "lwr", "upr"]], [2.97, 2.4949633, 3.4450367], rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "earlier",
    [
        "x + a",
        "0 + x + a",
        "x + I(2*x) + a",
        "a*b + c",
        "a*x + c",
        "a*x + a*b + c",
        "a*x + a*w + c",
    ],
)
def test_tukey_compares_the_mean_predictions_of_the_model_so_far(seed, earlier):
    d = unbalanced(seed)
    term = "a:c" if "c" in earlier else "b"
    fit = aov(f"y ~ {earlier} + {term}", d, weights="w")
    with pytest.warns(RpylmWarning, match="adjusted"):
        table = TukeyHSD(fit, term)[term]

    def mean_row(cell):
        levels = dict(zip(term.split(":"), cell.split(":")))
        both = pd.concat([d.assign(**levels), d], ignore_index=True)
        return np.average(model_matrix(formula(fit), both)[: len(d)], 0, d.w)

    contrasts = np.array([np.subtract(*map(mean_row, row.split("-"))) for row in table.rows])
    assert_allclose(table["diff"], contrasts @ coef(fit).fillna(0))
    errors = np.sqrt(np.diag(contrasts @ vcov(fit).fillna(0).to_numpy() @ contrasts.T))
    multipliers = (table["upr"] - table["diff"]) / errors
    assert_allclose(multipliers, multipliers.iloc[0])


def test_tukey_does_not_adjust_for_later_terms():
    d = unbalanced(0)
    means = d.groupby("a").y.mean()
    expected = [high - low for low, high in itertools.combinations(means, 2)]
    assert_allclose(TukeyHSD(aov("y ~ a + x + b", d), "a")["a"]["diff"], expected)


def test_tukey_leaves_out_differences_confounded_with_blocks():
    d = unbalanced(0).assign(block=lambda d: d.a == "r")
    with pytest.warns(RpylmWarning, match="adjusted"):
        table = TukeyHSD(aov("y ~ block + a", d), "a")["a"]
    assert table["diff"].isna().tolist() == [False, True, True]


def test_weighted_bptest_tests_the_weighted_residuals():
    d = unbalanced(0)
    d.loc[::10, ["y", "w"]] = 1e3, 0
    used = d[d.w > 0]
    squares = residuals(lm("y ~ x + a", used, weights="w"), "pearson") ** 2
    expected = len(used) * summary(lm("s ~ x + a", used.assign(s=squares))).r_squared
    for scale in (0.01, 100):
        assert_allclose(bptest(lm("y ~ x + a", d, weights=scale * d.w)).statistic, expected)


def test_weighted_boxcox_is_the_profile_likelihood():
    d = unbalanced(0).assign(y=lambda d: np.exp(d.y / 2))
    d.loc[::10, ["y", "w"]] = -1, 0
    used, powers = d[d.w > 0], [-1, 0.5, 2]
    expected = [
        logLik(lm("y ~ x", used.assign(y=used.y**power / power), weights="w"))
        + (power - 1) * np.log(used.y).sum()
        for power in powers
    ]
    profile = boxcox(lm("y ~ x", d, weights="w"), powers, plotit=False)
    assert_allclose(np.diff(profile.y), np.diff(expected))


@pytest.mark.parametrize("measure", [rstudent, dffits, covratio, dfbetas])
def test_influence_is_undefined_with_one_residual_degree_of_freedom(measure):
    assert np.isnan(measure(lm("y ~ x", {"x": [1, 2, 3], "y": [1, 3, 2]}))).all(axis=None)


def test_the_only_row_off_a_line_is_an_outlier_with_no_infinite_measure():
    fit = lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 2, 9, 4, 5]})
    assert outlierTest(fit, n_max=np.inf).rows == [2]
    assert not np.isinf([*rstudent(fit), *influence_measures(fit).infmat.iloc[2]]).any()


@pytest.mark.parametrize("model", [lm, lambda *a, **k: glm(*a, family=poisson, **k)])
@pytest.mark.parametrize(
    "change",
    [
        {"data": mtcars.assign(hp=np.log(mtcars.hp))},
        {"data": mtcars.assign(cyl=mtcars.cyl.to_numpy()[::-1])},
        {"offset": "wt / 10"},
        {"weights": "wt"},
    ],
)
def test_anova_sees_past_names(model, change):
    small = model("carb ~ hp + factor(cyl)", data=mtcars)
    large = "carb ~ hp + factor(cyl) + qsec + drat + am"
    anova(small, model(large, data=mtcars))
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(small, model(large, **({"data": mtcars} | change)))


def test_anova_accepts_fits_nested_in_other_units():
    d = mtcars.assign(year=2000 + mtcars.qsec, mpg=mtcars.mpg + 1e6)
    cubic = lm("mpg ~ year + I(year^2) + I(year^3)", d)
    assert anova(lm("mpg ~ poly(year, 2)", d), cubic)["Df"][2] == 1
    assert anova(cubic, lm("mpg ~ poly(year, 4)", d))["Df"][2] == 1
    rates = glm("carb ~ offset(log(hp))", poisson, mtcars)
    assert anova(rates, glm("carb ~ log(hp)", poisson, mtcars))["Df"][2] == 1


def test_tukey_is_free_of_a_constant_weight():
    plants = data("PlantGrowth")
    plain, doubled = (aov("weight ~ group", plants, weights=[w] * 30) for w in (1, 2))
    assert_allclose(TukeyHSD(doubled)["group"], TukeyHSD(plain)["group"])
