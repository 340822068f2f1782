"""The user's Dask frame, and passes over it on whatever scheduler is active."""

import re
import sys
from collections.abc import Callable, Collection, Iterable
from functools import reduce
from typing import Any, Self, TypeVar

import pandas as pd

from rpylm.errors import RpylmError, collected, warn
from rpylm.formula.data import Columns
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.misreads import unknown_name
from rpylm.formula.names import Names
from rpylm.printing.progress import progress

T = TypeVar("T")
_MERGED_AT_ONCE, _MOST_HELD = 4, 32  # results of partitions


def added(first: Any, second: Any) -> Any:
    """Results from two sets of rows, as one. None stands for no rows, and dicts add by key."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return {key: added(first.get(key), second.get(key)) for key in first | second}
    return first + second


def _on_partition(function: Callable[[pd.DataFrame], T], table: pd.DataFrame) -> dict[str, Any]:
    """A worker's warnings would be lost or repeated, so they travel with its result."""
    with collected() as messages:
        result = function(table) if len(table) else None
    return {"result": result, "warnings": {re.sub(r"\d+ rows", "", m): [m] for m in messages}}


def _merged(*outcomes: dict[str, Any]) -> dict[str, Any]:
    return reduce(added, outcomes)


def _merging(tasks: list[Any]) -> list[Any]:
    import dask

    starts = range(0, len(tasks), _MERGED_AT_ONCE)
    return [dask.delayed(_merged)(*tasks[start : start + _MERGED_AT_ONCE]) for start in starts]


def _computed(tasks: list[Any], label: str) -> dict[str, Any]:
    """Their sum. A local scheduler works while `persist` waits, and a cluster afterwards."""
    import dask
    from dask.callbacks import Callback

    keys = {task.key for task in tasks}
    while len(tasks) > _MOST_HELD:
        tasks = _merging(tasks)
    with progress(label, total=len(keys)) as bar:
        with Callback(posttask=lambda key, *_: bar.update(key in keys)):
            tasks = list(dask.persist(*tasks))
        if (cluster := sys.modules.get("distributed")) and (futures := cluster.futures_of(tasks)):
            for _ in cluster.as_completed(futures):
                bar.update(len(keys) // len(futures))
    return dask.delayed(_merged)(*tasks).compute()


class Partitions(Columns):
    """Its columns can be named, but not held."""

    def __init__(self, table: Any) -> None:
        if not hasattr(table, "columns"):
            raise RpylmError(f"data must be a Dask DataFrame, not a {type(table).__name__}.")
        self.source, self.table = table, table.copy()  # assigning a column changes only the user's
        self.labels = {str(label): label for label in table.columns}
        self.taken = {}

    def names(self) -> list[str]:
        return list(self.labels)

    def model_frame(self, recipe: Recipe, names: Names) -> ModelFrame:
        from rpylm.formula.partitioned.frame import partitioned_frame

        return partitioned_frame(recipe, self, names)

    def unknown(self, name: str, argument: str = "data") -> RpylmError:
        return unknown_name(name, self.names(), argument)

    def reopened(self, wanted: set[str]) -> Self:
        return type(self)(self.source) if wanted else self

    def only(self, keys: Collection[str]) -> Any:
        """The Dask frame of the columns that are among `keys`. Dask then reads no others."""
        return self.table[[label for name, label in self.labels.items() if name in keys]]

    def empty(self, keys: Collection[str] | None = None) -> pd.DataFrame:
        """The columns and their types, with no rows."""
        from dask.dataframe.utils import make_meta

        return make_meta(self.table if keys is None else self.only(keys)).copy()

    def unknown_categories(self, names: Iterable[str]) -> list[str]:
        columns = {name: self.table[self.labels[name]] for name in names}
        return [k for k, v in columns.items() if v.dtype == "category" and not v.cat.known]

    def total(
        self, function: Callable[[pd.DataFrame], T | None], keys: Collection[str], label: str
    ) -> T | None:
        """One pass: the sum of `function` over the partitions that have rows."""
        import dask

        shared = dask.delayed(function, traverse=False)
        visit = dask.delayed(_on_partition)
        try:
            tasks = [visit(shared, part) for part in self.only(keys).to_delayed()]
            outcome = _computed(tasks, label)
        except RpylmError:
            raise
        except (ValueError, TypeError, KeyError, OSError) as error:
            raise RpylmError(f"A partition of the data could not be read. {error}") from error
        for first, *_ in outcome["warnings"].values():
            warn(f"In a partition: {first}")
        return outcome["result"]

    def mapped(
        self, function: Callable[[pd.DataFrame], Any], keys: Collection[str], empty: Any
    ) -> Any:
        """A lazy Dask frame or series. `empty` is what `function` gives for no rows."""
        return self.only(keys).map_partitions(function, meta=empty, enforce_metadata=False)
