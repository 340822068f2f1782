"""The cubic smoothing spline, as arrays (Green and Silverman, 1994, chapters 2 and 3).

It minimises sum w (y - f(x))^2 + lambda * integral f''(x)^2. In a basis B of B-splines that is the
ridge regression (B'WB + lambda P) c = B'Wy. Only four B-splines overlap at any x, so each matrix is
a band, held as LAPACK holds it: row j of the array is the j-th diagonal below the main one.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import scipy

from rpylm.errors import RpylmError
from rpylm.smoothers.brent import Search, minimise

Criterion = Callable[["SplineSmoother"], float]
_HIGHEST_SPAR = 2.4  # beyond it, rounding swamps the straight line
_PAIRS = [(first, second) for first in range(4) for second in range(first, 4)]
_MIRRORED = np.array([[1], [2], [2], [2]])
_THIRD = 0.333  # R's value for 1/3 in the penalty, without which its printed digits differ


def usual_knot_count(distinct: int) -> int:
    """R's rule: every value up to 49 of them, and then ever fewer."""
    if distinct < 50:
        return distinct
    if distinct < 3200:
        return int(2 ** np.interp(distinct, [50, 200, 800, 3200], np.log2([50, 100, 140, 200])))
    return int(200 + (distinct - 3200) ** 0.2)


def check_enough_values(distinct: int, label: str) -> None:
    if distinct < 4:
        raise RpylmError(
            f"A smoothing spline needs four distinct values, and {label} has {distinct}. "
            "Use it as a plain term or a factor, in lm() or gam()."
        )


def df_miss(df: float, smoother: "SplineSmoother") -> float:
    return 3 + (smoother.df - df) ** 2  # R adds 3, which shows in where its search stops


