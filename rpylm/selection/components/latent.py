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
    explained: np.ndarray
    coefficients: np.ndarray  # of [1 X], in a row for each number of components from 0


def principal(columns: np.ndarray, target: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    left, values, right = np.linalg.svd(columns.T, full_matrices=False)
    values = np.where(values > _NEGLIGIBLE * values[0], values, 0)[:count]
    slopes = target @ left[:, :count] / np.where(values, values, np.inf)
    return right[:count], right[:count], values**2, slopes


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
    centred = matrix[1:] - np.outer(means, matrix[0])
    spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / (rows - 1))[:-1]
    varies = spreads > 1e-13 * abs(means[:-1])
    if not varies.any():
        raise RpylmError("Every predictor is constant.")
    spreads = np.where(varies, spreads, 1) if scale else np.ones(len(spreads))
    columns = centred[:-1] / spreads[:, None]
    columns[~varies] = 0
    projections, loadings, squares, slopes = extract(columns, centred[-1], count)
    explained = squares * (loadings * loadings).sum(axis=1) / np.vdot(columns, columns)
    coefficients = np.zeros((count + 1, len(matrix) - 1))
    coefficients[1:, 1:] = (projections * slopes[:, None]).cumsum(axis=0) / spreads
    coefficients[:, 0] = means[-1] - coefficients[:, 1:] @ means[:-1]
    return Components(means[:-1], spreads, projections, loadings, explained, coefficients)
