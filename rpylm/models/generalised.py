"""`glm`: generalised linear models."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, warn
from rpylm.formula.columns import is_foreign
from rpylm.formula.frame import ModelFrame
from rpylm.formula.terms import Formula
from rpylm.models.call import Call
from rpylm.models.families import as_family, gaussian
from rpylm.models.fit import Fit
from rpylm.models.linear import frame_and_call
from rpylm.models.reweighting import Iterated, Likelihood
from rpylm.printing.numbers import EPSILON, format_signif


class GeneralisedFit(Fit):
    default_residuals = "deviance"
    option_names = ("family", "start", "epsilon", "maxit")

    def __init__(self, frame: ModelFrame, call: Call, options: dict[str, Any]) -> None:
        self.family = as_family(options.get("family", gaussian))
        weights = frame.weights_or_ones()
        response = self.family.response(frame.response, frame.formula.response, weights)
        super().__init__(frame, call, options)
        control = {name: options[name] for name in ("epsilon", "maxit") if name in options}
        if not all(value > 0 for value in control.values()):
            raise RpylmError("epsilon and maxit must be positive.")
        offset = 0.0 if frame.offset is None else frame.offset
        self.likelihood = Likelihood(self.family, response, offset, **control)
        start = None if "start" not in options else np.array(options["start"], dtype=float)
        if start is not None and start.shape != (self.design.width,):
            raise RpylmError(f"start needs one value for each of {', '.join(self.design.names)}.")
        columns = self.design_columns()
        result = self.iterated = self.likelihood.maximise(columns, self.design.intercept, start)
        self.observed, self.case_weights = response.values, response.weights
        self.solution = result.solution
        self.solver_weights = result.weights
        self.deviance = result.deviance
        self.link_values, self.means = result.link_values, result.means
        self.iter = result.iterations
        self.converged = result.converged
        self.boundary = result.at_boundary
        self._warn_if_unreliable(result)

    def _warn_if_unreliable(self, result: Iterated) -> None:
        if not result.converged:
            warn(
                f"The fit did not converge in {result.iterations} iterations, so its estimates "
                "are unreliable. Simplify the model, or raise maxit=."
            )
        if result.at_boundary:
            warn("The fit ran into the edge of the possible means. Another link may suit better.")
        low, high = self.family.bounds
        nearest = min(result.means.min() - low, high - result.means.max())
        if self.family.is_outside(np.zeros(1))[0] or nearest > 1e-4:
            return
        what = "probabilities of 0 or 1" if high == 1 else "rates of 0"
        if self.iter > 5 and self._is_drifting():
            warn(
                f"Separation: the predictors give some rows fitted {what}, so some coefficients "
                "are really infinite and their tests mean nothing. Drop or merge the predictor or "
                "level responsible, or use glmnet()."
            )
        elif nearest < 10 * EPSILON:
            warn(
                f"Some rows have fitted {what} to machine precision. "
                "Check for outliers or separation."
            )

    def _is_drifting(self) -> bool:
        """Under separation the deviance settles, but one more step still moves the predictor."""
        columns = self.design_columns()
        with np.errstate(all="ignore"):
            step, _ = self.likelihood.step(
                columns, self.design.intercept, self.link_values, self.means
            )
        moved = abs((step.slopes - self.solution.slopes) @ columns)
        return bool(moved[self.likelihood.response.weights > 0].max() > 0.1)

    @cached_property
    def dispersion(self) -> float:
        return self.likelihood.dispersion(self.iterated, self.df_residual)

    @cached_property
    def null_deviance(self) -> float:
        likelihood, rows = self.likelihood, self.frame.size
        if self.design.intercept and self.frame.offset is None:
            values, weights, _ = likelihood.response
            mean = np.full(rows, weights @ values / weights.sum())
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(weights @ self.family.unit_deviance(values, mean)))
        if self.design.intercept:
            return likelihood.maximise(np.ones((1, rows)), True, near=self.link_values).deviance
        with np.errstate(all="ignore"):
            return likelihood.evaluate(np.zeros(rows) + likelihood.offset)[1]

    @property
    def df_null(self) -> int:
        return self.nobs - self.design.intercept

    @cached_property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood())

    @property
    def linear_predictors(self) -> pd.Series:
        return pd.Series(self.link_values, self.frame.index.view(), copy=True)

    @property
    def prior_weights(self) -> pd.Series:
        return pd.Series(self.case_weights, self.frame.index.view(), copy=True)

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.observed, self.frame.index.view(), copy=True)

    def log_likelihood(self) -> float:
        return self.family.log_likelihood(self.likelihood.response, self.means, self.deviance)

    def residual_values(self, kind: str) -> np.ndarray:
        residuals = self.observed - self.means
        weights = self.likelihood.response.weights
        if kind == "working":
            return residuals / self.family.link.slope(self.link_values, self.means)
        if kind == "pearson":
            return residuals * np.sqrt(weights / self.family.variance(self.means))
        if kind == "deviance":
            squares = weights * self.family.unit_deviance(self.observed, self.means)
            return np.copysign(np.sqrt(np.maximum(squares, 0)), residuals) * (self.df_residual > 0)
        return residuals

    def lines(self) -> list[str]:
        note = [f"  ({self.omitted_note()})"] if self.frame.omitted else []
        aic = "NA" if math.isnan(self.aic) else format_signif(self.aic, 4)
        return [
            "",
            f"Call:  {self.call}",
            "",
            *self.coefficient_lines(),
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *note,
            f"Null Deviance:\t    {format_signif(self.null_deviance, 4)} ",
            f"Residual Deviance: {format_signif(self.deviance, 4)} \tAIC: {aic}",
        ]


def glm(
    formula: str | Formula,
    *unnamed: Any,
    family: Any = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    start: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    control: Mapping[str, Any] | None = None,
) -> GeneralisedFit:
    """Fit a generalised linear model. The family is gaussian unless given.

    The family and the data may follow the formula unnamed, in either order.

    Iteration stops when the deviance changes by less than `epsilon` (1e-8) of itself, or after
    `maxit` (25) steps; `control` may hold either. The other arguments are as for `lm`.

    >>> fit = glm("default ~ balance", family=binomial, data=data("Default"))
    >>> fit.coefficients.round(4).tolist()
    [-10.6513, 0.0055]
    """
    for value in unnamed:
        is_table = isinstance(value, pd.DataFrame | Mapping) or is_foreign(value)
        if (data if is_table else family) is not None:
            raise RpylmError("glm() takes one family and one data set. Name its other arguments.")
        family, data = (family, value) if is_table else (value, data)
    options = {
        "family": family,
        "start": start,
        "epsilon": epsilon,
        "maxit": maxit,
        **(control or {}),
    }
    options = {name: value for name, value in options.items() if value is not None}
    arguments = {"family": family, "data": data, "weights": weights, "subset": subset}
    arguments |= {"na_action": na_action, "offset": offset, "contrasts": contrasts, **options}
    return GeneralisedFit(*frame_and_call("glm", formula, arguments), options)