def _cross_products(starts: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The band of B'WB, where each row of B has four `values` from the column in `starts`."""
    size = starts[-1] + 4
    band, weighted = np.zeros((4, size)), values * weights
    for first, second in _PAIRS:
        sums = np.bincount(starts, weighted[first] * values[second])
        band[second - first, first : first + len(sums)] += sums
    return band


def _roughness(knots: np.ndarray) -> np.ndarray:
    """The band of P. Between two knots f'' is a line, so its middle and its rise give the area."""
    slopes = 3 / (knots[4:-1] - knots[1:-4])
    before, after = slopes[:-1], slopes[1:]
    at_knots = 2 * np.array([before, -before - after, after]) / (knots[4:-2] - knots[2:-4])
    widths = np.diff(knots[3:-3])
    left, right = np.zeros((2, 4, len(widths)))
    left[:3], right[1:] = at_knots[:, :-1], at_knots[:, 1:]
    starts = np.arange(len(widths))
    middles = _cross_products(starts, (left + right) / 2, widths)
    return middles + _cross_products(starts, right - left, (_THIRD - 1 / 4) * widths)


class SplineBasis:
    """B-splines on distinct, increasing `x`, with knots at evenly ranked ones."""

    def __init__(self, x: np.ndarray, knot_count: int) -> None:
        self._low, self._range = x[0], x[-1] - x[0]
        scaled = (x - self._low) / self._range
        ranks = (1 + np.arange(knot_count) * ((len(x) - 1) / (knot_count - 1))).astype(int) - 1
        ranks[-1] = len(x) - 1
        self._knots = np.concatenate([[0.0] * 3, scaled[ranks], [1.0] * 3])
        self.matrix = scipy.interpolate.BSpline.design_matrix(scaled, self._knots, 3, True)
        self.starts = self.matrix.indices[::4].astype(int)
        self.values = self.matrix.data.reshape(-1, 4).T.copy()
        self.roughness = _roughness(self._knots)

    def curve(self, coefficients: np.ndarray, x: np.ndarray, deriv: int = 0) -> np.ndarray:
        """The spline or a derivative of it. Beyond the data it goes on as a straight line."""
        spline = scipy.interpolate.BSpline.construct_fast(self._knots, coefficients, 3)
        scaled = (x - self._low) / self._range
        inside = scaled.clip(0, 1)
        values, beyond = spline(inside, deriv), np.flatnonzero(scaled != inside)
        if deriv == 0:
            values[beyond] += spline(inside[beyond], 1) * (scaled - inside)[beyond]
        elif deriv > 1:
            values[abs(scaled - inside) > 0] = 0
        return values / self._range**deriv


class WeightedSpline:
    """The basis with a weight for each x, ready for any amount of smoothing."""

    def __init__(self, basis: SplineBasis, weights: np.ndarray) -> None:
        self.basis, self.weights = basis, weights
        self.cross_products = _cross_products(basis.starts, basis.values, weights)
        self.ratio = self.cross_products[0, 2:-3].sum() / basis.roughness[0, 2:-3].sum()

    def at_spar(self, spar: float) -> "SplineSmoother":
        """`spar` is log lambda, shifted and scaled so that 0 to 1 is the useful range."""
        return SplineSmoother(self, float(self.ratio * 256 ** (3 * spar - 1)))

    def search(self, criterion: Criterion, low: float = -1.5, high: float = 1.5) -> Search:
        return minimise(lambda spar: criterion(self.at_spar(spar)), low, high)

    def with_df(self, df: float, high: float, label: str) -> Search:
        """R looks for spar up to `high`. Values of x that are very unevenly spread need more."""
        most = min(np.count_nonzero(self.weights), self.cross_products.shape[1])
        if not 1 < df <= most:
            raise RpylmError(
                f"A spline in {label} can have over 1 and up to {most} degrees of freedom (in s(), "
                f"one fewer), given its distinct values and knots. Change df."
            )
        search = self.search(partial(df_miss, df), high=high)
        if search.best > high - 0.01 and self.at_spar(high).df > max(df, 2) + 0.01:
            search = self.search(partial(df_miss, df), high, _HIGHEST_SPAR)
        if abs(self.at_spar(search.best).df - max(df, 2)) > 0.1:
            raise RpylmError(
                f"The values of {label} are too uneven to reach that df. Choose one nearer "
                f"{self.at_spar(search.best).df:.0f}, or transform them, as by a log."
            )
        return search


class SplineSmoother:
    """The spline at one lambda."""

    def __init__(self, spline: WeightedSpline, lambda_: float) -> None:
        self._spline, self.lambda_ = spline, lambda_
        band = spline.cross_products + lambda_ * spline.basis.roughness
        self._factor, failed = scipy.linalg.lapack.dpbtrf(band, lower=True)
        if failed or not math.isfinite(lambda_):
            raise RpylmError(
                f"The spline can't be solved with lambda = {lambda_:.3g}. Set df, or a spar from "
                "0 to 1; or round x, if some of its values nearly coincide."
            )

    def solve(self, sums: np.ndarray) -> np.ndarray:
        """The coefficients, given B'Wy."""
        return scipy.linalg.lapack.dpbtrs(self._factor, sums, lower=True)[0]

    @cached_property
    def _inverse(self) -> np.ndarray:
        """The band of the inverse, each row from the three below (Hutchinson and de Hoog, 1985).

        Its entries off the diagonal are doubled, to stand for their mirror images too.
        """
        pivots = self._factor[0]
        steps = np.array([pivots**-2, *(-self._factor[1:] / pivots)]).T
        entries: list[float] = []
        s11 = s12 = s13 = s22 = s23 = s33 = 0.0  # the block of the inverse below this row
        for own, a, b, c in steps[::-1].tolist():
            s01 = a * s11 + b * s12 + c * s13
            s02 = a * s12 + b * s22 + c * s23
            s03 = a * s13 + b * s23 + c * s33
            s00 = own + a * s01 + b * s02 + c * s03
            entries += s00, s01, s02, s03
            s11, s12, s13, s22, s23, s33 = s00, s01, s02, s11, s12, s22
        return np.array(entries).reshape(-1, 4)[::-1].T * _MIRRORED

    @cached_property
    def df(self) -> float:
        """The trace of the matrix that takes y to the fitted values."""
        return float(np.vdot(self._inverse, self._spline.cross_products))

    @cached_property
    def variances(self) -> np.ndarray:
        """Its diagonal, over the weights."""
        basis, total = self._spline.basis, np.zeros(len(self._spline.weights))
        for first, second in _PAIRS:
            entries = self._inverse[second - first, first:][basis.starts]
            total += entries * basis.values[first] * basis.values[second]
        return total
