"""Iteratively reweighted least squares, with R's starting values and stopping rule."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.factor import weighted_factor
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.families import Family, Response


class Iterated(NamedTuple):
    solution: LeastSquares
    link_values: np.ndarray
    means: np.ndarray
    weights: np.ndarray
    deviance: float
    iterations: int
    converged: bool
    at_boundary: bool


@dataclass(frozen=True)
class Likelihood:
    """Everything about a generalised linear model except its columns."""

    family: Family
    response: Response
    offset: np.ndarray | float
    epsilon: float = 1e-8
    maxit: int = 25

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

    def dispersion(self, result: Iterated, df: int) -> float:
        """Pearson's estimate, with the last iteration's weights, unless the family fixes it."""
        if self.family.fixed_dispersion:
            return 1.0
        slope = self.family.link.slope(result.link_values, result.means)
        working = (self.response.values - result.means) / slope
        return float(result.weights @ working**2) / df if df else math.nan

    def step(
        self, columns: np.ndarray, intercept: bool, link_values: np.ndarray, means: np.ndarray
    ) -> tuple[LeastSquares, np.ndarray]:
        slope = self.family.link.slope(link_values, means)
        weights = self.response.weights * slope * slope / self.family.variance(means)
        target = (self.response.values - means) / slope + link_values - self.offset

        def fill(rows: slice, block: np.ndarray) -> None:
            block[:-1], block[-1] = columns[:, rows], target[rows]

        factor = weighted_factor(fill, len(target), len(columns) + 1, intercept, weights)
        return LeastSquares(factor, intercept, min(1e-7, self.epsilon / 1000)), weights

    def maximise(
        self,
        columns: np.ndarray,
        intercept: bool,
        start: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Iterated:
        """Fit the columns, from the coefficients `start`, the link values `near`, or the data."""
        with np.errstate(all="ignore"):
            if start is not None:
                near = start @ columns + self.offset
            link_values = (
                self.family.link.apply(self.family.start(self.response)) if near is None else near
            )
            means, deviance = self.evaluate(link_values)
            if not (math.isfinite(deviance) and np.isfinite(link_values).all()):
                raise _no_start(self.family)
            slopes, at_boundary, converged, iterations = start, False, False, 0
            while not converged and iterations < self.maxit:
                iterations += 1
                solution, weights = self.step(columns, intercept, link_values, means)
                previous = deviance
                for _ in range(self.maxit + 1):
                    link_values = solution.slopes @ columns + self.offset
                    means, deviance = self.evaluate(link_values)
                    if math.isfinite(deviance) or slopes is None:
                        break
                    solution.slopes = (solution.slopes + slopes) / 2
                    at_boundary = True
                if not math.isfinite(deviance):
                    raise _no_start(self.family)
                slopes = solution.slopes
                converged = abs(deviance - previous) < self.epsilon * (abs(deviance) + 0.1)
        return Iterated(
            solution, link_values, means, weights, deviance, iterations, converged, at_boundary
        )


def _no_start(family: Family) -> RpylmError:
    return RpylmError(
        f"No coefficients were found that give possible means for the {family.name} family with "
        f"the {family.link.name} link. Give starting values with start=, or use another link."
    )
