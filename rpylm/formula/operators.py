"""R's operators: arithmetic in floating point, and missing values that pass through."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from rpylm.formula.factors import interaction, labels_of
from rpylm.formula.values import (
    Factor,
    Matrix,
    as_factor,
    collation_key,
    is_missing,
    is_temporal,
    level_label,
    logical,
    numbered,
    numeric,
)

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "%*%": np.matmul,
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_LONGEST_SEQUENCE = 10_000_000


def sequence(start: float, end: float, by: float | None = None) -> np.ndarray:
    by = (1 if end >= start else -1) if by is None else by
    steps = (end - start) / by
    if np.ndim(steps) or not 0 <= steps < _LONGEST_SEQUENCE:
        raise ValueError("a sequence needs two single numbers less than 10 million steps apart")
    return start + by * np.arange(np.floor(steps + 1e-10) + 1)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Factor) and value.kind != "logical")


def _ranks(left: Any, right: Any, needs_order: bool) -> list[Any]:
    """Text and factors as numbers that compare as they do."""
    sides = [
        side if isinstance(side, Factor) or np.ndim(side) == 0 else as_factor(side)
        for side in (left, right)
    ]
    factors = [side for side in sides if isinstance(side, Factor)]
    labels = [side.levels if isinstance(side, Factor) else [level_label(side)] for side in sides]
    order = sorted({*labels[0], *labels[1]}, key=collation_key)
    if needs_order:
        if graded := [side.levels for side in factors if side.kind == "ordered"]:
            if not set(order) <= set(graded[0]):
                raise ValueError(f"an ordered factor compares only with its levels {graded[0]}")
            order = list(graded[0])
        elif any(side.kind == "factor" for side in factors):
            raise TypeError("a factor without an order allows only == and !=")
        elif not (_is_text(left) and _is_text(right)):
            numeric(left), numeric(right)  # raises: text has no order among numbers
    rank = {label: float(position) for position, label in enumerate(order)}
    return [
        side.lookup([rank[label] for label in own], np.nan)
        if isinstance(side, Factor)
        else rank[own[0]]
        for side, own in zip(sides, labels)
    ]


def _compare(mark: str, left: Any, right: Any) -> Any:
    if is_temporal(left) or is_temporal(right):
        left, right = (
            pd.Timestamp(v).to_datetime64() if isinstance(v, str) else v for v in (left, right)
        )
    elif _is_text(left) or _is_text(right):
        left, right = _ranks(left, right, needs_order=mark not in ("==", "!="))
    else:
        left, right = numeric(left), numeric(right)
    return logical(_COMPARISONS[mark](left, right), np.isnan(left) | np.isnan(right))


def _is_in(left: Any, right: Any) -> Any:
    if _is_text(left) or _is_text(right):
        wanted, left = set(labels_of(right)), as_factor(left)
        return logical(left.lookup([level in wanted for level in left.levels], False))
    return logical(np.isin(numeric(left), numeric(right)))


def _connect(mark: str, left: Any, right: Any) -> Any:
    """FALSE settles an "and", and TRUE an "or", even when the other side is missing."""
    left, right = numeric(left), numeric(right)
    settled = (abs(left) > 0) | (abs(right) > 0) if mark == "|" else (left == 0) | (right == 0)
    return logical(settled == (mark == "|"), ~settled & (np.isnan(left) | np.isnan(right)))


def like(original: Any, result: Any) -> Any:
    """Give an elementwise result the column names of the matrix that it came from."""
    if isinstance(original, Matrix) and np.shape(result) == original.values.shape:
        return Matrix(result, original.suffixes)
    return numbered(result) if np.ndim(result) == 2 else result


def binary(mark: str, left: Any, right: Any) -> Any:
    if mark in _ARITHMETIC:
        if is_temporal(left) and is_temporal(right):
            return _ARITHMETIC[mark](left, right)
        a, b = numeric(left), numeric(right)
        if mark != "%*%" and {a.ndim, b.ndim} == {1, 2}:  # a vector runs down the columns
            a, b = a.reshape(len(a), -1), b.reshape(len(b), -1)
        return like(left if isinstance(left, Matrix) else right, _ARITHMETIC[mark](a, b))
    if mark in _COMPARISONS:
        return _compare(mark, left, right)
    if mark == "%in%":
        return _is_in(left, right)
    if mark == ":":
        if _is_text(left) and _is_text(right):
            return interaction(left, right, sep=":")
        return sequence(numeric(left), numeric(right))
    return _connect(mark[0], left, right)


def unary(mark: str, operand: Any) -> Any:
    values = numeric(operand)
    if mark == "!":
        return logical(values == 0, is_missing(values))
    return like(operand, -values if mark == "-" else values)
