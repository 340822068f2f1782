"""Tests of a model's assumptions."""

from __future__ import annotations

import math
from typing import cast

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rpylm.arguments import choose, one_of, refuse_unused, whole_number
from rpylm.core.call import described
from rpylm.core.model import require
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, row_numbers
from rpylm.formula.data import Data, is_table
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.inference.classical.result import TestResult
from rpylm.inference.classical.samples import finite_number
from rpylm.inference.row_keys import Keys, row_order
from rpylm.inference.scopes import widened
from rpylm.models.fit import with_residuals
from rpylm.models.linear import LinearFit, lm
from rpylm.models.regression import LinearRegression
from rpylm.printing.numbers import format_number, format_p_values
from rpylm.probability.distributions import pchisq, pf, pnorm

_EXACT_DURBIN_WATSON_BELOW = 100
Linear = LinearFit | str | Formula


def linear_fit(
    model: Linear, data: Data | None, function: str, env: Env | None
) -> tuple[LinearRegression, str]:
    """These checks take a linear fit, or a formula and data. Also returns what to call it."""
    if data is not None and not is_table(data):
        raise RpylmError(f"{function}() takes a DataFrame as its data. Name its other arguments.")
    if isinstance(model, str | Formula):
        fit, name = lm(model, data, env=env), as_formula(model).text
    else:
        refuse_unused("with a fit, which knows its names", env=env)
        fit = require(LinearFit, model, function, "a fit from lm(), or a formula and data")
        name = Caller().name_of(model) or repr(model.call).replace("formula = ", "", 1)
        if data is not None:
            fit = model.update(data=data)
        if fit is not model and not _same_fit(fit, model):
            raise RpylmError(
                f"{function}() was given other data than the model was fitted to. Leave data= "
                "out to check this fit, or pass update(fit, data=...) to check a new one."
            )
    with_residuals(fit, function)
    return fit._regression, name


def _same_fit(one: LinearFit, two: LinearFit) -> bool:
    is_same_response = np.array_equal(one._observed(), two._observed())
    return is_same_response and math.isclose(one.deviance, two.deviance)


def bptest(
    fit: Linear,
    varformula: str | Formula | None = None,
    studentize: bool = True,
    data: Data | None = None,
    *,
    env: Env | None = None,
) -> TestResult:
    """Breusch and Pagan's test that the error variance doesn't depend on the predictors.

    `varformula`, such as "~ x + I(x^2)", names other variables for it to depend on. A weighted fit
    is tested on its weighted residuals, which shows whether the weights evened the variance out.
    `studentize=False` gives the original test, which assumes normal errors.

    >>> round(bptest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.073
    """
    if is_table(varformula):
        varformula, data = None, one_of(varformula=varformula, data=data)
    if not isinstance(studentize, int | np.bool_):
        raise RpylmError("studentize must be True or False. Pass the data as data=.")
    is_fit_with_new_names = varformula is not None and not isinstance(fit, str | Formula)
    solved, name = linear_fit(fit, data, "bptest", None if is_fit_with_new_names else env)
    frame = solved.frame
    if varformula is not None:
        other = frame.formula.updated(as_formula(varformula), keep_response=True)
        frame = widened(frame, other, Caller(env, frame.recipe.local_ids))
        if frame.size != solved.frame.size:
            solved = solved.on(frame.with_formula(solved.frame.formula))
        frame = frame.with_formula(other)
    variance = solved.deviance / solved.nobs
    excess = solved.residual_values("pearson") ** 2 - variance
    counted = None  # every row counts alike, apart from those of zero weight
    if frame.weights is not None:
        counted = np.sign(frame.weights)
        excess[counted == 0] = 0
    auxiliary = frame.rows().triangle(excess, counted).solve()
    if auxiliary.rank < 2:
        raise RpylmError("bptest() needs an intercept and at least one predictor for the variance.")
    spread = float(excess @ excess) / solved.nobs if studentize else 2 * variance**2
    statistic = float(auxiliary.effects @ auxiliary.effects) / (spread or math.nan)
    df = auxiliary.rank - 1
    method = "studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    p_value = pchisq(statistic, df, lower_tail=False)
    return TestResult(method, name, {"BP": statistic}, p_value, {"df": df})


