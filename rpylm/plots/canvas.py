"""Figures, axes, colours and text."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rpylm.arguments import one_of, whole_number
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


@dataclass
class _Page:
    """The layout that `par` has set, and how far the plots have filled it."""

    order: str = "mfrow"
    shape: tuple[int, int] = (1, 1)
    figure: Figure | None = None
    used: int = 0
    latest: list[Axes] = field(default_factory=list)  # the panels of the last plot that had several


page = _Page()


def _show_nothing() -> None:
    """A notebook shows the figure when the cell ends, and needs no line of text above it."""


def _show_once(figure: Figure) -> None:
    import matplotlib.pyplot as plt
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    if "inline" in plt.get_backend():  # which shows the open figures, in order, when the cell ends
        is_cell_value = getattr(getattr(get_ipython(), "displayhook", None), "msg", None)
        if is_cell_value and plt.get_fignums() and plt.gcf() is figure:
            return
        plt.close(figure)
    figure.savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
    display({"image/png": picture.getvalue(), "text/plain": repr(figure)}, raw=True)


class _Settings(dict[str, Sequence[int]]):
    _ipython_display_ = staticmethod(_show_nothing)


def par(
    settings: dict[str, Sequence[int]] | None = None,
    *,
    mfrow: Sequence[int] | None = None,
    mfcol: Sequence[int] | None = None,
) -> dict[str, Sequence[int]]:
    """Lay out plots in a grid of (rows, columns), filled by row (`mfrow`) or column (`mfcol`).

    A full grid starts a new figure. Returns the former settings, which `par` takes back.

    >>> before = par(mfrow=(1, 2))
    >>> hist(data("cars")["speed"]).figure is hist(data("cars")["dist"]).figure
    True
    >>> par(before)
    {'mfrow': (1, 2)}
    """
    former = _Settings({page.order: page.shape})
    if settings is not None:
        one_of(settings=True, mfrow=mfrow, mfcol=mfcol)
        par(None, **settings)
    elif (shape := one_of(mfrow=mfrow, mfcol=mfcol)) is not None:
        order = "mfrow" if mfcol is None else "mfcol"
        if np.shape(shape) != (2,):
            raise RpylmError(f"{order} needs the numbers of rows and columns, such as (2, 2).")
        page.shape = whole_number(order, shape[0]), whole_number(order, shape[1])
        page.order, page.figure = order, None
    return former


def new_figure(size: tuple[float, float]) -> Figure:
    """A blank figure: the current one, if the user has just made it."""
    import matplotlib.pyplot as plt

    if plt.get_fignums() and not plt.gcf().axes:
        plt.gcf().set_layout_engine("constrained")
        return plt.gcf()
    return plt.figure(figsize=size, layout="constrained")


def _add_panel(figure: Figure, rows: int, columns: int, place: int) -> Axes:
    ax = figure.add_subplot(rows, columns, place + 1)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _next_on_page() -> Axes:
    import matplotlib.pyplot as plt

    rows, columns = page.shape
    is_current = bool(plt.get_fignums()) and plt.gcf() is page.figure
    if page.figure is None or not is_current or page.used >= rows * columns:
        page.figure, page.used = new_figure((min(4.6 * columns, 14), min(3.6 * rows, 14))), 0
    place = page.used
    if page.order == "mfcol":
        column, row = divmod(place, rows)
        place = row * columns + column
    page.used += 1
    return _add_panel(page.figure, rows, columns, place)


def _has_axes() -> bool:
    import matplotlib.pyplot as plt

    return bool(plt.get_fignums() and plt.gcf().axes)


def panels(count: int, ax: Where = None, size: tuple[float, float] | None = None) -> list[Axes]:
    """The caller's axes, the current ones if empty, the next in `par`'s layout, or a new grid."""
    import matplotlib.pyplot as plt

    if ax is not None:
        axes = list(np.array(ax, dtype=object).flat)[:count]
        if len(axes) < count or not all(isinstance(each, plt.Axes) for each in axes):
            raise RpylmError(f"ax= needs Matplotlib axes, one for each panel ({count} here).")
    elif count == 1 and _has_axes() and not (plt.gca().has_data() or plt.gca().texts):
        axes = [plt.gca()]
    elif page.shape != (1, 1):
        axes = [_next_on_page() for _ in range(count)]
    else:
        columns = 2 if count == 4 else min(count, 3)
        rows = math.ceil(count / columns)
        figure = new_figure(size or ((6.4, 4.4) if count == 1 else (4.6 * columns, 3.6 * rows)))
        axes = [_add_panel(figure, rows, columns, place) for place in range(count)]
    for each in axes:
        vars(each)["_ipython_display_"] = _show_nothing
    return axes


def current(ax: Where) -> Axes:
    """The axes to add to."""
    import matplotlib.pyplot as plt

    return panels(1, plt.gca() if ax is None and _has_axes() else ax)[0]


def drawn(axes: Sequence[Any]) -> Drawn:
    """What a plot returns: its axes, or its figure if it has several."""
    if len(axes) == 1:
        return axes[0]
    page.latest, figure = list(axes), axes[-1].figure
    vars(figure)["_ipython_display_"] = partial(_show_once, figure)
    return figure


def titles(ax: Axes, x: object, y: object, title: object = "") -> Axes:
    ax.set(xlabel=literal(x), ylabel=literal(y), title=literal(title))
    return ax


def whole_ticks(ax: Axes) -> None:
    ax.locator_params("x", integer=True)


def name_places(ax: Axes, axis: str, names: Sequence[object], first: int = 0) -> None:
    """Label whole numbers along the "x" or "y" axis, from `first`. Long names along x slant."""
    labels, places = list(map(literal, names)), range(first, first + len(names))
    is_crowded = axis == "x" and sum(len(str(name)) for name in names) > 40
    slant = {"rotation": 30, "ha": "right"} if is_crowded else {}
    getattr(ax, f"set_{axis}ticks")(places, labels, **slant)
    ax.set(**{f"{axis}lim": (places.start - 0.6, places.stop - 0.4)})


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Label the heights 0, 1, ... from the top down."""
    name_places(ax, "y", names)
    ax.invert_yaxis()


def _covers_data(ax: Axes, box: "Bbox") -> bool:
    """Whether a box, in pixels, touches any point, line, band, bar or label."""
    for line in ax.lines:
        if line.get_transform() in (ax.get_xaxis_transform(), ax.get_yaxis_transform()):  # a guide
            continue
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
    options = {"title": heading, "edgecolor": "none", "framealpha": 0.9, "fontsize": 9} | options
    for corner in ("upper right", "upper left", "lower right", "lower left"):
        legend = ax.legend(**options | {"loc": corner})
        if not _covers_data(ax, legend.get_window_extent().padded(6)):
            return
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **options)
