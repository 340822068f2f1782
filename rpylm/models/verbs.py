"""R's generic functions. Each is one line over a method, so any result with the method has it.

Where R also has a field of the verb's name, such as `residuals`, the method's name starts with `_`.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Protocol, TypeVar, overload

import numpy as np
import pandas as pd

from rpylm.arguments import refuse_unused
from rpylm.core.estimates import Estimates, Parm
from rpylm.core.model import M, Model, require
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, warn
from rpylm.formula.columns import VECTORS, is_foreign, labelled, name_index
from rpylm.formula.data import Data, is_table
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.models.data_summary import ColumnSummary, FrameSummary, summarised
from rpylm.models.likelihood_classifier import ByClass, LikelihoodClassifier
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.prediction import Prediction
from rpylm.printing.numbers import format_number

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
T = TypeVar("T")

if TYPE_CHECKING:

    class Summarisable(Protocol[P, R]):
        def summary(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class Predicting(Protocol[P, R]):
        def predict(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class WithCoefficients(Protocol[P, R]):
        def _coef(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class WithCovariance(Protocol[P, R]):
        def _vcov(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class WithIntervals(Protocol[P, R]):
        def confint(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class WithDeviance(Protocol[R]):
        @property
        def deviance(self) -> R: ...

    class WithDegrees(Protocol[R]):
        @property
        def df_residual(self) -> R: ...

    class WithSigma(Protocol[R]):
        def _sigma(self) -> R: ...

    class WithEstimates(Protocol):
        def estimates(self) -> Estimates: ...

    class WithFitted(Protocol[P, R]):
        def _fitted(self, *arguments: P.args, **options: P.kwargs) -> R: ...

    class WithResiduals(Protocol[P, R]):
        def _residuals(self, *arguments: P.args, **options: P.kwargs) -> R: ...


def offering(value: T, method: str, verb: str = "") -> T:
    """The value, if it has this method or field."""
    is_refused = isinstance(value, Model) and verb in value._refused_verbs
    if hasattr(type(value), method) and not (
        is_refused or isinstance(value, pd.DataFrame | pd.Series)
    ):
        return value
    what = value._described() if isinstance(value, Model) else type(value).__name__
    hint = " For a DataFrame or Series, use pandas." if isinstance(value, pd.DataFrame) else ""
    raise RpylmError(f"{verb or method.lstrip('_')}() doesn't apply to a {what}.{hint}")


@overload
def summary(fit: pd.DataFrame, maxsum: int = 7, digits: int = 4) -> FrameSummary: ...
@overload
def summary(
    fit: pd.Series | np.ndarray | list, maxsum: int = 100, digits: int = 4
) -> ColumnSummary: ...
@overload
def summary(fit: Summarisable[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
def summary(fit: Any, *arguments: Any, **options: Any) -> object:
    """R's summary of a model or of data: it prints as R's does, and holds the numbers.

    lm and glm take `correlation=True`, and glm a known `dispersion`. For data, `maxsum` is the most
    levels of a factor to show, and `digits` the significant digits.

    >>> round(summary(lm("dist ~ speed", data("cars"))).r_squared, 4)
    0.6511
    >>> summary(data("cars")["dist"])
       Min. 1st Qu.  Median    Mean 3rd Qu.    Max.
       2.00   26.00   36.00   42.98   56.00  120.00
    """
    if is_table(fit) or is_foreign(fit) or isinstance(fit, VECTORS):
        return summarised(fit, *arguments, **options)
    return offering(fit, "summary").summary(*arguments, **options)


@overload
def coef(fit: WithCoefficients[P, R], *which: P.args, **options: P.kwargs) -> R: ...
@overload
def coef(fit: Model, *which: object, **options: object) -> Any: ...
def coef(fit: Any, *which: Any, **options: Any) -> object:
    """A model's coefficients, or a summary's table of them.

    Subset searches take a size, glmnet takes `s=`, and pcr and plsr take `ncomp=`.

    >>> coef(lm("dist ~ speed", data("cars"))).round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    return offering(fit, "_coef")._coef(*which, **options)


