"""Least squares from the triangular factor of `[X y]`, with R's choice of aliased columns."""

import math
from functools import cached_property

import numpy as np
import scipy

from rpylm.errors import RpylmError
from rpylm.linalg.factor import triangle_of

Positions = list[int] | np.ndarray

TOLERANCE = 1e-7
_ROUNDING_NOISE = 1e-13
_COSTLY_INVERSE = 200  # columns
_PANEL = 32  # columns whose reflections are applied together
_EXACT_BITS = 19  # products of two such numbers add up exactly, over as many as 2^15 rows


def column_norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


class Aliasing:
    """Judges when what earlier columns leave of a column is too little to count.

    `noise` is each design column's relative rounding error: about 1e-7 for one that was stored in
    single precision, and 0 for the rest.
    """

    def __init__(
        self, factor: np.ndarray, intercept: bool, tol: float, noise: np.ndarray | None = None
    ) -> None:
        centred = column_norms(factor[1:] if intercept else factor)
        whole = np.hypot(centred, factor[0]) if intercept else centred
        if not math.isfinite(sum(whole.tolist())):
            raise RpylmError("Some values are too large to square (over 1e150). Rescale them.")
        self.norms = whole[:-1]
        finest = min(tol, _ROUNDING_NOISE)
        self.noise = finest if noise is None else np.maximum(noise, finest)
        self.roughest = finest if noise is None else noise.max(initial=finest)
        # A column is aliased when no more than its floor is left.
        self.floors = np.maximum(tol * centred[:-1], self.noise * self.norms)

    def carried(self, kept: Positions, tested: Positions, slopes: np.ndarray) -> np.ndarray:
        """The noise in each tested column's fit, given its slopes on the kept columns.

        Powers of a rough column are exact functions of it, so a pair counts as its finer member.
        """
        noise = self.noise
        if isinstance(noise, np.ndarray):
            noise = np.minimum.outer(noise[kept], noise[tested])
        return self.norms[kept] @ (noise * abs(slopes))

    def first_spurious(self, kept: Positions, inverse: np.ndarray) -> int | None:
        """The first kept column of which only the noise of large earlier ones is left."""
        spurious = np.flatnonzero(self.carried(kept, kept, inverse) > 1)
        return int(kept[spurious[0]]) if len(spurious) else None


def invert(triangle: np.ndarray) -> np.ndarray:
    return scipy.linalg.lapack.dtrtri(triangle)[0] if triangle.size else triangle


