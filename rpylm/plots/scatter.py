"""`plot`, R's plain scatter plot, and `abline`."""

from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.building import frame_of_arguments
from rpylm.formula.columns import from_python, in_order_of, row_numbers
from rpylm.formula.data import Data
from rpylm.formula.design import INTERCEPT
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.formula.values import Factor, numeric
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.verbs import offering
from rpylm.plots.canvas import RED, Axes, Where, current, literal, panels, titles
from rpylm.plots.marks import Style, line_style, points

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Plottable(Protocol[P, R]):
    def plot(self, *arguments: P.args, **options: P.kwargs) -> R: ...


_JOINED: Style = {"linestyle": "-", "alpha": 1}
_HIDDEN: Style = {"marker": ""}
_PLOT_TYPES = {"p": {}, "l": _JOINED | _HIDDEN, "b": _JOINED, "o": _JOINED, "n": _HIDDEN}


def x_positions(ax: Axes, values: Any) -> np.ndarray:
    """Where values go along the x axis; categories label it."""
    if not isinstance(values, Factor):
        return values if isinstance(values, np.ndarray) else numeric(values)[:, 0]
    values = values.sorted()
    slant: Style = {"rotation": 30, "ha": "right"} if sum(map(len, values.levels)) > 40 else {}
    ax.set_xticks(range(len(values.levels)), list(map(literal, values.levels)), **slant)
    ax.set_xlim(-0.6, len(values.levels) - 0.4)
    return values.lookup(np.arange(len(values.levels), dtype=float).tolist(), np.nan)


def scatter(x: Any, y: Any, names: tuple[object, object], ax: Where = None, **options: Any) -> Axes:
    """The options are R's type, main, xlab, ylab, xlim and ylim, and the style of the points."""
    options = {name: value for name, value in options.items() if value is not None}
    labels = options.pop("xlab", names[0]), options.pop("ylab", names[1]), options.pop("main", "")
    limits = {name: options.pop(name) for name in ("xlim", "ylim") if name in options}
    kind = choose("type", options.pop("type", "p"), _PLOT_TYPES)
    style = _PLOT_TYPES[kind] | line_style(options)
    (ax,) = panels(1, ax)
    points(ax, x_positions(ax, x), row_numbers("y", y), **style)
    ax.set(**limits)
    return titles(ax, *labels)


def _plot_vectors(x: Any, y: Any = None, type: str = "p", **options: Any) -> Axes:
    if y is None:
        has_numbers = isinstance(x, pd.Series) and x.index.dtype.kind == "i"
        x, y = x.index.to_series() if has_numbers else np.arange(len(x)), x
    y = in_order_of(y, getattr(x, "index", None), "y")
    if len(x) != len(y):
        raise RpylmError(f"x has {len(x)} values, but y has {len(y)}.")
    names = getattr(x, "name", "") or "", getattr(y, "name", "") or ""
    return scatter(from_python(x), from_python(y), names, type=type, **options)


def _plot_formula(
    formula: str | Formula, data: Data | None = None, *, env: Env | None = None, **options: Any
) -> Axes:
    frame = frame_of_arguments(as_formula(formula), {"data": data}, Caller(env))
    if len(labels := frame.formula.predictors) != 1 or frame.offset is not None:
        raise RpylmError('plot() takes a formula with one predictor, such as "y ~ x".')
    names = labels[0], frame.formula.response
    return scatter(frame.variables[labels[0]], frame.response, names, **options)


@overload
def plot(result: "Plottable[P, R]", *arguments: P.args, **options: P.kwargs) -> R: ...
@overload
def plot(result: ArrayLike | Formula, *arguments: object, **options: object) -> Axes: ...
def plot(result: Any, *arguments: Any, **options: Any) -> Any:
    """Draw a result. Returns the axes, or the figure if there are several panels.

    For lm and glm, `which` picks from R's six diagnostics (default 1, 2, 3 and 5) and `id_n` is
    the number of extreme rows to label. Every plot takes `ax=`.

    `plot(x, y)` and `plot("y ~ x", data)` are scatter plots, with R's `type`, `pch`, `cex`, `col`,
    `lwd`, `lty`, `xlim`, `ylim`, `xlab`, `ylab` and `main`, or Matplotlib's line properties.
    Subset searches take `scale=` or `criterion=`, and glmnet takes `xvar=` and `label=`.

    >>> len(plot(lm("dist ~ speed", data("cars"))).axes)
    4
    """
    if isinstance(result, str | Formula):
        return _plot_formula(result, *arguments, **options)
    if isinstance(result, pd.Series | np.ndarray | list | range):
        return _plot_vectors(result, *arguments, **options)
    return offering(result, "plot").plot(*arguments, **options)


def _intercept_and_slope(a: Any, b: float | None) -> np.ndarray:
    if isinstance(a, LinearPredictor) and b is None:
        slopes = a.estimates().slopes.tolist()
        line = slopes if a.spec.formula.intercept else [0, *slopes]
        if len(line) > 2 or a._link.name != "identity":
            raise RpylmError("The fit is not one straight line. Use plot_fit() or termplot().")
        return np.array([*line, 0][:2])
    if isinstance(a, pd.Series) and a.index[-1] == INTERCEPT:
        a = a.iloc[::-1]
    pair = np.append(a, [] if b is None else b)
    if pair.shape != (2,) or pair.dtype.kind not in "fiu":
        raise RpylmError("abline() needs a fit, both an intercept a and a slope b, or h= or v=.")
    return pair


def abline(
    a: Any = None, b: Any = None, h: Any = None, v: Any = None, *, ax: Where = None, **style: Any
) -> Axes:
    """Draw a straight-line fit, the line `a + b x`, or lines at `h` or `v`, on the current axes.

    >>> cars = data("cars")
    >>> len(abline(lm("dist ~ speed", cars), ax=plot("dist ~ speed", cars), col="red").lines)
    2
    """
    style, ax = line_style(style, color=RED, linewidth=1.6), current(ax)
    if a is not None or b is not None or (h is None and v is None):
        a, b = _intercept_and_slope(a, b)
        # Anchored inside the view, and added so that the view stays as it is.
        limits, has_data = ax.axis(), ax.has_data()
        middle = (limits[0] + limits[1]) / 2
        ax.axline((middle, a + b * middle), slope=b, **style)
        if has_data:
            ax.axis(limits)
    for draw, places in ((ax.axhline, h), (ax.axvline, v)):
        for place in () if places is None else np.atleast_1d(places):
            draw(place, **style)
    return ax
