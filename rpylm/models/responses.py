"""Several responses: their names, and results that come one for each."""

from collections.abc import Mapping
from typing import Self, TypeVar

import pandas as pd

from rpylm.errors import examples
from rpylm.formula.frame import ModelFrame
from rpylm.formula.values import Matrix, numbered
from rpylm.models.summaries import LinearSummary
from rpylm.printing.layout import unique_names
from rpylm.printing.table import Table

T = TypeVar("T")
_PREFIX = "Response "


def has_several_responses(frame: ModelFrame) -> bool:
    response = frame.spec.shapes.get(frame.formula.response)
    return isinstance(response, Matrix) and len(response.suffixes) > 1


def column_names(response: Matrix) -> list[str] | None:
    """As R has them: none for a bare array, and blank for an expression in `cbind`."""
    is_bare = response.suffixes == numbered(response.values).suffixes
    return None if is_bare else list(response.suffixes)


def response_names(frame: ModelFrame, response: Matrix) -> list[str]:
    """Distinct names, with blanks filled as in R's summary."""
    names, left = column_names(response) or [""] * len(response.suffixes), frame.formula.left
    if not any(names) and left and left.calls("cbind") and len(left.children[1:]) == len(names):
        names = [argument.text for argument in left.children[1:]]
    return unique_names(name or f"Y{number}" for number, name in enumerate(names, 1))


class ByResponse(dict[str, T]):
    """Under R's names, such as "Response mpg". "mpg" will do too, or a position from 0."""

    @classmethod
    def of(cls, results: Mapping[str, T]) -> Self:
        return cls({_PREFIX + name: result for name, result in results.items()})

    def __getitem__(self, key: str | int) -> T:
        if not isinstance(key, str):
            return list(self.values())[key]
        for name in (key, _PREFIX + key):
            if name in self:
                return super().__getitem__(name)
        raise KeyError(f"There is no response {key!r}. Choose from {examples(self, 12)}.")

    def __repr__(self) -> str:
        return "\n".join(f"{name} :\n{result}\n" for name, result in self.items())

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        names = [name.removeprefix(_PREFIX) for name in self]
        stacked = pd.concat(tables, keys=names, names=["response"])
        return stacked.reset_index(0).reset_index(drop=True)


class LinearSummaries(ByResponse[LinearSummary]):
    """The summary of `lm` for each response."""

    def _coef(self) -> ByResponse[pd.DataFrame]:
        return ByResponse({name: each.coefficients for name, each in self.items()})

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        return self._stacked([each._tidy(conf_int, conf_level) for each in self.values()])

    def _glance(self) -> pd.DataFrame:
        return self._stacked([each._glance() for each in self.values()])


class AnovaSummaries(ByResponse[Table]):
    """The analysis of variance of each response."""

    note = ""  # on the rows that were left out

    def __repr__(self) -> str:
        tables = [f" {name} :\n{table}\n" for name, table in self.items()]
        return "\n".join([*tables, *filter(None, [self.note])])

    def _tidy(self) -> pd.DataFrame:
        return self._stacked([each._tidy() for each in self.values()])
