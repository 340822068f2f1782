"""Tests of a model's assumptions, and the Box-Cox profile."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
import scipy

from rpylm.errors import RpylmError, choose
from rpylm.formula.columns import from_python, name_index
from rpylm.formula.data import is_table
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, row_numbers
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula, as_formula
from rpylm.inference.arguments import one_of
from rpylm.inference.scopes import widened
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.distributions import pchisq, pnorm
from rpylm.models.fit import Fit, require_residuals
from rpylm.models.linear import LinearFit, design_factor, lm
from rpylm.models.updating import update
from rpylm.printing.numbers import format_number, format_p_values
from rpylm.printing.result import Result

_EXACT_DURBIN_WATSON_BELOW = 100
Model = LinearFit | str | Formula


@dataclass(repr=False)
class TestResult(Result):
    """R's `htest`."""

    __test__ = False
    method: str
    data_name: str
    _statistic: dict[str, float]
    p_value: float
    _parameter: dict[str, float] = field(default_factory=dict)
    alternative: str = ""

    @property
    def statistic(self) -> pd.Series:
        return pd.Series(list(self._statistic.values()), name_index(list(self._statistic)))

    @property
    def parameter(self) -> pd.Series:
        return pd.Series(self._parameter, dtype=float)

    def tidy(self) -> pd.DataFrame:
        row: dict[str, float | str] = {"statistic": self.statistic.iloc[0], "p.value": self.p_value}
        if self._parameter:
            row["parameter"] = self.parameter.iloc[0]
        row["method"] = self.method
        if self.alternative:
            row["alternative"] = self.alternative
        return pd.DataFrame([row])

    glance = tidy

    def lines(self) -> list[str]:
        parts = [
            f"{k} = {format_number(v, 5)}" for k, v in (self._statistic | self._parameter).items()
        ]
        p_value = format_p_values([self.p_value], 4)[0]
        parts.append(f"p-value {p_value}" if "<" in p_value else f"p-value = {p_value}")
        alternative = [f"alternative hypothesis: {self.alternative}"] if self.alternative else []
        return [
            "",
            f"\t{self.method}",
            "",
            f"data:  {self.data_name}",
            ", ".join(parts),
            *alternative,
            "",
        ]


def linear_fit(model: Model, data: Any, function: str) -> tuple[LinearFit, str]:
    """These checks take a linear fit, or a formula and data. Also returns what to call it."""
    if data is not None and not is_table(data):
        raise RpylmError(f"{function}() takes a DataFrame as its data. Name its other arguments.")
    if isinstance(model, str | Formula):
        fit, name = lm(model, data), as_formula(model).text
    elif isinstance(model, LinearFit):
        name = Caller().name_of(model) or repr(model.call).replace("formula = ", "", 1)
        fit = model if data is None else update(model, data=data)  # data may add variables
        if fit is not model and not _same_fit(fit, model):
            raise RpylmError(
                f"{function}() was given other data than the model was fitted to. Leave data= "
                "out to check this fit, or pass update(fit, data=...) to check a new one."
            )
    else:
        raise RpylmError(f"{function}() needs a fit from lm(), or a formula and data.")
    require_residuals(fit, function)
    return fit, name


def _same_fit(one: LinearFit, two: LinearFit) -> bool:
    return np.array_equal(one.observed, two.observed) and math.isclose(one.deviance, two.deviance)


def bptest(
    fit: Model, varformula: str | Formula | None = None, studentize: bool = True, data: Any = None
) -> TestResult:
    """Breusch and Pagan's test that the error variance doesn't depend on the predictors.

    `varformula`, such as "~ x + I(x^2)", names other variables for it to depend on. A weighted fit
    is tested on its weighted residuals, which shows whether the weights evened the variance out.

    >>> round(bptest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.073
    """
    if is_table(varformula):
        varformula, data = None, one_of(varformula=varformula, data=data)
    if not isinstance(studentize, int | np.bool_):
        raise RpylmError("studentize must be True or False. Pass the data as data=.")
    fit, name = linear_fit(fit, data, "bptest")
    frame, design = fit.frame, fit.design
    if varformula is not None:
        other = frame.formula.updated(Formula(None, as_formula(varformula).right))
        fit, frame = cast(tuple[LinearFit, ModelFrame], widened(fit, other))
        design = Design(frame.with_formula(other))
    variance = fit.deviance / fit.nobs
    excess = fit.residual_values("pearson") ** 2 - variance
    counted = None  # every row counts alike, apart from those of zero weight
    if frame.weights is not None:
        counted = np.sign(frame.weights)
        excess[counted == 0] = 0
    factor = design_factor(design, replace(frame, weights=counted, offset=None), excess)
    auxiliary = LeastSquares(factor, design.intercept)
    if auxiliary.rank < 2:
        raise RpylmError("bptest() needs an intercept and at least one predictor for the variance.")
    spread = float(excess @ excess) / fit.nobs if studentize else 2 * variance**2
    statistic = float(auxiliary.effects @ auxiliary.effects) / (spread or math.nan)
    df = auxiliary.rank - 1
    method = "studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    return TestResult(
        method, name, {"BP": statistic}, pchisq(statistic, df, lower_tail=False), {"df": df}
    )


