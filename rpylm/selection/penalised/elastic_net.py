"""Solvers for penalised least squares. Arrays only; `columns` holds one predictor per row.

Each minimises |y - Xb|^2 / 2 + lambda * sum(l1 * |b| + l2 * b^2 / 2), exactly rather than by
coordinate descent, so that the time is spent in BLAS.
"""

import numpy as np
import scipy

SLACK = 1e-9  # in the optimality conditions, for columns and a response of length 1
JITTER = 1e-12  # lets duplicated columns be active together
_BOLD_ATTEMPTS = 8


def _solve(system: np.ndarray, diagonal: np.ndarray | float, right: np.ndarray) -> np.ndarray:
    system.flat[:: len(system) + 1] += diagonal
    if len(system) > 64:
        return np.linalg.solve(system, right)
    return scipy.linalg.lapack.dgesv(system, right)[2]  # less overhead


def _ridge_solution(columns: np.ndarray, right: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Solve (X'X + diag) b = right; by Woodbury's identity if X has more columns than rows."""
    if not len(columns):
        return right
    if len(columns) <= columns.shape[1] or diagonal.min() <= 1e-7:
        return _solve(columns @ columns.T, diagonal + JITTER, right)
    scaled = columns / diagonal[:, None]
    return right / diagonal - scaled @ _solve(columns.T @ scaled, 1, right @ scaled)


def active_set(
    columns: np.ndarray, target: np.ndarray, l1: np.ndarray, l2: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """One solution: guess the signs, solve, and step back where a sign fails. Lambda is 1.

    This is the feature-sign search of Lee, Battle, Raina and Ng (2007).
    """
    slopes, signs = start.copy(), np.sign(start)
    active = np.flatnonzero((signs != 0) | (l1 == 0))
    for attempt in range(100 + 10 * len(columns)):
        chosen, current = columns[active], slopes[active]
        pulls = l1[active] * signs[active]
        goal = _ridge_solution(chosen, chosen @ target - pulls, l2[active])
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
        gradient = columns @ (target - goal @ chosen)
        excess = abs(gradient) - l1
        excess[active] = 0
        if not len(entering := np.flatnonzero(excess > SLACK)):
            break
        entering = entering[np.argsort(-excess[entering])[: 5 + len(active) // 2]]
        signs[entering] = np.sign(gradient[entering])
        active = np.concatenate([active, entering])
    return slopes


def ridge_path(
    columns: np.ndarray, target: np.ndarray, l2: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Every solution at once, from one decomposition. One row for each penalty."""
    root = np.sqrt(l2)
    scaled = columns / root[:, None]
    if len(columns) > 2 * columns.shape[1]:
        squares, left = np.linalg.eigh(scaled.T @ scaled)
        kept = squares > 1e-13 * squares[-1]
        squares, left = squares[kept], left[:, kept]
        return (target @ left / (squares + penalties[:, None])) @ left.T @ scaled.T / root
    right, values, left = np.linalg.svd(scaled, full_matrices=False)
    kept = values > 1e-12 * values[0]
    shrunk = (left[kept] @ target) * values[kept] / (values[kept] ** 2 + penalties[:, None])
    return shrunk @ right[:, kept].T / root
