"""The one place where pandas, NumPy and Python data become formula values, and back."""

import datetime
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from rpylm.errors import RpylmError, examples
from rpylm.formula.values import (
    Factor,
    Matrix,
    Variable,
    Widened,
    from_labels,
    is_sparse,
    level_label,
    logical,
    numbered,
    numeric,
)

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
ON_DASK = "Use a sample, from .sample(frac=0.01).compute(), or all the rows, from .compute()."
LABELLED = (pd.Series, pd.DataFrame)
VECTORS = (pd.Series, pd.DataFrame, np.ndarray, list, tuple, range, pd.Index, ExtensionArray)


def is_foreign(value: object) -> bool:
    """True of the tables and columns of Polars and Arrow."""
    return type(value).__module__.startswith(("polars", "pyarrow"))


def is_dask(value: object) -> bool:
    """Known without importing Dask, which is optional."""
    return type(value).__module__.startswith("dask")


def refuse_dask(data: object, argument: str = "An argument") -> None:
    if is_dask(data):
        raise RpylmError(
            f"{argument} is in Dask, and this would pull every row into memory. {ON_DASK}"
        )


def _from_polars(value: Any) -> Any:
    import polars as pl

    table = value.to_frame() if isinstance(value, pl.Series) else value.lazy().collect()
    # Polars orders a Categorical as text. An Enum's order is of its levels, not of their sizes.
    table = table.with_columns(pl.col(pl.Categorical).cast(pl.String))
    frame = table.select(pl.exclude(pl.Object)).to_pandas(use_pyarrow_extension_array=True)
    for column in table.select(pl.col(pl.Object)):
        frame[column.name] = column.to_list()
    for name in [name for name, dtype in table.schema.items() if dtype == pl.Enum]:
        frame[name] = native(frame[name]).cat.as_unordered()
    return native(frame.iloc[:, 0]).array if isinstance(value, pl.Series) else frame


def native(value: Any) -> Any:
    """Data from Polars or Arrow in pandas's own types. Anything else is unchanged."""
    if isinstance(value, pd.Series) and isinstance(value.dtype, pd.ArrowDtype):
        if value.dtype.kind in "iub" and value.hasnans:  # NumPy's types have no room for the gaps
            return value.convert_dtypes(dtype_backend="numpy_nullable")
        arrow: Any = value.array
        converted = arrow.__arrow_array__().to_pandas(date_as_object=False)
        return converted.set_axis(value.index).rename(value.name)
    if not is_foreign(value):
        refuse_dask(value)
        return value
    if type(value).__module__.startswith("polars"):
        return _from_polars(value)
    if hasattr(value, "schema"):
        return value.to_pandas(types_mapper=pd.ArrowDtype)
    return native(pd.Series(pd.arrays.ArrowExtensionArray(value))).array


def snapshot(value: Any) -> Any:
    """A copy that later edits of `value` can't reach."""
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], (*VECTORS, dict)):
        return list(map(snapshot, value))
    value = native(value)
    is_mutable = isinstance(value, (*VECTORS, set)) and not isinstance(value, tuple | range)
    return value.copy() if is_mutable else value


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


def _from_series(series: pd.Series) -> Variable:
    series = native(series)
    return from_python(series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array)


def _from_numbers(array: Any) -> np.ndarray:
    """Double precision, with a note of the original where that loses or invents digits."""
    if array.dtype == np.float64:
        return array
    is_plain = isinstance(array, np.ndarray)
    floats = array.astype(float) if is_plain else array.to_numpy(float, na_value=np.nan)
    if array.dtype.kind == "f":
        is_exact = getattr(array.dtype, "itemsize", 8) >= 8
    else:
        is_exact = not (abs(floats) >= 2**53).any()
    return floats if is_exact else Widened.of(floats, array)


def _from_text(array: Any) -> Factor:
    codes, distinct = pd.factorize(array) if isinstance(array, np.ndarray) else array.factorize()
    return from_labels(codes, list(map(level_label, distinct.tolist())), "text")


def _from_extension(array: Any) -> Variable:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = list(map(level_label, dtype.categories.tolist()))
        # pd.cut calls its intervals ordered, and R's cut doesn't.
        is_ordered = dtype.ordered and not isinstance(dtype.categories, pd.IntervalIndex)
        return from_labels(array.codes, labels, "ordered" if is_ordered else "factor")
    if isinstance(dtype, pd.ArrowDtype):
        return _from_series(pd.Series(array))
    if isinstance(array, pd.arrays.NumpyExtensionArray) and not isinstance(dtype, pd.StringDtype):
        return _from_array(array.to_numpy())
    return _from_text(array) if isinstance(dtype, pd.StringDtype) else _by_content(pd.Series(array))


