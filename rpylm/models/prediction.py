"""Predictions from a linear predictor, with their standard errors and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rpylm.arguments import check_level, choose, choose_several, refuse_unused, switch
from rpylm.core.estimates import Estimates
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, warn
from rpylm.formula.columns import from_python, in_order_of, row_numbers
from rpylm.formula.data import Data, PerRow, read_columns
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.spec import Points
from rpylm.linalg.rows import Rows
from rpylm.models.links import Link
from rpylm.printing.result import Result
from rpylm.probability.distributions import critical_value

if TYPE_CHECKING:
    from rpylm.models.linear_predictor import LinearPredictor


@dataclass(repr=False)
class Prediction(Result):
    """Predictions with their standard errors. With an interval, or by term, `fit` is a table."""

    fit: pd.Series
    se_fit: pd.Series
    df: float
    residual_scale: float

    @property
    def se(self) -> pd.Series:
        return self.se_fit

    def _lines(self) -> list[str]:
        return [f"${name.replace('_', '.')}\n{value}\n" for name, value in vars(self).items()]


class Effects(NamedTuple):
    """Each term's centred contribution on each row (a column for each term), and what is left."""

    values: np.ndarray
    variances: np.ndarray
    constant: float

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.variances, 0))


def linear_effects(
    estimates: Estimates, spans: Sequence[slice], fitted: Rows, rows: Rows
) -> Effects:
    """On `rows`, centred on the `fitted` ones if there is an intercept."""
    centre = np.zeros(rows.width)
    if rows.intercept:
        for _, block in fitted.blocks():
            centre += block.sum(axis=1) / fitted.size
    covariance = np.nan_to_num(estimates.covariance)
    effects, variances = np.empty((2, len(spans), rows.size))
    for chosen, block in rows.blocks():
        block -= centre[:, None]
        for term, span in enumerate(spans):
            own = block[span]
            effects[term, chosen] = np.dot(estimates.slopes[span], own)
            spread = np.dot(covariance[span, span], own)
            variances[term, chosen] = np.einsum("ij,ij->j", spread, own)
    return Effects(effects.T, variances.T, float(centre @ estimates.slopes))


def _by_term(fit: "LinearPredictor", points: Points, terms: Any) -> tuple[Any, Any]:
    effects, labels = fit._term_effects(points.rows), fit.spec.formula.term_labels
    chosen = labels if terms is None else choose_several("terms", terms, labels)
    result = points.label(effects.values, labels)[chosen]
    result.attrs["constant"] = effects.constant
    return result, points.label(effects.errors, labels)[chosen]


def _means_at(link: Link, centres: np.ndarray, link_values: np.ndarray) -> np.ndarray:
    """Links that break down at 0 keep an interval's ends on the same side as its centre."""
    if link.positive or link.name == "inverse":
        link_values = np.where(link_values * centres < 0, np.copysign(0, centres), link_values)
    with np.errstate(all="ignore"):
        return link.inverse(link_values)


def _future_weights(fit: "LinearPredictor", newdata: Data | None, weights: Any) -> Any:
    frame = fit._frame
    if weights is None:
        if newdata is not None and frame.recipe.weights is not None:
            warn("The fit is weighted; the intervals are for new rows of weight 1. Set weights=.")
        return frame.weights_or_ones() if newdata is None else 1.0
    if isinstance(weights, int | float):
        return weights
    if newdata is None and isinstance(weights, str):
        raise RpylmError("weights in quotes are evaluated in newdata. Give that, or an array.")
    if newdata is None:
        return row_numbers("weights", from_python(frame.on_rows(weights, "weights")))
    columns = read_columns(newdata, "newdata")
    if isinstance(weights, str):
        return Evaluator(columns, Caller()).variable(parse_expression(weights.lstrip("~ ")))
    return row_numbers("weights", from_python(in_order_of(weights, columns.index, "weights")))


def predictions(
    fit: "LinearPredictor",
    newdata: Data | None,
    type: str | None,
    wants_errors: bool,
    interval: str | None,
    level: float | None,
    terms: str | Sequence[str] | None,
    weights: PerRow | None,
) -> Any:
    kind = choose("type", type or "link", ("link", "response", "terms"))
    interval = choose("interval", interval or "none", ("none", "confidence", "prediction"))
    wants_errors = switch("se_fit", wants_errors)
    if interval == "none":
        refuse_unused("without interval=", level=level)
    if interval != "prediction":
        refuse_unused('without interval="prediction"', weights=weights)
    if kind != "terms":
        refuse_unused('without type="terms"', terms=terms)
    if (kind == "terms" and interval != "none") or (
        interval == "prediction" and not fit._has_errors
    ):
        raise RpylmError(f"This kind of prediction has no {interval} interval. Use se_fit=True.")

    points, estimates, link = fit._points(newdata), fit.estimates(), fit._link
    if newdata is not None:
        fit._check_estimable(points)
    if kind == "terms":
        result, errors = _by_term(fit, points, terms)
        return Prediction(result, errors, fit.df_residual, fit._sigma()) if wants_errors else result

    values = fit._link_values.copy() if newdata is None else fit._link_values_at(points)
    to_scale: Any = partial(_means_at, link, values) if kind == "response" else np.asarray
    result = points.label(to_scale(values))
    if interval == "none" and not wants_errors:
        return result
    variances = fit._variances_on(points.rows)
    if interval != "none":
        check_level(level := 0.95 if level is None else level)
        spread = variances
        if interval == "prediction":
            spread = variances + fit._sigma() ** 2 / _future_weights(fit, newdata, weights)
        margin = critical_value(level, estimates.df) * np.sqrt(spread)
        ends = to_scale(values - margin), to_scale(values + margin)
        table = np.array([to_scale(values), np.minimum(*ends), np.maximum(*ends)]).T
        result = points.label(table, ["fit", "lwr", "upr"])
    if not wants_errors:
        return result
    errors = np.sqrt(variances)
    if kind == "response":
        errors *= abs(link.slope(values, to_scale(values)))
    return Prediction(result, points.label(errors), fit.df_residual, fit._sigma())
