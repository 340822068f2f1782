"""A table of means or contrasts, as emmeans prints it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rpylm.formula.values import level_label
from rpylm.printing.layout import aligned, matrix_lines, rows_to_print
from rpylm.printing.numbers import format_numbers, nan_as_na, round_all, zap_small
from rpylm.printing.table import Table


def groups_of(labels: pd.DataFrame, by: Sequence[str]) -> list[np.ndarray]:
    """The positions of the rows that share each value of the `by` variables."""
    groups: dict[tuple[object, ...], list[int]] = {}
    for position, key in enumerate(zip(*(labels[name].tolist() for name in by))):
        groups.setdefault(key, []).append(position)
    return list(map(np.array, groups.values())) or [np.arange(len(labels))]


def _digits(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Enough to tell each estimate from the ends of its interval, and at least three."""
    usable = np.isfinite(estimates) & (errors > 1e-12 * abs(estimates)) & np.isfinite(errors)
    widths = (abs(estimates[usable]) + 2 * errors[usable]) / (4 * errors[usable])
    return 1 + math.ceil(math.log10(widths.max(initial=100)))


def _number_cells(name: str, column: np.ndarray, digits: int) -> list[str]:
    values = nan_as_na(column.tolist())
    if name == "p.value":
        return ["NA" if p is None else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in values]
    if name in ("t.ratio", "z.ratio"):
        if not np.isinf(column).any():
            values = round_all(zap_small(values, 7), 3)
        return ["NA" if value is None else f"{value:.3f}" for value in values]
    if name == "SE":
        values = [None if value is None else float(f"{value:.3g}") for value in values]
    elif name == "df":
        values = round_all(values, 2)
    elif not np.isinf(column).any():
        values = zap_small(values, max(7, digits))
    return format_numbers(values, digits)


class MeansTable(Table):
    """Columns of `labels`, then of numbers. Rows print in groups, one for each value of `by`."""

    def __init__(
        self,
        labels: pd.DataFrame,
        columns: Mapping[str, np.ndarray],
        by: Sequence[str],
        notes: Sequence[str],
    ) -> None:
        clashes = {name: f"{name}_" for name in columns}  # a factor may be named df or response
        labels, by = labels.rename(columns=clashes), [clashes.get(name, name) for name in by]
        numbers = {str(name): column.tolist() for name, column in labels.items()}
        numbers |= {name: column.tolist() for name, column in columns.items()}
        super().__init__(range(len(labels)), numbers, footing=notes)
        self._labels, self._columns, self._by = labels, columns, by

    def to_frame(self) -> pd.DataFrame:
        return pd.concat([self._labels, pd.DataFrame(self._columns)], axis=1)

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        heading, estimates = next(iter(self._columns.items()))
        digits = _digits(estimates, self._columns["SE"])
        cells = {}
        for name, column in self._labels.items():
            if column.dtype.kind in "fiu":
                cells[str(name)] = format_numbers(column.tolist(), digits)
            else:
                cells[str(name)] = list(map(level_label, column.tolist()))
        cells |= {k: _number_cells(k, values, digits) for k, values in self._columns.items()}
        cells[heading] = ["nonEst" if text.strip() == "NA" else text for text in cells[heading]]
        return [""] * len(self), cells, self.footing

    def __repr__(self) -> str:
        _, cells, notes = self.report_cells()
        padded = {}
        for name, texts in cells.items():
            if name in self._labels and self._labels[name].dtype.kind == "b":
                texts = aligned(texts)
            if name not in self._by:
                is_text = name in self._labels and self._labels[name].dtype.kind not in "fiu"
                heading, *column = aligned([name, *texts], left=is_text)
                padded[heading] = column
        lines = []
        for rows in groups_of(self._labels, self._by):
            if self._by:
                lines.append(", ".join(f"{k} = {cells[k][rows[0]]}" for k in self._by) + ":")
            shown, closing = rows_to_print(len(rows), len(padded))
            part = {name: [column[row] for row in rows[:shown]] for name, column in padded.items()}
            lines += [*matrix_lines([""] * shown, part), *closing, ""]
        return "\n".join([*lines, *notes])
