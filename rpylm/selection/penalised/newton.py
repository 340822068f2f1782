"""The slow, sure solver for one penalty: Newton's method, with each step halved until it gains.

A step minimises the penalised quadratic model exactly, by the feature-sign search of Lee, Battle,
Raina and Ng (2007).
"""

import numpy as np

from rpylm.selection.penalised.objective import Objective

SLACK = 1e-9  # in the optimality conditions, for columns and a response of length 1
JITTER = 1e-12  # lets duplicated columns be active together
_BOLD_ATTEMPTS = 8
_HALVINGS = [0.5**count for count in range(30)]


def _feature_signs(
    hessian: np.ndarray, gradient: np.ndarray, l1: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Guess the signs, solve, and step back where a sign fails. `gradient` is that at `start`."""
    slopes, signs = start.copy(), np.sign(start)
    active = np.flatnonzero((signs != 0) | (l1 == 0))
    for attempt in range(100 + 10 * len(start)):
        current, pulls = slopes[active], l1[active] * signs[active]
        unbalanced = (gradient - hessian @ (slopes - start))[active] - pulls
        goal = current + np.linalg.solve(hessian[np.ix_(active, active)], unbalanced)
        if len(crossing := np.flatnonzero(goal * pulls < 0)):
            shares = current[crossing] / (current[crossing] - goal[crossing])
            # Dropping every wrong sign at once is quick; stopping at the first can't cycle.
            share = 1 if attempt < _BOLD_ATTEMPTS else shares.min()
            slopes[active] = current + share * (goal - current)
            leaving = crossing[shares <= share]
            slopes[active[leaving]] = 0
            active = np.delete(active, leaving)
            continue
        slopes[active] = goal
        left = gradient - hessian @ (slopes - start)
        excess = abs(left) - l1
        excess[active] = 0
        if not len(entering := np.flatnonzero(excess > SLACK)):
            break
        entering = entering[np.argsort(-excess[entering])[: 5 + len(active) // 2]]
        signs[entering] = np.sign(left[entering])
        active = np.concatenate([active, entering])
    return slopes


def newton(objective: Objective, penalty: float, slopes: np.ndarray) -> np.ndarray:
    """The solution, starting from these slopes."""
    l1, l2 = penalty * objective.l1, penalty * objective.l2

    def assess(slopes: np.ndarray) -> tuple[np.ndarray, float]:
        means = objective.means(slopes[None])
        return means, objective.loss(slopes, means) + l1 @ abs(slopes) + l2 @ slopes**2 / 2

    means, value = assess(slopes)
    rounding = 1e-13 * value
    for _ in range(100):
        hessian = objective.columns.gram(objective.curvatures(slopes))
        curvature = hessian.diagonal().max()
        hessian += np.diag(l2 + JITTER * curvature)
        gradient = objective.gradients(means)[0] - l2 * slopes
        step = _feature_signs(hessian, gradient, l1, slopes) - slopes
        to_beat = value + rounding
        for share in _HALVINGS:
            means, value = assess(trial := slopes + share * step)
            if value <= to_beat:
                break
        slopes = trial
        # Convergence is quadratic, so the error left is about the square of this change.
        if share**2 * (step @ hessian @ step) < 1e-12 * curvature:
            break
    return slopes
