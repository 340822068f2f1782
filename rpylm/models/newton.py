"""Newton's method for the likelihood of a classifier.

Each step solves information @ step = score, and is halved until the deviance falls. The decrement
score @ step says how far the deviance still is from its least. See Boyd and Vandenberghe, Convex
Optimization (2004), section 9.5. Near a maximum it shrinks quadratically; if it only ever shrinks
by a constant factor, or the likelihood stays flat far beyond the last step, the maximum is at
infinity and the classes are separated.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.factor import block_size

_SETTLED = 1e-12  # a decrement from which one more step leaves no trace in printed digits
_FLAT = 1e-8  # one that is as near to an infinite maximum as rounding allows
_QUICK = 0.15  # a fall in the decrement that needs no new information matrix
_VAST_ERROR = 1e3  # of a parameter for orthonormal columns, which is usually about 2
_HALVINGS = 60
_SAMPLE_EVERY = 13  # a prime, so that the sample is unlikely to be in step with the rows
_ROWS_PER_PARAMETER = 500
_WORTH_SAMPLING = 10_000  # rows


class Derivatives(NamedTuple):
    deviance: float
    score: np.ndarray
    information: np.ndarray = np.zeros(0)  # unless it was asked for


@dataclass(frozen=True, eq=False)
class ClassLikelihood:
    """Of the rows that have weight. Their columns are orthonormal, whatever the user's scales."""

    columns: np.ndarray
    codes: np.ndarray
    weights: np.ndarray  # whose mean is 1
    offset: np.ndarray
    classes: int

    def start(self) -> np.ndarray:
        raise NotImplementedError

    def of_block(self, parameters: np.ndarray, with_information: bool) -> Derivatives:
        raise NotImplementedError

    def unwhitening(self, inverse: np.ndarray) -> np.ndarray:
        """The matrix that turns parameters into the user's, given the one that does for slopes."""
        raise NotImplementedError

    def on_rows(self, chosen: slice) -> Self:
        columns, codes = self.columns[:, chosen], self.codes[chosen]
        weights, offset = self.weights[chosen], self.offset[chosen]
        return replace(self, columns=columns, codes=codes, weights=weights, offset=offset)

    def derivatives(self, parameters: np.ndarray, with_information: bool = True) -> Derivatives:
        """Summed over blocks of rows that fit in the processor's cache."""
        size = block_size(len(parameters), 4096)
        blocks = (self.on_rows(slice(at, at + size)) for at in range(0, len(self.codes), size))
        with np.errstate(all="ignore"):  # a step too far gives a deviance that isn't finite
            deviance, score, information = next(blocks).of_block(parameters, with_information)
            for block in blocks:
                more = block.of_block(parameters, with_information)
                deviance, score = deviance + more.deviance, score + more.score
                information += more.information
        return Derivatives(deviance, score, information)


class Maximum(NamedTuple):
    parameters: np.ndarray
    deviances: list[float]  # at the start, and after each step
    converged: bool
    is_separated: bool = False


def inverse_root(information: np.ndarray) -> np.ndarray:
    """R such that R R' inverts the information, made positive where it is flat or curves up."""
    values, vectors = np.linalg.eigh(information)
    floor = 1e-15 * abs(values).max(initial=1e-100)
    return vectors / np.sqrt(np.maximum(abs(values), floor))


def _runs_off(likelihood: ClassLikelihood, parameters: np.ndarray, root: np.ndarray) -> bool:
    """Whether going much further the same way, where the likelihood is flat, costs nothing."""
    errors = np.linalg.norm(root, axis=0)
    flat = (root / errors)[:, errors > _VAST_ERROR]
    if not flat.size:
        return False
    far = parameters + 100 * flat @ (parameters @ flat)
    here, there = (likelihood.derivatives(each, False).deviance for each in (parameters, far))
    return there < here + 1e-3


def _climb(
    likelihood: ClassLikelihood,
    parameters: np.ndarray,
    maxit: int,
    settled: float = _SETTLED,
    root: np.ndarray | None = None,
) -> Maximum:
    """Given the `root` of a rough information matrix, it keeps that while progress is quick."""
    is_fresh = always_fresh = root is None
    deviance, score, information = likelihood.derivatives(parameters, is_fresh)
    deviances, previous = [deviance], math.inf
    for _ in range(maxit if math.isfinite(deviance) else 0):
        if is_fresh or root is None:
            root = inverse_root(information)
        step = root @ (score @ root)
        decrement = float(score @ step)
        if decrement <= settled:
            deviances.append(deviance - decrement)
            is_separated = _runs_off(likelihood, parameters, root)
            return Maximum(parameters + step, deviances, True, is_separated)
        is_slow = decrement > _QUICK * previous
        if is_slow and always_fresh and decrement < _FLAT:
            return Maximum(parameters, deviances, converged=True, is_separated=True)
        always_fresh |= is_slow and is_fresh
        previous, is_fresh = decrement, is_slow or always_fresh
        for _ in range(_HALVINGS):
            deviance, score, information = likelihood.derivatives(parameters + step, is_fresh)
            if deviance <= deviances[-1] * (1 + 1e-13) + 1e-13 and np.isfinite(score).all():
                break
            step /= 2
        else:
            break
        parameters = parameters + step
        deviances.append(deviance)
    is_separated = root is not None and _runs_off(likelihood, parameters, root)
    return Maximum(parameters, deviances, False, is_separated)


def _from_sample(likelihood: ClassLikelihood, start: np.ndarray, maxit: int) -> Maximum | None:
    """With many rows, a sample gives a near start, and an information matrix fit to steer by."""
    if len(likelihood.codes) < max(_WORTH_SAMPLING, _ROWS_PER_PARAMETER * len(start)):
        return None
    sample = likelihood.on_rows(slice(None, None, _SAMPLE_EVERY))
    sample = replace(sample, columns=np.ascontiguousarray(sample.columns))
    # A sample that lacks a rare class or level would send its coefficients astray.
    squares = _SAMPLE_EVERY * (sample.columns * sample.weights) @ sample.columns.T
    has_all_classes = np.bincount(sample.codes, minlength=sample.classes).all()
    if not has_all_classes or np.linalg.eigvalsh(squares).min(initial=1) < 0.2:
        return None
    rough = _climb(sample, start, 10, settled=len(start))
    if rough.is_separated or not rough.converged:
        return None
    root = inverse_root(_SAMPLE_EVERY * sample.derivatives(rough.parameters).information)
    return _climb(likelihood, rough.parameters, maxit, root=root)


def maximise(likelihood: ClassLikelihood, maxit: int) -> Maximum:
    start = likelihood.start()
    result = _from_sample(likelihood, start, maxit)
    if result is None or not result.converged:
        result = _climb(likelihood, start, maxit)
    if not math.isfinite(result.deviances[-1]):
        raise RpylmError("The offset makes some rows' classes impossible. Is it on the link scale?")
    return result
