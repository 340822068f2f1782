"""How the k levels of a factor become columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import patsy

from rpylm.arguments import choose
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python, name_index, refuse_dask
from rpylm.formula.language.terms import MAX_TERMS
from rpylm.formula.values import Factor, Matrix, as_factor, level_label, numeric

Labelled = pd.DataFrame | pd.Series
Levels = int | Iterable[object]  # how many, or the levels themselves
_MOST_ORDERED_LEVELS = 96
_PATSY_CODINGS = {"sum": patsy.Sum, "helmert": patsy.Helmert, "poly": patsy.Poly}


@dataclass(frozen=True, eq=False)
class Coding:
    """Either indicators of some levels, or a matrix with one row per level."""

    suffixes: tuple[str, ...]
    indicated: np.ndarray | None = None
    matrix: np.ndarray | None = None

    def dense(self, levels: int) -> np.ndarray:
        if self.matrix is not None:
            return self.matrix
        return (np.arange(levels)[:, None] == self.indicated).astype(float)


@dataclass(frozen=True, eq=False)
class Resized:
    """A contrast as R's `C()` sets it: `count` columns, or else one fewer than the levels."""

    contrast: object
    count: float | None = None


def is_patsys(contrast: object) -> bool:
    """Patsy's spellings keep just the columns that they give."""
    is_nested_list = isinstance(contrast, list | tuple) and np.ndim(contrast) == 2
    is_coder = hasattr(contrast, "code_without_intercept")
    return is_nested_list or is_coder or isinstance(contrast, patsy.ContrastMatrix)


@lru_cache(maxsize=128)
def indicators(levels: tuple[str, ...], without: int | None = None) -> Coding:
    kept = [code for code in range(len(levels)) if code != without]
    compact = np.min_scalar_type(-len(levels))
    return Coding(tuple(levels[code] for code in kept), np.array(kept, dtype=compact))


def _in_level_order(table: Labelled, levels: Sequence[str]) -> Labelled:
    """Rows go by label, unless they are only numbered, as by pandas or by `contr_sum(3)`."""
    if isinstance(table.index, pd.RangeIndex) or tuple(table.index) == _labels(len(table)):
        return table
    labels = list(map(level_label, table.index))
    if any(labels.count(level) != 1 for level in levels):
        raise RpylmError(
            f"The contrast's rows are labelled {examples(labels, 8)}, but the levels are "
            f"{examples(levels, 8)}. Relabel them, or to go by position pass it with .to_numpy()."
        )
    return table.iloc[[labels.index(level) for level in levels]]


def _from_matrix(contrast: object, levels: Sequence[str]) -> Coding:
    if isinstance(contrast, Labelled):
        contrast = _in_level_order(contrast, levels)
    contrast = from_python(contrast)
    if not isinstance(contrast, np.ndarray | Matrix):
        raise RpylmError(
            f'A contrast is a name such as "contr.sum", or a matrix; not {contrast!r}.'
        )
    matrix = numeric(contrast)
    if len(matrix) != len(levels) or not matrix.size or not np.isfinite(matrix).all():
        raise RpylmError(
            "A contrast matrix needs one row of finite numbers for each of the levels "
            f"{examples(levels, 8)}; this one has shape {matrix.shape}."
        )
    if matrix.ndim == 1:  # R completes a vector, though not a matrix of one column
        return _resized(Coding(("1",), matrix=matrix[:, None]), len(levels))
    if isinstance(contrast, Matrix) and contrast.suffixes[0] not in ("0", ""):
        return Coding(contrast.suffixes, matrix=matrix)
    return Coding(_labels(matrix.shape[1]), matrix=matrix)  # it has no names but pandas's default


def _resized(coding: Coding, levels: int, count: float | None = None) -> Coding:
    """The first `count` contrasts. Too few are completed with ones orthogonal to them."""
    count = levels - 1 if count is None else count
    if count not in range(1, levels):
        raise RpylmError(f"how.many must be a whole number from 1 to {levels - 1}.")
    if count == len(coding.suffixes):
        return coding
    matrix, suffixes = coding.dense(levels), coding.suffixes
    if count > len(suffixes):
        spanned = np.column_stack([np.ones(levels), matrix])
        if np.linalg.matrix_rank(spanned) < spanned.shape[1]:
            raise RpylmError("A contrast is constant, or a combination of the others. Remove it.")
        others = np.linalg.qr(spanned, mode="complete").Q[:, spanned.shape[1] :]
        matrix = np.column_stack([matrix, others])
        suffixes += _labels(levels - 1)[len(suffixes) :]
    return Coding(suffixes[: int(count)], matrix=matrix[:, : int(count)])


