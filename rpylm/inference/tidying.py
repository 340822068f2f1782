"""broom's three verbs: results as plain DataFrames, with broom's column names.

Each result supplies its own, as `_tidy` and `_glance`.
"""

from __future__ import annotations

import inspect
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, one_of
from rpylm.core.model import require
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import refuse_dask
from rpylm.formula.data import Data, as_frame
from rpylm.formula.frame import needs_rows
from rpylm.formula.values import numeric
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.verbs import offering


def tidy(
    result: Any, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    """One row for each coefficient, row of a table, equation, test or Tukey comparison.

    For coefficients, `conf_int` adds intervals at `conf_level`, and `exponentiate` turns the
    estimates and intervals into ratios.

    >>> tidy(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value']
    """
    method = offering(result, "_tidy")._tidy
    options: dict[str, float] = {"conf_int": True} if conf_int else {}
    if conf_level != 0.95:
        if not conf_int:
            raise RpylmError("conf_level is the level of the intervals. Add conf_int=True.")
        options["conf_level"] = conf_level
    if options and (unused := options.keys() - inspect.signature(method).parameters):
        raise RpylmError(f"tidy() can't use {examples(sorted(unused))} on this kind of result.")
    table = method(**options)
    if exponentiate:
        if "estimate" not in table or "null.value" in table:
            raise RpylmError("exponentiate applies only to a table of coefficients.")
        ratios = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        table[ratios] = np.exp(table[ratios])
    return table


def glance(fit: Any) -> pd.DataFrame:
    """One row of statistics about a whole fit, summary, test or comparison of fits.

    >>> glance(lm("dist ~ speed", data("cars")))["r.squared"].round(3).tolist()
    [0.651]
    """
    return offering(fit, "_glance")._glance()


def _predictions(
    fit: LinearPredictor, newdata: Data | None, se_fit: bool, options: dict[str, Any]
) -> dict[str, np.ndarray]:
    given = {name: value for name, value in options.items() if value is not None}
    prediction = fit.predict(newdata, se_fit=se_fit, **given)
    values = np.asarray(prediction.fit if se_fit else prediction).T
    columns = dict(zip((".fitted", ".lower", ".upper"), np.atleast_2d(values)))
    if se_fit:
        columns[".se.fit"] = prediction.se_fit.to_numpy()
    return columns


def _new_response(fit: LinearPredictor, newdata: Data) -> np.ndarray | None:
    """The response as the formula transforms it, if the new rows have what that takes."""
    label = fit.spec.formula.response
    try:
        return np.ravel(numeric(fit.spec.evaluate(newdata, [label])[label]))
    except (RpylmError, TypeError):
        return None


def _diagnostics(fit: LinearPredictor, kind: str | None) -> dict[str, np.ndarray]:
    """The residuals, and the measures of influence if the model has leverages."""
    if kind is not None:
        kind = choose("type_residuals", kind, ("deviance", "pearson"))
    residuals = fit._residual_values(kind or fit._default_residuals)
    return {".resid": residuals} | fit._influence_columns(pearson=kind == "pearson")


def _with_columns(table: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """`assign`, but quicker: that inserts the columns one at a time."""
    if table.columns.nlevels > 1 or any(name in table for name in columns):
        return table.assign(**columns)
    added = pd.DataFrame(columns, table.index)
    added.attrs, added.columns.name = table.attrs, table.columns.name  # or concat drops them
    return pd.concat([table, added], axis=1)


def augment(
    fit: LinearPredictor,
    data: Data | None = None,
    newdata: Data | None = None,
    *,
    se_fit: bool = False,
    interval: str | None = None,
    conf_level: float | None = None,
    type_predict: str | None = None,
    type_residuals: str | None = None,
) -> pd.DataFrame:
    """The model's rows (or those of `data`) with fitted values, residuals and influence added.

    Only a model with leverages, as from `lm` or `glm`, has the columns of influence.
    With `newdata`, its rows with predictions added, and for an lm residuals if it has the response.
    `se_fit`, `interval`, `conf_level` and `type_predict` go to `predict`. `type_residuals` is
    "deviance" or "pearson". Row labels stay in the index, where broom has `.rownames`.

    >>> augment(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['dist', 'speed', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    frame = require(LinearPredictor, fit, "augment", "a fit from lm(), glm() or the like")._frame
    one_of(data=data, newdata=newdata)
    refuse_dask(newdata, "newdata")
    if newdata is None and frame.is_partitioned:
        raise needs_rows()
    one_of(newdata=newdata, type_residuals=type_residuals)
    if conf_level is not None and interval in (None, "none"):
        raise RpylmError('conf_level is the level of an interval. Add interval="confidence".')
    if type_predict is not None:
        type_predict = choose("type_predict", type_predict, ("link", "response"))
    options = {"interval": interval, "level": conf_level, "type": type_predict}
    added = _predictions(fit, newdata, se_fit, options)
    if newdata is not None:
        response = _new_response(fit, newdata) if fit._has_errors else None
        if response is not None:
            added[".resid"] = response - added[".fitted"]
        return as_frame(newdata, "newdata")[0].assign(**added)

    diagnostics = _diagnostics(fit, type_residuals)
    if frame.recipe.na_action == "exclude" and frame.complete is not None:
        if data is None:  # the model's rows are only the complete ones
            added = {name: values[frame.complete] for name, values in added.items()}
        else:
            diagnostics = {name: frame.by_row(v).to_numpy() for name, v in diagnostics.items()}
            if ".hat" in diagnostics:  # leaving out a row that was never used changes nothing
                whole_fit = math.sqrt(fit.deviance / (fit.df_residual or math.nan))
                diagnostics[".hat"] = np.nan_to_num(diagnostics[".hat"])
                diagnostics[".sigma"] = np.where(frame.complete, diagnostics[".sigma"], whole_fit)
            frame = replace(frame, complete=None)
    table = (
        frame.table_with_arguments() if data is None else frame.on_rows(as_frame(data)[0], "data")
    )
    return _with_columns(table, added | diagnostics)
