"""How a formula function receives its arguments: matched by R's rules, and checked by type."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, get_args

import numpy as np

from rpylm.formula.values import Variable, numeric

Value = Variable | np.generic | float | str | None  # what an expression can come to
Memory = dict[str, Any]  # what a transform learnt in training
_SINGLE = {bool: "TRUE or FALSE", int: "one whole number", float: "one number", str: "one string"}


def one_column(value: Value) -> np.ndarray:
    values = np.atleast_1d(numeric(value))
    if values.ndim > 1 and values.shape[1] > 1:
        raise TypeError("it takes one column, not a matrix")
    return np.ravel(values)


def _spelt(name: str) -> str:
    return name.rstrip("_").replace("_", ".")


def _single_type(annotation: object) -> type | None:
    """The `int` of `int` or of `int | None`, and so on."""
    members = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    kinds = set(members) - {NoneType}
    return next((kind for kind in _SINGLE if kinds == {kind}), None)


def _checked(name: str, value: object, kind: type) -> object:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if kind is str and isinstance(value, str):
        return value
    is_number = isinstance(value, int | float | np.number | np.bool_) and value == value
    if kind is str or not is_number or (kind is int and numeric(value) % 1 != 0):
        raise TypeError(f"{_spelt(name)} must be {_SINGLE[kind]}")
    return kind(value)


def _by_full_name(keywords: Mapping[str, object], names: Sequence[str]) -> dict[str, object]:
    """A keyword may be the start of just one name that isn't given in full."""
    matched: dict[str, object] = {}
    for keyword, value in keywords.items():
        fits = [name for name in names if name.startswith(keyword) and name not in keywords]
        if keyword in names or not fits:
            fits = [keyword]
        if len(fits) > 1:
            raise TypeError(f"{keyword} could mean {' or '.join(map(_spelt, fits))}")
        if fits[0] in matched:
            raise TypeError(f"{_spelt(fits[0])} is given twice")
        matched[fits[0]] = value
    return matched


def called_as_in_r(function: Callable[..., Value]) -> Callable[..., Value]:
    """Match full names, then starts of names, then fill what is left by position.

    An argument annotated as bool, int, float or str must be a single value of that type.
    """
    parameters = inspect.signature(function).parameters.values()
    leading = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    known = leading + [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    required = [p.name for p in parameters if p.name in leading and p.default is p.empty]
    defaults = {p.name: p.default for p in parameters}
    singles = {p.name: kind for p in parameters if (kind := _single_type(p.annotation))}
    takes_more = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    takes_any_name = any(p.kind is p.VAR_KEYWORD for p in parameters)
    listed = ", ".join(_spelt(name) for name in known if name != "memory")

    @functools.wraps(function)
    def call(*positional: object, **keywords: object) -> Value:
        given = _by_full_name(keywords, leading)
        for name in given:
            if name not in known and not takes_any_name:
                raise TypeError(f"it has no argument {_spelt(name)!r}; it takes {listed or 'none'}")
        unfilled = [name for name in leading if name not in given]
        given.update(zip(unfilled, positional))
        more = positional[len(unfilled) :]
        if more and not takes_more:
            raise TypeError(f"there are too many arguments; it takes {listed}")
        if absent := [name for name in required if name not in given]:
            raise TypeError(f"the argument {_spelt(absent[0])} is missing")
        for name, value in given.items():
            if name in singles and value is not defaults[name]:
                given[name] = _checked(name, value, singles[name])
        first = [given.pop(name, defaults[name]) for name in leading]
        return function(*first, *more, **given)

    return call
