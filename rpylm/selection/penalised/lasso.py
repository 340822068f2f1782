"""The gaussian lasso's exact path: followed on the likeliest columns, then verified on all."""

from collections.abc import Iterator

import numpy as np

from rpylm.selection.penalised.newton import SLACK
from rpylm.selection.penalised.tableau import Tableau

_FEW_COLUMNS = 240  # which are all followed
_SCREENED = 100  # the fewest inactive columns followed at a time
_STRIDE = 11  # penalties between checks on the others
_MOST_STALLS = 3


def _urgency(gradients: np.ndarray, penalties: np.ndarray, horizon: float) -> np.ndarray:
    """Each gradient's size relative to the penalty: now, or as it is heading at `horizon`."""
    earlier = max(len(penalties) - 8, 0)
    ahead = gradients[-1]
    if span := penalties[earlier] - penalties[-1]:
        trend = (gradients[-1] - gradients[earlier]) / span
        ahead = ahead + (penalties[-1] - horizon) * trend
    return np.maximum(abs(gradients[-1]) * horizon, abs(ahead) * penalties[-1])


def _likeliest(urgency: np.ndarray, active: np.ndarray, most: int) -> np.ndarray:
    """The active columns, then the `most` urgent of the others."""
    room = min(most, len(urgency) - len(active))
    if room == len(urgency):
        return np.arange(room)
    urgency[active] = -1
    likely = np.argpartition(-urgency, room - 1)[:room]
    return np.concatenate([active, np.sort(likely)])


def _check(
    found: np.ndarray, followed: np.ndarray, gradients: np.ndarray, bounds: np.ndarray
) -> tuple[int, list[int]]:
    """How many of the first solutions are right, and the columns that the others need.

    At a solution no gradient passes its bound, and those of active columns are on it.
    """
    violated = ~(abs(gradients) <= bounds + SLACK)  # NaN counts too
    gaps = abs(gradients.take(followed, axis=1) - bounds.take(followed, axis=1) * np.sign(found))
    unbalanced = (gaps > SLACK) & (found != 0)
    if not (violated.any() or unbalanced.any()):
        return len(found), []
    good = int((violated.any(axis=1) | unbalanced.any(axis=1)).argmax())
    return good, violated[good:].any(axis=0).nonzero()[0].tolist()


def lasso_path(
    columns: np.ndarray, target: np.ndarray, l1: np.ndarray, penalties: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The slopes, and the sums of squares that they explain, for a few penalties at a time.

    They stop short if rounding defeats the tableau.
    """
    count, rows = columns.shape
    slopes, urgency = np.zeros(count), abs(columns @ target) / l1
    is_small = count <= _FEW_COLUMNS
    pulling_hard = np.count_nonzero(urgency > 3 * penalties[-1])
    most_will_enter = count <= 1.5 * rows and pulling_hard > count / 2
    screened = count if is_small or most_will_enter else _SCREENED
    stride = len(penalties) if is_small else _STRIDE
    active, inverse, tableau = np.empty(0, int), None, None
    done = stalls = 0
    while done < len(penalties) and stalls <= _MOST_STALLS:
        stretch = penalties[done : done + stride]
        with np.errstate(all="ignore"):
            if tableau is None:
                followed = _likeliest(urgency, active, max(screened, len(active) // 2) * 2**stalls)
                chosen = columns[followed]
                tableau = Tableau(chosen, target, l1[followed], np.sign(slopes[followed]), inverse)
            found = tableau.follow(stretch)
            fitted = found @ chosen
            residuals = target - fitted
            gradients = residuals @ columns.T
            # |target|² - |residuals|², in a form that gives the null fit exactly 0.
            explained = np.einsum("ij,ij->i", fitted, target + residuals)
        good, needed = _check(found, followed, gradients, stretch[:, None] * l1)
        done += good
        stalls = 0 if good else stalls + 1
        if good:
            solutions = np.zeros((good, count))
            solutions[:, followed] = found[:good]
            slopes = solutions[-1]
            yield solutions, explained[:good]
        if done == len(penalties) or (len(followed) == count and not good):
            return
        if len(followed) == count and good == len(stretch):
            continue
        if good:
            horizon = penalties[min(done + _STRIDE // 2, len(penalties) - 1)]
            urgency = _urgency(gradients[:good], stretch[:good], horizon) / l1
        urgency[needed] = np.inf
        active, inverse = np.flatnonzero(slopes), None
        inside = np.flatnonzero(tableau.signs)
        if good == len(stretch) and len(active) == len(inside):  # the tableau is still right
            active, inverse = followed[inside], tableau.inverse(inside)
        tableau = None
