"""R's elementwise functions that take options, and its summaries of a column."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import scipy

from rpylm.formula.transforms.arguments import Value, one_column
from rpylm.formula.transforms.operators import conformed, like
from rpylm.formula.values import is_temporal, numeric

_DOUBLE_DIGITS = 15
# Hyndman and Fan's (1996) types of quantile, by NumPy's names.
_INTERPOLATIONS: dict[int, Any] = {
    4: "interpolated_inverted_cdf",
    5: "hazen",
    6: "weibull",
    7: "linear",
    8: "median_unbiased",
    9: "normal_unbiased",
}


def log(x: Value, base: Value = math.e) -> Value:
    exact = {math.e: np.log, 2: np.log2, 10: np.log10}  # so that log(1000, 10) is 3, not just under
    if isinstance(base, int | float) and base in exact:
        return like(x, exact[base](numeric(x)))
    values, bases = conformed(x, base)
    return like(x, np.log(values) / np.log(bases))


def round_to(x: Value, digits: int = 0) -> Value:
    """R 4's rule: the nearer of the two candidates as doubles, and on a tie the even one."""
    values = numeric(x)
    if digits == 0:
        return like(x, np.rint(values))
    power = np.float64(10) ** max(digits, -308)
    scaled = values * power
    below = np.floor(scaled)
    down, up = below / power, np.ceil(scaled) / power
    gap_down, gap_up = values - down, up - values
    goes_down = (gap_down < gap_up) | ((gap_down == gap_up) & (np.rint(below / 2) * 2 == below))
    has_more_digits = abs(scaled) < 10.0**_DOUBLE_DIGITS
    return like(x, np.where(has_more_digits, np.where(goes_down, down, up), values)[()])


def signif(x: Value, digits: int = 6) -> Value:
    values = numeric(x)
    decimals = max(digits, 1) - 1 - np.floor(np.log10(abs(values)))
    power = 10 ** abs(decimals)  # exact, as a negative power of ten would not be
    to_decimals, to_tens = np.rint(values * power) / power, np.rint(values / power) * power
    rounded = np.where(decimals > 0, to_decimals, to_tens)
    return like(x, np.where(np.isfinite(rounded), rounded, values)[()])


def plogis(q: Value, location: Value = 0.0, scale: Value = 1.0) -> Value:
    values, centre, spread = conformed(q, location, scale)
    return like(q, scipy.special.expit((values - centre) / spread))


def qlogis(p: Value, location: Value = 0.0, scale: Value = 1.0) -> Value:
    values, centre, spread = conformed(p, location, scale)
    return like(p, centre + spread * scipy.special.logit(values))


def parallel(keeping_gaps: np.ufunc, skipping_gaps: np.ufunc) -> Callable[..., Value]:
    """`pmin` or `pmax`."""

    def choose(*items: Value, na_rm: bool = False) -> Value:
        return like(items[0], reduce(skipping_gaps if na_rm else keeping_gaps, conformed(*items)))

    return choose


def _without_gaps(values: np.ndarray, gaps: np.ndarray, na_rm: bool) -> np.ndarray:
    if gaps.any() and not na_rm:
        raise ValueError("there are missing values; add na.rm = TRUE")
    return values[~gaps]


def _observed(*items: Value, na_rm: bool) -> np.ndarray:
    columns = [np.ravel(np.asarray(x) if is_temporal(x) else numeric(x)) for x in items]
    values = columns[0] if len(columns) == 1 else np.concatenate(columns)
    return _without_gaps(values, np.isnan(values), na_rm)


def pooled(summary: Callable[[np.ndarray], Value]) -> Callable[..., Value]:
    """`sum`, `min` or `max`, which give one number from all their arguments together."""

    def summarise(*items: Value, na_rm: bool = False) -> Value:
        return summary(_observed(*items, na_rm=na_rm))

    return summarise


def extremes(*items: Value, na_rm: bool = False, finite: bool = False) -> np.ndarray:
    """R's `range`."""
    if all(np.ndim(numeric(item)) == 0 for item in items):
        raise ValueError(
            "R and Python differ on the range of single numbers; "
            "write c(1, 4) for the two ends, or 1:3 for each number"
        )
    values = _observed(*items, na_rm=na_rm or finite)
    if finite:
        values = values[np.isfinite(values)]
    return np.array([values.min(), values.max()])


def mean(x: Value, trim: float = 0.0, na_rm: bool = False) -> float:
    values = _observed(x, na_rm=na_rm)
    if trim >= 0.5:
        return np.median(values)
    if trim > 0:
        dropped = int(len(values) * trim)
        values = np.sort(values)[dropped : len(values) - dropped]
    return values.mean()


def median(x: Value, na_rm: bool = False) -> float:
    return np.median(_observed(x, na_rm=na_rm))


def sd(x: Value, na_rm: bool = False) -> float:
    return _observed(x, na_rm=na_rm).std(ddof=1)


def var(x: Value, y: Value = None, na_rm: bool = False) -> float:
    """The variance of `x`, or its covariance with `y`."""
    if y is None:
        return _observed(one_column(x), na_rm=na_rm).var(ddof=1)
    if len(one_column(x)) != len(one_column(y)):
        raise ValueError("its second argument is y, another column; write na.rm = by name")
    pairs = np.column_stack([one_column(x), one_column(y)])
    return np.cov(_without_gaps(pairs, np.isnan(pairs).any(axis=1), na_rm).T)[0, 1]


def _stepped_quantile(values: np.ndarray, shares: np.ndarray, kind: int) -> np.ndarray:
    """Types 1 to 3, which jump from value to value. Rounding near a step is treated as in R."""
    place = len(values) * shares - (0.5 if kind == 3 else 0)
    count = np.floor(place * (1 + 4 * np.finfo(float).eps)).astype(int)
    on_step = place == count if kind == 3 else place <= count
    before, after = (np.sort(values).take(i, mode="clip") for i in (count - 1, count))
    at_step = {1: before, 2: (before + after) / 2, 3: np.where(count % 2, after, before)}
    return np.where(on_step, at_step[kind], after)[()]


def quantile(
    x: Value, probs: Value = None, na_rm: bool = False, names: bool = True, type: int = 7
) -> np.ndarray:
    """`names` changes nothing, since a formula's vectors have none."""
    values = _observed(x, na_rm=na_rm)
    shares = np.linspace(0, 1, 5) if probs is None else numeric(probs)
    if not (1 <= type <= 9 and np.all((shares >= 0) & (shares <= 1))):
        raise ValueError("probs must be from 0 to 1, and type from 1 to 9")
    if type <= 3:
        return _stepped_quantile(values, shares, type)
    return np.quantile(values, shares, method=_INTERPOLATIONS[type])
