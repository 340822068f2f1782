"""Checks that see every argument either used or refused."""

import inspect
import numbers
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from rpylm.errors import RpylmError, examples

P = ParamSpec("P")
T = TypeVar("T")


def choose(argument: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names. As in R, an unambiguous start is enough."""
    if isinstance(value, str):
        matches = [value] if value in choices else [c for c in choices if c.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    raise RpylmError(f"{argument} must be one of {examples(choices, 20)}, not {value!r}.")


def choose_several(argument: str, values: Any, choices: Collection[str]) -> list[str]:
    """`choose` for one value, or for each of a list."""
    return [choose(argument, value, choices) for value in np.atleast_1d(values).tolist()]


def check_level(level: float) -> None:
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise RpylmError(f"A confidence level lies between 0 and 1, such as 0.95; got {level!r}.")


def rectangular(name: str, values: Any) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise RpylmError(f"The entries of {name} must all be of one length: {values!r}.") from None


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if not (isinstance(value, numbers.Real) and least <= float(value) < np.inf and value % 1 == 0):
        raise RpylmError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(float(value))


def switch(name: str, value: Any, default: bool = False) -> bool:
    if value is None:
        return default
    if np.ndim(value) or value not in (True, False):
        raise RpylmError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def refuse_unused(when: str, **arguments: Any) -> None:
    """Refuse whichever of these arguments were given."""
    if given := [f"{name}=" for name, value in arguments.items() if value is not None]:
        raise RpylmError(f"{' and '.join(given)} can't be used {when}.")


def one_of(**alternatives: T | None) -> T | None:
    """The value of whichever argument was given, among several that say the same thing."""
    given = {name: value for name, value in alternatives.items() if value is not None}
    if len(given) > 1:
        raise RpylmError(f"Give either {'= or '.join(given)}=, not both: only one can be used.")
    return next(iter(given.values()), None)


def refuses_unknown_names(function: Callable[P, T]) -> Callable[P, T]:
    """For a function whose arguments R lets one abbreviate: the error lists their full names."""
    names = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        if unknown := keywords.keys() - names:
            raise RpylmError(
                f"{function.__name__}() has no argument {examples(unknown)}. "
                f"Its arguments, in full, are {', '.join(names)}."
            )
        return function(*arguments, **keywords)

    return checked
