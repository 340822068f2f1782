"""Iteratively reweighted least squares, with R's starting values and stopping rule.

R takes every full step, even one that raises the deviance, and usually recovers. We follow it, so
as to give its digits and iteration counts. Where that ends badly we start again, and halve each
step until the deviance falls (Marschner, 2011).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from rpylm.errors import RpylmError
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import Rows
from rpylm.models.families import Family, Response

_MOST_HALVINGS = 60
_DRIFT = 0.01  # in the linear predictor; a fit that has converged moves far less in a step


class Predictor(Protocol):
    """What is fitted at each step: the rows of a design, or an additive model."""

    def times(self, slopes: np.ndarray) -> np.ndarray: ...

    def solve(self, target: np.ndarray, weights: np.ndarray, tol: float) -> LeastSquares: ...


class Move(NamedTuple):
    """A change in the linear predictor."""

    weighted_squares: float
    largest: float


class Iterated(NamedTuple):
    solution: LeastSquares
    link_values: np.ndarray
    means: np.ndarray
    weights: np.ndarray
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
class Likelihood:
    """Everything about a generalised linear model except its columns."""

    family: Family
    response: Response
    offset: np.ndarray | float
    epsilon: float = 1e-8
    maxit: int = 25

    @cached_property
    def used(self) -> slice | np.ndarray:
        """The rows that have weight. The others may hold anything, so they enter no sum."""
        weights = self.response.weights
        return slice(None) if weights.all() else np.flatnonzero(weights)

    @property
    def weighted(self) -> "Likelihood":
        """Of those rows alone."""
        return self if isinstance(self.used, slice) else self.on_rows(self.used)

    def _on_used(self, values: np.ndarray) -> np.ndarray:
        return values if isinstance(self.used, slice) else values[self.used]

    def on_rows(self, rows: np.ndarray) -> "Likelihood":
        values, weights, trials = self.response
        response = Response(values[rows], weights[rows], None if trials is None else trials[rows])
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return replace(self, response=response, offset=offset)

    def evaluate(self, link_values: np.ndarray) -> tuple[np.ndarray, float]:
        """The means and the deviance, which is infinite if any mean is impossible."""
        family = self.family
        means = family.link.inverse(link_values)
        deviance = float(self.response.weights @ family.unit_deviance(self.response.values, means))
        if family.link.name != "logit" and (
            not family.bounds[0] < means.min() <= means.max() < family.bounds[1]
            or (family.link.positive and link_values.min() <= 0)
        ):
            deviance = math.inf
        return means, deviance

    def dispersion(self, result: Iterated, df: float) -> float:
        """Pearson's estimate, with the last iteration's weights, unless the family fixes it."""
        if self.family.fixed_dispersion:
            return 1.0
        own = map(self._on_used, (result.link_values, result.means, result.weights))
        return self.weighted.pearson(*own) / df if df else math.nan

    def log_likelihood(self, result: Iterated) -> float:
        response = self.weighted.response
        return self.family.log_likelihood(response, result.means[self.used], result.deviance)

    def starting_weights(self) -> np.ndarray:
        link, means = self.family.link, self.family.start(self.response)
        with np.errstate(all="ignore"):
            slopes = link.slope(link.apply(means), means)
        return self.response.weights * slopes**2 / self.family.variance(means)

    def observed_weights(self, link_values: np.ndarray) -> np.ndarray:
        """The curvature of each row's log-likelihood, where `step` uses its expected value."""

        def gradient(at: np.ndarray) -> np.ndarray:
            means = self.family.link.inverse(at)
            slopes = self.family.link.slope(at, means)
            return (self.response.values - means) * slopes / self.family.variance(means)

        probe = 1e-4 * abs(link_values).mean()
        change = gradient(link_values - probe) - gradient(link_values + probe)
        return self.response.weights * change / (2 * probe)

    # These are all that the iteration asks of single rows. Partitioned data answers them otherwise.

    def columns(self, frame: ModelFrame, design: Design) -> Rows:
        return frame.rows(design).held()

    def holding(self, values: np.ndarray) -> "Likelihood":
        """With these added to the offset."""
        return replace(self, offset=self.offset + values)

    def link_values(
        self, rows: Predictor, slopes: np.ndarray, before: np.ndarray | None = None
    ) -> np.ndarray:
        return rows.times(slopes) + self.offset

    def first_link_values(self, rows: Predictor | None, near: np.ndarray | None) -> np.ndarray:
        return self.family.link.apply(self.family.start(self.response)) if near is None else near

    def is_finite(self, link_values: np.ndarray) -> bool:
        return bool(np.isfinite(link_values).all())

    def working(self, link_values: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The response and the weights of the next least-squares step."""
        slope = self.family.link.slope(link_values, means)
        weights = self.response.weights * slope
        # With the usual link for proportions or counts, the slope is the variance.
        if not (self.family.is_canonical and self.family.link.name in ("logit", "log")):
            weights *= slope / self.family.variance(means)
        return (self.response.values - means) / slope + link_values - self.offset, weights

    def step(
        self, rows: Predictor, link_values: np.ndarray, means: np.ndarray
    ) -> tuple[LeastSquares, np.ndarray]:
        target, weights = self.working(link_values, means)
        return rows.solve(target, weights, self.tol), weights

    def move(self, before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> Move:
        squares = np.square(after - before)
        return Move(weights.dot(squares), math.sqrt(squares.max()))

    def inward_move(self, before: np.ndarray, after: np.ndarray) -> float:
        """The largest, but for those of rows that move towards the edge where they lie."""
        change, (low, high) = after - before, self.family.bounds
        is_outward = self.response.values == np.where(change < 0, low, high)
        return abs(change[~is_outward]).max(initial=0)

    def pearson(self, link_values: np.ndarray, means: np.ndarray, weights: np.ndarray) -> float:
        working = (self.response.values - means) / self.family.link.slope(link_values, means)
        return float(weights @ working**2)

    def mean_range(self, result: Iterated) -> tuple[float, float]:
        means = self._on_used(result.means)
        return means.min(), means.max()

    def level(self, result: Iterated) -> float:
        """An intercept that gives about the mean response."""
        mean = np.average(self.response.values, weights=self.response.weights, keepdims=True)
        return self.family.link.apply(mean)[0] - np.mean(self.offset)

    def mean_link(self, result: Iterated) -> float:
        """Less the offset."""
        return float(np.mean(self._on_used(result.link_values - self.offset)))

    # The iteration

    @property
    def tol(self) -> float:
        return min(1e-7, self.epsilon / 1000)

    def maximise(
        self,
        rows: Rows,
        start: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Iterated:
        """Fit the columns, from the coefficients `start`, the link values `near`, or the data."""
        near = None if near is None else self._on_used(near)
        result = self.weighted._maximise(rows.on_rows(self.used), start, near)
        return self.on_all_rows(result, lambda: rows.times(result.solution.slopes))

    def on_all_rows(self, result: Iterated, predict: Callable[[], np.ndarray]) -> Iterated:
        """Extend a fit to the rows without weight. `predict` gives them all, less the offset."""
        if isinstance(self.used, slice):
            return result
        with np.errstate(all="ignore"):
            link_values = predict() + self.offset
            means = self.family.link.inverse(link_values)
        weights = np.zeros(len(means))
        weights[self.used] = result.weights
        return result._replace(link_values=link_values, means=means, weights=weights)

    @np.errstate(all="ignore")
    def _maximise(
        self,
        rows: Rows,
        start: np.ndarray | None,
        near: np.ndarray | None,
    ) -> Iterated:
        result = self.iterate(rows, start, near, downhill=False)
        if not result.went_astray and result.last_move < 0.5:
            return result
        level = np.zeros(rows.width)
        if rows.intercept:
            level[0] = self.level(result)
        level_deviance = self.evaluate(self.link_values(rows, level))[1]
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
        rows: Predictor,
        slopes: np.ndarray | None = None,
        link_values: np.ndarray | None = None,
        downhill: bool = False,
        penalty: Callable[[np.ndarray], float] = lambda slopes: 0,
    ) -> Iterated:
        """Steps are halved until the means are possible and, if `downhill`, the deviance falls.

        Any `penalty` on the slopes counts as part of the deviance.
        """
        if slopes is not None:
            link_values = self.link_values(rows, slopes)
        else:
            link_values = self.first_link_values(rows, link_values)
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
        return Iterated(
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
    def is_separated(self, rows: Predictor, result: Iterated) -> bool:
        """Whether the likelihood rises without end in some direction (Albert and Anderson, 1984).

        Along it, rows whose response is at an edge move towards that edge, and no others move.
        The deviance soon settles, but further steps keep going that way. `rows` are the used ones.
        """
        if result.last_move < _DRIFT or self.family.link.name in ("identity", "sqrt"):
            return False  # those links reach the edge with finite coefficients
        own = self.weighted
        link_values, means = self._on_used(result.link_values), self._on_used(result.means)
        for _ in range(5):  # the other coefficients may need a few steps to settle
            try:
                solution, weights = own.step(rows, link_values, means)
            except RpylmError:
                break
            before, link_values = link_values, own.link_values(rows, solution.slopes, link_values)
            means, _deviance = own.evaluate(link_values)
            largest = own.move(before, link_values, weights).largest
            if not largest >= _DRIFT:
                break
            if own.inward_move(before, link_values) < 1e-3 * largest:
                return True
        return False


def _no_start(family: Family) -> RpylmError:
    return RpylmError(
        f"No coefficients were found that give possible means for the {family.name} family with "
        f"the {family.link.name} link. Give starting values with start=, or use another link."
    )