class ScoreTest(TestResult):
    """A test as car prints it, with car's names for the fields too."""

    @property
    def ChiSquare(self) -> float:
        return self._statistic["Chisquare"]

    @property
    def Df(self) -> float:
        return self._parameter["Df"]

    @property
    def p(self) -> float:
        return self.p_value

    def _lines(self) -> list[str]:
        p_value = format_p_values([self.p], 5)[0]
        figures = f"Chisquare = {format_number(self.ChiSquare)}, Df = {self.Df}, p = {p_value}"
        return [f"{self.method} ", f"Variance formula: {self.data_name} ", figures]


def require_errors(solved: LinearRegression, function: str) -> None:
    if not solved.df_residual or not solved.deviance or solved.is_essentially_perfect():
        raise RpylmError(f"The fit is perfect, so {function}() has no residuals to test.")


def refuse_weights(solved: LinearRegression, function: str) -> None:
    if solved.case_weights is not None and np.ptp(solved.case_weights):
        raise RpylmError(f"{function}() doesn't apply to a weighted fit.")


def ncvTest(
    model: LinearFit, var_formula: str | Formula | None = None, *, env: Env | None = None
) -> ScoreTest:
    """Cook and Weisberg's score test that the error variance doesn't change with the fitted values.

    `var_formula`, such as "~ x + z", names other variables for it to change with.

    >>> round(ncvTest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.031
    """
    require(LinearFit, model, "ncvTest", "a fit from lm()")
    solved, _ = linear_fit(model, None, "ncvTest", env if var_formula is None else None)
    require_errors(solved, "ncvTest")
    if var_formula is None:
        used = solved.frame.weights_or_ones() > 0
        squares, fitted = solved.residual_values("pearson")[used] ** 2, solved.means[used]
        if np.ptp(fitted) <= 1e-12 * abs(fitted).max():
            raise RpylmError('The fitted values are constant. Name variables, as in "~ x".')
        fitted = fitted - fitted.mean()
        explained = (fitted @ (squares / squares.mean() - 1)) ** 2 / (fitted @ fitted)
        name, statistic, df = "~ fitted.values", float(explained / 2), 1
    else:
        test = bptest(model, var_formula, studentize=False, env=env)
        name = f"~ {as_formula(var_formula).right.text}"
        statistic, df = test._statistic["BP"], int(test._parameter["df"])
    p_value = pchisq(statistic, df, lower_tail=False)
    method = "Non-constant Variance Score Test"
    return ScoreTest(method, name, {"Chisquare": statistic}, p_value, {"Df": df})


def bgtest(
    fit: Linear,
    order: int | Data = 1,
    order_by: Keys | None = None,
    type: str = "Chisq",
    data: Data | None = None,
    fill: float | None = 0,
    *,
    env: Env | None = None,
) -> TestResult:
    """Breusch and Godfrey's test that `order` earlier residuals don't help to predict each one.

    Rows are taken as they come, or sorted by `order_by`: a column's name, "~ time" or a vector.
    Residuals before the first count as `fill`; with None, the rows that need them are left out.
    `type` may be "F".

    >>> round(bgtest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.2559
    """
    if is_table(order):
        order, data = 1, one_of(order=cast(Data, order), data=data)
    lags, type = whole_number("order", order), choose("type", type, ("Chisq", "F"))
    has_new_names = isinstance(order_by, str | Formula) and not isinstance(fit, str | Formula)
    solved, name = linear_fit(fit, data, "bgtest", None if has_new_names else env)
    refuse_weights(solved, "bgtest")
    require_errors(solved, "bgtest")
    start = math.nan if fill is None or fill != fill else finite_number("fill", fill)
    skipped = lags if math.isnan(start) else 0
    rows = solved.frame.size - skipped
    if (df := rows - solved.rank - lags) < 1:
        raise RpylmError(f"There are too few rows for order={lags}. Choose a lower order.")
    residuals = solved.residual_values("response")
    basis = np.concatenate([block for _, block in solved.orthonormal_blocks()], axis=1)
    if order_by is not None:
        in_order = row_order(solved.frame, order_by, env)
        residuals, basis = residuals[in_order], basis[:, in_order]
    # Scaled like the orthonormal basis, the lags leave the normal equations well conditioned.
    padded = np.concatenate([np.full(lags, start), residuals]) / np.linalg.norm(residuals)
    lagged = [padded[lags - lag : -lag] for lag in range(1, lags + 1)]
    predictors, target = np.vstack([basis, *lagged])[:, skipped:], padded[lags + skipped :]
    products = predictors @ target
    slopes = np.linalg.lstsq(predictors @ predictors.T, products, rcond=None)[0]
    share = float(products @ slopes / (target @ target))
    method = f"Breusch-Godfrey test for serial correlation of order up to {lags}"
    if type == "F":
        f = (share / lags) / ((1 - share) / df)
        p_value = pf(f, lags, df, lower_tail=False)
        return TestResult(method, name, {"LM test": f}, p_value, {"df1": lags, "df2": df})
    p_value = pchisq(rows * share, lags, lower_tail=False)
    return TestResult(method, name, {"LM test": rows * share}, p_value, {"df": lags})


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


