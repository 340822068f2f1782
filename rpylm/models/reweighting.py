"""The likelihood of a generalised linear model, and its reweighting, on rows in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import Rows
from rpylm.models.families import Response
from rpylm.models.iteration import Iteration, Move, Outcome

Iterated = Outcome[np.ndarray]


class Predictor(Protocol):
    """What is fitted at each step: the rows of a design, or an additive model."""

    def times(self, slopes: np.ndarray) -> np.ndarray: ...

    def solve(self, target: np.ndarray, weights: np.ndarray, tol: float) -> LeastSquares: ...


@dataclass(frozen=True)
class Likelihood(Iteration[Predictor, np.ndarray]):
    """Everything about a generalised linear model except its columns."""

    response: Response
    offset: np.ndarray | float

    def columns(self, frame: ModelFrame, design: Design) -> Rows:
        return frame.rows(design).held()

    def holding(self, values: np.ndarray) -> "Likelihood":
        """With these added to the offset."""
        return replace(self, offset=self.offset + values)

    def maximise(
        self, rows: Rows, start: np.ndarray | None = None, near: np.ndarray | None = None
    ) -> Iterated:
        """Fit the columns, from the coefficients `start`, the link values `near`, or the data."""
        if isinstance(self.used, slice):
            return self._with_restart(rows.held(), rows.intercept, start, near)
        near = None if near is None else near[self.used]
        result = self.weighted.maximise(rows.on_rows(self.used), start, near)
        return self.on_all_rows(result, lambda: rows.times(result.solution.slopes))

    # Rows without weight may hold anything, so they enter no sum.

    @cached_property
    def used(self) -> slice | np.ndarray:
        """The rows that have weight."""
        weights = self.response.weights
        return slice(None) if weights.all() else np.flatnonzero(weights)

    @property
    def weighted(self) -> "Likelihood":
        """Of those rows alone."""
        return self if isinstance(self.used, slice) else self.on_rows(self.used)

    def on_rows(self, rows: np.ndarray) -> "Likelihood":
        values, weights, trials = self.response
        response = Response(values[rows], weights[rows], None if trials is None else trials[rows])
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return replace(self, response=response, offset=offset)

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

    def _on_used(self, result: Iterated) -> Iterated:
        used = self.used
        return result._replace(
            link_values=result.link_values[used],
            means=result.means[used],
            weights=result.weights[used],
        )

    # What the iteration asks

    def first_link_values(self, rows: Predictor | None, near: np.ndarray | None) -> np.ndarray:
        return self.family.link.apply(self.family.start(self.response)) if near is None else near

    def link_values(
        self, rows: Predictor, slopes: np.ndarray, before: np.ndarray | None = None
    ) -> np.ndarray:
        return rows.times(slopes) + self.offset

    def is_finite(self, link_values: np.ndarray) -> bool:
        return bool(np.isfinite(link_values).all())

    def evaluate(self, link_values: np.ndarray) -> tuple[np.ndarray, float]:
        family = self.family
        means = family.link.inverse(link_values)
        deviance = float(self.response.weights @ family.unit_deviance(self.response.values, means))
        if family.link.name != "logit" and (
            not family.bounds[0] < means.min() <= means.max() < family.bounds[1]
            or (family.link.positive and link_values.min() <= 0)
        ):
            deviance = math.inf
        return means, deviance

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
        change, (low, high) = after - before, self.family.bounds
        is_outward = self.response.values == np.where(change < 0, low, high)
        return abs(change[~is_outward]).max(initial=0)

    def level(self, result: Iterated) -> float:
        mean = np.average(self.response.values, weights=self.response.weights, keepdims=True)
        return self.family.link.apply(mean)[0] - np.mean(self.offset)

    # What is asked of its outcome

    def pearson(self, result: Iterated) -> float:
        own = self._on_used(result)
        return self.weighted.working_squares(own.link_values, own.means, own.weights)

    def working_squares(
        self, link_values: np.ndarray, means: np.ndarray, weights: np.ndarray
    ) -> float:
        working = (self.response.values - means) / self.family.link.slope(link_values, means)
        return float(weights @ working**2)

    def is_separated(self, rows: Predictor, result: Iterated) -> bool:
        """`rows` are the used ones."""
        if isinstance(self.used, slice):
            return super().is_separated(rows, result)
        return self.weighted.is_separated(rows, self._on_used(result))

    def mean_range(self, result: Iterated) -> tuple[float, float]:
        means = result.means[self.used]
        return means.min(), means.max()

    def mean_link(self, result: Iterated) -> float:
        """Less the offset."""
        return float(np.mean((result.link_values - self.offset)[self.used]))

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
