"""The variables of the code that called rpylm. No result keeps hold of them.

An R formula carries the scope in which it was written. Text carries nothing, so the writer has to
be found on the call stack, and a name is refused where that leaves a doubt.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, calling_frame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import NOT_FOUND, Env, doubtful

Test = Callable[[object], bool]


def _enclosing_frames(frame: FrameType) -> list[FrameType]:
    """The frame, then the running functions that it is written inside.

    A name that appears only in a formula's text is not captured by Python's closures.
    """
    frames, outer = [frame], frame.f_back
    while outer and "." in (inner_name := frames[-1].f_code.co_qualname):
        is_around = inner_name.startswith(outer.f_code.co_qualname + ".")
        if is_around and outer.f_globals is frame.f_globals:
            frames.append(outer)
        outer = outer.f_back
    return frames


def _locals_of(frames: list[FrameType]) -> list[Mapping[str, Any]]:
    return [names for frame in frames if (names := frame.f_locals) is not frame.f_globals]


def _first(name: str, namespaces: list[Mapping[str, Any]], is_wanted: Test) -> Any:
    found = (names[name] for names in namespaces if name in names and is_wanted(names[name]))
    return next(found, NOT_FOUND)


def _mentions(value: object, name: str) -> bool:
    """Whether a formula, or one of a short collection of them, has this name."""
    if isinstance(value, list | tuple | dict) and len(value) <= 1000:
        items = value.values() if isinstance(value, dict) else value
        return any(_mentions(item, name) for item in items if isinstance(item, str | Formula))
    word = rf"(?<![\w.]){re.escape(name)}(?!\w)"
    return isinstance(value, str | Formula) and bool(re.search(word, str(value)))


def _variables_of(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames + code.co_cellvars


def _wrote(code: CodeType, name: str, mark: str = "", docstring: str | None = None) -> bool:
    """Whether this code holds some text with the name, and the mark, in it."""
    texts = (text for text in code.co_consts if isinstance(text, str) and text != docstring)
    return any(mark in text and _mentions(text, name) for text in texts)


def _giver(frames: list[FrameType], name: str) -> FrameType | None:
    """The code that passed these frames some text with the name in it, if any did."""
    for frame in frames:
        about = inspect.getargvalues(frame)
        arguments = (about.locals.get(key or "") for key in (*about.args, *about[1:3]))
        if frame.f_back and any(_mentions(argument, name) for argument in arguments):
            return calling_frame(frame.f_back)[0]
    if any(_wrote(frame.f_code, name) for frame in frames):
        return None
    outer = frames[0].f_back  # the text came some other way, such as in an object
    while outer and not (name in _variables_of(outer.f_code) and _wrote(outer.f_code, name, "~")):
        outer = outer.f_back
    return outer


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _was_local(frames: list[FrameType], name: str, value: object) -> bool:
    """Whether a function around these frames, which has returned, may have had the name."""
    path = frames[0].f_code.co_qualname
    around = {path[: end.start()] for end in re.finditer(r"\.<locals>|(?<=comp>|expr>)\.", path)}
    if not (returned := around - {frame.f_code.co_qualname for frame in frames}):
        return False
    first, *attributes = path.partition(".<locals>")[0].split(".")
    try:
        outermost = inspect.unwrap(reduce(getattr, attributes, frames[0].f_globals[first])).__code__
    except (KeyError, AttributeError):  # its code is gone, so only what rarely varies is trusted
        return not (value is NOT_FOUND or callable(value) or isinstance(value, ModuleType))
    codes = [code for code in _nested(outermost) if code.co_qualname in returned]
    return any(name in _variables_of(code) for code in codes)


def _came_from_function(frame: FrameType, name: str) -> bool:
    """Whether this code calls one of its own functions that writes a formula on such a local."""
    for function in map(frame.f_globals.get, frame.f_code.co_names):
        if isinstance(function, FunctionType) and function.__globals__ is frame.f_globals:
            code = function.__code__
            if name in _variables_of(code) and _wrote(code, name, "~", function.__doc__):
                return True
    return False


def _is_same(first: object, second: object) -> bool:
    is_simple = all(isinstance(value, str | int | float | np.number) for value in (first, second))
    return first is second or (is_simple and bool(first == second))


class Caller:
    """Names come from `env`, and then from the code that wrote the formula.

    For a change to a fit, `first_locals` is what `local_ids` gave when it was made.
    """

    def __init__(self, env: Env | None = None, first_locals: Mapping[str, int] | None = None):
        if not isinstance(env, Mapping | None):
            raise RpylmError(f"env must be a dict of names, not {type(env).__name__}.")
        self.env: Env = env or {}
        self._first_locals = first_locals or {}
        self._frames = _enclosing_frames(calling_frame()[0])

    def _find(self, name: str, is_wanted: Test) -> Any:
        if (value := _first(name, [self.env], is_wanted)) is not NOT_FOUND:
            return value
        frames, meanings = self._frames, []
        while giver := _giver(frames, name):  # the text was only passed along by these frames
            meanings.append(_first(name, _locals_of(frames), is_wanted))
            frames = _enclosing_frames(giver)
        if (value := _first(name, _locals_of(frames), is_wanted)) is NOT_FOUND:
            value = _first(name, [frames[0].f_globals], is_wanted)
            if _was_local(frames, name, value) or self._is_leftover(frames[0], name, value):
                raise doubtful(name, "the function that it belonged to has returned")
        meanings = [meaning for meaning in (*meanings, value) if meaning is not NOT_FOUND]
        if not meanings:
            return _first(name, [self._frames[0].f_globals], is_wanted)
        if not all(_is_same(meaning, meanings[0]) for meaning in meanings):
            raise doubtful(name, "the code that wrote it and the code that fits it each have one")
        return meanings[0]

    def _is_leftover(self, frame: FrameType, name: str, value: object) -> bool:
        """Whether this global would stand in for a local of whatever made the fit or its text."""
        if value is NOT_FOUND:
            return False
        if self._first_locals.get(name, id(value)) != id(value):
            return True
        return not _wrote(frame.f_code, name) and _came_from_function(frame, name)

    def variable(self, name: str) -> Any:
        return self._find(name, lambda value: True)

    def function(self, name: str, hides_rs: bool) -> Any:
        """R's function of that name gives way to one that the user wrote, not one imported."""
        home = self._frames[0].f_globals
        if not hides_rs or name in self.env:
            return self._find(name, callable)
        if not any(name in names for names in (*_locals_of(self._frames), home)):
            return NOT_FOUND
        return self._find(name, lambda value: getattr(value, "__globals__", None) is home)

    def vectors(self, rows: int) -> dict[str, object]:
        """Local variables with a value for each row, which a later search's scope may name."""
        return {
            name: value
            for names in reversed(_locals_of(self._frames))
            for name, value in names.items()
            if isinstance(value, np.ndarray | pd.Series) and value.shape == (rows,)
        }

    def local_ids(self) -> dict[str, int]:
        """Enough to tell later that a global is another thing, without keeping any alive."""
        home = self._frames[0].f_globals
        return {
            name: id(value)
            for names in reversed(_locals_of(self._frames))
            for name, value in names.items()
            if home.get(name, NOT_FOUND) is not value
        }

    def name_of(self, value: object) -> str | None:
        """The variable that holds `value`, among those that the calling code mentions."""
        code = self._frames[0].f_code
        namespaces = [*_locals_of(self._frames), self._frames[0].f_globals]
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names):
            for names in namespaces:
                if names.get(name, NOT_FOUND) is value and name.isidentifier():
                    return name
        return None
