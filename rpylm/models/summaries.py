"""What `summary` returns for a fit: the numbers, and beside them R's text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rpylm.arguments import switch
from rpylm.errors import RpylmError
from rpylm.formula.columns import name_index
from rpylm.formula.frame import ModelFrame
from rpylm.models.data_summary import quartiles
from rpylm.printing.layout import matrix_lines, unique_names, vector_lines
from rpylm.printing.numbers import (
    Number,
    format_general,
    format_number,
    format_numbers,
    format_p_values,
    format_signif,
    zap_small,
)
from rpylm.printing.reports import Report
from rpylm.printing.result import Result
from rpylm.printing.statistics import coefficient_cells, starred_lines
from rpylm.printing.table import TIDY_NAMES
from rpylm.probability.distributions import pf

if TYPE_CHECKING:
    from rpylm.models.fit import RegressionFit
    from rpylm.models.generalised import GeneralisedFit
    from rpylm.models.linear import LinearFit


def residual_lines(
    residuals: np.ndarray, frame: ModelFrame, df_residual: float, zap: bool = False
) -> list[str]:
    """Their quartiles; or all of them, if there are few degrees of freedom."""
    if df_residual <= 5:
        return vector_lines(list(map(str, frame.index)), format_numbers(residuals.tolist(), 4))
    values = zap_small(quartiles(residuals), 5) if zap else quartiles(residuals)
    return vector_lines(["Min", "1Q", "Median", "3Q", "Max"], format_numbers(values, 4))


def correlation_lines(title: str, correlation: pd.DataFrame) -> list[str]:
    """The part below the diagonal."""
    names, values = list(correlation.index), correlation.to_numpy()
    if len(names) < 2:
        return []
    cells = np.char.mod("%5.2f" if values.min() <= -0.005 else "%4.2f", values.round(2) + 0.0)
    below = np.where(np.tri(len(names), k=-1, dtype=bool), cells, "")[1:, :-1]
    columns = dict(zip(unique_names(names), below.T.tolist()))
    return [title, *matrix_lines(names[1:], columns, left=True), ""]


class FitSummary(Result, Report):
    def __init__(self, model: "RegressionFit", correlation: bool = False) -> None:
        self._model, self.call = model, model.call
        self._fit = fit = model._regression
        self._tests = fit.estimates.tests()
        self._shows_correlation = switch("correlation", correlation)
        self.df = (fit.rank, fit.df_residual, fit.design.width)

    @property
    def coefficients(self) -> pd.DataFrame:
        table = np.array(list(self._tests.values())).T[self._fit.solution.kept]
        return pd.DataFrame(
            table, name_index(self._fit.kept_names), name_index(list(self._tests)), copy=False
        )

    coef = coefficients

    def _coef(self) -> pd.DataFrame:
        return self.coefficients

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        table = self._model._tidy(conf_int, conf_level)
        table = table.assign(**{TIDY_NAMES[name]: values for name, values in self._tests.items()})
        return table.iloc[self._fit.solution.kept].reset_index(drop=True)  # no aliased rows

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._shows_correlation)

    @property
    def aliased(self) -> pd.Series:
        return self._model.coefficients.isna()

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        names = self._fit.kept_names
        return pd.DataFrame(
            self._fit.solution.covariance, name_index(names), name_index(names), copy=True
        )

    @property
    def correlation(self) -> pd.DataFrame:
        """Of the coefficients."""
        covariance = self.cov_unscaled
        spreads = np.sqrt(np.diag(covariance))
        return covariance / np.outer(spreads, spreads)

    def _correlation_lines(self) -> list[str]:
        if not self._shows_correlation:
            return []
        return correlation_lines("Correlation of Coefficients:", self.correlation)

    def _notes(self) -> list[str]:
        raise NotImplementedError

    def _cells(self) -> dict[str, list[str]]:
        columns: dict[str, list[Number]] = {k: v.tolist() for k, v in self._tests.items()}
        if self._fit.rank < self._fit.design.width:
            for position in np.flatnonzero(np.isnan(self._fit.estimates.coefficients)):
                for column in columns.values():
                    column[position] = None
        return coefficient_cells(columns)

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        return self._fit.design.names, self._cells(), list(filter(None, self._notes()))

    def _coefficient_lines(self) -> list[str]:
        rank, _, width = self.df
        if not width:
            return ["No Coefficients"]
        title = "Coefficients:"
        if rank < width:
            title += f" ({width - rank} not defined because of singularities)"
        return [title, *starred_lines(self._fit.design.names, self._cells())]


class LinearSummary(FitSummary):
    """R's summary of an `lm`. It has `sigma`, `r_squared`, `adj_r_squared` and the fields below."""

    def __init__(self, model: "LinearFit", correlation: bool = False) -> None:
        super().__init__(model, correlation)
        fit = model._regression
        fit.warn_if_perfect()
        intercept = fit.design.intercept
        effects = fit.solution.effects[intercept:]
        explained, self._model_df = float(effects @ effects), len(effects)
        self.sigma = math.sqrt(fit.dispersion)
        self.r_squared = self.adj_r_squared = 0.0
        self._f_value = math.nan
        if self._model_df:
            self.r_squared = explained / ((explained + fit.deviance) or math.nan)
            df_ratio = (fit.nobs - intercept) / (fit.df_residual or math.nan)
            self.adj_r_squared = 1 - (1 - self.r_squared) * df_ratio
            if fit.dispersion:
                self._f_value = explained / self._model_df / fit.dispersion
            elif explained:
                self._f_value = math.inf

    @property
    def fstatistic(self) -> pd.Series | None:
        values = [self._f_value, self._model_df, self.df[1]]
        return (
            pd.Series(values, name_index(["value", "numdf", "dendf"])) if self._model_df else None
        )

    @property
    def p_value(self) -> float:
        """Of the F test that all slopes are zero."""
        return pf(self._f_value, self._model_df, self.df[1], lower_tail=False)

    @property
    def residuals(self) -> pd.Series:
        return pd.Series(self._fit.residual_values("pearson"), self._fit.frame.index.view())

    def _goodness_of_fit(self) -> dict[str, object]:
        value, df, _ = [math.nan] * 3 if self.fstatistic is None else self.fstatistic
        row = {
            "r.squared": self.r_squared,
            "adj.r.squared": self.adj_r_squared,
            "sigma": self.sigma,
        }
        return row | {"statistic": value, "p.value": self.p_value, "df": df}

    def _glance(self) -> pd.DataFrame:
        counts = {"df.residual": self._fit.df_residual, "nobs": self._fit.nobs}
        return pd.DataFrame([self._goodness_of_fit() | counts])

    def _residual_lines(self) -> list[str]:
        fit, weights = self._fit, self._fit.case_weights
        is_weighted = weights is not None and np.ptp(weights) > 0
        title = "Weighted Residuals:" if is_weighted else "Residuals:"
        if not fit.df_residual:
            return [title, f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!"]
        residuals = fit.residual_values("pearson")
        return [title, *residual_lines(residuals, fit.frame, fit.df_residual, zap=True)]

    def _notes(self) -> list[str]:
        fit = self._fit
        sigma = format_signif(self.sigma, 4)
        notes = [f"Residual standard error: {sigma} on {fit.df_residual} degrees of freedom"]
        notes += fit.frame.omitted_lines()
        if self._model_df:
            plain, adjusted = (format_general(r, 4) for r in (self.r_squared, self.adj_r_squared))
            notes += [
                f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ",
                f"F-statistic: {format_general(self._f_value, 4)} on {self._model_df} and "
                f"{fit.df_residual} DF,  p-value: {format_p_values([self.p_value], 4)[0]}",
            ]
        return notes

    def _lines(self) -> list[str]:
        head = ["", "Call:", repr(self.call), ""]
        if not self._fit.frame.is_partitioned:  # exact quartiles would need all the rows at once
            head += [*self._residual_lines(), ""]
        return [
            *head,
            *self._coefficient_lines(),
            "",
            *self._notes(),
            "",
            *self._correlation_lines(),
        ]


class GeneralisedSummary(FitSummary):
    """R's summary of a `glm`."""

    def __init__(
        self, model: "GeneralisedFit", correlation: bool = False, dispersion: float | None = None
    ) -> None:
        super().__init__(model, correlation)
        fit = model._regression
        self.family = fit.family
        self.dispersion, self._given_dispersion = fit.dispersion, dispersion
        if dispersion is not None:
            if not (isinstance(dispersion, Real) and 0 < float(dispersion) < math.inf):
                raise RpylmError(f"dispersion must be a positive number, not {dispersion!r}.")
            self.dispersion, root = dispersion, fit.solution.inverse * math.sqrt(dispersion)
            self._tests = replace(fit.estimates, root=root, df=math.inf).tests()
        self.iter = model.iter
        self.aic = fit.aic
        self.deviance, self.df_residual = fit.deviance, fit.df_residual
        self.null_deviance, self.df_null = fit.null_deviance, fit.df_null

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._shows_correlation, self._given_dispersion)

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        if conf_int and self._given_dispersion:
            raise RpylmError("Intervals use the fit's own dispersion. Leave out dispersion=.")
        return super()._tidy(conf_int, conf_level)

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return self.cov_unscaled * self.dispersion

    @property
    def deviance_resid(self) -> pd.Series:
        return self._fit.frame.by_row(self._fit.residual_values("deviance"))

    def _notes(self) -> list[str]:
        dispersion = format_number(self.dispersion)
        deviances = format_numbers([self.null_deviance, self.deviance], 5)
        degrees = [str(df).rjust(len(str(self.df_null))) for df in (self.df_null, self.df_residual)]
        return [
            f"(Dispersion parameter for {self.family.name} family taken to be {dispersion})",
            "",
            *(
                f"{name} deviance: {deviance}  on {df}  degrees of freedom"
                for name, deviance, df in zip(("    Null", "Residual"), deviances, degrees)
            ),
            *self._fit.frame.omitted_lines(),
            f"AIC: {format_number(None if math.isnan(self.aic) else self.aic, 5)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
        ]

    def _lines(self) -> list[str]:
        head = ["", "Call:", repr(self.call), ""]
        return [
            *head,
            *self._coefficient_lines(),
            "",
            *self._notes(),
            "",
            *self._correlation_lines(),
        ]
