"""glmnet's conventions: how columns and penalties are scaled, the grid, and where a path ends."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.rows import MatrixRows
from rpylm.models.families import Family
from rpylm.selection.penalised.elastic_net import active_set, ridge_path
from rpylm.selection.penalised.lasso import lasso_path

_SHORTEST_PATH = 5
_INFINITE_PENALTY = 9.9e35
_HALVINGS = [0.5**count for count in range(30)]
_Stretch = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # intercepts, slopes, share of deviance explained


@dataclass(frozen=True)
class Penalty:
    alpha: float
    factors: np.ndarray
    standardize: bool
    intercept: bool
    count: int
    lowest_ratio: float | None
    given: np.ndarray | None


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


class Problem:
    """Predictors scaled to length 1, with the user's scale moved into the penalty's weights."""

    response_scale = 1.0
    null_deviance: float

    def __init__(self, columns: np.ndarray, ones: np.ndarray, rows: int, penalty: Penalty) -> None:
        """`ones` is the intercept's column: the roots of the weights, or any rotation of them.

        `columns` is overwritten.
        """
        self.rows = rows
        self.penalty = penalty
        self.width = len(columns)
        total = ones @ ones
        means = columns @ ones / total
        centred = columns.copy() if not penalty.intercept else columns
        if np.ptp(ones):
            for first in range(0, len(columns), 64):  # in pieces that stay in the cache
                centred[first : first + 64] -= means[first : first + 64, None] * ones
        else:
            centred -= means[:, None] * ones[0]
        spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / total)
        self.used = np.flatnonzero((spreads > 1e-13 * abs(means)) & np.isfinite(penalty.factors))
        if not len(self.used):
            raise RpylmError("Every predictor is constant or excluded.")
        used = slice(None) if len(self.used) == self.width else self.used
        self.means = means[used] * penalty.intercept
        self.lengths = spreads[used] if penalty.intercept else np.hypot(spreads, means)[used]
        self.columns = centred[used] if penalty.intercept else columns[self.used]
        self.columns *= 1 / (self.lengths * np.sqrt(total))[:, None]
        factors = np.where(np.isfinite(penalty.factors), penalty.factors, 1)
        factors = (factors / factors.mean())[used]
        units = (spreads[used] if penalty.standardize else 1) / self.lengths
        self.reach = factors * units
        self.l1 = penalty.alpha * self.reach
        self.l2 = (1 - penalty.alpha) * self.reach * units

    def start(self) -> tuple[_Stretch, np.ndarray]:
        """The fit at an infinite penalty, and its gradient."""
        raise NotImplementedError

    def grid_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """The gradient that sets the largest penalty."""
        return gradient

    def descend(self, penalties: np.ndarray, start: _Stretch) -> Iterator[_Stretch]:
        raise NotImplementedError

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def path(self, given: np.ndarray | None = None) -> Path:
        penalty, (first, gradient) = self.penalty, self.start()
        given = penalty.given if given is None else given
        if given is None:
            pulls = abs(self.grid_gradient(gradient)) / np.where(self.reach, self.reach, np.inf)
            top = pulls.max() / max(penalty.alpha, 1e-3)
            if not penalty.alpha:  # a huge ridge penalty leaves every coefficient non-zero
                first[1][0] += gradient / np.where(self.l2, self.l2 * _INFINITE_PENALTY, np.inf)
            ratio = penalty.lowest_ratio or (0.01 if self.rows < self.width else 1e-4)
            penalties = top * ratio ** np.linspace(0, 1, penalty.count)
            stretches = [first]
        else:
            penalties, stretches = given / self.response_scale, []
        end = len(penalties)
        for stretch in self.descend(penalties[len(stretches) :], first):
            stretches.append(stretch)
            explained = np.concatenate([each[2] for each in stretches])
            if given is None and len(explained) >= _SHORTEST_PATH:
                finished = (self.has_levelled(explained) | (explained > 0.999))[
                    _SHORTEST_PATH - 1 :
                ]
                if finished.any():
                    end = _SHORTEST_PATH + int(finished.argmax())
                    break
        levels, blocks, shares = zip(*stretches)
        ever = np.flatnonzero(np.any([block.any(axis=0) for block in blocks], axis=0))
        slopes = np.concatenate([block[:, ever] for block in blocks])[:end]
        slopes *= self.response_scale / self.lengths[ever]
        intercepts = np.concatenate(levels)[:end] - slopes @ self.means[ever]
        penalties = penalties[:end] * self.response_scale if given is None else given
        return Path(penalties, intercepts, self.used[ever], slopes, np.concatenate(shares)[:end])


class GaussianProblem(Problem):
    def __init__(self, matrix: np.ndarray, rows: int, penalty: Penalty) -> None:
        """`matrix` is the weighted [1 X y], or its factor, with one column in each row."""
        ones, response = matrix[0], matrix[-1]
        super().__init__(matrix[1:-1], ones, rows, penalty)
        self.mean = penalty.intercept * (response @ ones) / (ones @ ones)
        centred = response - self.mean * ones
        self.null_deviance = float(centred @ centred)
        if self.null_deviance <= 1e-26 * (response @ response):
            raise RpylmError("The response is constant, so there is nothing to fit.")
        # glmnet scales the response too, which changes what a ridge penalty means.
        self.response_scale = float(np.sqrt(self.null_deviance / (ones @ ones)))
        self.target = centred / np.sqrt(self.null_deviance)

    def _stretch(self, slopes: np.ndarray) -> _Stretch:
        ever = np.flatnonzero(slopes.any(axis=0))
        residuals = self.target - slopes[:, ever] @ self.columns[ever]
        explained = (1 - np.einsum("ij,ij->i", residuals, residuals)) * slopes[:, ever].any(axis=1)
        return np.full(len(slopes), self.mean), slopes, explained

    def start(self) -> tuple[_Stretch, np.ndarray]:
        free, slopes = self.reach == 0, np.zeros(len(self.columns))
        if free.any():
            slopes[free] = np.linalg.lstsq(self.columns[free].T, self.target, rcond=None)[0]
        return self._stretch(slopes[None]), self.columns @ (
            self.target - slopes[free] @ self.columns[free]
        )

    def descend(self, penalties: np.ndarray, start: _Stretch) -> Iterator[_Stretch]:
        if self.l1.all() and not self.l2.any():
            yield from map(self._stretch, lasso_path(self.columns, self.target, self.l1, penalties))
        elif self.l2.all() and not self.l1.any():
            yield self._stretch(ridge_path(self.columns, self.target, self.l2, penalties))
        else:
            solutions = [start[1][0]]
            for first in range(0, len(penalties), 10):
                solutions = solutions[-1:]
                for size in penalties[first : first + 10]:
                    solutions.append(
                        active_set(
                            self.columns, self.target, size * self.l1, size * self.l2, solutions[-1]
                        )
                    )
                yield self._stretch(np.array(solutions[1:]))

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        return np.diff(explained, prepend=-1) < 1e-5 * explained


class GeneralisedProblem(Problem):
    """Binomial and Poisson: Newton's method, each step a penalised least-squares problem."""

    def __init__(
        self,
        columns: np.ndarray,
        response: np.ndarray,
        weights: np.ndarray,
        family: Family,
        penalty: Penalty,
    ) -> None:
        used = weights > 0
        self.family = family
        self.response = response[used]
        self.shares = weights[used] / weights.sum()
        root = np.sqrt(self.shares)
        super().__init__(columns[:, used] * root, root, len(response), penalty)
        self.columns /= root
        if not family.bounds[0] < (mean := self.shares @ self.response) < family.bounds[
            1
        ] or not np.ptp(self.response):
            raise RpylmError("The response is constant, so there is nothing to fit.")
        self.level = float(family.link.apply(mean)) * penalty.intercept
        self._null = self._deviance(np.full(len(root), self.level))[1]
        self.null_deviance = self._null * weights.sum()

    def _deviance(self, link_values: np.ndarray) -> tuple[np.ndarray, float]:
        means = self.family.link.inverse(link_values)
        return means, float(self.shares @ self.family.unit_deviance(self.response, means))

    def _newton(
        self, chosen: np.ndarray, size: float, level: float, slopes: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray, float]:
        """Minimise over the chosen columns. Returns the intercept, slopes, means and deviance."""
        columns = self.columns[chosen]
        l1 = size * self.l1[chosen]
        l2 = size * self.l2[chosen]

        def assess(level: float, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
            link_values = level + slopes @ columns
            means, deviance = self._deviance(link_values)
            return (
                link_values,
                means,
                deviance,
                deviance / 2 + l1 @ abs(slopes) + l2 @ slopes**2 / 2,
            )

        link_values, means, deviance, objective = assess(level, slopes)
        for _ in range(100):
            variances = self.family.variance(means)
            weights = self.shares * variances
            matrix = np.vstack([columns, link_values + (self.response - means) / variances])
            centres = matrix @ weights * (self.penalty.intercept / weights.sum())
            matrix -= centres[:, None]
            matrix *= np.sqrt(weights)
            if matrix.shape[1] > 2000 + len(matrix):
                matrix = MatrixRows(matrix[:-1], intercept=False).triangle(matrix[-1]).factor.T
            goal = active_set(matrix[:-1], matrix[-1], l1, l2, slopes)
            level_step = centres[-1] - centres[:-1] @ goal - level
            step = goal - slopes
            before = link_values
            for share in _HALVINGS:
                link_values, means, deviance, reached = assess(
                    level + share * level_step, slopes + share * step
                )
                if reached <= objective + 1e-13 * self._null:
                    break
            level = level + share * level_step
            slopes = slopes + share * step
            objective = reached
            # Convergence is quadratic, so the error left is about the square of this change.
            if weights @ (link_values - before) ** 2 < 1e-9 * weights.sum():
                break
        return level, slopes, means, deviance

    def _solve(
        self, chosen: np.ndarray, size: float, level: float, start: np.ndarray
    ) -> tuple[_Stretch, np.ndarray]:
        slopes = np.zeros(len(self.columns))
        with np.errstate(all="ignore"):
            level, slopes[chosen], means, deviance = self._newton(
                chosen, size, level, start[chosen]
            )
        explained = (1 - deviance / self._null) * slopes.any()
        return (np.array([level]), slopes[None], np.array([explained])), self.columns @ (
            self.shares * (self.response - means)
        )

    def start(self) -> tuple[_Stretch, np.ndarray]:
        return self._solve(self.reach == 0, 0, self.level, np.zeros(len(self.columns)))

    def grid_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """For ridge, glmnet takes it before the unpenalised columns are fitted."""
        if self.penalty.alpha:
            return gradient
        mean = self.family.link.inverse(np.array([self.level]))
        return self.columns @ (self.shares * (self.response - mean))

    def descend(self, penalties: np.ndarray, start: _Stretch) -> Iterator[_Stretch]:
        if self.l1.any() or not self.l2.all() or len(self.columns) <= len(self.response):
            yield from self._follow(penalties)
            return
        # Ridge solutions lie in the span of the rows, so a wide problem shrinks to a square one.
        root, square = np.sqrt(self.l2), copy.copy(self)
        basis, square.columns = np.linalg.qr(self.columns / root[:, None])
        square.l1 = np.zeros(basis.shape[1])
        square.l2 = np.ones(basis.shape[1])
        square.reach = square.l2
        for level, slopes, explained in square._follow(penalties):
            yield level, slopes @ basis.T / root, explained

    def _follow(self, penalties: np.ndarray) -> Iterator[_Stretch]:
        stretch, gradient = self.start()
        earlier = stretch
        for size in penalties:
            # Carrying on in a straight line saves a Newton step, where no sign changes.
            level, slopes = (2 * now[0] - before[0] for now, before in zip(stretch[:2], earlier))
            slopes[slopes * stretch[1][0] <= 0] = 0
            chosen = (stretch[1][0] != 0) | (abs(gradient) >= size * self.l1)
            earlier = stretch
            while True:
                stretch, gradient = self._solve(chosen, size, level, slopes)
                if not (missed := ~chosen & (abs(gradient) > size * self.l1 + 1e-9)).any():
                    break
                chosen = chosen | missed
                level = stretch[0][0]
                slopes = stretch[1][0]
            yield stretch

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        if self.family.name == "binomial":
            return np.diff(explained, prepend=-1) < 1e-5
        return explained - np.roll(explained, _SHORTEST_PATH - 1) < 1e-4 * explained
