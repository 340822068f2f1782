"""Where a formula's names are found: the data's columns first, then the caller's variables."""

import builtins
import itertools
from collections.abc import Mapping, Sequence
from types import FrameType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import calling_frame

NOT_FOUND: Any = object()
_USABLE = (pd.DataFrame, pd.Series, np.ndarray, np.generic, float, int, str, FunctionType)
Namespaces = Sequence[Mapping[str, Any]]


class Remembered(dict[str, Any]):
    """The caller's variables and functions as they were when a model was fitted."""


def _enclosing_frames(frame: FrameType) -> list[FrameType]:
    """The frame, then the running functions that it is written inside.

    A name that appears only in a formula's text is not captured by Python's closures.
    """
    frames, outer = [frame], frame.f_back
    while outer and "." in (inner_name := frames[-1].f_code.co_qualname):
        if outer.f_globals is frame.f_globals and inner_name.startswith(
            outer.f_code.co_qualname + "."
        ):
            frames.append(outer)
        outer = outer.f_back
    return frames


class Caller:
    """The variables of the code that called rpylm."""

    def __init__(self) -> None:
        frame = calling_frame()[0]
        self._code = frame.f_code
        frames = _enclosing_frames(frame)
        self._locals = [dict(names) for f in frames if (names := f.f_locals) is not f.f_globals]
        self.namespaces = [*self._locals, frame.f_globals]

    def release(self) -> None:
        """Keep only locals that a later formula could use, so that no fit holds earlier ones."""
        for names in self._locals:
            for name, value in list(names.items()):
                item = value[0] if isinstance(value, list | tuple) and value else value
                if not isinstance(item, _USABLE):
                    del names[name]

    def name_of(self, value: Any) -> str | None:
        """The variable that holds `value`, among those that the calling code mentions."""
        code = self._code
        for name in itertools.chain(
            code.co_varnames, code.co_cellvars, code.co_freevars, code.co_names
        ):
            for namespace in self.namespaces:
                if namespace.get(name, NOT_FOUND) is value and name.isidentifier():
                    return name
        return None

    def describe(self, value: Any) -> str:
        """An argument as the echoed call shows it."""
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str):
            return f'"{value}"'
        if hasattr(type(value), "spelling"):
            return self.name_of(value) or value.spelling()
        if isinstance(value, type):
            return value.__name__.replace("_", ".")
        if isinstance(value, int | float):
            return f"{value:.15g}"
        if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
            return f"list({', '.join(f'{k} = {self.describe(v)}' for k, v in value.items())})"
        if name := self.name_of(value):
            return name
        if isinstance(value, list | tuple) and len(value) <= 12:
            return f"c({', '.join(map(self.describe, value))})"
        return f"<{type(value).__name__}>"


def find(name: str, namespaces: Namespaces) -> Any:
    for namespace in namespaces:
        if name in namespace:
            return namespace[name]
    return NOT_FOUND


def find_function(name: str, namespaces: Namespaces) -> Any:
    """As in R, a variable that is not a function doesn't hide a function of the same name."""
    for namespace in [*namespaces, vars(builtins)]:
        if callable(value := namespace.get(name)):
            return value
    return NOT_FOUND
