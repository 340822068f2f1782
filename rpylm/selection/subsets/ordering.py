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


def greedy_order(
    vectors: np.ndarray, target: np.ndarray, steps: int, sign: int, count: int = 1
) -> tuple[list[int], np.ndarray]:
    """The order of the columns, and the RSS from taking each (in that order) at each step.

    `sign` is 1 to take the largest effect, and -1 the smallest.
    The order is empty if rounding might decide it, or the `count` best choices at any step.
    """
    crossed, products, order = vectors.T @ vectors, target @ vectors, []
    squares, rows, taken = crossed.diagonal().copy(), np.zeros_like(crossed), np.zeros(len(crossed))
    for step in range(steps):  # Cholesky's method, pivoting on the effects
        order.append(best := int((sign * products**2 / squares - taken).argmax()))
        rows[step] = row = (crossed[best] - rows[:step, best] @ rows[:step]) / squares[best] ** 0.5
        products -= row * (products[best] / row[best])
        squares -= row**2
        squares[best] = taken[best] = np.inf
    order += np.flatnonzero(taken == 0).tolist()
    triangle = triangle_of(np.vstack([vectors.T[order], target]).T)
    columns, effects = triangle[:, :-1], triangle[:, -1:]
    with np.errstate(invalid="ignore"):  # a column already taken gives NaN, which sorts last
        gains = (sums_from(columns * effects) ** 2 / sums_from(columns**2))[:steps]
    least = np.sort(losses := -sign * np.sqrt(gains))[:, : count + 1]
    is_tied = (np.diff(least) <= 1e-9 * np.linalg.norm(target)).any()
    if is_tied or (least[:, 0] != losses.diagonal()).any():
        order = []
    # Measured from the best choice, the RSS keeps its digits where nearly all is explained.
    left_over = sums_from(np.vstack([effects**2, 0]))[1 : steps + 1]
    return order, left_over + (gains.diagonal()[:, None] - gains)
