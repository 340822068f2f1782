"""`interaction_plot`: cell means, joined across one factor for each level of another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, in_order_of
from rpylm.formula.values import as_factor
from rpylm.plots.canvas import Axes, Where, clear_legend, literal, panels
from rpylm.plots.marks import PALETTE
from rpylm.plots.options import Window, draw_marks, recycled
from rpylm.plots.scatter import x_positions
from rpylm.smoothers.curve import vector


def interaction_plot(
    x_factor: ArrayLike,
    trace_factor: ArrayLike,
    response: ArrayLike,
    fun: Callable[[np.ndarray], float] = np.mean,
    type: str = "b",
    legend: bool = True,
    trace_label: str | None = None,
    *,
    ax: Where = None,
    **options: Any,
) -> Axes:
    """The mean `response` (or its `fun`) at each `x_factor`, with a line for each `trace_factor`.

    Lines that aren't parallel show an interaction. `col`, `lty` and `pch` have a value for each.
    `type` is "l" for lines, "p" for points or "b" for both. `trace_label` heads any `legend`.

    >>> teeth = data("ToothGrowth")
    >>> interaction_plot(teeth["dose"], teeth["supp"], teeth["len"]).get_ylabel()
    'mean of len'
    """
    given, index = (x_factor, trace_factor, response), getattr(x_factor, "index", None)
    if len({np.size(each) for each in given}) > 1:
        raise RpylmError("The two factors and the response need a value for every row.")
    names = [getattr(each, "name", None) or "" for each in given]
    along, traces = (as_factor(from_python(in_order_of(f, index, "A factor"))) for f in given[:2])
    values = vector("response", in_order_of(response, index, "response"))
    rows = pd.DataFrame({"x": along.codes, "trace": traces.codes, "y": values}).dropna()
    rows = rows[(rows["x"] >= 0) & (rows["trace"] >= 0)]
    if rows.empty:
        raise RpylmError("No row has both factors and the response.")
    cells = rows.groupby(["trace", "x"])["y"].agg(lambda y: fun(y.to_numpy())).unstack()
    summary = f"{getattr(fun, '__name__', 'summary')} of {names[2] or 'response'}"
    window, style = Window.split(options, xlab=names[0], ylab=summary)
    (ax,) = panels(1, ax)
    x_positions(ax, along)
    styles = recycled({"col": list(PALETTE)} | style, len(cells))
    for own, trace, means in zip(styles, cells.index.tolist(), cells.to_numpy()):
        look = {"type": type, "label": literal(traces.levels[trace]), **own}
        draw_marks(ax, cells.columns.to_numpy(float), means, look)
    window.apply(ax)
    if legend:
        clear_legend(ax, trace_label or names[1] or None)
    return ax
