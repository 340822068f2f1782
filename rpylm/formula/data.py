"""The user's data, and a fit's own hold on the columns that it reads."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import VECTORS, is_foreign, native, snapshot

Column = np.ndarray | pd.api.extensions.ExtensionArray | pd.DataFrame
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_CHEAP_TO_COPY = 100_000
_PROBE = 1 + np.sqrt(np.arange(2, 2050)) % 1


def is_table(value: object) -> bool:
    is_foreign_table = is_foreign(value) and hasattr(value, "schema")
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


def as_frame(data: Any, argument: str = "data") -> tuple[pd.DataFrame, dict[str, Column]]:
    """`data` as a DataFrame, and the entries of a dict that are matrices rather than columns."""
    if isinstance(data, pd.DataFrame):
        return data, {}
    if is_foreign(data):
        return pd.DataFrame(native(data)), {}
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], index=[data.name or 0]), {}
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(data), {}
    if isinstance(data, Mapping):
        return _from_dict(data, argument)
    if callable(data) and getattr(data, "__module__", "").startswith("rpylm"):
        raise RpylmError(
            f"{argument} is rpylm's own {data.__name__}() function, not a DataFrame. If you had a "
            "variable of that name, importing rpylm replaced it. Read your data again, under "
            "another name."
        )
    raise RpylmError(
        f"{argument} must be a DataFrame or a dict of columns, not {type(data).__name__}."
    )


def _fingerprint(column: np.ndarray) -> np.ndarray:
    """An unevenly weighted sum of each run of values, so that order counts too."""
    runs, rest = divmod(len(column), len(_PROBE))
    whole = column[: len(column) - rest].reshape(runs, len(_PROBE))
    sums = np.append(np.einsum("ij,j->i", whole, _PROBE), column[len(column) - rest :])
    if np.isfinite(sums).all() or np.isfinite(column).all():
        return sums
    return np.append(_fingerprint(np.nan_to_num(column, nan=np.pi, posinf=1, neginf=-1)), np.nan)


def _same_column(now: Column | None, then: Column | None) -> bool:
    """A column that is no longer there contradicts nothing."""
    if now is None or then is None:
        return now is None
    if isinstance(now, np.ndarray) and isinstance(then, np.ndarray) and now.dtype.kind == "f":
        return then.dtype.kind in "fiu" and np.array_equal(now, then, equal_nan=True)
    return pd.DataFrame(now).equals(pd.DataFrame(then))


class Columns:
    """Data by the text of its column names. A column is copied when it is first read.

    The floats of a large frame are shared instead. pandas then copies them before any edit of its
    own, and a fingerprint shows up writes that bypass it.
    """

    def __init__(self, data: Any, argument: str = "data") -> None:
        self.source = data
        frame, self._matrices = as_frame(data, argument)
        self._frame = frame.copy(deep=not _COPY_ON_WRITE)
        self.index = self._frame.index
        self._labels = {str(label): label for label in self._frame.columns.tolist()}
        self.taken: dict[str, Column] = {}
        self._shared: dict[str, tuple[pd.Series, np.ndarray]] = {}
        self._may_share = len(self.index) * len(self._labels) > _CHEAP_TO_COPY
        self.is_open = True  # to reading further columns

    def names(self) -> list[str]:
        return [*self._labels, *self._matrices]

    def _read(self, name: str) -> Column | None:
        if name not in self._labels:
            return snapshot(self._matrices.get(name))
        series = self._frame[self._labels[name]]
        if series.ndim > 1:
            raise RpylmError(
                f"The data has more than one column named {name!r}. Rename one, or keep the first "
                "with df.loc[:, ~df.columns.duplicated()]."
            )
        dtype = series.dtype
        if not isinstance(dtype, np.dtype):
            return native(series).array.copy()
        values = np.asarray(series.values)
        if self._may_share and dtype == np.float64:
            self._shared[name] = series, _fingerprint(values)
            return values
        return values.copy()

    def get(self, name: str) -> Column | None:
        if name not in self.taken and self.is_open and (column := self._read(name)) is not None:
            self.taken[name] = column
        return self.taken.get(name)

    def is_known_finite(self, name: str, value: object) -> bool:
        """The fingerprint has already been over the values."""
        if name not in self._shared or value is not self.taken[name]:
            return False
        return bool(np.isfinite(self._shared[name][1]).all())

    @cached_property
    def blank_rows(self) -> np.ndarray:
        return self._frame.isna().all(axis=1).to_numpy()

    def check_unchanged(self) -> None:
        """Nothing can have changed while the columns are still being read."""
        if self.is_open:
            return
        for name, (series, before) in self._shared.items():
            if not np.array_equal(_fingerprint(series.to_numpy()), before, equal_nan=True):
                raise RpylmError(
                    f"The column {name!r} was overwritten in place after the fit, which shares the "
                    "memory of a large frame. Fit again, or fit to data.copy()."
                )

    def reopened(self, wanted: set[str]) -> "Columns":
        """For another fit, in which the names `wanted` must mean what the data holds now."""
        self.check_unchanged()
        then = copy.copy(self)
        then.taken, then._shared, then.is_open = dict(self.taken), dict(self._shared), True
        if self.source is None or not wanted:
            return then
        now = Columns(self.source)
        edited = sorted(n for n in wanted if not _same_column(now.get(n), then.get(n)))
        if not edited:
            return then
        fitted_are_same = all(_same_column(now.get(n), old) for n, old in self.taken.items())
        if not (fitted_are_same and now.index.equals(self.index)):
            raise RpylmError(
                f"The data has changed in other ways since the fit, so its {edited[0]!r} can't be "
                "mixed with the fit's columns. Fit again, or use update(fit, ..., data=)."
            )
        return now
