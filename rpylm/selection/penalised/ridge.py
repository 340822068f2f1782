"""Ridge regression's path, in closed form. `columns` holds one predictor in each row."""

import numpy as np


def ridge_path(
    columns: np.ndarray, target: np.ndarray, l2: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Every solution at once, from one decomposition. One row for each penalty."""
    root = np.sqrt(l2)
    scaled = columns / root[:, None]
    if len(columns) > 2 * columns.shape[1]:
        squares, left = np.linalg.eigh(scaled.T @ scaled)
        kept = squares > 1e-13 * squares[-1]
        squares, left = squares[kept], left[:, kept]
        return (target @ left / (squares + penalties[:, None])) @ left.T @ scaled.T / root
    right, values, left = np.linalg.svd(scaled, full_matrices=False)
    kept = values > 1e-12 * values[0]
    shrunk = (left[kept] @ target) * values[kept] / (values[kept] ** 2 + penalties[:, None])
    return shrunk @ right[:, kept].T / root
