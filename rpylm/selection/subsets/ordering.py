"""The whole course of a greedy search at once, without rotating a factor at every step.

Either direction takes one vector at a time, and projects it out of the rest and of a target.
Forward, the vectors are the columns and the largest effect goes next. Backward, they are the rows
of the factor's inverse and the smallest does. Cross-products guess the order; one QR checks it.
"""

import numpy as np

from rpylm.linalg.factor import triangle_of


def sums_from(values: np.ndarray) -> np.ndarray:
    """Each row plus all those below it."""
    return values[::-1].cumsum(axis=0)[::-1]


def _guessed_order(vectors: np.ndarray, target: np.ndarray, steps: int, sign: int) -> list[int]:
    """Cholesky's method, pivoting on the effects. The columns never taken come last."""
    crossed, products = vectors.T @ vectors, target @ vectors
    squares = crossed.diagonal().copy()  # of what is left of each column
    factor, handicaps = np.zeros(crossed.shape), np.zeros(len(crossed))
    order = []
    for step in range(steps):
        best = int((sign * products**2 / squares - handicaps).argmax())
        order.append(best)
        row = (crossed[best] - factor[:step, best] @ factor[:step]) / squares[best] ** 0.5
        factor[step] = row
        products -= row * (products[best] / row[best])
        squares -= row**2
        squares[best] = handicaps[best] = np.inf  # so that it isn't taken again
    return order + np.flatnonzero(handicaps == 0).tolist()


def greedy_order(
    vectors: np.ndarray, target: np.ndarray, steps: int, sign: int, count: int = 1
) -> tuple[list[int], np.ndarray]:
    """The order of the columns, and the RSS from taking each (in that order) at each step.

    `sign` is 1 to take the largest effect, and -1 the smallest.
    The order is empty if rounding might decide it, or the `count` best choices at any step.
    """
    order = _guessed_order(vectors, target, steps, sign)
    triangle = triangle_of(np.vstack([vectors.T[order], target]).T)
    columns, effects = triangle[:, :-1], triangle[:, -1:]
    with np.errstate(invalid="ignore"):  # a column already taken gives NaN, which sorts last
        gains = (sums_from(columns * effects) ** 2 / sums_from(columns**2))[:steps]
    losses = -sign * np.sqrt(gains)
    least = np.sort(losses)[:, : count + 1]
    is_tied = (np.diff(least) <= 1e-9 * np.linalg.norm(target)).any()
    if is_tied or (least[:, 0] != losses.diagonal()).any():
        order = []
    # Measured from the best choice, the RSS keeps its digits where nearly all is explained.
    left_over = np.append(sums_from(effects[1:, 0] ** 2), 0)[:steps]
    return order, left_over[:, None] + (gains.diagonal()[:, None] - gains)