def vcov(fit: WithCovariance[P, R], *which: P.args, **options: P.kwargs) -> R:
    """The covariance matrix of the coefficients. Subset searches take a size.

    >>> vcov(lm("dist ~ speed", data("cars"))).round(2).to_numpy().tolist()
    [[45.68, -2.66], [-2.66, 0.17]]
    """
    return offering(fit, "_vcov")._vcov(*which, **options)


def fitted(fit: WithFitted[[], R]) -> R:
    """Fitted values, on the scale of the response.

    >>> fitted(lm("dist ~ speed", data("cars")))[:2].round(2).tolist()
    [-1.85, -1.85]
    """
    return offering(fit, "_fitted")._fitted()


@overload
def residuals(fit: LinearPredictor, type: Literal["partial"]) -> pd.DataFrame: ...  # type: ignore[overload-overlap]
@overload
def residuals(fit: LinearPredictor, type: str | None = None) -> pd.Series: ...
@overload
def residuals(fit: WithResiduals[..., R], type: None = None) -> R: ...
def residuals(fit: Any, type: str | None = None) -> object:
    """Residuals. `type` is "response", "working", "pearson", "deviance" or "partial".

    >>> residuals(lm("dist ~ speed", data("cars")))[:2].round(2).tolist()
    [3.85, 11.85]
    """
    return offering(fit, "_residuals")._residuals(type)


