"""`loess`: local regression on one to three predictors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np
import pandas as pd

from rpylm.arguments import choose, refuses_unknown_names, switch, whole_number
from rpylm.core.model import require
from rpylm.errors import RpylmError
from rpylm.formula.data import Columns, Data, PerRow, is_table
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.factor import row_blocks
from rpylm.models.prediction import Prediction
from rpylm.printing.numbers import format_number, format_signif
from rpylm.printing.result import Text
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pf
from rpylm.smoothers.local_regression import LocalRegression
from rpylm.smoothers.lowess import bisquare
from rpylm.smoothers.smoother import Smoother


def _trimmed_spreads(x: np.ndarray) -> np.ndarray:
    trimmed = math.ceil(0.1 * x.shape[1])
    return np.sort(x)[:, trimmed:-trimmed].std(axis=1, ddof=1, keepdims=True)


def _in_six_medians(residuals: np.ndarray) -> np.ndarray:
    return residuals / (6 * np.median(abs(residuals)) or math.inf)


class LoessFit(Smoother, kind="loess"):
    """A fit from `loess`, with the residual scale `s` and equivalent number of parameters `enp`.

    For its smoother matrix L, `trace_hat` is the trace of L, `one_delta` that of (I - L)(I - L)',
    and `two_delta` that of its square.
    """

    def _fit(
        self,
        span: float = 0.75,
        degree: int = 2,
        normalize: bool = True,
        family: str = "gaussian",
        iterations: int | None = None,
    ) -> None:
        x, y, weights = self._predictors(), self._observed(), self._frame.weights_or_ones()
        if not 1 <= len(x) <= 3:
            raise RpylmError(f"loess() takes one to three predictors, not {len(x)}. Use gam().")
        if not span > 0 or degree not in (0, 1, 2):
            raise RpylmError(f"span must be positive, and degree 0, 1 or 2; got {span}, {degree}.")
        self._passes = 1
        if choose("family", family, ("gaussian", "symmetric")) == "symmetric":
            self._passes = whole_number("iterations", 4 if iterations is None else iterations)
        elif iterations is not None:
            raise RpylmError('iterations= is for family="symmetric".')
        self._spreads = np.ones((1, 1))
        if switch("normalize", normalize) and len(x) > 1 and len(y) > 3:
            self._spreads = _trimmed_spreads(x)
        if not self._spreads.all():
            raise RpylmError(
                "A predictor is nearly constant. Leave it out, or set normalize=False."
            )
        label = " + ".join(self._design.names)
        self._local = local = LocalRegression(x / self._spreads, span, int(degree), label)
        self._local_fits = local.local_fits(weights)
        self.trace_hat, self.one_delta, self.two_delta = local.traces(self._local_fits)
        self.n, self.enp = len(y), self.one_delta + 2 * self.trace_hat - len(y)
        self._at_corners, self._final_weights = self._local_fits @ y, weights
        self._means = self._at_corners @ local.blend
        errors = self._resist_outliers(y, weights) if self._passes > 1 else y - self._means
        self.s = math.sqrt(weights @ errors**2 / self.one_delta)

    def _resist_outliers(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Fit again with bisquare weights. Returns residuals that suit the first fit's formulas."""
        for _ in range(self._passes - 1):
            trust = bisquare(abs(_in_six_medians(y - self._means)))
            self._final_weights = weights * trust
            self._at_corners = self._local.local_fits(self._final_weights) @ y
            self._means = self._at_corners @ self._local.blend
        misses = _in_six_medians((y - self._means) * np.sqrt(weights))
        slope = np.mean(np.sqrt(trust) * (1 - 5 * misses**2))
        pseudo_values = self._means + trust * (y - self._means) / slope
        return pseudo_values - self._local_fits @ pseudo_values @ self._local.blend

    @cached_property
    def _covariance(self) -> np.ndarray:
        """Of the corners' heights and slopes."""
        weights = self._frame.weights_or_ones()
        scaled = self._local_fits / np.sqrt(np.where(weights > 0, weights, 1))
        return self.s**2 * scaled @ scaled.T

    @overload
    def predict(self, newdata: Any = None, se: Literal[False] = False) -> pd.Series: ...
    @overload
    def predict(self, newdata: Any = None, se: bool = ..., *, se_fit: bool = ...) -> Prediction: ...
    def predict(
        self, newdata: Any = None, se: bool = False, *, se_fit: bool = False
    ) -> pd.Series | Prediction:
        """The surface at the rows of `newdata`, or else those fitted; NaN outside their range.

        `se=True` (or `se_fit`) gives a result with `fit`, `se_fit`, `df` and `residual_scale`.

        >>> loess("dist ~ speed", data("cars")).predict({"speed": [10, 30]}).round(1).tolist()
        [21.9, nan]
        """
        if not (newdata is None or is_table(newdata)):  # R takes bare values too
            table = pd.DataFrame(newdata if np.ndim(newdata) else [newdata])
            newdata = table.set_axis(self._design.names, axis=1)
        points = self._points(newdata, self._design)
        x = points.rows.matrix() / self._spreads
        values = self._local.surface(self._at_corners, x)
        if not (switch("se", se) or switch("se_fit", se_fit)):
            return points.label(values)
        variances = np.empty(len(values))
        for rows, _ in row_blocks(len(values), len(self._at_corners)):
            blend = self._local.cells.blend(x[:, rows])
            variances[rows] = np.einsum("ij,ij->j", blend, self._covariance @ blend)
        errors = np.where(np.isnan(values), np.nan, np.sqrt(variances))
        return Prediction(points.label(values), points.label(errors), self._df(), self.s)

    def _df(self) -> float:
        return self.one_delta**2 / self.two_delta

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        x, y = self._predictors(newdata) / self._spreads, self._observed()
        return self._local.extended(self._at_corners, x, y, self._final_weights)[None]

    def anova(self, *others: Self) -> Table:
        """Compare each fit with the one before it, by an approximate F test.

        >>> stiff, loose = (loess("dist ~ speed", data("cars"), span=s) for s in (1, 0.5))
        >>> stiff.anova(loose)["ENP"].tolist()
        [3.56, 6.56]
        """
        fits = [require(LoessFit, fit, "anova", "fits from loess()") for fit in (self, *others)]
        if not others or not all(np.array_equal(f._observed(), self._observed()) for f in fits):
            raise RpylmError(
                "anova() compares two or more loess fits of the same response and rows."
            )
        one, two, enp = np.array([(fit.one_delta, fit.two_delta, fit.enp) for fit in fits]).T
        squares, largest = np.array([fit.s**2 for fit in fits]) * one, fits[int(enp.argmax())]
        with np.errstate(divide="ignore", invalid="ignore"):
            fall, one_gap, two_gap = abs(np.diff([squares, one, two], prepend=np.nan))
            statistics = fall / one_gap / largest.s**2
            p_values = pf(statistics, one_gap**2 / two_gap, largest._df(), lower_tail=False)
        columns = {"ENP": enp.round(2), "RSS": squares, "F-value": statistics, "Pr(>F)": p_values}
        calls = [" ".join(repr(fit.call).split()) for fit in fits]
        heading = [f"Model {number}: {call}" for number, call in enumerate(calls, 1)]
        df = format_number(round(largest._df(), 2))
        heading += ["", f"Analysis of Variance:   denominator df {df}", ""]
        return Table([f"[{row + 1},]" for row in range(len(fits))], listed(columns), heading)

    def summary(self) -> Text:
        """The fit's printout, with its settings.

        >>> "Trace of smoother matrix" in repr(loess("dist ~ speed", data("cars")).summary())
        True
        """
        options, flags = self._options, " FALSE" * self._design.width
        family = f"symmetric\t    iterations = {self._passes}" if self._passes > 1 else "gaussian"
        return Text(
            *self._lines(),
            f"Trace of smoother matrix: {format_number(round(self.trace_hat, 2))}  (exact)",
            "",
            "Control settings:",
            f"  span     :  {format_number(options['span'])} ",
            f"  degree   :  {format_number(options['degree'])} ",
            f"  family   :  {family}",
            "  surface  :  interpolate\t  cell = 0.2",
            f"  normalize:  {str(bool(options['normalize'])).upper()}",
            f" parametric: {flags}",
            f"drop.square: {flags} ",
        )

    def _statistics(self) -> dict[str, object]:
        return {"enp": self.enp, "sigma": self.s, "nobs": self._nobs()}

    def _sigma(self) -> float:
        return self.s

    def _lines(self) -> list[str]:
        scale = "Scale Estimate" if self._passes > 1 else "Standard Error"
        return [
            "Call:",
            repr(self.call),
            "",
            f"Number of Observations: {self.n} ",
            f"Equivalent Number of Parameters: {format_number(round(self.enp, 2))} ",
            f"Residual {scale}: {format_signif(self.s, 4)} ",
        ]


@refuses_unknown_names
def loess(
    formula: str | Formula,
    data: Data | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    *,
    span: float = 0.75,
    degree: int = 2,
    normalize: bool = True,
    family: str = "gaussian",
    iterations: int | None = None,
    env: Env | None = None,
) -> LoessFit:
    """Fit a curve or surface by local polynomials of `degree` 0, 1 or 2, in up to three predictors.

    Each local fit uses the share `span` of the rows, with less weight on the further ones. Several
    predictors are first put on one scale, unless `normalize` is False. `family="symmetric"` resists
    outliers, over `iterations` (4) fits. The other arguments are as for `lm`.

    >>> round(loess("dist ~ speed", data("cars"), span=0.5).enp, 2)
    6.56
    """
    return LoessFit._from_call(loess, locals())
