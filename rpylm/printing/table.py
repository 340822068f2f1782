"""The one table type: it prints as R does and indexes as a DataFrame does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from rpylm.printing.layout import matrix_lines, rows_to_print
from rpylm.printing.numbers import Number, format_numbers, nan_as_na
from rpylm.printing.reports import Report
from rpylm.printing.statistics import Columns, anova_cells, starred_lines

_HEADINGS_BY_TIDY_NAME = {
    "estimate": ("Estimate", "diff"),
    "std.error": ("Std. Error",),
    "statistic": ("t value", "z value", "F value", "F", "Chisq", "LR Chisq"),
    "p.value": ("Pr(>|t|)", "Pr(>|z|)", "Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)"),
    "df": ("Df",),
    "sumsq": ("Sum Sq", "Sum of Sq"),
    "meansq": ("Mean Sq",),
    "rss": ("RSS",),
    "deviance": ("Deviance",),
    "df.residual": ("Res.Df", "Resid. Df"),
    "residual.deviance": ("Resid. Dev",),
    "scaled.dev.": ("scaled dev.",),
    "conf.low": ("lwr",),
    "conf.high": ("upr",),
    "adj.p.value": ("p adj",),
}
TIDY_NAMES = {old: new for new, olds in _HEADINGS_BY_TIDY_NAME.items() for old in olds}


def listed(columns: Mapping[str, ArrayLike]) -> dict[str, list[Number]]:
    """Columns of numbers as a table holds them, with NaN left blank."""
    return {name: nan_as_na(np.asarray(values, float).tolist()) for name, values in columns.items()}


def table_lines(table: pd.DataFrame, digits: int = 7) -> list[str]:
    """As R prints a matrix of numbers: each column in its own format."""
    columns = zip(table.columns, table.to_numpy().T.tolist())
    cells = {name: format_numbers(nan_as_na(values), digits) for name, values in columns}
    return matrix_lines(list(table.index), cells)


@dataclass(repr=False, eq=False)
class Table(Report):
    """A table of results. Anything a DataFrame offers, such as `loc`, works on it.

    >>> table = anova(lm("dist ~ speed", data("cars")))
    >>> print(table.loc["Residuals", "Df"], table.to_frame().shape)
    48.0 (2, 5)
    """

    rows: Sequence[Any]  # the labels of a user's rows may be of any type
    numbers: Mapping[str, Sequence[Any]]
    heading: Sequence[str] = ()
    footing: Sequence[str] = ()
    style: Callable[[Columns], dict[str, list[str]]] = anova_cells
    label_width: int = 0

    def to_frame(self) -> pd.DataFrame:
        """The table as a new DataFrame, with its numbers in full and NaN for each blank."""
        columns = {k: [np.nan if v is None else v for v in vs] for k, vs in self.numbers.items()}
        frame = pd.DataFrame(columns, index=list(self.rows))
        return frame.astype(dict.fromkeys(frame.select_dtypes("integer"), float))

    def _tidy(self) -> pd.DataFrame:
        """The table under broom's column names, with its row labels as `term`."""
        return self.to_frame().rename(columns=TIDY_NAMES).reset_index(names="term")

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        return list(map(str, self.rows)), self.style(self.numbers), ()

    def __repr__(self) -> str:
        shown, closing = rows_to_print(len(self.rows), len(self.numbers))
        head = copy(self)
        head.rows = self.rows[:shown]
        head.numbers = {name: values[:shown] for name, values in self.numbers.items()}
        rows, cells, _ = head.report_cells()
        body = starred_lines([row.ljust(self.label_width) for row in rows], cells)
        return "\n".join([*self.heading, *body, *closing, *self.footing])

    @overload
    def __getitem__(self, key: str) -> pd.Series: ...
    @overload
    def __getitem__(self, key: list[str] | slice | pd.Series | np.ndarray) -> pd.DataFrame: ...
    def __getitem__(self, key: Any) -> Any:
        return self.to_frame()[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not hasattr(frame := self.to_frame(), name):
            raise AttributeError(f"The table has no {name!r}. Its columns are {list(self)}.")
        return getattr(frame, name)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.numbers)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return self.to_frame().to_numpy(dtype)
