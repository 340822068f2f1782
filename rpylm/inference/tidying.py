"""broom's three verbs: results as plain DataFrames, with broom's column names."""

import math
from typing import Any, cast

import numpy as np
import pandas as pd

from rpylm.formula.data import as_frame
from rpylm.inference.aov import AnovaFit, TukeyComparisons
from rpylm.inference.checks import TestResult
from rpylm.inference.influence import Influence
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.generics import predict, summary
from rpylm.models.intervals import confint
from rpylm.models.linear import LinearFit
from rpylm.models.summaries import LinearSummary, coefficient_tests
from rpylm.models.verbs import AIC, BIC
from rpylm.printing.table import Table

_TIDY_NAMES = {
    "estimate": ("Estimate", "diff"),
    "std.error": ("Std. Error",),
    "statistic": ("t value", "z value", "F value", "F", "Chisq", "LR Chisq"),
    "p.value": ("Pr(>|t|)", "Pr(>|z|)", "Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)"),
    "df": ("Df",),
    "sumsq": ("Sum Sq", "Sum of Sq"),
    "meansq": ("Mean Sq",),
    "rss": ("RSS",),
    "deviance": ("Deviance",),
    "df.residual": ("Res.Df", "Resid. Df"),
    "residual.deviance": ("Resid. Dev",),
    "conf.low": ("lwr",),
    "conf.high": ("upr",),
    "adj.p.value": ("p adj",),
}
_RENAMED = {old: new for new, olds in _TIDY_NAMES.items() for old in olds}


def _tidy_table(table: Table, label: str) -> pd.DataFrame:
    return table.to_frame().rename(columns=_RENAMED).rename_axis(label).reset_index()


def tidy(
    result: Any, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    """One row for each coefficient of a fit, row of a table, or Tukey comparison.

    >>> tidy(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value']
    """
    if isinstance(result, AnovaFit | Table):
        return _tidy_table(result if isinstance(result, Table) else summary(result), "term")
    if isinstance(result, TukeyComparisons):
        tables = {term: _tidy_table(table, "contrast") for term, table in result.tables.items()}
        stacked = pd.concat(tables, names=["term"]).reset_index(0).reset_index(drop=True)
        stacked.insert(2, "null.value", 0.0)
        return stacked
    if isinstance(result, TestResult):
        row = {"statistic": result.statistic.iloc[0], "p.value": result.p_value}
        row |= dict(zip(["parameter"], result.parameter)) | {"method": result.method}
        return pd.DataFrame(
            [row | ({"alternative": result.alternative} if result.alternative else {})]
        )
    fit = require_fit(result, "tidy")
    tests = coefficient_tests(fit.estimates.copy(), fit.standard_errors.copy(), fit.test_df)
    columns = {_RENAMED[name]: values for name, values in tests.items()}
    if conf_int:
        columns["conf.low"], columns["conf.high"] = confint(fit, level=conf_level).to_numpy().T
    if exponentiate:
        columns |= {
            k: np.exp(v) for k, v in columns.items() if k in ("estimate", "conf.low", "conf.high")
        }
    return pd.DataFrame({"term": fit.design.names} | columns)


def glance(fit: Fit) -> pd.DataFrame:
    """One row of statistics about the whole fit.

    >>> glance(lm("dist ~ speed", data("cars")))["r.squared"].round(3).tolist()
    [0.651]
    """
    if isinstance(require_fit(fit, "glance"), GeneralisedFit):
        row = {"null.deviance": fit["null.deviance"], "df.null": fit["df.null"]}
    else:
        about = LinearSummary(cast(LinearFit, fit))
        value, df, _ = [math.nan] * 3 if about.fstatistic is None else about.fstatistic
        row = {
            "r.squared": about.r_squared,
            "adj.r.squared": about.adj_r_squared,
            "sigma": about.sigma,
        }
        row |= {"statistic": value, "p.value": about.p_value, "df": df}
    row |= {
        "logLik": fit.log_likelihood(),
        "AIC": AIC(fit),
        "BIC": BIC(fit),
        "deviance": fit.deviance,
    }
    return pd.DataFrame([row | {"df.residual": fit.df_residual, "nobs": fit.nobs}])


def augment(
    fit: Fit,
    data: Any = None,
    newdata: Any = None,
    se_fit: bool = False,
    interval: str | None = None,
    type_predict: str = "link",
) -> pd.DataFrame:
    """The model's rows (or those of `data`) with fitted values, residuals and influence added.

    With `newdata`, its rows with predictions added.

    >>> augment(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['dist', 'speed', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    frame = require_fit(fit, "augment").frame
    prediction = predict(fit, newdata, se_fit=se_fit, interval=interval, type=type_predict)
    values = np.asarray(prediction.fit if se_fit else prediction).T
    added = dict(zip((".fitted", ".lower", ".upper"), np.atleast_2d(values)))
    added |= {".se.fit": prediction.se_fit.to_numpy()} if se_fit else {}
    if newdata is not None:
        table = as_frame(newdata, "newdata")[0]
        if frame.formula.response in table and not isinstance(fit, GeneralisedFit):
            added[".resid"] = table[frame.formula.response] - added[".fitted"]
        return table.assign(**added)
    if frame.recipe.na_action == "exclude" and frame.complete is not None:
        added = {name: column[frame.complete] for name, column in added.items()}
    table = fit.model if data is None else frame.on_rows(as_frame(data)[0], "data")
    each = Influence(fit)
    with np.errstate(divide="ignore", invalid="ignore"):
        added |= {
            ".resid": fit.residual_values(fit.default_residuals),
            ".hat": each.hat.copy(),
            ".sigma": each.sigma,
        }
        added |= {".cooksd": each.cooks(), ".std.resid": each.standardised()}
    return pd.concat([table, pd.DataFrame(added, table.index)], axis=1)
