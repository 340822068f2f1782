"""The errors and warnings that rpylm raises."""

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

_PACKAGE = str(Path(__file__).parent / "_")[:-1]
_IS_QUIET = ContextVar("is_quiet", default=False)


class RpylmError(ValueError):
    """Input that rpylm can't use. The message names the cause and the remedy."""


class RpylmWarning(UserWarning):
    """A result was computed, but it may not mean what the caller expects."""


def calling_frame() -> tuple[FrameType, int]:
    """The nearest frame of the user's code, and how many calls up it is."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__") in ("functools", "contextlib")
    ):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str) -> None:
    if not _IS_QUIET.get():
        warnings.warn(message, RpylmWarning, stacklevel=calling_frame()[1])


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back our warnings while repeating work that has given them, in this thread alone."""
    token = _IS_QUIET.set(True)
    try:
        yield
    finally:
        _IS_QUIET.reset(token)


def examples(values: Iterable[object], most: int = 4) -> str:
    """The first few values, quoted for a message."""
    listed = list(values)
    return ", ".join(map(repr, listed[:most])) + (", ..." if len(listed) > most else "")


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
    if not 0 < level < 1:
        raise RpylmError(f"A confidence level lies between 0 and 1, such as 0.95; got {level}.")


def only_with(argument: str, value: object, applies: bool, needs: str) -> None:
    """Refuse an argument that was given, but would have no effect."""
    if value is not None and not applies:
        raise RpylmError(f"{argument}= has an effect only with {needs}. Add that, or leave it out.")
