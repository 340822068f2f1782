"""Centred, scaled predictors, dense or sparse, and the few products that the solvers need.

Slopes, and values for the observations, come in a row for each penalty.
"""

from typing import Self

import numpy as np
import scipy


class DenseColumns:
    """`values` has a predictor in each row."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.count, self.rows = values.shape
        self.work = self.count * self.rows  # of one product, in multiplications at BLAS's speed

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.values[chosen])

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self.values

    def against(self, residuals: np.ndarray) -> np.ndarray:
        return residuals @ self.values.T

    def squares(self, weights: np.ndarray) -> np.ndarray:
        return np.square(self.values) @ weights

    def gram(self, weights: np.ndarray) -> np.ndarray:
        weighted = self.values * np.sqrt(weights)
        return weighted @ weighted.T


class SparseColumns:
    """Each row of `values` less its entry of `means`. Subtracting would fill it, so products do."""

    def __init__(self, values: "scipy.sparse.csr_array", means: np.ndarray) -> None:
        self.values, self.means = values, means
        self.count, self.rows = values.shape
        self.work = 10 * values.nnz

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.values[chosen], self.means[chosen])

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return np.subtract((self.values.T @ slopes.T).T, (slopes @ self.means)[:, None], order="C")

    def against(self, residuals: np.ndarray) -> np.ndarray:
        return (self.values @ residuals.T).T - residuals.sum(axis=1)[:, None] * self.means

    def squares(self, weights: np.ndarray) -> np.ndarray:
        sums = self.values @ weights
        return self.values.power(2) @ weights - self.means * (2 * sums - self.means * weights.sum())

    def gram(self, weights: np.ndarray) -> np.ndarray:
        gram = (self.values @ scipy.sparse.diags_array(weights) @ self.values.T).toarray()
        crossed = np.outer(self.means, self.values @ weights - self.means * weights.sum() / 2)
        return gram - crossed - crossed.T


Columns = DenseColumns | SparseColumns


def sparse_spreads(
    values: "scipy.sparse.csr_array", means: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each row's weighted standard deviation: from its entries, and from its zeros."""
    counts = np.diff(values.indptr)
    owners, own_shares = np.repeat(np.arange(len(means)), counts), shares[values.indices]
    squares = np.bincount(owners, own_shares * (values.data - means[owners]) ** 2, len(means))
    of_zeros = np.where(counts < len(shares), 1 - np.bincount(owners, own_shares, len(means)), 0)
    return np.sqrt(squares + np.maximum(of_zeros, 0) * means**2)
