"""The noncentral t distribution at many points, for one set of parameters.

Its tail is a mixture of incomplete beta functions (Lenth, algorithm AS 243, Applied Statistics 38,
1989). Each differs from the one before by a power of t / sqrt(t^2 + df), so the mixture is the
central tail plus a polynomial, whose coefficients all the points share.
"""

import math

import numpy as np
import scipy

SMALLEST = 1e-3  # terms of both signs cancel, so smaller tails lose digits


def suits(t: np.ndarray, df: np.ndarray, ncp: np.ndarray) -> bool:
    """Whether there are points enough to repay the coefficients, and those stay in range."""
    return bool(t.size > 100 and df.ndim == ncp.ndim == 0 and 1 <= df <= 1000 and abs(ncp) <= 8)


def upper_tail(t: np.ndarray, df: float, ncp: float) -> np.ndarray:
    orders = np.arange(2 * int(ncp**2 / 2 + 7 * abs(ncp) + 10))
    halves = orders / 2
    weights = math.exp(-(ncp**2) / 2) * (ncp / math.sqrt(2)) ** orders
    weights /= scipy.special.gamma(halves + 1)
    # Odd and even orders form two chains. A step counts for all the later weights in its chain.
    later = weights.reshape(-1, 2)[::-1].cumsum(axis=0)[::-1].ravel()
    steps = np.append(1, 1 / (halves[1:-1] * scipy.special.beta(halves[1:-1], df / 2)))
    sine = t / np.hypot(t, math.sqrt(df))
    polynomial = np.zeros(t.shape)
    for coefficient in (steps * later[1:])[::-1].tolist():
        polynomial *= sine
        polynomial += coefficient
    scale = np.exp(-df / 2 * np.log1p(t * t / df))
    return np.minimum(scipy.special.stdtr(df, -t) + scale * polynomial / 2, 1)
