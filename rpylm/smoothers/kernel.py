"""`ksmooth`: the Nadaraya-Watson estimate, a weighted mean of y around each point."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, refuse_unused, whole_number
from rpylm.errors import RpylmError
from rpylm.smoothers.curve import Curve, in_order, vector

_NORMAL_SD = 0.3706506  # per unit of bandwidth, which puts the kernel's quartiles at 0.25
_NORMAL_REACH = 4  # standard deviations
_TERMS = 24  # of the series for exp(t), which is then exact for |t| up to 2.25


def _window_sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each start and stop, the sum of that slice of the last axis."""
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=running[..., 1:])
    return running[..., stops] - running[..., starts]


def _normal_sums(
    x: np.ndarray, values: np.ndarray, points: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """Sums of `values` weighted by exp(-(x - point)^2 / 2), up to a factor for each point.

    Measured from a nearby centre, the weight is exp(-x^2 / 2) exp(x point) times that factor. Each
    term of the series for the second separates x from the point, so running sums serve all the
    points near the centre (Greengard and Strain, 1991).
    """
    _, firsts, groups = np.unique(np.floor(points), return_index=True, return_inverse=True)
    lasts = np.append(firsts[1:], len(points)) - 1
    centres, lengths = np.floor(points[firsts]) + 0.5, stops[lasts] - starts[firsts]
    # The rows within reach of each centre are laid end to end.
    shifts = np.cumsum(lengths) - lengths - starts[firsts]
    rows = np.arange(lengths.sum()) - np.repeat(shifts, lengths)
    x, points = x[rows] - np.repeat(centres, lengths), points - centres[groups]
    starts, stops = starts + shifts[groups], stops + shifts[groups]
    terms, powers = values[:, rows] * np.exp(-x * x / 2), np.ones(len(points))
    total = np.zeros((len(values), len(points)))
    for degree in range(1, _TERMS + 1):
        total += powers * _window_sums(terms, starts, stops)
        terms *= x
        powers *= points / degree
    return total


def ksmooth(
    x: ArrayLike | pd.DataFrame,
    y: ArrayLike | None = None,
    kernel: str = "box",
    bandwidth: float = 0.5,
    range_x: ArrayLike | None = None,
    n_points: int | None = None,
    x_points: ArrayLike | None = None,
) -> Curve:
    """Smooth by local means. The result has sorted `x`, and `y`, which is NaN where no row is near.

    `kernel` is "box" or "normal", scaled so that its quartiles are at plus and minus a quarter of
    `bandwidth`. The curve is found at `x_points`, or else at `n_points` (the number of rows, and at
    least 100) spread evenly over `range_x`.

    >>> ksmooth([1, 2, 3], [2, 4, 9], bandwidth=2, x_points=[1, 2, 9]).y.tolist()
    [3.0, 5.0, nan]
    """
    rows, kernel = in_order(x, y), choose("kernel", kernel, ("box", "normal"))
    if not 0 < bandwidth < math.inf:
        raise RpylmError(f"bandwidth must be a positive width, in the units of x; got {bandwidth}.")
    if x_points is None:
        ends = rows.x[[0, -1]] if range_x is None else vector("range_x", range_x)
        if len(ends) != 2:
            raise RpylmError("range_x must be two numbers: the first point and the last.")
        count = max(100, len(rows.x)) if n_points is None else whole_number("n_points", n_points)
        x_points = np.linspace(ends[0], ends[1], count)
    else:
        refuse_unused("with x_points=", range_x=range_x, n_points=n_points)
    points = np.sort(vector("x_points", x_points))
    if not (len(points) and np.isfinite(points).all()):
        raise RpylmError("x_points must be some finite numbers. Leave out the missing ones.")
    sd = _NORMAL_SD * bandwidth
    reach = bandwidth / 2 if kernel == "box" else _NORMAL_REACH * sd
    level = rows.y.mean()  # taken out, so that running sums stay small
    firsts = np.flatnonzero(np.diff(rows.x, prepend=-np.inf))  # rows with one x count together
    x, values = rows.x[firsts], np.add.reduceat([np.ones(len(rows.y)), rows.y - level], firsts, 1)
    starts, stops = x.searchsorted(points - reach), x.searchsorted(points + reach, "right")
    if kernel == "box":
        weights, sums = _window_sums(values, starts, stops)
    else:
        scaled_rows, scaled_points = (x - points[0]) / sd, (points - points[0]) / sd
        weights, sums = _normal_sums(scaled_rows, values, scaled_points, starts, stops)
    return Curve(points, level + sums / np.where(stops > starts, weights, np.nan))
