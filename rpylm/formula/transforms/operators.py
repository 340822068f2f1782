"""R's and Python's operators: floating-point arithmetic, through which missing values pass."""

import operator
from collections.abc import Callable

import numpy as np
import pandas as pd

from rpylm.formula.columns import from_python
from rpylm.formula.transforms.arguments import Value
from rpylm.formula.transforms.factors import entries_of, interaction
from rpylm.formula.values import (
    Factor,
    Matrix,
    as_factor,
    collation_key,
    comparable,
    from_labels,
    is_missing,
    is_temporal,
    level_label,
    logical,
    numbered,
    numeric,
)

ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "%": np.mod,
    "//": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[..., np.ndarray]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LONGEST_SEQUENCE = 10_000_000


def sequence(start: float, end: float, by: float | None = None) -> np.ndarray:
    if by is None:
        by = 1 if end >= start else -1
    steps = (end - start) / by
    if np.ndim(steps) or not 0 <= steps < LONGEST_SEQUENCE:
        raise ValueError("a sequence needs two single numbers less than 10 million steps apart")
    return start + by * np.arange(np.floor(steps + 1e-10) + 1)


def is_text(value: Value) -> bool:
    return isinstance(value, str) or (isinstance(value, Factor) and value.kind != "logical")


def _ranks(left: Value, right: Value, needs_order: bool) -> list[np.ndarray | float]:
    """Text and factors as numbers that compare as they do."""
    sides = [
        as_factor(side) if isinstance(side, np.ndarray | Matrix) else side for side in (left, right)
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
        elif not (is_text(left) and is_text(right)):
            numeric(left), numeric(right)  # raises: text has no order among numbers
    rank = {label: float(position) for position, label in enumerate(order)}
    return [
        side.lookup([rank[label] for label in own], np.nan)
        if isinstance(side, Factor)
        else rank[own[0]]
        for side, own in zip(sides, labels)
    ]


def _compare(mark: str, left: Value, right: Value) -> Value:
    if is_temporal(left) or is_temporal(right):
        a, b = (pd.Timestamp(v).to_datetime64() if isinstance(v, str) else v for v in (left, right))
    elif is_text(left) or is_text(right):
        a, b = _ranks(left, right, needs_order=mark not in ("==", "!="))
    else:
        a, b = comparable(left, right)
    return logical(_COMPARISONS[mark](a, b), is_missing(a) | is_missing(b))


def _is_in(left: Value, right: Value) -> np.ndarray:
    """Never missing: as in R, a missing value is in a set that has one."""
    if isinstance(right, set | frozenset | dict):
        right = from_python(list(right))
    if isinstance(left, str):
        return np.asarray(left in entries_of(right))
    if is_text(left) or is_text(right):
        wanted, factor = set(entries_of(right)), as_factor(left)
        return factor.lookup([level in wanted for level in factor.levels], None in wanted)
    a, b = comparable(left, right)
    return np.isin(a, b) | (np.isnan(a) & np.isnan(b).any())


def _connect(mark: str, left: Value, right: Value) -> Value:
    """FALSE settles an "and", and TRUE an "or", even when the other side is missing."""
    a, b = numeric(left), numeric(right)
    has_gap = np.isnan(a) | np.isnan(b)
    if mark == "|":
        any_true = (abs(a) > 0) | (abs(b) > 0)
        return logical(any_true, has_gap & ~any_true)
    any_false = (a == 0) | (b == 0)
    return logical(~any_false, has_gap & ~any_false)


def _require_truths(mark: str, values: np.ndarray) -> None:
    if ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise TypeError(f"{mark} takes conditions, so compare the numbers first, as in x != 0")


def _and_or(mark: str, left: Value, right: Value) -> Value:
    """Python's `and` and `or` give one of their operands, which for columns must be a truth."""
    a, b = numeric(left), numeric(right)
    takes_left = a == 0 if mark == "and" else a != 0
    if a.ndim == b.ndim == 0:
        return left if takes_left else right
    _require_truths(mark, np.where(takes_left, a, b))
    return _connect("&" if mark == "and" else "|", left, right)


def _concatenate(left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return left + right
    a, b = (as_factor(from_python([v]) if isinstance(v, str) else v) for v in (left, right))
    width = len(b.levels)
    is_present = (a.codes >= 0) & (b.codes >= 0)
    pairs = a.codes.astype(int) * width + b.codes
    used = np.unique(pairs[is_present])
    labels = [a.levels[pair // width] + b.levels[pair % width] for pair in used.tolist()]
    return from_labels(np.where(is_present, np.searchsorted(used, pairs), -1), labels, "text")


def conformed(*items: Value) -> list[np.ndarray]:
    """Numbers that combine row by row: beside a matrix, a vector runs down the columns."""
    arrays = [numeric(item) for item in items]
    if any(array.ndim == 2 for array in arrays):
        return [array[:, None] if array.ndim == 1 else array for array in arrays]
    return arrays


def like(original: Value, result: np.ndarray) -> Value:
    """Give an elementwise result the column names of the matrix that it came from."""
    if isinstance(original, Matrix) and np.shape(result) == original.values.shape:
        return Matrix(result, original.suffixes)
    return numbered(result) if np.ndim(result) == 2 else result


def binary(mark: str, left: Value, right: Value) -> Value:
    if mark == "+" and is_text(left) and is_text(right):
        return _concatenate(left, right)
    if mark in ARITHMETIC:
        if is_temporal(left) and is_temporal(right):
            return ARITHMETIC[mark](left, right)
        result = ARITHMETIC[mark](*conformed(left, right))
        return like(left if isinstance(left, Matrix) else right, result)
    if mark in _COMPARISONS:
        return _compare(mark, left, right)
    match mark:
        case "%*%" | "@":
            return like(left if isinstance(left, Matrix) else right, numeric(left) @ numeric(right))
        case "%in%" | "in":
            return logical(_is_in(left, right))
        case "not in":
            return logical(~_is_in(left, right))
        case ":" if is_text(left) and is_text(right):
            return interaction(left, right, sep=":", lex_order=True)
        case ":":
            return sequence(numeric(left), numeric(right))
        case "and" | "or":
            return _and_or(mark, left, right)
    return _connect(mark[0], left, right)


def unary(mark: str, operand: Value) -> Value:
    values = numeric(operand)
    if mark in ("+", "-"):
        return like(operand, -values if mark == "-" else values)
    if mark == "~":  # on other numbers Python flips bits
        _require_truths(mark, values)
    return logical(values == 0, is_missing(values))
