"""`rlm`: regression by M estimation, which limits the pull of rows with large residuals.

Least squares is repeated with weights psi(u) / u, where u is each residual over a robust scale.
See Huber, Robust Statistics (1981), sections 7.6 (the covariance) and 7.8 (the iteration).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import refuses_unknown_names, whole_number
from rpylm.core.estimates import Estimates
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import refuse_dask
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.rows import Rows
from rpylm.models.families import normal_log_likelihood
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.summaries import residual_lines
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_numbers, format_signif, round_all
from rpylm.printing.result import Result

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where

Psi = Callable[..., np.ndarray]
_COLUMNS = ("Value", "Std. Error", "t value")
_ROUNDING = 1e-14
_NORMAL_MAD = 0.6745  # the median of |z|


def psi_huber(u: npt.ArrayLike, k: float = 1.345, deriv: int = 0) -> np.ndarray:
    """Huber's weights psi(u) / u, which fall once |u| passes `k`. `deriv=1` gives psi'(u).

    >>> psi_huber([1, 4], k=2).tolist()
    [1.0, 0.5]
    """
    refuse_dask(u, "u")
    size = abs(np.asarray(u, float))
    return np.where(size <= k, 1.0, 0.0) if deriv else k / np.maximum(size, k)


def psi_bisquare(u: npt.ArrayLike, c: float = 4.685, deriv: int = 0) -> np.ndarray:
    """Tukey's weights psi(u) / u, which reach zero when |u| is `c`. `deriv=1` gives psi'(u).

    >>> psi_bisquare([1, 4], c=2).tolist()
    [0.5625, 0.0]
    """
    refuse_dask(u, "u")
    squares = np.minimum((np.asarray(u, float) / c) ** 2, 1)
    return (1 - squares) * (1 - 5 * squares) if deriv else (1 - squares) ** 2


def psi_hampel(
    u: npt.ArrayLike, a: float = 2, b: float = 4, c: float = 8, deriv: int = 0
) -> np.ndarray:
    """Hampel's weights psi(u) / u: psi rises to `a`, is flat to `b`, and falls to zero at `c`.

    `deriv=1` gives psi'(u).

    >>> psi_hampel([1, 4, 5, 9]).round(2).tolist()
    [1.0, 0.5, 0.3, 0.0]
    """
    if not 0 < a <= b < c:
        raise RpylmError(f"psi_hampel() needs 0 < a <= b < c; got {a}, {b} and {c}.")
    refuse_dask(u, "u")
    size = abs(np.asarray(u, float))
    if deriv:
        return np.select([size <= a, size <= b, size <= c], [1, 0, -a / (c - b)])
    return a / np.maximum(size, a) * np.clip((c - size) / (c - b), 0, 1)


class RobustFit(LinearPredictor, kind="rlm"):
    """A fit from `rlm`. `s` is the robust scale, and `conv` the change at each iteration."""

    def _fit(
        self,
        psi: Psi = psi_huber,
        k: float | None = None,
        c: float | None = None,
        maxit: int = 20,
        acc: float = 1e-4,
        a: float | None = None,
        b: float | None = None,
    ) -> None:
        psi, frame = _tuned(psi, k=k, a=a, b=b, c=c), self._frame
        rows, prior = frame.rows().held(), frame.weights_or_ones()
        target, root_prior, counts = frame.less_offset(self._observed()), np.sqrt(prior), prior > 0

        def solved(weights: np.ndarray) -> tuple[Estimates, np.ndarray]:
            """Least squares, with the covariance for a variance of 1; and its residuals."""
            solution, names = rows.triangle(target, weights).solve(), self.spec.design.names
            if aliased := np.delete(names, solution.kept).tolist():
                raise RpylmError(f"rlm() can't estimate {examples(aliased)}. Remove such terms.")
            residuals = root_prior * (target - rows.times(solution.slopes))
            return Estimates(names, solution.slopes, solution.inverse, math.inf), residuals

        self._unscaled, residuals = solved(prior)
        self.conv: list[float] = []
        for _ in range(whole_number("maxit", maxit)):
            self.s = float(np.median(abs(residuals[counts]))) / _NORMAL_MAD
            if self.s <= _ROUNDING * abs(root_prior * target).mean():
                raise RpylmError("Most residuals are zero, so rlm() has no scale. Use lm().")
            self._robustness, before = psi(residuals / self.s), residuals
            latest, residuals = solved(prior * self._robustness)
            self.conv.append(float(np.linalg.norm(residuals - before) / np.linalg.norm(before)))
            self.converged = self.conv[-1] <= acc
            if self.converged:
                break
        else:
            warn(f"rlm() did not converge in {maxit} steps. Raise maxit.")
        self._spread = self.s * _huber_spread(psi, residuals[counts] / self.s, rows.width)
        self._last_step = latest
        self._estimates = replace(latest, root=self._unscaled.root * self._spread)

    def estimates(self) -> Estimates:
        return self._estimates

    @property
    def w(self) -> pd.Series:
        """Each row's final weight for robustness: 1 is full weight."""
        return self._per_row(self._robustness)

    def summary(self) -> RobustSummary:
        """R's summary, with the table of `coefficients` and the scale `sigma`.

        >>> round(rlm("stack.loss ~ .", data("stackloss")).summary().sigma, 3)
        2.441
        """
        return RobustSummary(self)

    def plot(
        self,
        which: int | Sequence[int] = (1, 2, 3, 5),
        id_n: int = 3,
        *,
        add_smooth: bool = True,
        ax: Where = None,
    ) -> Drawn:
        """The diagnostics of `lm`, with the robust scale and the leverages of the last step.

        >>> len(rlm("stack.loss ~ .", data("stackloss")).plot().axes)
        4
        """
        from rpylm.plots.diagnostics import Diagnostics

        prior = self._frame.weights_or_ones()
        hat = prior * self._robustness * self._last_step.variances_on(self._frame.rows())
        hat[hat > 1 - 1e-10] = 1
        return Diagnostics(self, prior, hat, self.s).draw(which, id_n, add_smooth, ax)

    def _sigma(self) -> float:
        return self.s

    def _variances_on(self, rows: Rows) -> np.ndarray:
        return self.s**2 * self._unscaled.variances_on(rows)  # as R predicts

    def _df_of_means(self) -> float:
        return math.nan  # R's rlm has no residual degrees of freedom

    def _likelihood(self) -> tuple[float, float]:
        value = normal_log_likelihood(self.deviance, self._frame.weights, self._nobs())
        return value, self.rank + 1

    def _statistics(self) -> dict[str, object]:
        counts = {"deviance": self.deviance, "nobs": self._nobs()}
        return {"sigma": self.s, "converged": self.converged} | self._criteria() | counts

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        return super()._tidy(conf_int, conf_level).drop(columns="p.value")

    def _lines(self) -> list[str]:
        steps = f"{len(self.conv)} iterations"
        return [
            "Call:",
            repr(self.call),
            f"Converged in {steps}" if self.converged else f"Ran {steps} without convergence",
            "",
            *self._coefficient_lines(digits=7, gap=1),
            "",
            f"Degrees of freedom: {self._nobs()} total; {self.df_residual} residual",
            *self._frame.omitted_lines(),
            f"Scale estimate: {format_signif(self.s, 3)} ",
        ]


