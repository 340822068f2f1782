"""Newton's method for a few log smoothing parameters, with derivatives by finite differences."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Score = Callable[[np.ndarray], float]
_PROBE = 0.01
_LONGEST_STEP = 5
_MOST_STEPS, _MOST_HALVINGS = 100, 12
_NEARLY_FLAT = 1e5  # negligible gains


class Minimum(NamedTuple):
    at: np.ndarray
    value: float
    hessian: np.ndarray


def _derivatives(score: Score, at: np.ndarray, value: float) -> tuple[np.ndarray, np.ndarray]:
    probes = _PROBE * np.eye(len(at))
    up = np.array([score(at + probe) for probe in probes]) - value
    down = np.array([score(at - probe) for probe in probes]) - value
    hessian = np.diag(up + down)
    for i, j in itertools.combinations(range(len(at)), 2):
        hessian[i, j] = hessian[j, i] = score(at + probes[i] + probes[j]) - value - up[i] - up[j]
    return (up - down) / (2 * _PROBE), hessian / _PROBE**2


def minimise(score: Score, start: np.ndarray, negligible: float) -> Minimum:
    """Descend until a step gains less than `negligible`."""
    at, value = start, score(start)
    for _ in range(_MOST_STEPS):
        gradient, hessian = _derivatives(score, at, value)
        # Taking the curvatures as positive makes the step go downhill.
        curvatures, directions = np.linalg.eigh(hessian)
        step = -directions @ (gradient @ directions / np.maximum(abs(curvatures), negligible))
        if -gradient @ step < negligible:
            break
        step *= min(1, _LONGEST_STEP / abs(step).max())
        for _ in range(_MOST_HALVINGS):
            if (lower := score(at + step)) < value:
                break
            step /= 2
        else:
            break
        at, value = at + step, lower
        # A term that is best as a line has its minimum at infinity, and Newton's steps only crawl.
        if -gradient @ step < _NEARLY_FLAT * negligible:
            onward = np.where(step > 0.5, 3 * step, 0)
            if onward.any() and (lower := score(at + onward)) < value:
                at, value = at + onward, lower
    return Minimum(at, value, hessian)
