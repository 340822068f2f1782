"""The errors and warnings that rpylm raises."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent / "_")[:-1]
_PASSES_CALLS_ON = ("functools", "contextlib", "pandas.core.generic", "pandas.core.common")
_HELD: ContextVar[list[str] | None] = ContextVar("held", default=None)


class RpylmError(ValueError):
    """Input that rpylm can't use. The message names the cause and the remedy."""


class RpylmWarning(UserWarning):
    """A result was computed, but it may not mean what the caller expects."""


def calling_frame(start: FrameType | None = None) -> tuple[FrameType, int]:
    """The nearest frame of the user's code, and how many calls up it is."""
    frame, depth = start or sys._getframe(1), 1
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__") in _PASSES_CALLS_ON
    ):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str) -> None:
    if (held := _HELD.get()) is not None:
        held.append(message)
    else:
        warnings.warn(message, RpylmWarning, stacklevel=calling_frame()[1])


@contextmanager
def collected() -> Iterator[list[str]]:
    """Hold back our warnings, in this thread alone, and list their messages."""
    messages: list[str] = []
    token = _HELD.set(messages)
    try:
        yield messages
    finally:
        _HELD.reset(token)


quietly = collected  # while repeating work that has already given them


def examples(values: Iterable[object], most: int = 4) -> str:
    """The first few values, quoted for a message."""
    listed = list(values)
    return ", ".join(map(repr, listed[:most])) + (", ..." if len(listed) > most else "")
