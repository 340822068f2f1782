"""Tests of location that use only ranks: Wilcoxon's, and Kruskal and Wallis's."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rpylm.arguments import check_level, refuses_unknown_names, switch
from rpylm.errors import RpylmError, warn
from rpylm.formula.data import Data, PerRow
from rpylm.formula.names import Env
from rpylm.inference.classical import ranking
from rpylm.inference.classical.result import (
    TestResult,
    alternative_named,
    p_value_for,
    tails_outside,
)
from rpylm.inference.classical.roots import zero_between
from rpylm.inference.classical.samples import Given, Sample, Second, finite_number, require_finite
from rpylm.probability.distributions import pchisq, pnorm, qnorm

_EXACT_BELOW = 50
_ROOT_TOLERANCE = 1e-4


@dataclass
class _Score:
    """A sum of ranks, with its mean and variance under the null hypothesis."""

    statistic: float
    mean: float
    variance: float
    is_tied: bool

    def z(self, alternative: str, correct: bool) -> float:
        excess = self.statistic - self.mean
        if correct:
            sides = {"two.sided": float(np.sign(excess)), "greater": 1, "less": -1}
            excess -= sides[alternative] / 2
        return excess / math.sqrt(self.variance) if self.variance > 0 else 0.0


class _SignedRank:
    name, letter, estimated = "signed rank", "V", "(pseudo)median"

    def __init__(self, x: np.ndarray, mu: float) -> None:
        self.x = (x[x != mu] - mu) + mu  # rounded as in R: ties steer the search for a shift
        self.has_zeros, self.size = len(self.x) < len(x), len(self.x)
        if not self.size:
            raise RpylmError(f"Every value or difference is {mu:g}, so there is nothing to rank.")
        self.span = float(self.x.min()), float(self.x.max())

    def score(self, shift: float) -> _Score:
        differences = self.x[self.x != shift] - shift
        n, (ranks, ties) = len(differences), ranking.ranked(abs(differences))
        variance = n * (n + 1) * (2 * n + 1) / 24 - (ties**3 - ties).sum() / 48
        is_tied = self.has_zeros or len(ties) > 0
        return _Score(float(ranks[differences > 0].sum()), n * (n + 1) / 4, variance, is_tied)

    def chances(self) -> np.ndarray:
        return ranking.signed_rank_chances(self.size)

    def steps(self) -> np.ndarray:
        """The shifts at which the statistic changes."""
        return np.add.outer(self.x, self.x)[np.triu_indices(self.size)] / 2


class _RankSum:
    name, letter, estimated = "rank sum", "W", "difference in location"

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x, self.y, self.size = x, y, max(len(x), len(y))
        self.span = float(x.min()) - float(y.max()), float(x.max()) - float(y.min())

    def score(self, shift: float) -> _Score:
        m, n = len(self.x), len(self.y)
        ranks, ties = ranking.ranked(np.concatenate([self.x - shift, self.y]))
        variance = m * n / 12 * (m + n + 1 - (ties**3 - ties).sum() / ((m + n) * (m + n - 1)))
        return _Score(float(ranks[:m].sum()) - m * (m + 1) / 2, m * n / 2, variance, len(ties) > 0)

    def chances(self) -> np.ndarray:
        return ranking.rank_sum_chances(len(self.x), len(self.y))

    def steps(self) -> np.ndarray:
        return np.subtract.outer(self.x, self.y).ravel()


Wilcoxon = _SignedRank | _RankSum
Interval = tuple[float, float, float, float]  # the estimate, the limits, and the level reached


def _exact_interval(test: Wilcoxon, alternative: str, level: float) -> Interval:
    """The shifts that the exact test accepts (Bauer, JASA 67, 1972)."""
    steps, below = np.sort(test.steps()), test.chances().cumsum()
    sides, alpha = (2 if alternative == "two.sided" else 1), 1 - level
    left_out = max(int(np.searchsorted(below, alpha / sides - 1e-15)) - 1, 0)
    if (reached := sides * float(below[left_out])) > 1.5 * alpha:
        level = 1 - (float(f"{reached:.2g}") if isinstance(test, _SignedRank) else reached)
    return float(np.median(steps)), steps[left_out], steps[-1 - left_out], level


def _normal_interval(test: Wilcoxon, alternative: str, level: float, correct: bool) -> Interval:
    """The shifts at which the normal approximation reaches its critical values."""
    ends = [test.score(end) for end in test.span]

    def shift_at(target: float, correct: bool) -> float:
        def excess(shift: float) -> float:
            return test.score(shift).z(alternative, correct) - target

        low, high = zip(test.span, (end.z(alternative, correct) - target for end in ends))
        if low[1] <= 0 or high[1] >= 0:
            return low[0] if low[1] <= 0 else high[0]
        return zero_between(excess, low, high, _ROOT_TOLERANCE)

    if isinstance(test, _SignedRank):  # few values may not reach the level, so it is lowered
        highest, lowest = (end.z(alternative, correct) for end in ends)
        reach = {"less": -lowest, "greater": highest, "two.sided": min(highest, -lowest)}
        while level > 0:
            alpha = 1 - level  # R halves it for every alternative but "greater"
            critical = -qnorm(alpha if alternative == "greater" else alpha / 2)
            if reach[alternative] >= critical:
                break
            level = max(1 - 2 * (1 - level), 0)
        if not level:
            return shift_at(0, False), float(np.median(test.x)), float(np.median(test.x)), 0
    low, high = tails_outside(alternative, level)
    return shift_at(0, False), shift_at(-qnorm(low), correct), shift_at(qnorm(high), correct), level


@refuses_unknown_names
def wilcox_test(
    x: Sample,
    y: Second = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    conf_int: bool = False,
    conf_level: float = 0.95,
    *,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> TestResult:
    """Wilcoxon's signed rank test of one sample or of pairs, or his rank sum test of two samples.

    It takes what `t_test` takes. The p-value is exact for under 50 values without ties, and
    otherwise normal, with a continuity correction if `correct`. `conf_int` adds an estimate.
    `alternative` and `conf_level` are as in `t_test`.

    >>> round(wilcox_test("len ~ supp", data("ToothGrowth"), exact=False).p_value, 4)
    0.0645
    """
    alternative, mu = alternative_named(alternative), finite_number("mu", mu)
    correct, conf_int = switch("correct", correct, True), switch("conf_int", conf_int)
    check_level(conf_level)
    if conf_level != 0.95 and not conf_int:
        raise RpylmError("conf_level is the level of the interval. Add conf_int=True.")
    samples = Given(x, y, data, subset, env).samples(switch("paired", paired))
    both = [samples.x] if samples.y is None else [samples.x, samples.y]
    if not all(map(len, both)):
        raise RpylmError(f"A sample of {samples.name} has no values that aren't missing.")
    test = _SignedRank(samples.x, mu) if samples.y is None else _RankSum(samples.x, samples.y)
    score = test.score(mu)
    if score.variance <= 0:
        raise RpylmError(f"The data are constant ({samples.name}), so there is nothing to rank.")
    exact = ranking.can_be_exact(switch("exact", exact, test.size < _EXACT_BELOW), score.is_tied)
    if exact:
        method = f"Wilcoxon {test.name} exact test"
        p_value = p_value_for(alternative, *ranking.tails(test.chances(), score.statistic))
    else:
        method = f"Wilcoxon {test.name} test" + (" with continuity correction" if correct else "")
        z = score.z(alternative, correct)
        p_value = p_value_for(alternative, pnorm(z), pnorm(-z))
    tested = "location" if samples.y is None and not samples.is_paired else "location shift"
    statistic = {test.letter: score.statistic}
    result = TestResult(method, samples.name, statistic, p_value, {}, alternative, {tested: mu})
    if conf_int:
        require_finite(samples.name, *both)
        if exact:
            estimate, low, high, level = _exact_interval(test, alternative, conf_level)
        else:
            estimate, low, high, level = _normal_interval(test, alternative, conf_level, correct)
        if level != conf_level:
            warn(f"There are too few values for that confidence level, so it is {level:g}.")
        low = -math.inf if alternative == "less" else low
        high = math.inf if alternative == "greater" else high
        result._estimate = {test.estimated: estimate}
        result.conf_int, result.conf_level = np.array([low, high]), level
    return result


@refuses_unknown_names
def kruskal_test(
    x: Sample,
    g: Second = None,
    subset: PerRow | None = None,
    *,
    data: Data | None = None,
    env: Env | None = None,
) -> TestResult:
    """Kruskal and Wallis's test that groups have one location: an analysis of their ranks.

    It takes "y ~ group", values `x` and their groups `g`, or a list of samples.

    >>> kruskal_test("weight ~ feed", data("chickwts")).statistic.round(3).tolist()
    [37.343]
    """
    groups = Given(x, g, data, subset, env).groups()
    ranks, _ = ranking.ranked(groups.values)
    ranks -= ranks.mean()
    if not ranks.any():
        raise RpylmError(f"The data are constant ({groups.name}), so there is nothing to rank.")
    between = (np.bincount(groups.codes, ranks) ** 2 / groups.sizes).sum()
    statistic, df = float(between / ranks.var(ddof=1)), len(groups.levels) - 1
    p_value = pchisq(statistic, df, lower_tail=False)
    figures = {"Kruskal-Wallis chi-squared": statistic}
    return TestResult("Kruskal-Wallis rank sum test", groups.name, figures, p_value, {"df": df})
