"""Comparisons of every pair of groups, and p-values adjusted for their number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, refuses_unknown_names, switch, whole_number
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, row_numbers
from rpylm.formula.data import Data, PerRow
from rpylm.formula.names import Env
from rpylm.inference.classical.means import difference_error
from rpylm.inference.classical.rank_tests import wilcox_test
from rpylm.inference.classical.result import alternative_named
from rpylm.inference.classical.samples import (
    ROUNDING,
    Given,
    Groups,
    Sample,
    Second,
    factor_of,
    require_finite,
)
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_p_values
from rpylm.printing.result import Result
from rpylm.probability.distributions import pt

_METHODS = ("holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none")
Contrasts = tuple[np.ndarray, np.ndarray, np.ndarray]  # differences, their errors and their df


def _hommel(p: np.ndarray, n: int) -> np.ndarray:
    """The largest Simes p-value of any set that holds each test (Wright, Biometrics 48, 1992)."""
    padded = np.concatenate([p, np.ones(n - len(p))])
    adjusted = p.copy()
    for size in range(2, n + 1):
        simes = size * (padded[-size:] / np.arange(1, size + 1)).min()
        np.maximum(adjusted, np.minimum(size * p, simes), out=adjusted)
    return adjusted


def _adjusted(p: np.ndarray, method: str, n: int) -> np.ndarray:
    """For p-values in rising order, from a family of `n`, by a stepwise method."""
    place = np.arange(1, len(p) + 1)
    if method == "hommel":
        return _hommel(p, n)
    if method == "holm":
        return np.maximum.accumulate((n + 1 - place) * p)
    scaled = (n + 1 - place) * p if method == "hochberg" else n / place * p
    if method == "BY":
        scaled *= (1 / np.arange(1, n + 1)).sum()
    return np.minimum.accumulate(scaled[::-1])[::-1]


@overload
def p_adjust(p: pd.Series, method: str = "holm", n: int | None = None) -> pd.Series: ...
@overload
def p_adjust(p: ArrayLike, method: str = "holm", n: int | None = None) -> np.ndarray: ...
def p_adjust(p: ArrayLike, method: str = "holm", n: int | None = None) -> pd.Series | np.ndarray:
    """P-values adjusted by a `method` for `n` comparisons: by default, as many as aren't missing.

    "holm", "hochberg", "hommel" and "bonferroni" bound the chance of any false discovery. "BH" (or
    "fdr") and "BY" bound their expected share. "none" changes nothing.

    >>> p_adjust([0.01, 0.04, 0.03], "BH").round(3).tolist()
    [0.03, 0.04, 0.04]
    """
    method = choose("method", method, _METHODS)
    values = row_numbers("p", from_python(p)).copy()
    present = np.flatnonzero(~np.isnan(values))
    if (values < 0).any() or (values > 1).any():
        raise RpylmError("p must hold p-values, which lie from 0 to 1.")
    n = len(present) if n is None else whole_number("n", n, len(present))
    if method == "bonferroni":
        values *= n
    elif method != "none":
        rising = present[np.argsort(values[present])]
        values[rising] = _adjusted(values[rising], method, n)
    values = np.minimum(values, 1)
    return pd.Series(values, p.index, name=p.name) if isinstance(p, pd.Series) else values


@dataclass(repr=False, eq=False)
class PairwiseTests(Result):
    """R's `pairwise.htest`. `p_value` is a table, with NaN above its diagonal."""

    method: str
    data_name: str
    p_value: pd.DataFrame
    p_adjust_method: str

    def _tidy(self) -> pd.DataFrame:
        table = self.p_value
        rows, columns = np.tril_indices(len(table))
        groups = {"group1": table.index[rows], "group2": table.columns[columns]}
        return pd.DataFrame({**groups, "p.value": table.to_numpy()[rows, columns]})

    def _lines(self) -> list[str]:
        table = self.p_value
        cells = np.full(table.shape, "-", dtype=object)
        lower = np.tril_indices(len(table))
        cells[lower] = format_p_values(table.to_numpy()[lower].tolist(), 2)
        body = matrix_lines(
            list(table.index), dict(zip(table.columns, cells.T.tolist())), left=True
        )
        heading = ["", f"\tPairwise comparisons using {self.method} ", ""]
        closing = f"P value adjustment method: {self.p_adjust_method} "
        return [*heading, f"data:  {self.data_name} ", "", *body, "", closing]


def _tabulated(method: str, groups: Groups, p_values: ArrayLike, adjustment: str) -> PairwiseTests:
    size = len(groups.levels) - 1
    table = np.full((size, size), np.nan)
    table[np.tril_indices(size)] = p_adjust(p_values, adjustment)
    labelled = pd.DataFrame(table, list(groups.levels[1:]), list(groups.levels[:-1]))
    return PairwiseTests(method, groups.name, labelled, adjustment)


