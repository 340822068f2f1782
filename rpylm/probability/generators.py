"""`set_seed` and the random generators, which follow R's draw for draw."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rpylm.arguments import choose
from rpylm.errors import RpylmError
from rpylm.formula.columns import refuse_dask
from rpylm.probability import variates
from rpylm.probability.stream import Uniform, the_stream

Numbers = float | np.ndarray  # one for all the draws, or one for each
_CHUNK = 16384  # stays in the processor's cache
_LARGEST_INTEGER = 2**31 - 1


def set_seed(seed: int, *, sample_kind: str = "Rejection") -> None:
    """Start R's stream. Books from before R 3.6 need `sample_kind="Rounding"`.

    NumPy's own random state is not touched.

    >>> set_seed(1)
    >>> runif(2).round(4).tolist()
    [0.2655, 0.3721]
    """
    kind = choose("sample_kind", sample_kind, ("Rejection", "Rounding"))
    if not isinstance(seed, int | float | np.number) or not abs(seed) <= _LARGEST_INTEGER:
        raise RpylmError(
            f"A seed is a whole number of size at most {_LARGEST_INTEGER}, not {seed!r}."
        )
    the_stream().seed(int(seed), rounding=kind == "Rounding")


def _parameters(n: Any, **named: Any) -> tuple[int, list[Any]]:
    """How many draws, and each parameter as one number or recycled to that length, as in R."""
    refuse_dask(n, "n")
    count = int(n) if isinstance(n, int) or np.ndim(n) == 0 else len(n)
    if count < 0:
        raise RpylmError(f"n must not be negative; got {n}.")
    values: list[Any] = []
    for name, value in named.items():
        if not isinstance(value, int | float):
            refuse_dask(value, name)
            value = np.ravel(value).astype(float)
            if count and not len(value):
                raise RpylmError(f"{name} has no values.")
            value = value.item() if len(value) == 1 else np.resize(value, count)
        is_finite = np.isfinite(value) if isinstance(value, np.ndarray) else math.isfinite(value)
        _require(is_finite, f"{name} must be finite.")
        values.append(value)
    return count, values


def _require(condition: bool | np.ndarray, message: str) -> None:
    if not (condition is True or np.all(condition)):
        raise RpylmError(message)


def _scaled(
    draw: Callable[[int], np.ndarray], count: int, origin: Numbers, spread: Numbers
) -> np.ndarray:
    """R draws nothing for an entry that has no spread."""
    if isinstance(spread, np.ndarray) or not spread:
        values = np.zeros(count)
        varies = np.broadcast_to(spread != 0, count)
        values[varies] = draw(int(varies.sum()))
    else:
        values = draw(count)
    values *= spread
    values += origin
    return values


def runif(n: ArrayLike, min: ArrayLike = 0, max: ArrayLike = 1) -> np.ndarray:
    """Uniform draws, from `min` to `max`.

    >>> set_seed(1)
    >>> runif(2, -1, 1).round(3).tolist()
    [-0.469, -0.256]
    """
    count, (low, high) = _parameters(n, min=min, max=max)
    _require(low <= high, "min must not exceed max.")
    return _scaled(the_stream().take, count, low, high - low)


def _standard_normals(count: int) -> np.ndarray:
    values, stream = np.empty(count), the_stream()
    with stream.lock:
        for start in range(0, count, _CHUNK):
            out = values[start : start + _CHUNK]
            pairs = stream.take(2 * len(out))
            joined = np.floor(pairs[::2] * variates.NORMAL_STEPS) + pairs[1::2]
            scipy.special.ndtri(joined * (1 / variates.NORMAL_STEPS), out=out)
    return values


def rnorm(n: ArrayLike, mean: ArrayLike = 0, sd: ArrayLike = 1) -> np.ndarray:
    """Normal draws, with this `mean` and `sd`.

    >>> set_seed(1)
    >>> rnorm(2).round(4).tolist()
    [-0.6265, 0.1836]
    """
    count, (centre, spread) = _parameters(n, mean=mean, sd=sd)
    _require(spread >= 0, "sd must not be negative.")
    return _scaled(_standard_normals, count, centre, spread)


def _one_by_one(draw: Callable[..., float], count: int, *parameters: Numbers) -> np.ndarray:
    columns = [np.broadcast_to(parameter, count).tolist() for parameter in parameters]
    with the_stream().one_by_one(3 * count) as uniform:
        return np.fromiter(map(draw, [uniform] * count, *columns), float, count)


def _by_inversion(uniforms: Numbers, first: Numbers, ratio: Callable[[int], Numbers]) -> Numbers:
    """Count the probabilities that fit below each uniform. `ratio(k)` is P(k) / P(k - 1)."""
    counts: Any = 0 if isinstance(uniforms, float) else np.zeros(len(uniforms), int)
    total = chance = first
    for k in range(1, 111):
        beyond = uniforms >= total
        if not (beyond if isinstance(beyond, bool) else beyond.any()):
            break
        counts += beyond
        chance = chance * ratio(k)
        total = total + chance
    return counts


def _small_binomial(uniforms: Numbers, size: Numbers, p: Numbers) -> Numbers:
    odds = p / (1 - p)
    return _by_inversion(uniforms, (1 - p) ** size, lambda k: odds * (size + 1 - k) / k)


def _small_poisson(uniforms: Numbers, mean: Numbers) -> Numbers:
    return _by_inversion(uniforms, math.e**-mean, lambda k: mean / k)


def _counts(
    small: Callable[..., Any], large: Callable[..., int], limit: int, count: int, *parameters: Any
) -> np.ndarray:
    """Inversion takes one uniform a draw, so is vectorised; it serves for means below `limit`."""
    means = math.prod(parameters)
    if np.all(means < limit):
        spread = np.sign(means)  # R draws nothing for a mean of zero
        return small(_scaled(the_stream().take, count, 0, spread), *parameters)

    def draw(uniform: Uniform, *own: float) -> float:
        mean = math.prod(own)
        if mean >= limit:
            return large(uniform, *own)
        return small(uniform(), *own) if mean else 0

    return _one_by_one(draw, count, *parameters).astype(int)


def rbinom(n: ArrayLike, size: ArrayLike, prob: ArrayLike) -> np.ndarray:
    """Binomial draws, for `size` trials with chance `prob`.

    >>> set_seed(1)
    >>> rbinom(4, 10, 0.5).tolist()
    [4, 4, 5, 7]
    """
    count, (trials, p) = _parameters(n, size=size, prob=prob)
    _require((p >= 0) & (p <= 1), "prob must lie from 0 to 1.")
    _require((trials >= 0) & (trials % 1 == 0), "size must be a whole number from 0.")
    most = _LARGEST_INTEGER
    _require(trials < most, f"R's draws can't be matched for a size from {most}.")
    smaller = np.minimum(p, 1 - p)
    rarer = _counts(_small_binomial, variates.large_binomial, 30, count, trials, smaller)
    return np.where(p > 0.5, trials - rarer, rarer).astype(int)


def rpois(n: ArrayLike, lambda_: ArrayLike) -> np.ndarray:
    """Poisson draws, with mean `lambda_`.

    >>> set_seed(1)
    >>> rpois(4, 3).tolist()
    [2, 2, 3, 5]
    """
    count, (mean,) = _parameters(n, lambda_=lambda_)
    _require((mean >= 0) & (mean < 1e15), "lambda_ must lie from 0 to 1e15.")
    return _counts(_small_poisson, variates.large_poisson, 10, count, mean)


def rexp(n: ArrayLike, rate: ArrayLike = 1) -> np.ndarray:
    """Exponential draws, with mean 1 / `rate`.

    >>> set_seed(1)
    >>> rexp(2).round(4).tolist()
    [0.7552, 1.1816]
    """
    count, (rates,) = _parameters(n, rate=rate)
    _require(rates > 0, "rate must be positive.")
    return _one_by_one(variates.exponential, count) / rates


def rchisq(n: ArrayLike, df: ArrayLike) -> np.ndarray:
    """Chi-squared draws, on `df` degrees of freedom.

    >>> set_seed(1)
    >>> rchisq(2, 5).round(3).tolist()
    [2.424, 8.645]
    """
    count, (degrees,) = _parameters(n, df=df)
    _require(degrees > 0, "df must be positive.")
    return 2 * _one_by_one(variates.gamma, count, degrees / 2)


def _student(uniform: Uniform, df: float) -> float:
    numerator = variates.normal(uniform)
    spread = math.sqrt(2 * variates.gamma(uniform, df / 2) / df)
    return numerator / spread if spread else math.copysign(math.inf, numerator)


def rt(n: ArrayLike, df: ArrayLike) -> np.ndarray:
    """Draws from Student's t, on `df` degrees of freedom.

    >>> set_seed(1)
    >>> rt(2, 5).round(3).tolist()
    [-0.658, -0.597]
    """
    count, (degrees,) = _parameters(n, df=df)
    _require(degrees > 0, "df must be positive.")
    return _one_by_one(_student, count, degrees)
