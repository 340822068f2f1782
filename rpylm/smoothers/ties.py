"""Rows with the same x are smoothed as one point, which has their total weight."""

from typing import NamedTuple

import numpy as np


class Ties(NamedTuple):
    x: np.ndarray  # one value for each group, in order
    groups: np.ndarray  # each row's

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, values, len(self.x))


def pooled(x: np.ndarray, tolerance: float = 0) -> Ties:
    """Values are the same if they fall in one bin of that width. The first stands for them all."""
    keys = np.rint((x - x.mean()) / tolerance) if tolerance else x
    distinct, groups = np.unique(keys, return_inverse=True)
    firsts = np.empty(len(distinct))
    firsts[groups[::-1]] = x[::-1]
    return Ties(firsts, groups)


def usual_tolerance(x: np.ndarray) -> float:
    lower, upper = np.quantile(x, [0.25, 0.75])
    return 1e-6 * float(upper - lower or np.ptp(x))
