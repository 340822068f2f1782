"""The user's data, and a fit's own hold on the columns that it reads."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from types import FunctionType
from typing import Any, Protocol, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import VECTORS, is_dask, is_foreign, native, refuse_dask, snapshot
from rpylm.formula.misreads import unknown_name
from rpylm.formula.names import NOT_FOUND
from rpylm.formula.values import Matrix, is_sparse
from rpylm.linalg.rows import Chosen


class DaskTable(Protocol):
    @property
    def npartitions(self) -> int: ...


class ForeignTable(Protocol):
    """A table of Polars or Arrow."""

    @property
    def schema(self) -> object: ...


Data = (
    pd.DataFrame | pd.Series | Mapping[str, object] | Sequence[Mapping] | ForeignTable | DaskTable
)
PerRow = npt.ArrayLike | slice  # a value for each row, or text to evaluate in the data
Column = Any  # a NumPy or pandas array; for several columns as one, a DataFrame or Matrix
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_CHEAP_TO_COPY = 100_000
_MANY_COLUMNS, _FEW_ROWS = 30, 10_000
_PROBE = 1 + np.sqrt(np.arange(2, 2050)) % 1


def is_table(value: object) -> bool:
    is_foreign_table = (is_foreign(value) or is_dask(value)) and hasattr(value, "columns")
    return is_foreign_table or isinstance(value, pd.DataFrame | Mapping)


def _from_dict(data: Mapping[Any, Any], argument: str) -> tuple[pd.DataFrame, dict[str, Column]]:
    entries = {name: native(value) for name, value in data.items()}
    lengths = {name: len(value) for name, value in entries.items() if isinstance(value, VECTORS)}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise RpylmError(f"The columns of {argument} differ in length: {listed}.")
    matrices = {name: value for name, value in entries.items() if np.ndim(value) == 2}
    columns = {name: value for name, value in entries.items() if name not in matrices}
    is_labelled = any(isinstance(value, pd.Series) for value in columns.values())
    index = None if is_labelled else range(max(lengths.values(), default=1))
    return pd.DataFrame(columns, index=index), matrices


def as_frame(data: object, argument: str = "data") -> tuple[pd.DataFrame, dict[str, Column]]:
    """`data` as a DataFrame, and the entries of a dict that are matrices rather than columns."""
    if isinstance(data, pd.DataFrame):
        return data, {}
    if is_foreign(data):
        return pd.DataFrame(native(data)), {}
    refuse_dask(data, argument)
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], index=[data.name or 0]), {}
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(data), {}
    if isinstance(data, Mapping):
        return _from_dict(data, argument)
    if isinstance(data, FunctionType) and data.__module__.startswith("rpylm"):
        raise RpylmError(
            f"{argument} is rpylm's own {data.__name__}() function, not a DataFrame. If you had a "
            "variable of that name, importing rpylm replaced it. Read your data again, under "
            "another name."
        )
    raise RpylmError(
        f"{argument} must be a DataFrame or a dict of columns, not {type(data).__name__}."
    )


def _is_plain_dict(data: dict[Any, Any]) -> bool:
    """Whether it holds only vectors of numbers, all of one length, in NumPy's own type."""
    for values in data.values():
        if type(values) is not np.ndarray or values.ndim != 1 or values.dtype.kind not in "fiub":
            return False
    return len(set(map(len, data.values()))) == 1


