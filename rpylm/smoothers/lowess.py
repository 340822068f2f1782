"""`lowess`: Cleveland's (1979) robust locally weighted line.

At each point a line is fitted to the nearest rows, which weigh less the further off they are. That
is repeated with less weight, too, for rows that the last curve missed widely.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import whole_number
from rpylm.errors import RpylmError
from rpylm.smoothers.curve import Curve, in_order

Window = tuple[slice, np.ndarray]  # some rows, and their weights
_MOST_KEPT = 20_000_000  # weights held from one pass to the next


def bisquare(distances: np.ndarray) -> np.ndarray:
    """Weights for distances from 0 to 1, made flat at either end."""
    weights = (1 - distances**2) ** 2
    weights[distances <= 0.001] = 1
    weights[distances > 0.999] = 0
    return weights


def _tricube(x: np.ndarray, at: float, radius: float, out: np.ndarray | None) -> np.ndarray:
    """The same with cubes, for sorted x. It works in place, since most of the time goes here."""
    weights = np.subtract(x, at, out=out)
    weights *= 1 / (radius or 1)
    first, near = weights.searchsorted([-0.999, -0.001])
    beyond_near, stop = weights.searchsorted([0.001, 0.999], "right")
    weights[near:] *= -1
    weights *= np.square(weights)
    weights += 1
    weights *= np.square(weights)
    weights[:first], weights[near:beyond_near], weights[stop:] = 0, 1, 0
    return weights


def _anchors(x: np.ndarray, delta: float) -> np.ndarray:
    """The rows at which to fit: each is the furthest within `delta` of the last, or the next x."""
    rows = [0]
    while (at := x[rows[-1]]) < x[-1]:
        following, too_far = x.searchsorted([at, at + delta], "right")
        rows.append(max(following, too_far - 1))
    return np.array(rows)


def _windows(x: np.ndarray, points: np.ndarray, neighbours: int, keep: bool) -> Iterator[Window]:
    # A window slides right until the next row to enter is no nearer than the one that would leave.
    starts = np.searchsorted(x[:-neighbours] + x[neighbours:], 2 * points)
    radii = np.maximum(points - x[starts], x[starts + neighbours - 1] - points)
    stops = np.maximum(starts + neighbours, x.searchsorted(points, "right"))
    outputs: Iterable[np.ndarray | None] = itertools.repeat(None)
    if keep:  # one large array is much quicker to get than many small ones
        ends = np.cumsum(stops - starts)
        outputs = np.split(np.empty(ends[-1]), ends)
    for at, radius, start, stop, out in zip(points, radii, starts, stops, outputs):
        yield slice(start, stop), _tricube(x[start:stop], at, radius, out)


def _local_lines(
    x: np.ndarray, y: np.ndarray, trust: np.ndarray, anchors: np.ndarray, windows: Iterable[Window]
) -> np.ndarray:
    """Each line's height at its anchor, from five weighted sums. `x` has a range of 1."""
    products = np.array([trust, trust * x, trust * x * x, trust * y, trust * x * y])
    total, *sums = np.array([products[:, rows] @ weights for rows, weights in windows]).T
    mean_x, mean_xx, mean_y, mean_xy = np.array(sums) / np.where(total > 0, total, 1)
    spread = mean_xx - mean_x**2
    slopes = (mean_xy - mean_x * mean_y) / np.where(spread > 0.001**2, spread, np.inf)
    return np.where(total > 0, mean_y + slopes * (x[anchors] - mean_x), y[anchors])


def lowess(
    x: ArrayLike | pd.DataFrame,
    y: ArrayLike | None = None,
    f: float = 2 / 3,
    iter: int = 3,
    delta: float | None = None,
) -> Curve:
    """Smooth a scatter plot. The result has the sorted `x`, and the curve's `y` at each.

    `f` is the share of the rows in each local fit, and `iter` the number of passes that resist
    outliers. Points within `delta` of a fitted one (1% of the range of x) are interpolated.

    >>> lowess(data("cars")["speed"], data("cars")["dist"]).y[:3].round(2).tolist()
    [4.97, 4.97, 13.12]
    """
    points, passes = in_order(x, y), whole_number("iter", iter, least=0) + 1
    x, y, size = points.x, points.y, len(points.x)
    if not (f > 0 and (delta is None or delta >= 0)):
        raise RpylmError(f"f must be positive and delta not negative; got {f} and {delta}.")
    if size == 1:
        return points
    anchors = _anchors(x, 0.01 * (x[-1] - x[0]) if delta is None else delta)
    neighbours = max(2, int(min(size, f * size + 1e-7)))
    is_small = len(anchors) * neighbours <= _MOST_KEPT
    kept = list(_windows(x, x[anchors], neighbours, keep=True)) if is_small else None
    scaled, trust = (x - x[size // 2]) / (x[-1] - x[0] or 1), np.ones(size)
    for _ in range(passes):
        windows = kept or _windows(x, x[anchors], neighbours, keep=False)
        curve = np.interp(x, x[anchors], _local_lines(scaled, y, trust, anchors, windows))
        misses = abs(y - curve)
        limit = 6 * np.median(misses)
        if limit <= 1e-7 * misses.mean():
            break
        trust = bisquare(misses / limit)
    return Curve(x, curve)