def _chance_negative(weights: np.ndarray) -> float:
    """P(a weighted sum of chi-squared variables < 0), by inverting its moment generating function.

    The path of integration passes the saddlepoint, which keeps tiny probabilities accurate.
    """
    if weights.min() >= 0 or weights.max() <= 0:
        return float(weights.min() < 0)
    tilts = np.linspace(0.02, 0.98, 25) / (2 * weights.min())
    log_heights = -np.log1p(-2 * np.outer(tilts, weights)).sum(axis=1) / 2 - np.log(-tilts)
    tilt = tilts[log_heights.argmin()]
    width = (2 * ((weights / (1 - 2 * tilt * weights)) ** 2).sum() + tilt**-2) ** -0.5
    steps = np.arange(0, 3 + 60 / len(weights), 0.125)
    points = tilt + 1j * width * np.sinh(steps)
    real = 1 - 2 * tilt * weights
    imaginary = -2 * np.outer(points.imag, weights)
    log_size = -np.log(real**2 + imaginary**2).sum(axis=1) / 4
    angle = -np.arctan(imaginary / real).sum(axis=1) / 2
    heights = (np.exp(log_size + 1j * angle) / -points).real * width * np.cosh(steps)
    return float(np.clip((heights.sum() - heights[0] / 2) * 0.125 / np.pi, 0, 1))


def _durbin_watson_moments(basis: np.ndarray, df: int) -> tuple[float, float]:
    """The statistic's mean and standard deviation (Durbin and Watson, Biometrika 58, 1971)."""
    rows, steps = basis.shape[1], np.diff(basis)
    inner, bends = steps @ steps.T, np.diff(steps)
    total = 2 * (rows - 1) - np.trace(inner)
    bent = np.vdot(bends, bends) + (steps[:, [0, -1]] ** 2).sum()
    square = 2 * (3 * rows - 4) - 2 * bent + np.vdot(inner, inner)
    return total / df, math.sqrt(2 * (square - total**2 / df) / (df * (df + 2)))


def dwtest(
    fit: Model, data: Any = None, alternative: str = "greater", *, exact: bool | None = None
) -> TestResult:
    """Durbin and Watson's test for autocorrelated errors: exact below 100 rows, else approximate.

    >>> round(dwtest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.0952
    """
    fit, name = linear_fit(fit, data, "dwtest")
    alternative = choose(
        "alternative", str(alternative).replace("_", "."), ("greater", "two.sided", "less")
    )
    if fit.case_weights is not None and np.ptp(fit.case_weights):
        raise RpylmError("dwtest() doesn't apply to a weighted fit.")
    rows, df = fit.frame.size, fit.df_residual
    if df < 2 or (exact and rows > 2000):
        raise RpylmError(
            "dwtest() needs 2 residual degrees of freedom, and at most 2,000 rows if exact."
        )
    residuals = fit.residual_values("response")
    statistic = float((np.diff(residuals) ** 2).sum() / (residuals @ residuals))
    basis = np.concatenate([block for _, block in fit.orthonormal_blocks()], axis=1)
    if exact is None:
        exact = rows < _EXACT_DURBIN_WATSON_BELOW
    if exact:
        steps = np.diff(np.eye(rows) - basis.T @ basis)
        below = _chance_negative(np.linalg.eigvalsh(steps @ steps.T)[-df:] - statistic)
        above = 1 - below
    else:
        mean, spread = _durbin_watson_moments(basis, df)
        below, above = (pnorm(statistic, mean, spread, lower_tail=tail) for tail in (True, False))
    p_value, words = {
        "greater": (below, "greater than"),
        "less": (above, "less than"),
        "two.sided": (2 * min(below, above), "not"),
    }[alternative]
    return TestResult(
        "Durbin-Watson test",
        name,
        {"DW": statistic},
        p_value,
        {},
        f"true autocorrelation is {words} 0",
    )


def shapiro_test(x: Any) -> TestResult:
    """Shapiro and Wilk's test of normality, for 3 to 5,000 values.

    >>> round(shapiro_test(residuals(lm("dist ~ speed", data("cars")))).p_value, 4)
    0.0215
    """
    values = row_numbers("x", from_python(x))
    values = values[~np.isnan(values)]
    if not 3 <= len(values) <= 5000 or not 0 < np.ptp(values) < np.inf:
        raise RpylmError(
            f"shapiro_test() needs 3 to 5,000 finite values that vary; got {len(values)}."
        )
    statistic, p_value = scipy.stats.shapiro(values)
    return TestResult(
        "Shapiro-Wilk normality test", Caller().describe(x), {"W": float(statistic)}, float(p_value)
    )


@dataclass(repr=False)
class BoxCoxProfile(Result):
    """The log-likelihood `y` at each power `x`."""

    x: np.ndarray
    y: np.ndarray

    @property
    def best(self) -> float:
        return float(self.x[self.y.argmax()])

    def lines(self) -> list[str]:
        return [
            f"Box-Cox profile over {len(self.x)} powers; the best is {format_number(self.best, 3)}"
        ]


def box_cox_profile(fit: Fit, powers: np.ndarray) -> BoxCoxProfile:
    used = fit.frame.weights_or_ones() > 0
    if (lowest := fit.observed[used].min()) <= 0:
        raise RpylmError(
            f"Box-Cox needs a positive response, "
            f"but {fit.frame.formula.response} falls to {lowest:g}."
        )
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