def _differences(block: np.ndarray, before: np.ndarray) -> np.ndarray:
    """As `np.diff(block, prepend=before)`, without its copy."""
    steps = np.empty_like(block)
    np.subtract(block[:, 1:], block[:, :-1], out=steps[:, 1:])
    steps[:, :1] = block[:, :1] - before
    return steps


def _durbin_watson_moments(fit: LinearRegression) -> tuple[float, float]:
    """The statistic's mean and standard deviation (Durbin and Watson, Biometrika 58, 1971).

    They need the first and second differences of the orthonormal basis, along the rows.
    """
    rows, df = fit.frame.size, fit.df_residual
    inner, bent = np.zeros((fit.rank, fit.rank)), 0.0
    last_row, last_step = None, np.zeros((fit.rank, 1))
    for _, block in fit.orthonormal_blocks():
        steps = _differences(block, block[:, :1] if last_row is None else last_row)
        bends = _differences(steps, last_step)
        inner += steps @ steps.T
        bent += np.vdot(bends, bends)
        last_row, last_step = block[:, -1:], steps[:, -1:]
    bent += np.vdot(last_step, last_step)
    total = 2 * (rows - 1) - np.trace(inner)
    square = 2 * (3 * rows - 4) - 2 * bent + np.vdot(inner, inner)
    return total / df, math.sqrt(2 * (square - total**2 / df) / (df * (df + 2)))


def dwtest(
    fit: Linear,
    data: Data | None = None,
    alternative: str = "greater",
    *,
    exact: bool | None = None,
    env: Env | None = None,
) -> TestResult:
    """Durbin and Watson's test for autocorrelated errors: exact below 100 rows, else approximate.

    The `alternative` is that the autocorrelation is "greater" or "less" than 0, or "two.sided".

    >>> round(dwtest(lm("dist ~ speed", data("cars"))).p_value, 4)
    0.0952
    """
    solved, name = linear_fit(fit, data, "dwtest", env)
    alternative = str(alternative).replace("_", ".")
    alternative = choose("alternative", alternative, ("greater", "two.sided", "less"))
    refuse_weights(solved, "dwtest")
    rows, df = solved.frame.size, solved.df_residual
    if df < 2 or (exact and rows > 2000):
        raise RpylmError(
            "dwtest() needs 2 residual degrees of freedom, and at most 2,000 rows if exact."
        )
    residuals = solved.residual_values("response")
    statistic = float((np.diff(residuals) ** 2).sum() / (residuals @ residuals))
    if exact is None:
        exact = rows < _EXACT_DURBIN_WATSON_BELOW
    if exact:
        basis = np.concatenate([block for _, block in solved.orthonormal_blocks()], axis=1)
        steps = np.diff(np.eye(rows) - basis.T @ basis)
        below = _chance_negative(np.linalg.eigvalsh(steps @ steps.T)[-df:] - statistic)
        above = 1 - below
    else:
        mean, spread = _durbin_watson_moments(solved)
        below, above = (pnorm(statistic, mean, spread, lower_tail=tail) for tail in (True, False))
    p_value, words = {
        "greater": (below, "greater than"),
        "less": (above, "less than"),
        "two.sided": (2 * min(below, above), "not"),
    }[alternative]
    claim = f"true autocorrelation is {words} 0"
    return TestResult("Durbin-Watson test", name, {"DW": statistic}, p_value, alternative=claim)


def shapiro_test(x: ArrayLike) -> TestResult:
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
    name = described(x, Caller())
    return TestResult("Shapiro-Wilk normality test", name, {"W": float(statistic)}, float(p_value))
