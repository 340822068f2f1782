"""Leverage and leave-one-out diagnostics, in blocks of rows: nothing here is n by n."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, switch
from rpylm.core.call import Call
from rpylm.errors import RpylmError
from rpylm.models.fit import RegressionFit, regression_of, with_residuals
from rpylm.models.regression import Regression
from rpylm.printing.layout import matrix_lines, rows_to_print, unique_names
from rpylm.printing.numbers import format_numbers
from rpylm.printing.result import Result
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table
from rpylm.probability.distributions import qf, two_sided_p


def _defined(values: np.ndarray) -> np.ndarray:
    """As in R, a measure that divides by an error of zero is NaN."""
    values[np.isinf(values)] = np.nan
    return values


class Influence:
    """Per-row arrays. A row of leverage 1 can't be left out, so its measures are NaN."""

    _below_zero = 0.0  # for a sum of squares that falls below zero, as here only rounding can

    def __init__(self, fit: Regression) -> None:
        self.fit, self.hat = fit, fit.leverages
        self.slack = 1 - self.hat
        if np.count_nonzero(self.slack) < len(self.slack):
            self.slack[self.slack == 0] = np.nan
        self.residuals = fit.residual_values("deviance")

    @cached_property
    def pearson(self) -> np.ndarray:
        return self.residuals

    @cached_property
    def sigma(self) -> np.ndarray:
        """The residual standard error without each row."""
        if self.fit.df_residual < 2:
            return np.full(len(self.hat), np.nan)
        left = self.fit.deviance - np.fmax(self.residuals * self.residuals / self.slack, 0.0)
        left[left < 0] = self._below_zero
        return np.sqrt(left / (self.fit.df_residual - 1))

    def standardised(self, pearson: bool = False) -> np.ndarray:
        residuals = self.pearson if pearson else self.residuals
        return residuals / np.sqrt(self.fit.dispersion * self.slack)

    def studentised(self) -> np.ndarray:
        """Infinite for a row without which the fit would be perfect."""
        return self.residuals / (self.sigma * np.sqrt(self.slack))

    def cooks(self) -> np.ndarray:
        return (self.pearson / self.slack) ** 2 * self.hat / (self.fit.dispersion * self.fit.rank)

    def dffits(self) -> np.ndarray:
        return _defined(self.residuals * np.sqrt(self.hat) / (self.sigma * self.slack))

    def covratio(self) -> np.ndarray:
        df = self.fit.df_residual
        studentised = _defined(self.residuals / (self.sigma * np.sqrt(self.slack)))
        return 1 / (self.slack * ((df - 1 + studentised**2) / df) ** self.fit.rank)

    def dfbeta(self, scaled: bool = False) -> np.ndarray:
        fit, inverse = self.fit, self.fit.solution.inverse
        pull = np.where(self.hat < 1, self.residuals / self.slack, 0)
        if scaled:
            pull = _defined(pull / self.sigma)
            inverse = inverse / np.linalg.norm(inverse, axis=1)[:, None]
        changes = np.empty((fit.rank, fit.frame.size))
        for rows, orthonormal in fit.orthonormal_blocks():
            np.multiply(inverse @ orthonormal, pull[rows], out=changes[:, rows])
        return changes.T


class _OneStepInfluence(Influence):
    """Approximations from the last step of reweighting (Williams, Applied Statistics 36, 1987)."""

    _below_zero = np.nan

    @cached_property
    def pearson(self) -> np.ndarray:
        return self.fit.residual_values("pearson")

    def studentised(self) -> np.ndarray:
        size = np.sqrt(self.residuals**2 + self.hat * self.pearson**2 / self.slack)
        signed = np.copysign(size, self.residuals)
        return signed if self.fit.family.has_unit_residuals else signed / self.sigma


def influence_of(fit: Regression) -> Influence:
    return {"Variance": Influence, "Deviance": _OneStepInfluence}[fit.analysis](fit)


def _labelled(fit: Regression, values: np.ndarray, columns: Sequence[str] | None = None) -> Any:
    """A Series, or a DataFrame if there are columns. As in R, rows of zero weight are left out."""
    weights = fit.case_weights
    used = None if weights is None or weights.all() else weights > 0
    return fit.frame.by_row(values, columns, used)


def _measure(fit: RegressionFit, name: str, compute: Callable[[Influence], np.ndarray]) -> Any:
    solved = regression_of(fit, name)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = compute(influence_of(solved))
    return _labelled(solved, values, solved.kept_names if values.ndim == 2 else None)


def hatvalues(fit: RegressionFit) -> pd.Series:
    """Leverages: the diagonal of the hat matrix.

    >>> print(round(hatvalues(lm("dist ~ speed", data("cars"))).sum(), 6))
    2.0
    """
    solved = regression_of(fit, "hatvalues")
    values = _labelled(solved, solved.leverages.copy())
    return values.fillna(0) if solved.frame.recipe.na_action == "exclude" else values


