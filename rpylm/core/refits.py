"""What cross-validation asks of a model: itself, fitted without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.frame import ModelFrame
from rpylm.formula.values import Factor
from rpylm.linalg.rows import Chosen, Rows
from rpylm.linalg.triangle import Triangle, all_but_each

Folds = Sequence[np.ndarray]  # for each fold, its positions among the rows used
Predicted = pd.Series | pd.DataFrame | np.ndarray  # an array for rows that came without labels


@dataclass
class Refit:
    """A search or path has several candidates, such as sizes; other models have one."""

    predict: Callable[[Chosen], np.ndarray]  # some rows used, in a row for each candidate
    slopes: np.ndarray | None = None  # of each candidate, if they share the whole fit's design
    test: Triangle | None = None  # of the fold, if it is to hand: it gives squared errors quickly

    @staticmethod
    def linear(
        rows: Rows,
        slopes: np.ndarray,
        offset: np.ndarray | None = None,
        inverse_link: Callable[[np.ndarray], np.ndarray] = np.asarray,
        test: Triangle | None = None,
    ) -> "Refit":
        def predict(chosen: Chosen) -> np.ndarray:
            values = rows.on_rows(chosen).times(np.atleast_2d(slopes))
            return inverse_link(values if offset is None else values + offset[chosen])

        return Refit(predict, slopes, test)


class LeftOut(NamedTuple):
    """For each row, from the model fitted without it."""

    errors: np.ndarray  # on that row
    overall: np.ndarray  # the mean squared error on all the rows


class FoldTriangles(NamedTuple):
    tests: list[Triangle]  # of each fold
    training: list[Triangle]  # of all the other rows

    def whole(self) -> Triangle:
        return self.tests[0] + self.training[0]


def by_candidate(table: np.ndarray) -> np.ndarray:
    """From a row for each candidate, what the user sees: a column for each, or a vector for one."""
    return table[0] if len(table) == 1 else table.T


def other_rows(size: int, rows: np.ndarray) -> np.ndarray:
    return np.delete(np.arange(size), rows)


def fold_triangles(
    rows: Rows, target: np.ndarray, weights: np.ndarray | None, folds: Folds
) -> FoldTriangles:
    """From one pass over the rows, and then by merging."""
    never_held = other_rows(rows.size, np.concatenate(folds))
    parts = [rows.triangle(target, weights, only) for only in [*folds, never_held] if len(only)]
    return FoldTriangles(parts[: len(folds)], all_but_each(parts)[: len(folds)])


def check_levels_survive(frame: ModelFrame, folds: Folds) -> None:
    """Refuse folds of which one holds every row of some level."""
    fold_of = np.full(frame.size, -1)  # -1 for rows that are never held out
    fold_of[np.concatenate(folds)] = np.repeat(np.arange(len(folds)), list(map(len, folds)))
    for label in frame.formula.predictors:
        if isinstance(factor := frame.variables[label], Factor) and factor.kind != "logical":
            some_fold = np.full(len(factor.levels), -1)
            some_fold[factor.codes] = fold_of
            elsewhere = np.bincount(
                factor.codes, fold_of != some_fold[factor.codes], len(some_fold)
            )
            if len(lost := np.flatnonzero((elsewhere == 0) & (some_fold >= 0))):
                raise lost_levels(label, factor, lost)


def lost_levels(label: str, factor: Factor, lost: np.ndarray) -> RpylmError:
    return RpylmError(
        f"One fold holds every row of the level {examples(factor.levels[i] for i in lost)} of "
        f"{label}, so the other rows can't predict it. Merge or drop rare levels."
    )
