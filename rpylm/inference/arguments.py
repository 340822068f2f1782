"""Checks that keep an argument from being dropped unnoticed."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from rpylm.errors import RpylmError, examples

P = ParamSpec("P")
T = TypeVar("T")


def one_of(**alternatives: T | None) -> T | None:
    """The value of whichever argument was given, among several that say the same thing."""
    given = {name: value for name, value in alternatives.items() if value is not None}
    if len(given) > 1:
        raise RpylmError(f"Give only one of {' and '.join(given)}.")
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
