"""`prcomp`: the principal components of a table, from its singular value decomposition."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names, switch
from rpylm.core.call import Call
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, as_frame, is_table
from rpylm.printing.fields import Array, Copied
from rpylm.printing.layout import matrix_lines, plain_vector_lines
from rpylm.printing.result import Result
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table, listed

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where


def _numbers(table: Data | np.ndarray, argument: str, names: list | None = None) -> pd.DataFrame:
    """The columns of these `names`, by default all, as floats."""
    if isinstance(table, np.ndarray) and table.ndim == 2:
        if names and len(names) != table.shape[1]:
            raise RpylmError(f"{argument} has {table.shape[1]} columns, but needs {len(names)}.")
        frame = pd.DataFrame(table, columns=names or [f"V{i + 1}" for i in range(table.shape[1])])
    elif is_table(table):
        frame = as_frame(table, argument)[0]
    else:
        raise RpylmError(f"{argument} must be a DataFrame or a matrix, with a column per variable.")
    if not frame.columns.is_unique:
        raise RpylmError(f"{argument} has two columns of one name. Rename one.")
    names = names or list(frame.columns)
    for name in names:
        if name not in frame:
            raise RpylmError(f"{argument} lacks the column {name!r}.")
        if frame[name].dtype.kind not in "biuf":
            raise RpylmError(f"{name!r} is not numeric. Leave it out, or use model_matrix().")
    return frame[names].astype(float)


class Importance(Table):
    @property
    def importance(self) -> pd.DataFrame:
        return self.to_frame()


class PrincipalComponents(Result):
    """`rotation` has each component's loadings, `x` the rows' scores, and `sdev` their spread.

    `center` and `scale` are what each variable was reduced and divided by.
    """

    sdev, rotation, x = Array(), Copied[pd.DataFrame](), Copied[pd.DataFrame]()
    center, scale = Copied[pd.Series](), Copied[pd.Series]()

    def __init__(self, table: pd.DataFrame, center: bool, scale: bool, call: Call) -> None:
        self.call = call
        if len(table) < 2 or table.empty or not np.isfinite(table.to_numpy()).all():
            raise RpylmError("x needs two or more rows, none missing or infinite. Use dropna().")
        self.center = table.mean() if center else pd.Series(0.0, table.columns)
        spreads = ((table - self.center).pow(2).sum() / (len(table) - 1)).pow(0.5)
        is_constant = spreads <= 1e-13 * self.center.abs()
        if is_constant.all() or (scale and is_constant.any()):
            raise RpylmError(f"{is_constant.idxmax()!r} is constant. Leave it out.")
        self.scale = spreads if scale else pd.Series(1.0, table.columns)
        _, values, right = np.linalg.svd((table - self.center) / self.scale, full_matrices=False)
        self.sdev = values / np.sqrt(len(table) - 1)
        names = [f"PC{number + 1}" for number in range(len(values))]
        self.rotation = pd.DataFrame(right.T, table.columns, names)
        self.x = self.predict(table)

    def predict(self, newdata: Data | np.ndarray | None = None) -> pd.DataFrame:
        """The scores of new rows, whose columns are matched by name, or in a matrix by position.

        >>> prcomp(data("cars")).predict({"speed": [10], "dist": [20]}).abs().round(1)
            PC1  PC2
        0  23.6  1.5
        """
        if newdata is None:
            return self.x
        table = _numbers(newdata, "newdata", list(self.center.index))
        return (table - self.center) / self.scale @ self.rotation

    def summary(self) -> Importance:
        """Each component's share of the variance. `importance` is the DataFrame.

        >>> prcomp(data("cars")).summary().importance["PC1"].round(2).tolist()
        [26.13, 0.99, 0.99]
        """
        shares = self.sdev**2 / np.sum(self.sdev**2)
        values = np.column_stack([self.sdev, shares.round(5), shares.cumsum().round(5)])
        return Importance(
            ["Standard deviation", "Proportion of Variance", "Cumulative Proportion"],
            listed(dict(zip(self.rotation.columns, values))),
            ["Importance of components:"],
            style=partial(plain_cells, digits=4),
        )

    def plot(self, *, ax: Where = None) -> Axes:
        """The scree plot: each component's variance.

        >>> prcomp(data("swiss")).plot().get_ylabel()
        'Variance'
        """
        from rpylm.plots.traces import draw_scree

        return draw_scree(self, ax)

    def _lines(self) -> list[str]:
        variables, count = self.rotation.shape
        cells = plain_cells(self.rotation.to_dict("list"))  # type: ignore[arg-type]
        return [
            f"Standard deviations (1, .., p={count}):",
            *plain_vector_lines(self.sdev.tolist()),
            "",
            f"Rotation (n x k) = ({variables} x {count}):",
            *matrix_lines(list(map(str, self.rotation.index)), cells),
        ]


@refuses_unknown_names
def prcomp(
    x: Data | np.ndarray, *, center: bool = True, scale: bool = False
) -> PrincipalComponents:
    """The principal components of the numeric columns of `x`, a DataFrame or a matrix.

    `center=False` leaves their means in, and `scale=True` gives each column variance 1.
    The sign of a component is arbitrary, and may differ from R's.

    >>> prcomp(data("swiss"), scale=True).sdev[:2].round(3).tolist()
    [1.789, 1.09]
    """
    center, scale = switch("center", center), switch("scale", scale)
    call = Call("prcomp", {}).with_arguments(Caller(), {"x": x, "center": center, "scale": scale})
    return PrincipalComponents(_numbers(x, "x"), center, scale, call)
