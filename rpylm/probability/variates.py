"""Rejection methods that turn uniforms into one variate, from the papers that R cites.

To follow R draw for draw, each must use its uniforms in the published order.
"""

import itertools
import math
from statistics import NormalDist

from rpylm.probability.stream import Uniform

_LOG_2 = math.log(2)
_EXPONENTIAL_SUMS = list(itertools.accumulate(_LOG_2**k / math.factorial(k) for k in range(1, 17)))
NORMAL_STEPS = 2**27
_normal_quantile = NormalDist().inv_cdf


def _series(x: float, coefficients: tuple[float, ...]) -> float:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def normal(uniform: Uniform) -> float:
    """By inversion; two uniforms together give enough precision in the tails."""
    return _normal_quantile((int(NORMAL_STEPS * uniform()) + uniform()) / NORMAL_STEPS)


def exponential(uniform: Uniform) -> float:
    """Ahrens and Dieter (1972), algorithm SA."""
    whole, u = 0.0, 2 * uniform()
    while u <= 1:
        whole, u = whole + _LOG_2, 2 * u
    u -= 1
    if u <= _LOG_2:
        return whole + u
    smallest = uniform()
    for limit in _EXPONENTIAL_SUMS[1:]:
        smallest = min(smallest, uniform())
        if u <= limit:
            break
    return whole + smallest * _LOG_2


def _small_gamma(uniform: Uniform, shape: float) -> float:
    """Ahrens and Dieter (1974), algorithm GS, for a shape below 1."""
    bound = 1 + shape / math.e
    while True:
        p = bound * uniform()
        x = -math.log((bound - p) / shape) if p >= 1 else math.exp(math.log(p) / shape)
        if exponential(uniform) >= ((1 - shape) * math.log(x) if p >= 1 else x):
            return x


_GAMMA_Q = (0.04166669, 0.02083148, 0.00801191, 0.00144121, -7.388e-5, 2.4511e-4, 2.424e-4)
_GAMMA_A = (0.3333333, -0.250003, 0.2000062, -0.1662921, 0.1423657, -0.1367177, 0.1233795)


def gamma(uniform: Uniform, shape: float) -> float:
    """Ahrens and Dieter (1982), algorithm GD."""
    if shape < 1:
        return _small_gamma(uniform, shape)
    square = shape - 0.5
    s, t = math.sqrt(square), normal(uniform)
    root = s + t / 2
    if t >= 0 or (5.656854 - 12 * s) * (u := uniform()) <= t**3:
        return root * root

    def log_quotient(t: float) -> float:
        v, start = t / (2 * s), _series(1 / shape, _GAMMA_Q) / shape
        if abs(v) <= 0.25:
            return start + t * t / 2 * _series(v, _GAMMA_A) * v
        return start - s * t + t * t / 4 + 2 * square * math.log1p(v)

    if root > 0 and math.log1p(-u) <= log_quotient(t):
        return root * root
    if shape <= 3.686:
        centre = 0.463 + s + 0.178 * square
        spread = 1.235
        c = 0.195 / s - 0.079 + 0.16 * s
    elif shape <= 13.022:
        centre = 1.654 + 0.0076 * square
        spread = 1.68 / s + 0.275
        c = 0.062 / s + 0.024
    else:
        centre, spread, c = 1.77, 0.75, 0.1515 / s
    while True:
        e, u = exponential(uniform), 2 * uniform() - 1
        t = centre + math.copysign(spread * e, u)
        q = log_quotient(t) if t >= -0.71874483771719 else 0
        if q > 0 and c * abs(u) <= math.expm1(q) * math.exp(e - t * t / 2):
            return (s + t / 2) ** 2


_POISSON_A = (-0.5, 0.3333333, -0.2500068, 0.2000118, -0.1661269, 0.1421878, -0.1384794, 0.125006)


