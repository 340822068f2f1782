"""R's d, p and q functions for the distributions of test statistics."""

from __future__ import annotations

import scipy
from numpy import inf
from numpy.typing import ArrayLike

from rpylm.probability.evaluation import Numbers, Values, density, quantile, tail


def two_sided_p(statistic: Values, df: float) -> Values:
    """For a t statistic, or a z statistic if `df` is infinite."""
    if df == inf:
        return 2 * scipy.special.ndtr(-abs(statistic))
    return 2 * scipy.special.stdtr(df, -abs(statistic))


def critical_value(level: float, df: float) -> float:
    p = (1 + level) / 2
    return float(scipy.special.ndtri(p) if df == inf else scipy.special.stdtrit(df, p))


def dnorm(
    x: Numbers[Values], mean: ArrayLike = 0, sd: ArrayLike = 1, *, log: bool = False
) -> Values:
    """The normal density, with this `mean` and `sd`. `log` gives its logarithm.

    >>> round(dnorm(0), 4)
    0.3989
    """
    return density("norm", x, mean, sd, log=log)


def pnorm(
    q: Numbers[Values],
    mean: ArrayLike = 0,
    sd: ArrayLike = 1,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The normal distribution function, with this `mean` and `sd`.

    `lower_tail=False` makes the probability that of a greater value, and `log_p` puts it on the log
    scale. Each number may be an array or a list, and a Series keeps its labels.

    >>> round(pnorm(1.96), 4)
    0.975
    """
    return tail("norm", q, mean, sd, lower=lower_tail, log_p=log_p)


def qnorm(
    p: Numbers[Values],
    mean: ArrayLike = 0,
    sd: ArrayLike = 1,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The normal quantile function, with this `mean` and `sd`. See `pnorm`.

    >>> round(qnorm(0.975), 4)
    1.96
    """
    return quantile("norm", p, mean, sd, lower=lower_tail, log_p=log_p)


def dt(
    x: Numbers[Values], df: ArrayLike, ncp: ArrayLike | None = None, *, log: bool = False
) -> Values:
    """The t density, on `df` degrees, with any noncentrality `ncp`. See `dnorm`.

    >>> round(dt(0, 10), 4)
    0.3891
    """
    return density("t", x, df, log=log, ncp=ncp)


def pt(
    q: Numbers[Values],
    df: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The t distribution function, on `df` degrees, with any noncentrality `ncp`. See `pnorm`.

    >>> round(pt(2, 10), 4)
    0.9633
    """
    return tail("t", q, df, lower=lower_tail, log_p=log_p, ncp=ncp)


def qt(
    p: Numbers[Values],
    df: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The t quantile function, on `df` degrees, with any noncentrality `ncp`. See `pnorm`.

    >>> round(qt(0.975, 10), 4)
    2.2281
    """
    return quantile("t", p, df, lower=lower_tail, log_p=log_p, ncp=ncp)


def df(
    x: Numbers[Values],
    df1: ArrayLike,
    df2: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    log: bool = False,
) -> Values:
    """The F density, on `df1` and `df2` degrees, with any noncentrality `ncp`. See `dnorm`.

    >>> round(df(1, 2, 10), 4)
    0.3349
    """
    return density("f", x, df1, df2, log=log, ncp=ncp)


def pf(
    q: Numbers[Values],
    df1: ArrayLike,
    df2: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The F distribution function, on `df1` and `df2` degrees, noncentrality `ncp`. See `pnorm`.

    >>> round(pf(4, 2, 10), 4)
    0.9471
    """
    return tail("f", q, df1, df2, lower=lower_tail, log_p=log_p, ncp=ncp)


def qf(
    p: Numbers[Values],
    df1: ArrayLike,
    df2: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The F quantile function, on `df1` and `df2` degrees, with noncentrality `ncp`. See `pnorm`.

    >>> round(qf(0.95, 2, 10), 4)
    4.1028
    """
    return quantile("f", p, df1, df2, lower=lower_tail, log_p=log_p, ncp=ncp)


def dchisq(
    x: Numbers[Values], df: ArrayLike, ncp: ArrayLike | None = None, *, log: bool = False
) -> Values:
    """The chi-squared density, on `df` degrees, with any noncentrality `ncp`. See `dnorm`.

    >>> round(dchisq(1, 2), 4)
    0.3033
    """
    return density("chisq", x, df, log=log, ncp=ncp)


def pchisq(
    q: Numbers[Values],
    df: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The chi-squared distribution function, on `df` degrees, noncentrality `ncp`. See `pnorm`.

    >>> round(pchisq(4, 2), 4)
    0.8647
    """
    return tail("chisq", q, df, lower=lower_tail, log_p=log_p, ncp=ncp)


def qchisq(
    p: Numbers[Values],
    df: ArrayLike,
    ncp: ArrayLike | None = None,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The chi-squared quantile function, on `df` degrees, with noncentrality `ncp`. See `pnorm`.

    >>> round(qchisq(0.95, 2), 4)
    5.9915
    """
    return quantile("chisq", p, df, lower=lower_tail, log_p=log_p, ncp=ncp)


def ptukey(
    q: Numbers[Values],
    nmeans: ArrayLike,
    df: ArrayLike,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The studentised range distribution function, for `nmeans` on `df` degrees. See `pnorm`.

    >>> round(ptukey(3.5, 4, 20), 4)
    0.905
    """
    return tail("tukey", q, nmeans, df, lower=lower_tail, log_p=log_p)


def qtukey(
    p: Numbers[Values],
    nmeans: ArrayLike,
    df: ArrayLike,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The studentised range quantile function, for `nmeans` on `df` degrees. See `pnorm`.

    >>> round(qtukey(0.95, 4, 20), 4)
    3.9583
    """
    return quantile("tukey", p, nmeans, df, lower=lower_tail, log_p=log_p)
