"""Whether a smooth term could be zero (Wood, Biometrika, 2013).

It is a Wald test on the term's leading directions, as many as its degrees of freedom. These are
not whole, so the last two directions count in part.
"""

import math

import numpy as np

from rpylm.probability.distributions import pchisq, pf


def _tail(statistic: np.ndarray | float, count: float, residual_df: float) -> np.ndarray:
    if residual_df == math.inf:
        return np.asarray(pchisq(np.asarray(statistic), count, lower_tail=False))
    return np.asarray(pf(np.asarray(statistic) / count, count, residual_df, lower_tail=False))


def _mixture_tail(statistic: float, whole: int, part: float, residual_df: float) -> float:
    """For a sum of `whole + 1` squared normals, of which the last two have other weights than 1.

    That is a plain sum of squares times an average of the weights, which depends only on the
    direction of the normals. So the plain tail is averaged over directions.
    """
    nodes, weights = np.polynomial.legendre.leggauss(40)
    grid, weights = (nodes + 1) / 2, weights / 2
    last_two = (1 + part + math.sqrt(1 - part**2) * np.cos(np.pi * grid)) / 2
    if whole == 1:
        return float(weights @ _tail(statistic / last_two, 2, residual_df))
    others = grid[:, None] ** 2  # the others' share of the sum of squares
    density = (whole - 1) * grid ** (whole - 2)
    tails = _tail(statistic / (others + (1 - others) * last_two), whole + 1, residual_df)
    return float(weights * density @ tails @ weights)


def smooth_test(
    effects: np.ndarray, root: np.ndarray, df: float, residual_df: float
) -> tuple[float, float]:
    """The statistic and p-value, for effects whose covariance is `root @ root.T`."""
    directions, spreads, _ = np.linalg.svd(root, full_matrices=False)
    directions *= np.where(directions[0] < 0, -1, 1)
    whole, part = max(int(df), 1), max(df, 1) % 1
    scores = effects @ directions[:, : whole + 1] / spreads[: whole + 1]
    if not part or whole >= len(spreads):
        statistic = float(scores[:whole] @ scores[:whole])
        return statistic, float(_tail(statistic, whole, residual_df))
    base = scores[:whole] @ scores[:whole] + part * scores[whole] ** 2
    cross = math.sqrt(2 * part * (1 - part)) * scores[whole - 1] * scores[whole]
    # The sign of the cross term is arbitrary, so the p-value is the mean of both.
    both = [_mixture_tail(base + sign * cross, whole, part, residual_df) for sign in (1, -1)]
    return float(base + cross), sum(both) / 2
