"""Confidence intervals for coefficients."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError, check_level, examples, warn
from rpylm.formula.columns import name_index
from rpylm.models.distributions import critical_value
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.printing.numbers import format_numbers

_PROFILE_STEPS = 9


def _chosen_columns(fit: Fit, parm: ArrayLike | None) -> list[int]:
    names = fit.design.names
    if parm is None:
        return list(range(len(names)))
    if np.asarray(parm).dtype == bool:
        if isinstance(parm, pd.Series) and parm.index.inferred_type == "string":
            return _chosen_columns(fit, parm.index[parm])
        if np.shape(parm) != (len(names),):
            raise RpylmError(f"A mask in parm needs a value for each of {examples(names, 12)}.")
        return np.flatnonzero(parm).tolist()
    wanted = np.array(parm, dtype=object).ravel().tolist()
    if unknown := [p for p in wanted if p not in names and p not in range(len(names))]:
        raise RpylmError(f"No coefficient is {examples(unknown)}. They are {examples(names, 12)}.")
    return [names.index(p) if isinstance(p, str) else int(p) for p in wanted]


def _interval_table(fit: Fit, columns: list[int], level: float, limits: np.ndarray) -> pd.DataFrame:
    percents = format_numbers([50 * (1 - level), 50 * (1 + level)], 3)
    if "e" in percents[0]:
        percents = [f"{50 * (1 + side * level):.10g}" for side in (-1, 1)]
    names = name_index([fit.design.names[column] for column in columns])
    return pd.DataFrame(limits, names, name_index([f"{p.strip()} %" for p in percents]), copy=False)


def _wald(fit: Fit, parm: ArrayLike | None, level: float, df: float) -> pd.DataFrame:
    check_level(level)
    columns = _chosen_columns(fit, parm)
    margin = critical_value(level, df) * fit.standard_errors
    limits = np.array([fit.estimates - margin, fit.estimates + margin]).T
    return _interval_table(fit, columns, level, limits[columns])


def _spline_through(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Forsythe, Malcolm and Moler's spline: each end follows the cubic through four points."""
    gaps, count = np.diff(x), len(x)
    if count < 4:
        return np.polyval(np.polyfit(x - x[0], y, count - 1), at - x[0])
    second = np.diff(np.diff(y) / gaps) / (x[2:] - x[:-2])
    third = np.diff(second) / (x[3:] - x[:-3])
    system = (
        np.diag(gaps, -1)
        + np.diag(gaps, 1)
        + np.diag(np.r_[-gaps[0], 2 * (x[2:] - x[:-2]), -gaps[-1]])
    )
    right = np.r_[gaps[0] ** 2 * third[0], second * (x[2:] - x[:-2]), -(gaps[-1] ** 2) * third[-1]]
    bend = np.linalg.solve(system, right)  # a sixth of the second derivative
    piece = np.searchsorted(x[1:-1], at)
    after = (at - x[piece]) / gaps[piece]
    curve = (after**3 - after) * bend[piece + 1] + ((1 - after) ** 3 - (1 - after)) * bend[piece]
    return y[piece] + after * np.diff(y)[piece] + gaps[piece] ** 2 * curve


def _profile_limits(
    fit: GeneralisedFit, matrix: np.ndarray, column: int, level: float
) -> np.ndarray:
    """Walk out from the estimate as R does, then read the limits off a spline through the walk."""
    reach = critical_value(1 - (1 - level) / 4, fit.test_df)
    kept = fit.solution.kept
    others, intercept = matrix[kept[kept != column]], fit.design.intercept and column > 0
    stride = reach / 5 * fit.standard_errors[column]
    points = [(fit.estimates[column], 0.0)]
    for side in (-1, 1):
        link_values = fit.link_values
        for steps in range(1, _PROFILE_STEPS + 1):
            value = fit.estimates[column] + side * steps * stride
            held = replace(fit.likelihood, offset=fit.likelihood.offset + value * matrix[column])
            try:
                result = held.maximise(others, intercept, near=link_values)
            except RpylmError:  # the walk has left the possible means
                break
            link_values = result.link_values
            root = math.sqrt(max(result.deviance - fit.deviance, 0) / fit.dispersion)
            points.append((value, side * root))
            if root >= reach:
                break
    values, roots = np.array(sorted(points)).T
    grid = np.linspace(values[0], values[-1], 3 * len(values))
    curve = _spline_through(values, roots, grid)
    cutoff = scipy.special.ndtri((1 + level) / 2)
    order = np.argsort(curve)
    return np.interp([-cutoff, cutoff], curve[order], grid[order], np.nan, np.nan)


def confint(fit: Fit, parm: ArrayLike | None = None, level: float = 0.95) -> pd.DataFrame:
    """Confidence intervals: from the t distribution for lm, and by profile likelihood for glm.

    `parm` picks coefficients by name, by position from 0, or by a mask.

    >>> confint(lm("dist ~ speed", data("cars")), "speed").round(3)
           2.5 %  97.5 %
    speed  3.097   4.768
    """
    if not isinstance(fit, GeneralisedFit):
        return _wald(require_fit(fit, "confint"), parm, level, fit.df_residual)
    check_level(level)
    columns = _chosen_columns(fit, parm)
    matrix = fit.design_columns()
    limits = np.full((len(columns), 2), np.nan)
    for row, column in enumerate(columns):
        if fit.standard_errors[column] > 0:
            limits[row] = _profile_limits(fit, matrix, column, level)
            if np.isnan(limits[row]).any():
                warn(
                    "The likelihood is too flat to give both limits for "
                    f"{fit.design.names[column]}."
                )
    return _interval_table(fit, columns, level, limits)


def confint_default(fit: Fit, parm: ArrayLike | None = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals: the estimate plus or minus a normal quantile times its standard error.

    >>> confint_default(glm("am ~ wt", binomial, data("mtcars")), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.84   -1.21
    """
    return _wald(require_fit(fit, "confint_default"), parm, level, math.inf)
