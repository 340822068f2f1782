"""The values that formulas compute with: float arrays, factors and matrices."""

import itertools
import sys
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.printing.numbers import number_label

_NUMPY_VALUES = (np.ndarray, np.generic)
_FIRST_ROWS = 1000  # which nearly always show every level
_PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_SORTS_FIRST = str.maketrans(
    {mark: chr(rank) for rank, mark in enumerate(_PUNCTUATION, 1)}
    | {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d"}
)
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304"


def collation_key(text: str) -> tuple[str, list[int], str]:
    """Orders text as R does in en_US: by letter, then by accent, then lower case first."""
    if text.isascii():
        return text.lower().translate(_SORTS_FIRST), [], text.swapcase()
    parts = unicodedata.normalize("NFKD", text.casefold())
    letters = "".join(
        "$" + c if unicodedata.category(c)[0] in "SP" and not c.isascii() else c
        for c in parts
        if not unicodedata.combining(c)
    )
    return letters.translate(_SORTS_FIRST), [_ACCENTS.find(c) for c in parts], text.swapcase()


def level_label(level: object) -> str:
    if isinstance(level, str):
        return level
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, np.float32 | np.float16):
        return number_label(float(str(level)))  # 0.1, and not 0.100000001490116
    if isinstance(level, float | np.floating):
        return number_label(float(level))
    if isinstance(level, int | np.integer) and abs(int(level)) < 1e15:
        return number_label(float(level))
    return str(level).removesuffix(" 00:00:00")


@dataclass(slots=True, eq=False)
class Factor:
    """Codes into `levels`, with -1 for missing.

    `kind` is "factor", "ordered", "logical", or "text" for strings whose levels are not yet sorted.
    """

    codes: np.ndarray
    levels: tuple[str, ...]
    kind: str = "factor"
    contrast: Any = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Factor":
        return Factor(self.codes[rows], self.levels, self.kind, self.contrast)

    def lookup(self, per_level: Sequence[Any], missing: Any) -> np.ndarray:
        """Spread one value per level over the rows."""
        return np.array([*per_level, missing])[self.codes]

    def with_levels(self, levels: Sequence[str]) -> "Factor":
        """The same values under other levels. Values that aren't among them become missing."""
        if tuple(levels) == self.levels:
            return self
        code = {level: i for i, level in enumerate(levels)}
        codes = self.lookup([code.get(level, -1) for level in self.levels], -1)
        return Factor(codes, tuple(levels), self.kind, self.contrast)

    def used_levels(self) -> list[str]:
        is_used = np.zeros(len(self.levels) + 1, bool)  # the last is for the code of a gap, -1
        is_used[self.codes[:_FIRST_ROWS]] = True
        if not is_used[:-1].all():
            is_used[self.codes[_FIRST_ROWS:]] = True
        return list(itertools.compress(self.levels, is_used.tolist()))

    def matched_to(self, levels: Sequence[str], label: str) -> "Factor":
        """New data under the levels of the training data."""
        known = set(levels)
        in_use = () if known.issuperset(self.levels) else self.used_levels()
        if unseen := [level for level in in_use if level not in known]:
            raise RpylmError(
                f"{label} has the level {examples(unseen)}, which the model was not fitted with. "
                f"Its levels are {examples(levels, 8)}."
            )
        return self.with_levels(levels)

    def sorted(self) -> "Factor":
        if self.kind != "text":
            return self
        ordered = self.with_levels(sorted(self.levels, key=collation_key))
        return Factor(ordered.codes, ordered.levels, "factor", self.contrast)


@dataclass(slots=True, eq=False)
class Matrix:
    """Several numeric columns that enter as one term. `suffixes` end their coefficient names.

    Only the `x` of a model that `_takes_sparse` may have a SciPy CSR array for its `values`.
    """

    values: np.ndarray
    suffixes: tuple[str, ...]

    def __len__(self) -> int:
        return self.values.shape[0]

    def __getitem__(self, rows: Any) -> "Matrix":
        return Matrix(self.values[rows], self.suffixes)


Variable = np.ndarray | Factor | Matrix


class Widened(np.ndarray):
    """Floats made from single precision or from huge integers, whose `original` they keep.

    Arithmetic forgets it. Comparisons and levels use it, so that they agree with pandas.
    """

    original: pd.api.extensions.ExtensionArray | None = None

    @staticmethod
    def of(floats: np.ndarray, original: Any) -> "Widened":
        widened = floats.view(Widened)
        widened.original = pd.Series(original, copy=False).array
        return widened


def comparable(left: Any, right: Any) -> tuple[Any, Any]:
    """Two sides as floats that compare as the user's own numbers do."""
    for column, other in ((left, right), (right, left)):
        if (original := getattr(column, "original", None)) is None:
            continue
        if original.dtype.kind != "f":
            return _joint_ranks(left, right)
        if np.shape(other) != column.shape:
            rounded = numeric(other).astype(f"f{original.dtype.itemsize}").astype(float)
            return (numeric(left), rounded) if column is left else (rounded, numeric(right))
    return numeric(left), numeric(right)


