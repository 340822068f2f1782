"""A generalised linear model solved by reweighting, as arrays."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.core.refits import Folds, LeftOut, Refit, other_rows
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.frame import ModelFrame
from rpylm.linalg.rows import MatrixRows, Rows
from rpylm.models.families import Family
from rpylm.models.regression import Regression
from rpylm.models.reweighting import Iterated, Likelihood, Predictor
from rpylm.printing.numbers import EPSILON

Start = ArrayLike | Mapping[str, float]


def _starting_values(start: Start, names: list[str]) -> np.ndarray:
    """In the order of the coefficients. Labelled values are read by label."""
    wanted = f"start needs one finite number for each of {', '.join(names)}"
    if isinstance(start, Mapping):
        start = pd.Series(start)
    if isinstance(start, pd.Series) and start.index.inferred_type == "string":
        labels = list(start.index)
        if sorted(labels) != sorted(names):
            raise RpylmError(f"{wanted}, but its labels are {examples(labels, 12)}.")
        if labels != names:
            start = start[names]
    values = np.array(pd.to_numeric(np.ravel(np.asarray(start)), errors="coerce"), dtype=float)
    if len(values) != len(names) or not np.isfinite(values).all():
        raise RpylmError(f"{wanted}.")
    return values


class GeneralisedRegression(Regression):
    is_exact = False
    analysis = "Deviance"
    partial_tests = ("LR", "Wald", "F")
    has_fitted_family = False  # with a parameter that `step` must estimate anew after each move

    def __init__(
        self, frame: ModelFrame, family: Family, start: Start | None, **control: float
    ) -> None:
        """`control` may hold `epsilon` and `maxit`."""
        response = family.response(frame.response, frame.formula.response, frame.weights_or_ones())
        super().__init__(frame)
        self._set_up(family, start, control)
        offset = 0.0 if frame.offset is None else frame.offset
        self.likelihood = Likelihood(family, response, offset, **control)
        self.observed, self.case_weights = response.values, response.weights
        result, predictor = self._maximise(self.rows.held())
        self.iterated = result
        self.solution, self.solver_weights = result.solution, result.weights
        self.link_values, self.means = result.link_values, result.means
        self.deviance = result.deviance
        self._warn_if_unreliable(partial(self.likelihood.is_separated, predictor))

    def _set_up(self, family: Family, start: Start | None, control: dict[str, float]) -> None:
        self.family, self._control = family, control
        for name, value in control.items():
            if not isinstance(value, Real) or not float(value) > 0:
                raise RpylmError(f"{name} must be a positive number, not {value!r}.")
        self.start = None if start is None else _starting_values(start, self.design.names)

    def stored(self) -> dict[str, Any] | None:
        """Its solution, if loading couldn't find that again from the rows."""
        return None

    def _maximise(self, rows: Rows) -> tuple[Iterated, Predictor]:
        """The fit, and what was fitted on the rows that have weight."""
        return self.likelihood.maximise(rows, self.start), rows.on_rows(self.likelihood.used)

    def on(self, frame: ModelFrame) -> Self:
        return type(self)(frame, self.family, self.start, **self._control)

    def _warn_if_unreliable(self, is_separated: Callable[..., bool]) -> None:
        result = self.iterated
        if not result.converged:
            warn(
                f"The fit did not converge in {result.iterations} iterations, so its estimates "
                "are unreliable. Simplify the model, or raise maxit=."
            )
        if result.at_boundary:
            warn("The fit ran into the edge of the possible means. Another link may suit better.")
        if self.family.is_outside(np.zeros(1))[0] or self.family.bounds[0] != 0:
            return  # only counts and proportions can lie on the edge of their range
        (low, high), (least, most) = self.family.bounds, self.likelihood.mean_range(result)
        what = "probabilities of 0 or 1" if high == 1 else "rates of 0"
        if is_separated(result):
            warn(
                f"Separation: the predictors separate off rows with fitted {what}, so some "
                "coefficients are really infinite and their tests mean nothing. Drop or merge the "
                "predictor or level responsible, or use glmnet()."
            )
        elif min(least - low, high - most) < 10 * EPSILON:
            warn(
                f"Some rows have fitted {what} to machine precision. "
                "Check for outliers or separation."
            )

    @cached_property
    def dispersion(self) -> float:
        return self.likelihood.dispersion(self.iterated, self.df_residual)

    @cached_property
    def null_deviance(self) -> float:
        likelihood, rows = self.likelihood.weighted, self.nobs
        if self.design.intercept and self.frame.offset is None:
            values, weights, _ = likelihood.response
            mean = np.full(rows, weights @ values / weights.sum())
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(weights @ self.family.unit_deviance(values, mean)))
        if self.design.intercept:
            near = self.link_values[self.likelihood.used]
            return likelihood.maximise(MatrixRows(np.ones((1, rows)), True), near=near).deviance
        with np.errstate(all="ignore"):
            return likelihood.evaluate(np.zeros(rows) + likelihood.offset)[1]

    @property
    def df_null(self) -> int:
        return self.nobs - self.design.intercept

    @cached_property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood())

    def log_likelihood(self) -> float:
        return self.likelihood.log_likelihood(self.iterated)

    def misfit(self, scale: float = 0) -> float:
        if scale:
            raise RpylmError(
                "A glm's AIC comes from its family, so it takes no scale. Leave it out."
            )
        return 2 * (self.family.counts_dispersion - self.log_likelihood())

    def residual_values(self, kind: str) -> np.ndarray:
        with np.errstate(all="ignore"):  # a row of no weight may have an impossible mean
            return self._residual_values(kind)

    def _residual_values(self, kind: str) -> np.ndarray:
        residuals = self.observed - self.means
        weights = self.likelihood.response.weights
        if kind == "response":
            return residuals
        if kind == "working":
            return residuals / self.family.link.slope(self.link_values, self.means)
        if kind == "pearson":
            residuals *= np.sqrt(weights / self.family.variance(self.means))
        elif self.df_residual:
            squares = weights * self.family.unit_deviance(self.observed, self.means)
            residuals = np.copysign(np.sqrt(np.maximum(squares, 0)), residuals)
        else:
            residuals[:] = 0
        residuals[weights == 0] = 0
        return residuals

    def refits(self, folds: Folds) -> Iterator[Refit]:
        if self.family.is_least_squares:
            yield from super().refits(folds)
            return
        rows, start = self.rows.held(), None if self.start is None else self.solution.slopes
        for fold in folds:
            others = other_rows(rows.size, fold)
            result = self.likelihood.on_rows(others).maximise(rows.on_rows(others), start)
            slopes = self._slopes_from(result.solution)
            yield Refit.linear(rows, slopes, self.frame.offset, self.family.link.inverse)

    def left_out(self) -> LeftOut | None:
        return super().left_out() if self.family.is_least_squares else None
