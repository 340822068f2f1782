"""The verbs that apply to many kinds of result. Each kind registers its own version."""

from collections.abc import Callable
from functools import singledispatch
from types import FunctionType
from typing import Any

from rpylm.errors import RpylmError


def _unsupported(verb: str, value: Any) -> RpylmError:
    hint = " For a DataFrame or Series, use pandas." if hasattr(value, "describe") else ""
    return RpylmError(f"{verb}() doesn't apply to a {type(value).__name__}.{hint}")


def _generic(default: Callable[..., Any]) -> Any:
    """`singledispatch`, with each version named after the verb in Python's own error messages."""
    verb: Any = singledispatch(default)
    register = verb.register

    def register_under_the_verb(kind: Any, version: Any = None) -> Any:
        version = register(kind, version)
        if isinstance(version, FunctionType):
            version.__qualname__ = default.__name__
        return version

    verb.register = register_under_the_verb
    return verb


@_generic
def summary(fit: Any, *arguments: Any, **options: Any) -> Any:
    """R's summary of a model: it prints as R's does, and holds the numbers as fields.

    >>> round(summary(lm("dist ~ speed", data("cars"))).r_squared, 4)
    0.6511
    """
    raise _unsupported("summary", fit)


@_generic
def coef(fit: Any, *arguments: Any, **options: Any) -> Any:
    """A model's coefficients, or a summary's table of them.

    Subset searches take a size, glmnet takes `s=`, and pcr and plsr take `ncomp=`.

    >>> coef(lm("dist ~ speed", data("cars"))).round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    raise _unsupported("coef", fit)


@_generic
def vcov(fit: Any, *arguments: Any, **options: Any) -> Any:
    """The covariance matrix of the coefficients.

    >>> vcov(lm("dist ~ speed", data("cars"))).round(2).to_numpy().tolist()
    [[45.68, -2.66], [-2.66, 0.17]]
    """
    raise _unsupported("vcov", fit)


@_generic
def fitted(fit: Any, *arguments: Any, **options: Any) -> Any:
    """Fitted values, on the scale of the response.

    >>> fitted(lm("dist ~ speed", data("cars")))[:2].round(2).tolist()
    [-1.85, -1.85]
    """
    raise _unsupported("fitted", fit)


@_generic
def residuals(fit: Any, *arguments: Any, **options: Any) -> Any:
    """Residuals. `type` is "response", "working", "pearson", "deviance" or "partial".

    >>> residuals(lm("dist ~ speed", data("cars")))[:2].round(2).tolist()
    [3.85, 11.85]
    """
    raise _unsupported("residuals", fit)


@_generic
def predict(fit: Any, *arguments: Any, **options: Any) -> Any:
    """Predictions for `newdata`, or for the fitted rows.

    For lm and glm: `predict(fit, newdata, se_fit=, interval=, level=, type=, terms=, weights=)`.
    `interval` is "confidence" or "prediction"; `type` is "link", "response" or "terms".
    Subset searches take `id=`, glmnet takes `s=` and `type=`, and pcr and plsr take `ncomp=`.

    >>> predict(lm("dist ~ speed", data("cars")), {"speed": 20}, interval="prediction").round(1)
        fit   lwr   upr
    0  61.1  29.6  92.5
    """
    raise _unsupported("predict", fit)


@_generic
def plot(result: Any, *arguments: Any, **options: Any) -> Any:
    """Draw a result. Returns the axes, or the figure if there are several panels.

    For lm and glm, `which` picks from R's six diagnostics (default 1, 2, 3 and 5) and `id_n` is
    the number of extreme rows to label. Every plot takes `ax=`.

    `plot(x, y)` and `plot("y ~ x", data)` are scatter plots, with R's `type`, `pch`, `cex`, `col`,
    `lwd`, `lty`, `xlim`, `ylim`, `xlab`, `ylab` and `main`, or Matplotlib's line properties.
    Subset searches take `scale=` or `criterion=`, and glmnet takes `xvar=` and `label=`.

    >>> len(plot(lm("dist ~ speed", data("cars"))).axes)
    4
    """
    raise _unsupported("plot", result)