def _joint_ranks(left: Any, right: Any) -> tuple[Any, Any]:
    """Python's integers compare exactly, and their ranks fit in floats."""
    sides = []
    for side in (left, right):
        exact = side if isinstance(side, int) else getattr(side, "original", None)
        sides.append(np.array(numeric(side) if exact is None else exact, dtype=object))
    codes, _ = pd.factorize(np.concatenate(sides, axis=None), sort=True)
    first, second = np.split(np.where(codes < 0, np.nan, codes), [sides[0].size])
    return first.reshape(sides[0].shape), second.reshape(sides[1].shape)


def numbered(values: np.ndarray) -> Matrix:
    return Matrix(values, tuple(str(i + 1) for i in range(values.shape[1])))


def logical(truth: np.ndarray, missing: Any = False) -> Any:
    """R's three-valued logical, as a factor; a single value stays a Python one."""
    if np.ndim(truth) == 0:
        return np.nan if missing else bool(truth)
    if np.ndim(truth) > 1:
        raise TypeError("a comparison takes one column, not a matrix")
    return Factor(np.where(missing, np.int8(-1), truth), ("FALSE", "TRUE"), "logical")


def is_temporal(value: object) -> bool:
    return isinstance(value, _NUMPY_VALUES) and value.dtype.kind in "mM"


def is_sparse(value: object) -> bool:
    """Whether it is a sparse matrix of SciPy's, which isn't imported for the sake of asking."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def entries(numbers: Any) -> np.ndarray:
    """All the numbers of an array, or those that a sparse matrix stores."""
    return numbers if isinstance(numbers, np.ndarray) else numbers.data


def any_entry(test: Callable[[np.ndarray], np.ndarray], table: Any, axis: int) -> np.ndarray:
    """`test(table).any(axis)`, for a table that may be sparse and a test that zero fails."""
    if not is_sparse(table):
        return np.asarray(test(table).any(axis=axis))
    marked = table.copy()
    marked.data = test(table.data)
    return marked.sum(axis=axis) > 0


def is_missing(value: Any) -> np.ndarray:
    if isinstance(value, Factor):
        return value.codes < 0
    if isinstance(value, Matrix):
        return any_entry(np.isnan, value.values, axis=1)
    return np.isnan(value)


def numeric(value: Any) -> Any:
    """The value as floating point, with logicals as 0 and 1."""
    if isinstance(value, Matrix):
        return value.values
    if isinstance(value, Factor):
        if value.kind == "logical":
            return value.lookup([0.0, 1.0], np.nan)
        raise TypeError(
            f"it needs numbers, but got categories or text ({examples(value.levels)}). "
            "If numbers are held as text, convert the column with pd.to_numeric"
        )
    if not (hasattr(value, "__array__") or isinstance(value, Number | list | tuple | range)):
        raise TypeError(f"it needs numbers, but got {value!r}")
    return np.asarray(value, dtype=float)[()]


def as_factor(value: Any) -> Factor:
    """Categories from any vector, with R's default order of levels."""
    if isinstance(value, Factor):
        return value.sorted()
    if isinstance(value, Widened) and value.original is not None:
        codes, exact = pd.Series(value.original).factorize(sort=True)
        return from_labels(codes, list(map(level_label, np.asarray(exact))))
    values = np.atleast_1d(value if is_temporal(value) else numeric(value))
    if values.ndim != 1:
        raise TypeError("a factor is made from one column, not a matrix")
    present = ~np.isnan(values)
    distinct = np.unique(values[present])
    codes = np.where(present, np.searchsorted(distinct, values), -1)
    if values.dtype.kind == "M":
        return from_labels(codes, np.datetime_as_string(distinct, unit="auto").tolist())
    return from_labels(codes, list(map(level_label, distinct.tolist())))


def from_labels(codes: np.ndarray, labels: list[str], kind: str = "factor") -> Factor:
    """A factor in which levels that are written alike, such as 0.3 and 0.1 + 0.2, are one."""
    factor = Factor(codes, tuple(labels), kind)
    return factor.with_levels(tuple(dict.fromkeys(labels)))


def numeric_response(value: Variable, label: str) -> np.ndarray:
    if isinstance(value, Factor) and value.kind != "logical":
        from_text = ""
        if value.kind == "text":
            from_text = ", or convert numbers held as text with pd.to_numeric"
        raise RpylmError(
            f"The response {label} is not numeric; it holds {examples(_oddest_first(value))}. "
            f"For two classes use glm(..., family=binomial){from_text}."
        )
    if isinstance(value, Matrix) and len(value.suffixes) > 1:
        raise RpylmError(f"The response {label} has several columns. Fit one at a time.")
    return numeric(value).ravel()


def _oddest_first(text: Factor) -> list[str]:
    return sorted(text.levels[:1000], key=lambda level: level.replace(".", "", 1).isdigit())
