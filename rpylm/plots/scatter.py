"""`plot`, R's plain scatter plot, and the `lines`, `points` and `abline` that add to one."""

from __future__ import annotations

import inspect
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import whole_number
from rpylm.core.model import Model
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import (
    VECTORS,
    from_python,
    in_order_of,
    native,
    refuse_dask,
    row_numbers,
)
from rpylm.formula.data import Data
from rpylm.formula.design import INTERCEPT
from rpylm.formula.language.terms import Formula
from rpylm.formula.values import Factor, Variable, numeric
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.verbs import offering
from rpylm.plots import canvas
from rpylm.plots.canvas import RED, Axes, Drawn, Where, current, literal, panels
from rpylm.plots.distributions import draw_boxes, split
from rpylm.plots.marks import R_STYLES, Style, line_style
from rpylm.plots.options import Window, by_row, draw_marks, formula_frame, recycled, restyle
from rpylm.plots.pairs import pairs
from rpylm.smoothers.curve import Curve, first_index, in_order
from rpylm.smoothers.density import Density
from rpylm.smoothers.loess import loess
from rpylm.smoothers.smoother import Smoother

Names = tuple[object, object]  # of x and y
P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Plottable(Protocol[P, R]):
    def plot(self, *arguments: P.args, **options: P.kwargs) -> R: ...


def x_positions(ax: Axes, values: Variable) -> np.ndarray:
    """Where values go along the x axis; categories label it."""
    if not isinstance(values, Factor):
        return values if isinstance(values, np.ndarray) else numeric(values)[:, 0]
    values = values.sorted()
    canvas.name_places(ax, "x", values.levels)
    return values.lookup(range(len(values.levels)), np.nan)


def scatter(x: Variable, y: Variable, names: Names, ax: Where = None, **options: Any) -> Axes:
    """The options are R's type, those of a `Window`, and the style of the points."""
    window, style = Window.split(options, xlab=names[0], ylab=names[1])
    heights = row_numbers("y", y)
    (ax,) = panels(1, ax)
    draw_marks(ax, x_positions(ax, x), heights, style)
    return window.apply(ax)


def _along(smoother: Smoother) -> tuple[np.ndarray, np.ndarray]:
    """The fitted curve, in order of x."""
    if len(predictors := smoother._predictors()) != 1:
        raise RpylmError("Only a smoother of one predictor is a curve that can be drawn.")
    x, rows = np.unique(predictors[0], return_index=True)
    return x, smoother._means[rows]


def _coordinates(x: Any, y: Any, options: Style) -> tuple[Variable, Variable, Names, Style]:
    """x, y, their names and the options by row, from any of the ways to give points."""
    if isinstance(x, str | Formula):
        frame, options = formula_frame(x, y, options)
        if len(labels := frame.formula.predictors) != 1 or frame.offset is not None:
            raise RpylmError('This plot takes a formula with one predictor, such as "y ~ x".')
        names = labels[0], frame.formula.response
        return frame.variables[labels[0]], frame.response, names, options
    refuse_dask(x, "x")
    if y is not None:
        x, y = ([each] if np.isscalar(each) else each for each in (x, y))
    elif isinstance(x, Curve | Smoother):
        x, y = (x.x, x.y) if isinstance(x, Curve) else _along(x)
    elif np.ndim(x) == 2 and np.shape(x)[1] == 2:
        x, y = (column for _, column in pd.DataFrame(x).items())
    elif np.ndim(x) == 0:
        raise RpylmError("Give x and y, a formula or a smoother. For a straight fit, use abline().")
    else:
        # Row numbers that sorting has shuffled would put each value back where it came from.
        has_numbers = isinstance(x, pd.Series) and x.index.dtype.kind == "i"
        is_in_order = has_numbers and x.index.is_monotonic_increasing
        x, y = x.index.to_series() if is_in_order else np.arange(len(x)), x
    index = first_index(x, y)
    y = in_order_of(y, index, "y")
    if len(x) != len(y):
        raise RpylmError(f"x has {len(x)} values, but y has {len(y)}.")
    x_name, y_name = (getattr(each, "name", "") or "" for each in (x, y))
    return from_python(x), from_python(y), (x_name, y_name), by_row(options, index)


