"""Choosing rows and columns: `x[train]` and `X[, 1]` in a formula, and `subset=`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import VECTORS, aligned, from_python
from rpylm.formula.language.syntax import Node
from rpylm.formula.values import Factor

_WHICH_COUNT = "write X[, j] to count columns from 1, or X[:, j] to count from 0"
Evaluate = Callable[[Node], Any]  # gives whatever the user's code holds


def row_selection(given: object, index: pd.Index, name: str, by_label: bool = True) -> object:
    """A choice of rows, ready for `positions`. A logical Series or an Index goes by label."""
    if isinstance(given, slice):
        given = range(len(index))[given]
    elif by_label and isinstance(given, pd.Series) and given.dtype.kind not in "iuf":
        given = aligned(given, index, name)
    elif by_label and isinstance(given, pd.Index) and given.dtype.kind != "b":
        given = aligned(pd.Series(np.arange(len(index)), index), given, f"The data, for {name},")
    is_positions = isinstance(given, np.ndarray) and given.dtype.kind == "i"
    return given if is_positions else from_python(given)


def positions(selection: object, rows: int, label: str) -> np.ndarray:
    """Row positions from a logical, or from positions."""
    if isinstance(selection, Factor) and selection.kind == "logical":
        if len(selection) != rows:
            raise RpylmError(f"{label} has {len(selection)} values, but there are {rows} rows.")
        return np.flatnonzero(selection.codes)
    if (
        not isinstance(selection, np.ndarray)
        or selection.ndim != 1
        or (selection.dtype.kind != "i" and (np.floor(selection) != selection).any())
    ):
        raise RpylmError(f"{label} must be true or false for each row, or row positions from 0.")
    chosen = selection.astype(np.intp, copy=False)
    lowest, highest = (int(chosen.min()), int(chosen.max())) if len(chosen) else (0, 0)
    if lowest < 0:
        raise RpylmError(
            f"{label} has negative positions, which leave rows out in R but count from the end in "
            'Python. To leave out the rows `test`, put the minus in quotes: subset="-test".'
        )
    if highest >= rows:
        raise RpylmError(f"{label} has the position {highest}, but the {rows} rows count from 0.")
    if highest == 1 and len(chosen) == rows > 2:
        raise RpylmError(f"{label} holds only 0 and 1, which would be row positions. Use == 1.")
    return chosen


def _has_no_variable(node: Node) -> bool:
    parts = node.children[1:] if node.calls("c") else node.children
    return node.kind != "name" and all(map(_has_no_variable, parts))


def is_literal(node: Node) -> bool:
    """Positions written out as numbers, or as a sequence, could count from 1 or from 0."""
    if node.kind == "group" or is_negation(node):
        return is_literal(node.children[0])
    if node.kind == "slice":  # only Python has steps and open ends
        return len(node.children) == 2 and all(end.kind != "blank" for end in node.children)
    is_sequence = node.calls("seq") or (node.kind == "chain" and node.value[0] == ":")
    return is_sequence or _has_no_variable(node)


def is_negation(node: Node) -> bool:
    return node.kind == "unary" and node.value == "-"


def all_rows_but(left_out: object, rows: int, label: str) -> np.ndarray:
    """R's `-test`. It is read from the expression, since a value can't tell -0 from 0."""
    left_out = from_python(np.atleast_1d(left_out) if np.isscalar(left_out) else left_out)
    if isinstance(left_out, Factor):
        raise RpylmError(f"{label} negates a logical. Write ! in place of the minus.")
    return np.delete(np.arange(rows), positions(left_out, rows, label))


def _python_key(node: Node, evaluate: Evaluate) -> Any:
    """A subscript as Python passes it to an object."""
    if node.kind == "slice":
        return slice(*(None if end.kind == "blank" else evaluate(end) for end in node.children))
    return slice(None) if node.kind == "blank" else evaluate(node)


def _rows(node: Node, evaluate: Evaluate, count: int) -> slice | np.ndarray | int:
    if node.kind != "blank" and is_literal(node):
        raise IndexError(
            "R counts positions from 1 and Python from 0, so choose the rows outside the "
            "formula, or with subset="
        )
    if is_negation(node):
        return all_rows_but(evaluate(node.children[0]), count, node.text)
    key = _python_key(node, evaluate)
    return positions(from_python(key), count, node.text) if np.ndim(key) else key


def _columns(node: Node, evaluate: Evaluate, from_one: bool, count: int) -> slice | np.ndarray:
    key = _python_key(node, evaluate)
    if isinstance(key, slice):
        return key
    chosen = np.asarray(key)
    if chosen.dtype.kind not in "iuf":
        return chosen[()]
    chosen = chosen.astype(int)
    if not from_one:
        return chosen[()]
    if (chosen < 0).all():
        return np.delete(np.arange(count), -chosen - 1)
    if (chosen <= 0).any():
        raise IndexError("X[, j] counts from 1, as in R; X[:, j] counts from 0")
    return (chosen - 1)[()]


def subscript(node: Node, evaluate: Evaluate) -> object:
    """`X[, j]` can only be R and counts from 1. `X[:, j]` and variables count from 0."""
    owner_node, first, *others = node.children
    owner = evaluate(owner_node)
    if not (isinstance(owner, VECTORS) or hasattr(owner, "__array__")):  # a dict, df.iloc, np.c_
        keys = tuple(_python_key(part, evaluate) for part in (first, *others))
        return owner[keys if others else keys[0]]
    if len(others) > 1:
        raise IndexError("it takes at most two subscripts, for rows and for columns")
    owner = owner if isinstance(owner, pd.Series | pd.DataFrame) else np.asarray(owner)
    by_position: Any = getattr(owner, "iloc", owner)
    rows = _rows(first, evaluate, len(owner))
    if not others:
        return by_position[rows]
    columns = _columns(others[0], evaluate, first.kind == "blank", owner.shape[1])
    if isinstance(columns, slice):
        if first.kind != "slice" and is_literal(others[0]) and others[0].kind == "slice":
            raise IndexError(_WHICH_COUNT)
    elif isinstance(owner, pd.DataFrame) and np.asarray(columns).dtype.kind in "OU":
        return by_position[rows][columns]
    elif first.kind not in ("blank", "slice"):
        raise IndexError(_WHICH_COUNT)
    return by_position[rows, columns]
