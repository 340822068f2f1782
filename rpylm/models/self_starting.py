"""R's self-starting curves for `nls`.

Each is linear in all its parameters but one or two. Those are tried on a grid, with least squares
for the rest at each point (the idea of Golub and Pereyra, SIAM J. Numer. Anal. 10, 1973).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.language.syntax import Node

_MOST_ROWS = 300  # enough for a start
_SCALES = np.geomspace(1e-3, 10, 25)  # as multiples of the range of x


class SelfStarting(NamedTuple):
    usage: str
    curve: Callable[..., np.ndarray]  # of x, the linear parameters, and then the others
    linear: int  # how many
    grid: Callable[[np.ndarray], list[np.ndarray]]  # of the others, given x

    def start(self, x: np.ndarray, y: np.ndarray) -> list[float]:
        rows = np.argsort(x)[:: 1 + len(x) // _MOST_ROWS]
        x, y = x[rows], y[rows]
        with np.errstate(all="ignore"):
            axes = self.grid(x)
            points = np.reshape(np.meshgrid(*axes), (len(axes), -1, 1))
            columns = [self.curve(x, *unit, *points) for unit in np.eye(self.linear)]
            designs = np.nan_to_num(np.stack(columns, axis=-1), posinf=0, neginf=0)
            designs[abs(designs).max(axis=(1, 2)) > 1e100] = 0
            slopes = np.linalg.pinv(designs) @ y
            misfits = np.square((designs @ slopes[..., None])[..., 0] - y).sum(axis=1)
        best = np.nanargmin(misfits)
        return [*slopes[best].tolist(), *points[:, best, 0].tolist()]


def _logistic(x: ArrayLike, asymptote: float, middle: float, scale: float) -> np.ndarray:
    return asymptote * scipy.special.expit((np.asarray(x) - middle) / scale)


def _logistic_grid(x: np.ndarray) -> list[np.ndarray]:
    scales = np.ptp(x) * np.array([0.02, 0.06, 0.2, 0.6])
    return [x.min() + np.ptp(x) * np.linspace(-0.25, 1.25, 13), np.append(scales, -scales)]


def _michaelis_menten(x: ArrayLike, most: float, half: float) -> np.ndarray:
    return most * np.asarray(x) / (half + np.asarray(x))


def _asymptotic(x: ArrayLike, asymptote: float, first: float, log_rate: float) -> np.ndarray:
    return asymptote + (first - asymptote) * np.exp(-np.exp(log_rate) * np.asarray(x))


SELF_STARTING = {
    "SSlogis": SelfStarting("x, Asym, xmid, scal", _logistic, 1, _logistic_grid),
    "SSmicmen": SelfStarting("x, Vm, K", _michaelis_menten, 1, lambda x: [np.ptp(x) * _SCALES]),
    "SSasymp": SelfStarting(
        "x, Asym, R0, lrc", _asymptotic, 2, lambda x: [-np.log(np.ptp(x) * _SCALES)]
    ),
}
CURVES = {name: model.curve for name, model in SELF_STARTING.items()}


def self_starting(curve: Node) -> tuple[SelfStarting, list[str]]:
    """The model that a right side calls, and its names for the parameters."""
    name = curve.children[0].text if curve.kind == "call" else ""
    if name not in SELF_STARTING:
        raise RpylmError(
            "nls() needs start=, with a rough guess at each parameter, as in start=dict(a=1, b=0). "
            "Read guesses off a plot, or from lm() on a transformed response. Only "
            f"{', '.join(SELF_STARTING)} find their own."
        )
    model, parameters = SELF_STARTING[name], curve.children[2:]
    names = {node.value: None for node in parameters if node.kind == "name"}
    if any(curve.value) or not len(names) == len(parameters) == model.usage.count(","):
        raise RpylmError(f"Without start=, write {name}({model.usage}), with any names in order.")
    return model, list(names)
