"""Rows with the same x are smoothed as one point, which has their total weight."""

from typing import NamedTuple

import numpy as np


class Ties(NamedTuple):
    x: np.ndarray  # one value for each group, in order
    groups: np.ndarray  # each row's

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, values, len(self.x))


def pooled(x: np.ndarray, tolerance: float | None = None) -> Ties:
    """Values are the same if they fall in one bin of that width. The first stands for them all."""
    if tolerance is None:
        lower, upper = np.quantile(x, [0.25, 0.75])
        tolerance = 1e-6 * float(upper - lower or np.ptp(x))
    keys = np.rint((x - x.mean()) / tolerance) if tolerance else x
    distinct, groups = np.unique(keys, return_inverse=True)
    firsts = np.empty(len(distinct))
    firsts[groups[::-1]] = x[::-1]
    return Ties(firsts, groups)
