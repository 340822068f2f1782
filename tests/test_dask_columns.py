"""Awkward columns and formulas in a Dask frame give what pandas would, or are refused."""

import pickle

import dask
import numpy as np
import pandas as pd
import patsy
import pytest
from test_dask import assert_same, in_parts, parts, table

from rpylm import *

pytestmark = pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")


@pytest.fixture(autouse=True)
def _one_thread_and_types_as_given():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


ON_PARTS = lm("y ~ x", parts)
COLUMNS = {
    "nullable": table["count"].astype("Int64"),
    "arrow": table["flag"].astype("bool[pyarrow]"),
    "single": (table["k"] / 10).astype("float32"),
    "huge": table["k"].astype("Int64") + 2**60,
    "zoned": table["time"].dt.tz_localize("America/New_York"),
    "dates": table["day"].dt.date,
    "objects": table["g"].astype(object),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("text", ["y ~ v + z", "y ~ factor(v)"])
def test_a_column_that_is_missing_in_the_first_partitions(kind, text):
    rows = table[["y", "z"]].assign(v=COLUMNS[kind].where(table.index >= 50))
    assert_same(coef(lm(text, in_parts(rows, [0, 50, 200]))), coef(lm(text, rows)))


def test_levels_of_times_are_in_the_unit_of_all_the_partitions():
    text = "y ~ factor(as.numeric(time))"
    assert_same(coef(lm(text, parts)), coef(lm(text, table)))


@pytest.mark.parametrize("model", [lm, glm])
def test_new_data_need_not_hold_the_callers_variables(model):
    text, env = "y ~ np.log(w) + I(x^power) + I(g %in% few)", {"np": np, "power": 2, "few": ["a"]}
    fit, expected = (model(text, data=each, env=env) for each in (parts, table))
    for rows in (table, parts, table.assign(power=3)):
        assert_same(predict(fit, rows), predict(expected, table))


def with_own_categories(values, convert):
    """The whole column converted, and each partition converted alone."""
    rows = table[["y", "x"]].assign(h=np.repeat(values, 400 // len(values)))

    def converted(part):
        return part.assign(h=convert(part["h"]))

    lazy = in_parts(rows, [100, 250]).map_partitions(converted, meta=converted(rows)[:0])
    return converted(rows), lazy.assign(h=lazy["h"].cat.as_unknown())


@pytest.mark.parametrize(
    ("values", "convert"),
    [
        (["m", "z", "a", "b"], pd.Categorical),
        ([10, 2, 1, 5], pd.Categorical),
        ([9, 2, 1, 5], lambda h: pd.cut(h, [0, 1, 4, 9])),
        (["b", "b", "c", "b", "a", "b", "c", "a"], lambda h: pd.Categorical(h, ordered=True)),
    ],
)
def test_unknown_categories_do_not_depend_on_the_partitions(values, convert):
    rows, lazy = with_own_categories(values, convert)
    for text, weights in [("y ~ h", None), ("y ~ factor(h)", None), ("y ~ x", "as.numeric(h)")]:
        assert_same(*(coef(lm(text, each, weights=weights)) for each in (lazy, rows)))


def test_an_unknown_order_of_categories_is_refused():
    _, lazy = with_own_categories(["m", "z", "a", "b"], lambda h: pd.Categorical(h, ordered=True))
    with pytest.raises(RpylmError, match="h is ordered"):
        lm("y ~ x", lazy, subset="h > 'b'")


@pytest.mark.parametrize(
    "term", ["I(count %in% k)", "I(count not in k + 1)", "I(x / np.vecdot(z, z))", "centred(x)"]
)
def test_what_pools_the_rows_is_refused(term):
    with pytest.raises(RpylmError, match=r"all the rows|other rows"):
        lm(f"y ~ {term}", parts, env={"centred": patsy.center})


def test_membership_of_a_column_is_refused_in_predictions_but_not_of_a_summary():
    with pytest.raises(RpylmError, match="other rows"):
        predict(lm("y ~ I(count %in% k)", table), parts)
    text = "y ~ I(count %in% range(k))"
    assert_same(predict(lm(text, parts), parts), predict(lm(text, table)))


def test_a_missing_column_is_named_beside_all_the_others():
    with pytest.raises(RpylmError, match=r"no column named 'x'.*'X'"):
        predict(lm("y ~ x + z", table), parts.rename(columns={"x": "X"}))


@pytest.mark.parametrize("text", ["count ~ 0 + offset(z)", "count ~ x - 1 + offset(z / 3)"])
def test_a_glm_with_no_intercept(text):
    assert_same(*(glance(glm(text, poisson, each)) for each in (parts, table)))


def test_rows_of_no_trials_do_not_count_in_cross_validation():
    rows = table.assign(misses=table["k"].where(table["count"] > 1, 0), hits=table["count"] // 2)
    fits = (glm("cbind(hits, misses) ~ x", binomial, d) for d in (in_parts(rows, [200]), rows))
    assert_same(*(cross_validate(fit, folds="fold") for fit in fits))


@pytest.mark.parametrize(
    ("model", "choice"), [(lm, {}), (glmnet, {"s": 0.1}), (pcr, {"ncomp": 2}), (plsr, {"ncomp": 2})]
)
def test_a_stored_fit_with_no_intercept_loads(model, choice):
    fit, expected = (model("y ~ x + z + g - 1", data=each) for each in (parts, table))
    assert_same(coef(pickle.loads(pickle.dumps(fit)), **choice), coef(expected, **choice))


def test_lazy_results_of_a_binomial_with_trials():
    fits = [glm("cbind(count, k) ~ x", binomial, each) for each in (parts, table)]
    for verb in (residuals, fitted, predict):
        assert_same(*map(verb, fits))


@pytest.mark.parametrize(
    "call",
    [
        lambda column: augment(ON_PARTS),
        lambda column: augment(lm("y ~ x", table), newdata=parts),
        lambda column: rnorm(3, column),
        lambda column: matlines(table["x"], column),
        lambda column: text(column, column, "a"),
        *(pnorm, rnorm, sample, lines, points, psi_huber, psi_bisquare, psi_hampel, contr_sum),
    ],
)
def test_a_refusal_comes_before_any_row_is_read(call):
    def scheduler(*arguments, **options):
        pytest.fail("The rows were read.")

    with dask.config.set(scheduler=scheduler), pytest.raises(RpylmError, match="every row"):
        call(parts["x"])