class Columns:
    """Arrays by name that are ours alone, such as those of a stored fit or of a fold."""

    source: object = None  # the user's own object, if there is one
    is_open = True  # while the fit that reads them is being made

    def __init__(self, taken: Mapping[str, Column], index: pd.Index) -> None:
        self.taken, self.index = dict(taken), index

    def names(self) -> list[str]:
        return list(self.taken)

    def get(self, name: str) -> Column | None:
        return self.taken.get(name)

    def expect(self, names: Collection[str]) -> None:
        """A hint that these are about to be read."""

    def unknown(self, name: str, argument: str = "data") -> RpylmError:
        return RpylmError(
            f"This fit holds only the columns that it uses, and {name!r} is not one. "
            "Pass the data again, with update(fit, ..., data=)."
        )

    def take(self, rows: Chosen) -> "Columns":
        taken = {name: getattr(column, "iloc", column)[rows] for name, column in self.taken.items()}
        return Columns(taken, self.index[rows])

    def gaps(self) -> np.ndarray:
        """Which rows have a missing value in a column that has been read."""
        found = np.zeros(len(self.index), bool)
        for column in self.taken.values():
            found |= np.asarray(pd.isna(column)).reshape(len(found), -1).any(axis=1)
        return found

    def are_blank(self, rows: np.ndarray) -> bool:
        return False

    def is_known_finite(self, name: str, values: object) -> bool:
        return False

    def check_unchanged(self) -> None:
        pass

    def reopened(self, wanted: set[str]) -> Self:
        return self


@np.errstate(all="ignore")
def _fingerprint(values: np.ndarray) -> np.ndarray:
    """An unevenly weighted sum of each run of values, so that their order counts too."""
    values = values.ravel("K") if values.ndim > 1 else values
    end = len(values) - len(values) % len(_PROBE)
    runs, rest = values[:end].reshape(-1, 1, len(_PROBE)), values[end:]
    # Each run is a product of its own, so that its rounding never depends on the number of threads.
    sums = np.append(runs @ _PROBE, rest)
    if math.isfinite(sums.sum()) or np.isfinite(values).all():
        return sums
    return np.append(_fingerprint(np.nan_to_num(values, nan=np.pi, posinf=1, neginf=-1)), np.nan)


def _same_column(now: Column | None, then: Column | None) -> bool:
    """A column that is no longer there contradicts nothing."""
    if now is None or then is None:
        return now is None
    if isinstance(now, np.ndarray) and isinstance(then, np.ndarray) and now.dtype.kind in "fiu":
        return then.dtype.kind in "fiu" and np.array_equal(now, then, equal_nan=True)
    return pd.DataFrame(now).equals(pd.DataFrame(then))


