"""Binomial and Poisson paths, by Newton's method: each step is penalised least squares.

Each penalty starts from the solutions before it, on the columns likely to be active, and is then
checked on the rest (Friedman, Hastie and Tibshirani 2010).
"""

import copy
from collections.abc import Iterator

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.rows import MatrixRows
from rpylm.models.families import Family
from rpylm.selection.penalised.elastic_net import SLACK, active_set
from rpylm.selection.penalised.paths import SHORTEST_PATH, Penalty, Problem, Stretch, gains

_HALVINGS = [0.5**count for count in range(30)]


class GeneralisedProblem(Problem):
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
        lowest, highest = family.bounds
        mean = self.shares @ self.response
        if not lowest < mean < highest or not np.ptp(self.response):
            raise RpylmError("The response is constant, so there is nothing to fit.")
        self.level = float(family.link.apply(mean)) if penalty.intercept else 0.0
        self._null_means = family.link.inverse(np.full(len(root), self.level))
        self._null = self._deviance(self._null_means)
        self.null_deviance = self._null * weights.sum()

    def _deviance(self, means: np.ndarray) -> float:
        return float(self.shares @ self.family.unit_deviance(self.response, means))

    def _gradient(self, means: np.ndarray) -> np.ndarray:
        return self.columns @ (self.shares * (self.response - means))

    @np.errstate(all="ignore")  # a step that overflows is halved
    def _solve(
        self, chosen: np.ndarray, size: float, level: float, start: np.ndarray
    ) -> tuple[Stretch, np.ndarray]:
        """Minimise over the chosen columns, at the penalty `size`. Also gives the gradient."""
        columns, slopes = self.columns[chosen], start[chosen]
        l1, l2 = size * self.l1[chosen], size * self.l2[chosen]

        def assess(level: float, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
            eta = level + slopes @ columns
            means = self.family.link.inverse(eta)
            deviance = self._deviance(means)
            return eta, means, deviance, deviance / 2 + l1 @ abs(slopes) + l2 @ slopes**2 / 2

        eta, means, deviance, objective = assess(level, slopes)
        for _ in range(100):
            variances = self.family.variance(means)
            weights = self.shares * variances
            matrix = np.vstack([columns, eta + (self.response - means) / variances])
            centres = np.zeros(len(matrix))
            if self.penalty.intercept:
                centres = matrix @ weights / weights.sum()
            matrix -= centres[:, None]
            matrix *= np.sqrt(weights)
            if matrix.shape[1] > 2000 + len(matrix):
                matrix = MatrixRows(matrix[:-1], intercept=False).triangle(matrix[-1]).factor.T
            goal = active_set(matrix[:-1], matrix[-1], l1, l2, slopes)
            level_step = centres[-1] - centres[:-1] @ goal - level
            step = goal - slopes
            before, to_beat = eta, objective + 1e-13 * self._null
            for share in _HALVINGS:
                trial = level + share * level_step, slopes + share * step
                eta, means, deviance, objective = assess(*trial)
                if objective <= to_beat:
                    break
            level, slopes = trial
            # Convergence is quadratic, so the error left is about the square of this change.
            if weights @ (eta - before) ** 2 < 1e-9 * weights.sum():
                break
        solution = np.zeros((1, len(self.columns)))
        solution[0, chosen] = slopes
        explained = 1 - deviance / self._null if slopes.any() else 0.0
        return Stretch(np.array([level]), solution, np.array([explained])), self._gradient(means)

    def start(self) -> tuple[Stretch, np.ndarray]:
        return self._solve(self.reach == 0, 0, self.level, np.zeros(len(self.columns)))

    def grid_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """For ridge, glmnet takes it before the unpenalised columns are fitted."""
        return gradient if self.penalty.alpha else self._gradient(self._null_means)

    def descend(self, penalties: np.ndarray, start: Stretch) -> Iterator[Stretch]:
        if self.l1.any() or not self.l2.all() or len(self.columns) <= len(self.response):
            yield from self._follow(penalties)
            return
        # Ridge solutions lie in the span of the rows, so a wide problem shrinks to a square one.
        root = np.sqrt(self.l2)
        square = copy.copy(self)
        basis, square.columns = np.linalg.qr(self.columns / root[:, None])
        square.l1 = np.zeros(basis.shape[1])
        square.reach = square.l2 = np.ones(basis.shape[1])
        for stretch in square._follow(penalties):
            yield stretch._replace(slopes=stretch.slopes @ basis.T / root)

    def _follow(self, penalties: np.ndarray) -> Iterator[Stretch]:
        latest, gradient = self.start()
        earlier = latest
        for size in penalties:
            # Carrying on in a straight line saves a Newton step, where no sign changes.
            level = 2 * latest.levels[0] - earlier.levels[0]
            slopes = 2 * latest.slopes[0] - earlier.slopes[0]
            slopes[slopes * latest.slopes[0] <= 0] = 0
            chosen = (latest.slopes[0] != 0) | (abs(gradient) >= size * self.l1)
            earlier = latest
            while True:
                latest, gradient = self._solve(chosen, size, level, slopes)
                missed = ~chosen & (abs(gradient) > size * self.l1 + SLACK)
                if not missed.any():
                    break
                chosen |= missed
                level, slopes = latest.levels[0], latest.slopes[0]
            yield latest

    def has_levelled(self, explained: np.ndarray) -> np.ndarray:
        if self.family.name == "binomial":
            return gains(explained, 1) < 1e-5
        return gains(explained, SHORTEST_PATH - 1) < 1e-4 * explained
