"""Predictors given as a matrix of numbers, in place of a formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python, is_foreign, refuse_dask
from rpylm.formula.data import as_frame
from rpylm.formula.values import Factor, any_entry, entries, is_sparse, numeric


def _numeric_column(name: object, column: pd.Series, argument: str) -> np.ndarray:
    value = from_python(column)
    is_number = value.kind == "logical" if isinstance(value, Factor) else value.dtype.kind == "f"
    if not is_number:
        raise RpylmError(
            f"The column {name!r} of {argument} is not numeric. Use a formula, or model_matrix()."
        )
    return numeric(value)


def _own_sparse(x: Any) -> "scipy.sparse.csr_array":
    """A copy, since SciPy sorts and merges a matrix's entries in place."""
    values = scipy.sparse.csr_array(x, copy=True)
    values.sum_duplicates()  # in the user's type, as `toarray` does
    return values.astype(float, copy=False)


def numeric_matrix(x: Any, argument: str) -> tuple[np.ndarray, list[str] | None, pd.Index | None]:
    """The values of a table of numbers, with its column names and index if it has them.

    A sparse matrix stays sparse.
    """
    refuse_dask(x, argument)
    if is_foreign(x) or (isinstance(x, dict) and not is_sparse(x)):  # SciPy's DOK is a dict
        x = as_frame(x, argument)[0]
    names = index = None
    if isinstance(x, pd.DataFrame):
        names, index = list(map(str, x.columns.tolist())), x.index
        if len(set(names)) < len(names):
            repeated = examples(x.columns[x.columns.duplicated()])
            raise RpylmError(f"{argument} has more than one column named {repeated}.")
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in set(x.dtypes)):
            x = np.array([_numeric_column(name, column, argument) for name, column in x.items()]).T
    try:
        values = _own_sparse(x) if is_sparse(x) else np.asarray(x, dtype=float)
    except (TypeError, ValueError) as error:
        raise RpylmError(f"{argument} must be a table of numbers: {error}.") from None
    if values.ndim != 2 or 0 in values.shape:
        raise RpylmError(f"{argument} must have rows and columns; its shape is {values.shape}.")
    return values, names, index


def matching_columns(
    new: Any, fitted: Sequence[str], by_name: bool
) -> tuple[np.ndarray, pd.Index | None, np.ndarray | None]:
    """New rows of the columns that were fitted: their values, labels, and which are incomplete."""
    if isinstance(new, pd.Series):
        new = new.to_frame().T
    elif isinstance(new, np.ndarray | list):
        new = np.atleast_2d(new)
    elif is_sparse(new) and new.ndim == 1:
        new = new.reshape(1, -1)
    values, names, index = numeric_matrix(new, "newx")
    if by_name and names is not None and names != list(fitted):
        faults = {"lacks": set(fitted) - set(names), "also has": set(names) - set(fitted)}
        if found := [f"{how} {examples(sorted(odd), 8)}" for how, odd in faults.items() if odd]:
            raise RpylmError(
                f"newx needs the columns that were fitted, but it {' and '.join(found)}."
            )
        values = values[:, pd.Index(names).get_indexer(pd.Index(fitted))]
    if values.shape[1] != len(fitted):
        raise RpylmError(
            f"newx has {values.shape[1]} columns, but {len(fitted)} were fitted: "
            f"{examples(fitted)}."
        )
    if np.isfinite(entries(values)).all():
        return values, index, None
    if np.isinf(entries(values)).any():
        raise RpylmError("newx has infinite values.")
    return values, index, any_entry(np.isnan, values, axis=1)