def _plot_data(x: Any, y: Any = None, type: str | None = None, **options: Any) -> Drawn:
    if isinstance(x, pd.DataFrame) and x.shape[1] > 2 and y is None:
        return pairs(x, type=type, **options)
    if isinstance(x, Density):
        type, options = type or "l", {"ylab": "Density"} | options
    x, y, names, options = _coordinates(x, y, options)
    if isinstance(x, Factor) and type is None:
        return draw_boxes(split(y, [x]), {"xlab": names[0], "ylab": names[1]} | options)
    return scatter(x, y, names, type=type, **options)


def _plot_result(result: Any, arguments: tuple[object, ...], options: Style) -> Drawn:
    """The result's own picture, then whichever of R's options its method leaves to us."""
    method = offering(result, "plot").plot
    window, options = Window.split(options)
    own = inspect.signature(method).parameters
    names = [name for name in options if name in R_STYLES and "style" not in own]
    style = {name: options.pop(name) for name in names}
    if isinstance(result, Model):
        style = by_row(style, result._frame)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in own.values())
    if not takes_any and (unknown := options.keys() - own.keys()):
        raise RpylmError(
            f"This plot has no argument {examples(unknown)}. It takes {', '.join(own)}, "
            "and R's titles, limits and styles."
        )
    picture = method(*arguments, **options)
    axes = canvas.page.latest if hasattr(picture, "savefig") else [picture]
    if style:
        restyle(axes, style)
    window.apply_to_all(axes)
    return picture


