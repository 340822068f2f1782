"""How the k levels of a factor become columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import patsy

from rpylm.errors import RpylmError, choose, examples
from rpylm.formula.columns import from_python, name_index
from rpylm.formula.values import Factor, Matrix, as_factor, level_label, numeric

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


@lru_cache(maxsize=128)
def indicators(levels: tuple[str, ...], without: int | None = None) -> Coding:
    kept = [code for code in range(len(levels)) if code != without]
    compact = np.min_scalar_type(-len(levels))
    return Coding(tuple(levels[code] for code in kept), np.array(kept, dtype=compact))


def _from_matrix(contrast: Any, levels: Sequence[str]) -> Coding:
    contrast = from_python(contrast)
    if not isinstance(contrast, np.ndarray | Matrix):
        raise RpylmError(
            f'A contrast is a name such as "contr.sum", or a matrix; not {contrast!r}.'
        )
    matrix = numeric(contrast)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != len(levels) or not 0 < matrix.shape[1] < len(levels):
        raise RpylmError(
            f"A contrast matrix needs one row for each of the levels {examples(levels, 8)}, and "
            f"fewer columns than rows; this one has shape {matrix.shape}."
        )
    suffixes = [str(i + 1) for i in range(matrix.shape[1])]
    if isinstance(contrast, Matrix) and contrast.suffixes[0] != "0":  # not pandas's default names
        suffixes = list(contrast.suffixes)
    if len(suffixes) == len(levels) - 1:
        return Coding(tuple(suffixes), matrix=matrix)
    # As in R, too few contrasts are completed with ones orthogonal to them.
    basis = np.linalg.qr(np.column_stack([np.ones(len(levels)), matrix]), mode="complete").Q
    extra = basis[:, matrix.shape[1] + 1 :]
    suffixes += [str(i + 1) for i in range(matrix.shape[1], len(levels) - 1)]
    return Coding(tuple(suffixes), matrix=np.column_stack([matrix, extra]))


def _position(reference: Any, levels: Sequence[str]) -> int:
    """Patsy's rule: a level if it is one, else a position from 0."""
    if level_label(reference) in levels:
        return levels.index(level_label(reference))
    if isinstance(reference, int) and -len(levels) <= reference < len(levels):
        return reference % len(levels)
    raise RpylmError(f"The reference {reference!r} is not among the levels {examples(levels, 8)}.")


@lru_cache(maxsize=32)
def _standard_coding(name: str, count: int) -> Coding:
    return coding_for(_PATSY_CODINGS[name], tuple(map(str, range(count))))


def coding_for(contrast: Any, levels: tuple[str, ...]) -> Coding:
    """The coding that a name, function, matrix or patsy contrast stands for."""
    if isinstance(contrast, Coding):
        return contrast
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
    return _from_matrix(contrast(list(levels)) if callable(contrast) else contrast, levels)


def default_contrast(factor: Factor) -> Any:
    if factor.contrast is not None:
        return factor.contrast
    return "poly" if factor.kind == "ordered" else "treatment"


def _labels(n: Any) -> tuple[str, ...]:
    return tuple(
        map(level_label, range(1, int(n) + 1) if isinstance(n, int | float | np.number) else n)
    )


def _contrast_table(contrast: Any, levels: Any) -> pd.DataFrame:
    coding = coding_for(contrast, labels := _labels(levels))
    return pd.DataFrame(
        coding.dense(len(labels)), name_index(labels), name_index(coding.suffixes), copy=True
    )


def contrasts(x: Any) -> pd.DataFrame:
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


def contr_treatment(n: Any, base: int = 1) -> pd.DataFrame:
    """Each level against a baseline. `n` is a count or the levels; `base` counts from 1, as in R.

    >>> contr_treatment(3, base=2).columns.tolist()
    ['1', '3']
    """
    levels = _labels(n)
    if not 1 <= base <= len(levels):
        raise RpylmError(f"base must be from 1 to the number of levels, {len(levels)}.")
    return _contrast_table(indicators(levels, int(base) - 1), n)


def contr_sum(n: Any) -> pd.DataFrame:
    """Each level but the last against the mean of the levels.

    >>> contr_sum(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    return _contrast_table("sum", n)


def contr_helmert(n: Any) -> pd.DataFrame:
    """Each level against the mean of those before it.

    >>> contr_helmert(3).to_numpy().tolist()
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    return _contrast_table("helmert", n)


def contr_poly(n: Any) -> pd.DataFrame:
    """Orthogonal polynomials over equally spaced levels.

    >>> contr_poly(4).columns.tolist()
    ['.L', '.Q', '.C']
    """
    return _contrast_table("poly", n)
