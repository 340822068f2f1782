"""Our objects and pandas's as built-in values and NumPy arrays, which outlast changes to either.

Each tuple in the plain form starts with a tag. Stored fits hold these, so a tag never changes.
"""

import importlib
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rpylm.errors import RpylmError
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.transforms.contrasts import Coding, coding_for
from rpylm.formula.values import Factor, Matrix, is_sparse


def _plain_column(column: pd.Series | pd.Index) -> Any:
    dtype, array = column.dtype, column.array
    if isinstance(array, pd.Categorical):
        return "categorical", np.array(array.codes), plain(array.categories), bool(array.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned", pd.DatetimeIndex(column).tz_convert(None).to_numpy(), dtype.tz
    if isinstance(array, pd.arrays.PeriodArray):
        return "periods", np.asarray(array.view("i8")), array.freqstr
    if isinstance(array, pd.arrays.IntervalArray):
        return "intervals", plain(array.left), plain(array.right), array.closed
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    codes, distinct = column.factorize()
    return "typed", codes, distinct.tolist(), "string" if dtype.name[:5] == "large" else dtype.name


def _regular(times: Any, frequency: str | None) -> Any:
    """With its frequency, if that text tells all of it: one with holidays, say, has no name."""
    try:
        return type(times)(times, freq=frequency)
    except ValueError:
        return times


def _plain_pandas(value: Any) -> Any:
    match value:
        case pd.RangeIndex():
            return "range", value.start, value.stop, value.step, plain(value.name)
        case pd.DatetimeIndex() | pd.TimedeltaIndex() if value.freq:
            times = pd.Index(pd.Series(value), name=value.name)
            is_named = _regular(times, value.freqstr).freq == value.freq
            return ("regular", plain(times), value.freqstr) if is_named else plain(times)
        case pd.Index():
            levels = [_plain_column(value.get_level_values(i)) for i in range(value.nlevels)]
            return "index", levels, plain(list(value.names))
        case pd.Series():
            return "series", _plain_column(value), plain(value.index)
        case pd.DataFrame():
            columns = [_plain_column(column) for _, column in value.items()]
            return "frame", columns, plain(value.index), plain(value.columns.tolist())
    return "array", _plain_column(pd.Series(value))


def _plain_numbers(table: Any) -> Any:
    if is_sparse(table):
        return "sparse", table.data, table.indices, table.indptr, plain(table.shape)
    return table


def _by_public_name(value: Any) -> Any:
    """Functions, families and contrasts from rpylm and patsy, wherever they may move within it."""
    named: Any = value if hasattr(value, "__name__") else type(value)
    package = str(getattr(named, "__module__", "")).partition(".")[0]
    if package not in ("rpylm", "patsy"):
        return value
    name = named.__name__
    if getattr(importlib.import_module(package), name, None) is not named:
        return value
    reference = "public", package, name
    return reference if named is value else ("instance", reference, plain(value.__getstate__()))


def plain(value: Any) -> Any:
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list():
            return list(map(plain, value))
        case tuple():
            return "tuple", plain(list(value))
        case Factor():
            contrast = value.contrast
            if not isinstance(contrast, str | None):
                contrast = coding_for(contrast, value.levels)
            return "factor", value.codes, list(value.levels), value.kind, plain(contrast)
        case Coding():
            return "coding", list(value.suffixes), value.indicated, value.matrix
        case Matrix():
            return "matrix", _plain_numbers(value.values), list(value.suffixes)
        case Node() | Formula():
            return "expression" if isinstance(value, Node) else "formula", value.text
        case pd.Index() | pd.Series() | pd.DataFrame() | pd.api.extensions.ExtensionArray():
            return _plain_pandas(value)
        case ModuleType():
            return "public", value.__name__, None
        case pd.Timestamp() if value.tz is None:
            return value.to_datetime64()
    return _by_public_name(value)


def _public(module: str, name: str | None) -> Any:
    return (
        getattr(importlib.import_module(module), name) if name else importlib.import_module(module)
    )


def _instance(kind: type, state: dict[str, object] | None) -> object:
    instance: Any = object.__new__(kind)
    getattr(instance, "__setstate__", vars(instance).update)(state or {})
    return instance


def _index(levels: list[Any], names: list[Any]) -> pd.Index:
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return pd.Index(levels[0], levels[0].dtype, name=names[0], tupleize_cols=False)


def _frame(columns: list[Any], index: pd.Index, names: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


def _sparse(
    data: np.ndarray, columns: np.ndarray, starts: np.ndarray, shape: tuple[int, int]
) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((data, columns, starts), shape)


_BUILDERS: dict[str, Any] = {
    "tuple": tuple,
    "factor": lambda codes, levels, kind, contrast: Factor(codes, tuple(levels), kind, contrast),
    "coding": lambda suffixes, indicated, matrix: Coding(tuple(suffixes), indicated, matrix),
    "matrix": lambda values, suffixes: Matrix(values, tuple(suffixes)),
    "sparse": _sparse,
    "expression": parse_expression,
    "formula": Formula.parse,
    "public": _public,
    "instance": _instance,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "regular": _regular,
    "index": _index,
    "series": pd.Series,
    "frame": _frame,
    "array": lambda values: pd.Series(values).array,
    "categorical": pd.Categorical.from_codes,
    "zoned": lambda values, zone: pd.DatetimeIndex(values, tz="UTC").tz_convert(zone).array,
    "periods": lambda ordinals, frequency: pd.PeriodIndex.from_ordinals(ordinals, freq=frequency),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "typed": lambda codes, distinct, dtype: pd.array(distinct, dtype).take(codes, allow_fill=True),
    # Only version 1 wrote these.
    "family": lambda name, link: _public("rpylm", name.replace(".", "_"))(link),
    "column": lambda values: values,
    "coded": lambda codes, levels: np.array([*levels, None], dtype=object)[codes],
}


def rebuilt(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rebuilt(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(rebuilt, value))
    if not isinstance(value, tuple):
        return value
    if value[0] not in _BUILDERS:
        raise RpylmError(f"The stored fit is damaged: it has a part of unknown kind {value[0]!r}.")
    return _BUILDERS[value[0]](*map(rebuilt, value[1:]))
