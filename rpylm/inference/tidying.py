"""broom's three verbs: results as plain DataFrames, with broom's column names.

A result with a `tidy` or `glance` method supplies its own. Those of fits and summaries are here.
"""

import inspect
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, examples
from rpylm.formula.data import as_frame
from rpylm.formula.newdata import NewFrame
from rpylm.formula.values import numeric
from rpylm.inference.arguments import one_of
from rpylm.inference.influence import Influence
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.generics import predict
from rpylm.models.intervals import confint
from rpylm.models.linear import LinearFit
from rpylm.models.summaries import FitSummary, LinearSummary, coefficient_tests
from rpylm.models.verbs import AIC, BIC
from rpylm.printing.table import TIDY_NAMES


def _tidy_coefficients(
    result: Fit | FitSummary, conf_int: bool = False, conf_level: float = 0.95
) -> pd.DataFrame:
    fit = result._fit if isinstance(result, FitSummary) else require_fit(result, "tidy")
    tests = coefficient_tests(fit.estimates, fit.standard_errors, fit.test_df)
    columns = {TIDY_NAMES[name]: values for name, values in tests.items()}
    if conf_int:
        columns["conf.low"], columns["conf.high"] = confint(fit, level=conf_level).to_numpy().T
    table = pd.DataFrame({"term": fit.design.names} | columns)
    if fit is result:
        return table
    return table.iloc[fit.solution.kept].reset_index(drop=True)  # a summary has no aliased rows


