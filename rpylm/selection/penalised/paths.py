"""glmnet's conventions: how columns and penalties are scaled, the grid, and where a path ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError
from rpylm.selection.penalised.descent import descend
from rpylm.selection.penalised.newton import newton
from rpylm.selection.penalised.objective import Objective, Solutions

SHORTEST_PATH = 5
_HUGE_PENALTY = 9.9e35
_CLOSE = 0.8  # the ratio of two penalties, of which one's solution is a good start for the other


@dataclass(frozen=True)
class Penalty:
    alpha: float
    factors: np.ndarray
    standardize: bool
    intercept: bool
    count: int  # of values of lambda
    lowest_ratio: float | None
    given: np.ndarray | None  # the user's own values, falling
    tolerance: float  # in the optimality conditions, for columns and a response of length 1

    @cached_property
    def relative_factors(self) -> np.ndarray:
        """Scaled to a mean of 1. In that mean, glmnet counts an infinite factor as 1."""
        return self.factors / np.where(np.isfinite(self.factors), self.factors, 1).mean()


class Stretch(NamedTuple):
    """The solutions at some successive penalties, for the scaled columns. One row for each."""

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
        left, right = position.astype(int), np.ceil(position).astype(int)
        share = position - left

        def between(values: np.ndarray, share: np.ndarray) -> np.ndarray:
            return values.take(left, axis=0) * (1 - share) + values.take(right, axis=0) * share

        intercepts, explained = between(self.intercepts, share), between(self.explained, share)
        slopes = between(self.slopes, share[:, None])
        return Path(wanted, intercepts, self.used, slopes, explained)

    def coefficients(self, width: int) -> np.ndarray:
        """The intercept and all the slopes, in a row for each penalty."""
        table = np.zeros((len(self.penalties), width))
        table[:, 0] = self.intercepts
        table[:, 1 + self.used] = self.slopes + 0.0  # adding turns -0.0 into 0.0
        return table


def gains(explained: np.ndarray, steps: int) -> np.ndarray:
    """What each penalty explains beyond the one that is `steps` before it."""
    gained = explained.copy()
    gained[steps:] -= explained[:-steps]
    return gained


class Problem:
    """Predictors scaled to length 1, with the user's scale moved into the penalty's weights.

    A subclass sets the `objective`. Its first `lead` columns, if any, are the intercept's.
    """

    objective: Objective
    lead = 0
    response_mean, response_scale = 0.0, 1.0  # taken out of the objective's response
    null: float  # the objective's deviance with no predictor
    null_deviance: float  # on the user's scale

    def __init__(self, means: np.ndarray, spreads: np.ndarray, rows: int, penalty: Penalty) -> None:
        self.rows, self.penalty, self.width = rows, penalty, len(means)
        varies = spreads > 1e-13 * abs(means)
        self.used = used = (varies & np.isfinite(penalty.factors)).nonzero()[0]
        if not len(used):
            raise RpylmError("Every predictor is constant or excluded.")
        if penalty.intercept:
            self.means, self.lengths = means[used], spreads[used]
        else:
            self.means, self.lengths = np.zeros(len(used)), np.hypot(spreads, means)[used]
        units = (spreads[used] if penalty.standardize else 1) / self.lengths
        self.reach = penalty.relative_factors[used] * units  # of the penalty; 0 for a free column
        self.penalises_all = np.count_nonzero(self.reach) == len(used)
        self.l1 = penalty.alpha * self.reach
        self.l2 = (1 - penalty.alpha) * self.reach * units

    def first_guess(self) -> np.ndarray:
        return np.zeros(self.objective.columns.count)

    @np.errstate(all="ignore")
    def fitted_on(self, chosen: np.ndarray) -> Solutions:
        """The unpenalised fit of some of the objective's columns."""
        slopes, part = self.first_guess(), self.objective.on_columns(chosen)
        if len(chosen):
            slopes[chosen] = newton(part, 0, slopes[chosen])
        return self.objective.at(np.zeros(1), slopes[None], part.means(slopes[None, chosen]))

    @cached_property
    def start(self) -> Solutions:
        """The fit at an infinite penalty."""
        is_free = self.objective.l1 + self.objective.l2 == 0
        return self.fitted_on(is_free.nonzero()[0])

    def grid_gradient(self) -> np.ndarray:
        """The gradient that sets the largest penalty."""
        return self.start.gradients[0]

    @cached_property
    def top(self) -> float:
        """The least penalty that zeroes every slope; for ridge, that of alpha = 0.001."""
        penalised = self.reach > 0
        pulls = abs(self.grid_gradient()[self.lead :][penalised]) / self.reach[penalised]
        return pulls.max(initial=0) / max(self.penalty.alpha, 1e-3)

    def stretch(self, slopes: np.ndarray, deviances: np.ndarray) -> Stretch:
        is_null = ~slopes[:, self.lead :].any(axis=1)  # which explains exactly nothing
        return Stretch(slopes, np.where(is_null, 0, 1 - deviances / self.null))

    def descend(self, penalties: np.ndarray) -> Iterator[Stretch]:
        """Where these penalties are far apart, the solver goes by others in between."""
        halts = self.top * _CLOSE ** np.arange(1, 50)
        below = np.searchsorted(-penalties, -halts)
        next_penalties = np.append(penalties, np.inf)[below]  # no halt is needed past the end
        is_needed = next_penalties < _CLOSE * halts
        route = np.insert(penalties, below[is_needed], halts[is_needed])
        is_wanted = np.insert(np.ones(len(penalties), bool), below[is_needed], False)
        start, done = self.start._replace(penalties=np.array([self.top])), 0
        for slopes, deviances in descend(self.objective, route, start, self.tolerance()):
            wanted = is_wanted[done : done + len(slopes)]
            done += len(wanted)
            if wanted.any():
                yield self.stretch(slopes[wanted], deviances[wanted])

    def tolerance(self) -> float:
        return self.penalty.tolerance

    def _has_levelled(self, explained: np.ndarray) -> np.ndarray:
        name = self.objective.family.name
        if name == "poisson":
            return gains(explained, SHORTEST_PATH - 1) < 1e-4 * explained
        if name == "gaussian":
            return gains(explained, 1) < 1e-5 * explained
        return gains(explained, 1) < 1e-5

    def _at_top(self) -> Stretch:
        slopes, l2 = self.start.slopes, self.objective.l2
        explained = self.stretch(slopes, self.start.deviances).explained
        if self.penalty.alpha == 0:  # a huge ridge penalty leaves every coefficient non-zero
            traces = self.start.gradients / _HUGE_PENALTY
            slopes = np.divide(traces, l2, out=slopes.copy(), where=l2 > 0)
        return Stretch(slopes, explained)

    def _own_grid(self) -> tuple[np.ndarray, list[Stretch]]:
        """Penalties falling from the top one, and the solutions on them."""
        penalty = self.penalty
        ratio = penalty.lowest_ratio or (0.01 if self.rows < self.width else 1e-4)
        penalties = self.top * ratio ** (np.arange(penalty.count) / max(penalty.count - 1, 1))
        stretches = [self._at_top()]
        for stretch in self.descend(penalties[1:]):
            stretches.append(stretch)
            explained = np.concatenate([each.explained for each in stretches])
            finished = self._has_levelled(explained) | (explained > 0.999)
            finished[: SHORTEST_PATH - 1] = False
            if finished[last := finished.argmax()]:
                penalties = penalties[: last + 1]
                break
        return penalties * self.response_scale, stretches

    def path(self, penalties: np.ndarray | None = None) -> Path:
        """The solutions on the user's scale, at these falling penalties or else at the fit's."""
        if penalties is None:
            penalties = self.penalty.given
        if penalties is None:
            penalties, stretches = self._own_grid()
        else:
            stretches = list(self.descend(penalties / self.response_scale))
        end = len(penalties)  # the last stretch may have run past it
        scaled, explained = (np.concatenate(parts)[:end] for parts in zip(*stretches))
        ever = np.flatnonzero(scaled[:, self.lead :].any(axis=0))
        slopes = scaled.take(self.lead + ever, axis=1)
        slopes *= self.response_scale / self.lengths[ever]
        intercepts = self.response_mean - slopes @ self.means[ever]
        if self.lead:
            intercepts += self.response_scale * scaled[:, 0]
        return Path(penalties, intercepts, self.used[ever], slopes, explained)
