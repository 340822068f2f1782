"""Ranks, and the exact distributions of statistics made from them when nothing is tied.

A distribution is an array of the chances of 0, 1, 2 and so on.
"""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from rpylm.errors import RpylmError, warn


def ranked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks from 1, shared evenly by equal values, and the size of each set of ties."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = counts.cumsum() - (counts - 1) / 2
    return middles[position], counts[counts > 1].astype(float)


def can_be_exact(is_wanted: bool, is_tied: bool) -> bool:
    if is_wanted and is_tied:
        warn("With ties the p-value can't be exact. Pass exact=False to accept the approximation.")
    return is_wanted and not is_tied


def tails(chances: np.ndarray, statistic: float) -> tuple[float, float]:
    """The chances of a value as low, and as high."""
    seen = round(statistic)
    return float(chances[: seen + 1].sum()), float(chances[seen:].sum())


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise RpylmError("There are too many values for an exact p-value. Pass exact=False.")


def signed_rank_chances(n: int) -> np.ndarray:
    """Each rank joins the sum on the toss of a coin."""
    _check_size(n, 1100)
    chances = np.zeros(n * (n + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, n + 1):
        reached = chances[: rank * (rank + 1) // 2 + 1]
        reached[rank:] += reached[:-rank]
        reached *= 0.5
    return chances


@lru_cache(maxsize=16)
def rank_sum_chances(m: int, n: int) -> np.ndarray:
    """The counts are the coefficients of the product of (1 - q^(n + i)) / (1 - q^i), i = 1 to m.

    They are held as Python's integers, since floats would lose them to cancellation.
    """
    m, n = sorted((m, n))
    _check_size(m * m * n, 10**8)
    counts = np.zeros(m * n // 2 + 1, dtype=object)  # the upper half is the mirror image
    counts[0] = 1
    for i in range(1, m + 1):
        reached = counts[: i * n + 1]
        reached[n + i :] = reached[n + i :] - reached[: -(n + i)]
        for start in range(i):
            reached[start::i] = reached[start::i].cumsum()
    lower = (counts / math.comb(m + n, m)).astype(float)
    return np.concatenate([lower, lower[: m * n + 1 - len(lower)][::-1]])


def concordance_chances(n: int) -> np.ndarray:
    """The kth value is as likely to exceed any number of the earlier ones, from 0 to k - 1."""
    _check_size(n, 500)
    chances = np.ones(1)
    for k in range(2, n + 1):
        chances = np.convolve(chances, np.full(k, 1 / k))
    return chances


@lru_cache
def squared_difference_chances(n: int) -> np.ndarray:
    """Spearman's S. Ranks are dealt to one place at a time, with counts for each set dealt."""
    size = (n**3 - n) // 3 + 1
    ways = {frozenset[int](): np.eye(1, size)[0]}
    for place in range(n):
        extended: dict[frozenset[int], np.ndarray] = defaultdict(lambda: np.zeros(size))
        for dealt, counts in ways.items():
            for rank in set(range(n)) - dealt:
                step = (rank - place) ** 2
                extended[dealt | {rank}][step:] += counts[: size - step]
        ways = extended
    return ways[frozenset(range(n))] / math.factorial(n)
