"""Tests of coefficients, with the usual covariance or one robust to unequal variances."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, examples, warn
from rpylm.formula.columns import name_index
from rpylm.formula.constraints import linear_constraints
from rpylm.models.distributions import pchisq, pf
from rpylm.models.fit import Fit, require_fit, require_residuals
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.summaries import coefficient_tests
from rpylm.printing.numbers import number_label
from rpylm.printing.statistics import coefficient_cells
from rpylm.printing.table import Table, listed


def _inflation(kind: str, fit: Fit) -> Any:
    """What each squared residual is multiplied by."""
    if kind in ("HC", "HC0", "HC1"):
        return fit.nobs / (fit.df_residual or np.nan) if kind == "HC1" else 1.0
    hat = fit.leverages
    if (hat == 1).any():
        warn(
            f"The rows {examples(fit.frame.index[hat == 1])} have leverage 1, "
            f"so {kind} is undefined. Use HC1."
        )
    if kind in ("HC2", "HC3"):
        power: Any = 1 if kind == "HC2" else 2
    else:
        relative = hat * fit.nobs / fit.rank
        power = {
            "HC4": np.minimum(relative, 4),
            "HC4m": np.minimum(relative, 1) + np.minimum(relative, 1.5),
            "HC5": np.minimum(relative, max(4, 0.7 * relative.max())) / 2,
        }[kind]
    return 1 / np.where(hat < 1, 1 - hat, np.nan) ** power


def vcovHC(fit: Fit, type: str = "HC3") -> pd.DataFrame:
    """White's covariance of the coefficients. `type` is "HC0" to "HC5", "HC4m" or "const".

    >>> vcovHC(lm("dist ~ speed", data("cars"))).round(2).to_numpy().tolist()
    [[35.19, -2.39], [-2.39, 0.18]]
    """
    kind = choose("type", type, ("const", "HC", "HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"))
    weights = require_residuals(fit, "vcovHC").solver_weights
    squares = fit.residual_values("working") ** 2 * (1 if weights is None else weights)
    if kind == "const":
        meat = np.eye(fit.rank) * squares.sum() / fit.df_residual
    else:
        sizes = np.sqrt(squares * _inflation(kind, fit))
        meat = np.zeros((fit.rank, fit.rank))
        for rows, orthonormal in fit.orthonormal_blocks():
            orthonormal *= sizes[rows]
            meat += orthonormal @ orthonormal.T
    inverse, names = fit.solution.inverse, fit.kept_names
    return pd.DataFrame(
        inverse @ meat @ inverse.T, name_index(names), name_index(names), copy=False
    )


def _kept_covariance(fit: Fit, vcov: Any) -> np.ndarray:
    if vcov is None:
        return fit.solution.covariance * fit.dispersion
    vcov = vcov(fit) if callable(vcov) else vcov
    names = fit.kept_names
    if (
        isinstance(vcov, pd.DataFrame)
        and vcov.columns.tolist() != names
        and set(names) <= set(vcov.columns)
    ):
        vcov = vcov.loc[names, names]
    matrix = np.asarray(vcov, dtype=float)
    if matrix.shape != (fit.rank, fit.rank):
        raise RpylmError(f"vcov needs a row and a column for each of {examples(names, 12)}.")
    return matrix


def coeftest(fit: Fit, vcov: Any = None, df: float | None = None, *, vcov_: Any = None) -> Table:
    """The table of coefficients under another covariance: a matrix, or a function of the fit.

    >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC)["Std. Error"].round(3).tolist()
    [5.932, 0.428]
    """
    vcov = vcov_ if vcov is None else vcov
    errors = np.sqrt(_kept_covariance(require_fit(fit, "coeftest"), vcov).diagonal())
    if df is None:
        df = math.inf if isinstance(fit, GeneralisedFit) else fit.df_residual
    tests = coefficient_tests(fit.estimates, fit.solution.spread(errors), df or math.inf)
    shown = slice(None) if vcov is None else fit.solution.kept
    heading = ["", f"{list(tests)[2][0]} test of coefficients:", ""]
    columns = listed({name: values[shown] for name, values in tests.items()})
    rows = fit.design.names if vcov is None else fit.kept_names
    return Table(rows, columns, heading, [""], partial(coefficient_cells, digits=5))


def _equation(weights: np.ndarray, names: list[str], constant: float) -> str:
    """Spaced as R spaces it, with two blanks before a plus."""
    text = ""
    for weight, name in zip(weights.tolist(), names):
        if weight:
            text += " - " if weight < 0 else "  + " if text else ""
            text += name if abs(weight) == 1 else f"{number_label(abs(weight))} {name}"
    return f"{text.strip()} = {'- ' if constant < 0 else ''}{number_label(abs(constant))}"


def linearHypothesis(
    fit: Fit,
    hypothesis: Any,
    rhs: Any = None,
    test: str | None = None,
    vcov: Any = None,
    white_adjust: Any = False,
    *,
    vcov_: Any = None,
) -> Table:
    """Wald test of linear equations in the coefficients, as text or as a matrix and `rhs`.

    >>> fit = lm("mpg ~ wt + hp + disp", data("mtcars"))
    >>> print(round(linearHypothesis(fit, ["hp = 0", "disp = 0"])["F"][2], 3))
    5.983
    """
    names = require_residuals(fit, "linearHypothesis").design.names
    is_glm = isinstance(fit, GeneralisedFit)
    matrix, constants = linear_constraints(hypothesis, names)
    constants = (
        constants if rhs is None else np.broadcast_to(np.asarray(rhs, float), constants.shape)
    )
    if matrix[:, np.isnan(fit.estimates)].any():
        raise RpylmError("The hypothesis involves an aliased coefficient, which has no estimate.")
    count, kept = len(matrix), matrix[:, fit.solution.kept]
    if count > 1 and np.linalg.matrix_rank(kept) < count:
        raise RpylmError(
            "Some of the equations follow from, or contradict, the others. Remove them."
        )
    vcov = vcov_ if vcov is None else vcov
    if white_adjust:
        vcov = vcovHC(fit, "HC3" if white_adjust is True else white_adjust.upper())
    gaps = matrix @ fit.solution.slopes - constants
    wald = float(gaps @ np.linalg.solve(kept @ _kept_covariance(fit, vcov) @ kept.T, gaps))
    df = fit.df_residual
    columns: dict[str, list[Any]] = {"Res.Df": [df + count, df], "Df": [None, count]}
    if vcov is None and not is_glm:
        squares = wald * fit.dispersion
        columns = {
            "Res.Df": columns["Res.Df"],
            "RSS": [fit.deviance + squares, fit.deviance],
        } | columns
        columns["Sum of Sq"] = [None, squares]
    if choose("test", test or ("Chisq" if is_glm else "F"), ("F", "Chisq")) == "F":
        columns |= {
            "F": [None, wald / count],
            "Pr(>F)": [None, pf(wald / count, count, df, lower_tail=False)],
        }
    else:
        columns |= {
            "Chisq": [None, wald],
            "Pr(>Chisq)": [None, pchisq(wald, count, lower_tail=False)],
        }
    heading = [
        "",
        "Linear hypothesis test:",
        *(_equation(row, names, c) for row, c in zip(matrix, constants)),
    ]
    heading += ["", "Model 1: restricted model", f"Model 2: {fit.frame.formula!r}", ""]
    heading += ["Note: Coefficient covariance matrix supplied.", ""] * (vcov is not None)
    return Table([1, 2], columns, heading)
