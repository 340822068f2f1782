"""Iteratively reweighted least squares, with R's starting values and stopping rule.

R takes every full step, even one that raises the deviance, and usually recovers. We follow it, so
as to give its digits and iteration counts. Where that ends badly we start again, and halve each
step until the deviance falls (Marschner, 2011).

The iteration never looks at a single row. For rows in memory, `reweighting.py` does that.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.families import Family

Columns = TypeVar("Columns")  # what is fitted at each step
Values = TypeVar("Values")  # a number for each row: an array, or a way to work them out
_MOST_HALVINGS = 60
_DRIFT = 0.01  # in the linear predictor; a fit that has converged moves far less in a step


class Move(NamedTuple):
    """A change in the linear predictor."""

    weighted_squares: float
    largest: float


class Outcome(NamedTuple, Generic[Values]):
    solution: LeastSquares
    link_values: Values
    means: Values
    weights: Values
    deviances: list[float]  # after each iteration
    converged: bool
    at_boundary: bool
    went_astray: bool
    last_move: float  # the most that the last step changed the linear predictor

    @property
    def deviance(self) -> float:
        return self.deviances[-1]

    @property
    def iterations(self) -> int:
        return len(self.deviances)


@dataclass(frozen=True)
class Iteration(Generic[Columns, Values]):
    """A subclass says what happens to the rows, in the methods that are left open here."""

    family: Family
    _: KW_ONLY
    epsilon: float = 1e-8
    maxit: float = 25

    def first_link_values(self, rows: Columns, near: Values | None) -> Values:
        """Those of an earlier fit, or else the family's guess from the response."""
        raise NotImplementedError

    def link_values(
        self, rows: Columns, slopes: np.ndarray, before: Values | None = None
    ) -> Values:
        """The linear predictor, with any offset. `before` is where the step to it began."""
        raise NotImplementedError

    def is_finite(self, link_values: Values) -> bool:
        raise NotImplementedError

    def evaluate(self, link_values: Values) -> tuple[Values, float]:
        """The means and the deviance, which is infinite if any mean is impossible."""
        raise NotImplementedError

    def step(
        self, rows: Columns, link_values: Values, means: Values
    ) -> tuple[LeastSquares, Values]:
        """Weighted least squares on the working response, and its weights."""
        raise NotImplementedError

    def move(self, before: Values, after: Values, weights: Values) -> Move:
        raise NotImplementedError

    def inward_move(self, before: Values, after: Values) -> float:
        """The largest, but for those of rows that move towards the edge where they lie."""
        raise NotImplementedError

    def level(self, result: Outcome[Values]) -> float:
        """An intercept that gives about the mean response."""
        raise NotImplementedError

    def pearson(self, result: Outcome[Values]) -> float:
        """Pearson's statistic, with the last iteration's weights."""
        raise NotImplementedError

    def dispersion(self, result: Outcome[Values], df: float) -> float:
        if self.family.fixed_dispersion:
            return 1.0
        return self.pearson(result) / df if df else math.nan

    @property
    def tol(self) -> float:
        return min(1e-7, self.epsilon / 1000)

    def _with_restart(
        self, rows: Columns, intercept: bool, start: np.ndarray | None, near: Values | None
    ) -> Outcome[Values]:
        """R's iteration and then, if that got lost, one that only goes downhill."""
        result = self.iterate(rows, start, near, downhill=False)
        if not result.went_astray and result.last_move < 0.5:
            return result
        level = np.zeros_like(result.solution.slopes)
        with np.errstate(all="ignore"):
            if intercept:
                level[0] = self.level(result)
            _, level_deviance = self.evaluate(self.link_values(rows, level))
        if not result.went_astray and not self._exceeds(result.deviance, level_deviance):
            return result  # still moving, but not lost: it does better than a constant mean
        if math.isfinite(level_deviance):
            start = level  # a constant mean is never far out, as the first start may have been
        again = self.iterate(rows, start, near, downhill=True)
        return result if self._exceeds(again.deviance, result.deviance) else again

    def _exceeds(self, deviance: float, other: float) -> bool:
        return deviance - other >= self.epsilon * (abs(deviance) + 0.1)

    @np.errstate(all="ignore")
    def iterate(
        self,
        rows: Columns,
        slopes: np.ndarray | None = None,
        near: Values | None = None,
        downhill: bool = False,
        penalty: Callable[[np.ndarray], float] = lambda slopes: 0,
    ) -> Outcome[Values]:
        """Steps are halved until the means are possible and, if `downhill`, the deviance falls.

        Any `penalty` on the slopes counts as part of the deviance.
        """
        if slopes is not None:
            link_values = self.link_values(rows, slopes)
        else:
            link_values = self.first_link_values(rows, near)
        means, deviance = self.evaluate(link_values)
        if not (math.isfinite(deviance) and self.is_finite(link_values)):
            raise _no_start(self.family)
        lowest = math.inf  # that any coefficients have reached
        if slopes is not None:
            lowest = deviance = deviance + penalty(slopes)
        deviances: list[float] = []
        converged = at_boundary = has_risen = False
        while not converged and len(deviances) < self.maxit:
            try:
                if not (deviances and self.family.is_least_squares):  # whose first step is exact
                    solution, weights = self.step(rows, link_values, means)
            except RpylmError:
                if not deviances:
                    raise
                has_risen = True  # so far that the weights overflow
                break
            before, previous = link_values, deviance
            for _ in range(_MOST_HALVINGS):
                link_values = self.link_values(rows, solution.slopes, before)
                means, deviance = self.evaluate(link_values)
                deviance += penalty(solution.slopes)
                is_possible = math.isfinite(deviance)
                if slopes is None or (is_possible and not (downhill and deviance > previous)):
                    break
                solution.slopes = (solution.slopes + slopes) / 2
                at_boundary = at_boundary or not is_possible
            if not is_possible:
                raise _no_start(self.family)
            slopes = solution.slopes
            deviances.append(deviance)
            has_risen = has_risen or self._exceeds(deviance, lowest)
            lowest = min(lowest, deviance)
            converged = abs(deviance - previous) < self.epsilon * (abs(deviance) + 0.1)
        move = self.move(before, link_values, weights)
        # Far out, where the means are held at an edge, even a huge step leaves the deviance alone.
        huge_step = max(1, 100 * self.epsilon) * (deviance + 0.1)
        is_stuck = converged and move.weighted_squares > huge_step
        went_astray = is_stuck or self._exceeds(deviance, lowest) or (has_risen and not converged)
        return Outcome(
            solution,
            link_values,
            means,
            weights,
            deviances,
            converged and not is_stuck,
            at_boundary,
            went_astray,
            move.largest,
        )

    @np.errstate(all="ignore")
    def is_separated(self, rows: Columns, result: Outcome[Values]) -> bool:
        """Whether the likelihood rises without end in some direction (Albert and Anderson, 1984).

        Along it, rows whose response is at an edge move towards that edge, and no others move.
        The deviance soon settles, but further steps keep going that way.
        """
        if result.last_move < _DRIFT or self.family.link.name in ("identity", "sqrt"):
            return False  # those links reach the edge with finite coefficients
        link_values, means = result.link_values, result.means
        for _ in range(5):  # the other coefficients may need a few steps to settle
            try:
                solution, weights = self.step(rows, link_values, means)
            except RpylmError:
                break
            before = link_values
            link_values = self.link_values(rows, solution.slopes, before)
            means, _deviance = self.evaluate(link_values)
            largest = self.move(before, link_values, weights).largest
            if not largest >= _DRIFT:
                break
            if self.inward_move(before, link_values) < 1e-3 * largest:
                return True
        return False


def _no_start(family: Family) -> RpylmError:
    return RpylmError(
        f"No coefficients were found that give possible means for the {family.name} family with "
        f"the {family.link.name} link. Give starting values with start=, or use another link."
    )
