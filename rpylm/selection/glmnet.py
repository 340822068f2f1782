"""`glmnet`: ridge, lasso and elastic-net paths."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose
from rpylm.formula.columns import name_index
from rpylm.formula.design import INTERCEPT
from rpylm.formula.frame import labelled, row_numbers
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula
from rpylm.formula.values import Factor, as_factor
from rpylm.linalg.factor import weighted_factor
from rpylm.models.call import Call
from rpylm.models.families import Family, as_family
from rpylm.models.generics import coef, predict
from rpylm.models.linear import frame_and_call
from rpylm.printing.numbers import round_all
from rpylm.printing.result import Result, verb
from rpylm.printing.table import Table
from rpylm.selection.penalised_paths import GaussianProblem, GeneralisedProblem, Penalty
from rpylm.selection.predictors import Predictors, numeric_matrix, row_values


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


def _sample(x: Any, y: Any, data: Any, weights: Any, family: Family) -> Sample:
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
        columns, y, label = values.T, row_values("y", y, len(values), index), "y"
        if weights is not None:
            weights = row_numbers("weights", row_values("weights", weights, len(values), index))
            if weights.min() < 0 or not weights.any():
                raise RpylmError("weights must not be negative, nor all zero.")
    classes: tuple[Any, ...] = (0, 1)
    if family.name == "binomial" and (
        isinstance(y, Factor) or (isinstance(y, np.ndarray) and y.ndim == 1)
    ):
        is_text, numbers = isinstance(y, Factor) and y.kind != "logical", y
        y = as_factor(y)
        if len(used := y.used_levels()) != 2:
            raise RpylmError(f"The binomial family needs two classes, but {label} has {len(used)}.")
        classes = (
            tuple(used)
            if is_text
            else (False, True)
            if isinstance(numbers, Factor)
            else tuple(np.unique(numbers))
        )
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
    sample = _sample(x, y, options.get("data"), options.get("weights"), family)
    factors = np.array(options.get("penalty_factor", np.ones(len(sample.columns))), dtype=float)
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
    grid = np.sort(_penalties(options["lambda_"]))[::-1] if "lambda_" in options else None
    penalty = Penalty(
        options["alpha"],
        factors,
        options["standardize"],
        options["intercept"],
        int(options["nlambda"]),
        ratio,
        grid,
    )
    first = {"formula": x, "data": y} if isinstance(x, str | Formula) else {"x": x, "y": y}
    shown = {name: value for name, value in given.items() if value is not None}
    return sample, penalty, Call(function, {}).with_arguments(Caller(), first | shown)


_DEFAULTS: dict[str, Any] = {
    "family": "gaussian",
    "alpha": 1,
    "nlambda": 100,
    "standardize": True,
    "intercept": True,
}


def _penalties(values: Any) -> np.ndarray:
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


class PenalisedFit(Result):
    """A path of fits. `lambda_`, `df`, `dev_ratio` and `a0` are arrays with an entry for each."""

    def __init__(
        self, sample: Sample, problem: GaussianProblem | GeneralisedProblem, call: Call
    ) -> None:
        self.predictors, self.family, self.classes, self.call = (
            sample.predictors,
            sample.family,
            sample.classes,
            call,
        )
        self._problem, self.path = problem, problem.path()
        self.lambda_, self.a0, self.dev_ratio = (
            a.copy() for a in (self.path.penalties, self.path.intercepts, self.path.explained)
        )
        self.df = np.count_nonzero(self.path.slopes, axis=1)
        self.nulldev, self.nobs = problem.null_deviance, problem.rows

    predict, plot = verb("predict"), verb("plot")

    @property
    def beta(self) -> pd.DataFrame:
        return pd.DataFrame(
            self.path.slopes.T,
            self.predictors.names,
            [f"s{i}" for i in range(len(self.df))],
            copy=True,
        )

    def at(self, s: Any, exact: bool) -> tuple[np.ndarray, np.ndarray]:
        if s is None:
            return self.path.intercepts, self.path.slopes
        wanted = _penalties(s)
        # Solving down the path to each value keeps every step small.
        grid = np.unique(
            np.concatenate([wanted, self.path.penalties[self.path.penalties > wanted.min()]])
        )[::-1]
        return (self._problem.path(grid) if exact else self.path).at(wanted)

    def lines(self) -> list[str]:
        columns: dict[str, Any] = {
            "Df": self.df.tolist(),
            "%Dev": round_all((100 * self.dev_ratio).tolist(), 2),
            "Lambda": [float(f"{value:.4g}") for value in self.lambda_],
        }
        return ["", f"Call:  {self.call} ", "", repr(Table(range(1, len(self.df) + 1), columns))]


def _by_penalty(table: np.ndarray, index: pd.Index, s: Any) -> Any:
    """A Series for one penalty, else a column for each."""
    if len(table) == 1 and not np.ndim(s):
        return labelled(table[0], index)
    return labelled(
        table.T, index, name_index([f"s{i + (s is not None)}" for i in range(len(table))])
    )


@coef.register
def _coef(
    fit: PenalisedFit, s: Any = None, exact: bool = False, x: Any = None, y: Any = None
) -> Any:
    """R needs `x` and `y` again to be exact; they are accepted, and not needed."""
    table = np.column_stack(fit.at(s, exact))
    return _by_penalty(table, name_index([INTERCEPT, *fit.predictors.names]), s)


@predict.register
def _predict(
    fit: PenalisedFit,
    newx: Any = None,
    s: Any = None,
    type: str = "link",
    exact: bool = False,
    newdata: Any = None,
    x: Any = None,
    y: Any = None,
) -> Any:
    kind = choose("type", type, ("link", "response", "coefficients", "nonzero", "class"))
    if kind == "coefficients":
        return _coef(fit, s, exact)
    intercepts, slopes = fit.at(s, exact)
    if kind == "nonzero":
        names = [[fit.predictors.names[j] for j in np.flatnonzero(row)] for row in slopes]
        return names[0] if len(names) == 1 else names
    if (newx is None and newdata is None) or (kind == "class" and fit.family.name != "binomial"):
        raise RpylmError(
            "predict() needs newx=, the rows to predict; type='class' needs a binomial fit."
        )
    columns, index = fit.predictors.of(newdata if newx is None else newx)
    values = slopes @ columns + intercepts[:, None]
    if kind == "class":
        classes = np.array(fit.classes)[(values > 0).astype(int)]
        return _by_penalty(classes, index, s).mask(_by_penalty(np.isnan(values), index, s))
    return _by_penalty(fit.family.link.inverse(values) if kind == "response" else values, index, s)


def glmnet(
    x: Any,
    y: Any = None,
    family: Any = None,
    weights: Any = None,
    alpha: float | None = None,
    nlambda: int | None = None,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool | None = None,
    intercept: bool | None = None,
    penalty_factor: Any = None,
    data: Any = None,
    thresh: float | None = None,
) -> PenalisedFit:
    """Fit the lasso (`alpha=1`, the default), ridge (`alpha=0`) or a mixture, for many lambdas.

    `x` and `y` are a matrix and a response, or a formula and data. `family` is "gaussian",
    "binomial" or "poisson". By default there are up to 100 values of lambda, the predictors are
    standardised, and there is an intercept. `thresh` has no effect: solutions are always converged.

    >>> fit = glmnet("mpg ~ .", data=data("mtcars"))
    >>> predict(fit, s=2, type="nonzero")
    ['cyl', 'hp', 'wt']
    """
    given = {name: value for name, value in locals().items() if name not in ("x", "y")}
    sample, penalty, call = prepare("glmnet", x, y, given)
    return PenalisedFit(sample, sample.problem(penalty), call)
