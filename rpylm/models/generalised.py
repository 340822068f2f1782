"""`glm`: generalised linear models."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import is_foreign
from rpylm.formula.frame import ModelFrame
from rpylm.formula.terms import Formula
from rpylm.models.call import Call
from rpylm.models.families import FamilyLike, as_family, gaussian
from rpylm.models.fit import Fit
from rpylm.models.linear import frame_and_call
from rpylm.models.reweighting import Iterated, Likelihood
from rpylm.printing.numbers import EPSILON, format_number, format_signif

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


class GeneralisedFit(Fit):
    default_residuals = "deviance"
    option_names = ("family", "start", "epsilon", "maxit")

    def __init__(self, frame: ModelFrame, call: Call, options: dict[str, Any]) -> None:
        self.family = as_family(options.get("family", gaussian))
        weights = frame.weights_or_ones()
        response = self.family.response(frame.response, frame.formula.response, weights)
        super().__init__(frame, call, options)
        control = {name: options[name] for name in ("epsilon", "maxit") if name in options}
        for name, value in control.items():
            if not isinstance(value, Real) or not float(value) > 0:
                raise RpylmError(f"{name} must be a positive number, not {value!r}.")
        offset = 0.0 if frame.offset is None else frame.offset
        self.likelihood = Likelihood(self.family, response, offset, **control)
        start = None
        if "start" in options:
            start = _starting_values(options["start"], self.design.names)
            self.options = options | {"start": start}  # our own copy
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
        self._warn_if_unreliable(result, columns)

    def _warn_if_unreliable(self, result: Iterated, columns: np.ndarray) -> None:
        if not result.converged:
            warn(
                f"The fit did not converge in {result.iterations} iterations, so its estimates "
                "are unreliable. Simplify the model, or raise maxit=."
            )
        if result.at_boundary:
            warn("The fit ran into the edge of the possible means. Another link may suit better.")
        if self.family.is_outside(np.zeros(1))[0] or self.family.bounds[0] != 0:
            return  # only counts and proportions can lie on the edge of their range
        (low, high), means = self.family.bounds, result.means[self.likelihood.used]
        what = "probabilities of 0 or 1" if high == 1 else "rates of 0"
        if self.likelihood.is_separated(columns, self.design.intercept, result):
            warn(
                f"Separation: the predictors separate off rows with fitted {what}, so some "
                "coefficients are really infinite and their tests mean nothing. Drop or merge the "
                "predictor or level responsible, or use glmnet()."
            )
        elif min(means.min() - low, high - means.max()) < 10 * EPSILON:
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
            return likelihood.maximise(np.ones((1, rows)), True, near=near).deviance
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
        return self.likelihood.log_likelihood(self.iterated)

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


def _by_position(unnamed: tuple[object, ...], named: dict[str, object]) -> dict[str, object]:
    """As in R, unnamed arguments fill the places that named ones leave. The data may come first."""
    free = [name for name, value in named.items() if value is None]
    if len(unnamed) > len(free):
        raise RpylmError(f"glm() takes only {', '.join(named)} by position. Name the others.")
    if unnamed and (isinstance(unnamed[0], pd.DataFrame | Mapping) or is_foreign(unnamed[0])):
        if "data" not in free:
            raise RpylmError("glm() was given two data sets. Give one, and name other arguments.")
        free.remove("data")
        free.insert(0, "data")
    return named | dict(zip(free, unnamed))


def _with_control(control: object, **named: object) -> dict[str, object]:
    if not isinstance(control, Mapping) or set(control) - {*named, "trace"}:
        raise RpylmError(f"control is a dict of epsilon, maxit or trace; got {control!r}.")
    if twice := [name for name in control if named.get(name) is not None]:
        raise RpylmError(f"{twice[0]} is given both by itself and in control. Give it once.")
    return named | dict(control)


def glm(
    formula: str | Formula,
    *unnamed: object,
    family: FamilyLike | None = None,
    data: object = None,
    weights: ArrayLike | None = None,
    subset: ArrayLike | None = None,
    na_action: str | None = None,
    start: Start | None = None,
    offset: ArrayLike | None = None,
    contrasts: Mapping[str, object] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    control: Mapping[str, float] | None = None,
) -> GeneralisedFit:
    """Fit a generalised linear model. The family is gaussian unless given.

    Unnamed arguments are in R's order: family, data, weights, subset, na_action, start. The data
    may also come before the family.

    Iteration starts from the coefficients `start`, if given. It stops when the deviance changes by
    less than `epsilon` (1e-8) of itself, or after `maxit` (25) steps. `control` may hold either,
    and `trace=True` to print each step's deviance. The other arguments are as for `lm`.

    >>> fit = glm("default ~ balance", family=binomial, data=data("Default"))
    >>> fit.coefficients.round(4).tolist()
    [-10.6513, 0.0055]
    """
    named = {"family": family, "data": data, "weights": weights, "subset": subset}
    arguments = _by_position(unnamed, named | {"na_action": na_action, "start": start})
    arguments |= {"offset": offset, "contrasts": contrasts}
    arguments |= _with_control({} if control is None else control, epsilon=epsilon, maxit=maxit)
    trace = arguments.pop("trace", False)
    given = {name: value for name, value in arguments.items() if value is not None}
    options = {name: given[name] for name in GeneralisedFit.option_names if name in given}
    as_family(options.get("family", gaussian))  # a misplaced argument is best reported as this
    fit = GeneralisedFit(*frame_and_call("glm", formula, given), options)
    if trace:
        for count, deviance in enumerate(fit.iterated.deviances, 1):
            print(f"Deviance = {format_number(deviance)} Iterations - {count}")
    return fit
