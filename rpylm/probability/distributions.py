"""R's d, p and q functions for the normal, t, F and chi-squared, over SciPy's special functions.

As in R, an impossible parameter or probability gives NaN.
"""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy
from numpy import inf, nan
from numpy import ndarray as Array
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError

Labelled = pd.Series | pd.DataFrame
Values = TypeVar("Values", float, Array, pd.Series, pd.DataFrame)


def _apply(function: Callable[..., Array], flag: bool, first: Values, *others: ArrayLike) -> Values:
    """Compute in doubles. Labelled arguments are matched by label, and label the answer."""
    arrays, labelled = [], None
    for value in (first, *others):
        if isinstance(value, Labelled):
            labelled = value if labelled is None else labelled
            value = _in_order_of(labelled, value).to_numpy(float, na_value=nan)
        arrays.append(np.asarray(value, float))
    with np.errstate(all="ignore"):
        result: Any = function(*arrays, flag)
    if isinstance(labelled, pd.Series):
        result = pd.Series(result, labelled.index, name=labelled.name, copy=False)
    elif labelled is not None:
        result = pd.DataFrame(result, labelled.index, labelled.columns)
    elif not result.ndim:
        result = float(result)
    return result


def _in_order_of(first: Labelled, other: Labelled) -> Labelled:
    for own, wanted in zip_longest(other.axes, first.axes, fillvalue=pd.Index([])):
        if not own.equals(wanted) and not (own.is_unique and set(own) == set(wanted)):
            raise RpylmError("The arguments' labels differ. To pair them in order, use .values.")
    if isinstance(other, pd.DataFrame):
        return other.reindex(index=first.index, columns=first.axes[1])
    return other.reindex(first.index)


def _except(values: Array, where: Array, value: Array | float) -> Array:
    return np.where(where, value, values) if where.any() else values


def _density(logs: Array, log: bool) -> Array:
    return logs if log else np.exp(logs)


def _dnorm(x: Array, mean: Array, sd: Array, log: bool) -> Array:
    logs = -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
    if (is_limit := (sd == 0) | (sd == inf)).any():
        limit = np.where((x == mean) & (sd == 0), inf, -inf)
        logs = np.where(is_limit & ~np.isnan(x - mean), limit, logs)
    return _density(logs, log)


def _pnorm(q: Array, mean: Array, sd: Array, lower: bool) -> Array:
    z = (q - mean) / sd
    if (is_limit := (sd == 0) | (sd == inf)).any():
        z = _except(z, is_limit & np.isinf(q - mean), q - mean)
        z = _except(z, (sd == 0) & (q - mean == 0), inf)
    return _except(scipy.special.ndtr(z if lower else -z), sd < 0, nan)


def _qnorm(p: Array, mean: Array, sd: Array, lower: bool) -> Array:
    z = scipy.special.ndtri(p) if lower else -scipy.special.ndtri(p)
    quantiles = _except(mean + sd * z, sd < 0, nan)
    if (is_end := np.isinf(z)).any():
        quantiles = np.where(is_end & ~np.isnan(mean) & ~np.isnan(sd), z, quantiles)
    return quantiles


def _dt(x: Array, df: Array, log: bool) -> Array:
    constant = np.log(df) / 2 + scipy.special.betaln(df / 2, 0.5)
    logs = -(df + 1) / 2 * np.log1p(x * x / df) - constant
    if (df == inf).any():
        logs = np.where(df == inf, -(x * x + np.log(2 * np.pi)) / 2, logs)
    return _density(logs, log)


def _pt(q: Array, df: Array, lower: bool) -> Array:
    return _except(scipy.special.stdtr(df, q if lower else -q), df <= 0, nan)


def _qt(p: Array, df: Array, lower: bool) -> Array:
    # SciPy's versions disagree at 0 and 1.
    ends = ((p == 0) | (p == 1)) & ~np.isnan(df)
    quantiles = _except(scipy.special.stdtrit(df, p), ends, np.where(p == 0, -inf, inf))
    return quantiles if lower else 0 - quantiles


def _dchisq(x: Array, df: Array, log: bool) -> Array:
    logs = scipy.special.xlogy(df / 2 - 1, x / 2) - x / 2 - scipy.special.gammaln(df / 2)
    logs = _except(logs - np.log(2), (x < 0) | np.isinf(x + df), -inf)
    logs = _except(logs, (x == 0) & (df == 0), inf)
    return _density(_except(logs, ~(df >= 0), nan), log)


def _pchisq(q: Array, df: Array, lower: bool) -> Array:
    tail = (scipy.special.chdtr if lower else scipy.special.chdtrc)(df, q)
    tail = _except(tail, q <= 0, 0 if lower else 1)
    tail = _except(tail, (q == inf) | ((q > 0) & (df == 0)), 1 if lower else 0)
    return _except(tail, ~(df >= 0), nan)


def _qchisq(p: Array, df: Array, lower: bool) -> Array:
    inverse = scipy.special.gammaincinv if lower else scipy.special.gammainccinv
    quantiles = _except(2 * inverse(df / 2, p), (df == 0) | (df == inf), df)
    return _except(_with_ends(quantiles, p, lower), ~(df >= 0), nan)


def _with_ends(quantiles: Array, p: Array, lower: bool) -> Array:
    """Of a distribution on the positive numbers."""
    quantiles = _except(quantiles, p == 0, 0 if lower else inf)
    quantiles = _except(quantiles, p == 1, inf if lower else 0)
    return _except(quantiles, ~((p >= 0) & (p <= 1)), nan)


# F is a ratio of two chi-squareds, each over its df. One with infinite df is the constant 1.


