"""The triangular factor of `[X y]`, which holds all that least squares needs of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpylm.linalg.factor import merge, triangle_of
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares


@dataclass(frozen=True, eq=False)
class Triangle:
    """`factor.T @ factor` is the cross-product matrix of `rows` weighted rows."""

    factor: np.ndarray
    rows: int
    intercept: bool  # whether the first column is constant
    noise: np.ndarray | None = None  # each column's rounding, if some had single precision

    def __add__(self, other: "Triangle") -> "Triangle":
        """The triangle of both sets of rows."""
        factor = merge(self.factor, other.factor)
        return Triangle(factor, self.rows + other.rows, self.intercept, self.noise)

    def solve(self, tol: float = TOLERANCE) -> LeastSquares:
        return LeastSquares(self.factor, self.intercept, tol, self.noise)

    def solve_on(self, columns: Sequence[int]) -> LeastSquares:
        """The regression on some columns, which are known to be independent."""
        return LeastSquares(triangle_of(self.factor[:, [*columns, -1]]), intercept=False, tol=0)

    def squared_errors(self, slopes: np.ndarray) -> np.ndarray:
        """The weighted sum of squared errors on these rows, for each row of `slopes`."""
        errors = slopes @ self.factor.T[:-1] - self.factor[:, -1]
        return np.einsum("ij,ij->i", errors, errors)


def all_but_each(parts: Sequence[Triangle]) -> list[Triangle]:
    """For each part, the sum of all the others, by running sums from both ends."""
    nothing = replace(parts[0], factor=parts[0].factor[:0], rows=0)
    before, after = [nothing], [nothing]
    for first, last in zip(parts[:-1], reversed(parts)):
        before.append(before[-1] + first)
        after.append(after[-1] + last)
    return [head + tail for head, tail in zip(before, reversed(after))]
