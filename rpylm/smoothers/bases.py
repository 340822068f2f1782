"""`bs`, `ns` and `poly` outside a formula, to look at their columns and knots."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.transforms.arguments import Memory
from rpylm.formula.transforms.functions import TRANSFORMS
from rpylm.smoothers.curve import first_index, vector


def _basis(
    name: str, x: ArrayLike, describe: Callable[[Memory], dict], **settings: Any
) -> pd.DataFrame:
    """The formula function's columns, with what it learnt in `attrs`."""
    memory: Memory = {}
    given = {key: value for key, value in settings.items() if value is not None}
    given |= {key: vector(key, given[key]) for key in ("knots", "Boundary_knots") if key in given}
    values = vector("x", x)
    try:
        matrix = TRANSFORMS[name].function(values, memory=memory, **given)
    except (TypeError, ValueError) as error:
        raise RpylmError(f"Can't evaluate {name}(): {error}.") from None
    table = pd.DataFrame(matrix.values, first_index(x), list(matrix.suffixes))
    table.attrs = describe(memory)
    return table


def _knots(memory: Memory) -> dict[str, list[float]]:
    ends = [float(memory["low"]), float(memory["high"])]
    return {"knots": memory["inner"].tolist(), "Boundary_knots": ends}


def bs(
    x: ArrayLike,
    df: int | None = None,
    knots: ArrayLike | None = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: ArrayLike | None = None,
) -> pd.DataFrame:
    """B-spline columns for `x`: `df` of them, with knots at quantiles, or those for given `knots`.

    `attrs` has the `knots` and `Boundary_knots`; pass both to get the same basis at new values. The
    pieces are polynomials of this `degree`, and `intercept` keeps the first column.

    >>> bs(data("Wage")["age"], df=6).attrs["knots"]
    [33.75, 42.0, 51.0]
    """
    shape = {"degree": degree, "intercept": intercept, "Boundary_knots": Boundary_knots}
    return _basis("bs", x, _knots, df=df, knots=knots, **shape)


def ns(
    x: ArrayLike,
    df: int | None = None,
    knots: ArrayLike | None = None,
    intercept: bool = False,
    Boundary_knots: ArrayLike | None = None,
) -> pd.DataFrame:
    """Natural cubic spline columns, which are straight beyond the boundary knots. See `bs`.

    >>> ns(data("Wage")["age"], df=2).attrs
    {'knots': [42.0], 'Boundary_knots': [18.0, 80.0]}
    """
    shape = {"intercept": intercept, "Boundary_knots": Boundary_knots}
    return _basis("ns", x, _knots, df=df, knots=knots, **shape)


def _recurrence(memory: Memory) -> dict[str, dict[str, list[float]]]:
    if not memory:
        return {}
    learnt = memory["0"]
    alpha = learnt["mean"] + np.array(learnt["centres"])
    squares = np.cumprod(np.square(learnt["norms"]))
    return {"coefs": {"alpha": alpha.tolist(), "norm2": [1.0, *squares.tolist()]}}


def poly(x: ArrayLike, degree: int = 1, *, raw: bool = False) -> pd.DataFrame:
    """Orthonormal polynomials of `x` up to `degree`; or, if `raw`, its plain powers.

    `attrs["coefs"]` has R's `alpha` and `norm2`, the constants of their recurrence.

    >>> poly([1, 2, 3], 2).round(3).to_numpy().tolist()
    [[-0.707, 0.408], [0.0, -0.816], [0.707, 0.408]]
    """
    return _basis("poly", x, _recurrence, degree=degree, raw=raw)
