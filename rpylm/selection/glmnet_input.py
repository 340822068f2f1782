"""Checks the arguments of `glmnet` and `cv_glmnet`, and gathers the rows to fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.frame import row_numbers
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula
from rpylm.formula.values import Factor, Matrix, as_factor
from rpylm.linalg.factor import weighted_factor
from rpylm.models.call import Call
from rpylm.models.families import Family, as_family
from rpylm.models.linear import frame_and_call
from rpylm.resampling.arguments import refuse_unused, switch, whole_number
from rpylm.selection.penalised_paths import GaussianProblem, GeneralisedProblem, Penalty
from rpylm.selection.predictors import Predictors, numeric_matrix, row_labels, row_values


@dataclass
class Sample:
    """The rows to fit. `columns` has one predictor in each row."""

    predictors: Predictors
    columns: np.ndarray
    response: np.ndarray
    weights: np.ndarray | None
    family: Family
    classes: tuple[Any, ...]

    def fill(self, rows: Any, block: np.ndarray) -> None:
        """[1 X y], gathered along whichever way the rows lie in memory."""
        by_row = self.columns.flags.f_contiguous or isinstance(rows, slice)
        block[0], block[-1] = 1, self.response[rows]
        if by_row:
            block[1:-1] = self.columns.T[rows].T
        else:
            self.columns.take(rows, axis=1, out=block[1:-1], mode="clip")  # "raise" would buffer

    @property
    def is_reducible(self) -> bool:
        """Whether a triangular factor says everything, and is much smaller than the rows."""
        return self.family.name == "gaussian" and len(self.response) > 2 * len(self.columns)

    def problem(
        self, penalty: Penalty, rows: Any = slice(None)
    ) -> GaussianProblem | GeneralisedProblem:
        response, width = self.response[rows], len(self.columns) + 2
        weights = np.ones(len(response)) if self.weights is None else self.weights[rows]
        if self.family.name != "gaussian":
            return GeneralisedProblem(
                self.columns[:, rows], response, weights, self.family, penalty
            )
        if self.is_reducible and isinstance(rows, slice):
            matrix = weighted_factor(self.fill, len(response), width, True, self.weights).T
        else:
            self.fill(rows, matrix := np.empty((width, len(response))))
            if self.weights is not None:
                matrix *= np.sqrt(weights)
        return GaussianProblem(matrix, len(response), penalty)


def _two_classes(y: Any, label: str) -> tuple[Factor, tuple[Any, ...]]:
    """The response as a factor, and its two values as the user would write them."""
    factor = as_factor(y)
    if len(used := factor.used_levels()) != 2:
        raise RpylmError(f"The binomial family needs two classes, but {label} has {len(used)}.")
    if not isinstance(y, Factor):
        return factor, tuple(np.unique(y))
    return factor, (False, True) if y.kind == "logical" else tuple(used)


def read_sample(x: Any, y: Any, data: Any, weights: Any, family: Family) -> Sample:
    if isinstance(x, str | Formula):
        if y is not None:
            refuse_unused(
                "as well as y: after a formula, the second argument is the data", data=data
            )
        frame, _ = frame_and_call(
            "glmnet", x, {"data": y if data is None else data, "weights": weights}
        )
        predictors, columns = Predictors.of_formula(frame)
        y, label, weights = frame.response, frame.formula.response, frame.weights
    else:
        refuse_unused("with a matrix x. Give a formula in place of x and y", data=data)
        values, names, index = numeric_matrix(x, "x")
        index = row_labels(x, y, weights) if index is None else index
        predictors = Predictors(
            names or [f"V{j + 1}" for j in range(values.shape[1])], names is not None
        )
        columns = values.T
        y = row_values("y", y, len(values), index)
        label = "y"
        if weights is not None:
            weights = row_numbers("weights", row_values("weights", weights, len(values), index))
            if weights.min() < 0 or not weights.any():
                raise RpylmError("weights must not be negative, nor all zero.")
    classes: tuple[Any, ...] = (0, 1)
    if family.name == "binomial" and not isinstance(y, Matrix):
        y, classes = _two_classes(y, label)
    # The quasi families don't mind fractional counts, and nor does glmnet.
    lenient = as_family(family.name if family.name == "gaussian" else "quasi" + family.name)
    response = lenient.response(y, label, np.ones(columns.shape[1]) if weights is None else weights)
    weights = None if weights is None and response.trials is None else response.weights
    return Sample(predictors, columns, response.values, weights, family, classes)


def _penalty_factors(given: Any, names: list[str]) -> np.ndarray:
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


def _penalty(predictors: Predictors, given: dict[str, Any]) -> Penalty:
    alpha, ratio, grid = given.get("alpha", 1), given.get("lambda_min_ratio"), given.get("lambda_")
    count = whole_number("nlambda", given.get("nlambda", 100))
    if not isinstance(alpha, Real) or not 0 <= float(alpha) <= 1:
        raise RpylmError(f"alpha must be one number from 0 to 1, not {alpha!r}.")
    for name in ("lambda_min_ratio", "thresh"):
        if name in given and not (isinstance(given[name], Real) and 0 < given[name] < 1):
            raise RpylmError(f"{name} must be one number between 0 and 1, not {given[name]!r}.")
    if grid is not None:
        grid = np.sort(read_penalties(grid))[::-1]
        nlambda = None if count == len(grid) else given.get("nlambda")
        refuse_unused(
            "with lambda_=, which is the whole grid", nlambda=nlambda, lambda_min_ratio=ratio
        )
    factors = _penalty_factors(given.get("penalty_factor"), predictors.names)
    standardize = switch("standardize", given.get("standardize"), default=True)
    in_formula = predictors.frame is None or predictors.frame.formula.intercept
    intercept = switch("intercept", given.get("intercept"), default=in_formula)
    return Penalty(float(alpha), factors, standardize, intercept, count, ratio, grid)


def prepare(x: Any, y: Any, arguments: dict[str, Any]) -> tuple[Sample, Penalty, Call]:
    """Check glmnet's arguments, which are None where they were not given."""
    given = {name: value for name, value in arguments.items() if value is not None}
    family = as_family(given.get("family", "gaussian"))
    if family.name not in ("gaussian", "binomial", "poisson") or not family.is_canonical:
        raise RpylmError(
            "glmnet's family is 'gaussian', 'binomial' or 'poisson', with the usual link."
        )
    sample = read_sample(x, y, given.get("data"), given.get("weights"), family)
    first = {"formula": x, "data": y} if isinstance(x, str | Formula) else {"x": x, "y": y}
    call = Call("glmnet", {}).with_arguments(Caller(), first | given)
    return sample, _penalty(sample.predictors, given), call


def read_penalties(values: Any) -> np.ndarray:
    penalties = np.ravel(values)
    if (
        penalties.dtype.kind not in "iuf"
        or not len(penalties)
        or not 0 <= penalties.min() <= penalties.max() < np.inf
    ):
        raise RpylmError(
            f"Values of lambda must be finite numbers that are not negative, not {values!r}."
        )
    return penalties.astype(float)
