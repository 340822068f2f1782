"""Least squares for several responses, from the one triangular factor of `[X Y]`.

The factor is [[R, Z], [0, E]]. The slopes solve R B = Z, the rows of Z are the effects of X's
columns in turn, and E'E holds the residual sums of squares and products.
See Golub and Van Loan, Matrix Computations, section 5.3.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import without_aliased
from rpylm.linalg.rows import Rows
from rpylm.linalg.triangle import Triangle


class JointTriangle:
    """`targets` has a response in each of its rows."""

    def __init__(self, rows: Rows, targets: np.ndarray, weights: np.ndarray | None) -> None:
        whole = rows.beside(targets[:-1]).triangle(targets[-1], weights)
        self._whole, self.width = replace(whole, noise=rows.noise), rows.width
        self.factor = whole.factor

    def of_response(self, position: int) -> Triangle:
        """The triangle of `[X y]`, as if that response had been the only one."""
        width = self.width
        own = np.array(self.factor[: width + 1, : width + 1], order="F")
        target = self.factor[:, width + position]
        own[:width, -1] = target[:width]
        own[width:, -1] = np.linalg.norm(target[width:])
        return replace(self._whole, factor=own)

    def effects_of(self, tested: Sequence[int], given: Sequence[int]) -> np.ndarray:
        """Those of some independent columns of X, after the `given` ones."""
        order = [*given, *tested, *range(self.width, self.factor.shape[1])]
        count = len(given) + len(tested)
        return triangle_of(self.factor[:, order])[len(given) : count, count:]


class JointLeastSquares:
    """The regression of all the responses on the `kept` columns. Each result has a column each."""

    def __init__(self, triangle: JointTriangle, kept: np.ndarray) -> None:
        width, rank = triangle.width, len(kept)
        floors = np.full(width, np.inf)
        floors[kept] = 0
        _, rotated = without_aliased(triangle.factor, floors)
        self.effects, self.left_over = rotated[:rank, width:], rotated[rank:, width:]
        self.slopes = np.zeros((width, self.effects.shape[1]))  # zero where aliased
        if rank:
            self.slopes[kept] = scipy.linalg.lapack.dtrtrs(rotated[:rank, kept], self.effects)[0]
