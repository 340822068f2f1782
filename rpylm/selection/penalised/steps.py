"""Three ways to improve the slopes at several penalties at once, each by one proximal step.

A step minimises the penalty plus a quadratic model of the deviance. The penalties share one
estimate of the Hessian, which `stiffness` scales for each of them.
"""

import numpy as np

from rpylm.selection.penalised.objective import Objective
from rpylm.selection.penalised.quadratic import by_signs, minimised, shrunk

_JITTER = 1e-10  # the Hessian only guides the steps, so this leaves no trace in the solutions


def _hessian(objective: Objective, curvatures: np.ndarray) -> np.ndarray:
    hessian = objective.columns.gram(curvatures)
    np.einsum("ii->i", hessian)[:] += _JITTER * hessian.diagonal().max()
    return hessian


class DiagonalStep:
    """Treats the columns as uncorrelated. It needs many steps, but no matrix."""

    def __init__(self, objective: Objective, curvatures: np.ndarray) -> None:
        self._objective, self._diagonal = objective, objective.columns.squares(curvatures)

    def ridge_in_model(self, penalties: np.ndarray) -> np.ndarray | float:
        return 0.0

    def bent(self, moves: np.ndarray) -> np.ndarray:
        """The Hessian times each move."""
        return moves * self._diagonal

    def __call__(
        self, sizes: np.ndarray, slopes: np.ndarray, gradients: np.ndarray, stiffness: np.ndarray
    ) -> np.ndarray:
        curvatures, bounds = stiffness * self._diagonal, sizes * self._objective.l1
        pulls = shrunk(gradients + curvatures * slopes, bounds)
        return pulls / (curvatures + sizes * self._objective.l2)


class SolvedStep:
    """Gives each penalty its own system, with its own ridge. That pays for a few columns."""

    def __init__(self, objective: Objective, curvatures: np.ndarray) -> None:
        self._objective, self._hessian = objective, _hessian(objective, curvatures)

    def ridge_in_model(self, penalties: np.ndarray) -> np.ndarray | float:
        return 0.0

    def bent(self, moves: np.ndarray) -> np.ndarray:
        return moves @ self._hessian

    def __call__(
        self, sizes: np.ndarray, slopes: np.ndarray, gradients: np.ndarray, stiffness: np.ndarray
    ) -> np.ndarray:
        l1, l2 = sizes / stiffness * self._objective.l1, sizes / stiffness * self._objective.l2
        return by_signs(self._hessian, slopes, gradients / stiffness, l1, l2)


class FullStep:
    """Uses the whole Hessian, so that a few steps are enough however the columns are correlated.

    Most slopes, the *core*, keep their sign at all the penalties. They are eliminated once, which
    leaves a small system for each penalty on the *fringe* of slopes that may be zero.
    """

    def __init__(
        self, objective: Objective, curvatures: np.ndarray, penalty: float, guesses: np.ndarray
    ) -> None:
        self._objective, self._hessian = objective, _hessian(objective, curvatures)
        np.einsum("ii->i", self._hessian)[:] += penalty * objective.l2
        sizes = guesses * np.sign(guesses[0])
        is_clear_of_zero = sizes.min(axis=0) > 0.5 * sizes[0]
        self._eliminate(is_clear_of_zero | (objective.l1 == 0))

    def _eliminate(self, is_core: np.ndarray) -> None:
        self._is_core = is_core
        self._core, self._fringe = np.flatnonzero(is_core), np.flatnonzero(~is_core)
        of_core, of_fringe = self._hessian[self._core], self._hessian[self._fringe]
        self._inverse = np.linalg.inv(of_core.take(self._core, axis=1))
        shared = of_core.take(self._fringe, axis=1)
        self._reach = self._inverse @ shared
        self._reduced = of_fringe.take(self._fringe, axis=1) - shared.T @ self._reach

    def ridge_in_model(self, penalties: np.ndarray) -> np.ndarray | float:
        return penalties * self._objective.l2

    def bent(self, moves: np.ndarray) -> np.ndarray:
        return moves @ self._hessian

    def __call__(
        self, sizes: np.ndarray, slopes: np.ndarray, gradients: np.ndarray, stiffness: np.ndarray
    ) -> np.ndarray:
        pulls = (gradients - sizes * self._objective.l2 * slopes) / stiffness
        bounds = sizes / stiffness * self._objective.l1
        moved = np.empty_like(slopes)
        while True:
            core, fringe = self._core, self._fringe
            in_core = slopes.take(core, axis=1)
            held = bounds.take(core, axis=1) * np.sign(in_core)
            unbalanced = pulls.take(core, axis=1) - held
            in_core += unbalanced @ self._inverse
            if len(fringe):
                before = slopes.take(fringe, axis=1)
                left = pulls.take(fringe, axis=1) - unbalanced @ self._reach
                after = minimised(self._reduced, before, left, bounds.take(fringe, axis=1))
                moved[:, fringe] = after
                in_core -= (after - before) @ self._reach.T
            crossed = (in_core * held < 0).any(axis=0)
            if not crossed.any():
                moved[:, core] = in_core
                return moved
            self._is_core[core[crossed]] = False
            self._eliminate(self._is_core)


Step = DiagonalStep | SolvedStep | FullStep
