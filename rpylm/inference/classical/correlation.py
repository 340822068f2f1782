"""Tests that two variables are uncorrelated."""

from __future__ import annotations

import math

import numpy as np
import scipy

from rpylm.arguments import check_level, choose, refuses_unknown_names, switch
from rpylm.errors import RpylmError
from rpylm.formula.columns import row_numbers
from rpylm.formula.data import Data, PerRow
from rpylm.formula.names import Env
from rpylm.inference.classical import ranking
from rpylm.inference.classical.result import (
    TestResult,
    alternative_named,
    p_value_for,
    tails_outside,
)
from rpylm.inference.classical.samples import Given, Sample, Second, require_finite
from rpylm.probability.distributions import pnorm, pt, qnorm

_KENDALL_EXACT_BELOW = 50
_SPEARMAN_COUNTED_BELOW, _SPEARMAN_SERIES_UP_TO = 10, 1290


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(np.clip((x * y).mean() / x.std() / y.std(), -1, 1))


def _t_of(r: float, n: int) -> float:
    return r * math.sqrt((n - 2) / (1 - r**2)) if abs(r) < 1 else r * math.inf


def _pearson(name: str, x: np.ndarray, y: np.ndarray, alternative: str, level: float) -> TestResult:
    require_finite(name, x, y)
    n, r = len(x), _correlation(x, y)
    t = _t_of(r, n)
    interval = None
    if n > 3:  # Fisher's z is nearly normal
        low, high = tails_outside(alternative, level)
        z = math.atanh(r) if abs(r) < 1 else math.copysign(1e3, r)
        interval = np.tanh(z + np.array([qnorm(low), -qnorm(high)]) / math.sqrt(n - 3))
    return TestResult(
        "Pearson's product-moment correlation",
        name,
        {"t": t},
        p_value_for(alternative, pt(t, n - 2), pt(-t, n - 2)),
        {"df": n - 2},
        alternative,
        {"correlation": 0},
        {"cor": r},
        interval,
        level,
    )


def _edgeworth_above(s: float, n: int) -> float:
    """P(Spearman's S >= s), by a series (Best and Roberts, Applied Statistics 24, 1975)."""
    b = 1 / n
    x = (6 * (s - 1) / (n**3 - n) - 1) * math.sqrt(n - 1)
    series = (
        0.2274 + b * (0.2531 + 0.1745 * b),
        -0.0758 + b * (0.1033 + 0.3932 * b),
        -b * (0.0879 + 0.0151 * b),
        b * (0.0072 - 0.0831 * b),
        0.0131 * b**2,
        -0.00046 * b**2,
    )
    correction = x * b * sum(term * x ** (2 * power) for power, term in enumerate(series))
    return min(max(pnorm(-x) + correction * math.exp(-(x**2) / 2), 0), 1)


def _spearman(
    name: str, x: np.ndarray, y: np.ndarray, alternative: str, exact: bool | None, continuity: bool
) -> TestResult:
    (x, x_ties), (y, y_ties) = ranking.ranked(x), ranking.ranked(y)
    n, rho = len(x), _correlation(x, y)
    middle = (n**3 - n) / 6
    is_tied = len(x_ties) + len(y_ties) > 0
    s = middle * (1 - rho) if is_tied else float(((x - y) ** 2).sum())
    if not ranking.can_be_exact(
        switch("exact", exact, True) and n <= _SPEARMAN_SERIES_UP_TO, is_tied
    ):
        t = _t_of(1 - s / (middle + 1) if continuity else rho, n)
        below, above = pt(t, n - 2), pt(-t, n - 2)
    elif n < _SPEARMAN_COUNTED_BELOW:  # S is low when rho is high
        above, below = ranking.tails(ranking.squared_difference_chances(n), s)
    else:
        below = _edgeworth_above(s, n) if s > 0 else 1
        above = _edgeworth_above(2 * middle - s, n) if s < 2 * middle else 1
    p_value = p_value_for(alternative, below, above)
    method = "Spearman's rank correlation rho"
    return TestResult(method, name, {"S": s}, p_value, {}, alternative, {"rho": 0}, {"rho": rho})


