"""What a path minimises: deviance / 2 + lambda * sum(l1 * |b| + l2 * b^2 / 2)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rpylm.models.families import Family
from rpylm.selection.penalised.columns import Columns


class Solutions(NamedTuple):
    """In a row for each penalty."""

    penalties: np.ndarray
    slopes: np.ndarray
    gradients: np.ndarray  # of the log-likelihood
    deviances: np.ndarray

    def rows(self, chosen: slice | np.ndarray) -> "Solutions":
        return Solutions(*(values[chosen] for values in self))


@dataclass(frozen=True, eq=False)
class Objective:
    """The link is the family's usual one. An intercept is a column whose `l1` and `l2` are 0."""

    columns: Columns
    family: Family
    response: np.ndarray
    shares: np.ndarray  # the weights
    offset: np.ndarray | None
    l1: np.ndarray
    l2: np.ndarray

    def on_columns(self, chosen: np.ndarray) -> "Objective":
        if len(chosen) == self.columns.count:
            return self
        return replace(
            self, columns=self.columns.take(chosen), l1=self.l1[chosen], l2=self.l2[chosen]
        )

    def link_values(self, slopes: np.ndarray) -> np.ndarray:
        values = self.columns.times(slopes)
        if self.offset is not None:
            values += self.offset
        return values

    def means(self, slopes: np.ndarray) -> np.ndarray:
        return self.family.link.inverse(self.link_values(slopes))

    def gradients(self, means: np.ndarray) -> np.ndarray:
        residuals = self.response - means
        residuals *= self.shares
        return self.columns.against(residuals)

    def deviances(self, means: np.ndarray) -> np.ndarray:
        return self.family.unit_deviance(self.response, means) @ self.shares

    def loss(self, slopes: np.ndarray, means: np.ndarray) -> float:
        """Half the deviance, give or take a constant. The logit's means are flat beyond 30."""
        if self.family.name != "binomial":
            return self.deviances(means)[0] / 2
        links = self.link_values(slopes[None])[0]
        of_successes, of_failures = np.logaddexp(0, -links), np.logaddexp(0, links)
        return (self.response * of_successes + (1 - self.response) * of_failures) @ self.shares

    def curvatures(self, slopes: np.ndarray) -> np.ndarray:
        """Each row's weight in the Hessian, at one vector of slopes."""
        return self.shares * self.family.variance(self.means(slopes[None])[0])

    def at(self, penalties: np.ndarray, slopes: np.ndarray, means: np.ndarray) -> Solutions:
        return Solutions(penalties, slopes, self.gradients(means), self.deviances(means))

    def violations(
        self, penalties: np.ndarray, slopes: np.ndarray, gradients: np.ndarray
    ) -> np.ndarray:
        """How far each slope is from its optimality condition (Karush, Kuhn and Tucker's).

        The gradient must balance the penalty's pull on a slope, and not exceed it at zero.
        """
        sizes = penalties[:, None]
        bounds = sizes * self.l1
        unbalanced = abs(gradients - sizes * self.l2 * slopes - bounds * np.sign(slopes))
        return np.where(slopes == 0, unbalanced - bounds, unbalanced)
