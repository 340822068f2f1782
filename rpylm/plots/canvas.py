"""Figures, axes, colours and text."""

import io
import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rpylm.errors import RpylmError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox
else:  # importing Matplotlib takes longer than importing all the rest
    Axes = Figure = Any

Where: TypeAlias = Axes | Sequence[Axes] | np.ndarray | None  # what ax= takes
Drawn: TypeAlias = Axes | Figure
BLUE, RED, GREY, INK = "#2166ac", "#c0392b", "#8c8c8c", "#222222"


def literal(text: object) -> str:
    """Stop Matplotlib from reading a name such as `d$x ~ d$y` as mathematics."""
    return str(text).replace("$", r"\$")


def shortened(text: str, limit: int) -> str:
    return text if len(text) < limit else text[: limit - 4] + " ..."


@cache
def _figure_class() -> type[Figure]:
    import matplotlib.pyplot as plt

    class Panels(plt.Figure):
        def _ipython_display_(self) -> None:
            from IPython.display import display

            if "inline" in plt.get_backend():  # or a notebook shows it again when the cell ends
                plt.close(self)
            self.savefig(picture := io.BytesIO(), format="png")
            display({"image/png": picture.getvalue(), "text/plain": repr(self)}, raw=True)

    return Panels


def panels(count: int, ax: Where = None, size: tuple[float, float] | None = None) -> list[Axes]:
    """The caller's axes, or new ones in a grid."""
    import matplotlib.pyplot as plt

    if ax is not None:
        given = list(np.array(ax, dtype=object).flat)
        if len(given) < count or not all(isinstance(each, plt.Axes) for each in given):
            raise RpylmError(f"ax= needs Matplotlib axes, one for each panel ({count} here).")
        return given[:count]
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    size = size or ((6.4, 4.4) if count == 1 else (4.6 * columns, 3.6 * rows))
    kind = _figure_class() if count > 1 else plt.Figure
    figure = plt.figure(figsize=size, layout="constrained", FigureClass=kind)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def current(ax: Where) -> Axes:
    import matplotlib.pyplot as plt

    return plt.gca() if ax is None else panels(1, ax)[0]


def drawn(axes: Sequence[Any]) -> Drawn:
    """What a plot returns: its axes, or its figure if it has several."""
    return axes[0] if len(axes) == 1 else axes[0].figure


def titles(ax: Axes, x: object, y: object, title: object = "") -> Axes:
    ax.set(xlabel=literal(x), ylabel=literal(y), title=literal(title))
    return ax


def whole_ticks(ax: Axes) -> None:
    ax.locator_params("x", integer=True)


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Label the heights 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.set_ylim(len(names) - 0.4, -0.6)


def _covers_data(ax: Axes, box: "Bbox") -> bool:
    """Whether a box, in pixels, touches any point, line, band, bar or label."""
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        is_joined = line.get_linestyle() != "None"
        if box.count_contains(path.vertices) or (is_joined and path.intersects_bbox(box, False)):
            return True
    for group in ax.collections:
        spots = group.get_offset_transform().transform(group.get_offsets())
        paths = (group.get_transform().transform_path(path) for path in group.get_paths())
        if box.count_contains(spots) or any(path.intersects_bbox(box) for path in paths):
            return True
    return any(box.overlaps(each.get_window_extent()) for each in [*ax.patches, *ax.texts])


def clear_legend(ax: Axes, title: object = None, **options: Any) -> None:
    """A legend of the labelled marks: in an empty corner, or else beside the axes.

    Call it last, once the marks and limits are in place.
    """
    ax.axis()  # settles the limits
    heading = None if title is None else literal(title)
    options = {"title": heading, "frameon": False, "fontsize": 9} | options
    for corner in ("upper right", "upper left", "lower right", "lower left"):
        legend = ax.legend(**options | {"loc": corner})
        if not _covers_data(ax, legend.get_window_extent().padded(6)):
            return
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **options)