@overload
def predict(fit: Predicting[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
@overload
def predict(  # type: ignore[overload-overlap]
    fit: LinearPredictor, newdata: Data | None = None, *, se_fit: Literal[True], **options: object
) -> Prediction: ...
@overload
def predict(fit: LinearPredictor, *arguments: object, **options: object) -> pd.DataFrame: ...
@overload
def predict(
    fit: LikelihoodClassifier, newdata: Data | None = None, type: Literal["probs"] = ...
) -> ByClass: ...
@overload
def predict(fit: Model, *arguments: object, **options: object) -> Any: ...
def predict(fit: Any, newdata: Any = None, *arguments: Any, **options: Any) -> object:
    """Predictions for `newdata`, or for the fitted rows. `help(fit.predict)` has the arguments.

    lm, glm and rlm take `type=`, `se_fit=`, `interval=` and `level=`. Subset searches take `id=`,
    glmnet takes `s=`, `type=` and `newoffset=`, and pcr and plsr take `ncomp=`.

    >>> predict(lm("dist ~ speed", data("cars")), {"speed": 20}).round(1).tolist()
    [61.1]
    """
    return offering(fit, "predict").predict(newdata, *arguments, **options)


@overload
def update(
    fit: M, formula: str | Formula | None = None, *, env: Env | None = None, **changes: object
) -> M: ...
@overload
def update(fit: str | Formula, formula: str | Formula) -> Formula: ...
def update(fit: Any, formula: Any = None, *, env: Env | None = None, **changes: object) -> object:
    """Refit with a changed formula, in which `.` means what was there, or changed arguments.

    The fit's own copy of the data is used, unless `data=` is given. A formula can be updated too.

    >>> formula(update(lm("mpg ~ wt + hp", data("mtcars")), ". ~ . - hp + qsec"))
    mpg ~ wt + qsec
    """
    if isinstance(fit, str | Formula):
        refuse_unused("to update a formula", env=env, **changes)
        return as_formula(fit).updated(as_formula(formula))
    return require(Model, fit, "update").update(formula, env=env, **changes)


@overload
def confint(fit: LinearPredictor, parm: Parm = None, level: float = 0.95) -> pd.DataFrame: ...
@overload
def confint(fit: WithIntervals[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
def confint(fit: Any, *arguments: Any, **options: Any) -> object:
    """Confidence intervals: from the t distribution for lm, and by profile likelihood for glm.

    `parm` picks coefficients by name, by position from 0, or by a mask, and `level` is 0.95. It
    also applies to the results of `coeftest` and `emmeans`.

    >>> confint(lm("dist ~ speed", data("cars")), "speed").round(3)
           2.5 %  97.5 %
    speed  3.097   4.768
    """
    return offering(fit, "confint").confint(*arguments, **options)


def confint_default(fit: WithEstimates, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals: the estimate plus or minus a normal quantile times its standard error.

    `parm` and `level` are as in `confint`.

    >>> confint_default(glm("am ~ wt", binomial, data("mtcars")), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.84   -1.21
    """
    estimates = offering(fit, "estimates", "confint_default").estimates()
    return replace(estimates, df=math.inf).intervals(parm, level)


def nobs(fit: Model) -> int:
    """The number of rows used, not counting those of zero weight.

    >>> nobs(lm("Ozone ~ Wind", data("airquality")))
    116
    """
    return offering(fit, "_nobs")._nobs()


def df_residual(fit: WithDegrees[R]) -> R:
    """The residual degrees of freedom.

    >>> df_residual(lm("dist ~ speed", data("cars")))
    48
    """
    return offering(fit, "df_residual").df_residual


def deviance(fit: WithDeviance[R]) -> R:
    """The deviance, which for lm is the residual sum of squares.

    >>> round(deviance(lm("dist ~ speed", data("cars"))))
    11354
    """
    return offering(fit, "deviance").deviance


def sigma(fit: WithSigma[R]) -> R:
    """The residual standard error; for a glm, the root of its dispersion.

    >>> round(sigma(lm("dist ~ speed", data("cars"))), 2)
    15.38
    """
    return offering(fit, "_sigma")._sigma()


class LogLikelihood(float):
    """A number that also knows its degrees of freedom, `df`."""

    df: float

    def __repr__(self) -> str:
        value = format_number(None if math.isnan(self) else float(self))
        return f"'log Lik.' {value} (df={format_number(self.df)})"


def _likelihood(fit: Any, verb: str) -> tuple[float, float]:
    return offering(fit, "_likelihood", verb)._likelihood()


def logLik(fit: Model) -> LogLikelihood:
    """The maximised log-likelihood.

    >>> logLik(lm("dist ~ speed", data("cars")))
    'log Lik.' -206.5784 (df=3)
    """
    value, parameters = _likelihood(fit, "logLik")
    result = LogLikelihood(value)
    result.df = parameters
    return result


def _criterion(name: str, fits: tuple[Model, ...], k: float | None) -> Any:
    rows = []
    for fit in fits:
        value, parameters = _likelihood(fit, name)
        penalty = math.log(fit._nobs()) if k is None else k
        rows.append((parameters, penalty * parameters - 2 * value))
    if len(fits) == 1:
        return rows[0][1]
    if len(set(map(nobs, fits))) > 1:
        warn(
            f"The models were fitted to different numbers of rows, so their {name}s don't compare."
        )
    caller = Caller()
    names = [caller.name_of(fit) or fit.spec.formula.text for fit in fits]
    return labelled(np.array(rows), name_index(names), ["df", name])


@overload
def AIC(fit: Model, *, k: float = 2) -> float: ...
@overload
def AIC(fit: Model, *others: Model, k: float = 2) -> pd.DataFrame: ...
def AIC(fit: Model, *others: Model, k: float = 2) -> float | pd.DataFrame:
    """Akaike's criterion, -2 log L + k parameters; for several fits, a table of them.

    >>> round(AIC(lm("dist ~ speed", data("cars"))), 2)
    419.16
    """
    return _criterion("AIC", (fit, *others), k)


@overload
def BIC(fit: Model) -> float: ...
@overload
def BIC(fit: Model, *others: Model) -> pd.DataFrame: ...
def BIC(fit: Model, *others: Model) -> float | pd.DataFrame:
    """Schwarz's criterion: `AIC` with k = log(n).

    >>> round(BIC(lm("dist ~ speed", data("cars"))), 2)
    424.89
    """
    return _criterion("BIC", (fit, *others), None)


def formula(fit: Model | str | Formula) -> Formula:
    """A fit's formula, with any dot written out. It keeps the values of its constants.

    >>> formula(lm("Volume ~ .", data("trees")))
    Volume ~ Girth + Height
    """
    if isinstance(fit, Model):
        return fit.spec.formula.knowing(fit.spec.training.outside)
    return as_formula(fit)
