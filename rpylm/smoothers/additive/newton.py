"""Newton's method for a few log smoothing parameters, with derivatives by finite differences."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Score = Callable[[np.ndarray], float]
_PROBE = 0.01
_LONGEST_STEP = 5
_MOST_STEPS = 100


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
        trials = (at + step / 2**halvings for halvings in range(12))
        lower = ((trial, new) for trial in trials if (new := score(trial)) < value)
        if (found := next(lower, None)) is None:
            break
        at, value = found
    return Minimum(at, value, hessian)
