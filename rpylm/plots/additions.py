"""What R adds to a plot besides points and lines: bands, segments, labels and functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import switch, whole_number
from rpylm.errors import RpylmError
from rpylm.formula.columns import in_order_of, refuse_dask
from rpylm.plots.canvas import INK, Axes, Where, current
from rpylm.plots.marks import Style, line_style, note
from rpylm.plots.options import by_row, recycled
from rpylm.plots.scatter import lines, scatter
from rpylm.smoothers.curve import first_index, vector

# R's pos: the shift in points, and the horizontal and vertical alignment.
_SIDES = {
    None: ((0, 0), "center", "center"),
    1: ((0, -5), "center", "top"),
    2: ((-5, 0), "right", "center"),
    3: ((0, 5), "center", "bottom"),
    4: ((5, 0), "left", "center"),
}


def _lined_up(style: Style, **given: ArrayLike) -> tuple[list[np.ndarray], Style]:
    """Vectors of one length, and their styles. Series go by label, and one value is repeated."""
    index = first_index(*given.values())
    columns = [np.atleast_1d(in_order_of(each, index, name)) for name, each in given.items()]
    if len({len(column) for column in columns} - {1}) > 1:
        raise RpylmError(f"{', '.join(given)} must be of one length, or single values.")
    return list(np.broadcast_arrays(*columns)), by_row(style, index)


def matlines(x: ArrayLike, y: ArrayLike, *, ax: Where = None, **style: Any) -> Axes:
    """Add a line for each column of y, such as a fit and its interval. Styles go by column.

    >>> cars = data("cars")
    >>> band = predict(lm("dist ~ speed", cars), cars, interval="confidence")
    >>> len(matlines(cars["speed"], band, lty=[1, 2, 2], ax=plot("dist ~ speed", cars)).lines)
    4
    """
    refuse_dask(y, "y")
    table, ax = pd.DataFrame(y), current(ax)  # type: ignore[arg-type]
    style = {"col": [1, 2, 3, 4, 5, 6], "lty": [1, 2, 3, 4, 5]} | style
    has_labels = isinstance(y, pd.DataFrame | pd.Series)
    for (_, column), own in zip(table.items(), recycled(style, table.shape[1])):
        lines(x, column if has_labels else column.to_numpy(), ax=ax, **own)
    return ax


def segments(
    x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, *, ax: Where = None, **style: Any
) -> Axes:
    """Add a line from each (x0, y0) to its (x1, y1), as from fitted to observed values.

    >>> segments(10, 0, 10, 50, ax=plot("dist ~ speed", data("cars"))).lines[-1].get_ydata()[:2]
    array([ 0., 50.])
    """
    columns, style = _lined_up(style, x0=x0, y0=y0, x1=x1, y1=y1)
    ends = np.column_stack([vector("The ends", column) for column in columns])
    ax = current(ax)
    rows_by_style: dict[str, tuple[Style, list[int]]] = {}
    for row, own in enumerate(recycled(style, len(ends))):
        rows_by_style.setdefault(repr(own), (own, []))[1].append(row)
    for own, rows in rows_by_style.values():
        gaps = np.full(len(rows), np.nan)
        x, y = (np.column_stack([ends[rows, axis::2], gaps]).ravel() for axis in (0, 1))
        lines(x, y, ax=ax, **own)
    return ax


def text(
    x: ArrayLike,
    y: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    pos: int | None = None,
    cex: float = 1,
    col: object = INK,
    ax: Where = None,
) -> Axes:
    """Write `labels` at the points, or below, left, above or right of them for `pos` 1 to 4.

    The labels are by default the index of x or y, or else positions from 0. `cex` scales them, and
    `col` colours them.

    >>> text(20, 100, "far", pos=4, ax=plot("dist ~ speed", data("cars"))).texts[0].get_text()
    'far'
    """
    if pos not in _SIDES:
        raise RpylmError(f"pos must be 1, 2, 3 or 4, not {pos!r}.")
    if labels is None:
        index = first_index(x, y)
        labels = np.arange(max(np.size(x), np.size(y))) if index is None else index
    (xs, ys, names), style = _lined_up({"col": col}, x=x, y=y, labels=labels)
    (shift, across, up), ax = _SIDES[pos], current(ax)
    look = {"ha": across, "va": up, "fontsize": 10 * cex, "annotation_clip": True}
    places = zip(vector("x", xs), vector("y", ys))
    for name, place, own in zip(names, places, recycled(style, len(names))):
        if not pd.isna(name):
            note(ax, name, place, shift, color=line_style(own)["color"], **look)
    return ax


def curve(
    expr: Callable[[np.ndarray], ArrayLike],
    from_: float | None = None,
    to: float | None = None,
    n: int = 101,
    add: bool = False,
    *,
    ax: Where = None,
    **style: Any,
) -> Axes:
    """Draw a function at `n` points: from 0 to 1, or with `add` across the current plot.

    >>> curve(lambda x: dnorm(x, sd=2), -6, 6).lines[0].get_xdata()[:2]
    array([-6.  , -5.88])
    """
    if not callable(expr):
        raise RpylmError("curve() takes a function, such as lambda x: dnorm(x, sd=2).")
    below = current(ax) if switch("add", add) else None
    low, high = below.get_xlim() if below else style.get("xlim", (0, 1))
    is_log = below.get_xscale() == "log" if below else "x" in style.get("log", "")
    spaced = np.geomspace if is_log else np.linspace
    x = spaced(low if from_ is None else from_, high if to is None else to, whole_number("n", n, 2))
    y = vector("expr(x)", expr(x))
    if len(y) != len(x):
        raise RpylmError(f"The function must give a value for each of the {len(x)} values of x.")
    if not below:
        return scatter(x, y, ("x", ""), ax, **{"type": "l"} | style)
    view = below.axis()
    lines(x, y, ax=below, **style).axis(view)
    return below