def tidy(
    result: object, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    """One row for each coefficient, row of a table, equation, test or Tukey comparison.

    For coefficients, `conf_int` adds intervals at `conf_level`, and `exponentiate` turns the
    estimates and intervals into ratios.

    >>> tidy(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value']
    """
    method: Any = getattr(type(result), "tidy", _tidy_coefficients)
    options: dict[str, float] = {"conf_int": True} if conf_int else {}
    if conf_level != 0.95:
        if not conf_int:
            raise RpylmError("conf_level is the level of the intervals. Add conf_int=True.")
        options["conf_level"] = conf_level
    if options and (unused := options.keys() - inspect.signature(method).parameters):
        raise RpylmError(f"tidy() can't use {examples(sorted(unused))} on this kind of result.")
    table = method(result, **options)
    if exponentiate:
        if "estimate" not in table or "null.value" in table:
            raise RpylmError("exponentiate applies only to a table of coefficients.")
        ratios = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        table[ratios] = np.exp(table[ratios])
    return table


def _goodness_of_fit(about: LinearSummary) -> dict[str, float]:
    value, df, _ = [math.nan] * 3 if about.fstatistic is None else about.fstatistic
    row = {"r.squared": about.r_squared, "adj.r.squared": about.adj_r_squared, "sigma": about.sigma}
    return row | {"statistic": value, "p.value": about.p_value, "df": df}


def glance(fit: object) -> pd.DataFrame:
    """One row of statistics about a whole fit, summary, test or comparison of fits.

    >>> glance(lm("dist ~ speed", data("cars")))["r.squared"].round(3).tolist()
    [0.651]
    """
    if method := getattr(type(fit), "glance", None):
        return method(fit)
    if isinstance(fit, LinearSummary):
        rank, df, _ = fit.df
        return pd.DataFrame([_goodness_of_fit(fit) | {"df.residual": df, "nobs": rank + df}])
    fit = require_fit(fit, "glance")
    if isinstance(fit, LinearFit):
        row = _goodness_of_fit(LinearSummary(fit))
    else:
        row = {"null.deviance": fit["null.deviance"], "df.null": fit["df.null"]}
    row |= {"logLik": fit.log_likelihood(), "AIC": AIC(fit), "BIC": BIC(fit)}
    row |= {"deviance": fit.deviance, "df.residual": fit.df_residual, "nobs": fit.nobs}
    return pd.DataFrame([row])


def _predictions(
    fit: Fit, newdata: Any, se_fit: bool, options: dict[str, Any]
) -> dict[str, np.ndarray]:
    given = {name: value for name, value in options.items() if value is not None}
    prediction = predict(fit, newdata, se_fit=se_fit, **given)
    values = np.asarray(prediction.fit if se_fit else prediction).T
    columns = dict(zip((".fitted", ".lower", ".upper"), np.atleast_2d(values)))
    if se_fit:
        columns[".se.fit"] = prediction.se_fit.to_numpy()
    return columns


def _new_response(fit: Fit, newdata: Any) -> np.ndarray | None:
    """The response as the formula transforms it, if the new rows have what that takes."""
    formula = fit.frame.formula
    try:
        return np.ravel(
            numeric(NewFrame(fit.frame, newdata, []).evaluate(formula.variables[formula.response]))
        )
    except (RpylmError, TypeError):
        return None


def _diagnostics(fit: Fit, kind: str | None) -> dict[str, np.ndarray]:
    if kind is not None:
        kind = choose("type_residuals", kind, ("deviance", "pearson"))
    each = Influence(fit)
    with np.errstate(divide="ignore", invalid="ignore"):
        standardised = each.standardised(pearson=kind == "pearson")
        cooks = each.cooks()
    if fit.case_weights is not None:
        standardised[fit.case_weights == 0] = np.nan
    columns = {".resid": fit.residual_values(kind or fit.default_residuals), ".hat": each.hat}
    return columns | {".sigma": each.sigma, ".cooksd": cooks, ".std.resid": standardised}


def _model_rows(fit: Fit) -> pd.DataFrame:
    """R's model frame, which has a column for the weights and offset arguments."""
    frame, table = fit.frame, fit.model
    if frame.weights is not None:
        table["(weights)"] = frame.weights
    if frame.recipe.offset is not None:
        table["(offset)"] = frame.offset - table[list(frame.formula.offsets)].sum(axis=1).to_numpy()
    return table


def augment(
    fit: Fit,
    data: Any = None,
    newdata: Any = None,
    *,
    se_fit: bool = False,
    interval: str | None = None,
    conf_level: float | None = None,
    type_predict: str | None = None,
    type_residuals: str | None = None,
) -> pd.DataFrame:
    """The model's rows (or those of `data`) with fitted values, residuals and influence added.

    With `newdata`, its rows with predictions added, and for an lm residuals if it has the response.
    `se_fit`, `interval`, `conf_level` and `type_predict` go to `predict`. `type_residuals` is
    "deviance" or "pearson". Row labels stay in the index, where broom has `.rownames`.

    >>> augment(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['dist', 'speed', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    frame = require_fit(fit, "augment").frame
    one_of(data=data, newdata=newdata)
    one_of(newdata=newdata, type_residuals=type_residuals)
    if conf_level is not None and interval in (None, "none"):
        raise RpylmError('conf_level is the level of an interval. Add interval="confidence".')
    if type_predict is not None:
        type_predict = choose("type_predict", type_predict, ("link", "response"))
    options = {"interval": interval, "level": conf_level, "type": type_predict}
    added = _predictions(fit, newdata, se_fit, options)
    if newdata is not None:
        response = None if isinstance(fit, GeneralisedFit) else _new_response(fit, newdata)
        if response is not None:
            added[".resid"] = response - added[".fitted"]
        return as_frame(newdata, "newdata")[0].assign(**added)

    diagnostics = _diagnostics(fit, type_residuals)
    if frame.recipe.na_action == "exclude" and frame.complete is not None:
        if data is None:  # the model's rows are only the complete ones
            added = {name: values[frame.complete] for name, values in added.items()}
        else:
            diagnostics = {name: frame.by_row(v).to_numpy() for name, v in diagnostics.items()}
            diagnostics[".hat"] = np.nan_to_num(diagnostics[".hat"])  # as hatvalues() has it
            whole_fit = math.sqrt(fit.deviance / (fit.df_residual or math.nan))
            diagnostics[".sigma"] = np.where(frame.complete, diagnostics[".sigma"], whole_fit)
            frame = replace(frame, complete=None)
    table = _model_rows(fit) if data is None else frame.on_rows(as_frame(data)[0], "data")
    return table.assign(**added, **diagnostics)
