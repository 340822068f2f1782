"""R's d, p and q functions for the normal, t, F and chi-squared, as a thin table over SciPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy


class _Distribution(NamedTuple):
    log_density: Callable[..., Any]
    below: Callable[..., Any]
    above: Callable[..., Any]
    quantile_below: Callable[..., Any]
    quantile_above: Callable[..., Any]


def _t_quantile(p: Any, df: Any) -> Any:
    """SciPy's versions disagree at 0 and 1, where the normal's quantile is the same.

    Adding 0 * p keeps a Series' labels.
    """
    return (
        np.where((p == 0) | (p == 1), scipy.special.ndtri(p), scipy.special.stdtrit(df, p)) + 0 * p
    )


def _f_quantile(p: Any, df1: Any, df2: Any) -> Any:
    return np.where(p == 0, 0, scipy.special.fdtri(df1, df2, p)) + 0 * p


def _f_quantile_above(p: Any, df1: Any, df2: Any) -> Any:
    with np.errstate(divide="ignore"):
        return 1 / _f_quantile(p, df2, df1)


def _t_log_density(x: Any, df: Any) -> Any:
    df = np.minimum(df, 1e300)
    return -(df + 1) / 2 * np.log1p(x * x / df) - np.log(df) / 2 - scipy.special.betaln(df / 2, 0.5)


def _log_power(x: Any, exponent: Any) -> Any:
    """Of a density that starts at zero."""
    return scipy.special.xlogy(exponent, abs(x)) + np.where(x < 0, -np.inf, 0)


def _f_log_density(x: Any, df1: Any, df2: Any) -> Any:
    ratio = df1 / df2
    constant = scipy.special.betaln(df1 / 2, df2 / 2)
    return (
        _log_power(ratio * x, df1 / 2 - 1)
        - (df1 + df2) / 2 * np.log1p(ratio * abs(x))
        + np.log(ratio)
        - constant
    )


def _chi_squared_log_density(x: Any, df: Any) -> Any:
    return _log_power(x / 2, df / 2 - 1) - x / 2 - np.log(2) - scipy.special.gammaln(df / 2)


_NORMAL = _Distribution(
    lambda x, mean, sd: -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi)),
    lambda q, mean, sd: scipy.special.ndtr((q - mean) / sd),
    lambda q, mean, sd: scipy.special.ndtr((mean - q) / sd),
    lambda p, mean, sd: mean + sd * scipy.special.ndtri(p),
    lambda p, mean, sd: mean - sd * scipy.special.ndtri(p),
)
_T = _Distribution(
    _t_log_density,
    lambda q, df: scipy.special.stdtr(df, q),
    lambda q, df: scipy.special.stdtr(df, -q),
    _t_quantile,
    lambda p, df: 0 - _t_quantile(p, df),
)
_F = _Distribution(
    _f_log_density,
    lambda q, df1, df2: scipy.special.fdtr(df1, df2, np.clip(q, 0, 1e300)),
    lambda q, df1, df2: scipy.special.fdtrc(df1, df2, np.maximum(q, 0)),
    _f_quantile,
    _f_quantile_above,
)
_CHI_SQUARED = _Distribution(
    _chi_squared_log_density,
    lambda q, df: scipy.special.chdtr(df, np.maximum(q, 0)),
    lambda q, df: scipy.special.chdtrc(df, np.maximum(q, 0)),
    lambda p, df: 2 * scipy.special.gammaincinv(df / 2, p),
    lambda p, df: scipy.special.chdtri(df, p),
)


def _apply(function: Callable[..., Any], *arguments: Any) -> Any:
    """Lists become arrays, Series keep their labels, and a single answer is a Python float."""
    result = function(
        *(np.array(a, float) if isinstance(a, list | tuple | range) else a for a in arguments)
    )
    return float(result) if np.ndim(result) == 0 else result


def _d(table: _Distribution, log: bool, *arguments: Any) -> Any:
    return _apply(
        table.log_density if log else lambda *a: np.exp(table.log_density(*a)), *arguments
    )


def _p(table: _Distribution, lower_tail: bool, *arguments: Any) -> Any:
    return _apply(table.below if lower_tail else table.above, *arguments)


def _q(table: _Distribution, lower_tail: bool, *arguments: Any) -> Any:
    return _apply(table.quantile_below if lower_tail else table.quantile_above, *arguments)


def two_sided_p(statistic: Any, df: float) -> Any:
    """For a t statistic, or a z statistic if `df` is infinite."""
    tail = scipy.special.ndtr(-abs(statistic)) if df == np.inf else _T.above(abs(statistic), df)
    return 2 * tail


def critical_value(level: float, df: float) -> float:
    return qnorm((1 + level) / 2) if df == np.inf else qt((1 + level) / 2, df)


def dnorm(x: Any, mean: Any = 0, sd: Any = 1, *, log: bool = False) -> Any:
    """The normal density.

    >>> round(dnorm(0), 4)
    0.3989
    """
    return _d(_NORMAL, log, x, mean, sd)


def pnorm(q: Any, mean: Any = 0, sd: Any = 1, *, lower_tail: bool = True) -> Any:
    """The normal distribution function.

    >>> round(pnorm(1.96), 4)
    0.975
    """
    return _p(_NORMAL, lower_tail, q, mean, sd)


def qnorm(p: Any, mean: Any = 0, sd: Any = 1, *, lower_tail: bool = True) -> Any:
    """The normal quantile function.

    >>> round(qnorm(0.975), 4)
    1.96
    """
    return _q(_NORMAL, lower_tail, p, mean, sd)


def dt(x: Any, df: Any, *, log: bool = False) -> Any:
    """The t density.

    >>> round(dt(0, 10), 4)
    0.3891
    """
    return _d(_T, log, x, df)


def pt(q: Any, df: Any, *, lower_tail: bool = True) -> Any:
    """The t distribution function.

    >>> round(pt(2, 10), 4)
    0.9633
    """
    return _p(_T, lower_tail, q, df)


def qt(p: Any, df: Any, *, lower_tail: bool = True) -> Any:
    """The t quantile function.

    >>> round(qt(0.975, 10), 4)
    2.2281
    """
    return _q(_T, lower_tail, p, df)


def df(x: Any, df1: Any, df2: Any, *, log: bool = False) -> Any:
    """The F density.

    >>> round(df(1, 2, 10), 4)
    0.3349
    """
    return _d(_F, log, x, df1, df2)


def pf(q: Any, df1: Any, df2: Any, *, lower_tail: bool = True) -> Any:
    """The F distribution function.

    >>> round(pf(4, 2, 10), 4)
    0.9471
    """
    return _p(_F, lower_tail, q, df1, df2)


def qf(p: Any, df1: Any, df2: Any, *, lower_tail: bool = True) -> Any:
    """The F quantile function.

    >>> round(qf(0.95, 2, 10), 4)
    4.1028
    """
    return _q(_F, lower_tail, p, df1, df2)


def dchisq(x: Any, df: Any, *, log: bool = False) -> Any:
    """The chi-squared density.

    >>> round(dchisq(1, 2), 4)
    0.3033
    """
    return _d(_CHI_SQUARED, log, x, df)


def pchisq(q: Any, df: Any, *, lower_tail: bool = True) -> Any:
    """The chi-squared distribution function.

    >>> round(pchisq(4, 2), 4)
    0.8647
    """
    return _p(_CHI_SQUARED, lower_tail, q, df)


def qchisq(p: Any, df: Any, *, lower_tail: bool = True) -> Any:
    """The chi-squared quantile function.

    >>> round(qchisq(0.95, 2), 4)
    5.9915
    """
    return _q(_CHI_SQUARED, lower_tail, p, df)
