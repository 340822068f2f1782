"""Factors of many levels stay as codes. Every answer must be that of the written-out design."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

from rpylm import *
from rpylm.formula import striping
from rpylm.linalg.striped_rows import StripedRows

FORMULAS = [
    "x + g + h",
    "g + x * h + z",
    "0 + g + h + x",
    "g * year + h",  # a slope on large numbers for each level
    "year + I(year^2) + I(year^3) + g",
    "g + region + h",  # each g lies in one region
    "region + x + g + by_g",  # by_g is constant within g
    "g:h + x",  # with empty cells
    "x:g + z:h",
    "poly(x, 2) * g",
    "g * flag + x",
    "C(g, contr.sum) + C(h, contr.helmert) * x",
    "region / g + h + year",
]


def panel(seed, rows=1500):
    random = np.random.default_rng(seed)
    g, h = random.integers(0, 60, rows), random.integers(0, 12, rows)
    x, z = random.normal(size=(2, rows))
    mean = 0.3 * x + np.sin(g) / 2 + h / 20
    columns = {"g": g, "h": h, "region": g // 6}
    return pd.DataFrame({name: pd.Categorical(v) for name, v in columns.items()}).assign(
        x=x,
        z=np.where(random.random(rows) < 0.02, np.nan, z),
        year=random.integers(1990, 2020, rows),
        by_g=np.cos(g),
        flag=random.random(rows) < 0.5,
        w=random.exponential(size=rows) * (random.random(rows) < 0.95),
        y=mean + random.normal(size=rows),
        count=random.poisson(8 * np.exp(mean)),
    )


@pytest.fixture
def both_ways(monkeypatch):
    """Calls a function with every large factor left as codes, and then with none."""

    def call(function):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RpylmWarning)
            monkeypatch.setattr(striping, "_LITTLE_WORK", 0)
            monkeypatch.setattr(striping, "_pass_time", lambda columns, stripes=0: columns)
            striped = function()
            monkeypatch.setattr(striping, "_LITTLE_WORK", np.inf)
            return striped, function()

    return call


def assert_same(striped, dense, tolerance=1e-8):
    for ours, plain in zip(striped, dense, strict=True):
        ours, plain = np.asarray(ours, float), np.asarray(plain, float)
        floor = tolerance * np.nan_to_num(abs(plain)).max()
        np.testing.assert_allclose(ours, plain, tolerance, floor)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("seed, terms", list(enumerate(FORMULAS)))
def test_lm_is_unchanged(both_ways, seed, terms, weights):
    d = panel(seed)

    def answers():
        fit = lm(f"y ~ {terms}", d, weights=weights)
        tables = [table.to_frame() for table in (anova(fit), drop1(fit))]
        by_row = [residuals(fit), hatvalues(fit), predict(fit, d), model_matrix(fit)]
        by_row.append(predict(fit, d, se_fit=True).se_fit)
        pairs = np.arange(len(d)) // 2  # too many clusters for a table of sums
        robust = [vcovHC(fit, "HC1"), vcovCL(fit, "~ region + flag"), vcovCL(fit, pairs)]
        kind = isinstance(fit._regression.rows, StripedRows)
        return kind, coef(fit), vcov(fit), *tables, *by_row, *robust

    (is_striped, *striped), (is_dense_striped, *dense) = both_ways(answers)
    assert is_striped and not is_dense_striped
    assert_same(striped, dense, 1e-6 if "^3" in terms else 1e-8)


@pytest.mark.parametrize("seed, terms", list(enumerate(FORMULAS[:7])))
def test_glm_is_unchanged(both_ways, seed, terms):
    d = panel(seed)

    def answers():
        fit = glm(f"count ~ {terms}", poisson, d, weights="w", offset="x / 10")
        return coef(fit), vcov(fit), fit.iter, anova(fit).to_frame(), drop1(fit).to_frame()

    assert_same(*both_ways(answers), 1e-6 if "^3" in terms else 1e-8)


@pytest.mark.parametrize("family", [gaussian, poisson])
def test_search_intervals_and_cross_validation_are_unchanged(both_ways, family):
    d = panel(20).dropna()

    def answers():
        fit = glm("count ~ x + g + h + z + flag", family, d)
        chosen = step(update(fit, ". ~ x"), formula(fit), trace=0)
        errors = cross_validate(fit, folds=np.arange(len(d)) % 4)["error"]
        return coef(chosen), errors, confint(fit, ["x", "g7"])

    assert_same(*both_ways(answers))


@pytest.mark.parametrize("weights", [None, "w"])
def test_leaving_one_out_is_unchanged(both_ways, weights):
    d = panel(23)
    assert_same(*both_ways(lambda: cv_glm(d, lm("y ~ x + region + g", d, weights=weights)).delta))


def test_only_rows_that_break_the_nesting_are_arbitrary():
    d = panel(24, 20_000)
    fit = lm("y ~ x + region + g", d)
    assert isinstance(fit._regression.rows, StripedRows)
    moved = d.copy()
    moved.loc[d.index[d.region == 0][-3:], "region"] = 1
    with pytest.warns(RpylmWarning, match="and 3 of the new rows"):
        predict(fit, moved)


@pytest.mark.parametrize("size", [1, 1e12])
def test_a_wide_fit_drops_a_column_that_is_only_rounding_error(size):
    x = np.random.default_rng(25).normal(size=(600, 220))
    x[:, 0] = size + x[:, 0]
    x[:, 1] += x[:, 0]
    x[:, -1] = x[:, 1] - x[:, 0] + x[:, 2] / 3
    x[:, 1] += size * np.finfo(float).eps * np.sign(x[:, 3] * x[:, 4])
    d = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 5] + np.sin(np.arange(600)))
    assert coef(lm("y ~ .", d)).isna().tolist() == [False] * 220 + [True]


def test_a_nearly_aliased_slope_is_kept(both_ways):
    d = panel(21).assign(twin=lambda d: d.x + 1e-5 * np.sin(np.arange(len(d))) * (d.h == 3))
    striped, dense = both_ways(lambda: lm("y ~ g:x + region:twin", d))
    assert striped.rank == dense.rank == 71
    assert_same([coef(striped)], [coef(dense)], 1e-6)


@pytest.mark.parametrize("terms", ["x + g + h", "region + g + h", "g * year"])
def test_no_pass_writes_the_design_out(monkeypatch, terms):
    random = np.random.default_rng(0)
    d = panel(22, 60_000)
    d["g"] = pd.Categorical(d.g.cat.codes.astype(int) * 3 + random.integers(0, 3, len(d)))
    monkeypatch.setattr(StripedRows, "fill", None)
    tracemalloc.start()
    fit = glm(f"count ~ {terms}", poisson, d)
    str(summary(fit)), anova(fit), vcovCL(fit, "g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(d) * len(coef(fit)) / 3
    assert np.isfinite(predict(fit, d, se_fit=True).se_fit).all()
    assert fit.rank == {"x": 192, "r": 191, "g": 360}[terms[0]]
