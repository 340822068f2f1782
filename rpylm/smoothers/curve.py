"""Points along a curve, and the x and y from which one is smoothed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, in_order_of, native, row_numbers
from rpylm.printing.layout import plain_vector_lines
from rpylm.printing.result import Result


@dataclass(repr=False, eq=False)
class Curve(Result):
    """The arrays `x` and `y`. Draw it with `lines(curve)`."""

    x: np.ndarray
    y: np.ndarray

    def _lines(self) -> list[str]:
        return ["$x", *plain_vector_lines(self.x), "", "$y", *plain_vector_lines(self.y), ""]


def vector(name: str, values: ArrayLike) -> np.ndarray:
    return row_numbers(name, from_python(values))


def first_index(*values: object) -> pd.Index | None:
    """The labels by which the other values are lined up."""
    return next((each.index for each in values if isinstance(each, pd.Series)), None)


def paired(x: ArrayLike | pd.DataFrame, y: ArrayLike | None) -> pd.DataFrame:
    """The columns x and y. As in R, a lone table has both, and a lone vector is y at 1, 2, 3..."""
    x, y = native(x), native(y)
    if y is None and np.ndim(x) == 2 and np.shape(x)[1] == 2:
        x, y = (column for _, column in pd.DataFrame(x).items())
    elif y is None:
        x, y = np.arange(1, np.size(x) + 1), x
    index = first_index(x, y)
    columns = {"x": vector("x", x), "y": vector("y", in_order_of(y, index, "y"))}
    if len(columns["x"]) != len(columns["y"]):
        raise RpylmError(f"x has {len(columns['x'])} values, but y has {len(columns['y'])}.")
    return pd.DataFrame(columns, index)


def in_order(x: ArrayLike | pd.DataFrame, y: ArrayLike | None) -> Curve:
    """The complete pairs, sorted by x."""
    xs, ys = paired(x, y).to_numpy().T
    if np.isinf(xs).any() or np.isinf(ys).any():
        raise RpylmError("x or y has infinite values. Leave those rows out.")
    complete = np.flatnonzero(~np.isnan(xs + ys))
    if not len(complete):
        raise RpylmError("No row has both x and y, so there is nothing to smooth.")
    order = complete[np.argsort(xs[complete])]
    return Curve(xs[order], ys[order])
