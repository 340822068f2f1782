"""Predictions, their standard errors and their intervals."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rpylm.errors import RpylmError, check_level, choose, choose_several, only_with, warn
from rpylm.formula.columns import from_python, in_order_of, name_index
from rpylm.formula.design import Variables
from rpylm.formula.frame import labelled, row_numbers
from rpylm.formula.newdata import NewFrame
from rpylm.formula.parser import parse_expression
from rpylm.formula.terms import term_label
from rpylm.models.distributions import critical_value
from rpylm.models.fit import Fit
from rpylm.models.generics import predict
from rpylm.models.linear import LinearFit
from rpylm.models.links import Link
from rpylm.printing.result import Result


@dataclass(repr=False)
class Prediction(Result):
    fit: Any
    se_fit: Any
    df: float
    residual_scale: float

    @property
    def se(self) -> Any:
        return self.se_fit

    def lines(self) -> list[str]:
        return [f"${name.replace('_', '.')}\n{value}\n" for name, value in vars(self).items()]


def unscaled_variances(fit: Fit, variables: Variables, size: int) -> np.ndarray:
    """x'(X'WX)^-1 x for each row x. On the fitted rows, the leverage per unit of weight."""
    variances = np.empty(size)
    for rows, block in fit.design.blocks(variables, size):
        whitened = fit.solution.whiten(block)
        variances[rows] = np.einsum("ij,ij->j", whitened, whitened)
    return variances


def term_effects(fit: Fit, variables: Variables, size: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Each term's centred contribution, its standard error, and the constant left over."""
    design, solution, frame = fit.design, fit.solution, fit.frame
    centre = np.zeros(design.width)
    if design.intercept:
        for _, block in fit.design_blocks():
            centre += block.sum(axis=1) / frame.size
    covariance = np.zeros((design.width, design.width))
    covariance[np.ix_(solution.kept, solution.kept)] = solution.covariance * fit.dispersion
    effects, variances = np.empty((2, len(design.terms), size))
    for rows, block in design.blocks(variables, size):
        block -= centre[:, None]
        for term, span in enumerate(design.spans):
            effects[term, rows] = np.dot(solution.slopes[span], block[span])
            variances[term, rows] = np.einsum(
                "ij,ij->j", np.dot(covariance[span, span], block[span]), block[span]
            )
    return effects.T, np.sqrt(np.maximum(variances, 0)).T, float(centre @ solution.slopes)


def _warn_if_not_estimable(fit: Fit, new: NewFrame) -> None:
    """New rows must obey the same dependencies among columns as the fitted rows did."""
    solution = fit.solution
    aliased = np.flatnonzero(np.isnan(fit.estimates))
    kept_part, aliased_part = solution.factor[:, solution.kept], solution.factor[:, aliased]
    recipes = np.linalg.lstsq(kept_part @ solution.inverse, aliased_part, rcond=None)[0]
    recipes = (solution.inverse @ recipes).T
    count = 0
    for rows, block in fit.design.blocks(new.variables, len(new.index)):
        kept = block[solution.kept]
        slack = 1e-6 * (
            abs(recipes) @ abs(kept) + abs(aliased_part).max(axis=0)[:, None] / np.sqrt(fit.nobs)
        )
        count += (
            (abs(block[aliased] - recipes @ kept) > slack).any(axis=0) & ~new.missing[rows]
        ).sum()
    if count:
        warn(
            f"The fit is rank-deficient, and {count} of the new rows depend on an aliased "
            "coefficient, so their predictions are arbitrary."
        )


def _means_at(link: Link, centres: np.ndarray, link_values: np.ndarray) -> np.ndarray:
    """Links that break down at 0 keep an interval's ends on the same side as its centre."""
    if link.positive or link.name == "inverse":
        link_values = np.where(link_values * centres < 0, np.copysign(0, centres), link_values)
    with np.errstate(all="ignore"):
        return link.inverse(link_values)


