"""R's `legend`, whose keys are described rather than taken from the plot."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rpylm.arguments import choose, one_of, switch, whole_number
from rpylm.errors import RpylmError
from rpylm.plots.canvas import INK, Axes, Where, clear_legend, current, literal
from rpylm.plots.marks import Style, line_style
from rpylm.plots.options import fills, recycled

_PLACES = {
    **{"topleft": "upper left", "top": "upper center", "topright": "upper right"},
    **{"left": "center left", "center": "center", "right": "center right"},
    **{"bottomleft": "lower left", "bottom": "lower center", "bottomright": "lower right"},
}


def _keys(count: int, fill: object, style: Style) -> list[Any]:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    look: Style = {"color": INK, "markersize": 5}
    look["linestyle"] = "-" if "lwd" in style else ""
    if "col" in style and not style.keys() & {"lty", "lwd", "pch"}:
        look["marker"] = "o"
    keys = [Line2D([], [], **line_style(each, **look)) for each in recycled(style, count)]
    if fill is None:
        return keys
    return [(Patch(facecolor=face, edgecolor=INK), k) for face, k in zip(fills(fill, count), keys)]


def legend(
    x: str | float | None = None,
    y: float | ArrayLike | None = None,
    legend: ArrayLike | None = None,
    fill: object = None,
    *,
    title: str | None = None,
    bty: str = "o",
    cex: float = 1,
    ncol: int = 1,
    horiz: bool = False,
    inset: float = 0,
    ax: Where = None,
    **style: Any,
) -> Axes:
    """Add a legend at "topright" or the like, or with its top left corner at `x`, `y`.

    `col`, `lty`, `lwd`, `pch` and `fill` give the key to each text in `legend`. Without a
    position it covers no data, and without texts it lists the marks drawn with `label=`. It may
    have a `title`, and `bty="n"` leaves out its box. `cex` scales the text, which is in `ncol`
    columns, or one row if `horiz`. `inset` moves it in from the edges, by a share of the axes.

    >>> ax = plot("mpg ~ wt", data("mtcars"), col=data("mtcars")["am"] + 1)
    >>> len(legend("topright", ["automatic", "manual"], col=[1, 2], pch=19).get_legend().texts)
    2
    """
    ax = current(ax)
    look: Style = {"frameon": choose("bty", bty, ("o", "n")) == "o", "fontsize": 9 * cex}
    look["edgecolor"] = "0.8"
    if isinstance(x, str):
        legend = one_of(y=y, legend=legend)
        look.update(loc=_PLACES[choose("x", x, _PLACES)])
        look["bbox_to_anchor"] = inset, inset, 1 - 2 * inset, 1 - 2 * inset
    elif inset or not isinstance(x, Real | None) or (x is None) != (y is None):
        raise RpylmError('Place a legend by name, as in legend("top", ["a", "b"]), or at x and y.')
    elif x is not None:
        look.update(loc="upper left", bbox_to_anchor=(x, y), bbox_transform=ax.transData)
    if legend is not None:
        labels = list(map(literal, np.ravel(legend)))
        keys = _keys(len(labels), fill, style)
        if former := ax.get_legend():  # R keeps it
            ax.add_artist(former)
    else:
        keys, labels = ax.get_legend_handles_labels()
        if style or fill is not None or not labels:
            raise RpylmError('legend() needs its texts, such as legend=["a", "b"].')
    columns = len(labels) if switch("horiz", horiz) else whole_number("ncol", ncol)
    look.update(handles=keys, labels=labels, ncols=columns)
    if x is None:
        clear_legend(ax, title, **look)
    else:
        ax.legend(title=None if title is None else literal(title), **look)
    return ax
