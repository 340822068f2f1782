"""Brent's search for a zero (Algorithms for Minimization without Derivatives, 1973, chapter 4).

On a step function the answer depends on each step taken. SciPy's variant takes other steps, and
would differ from R's `uniroot` in digits that are printed.
"""

import math
from collections.abc import Callable

from rpylm.printing.numbers import EPSILON

Point = tuple[float, float]  # a place, and the function's value there


def _interpolated_step(last: Point, best: Point, across: Point) -> tuple[float, float]:
    """As a fraction with a positive top: by a secant, or by an inverse parabola through three."""
    (a, fa), (b, fb), (c, fc) = last, best, across
    s = fb / fa
    if a == c:
        top, bottom = (c - b) * s, 1 - s
    else:
        q, r = fa / fc, fb / fc
        top = s * ((c - b) * q * (q - r) - (b - a) * (r - 1))
        bottom = (q - 1) * (r - 1) * (s - 1)
    return (top, -bottom) if top > 0 else (-top, bottom)


def zero_between(function: Callable[[float], float], low: Point, high: Point, tol: float) -> float:
    """The function must have opposite signs at `low` and `high`."""
    last, best, across = low, high, low
    while True:
        previous_step = best[0] - last[0]
        if abs(across[1]) < abs(best[1]):
            last, best, across = best, across, best
        place, height = best
        least = 2 * EPSILON * abs(place) + tol / 2
        step = (across[0] - place) / 2
        if abs(step) <= least or height == 0:
            return place
        if abs(previous_step) >= least and abs(last[1]) > abs(height):
            top, bottom = _interpolated_step(last, best, across)
            stays_inside = top < 1.5 * step * bottom - abs(least * bottom) / 2
            if stays_inside and top < abs(previous_step * bottom / 2):
                step = top / bottom
        place += math.copysign(max(abs(step), least), step)
        last, best = best, (place, function(place))
        if best[1] * across[1] > 0:
            across = last
