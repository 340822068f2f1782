"""Local polynomial regression, as arrays (Cleveland, Grosse and Shyu, 1992).

The smoother matrix L is never formed. It is the product of two thin ones: `local_fits` takes y to
the heights and slopes at the cells' corners, and `blend` takes those to any points.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError, warn
from rpylm.linalg.factor import row_blocks
from rpylm.printing.numbers import EPSILON
from rpylm.smoothers.cells import Cells

_CELL = 0.2  # the most rows in a cell, as a share of those in a neighbourhood
_MOST_ENTRIES = 100_000_000  # of either thin matrix
_MOST_CORNERS = 1000


class Traces(NamedTuple):
    hat: float  # of L
    one_delta: float  # of (I - L)(I - L)'
    two_delta: float  # of its square


class LocalRegression:
    """`x` has a predictor in each row. `label` names them in messages."""

    def __init__(self, x: np.ndarray, span: float, degree: int, label: str) -> None:
        self._x, self._span, self._degree, self._label = x, span, degree, label
        count, size = x.shape
        self._neighbours = min(size, math.floor(size * span + 1e-5))
        if not np.ptp(x, axis=1).all():
            raise RpylmError(f"{label} has a constant predictor. Leave it out.")
        if self._neighbours <= math.comb(count + degree, degree):
            raise self._too_narrow(f"leaves only {self._neighbours} points for each local fit")
        most = math.floor(size * span * _CELL)
        if size > _MOST_CORNERS * max(most, 1):
            raise self._too_narrow(f"needs over {_MOST_CORNERS:,} local fits")
        self.cells = Cells(x, most)
        if len(self.cells.corners) * (count + 1) * size > _MOST_ENTRIES:
            raise self._too_narrow(f"needs too much memory on {size:,} rows")
        self.blend = self.cells.blend(x)

    def _too_narrow(self, reason: str) -> RpylmError:
        return RpylmError(f"For {self._label}, a span of {self._span:g} {reason}. Raise span.")

    def _fit_at(self, point: np.ndarray, weights: np.ndarray, out: np.ndarray) -> bool:
        """Write the weights on y of the height and slopes there. False if they are ambiguous."""
        offsets = self._x - point[:, None]
        squares = np.einsum("ij,ij->j", offsets, offsets)
        reach = np.partition(squares, self._neighbours - 1)[self._neighbours - 1]
        reach *= max(self._span, 1)
        near = np.flatnonzero((squares < reach) & (weights > 0))
        if not len(near):
            raise self._too_narrow("gives some neighbourhoods no width or no weight")
        offsets, distances = offsets[:, near], np.sqrt(squares[near] / reach)
        nearness = 1 - distances * distances * distances
        roots = np.sqrt(weights[near] * nearness) * nearness  # of the tricube
        columns = [roots]
        if self._degree > 0:
            columns += list(roots * offsets)
        if self._degree > 1:
            pairs = itertools.combinations_with_replacement(offsets, 2)
            columns += [roots * one * other for one, other in pairs]
        design = np.array(columns)
        norms = np.sqrt(np.einsum("ij,ij->i", design, design))[:, None]
        norms[norms == 0] = 1
        left, sizes, right = np.linalg.svd((design / norms).T, full_matrices=False)
        kept = sizes > 100 * EPSILON * sizes[0]
        wanted = (right[kept].T / sizes[kept] / norms)[: len(out)]
        out[: len(wanted), near] = wanted @ left.T[kept] * roots
        return np.count_nonzero(kept) == len(design)

    def local_fits(self, weights: np.ndarray) -> np.ndarray:
        corners = self.cells.corners
        fits = np.zeros((len(corners), 1 + len(self._x), len(weights)))
        are_clear = [self._fit_at(corner, weights, out) for corner, out in zip(corners, fits)]
        if not all(are_clear):
            warn(
                f"For {self._label}, some neighbourhoods have too few distinct values to fix the "
                "local polynomial, so the fit there is arbitrary. Raise span, or lower degree."
            )
        return fits.reshape(-1, len(weights))

    def surface(self, at_corners: np.ndarray, x: np.ndarray) -> np.ndarray:
        """At new points; NaN outside the cells."""
        values = np.empty(x.shape[1])
        for rows, _ in row_blocks(len(values), len(at_corners)):
            values[rows] = at_corners @ self.cells.blend(x[:, rows])
        return np.where(self.cells.cover(x), values, np.nan)

    def extended(
        self, at_corners: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The surface, with a local fit of its own for each point outside the cells."""
        values = self.surface(at_corners, x)
        for row in np.flatnonzero(np.isnan(values) & np.isfinite(x).all(axis=0)):
            self._fit_at(x[:, row], weights, height := np.zeros((1, len(y))))
            values[row] = height[0] @ y
        return values

    def traces(self, local_fits: np.ndarray) -> Traces:
        """With L = E V, the matrix L + L' - L L' has the eigenvalues of a small one."""
        ve, ee, vv = local_fits @ self.blend.T, self.blend @ self.blend.T, local_fits @ local_fits.T
        small = np.block([[ve - vv @ ee, vv - vv @ ve.T], [ee, ve.T]])
        size, first, second = self.blend.shape[1], np.trace(small), np.vdot(small, small.T)
        return Traces(float(np.trace(ve)), float(size - first), float(size - 2 * first + second))
