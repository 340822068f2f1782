"""Follows a path of any family down its penalties, solving a stretch of them at a time.

NumPy is slow to start on a small job and quick on a large one, so the penalties of a stretch take
their steps together. They start from a straight line through the last two solutions, and work on
the columns that it says are active or about to be. Each solution is then checked on all columns.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rpylm.errors import RpylmError
from rpylm.printing.progress import progress
from rpylm.selection.penalised.columns import DenseColumns
from rpylm.selection.penalised.newton import newton
from rpylm.selection.penalised.objective import Objective, Solutions
from rpylm.selection.penalised.ridge import principal_axes
from rpylm.selection.penalised.steps import DiagonalStep, FullStep, SolvedStep, Step

_FIRST_STRETCH, _LONGEST_STRETCH = 8, 24
_STRETCH_CELLS = 400_000  # penalties times rows
_FULL_STEPS = 25
_LONGEST_IF_WIDE = 12  # its active set changes faster
# Diagonal steps are tried if this many take no longer than full ones. Ridge needs fewer.
_WORTH_TRYING, _WORTH_TRYING_RIDGE = 200, 25
_FEW_COLUMNS = 24
_MOST_ACTIVE = 6000  # for a Hessian
_NEARLY_ACTIVE = 0.9  # of the gradient at which a column enters
_LAST_TWO = slice(-2, None)


def _extrapolated(last_two: Solutions, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Guesses at the slopes and the gradients."""
    known, slopes, gradients, _ = last_two
    ahead = np.zeros((len(penalties), 1))  # at first there is one solution, and so no trend
    if span := known[0] - known[-1]:
        ahead = (known[-1] - penalties[:, None]) / span
    guesses = slopes[-1] + ahead * (slopes[-1] - slopes[0])
    guesses[guesses * slopes[-1] <= 0] = 0
    return guesses, gradients[-1] + ahead * (gradients[-1] - gradients[0])