def _independent_contrasts(groups: Groups, pool_sd: bool, var_equal: bool) -> Contrasts:
    means, variances = groups.moments()
    sizes = groups.sizes
    i, j = np.tril_indices(len(sizes), -1)
    if pool_sd:
        df = (sizes - 1).sum()
        errors = np.sqrt((sizes - 1) @ variances / df * (1 / sizes[i] + 1 / sizes[j]))
        return means[i] - means[j], errors, df
    if (variances == 0).sum() > 1:
        groups.refuse(variances == 0, "is constant, as is another, so they can't be compared")
    errors, dfs = difference_error((sizes[i], sizes[j]), (variances[i], variances[j]), var_equal)
    return means[i] - means[j], errors, dfs


def _paired_groups(given: Given) -> Groups:
    """Missing values stay, since a value's place in its group says what it is paired with."""
    if given.formula is not None:
        raise RpylmError("With paired=True, pass the values and their groups as two vectors.")
    values, labels = given.side_by_side()
    factor = factor_of(*labels)
    known = factor.codes >= 0
    groups = Groups(f"{values[0]} and {labels[0]}", row_numbers(*values)[known], factor[known])
    if np.ptp(groups.sizes):
        sizes = f"{groups.sizes.min()} to {groups.sizes.max()}"
        raise RpylmError(f"Paired groups must be of one length, but these have {sizes} values.")
    require_finite(groups.name, groups.values)
    return groups


def _paired_contrasts(groups: Groups) -> Contrasts:
    table = np.array(groups.split())
    parts = []
    for i in range(1, len(table)):
        differences = table[i] - table[:i]
        sizes = (~np.isnan(differences)).sum(axis=1)
        if sizes.min() < 2:
            raise RpylmError(f"Group {groups.levels[i]!r} has under two pairs with another group.")
        errors = np.nanstd(differences, axis=1, ddof=1) / np.sqrt(sizes)
        parts.append([np.nanmean(differences, axis=1), errors, sizes - 1])
    means, errors, dfs = np.concatenate(parts, axis=1)
    return means, errors, dfs


@refuses_unknown_names
def pairwise_t_test(
    x: Sample,
    g: Second = None,
    p_adjust_method: str = "holm",
    pool_sd: bool | None = None,
    paired: bool = False,
    alternative: str = "two.sided",
    *,
    var_equal: bool = False,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> PairwiseTests:
    """A t test for each pair of groups, adjusted by `p_adjust_method`, as in `p_adjust`.

    It takes values and their groups `g`, or "y ~ group". All groups share one standard deviation
    unless `pool_sd` is False. If `paired`, values are matched by their order within each group.
    `alternative` and, without pooling, `var_equal` are as in `t_test`.

    >>> tidy(pairwise_t_test("weight ~ group", data("PlantGrowth")))["p.value"].round(3).tolist()
    [0.194, 0.175, 0.013]
    """
    alternative = alternative_named(alternative)
    adjustment = choose("p_adjust_method", p_adjust_method, _METHODS)
    paired, var_equal = switch("paired", paired), switch("var_equal", var_equal)
    pool_sd = switch("pool_sd", pool_sd, not paired)
    if paired and pool_sd:
        raise RpylmError("Paired tests can't pool their standard deviations. Leave pool_sd= out.")
    if var_equal and (paired or pool_sd):
        raise RpylmError("var_equal= applies only to unpaired tests with pool_sd=False.")
    given = Given(x, g, data, subset, env)
    if paired:
        method, groups = "paired t tests", _paired_groups(given)
        differences, errors, df = _paired_contrasts(groups)
    else:
        method, groups = f"t tests with {'pooled' if pool_sd else 'non-pooled'} SD", given.groups()
        differences, errors, df = _independent_contrasts(groups, pool_sd, var_equal)
    if (errors <= ROUNDING * abs(differences)).any():
        raise RpylmError(f"The data are constant within groups or pairs ({groups.name}).")
    t = differences / errors
    if alternative == "two.sided":
        p_values = 2 * pt(-abs(t), df)
    else:
        p_values = pt(t, df, lower_tail=alternative == "less")
    return _tabulated(method, groups, p_values, adjustment)


@refuses_unknown_names
def pairwise_wilcox_test(
    x: Sample,
    g: Second = None,
    p_adjust_method: str = "holm",
    paired: bool = False,
    *,
    alternative: str = "two.sided",
    exact: bool | None = None,
    correct: bool = True,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> PairwiseTests:
    """A `wilcox_test` for each pair of groups. It takes its data as `pairwise_t_test` does.

    >>> tests = pairwise_wilcox_test("weight ~ group", data("PlantGrowth"), exact=False)
    >>> tidy(tests)["p.value"].round(3).tolist()
    [0.199, 0.128, 0.034]
    """
    adjustment = choose("p_adjust_method", p_adjust_method, _METHODS)
    given = Given(x, g, data, subset, env)
    groups = _paired_groups(given) if switch("paired", paired) else given.groups()
    samples = groups.split()
    tests = [
        wilcox_test(samples[i], samples[j], alternative, 0, paired, exact, correct)
        for i, j in zip(*np.tril_indices(len(samples), -1))
    ]
    return _tabulated(tests[0].method, groups, [test.p_value for test in tests], adjustment)