def _df(x: Array, df1: Array, df2: Array, log: bool) -> Array:
    ratio = df1 / df2
    constant = np.log(ratio) - scipy.special.betaln(df1 / 2, df2 / 2)
    power = scipy.special.xlogy(df1 / 2 - 1, ratio * x)
    logs = power - (df1 + df2) / 2 * np.log1p(ratio * x) + constant
    if np.isinf(df1 + df2).any():
        logs = np.where(df2 == inf, _dchisq(x * df1, df1, True) + np.log(df1), logs)
        inverted = _dchisq(df2 / x, df2, True) + np.log(df2) - 2 * np.log(x)
        logs = np.where(df1 == inf, np.where(x == 0, -inf, inverted), logs)
        at_one = np.log(np.where(x == 1, inf, 0 * x))
        logs = np.where((df1 == inf) & (df2 == inf), at_one, logs)
    logs = _except(logs, (x < 0) | (x == inf), -inf)
    return _density(_except(logs, ~((df1 > 0) & (df2 > 0)), nan), log)


def _pf(q: Array, df1: Array, df2: Array, lower: bool) -> Array:
    tail = (scipy.special.fdtr if lower else scipy.special.fdtrc)(df1, df2, q)
    if np.isinf(df1 + df2).any():
        tail = np.where(df2 == inf, _pchisq(q * df1, df1, lower), tail)
        tail = np.where(df1 == inf, _pchisq(df2 / q, df2, not lower), tail)
        at_one = np.heaviside(q - 1 if lower else 1 - q, 0.5)
        tail = np.where((df1 == inf) & (df2 == inf), at_one, tail)
    tail = _except(tail, q <= 0, 0 if lower else 1)
    tail = _except(tail, q == inf, 1 if lower else 0)
    return _except(tail, ~((df1 > 0) & (df2 > 0)), nan)


def _qf(p: Array, df1: Array, df2: Array, lower: bool) -> Array:
    quantiles = scipy.special.fdtri(df1, df2, p) if lower else 1 / scipy.special.fdtri(df2, df1, p)
    if np.isinf(df1 + df2).any():
        quantiles = np.where(df2 == inf, _qchisq(p, df1, lower) / df1, quantiles)
        quantiles = np.where(df1 == inf, df2 / _qchisq(p, df2, not lower), quantiles)
        quantiles = np.where((df1 == inf) & (df2 == inf), 1.0, quantiles)
    return _except(_with_ends(quantiles, p, lower), ~((df1 > 0) & (df2 > 0)), nan)


def two_sided_p(statistic: Values, df: float) -> Values:
    """For a t statistic, or a z statistic if `df` is infinite."""
    if df == inf:
        return 2 * scipy.special.ndtr(-abs(statistic))
    return 2 * scipy.special.stdtr(df, -abs(statistic))


def critical_value(level: float, df: float) -> float:
    p = (1 + level) / 2
    return float(scipy.special.ndtri(p) if df == inf else scipy.special.stdtrit(df, p))


def dnorm(x: Values, mean: ArrayLike = 0, sd: ArrayLike = 1, *, log: bool = False) -> Values:
    """The normal density.

    >>> round(dnorm(0), 4)
    0.3989
    """
    return _apply(_dnorm, log, x, mean, sd)


def pnorm(q: Values, mean: ArrayLike = 0, sd: ArrayLike = 1, *, lower_tail: bool = True) -> Values:
    """The normal distribution function.

    >>> round(pnorm(1.96), 4)
    0.975
    """
    return _apply(_pnorm, lower_tail, q, mean, sd)


def qnorm(p: Values, mean: ArrayLike = 0, sd: ArrayLike = 1, *, lower_tail: bool = True) -> Values:
    """The normal quantile function.

    >>> round(qnorm(0.975), 4)
    1.96
    """
    return _apply(_qnorm, lower_tail, p, mean, sd)


def dt(x: Values, df: ArrayLike, *, log: bool = False) -> Values:
    """The t density.

    >>> round(dt(0, 10), 4)
    0.3891
    """
    return _apply(_dt, log, x, df)


def pt(q: Values, df: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The t distribution function.

    >>> round(pt(2, 10), 4)
    0.9633
    """
    return _apply(_pt, lower_tail, q, df)


def qt(p: Values, df: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The t quantile function.

    >>> round(qt(0.975, 10), 4)
    2.2281
    """
    return _apply(_qt, lower_tail, p, df)


def df(x: Values, df1: ArrayLike, df2: ArrayLike, *, log: bool = False) -> Values:
    """The F density.

    >>> round(df(1, 2, 10), 4)
    0.3349
    """
    return _apply(_df, log, x, df1, df2)


def pf(q: Values, df1: ArrayLike, df2: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The F distribution function.

    >>> round(pf(4, 2, 10), 4)
    0.9471
    """
    return _apply(_pf, lower_tail, q, df1, df2)


def qf(p: Values, df1: ArrayLike, df2: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The F quantile function.

    >>> round(qf(0.95, 2, 10), 4)
    4.1028
    """
    return _apply(_qf, lower_tail, p, df1, df2)


def dchisq(x: Values, df: ArrayLike, *, log: bool = False) -> Values:
    """The chi-squared density.

    >>> round(dchisq(1, 2), 4)
    0.3033
    """
    return _apply(_dchisq, log, x, df)


def pchisq(q: Values, df: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The chi-squared distribution function.

    >>> round(pchisq(4, 2), 4)
    0.8647
    """
    return _apply(_pchisq, lower_tail, q, df)


def qchisq(p: Values, df: ArrayLike, *, lower_tail: bool = True) -> Values:
    """The chi-squared quantile function.

    >>> round(qchisq(0.95, 2), 4)
    5.9915
    """
    return _apply(_qchisq, lower_tail, p, df)
