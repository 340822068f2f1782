"""Rows held as a SciPy sparse matrix. Only a block of them is ever written out in full."""

from collections.abc import Iterator

import numpy as np
import scipy

from rpylm.linalg.factor import block_size
from rpylm.linalg.rows import ALL, Chosen, Rows


class SparseRows(Rows):
    """A subclass may build each `sparse` block when it is asked for."""

    def __init__(self, values: "scipy.sparse.csr_array", intercept: bool) -> None:
        super().__init__(values.shape[0], values.shape[1], intercept)
        self._values = values

    def sparse(self, chosen: Chosen = ALL) -> "scipy.sparse.csr_array":
        """The chosen rows, one in each row."""
        return self._values if chosen is ALL else self._values[chosen]

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        self.sparse(chosen).T.toarray(out=block[: self.width])

    def on_rows(self, chosen: Chosen) -> Rows:
        return SparseRows(self.sparse(chosen), self.intercept)

    def products(self, slopes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        by_column = np.ascontiguousarray(slopes.T)
        step = block_size(slopes.size // self.width)
        self.check()
        for start in range(0, self.size, step):
            chosen = slice(start, min(start + step, self.size))
            yield chosen, (self.sparse(chosen) @ by_column).T

    def group_sums(self, groups: np.ndarray, weights: np.ndarray) -> Rows:
        members = scipy.sparse.csr_array((weights, (groups, np.arange(self.size))))
        return SparseRows(self._mixed(members), intercept=False)

    def _mixed(self, shares: "scipy.sparse.csr_array") -> "scipy.sparse.csr_array":
        return shares @ self._values


def sparse_design(values: "scipy.sparse.csr_array", intercept: bool) -> SparseRows:
    """The rows of these predictors, after a column of ones if there is an `intercept`."""
    if intercept:
        ones = scipy.sparse.csr_array(np.ones((values.shape[0], 1)))
        values = scipy.sparse.hstack([ones, values], format="csr")
    return SparseRows(values, intercept)
