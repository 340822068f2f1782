"""Solvers for penalised least squares. Arrays only; `columns` holds one predictor per row.

Each minimises |y - Xb|^2 / 2 + lambda * sum(l1 * |b| + l2 * b^2 / 2), exactly rather than by
coordinate descent, so that the time is spent in BLAS.
"""

from collections.abc import Iterator

import numpy as np
import scipy

_SLACK = 1e-9  # in the optimality conditions, for columns and a response of length 1
_JITTER = 1e-12  # lets duplicated columns be active together
_BOLD_ATTEMPTS = 8
_ONE_THREAD_CELLS = 250_000
_SCREENED = 90  # inactive columns followed at a time
_STRIDE = 12  # penalties between checks on the others


def _ridge_solution(columns: np.ndarray, right: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Solve (X'X + diag) b = right, through the rows if they are fewer than the columns."""
    if not len(columns):
        return right
    wide = len(columns) > columns.shape[1] and diagonal.min() > 1e-7
    scaled = columns / diagonal[:, None] if wide else columns
    system = columns.T @ scaled if wide else columns @ columns.T
    system.flat[:: len(system) + 1] += 1 if wide else diagonal + _JITTER
    known = right @ scaled if wide else right
    solution = (
        np.linalg.solve(system, known)
        if len(system) > 64
        else scipy.linalg.lapack.dgesv(system, known)[2]
    )
    return right / diagonal - scaled @ solution if wide else solution


def active_set(
    columns: np.ndarray, target: np.ndarray, l1: np.ndarray, l2: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """One solution: guess the signs, solve, and step back where a sign fails. Lambda is 1."""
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
        if not len(entering := np.flatnonzero(excess > _SLACK)):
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


def _pivot(tableau: np.ndarray, position: int) -> None:
    """Exchange the roles of one row and column, in place."""
    down, across = tableau[:, position, None].copy(), tableau[None, position].copy()
    pivot, width = tableau[position, position], max(1, _ONE_THREAD_CELLS // len(tableau))
    down[position, 0], across[0, position] = pivot + 1, pivot - 1
    # Small pieces, and not dger: SciPy's threads would wake to fight with NumPy's for the cores.
    for first in range(0, tableau.shape[1], width):
        part = slice(first, first + width)
        scipy.linalg.blas.dgemm(
            -1 / pivot, down, across[:, part], 1.0, tableau[:, part], 0, 0, True
        )


def _homotopy(
    columns: np.ndarray,
    target: np.ndarray,
    l1: np.ndarray,
    signs: np.ndarray,
    penalties: np.ndarray,
) -> np.ndarray:
    """Follow the lasso's piecewise linear path (Osborne, Presnell and Turlach 2000) from `signs`.

    Each row of the tableau is a coefficient if its column is active, and a gradient if not, as
    `constant + lambda * slope`. A column enters or leaves by one pivot, as in the simplex method.
    """
    count, active = len(columns), int(np.count_nonzero(signs))  # the active columns come first
    gram, right = columns @ columns.T, columns @ target
    tableau = np.empty((count, count + 2), order="F")
    inverse = np.linalg.inv(gram[:active, :active] + _JITTER * np.eye(active))
    reach = gram[active:, :active] @ inverse
    tableau[:active, :active], tableau[:active, active:count] = -inverse, -reach.T
    tableau[active:, :active] = reach
    tableau[active:, active:count] = reach @ gram[:active, active:] - gram[active:, active:]
    constant, slope = tableau[:, -2], tableau[:, -1]
    constant[:] = -tableau[:, :active] @ right[:active]
    constant[active:] += right[active:]
    slope[:] = tableau[:, :active] @ (l1 * signs)[:active]
    bounds, solutions, done = (
        np.where(signs, 0, l1 * (1 + 1e-10)),
        np.zeros((len(penalties), count)),
        0,
    )
    remaining = [*penalties.tolist(), -1.0]
    for _ in range(100 + 20 * count):
        heading = np.sign(constant)
        events = abs(constant) / (bounds - heading * slope)
        events[heading == signs] = 0
        column = int(events.argmax())
        while not signs[column] and tableau[column, column] > -1e-10 and events[column] > 0:
            events[column] = 0  # the active columns already span this one
            column = int(events.argmax())
        first, event = done, max(events[column], 0)
        while remaining[done] >= event:
            done += 1
        if done > first:
            solutions[first:done] = (constant + penalties[first:done, None] * slope) * abs(signs)
        if done == len(penalties):
            break
        entering = not signs[column]
        if not entering:
            slope -= tableau[:, column] * (l1[column] * signs[column])
        _pivot(tableau, column)
        signs[column], bounds[column] = (
            (heading[column], 0) if entering else (0, l1[column] * (1 + 1e-10))
        )
        if entering:
            slope += tableau[:, column] * (l1[column] * signs[column])
    return solutions


def lasso_path(
    columns: np.ndarray, target: np.ndarray, l1: np.ndarray, penalties: np.ndarray
) -> Iterator[np.ndarray]:
    """Solutions a few rows at a time: followed on the likeliest columns, then verified on all."""
    slopes, urgency, done, stalled = np.zeros(len(columns)), abs(columns @ target) / l1, 0, 0
    screening = len(columns) > 2 * _SCREENED
    while done < len(penalties):
        active = np.flatnonzero(slopes)
        urgency[active] = -1
        room = min(_SCREENED << stalled if screening else len(columns), len(columns) - len(active))
        likely = np.sort(np.argpartition(-urgency, room - 1)[:room]) if room else active[:0]
        followed, stretch = (
            np.concatenate([active, likely]),
            penalties[done : done + _STRIDE if screening else None],
        )
        chosen = columns[followed]
        with np.errstate(all="ignore"):
            found = _homotopy(chosen, target, l1[followed], np.sign(slopes[followed]), stretch)
            gradients = (target - found @ chosen) @ columns.T
        limits, ratios = stretch[:, None] * l1[followed], abs(gradients) / l1
        optimal = (ratios.max(axis=1) <= stretch + _SLACK / l1.max()) & (
            (abs(gradients[:, followed] - limits * np.sign(found)) * (found != 0)).max(axis=1)
            <= _SLACK
        )
        good = int(np.argmin(optimal)) if not optimal.all() else len(stretch)
        solutions = np.zeros((good, len(columns)))
        solutions[:, followed] = found[:good]
        if good:  # judge the next stretch by where the gradients are heading
            last, earlier = good - 1, max(good - 8, 0)
            ahead = stretch[last] - penalties[min(done + good + _STRIDE // 2, len(penalties) - 1)]
            trend = (gradients[last] - gradients[earlier]) / (
                (stretch[earlier] - stretch[last]) or np.inf
            )
            urgency = np.maximum(
                ratios[last],
                abs(gradients[last] + ahead * trend)
                / l1
                * stretch[last]
                / (stretch[last] - ahead + 1e-300),
            )
        if good < len(stretch):
            urgency[(ratios[good:] > stretch[good:, None]).any(axis=0)] = np.inf
        stalled = 0 if good else stalled + 1
        if stalled > screening:
            solutions, stalled = (
                active_set(columns, target, stretch[0] * l1, 0 * l1, slopes)[None],
                0,
            )
        if len(solutions):
            slopes, done = solutions[-1], done + len(solutions)
            yield solutions
