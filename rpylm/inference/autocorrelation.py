"""How a series, such as a fit's residuals, correlates with its own past."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rpylm.arguments import choose, refuse_unused, switch, whole_number
from rpylm.core.call import described
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, row_numbers
from rpylm.inference.classical.result import TestResult
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_numbers, round_all
from rpylm.printing.result import Result
from rpylm.probability.distributions import pchisq

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes


@dataclass(repr=False, eq=False)
class Correlogram(Result):
    """The correlation `acf` at each `lag`, from `n_used` values."""

    acf: np.ndarray
    lag: np.ndarray
    n_used: int
    series: str
    is_partial: bool

    def plot(self, **style: Any) -> Axes:
        """Spikes, between the limits that hold 95% of those of independent values.

        >>> acf(data("cars")["dist"], plot=False).plot().get_ylabel()
        'ACF'
        """
        from rpylm.plots.inference import draw_correlogram

        return draw_correlogram(self, style)

    def _tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"lag": self.lag, "acf": self.acf})

    def _lines(self) -> list[str]:
        kind = "Partial autocorrelations" if self.is_partial else "Autocorrelations"
        cells = format_numbers(round_all(self.acf.tolist(), 3))
        table = vector_lines(list(map(str, self.lag)), cells)
        return ["", f"{kind} of series ‘{self.series}’, by lag", "", *table]


def _correlations(x: ArrayLike, most: int | None) -> tuple[np.ndarray, int]:
    """Those from lag 0 to `most`, or as far as the series goes; and its length."""
    values = row_numbers("x", from_python(x))
    if not np.isfinite(values).all() or len(values) < 2 or not np.ptp(values):
        raise RpylmError("x must vary, and have no missing values: dropping them shifts the lags.")
    size, centred = len(values), values - values.mean()
    most = int(10 * np.log10(size)) if most is None else whole_number("The lag", most)
    products = np.array(
        [centred[lag:] @ centred[: size - lag] for lag in range(min(most + 1, size))]
    )
    return products / products[0], size


def _correlogram(
    x: ArrayLike, most: int | None, is_partial: bool, plot: bool, options: dict[str, Any]
) -> Correlogram:
    refuse_unused("here: write lag_max= in full", lag=options.get("lag"))
    values, size = _correlations(x, most)
    lags = np.arange(len(values))
    if is_partial:
        lags, solve = lags[1:], scipy.linalg.solve_toeplitz
        values = np.array([solve(values[:lag], values[1 : lag + 1])[-1] for lag in lags])
    result = Correlogram(values, lags, size, described(x, Caller()), is_partial)
    if switch("plot", plot):
        result.plot(**options)
    else:
        refuse_unused("with plot=False", **options)
    return result


def acf(
    x: ArrayLike,
    lag_max: int | None = None,
    type: str = "correlation",
    *,
    plot: bool = True,
    **options: Any,
) -> Correlogram:
    """Autocorrelations up to `lag_max`, by default 10 log10(n). Other options are for the plot.

    With `type="partial"` it is `pacf`.

    >>> acf(resid(lm("dist ~ speed", data("cars"))), 2, plot=False).acf.round(2).tolist()
    [1.0, 0.16, -0.13]
    """
    is_partial = choose("type", type, ("correlation", "partial")) == "partial"
    return _correlogram(x, lag_max, is_partial, plot, options)


def pacf(
    x: ArrayLike, lag_max: int | None = None, *, plot: bool = True, **options: Any
) -> Correlogram:
    """Partial autocorrelations: the last coefficient of the autoregression of each order.

    The arguments are as for `acf`.

    >>> pacf(resid(lm("dist ~ speed", data("cars"))), 2, plot=False).acf.round(2).tolist()
    [0.16, -0.16]
    """
    return _correlogram(x, lag_max, True, plot, options)


def Box_test(x: ArrayLike, lag: int = 1, type: str = "Box-Pierce", fitdf: int = 0) -> TestResult:
    """The test that the first `lag` autocorrelations are zero. `type` may be "Ljung-Box".

    `fitdf` is taken from the degrees of freedom, for residuals of an autoregression.

    >>> round(Box_test(resid(lm("dist ~ speed", data("cars"))), 3, "Ljung").p_value, 4)
    0.5027
    """
    type, lag = choose("type", type, ("Box-Pierce", "Ljung-Box")), whole_number("lag", lag)
    values, size = _correlations(x, lag)
    if not whole_number("fitdf", fitdf, least=0) < lag < size:
        raise RpylmError(f"lag must be above fitdf, and below the number of values, {size}.")
    weights = 1 if type == "Box-Pierce" else (size + 2) / (size - np.arange(1, lag + 1))
    statistic, df = float(size * (weights * values[1:] ** 2).sum()), lag - fitdf
    method = "Box-Pierce test" if type == "Box-Pierce" else "Box-Ljung test"
    p_value = pchisq(statistic, df, lower_tail=False)
    return TestResult(method, described(x, Caller()), {"X-squared": statistic}, p_value, {"df": df})
