"""Confidence intervals for a glm's coefficients, by profile likelihood."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import check_level
from rpylm.core.estimates import Parm
from rpylm.errors import RpylmError, warn
from rpylm.linalg.rows import Rows
from rpylm.models.generalised_regression import GeneralisedRegression
from rpylm.probability.distributions import critical_value

_PROFILE_STEPS = 9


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
    fit: GeneralisedRegression, rows: Rows, column: int, level: float
) -> np.ndarray:
    """Walk out from the estimate as R does, then read the limits off a spline through the walk."""
    reach = critical_value(1 - (1 - level) / 4, fit.estimates.df)
    kept = fit.solution.kept
    others = rows.on_columns(kept[kept != column].tolist())
    own = rows.times(np.eye(1, rows.width, column)[0])
    stride = reach / 5 * fit.estimates.errors[column]
    points = [(fit.estimates.coefficients[column], 0.0)]
    for side in (-1, 1):
        link_values = fit.link_values
        for steps in range(1, _PROFILE_STEPS + 1):
            value = fit.estimates.coefficients[column] + side * steps * stride
            held = replace(fit.likelihood, offset=fit.likelihood.offset + value * own)
            try:
                result = held.maximise(others, near=link_values)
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


def profile_intervals(fit: GeneralisedRegression, parm: Parm, level: float) -> pd.DataFrame:
    check_level(level)
    estimates, rows = fit.estimates, fit.rows.held()
    columns = estimates.positions(parm)
    limits = np.full((len(columns), 2), np.nan)
    for row, column in enumerate(columns):
        if estimates.errors[column] > 0:
            limits[row] = _profile_limits(fit, rows, column, level)
            if np.isnan(limits[row]).any():
                warn(
                    f"The likelihood is too flat to give both limits for {estimates.names[column]}."
                )
    return estimates.interval_table(columns, level, limits)