def _poisson_and_normal(k: int, mean: float) -> tuple[float, float, float, float]:
    """Procedure F: the Poisson and the discrete normal probability of k, each as (log, factor)."""
    gap, s = mean - k, math.sqrt(mean)
    if k < 10:
        log_p, p = -mean, mean**k / math.factorial(k)
    else:
        correction, v = 1 / (12 * k) - 4.8 / (12 * k) ** 3, gap / k
        log_p = k * v * v * _series(v, _POISSON_A) if abs(v) <= 0.25 else k * math.log1p(v) - gap
        log_p, p = log_p - correction, 1 / math.sqrt(2 * math.pi * k)
    b1 = 1 / (24 * mean)
    b2 = 0.3 * b1 * b1
    c3 = b1 * b2 / 7
    square = ((0.5 - gap) / s) ** 2
    terms = (1 - b1 + 3 * b2 - 15 * c3, b1 - 6 * b2 + 45 * c3, b2 - 15 * c3, c3)
    return log_p, p, -square / 2, _series(square, terms) / (s * math.sqrt(2 * math.pi))


def large_poisson(uniform: Uniform, mean: float) -> int:
    """Ahrens and Dieter (1982), algorithm PD, for a mean of 10 or more."""
    s = math.sqrt(mean)
    if (k := math.floor(mean + s * normal(uniform))) >= 0:
        if k >= math.floor(mean - 1.1484) or 6 * mean * mean * (u := uniform()) >= (mean - k) ** 3:
            return k
        log_p, p, log_f, f = _poisson_and_normal(k, mean)
        if f * (1 - u) <= p * math.exp(log_p - log_f):
            return k
    while True:
        e, u = exponential(uniform), 2 * uniform() - 1
        if (t := 1.8 + math.copysign(e, u)) > -0.6744:
            k = math.floor(mean + s * t)
            log_p, p, log_f, f = _poisson_and_normal(k, mean)
            if 0.1069 / mean * abs(u) <= p * math.exp(log_p + e) - f * math.exp(log_f + e):
                return k


def _stirling(x: float) -> float:
    return _series(1 / (x * x), (13860, -462, 132, -99, 140)) / x / 166320


def _binomial_accepts(k: int, height: float, size: int, p: float, mode: int) -> bool:
    """Whether `height` is below the probability of k relative to that of the mode."""
    odds = p / (1 - p)
    variance = size * p * (1 - p)
    distance = abs(k - mode)
    if distance <= 20 or distance >= variance / 2 - 1:
        between = range(min(k, mode) + 1, max(k, mode) + 1)
        ratio = math.prod(odds * (size + 1) / i - odds for i in between)
        return height <= ratio if k >= mode else height * ratio <= 1
    margin = distance / variance * ((distance * (distance / 3 + 0.625) + 1 / 6) / variance + 0.5)
    log_height = math.log(height)
    normal_guess = -distance * distance / (2 * variance)
    if abs(log_height - normal_guess) > margin:
        return log_height < normal_guess
    x, f, z, w = k + 1, mode + 1, size + 1 - mode, size + 1 - k
    bound = (mode + 0.5) * math.log(f / x) + (size - mode + 0.5) * math.log(z / w)
    bound += (k - mode) * math.log(w * odds / x)
    return log_height <= bound + sum(map(_stirling, (f, z, x, w)))


def large_binomial(uniform: Uniform, size: int, p: float) -> int:
    """Kachitvichyanukul and Schmeiser (1988), algorithm BTPE, for p <= 1/2 and a mean from 30."""
    q, peak = 1 - p, size * p + p
    mode = int(peak)
    triangle = int(2.195 * math.sqrt(size * p * q) - 4.6 * q) + 0.5
    left = mode + 0.5 - triangle
    right = mode + 0.5 + triangle
    c = 0.134 + 20.5 / (15.3 + mode)
    slopes = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = (a * (1 + a / 2) for a in slopes)
    parallelograms = triangle * (1 + 2 * c)
    left_tail = parallelograms + c / left_rate
    while True:
        u, v = uniform() * (left_tail + c / right_rate), uniform()
        if u <= triangle:
            return int(mode + 0.5 - triangle * v + u)
        if u <= parallelograms:
            x = left + (u - triangle) / c
            k, v = int(x), v * c + 1 - abs(mode + 0.5 - x) / triangle
        elif u <= left_tail:
            k = int(left + math.log(v) / left_rate)
            v = v * (u - parallelograms) * left_rate
        else:
            k = int(right - math.log(v) / right_rate)
            v = v * (u - left_tail) * right_rate
        if 0 <= k <= size and 0 < v <= 1 and _binomial_accepts(k, v, size, p, mode):
            return k