def _kendall_z(tau: float, n: int, t: np.ndarray, u: np.ndarray, continuity: bool) -> float:
    """Concordant less discordant pairs, standardised, given the ties `t` in x and `u` in y."""
    pairs, t_pairs, u_pairs = n * (n - 1), t * (t - 1), u * (u - 1)
    excess = round(tau * math.sqrt((pairs - t_pairs.sum()) * (pairs - u_pairs.sum())) / 2)
    variance = (pairs * (2 * n + 5) - t_pairs @ (2 * t + 5) - u_pairs @ (2 * u + 5)) / 18
    variance += t_pairs.sum() * u_pairs.sum() / (2 * pairs)
    variance += (t_pairs @ (t - 2)) * (u_pairs @ (u - 2)) / (9.0 * pairs * (n - 2))
    if continuity:
        excess -= np.sign(excess)
    return float(excess / math.sqrt(variance))


def _kendall(
    name: str, x: np.ndarray, y: np.ndarray, alternative: str, exact: bool | None, continuity: bool
) -> TestResult:
    (x, x_ties), (y, y_ties) = ranking.ranked(x), ranking.ranked(y)
    n, tau = len(x), float(scipy.stats.kendalltau(x, y, method="asymptotic").statistic)
    is_tied = len(x_ties) + len(y_ties) > 0
    statistic: dict[str, float]
    if ranking.can_be_exact(switch("exact", exact, n < _KENDALL_EXACT_BELOW), is_tied):
        statistic = {"T": round((tau + 1) * n * (n - 1) / 4)}
        below, above = ranking.tails(ranking.concordance_chances(n), statistic["T"])
    else:
        z = _kendall_z(tau, n, x_ties, y_ties, continuity)
        statistic, below, above = {"z": z}, pnorm(z), pnorm(-z)
    p_value = p_value_for(alternative, below, above)
    method = "Kendall's rank correlation tau"
    return TestResult(method, name, statistic, p_value, {}, alternative, {"tau": 0}, {"tau": tau})


@refuses_unknown_names
def cor_test(
    x: Sample,
    y: Second = None,
    alternative: str = "two.sided",
    method: str = "pearson",
    exact: bool | None = None,
    conf_level: float = 0.95,
    continuity: bool = False,
    *,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> TestResult:
    """The test that vectors `x` and `y`, or the variables of "~ u + v", have no correlation.

    `method` is "pearson", which has an interval, "kendall" or "spearman". Without ties the last two
    are `exact` for up to 49 and 1,290 pairs; `continuity` corrects their approximations.
    `alternative` and `conf_level` are as in `t_test`.

    >>> cor_test("~ mpg + wt", data("mtcars")).conf_int.round(3).tolist()
    [-0.934, -0.744]
    """
    alternative = alternative_named(alternative)
    method = choose("method", method, ("pearson", "kendall", "spearman"))
    continuity = switch("continuity", continuity)
    check_level(conf_level)
    first, second = Given(x, y, data, subset, env).pairs()
    name, u, v = f"{first.name} and {second.name}", row_numbers(*first), row_numbers(*second)
    if len(u) < 3:
        raise RpylmError(f"cor_test() needs three complete pairs; {name} have {len(u)}.")
    for label, values in ((first.name, u), (second.name, v)):
        if values.min() == values.max():
            raise RpylmError(f"{label} is constant, so it has no correlation with anything.")
    if method == "pearson":
        if switch("exact", exact) or continuity:
            raise RpylmError('exact= and continuity= go with method="kendall" or "spearman".')
        return _pearson(name, u, v, alternative, conf_level)
    if conf_level != 0.95:
        raise RpylmError('Only method="pearson" has an interval. Leave conf_level= out.')
    test = _kendall if method == "kendall" else _spearman
    return test(name, u, v, alternative, exact, continuity)
