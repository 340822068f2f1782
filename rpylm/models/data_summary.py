"""`summary` of data: quartiles and the mean for numbers, and counts for factors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from rpylm.arguments import whole_number
from rpylm.formula.columns import from_python, native
from rpylm.formula.data import as_frame, is_table
from rpylm.formula.values import Factor, is_temporal
from rpylm.printing.layout import aligned, panel_lines, text_width, vector_lines
from rpylm.printing.numbers import Number, format_numbers, zap_small

_SIX_NUMBERS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
_MISSING = "NA's"


@dataclass(repr=False, eq=False)
class ColumnSummary:
    """It indexes as a Series does, as in `summary(x)["Median"]`."""

    labels: list[str]
    values: list[Any]
    cells: list[str]  # the values as R prints them
    is_quoted: bool = False

    def to_series(self) -> pd.Series:
        return pd.Series(self.values, self.labels)

    def __getitem__(self, key: Any) -> Any:
        return self.to_series()[key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.to_series(), dtype)

    def __repr__(self) -> str:
        cells = [f'"{cell}"' if self.is_quoted else cell.strip() for cell in self.cells]
        return "\n".join(vector_lines(self.labels, cells)) if cells else "integer(0)"

    def with_missing(self, count: int) -> "ColumnSummary":
        if not count:
            return self
        cells = [*self.cells, str(count)]
        return ColumnSummary([*self.labels, _MISSING], [*self.values, count], cells, self.is_quoted)


def quartiles(values: np.ndarray) -> list[float]:
    """From the least value to the greatest, as R's `quantile` interpolates them."""
    ordered, found = np.sort(values), []
    for quarter in range(5):
        place = (len(values) - 1) * quarter / 4
        low, high = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
        found.append(low if low == high else (1 - place % 1) * low + place % 1 * high)
    return found


def _six_numbers(values: np.ndarray) -> list[float]:
    if not len(values):
        return [math.nan] * 6
    least, lower, median, upper, greatest = quartiles(values)
    with np.errstate(invalid="ignore"):  # as from infinities of both signs
        return [least, lower, median, float(values.mean()), upper, greatest]


def _of_numbers(values: np.ndarray, digits: int, in_table: bool) -> ColumnSummary:
    present = values[~np.isnan(values)]
    numbers = _six_numbers(present)
    shown: list[Number] = [None, None, None, math.nan, None, None]
    if len(present):  # R rounds a table's first, which decides ties such as a quartile of 16.955
        shown = [float(f"{number:.12g}") if in_table else number for number in numbers]
    if np.isfinite(numbers).all():
        shown = zap_small(shown, digits + 4)
    summary = ColumnSummary(_SIX_NUMBERS, numbers, format_numbers(shown, digits))
    return summary.with_missing(len(values) - len(present))


def _of_times(column: pd.Series, values: np.ndarray, digits: int) -> ColumnSummary:
    if values.dtype.kind == "m":
        days = _of_numbers(values / np.timedelta64(1, "D"), digits, in_table=False)
        days.cells[:6] = [f"{cell} days" for cell in days.cells[:6]]
        return days
    seconds = (values[~np.isnat(values)] - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    times = pd.to_datetime(_six_numbers(seconds), unit="s")
    if zone := getattr(column.dtype, "tz", None):
        times = times.tz_localize("UTC").tz_convert(zone)
    style = "%Y-%m-%d %H:%M:%S" if (seconds % 86400).any() else "%Y-%m-%d"
    cells = times.strftime(style).fillna("NA").tolist()
    summary = ColumnSummary(_SIX_NUMBERS, times.tolist(), cells, is_quoted=True)
    return summary.with_missing(len(values) - len(seconds))


def _of_factor(factor: Factor, most: int) -> ColumnSummary:
    missing, *counts = np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1).tolist()
    if factor.kind == "logical":
        seen = {k: n for k, n in zip((*factor.levels, _MISSING), (*counts, missing)) if n}
        values = ["logical", *seen.values()]
        return ColumnSummary(["Mode", *seen], values, list(map(str, values)))
    labels, room = list(factor.levels), most - 1 if missing else most
    if len(labels) > room:
        commonest = np.argsort(np.negative(counts), kind="stable")[: room - 1].tolist()
        labels, kept = [labels[i] for i in commonest], [counts[i] for i in commonest]
        labels, counts = [*labels, "(Other)"], [*kept, sum(counts) - sum(kept)]
    if missing:
        labels, counts = [*labels, _MISSING], [*counts, missing]
    return ColumnSummary(labels, counts, aligned(list(map(str, counts))))


def _of_column(column: pd.Series, most: int, digits: int, in_table: bool) -> ColumnSummary:
    is_text = isinstance(column.dtype, pd.StringDtype)  # whose values needn't be read
    values = None if is_text else from_python(column)
    if values is None or (isinstance(values, Factor) and values.kind == "text"):
        described = [len(column), "character", "character"]
        return ColumnSummary(["Length", "Class", "Mode"], described, list(map(str, described)))
    if isinstance(values, Factor):
        return _of_factor(values, most)
    if is_temporal(values):
        return _of_times(column, values, digits)
    return _of_numbers(values, digits, in_table)


@dataclass(repr=False, eq=False)
class FrameSummary:
    """`summary(frame)["x"]` is the summary of one column."""

    names: list[Any]
    columns: list[ColumnSummary]

    def __getitem__(self, name: object) -> ColumnSummary:
        return dict(zip(self.names, self.columns))[name]

    def __repr__(self) -> str:
        height = max((len(column.labels) for column in self.columns), default=0)
        printed = []
        for name, column in zip(map(str, self.names), self.columns):
            labels = aligned(column.labels, left=True)
            cells = [f"{label}:{cell}  " for label, cell in zip(labels, column.cells)]
            # The name is centred on the colons.
            indent = math.floor(max(map(text_width, labels), default=0) - text_width(name) / 2)
            texts = [" " * indent + name, *cells, *[""] * (height - len(cells))]
            printed.append(aligned(texts, left=True, gap=1))
        return "\n".join(panel_lines([""] * (height + 1), printed))


def summarised(
    data: Any, maxsum: int | None = None, digits: int = 4
) -> ColumnSummary | FrameSummary:
    """A factor shows its `maxsum` commonest levels: 100 by itself, and 7 in a table."""
    digits = whole_number("digits", digits)
    is_frame = is_table(data) or np.ndim(data) == 2
    most = (7 if is_frame else 100) if maxsum is None else whole_number("maxsum", maxsum, least=2)
    if not is_frame:
        return _of_column(pd.Series(native(data)), most, digits, in_table=False)
    frame = as_frame(data)[0] if is_table(data) else pd.DataFrame(data)
    columns = [_of_column(column, most, digits, in_table=True) for _, column in frame.items()]
    return FrameSummary(frame.columns.tolist(), columns)
