"""What Dask may not know of a column: its categories, or what its objects are."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python
from rpylm.formula.data import UserColumns
from rpylm.formula.partitioned.source import Partitions
from rpylm.formula.values import Factor

Categories = tuple[Hashable, ...]


def _types_in(names: Sequence[str], table: pd.DataFrame) -> dict[str, dict[Categories | str, int]]:
    """For each column, its categories; or else a type that holds its objects."""
    columns, found = UserColumns(table), dict[str, dict[Categories | str, int]]()
    for name in names:
        value = from_python(column := columns.get(name))
        if isinstance(column, pd.Categorical):
            found[name] = {tuple(column.categories.tolist()): 1}
        elif isinstance(value, Factor) and value.levels:
            found[name] = {"bool" if value.kind == "logical" else "string": 1}
        elif not isinstance(value, Factor) and not np.isnan(value).all():
            found[name] = {value.dtype.name: 1}
    return found


def _merged(name: str, lists: list[Categories], ordered: bool) -> pd.CategoricalDtype:
    """The first level is the baseline, so it shouldn't depend on where the partitions end."""
    fullest = pd.Index(max(lists, key=len, default=()))
    places = [fullest.get_indexer(pd.Index(each)) for each in lists]
    if all((np.diff(each, prepend=-1) > 0).all() for each in places):
        return pd.CategoricalDtype(fullest, ordered)
    if ordered:
        raise RpylmError(
            f"{name} is ordered, but its partitions have different categories, so their order is "
            "unknown. Give them all, with .cat.set_categories()."
        )
    union = pd.Index([category for each in lists for category in each]).unique()
    if all(pd.Index(each).is_monotonic_increasing for each in lists):  # as pandas inferred them
        return pd.CategoricalDtype(pd.Categorical(union).categories)
    return pd.CategoricalDtype(union)


def typed_columns(source: Partitions, keys: set[str]) -> pd.DataFrame:
    """Every column on no rows. Those among `keys` have their full types, which may take a pass."""
    empty = source.empty().rename(columns=str)
    names = [name for name in source.names() if name in keys]
    uncounted = source.unknown_categories(names)
    objects = [name for name in names if empty[name].dtype == object]
    if not (wanted := uncounted + objects):
        return empty
    found = source.total(partial(_types_in, wanted), wanted, "Reading types") or {}
    for name in uncounted:
        lists = [each for each in found.get(name, ()) if isinstance(each, tuple)]
        empty[name] = pd.Categorical([], dtype=_merged(name, lists, bool(empty[name].cat.ordered)))
    for name in objects:
        if len(types := list(found.get(name, ["float64"]))) > 1:
            raise RpylmError(f"{name} is {types[0]} in one partition and {types[1]} in another.")
        empty = empty.astype({name: str(types[0])})
    return empty
