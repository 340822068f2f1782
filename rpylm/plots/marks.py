"""The points, lines and labels that plots share, and R's names for their styles."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.plots.canvas import BLUE, GREY, INK, RED, Axes, literal

Style = dict[str, Any]
DASHED: Style = {"color": GREY, "linestyle": "--", "linewidth": 1}
PALETTE = (BLUE, RED, "#2e8b57", "#e08a00", "#7b4fa3", "#28b4c8", "#8c564b", "#d6609a", INK, GREY)
_R_STYLES = {"col": "color", "lwd": "lw", "lty": "ls", "pch": "marker", "cex": "ms"}
_R_NUMBERED: dict[str, Sequence[str]] = {  # what R's codes stand for, from 0
    "col": ("none", INK, RED, "#2e8b57", BLUE, "#28b4c8", "#b0309c", "#e0b000", GREY),
    "lty": ("", "-", "--", ":", "-."),
    "pch": "so^+xDvX*dP*sXsso^Do.osD^v",
}


def line_style(style: Style, **defaults: Any) -> Style:
    """Matplotlib's keywords, from its own or from R's col, lwd, lty, pch and cex."""
    from matplotlib import cbook, lines

    renamed = {}
    for name, value in style.items():
        if name in _R_NUMBERED and isinstance(value, int | np.integer):
            value = _R_NUMBERED[name][int(value) % len(_R_NUMBERED[name])]
        renamed[_R_STYLES.get(name, name)] = 5 * value if name == "cex" else value
    if len(renamed) < len(style):
        raise RpylmError(f"Two of {', '.join(style)} set the same thing. Give one of them.")
    try:
        renamed = cbook.normalize_kwargs(renamed, lines.Line2D)
        lines.Line2D([], [], **renamed)
    except (AttributeError, TypeError, ValueError) as error:
        raise RpylmError(f"Can't draw with these options: {error}") from None
    if renamed.get("marker") in ("+", "x"):
        defaults["markeredgewidth"] = 1
    return defaults | renamed


def points(ax: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """Smaller and fainter as they grow in number."""
    crowd = min(max(math.log10(max(len(x), 1)) - 2, 0), 3)
    look: Style = {"color": BLUE, "marker": "o", "linestyle": "", "markeredgewidth": 0}
    look.update(markersize=5 - 1.2 * crowd, alpha=0.65 - 0.15 * crowd, rasterized=len(x) > 5000)
    ax.plot(x, y, **line_style(style, **look))


def guide(ax: Axes, y: float = 0) -> None:
    ax.axhline(y, color=GREY, linestyle=":", linewidth=1, zorder=0)


def note(ax: Axes, text: object, at: tuple[float, float], shift: Any, **style: Any) -> None:
    """Small text, `shift` points away from a place."""
    look: Style = {"textcoords": "offset points", "va": "center", "fontsize": 8, "color": GREY}
    ax.annotate(literal(text), at, shift, annotation_clip=False, **look | style)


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
        look: Style = {"textcoords": "axes fraction", "ha": "left" if side > 0 else "right"}
        if level != height:  # a line leads from the label back to its point
            leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0}
            look["arrowprops"] = leader | {"relpos": ((1 - side) / 2, 0.5)}
        note(ax, names[i], (x[i], y[i]), (across + 0.02 * side, level), color=INK, **look)
