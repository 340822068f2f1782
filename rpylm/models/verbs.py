"""The short verbs that read one thing off a fit."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, only_with, warn
from rpylm.formula.columns import name_index
from rpylm.formula.design import Design
from rpylm.formula.frame import Recipe, labelled, model_frame, recipe_fields
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula, as_formula
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.generics import coef, fitted, residuals, summary, vcov
from rpylm.models.linear import LinearFit
from rpylm.models.prediction import term_effects
from rpylm.models.summaries import FitSummary, GeneralisedSummary, LinearSummary
from rpylm.printing.numbers import format_number

summary.register(LinearFit, LinearSummary)
summary.register(GeneralisedFit, GeneralisedSummary)
coef.register(Fit, lambda fit: fit.coefficients)
coef.register(FitSummary, lambda result: result.coefficients)
fitted.register(Fit, lambda fit: fit.frame.by_row(fit.means.copy()))


@residuals.register
def _residuals(fit: Fit, type: str | None = None) -> Any:
    kinds = ("response", "working", "pearson", "deviance", "partial")
    kind = choose("type", type or fit.default_residuals, kinds)
    if kind != "partial":
        return fit.frame.by_row(fit.residual_values(kind))
    effects, _, _ = term_effects(fit, fit.frame.variables, fit.frame.size)
    return fit.frame.by_row(
        effects + fit.residual_values("working")[:, None], fit.frame.formula.term_labels
    )


@vcov.register
def _vcov(fit: Fit) -> pd.DataFrame:
    kept, names = fit.solution.kept, fit.design.names
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[kept[:, None], kept] = fit.solution.covariance * fit.dispersion
    return pd.DataFrame(matrix, name_index(names), name_index(names), copy=False)


def nobs(fit: Fit) -> int:
    """The number of rows used, not counting those of zero weight.

    >>> nobs(lm("Ozone ~ Wind", data("airquality")))
    116
    """
    return require_fit(fit, "nobs").nobs


def df_residual(fit: Fit) -> int:
    """The residual degrees of freedom.

    >>> df_residual(lm("dist ~ speed", data("cars")))
    48
    """
    return require_fit(fit, "df_residual").df_residual


def deviance(fit: Fit) -> float:
    """The deviance, which for lm is the residual sum of squares.

    >>> round(deviance(lm("dist ~ speed", data("cars"))))
    11354
    """
    return require_fit(fit, "deviance").deviance


def sigma(fit: Fit) -> float:
    """The residual standard error; for a glm, the root of its dispersion.

    >>> round(sigma(lm("dist ~ speed", data("cars"))), 2)
    15.38
    """
    return math.sqrt(require_fit(fit, "sigma").dispersion)


class LogLikelihood(float):
    """A number that also knows its degrees of freedom, `df`."""

    df: int

    def __repr__(self) -> str:
        return (
            f"'log Lik.' {format_number(None if math.isnan(self) else float(self))} (df={self.df})"
        )


def logLik(fit: Fit) -> LogLikelihood:
    """The maximised log-likelihood.

    >>> logLik(lm("dist ~ speed", data("cars")))
    'log Lik.' -206.5784 (df=3)
    """
    value = LogLikelihood(require_fit(fit, "logLik").log_likelihood())
    value.df = fit.parameters
    return value


def _criterion(name: str, fits: tuple[Fit, ...], k: float | None) -> Any:
    fits = tuple(require_fit(fit, name) for fit in fits)
    values = [
        (math.log(f.nobs) if k is None else k) * f.parameters - 2 * f.log_likelihood() for f in fits
    ]
    if len(fits) == 1:
        return values[0]
    if len({fit.nobs for fit in fits}) > 1:
        warn(
            f"The models were fitted to different numbers of rows, so their {name}s don't compare."
        )
    caller = Caller()
    names = [caller.name_of(fit) or fit.frame.formula.text for fit in fits]
    table = np.array([[fit.parameters for fit in fits], values]).T
    return pd.DataFrame(table, name_index(names), name_index(["df", name]), copy=False)


def AIC(fit: Fit, *others: Fit, k: float = 2) -> Any:
    """Akaike's criterion, -2 log L + k parameters; for several fits, a table of them.

    >>> round(AIC(lm("dist ~ speed", data("cars"))), 2)
    419.16
    """
    return _criterion("AIC", (fit, *others), k)


def BIC(fit: Fit, *others: Fit) -> Any:
    """Schwarz's criterion: `AIC` with k = log(n).

    >>> round(BIC(lm("dist ~ speed", data("cars"))), 2)
    424.89
    """
    return _criterion("BIC", (fit, *others), None)


def formula(fit: Any) -> Formula:
    """A fit's formula, with any dot written out.

    >>> formula(lm("Volume ~ .", data("trees")))
    Volume ~ Girth + Height
    """
    return fit.frame.formula if hasattr(fit, "frame") else as_formula(fit)


def model_matrix(model: Any, data: Any = None, contrasts: Any = None) -> pd.DataFrame:
    """The design matrix of a fit, or of a formula on `data`. Incomplete rows are dropped.

    >>> model_matrix("~ supp * dose", data("ToothGrowth")).columns.tolist()
    ['(Intercept)', 'suppVC', 'dose', 'suppVC:dose']
    """
    if isinstance(model, Fit):
        if data is not None:
            raise RpylmError("For other data, use model_matrix(formula(fit), data).")
        only_with("contrasts", contrasts, False, "a formula")
        frame, design = model.frame, model.design
        frame.check_unchanged()
    else:
        fields = recipe_fields({"data": data, "contrasts": contrasts})
        # Unused levels keep their columns, so that matrices of training and test rows agree.
        frame = model_frame(
            Recipe(as_formula(model), Caller().namespaces, **fields), drop_unused=False
        )
        design = Design(frame)
    return labelled(
        design.columns(frame.variables, frame.size).T, frame.index, name_index(design.names)
    )
