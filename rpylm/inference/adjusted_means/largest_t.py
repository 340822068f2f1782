"""The distribution of the largest of several correlated t statistics, in size.

The standardised errors are a direction times a length, and the squared length is a multiple of F.
So each direction gives an exact chance, and these are averaged over evenly spread directions
(Somerville, Computational Statistics & Data Analysis 25, 1997). SciPy's `multivariate_t` would
serve, but is wrong when one contrast is a combination of others.
"""

import numpy as np
import scipy

_LOG2_DIRECTIONS = 16


class LargestT:
    """Of estimates whose covariance is `roots @ roots.T`."""

    def __init__(self, roots: np.ndarray, df: float) -> None:
        unit_rows = roots / np.linalg.norm(roots, axis=1, keepdims=True)
        axes, lengths, _ = np.linalg.svd(unit_rows, full_matrices=False)
        self._rank, self._df = int((lengths > 1e-8).sum()), df
        uniform = scipy.stats.qmc.Sobol(self._rank, seed=0).random_base2(_LOG2_DIRECTIONS)
        directions = scipy.special.ndtri(uniform + 2.0**-32)  # so that none is 0 or a half
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        self._reaches = abs(directions @ (axes * lengths)[:, : self._rank].T).max(axis=1)

    def below(self, limit: float) -> float:
        ratios = (limit / self._reaches) ** 2 / self._rank
        return float(scipy.special.fdtr(self._rank, self._df, ratios).mean())

    def quantile(self, level: float) -> float:
        scheffe = np.sqrt(self._rank * scipy.special.fdtri(self._rank, self._df, level))
        return scipy.optimize.brentq(lambda t: self.below(t) - level, 0, 1.01 * scheffe, xtol=1e-6)
