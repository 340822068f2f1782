"""Least squares from the triangular factor of `[X y]`, with R's choice of aliased columns."""

import math
from functools import cached_property

import numpy as np
import scipy

from rpylm.errors import RpylmError

TOLERANCE = 1e-7
_ROUNDING_NOISE = 1e-13


def column_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


def aliasing_floors(
    factor: np.ndarray, intercept: bool, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Floors and norms. A column is aliased when earlier ones leave no more than its floor."""
    centred = column_norms(factor[1:] if intercept else factor)
    whole = np.hypot(centred, factor[0]) if intercept else centred
    return np.maximum(tol * centred, min(tol, _ROUNDING_NOISE) * whole), whole


def invert(triangle: np.ndarray) -> np.ndarray:
    return scipy.linalg.lapack.dtrtri(triangle)[0] if triangle.size else triangle


def without_aliased(factor: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pass over the first `len(floors)` columns in order, keeping each that is above its floor.

    Returns the kept positions, and the factor rotated so that they form a triangle.
    """
    count = len(floors)
    if count <= len(factor) and np.count_nonzero(abs(factor.diagonal()[:count]) > floors) == count:
        return np.arange(count), factor
    factor, kept = factor.copy(), list[int]()
    for column, floor in enumerate(floors):
        band = factor[len(kept) : column + 1, column:]
        length = np.sqrt(band[:, 0] @ band[:, 0])
        if length > floor:
            kept.append(column)
            if len(band) > 1:
                mirror = band[:, 0].copy()
                mirror[0] += np.copysign(length, mirror[0])
                band -= np.outer(mirror, mirror @ band * (2 / (mirror @ mirror)))
                band[1:, 0] = 0
    return np.array(kept, dtype=int), factor


class LeastSquares:
    """The regression of a factor's last column on the others."""

    def __init__(self, factor: np.ndarray, intercept: bool, tol: float = TOLERANCE) -> None:
        self.factor = factor
        floors, norms = aliasing_floors(factor, intercept, tol)
        floors = floors[:-1]
        if not all(map(math.isfinite, norms.tolist())):
            raise RpylmError("Some values are too large to square (over 1e150). Rescale them.")
        while True:
            self.kept, rotated = without_aliased(factor, floors)
            self.rank = len(self.kept)
            kept = slice(self.rank) if self.rank == len(floors) else self.kept  # a slice is quicker
            self.triangle = rotated[: self.rank, kept]
            self.inverse = invert(self.triangle)
            # How much each step magnifies rounding in the data. What is left of a column may be
            # nothing but the noise of large earlier ones.
            magnification = norms[kept] @ abs(self.inverse)
            self.condition = max(magnification.tolist(), default=1.0)
            limit = 1 / max(min(tol, _ROUNDING_NOISE), 1e-300)
            if not self.condition > limit:
                break
            floors[self.kept[np.argmax(magnification > limit)]] = np.inf
        self.effects = rotated[: self.rank, -1]
        left_over = rotated[self.rank :, -1]
        self.rss = float(left_over @ left_over)
        self.slopes = np.zeros(len(floors))  # zero where aliased, ready for prediction
        if self.rank:
            self.slopes[kept] = scipy.linalg.lapack.dtrtrs(self.triangle, self.effects)[0]

    def refine(self, columns: np.ndarray, target: np.ndarray, weights: np.ndarray | None) -> None:
        """Win back digits lost to ill-conditioning, by one correction in extended precision."""
        precise = columns[self.kept].astype(np.longdouble)
        residuals = target - self.slopes[self.kept] @ precise
        gradient = precise @ (residuals if weights is None else weights * residuals)
        self.slopes[self.kept] += self.inverse @ (gradient @ self.inverse)

    @cached_property
    def covariance(self) -> np.ndarray:
        """The inverse of X'X, over the kept columns."""
        return self.inverse @ self.inverse.T

    def rounding(self, rows: int) -> float:
        """A bound on the relative error of quantities such as leverages."""
        return min(1e-8, 1e-14 * self.condition**2 * rows**0.5)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values of the kept columns, with NaN put in for the aliased."""
        full = np.full(len(self.slopes), np.nan)
        full[self.kept] = values
        return full

    def whiten(self, block: np.ndarray) -> np.ndarray:
        """Design rows (one per column of `block`) in the coordinates that make X orthonormal."""
        return self.inverse.T @ (block if self.rank == len(block) else block[self.kept])