def _position(reference: object, levels: Sequence[str]) -> int:
    """Patsy's rule: a level if it is one, else a position from 0."""
    if level_label(reference) in levels:
        return levels.index(level_label(reference))
    if isinstance(reference, int) and -len(levels) <= reference < len(levels):
        return reference % len(levels)
    raise RpylmError(f"The reference {reference!r} is not among the levels {examples(levels, 8)}.")


@lru_cache(maxsize=32)
def _standard_coding(name: str, count: int) -> Coding:
    return coding_for(_PATSY_CODINGS[name], tuple(map(str, range(count))))


def coding_for(contrast: object, levels: tuple[str, ...]) -> Coding:
    """The coding that a name, function, matrix or patsy contrast stands for."""
    if isinstance(contrast, Coding):
        return contrast
    if isinstance(contrast, Resized):
        return _resized(coding_for(contrast.contrast, levels), len(levels), contrast.count)
    if isinstance(contrast, str):
        name = contrast.replace("contr_", "").replace("contr.", "")
        name = choose("A contrast", name, ["treatment", "SAS", *_PATSY_CODINGS])
        if name not in _PATSY_CODINGS:
            return indicators(levels, without=0 if name == "treatment" else len(levels) - 1)
        return _standard_coding(name, len(levels))
    if isinstance(contrast, type):
        contrast = contrast()
    if isinstance(contrast, patsy.Treatment):
        reference = contrast.reference
        return indicators(levels, 0 if reference is None else _position(reference, levels))
    if isinstance(contrast, patsy.Sum) and contrast.omit is not None:
        contrast = patsy.Sum(levels[_position(contrast.omit, levels)])
    if isinstance(contrast, patsy.Poly):
        if len(levels) > _MOST_ORDERED_LEVELS:
            raise RpylmError(
                f"Polynomial contrasts allow {_MOST_ORDERED_LEVELS} levels, not {len(levels)}. "
                "Use the variable as a number, or as an unordered factor."
            )
        suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))]
        matrix = contrast.code_without_intercept(list(levels)).matrix
        return Coding(tuple(suffixes[: len(levels) - 1]), matrix=matrix)
    if hasattr(contrast, "code_without_intercept"):
        contrast = contrast.code_without_intercept(list(levels))
    if isinstance(contrast, patsy.ContrastMatrix):
        contrast = contrast.matrix
    if callable(contrast):
        return _resized(_from_matrix(contrast(list(levels)), levels), len(levels))
    return _from_matrix(contrast, levels)


def default_contrast(factor: Factor) -> object:
    if factor.contrast is not None:
        return factor.contrast
    return "poly" if factor.kind == "ordered" else "treatment"


def _labels(n: Levels) -> tuple[str, ...]:
    if isinstance(n, Iterable):
        refuse_dask(n, "n")
        return tuple(map(level_label, n))
    if not 1 <= n <= MAX_TERMS + 1 or n != int(n):
        raise RpylmError(f"The number of levels must be whole, from 1 to {MAX_TERMS + 1:,}.")
    return tuple(map(str, range(1, int(n) + 1)))


def _contrast_table(contrast: object, levels: Levels) -> pd.DataFrame:
    coding = coding_for(contrast, labels := _labels(levels))
    return pd.DataFrame(
        coding.dense(len(labels)), name_index(labels), name_index(coding.suffixes), copy=True
    )


def contrasts(x: object) -> pd.DataFrame:
    """The columns that a factor gets by default, level by level.

    >>> contrasts(data("Carseats")["ShelveLoc"])
            Good  Medium
    Bad      0.0     0.0
    Good     1.0     0.0
    Medium   0.0     1.0
    """
    factor = from_python(x)
    if not isinstance(factor, Factor):
        raise RpylmError("contrasts() applies to a categorical, text or boolean column.")
    return _contrast_table(default_contrast(factor), as_factor(factor).levels)


def contr_treatment(n: Levels, base: int = 1) -> pd.DataFrame:
    """Each level against a baseline. `n` is a count or the levels; `base` counts from 1, as in R.

    >>> contr_treatment(3, base=2).columns.tolist()
    ['1', '3']
    """
    levels = _labels(n)
    if base not in range(1, len(levels) + 1):
        raise RpylmError(f"base must be from 1 to the number of levels, {len(levels)}.")
    return _contrast_table(indicators(levels, int(base) - 1), levels)


def contr_sum(n: Levels) -> pd.DataFrame:
    """Each level but the last against the mean of the levels.

    >>> contr_sum(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    return _contrast_table("sum", n)


def contr_helmert(n: Levels) -> pd.DataFrame:
    """Each level against the mean of those before it.

    >>> contr_helmert(3).to_numpy().tolist()
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    return _contrast_table("helmert", n)


def contr_poly(n: Levels) -> pd.DataFrame:
    """Orthogonal polynomials over equally spaced levels.

    >>> contr_poly(4).columns.tolist()
    ['.L', '.Q', '.C']
    """
    return _contrast_table("poly", n)
