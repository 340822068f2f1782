"""`lm`: the linear model, fitted by least squares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rpylm.formula.design import Design, check_contrasts_apply
from rpylm.formula.frame import ModelFrame, Recipe, model_frame, recipe_fields
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula, as_formula
from rpylm.linalg.factor import weighted_factor
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares
from rpylm.models.call import Call
from rpylm.models.families import gaussian, normal_log_likelihood, numeric_response
from rpylm.models.fit import Fit

_ILL_CONDITIONED = 300


def design_factor(
    design: Design, frame: ModelFrame, response: np.ndarray, held: np.ndarray | None = None
) -> np.ndarray:
    """The triangular factor of the weighted `[X y]`, in one pass over the rows."""
    target = frame.less_offset(response)

    def fill(rows: slice, block: np.ndarray) -> None:
        if held is None:
            design.fill(frame.variables, rows, block)
        else:
            block[:-1] = held[:, rows]
        block[-1] = target[rows]

    return weighted_factor(fill, frame.size, design.width + 1, design.intercept, frame.weights)


class LinearFit(Fit):
    family = gaussian()
    default_residuals = "working"
    option_names = ("tol",)

    def __init__(
        self, frame: ModelFrame, call: Call, options: dict[str, Any], design: Design | None = None
    ) -> None:
        self.observed = numeric_response(frame.response, frame.formula.response)
        super().__init__(frame, call, options, design)
        self.case_weights = self.solver_weights = frame.weights
        factor = design_factor(self.design, frame, self.observed, self.held_columns)
        self.solution = LeastSquares(
            factor, self.design.intercept, options.get("tol", TOLERANCE), self.design.noise
        )
        self.deviance = self.solution.rss if self.df_residual else 0.0
        if self.solution.condition > _ILL_CONDITIONED and self.held_columns is not None:
            self.solution.refine(self.held_columns, frame.less_offset(self.observed), frame.weights)

    def residual_values(self, kind: str) -> np.ndarray:
        residuals = self.observed - self.link_values
        if self.case_weights is not None and kind in ("pearson", "deviance"):
            residuals *= np.sqrt(self.case_weights)
        return residuals if self.df_residual else residuals * (self.case_weights == 0)

    def log_likelihood(self) -> float:
        return normal_log_likelihood(self.deviance, self.case_weights, self.nobs)

    def is_essentially_perfect(self) -> bool:
        effects = self.solution.effects
        return self.df_residual > 0 and self.dispersion <= 1e-28 * (effects @ effects) / self.nobs

    def lines(self) -> list[str]:
        return ["", "Call:", repr(self.call), "", *self.coefficient_lines(), ""]


def frame_and_call(
    function: str, formula: Any, arguments: Mapping[str, Any]
) -> tuple[ModelFrame, Call]:
    """The first step of every modelling function. Arguments that are None were not given."""
    caller, formula = Caller(), as_formula(formula)
    given = {name: value for name, value in arguments.items() if value is not None}
    frame = model_frame(Recipe(formula, caller.namespaces, **recipe_fields(given)))
    check_contrasts_apply(frame)
    call = Call(function, {"formula": formula.text}).with_arguments(caller, given)
    caller.release()
    return frame, call


def lm(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    tol: float | None = None,
) -> LinearFit:
    """Fit a linear model.

    `subset`, `weights` and `offset` are arrays, or expressions in quotes that are evaluated in
    the data. `na_action` is "omit" (the default), "exclude" or "fail". `contrasts` maps factors
    to codings such as "contr.sum". A column that earlier ones explain to within `tol` (1e-7) is
    aliased, and its coefficient is NaN.

    >>> lm("mpg ~ wt + factor(am)", data=data("mtcars")).coefficients.round(3).to_dict()
    {'(Intercept)': 37.322, 'wt': -5.353, 'factor(am)1': -0.024}
    """
    arguments = {"data": data, "subset": subset, "weights": weights, "na_action": na_action}
    arguments |= {"contrasts": contrasts, "offset": offset, "tol": tol}
    return LinearFit(*frame_and_call("lm", formula, arguments), {} if tol is None else {"tol": tol})
