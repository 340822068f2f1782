"""The table of distributions: each one's log density, tails and quantiles, on arrays.

As in R, an impossible parameter or probability gives NaN.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy import inf, nan
from numpy import ndarray as Array

from rpylm.probability import noncentral_t
from rpylm.probability.studentised_range import StudentisedRange


class Law(NamedTuple):
    """Each takes a value and the parameters. The last two take `lower` too, as a keyword."""

    log_density: Callable[..., Array]
    tail: Callable[..., Array]
    quantile: Callable[..., Array]
    is_discrete: bool = False


def _except(values: Array, where: Array, value: Array | float) -> Array:
    return np.where(where, value, values) if where.any() else values


def _dnorm(x: Array, mean: Array, sd: Array) -> Array:
    logs = -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
    if (is_limit := (sd == 0) | (sd == inf)).any():
        limit = np.where((x == mean) & (sd == 0), inf, -inf)
        logs = np.where(is_limit & ~np.isnan(x - mean), limit, logs)
    return logs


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


def _dt(x: Array, df: Array) -> Array:
    constant = np.log(df) / 2 + scipy.special.betaln(df / 2, 0.5)
    logs = -(df + 1) / 2 * np.log1p(x * x / df) - constant
    if (df == inf).any():
        logs = np.where(df == inf, -(x * x + np.log(2 * np.pi)) / 2, logs)
    return logs


def _pt(q: Array, df: Array, lower: bool) -> Array:
    return _except(scipy.special.stdtr(df, q if lower else -q), df <= 0, nan)


def _qt(p: Array, df: Array, lower: bool) -> Array:
    # SciPy's versions disagree at 0 and 1.
    ends = ((p == 0) | (p == 1)) & ~np.isnan(df)
    quantiles = _except(scipy.special.stdtrit(df, p), ends, np.where(p == 0, -inf, inf))
    return quantiles if lower else 0 - quantiles


def _dchisq(x: Array, df: Array) -> Array:
    logs = scipy.special.xlogy(df / 2 - 1, x / 2) - x / 2 - scipy.special.gammaln(df / 2)
    logs = _except(logs - np.log(2), (x < 0) | np.isinf(x + df), -inf)
    logs = _except(logs, (x == 0) & (df == 0), inf)
    return _except(logs, ~(df >= 0), nan)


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


def _df(x: Array, df1: Array, df2: Array) -> Array:
    ratio = df1 / df2
    constant = np.log(ratio) - scipy.special.betaln(df1 / 2, df2 / 2)
    power = scipy.special.xlogy(df1 / 2 - 1, ratio * x)
    logs = power - (df1 + df2) / 2 * np.log1p(ratio * x) + constant
    if np.isinf(df1 + df2).any():
        logs = np.where(df2 == inf, _dchisq(x * df1, df1) + np.log(df1), logs)
        inverted = _dchisq(df2 / x, df2) + np.log(df2) - 2 * np.log(x)
        logs = np.where(df1 == inf, np.where(x == 0, -inf, inverted), logs)
        at_one = np.log(np.where(x == 1, inf, 0 * x))
        logs = np.where((df1 == inf) & (df2 == inf), at_one, logs)
    logs = _except(logs, (x < 0) | (x == inf), -inf)
    return _except(logs, ~((df1 > 0) & (df2 > 0)), nan)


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


def _dexp(x: Array, rate: Array) -> Array:
    return _except(np.where(x < 0, -inf, np.log(rate) - rate * x), ~(rate >= 0), nan)


def _pexp(q: Array, rate: Array, lower: bool) -> Array:
    scaled = np.where(q <= 0, 0, rate * q)
    return _except(-np.expm1(-scaled) if lower else np.exp(-scaled), ~(rate >= 0), nan)


def _qexp(p: Array, rate: Array, lower: bool) -> Array:
    scaled = -np.log1p(-p) if lower else -np.log(p)
    return _except(_with_ends(scaled / rate, p, lower), ~(rate >= 0), nan)


def _dunif(x: Array, low: Array, high: Array) -> Array:
    logs = np.where((low <= x) & (x <= high), -np.log(high - low), -inf)
    return _except(logs, ~(low < high) | np.isnan(x), nan)


def _punif(q: Array, low: Array, high: Array, lower: bool) -> Array:
    share = np.clip((q - low if lower else high - q) / (high - low), 0, 1)
    return _except(_except(share, q >= high, 1 if lower else 0), ~(low <= high), nan)


def _qunif(p: Array, low: Array, high: Array, lower: bool) -> Array:
    quantiles = low + (p if lower else 1 - p) * (high - low)
    return _except(quantiles, ~((low <= high) & (p >= 0) & (p <= 1)), nan)


def _whole(values: Array) -> Array:
    """As in R, a count that arithmetic has left a hair from whole, such as 0.3 / 0.1, is whole."""
    nearest = np.rint(values)
    if (nearest == values).all():
        return values
    return np.where(abs(values - nearest) <= 1e-9 * np.maximum(abs(values), 1), nearest, values)


def _from_scipy(name: str, is_discrete: bool = False, convert: Callable | None = None) -> Law:
    """`convert` turns R's parameters into SciPy's. scipy.stats loads on first use."""

    def call(method: str, value: Array, parameters: tuple[Array, ...]) -> Array:
        arguments = convert(*parameters) if convert else parameters
        return np.asarray(getattr(getattr(scipy.stats, name), method)(value, *arguments), float)

    def log_density(x: Array, *parameters: Array) -> Array:
        if not is_discrete:
            return call("logpdf", x, parameters)
        return call("logpmf", _except(_whole(x), x == inf, -1), parameters)  # SciPy's inf is NaN

    def tail(q: Array, *parameters: Array, lower: bool) -> Array:
        return call("cdf" if lower else "sf", q + 1e-7 if is_discrete else q, parameters)

    def quantile(p: Array, *parameters: Array, lower: bool) -> Array:
        if not is_discrete:
            return call("ppf" if lower else "isf", p, parameters)
        # A probability that rounding has put just past a step still belongs to it.
        nudged = np.where(p < 1, np.minimum(p * (1 - 1e-14 if lower else 1 + 1e-14), 1), p)
        is_many = p.size > 100 and not any(np.ndim(each) for each in parameters)
        if is_many and lower and 0 < p.min() <= p.max() < 1:
            first, last = call("ppf", np.array([nudged.min(), nudged.max()]), parameters)
            if last - first < p.size:  # then a table of the steps is quicker than solving for each
                counts = np.arange(first, last + 1)
                return counts[call("cdf", counts[:-1], parameters).searchsorted(nudged)]
        counts = np.maximum(call("ppf" if lower else "isf", nudged, parameters), 0)
        return _except(counts, (counts == inf) & (parameters[0] == 0), 0)  # a Poisson mean of 0

    return Law(log_density, tail, quantile, is_discrete)


def _noncentral_pt(q: Array, df: Array, ncp: Array, lower: bool) -> Array:
    if lower:  # by symmetry, since SciPy's lower tail is often NaN far out
        q, ncp = -q, -ncp
    if not noncentral_t.suits(q, df, ncp):
        return np.asarray(scipy.stats.nct.sf(q, df, ncp))
    tail = noncentral_t.upper_tail(q, float(df), float(ncp))
    if (is_rough := ~(tail > noncentral_t.SMALLEST)).any():
        tail[is_rough] = scipy.stats.nct.sf(q[is_rough], df, ncp)
    return tail


def _by_range(compute: Callable[[StudentisedRange, float, bool], float]) -> Callable[..., Array]:
    def on_arrays(values: Array, means: Array, df: Array, lower: bool) -> Array:
        built = cache(StudentisedRange)

        def one(value: float, means: float, df: float) -> float:
            if np.isnan(value) or not (2 <= means < inf and df >= 2):
                return nan
            return compute(built(means, min(df, 1e9)), value, lower)

        return np.vectorize(one, otypes=[float])(values, means, df)

    return on_arrays


def _ptukey(law: StudentisedRange, q: float, lower: bool) -> float:
    below = min(law.below(q), 1) if q > 0 else 0
    return below if lower else 1 - below


def _qtukey(law: StudentisedRange, p: float, lower: bool) -> float:
    p = p if lower else 1 - p
    if p in (0, 1):
        return inf if p else 0
    return law.quantile(p) if 0 < p < 1 else nan


def _no_density(x: Array, *parameters: Array) -> Array:
    return np.full(x.shape, nan)


LAWS = {
    "norm": Law(_dnorm, _pnorm, _qnorm),
    "t": Law(_dt, _pt, _qt),
    "f": Law(_df, _pf, _qf),
    "chisq": Law(_dchisq, _pchisq, _qchisq),
    "noncentral t": _from_scipy("nct")._replace(tail=_noncentral_pt),
    # SciPy's upper tail is wrong at a noncentrality of exactly 0.
    "noncentral f": _from_scipy("ncf", convert=lambda a, b, ncp: (a, b, ncp + 1e-20)),
    "noncentral chisq": _from_scipy("ncx2"),
    "binom": _from_scipy("binom", is_discrete=True, convert=lambda n, p: (_whole(n), p)),
    "pois": _from_scipy("poisson", is_discrete=True),
    "exp": Law(_dexp, _pexp, _qexp),
    "unif": Law(_dunif, _punif, _qunif),
    "tukey": Law(_no_density, _by_range(_ptukey), _by_range(_qtukey)),
}
