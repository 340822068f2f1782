"""Confidence intervals for coefficients, by profile likelihood."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import check_level
from rpylm.core.estimates import Estimates, Parm
from rpylm.errors import RpylmError, warn
from rpylm.models.generalised_regression import GeneralisedRegression
from rpylm.probability.distributions import critical_value

# How far the scaled deviance rises, as the coefficient at a position is held at each value in turn.
Rises = Callable[[int, np.ndarray], Iterator[float]]
_PROFILE_STEPS = 9


def spline_through(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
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


def _profile_limits(estimates: Estimates, rises: Rises, column: int, level: float) -> np.ndarray:
    """Walk out from the estimate as R does, then read the limits off a spline through the walk."""
    reach = critical_value(1 - (1 - level) / 4, estimates.df)
    strides = reach / 5 * estimates.errors[column] * np.arange(1, _PROFILE_STEPS + 1)
    points = [(estimates.coefficients[column], 0.0)]
    for side in (-1, 1):
        walk = estimates.coefficients[column] + side * strides
        with suppress(RpylmError):  # the walk has left the possible means
            for value, rise in zip(walk, rises(column, walk)):
                root = math.sqrt(max(rise, 0))
                points.append((value, side * root))
                if root >= reach:
                    break
    return limits_of_walk(points, scipy.special.ndtri((1 + level) / 2))


def limits_of_walk(points: list[tuple[float, float]], cutoff: float) -> np.ndarray:
    """Where a spline through the values and their signed roots meets each side's `cutoff`."""
    values, roots = np.array(sorted(points)).T
    grid = np.linspace(values[0], values[-1], 3 * len(values))
    curve = spline_through(values, roots, grid)
    order = np.argsort(curve)
    return np.interp([-cutoff, cutoff], curve[order], grid[order], np.nan, np.nan)


def profiled(estimates: Estimates, rises: Rises, parm: Parm, level: float) -> pd.DataFrame:
    check_level(level)
    columns = estimates.positions(parm)
    limits = np.full((len(columns), 2), np.nan)
    for row, column in enumerate(columns):
        if estimates.errors[column] > 0:
            limits[row] = _profile_limits(estimates, rises, column, level)
            if np.isnan(limits[row]).any():
                warn(
                    f"The likelihood is too flat to give both limits for {estimates.names[column]}."
                )
    return estimates.interval_table(columns, level, limits)


def profile_intervals(fit: GeneralisedRegression, parm: Parm, level: float) -> pd.DataFrame:
    """A glm's. Each refit starts from the one before."""
    rows, kept = fit.likelihood.columns(fit.frame, fit.design), fit.solution.kept

    def rises(column: int, values: np.ndarray) -> Iterator[float]:
        others = rows.on_columns(kept[kept != column].tolist())
        unit, link_values = np.eye(1, rows.width, column)[0], fit.iterated.link_values
        for value in values:
            held = fit.likelihood.holding(rows.times(value * unit))
            result = held.maximise(others, near=link_values)
            link_values = result.link_values
            yield (result.deviance - fit.deviance) / fit.dispersion

    return profiled(fit.estimates, rises, parm, level)
