"""What a fit from `nls` prints: itself, its summary, and its comparison with others."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rpylm.models.summaries import correlation_lines
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_number, format_numbers, format_signif
from rpylm.printing.reports import Report
from rpylm.printing.result import Result
from rpylm.printing.statistics import Columns, coefficient_cells, starred_lines
from rpylm.printing.table import listed
from rpylm.probability.distributions import pf

if TYPE_CHECKING:
    from rpylm.models.nonlinear import NonlinearFit


def _search_lines(fit: "NonlinearFit") -> list[str]:
    return [
        f"Number of iterations {'to convergence' if fit.converged else 'till stop'}: {fit.iter} ",
        f"Achieved convergence tolerance: {format_number(fit._solved.offset, 4)}",
    ]


def fit_lines(fit: "NonlinearFit") -> list[str]:
    estimates, weights = fit.estimates(), fit._weights()
    weighted = "weighted " if weights is not None and np.ptp(weights) > 0 else ""
    return [
        "Nonlinear regression model",
        "  model: " + repr(fit.spec.formula).replace("\n", ""),
        f"   data: {fit.call.arguments.get('data', 'parent.frame()')}",
        *vector_lines(estimates.names, format_numbers(estimates.coefficients.tolist(), 4)),
        f" {weighted}residual sum-of-squares: {format_number(fit.deviance, 4)}",
        "",
        *_search_lines(fit),
    ]


class NonlinearSummary(Result, Report):
    """R's summary of an `nls`. `df` counts the parameters, then the residual degrees of freedom."""

    def __init__(self, fit: "NonlinearFit", correlation: bool) -> None:
        self._fit, self._shows_correlation = fit, correlation
        self.call, self.formula, self.sigma = fit.call, fit.spec.formula, fit._sigma()
        self.df = (fit.rank, fit.df_residual)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._fit, self._shows_correlation)

    @property
    def coefficients(self) -> pd.DataFrame:
        estimates = self._fit.estimates()
        return pd.DataFrame(estimates.tests(), list(estimates.names), copy=True)

    coef = parameters = coefficients

    def _coef(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def residuals(self) -> pd.Series:
        """Times the roots of the weights."""
        return self._fit._per_row(self._fit._residual_values("pearson"))

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        return self._fit._unscaled.covariance_table()

    @property
    def correlation(self) -> pd.DataFrame:
        """Of the parameters."""
        errors = self._fit._unscaled.errors
        return self.cov_unscaled / np.outer(errors, errors)

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        estimates, sigma = self._fit.estimates(), format_signif(self.sigma, 4)
        cells = coefficient_cells({k: values.tolist() for k, values in estimates.tests().items()})
        note = f"Residual standard error: {sigma} on {self.df[1]} degrees of freedom"
        return estimates.names, cells, [note]

    def _lines(self) -> list[str]:
        names, cells, notes = self.report_cells()
        lines = ["", f"Formula: {self.formula!r}", "", "Parameters:", *starred_lines(names, cells)]
        lines += ["", *notes, ""]
        if self._shows_correlation:
            lines += correlation_lines("Correlation of Parameter Estimates:", self.correlation)
        return [*lines, *_search_lines(self._fit), *self._fit._frame.omitted_lines(), ""]


def comparison(fits: Sequence["NonlinearFit"]) -> Columns:
    """Each fit against the one before, with the variance from the larger of those two."""
    residual_df, rss = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    df, fall = -np.diff(residual_df), -np.diff(rss)
    larger = np.arange(len(df)) + (df > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = np.where(df == 0, np.nan, fall / df / (rss / residual_df)[larger])
    p_values = pf(statistics, abs(df), residual_df[larger], lower_tail=False)
    changes = {"Df": df, "Sum Sq": fall, "F value": statistics, "Pr(>F)": p_values}
    columns = {"Res.Df": residual_df, "Res.Sum Sq": rss}
    columns |= {name: np.append(np.nan, values) for name, values in changes.items()}
    return listed(columns)