@dataclass(repr=False)
class RowInfluence(Result):
    """For each row: its leverage, the change in the coefficients and the sigma without it, and its
    weighted (for a glm, deviance) residual."""

    hat: pd.Series
    coefficients: pd.DataFrame | None
    sigma: pd.Series
    wt_res: pd.Series

    def _lines(self) -> list[str]:
        parts = {name: value for name, value in vars(self).items() if value is not None}
        return [f"${name.replace('_', '.')}\n{value}\n" for name, value in parts.items()]


def lm_influence(fit: RegressionFit, do_coef: bool = True) -> RowInfluence:
    """What the measures of influence are made from: `hat`, `coefficients`, `sigma` and `wt_res`.

    `do_coef=False` leaves out the coefficients.

    >>> lm_influence(lm("dist ~ speed", data("cars"))).sigma[:2].round(2).tolist()
    [15.53, 15.43]
    """
    sigma = _measure(fit, "lm_influence", lambda each: each.sigma)
    residuals = _measure(fit, "lm_influence", lambda each: each.residuals)
    changes = dfbeta(fit) if switch("do_coef", do_coef) else None
    if fit._frame.recipe.na_action == "exclude":  # leaving out an unused row changes nothing
        sigma[residuals.isna()] = np.sqrt(fit.deviance / (fit.df_residual or np.nan))
        changes = None if changes is None else changes.fillna(0)
    return RowInfluence(hatvalues(fit), changes, sigma, residuals)


def rstandard(fit: RegressionFit, type: str = "deviance") -> pd.Series:
    """Residuals scaled to variance 1. `type` may also be "pearson", or "predictive" (left out).

    >>> rstandard(lm("dist ~ speed", data("cars")))[:2].round(3).tolist()
    [0.266, 0.819]
    """
    kind = choose("type", type, ("deviance", "sd.1", "pearson", "predictive"))
    if kind == "predictive":
        return _measure(fit, "rstandard", lambda each: each.residuals / each.slack)
    return _measure(fit, "rstandard", lambda each: each.standardised(kind == "pearson"))


def rstudent(fit: RegressionFit) -> pd.Series:
    """Residuals scaled by the error variance estimated without their own row.

    >>> rstudent(lm("dist ~ speed", data("cars")))[:2].round(3).tolist()
    [0.263, 0.816]
    """
    return _measure(fit, "rstudent", lambda each: _defined(each.studentised()))


