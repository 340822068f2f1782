"""The call that made a result, kept as text so that it can be echoed as R echoes it."""

from collections.abc import Mapping
from dataclasses import dataclass

from rpylm.core.scope import Caller
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.language.terms import as_formula
from rpylm.printing.layout import call_text


def described(value: object, caller: Caller) -> str:
    """An argument as the echoed call shows it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, type):
        return value.__name__.replace("_", ".")
    if isinstance(value, int | float):
        return f"{value:.15g}"
    if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
        return f"list({', '.join(f'{k} = {described(v, caller)}' for k, v in value.items())})"
    if name := caller.name_of(value):
        return name
    if spelling := getattr(type(value), "spelling", None):
        return str(spelling(value))
    if isinstance(value, list | tuple) and len(value) <= 12:
        return f"c({', '.join(described(item, caller) for item in value)})"
    return f"<{type(value).__name__}>"


@dataclass(frozen=True, repr=False)
class Call:
    function: str
    arguments: Mapping[str, str]

    def with_arguments(self, caller: Caller, given: Mapping[str, object]) -> "Call":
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
                arguments[key] = "na." + str(value).removeprefix("na.").removeprefix("na_")
            else:
                arguments[key] = described(value, caller)
        return Call(self.function, arguments)

    def __repr__(self) -> str:
        return call_text(self.function, self.arguments)
