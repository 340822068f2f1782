"""Ridge regression along the principal axes. `columns` holds one predictor in each row.

A solution lies in the span of the observations, however many predictors there are (Hastie and
Tibshirani, 2004).
"""

from typing import NamedTuple

import numpy as np


class Axes(NamedTuple):
    """Orthonormal `scores` that span the columns. Their ridge weights are 1 / `squares`."""

    scores: np.ndarray
    squares: np.ndarray
    loadings: np.ndarray  # turn slopes on the scores into slopes on the columns


def principal_axes(columns: np.ndarray, l2: np.ndarray) -> Axes:
    root = np.sqrt(l2)
    scaled = columns / root[:, None]
    if len(columns) > 2 * columns.shape[1] and l2.max() < 1e4 * l2.min():
        squares, left = np.linalg.eigh(scaled.T @ scaled)
        kept = squares > 1e-13 * squares[-1]
        squares, scores = squares[kept], left.T[kept]
        return Axes(scores, squares, scores / squares[:, None] @ scaled.T / root)
    right, values, left = np.linalg.svd(scaled, full_matrices=False)
    rank = np.count_nonzero(values > 1e-12 * values[0])
    values = values[:rank]
    return Axes(left[:rank], values**2, (right[:, :rank] / values).T / root)


def ridge_path(
    columns: np.ndarray, target: np.ndarray, l2: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, in a row for each penalty, and the sum of squares that each row explains."""
    scores, squares, loadings = principal_axes(columns, l2)
    effects = scores @ target
    shares = squares / (squares + penalties[:, None])  # that are kept of each effect
    return shares @ (effects[:, None] * loadings), (shares * (2 - shares)) @ effects**2
