"""R's graphical arguments: those that frame a plot, and those with a value for each mark."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, one_of
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.building import frame_of_arguments
from rpylm.formula.columns import VECTORS, from_python, in_order_of, native
from rpylm.formula.data import Data
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.values import Factor
from rpylm.plots.canvas import BLUE, Axes, Drawn, clear_legend, drawn, literal
from rpylm.plots.marks import DATA, LINE_TYPES, R_STYLES, Style, line_style, point_style, r_colours

_PADDING = 0.04  # of the range, at each end of an axis
_LINE: Style = {"linestyle": "-", "marker": "", "alpha": 1}
_LINE_ONLY: Style = {"marker": ""}
_POINTS_ONLY: Style = {"linestyle": ""}
_BOTH: Style = {"linestyle": "-", "alpha": 1}
_TYPES: dict[str, Style] = {"p": {}, "l": _LINE, "b": _BOTH, "o": _BOTH, "h": _LINE}
_TYPES["s"], _TYPES["S"] = _LINE | {"drawstyle": "steps-post"}, _LINE | {"drawstyle": "steps-pre"}
_TYPES["n"] = {"visible": False, "marker": ""}


def _padded(name: str, limits: object, is_log: bool) -> tuple[Any, Any]:
    ends = np.asarray(from_python(limits))
    if ends.shape != (2,) or (is_log and ends.min() <= 0):
        raise RpylmError(f"{name} needs two limits, both positive on a log axis; got {limits!r}.")
    if pd.isna(ends).any():  # an open end stays where the data put it
        return tuple(np.where(pd.isna(ends), np.array(None), ends))
    low, high = np.log(ends) if is_log else ends
    room = _PADDING * (high - low)
    return (np.exp(low - room), np.exp(high + room)) if is_log else (low - room, high + room)


def _plain_log_ticks(axis: Any) -> None:
    """10, 20, 50, 100 as in R, rather than powers of ten."""
    from matplotlib import ticker

    if np.ptp(np.log10(axis.get_view_interval())) < 3:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


@dataclass
class Window:
    """The titles, limits and scales of a plot. None leaves one as it is."""

    main: object = None
    xlab: object = None
    ylab: object = None
    xlim: object = None
    ylim: object = None
    log: str = ""
    las: int | None = None

    @classmethod
    def split(cls, options: Style, **defaults: Any) -> tuple["Window", Style]:
        """The window that the options ask for, and the rest of them."""
        names = {each.name for each in fields(cls)}
        given = {name: options[name] for name in names if options.get(name) is not None}
        window = cls(**defaults | given)
        if window.log not in ("", "x", "y", "xy", "yx"):
            raise RpylmError(f'log must be "x", "y" or "xy", not {window.log!r}.')
        if window.las not in (None, 0, 1, 2, 3):
            raise RpylmError(f"las must be 0, 1, 2 or 3, not {window.las!r}.")
        return window, {name: value for name, value in options.items() if name not in names}

    def apply(self, ax: Axes) -> Axes:
        for name, text in (("title", self.main), ("xlabel", self.xlab), ("ylabel", self.ylab)):
            if text is not None:
                ax.set(**{name: literal(text)})
        for axis, limits in (("x", self.xlim), ("y", self.ylim)):
            if axis in self.log:
                ax.set(**{f"{axis}scale": "log"})
            if limits is not None:
                ax.set(**{f"{axis}lim": _padded(f"{axis}lim", limits, axis in self.log)})
            if axis in self.log:
                _plain_log_ticks(getattr(ax, f"{axis}axis"))
        if self.las is not None:
            ax.tick_params("x", labelrotation=90 if self.las in (2, 3) else 0)
            ax.tick_params("y", labelrotation=90 if self.las in (0, 3) else 0)
        has_moved = self.log or self.xlim is not None or self.ylim is not None
        if has_moved and (key := ax.get_legend()):
            clear_legend(ax, key.get_title().get_text() or None)
        return ax

    def apply_to_all(self, axes: list[Axes]) -> None:
        """Several panels keep their own titles, under one for the figure."""
        if len(axes) > 1 and self.main is not None:
            axes[0].figure.suptitle(literal(self.main))
        for ax in axes:
            (replace(self, main=None) if len(axes) > 1 else self).apply(ax)


def _is_vector(name: str, value: object) -> bool:
    if isinstance(value, tuple) and name == "col":  # unless it is red, green and blue
        return not (len(value) in (3, 4) and any(isinstance(part, float) for part in value))
    return name in R_STYLES and isinstance(native(value), VECTORS)


def by_row(options: Style, rows: ModelFrame | pd.Index | None) -> Style:
    """The options, with each that has a value for every row cut down to the rows drawn."""
    index = rows.index if isinstance(rows, ModelFrame) else rows
    lined_up = dict(options)
    for name, value in options.items():
        if not _is_vector(name, value):
            continue
        if isinstance(value, pd.Series):  # coded first, so that a level keeps its style in a subset
            value = pd.Series(_values(name, value), value.index)
            lined_up[name] = in_order_of(value, index, name).tolist()
        elif isinstance(rows, ModelFrame) and len(value) == len(rows.data_index):
            lined_up[name] = _values(name, value)[rows.positions].tolist()
    return lined_up


def formula_frame(
    formula: str | Formula, data: Data | None, options: Style
) -> tuple[ModelFrame, Style]:
    """The rows to draw, and the options for them. A style may be the name of a column."""
    options = dict(options)
    data = one_of(y=data, data=options.pop("data", None))
    arguments = {"data": data, "subset": options.pop("subset", None)}
    frame = frame_of_arguments(as_formula(formula), arguments, Caller(options.pop("env", None)))
    for name in R_STYLES:
        column = options.get(name)
        if isinstance(column, str) and isinstance(data, pd.DataFrame) and column in data:
            options[name] = data[column].array
    return frame, by_row(options, frame)


def _names_styles(name: str, values: Any, levels: tuple[str, ...]) -> bool:
    """Whether text, such as "red", names styles. Otherwise it names groups."""
    if isinstance(values, list | tuple):  # typed out, so Matplotlib's short names count too
        try:
            return all(line_style({name: value}) for value in set(values))
        except RpylmError:
            return len(set(values)) == len(values)  # a misspelt name, to be refused
    if name == "col":
        return all(text.lower() in r_colours() or text.startswith("#") for text in levels)
    if name == "lty":
        return set(levels) <= LINE_TYPES.keys()
    return all(len(text) == 1 for text in levels)


def _values(name: str, values: Any) -> np.ndarray:
    """A vector of styles. As in R, the levels of a factor stand for the codes 1, 2, 3..."""
    if not len(values):
        raise RpylmError(f"{name} has no values.")
    coded = from_python(values)
    if not isinstance(coded, Factor):
        return np.asarray(coded)
    if coded.kind == "text" and _names_styles(name, values, coded.levels):
        return np.array(list(values), dtype=object)
    return coded.sorted().lookup(range(1, len(coded.levels) + 1), np.nan)


def _table(style: Style, count: int) -> pd.DataFrame:
    """A column for each style that varies, repeated as R does to fill `count` rows."""
    varying = {name: value for name, value in style.items() if _is_vector(name, value)}
    columns = {name: np.resize(_values(name, value), count) for name, value in varying.items()}
    return pd.DataFrame(columns, pd.RangeIndex(count))


def recycled(style: Style, count: int) -> list[Style]:
    """The style of each of a few marks."""
    table = _table(style, count)
    return [style | {name: table[name][row] for name in map(str, table)} for row in range(count)]


def fills(col: object, count: int, default: str = BLUE) -> list[Any]:
    """The colour of each bar or box."""
    style = {} if col is None else {"col": col}
    return [line_style(each, color=default)["color"] for each in recycled(style, count)]


def draw_marks(ax: Axes, x: np.ndarray, y: np.ndarray, options: Style) -> None:
    """Points or lines of R's `type`, in one Matplotlib line for each distinct style."""
    style = {name: value for name, value in options.items() if value is not None}
    kind = choose("type", style.pop("type", "p"), _TYPES)
    look = point_style(len(x)) | _TYPES[kind]
    if kind not in "ph":  # a line has one style: the first
        joined = line_style(recycled(style, 1)[0], **look)
        if kind not in "bo" or _table(style, 1).empty:
            ax.plot(x, y, **joined)
            return
        ax.plot(x, y, **joined | _LINE_ONLY)
    table = _table(style, len(x))
    groups: Any = [np.arange(len(x))]
    if not table.empty:
        groups = table.groupby(list(table), dropna=False, sort=False).indices.values()
    for rows in groups:
        own = line_style(style | {name: table[name][rows[0]] for name in map(str, table)}, **look)
        if kind == "h":  # up from zero to each point, then a gap
            spikes = np.column_stack([np.zeros(len(rows)), y[rows], np.full(len(rows), np.nan)])
            ax.plot(np.repeat(x[rows], 3), spikes.ravel(), **own)
        elif kind == "p" and "lty" not in style:  # Matplotlib's linestyle= may still join them
            ax.plot(x[rows], y[rows], **own)
        else:
            ax.plot(x[rows], y[rows], **own | _POINTS_ONLY)


def restyle(axes: list[Axes], style: Style) -> None:
    """Give R's styles to the data in a finished picture: by point, or else by curve."""
    from matplotlib.lines import Line2D

    found = [[each for each in ax.get_children() if each.get_gid() == DATA] for ax in axes]
    if not any(found):
        raise RpylmError(f"This plot has no marks for {', '.join(style)} to change. Leave it out.")
    for ax, marks in zip(axes, found):
        for mark, own in zip(marks, recycled(style, len(marks))):
            if not isinstance(mark, Line2D):
                look = line_style(own)
                mark.set(**{name: look[name] for name in ("color", "linewidth") if name in look})
            elif mark.get_linestyle() == "None":
                x, y = np.asarray(mark.get_xydata()).T
                mark.remove()
                draw_marks(ax, x, y, style)
            else:
                mark.set(**line_style(own))


def finished(axes: list[Axes], options: Style, frame: ModelFrame) -> Drawn:
    """A picture of a model's rows, with R's titles, limits and styles applied."""
    window, style = Window.split(options)
    if style:
        restyle(axes, by_row(style, frame))
    window.apply_to_all(axes)
    return drawn(axes)
