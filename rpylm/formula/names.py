"""Where a formula finds the names that are not columns of its data."""

from collections.abc import Mapping
from typing import Any, Protocol

from rpylm.errors import RpylmError

NOT_FOUND: Any = object()
Env = Mapping[str, object]


def doubtful(name: str, reason: str) -> RpylmError:
    return RpylmError(
        f"It is unclear which {name!r} the formula means, since {reason}. Pass it with "
        f"env=dict({name}=...), or put its value in the text with an f-string."
    )


class Names(Protocol):
    """Each method gives `NOT_FOUND` for a name that it doesn't know."""

    env: Env  # what the user passed in so many words, which beats all else

    def variable(self, name: str) -> Any: ...

    def function(self, name: str, hides_rs: bool) -> Any: ...


class Known:
    """Values that a fit remembers. Other names are sought in `then`, and last in `spare`."""

    def __init__(self, values: Env, then: Names | None = None, spare: Env | None = None) -> None:
        self.env: Env = then.env if then else {}
        self._values, self._then, self._spare = {**values, **self.env}, then, spare or {}

    def variable(self, name: str) -> Any:
        value = self._values.get(name, NOT_FOUND)
        if value is NOT_FOUND and self._then:
            value = self._then.variable(name)
        return self._spare.get(name, NOT_FOUND) if value is NOT_FOUND else value

    def function(self, name: str, hides_rs: bool) -> Any:
        """As in R, a variable that is not a function doesn't hide a function of the same name."""
        if callable(value := self._values.get(name)):
            return value
        if self._then and (value := self._then.function(name, hides_rs)) is not NOT_FOUND:
            return value
        return value if callable(value := self._spare.get(name)) else NOT_FOUND
