"""The rows that `glmnet` fits, and checks on its other arguments."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.core.refits import Folds, FoldTriangles, fold_triangles
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import ON_DASK, from_python, in_order_of, row_numbers
from rpylm.formula.frame import ModelFrame, NotHeld
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor, Matrix, as_factor
from rpylm.linalg.rows import ALL, Chosen, Rows
from rpylm.linalg.sparse_rows import SparseRows
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import Family, as_family
from rpylm.selection.penalised.paths import Penalty, Problem
from rpylm.selection.penalised.problems import GaussianProblem, GeneralisedProblem

_TOLERANCE = 1e-8


def _two_classes(y: Any, label: str) -> tuple[Factor, tuple[Any, ...]]:
    """The response as a factor, and its two values as the user would write them."""
    factor = as_factor(y)
    if len(used := factor.used_levels()) != 2:
        raise RpylmError(f"The binomial family needs two classes, but {label} has {len(used)}.")
    if not isinstance(y, Factor):
        return factor, tuple(np.unique(y))
    return factor, (False, True) if y.kind == "logical" else tuple(used)


class Sample:
    """The rows to fit, as `[1 X]` and a response of numbers."""

    def __init__(self, frame: ModelFrame, family: Family) -> None:
        if family.name not in ("gaussian", "binomial", "poisson") or not family.is_canonical:
            raise RpylmError(
                "glmnet's family is 'gaussian', 'binomial' or 'poisson', with the usual link."
            )
        self.family, self.design = family, frame.spec.predictor_design(takes_offset=True)
        self.rows: Rows = frame.rows(self.design)
        y, label = frame.response, frame.formula.response
        self.classes: tuple[object, ...] = (0, 1)
        if family.name == "binomial" and not isinstance(y, Matrix):
            y, self.classes = _two_classes(y, label)
        if family.name == "gaussian":
            self.response, self.weights = frame.numeric_response(), frame.weights
        else:  # the quasi families don't mind fractional counts, and nor does glmnet
            lenient = as_family("quasi" + family.name)
            self.response, weights, trials = lenient.response(y, label, frame.weights_or_ones())
            self.weights = None if frame.weights is None and trials is None else weights
        self.offset = frame.offset
        is_sparse = isinstance(self.rows, SparseRows)
        is_tall = frame.size > 2 * self.design.width
        # Whether a triangle says everything, and is much smaller than the rows.
        self.is_reducible = family.name == "gaussian" and is_tall
        if is_sparse and frame.recipe.from_matrix:  # its triangle would be dense
            self.is_reducible = False
        if not self.is_reducible:
            self.rows = self.rows.held()
        self._target = frame.less_offset(self.response)  # for least squares

    def triangles(self, folds: Folds) -> FoldTriangles | None:
        """If they are worth having: folds of one or two rows are quicker as they are."""
        if not self.is_reducible or self.rows.size < 3 * len(folds):
            return None
        return fold_triangles(self.rows, self._target, self.weights, folds)

    def problem(self, penalty: Penalty, chosen: Chosen = ALL) -> Problem:
        if self.is_reducible and chosen is ALL:
            return reduced_problem(self.rows.triangle(self._target, self.weights), penalty)
        response = self.response[chosen]
        weights = np.ones(len(response)) if self.weights is None else self.weights[chosen]
        if self.family.name != "gaussian" or isinstance(self.rows, SparseRows):
            offset = None if self.offset is None else self.offset[chosen]
            rows = self.rows.on_rows(chosen)
            return GeneralisedProblem(rows, response, weights, offset, self.family, penalty)
        matrix = np.empty((self.rows.width + 1, len(response)))
        self.rows.check()
        self.rows.fill(chosen, matrix)
        matrix[-1] = self._target[chosen]
        if self.weights is not None:
            matrix *= np.sqrt(weights)
        return GaussianProblem(matrix, len(response), penalty)


class PartitionedSample(Sample):
    """Least squares needs only the triangle."""

    rows = response = weights = offset = NotHeld()

    def __init__(self, frame: ModelFrame, family: Family) -> None:
        if not family.is_least_squares:
            raise RpylmError(f"On a Dask frame glmnet fits only the gaussian family. {ON_DASK}")
        self.family, self.design = family, frame.spec.predictor_design(takes_offset=True)
        self._triangle = frame.triangle(self.design)

    def problem(self, penalty: Penalty, chosen: Chosen = ALL) -> Problem:
        return reduced_problem(self._triangle, penalty)


def sample_of(frame: ModelFrame, family: Family) -> Sample:
    return (PartitionedSample if frame.is_partitioned else Sample)(frame, family)


def reduced_problem(triangle: Triangle, penalty: Penalty) -> Problem:
    return GaussianProblem(triangle.factor.T.copy(), triangle.rows, penalty)


def penalty_factors(given: Any, names: list[str]) -> np.ndarray:
    """By name where they have names, and otherwise by position."""
    if isinstance(given, Mapping | pd.Series):
        by_name = {str(name): factor for name, factor in given.items()}
        if len(given) == len(names) and set(by_name) == set(names):
            given = [by_name[name] for name in names]
        elif not isinstance(getattr(given, "index", None), pd.RangeIndex):
            raise RpylmError(
                f"penalty_factor must name each of {examples(names, 12)} once, and nothing else. "
                "To match by position, pass a list."
            )
    factors = np.ones(len(names)) if given is None else np.array(given, dtype=float)
    if factors.shape != (len(names),) or not factors.min() >= 0 or not factors.any():
        raise RpylmError(
            f"penalty_factor needs {len(names)} values, none negative and not all zero."
        )
    return factors


def new_offset(given: object, points: Points) -> np.ndarray:
    """One value for each row to predict, or one for them all. Labelled rows go by label."""
    offset = row_numbers("newoffset", from_python(in_order_of(given, points.index, "newoffset")))
    if len(offset) not in (1, points.rows.size):
        raise RpylmError(f"newoffset has {len(offset)} values, for {points.rows.size} rows.")
    if np.isinf(offset).any():
        raise RpylmError("newoffset has infinite values.")
    return offset


def read_penalties(values: npt.ArrayLike) -> np.ndarray:
    penalties = np.ravel(values)
    are_numbers = penalties.dtype.kind in "iuf" and len(penalties) > 0
    if not (are_numbers and 0 <= penalties.min() <= penalties.max() < np.inf):
        raise RpylmError(
            f"Values of lambda must be finite numbers that are not negative, not {values!r}."
        )
    return penalties.astype(float)


def tolerance_for(thresh: float | None) -> float:
    """R's `thresh` bounds a square. It can only make the default stricter."""
    if thresh is None:
        return _TOLERANCE
    return float(np.clip(math.sqrt(thresh), 1e-12, _TOLERANCE))