class UserColumns(Columns):
    """The user's data, by the text of its column names. A column is copied when first read.

    The floats of a large table are shared instead. pandas then copies them before any edit of its
    own, and a fingerprint shows up writes that bypass it.
    """

    def __init__(self, data: object, argument: str = "data") -> None:
        self._table: pd.DataFrame | dict[Any, np.ndarray]
        self.matrices: dict[str, Column] = {}
        if isinstance(data, dict) and _is_plain_dict(data):  # a DataFrame costs more than a fit
            self._table = {label: values.copy() for label, values in data.items()}
            index: pd.Index = pd.RangeIndex(len(next(iter(data.values()))))
            self._cells = len(index) * len(data)
        else:
            frame, self.matrices = as_frame(data, argument)
            self._table = frame.copy(deep=not _COPY_ON_WRITE)
            index, self._cells = self._table.index, len(frame.index) * len(frame.columns)
        super().__init__({}, index)
        self.source = data
        self._shared: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # values, and fingerprint

    @cached_property
    def _labels(self) -> dict[str, Any]:
        table = self._table
        labels = table if isinstance(table, dict) else table.columns.tolist()
        return {str(label): label for label in labels}

    def _label_of(self, name: str) -> Any:
        """Labels are nearly always text already, and then they need not all be listed."""
        table = self._table
        are_text = isinstance(table, dict) or table.columns.inferred_type == "string"
        return name if are_text and name in table else self._labels.get(name, NOT_FOUND)

    def names(self) -> list[str]:
        return [*self._labels, *self.matrices]

    def unknown(self, name: str, argument: str = "data") -> RpylmError:
        return unknown_name(name, self.names(), argument)

    def expect(self, names: Collection[str]) -> None:
        """pandas takes longer to hand over a short column than to copy it, so copy many at once."""
        if len(names) < _MANY_COLUMNS or len(self.index) > _FEW_ROWS or not self.is_open:
            return
        table = self._table
        if isinstance(table, dict) or len(self._labels) < table.shape[1]:
            return  # `_read` is quick for a dict, and reports a name that is repeated
        wanted = {
            name: position
            for position, (name, dtype) in enumerate(zip(self._labels, table.dtypes))
            if name in names and name not in self.taken and dtype == np.float64
        }
        block = table.iloc[:, list(wanted.values())].to_numpy()
        self.taken.update(zip(wanted, np.array(block.T, order="C")))

    def _owned(self, name: str, values: np.ndarray, cells: int) -> np.ndarray:
        if values.dtype != np.float64 or cells <= _CHEAP_TO_COPY:
            return values.copy("K")
        self._shared[name] = values, _fingerprint(values)
        return values

    def _read(self, name: str) -> Column | None:
        if isinstance(matrix := self.matrices.get(name), Matrix):
            if is_sparse(matrix.values):  # `numeric_matrix` has copied it
                return matrix
            values = self._owned(name, matrix.values, matrix.values.size // 10)
            return Matrix(values, matrix.suffixes)
        if matrix is not None or (label := self._label_of(name)) is NOT_FOUND:
            return snapshot(matrix)
        series = self._table[label]
        if isinstance(series, np.ndarray):  # of a plain dict, and already a copy
            return series
        if series.ndim > 1:
            raise RpylmError(
                f"The data has more than one column named {name!r}. Rename one, or keep the first "
                "with df.loc[:, ~df.columns.duplicated()]."
            )
        if not isinstance(series.dtype, np.dtype):
            return native(series).array.copy()
        return self._owned(name, series.to_numpy(), self._cells)

    def get(self, name: str) -> Column | None:
        if name not in self.taken and self.is_open and (column := self._read(name)) is not None:
            self.taken[name] = column
        return self.taken.get(name)

    def are_blank(self, rows: np.ndarray) -> bool:
        return bool(pd.DataFrame(self._table)[rows].isna().all(axis=None))

    def is_known_finite(self, name: str, values: object) -> bool:
        """Whether a fingerprint has already been over these values, and found no gap."""
        shared, fingerprint = self._shared.get(name, (None, np.nan))
        return values is shared and bool(np.isfinite(fingerprint).all())

    def check_unchanged(self) -> None:
        if self.is_open:
            return
        for name, (values, before) in self._shared.items():
            if _fingerprint(values).tobytes() != before.tobytes():
                raise RpylmError(
                    f"{name!r} was overwritten in place after the fit, which shares the memory of "
                    "large data. Fit again, or fit to a copy."
                )

    def reopened(self, wanted: set[str]) -> Self:
        """For another fit, in which the names `wanted` must mean what the data holds now."""
        self.check_unchanged()
        then = copy.copy(self)
        then.taken, then._shared = dict(self.taken), dict(self._shared)
        then.is_open = True
        if not wanted:
            return then
        now = type(self)(self.source)
        now.expect(wanted)
        # Either the fit's columns or the wanted ones must be unedited. The fewer are tried first.
        if len(self.taken) < len(wanted) and now.names() == self.names() and self._is_part_of(now):
            return now
        if not (edited := sorted(n for n in wanted if not _same_column(now.get(n), then.get(n)))):
            return then
        if not self._is_part_of(now):
            raise RpylmError(
                f"The data has changed in other ways since the fit, so its {edited[0]!r} can't be "
                "mixed with the fit's columns. Fit again, or use update(fit, ..., data=)."
            )
        return now

    def _is_part_of(self, other: Columns) -> bool:
        are_same = (_same_column(other.get(name), column) for name, column in self.taken.items())
        return other.index.equals(self.index) and all(are_same)


def read_columns(data: object, argument: str) -> Columns:
    return data if isinstance(data, Columns) else UserColumns(data, argument)
