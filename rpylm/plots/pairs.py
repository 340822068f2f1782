"""The scatter plot of every two columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import native
from rpylm.formula.data import Data
from rpylm.formula.language.terms import Formula
from rpylm.formula.values import Matrix, Variable
from rpylm.plots.canvas import Axes, Drawn, Where, drawn, literal, new_figure, panels
from rpylm.plots.distributions import codes_of
from rpylm.plots.marks import Style
from rpylm.plots.options import Window, by_row, draw_marks, formula_frame

Named = tuple[object, object]  # a column's name and its values
P = ParamSpec("P")
R = TypeVar("R", covariant=True)

if TYPE_CHECKING:

    class Paired(Protocol[P, R]):
        def pairs(self, *arguments: P.args, **options: P.kwargs) -> R: ...


def _split(name: str, variable: Variable) -> list[Named]:
    """A matrix, such as cbind(a, b) or poly(x, 2), gives a panel to each of its columns."""
    if not isinstance(variable, Matrix):
        return [(name, variable)]
    return [(name + suffix, values) for suffix, values in zip(variable.suffixes, variable.values.T)]


def _columns(x: Any, data: Data | None, options: Style) -> tuple[Sequence[Named], Style]:
    if isinstance(x, str | Formula):
        frame, options = formula_frame(x, data, options)
        names = [frame.formula.response] if frame.formula.left else []
        names += frame.formula.predictors
        return [each for name in names for each in _split(name, frame.variables[name])], options
    if data is not None or not (isinstance(x := native(x), dict) or np.ndim(x) == 2):
        raise RpylmError('pairs() takes a table, or a formula such as "~ a + b + c" and its data.')
    table = pd.DataFrame(x)
    return list(table.items()), by_row(options, table.index)


def _grid(count: int, ax: Where) -> list[Axes]:
    """As in R, the grid has a figure to itself, whatever `par` says."""
    if ax is None:
        side = min(max(1.7 * count, 5), 13)
        ax = new_figure((side, side)).subplots(count, count)
    return panels(count**2, ax)


def _draw_pairs(
    x: Any, data: Data | None = None, *, labels: Any = None, ax: Where = None, **options: Any
) -> Drawn:
    columns, options = _columns(x, data, options)
    window, style = Window.split(options)
    names = [name for name, _ in columns] if labels is None else labels
    if (count := len(columns)) < 2 or len(names) != count:
        raise RpylmError("pairs() needs at least two columns, and one label for each.")
    values, axes = [np.ravel(codes_of(column)) for _, column in columns], _grid(count, ax)
    if "markersize" not in style and "ms" not in style:
        style.setdefault("cex", 0.7 if count < 6 else 0.45)
    for (row, column), each in zip(np.ndindex(count, count), axes):
        draw_marks(each, values[column], values[row], {"type": "n"} if row == column else style)
        if row == column:
            name = literal(names[row])
            each.text(0.5, 0.5, name, ha="center", va="center", transform=each.transAxes)
        if values[row].dtype == values[column].dtype == float:  # dates choose their own ticks
            each.locator_params(nbins=3)
        each.tick_params(labelsize=8, labelleft=column == 0, labelbottom=row == count - 1)
        each.tick_params(left=column == 0, bottom=row == count - 1)
    window.apply_to_all(axes)
    return drawn(axes)


@overload
def pairs(x: "Paired[P, R]", *arguments: P.args, **options: P.kwargs) -> R: ...
@overload
def pairs(
    x: Data | np.ndarray | str | Formula, data: Data | None = None, **options: Any
) -> Drawn: ...
def pairs(x: Any, *arguments: Any, **options: Any) -> Any:
    """A scatter plot of every two columns of a table, or of `"~ a + b + c"` and its data.

    Takes `labels=` and the options of `plot`. A result with a `pairs` method, such as adjusted
    means, gives its pairwise comparisons instead.

    >>> len(pairs("~ mpg + wt + hp", data("mtcars"), col="cyl").axes)
    9
    """
    if hasattr(type(x), "pairs"):
        return x.pairs(*arguments, **options)
    return _draw_pairs(x, *arguments, **options)