def cooks_distance(fit: RegressionFit) -> pd.Series:
    """How far all the coefficients move when each row is left out.

    >>> cooks_distance(lm("mpg ~ wt", data("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return _measure(fit, "cooks_distance", Influence.cooks)


def dffits(fit: RegressionFit) -> pd.Series:
    """How far each row's fitted value moves when it is left out, in standard errors.

    >>> dffits(lm("mpg ~ wt", data("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return _measure(fit, "dffits", Influence.dffits)


def covratio(fit: RegressionFit) -> pd.Series:
    """The determinant of the coefficients' covariance without each row, relative to with it.

    >>> covratio(lm("dist ~ speed", data("cars")))[:2].round(3).tolist()
    [1.175, 1.146]
    """
    return _measure(fit, "covratio", Influence.covratio)


def dfbeta(fit: RegressionFit) -> pd.DataFrame:
    """How much each row adds to each coefficient.

    >>> dfbeta(lm("dist ~ speed", data("cars"))).shape
    (50, 2)
    """
    return _measure(fit, "dfbeta", Influence.dfbeta)


def dfbetas(fit: RegressionFit) -> pd.DataFrame:
    """`dfbeta` in standard errors.

    >>> dfbetas(lm("mpg ~ wt", data("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    return _measure(fit, "dfbetas", lambda each: each.dfbeta(scaled=True))


def press(fit: RegressionFit) -> float:
    """The sum of squared leave-one-out errors. Infinite if a row has leverage 1.

    >>> round(press(lm("mpg ~ wt + hp", data("mtcars"))), 2)
    246.51
    """
    influence = influence_of(regression_of(fit, "press"))
    errors = influence.residuals / influence.slack
    return float(np.nan_to_num(errors @ errors, nan=np.inf))


@lru_cache(maxsize=1024)
def _abbreviated(name: str, length: int) -> str:
    """Drop from the right: lower-case vowels, then lower case, then anything but a word's start."""
    for droppable in ("[aeiou]", "[a-z]", r"\S"):
        for match in reversed(list(re.finditer(rf"(?<=\S){droppable}", name))):
            if len(name.replace(" ", "")) > length:
                name = name[: match.start()] + name[match.end() :]
    return name.replace(" ", "") if len(name) > length else name


def _short_names(names: list[str]) -> list[str]:
    names = ["1_" if name == "(Intercept)" else name for name in names]
    short = {name: _abbreviated(name, 4) for name in names}
    for length in range(5, max(map(len, names), default=0) + 1):
        uses = Counter(short.values())
        short |= {name: _abbreviated(name, length) for name in short if uses[short[name]] > 1}
    return [short[name] for name in names]


class InfluenceMeasures(Result):
    def __init__(self, fit: Regression, call: Call) -> None:
        if not fit.df_residual:
            raise RpylmError(
                "The model has no residual degrees of freedom, so no row can be left out."
            )
        each = influence_of(fit)
        with np.errstate(divide="ignore", invalid="ignore"):
            table = np.vstack(
                [each.dfbeta(scaled=True).T, each.dffits(), each.covratio(), each.cooks(), each.hat]
            )
        names = [f"dfb.{name}" for name in _short_names(fit.kept_names)]
        self.call, self._counts = call, (fit.rank, np.count_nonzero(each.hat))
        self.infmat: pd.DataFrame = _labelled(
            fit, table.T, [*names, "dffit", "cov.r", "cook.d", "hat"]
        )

    @property
    def is_inf(self) -> pd.DataFrame:
        count, rows = self._counts
        share = count / (rows - count)
        median_f = qf(0.5, count, rows - count)
        limits = [1.0] * count + [3 * share**0.5, 3 * share, median_f, 3 * count / rows]
        no_influence = np.where(self.infmat.columns == "cov.r", 1, 0)
        return abs(self.infmat - no_influence) > limits

    def _lines(self) -> list[str]:
        shown, closing = rows_to_print(len(self.infmat), self.infmat.shape[1] + 1)
        head = self.infmat.iloc[:shown]
        # R prints a data frame, whose names are distinct and have dots for punctuation.
        names = unique_names(re.sub(r"\W", ".", name) for name in head.columns)
        columns = head.to_numpy().T.tolist()
        cells = {name: format_numbers(column, 3) for name, column in zip(names, columns)}
        cells["inf"] = ["*" if flag else " " for flag in self.is_inf.iloc[:shown].any(axis=1)]
        table = matrix_lines(list(map(str, head.index)), cells)
        return ["Influence measures of", f"\t {self.call} :", "", *table, *closing]

    def summary(self) -> Table:
        """The rows that are past one of R's limits.

        >>> influence_measures(lm("dist ~ speed", data("cars"))).summary().index.tolist()
        [0, 1, 22, 48, 49]
        """
        flagged = self.infmat[self.is_inf.any(axis=1).to_numpy()].round(2)
        columns = dict(zip(unique_names(flagged.columns), flagged.to_numpy().T.tolist()))
        heading = ["Potentially influential observations of", f"\t {self.call} :", ""]
        return Table(flagged.index.tolist(), columns, heading, style=plain_cells)


def influence_measures(fit: RegressionFit) -> InfluenceMeasures:
    """All the measures in one table, `infmat`, with `is_inf` flagging those past R's limits.

    >>> influence_measures(lm("dist ~ speed", data("cars"))).infmat.columns.tolist()
    ['dfb.1_', 'dfb.sped', 'dffit', 'cov.r', 'cook.d', 'hat']
    """
    return InfluenceMeasures(with_residuals(fit, "influence_measures"), fit.call)


def outlierTest(fit: RegressionFit, cutoff: float = 0.05, n_max: float = 10) -> Table:
    """Bonferroni tests of the largest studentised residuals.

    Lists at most `n_max` rows whose adjusted p-value is within `cutoff`, or else the most extreme.

    >>> outlierTest(lm("mpg ~ wt + hp", data("mtcars"))).index.tolist()
    ['Toyota Corolla']
    """
    if not (cutoff >= 0 and n_max >= 1):
        raise RpylmError("outlierTest() needs a cutoff of 0 or more, and an n_max of 1 or more.")
    labelled = _measure(fit, "outlierTest", lambda each: each.studentised())
    values = labelled.to_numpy()
    count = int(np.count_nonzero(~np.isnan(values)))
    if not count:
        raise RpylmError("The model has too few residual degrees of freedom to test for outliers.")
    most = int(min(n_max, count))
    sizes = np.nan_to_num(abs(values), nan=-1)
    order = np.flatnonzero(sizes >= np.sort(sizes)[-most])
    order = order[np.argsort(-sizes[order], kind="stable")][:most]
    df = fit.df_residual - 1 if fit.estimates().is_exact else np.inf
    p_values = two_sided_p(values[order], df)
    shown = int((p_values * count <= cutoff).sum())
    heading = []
    if not shown:
        heading.append(f"No Studentized residuals with Bonferroni p < {cutoff:g}")
        heading.append("Largest |rstudent|:")
        shown = 1
    order, p_values = order[:shown], p_values[:shown]
    columns = {
        "rstudent": values[order].tolist(),
        "unadjusted p-value": [float(f"{p:.5g}") for p in p_values],
        "Bonferroni p": [float(f"{p:.5g}") if p <= 1 else None for p in p_values * count],
    }
    return Table(labelled.index[order].tolist(), columns, heading, style=plain_cells)