def _tuned(psi: Psi, **constants: float | None) -> Psi:
    given = {name: value for name, value in constants.items() if value is not None}
    try:
        psi(np.ones(1), deriv=1, **given)
    except TypeError:
        raise RpylmError(
            "psi must be psi_huber (tuned by k=), psi_bisquare (tuned by c=), psi_hampel (tuned "
            "by a=, b= and c=), or a function of u and deriv like them."
        ) from None
    if not all(value > 0 for value in given.values()):
        raise RpylmError(f"A tuning constant must be positive; got {given}.")
    return partial(psi, **given)


def _huber_spread(psi: Psi, u: np.ndarray, width: int) -> float:
    """What takes the place of sigma in standard errors, in units of the scale."""
    slopes = psi(u, deriv=1)
    small_sample = 1 + width / len(u) * slopes.var(ddof=1) / slopes.mean() ** 2
    variance = ((u * psi(u)) ** 2).sum() / ((len(u) - width) or math.nan)
    return math.sqrt(variance) * small_sample / slopes.mean()


class RobustSummary(Result):
    """`sigma` is the robust scale, and `stddev` the one behind the standard errors."""

    def __init__(self, fit: RobustFit) -> None:
        self._fit, self.call, self.sigma, self.stddev = fit, fit.call, fit.s, fit._spread
        self.df = (fit.rank, fit.df_residual, fit.rank)

    @property
    def coefficients(self) -> pd.DataFrame:
        estimates = self._fit.estimates()
        columns = zip(_COLUMNS, estimates.tests().values())
        return pd.DataFrame(dict(columns), list(estimates.names))

    def _coef(self) -> pd.DataFrame:
        return self.coefficients

    def _lines(self) -> list[str]:
        fit, table = self._fit, self.coefficients
        residuals = fit._residual_values("pearson")
        cells = format_numbers(round_all(table.to_numpy().ravel().tolist(), 4), 4)
        columns = {name: cells[position::3] for position, name in enumerate(_COLUMNS)}
        return [
            "",
            f"Call: {self.call}",
            "Residuals:",
            *residual_lines(residuals, fit._frame, fit.df_residual),
            "",
            "Coefficients:",
            *matrix_lines(list(table.index), columns, left=True),
            "",
            f"Residual standard error: {format_signif(self.sigma, 4)} on {fit.df_residual} "
            "degrees of freedom",
            *fit._frame.omitted_lines(),
        ]


@refuses_unknown_names
def rlm(
    formula: str | Formula,
    data: Data | None = None,
    weights: PerRow | None = None,
    *,
    psi: Psi = psi_huber,
    k: float | None = None,
    a: float | None = None,
    b: float | None = None,
    c: float | None = None,
    maxit: int = 20,
    acc: float = 1e-4,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    env: Env | None = None,
) -> RobustFit:
    """Fit a linear model that resists outliers in the response, as MASS's `rlm` does.

    `psi` is `psi_huber`, tuned by `k`; `psi_bisquare`, by `c`; or `psi_hampel`, by `a`, `b` and
    `c`. Iteration starts from least squares, and stops after `maxit` steps or when the residuals
    change by under `acc` of their size. `weights` are inverse variances. The rest are as for `lm`.

    >>> rlm("stack.loss ~ .", data("stackloss")).w.nsmallest(2).round(2).to_dict()
    {20: 0.37, 3: 0.5}
    """
    return RobustFit._from_call(rlm, locals())
