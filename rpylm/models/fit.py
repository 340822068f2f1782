"""What linear and generalised linear fits share."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import name_index, to_python
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.values import Factor, Matrix
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.call import Call
from rpylm.models.families import Family
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_numbers, nan_as_na
from rpylm.printing.result import Result, verb

_FEW_CELLS = 20_000  # a design this small is kept rather than rebuilt


class Fit(Result):
    """A fitted model. It works on arrays, and makes pandas objects only when asked for a field."""

    family: Family
    solution: LeastSquares
    observed: np.ndarray  # the response as numbers
    case_weights: np.ndarray | None  # as the user gave them, times any binomial totals
    solver_weights: np.ndarray | None  # those of the last least-squares step
    deviance: float
    default_residuals: str
    option_names: tuple[str, ...]
    path: Any = None  # the moves of the stepwise search that chose this model

    def __init__(
        self, frame: ModelFrame, call: Call, options: dict[str, Any], design: Design | None = None
    ) -> None:
        self.frame, self.call, self.options = frame, call, options
        self.design = design or Design(frame)
        is_small = frame.size * self.design.width <= _FEW_CELLS
        self.held_columns = self.design.columns(frame.variables, frame.size) if is_small else None

    def refit(self, frame: ModelFrame, call: Call | None = None) -> Self:
        """The same kind of model on another frame."""
        is_same = frame.formula.terms == self.frame.formula.terms  # else `start` would not fit
        options = {
            name: value for name, value in self.options.items() if name != "start" or is_same
        }
        return type(self)(frame, call or self.call, options)

    # Arrays and numbers

    def design_columns(self) -> np.ndarray:
        """The design matrix, transposed. Not to be written to."""
        held = self.held_columns
        self.frame.check_unchanged()
        return self.design.columns(self.frame.variables, self.frame.size) if held is None else held

    def design_blocks(self) -> Iterable[tuple[slice, np.ndarray]]:
        """The same, in blocks of rows."""
        if self.held_columns is not None:
            return [(slice(None), self.held_columns)]
        self.frame.check_unchanged()
        return self.design.blocks(self.frame.variables, self.frame.size)

    def design_times(self, slopes: np.ndarray) -> np.ndarray:
        if self.held_columns is not None:
            return slopes.dot(self.held_columns)
        self.frame.check_unchanged()
        return self.design.times(self.frame.variables, self.frame.size, slopes)

    @cached_property
    def link_values(self) -> np.ndarray:
        return self.frame.plus_offset(self.design_times(self.solution.slopes))

    @cached_property
    def means(self) -> np.ndarray:
        return self.family.link.inverse(self.link_values)

    @cached_property
    def estimates(self) -> np.ndarray:
        solution = self.solution
        is_full = solution.rank == self.design.width
        return solution.slopes if is_full else solution.spread(solution.slopes[solution.kept])

    @cached_property
    def standard_errors(self) -> np.ndarray:
        inverse = self.solution.inverse
        return self.solution.spread(np.sqrt((inverse * inverse).sum(axis=1) * self.dispersion))

    def orthonormal_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The Q of the weighted design's QR, transposed, in blocks of rows."""
        for rows, block in self.design_blocks():
            orthonormal = self.solution.whiten(block)
            if self.solver_weights is not None:
                orthonormal *= np.sqrt(self.solver_weights[rows])
            yield rows, orthonormal

    @cached_property
    def leverages(self) -> np.ndarray:
        hat = np.empty(self.frame.size)
        for rows, orthonormal in self.orthonormal_blocks():
            np.einsum("ij,ij->j", orthonormal, orthonormal, out=hat[rows])
        hat[hat > 1 - self.solution.rounding(self.frame.size)] = 1
        return hat

    @cached_property
    def nobs(self) -> int:
        weights = self.case_weights
        return self.frame.size if weights is None else int(np.count_nonzero(weights))

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def dispersion(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else math.nan

    @property
    def test_df(self) -> float:
        """For a coefficient's t test; infinite, making it a z test, if the dispersion is known."""
        return math.inf if self.family.fixed_dispersion else self.df_residual

    @property
    def kept_names(self) -> list[str]:
        return [self.design.names[column] for column in self.solution.kept.tolist()]

    @property
    def parameters(self) -> int:
        return self.rank + self.family.counts_dispersion

    def log_likelihood(self) -> float:
        raise NotImplementedError

    def residual_values(self, kind: str) -> np.ndarray:
        """Residuals of one of the kinds response, working, pearson and deviance."""
        raise NotImplementedError

    # R's fields

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.estimates.copy(), name_index(self.design.names), copy=False)

    @property
    def fitted_values(self) -> pd.Series:
        return pd.Series(self.means, self.frame.index.view(), copy=True)

    @property
    def residuals(self) -> pd.Series:
        return pd.Series(self.residual_values("working"), self.frame.index.view(), copy=False)

    coef, fitted, resid = coefficients, fitted_values, residuals

    @property
    def weights(self) -> pd.Series | None:
        weights = self.solver_weights
        return None if weights is None else pd.Series(weights, self.frame.index.view(), copy=True)

    @property
    def assign(self) -> np.ndarray:
        return self.design.assign.copy()

    @property
    def xlevels(self) -> dict[str, list[str]]:
        variables = {label: self.frame.variables[label] for label in self.frame.formula.predictors}
        return {label: list(v.levels) for label, v in variables.items() if isinstance(v, Factor)}

    @property
    def model(self) -> pd.DataFrame:
        """The model frame: each variable on the rows used."""
        columns: dict[str, Any] = {}
        self.frame.check_unchanged()
        for label, value in self.frame.variables.items():
            if isinstance(value, Matrix):
                columns |= {
                    label + end: column for end, column in zip(value.suffixes, value.values.T)
                }
            else:
                columns[label] = to_python(value)
        return pd.DataFrame(columns, self.frame.index.view(), copy=True)

    @property
    def design_info(self) -> Any:
        return self.design.patsy_info(self.frame.variables)

    summary = verb("summary")
    predict = verb("predict")
    confint = verb("confint")
    anova = verb("anova")
    drop1 = verb("drop1")
    add1 = verb("add1")
    update = verb("update")
    step = verb("step")
    plot = verb("plot")

    def coefficient_lines(self) -> list[str]:
        if not self.design.width:
            return ["No coefficients"]
        cells = format_numbers(nan_as_na(self.estimates.tolist()), 4)
        return ["Coefficients:", *vector_lines(self.design.names, cells, gap=2)]

    def omitted_note(self) -> str:
        return omitted_note(self.frame.omitted)

    def __reduce__(self) -> tuple[Any, ...]:
        import rpylm

        return rpylm._restore_fit, (rpylm._stored_fit(self),)


def omitted_note(count: int) -> str:
    return f"{count} observation{'s' * (count > 1)} deleted due to missingness" if count else ""


def require_fit(value: Any, function: str) -> Fit:
    if not isinstance(value, Fit):
        raise RpylmError(
            f"{function}() needs a fit from lm() or glm(), not {type(value).__name__}."
        )
    return value


def require_residuals(value: Any, function: str) -> Fit:
    """A fit that leaves something to test against."""
    fit = require_fit(value, function)
    if not (fit.rank and fit.dispersion > 0):
        raise RpylmError(
            f"{function}() needs a model with coefficients and some residual variation."
        )
    return fit
