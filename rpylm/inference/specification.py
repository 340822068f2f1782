"""Tests of a linear model's form: for curvature that it misses, and for a break in its variance."""

from __future__ import annotations

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from rpylm.arguments import choose, one_of, whole_number
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, is_table
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.values import Factor, numeric
from rpylm.inference.checks import Linear, linear_fit, refuse_weights, require_errors
from rpylm.inference.classical.result import TestResult, alternative_named, p_value_for
from rpylm.inference.classical.samples import finite_number
from rpylm.inference.row_keys import Keys, row_order
from rpylm.models.regression import Regression
from rpylm.probability.distributions import pf

_CHANGES = {"greater": "increases", "less": "decreases", "two.sided": "changes"}


def _added_effects(fit: Regression, columns: list[np.ndarray]) -> np.ndarray:
    """The residuals' length along what each column adds to the model, by Gram and Schmidt.

    A column that adds nothing has no entry.
    """
    basis = np.hstack([block for _, block in fit.orthonormal_blocks()])
    root_weights = np.sqrt(fit.frame.weights_or_ones())
    for column in columns:
        left = column * root_weights
        floor = fit.tol * np.linalg.norm(left)
        for _ in range(2):  # the second pass removes the rounding of the first
            left = left - (basis @ left) @ basis
        if (length := np.linalg.norm(left)) > floor:
            basis = np.vstack([basis, left / length])
    return basis[fit.rank :] @ fit.residual_values("pearson")


def _powers(fit: Regression, x: np.ndarray, powers: list[int]) -> list[np.ndarray]:
    """Centred where that spans the same, since powers of large values are nearly collinear."""
    if np.ptp(x) <= 1e-12 * abs(x).max():  # constant, but for rounding
        return []
    has_lower_powers = powers == list(range(2, len(powers) + 2))
    if has_lower_powers and not len(_added_effects(fit, [np.ones(len(x)), x])):
        x = x - x.mean()
    return [(x / (abs(x).max() or 1)) ** power for power in powers]


def curvature(fit: Regression, x: np.ndarray) -> float:
    """The t value that the square of x would have in the model. NaN if it would be aliased."""
    effects = _added_effects(fit, _powers(fit, x, [2]))
    if not len(effects) or fit.df_residual < 2:
        return math.nan
    return float(effects[0] / np.sqrt((fit.deviance - effects[0] ** 2) / (fit.df_residual - 1)))


def _numeric_columns(fit: Regression) -> list[np.ndarray]:
    """Those of the model's variables, and so not the products in its interactions."""
    labels = dict.fromkeys(label for term in fit.design.terms for label in term)
    variables = (fit.frame.variables[label] for label in labels)
    tables = (numeric(each) for each in variables if not isinstance(each, Factor))
    return [column for table in tables for column in np.atleast_2d(table.T)]


def resettest(
    fit: Linear,
    power: ArrayLike | Data = (2, 3),
    type: str = "fitted",
    data: Data | None = None,
    *,
    env: Env | None = None,
) -> TestResult:
    """Ramsey's (1969) F test that powers of the fitted values add nothing to the model.

    As in R, the fitted values are centred if there is an intercept. With `type="regressor"` the
    powers are of each numeric variable. A power that the model already has is not counted.

    >>> round(resettest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.222
    """
    if is_table(power):
        power, data = (2, 3), one_of(power=cast(Data, power), data=data)
    given = np.ravel(cast(ArrayLike, power)).tolist()
    powers = sorted(whole_number("power", each, 2) for each in given)
    type = choose("type", type, ("fitted", "regressor"))
    solved, name = linear_fit(fit, data, "resettest", env)
    refuse_weights(solved, "resettest")
    require_errors(solved, "resettest")
    fitted = solved.means - solved.means.mean() if solved.design.intercept else solved.means
    bases = [fitted] if type == "fitted" else _numeric_columns(solved)
    effects = _added_effects(solved, [each for x in bases for each in _powers(solved, x, powers)])
    added, df = len(effects), solved.df_residual - len(effects)
    if not added:
        raise RpylmError("The model already fits these powers, so resettest() has nothing to test.")
    if df < 1:
        raise RpylmError("There are too few rows for these powers. Give fewer, such as power=2.")
    gain = float(effects @ effects)
    f = (gain / added) / ((solved.deviance - gain) / df)
    p_value = pf(f, added, df, lower_tail=False)
    return TestResult("RESET test", name, {"RESET": f}, p_value, {"df1": added, "df2": df})


def _segments(rows: int, point: float, fraction: float) -> tuple[slice, slice]:
    if not (0 < point < rows and 0 <= fraction < rows):
        raise RpylmError(f"point and fraction are shares below 1, or counts of the {rows} rows.")
    if point > 1:
        point /= rows
    if fraction >= 1:
        fraction /= rows
    end, start = (math.floor((point + side * fraction / 2) * rows + 1e-9) for side in (-1, 1))
    return slice(max(end, 0)), slice(start, None)


def gqtest(
    fit: Linear,
    point: float = 0.5,
    fraction: float = 0,
    alternative: str = "greater",
    order_by: Keys | None = None,
    data: Data | None = None,
    *,
    env: Env | None = None,
) -> TestResult:
    """Goldfeld and Quandt's (1965) test that the early and late rows have the same error variance.

    The rows, sorted by `order_by` (a column's name, "~ x" or a vector), are split at `point`, and
    `fraction` of them are left out around it. Each is a share, or else a number of rows. The
    `alternative` is that the late rows' variance is "greater" or "less", or "two.sided".

    >>> round(gqtest(lm("dist ~ speed", data("cars")), fraction=0.2).p_value, 4)
    0.0004
    """
    alternative = alternative_named(alternative)
    has_new_names = isinstance(order_by, str | Formula) and not isinstance(fit, str | Formula)
    solved, name = linear_fit(fit, data, "gqtest", None if has_new_names else env)
    refuse_weights(solved, "gqtest")
    require_errors(solved, "gqtest")
    size, target = solved.frame.size, solved.frame.less_offset(solved.observed)
    order = np.arange(size) if order_by is None else row_order(solved.frame, order_by, env)
    variances, degrees = [], []
    for part in _segments(size, finite_number("point", point), finite_number("fraction", fraction)):
        if len(rows := order[part]) <= solved.rank:
            raise RpylmError("A segment has too few rows to fit. Move point, or lower fraction.")
        solution = solved.rows.on_rows(rows).triangle(target[rows]).solve()
        degrees.append(len(rows) - solution.rank)
        variances.append(solution.rss / degrees[-1])
    ratio, (df2, df1) = variances[1] / (variances[0] or math.nan), degrees
    below, above = (pf(ratio, df1, df2, lower_tail=tail) for tail in (True, False))
    p_value = p_value_for(alternative, below, above)
    claim = f"variance {_CHANGES[alternative]} from segment 1 to 2"
    method = "Goldfeld-Quandt test"
    return TestResult(method, name, {"GQ": ratio}, p_value, {"df1": df1, "df2": df2}, claim)
