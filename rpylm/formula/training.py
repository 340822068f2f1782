"""What a formula learns from the data that it is fitted to, and keeps for new data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rpylm.formula.language.syntax import Node


@dataclass
class Training:
    """Keys are names, or an expression's text."""

    outside: dict[str, Any] = field(default_factory=dict)  # the caller's constants and functions
    per_row: dict[str, str] = field(default_factory=dict)  # and the column each needs in new data
    levels: dict[str, tuple[Any, str]] = field(default_factory=dict)  # of categorical columns
    times: dict[str, str] = field(default_factory=dict)  # "M" for dates, "m" for durations
    zones: dict[str, tuple[str, bool]] = field(default_factory=dict)  # and whether in whole days
    units: dict[str, str] = field(default_factory=dict)  # in which dates became numbers
    memory: dict[str, dict[str, Any]] = field(default_factory=dict)  # of poly(), cut() and so on
    frozen: dict[str, Any] = field(default_factory=dict)  # summaries, such as mean(x)
    opaque: set[str] = field(default_factory=set)  # variables that may depend on other rows
    single: set[str] = field(default_factory=set)  # columns of single precision
    tables: dict[str, list[Any]] = field(default_factory=dict)  # columns of a DataFrame variable

    def copy(self) -> "Training":
        """One that can be added to."""
        return Training(**{name: filed.copy() for name, filed in vars(self).items()})

    def keys_of(self, nodes: Iterable[Node]) -> set[str]:
        """Those under which anything about these expressions is filed."""
        keys = {key for node in nodes for key in node.all_keys()}
        meanings = [self.outside.get(key) for key in keys]  # a name may be one column of a design
        return keys.union(*(each.all_keys() for each in meanings if isinstance(each, Node)))

    def only(self, keys: set[str]) -> "Training":
        """What is filed under these keys."""
        kept: dict[str, Any] = {}
        for name, filed in vars(self).items():
            is_set = isinstance(filed, set)
            kept[name] = filed & keys if is_set else {k: v for k, v in filed.items() if k in keys}
        return Training(**kept)