@overload
def plot(result: Plottable[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
@overload
def plot(result: pd.DataFrame, *arguments: object, **options: object) -> Drawn: ...
@overload
def plot(result: ArrayLike | Formula | Curve, *arguments: object, **options: object) -> Axes: ...
def plot(result: Any, *arguments: Any, **options: Any) -> Any:
    """Draw a result. Returns the axes, or the figure if there are several panels.

    For lm and glm, `which` picks from R's six diagnostics (default 1, 2, 3 and 5) and `id_n` is
    the number of extreme rows to label. Every plot takes `ax=`.

    `plot(x, y)` and `plot("y ~ x", data)` are scatter plots, or box plots if x is a factor, and
    `plot(data)` is `pairs(data)`. Plots take R's `type`, `pch`, `cex`, `col`, `lwd`, `lty`,
    `xlim`, `ylim`, `log`, `xlab`, `ylab` and `main`; those of data take Matplotlib's names too.
    Subset searches take `scale=` or `criterion=`, and glmnet takes `xvar=` and `label=`.

    >>> len(plot(lm("dist ~ speed", data("cars"))).axes)
    4
    """
    if isinstance(result := native(result), (str, Formula, Curve, *VECTORS)):
        return _plot_data(result, *arguments, **options)
    return _plot_result(result, arguments, options)


def _add(x: Any, y: Any, ax: Where, options: Style) -> Axes:
    x, y, _, style = _coordinates(x, y, options)
    ax = current(ax)
    if isinstance(x, Factor):  # each level goes where the plot already has it
        ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
        if all(literal(level) in ticks for level in x.used_levels()):
            x = x.lookup([ticks.get(literal(level), np.nan) for level in x.levels], np.nan)
    if "color" not in style and "c" not in style:
        style.setdefault("col", RED)
    draw_marks(ax, x_positions(ax, x), row_numbers("y", y), style)
    return ax


def lines(
    x: ArrayLike | Formula | Curve | Smoother,
    y: ArrayLike | Data | None = None,
    type: str = "l",
    *,
    ax: Where = None,
    **style: Any,
) -> Axes:
    """Join points on the current axes: x and y, a formula and its data, or a smoother's curve.

    A formula takes `data=`, `subset=` and `env=`. Points are joined in the order given. `type` is
    "l", or another of R's, such as "p" for points and "b" for both.

    >>> cars = data("cars")
    >>> ax = plot("dist ~ speed", cars)
    >>> len(lines(lowess(cars["speed"], cars["dist"]), col="steelblue3", lwd=2).lines)
    2
    """
    return _add(x, y, ax, style | {"type": type})


def points(
    x: ArrayLike | Formula | Curve | Smoother,
    y: ArrayLike | Data | None = None,
    type: str = "p",
    *,
    ax: Where = None,
    **style: Any,
) -> Axes:
    """Add points to the current axes, given as for `lines`.

    >>> ax = plot("dist ~ speed", data("cars"))
    >>> points(15, 43, pch=4, cex=2).lines[-1].get_marker()
    'x'
    """
    return _add(x, y, ax, style | {"type": type})


def scatter_smooth(
    x: ArrayLike | Formula,
    y: ArrayLike | Data | None = None,
    span: float = 2 / 3,
    degree: int = 1,
    family: str = "symmetric",
    *,
    evaluation: int = 50,
    lpars: Style | None = None,
    **options: Any,
) -> Axes:
    """`plot(x, y)` with a `loess` curve, which has `evaluation` points and the style `lpars`.

    >>> scatter_smooth("dist ~ speed", data("cars")).lines[1].get_ydata()[[0, -1]].round(1)
    array([ 5. , 84.4])
    """
    across, heights, names, options = _coordinates(x, y, options)
    pair = in_order(row_numbers("x", across), row_numbers("y", heights))
    fit = loess("y ~ x", {"x": pair.x, "y": pair.y}, span=span, degree=degree, family=family)
    grid = np.linspace(pair.x[0], pair.x[-1], whole_number("evaluation", evaluation, 2))
    ax = scatter(across, heights, names, **options)
    return lines(grid, fit.predict(grid).to_numpy(), ax=ax, **(lpars or {}))


def _straight_line(ax: Axes, a: float, b: float, style: Style) -> None:
    """As in R, a and b are on the scale of the axes: that of log10, where an axis is."""
    limits, has_data = ax.axis(), ax.has_data()
    # Anchored inside the view, and added so that the view stays as it is.
    if ax.get_xscale() == ax.get_yscale() == "linear":
        middle = (limits[0] + limits[1]) / 2
        ax.axline((middle, a + b * middle), slope=b, **style)
    else:
        across = ax.xaxis.get_transform().transform(np.array(limits[:2]))
        heights = ax.yaxis.get_transform().inverted().transform(a + b * across)
        ax.plot(limits[:2], heights, **style)
    if has_data:
        ax.axis(limits)


def _intercept_and_slope(a: Any, b: float | None) -> np.ndarray:
    if isinstance(a, LinearPredictor) and b is None:
        slopes = a.estimates().slopes.tolist()
        intercept = slopes.pop(0) if a.spec.formula.intercept else 0
        if len(slopes) > 1 or a._link.name != "identity":
            raise RpylmError("The fit is not one straight line. Use plot_fit() or termplot().")
        return np.array([intercept, slopes[0] if slopes else 0])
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
    ax, look = current(ax), {"color": RED, "linewidth": 1.6}
    if a is not None or b is not None or (h is None and v is None):
        a, b = _intercept_and_slope(a, b)
        _straight_line(ax, a, b, line_style(recycled(style, 1)[0], **look))
    for draw, given in ((ax.axhline, h), (ax.axvline, v)):
        places = () if given is None else np.atleast_1d(given)
        for place, own in zip(places, recycled(style, len(places))):
            draw(place, **line_style(own, **look))
    return ax
