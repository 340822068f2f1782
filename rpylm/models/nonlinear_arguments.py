"""Reads and checks the `start`, bounds and `control` of `nls`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import switch, whole_number
from rpylm.errors import RpylmError, examples

Start = Mapping[str, npt.ArrayLike] | pd.Series
Bound = npt.ArrayLike | Mapping[str, float]


class Control(NamedTuple):
    maxiter: int
    tol: float
    warn_only: bool


def read_control(control: Mapping[str, Any] | None) -> Control:
    control = {} if control is None else control
    if not isinstance(control, Mapping) or set(control) - {"maxiter", "tol", "warnOnly"}:
        raise RpylmError(f"control is a dict of maxiter, tol or warnOnly; got {control!r}.")
    if not (isinstance(tol := control.get("tol", 1e-5), Real) and 0 < float(tol) < 1):
        raise RpylmError(f"tol must be a number between 0 and 1, not {tol!r}.")
    maxiter = whole_number("maxiter", control.get("maxiter", 50))
    return Control(maxiter, float(tol), switch("warnOnly", control.get("warnOnly")))


def starting_values(start: Start) -> tuple[list[str], dict[str, tuple[int, ...]], np.ndarray]:
    """The coefficients' names, the parameters' shapes, and all the values in a row."""
    is_named = isinstance(start, Mapping | pd.Series) and len(start) > 0
    if not is_named or not all(isinstance(name, str) for name in dict(start)):
        raise RpylmError("start must name each parameter, as in start=dict(a=1, b=0).")
    names, shapes, values = [], {}, []
    for name, given in dict(start).items():
        value = np.asarray(given)
        is_numbers = value.dtype.kind in "iuf" and value.ndim < 2 and value.size > 0
        if not (is_numbers and np.isfinite(value).all()):
            raise RpylmError(f"The start for {name} must be a finite number, not {given!r}.")
        shapes[name] = value.shape if value.size > 1 else ()
        names += [f"{name}{i + 1}" for i in range(value.size)] if shapes[name] else [name]
        values += value.ravel().tolist()
    return names, shapes, np.array(values, float)


def _bound(argument: str, given: Bound, names: list[str], none: float) -> np.ndarray:
    is_labelled = isinstance(given, pd.Series) and given.index.inferred_type == "string"
    if isinstance(given, Mapping) or is_labelled:
        by_name: dict[str, Any] = dict(given)  # type: ignore[arg-type]
        if stray := set(by_name) - set(names):
            raise RpylmError(f"{argument} names {examples(stray)}, not one of {examples(names)}.")
        given = [by_name.get(name, none) for name in names]
    values = np.ravel(np.asarray(given))
    if values.dtype.kind not in "iuf" or len(values) not in (1, len(names)):
        raise RpylmError(f"{argument} needs one number, or one for each of {examples(names, 12)}.")
    return np.full(len(names), values, float)


def bounds(
    lower: Bound, upper: Bound, names: list[str], start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    low, high = _bound("lower", lower, names, -np.inf), _bound("upper", upper, names, np.inf)
    if not (is_inside := (low <= start) & (start <= high) & (low < high)).all():
        raise RpylmError(
            f"The start for {names[is_inside.argmin()]} must lie from lower to upper, and lower "
            "must be less than upper. To fix a parameter, write its value in the formula."
        )
    return low, high
