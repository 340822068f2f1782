"""The lasso's path, which is piecewise linear in lambda (Osborne, Presnell and Turlach 2000)."""

from collections.abc import Iterator

import numpy as np
import scipy

from rpylm.selection.penalised.newton import JITTER, SLACK

_SCREENED = 80  # inactive columns followed at a time
_STRIDE = 11  # penalties between checks on the others
_ONE_THREAD_CELLS = 250_000


class _Tableau:
    """A row for each column: its coefficient if it is active, and its gradient if not.

    Either is `constant + lambda * slope`. A column enters or leaves by one pivot, as in the
    simplex method.
    """

    def __init__(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        l1: np.ndarray,
        signs: np.ndarray,
        inverse: np.ndarray | None,
    ) -> None:
        """The active columns come first. `inverse` is that of their Gram matrix, if known."""
        count = len(columns)
        active = int(np.count_nonzero(signs))
        old, new = columns[:active], columns[active:]
        if inverse is None:
            inverse = np.linalg.inv(old @ old.T + JITTER * np.eye(active))
        products = new @ columns.T
        right = columns @ target
        reach = products[:, :active] @ inverse
        self.cells = cells = np.empty((count, count + 2), order="F")
        cells[:active, :active] = -inverse.T
        cells[:active, active:count] = -reach.T
        cells[active:, :active] = reach
        cells[active:, active:count] = reach @ products[:, :active].T - products[:, active:]
        cells[:, -2] = cells[:, :active] @ -right[:active]
        cells[active:, -2] += right[active:]
        cells[:, -1] = cells[:, :active] @ (l1 * signs)[:active]
        self.l1, self.signs = l1, signs
        # Small pieces, and not dger: SciPy's threads would wake and fight with NumPy's.
        width = max(1, _ONE_THREAD_CELLS // count)
        self._pieces = [slice(first, first + width) for first in range(0, count + 2, width)]

    def _pivot(self, position: int) -> None:
        cells = self.cells
        down = cells[:, position, None].copy()
        across = cells[None, position].copy()
        pivot = cells.item(position, position)
        # With these two entries, one rank-one update also sets the pivot's own row and column.
        down[position, 0] = pivot + 1
        across[0, position] = pivot - 1
        for piece in self._pieces:
            scipy.linalg.blas.dgemm(
                -1 / pivot, down, across[:, piece], 1.0, cells[:, piece], 0, 0, True
            )

    def follow(self, penalties: np.ndarray) -> np.ndarray:
        """The solution at each of these falling penalties."""
        cells, signs, l1 = self.cells, self.signs, self.l1
        constant, slope = cells[:, -2], cells[:, -1]
        limits = l1 * (1 + 1e-10)  # so that a tie with an active column is not an event
        bounds = np.where(signs, 0, limits)
        solutions = np.zeros((len(penalties), len(signs)))
        remaining = [*penalties.tolist(), -1.0]  # the last is below every event
        done = 0
        for _ in range(100 + 20 * len(signs)):
            # The penalty at which each gradient reaches its bound, or each coefficient zero.
            heading = np.sign(constant)
            events = abs(constant) / (bounds - heading * slope)
            events[heading == signs] = 0
            column = int(events.argmax())
            while not signs[column] and cells[column, column] > -1e-10 and events[column] > 0:
                events[column] = 0  # the active columns already span this one
                column = int(events.argmax())
            event = max(events.item(column), 0)
            first = done
            while remaining[done] >= event:
                done += 1
            if done > first:
                values = constant + penalties[first:done, None] * slope
                np.copyto(solutions[first:done], values, where=signs != 0)
            if done == len(penalties):
                break
            if signs[column]:
                slope -= cells[:, column] * (l1[column] * signs[column])
                self._pivot(column)
                signs[column], bounds[column] = 0, limits[column]
            else:
                self._pivot(column)
                signs[column], bounds[column] = heading[column], 0
                slope += cells[:, column] * (l1[column] * signs[column])
        return solutions


def _urgency(gradients: np.ndarray, penalties: np.ndarray, horizon: float) -> np.ndarray:
    """Each gradient's size relative to the penalty: now, or as it is heading at `horizon`."""
    earlier = max(len(penalties) - 8, 0)
    trend = (gradients[-1] - gradients[earlier]) / ((penalties[earlier] - penalties[-1]) or np.inf)
    ahead = gradients[-1] + (penalties[-1] - horizon) * trend
    return np.maximum(abs(gradients[-1]) * horizon, abs(ahead) * penalties[-1])


def _likeliest(urgency: np.ndarray, active: np.ndarray, most: int) -> np.ndarray:
    """The active columns, then the `most` urgent of the others."""
    room = min(most, len(urgency) - len(active))
    urgency[active] = -1
    likely = np.argpartition(-urgency, room - 1)[:room]
    return np.concatenate([active, np.sort(likely)])


def lasso_path(
    columns: np.ndarray, target: np.ndarray, l1: np.ndarray, penalties: np.ndarray
) -> Iterator[np.ndarray]:
    """Solutions a few rows at a time: followed on the likeliest columns, then verified on all.

    They stop short if rounding defeats the tableau.
    """
    slopes = np.zeros(len(columns))
    urgency = abs(columns @ target) / l1
    if len(columns) > 3 * _SCREENED:
        screened, stride, retries = _SCREENED, _STRIDE, 1
    else:
        screened, stride, retries = len(columns), len(penalties), 0
    active = np.flatnonzero(slopes)
    inverse: np.ndarray | None = np.empty((0, 0))
    done = stalls = 0
    while done < len(penalties):
        followed = _likeliest(urgency, active, screened * (1 + stalls))
        chosen = columns[followed]
        stretch = penalties[done : done + stride]
        with np.errstate(all="ignore"):
            tableau = _Tableau(chosen, target, l1[followed], np.sign(slopes[followed]), inverse)
            found = tableau.follow(stretch)
            gradients = (target - found @ chosen) @ columns.T
        # At a solution no gradient passes its bound, and those of active columns are on it.
        bounds = stretch[:, None] * l1
        violated = ~(abs(gradients) <= bounds + SLACK)  # NaN counts too
        gaps = abs(gradients[:, followed] - bounds[:, followed] * np.sign(found))
        failed = violated.any(axis=1) | ((gaps > SLACK) & (found != 0)).any(axis=1)
        good = int(failed.argmax()) if failed.any() else len(stretch)
        solutions = np.zeros((good, len(columns)))
        solutions[:, followed] = found[:good]
        if done + good == len(penalties):
            yield solutions
            return
        if good:
            horizon = penalties[min(done + good + _STRIDE // 2, len(penalties) - 1)]
            urgency = _urgency(gradients[:good], stretch[:good], horizon) / l1
        urgency[violated[good:].any(axis=0)] = np.inf
        stalls = 0 if good else stalls + 1
        if stalls > retries:
            return
        if len(solutions):
            slopes = solutions[-1]
            done += len(solutions)
            yield solutions
        active = np.flatnonzero(slopes)
        inside = np.flatnonzero(tableau.signs)
        inverse = None
        if good == len(stretch) and len(active) == len(inside):  # the tableau is still right
            active = followed[inside]
            inverse = -tableau.cells.T[inside][:, inside]
