"""Box and Cox's profile likelihood for a power of the response."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.data import Data
from rpylm.formula.names import Env
from rpylm.inference.checks import Linear, linear_fit
from rpylm.models.regression import Regression
from rpylm.printing.numbers import format_number
from rpylm.printing.result import Result

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where


@dataclass(repr=False)
class BoxCoxProfile(Result):
    """The log-likelihood `y` at each power `x`."""

    x: np.ndarray
    y: np.ndarray

    @property
    def best(self) -> float:
        return float(self.x[self.y.argmax()])

    def plot(self, *, ax: Where = None) -> Axes:
        """The profile, with a 95% interval for the power.

        >>> boxcox(lm("dist ~ speed", data("cars")), plotit=False).plot().get_xlabel()
        'λ'
        """
        from rpylm.plots.inference import draw_profile

        return draw_profile(self, ax)

    def _lines(self) -> list[str]:
        best = format_number(self.best, 3)
        return [f"Box-Cox profile over {len(self.x)} powers; the best is {best}"]


def _profile(fit: Regression, powers: np.ndarray) -> BoxCoxProfile:
    used = fit.frame.weights_or_ones() > 0
    if (lowest := fit.observed[used].min()) <= 0:
        name = fit.frame.formula.response
        raise RpylmError(f"Box-Cox needs a positive response, but {name} falls to {lowest:g}.")
    if fit.frame.offset is not None and fit.frame.offset.any():
        raise RpylmError(
            "An offset is in the response's units, which Box-Cox changes. "
            "Make it a predictor, or subtract it from the response."
        )
    if not (len(powers) and np.isfinite(powers).all()):
        raise RpylmError("lambda_ must hold finite powers, such as np.linspace(-2, 2, 41).")
    logs = np.zeros(len(used))
    logs[used] = np.log(fit.observed[used])
    logs[used] -= logs[used].mean()  # dividing by the geometric mean absorbs the Jacobian
    totals = np.zeros(len(powers))
    effects = np.zeros((fit.rank, len(powers)))
    nudged = np.where(powers == 0, 1e-100, powers)[:, None]  # the limit at 0 is the log
    for rows, orthonormal in fit.orthonormal_blocks():
        responses = np.expm1(nudged * logs[rows]) / nudged
        if fit.case_weights is not None:
            responses *= np.sqrt(fit.case_weights[rows])
        totals += np.einsum("ij,ij->i", responses, responses)
        effects += orthonormal @ responses.T
    rss = np.maximum(totals - (effects**2).sum(axis=0), totals * 1e-16)
    return BoxCoxProfile(powers, -fit.nobs / 2 * np.log(rss))


def boxcox(
    fit: Linear,
    lambda_: ArrayLike | None = None,
    plotit: bool = True,
    *,
    data: Data | None = None,
    ax: Where = None,
    env: Env | None = None,
) -> BoxCoxProfile:
    """The log-likelihood of each power `lambda_` of the response (-2 to 2 by default).

    As in R, a profile that is plotted is filled in to 100 points. `plotit=False` leaves out the
    plot.

    >>> boxcox(lm("dist ~ speed", data("cars")), plotit=False).best
    0.4
    """
    if isinstance(lambda_, pd.DataFrame) and data is None:
        lambda_, data = None, lambda_
    if ax is not None and not plotit:
        raise RpylmError("ax= is where the profile is drawn, so it needs plotit=True.")
    powers = np.arange(-20, 21) / 10 if lambda_ is None else np.atleast_1d(lambda_).astype(float)
    if plotit and len(powers) < 100:
        powers = np.linspace(powers.min(), powers.max(), 100)
    solved, _ = linear_fit(fit, data, "boxcox", env)
    profile = _profile(solved, powers)
    if plotit:
        profile.plot(ax=ax)
    return profile
