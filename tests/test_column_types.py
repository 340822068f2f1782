"""pandas, Arrow and Polars give one answer."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from rpylm import *

LIBRARIES = {
    "pandas": lambda d: d,
    "pandas on Arrow": lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": pa.Table.from_pandas,
    "Polars": pl.from_pandas,
    "lazy Polars": lambda d: pl.from_pandas(d).lazy(),
    "dict of Polars columns": lambda d: pl.from_pandas(d).to_dict(),
}


@pytest.fixture(params=LIBRARIES.values(), ids=LIBRARIES)
def held(request):
    return request.param


def test_levels_keep_their_order(sim):
    frame = sim.assign(g=pd.Categorical(sim["g"], ["c", "a", "b"]))
    enum = pl.from_pandas(sim).with_columns(pl.col("g").cast(pl.Enum(["c", "a", "b"])))
    for table in (LIBRARIES["pandas on Arrow"](frame), pa.Table.from_pandas(frame), enum):
        assert list(coef(lm("y ~ g", table)).index[1:]) == ["ga", "gb"]
    unordered = pl.from_pandas(sim[::-1]).with_columns(pl.col("g").cast(pl.Categorical))
    assert list(coef(lm("y ~ g", unordered)).index[1:]) == ["gb", "gc"]


@pytest.mark.parametrize("step", ["D", "7h"])
def test_time_zones_survive(sim, held, step):
    frame = sim.assign(t=pd.date_range("2020-03-01", periods=60, freq=step, tz="America/New_York"))
    fit = lm("y ~ t", frame)
    assert_allclose(coef(lm("y ~ t", held(frame))), coef(fit))
    assert_allclose(predict(fit, held(frame)), fitted(fit))
    for cutoff in ("2020-03-05 03:00", frame["t"][14]):
        assert nobs(lm("y ~ x", held(frame), "t < cutoff")) == (frame["t"] < cutoff).sum()


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("u <= 0.2", 30), ("0.1 == u", 15), ("u %in% c(0.1, 0.3)", 30), ("u.between(0.1, 0.3)", 45)],
)
def test_single_precision_compares_as_it_prints(sim, held, condition, rows):
    frame = held(sim.assign(u=np.tile(np.float32([0.1, 0.2, 0.3, 0.4]), 15)))
    assert nobs(lm("y ~ x", frame, subset=condition)) == rows


def test_single_precision_makes_the_levels_that_it_prints(sim, held):
    frame = held(sim.assign(u=np.tile(np.float32([0.1, 0.2, 0.3, 0.4]), 15)))
    fit = lm("y ~ factor(u)", frame)
    assert fit.xlevels == {"factor(u)": ["0.1", "0.2", "0.3", "0.4"]}
    assert_allclose(predict(fit, {"u": 0.2}), fitted(fit)[1])
    assert_allclose(model_matrix("~ 0 + cut(u, c(0, 0.2, 0.4))", frame).sum(), [30, 30])


def test_a_single_precision_total_is_aliased(sim, held):
    a, b = np.random.default_rng(1).normal([170, 70], 10, (60, 2)).astype("f4").T
    fit = lm("y ~ a + b + c", held(sim.assign(a=a, b=b, c=a + b)))
    assert coef(fit).isna().tolist() == [False, False, False, True]
    assert drop1(fit)["Df"]["c"] == 0


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_large_integers_stay_apart(sim, held, dtype):
    first = 1234567890123456789
    frame = sim.assign(i=pd.Series(np.tile([0, 1, 2, 5000], 15) + first, dtype=dtype))
    if dtype == "Int64":
        frame.loc[3, "i"] = None
    fit = lm("y ~ factor(i)", held(frame))
    assert fit.xlevels["factor(i)"] == [str(first + step) for step in (0, 1, 2, 5000)]
    assert_allclose(predict(fit, {"i": first + 1}), fitted(fit)[1])
    for condition in (f"i == {first + 1}", "i <= first"):
        assert nobs(lm("y ~ x", held(frame), condition)) == 15


def test_an_unused_column_may_be_of_any_type(mtcars):
    things = pl.Series([object()] * 32, dtype=pl.Object)
    frame = pl.from_pandas(mtcars).with_columns(z=pl.struct("hp", "wt"), things=things)
    assert_allclose(coef(lm("mpg ~ wt", frame)), coef(lm("mpg ~ wt", mtcars)))


def test_pandas_cut_is_coded_as_rs_cut(mtcars):
    binned = mtcars.assign(g=pd.cut(mtcars["wt"], [0, 2.5, 3.5, 6]))
    for term in ("g", "pd.cut(wt, [0, 2.5, 3.5, 6], labels=['a', 'b', 'c'])"):
        assert_allclose(coef(lm(f"mpg ~ {term}", binned)), [28.0875, -8.3567308, -13.3875])
    quartiles = "cut(wt, quantile(wt), include.lowest = TRUE)"
    assert_allclose(
        coef(lm("mpg ~ pd.qcut(wt, 4)", mtcars)), coef(lm(f"mpg ~ {quartiles}", mtcars))
    )


def test_pythons_types_can_be_named(mtcars):
    assert model_matrix("~ 0 + I((wt > 3).astype(int))", mtcars).sum().item() == 20
