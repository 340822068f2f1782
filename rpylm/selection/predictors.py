"""Predictors given as a matrix or as a formula, and the same columns from new data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import aligned, from_python, is_foreign, name_index
from rpylm.formula.data import as_frame
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, labelled
from rpylm.formula.newdata import NewFrame
from rpylm.formula.values import Factor, is_missing, numeric


def numeric_matrix(x: Any, argument: str) -> tuple[np.ndarray, list[str] | None, pd.Index | None]:
    """The values of a complete table of numbers, with its column names and index if it has them."""
    if is_foreign(x) or isinstance(x, dict):
        x = as_frame(x, argument)[0]
    names = index = None
    if isinstance(x, pd.DataFrame):
        names, index = list(map(str, x.columns.tolist())), x.index
        if len(set(names)) < len(names):
            raise RpylmError(
                f"{argument} has more than one column named "
                f"{examples(x.columns[x.columns.duplicated()])}."
            )
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in set(x.dtypes)):
            x = np.array([_numeric_column(name, column, argument) for name, column in x.items()]).T
    try:
        values = np.asarray(x, dtype=float)
    except (TypeError, ValueError) as error:
        raise RpylmError(f"{argument} must be a table of numbers: {error}.") from None
    if values.ndim != 2 or not values.size:
        raise RpylmError(f"{argument} must have rows and columns; its shape is {values.shape}.")
    if not np.isfinite(values).all():
        bad = np.flatnonzero(~np.isfinite(values).all(axis=0))
        raise RpylmError(
            f"{argument} has missing or infinite values in "
            f"{examples(names[j] if names else f'V{j + 1}' for j in bad)}. "
            "Drop those rows (dropna() drops the missing ones), or fill the values in."
        )
    return values, names, index


def _numeric_column(name: Any, column: pd.Series, argument: str) -> np.ndarray:
    value = from_python(column)
    if isinstance(value, Factor) and value.kind == "logical":
        return numeric(value)
    if isinstance(value, Factor) or value.dtype.kind != "f":
        raise RpylmError(
            f"The column {name!r} of {argument} is not numeric. Use a formula, or model_matrix()."
        )
    return value


def row_labels(*arguments: Any) -> pd.Index | None:
    """The labels of the first argument that has any. The others are lined up with them."""
    labels = (each.index for each in arguments if isinstance(each, pd.Series | pd.DataFrame))
    return next(labels, None)


def row_values(argument: str, value: Any, rows: int, index: pd.Index | None) -> Any:
    """A complete vector that goes with the rows of `x`."""
    if isinstance(value, pd.DataFrame) and value.shape[1] == 1:
        value = value.iloc[:, 0]
    if isinstance(value, pd.Series | pd.DataFrame) and index is not None:
        value = aligned(value, index, argument)
    value = from_python(value)
    if not hasattr(value, "__len__") or len(value) != rows:
        raise RpylmError(f"{argument} needs one value for each of the {rows} rows of x.")
    if is_missing(value).any() or (isinstance(value, np.ndarray) and np.isinf(value).any()):
        raise RpylmError(f"{argument} has missing or infinite values. Drop those rows first.")
    return value


def by_model(table: np.ndarray, index: pd.Index | None, names: Sequence[str]) -> Any:
    """`table` has a row for each model. Returns a column for each, or a vector if there is one.

    Rows that came without labels get none, so that pandas can't line them up wrongly.
    """
    values = table[0] if len(table) == 1 else table.T
    return values if index is None else labelled(values, index, name_index(names))


@dataclass
class Predictors:
    """The columns that a model was fitted on, without any intercept."""

    names: list[str]
    by_name: bool = True
    frame: ModelFrame | None = None

    @classmethod
    def of_formula(cls, frame: ModelFrame) -> tuple["Predictors", np.ndarray]:
        """Also returns the columns, one per row."""
        design = Design(frame)
        if not design.terms or frame.offset is not None:
            raise RpylmError(
                "This method needs a formula with at least one predictor, and no offset."
            )
        columns = design.columns(frame.variables, frame.size)[design.intercept :]
        return cls(design.names[design.intercept :], frame=frame), columns

    def of(self, new: Any) -> tuple[np.ndarray, pd.Index | None]:
        """The same columns of new data, one per row, and the labels of its rows if it has any."""
        is_matrix = isinstance(new, np.ndarray) or list(getattr(new, "columns", ())) == self.names
        if self.frame and not is_matrix:
            rows, design = NewFrame(self.frame, new), Design(self.frame)
            columns = design.columns(rows.variables, len(rows.index))[design.intercept :]
            columns[:, rows.missing] = np.nan
            return columns, rows.index
        if isinstance(new, pd.Series):
            new = new.to_frame().T
        values, names, index = numeric_matrix(
            np.atleast_2d(new) if isinstance(new, np.ndarray | list) else new, "newx"
        )
        if self.by_name and names is not None and names != self.names:
            lacking, extra = (
                sorted(set(a) - set(b)) for a, b in ((self.names, names), (names, self.names))
            )
            if lacking or extra:
                parts = [
                    f"{verb} {examples(found, 8)}"
                    for verb, found in (("lacks", lacking), ("also has", extra))
                    if found
                ]
                raise RpylmError(
                    f"newx needs the columns that were fitted, but it {' and '.join(parts)}."
                )
            values = values[:, pd.Index(names).get_indexer(pd.Index(self.names)).tolist()]
        if values.shape[1] != len(self.names):
            raise RpylmError(
                f"newx has {values.shape[1]} columns, "
                f"but {len(self.names)} were fitted: {examples(self.names)}."
            )
        return values.T, index
