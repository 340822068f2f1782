"""The points, lines and labels that plots share, and R's names for their styles."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.plots.canvas import BLUE, GREY, INK, RED, Axes, literal

Style = dict[str, Any]
DASHED: Style = {"color": GREY, "linestyle": "--", "linewidth": 1}
PALETTE = (BLUE, RED, "#2e8b57", "#e08a00", "#7b4fa3", "#28b4c8", "#8c564b", "#d6609a", INK, GREY)
DATA = "data"  # the gid of the marks that col=, pch= and the like restyle
R_STYLES = {"col": "color", "lwd": "lw", "lty": "ls", "pch": "marker", "cex": "ms"}
_COLOURS = (INK, RED, "#2e8b57", BLUE, "#28b4c8", "#b0309c", "#e0b000", GREY)  # R's 1 to 8
_DASHES = {"solid": "-", "dashed": "--", "dotted": ":", "dotdash": "-."}
LINE_TYPES: Style = _DASHES | {"longdash": (0, (7, 3)), "twodash": (0, (2, 2, 6, 2))}
_SYMBOLS, _FIRST_FILLED = "so^+xDvX*dP*phsso^Do.osD^v", 15  # R's 0 to 25


@cache
def r_colours() -> dict[str, str]:
    """R's names, which are those of X11. A few, such as green, are not Matplotlib's colours."""
    words = Path(__file__).with_name("colours.txt").read_text("utf-8").split()
    return dict(zip(words[::2], words[1::2])) | {"transparent": "none"}


def _translated(name: str, value: Any) -> Any:
    """Matplotlib's value for one of R's."""
    from matplotlib.markers import MarkerStyle

    is_code = isinstance(value, int | float | np.number)
    if name == "cex":
        return 5 * value
    if name not in ("col", "lty", "pch"):
        return value
    if value is None or (is_code and np.isnan(value)):
        return "none"
    if name == "pch" and is_code:
        return _SYMBOLS[int(value) % len(_SYMBOLS)]
    if is_code:
        cycle = _COLOURS if name == "col" else list(LINE_TYPES.values())
        return cycle[(int(value) - 1) % len(cycle)] if value else "none"
    if not isinstance(value, str):
        return value
    if name == "col":
        return r_colours().get(value.lower().replace(" ", ""), value)
    if name == "lty":
        return "none" if value == "blank" else LINE_TYPES.get(value, value)
    return f"${value}$" if value.isalnum() and value not in MarkerStyle.markers else value


def line_style(style: Style, **defaults: Any) -> Style:
    """Matplotlib's keywords, from its own or from one value of R's col, lwd, lty, pch and cex."""
    from matplotlib import cbook, lines

    renamed = {R_STYLES.get(name, name): _translated(name, value) for name, value in style.items()}
    if len(renamed) < len(style):
        raise RpylmError(f"Two of {', '.join(style)} set the same thing. Give one of them.")
    try:
        renamed = cbook.normalize_kwargs(renamed, lines.Line2D)
        lines.Line2D([], [], **renamed)
    except (AttributeError, TypeError, ValueError) as error:
        raise RpylmError(f"Can't draw with these options: {error}") from None
    if style.get("pch") in range(_FIRST_FILLED) or renamed.get("marker") in ("+", "x"):
        defaults.update(markeredgewidth=1, markerfacecolor="none")
    return defaults | renamed


def point_style(count: int) -> Style:
    """Smaller and fainter as they grow in number."""
    crowd = min(max(math.log10(max(count, 1)) - 2, 0), 3)
    look: Style = {"color": BLUE, "marker": "o", "linestyle": "", "markeredgewidth": 0}
    look.update(markersize=5 - 1.2 * crowd, alpha=0.65 - 0.15 * crowd, rasterized=count > 5000)
    return look | {"gid": DATA}


def points(ax: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    ax.plot(x, y, **line_style(style, **point_style(len(x))))


def guide(ax: Axes, y: float = 0) -> None:
    ax.axhline(y, color=GREY, linestyle=":", linewidth=1, zorder=0)


def note(
    ax: Axes, text: object, at: tuple[float, float], shift: tuple[float, float], **style: Any
) -> None:
    """Small text, `shift` points away from a place."""
    look: Style = {"textcoords": "offset points", "va": "center", "fontsize": 8, "color": GREY}
    look["annotation_clip"] = False
    ax.annotate(literal(text), at, shift, **look | style)


def mark_best(ax: Axes, x: float, y: float, label: str | None = None) -> None:
    ax.plot([x], [y], "o", color=RED, markersize=12, markerfacecolor="none", markeredgewidth=1.8)
    if label:
        rise = 17 if y < sum(ax.get_ylim()) / 2 else -17
        note(ax, label, (x, y), (0, rise), ha="center", fontsize=10, color=RED)


def label_extremes(
    ax: Axes, x: np.ndarray, y: np.ndarray, sizes: np.ndarray, names: pd.Index, count: int
) -> None:
    """Name the rows of largest size, on the side with more room, and clear of each other."""
    largest = np.argsort(-np.nan_to_num(sizes, nan=-np.inf))[:count]
    chosen = largest[np.isfinite(y[largest])]
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    spots = {i: ((x[i] - left) / (right - left), (y[i] - bottom) / (top - bottom)) for i in chosen}
    taken: list[tuple[float, float]] = []
    for i in sorted(chosen, key=lambda i: -abs(spots[i][1] - 0.5)):
        across, height = spots[i]
        side = -1 if across > 0.5 else 1
        in_the_way = [h for a, h in spots.values() if 0 < (a - across) * side < 0.3]
        in_the_way += [h for a, h in taken if abs(a - across) < 0.35]
        level = height
        while any(abs(level - other) < 0.045 for other in in_the_way):
            level += -0.055 if height > 0.5 else 0.055
        taken.append((across, level))
        look: Style = {"textcoords": "data", "ha": "left" if side > 0 else "right"}
        if level != height:  # a line leads from the label back to its point
            leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0}
            look["arrowprops"] = leader | {"relpos": ((1 - side) / 2, 0.5)}
        place = x[i] + 0.02 * side * (right - left), bottom + level * (top - bottom)
        note(ax, names[i], (x[i], y[i]), place, color=INK, annotation_clip=True, **look)
