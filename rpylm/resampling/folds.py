"""Splitting rows into folds, as each R package does it, and the factors of what is left."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.linalg.factor import merge, weighted_factor
from rpylm.resampling.sampling import without_replacement


def check_fold_count(count: Any, rows: int) -> int:
    if not 2 <= count <= rows:
        raise RpylmError(
            f"The number of folds must be from 2 to the number of rows, {rows}; got {count}."
        )
    return round(count)


def boot_folds(rows: int, count: int) -> np.ndarray:
    """Each row's fold, drawn from equally many tickets for every fold, as in `cv.glm`."""
    return without_replacement(count * -(-rows // count), rows) % count


def balanced_folds(rows: int, count: int) -> np.ndarray:
    """R's `sample(rep(1:count, length = rows))`, as in `cv.glmnet`."""
    return without_replacement(rows, rows) % count


def given_folds(labels: Any, rows: int) -> np.ndarray:
    codes, distinct = pd.factorize(np.asarray(labels), sort=True)
    if len(codes) != rows or len(distinct) < 2 or codes.min() < 0:
        raise RpylmError(
            f"The folds need a label for each of the {rows} rows used, of two kinds or more."
        )
    return codes


def rows_by_fold(folds: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(folds.astype(np.min_scalar_type(folds.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(folds[order])) + 1)


def fold_factors(
    fill: Callable[[np.ndarray, np.ndarray], object],
    shape: tuple[int, int],
    held_out: Sequence[np.ndarray],
    intercept: bool,
    weights: np.ndarray | None,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The factors of each fold, and of all other rows. `shape` is that of the transposed [X y]."""

    def factor(rows: np.ndarray) -> np.ndarray:
        own_weights = None if weights is None else weights[rows]
        return weighted_factor(
            lambda part, block: fill(rows[part], block), len(rows), shape[0], intercept, own_weights
        )

    never_held = np.delete(np.arange(shape[1]), np.concatenate(held_out))
    factors = [factor(rows) for rows in [*held_out, never_held] if len(rows)]
    return factors[: len(held_out)], _all_but_each(factors)[: len(held_out)]


def _all_but_each(factors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each fold, the factor of all the other folds, by merges from both ends."""
    before, after = [factors[0][:0]], [factors[0][:0]]
    for first, last in zip(factors[:-1], reversed(factors)):
        before.append(merge(before[-1], first))
        after.append(merge(after[-1], last))
    return [merge(head, tail) for head, tail in zip(before, reversed(after))]
