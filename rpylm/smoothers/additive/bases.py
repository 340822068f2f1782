"""Natural cubic splines of a few columns, for terms that choose their own smoothness.

See Wood, Generalized Additive Models (2017), sections 5.3 to 5.5.
"""

from functools import partial

import numpy as np
import scipy

from rpylm.errors import RpylmError
from rpylm.probability.sampling import seeded_sample

_MOST_KNOTS = 2000
_FEW_KNOTS = 150  # for which all the eigenvectors cost less than a few


def _cubed_distances_times(knots: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The product with the matrix |x_i - x_j|^3 / 12, by running sums of the expanded cube."""
    below = np.cumsum(knots ** np.arange(4)[:, None] * vector.ravel(), axis=1)
    s0, s1, s2, s3 = 2 * below - below[:, -1:]  # those below each knot, less those above
    return (((s0 * knots - 3 * s1) * knots + 3 * s2) * knots - s3) / 12


def _thin_plate(knots: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k - 2 smoothest bends: their values at the knots, and their penalty matrix."""
    if len(knots) <= max(_FEW_KNOTS, 3 * k):
        sizes, vectors = np.linalg.eigh(abs(knots - knots[:, None]) ** 3 / 12)
    else:
        shape, product = (len(knots), len(knots)), partial(_cubed_distances_times, knots)
        operator = scipy.sparse.linalg.LinearOperator(shape, product, dtype=float)
        sizes, vectors = scipy.sparse.linalg.eigsh(operator, k, v0=np.exp(knots))
    largest = np.argsort(-abs(sizes))[:k]
    sizes, vectors = sizes[largest], vectors[:, largest]
    # A natural spline's combination of cubes has no constant or linear part.
    free = np.linalg.qr(np.array([vectors.sum(axis=0), knots @ vectors]).T, "complete").Q[:, 2:]
    return vectors * sizes @ free, free.T * sizes @ free


def _cardinal(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bend for each inner knot, which is 1 there and 0 at the others."""
    values, widths = np.eye(len(knots))[:, 1:-1], np.diff(knots)[:, None]
    curvatures = scipy.interpolate.CubicSpline(knots, values, bc_type="natural")(knots, 2)
    middles, rises = (curvatures[1:] + curvatures[:-1]) / 2, np.diff(curvatures, axis=0)
    return values, middles.T @ (widths * middles) + rises.T @ (widths * rises) / 12


class SmoothBasis:
    """Columns for a smooth term: k - 2 bends, and then a line.

    The roughness of a combination is the sum of the squares of the bends' coefficients.
    """

    def __init__(self, x: np.ndarray, k: int, kind: str, label: str) -> None:
        distinct = np.unique(x)
        if len(distinct) < k:
            remedy = f"Set k = {len(distinct)} in it" if len(distinct) > 2 else "Leave out the s()"
            raise RpylmError(
                f"{label} needs {k} distinct values, and has {len(distinct)}. {remedy}."
            )
        self._mean, self._spread = x.mean(), x.std()
        knots = self._scaled(distinct)
        if kind == "cr":
            knots = np.quantile(knots, np.linspace(0, 1, k))
        elif len(knots) > _MOST_KNOTS:
            knots = knots[np.sort(seeded_sample(1, len(knots), _MOST_KNOTS))]
        values, penalty = _cardinal(knots) if kind == "cr" else _thin_plate(knots, k)
        roughness, directions = np.linalg.eigh(penalty)
        values = values @ directions / np.sqrt(roughness)
        self._bends = scipy.interpolate.CubicSpline(knots, values, bc_type="natural")
        self._ends, self.width = knots[[0, -1]], k - 1
        # The line's scale shifts the REML score by a constant. This one gives mgcv's.
        self._slope = 1 / np.linalg.norm(knots) if kind == "cr" else 1.0
        self._centres = np.zeros((self.width, 1))

    def centre_on(self, x: np.ndarray) -> np.ndarray:
        """Make each column sum to zero over x, so that the intercept stays apart. Returns them."""
        columns = self.columns(x)
        self._centres = columns.mean(axis=1, keepdims=True)
        return columns - self._centres

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self._mean) / self._spread

    def columns(self, x: np.ndarray) -> np.ndarray:
        """One in each row of the array. Beyond the knots they go on as straight lines."""
        x = self._scaled(x)
        inside = x.clip(*self._ends)
        bends, beyond = self._bends(inside), np.flatnonzero(abs(x - inside) > 0)
        bends[beyond] += self._bends(inside[beyond], 1) * (x - inside)[beyond, None]
        return np.vstack([bends.T, self._slope * x]) - self._centres