def _by_content(series: pd.Series) -> Variable:
    """For columns whose dtype allows gaps, or says little."""
    dtype = series.dtype
    content = pd.api.types.infer_dtype(series, skipna=True) if dtype.kind in "OV" else ""
    if dtype.kind == "b" or content == "boolean":
        missing = series.isna().to_numpy()
        return logical(np.where(missing, False, series.to_numpy(object)).astype(bool), missing)
    if dtype.kind in "fiu":
        return _from_numbers(series.array)
    if content == "integer" and series.dropna().abs().max() < 2**63:
        return _from_numbers(series.astype("Int64").array)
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
        return array if isinstance(array, Widened) else _from_numbers(array)
    if array.ndim == 1:
        return logical(array) if array.dtype.kind == "b" else _by_content(pd.Series(array))
    if array.ndim == 2:
        return numbered(np.asarray(array, dtype=float))
    if array.ndim == 0:
        return array.item()
    raise TypeError(f"an array of {array.ndim} dimensions can't be a variable")


def refuse_sparse(value: object) -> None:
    if is_sparse(value):
        raise RpylmError(
            "A sparse matrix can only be the x of glmnet() or cv_glmnet(). "
            "Convert this one with .toarray()."
        )


def from_python(value: Any) -> Any:
    """Vectors and tables become floats, dates, factors or matrices; anything else is unchanged."""
    if isinstance(value, np.ndarray):
        is_masked = isinstance(value, np.ma.MaskedArray)
        return _from_array(np.ma.filled(value.astype(float), np.nan) if is_masked else value)
    if isinstance(value, pd.Series):
        return _from_series(value)
    if isinstance(value, ExtensionArray):
        return _from_extension(value)
    if isinstance(value, pd.DataFrame):
        columns = [numeric(_from_series(column)) for _, column in value.items()]
        return Matrix(np.array(columns).T, tuple(map(str, value.columns)))
    if isinstance(value, VECTORS):
        if len(value) and isinstance(value[0], list | tuple | np.ndarray):
            return _from_array(np.array(value, dtype=float))
        return _from_series(pd.Series(value))
    if is_foreign(value):
        return from_python(native(value))
    if isinstance(value, datetime.date):
        return pd.Timestamp(value).to_datetime64()
    if isinstance(value, datetime.timedelta):
        return pd.Timedelta(value).to_timedelta64()
    refuse_sparse(value)
    refuse_dask(value)
    return value


def to_python(value: Any, index: pd.Index | None = None, name: str | None = None) -> Any:
    """A value as a Python function expects it: a Series where it has one entry per row."""
    if isinstance(value, Matrix):
        return value.values
    if isinstance(value, Widened):
        value = np.asarray(value) if value.original is None else value.original
    if isinstance(value, Factor):
        if value.kind == "logical":
            value = pd.arrays.BooleanArray(value.codes == 1, value.codes < 0)
            value = value if value.isna().any() else value.to_numpy(bool)
        else:
            value = pd.Categorical.from_codes(
                value.codes, pd.Index(value.levels), value.kind == "ordered"
            )
    if isinstance(value, VECTORS) and index is not None and np.shape(value) == (len(index),):
        return pd.Series(value, index, name=name, copy=True)
    return value


def row_numbers(name: str, value: object) -> np.ndarray:
    try:
        numbers = numeric(value)
    except TypeError as error:
        raise RpylmError(f"Can't use {name}: {error}.") from None
    if np.ndim(numbers) > 1 and numbers.shape[1] > 1:
        raise RpylmError(f"{name} must be one column, not a matrix.")
    return np.ravel(numbers)


def labelled(
    values: np.ndarray,
    index: pd.Index,
    columns: Sequence[str] | None = None,
    filled: np.ndarray | None = None,
) -> Any:
    """A Series or DataFrame on an array that nothing else holds. Rows not `filled` are NaN."""
    if filled is not None:
        padded = np.full((len(filled), *values.shape[1:]), np.nan)
        padded[filled] = values
        values = padded
    if values.ndim == 1:
        return pd.Series(values, index.view(), copy=False)
    return pd.DataFrame(values, index.view(), name_index(columns or ()), copy=False)


def in_order_of(value: Any, index: Any, label: str) -> Any:
    """`aligned` where both sides have labels; otherwise the value as it is."""
    refuse_dask(value, label)
    has_labels = isinstance(value, pd.Series) and isinstance(index, pd.Index)
    return aligned(value, index, label) if has_labels else value
