"""Tests of means: Student's and Welch's."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from rpylm.arguments import check_level, refuses_unknown_names, switch
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow
from rpylm.formula.names import Env
from rpylm.inference.classical.result import (
    TestResult,
    alternative_named,
    p_value_for,
    tails_outside,
)
from rpylm.inference.classical.samples import (
    ROUNDING,
    Given,
    Groups,
    Sample,
    Samples,
    Second,
    crossed_groups,
    finite_number,
    require_finite,
)
from rpylm.probability.distributions import pf, pt, qt

Figure = TypeVar("Figure", float, np.ndarray)


def difference_error(
    sizes: tuple[Figure, Figure], variances: tuple[Figure, Figure], is_pooled: bool
) -> tuple[Figure, Figure]:
    """The standard error of the difference of two means, and its degrees of freedom."""
    (m, n), (first, second) = sizes, variances
    if is_pooled:
        pooled = ((m - 1) * first + (n - 1) * second) / (m + n - 2)
        return (pooled * (1 / m + 1 / n)) ** 0.5, m + n - 2
    total = first / m + second / n
    share = first / m / total
    return total**0.5, 1 / (share**2 / (m - 1) + (1 - share) ** 2 / (n - 1))  # Satterthwaite's


def _variances(name: str, samples: list[np.ndarray], is_pooled: bool) -> list[float]:
    """Pooling lets one of two samples be a single value."""
    sizes = list(map(len, samples))
    if min(sizes) < (1 if is_pooled else 2) or max(sizes) < 2:
        found = " and ".join(map(str, sizes))
        raise RpylmError(f"t_test() needs two values in each sample; {name} has {found}.")
    require_finite(name, *samples)
    variances = [float(each.var(ddof=1)) if len(each) > 1 else 0.0 for each in samples]
    if math.sqrt(max(variances)) <= ROUNDING * max(abs(each[0]) for each in samples):
        raise RpylmError(f"The data are constant ({name}), so t_test() has no standard error.")
    return variances


def _mean_names(samples: Samples) -> tuple[str, list[str]]:
    """What R calls the quantity tested, and the estimates."""
    if samples.is_paired:
        return "mean difference", ["mean difference"]
    if samples.y is None:
        return "mean", ["mean of x"]
    if not samples.levels:
        return "difference in means", ["mean of x", "mean of y"]
    groups = [f"group {level}" for level in samples.levels]
    return f"difference in means between {' and '.join(groups)}", [f"mean in {g}" for g in groups]


@refuses_unknown_names
def t_test(
    x: Sample,
    y: Second = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: float = 0.95,
    *,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> TestResult:
    """The t test that a mean, or a difference of two, is `mu`.

    It takes one vector, two, or "y ~ group". Two samples get Welch's test unless `var_equal`.
    Pairs are two vectors with `paired`, or "Pair(before, after) ~ 1". `alternative` is "two.sided",
    "less" or "greater", for the first mean less any second. The interval has the confidence
    `conf_level`.

    >>> round(t_test("len ~ supp", data("ToothGrowth")).p_value, 4)
    0.0606
    """
    alternative, mu = alternative_named(alternative), finite_number("mu", mu)
    check_level(conf_level)
    var_equal = switch("var_equal", var_equal)
    samples = Given(x, y, data, subset, env).samples(switch("paired", paired))
    if samples.y is None:
        if var_equal:
            raise RpylmError("var_equal= applies only to two independent samples. Leave it out.")
        method = "Paired t-test" if samples.is_paired else "One Sample t-test"
        (variance,) = _variances(samples.name, [samples.x], is_pooled=False)
        stderr, df = math.sqrt(variance / len(samples.x)), len(samples.x) - 1.0
        means = [float(samples.x.mean())]
        estimate = means[0]
    else:
        method = "Two Sample t-test" if var_equal else "Welch Two Sample t-test"
        first, second = _variances(samples.name, [samples.x, samples.y], var_equal)
        stderr, df = difference_error((len(samples.x), len(samples.y)), (first, second), var_equal)
        means = [float(samples.x.mean()), float(samples.y.mean())]
        estimate = means[0] - means[1]
    t = (estimate - mu) / stderr
    p_value = p_value_for(alternative, pt(t, df), pt(-t, df))
    low, high = tails_outside(alternative, conf_level)
    interval = estimate + stderr * np.array([qt(low, df), -qt(high, df)])
    tested, names = _mean_names(samples)
    return TestResult(
        method,
        samples.name,
        {"t": t},
        p_value,
        {"df": df},
        alternative,
        {tested: mu},
        dict(zip(names, means)),
        interval,
        conf_level,
        stderr,
    )


def variance_ratio(groups: Groups, values: np.ndarray) -> tuple[float, int, int]:
    """The F of a one-way analysis of variance, and its degrees of freedom."""
    means = groups.means(values)
    within = float(((values - means[groups.codes]) ** 2).sum())
    between = float(groups.sizes @ (means - values.mean()) ** 2)
    if math.sqrt(within / len(values)) <= ROUNDING * abs(groups.values).max():
        raise RpylmError(
            f"What is compared is constant within each group of {groups.name}, so there is no "
            "error to test against. The groups need more values, which vary."
        )
    df1, df2 = len(means) - 1, len(values) - len(means)
    return (between / df1) / (within / df2), df1, df2


def _welch_ratio(groups: Groups) -> tuple[float, float, float]:
    """Each mean is weighted by its precision (Welch, Biometrika 38, 1951)."""
    means, variances = groups.moments()
    groups.refuse(variances == 0, "is constant, so its mean would have infinite weight")
    k, weights = len(means), groups.sizes / variances
    shares = weights / weights.sum()
    between = weights @ (means - shares @ means) ** 2 / (k - 1)
    unevenness = ((1 - shares) ** 2 / (groups.sizes - 1)).sum() / (k**2 - 1)
    return float(between / (1 + 2 * (k - 2) * unevenness)), k - 1, float(1 / (3 * unevenness))


@refuses_unknown_names
def oneway_test(
    x: Sample,
    g: Second = None,
    subset: PerRow | None = None,
    *,
    var_equal: bool = False,
    data: Data | None = None,
    env: Env | None = None,
) -> TestResult:
    """Welch's test that groups have one mean; with `var_equal`, the usual analysis of variance.

    It takes "y ~ group", values `x` and their groups `g`, or a list of samples.

    >>> oneway_test("count ~ spray", data("InsectSprays")).statistic.round(3).tolist()
    [36.065]
    """
    given = Given(x, g, data, subset, env)
    if given.formula is None:
        groups = given.groups()
    else:
        name = f"{given.formula.response} and {given.formula.right.text}"
        groups = crossed_groups(given.frame(given.formula), name)
    require_finite(groups.name, groups.values)
    method = "One-way analysis of means"
    ratio: tuple[float, float, float]
    if switch("var_equal", var_equal):
        ratio = variance_ratio(groups, groups.values)
    else:
        ratio = _welch_ratio(groups)
        method += " (not assuming equal variances)"
    f, df1, df2 = ratio
    p_value = pf(f, df1, df2, lower_tail=False)
    return TestResult(method, groups.name, {"F": f}, p_value, {"num df": df1, "denom df": df2})
