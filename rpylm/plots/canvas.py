"""Figures, axes and the marks that all the plots share."""

import io
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from rpylm.errors import RpylmError

BLUE, RED, GREY, INK = "#2166ac", "#c0392b", "#8c8c8c", "#222222"
_R_STYLES = {"col": "color", "lwd": "linewidth", "lty": "linestyle", "pch": "marker"}
_R_NUMBERED: dict[str, Sequence[str]] = {  # what R's codes stand for, from 0
    "col": ("none", INK, RED, "#2e8b57", BLUE, "#28b4c8", "#b0309c", "#e0b000", GREY),
    "lty": ("", "-", "--", ":", "-."),
    "pch": "so^+xDvX*dP*sXsso^Do.osD^v",
}


def literal(text: object) -> str:
    """Stop Matplotlib from reading a name such as `d$x ~ d$y` as mathematics."""
    return str(text).replace("$", r"\$")


def line_style(style: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """Matplotlib's keywords, from its own or from R's col, lwd and lty."""
    from matplotlib import cbook, lines

    renamed = {}
    for name, value in style.items():
        if name in _R_NUMBERED and isinstance(value, int):
            value = _R_NUMBERED[name][value % len(_R_NUMBERED[name])]
        renamed[_R_STYLES.get(name, name)] = value
    if "cex" in renamed:
        renamed["markersize"] = 5 * renamed.pop("cex")
    if renamed.get("marker") in ("+", "x"):
        renamed["markeredgewidth"] = 1
    return defaults | cbook.normalize_kwargs(renamed, lines.Line2D)


@cache
def _figure_class() -> Any:
    import matplotlib.figure
    import matplotlib.pyplot as plt

    class Panels(matplotlib.figure.Figure):
        def _ipython_display_(self) -> None:
            """A notebook would show a returned figure, then show it again when the cell ends."""
            from IPython.display import Image, display

            plt.close(self)
            self.savefig(picture := io.BytesIO(), format="png")
            display(Image(picture.getvalue()))

    return Panels


def panels(count: int, ax: Any = None, size: tuple[float, float] | None = None) -> list[Any]:
    """The caller's axes, or new ones in a grid."""
    import matplotlib.pyplot as plt

    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) < count:
            raise RpylmError(f"This plot has {count} panels, but ax= gives {len(given)}.")
        return given[:count]
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    size = size or ((6.4, 4.4) if count == 1 else (4.6 * columns, 3.6 * rows))
    special = {"FigureClass": _figure_class()} if count > 1 else {}
    figure = plt.figure(figsize=size, layout="constrained", **special)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def current(ax: Any) -> Any:
    import matplotlib.pyplot as plt

    return plt.gca() if ax is None else ax


def drawn(axes: Sequence[Any]) -> Any:
    """What a plot returns: its axes, or its figure if it has several."""
    return axes[0] if len(axes) == 1 else axes[0].figure


def titles(ax: Any, x: object, y: object, title: object = "") -> Any:
    ax.set_xlabel(literal(x))
    ax.set_ylabel(literal(y))
    ax.set_title(literal(title))
    return ax


def points(ax: Any, x: Any, y: Any, **style: Any) -> None:
    """Smaller and fainter as they grow in number."""
    crowd = min(max(math.log10(max(len(x), 1)) - 2, 0), 3)
    defaults = {
        "color": BLUE,
        "marker": "o",
        "markersize": 5 - 1.2 * crowd,
        "alpha": 0.65 - 0.15 * crowd,
    }
    ax.plot(
        x,
        y,
        **line_style(style, **defaults, linestyle="", markeredgewidth=0, rasterized=len(x) > 5000),
    )


def guide(ax: Any, y: float = 0) -> None:
    ax.axhline(y, color=GREY, linestyle=":", linewidth=1, zorder=0)


def mark_best(ax: Any, x: float, y: float, label: str | None = None) -> None:
    ax.plot(
        [x],
        [y],
        "o",
        markersize=12,
        markerfacecolor="none",
        markeredgecolor=RED,
        markeredgewidth=1.8,
    )
    if label:
        low = y < sum(ax.get_ylim()) / 2
        ax.annotate(
            label,
            (x, y),
            (0, 14 if low else -20),
            textcoords="offset points",
            ha="center",
            color=RED,
        )


def whole_ticks(ax: Any) -> None:
    ax.xaxis.get_major_locator().set_params(integer=True)


def label_extremes(
    ax: Any, x: np.ndarray, y: np.ndarray, sizes: np.ndarray, names: Any, count: int
) -> None:
    """Name the rows of largest size, on the side with more room, and clear of each other."""
    chosen = [
        i for i in np.argsort(-np.nan_to_num(sizes, nan=-np.inf))[:count] if np.isfinite(y[i])
    ]
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    spots = {i: ((x[i] - left) / (right - left), (y[i] - bottom) / (top - bottom)) for i in chosen}
    taken: list[tuple[float, float]] = []
    for i in sorted(chosen, key=lambda i: -abs(spots[i][1] - 0.5)):
        across, height = spots[i]
        side = -1 if across > 0.5 else 1
        inward = -0.055 if height > 0.5 else 0.055
        in_the_way = [h for a, h in spots.values() if 0 < (a - across) * side < 0.3]
        in_the_way += [h for a, h in taken if abs(a - across) < 0.35]
        level = height
        while any(abs(level - other) < 0.045 for other in in_the_way):
            level += inward
        taken.append((across, level))
        leader = {
            "arrowstyle": "-",
            "color": GREY,
            "linewidth": 0.6,
            "relpos": ((1 - side) / 2, 0.5),
            "shrinkA": 0,
        }
        ax.annotate(
            literal(names[i]),
            (x[i], y[i]),
            (across + 0.02 * side, level),
            textcoords="axes fraction",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=8,
            color=INK,
            arrowprops=None if level == height else leader,
        )
