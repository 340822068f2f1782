"""Histograms and box plots, with R's breaks and hinges."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, one_of, switch, whole_number
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, native, row_numbers
from rpylm.formula.data import Data
from rpylm.formula.language.terms import Formula
from rpylm.formula.values import Factor, Variable, as_factor
from rpylm.plots.canvas import INK, Axes, Where, current, name_places, panels
from rpylm.plots.marks import Style, line_style
from rpylm.plots.options import Window, fills, formula_frame, recycled
from rpylm.smoothers.curve import vector

_FILL = "#a6c4e0"
_FUZZ = 1e-7  # of a bin's width: a value this near a break is on it


def pretty(low: float, high: float, count: int) -> np.ndarray:
    """About `count` intervals over a range, each 1, 2 or 5 times a power of ten wide."""
    wanted = (high - low) / count
    if high == low:  # no range, so go by the value's size, which counts for less above ten
        size = abs(low) or 1
        if size > 10:
            size = 9 + size / 10
        wanted = 0.75 * size
    width = power = 10.0 ** math.floor(math.log10(wanted))
    for multiple, bias in ((2, 1.5), (5, 2.75), (10, 1.5)):  # R leans towards wider intervals
        if multiple * power - wanted < bias * (wanted - width):
            width = multiple * power
    first, last = math.floor(low / width + 1e-10), math.ceil(high / width - 1e-10)
    if first * width > low + 1e-10 * width:  # lost to rounding
        first -= 1
    if last * width < high - 1e-10 * width:
        last += 1
    if first == last:
        first, last = (first - 1, last) if first >= 0 else (first, last + 1)
    return np.arange(first, last + 1) * width


def _bin_count(values: np.ndarray, rule: str) -> int:
    rule = choose("breaks", rule.lower(), ("sturges", "scott", "fd", "freedman-diaconis"))
    if rule == "sturges":
        return math.ceil(math.log2(len(values)) + 1)
    low, high = np.quantile(values, [0.25, 0.75])
    spread = 2 * (high - low)
    if rule == "scott" or not spread:
        spread = 3.5 * values.std(ddof=1) if len(values) > 1 else 0
    return math.ceil(np.ptp(values) * len(values) ** (1 / 3) / spread) if spread else 1


def _bins(values: np.ndarray, breaks: Any, right: bool) -> tuple[np.ndarray, np.ndarray]:
    """The breaks, and the count between each two."""
    if isinstance(breaks, str):
        breaks = _bin_count(values, breaks)
    if np.ndim(breaks):
        edges = np.unique(np.asarray(breaks, dtype=float))
    else:
        edges = pretty(values.min(), values.max(), whole_number("breaks", breaks))
    if len(edges) < 2 or not np.isfinite(edges).all():
        raise RpylmError("breaks needs a number of bins, or at least two finite edges.")
    fuzz = _FUZZ * np.median(np.diff(edges))
    shifted = edges + (fuzz if right else -fuzz)
    shifted[[0, -1]] = edges[0] - fuzz, edges[-1] + fuzz
    counts = np.histogram(values, shifted)[0]
    if counts.sum() < len(values):
        raise RpylmError(f"breaks must span the values, {values.min():g} to {values.max():g}.")
    return edges, counts


def hist(
    x: ArrayLike,
    breaks: str | int | ArrayLike = "Sturges",
    freq: bool | None = None,
    probability: bool | None = None,
    *,
    prob: bool | None = None,
    right: bool = True,
    col: object = None,
    border: object = None,
    add: bool = False,
    ax: Where = None,
    **options: Any,
) -> Axes:
    """A histogram. `breaks` is the edges, about how many bins, or "Sturges", "Scott" or "FD".

    Bins include their right edge. Bars are densities if `freq=False` or the bins are unequal.
    `probability` (or `prob`) is the opposite of `freq`. `col` and `border` colour the bars, and
    `add` draws them on the current plot.

    >>> [int(bar.get_height()) for bar in hist(data("cars")["dist"]).patches]
    [10, 18, 11, 6, 4, 1]
    """
    values = vector("x", x)
    if not len(values := values[np.isfinite(values)]):
        raise RpylmError("x has no finite values to count.")
    edges, counts = _bins(values, breaks, switch("right", right))
    widths, density = np.diff(edges), one_of(probability=probability, prob=prob)
    one_of(freq=freq, probability=density)
    is_uneven = bool(np.ptp(widths) > _FUZZ * np.ptp(edges))
    freq = switch("freq", freq, default=not switch("probability", density, default=is_uneven))
    name = getattr(x, "name", None) or "x"
    labels = {}
    if not switch("add", add):
        height_name = "Frequency" if freq else "Density"
        labels = {"main": f"Histogram of {name}", "xlab": name, "ylab": height_name}
    window, style = Window.split(options, **labels)
    look = line_style(style, linewidth=0.8)
    look.update(color=fills(col, len(counts), _FILL), edgecolor=fills(border, len(counts), INK))
    ax = current(ax) if add else panels(1, ax)[0]
    heights = counts if freq else counts / (len(values) * widths)
    ax.bar(edges[:-1], heights, widths, align="edge", **look)
    ax.locator_params("y", integer=freq)
    return window.apply(ax)


def _box(values: np.ndarray, reach: float) -> Style:
    """Tukey's hinges are the medians of the two halves, each with the middle value if any."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        names = ("q1", "med", "q3", "whislo", "whishi", "cilo", "cihi")
        return {"fliers": [], **dict.fromkeys(names, np.nan)}
    half = (len(values) + 1) // 2
    low, middle, high = np.median(values[:half]), np.median(values), np.median(values[-half:])
    room = reach * (high - low) if reach else np.inf
    is_near = (values >= low - room) & (values <= high + room)
    notch = 1.58 * (high - low) / math.sqrt(len(values))
    box: Style = {"q1": low, "med": middle, "q3": high, "fliers": values[~is_near]}
    box.update(whislo=values[is_near][0], whishi=values[is_near][-1])
    return box | {"cilo": middle - notch, "cihi": middle + notch}