def reflected(packed: np.ndarray, scales: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Q'matrix, for the Q that LAPACK's QR left in `packed` and `scales`."""
    return scipy.linalg.lapack.dormqr("L", "T", packed, scales, matrix, 32 * matrix.shape[1])[0]


def _independent(matrix: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Of a few columns, those of which the earlier ones leave more than their floor."""
    triangle = triangle_of(np.array(matrix, order="F"))
    kept = np.flatnonzero(column_norms(triangle) > floors)
    while True:
        left = abs(triangle_of(triangle[:, kept]).diagonal())
        short = np.flatnonzero(left <= floors[kept[: len(left)]])
        if not len(short):
            return kept[: len(left)]
        kept = np.delete(kept, short[0])


def without_aliased(factor: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pass over the first `len(floors)` columns in order, keeping each that is above its floor.

    Returns the kept positions, and the factor rotated so that they form a triangle.
    """
    count = len(floors)
    if count <= len(factor) and np.count_nonzero(abs(factor.diagonal()[:count]) > floors) == count:
        return np.arange(count), factor
    factor = np.array(factor, order="F")
    kept: list[int] = []
    for start in range(0, count, _PANEL):
        panel = slice(start, min(start + _PANEL, count))
        band = factor[len(kept) : panel.stop]  # below it, the panel is still zero
        new = start + _independent(band[:, panel], floors[panel])
        if len(new):
            packed, scales, _, _ = scipy.linalg.lapack.dgeqrf(band[:, new])
            band[:] = reflected(packed, scales, band)
            band[:, new] = np.triu(packed)
            kept += new.tolist()
    return np.array(kept, dtype=int), factor


def _leading_bits(values: np.ndarray) -> np.ndarray:
    """Values rounded to a common grid, on which the largest has `_EXACT_BITS` bits."""
    large = np.ldexp(1.0, np.frexp(abs(values).max())[1] + 53 - _EXACT_BITS)
    return (values + large) - large


class LeastSquares:
    """The regression of a factor's last column on the others."""

    def __init__(
        self,
        factor: np.ndarray,
        intercept: bool,
        tol: float = TOLERANCE,
        noise: np.ndarray | None = None,
    ) -> None:
        self.factor = factor
        aliasing = Aliasing(factor, intercept, tol, noise)
        floors = aliasing.floors
        while True:
            self.kept, rotated = without_aliased(factor, floors)
            self.rank = len(self.kept)
            kept = slice(self.rank) if self.rank == len(floors) else self.kept  # a slice is quicker
            self.triangle = rotated[: self.rank, kept]
            self._norms = aliasing.norms[kept]
            if self.rank > _COSTLY_INVERSE and self._rough_condition() * aliasing.roughest < 1e-3:
                break
            if self.condition * aliasing.roughest <= 1:
                break
            if (spurious := aliasing.first_spurious(self.kept, self.inverse)) is None:
                break
            floors[spurious] = np.inf
            del self.inverse, self.condition
        self._rotated = rotated[: self.rank]
        self.effects = self._rotated[:, -1]
        left_over = rotated[self.rank :, -1]
        self.rss = float(left_over @ left_over)
        self.slopes = np.zeros(len(floors))  # zero where aliased, ready for prediction
        if self.rank:
            self.slopes[kept] = scipy.linalg.lapack.dtrtrs(self.triangle, self.effects)[0]

    @cached_property
    def inverse(self) -> np.ndarray:
        return invert(self.triangle)

    @cached_property
    def condition(self) -> float:
        """How much the solution magnifies rounding in the data."""
        return max((self._norms @ abs(self.inverse)).tolist(), default=1.0)

    def _rough_condition(self) -> float:
        """LAPACK's estimate, which needs no inverse and is seldom short by a factor of 10."""
        reciprocal = scipy.linalg.lapack.dpocon(self.triangle / self._norms, 1.0)[0]
        return math.sqrt(self.rank / reciprocal) if reciprocal > 0 else math.inf

    def refine(self, columns: np.ndarray, target: np.ndarray, weights: np.ndarray | None) -> None:
        """Win back digits lost to ill-conditioning, by regressing the residuals on the columns.

        That needs extra precision. So each number is split into leading bits, whose products add
        up exactly, and a remainder too small for its rounding to matter (Ozaki et al., 2012).
        """
        columns = columns[self.kept]
        if weights is not None and not (used := weights > 0).all():
            columns, target, weights = columns[:, used], target[used], weights[used]
        scales = np.ldexp(1.0, np.frexp(abs(columns).max(axis=1))[1])  # powers of 2 divide exactly
        columns /= scales[:, None]
        high = _leading_bits(columns)
        low = columns - high

        slopes = self.slopes[self.kept] * scales
        leading = _leading_bits(slopes)
        residuals = (target - leading @ high) - ((slopes - leading) @ high + slopes @ low)
        if weights is not None:
            residuals *= weights
        leading = _leading_bits(residuals)
        gradient = high @ leading + (high @ (residuals - leading) + low @ residuals)
        self.slopes[self.kept] += self.inverse @ ((gradient * scales) @ self.inverse)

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

    def slopes_for(self, products: np.ndarray) -> np.ndarray:
        """The regression of another response on the same columns, given its X'Wy."""
        slopes = np.zeros(len(products))
        slopes[self.kept] = self.inverse @ (products[self.kept] @ self.inverse)
        return slopes

    def recipes(self, aliased: np.ndarray) -> np.ndarray:
        """How the kept columns (rows) add up to each of these aliased ones (columns)."""
        if not self.rank:
            return self._rotated[:, aliased]
        return scipy.linalg.lapack.dtrtrs(self.triangle, self._rotated[:, aliased])[0]

    @property
    def whitening(self) -> np.ndarray:
        """Times design rows, this gives them in the coordinates that make X orthonormal."""
        matrix = np.zeros((len(self.slopes), self.rank))
        matrix[self.kept] = self.inverse
        return matrix.T
