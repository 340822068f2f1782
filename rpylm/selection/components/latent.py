"""Principal and partial least squares components. Arrays only, one variable in each row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError

# From centred predictors and response: projections, loadings, sums of squares of the scores, and
# the response's slope on each score. Components past the predictors' rank are all zero.
Extract = Callable[[np.ndarray, np.ndarray, int], tuple[np.ndarray, ...]]
_NEGLIGIBLE = 1e-11


class Components(NamedTuple):
    means: np.ndarray
    spreads: np.ndarray
    projections: np.ndarray
    loadings: np.ndarray
    squares: np.ndarray  # of each component's scores
    total: float  # the predictors' sum of squares
    coefficients: np.ndarray  # of [1 X], in a row for each number of components from 0

    @property
    def explained(self) -> np.ndarray:
        """Each component's share of the predictors' variance."""
        return self.squares * (self.loadings**2).sum(axis=1) / self.total


def principal(columns: np.ndarray, target: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    left, values, right = np.linalg.svd(columns.T, full_matrices=False)
    rank = np.count_nonzero(values[:count] > _NEGLIGIBLE * values[0])
    squares, slopes = np.zeros(count), np.zeros(count)
    squares[:rank] = values[:rank] ** 2
    slopes[:rank] = target @ left[:, :rank] / values[:rank]
    return right[:count], right[:count], squares, slopes


def partial_least_squares(
    columns: np.ndarray, target: np.ndarray, count: int
) -> tuple[np.ndarray, ...]:
    """Each score is the direction of greatest covariance with what is left of the response.

    The predictors are never deflated (Dayal and MacGregor 1997).
    """
    projections, loadings = np.zeros((2, count, len(columns)))
    squares, slopes = np.zeros((2, count))
    floor = _NEGLIGIBLE**2 * np.vdot(columns, columns)
    left_over = target
    directions = np.zeros((count, len(columns)))
    for k in range(count):
        weights = columns @ left_over
        weights -= directions[:k] @ weights @ directions[:k]  # only rounding makes this nonzero
        if not (length := np.sqrt(weights @ weights)):
            break
        directions[k] = weights / length
        projection = directions[k] - loadings[:k] @ directions[k] @ projections[:k]
        score = projection @ columns
        if (square := score @ score) <= floor:
            break
        projections[k], loadings[k] = projection, columns @ score / square
        squares[k], slopes[k] = square, score @ left_over / square
        left_over = left_over - slopes[k] * score
    return projections, loadings, squares, slopes


def regress_on(
    extract: Extract, matrix: np.ndarray, rows: int, count: int, scale: bool
) -> Components:
    """`matrix` is [1 X y] or its factor."""
    means = matrix[1:] @ matrix[0] / rows
    centred = matrix[1:] - means[:, None] * matrix[0]
    columns, target = centred[:-1], centred[-1]
    spreads = np.sqrt(np.einsum("ij,ij->i", columns, columns) / (rows - 1))
    is_constant = spreads <= 1e-13 * abs(means[:-1])
    if constants := np.count_nonzero(is_constant):
        if constants == len(columns):
            raise RpylmError("Every predictor is constant.")
        columns[is_constant], spreads[is_constant] = 0, 1
    if scale:
        columns /= spreads[:, None]
    else:
        spreads[:] = 1
    projections, loadings, squares, slopes = extract(columns, target, count)
    coefficients = np.zeros((count + 1, len(matrix) - 1))
    coefficients[1:, 1:] = (projections * slopes[:, None]).cumsum(axis=0) / spreads
    coefficients[:, 0] = means[-1] - coefficients[:, 1:] @ means[:-1]
    total = float(np.vdot(columns, columns))
    return Components(means[:-1], spreads, projections, loadings, squares, total, coefficients)
