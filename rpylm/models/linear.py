"""`lm`: the linear model, fitted by least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from rpylm.arguments import refuses_unknown_names
from rpylm.core.storage import KINDS
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.triangle import Triangle
from rpylm.models.fit import RegressionFit
from rpylm.models.partitioned import least_squares
from rpylm.models.regression import LinearRegression
from rpylm.models.responses import has_several_responses
from rpylm.models.summaries import LinearSummary


class LinearFit(RegressionFit, kind="lm"):
    """A fit from `lm`. It prints as R's does; `summary()` has the tests."""

    _regression: LinearRegression
    _cluster_type = "HC1"
    _kind_for_several = "mlm"
    _takes_dask = True

    def __new__(cls, frame: ModelFrame, *arguments: Any, **known: Any) -> Self:
        """Only the evaluated response can tell whether it is really several."""
        if has_several_responses(frame):
            return KINDS[cls._kind_for_several](frame, *arguments, **known)
        return object.__new__(cls)

    def _fit(self, tol: float = TOLERANCE, *, triangle: Triangle | None = None) -> None:
        if not (isinstance(tol, Real) and 0 <= float(tol) < 1):
            raise RpylmError(f"tol must be a small number, such as 1e-7; got {tol!r}.")
        self._regression = least_squares(self._frame, tol, None, triangle)

    def summary(self, correlation: bool = False) -> LinearSummary:
        """R's summary: the table of `coefficients`, `sigma`, `r_squared`, `fstatistic` and more.

        `correlation=True` prints that of the coefficients too.

        >>> round(lm("dist ~ speed", data("cars")).summary().r_squared, 4)
        0.6511
        """
        return LinearSummary(self, correlation)

    def _least_squares_slopes(self, candidates: Sequence[Any]) -> tuple[Design, np.ndarray]:
        return self.spec.design, self._regression.solution.slopes[None]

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
        With several responses, as in "cbind(y1, y2) ~ x", results have a column for each.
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
