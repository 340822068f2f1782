"""`lm` and `aov`: the linear model, fitted by least squares."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names
from rpylm.core.call import Call
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.models.fit import RegressionFit
from rpylm.models.regression import LinearRegression
from rpylm.models.summaries import LinearSummary
from rpylm.printing.layout import matrix_lines, unique_names
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.statistics import Columns, statistic_cells
from rpylm.printing.table import Table


class LinearFit(RegressionFit, kind="lm"):
    """A fit from `lm`. It prints as R's does; `summary()` has the tests."""

    _regression: LinearRegression

    def _fit(
        self, tol: float = TOLERANCE, *, path: Mapping[str, Sequence[Any]] | None = None
    ) -> None:
        if not (isinstance(tol, Real) and 0 <= float(tol) < 1):
            raise RpylmError(f"tol must be a small number, such as 1e-7; got {tol!r}.")
        self._regression, self._moves = LinearRegression(self._frame, tol), path

    def summary(self) -> LinearSummary:
        """R's summary: the table of `coefficients`, `sigma`, `r_squared`, `fstatistic` and more.

        >>> round(lm("dist ~ speed", data("cars")).summary().r_squared, 4)
        0.6511
        """
        return LinearSummary(self)

    def _statistics(self) -> dict[str, object]:
        return LinearSummary(self)._goodness_of_fit() | super()._statistics()

    def _lines(self) -> list[str]:
        return ["", "Call:", repr(self.call), "", *self._coefficient_lines(), ""]


@refuses_unknown_names
def lm(
    formula: str | Formula,
    data: Data | None = None,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str = "omit",
    *,
    contrasts: Mapping[str, object] | None = None,
    offset: PerRow | None = None,
    tol: float = TOLERANCE,
    env: Env | None = None,
) -> LinearFit:
    """Fit a linear model by least squares.

    Parameters
    ----------
    formula
        R's formula in quotes: "y ~ x + z". Text and categorical columns become factors. `a:b` is an
        interaction, `a * b` is `a + b + a:b`, `.` is every other column, and `- 1` removes the
        intercept. Transform inside it, as in "log(y) ~ I(x^2) + poly(z, 2) + factor(g)".
    data
        A DataFrame, or a dict of columns. A name that is no column is one of your variables.
    subset, weights, offset
        Text to evaluate in the data, such as subset="x > 3", or an array. A subset may also be
        row positions, counted from 0.
    na_action
        For rows with a missing value: "omit", "exclude" (omit, and show NaN for them) or "fail".
    contrasts
        Codings by factor, such as dict(g="contr.sum"). By default the first level is the baseline.
    tol
        A column that earlier ones explain to within this is aliased, and its coefficient is NaN.
    env
        Values for names in the formula that aren't columns, such as dict(k=3).

    Returns
    -------
    A fit with the fields `coefficients`, `fitted_values`, `residuals`, `df_residual` and more. Next
    try `fit.summary()`, `fit.predict(newdata)`, `fit.confint()`, `fit.anova()`, `fit.plot()`,
    `fit.update(". ~ . + w")` or `fit.step()`. Each is a function too, as in `summary(fit)`.

    Examples
    --------
    >>> fit = lm("mpg ~ wt + factor(am)", data=data("mtcars"))
    >>> fit.coefficients.round(3).to_dict()
    {'(Intercept)': 37.322, 'wt': -5.353, 'factor(am)1': -0.024}
    >>> round(fit.summary().r_squared, 3)
    0.753
    >>> fit.predict({"wt": 3, "am": 1}, interval="confidence").round(1)
        fit   lwr   upr
    0  21.2  19.2  23.2
    """
    return LinearFit._from_call(lm, locals())


def _summary_cells(columns: Columns) -> dict[str, list[str]]:
    return statistic_cells(columns, 4, "", tests=["F value"], zapped=["Sum Sq", "Mean Sq"])


class AnovaFit(LinearFit, kind="aov"):
    """A linear fit that prints and summarises by term."""

    def summary(self) -> Table:  # type: ignore[override]
        """The analysis of variance, with each term after those before it.

        >>> aov("weight ~ group", data("PlantGrowth")).summary()["Df"].to_dict()
        {'group': 2.0, 'Residuals': 27.0}
        """
        rows, columns = self._regression.sequential_squares()
        if not self.df_residual:
            rows, columns = rows[:-1], {k: columns[k][:-1] for k in ("Df", "Sum Sq", "Mean Sq")}
        footing = list(filter(None, [self._frame.omitted_note()]))
        return Table(rows, columns, footing=footing, style=_summary_cells, label_width=11)

    def _tidy(self) -> pd.DataFrame:  # type: ignore[override]
        return self.summary()._tidy()

    def _glance(self) -> pd.DataFrame:
        return super()._glance()[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]

    def _lines(self) -> list[str]:
        table, design = self.summary(), self.spec.design
        squares = format_numbers(zap_small(table.numbers["Sum Sq"], 7))
        cells = dict(zip(unique_names(table.rows), zip(squares, map(str, table.numbers["Df"]))))
        lines = ["Call:", f"   {self.call}", "", "Terms:"]
        lines += [*matrix_lines(["Sum of Squares", "Deg. of Freedom"], cells), ""]
        if self.df_residual:
            lines.append(f"Residual standard error: {format_number(self._sigma())}")
        if self.rank < design.width:
            lines.append(f"{design.width - self.rank} out of {design.width} effects not estimable")
        if design.terms:
            sizes = abs(self._regression.solution.triangle)
            balanced = sizes.sum() <= np.trace(sizes) * (1 + 1.5e-8)
            lines.append(f"Estimated effects {'are balanced' if balanced else 'may be unbalanced'}")
        return [*lines, *table.footing]


@refuses_unknown_names
def aov(
    formula: str | Formula | LinearFit,
    data: Data | None = None,
    *,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str | None = None,
    contrasts: Mapping[str, object] | None = None,
    offset: PerRow | None = None,
    env: Env | None = None,
) -> AnovaFit:
    """`lm`, shown as an analysis of variance. The arguments are `lm`'s.

    A fit from `lm` may stand for the formula; any other arguments then replace its own.

    >>> summary(aov("weight ~ group", data("PlantGrowth")))["Df"].to_dict()
    {'group': 2.0, 'Residuals': 27.0}
    """
    arguments = dict(locals())
    if not isinstance(formula, LinearFit):
        return AnovaFit._from_call(aov, arguments)
    changes = {k: v for k, v in arguments.items() if v is not None and k != "formula"}
    fit = formula.update(**changes) if changes else formula
    return AnovaFit(fit._frame, Call("aov", fit.call.arguments), fit._options)
