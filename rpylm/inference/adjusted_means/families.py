"""The coefficients of emmeans's named families of contrasts, and of those that a user writes."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import rectangular
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python, in_order_of, row_numbers

USUAL_ADJUSTMENTS = {
    "eff": "fdr",
    "poly": "none",
    "consec": "mvt",
    "trt.vs.ctrl": "mvt",
    "trt.vs.ctrl1": "mvt",
    "trt.vs.ctrlk": "mvt",
    "pairwise": "tukey",
    "revpairwise": "tukey",
}
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")
Coefficients = dict[str, np.ndarray]  # a tab parts the two names of a difference


def _polynomials(count: int) -> Coefficients:
    """Orthogonal over equally spaced levels, in the least whole numbers: Gram and Schmidt's way."""
    places = np.array([Fraction(place) for place in range(count)])
    earlier, found = [places**0], {}
    for degree, name in enumerate(_DEGREES[: count - 1], 1):
        column = places**degree
        for other in earlier:
            column = column - other * (column @ other) / (other @ other)
        earlier.append(column)
        whole = column * math.lcm(*(value.denominator for value in column))
        found[name] = (whole / math.gcd(*map(int, whole))).astype(float)
    return found


def control_among(levels: Sequence[str], ref: int | str) -> int:
    """The position of the level that `ref` names, or is the position of."""
    if isinstance(ref, str) and ref in levels:
        return levels.index(ref)
    if isinstance(ref, int | np.integer) and 0 <= ref < len(levels):
        return int(ref)
    raise RpylmError(f"ref must be a position from 0 or one of {examples(levels, 12)}: {ref!r}.")


def named_family(method: str, names: Sequence[str], control: int) -> Coefficients:
    count, each = len(names), np.eye(len(names))
    if method == "poly":
        return _polynomials(count)
    if method == "eff":
        return {f"{name} effect": row - 1 / count for name, row in zip(names, each)}
    if method == "consec":
        pairs = [(later, later - 1) for later in range(1, count)]
    else:
        pairs = [(treated, control) for treated in range(count) if treated != control]
    return {f"{names[i]}\t{names[j]}": each[i] - each[j] for i, j in pairs}


def written_family(written: Mapping[str, ArrayLike], levels: Sequence[str]) -> Coefficients:
    """A Series is read by its labels, if they are text."""
    if not written:
        raise RpylmError("Name one contrast or more, as in dict(a_b=[1, -1, 0]).")
    found = {}
    for name, given in written.items():
        if isinstance(given, pd.Series) and not pd.api.types.is_numeric_dtype(given.index):
            given = in_order_of(given, pd.Index(levels), name)
        if rectangular(name, written[name]).shape != (len(levels),):
            raise RpylmError(f"{name} needs a coefficient for each of {examples(levels, 12)}.")
        found[str(name)] = row_numbers(name, from_python(given))
        if not (np.isfinite(found[str(name)]).all() and found[str(name)].any()):
            raise RpylmError(f"The coefficients of {name} must be finite, and not all zero.")
    return found
