"""Cross-validation on partitioned data, by a column of fold labels.

Where the formula learns nothing from the rows, one pass gives every fold's triangle, and so every
refit of a least-squares model and its error. Otherwise each fold's model reads the others' rows.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rpylm.core.model import Model
from rpylm.core.refits import lost_levels
from rpylm.errors import RpylmError, quietly
from rpylm.formula.data import UserColumns
from rpylm.formula.names import Known
from rpylm.formula.partitioned.frame import PartitionedFrame, partitioned_frame
from rpylm.formula.partitioned.reading import Census, Reading, census_of
from rpylm.formula.partitioned.source import Partitions, added
from rpylm.formula.values import as_factor

_MOST_FOLDS = 1000


class Fold(NamedTuple):
    weighted: Census
    plain: Census  # of its rows that have weight, as if each had 1

    def __add__(self, other: "Fold") -> "Fold":  # type: ignore[override]
        return Fold(self.weighted + other.weighted, self.plain + other.plain)


def _rows_used(
    reading: Reading, column: str, table: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series]:
    """And their fold labels."""
    with quietly():
        used = table.iloc[reading.frame(table).positions]
    labels = pd.Series(UserColumns(used).get(column))
    if labels.isna().any():
        raise RpylmError(f"The fold labels in {column} are missing in some of the fit's rows.")
    return used, labels


def _by_fold(reading: Reading, column: str, table: pd.DataFrame) -> dict[Hashable, pd.DataFrame]:
    used, labels = _rows_used(reading, column, table)
    if labels.nunique() > _MOST_FOLDS:
        raise RpylmError(f"{column} makes over {_MOST_FOLDS:,} folds. Give fewer labels.")
    groups = labels.groupby(labels, observed=True).indices
    return {label: used.iloc[rows] for label, rows in groups.items()}


def _fold_of(reading: Reading, rows: pd.DataFrame) -> Fold:
    with quietly():
        frame, design = reading.frame(rows), reading.spec.design
    weighted = census_of(frame, design)
    if frame.weights is None:
        return Fold(weighted, weighted)
    frame.weights = np.sign(frame.weights)
    return Fold(weighted, census_of(frame, design))


def _folds_in(reading: Reading, column: str, table: pd.DataFrame) -> dict[Hashable, Fold]:
    return {k: _fold_of(reading, rows) for k, rows in _by_fold(reading, column, table).items()}


def _chosen(
    reading: Reading, column: str, label: Hashable, inside: bool, table: pd.DataFrame
) -> pd.DataFrame:
    used, labels = _rows_used(reading, column, table)
    return used[(labels == label).to_numpy(bool) == inside]


class PartitionedFolds:
    """`folds` has what one pass found in each."""

    def __init__(
        self, frame: PartitionedFrame, column: object, argument: str, count: object
    ) -> None:
        self._frame, self._column = frame, str(column)
        if not isinstance(column, str):
            raise RpylmError(
                f"With a Dask frame, give {argument}= the name of a column of fold labels, such as "
                f'{argument}="fold". Make one with assign(fold=df["id"] % 10).'
            )
        self._source = source = frame.source.reopened({column} - set(frame.source.names()))
        if column not in source.labels:
            raise source.unknown(column)
        self._keys = frame.reading.keys | {column}
        found = source.total(partial(_folds_in, frame.reading, column), self._keys, "Folding") or {}
        self.folds = dict(sorted(found.items()))
        if len(found) < 2:
            raise RpylmError(f"{argument} needs labels of two kinds or more, but {column} has one.")
        if count not in (None, len(found)):
            raise RpylmError(f"{argument} makes {len(found)} folds, not {count}. Leave that out.")
        frame.check_same(reduce(added, found.values()).weighted.checksums)

    def _rows(self, label: Hashable, inside: bool) -> Partitions:
        chosen = partial(_chosen, self._frame.reading, self._column, label, inside)
        return Partitions(self._source.mapped(chosen, self._keys, self._source.empty(self._keys)))

    def part(self, label: Hashable, inside: bool, census: Census) -> PartitionedFrame:
        """The rows inside or outside a fold, with what the formula learnt from all of them."""
        recipe = replace(self._frame.recipe, columns=self._rows(label, inside))
        return PartitionedFrame(recipe, self._frame.reading, census)

    def others(self, label: Hashable) -> Census:
        return reduce(added, (fold.weighted for k, fold in self.folds.items() if k != label))

    def training(self, label: Hashable, is_settled: bool) -> PartitionedFrame:
        frame, census = self._frame, self.others(label)
        for name in frame.spec.factors:
            factor = as_factor(frame.spec.shapes[name])
            if factor.kind != "logical" and not census.level_counts[name].all():
                raise lost_levels(name, factor, np.flatnonzero(census.level_counts[name] == 0))
        if is_settled:
            return self.part(label, False, census)
        source, formula = self._rows(label, inside=False), frame.formula.simplified
        recipe = replace(frame.recipe, columns=source, formula=formula, subset=None, usable=None)
        return partitioned_frame(recipe, source, Known(frame.training.outside))

    def errors(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's (row's) mean squared error in each fold, and the folds' sizes."""
        frame, candidates = self._frame, model._candidates()
        is_settled = frame.spec.is_settled(by_column=not model._needs_only_span)
        with quietly():
            parts = {label: model._on(self.training(label, is_settled)) for label in self.folds}
        sums = {}
        if is_settled and model._least_squares_slopes(candidates):
            for label, part in parts.items():
                design, slopes = part._least_squares_slopes(candidates)  # type: ignore[misc]
                test = self.part(label, True, self.folds[label].plain)
                sums[label] = {
                    "squares": test.triangle(design).squared_errors(slopes),
                    "size": test.nobs,
                }
        else:
            job = partial(_squared_errors, model, parts, candidates, frame.reading, self._column)
            sums = self._source.total(job, self._keys, "Cross-validating") or {}
        squares, sizes = (
            np.array([sums[label][key] for label in self.folds]) for key in ("squares", "size")
        )
        return squares.T / np.maximum(sizes, 1), sizes


def _squared_errors(
    model: Model,
    parts: Mapping[Hashable, Model],
    candidates: Sequence[Any],
    reading: Reading,
    column: str,
    table: pd.DataFrame,
) -> dict[Hashable, dict[str, Any]]:
    """And how many rows count, which a binomial row of no trials doesn't."""
    sums = {}
    for label, rows in _by_fold(reading, column, table).items():
        with quietly():
            own = model._on_part(reading.frame(rows))
            predicted = parts[label]._expected(UserColumns(rows), candidates)
        counts = slice(None) if (weights := own._weights()) is None else weights > 0
        losses = own._losses(own._observed(), predicted)[:, counts]
        sums[label] = {"squares": losses.sum(axis=1), "size": losses.shape[1]}
    return sums
