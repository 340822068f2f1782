"""Pearson's chi-squared tests on counts."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import refuse_unused, refuses_unknown_names, switch
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import LABELLED, from_python, in_order_of, native, row_numbers
from rpylm.formula.data import Data, PerRow
from rpylm.formula.names import Env
from rpylm.inference.classical.result import TestResult
from rpylm.inference.classical.samples import Given, Sample, Second, factor_of, label_of
from rpylm.probability.distributions import pchisq


def _cross_table(given: Given) -> tuple[str, pd.DataFrame]:
    first, second = given.pairs()
    rows, columns = factor_of(*first), factor_of(*second)
    name, height, width = f"{first.name} and {second.name}", len(rows.levels), len(columns.levels)
    if min(height, width) < 2:
        raise RpylmError(f"{name} each need at least two levels in their complete rows.")
    cells = rows.codes.astype(np.intp) * width + columns.codes
    counts = np.bincount(cells, minlength=height * width).reshape(height, width)
    labels = pd.Index(rows.levels, name=first.name), pd.Index(columns.levels, name=second.name)
    return name, pd.DataFrame(counts, *labels)


def _refuse_totals(table: pd.Series | pd.DataFrame) -> None:
    """A last row or column that is named as a total, and is the sum of the others."""
    for axis, labels in enumerate(table.axes):
        *others, last = np.moveaxis(table.to_numpy(float), axis, 0)
        if str(labels[-1]).lower() in ("all", "sum", "total") and np.allclose(last, sum(others)):
            raise RpylmError(
                f"The table holds its totals, as {labels[-1]}. Make it without margins=True."
            )


def as_counts(name: str, x: Any) -> pd.Series | pd.DataFrame:
    """One count or more, in a row or a table, under any labels that they have."""
    x = native(x)
    try:
        table = pd.DataFrame(x) if np.ndim(x) == 2 else pd.Series(x)
        table.to_numpy(float)
    except (TypeError, ValueError):
        raise RpylmError(
            f"{name} must hold counts, in a vector or in rows of one length. "
            "Count labels with value_counts() or pd.crosstab()."
        ) from None
    if table.size:
        _refuse_totals(table)
    return table


def _given_counts(x: Any) -> pd.Series | pd.DataFrame:
    table = as_counts("x", x)
    counts = table.to_numpy(float)
    if counts.size < 2 or not np.isfinite(counts).all() or counts.min() < 0 or not counts.any():
        raise RpylmError("x needs two or more counts: none missing or negative, and not all zero.")
    if isinstance(table, pd.DataFrame) and 1 in table.shape:
        table = table.iloc[0] if len(table) == 1 else table.iloc[:, 0]
    return table.copy()


def two_way_table(x: Any, y: Any) -> tuple[str, pd.DataFrame]:
    """The name and counts of a table, or of two factors crossed."""
    if y is not None or isinstance(x, str):
        return _cross_table(Given(x, y, None, None, None))
    if not isinstance(table := _given_counts(x), pd.DataFrame):
        raise RpylmError("Give a table with two rows and two columns or more, or two factors.")
    return label_of(x), table


def warn_if_sparse(expected: np.ndarray) -> None:
    if expected.min() < 5:
        warn("Some expected counts are below 5, so the chi-squared approximation may be incorrect.")


def _shares(observed: pd.Series, p: ArrayLike | None, rescale: bool) -> np.ndarray:
    if p is None:
        return np.full(len(observed), 1 / len(observed))
    if np.shape(p) != observed.shape:
        raise RpylmError(
            f"p must be a list or Series of {len(observed)} probabilities, one a count."
        )
    shares = row_numbers("p", from_python(p))
    if not (np.isfinite(shares).all() and shares.min() > 0):
        raise RpylmError("Every probability in p must be positive. Leave impossible classes out.")
    if rescale:
        return shares / shares.sum()
    if abs(shares.sum() - 1) > 1.5e-8:
        raise RpylmError(f"p sums to {shares.sum():g}, not 1. To scale it, pass rescale_p=True.")
    return shares


def _independent(observed: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The expected counts, and the variances of the departures from them."""
    counts = observed.to_numpy(float)
    total = counts.sum()
    rows, columns = counts.sum(axis=1) / total, counts.sum(axis=0) / total
    if empty := [*observed.index[rows == 0], *observed.columns[columns == 0]]:
        raise RpylmError(f"The row or column {examples(empty)} has no counts. Leave it out.")
    expected = total * np.outer(rows, columns)
    return expected, expected * np.outer(1 - rows, 1 - columns)


@refuses_unknown_names
def chisq_test(
    x: Sample | pd.DataFrame,
    y: Second = None,
    correct: bool = True,
    p: ArrayLike | None = None,
    rescale_p: bool = False,
    *,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> TestResult:
    """Pearson's test of independence, for a table of counts, factors `x` and `y`, or "~ a + b".

    A 2 by 2 table gets Yates's correction if `correct`. A vector of counts is instead tested
    against the probabilities `p`, which are equal by default. The result has the tables `observed`,
    `expected`, `residuals` and `stdres`. `rescale_p` scales `p` to add up to 1.

    >>> round(chisq_test([[12, 5], [7, 9]]).p_value, 4)
    0.2276
    >>> chisq_test([30, 50, 20], p=[0.25, 0.5, 0.25]).expected.tolist()
    [25.0, 50.0, 25.0]
    """
    correct, rescale_p = switch("correct", correct, True), switch("rescale_p", rescale_p)
    if rescale_p and p is None:
        raise RpylmError("rescale_p= scales the probabilities p=, so give those too.")
    given = Given(x, y, data, subset, env)
    observed: pd.Series | pd.DataFrame
    if given.formula is None and y is None:
        name, observed = label_of(x), _given_counts(x)
    else:
        name, observed = _cross_table(given)
    counts = observed.to_numpy(float)
    if isinstance(observed, pd.Series):
        method, df = "Chi-squared test for given probabilities", len(counts) - 1
        labels = observed.index if isinstance(x, LABELLED) else None
        shares = _shares(observed, in_order_of(p, labels, "p"), rescale_p)
        expected = counts.sum() * shares
        variances = expected * (1 - shares)
    else:
        refuse_unused("with a table or two factors, only with a vector of counts", p=p)
        method, df = "Pearson's Chi-squared test", (len(observed) - 1) * (observed.shape[1] - 1)
        expected, variances = _independent(observed)
    departures = counts - expected
    distances = abs(departures)
    if correct and counts.shape == (2, 2) and distances.min() > 0:
        method += " with Yates' continuity correction"
        distances -= min(0.5, distances.min())
    warn_if_sparse(expected)
    statistic = float((distances**2 / expected).sum())
    p_value = pchisq(statistic, df, lower_tail=False)
    result = TestResult(method, name, {"X-squared": statistic}, p_value, {"df": df})
    table: Any = type(observed)
    result.observed, result.expected = observed, table(expected, *observed.axes)
    result.residuals = table(departures / np.sqrt(expected), *observed.axes)
    result.stdres = table(departures / np.sqrt(variances), *observed.axes)
    return result
