"""What a partition sends back so that a transform can learn from all the rows. Digests add up.

Levels and extremes are learnt from a few real rows that show them. Means and orthogonal
polynomials are learnt from a few weighted points with the same moments.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from rpylm.formula.language.terms import MAX_TERMS
from rpylm.formula.transforms.bases import orthogonal_powers
from rpylm.formula.values import Factor, Variable

MOST_LEVELS = MAX_TERMS + 1


@dataclass(frozen=True)
class Witnesses:
    """Rows of the data, each labelled by the value that it shows."""

    rows: pd.DataFrame

    def __add__(self, other: "Witnesses") -> "Witnesses":
        both = pd.concat([self.rows, other.rows])
        return Witnesses(both[~both.index.duplicated()])


def _witnesses(
    table: pd.DataFrame, positions: np.ndarray | list[int], values: Iterable[object]
) -> Witnesses:
    return Witnesses(table.iloc[positions].set_axis(list(map(repr, values))))


def distinct_rows(table: pd.DataFrame, value: Variable) -> Witnesses:
    """One for each value, and not many more than a model could use."""
    if isinstance(value, Factor):
        codes = value.codes
    elif isinstance(value, np.ndarray):
        codes = value if (exact := getattr(value, "original", None)) is None else exact
    else:
        codes = np.ravel(value.values)
    first = np.flatnonzero(~pd.Series(codes).duplicated())[: MOST_LEVELS + 2]
    shown = value[first].lookup(value.levels, None) if isinstance(value, Factor) else codes[first]
    return _witnesses(table, first, shown.tolist())


def extreme_rows(table: pd.DataFrame, columns: list[np.ndarray], gaps: np.ndarray) -> Witnesses:
    """Those with each column's least and greatest values, and one of the `gaps`."""
    positions, shown = np.flatnonzero(gaps)[:1].tolist(), ["gap"] * int(gaps.any())
    for number, column in enumerate(columns):
        if len(present := np.flatnonzero(~np.isnan(column))):
            ends = present[[column[present].argmin(), column[present].argmax()]].tolist()
            positions += ends
            shown += [f"{number} {column[end]!r}" for end in ends]
    return _witnesses(table, positions, shown)


class Points(NamedTuple):
    """A few values, each of which counts as many."""

    values: np.ndarray
    counts: np.ndarray

    def __add__(self, other: "Points") -> "Points":  # type: ignore[override]
        return Points(*map(np.concatenate, zip(self, other)))


def matching_points(column: np.ndarray, degree: int) -> Points:
    """They sum every polynomial up to twice this `degree` as the column does.

    This is Gauss's rule, from the recurrence of the column's own orthogonal polynomials (Golub and
    Welsch, 1969).
    """
    column = column[~np.isnan(column)]
    if len(np.unique(column[:1000])) <= 2 * degree + 2:
        values, counts = np.unique(column, return_counts=True)
        if len(values) <= 2 * degree + 2:
            return Points(values, 1.0 * counts)
    learnt: dict[str, Any] = {}
    orthogonal_powers(column, degree + 1, learnt)
    nodes, vectors = scipy.linalg.eigh_tridiagonal(learnt["centres"], learnt["norms"][1:-1])
    return Points(learnt["mean"] + nodes, len(column) * vectors[0] ** 2)
