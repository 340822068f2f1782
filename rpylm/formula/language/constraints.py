"""Linear equations in a model's coefficients: as text, which patsy reads, or as a matrix."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import patsy
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError, examples


def label_positions(labels: pd.Index, names: Sequence[str], argument: str) -> list[int]:
    """Which coefficient each label names."""
    if labels.tolist() == list(names):
        return list(range(len(names)))
    unknown = [label for label in labels if names.count(label) != 1]
    if unclear := [*unknown, *labels[labels.duplicated()]]:
        raise RpylmError(
            f"{argument} has the label {examples(unclear)}, which is repeated or names no single "
            f"coefficient of {examples(names, 12)}. To go by position, pass it with .to_numpy()."
        )
    return [names.index(label) for label in labels]


def is_labelled(labels: pd.Index) -> bool:
    """The numbers that pandas gives by default are no labels."""
    return not labels.equals(pd.RangeIndex(len(labels)))


def _with_stand_ins(text: str, names: Sequence[str]) -> str:
    """Patsy would read the brackets of "(Intercept)" as its own, so plain names stand in."""

    def stand_in(match: re.Match[str]) -> str:
        if names.count(match[1]) > 1:
            raise RpylmError(f"Two coefficients are named {match[1]}. Rename one's variable.")
        return f" b{names.index(match[1])}_"

    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(rf"(?<![^\W\d])({any_name})(?![\w.])", stand_in, text)
    return re.sub(r"(\d)\s+(b\d+_)", r"\1 * \2", text)  # R allows "2 a"


def _by_label(equations: ArrayLike, names: Sequence[str]) -> np.ndarray:
    """An array in the coefficients' order. Those that labelled weights leave out get zero."""
    given = np.asarray(equations)
    if not isinstance(equations, pd.Series | pd.DataFrame) or given.dtype.kind not in "biuf":
        return given
    if not is_labelled(labels := equations.axes[-1]):
        return given
    matrix = np.zeros((len(np.atleast_2d(given)), len(names)))
    matrix[:, label_positions(labels, names, "The hypothesis")] = given
    return matrix


def _right_side(rhs: ArrayLike, equations: ArrayLike, count: int) -> np.ndarray:
    if isinstance(rhs, pd.Series) and is_labelled(rhs.index):
        if isinstance(equations, pd.DataFrame) and is_labelled(equations.index):
            rhs = rhs.reindex(equations.index)
        elif all(label in np.ravel(equations).tolist() for label in rhs.index):
            rhs = rhs.reindex(np.ravel(equations))
    values = np.ravel(rhs)
    if values.dtype.kind not in "iuf" or len(values) not in (1, count) or np.isnan(values).any():
        raise RpylmError(f"rhs needs one number, or one for each of the {count} equations.")
    return values


def linear_constraints(
    equations: ArrayLike, names: Sequence[str], rhs: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and right-hand side of equations such as "a = 2 * b", or of a matrix."""
    given = _by_label(equations, names)
    readable: np.ndarray | list[str]
    if given.dtype.kind in "biuf":
        readable = np.atleast_2d(given).astype(float)
        if not np.isfinite(readable).all():
            raise RpylmError("The hypothesis has missing or infinite weights. Use 0 for none.")
    else:
        readable = [_with_stand_ins(str(text), names) for text in given.flat]
        if rhs is not None and "=" in "".join(readable):
            raise RpylmError("Give the right-hand side after an = or as rhs=, but not both.")
    stand_ins = [f"b{position}_" for position in range(len(names))]
    try:
        constraint = patsy.DesignInfo(stand_ins).linear_constraint(readable)
    except (patsy.PatsyError, ValueError) as error:
        raise RpylmError(
            f"Can't read the hypothesis {equations!r}: {str(error).splitlines()[0]}. "
            f"The coefficients are {examples(names, 12)}."
        ) from None
    constants = constraint.constants.ravel()
    if rhs is not None:
        constants = constants + _right_side(rhs, equations, len(constants))
    return constraint.coefs, constants
