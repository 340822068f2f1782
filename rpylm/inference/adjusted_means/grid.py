"""The reference grid: every combination of the factors' levels, with covariates at their means."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import rectangular
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python
from rpylm.formula.data import Columns
from rpylm.formula.frame import ModelFrame
from rpylm.formula.revising import check_predictable
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor, level_label, numeric

_MOST_CELLS = 50_000_000  # of the grid's design


class Axis(NamedTuple):
    """The values that one variable takes in the grid."""

    values: pd.Series
    codes: np.ndarray  # which of them each fitted row has, or -1 for none
    is_factor: bool


def _axis(name: str, column: pd.Series, is_factor: bool, wanted: npt.ArrayLike | None) -> Axis:
    variable = from_python(column)
    rectangular(f"{name} in at=", wanted)
    if isinstance(variable, Factor):
        is_factor, keys = True, variable.sorted().codes
    else:
        keys = variable
    if wanted is not None and not is_factor:
        values = pd.Series(np.ravel(wanted))
        if values.empty or values.isna().any() or values.dtype.kind not in "fiuMm":
            raise RpylmError(f"at= needs one or more numbers for {name}, not {wanted!r}.")
        return Axis(values, np.zeros(len(column), int), False)
    if not is_factor and column.nunique() != 2:  # two values are taken for an indicator
        return Axis(pd.Series([column.mean()]), np.zeros(len(column), int), False)
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    if wanted is not None:
        levels = pd.Index(map(level_label, column.iloc[firsts]))
        chosen = levels.get_indexer(pd.Index(map(level_label, np.ravel(wanted))).unique())
        if not len(chosen) or chosen.min() < 0:
            raise RpylmError(f"at= asks for {wanted!r}, but {name} has {examples(levels, 12)}.")
        firsts, codes = firsts[chosen], pd.Index(chosen).get_indexer(pd.Index(codes))
    return Axis(column.iloc[firsts].reset_index(drop=True), codes, is_factor)


class Grid:
    """Arrays over the grid have a dimension for each of its `axes`."""

    def __init__(self, frame: ModelFrame, at: Mapping[str, npt.ArrayLike]) -> None:
        self._frame, formula = frame, frame.formula
        frame.check_unchanged()
        labels = [*formula.predictors, *formula.offsets]
        check_predictable(frame, labels)
        inputs = self._inputs = frame.inputs(frame.positions).taken
        reads = {
            label: sorted(formula.variables[label].all_keys() & inputs.keys(), key=label.find)
            for label in labels
        }
        self._terms = [{name for label in term for name in reads[label]} for term in formula.terms]
        in_factors = set()
        for label in labels:
            if isinstance(shape := frame.variables[label], Factor) and shape.kind != "logical":
                in_factors.update(reads[label])
        self.axes: dict[str, Axis] = {}
        for name in dict.fromkeys(itertools.chain(*reads.values())):
            if np.ndim(inputs[name]) != 1:
                raise RpylmError(f"{name} is a matrix. For emmeans(), fit its columns by name.")
            self.axes[name] = _axis(name, pd.Series(inputs[name]), name in in_factors, at.get(name))
        self.check_names(list(at))
        self.shape = [len(axis.values) for axis in self.axes.values()]
        if (size := math.prod(self.shape)) * frame.spec.design.width > _MOST_CELLS:
            raise RpylmError(
                f"The reference grid would have {size:,} rows. Hold some factors at one level "
                "with at=, or make a factor such as cut(x, 3) a column before fitting."
            )

    def check_names(self, names: Sequence[str]) -> None:
        if unknown := [name for name in names if name not in self.axes]:
            raise RpylmError(
                f"The model has no predictor {examples(unknown)}. "
                f"It has {examples(self.axes, 12) or 'none'}."
            )

    def small_step(self, name: str) -> float:
        """A thousandth of a covariate's range, over which emmeans measures a slope."""
        self.check_names([name])
        if self.axes[name].is_factor or self.axes[name].values.dtype.kind not in "fiu":
            raise RpylmError(f"var= must name a numeric covariate, and {name} isn't one.")
        if not (span := float(np.ptp(self._inputs[name]))):
            raise RpylmError(f"{name} is constant in the fitted rows, so it has no slope.")
        return span / 1000

    def points(self, moved: str | None = None) -> Points:
        """An offset in the formula follows the grid; one given as `offset=` is at its mean.

        The covariate `moved` is a small step above its values.
        """
        frame, index = self._frame, pd.RangeIndex(math.prod(self.shape))
        places = np.indices(self.shape).reshape(len(self.shape), len(index))
        taken = {k: axis.values.array[at] for (k, axis), at in zip(self.axes.items(), places)}
        if moved is not None:
            step = self.small_step(moved)
            taken[moved] = pd.array(np.asarray(taken[moved], float) + step, "float64")
        points = replace(frame.spec, offset=False).points(Columns(taken, index))
        if frame.spec.offset and frame.offset is not None:
            written = sum(numeric(frame.variables[k]).mean() for k in frame.formula.offsets)
            points.offset = points.offset + frame.offset.mean() - written
        if np.any(points.missing) or np.isnan(points.offset).any():
            raise RpylmError("A term is undefined at the grid's values. Choose others with at=.")
        return points

    def _counts(self, names: Sequence[str], weights: np.ndarray | None = None) -> np.ndarray:
        """How many fitted rows have each combination of these variables' values."""
        shape = [size if name in names else 1 for name, size in zip(self.axes, self.shape)]
        cells, is_inside = np.zeros(self._frame.size, int), np.ones(self._frame.size, bool)
        for name, axis in self.axes.items():
            if name in names:
                cells = cells * len(axis.values) + axis.codes
                is_inside &= axis.codes >= 0
        weights = None if weights is None else weights[is_inside]
        return np.bincount(cells[is_inside], weights, math.prod(shape)).reshape(shape)

    def _is_nested(self, inner: str, outer: str) -> bool:
        """In the data, if each level of `inner` meets one of `outer`; or else in the formula."""
        pairs = np.count_nonzero(self._counts([inner, outer]))
        inner_count, outer_count = (np.count_nonzero(self._counts([k])) for k in (inner, outer))
        if pairs == inner_count > outer_count > 1:
            return True
        with_inner = [term for term in self._terms if inner in term]
        with_outer = [term for term in self._terms if outer in term]
        return all(outer in term for term in with_inner) and with_inner != with_outer

    @cached_property
    def nests(self) -> dict[str, list[str]]:
        """For each nested factor, those that it lies within."""
        factors = [name for name, axis in self.axes.items() if axis.is_factor]
        nests: dict[str, list[str]] = {}
        for inner, outer in itertools.permutations(factors, 2):
            if self._is_nested(inner, outer):
                nests.setdefault(inner, []).append(outer)
        return nests

    def interacts(self, shown: Sequence[str]) -> bool:
        """Whether the variables shown all interact with one that is neither shown nor nested."""
        return any(set(shown) < term - (self.nests.keys() - set(shown)) for term in self._terms)

    def weights(
        self, shown: Sequence[str], kind: str, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """Of each point in its mean, up to a constant. A fitted row counts `prior` times."""
        averaged = [k for k, axis in self.axes.items() if k not in shown and axis.codes.any()]
        weights = np.ones(self.shape)
        if kind == "cells" and any(len(self.axes[k].values) > 1 for k in averaged):
            counted = [k for k in shown if self.axes[k].codes.any()]
            weights *= self._counts([*counted, *averaged], prior)
        elif kind == "proportional":
            weights *= self._counts(averaged, prior)
        elif kind == "outer":
            for name in averaged:
                weights *= self._counts([name], prior)
        for inner, outers in self.nests.items():  # only the levels that a nest has
            exists = self._counts([inner, *outers]) > 0
            weights *= exists
            if kind == "equal":
                weights /= exists.sum(list(self.axes).index(inner), keepdims=True).clip(1)
        return weights

    def grouped(self, values: np.ndarray, shown: Sequence[str]) -> np.ndarray:
        """Values on the grid, in a row for each mean. The first variable shown varies fastest."""
        places = [list(self.axes).index(name) for name in reversed(shown)]
        moved = np.moveaxis(values.reshape(self.shape), places, range(len(places)))
        return moved.reshape(math.prod(self.shape[place] for place in places), -1)

    def labels(self, shown: Sequence[str]) -> pd.DataFrame:
        """The values of the variables shown, for each row of `grouped`."""
        if not shown:
            return pd.DataFrame({"1": ["overall"]})
        sizes = [len(self.axes[name].values) for name in shown]
        places = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
        return pd.DataFrame({k: self.axes[k].values.array[at] for k, at in zip(shown, places)})
