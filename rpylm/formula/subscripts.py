"""Choosing rows and columns: `x[train]` and `X[, 1]` in a formula, and `subset=`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import aligned, from_python
from rpylm.formula.syntax import Node
from rpylm.formula.values import Factor


def row_selection(given: Any, index: pd.Index, name: str, by_label: bool = True) -> Any:
    """A choice of rows, ready for `positions`. A logical Series or an Index goes by label."""
    if isinstance(given, slice):
        given = range(len(index))[given]
    elif by_label and isinstance(given, pd.Series) and given.dtype.kind not in "iuf":
        given = aligned(given, index, name)
    elif by_label and isinstance(given, pd.Index) and given.dtype.kind != "b":
        given = aligned(pd.Series(np.arange(len(index)), index), given, f"The data, for {name},")
    is_positions = isinstance(given, np.ndarray) and given.dtype.kind == "i"
    return given if is_positions else from_python(given)


def positions(selection: Any, rows: int, label: str) -> np.ndarray:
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


def is_literal(node: Node) -> bool:
    """Positions written out as numbers could count from 1 or from 0."""
    return node.names() <= {"c", "seq"}


def is_negation(node: Node) -> bool:
    return node.kind == "unary" and node.value == "-"


def all_rows_but(left_out: Any, rows: int, label: str) -> np.ndarray:
    """R's `-test`. It is read from the expression, since a value can't tell -0 from 0."""
    left_out = from_python(np.atleast_1d(left_out) if np.isscalar(left_out) else left_out)
    if isinstance(left_out, Factor):
        raise RpylmError(f"{label} negates a logical. Write ! in place of the minus.")
    return np.delete(np.arange(rows), positions(left_out, rows, label))


def _columns(node: Node, evaluate: Callable[[Node], Any], from_one: bool, count: int) -> Any:
    if node.kind in ("blank", "slice"):
        return slice(None)
    if not from_one and node.kind == "chain" and node.value == (":",):
        return slice(*map(evaluate, node.children))
    chosen = np.asarray(evaluate(node))
    if chosen.dtype.kind not in "iuf":
        return chosen[()]
    chosen = chosen.astype(int)
    if from_one and not chosen.all():
        raise IndexError("X[, j] counts from 1, as in R; X[:, j] counts from 0")
    if from_one and (chosen < 0).all():
        return np.delete(np.arange(count), -chosen - 1)
    return (chosen - from_one)[()]


def subscript(node: Node, evaluate: Callable[[Node], Any]) -> Any:
    """`X[, j]` can only be R and counts from 1. `X[:, j]` and variables count from 0."""
    owner_node, first, *others = node.children
    owner = evaluate(owner_node)
    if isinstance(owner, dict):
        return owner[evaluate(first)]
    if not hasattr(owner, "__len__"):  # such as df.iloc
        keys = [_columns(part, evaluate, False, 0) for part in (first, *others)]
        return owner[tuple(keys) if others else keys[0]]
    owner = owner if isinstance(owner, pd.Series | pd.DataFrame) else np.asarray(owner)
    by_position = getattr(owner, "iloc", owner)
    rows: Any = slice(None)
    if first.kind not in ("blank", "slice"):
        if is_literal(first):
            raise IndexError(
                "R counts positions from 1 and Python from 0, so choose the rows outside the "
                "formula, or with subset="
            )
        if is_negation(first):
            rows = all_rows_but(evaluate(first.children[0]), len(owner), first.text)
        elif np.ndim(rows := evaluate(first)):
            rows = positions(from_python(rows), len(owner), first.text)
    if not others:
        return by_position[rows]
    columns = _columns(others[0], evaluate, first.kind == "blank", owner.shape[1])
    if (
        isinstance(owner, pd.DataFrame)
        and np.asarray(columns).dtype.kind in "OU"
        and not isinstance(columns, slice)
    ):
        return by_position[rows][columns]
    if first.kind not in ("blank", "slice") and others[0].kind not in ("blank", "slice"):
        raise IndexError("write X[, j] to count columns from 1, or X[:, j] to count from 0")
    return by_position[rows, columns]