def _iterate(
    objective: Objective,
    step: Step,
    penalties: np.ndarray,
    slopes: np.ndarray,
    gradients: np.ndarray,
    tolerance: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Step until each penalty has converged. Gives those before the first that hasn't.

    The result is their slopes, their means, and the number of steps taken.
    """
    found, found_means = np.empty(slopes.shape), np.empty((len(slopes), objective.columns.rows))
    pending, sizes = np.arange(len(slopes)), penalties[:, None]
    stiffness = np.ones(sizes.shape)
    wild = 10 * np.sqrt(objective.shares @ objective.response**2)  # for a gradient
    for count in range(most):
        before, gradients_before, stiffness_before = slopes, gradients, stiffness
        slopes = step(sizes, slopes, gradients, stiffness)
        means = objective.means(slopes)
        gradients = objective.gradients(means)
        if count:  # the curvature that the move met, over the model's (Barzilai and Borwein, 1988)
            moves = slopes - before
            met = gradients_before - gradients + step.ridge_in_model(sizes) * moves
            ratios = (moves * met).sum(axis=1) / (moves * step.bent(moves)).sum(axis=1)
            stiffness = np.where(ratios[:, None] > 0, ratios[:, None], stiffness)
        worst = objective.violations(sizes[:, 0], slopes, gradients).max(axis=1)
        if not worst.max() < wild:  # go back, and take a shorter step
            back = ~(worst < wild)
            slopes[back], gradients[back] = before[back], gradients_before[back]
            stiffness[back] = 10 * stiffness_before[back]
        if (is_done := worst < tolerance).any():
            found[pending[is_done]], found_means[pending[is_done]] = slopes[is_done], means[is_done]
            rest = np.flatnonzero(~is_done)
            pending, sizes, stiffness = pending[rest], sizes[rest], stiffness[rest]
            slopes, gradients = slopes[rest], gradients[rest]
        if not len(pending):
            break
    good = pending[0] if len(pending) else len(found)
    return found[:good], found_means[:good], count + 1


class _Descent:
    def __init__(self, objective: Objective, start: Solutions, tolerance: float) -> None:
        self.objective, self.last_two, self.tolerance = objective, start, tolerance
        columns, is_ridge = objective.columns, not objective.l1.any()
        is_wide = columns.count > 2 * columns.rows and not is_ridge
        longest = _LONGEST_IF_WIDE if is_wide else _LONGEST_STRETCH
        self.longest = max(4, min(longest, _STRETCH_CELLS // columns.rows))
        self.length = min(_FIRST_STRETCH, self.longest)
        self.missed = np.zeros(objective.columns.count, bool)  # left out once, and then needed
        self.least_budget = _WORTH_TRYING_RIDGE if is_ridge else _WORTH_TRYING

    def _solve(
        self, part: Objective, penalties: np.ndarray, guesses: np.ndarray, gradients: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and means at some or all of the penalties, by the quickest steps that work."""
        columns, middle = part.columns, len(penalties) // 2
        problem = penalties, guesses, gradients, self.tolerance
        curvatures = part.curvatures(guesses[middle])
        full_time = columns.count * columns.work / 2 + 4 * columns.count**3
        step_time = 2e6 + len(penalties) * (2 * columns.work + 200 * (columns.rows + columns.count))
        budget = int(full_time / step_time)
        if budget > self.least_budget or columns.count > _MOST_ACTIVE:
            slopes, means, _ = _iterate(part, DiagonalStep(part, curvatures), *problem, budget)
            if len(slopes) == len(penalties):
                self.length = min(2 * self.length, self.longest)
                return slopes, means
            self.least_budget = 2 * budget
        if columns.count > _MOST_ACTIVE:
            raise RpylmError(
                f"The path does not converge where over {_MOST_ACTIVE:,} predictors are in play. "
                "End it sooner, with a larger lambda_min_ratio= or lambda_=."
            )
        step: Step
        if columns.count <= _FEW_COLUMNS and part.l2.any():
            step = SolvedStep(part, curvatures)
        else:
            step = FullStep(part, curvatures, penalties[middle], guesses)
        slopes, means, steps = _iterate(part, step, *problem, _FULL_STEPS)
        if len(slopes) < len(penalties) or steps > 12:
            self.length = max(self.length // 2, 1)
        elif steps <= 6:
            self.length = min(self.length + self.length // 2 + 1, self.longest)
        return slopes, means

    def _before_any_miss(self, stretch: Solutions, chosen: np.ndarray) -> Solutions:
        """Cut short where a column that was not `chosen` should have entered, and note which."""
        bounds = stretch.penalties[:, None] * self.objective.l1
        is_missed = abs(stretch.gradients) > bounds + self.tolerance
        is_missed[:, chosen] = False
        if is_missed[0].any():  # no headway was made, so the earlier misses still count
            self.missed |= is_missed.any(axis=0)
        else:
            self.missed = is_missed.any(axis=0)
        is_wrong = is_missed.any(axis=1)
        return stretch.rows(slice(is_wrong.argmax())) if is_wrong.any() else stretch

    @np.errstate(all="ignore")  # a step that overflows has not converged
    def next_stretch(self, remaining: np.ndarray) -> Solutions:
        """The solutions at the first few of the `remaining` penalties; it may be none of them."""
        objective, penalties = self.objective, remaining[: self.length]
        guesses, gradients = _extrapolated(self.last_two, penalties)
        latest = self.last_two.slopes[-1]
        is_near = abs(gradients[-1]) >= _NEARLY_ACTIVE * penalties[-1] * objective.l1
        chosen = np.flatnonzero(is_near | (latest != 0) | self.missed)
        if len(chosen) > 0.8 * len(latest) or not len(chosen):  # not worth a copy
            chosen = np.arange(len(latest))
        part = objective.on_columns(chosen)
        try:
            found, means = self._solve(part, penalties, guesses[:, chosen], gradients[:, chosen])
        except np.linalg.LinAlgError:
            found = guesses[:0]
        if not len(found):
            found = newton(part, penalties[0], latest[chosen])[None]
            means = part.means(found)
        slopes = np.zeros((len(found), len(latest)))
        slopes[:, chosen] = found
        stretch = objective.at(penalties[: len(found)], slopes, means)
        stretch = self._before_any_miss(stretch, chosen)
        joined = Solutions(*map(np.concatenate, zip(self.last_two, stretch.rows(_LAST_TWO))))
        self.last_two = joined.rows(_LAST_TWO)
        return stretch


def _along_axes(
    objective: Objective,
    values: np.ndarray,
    penalties: np.ndarray,
    start: Solutions,
    tolerance: float,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A wide ridge, as one with no more columns than rows."""
    free, held = np.flatnonzero(objective.l2 == 0), np.flatnonzero(objective.l2)
    roots = np.sqrt(objective.shares)
    scores, squares, loadings = principal_axes(values[held] * roots, objective.l2[held])
    l2 = np.append(np.zeros(len(free)), 1 / squares)
    columns = DenseColumns(np.vstack([values[free], scores / roots]))
    narrow = replace(objective, columns=columns, l1=np.zeros(len(l2)), l2=l2)
    first = np.append(start.slopes[0, free], np.zeros(len(scores)))[None]
    start = narrow.at(start.penalties, first, narrow.means(first))
    for found, deviances in _stretches(narrow, penalties, start, tolerance):
        slopes = np.empty((len(found), len(values)))
        slopes[:, free], slopes[:, held] = found[:, : len(free)], found[:, len(free) :] @ loadings
        yield slopes, deviances


def _stretches(
    objective: Objective, penalties: np.ndarray, start: Solutions, tolerance: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    descent, done = _Descent(objective, start, tolerance), 0
    with progress("Following the path", total=len(penalties)) as bar:
        while done < len(penalties):
            stretch = descent.next_stretch(penalties[done:])
            if count := len(stretch.penalties):
                done += count
                bar.update(count)
                yield stretch.slopes, stretch.deviances


def descend(
    objective: Objective, penalties: np.ndarray, start: Solutions, tolerance: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The slopes and deviances at falling penalties, which follow on closely from `start`'s."""
    columns = objective.columns
    is_wide_ridge = not objective.l1.any() and np.count_nonzero(objective.l2) > 2 * columns.rows
    if is_wide_ridge and isinstance(columns, DenseColumns):
        return _along_axes(objective, columns.values, penalties, start, tolerance)
    return _stretches(objective, penalties, start, tolerance)
