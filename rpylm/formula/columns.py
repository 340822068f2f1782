"""The one place where pandas, NumPy and Python data become formula values, and back."""

import datetime
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.values import (
    Factor,
    Matrix,
    from_labels,
    level_label,
    logical,
    numbered,
    numeric,
)

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_CHEAP_TO_COPY = 100_000
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
VECTORS = (
    pd.Series,
    pd.DataFrame,
    np.ndarray,
    list,
    tuple,
    range,
    pd.Index,
    pd.api.extensions.ExtensionArray,
)


def is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars")


def snapshot(value: Any) -> Any:
    """A copy that later edits of `value` can't reach."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.copy(deep=not _COPY_ON_WRITE or value.size <= _CHEAP_TO_COPY)
    if isinstance(value, list | dict | np.ndarray | pd.api.extensions.ExtensionArray):
        return value.copy()
    return _from_polars(value) if is_polars(value) else value


def _from_polars(value: Any) -> Any:
    if hasattr(value, "collect"):
        value = value.collect()
    if hasattr(value, "columns"):
        return pd.DataFrame({column.name: _from_polars(column) for column in value})
    if type(value.dtype).__name__ == "Enum":
        return pd.Series(pd.Categorical(value.to_numpy(), value.dtype.categories.to_list()))
    return pd.Series(value.to_numpy(), copy=True)


def as_frame(data: Any, argument: str = "data") -> tuple[pd.DataFrame, dict[str, Any]]:
    """`data` as a DataFrame, and the entries of a dict that are matrices rather than columns."""
    if isinstance(data, pd.DataFrame):
        return data, {}
    if is_polars(data):
        return pd.DataFrame(_from_polars(data)), {}
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], index=[data.name or 0]), {}
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(data), {}
    if not isinstance(data, Mapping):
        raise RpylmError(
            f"{argument} must be a DataFrame or a dict of columns, not {type(data).__name__}."
        )
    entries = {name: snapshot(value) for name, value in data.items()}
    lengths = {name: len(value) for name, value in entries.items() if isinstance(value, VECTORS)}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise RpylmError(f"The columns of {argument} differ in length: {listed}.")
    matrices = {name: value for name, value in entries.items() if np.ndim(value) == 2}
    columns = {name: value for name, value in entries.items() if name not in matrices}
    labelled = any(isinstance(value, pd.Series) for value in columns.values())
    index = None if labelled else range(max(lengths.values(), default=1))
    return pd.DataFrame(columns, index=index), matrices


@lru_cache(maxsize=128)
def _name_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def name_index(names: Sequence[str]) -> pd.Index:
    """An Index of labels, without pandas inferring its type anew on each call."""
    return _name_index(tuple(names)).view()


def aligned(value: Any, index: pd.Index, label: str) -> Any:
    """A Series or DataFrame put into the row order of `index`."""
    if value.index is index or value.index.equals(index):
        return value
    if value.index.is_unique and (positions := value.index.get_indexer(index)).min(initial=0) >= 0:
        return value.iloc[positions]
    raise RpylmError(
        f"{label} can't be lined up with the other variables: its index of {len(value)} rows "
        f"({examples(value.index[:5], 3)}) repeats labels or lacks some of their {len(index)} "
        f"({examples(index[:5], 3)}). To match by position, pass it with .to_numpy()."
    )


def in_order_of(value: Any, index: Any, label: str) -> Any:
    """`aligned` where both sides have labels; otherwise the value as it is."""
    has_labels = isinstance(value, pd.Series) and isinstance(index, pd.Index)
    return aligned(value, index, label) if has_labels else value


def _from_series(series: pd.Series) -> Any:
    return from_python(series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array)


def _from_text(array: Any) -> Factor:
    codes, distinct = pd.factorize(array) if isinstance(array, np.ndarray) else array.factorize()
    return from_labels(codes, list(map(level_label, distinct.tolist())), "text")


def _from_extension(array: Any) -> Any:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = list(map(level_label, dtype.categories.tolist()))
        return from_labels(array.codes, labels, "ordered" if dtype.ordered else "factor")
    return _from_text(array) if isinstance(dtype, pd.StringDtype) else _by_content(pd.Series(array))


def _by_content(series: pd.Series) -> Any:
    """For columns whose dtype allows gaps, or says little."""
    dtype = series.dtype
    content = pd.api.types.infer_dtype(series, skipna=True) if dtype.kind in "OV" else ""
    if dtype.kind == "b" or content == "boolean":
        missing = series.isna().to_numpy()
        return logical(np.where(missing, False, series.to_numpy(object)).astype(bool), missing)
    if dtype.kind in "fiu":
        return series.to_numpy(float, na_value=np.nan)
    if content in _NUMBERS:
        return series.astype(object).where(series.notna(), np.nan).to_numpy(float)
    if dtype.kind == "M" or content in ("date", "datetime", "datetime64"):
        return _from_dates(series)
    if isinstance(dtype, pd.PeriodDtype):
        return _from_dates(series.dt.to_timestamp())
    if dtype.kind == "m" or content == "timedelta":
        return pd.to_timedelta(series.astype(object) if dtype.kind != "m" else series).to_numpy()
    if dtype.kind == "c":
        raise TypeError("complex numbers can't be modelled")
    return _from_text(series.array)


def _from_dates(series: pd.Series) -> np.ndarray:
    plain = isinstance(series.dtype, np.dtype | pd.DatetimeTZDtype) and series.dtype.kind == "M"
    dates = pd.DatetimeIndex(series if plain else series.astype(object))
    return (dates if dates.tz is None else dates.tz_convert(None)).to_numpy()


def _from_array(array: np.ndarray) -> Any:
    if array.ndim == 1 and array.dtype.kind in "fiu":
        return array.astype(float, copy=False)
    if array.ndim == 1:
        return logical(array) if array.dtype.kind == "b" else _by_content(pd.Series(array))
    if array.ndim == 2:
        return numbered(np.asarray(array, dtype=float))
    if array.ndim == 0:
        return array.item()
    raise TypeError(f"an array of {array.ndim} dimensions can't be a variable")


def from_python(value: Any) -> Any:
    """Vectors and tables become floats, dates, factors or matrices; anything else is unchanged."""
    if isinstance(value, np.ndarray):
        is_masked = isinstance(value, np.ma.MaskedArray)
        return _from_array(np.ma.filled(value.astype(float), np.nan) if is_masked else value)
    if isinstance(value, pd.Series):
        return _from_series(value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _from_extension(value)
    if isinstance(value, pd.DataFrame):
        columns = [numeric(_from_series(column)) for _, column in value.items()]
        return Matrix(np.array(columns).T, tuple(map(str, value.columns)))
    if isinstance(value, VECTORS):
        nested = len(value) and isinstance(value[0], list | tuple | np.ndarray)
        return (
            _from_array(np.array(value, dtype=float)) if nested else _from_series(pd.Series(value))
        )
    if isinstance(value, datetime.date):
        return pd.Timestamp(value).to_datetime64()
    if isinstance(value, datetime.timedelta):
        return pd.Timedelta(value).to_timedelta64()
    return value


def to_python(value: Any, index: pd.Index | None = None) -> Any:
    """A value as a Python function expects it: a Series where it has one entry per row."""
    if isinstance(value, Matrix):
        return value.values
    if isinstance(value, Factor):
        if value.kind == "logical":
            value = pd.arrays.BooleanArray(value.codes == 1, value.codes < 0)
            value = value if value.isna().any() else value.to_numpy(bool)
        else:
            value = pd.Categorical.from_codes(value.codes, value.levels, value.kind == "ordered")
    if isinstance(value, VECTORS) and index is not None and np.shape(value) == (len(index),):
        return pd.Series(value, index, copy=True)
    return value