def _future_weights(fit: Fit, new: NewFrame | None, weights: Any) -> Any:
    if weights is None:
        if new and fit.case_weights is not None:
            warn("The fit is weighted; the intervals are for new rows of weight 1. Set weights=.")
        return 1.0 if new or fit.case_weights is None else fit.case_weights
    if isinstance(weights, str) and new:
        return new.evaluate_afresh(parse_expression(weights.lstrip("~ ")))
    if np.isscalar(weights):
        return weights
    weights = (
        in_order_of(weights, new.index, "weights") if new else fit.frame.on_rows(weights, "weights")
    )
    return row_numbers("weights", from_python(weights))


@predict.register
def _predict_linear(
    fit: LinearFit, newdata: Any = None, se_fit: bool = False, **options: Any
) -> Any:
    return _predict(fit, newdata, se_fit=se_fit, **options)


@predict.register
def _predict(
    fit: Fit,
    newdata: Any = None,
    type: str | None = None,
    se_fit: bool = False,
    *,
    interval: str | None = None,
    level: float | None = None,
    terms: Any = None,
    weights: Any = None,
    se: bool = False,
) -> Any:
    if isinstance(se_fit, str):
        raise RpylmError(f"Name the argument that {se_fit!r} is for, as in type= or interval=.")
    kind = choose("type", type or "link", ("link", "response", "terms"))
    interval = choose("interval", interval or "none", ("none", "confidence", "prediction"))
    only_with("level", level, interval != "none", "interval=")
    only_with("weights", weights, interval == "prediction", 'interval="prediction"')
    only_with("terms", terms, kind == "terms", 'type="terms"')
    check_level(level := 0.95 if level is None else level)
    if interval != "none" and (
        kind == "terms" or (interval == "prediction" and not isinstance(fit, LinearFit))
    ):
        raise RpylmError(
            f"There is no {interval} interval for this kind of prediction. Use se_fit=True."
        )
    new = None if newdata is None else NewFrame(fit.frame, newdata)
    variables, size = (
        (new.variables, len(new.index)) if new else (fit.frame.variables, fit.frame.size)
    )
    if new and fit.rank < fit.design.width:
        _warn_if_not_estimable(fit, new)

    def label(values: np.ndarray, columns: Any = None) -> Any:
        if not new:
            return fit.frame.by_row(values, columns)
        values[new.missing] = np.nan
        return labelled(values, new.index, columns)

    wants_errors, link = se_fit or se, fit.family.link
    if kind == "terms":
        effects, errors, constant = term_effects(fit, variables, size)
        labels = list(map(term_label, fit.design.terms))
        chosen = labels if terms is None else choose_several("terms", terms, labels)
        result = label(effects, labels)[chosen]
        errors = label(errors, labels)[chosen]
        result.attrs["constant"] = constant
        return (
            Prediction(result, errors, fit.df_residual, fit.dispersion**0.5)
            if wants_errors
            else result
        )

    values = (
        fit.design.times(variables, size, fit.solution.slopes) + new.offset()
        if new
        else fit.link_values.copy()
    )
    to_scale = partial(_means_at, link, values) if kind == "response" else np.asarray
    if interval == "none" and not wants_errors:
        return label(to_scale(values))
    variances = unscaled_variances(fit, variables, size) * fit.dispersion
    if interval == "none":
        result = label(to_scale(values))
    else:
        extra = (
            fit.dispersion / _future_weights(fit, new, weights) if interval == "prediction" else 0
        )
        margin = critical_value(level, fit.test_df) * np.sqrt(variances + extra)
        ends = to_scale(values - margin), to_scale(values + margin)
        table = np.array([to_scale(values), np.minimum(*ends), np.maximum(*ends)]).T
        result = label(table, name_index(["fit", "lwr", "upr"]))
    if not wants_errors:
        return result
    errors = np.sqrt(variances) * (
        abs(link.slope(values, to_scale(values))) if kind == "response" else 1
    )
    return Prediction(result, label(errors), fit.df_residual, fit.dispersion**0.5)