def split(y: Variable, by: Sequence[Variable]) -> list[tuple[str, np.ndarray]]:
    """The name and values of each combination of levels, the first factor varying fastest."""
    values, factors = row_numbers("y", y), [as_factor(each) for each in reversed(by)]
    is_known = np.all([each.codes >= 0 for each in factors], axis=0)
    shape = [len(each.levels) for each in factors]
    cells = np.ravel_multi_index([each.codes[is_known] for each in factors], shape)
    ends = np.bincount(cells, minlength=math.prod(shape)).cumsum()
    names = (".".join(cell[::-1]) for cell in itertools.product(*(f.levels for f in factors)))
    return list(zip(names, np.split(values[is_known][np.argsort(cells)], ends[:-1])))


def draw_boxes(groups: list[tuple[str, np.ndarray]], options: Style) -> Axes:
    """Boxes at 1, 2, 3..., as in R."""
    window, style = Window.split(options)
    names = style.pop("names", [name for name, _ in groups])
    if np.size(names) != len(groups):
        raise RpylmError(f"names needs one name for each of the {len(groups)} boxes.")
    if (reach := style.pop("range", 1.5)) < 0:
        raise RpylmError("range can't be negative. Use 0 for whiskers that reach the extremes.")
    boxes = [_box(values, reach) for _, values in groups]
    faces = fills(style.pop("col", None), len(boxes), _FILL)
    borders = fills(style.pop("border", None), len(boxes), INK)
    is_flat = switch("horizontal", style.pop("horizontal", None))
    look: Style = {"patch_artist": True, "widths": 0.6}
    look["shownotches"] = switch("notch", style.pop("notch", None))
    look["showfliers"] = switch("outline", style.pop("outline", None), default=True)
    where = style.pop("ax", None)
    styles = [line_style(each) for each in recycled(style, len(boxes))]
    (ax,) = panels(1, where)
    if "orientation" in inspect.signature(ax.bxp).parameters:  # from Matplotlib 3.10
        look["orientation"] = "horizontal" if is_flat else "vertical"
    else:
        look["vert"] = not is_flat
    for place, (box, face, border, own) in enumerate(zip(boxes, faces, borders, styles), 1):
        line = {name: own[name] for name in ("linewidth", "linestyle", "alpha") if name in own}
        look["boxprops"] = {"facecolor": face, "edgecolor": border} | line
        look["whiskerprops"] = look["capprops"] = {"color": border} | line
        look["medianprops"] = {"color": border, "linewidth": 2, "solid_capstyle": "butt"}
        look["flierprops"] = {"markeredgecolor": border, "markersize": 4} | own | {"linestyle": ""}
        ax.bxp([box], [place], manage_ticks=False, **look)
    name_places(ax, "y" if is_flat else "x", np.ravel(names).tolist(), first=1)
    if is_flat:  # in R, ylim is that of the values whichever way they run
        window.xlim, window.ylim = window.ylim, window.xlim
    return window.apply(ax)


def _sample(name: object, values: object) -> tuple[str, np.ndarray]:
    return str(name), row_numbers(str(name), codes_of(values))


def _samples(x: Any, more: tuple[object, ...]) -> list[tuple[str, np.ndarray]]:
    """The name and values of each vector, column or item."""
    x = native(x)
    if more:
        x = (x, *more)
    elif isinstance(x, Mapping | pd.DataFrame):
        return [_sample(name, each) for name, each in x.items()]
    elif not (isinstance(x, list | tuple) and len(x) and np.ndim(x[0])):  # not a list of vectors
        x = np.transpose(x) if np.ndim(x) == 2 else [x]
    return [_sample(getattr(each, "name", None) or i, each) for i, each in enumerate(x, 1)]


def codes_of(column: object) -> Any:
    """As in R, a factor among the columns of a table is drawn as 1, 2, 3..."""
    values = from_python(column)
    if not isinstance(values, Factor):
        return values
    first = 0 if values.kind == "logical" else 1
    return values.sorted().lookup(range(first, first + len(values.levels)), np.nan)


def boxplot(x: ArrayLike | Formula | Data, *more: ArrayLike | Data, **options: Any) -> Axes:
    """Box plots of `"y ~ group"` and its data, of several vectors, or of a table's columns.

    Takes R's `names`, `range`, `notch`, `outline`, `horizontal`, `col` and `border`, and the
    options of `plot`. A formula takes `data=`, `subset=` and `env=`.

    >>> ax = boxplot("weight ~ group", data("PlantGrowth"), col="lightblue")
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['ctrl', 'trt1', 'trt2']
    """
    if not isinstance(x, str | Formula):
        return draw_boxes(_samples(x, more), options)
    data: Any = more[0] if more else None
    frame, options = formula_frame(x, data, options)
    if len(more) > 1 or not (labels := frame.formula.predictors):
        raise RpylmError('boxplot() takes a formula with groups, as in boxplot("y ~ g", data).')
    axis_names = ("ylab", "xlab") if options.get("horizontal") else ("xlab", "ylab")
    titles = dict(zip(axis_names, (" : ".join(labels), frame.formula.response)))
    groups = split(frame.response, [frame.variables[label] for label in labels])
    return draw_boxes(groups, titles | options)
