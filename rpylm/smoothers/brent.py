"""The minimum of a function on an interval (Brent, Algorithms for Minimization, 1973, chapter 5).

Each step tries the bottom of a parabola through the three best points, and falls back on a golden
section. SciPy has this method, but not R's tolerances, which show in a spline's printed digits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

_GOLDEN = (3 - math.sqrt(5)) / 2


class Point(NamedTuple):
    at: float
    value: float


class Search(NamedTuple):
    best: float
    last: float  # where the function was last evaluated
    steps: int


def _parabolic_step(best: Point, second: Point, third: Point) -> float:
    one = (best.at - second.at) * (best.value - third.value)
    other = (best.at - third.at) * (best.value - second.value)
    if one == other:
        return math.inf
    return ((best.at - third.at) * other - (best.at - second.at) * one) / (2 * (one - other))


def minimise(function: Callable[[float], float], low: float, high: float) -> Search:
    at = low + _GOLDEN * (high - low)
    best = second = third = Point(at, function(at))
    step, earlier_step, count = 0.0, 0.0, 1
    while True:
        middle, smallest = (low + high) / 2, 2e-8 * abs(best.at) + 1e-4 / 3
        if abs(best.at - middle) <= 2 * smallest - (high - low) / 2:
            return Search(best.at, at, count)
        trial = _parabolic_step(best, second, third) if abs(earlier_step) > smallest else math.inf
        if abs(trial) < abs(earlier_step) / 2 and low < best.at + trial < high:
            earlier_step, step = step, trial
            if min(best.at + step - low, high - best.at - step) < 2 * smallest:
                step = math.copysign(smallest, middle - best.at)
        else:
            earlier_step = (low if best.at >= middle else high) - best.at
            step = _GOLDEN * earlier_step
        at = best.at + math.copysign(max(abs(step), smallest), step)
        new, count = Point(at, function(at)), count + 1
        if new.value <= best.value:
            low, high = (best.at, high) if at >= best.at else (low, best.at)
            best, second, third = new, best, second
            continue
        low, high = (low, at) if at >= best.at else (at, high)
        if new.value <= second.value or second.at == best.at:
            second, third = new, second
        elif new.value <= third.value or third.at in (best.at, second.at):
            third = new
