"""Nonlinear least squares on arrays, and its profile intervals.

SciPy searches, by Levenberg and Marquardt's method, or in a trust region if there are bounds. Near
the answer the model is a linear one in its gradient, which gives the covariance and the test of
convergence (Bates and Watts, Nonlinear Regression Analysis, 1988, sections 2.2 and 6.1).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from rpylm.core.estimates import Estimates
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares
from rpylm.linalg.rows import MatrixRows
from rpylm.models.profile import limits_of_walk
from rpylm.printing.numbers import EPSILON
from rpylm.probability.distributions import critical_value

_PROBE = math.sqrt(EPSILON)
_FAR = 1e100  # the residual where the curve is undefined, from which the search turns back
_PROFILE_STEPS = 100


class Solved(NamedTuple):
    parameters: np.ndarray
    rss: float
    tangent: LeastSquares | None  # the residuals on the gradient, if that is finite
    offset: float  # what one more step would move the fit, relative to the residuals
    history: list[tuple[float, np.ndarray]]  # the RSS and parameters before each iteration


@dataclass(frozen=True)
class Problem:
    """`curve` and `target` are on the rows that have weight, times the roots of the weights."""

    curve: Callable[[np.ndarray], np.ndarray]
    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    maxiter: int
    tol: float

    def gradient(self, parameters: np.ndarray, values: np.ndarray) -> np.ndarray:
        """By forward differences, in a row for each parameter. `values` are the curve's there."""
        rows, rounding = np.empty((len(parameters), len(values))), 1e-20 * (values @ values)
        for position, row in enumerate(rows):
            step = _PROBE * (abs(parameters[position]) or 1)
            for _ in range(4):  # a parameter near zero needs a longer step than its size suggests
                moved = parameters.copy()
                moved[position] += step if moved[position] + step < self.upper[position] else -step
                np.subtract(self.curve(moved), values, out=row)
                if row @ row > rounding or step > 1e-3 * max(1, abs(parameters[position])):
                    break
                step *= 100
            row /= moved[position] - parameters[position]
        return rows

    @np.errstate(all="ignore")
    def solve(self, start: np.ndarray) -> Solved:
        search = _Search(self)
        best = search.best_from(start) if len(start) else start
        residuals = -search.residuals(best)
        rss = float(residuals @ residuals)
        if not len(best):
            return Solved(best, rss, None, 0 if rss < _FAR else math.inf, search.history)
        if not np.isfinite(gradient := search.gradient(best)).all():
            return Solved(best, rss, None, math.inf, search.history)
        tangent = free = MatrixRows(gradient, False).solve(residuals, None, TOLERANCE)
        if search.is_bounded:  # a parameter that presses on its bound can't move
            room = np.where(gradient @ residuals > 0, self.upper - best, best - self.lower)
            is_free = room * np.linalg.norm(gradient, axis=1) > self.tol * math.sqrt(rss)
            free = MatrixRows(gradient[is_free], False).solve(residuals, None, TOLERANCE)
        # Data that lie on the curve leave only rounding, so their size stands in for the residuals.
        left_over = max(free.rss, EPSILON * float(self.target @ self.target), 1e-300)
        offset = math.sqrt(free.effects @ free.effects / left_over)
        return Solved(best, rss, tangent, offset, search.history)

    def holding(self, position: int, value: float) -> "Problem":
        """The problem in the other parameters."""

        def curve(others: np.ndarray) -> np.ndarray:
            return self.curve(np.concatenate([others[:position], [value], others[position:]]))

        lower, upper = np.delete(self.lower, position), np.delete(self.upper, position)
        return replace(self, curve=curve, lower=lower, upper=upper)


class _Search:
    """SciPy's search. It asks more than once about the same point, so the latest is kept."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.is_bounded = problem, np.isfinite([problem.lower, problem.upper]).any()
        self.history: list[tuple[float, np.ndarray]] = []
        self._values_at = self._gradient_at = b"-"

    def best_from(self, start: np.ndarray) -> np.ndarray:
        problem = self.problem
        if self.is_bounded:
            return scipy.optimize.least_squares(
                self.residuals,
                start,
                lambda parameters: self.gradient(parameters).T,
                (problem.lower, problem.upper),
                ftol=1e-15,
                xtol=1e-15,
                gtol=None,
                x_scale="jac",
                max_nfev=10 * problem.maxiter,
            ).x
        return scipy.optimize.leastsq(
            self.residuals,
            start,
            Dfun=self.gradient,
            full_output=True,  # or it would warn in its own words
            col_deriv=True,
            ftol=min(problem.tol**2 / 100, 1e-12),
            xtol=1e-14,
            maxfev=10 * problem.maxiter,
        )[0]

    def _values(self, parameters: np.ndarray) -> np.ndarray:
        if (key := parameters.tobytes()) != self._values_at:
            self._values_at, self._latest_values = key, self.problem.curve(parameters.copy())
        return self._latest_values

    def residuals(self, parameters: np.ndarray) -> np.ndarray:
        residuals = self._values(parameters) - self.problem.target
        return residuals if math.isfinite(residuals @ residuals) else np.full(len(residuals), _FAR)

    def gradient(self, parameters: np.ndarray) -> np.ndarray:
        if (key := parameters.tobytes()) != self._gradient_at:
            residuals = self.residuals(parameters)
            self.history.append((float(residuals @ residuals), parameters.copy()))
            self._gradient_at = key
            self._latest_gradient = self.problem.gradient(parameters, self._values(parameters))
        return self._latest_gradient


def _profile_side(
    problem: Problem, estimates: Estimates, rss: float, position: int, side: int, reach: float
) -> list[tuple[float, float]]:
    """Values of one parameter, each with the signed root of its F statistic, out to `reach`."""
    stride, variance = reach / 5, rss / estimates.df
    latest, root, points = estimates.coefficients, 0.0, []
    value = latest[position] + side * stride * estimates.errors[position]
    guess = latest
    for _ in range(_PROFILE_STEPS):
        value = min(max(value, problem.lower[position]), problem.upper[position])
        found = problem.holding(position, value).solve(np.delete(guess, position))
        rise = math.sqrt(max(found.rss - rss, 0) / variance) - root
        if found.offset > 100 * problem.tol or rise < 0.1:  # lost, or nearly flat
            break
        root += rise
        points.append((value, side * root))
        if root > reach:
            break
        before, latest = latest, np.insert(found.parameters, position, value)
        guess = (latest + (latest - before) * stride / rise).clip(problem.lower, problem.upper)
        value = guess[position]
    return points


def profile_limits(
    problem: Problem, estimates: Estimates, rss: float, position: int, level: float
) -> np.ndarray:
    """Walk out from the estimate as R does, then read the limits off a spline through the walk."""
    reach = critical_value(1 - (1 - level) / 4, estimates.df)
    points = [(estimates.coefficients[position], 0.0)]
    for side in (-1, 1):
        points += _profile_side(problem, estimates, rss, position, side, reach)
    return limits_of_walk(points, critical_value(level, estimates.df))
