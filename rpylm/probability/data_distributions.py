"""R's d, p and q functions for counts, waiting times and uniform values."""

from __future__ import annotations

from numpy.typing import ArrayLike

from rpylm.probability.evaluation import Numbers, Values, density, quantile, tail


def dbinom(x: Numbers[Values], size: ArrayLike, prob: ArrayLike, *, log: bool = False) -> Values:
    """The binomial probability of each count, for `size` trials with chance `prob`. See `dnorm`.

    >>> round(dbinom(3, 10, 0.4), 4)
    0.215
    """
    return density("binom", x, size, prob, log=log)


def pbinom(
    q: Numbers[Values],
    size: ArrayLike,
    prob: ArrayLike,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The binomial distribution function, for `size` trials with chance `prob`. See `pnorm`.

    >>> round(pbinom(3, 10, 0.4), 4)
    0.3823
    """
    return tail("binom", q, size, prob, lower=lower_tail, log_p=log_p)


def qbinom(
    p: Numbers[Values],
    size: ArrayLike,
    prob: ArrayLike,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The binomial quantile function, for `size` trials with chance `prob`. See `pnorm`.

    >>> round(qbinom(0.9, 10, 0.4), 4)
    6.0
    """
    return quantile("binom", p, size, prob, lower=lower_tail, log_p=log_p)


def dpois(x: Numbers[Values], lambda_: ArrayLike, *, log: bool = False) -> Values:
    """The Poisson probability of each count, with mean `lambda_`. See `dnorm`.

    >>> round(dpois(2, 3), 4)
    0.224
    """
    return density("pois", x, lambda_, log=log)


def ppois(
    q: Numbers[Values], lambda_: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """The Poisson distribution function, with mean `lambda_`. See `pnorm`.

    >>> round(ppois(2, 3), 4)
    0.4232
    """
    return tail("pois", q, lambda_, lower=lower_tail, log_p=log_p)


def qpois(
    p: Numbers[Values], lambda_: ArrayLike, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """The Poisson quantile function, with mean `lambda_`. See `pnorm`.

    >>> round(qpois(0.5, 3), 4)
    3.0
    """
    return quantile("pois", p, lambda_, lower=lower_tail, log_p=log_p)


def dexp(x: Numbers[Values], rate: ArrayLike = 1, *, log: bool = False) -> Values:
    """The exponential density, with mean 1 / `rate`. See `dnorm`.

    >>> round(dexp(1, 2), 4)
    0.2707
    """
    return density("exp", x, rate, log=log)


def pexp(
    q: Numbers[Values], rate: ArrayLike = 1, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """The exponential distribution function, with mean 1 / `rate`. See `pnorm`.

    >>> round(pexp(1, 2), 4)
    0.8647
    """
    return tail("exp", q, rate, lower=lower_tail, log_p=log_p)


def qexp(
    p: Numbers[Values], rate: ArrayLike = 1, *, lower_tail: bool = True, log_p: bool = False
) -> Values:
    """The exponential quantile function, with mean 1 / `rate`. See `pnorm`.

    >>> round(qexp(0.5), 4)
    0.6931
    """
    return quantile("exp", p, rate, lower=lower_tail, log_p=log_p)


def dunif(
    x: Numbers[Values], min: ArrayLike = 0, max: ArrayLike = 1, *, log: bool = False
) -> Values:
    """The uniform density, from `min` to `max`. See `dnorm`.

    >>> round(dunif(1, 0, 4), 4)
    0.25
    """
    return density("unif", x, min, max, log=log)


def punif(
    q: Numbers[Values],
    min: ArrayLike = 0,
    max: ArrayLike = 1,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The uniform distribution function, from `min` to `max`. See `pnorm`.

    >>> round(punif(3, 0, 4), 4)
    0.75
    """
    return tail("unif", q, min, max, lower=lower_tail, log_p=log_p)


def qunif(
    p: Numbers[Values],
    min: ArrayLike = 0,
    max: ArrayLike = 1,
    *,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Values:
    """The uniform quantile function, from `min` to `max`. See `pnorm`.

    >>> round(qunif(0.5, 0, 4), 4)
    2.0
    """
    return quantile("unif", p, min, max, lower=lower_tail, log_p=log_p)
