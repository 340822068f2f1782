"""glmnet's conventions: how columns and penalties are scaled, the grid, and where a path ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError
from rpylm.selection.penalised.elastic_net import active_set, ridge_path
from rpylm.selection.penalised.lasso import lasso_path

SHORTEST_PATH = 5
_HUGE_PENALTY = 9.9e35


@dataclass(frozen=True)
class Penalty:
    alpha: float
    factors: np.ndarray
    standardize: bool
    intercept: bool
    count: int  # of values of lambda
    lowest_ratio: float | None
    given: np.ndarray | None  # the user's own values, falling


class Stretch(NamedTuple):
    """The solutions at some successive penalties, for the scaled columns. One row for each."""

    levels: np.ndarray  # intercepts
    slopes: np.ndarray
    explained: np.ndarray  # shares of the deviance


class Path(NamedTuple):
    penalties: np.ndarray
    intercepts: np.ndarray
    used: np.ndarray  # the columns whose slope is ever not zero
    slopes: np.ndarray  # of those, in a row for each penalty
    explained: np.ndarray

    def at(self, wanted: np.ndarray) -> "Path":
        """Interpolated linearly in lambda, and constant beyond the ends."""
        position = np.interp(-wanted, -self.penalties, np.arange(len(self.penalties)))
        left = np.floor(position).astype(int)
        right = np.ceil(position).astype(int)
        share = position % 1
        intercepts, slopes, explained = (
            (values[left].T * (1 - share) + values[right].T * share).T
            for values in (self.intercepts, self.slopes, self.explained)
        )
        return Path(wanted, intercepts, self.used, slopes, explained)

    def coefficients(self, width: int) -> np.ndarray:
        """The intercept and all the slopes, in a row for each penalty."""
        table = np.zeros((len(self.penalties), width))
        table[:, 0] = self.intercepts
        table[:, 1 + self.used] += self.slopes  # adding turns -0.0 into 0.0
        return table


def gains(explained: np.ndarray, steps: int) -> np.ndarray:
    """What each penalty explains beyond the one that is `steps` before it."""
    gained = explained.copy()
    gained[steps:] -= explained[:-steps]
    return gained


class Problem:
    """Predictors scaled to length 1, with the user's scale moved into the penalty's weights."""

    response_scale = 1.0
    null_deviance: float

    def __init__(self, columns: np.ndarray, ones: np.ndarray, rows: int, penalty: Penalty) -> None:
        """`ones` is the intercept's column: the roots of the weights, or any rotation of them.

        `columns` is overwritten.
        """
        self.rows, self.penalty, self.width = rows, penalty, len(columns)
        total = ones @ ones
        means = columns @ ones / total
        centred = columns if penalty.intercept else columns.copy()
        if (ones != ones[0]).any():
            for first in range(0, len(columns), 64):  # in pieces that stay in the cache
                centred[first : first + 64] -= means[first : first + 64, None] * ones
        else:
            centred -= means[:, None] * ones[0]
        spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / total)
        is_allowed = np.isfinite(penalty.factors)
        self.used = np.flatnonzero((spreads > 1e-13 * abs(means)) & is_allowed)
        if not len(self.used):
            raise RpylmError("Every predictor is constant or excluded.")
        used = slice(None) if len(self.used) == self.width else self.used  # a slice doesn't copy
        if penalty.intercept:
            self.means, self.lengths = means[used], spreads[used]
        else:
            self.means, self.lengths = np.zeros(len(self.used)), np.hypot(spreads, means)[used]
        self.columns = columns[used]
        self.columns *= 1 / (self.lengths * np.sqrt(total))[:, None]
        factors = np.where(is_allowed, penalty.factors, 1)
        units = (spreads[used] if penalty.standardize else 1) / self.lengths
        self.reach = factors[used] / factors.mean() * units  # of the penalty; 0 for a free column
        self.l1 = penalty.alpha * self.reach
        self.l2 = (1 - penalty.alpha) * self.reach * units

    def start(self) -> tuple[Stretch, np.ndarray]:
        """The fit at an infinite penalty, and its gradient."""
        raise NotImplementedError

    def grid_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """The gradient that sets the largest penalty."""
        return gradient

    def descend(self, penalties: np.ndarray, start: Stretch) -> Iterator[Stretch]:
        raise NotImplementedError

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _own_grid(self) -> tuple[np.ndarray, list[Stretch]]:
        """Penalties falling from the least that zeroes every slope, and the solutions on them."""
        penalty = self.penalty
        first, gradient = self.start()
        penalised = self.reach > 0
        pulls = abs(self.grid_gradient(gradient)[penalised]) / self.reach[penalised]
        top = pulls.max(initial=0) / max(penalty.alpha, 1e-3)
        if not penalty.alpha:  # a huge ridge penalty leaves every coefficient non-zero
            first.slopes[0, penalised] += gradient[penalised] / self.l2[penalised] / _HUGE_PENALTY
        ratio = penalty.lowest_ratio or (0.01 if self.rows < self.width else 1e-4)
        penalties = top * ratio ** (np.arange(penalty.count) / max(penalty.count - 1, 1))
        stretches = [first]
        for stretch in self.descend(penalties[1:], first):
            stretches.append(stretch)
            explained = np.concatenate([each.explained for each in stretches])
            finished = self.has_levelled(explained) | (explained > 0.999)
            finished[: SHORTEST_PATH - 1] = False
            if finished.any():
                penalties = penalties[: finished.argmax() + 1]
                break
        return penalties * self.response_scale, stretches

    def path(self, penalties: np.ndarray | None = None) -> Path:
        """The solutions on the user's scale, at these falling penalties or else at the fit's."""
        if penalties is None:
            penalties = self.penalty.given
        if penalties is None:
            penalties, stretches = self._own_grid()
        else:
            first, _ = self.start()
            stretches = list(self.descend(penalties / self.response_scale, first))
        levels, blocks, shares = zip(*stretches)
        end = len(penalties)  # the last stretch may have run past it
        ever = np.flatnonzero(np.any([block.any(axis=0) for block in blocks], axis=0))
        slopes = np.concatenate([block[:, ever] for block in blocks])[:end]
        slopes *= self.response_scale / self.lengths[ever]
        intercepts = np.concatenate(levels)[:end] - slopes @ self.means[ever]
        return Path(penalties, intercepts, self.used[ever], slopes, np.concatenate(shares)[:end])


class GaussianProblem(Problem):
    def __init__(self, matrix: np.ndarray, rows: int, penalty: Penalty) -> None:
        """`matrix` is the weighted [1 X y], or its factor, with one column in each row."""
        ones, response = matrix[0], matrix[-1]
        super().__init__(matrix[1:-1], ones, rows, penalty)
        self.mean = response @ ones / (ones @ ones) if penalty.intercept else 0.0
        centred = response - self.mean * ones
        self.null_deviance = float(centred @ centred)
        if self.null_deviance <= 1e-26 * (response @ response):
            raise RpylmError("The response is constant, so there is nothing to fit.")
        # glmnet scales the response too, which changes what a ridge penalty means.
        self.response_scale = float(np.sqrt(self.null_deviance / (ones @ ones)))
        self.target = centred / np.sqrt(self.null_deviance)

    def _stretch(self, slopes: np.ndarray) -> Stretch:
        ever = np.flatnonzero(slopes.any(axis=0))
        used = slopes[:, ever]
        residuals = self.target - used @ self.columns[ever]
        explained = 1 - np.einsum("ij,ij->i", residuals, residuals)
        explained[~used.any(axis=1)] = 0  # exactly, whatever the rounding
        return Stretch(np.full(len(slopes), self.mean), slopes, explained)

    def start(self) -> tuple[Stretch, np.ndarray]:
        free = self.reach == 0
        slopes = np.zeros((1, len(self.columns)))
        if not free.any():
            return Stretch(np.array([self.mean]), slopes, np.zeros(1)), self.columns @ self.target
        slopes[0, free] = np.linalg.lstsq(self.columns[free].T, self.target, rcond=None)[0]
        return self._stretch(slopes), self.columns @ (self.target - slopes[0] @ self.columns)

    def descend(self, penalties: np.ndarray, start: Stretch) -> Iterator[Stretch]:
        columns, target = self.columns, self.target
        if self.l1.all() and not self.l2.any():
            yield from map(self._stretch, lasso_path(columns, target, self.l1, penalties))
        elif self.l2.all() and not self.l1.any():
            yield self._stretch(ridge_path(columns, target, self.l2, penalties))
        else:
            slopes = start.slopes[0]
            for first in range(0, len(penalties), 10):  # between checks on whether to stop
                solutions = []
                for size in penalties[first : first + 10]:
                    slopes = active_set(columns, target, size * self.l1, size * self.l2, slopes)
                    solutions.append(slopes)
                yield self._stretch(np.array(solutions))

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        return gains(explained, 1) < 1e-5 * explained
