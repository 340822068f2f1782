"""The standard error of a function of the coefficients, from its tangent at the estimates.

See Fox and Weisberg, An R Companion to Applied Regression, chapter 5.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpylm.core.estimates import Estimates
from rpylm.core.model import Model
from rpylm.errors import RpylmError, examples
from rpylm.formula.design import INTERCEPT
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.language.syntax import Node
from rpylm.formula.names import Known
from rpylm.inference.covariances import Covariance, chosen_covariance, kept_covariance
from rpylm.models.verbs import offering
from rpylm.printing.numbers import EPSILON
from rpylm.probability.distributions import dnorm, pnorm


class _AtCoefficients(Evaluator):
    """Arithmetic in which a label such as `wt:hp` or `I(x^2)` stands for its coefficient."""

    def __init__(self, names: Sequence[str], values: np.ndarray) -> None:
        self.values = dict(zip(names, values.tolist()))
        spelling = {"Intercept": self.values[INTERCEPT]} if INTERCEPT in self.values else {}
        super().__init__(
            None, Known(spelling | self.values, spare={"pnorm": pnorm, "dnorm": dnorm})
        )
        self.label = "g"

    def unknown(self, name: str) -> RpylmError:
        return RpylmError(
            f"No coefficient is {name!r}. They are {examples(self.values, 12)}. "
            "Put an unusual name in backticks."
        )

    def raw(self, node: Node) -> Any:
        if node.text in self.values:
            return self.values[node.text]
        if node.kind == "chain" and ":" in node.value:  # which would be read as a sequence
            raise self.unknown(node.text)
        return super().raw(node)


def _gradient(function: Callable[[np.ndarray], float], estimates: Estimates) -> np.ndarray:
    """Central differences over a small share of each standard error.

    Estimates that dwarf their errors lose digits in a difference, so the share grows with them.
    """
    at, kept = estimates.coefficients, estimates.kept
    units = np.fmax(estimates.errors[kept], 1e-12 * abs(at[kept]) + 1e-300)
    share = np.cbrt(EPSILON * np.max(abs(at[kept]) / units, initial=1))
    slopes = []
    for position, step in zip(kept, share * units):
        up, down = at.copy(), at.copy()
        up[position] += step
        down[position] -= step
        slopes.append((function(up) - function(down)) / (up[position] - down[position]))
    return np.array(slopes)


def deltaMethod(
    fit: Model,
    g: str,
    vcov: Covariance = None,
    *,
    parameterNames: Sequence[str] | None = None,
    level: float = 0.95,
    vcov_: Covariance = None,
) -> pd.DataFrame:
    """The estimate, standard error and normal interval of `g`, an expression in the coefficients.

    `parameterNames` renames the coefficients, in order. `vcov` is as in `coeftest`. `level` is the
    confidence.

    >>> deltaMethod(lm("mpg ~ wt + hp", data("mtcars")), "wt / hp").round(1)
           Estimate    SE  2.5 %  97.5 %
    wt/hp     122.0  50.1   23.9   220.2
    """
    model: Any = offering(fit, "estimates", "deltaMethod")
    if not isinstance(g, str):
        raise RpylmError(f'g must be one expression in quotes, such as "b / a", not {g!r}.')
    estimates, expression = model.estimates(), parse_expression(g)
    names = estimates.names if parameterNames is None else list(parameterNames)
    if not len(names) == len(set(names)) == len(estimates.names):
        raise RpylmError(
            f"parameterNames needs a name for each of {examples(estimates.names, 12)}."
        )

    def value_at(coefficients: np.ndarray) -> float:
        try:
            with np.errstate(all="ignore"):
                value = _AtCoefficients(names, coefficients).value(expression)
        except RpylmError:
            raise
        except Exception as error:
            raise RpylmError(
                f"Can't evaluate {g} with one number for each name: {error}."
            ) from error
        if np.size(value) != 1 or np.asarray(value).dtype.kind != "f" or not np.isfinite(value):
            raise RpylmError(f"{g} must be one finite number, and use no aliased coefficient.")
        return float(np.ravel(value)[0])

    gradient = _gradient(value_at, estimates)
    error = np.sqrt(gradient @ kept_covariance(model, chosen_covariance(vcov, vcov_)) @ gradient)
    value = value_at(estimates.coefficients)
    result = Estimates([expression.text], np.array([value]), np.array([[error]]), np.inf)
    ends = result.intervals(None, level)
    return pd.DataFrame({"Estimate": value, "SE": error}, ends.index).join(ends)
