"""Chi-squared tests of proportions: independent ones, and matched ones."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import check_level, refuse_unused, refuses_unknown_names, switch
from rpylm.errors import RpylmError
from rpylm.formula.columns import in_order_of
from rpylm.inference.classical.counts import as_counts, two_way_table, warn_if_sparse
from rpylm.inference.classical.result import (
    TestResult,
    alternative_named,
    p_value_for,
    tails_outside,
)
from rpylm.inference.classical.samples import Sample, finite_number, label_of
from rpylm.printing.numbers import format_number
from rpylm.probability.distributions import pchisq, pnorm, qnorm


def _shown(values: np.ndarray, given: ArrayLike) -> str:
    return format_number(values[0]) if np.ndim(given) == 0 else label_of(given)


def _successes_and_trials(x: ArrayLike, n: ArrayLike | None) -> tuple[str, np.ndarray, np.ndarray]:
    counts = as_counts("x", x).to_numpy(float)
    if counts.shape[1:] == (2,):
        refuse_unused("with a table, whose rows give the trials", n=n)
        name, successes, trials = label_of(x), counts[:, 0], counts.sum(axis=1)
    elif n is None or counts.ndim > 1:
        raise RpylmError("Give successes x and trials n, or a table of successes and failures.")
    else:
        lined_up = in_order_of(n, getattr(x, "index", None), "n")
        successes, trials = counts, as_counts("n", lined_up).to_numpy(float)
        name = f"{_shown(successes, x)} out of {_shown(trials, n)}"
    if successes.shape != trials.shape or not len(trials):
        raise RpylmError("x and n need one count each for every group.")
    if not np.all((successes >= 0) & (successes <= trials) & (trials > 0) & (trials < np.inf)):
        raise RpylmError("Each group needs some trials, and from none to that many successes.")
    return name, successes, trials


def _score_limit(share: float, n: float, z: float) -> float:
    """The chance that puts `share` z errors above it (Wilson, JASA 22, 1927)."""
    if np.isinf(z):
        return float(z < 0)
    if not 0 <= share <= 1:  # the correction took it past an end
        return float(share > 1)
    spread = np.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    return float(np.clip((share + z**2 / (2 * n) - z * spread) / (1 + z**2 / n), 0, 1))


def _interval(
    shares: np.ndarray, trials: np.ndarray, yates: float, alternative: str, level: float
) -> np.ndarray:
    """For one proportion, or for the difference of two."""
    low, high = (-qnorm(tail) for tail in tails_outside(alternative, level))
    slack = yates * (1 / trials).sum()
    if len(shares) == 1:
        ends = (shares[0] - slack, low), (shares[0] + slack, -high)
        return np.array([_score_limit(share, trials[0], z) for share, z in ends])
    error = np.sqrt((shares * (1 - shares) / trials).sum())
    below, above = (z * error + slack if np.isfinite(z) else z for z in (low, high))
    return np.clip(shares[0] - shares[1] + np.array([-below, above]), -1, 1)


@refuses_unknown_names
def prop_test(
    x: ArrayLike,
    n: ArrayLike | None = None,
    p: ArrayLike | None = None,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    correct: bool = True,
) -> TestResult:
    """The test that one chance of success is `p` (a half by default), or that several are equal.

    It takes successes `x` in `n` trials, or a table with columns of successes and failures. One or
    two groups get an interval, and Yates's correction if `correct`. `alternative` and `conf_level`
    are as in `t_test`.

    >>> prop_test([29, 30], [115, 74]).conf_int.round(3).tolist()
    [-0.301, -0.005]
    """
    alternative = alternative_named(alternative)
    check_level(conf_level)
    name, successes, trials = _successes_and_trials(x, n)
    count, shares = len(trials), successes / trials
    if count > 2 and (alternative != "two.sided" or conf_level != 0.95):
        raise RpylmError("alternative= and conf_level= apply only to one group or two.")
    yates = 0.5 if switch("correct", correct, True) and count <= 2 else 0.0
    if count == 1:
        null = 0.5 if p is None else finite_number("p", np.squeeze(p).tolist())
        if not 0 < null < 1:
            raise RpylmError(f"p must be one probability between 0 and 1, not {p!r}.")
        excess = shares[0] - null
        method, labels, tested = "1-sample proportions test", ["p"], {"p": null}
        name += f", null probability {format_number(null)}"
    else:
        refuse_unused("with several groups. Test each group by itself", p=p)
        null, excess = successes.sum() / trials.sum(), shares[0] - shares[1]
        if not 0 < null < 1:
            raise RpylmError("Every trial has the same outcome, so there is nothing to compare.")
        method, tested = f"{count}-sample test for equality of proportions", {}
        labels = [f"prop {number}" for number in range(1, count + 1)]
    departures = abs(successes - trials * null)  # equal, if there are two
    yates = min(yates, departures[0]) if excess else 0  # it never carries a count past the null
    warn_if_sparse(np.array([trials * null, trials * (1 - null)]))
    variances, df = trials * null * (1 - null), max(count - 1, 1)
    statistic = float(((departures - yates) ** 2 / variances).sum())
    method += f" {'with' if yates else 'without'} continuity correction"
    p_value = pchisq(statistic, df, lower_tail=False)
    figures, estimates = {"X-squared": statistic}, dict(zip(labels, shares.tolist()))
    result = TestResult(method, name, figures, p_value, {"df": df}, alternative, tested, estimates)
    if count <= 2:
        z = float(np.sign(excess) * np.sqrt(statistic))
        result.p_value = p_value_for(alternative, pnorm(z), pnorm(-z))
        result.conf_int = _interval(shares, trials, yates, alternative, conf_level)
        result.conf_level = conf_level
    return result


@refuses_unknown_names
def mcnemar_test(
    x: Sample | pd.DataFrame, y: ArrayLike | None = None, correct: bool = True
) -> TestResult:
    """McNemar's test that a square table of matched pairs, or of `x` by `y`, is symmetric.

    `correct` applies a continuity correction to a 2 by 2 table.

    >>> round(mcnemar_test([[40, 15], [5, 30]]).p_value, 4)
    0.0442
    """
    name, table = two_way_table(x, y)
    if len(table) != table.shape[1]:
        raise RpylmError(f"{name} must be square, with the same classes in its rows and columns.")
    if set(table.index) == set(table.columns):
        table = table[table.index]
    counts, upper = table.to_numpy(float), np.triu_indices(len(table), 1)
    gaps, totals = abs(counts - counts.T)[upper], (counts + counts.T)[upper]
    if not totals.all():
        raise RpylmError("No pair changes between some two classes, so the test is undefined.")
    method = "McNemar's Chi-squared test"
    if switch("correct", correct, True) and len(table) == 2 and gaps.any():
        method, gaps = f"{method} with continuity correction", gaps - 1
    statistic, df = float((gaps**2 / totals).sum()), len(gaps)
    p_value = pchisq(statistic, df, lower_tail=False)
    return TestResult(method, name, {"McNemar's chi-squared": statistic}, p_value, {"df": df})
