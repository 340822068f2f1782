"""Linear equations in a model's coefficients, read by patsy."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import patsy

from rpylm.errors import RpylmError, examples


def linear_constraints(equations: Any, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and right-hand side of equations such as "a = 2 * b", or of a matrix."""
    # Patsy would read the brackets of "(Intercept)" as its own, so plain names stand in.
    stand_ins = [f"b{position}_" for position in range(len(names))]
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    def plain(text: str) -> str:
        text = re.sub(
            rf"(?<![^\W\d])({any_name})(?![\w.])",
            lambda m: f" {stand_ins[names.index(m[1])]}",
            text,
        )
        return re.sub(r"(\d)\s+(b\d+_)", r"\1 * \2", text)  # R allows "2 a"

    given = np.asarray(equations)
    readable = (
        np.atleast_2d(given) if given.dtype.kind in "iuf" else [plain(str(e)) for e in given.flat]
    )
    try:
        constraint = patsy.DesignInfo(stand_ins).linear_constraint(readable)
    except (patsy.PatsyError, ValueError) as error:
        raise RpylmError(
            f"Can't read the hypothesis {equations!r}: {str(error).splitlines()[0]}. "
            f"The coefficients are {examples(names, 12)}."
        ) from None
    return constraint.coefs, constraint.constants.ravel()
