"""R's plain scatter plot, and `abline`."""

from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose
from rpylm.formula.columns import from_python, in_order_of
from rpylm.formula.frame import row_numbers
from rpylm.formula.values import Factor, numeric
from rpylm.models.fit import Fit
from rpylm.models.generics import plot
from rpylm.models.linear import frame_and_call
from rpylm.plots.canvas import (
    RED,
    current,
    line_style,
    literal,
    panels,
    points,
    titles,
)

_PLOT_TYPES: dict[str, dict[str, Any]] = {
    "p": {},
    "l": {"linestyle": "-", "marker": "", "alpha": 1},
    "b": {"linestyle": "-", "alpha": 1},
    "o": {"linestyle": "-", "alpha": 1},
    "n": {"marker": ""},
}


def x_positions(ax: Any, values: Any) -> np.ndarray:
    """Where values go along the x axis; categories label it."""
    if not isinstance(values, Factor):
        return values if isinstance(values, np.ndarray) else numeric(values)[:, 0]
    values = values.sorted()
    crowded = sum(map(len, values.levels)) > 40
    ax.set_xticks(
        range(len(values.levels)),
        list(map(literal, values.levels)),
        **({"rotation": 30, "ha": "right"} if crowded else {}),
    )
    ax.set_xlim(-0.6, len(values.levels) - 0.4)
    return values.lookup(np.arange(len(values.levels), dtype=float).tolist(), np.nan)


def _scatter(
    x: Any,
    y: Any,
    names: tuple[Any, Any],
    ax: Any = None,
    main: str = "",
    xlab: Any = None,
    ylab: Any = None,
    xlim: Any = None,
    ylim: Any = None,
    type: str = "p",
    **style: Any,
) -> Any:
    (ax,) = panels(1, ax)
    style = _PLOT_TYPES[choose("type", type, _PLOT_TYPES)] | line_style(style)
    points(ax, x_positions(ax, x), row_numbers("y", y), **style)
    ax.set(**{name: ends for name, ends in (("xlim", xlim), ("ylim", ylim)) if ends is not None})
    return titles(ax, xlab or names[0], ylab or names[1], main)


@plot.register(pd.Series)
@plot.register(np.ndarray)
@plot.register(list)
@plot.register(range)
def _plot_vectors(x: Any, y: Any = None, **options: Any) -> Any:
    if y is None:
        has_numbers = isinstance(x, pd.Series) and x.index.dtype.kind == "i"
        x, y = x.index.to_series() if has_numbers else np.arange(len(x)), x
    y = in_order_of(y, getattr(x, "index", None), "y")
    if len(x) != len(y):
        raise RpylmError(f"x has {len(x)} values, but y has {len(y)}.")
    return _scatter(
        from_python(x),
        from_python(y),
        (getattr(x, "name", "") or "", getattr(y, "name", "") or ""),
        **options,
    )


@plot.register
def _plot_formula(formula: str, data: Any = None, **options: Any) -> Any:
    frame, _ = frame_and_call("plot", formula, {"data": data})
    if len(labels := frame.formula.predictors) != 1:
        raise RpylmError('plot() takes a formula with one predictor, such as "y ~ x".')
    return _scatter(
        frame.variables[labels[0]], frame.response, (labels[0], frame.formula.response), **options
    )


def abline(
    a: Any = None,
    b: float | None = None,
    h: Any = None,
    v: Any = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw a straight-line fit, the line `a + b x`, or lines at `h` or `v`, on the current axes.

    >>> cars = data("cars")
    >>> len(abline(lm("dist ~ speed", cars), ax=plot("dist ~ speed", cars), col="red").lines)
    2
    """
    ax = current(ax)
    style = line_style(style, color=RED, linewidth=1.6)
    if isinstance(a, Fit):
        slopes = [0.0] * (not a.design.intercept) + a.solution.slopes.tolist()
        if len(slopes) > 2 or a.family.link.name != "identity":
            raise RpylmError("The fit is not one straight line. For a curve, use plot_fit(fit).")
        a, b = [*slopes, 0.0][:2]
    elif b is None and np.shape(a) == (2,):
        a, b = a
    if a is not None:
        # Anchored inside the view, and added so that the view stays as it is.
        limits, has_data = ax.axis(), ax.has_data()
        middle = (limits[0] + limits[1]) / 2
        ax.axline((middle, a + (b or 0) * middle), slope=b or 0, **style)
        if has_data:
            ax.axis(limits)
    for draw, places in ((ax.axhline, h), (ax.axvline, v)):
        for place in () if places is None else np.atleast_1d(places):
            draw(place, **style)
    return ax
