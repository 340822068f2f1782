"""Checks the arguments of `glmnet` and `cv_glmnet`, and gathers the rows to fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import aligned
from rpylm.formula.frame import row_numbers
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula
from rpylm.formula.values import Factor, Matrix, as_factor
from rpylm.linalg.factor import weighted_factor
from rpylm.models.call import Call
from rpylm.models.families import Family, as_family
from rpylm.models.linear import frame_and_call
from rpylm.selection.penalised_paths import GaussianProblem, GeneralisedProblem, Penalty
from rpylm.selection.predictors import Predictors, numeric_matrix, row_values

_DEFAULTS: dict[str, Any] = {"family": "gaussian", "alpha": 1, "nlambda": 100}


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
        frame, _ = frame_and_call(
            "glmnet", x, {"data": y if data is None else data, "weights": weights}
        )
        predictors, columns = Predictors.of_formula(frame)
        y, label, weights = frame.response, frame.formula.response, frame.weights
    else:
        values, names, index = numeric_matrix(x, "x")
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


def prepare(function: str, x: Any, y: Any, given: dict[str, Any]) -> tuple[Sample, Penalty, Call]:
    """Check glmnet's arguments. `given` holds those that were passed, by name."""
    options = _DEFAULTS | {name: value for name, value in given.items() if value is not None}
    family = as_family(options["family"])
    if family.name not in ("gaussian", "binomial", "poisson") or not family.is_canonical:
        raise RpylmError(
            "glmnet's family is 'gaussian', 'binomial' or 'poisson', with the usual link."
        )
    sample = read_sample(x, y, options.get("data"), options.get("weights"), family)
    factors = options.get("penalty_factor", np.ones(len(sample.columns)))
    if isinstance(factors, pd.Series) and not isinstance(factors.index, pd.RangeIndex):
        factors = aligned(factors, pd.Index(sample.predictors.names), "penalty_factor")
    factors = np.array(factors, dtype=float)
    frame = sample.predictors.frame
    if factors.shape != (len(sample.columns),) or not factors.min() >= 0 or not factors.any():
        raise RpylmError(
            f"penalty_factor needs {len(sample.columns)} values, none negative and not all zero."
        )
    ratio = options.get("lambda_min_ratio")
    if (
        not 0 <= options["alpha"] <= 1
        or options["nlambda"] < 1
        or not (ratio is None or 0 < ratio < 1)
    ):
        raise RpylmError("alpha and lambda_min_ratio lie from 0 to 1, and nlambda is at least 1.")
    grid = np.sort(read_penalties(options["lambda_"]))[::-1] if "lambda_" in options else None
    penalty = Penalty(
        options["alpha"],
        factors,
        options.get("standardize", True),
        options.get("intercept", frame is None or frame.formula.intercept),
        int(options["nlambda"]),
        ratio,
        grid,
    )
    first = {"formula": x, "data": y} if isinstance(x, str | Formula) else {"x": x, "y": y}
    shown = {name: value for name, value in given.items() if value is not None}
    return sample, penalty, Call(function, {}).with_arguments(Caller(), first | shown)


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
