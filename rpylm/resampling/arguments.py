"""Checks on counts, switches, and arguments that another one would override."""

import numbers
from typing import Any

import numpy as np

from rpylm.errors import RpylmError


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
