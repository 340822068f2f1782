"""Minimises several quadratics with one Hessian and an l1 penalty, starting near their solutions.

`start` has a row of slopes for each, `pulls` the downhill gradients there, and `bounds` the
penalty's weights. The answers only guide an outer iteration, so they need not be exact.
"""

import numpy as np

_MOST_SOLVED = 16  # columns
_MOST_GUESSES = 8
_MOST_STEPS = 100
_LEAST_STIFFNESS = 0.01
_ENOUGH = 0.1  # of the first move


def shrunk(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Moved towards zero by `bounds`, but not past it."""
    return values - np.minimum(np.maximum(values, -bounds), bounds)


def _solved_on(
    is_free: np.ndarray, hessian: np.ndarray, ridges: np.ndarray | float, pulls: np.ndarray
) -> np.ndarray:
    """For each row, the slopes that balance its `pulls` when all but the free ones are zero."""
    systems = np.where(is_free[:, None], hessian, 0)
    diagonals = np.einsum("pii->pi", systems)  # a view
    diagonals += np.where(is_free, ridges, 1)  # the 1 only keeps the system solvable
    return np.where(is_free, np.linalg.solve(systems, pulls[..., None])[..., 0], 0)


def by_signs(
    hessian: np.ndarray,
    start: np.ndarray,
    pulls: np.ndarray,
    bounds: np.ndarray,
    ridges: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Guess the signs, solve, and guess again (Hintermüller, Ito and Kunisch, 2002).

    `ridges` are the weights of an l2 penalty, which `pulls` leaves out.
    """
    at_zero = pulls + start @ hessian  # the pulls, were all the slopes zero
    slopes, signs = start, None
    for _ in range(_MOST_GUESSES):
        entering = np.where(abs(pulls) > bounds, np.sign(pulls), 0)
        guess = np.where(slopes, np.sign(slopes), entering)
        if signs is not None:
            has_crossed = (guess * signs < 0) & (bounds > 0)
            guess[has_crossed] = 0  # a slope stops at zero before it changes sign
            if (guess == signs).all():
                break
        signs = guess
        slopes = _solved_on(signs != 0, hessian, ridges, at_zero - bounds * signs)
        pulls = at_zero - slopes @ hessian
    return np.where((slopes * signs > 0) | (bounds == 0), slopes, 0)


def _by_gradients(
    hessian: np.ndarray, start: np.ndarray, pulls: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Proximal gradient steps, each as long as the last one's curvature suggests.

    This is SpaRSA, of Wright, Nowak and Figueiredo (2009).
    """
    diagonal = hessian.diagonal()
    slopes, stiffness, enough = start, np.full((len(start), 1), 1.5), 0.0
    for step in range(_MOST_STEPS):
        curvatures = stiffness * diagonal
        moved = shrunk(pulls + curvatures * slopes, bounds) / curvatures
        moves, slopes = moved - slopes, moved
        lengths = (moves * moves) @ diagonal
        if (total := lengths.sum()) <= enough:
            break
        if step == 0:
            enough = _ENOUGH**2 * total
        bent = moves @ hessian
        pulls = pulls - bent
        # A row that didn't move gives NaN, which fmax passes over.
        stiffness = np.fmax((moves * bent).sum(axis=1) / lengths, _LEAST_STIFFNESS)[:, None]
    return slopes


def minimised(
    hessian: np.ndarray, start: np.ndarray, pulls: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """A slope that is content at zero in every row stays there, until the next outer step."""
    moving = np.flatnonzero(((start != 0) | (abs(pulls) > bounds)).any(axis=0))
    # Solving is quicker for a few columns, and doesn't mind how they are correlated.
    method = by_signs if len(moving) <= _MOST_SOLVED else _by_gradients
    slopes = np.zeros(start.shape)
    slopes[:, moving] = method(
        hessian[moving].take(moving, axis=1),
        *(each.take(moving, axis=1) for each in (start, pulls, bounds)),
    )
    return slopes
