"""The call that made a result, kept as text so that it can be echoed as R echoes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rpylm.formula.parser import parse_expression
from rpylm.formula.scope import Caller
from rpylm.formula.terms import as_formula
from rpylm.printing.layout import call_text


@dataclass(frozen=True, repr=False)
class Call:
    function: str
    arguments: Mapping[str, str]

    def with_arguments(self, caller: Caller, given: Mapping[str, Any]) -> "Call":
        """Add or replace arguments. One given as None is left out."""
        arguments = dict(self.arguments)
        for name, value in given.items():
            key = name.rstrip("_").replace("_", ".")
            if value is None:
                arguments.pop(key, None)
            elif name == "formula":
                arguments[key] = as_formula(value).text
            elif name in ("subset", "weights", "offset") and isinstance(value, str):
                arguments[key] = parse_expression(value).text
            elif name == "na_action":
                arguments[key] = "na." + value.removeprefix("na.").removeprefix("na_")
            else:
                arguments[key] = caller.describe(value)
        return Call(self.function, arguments)

    def __repr__(self) -> str:
        return call_text(self.function, self.arguments)
