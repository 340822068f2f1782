"""Tests that variances are equal."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from rpylm.arguments import check_level, choose, refuse_unused, refuses_unknown_names
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.names import Env
from rpylm.formula.values import Factor
from rpylm.inference.classical.means import variance_ratio
from rpylm.inference.classical.result import (
    TestResult,
    alternative_named,
    p_value_for,
    tails_outside,
)
from rpylm.inference.classical.samples import (
    Given,
    Groups,
    Sample,
    Second,
    crossed_groups,
    finite_number,
    label_of,
    require_finite,
)
from rpylm.models.linear import LinearFit
from rpylm.printing.numbers import format_number
from rpylm.printing.table import Table
from rpylm.probability.distributions import pchisq, pf, qf


def _variance_and_df(name: str, sample: np.ndarray) -> tuple[float, int]:
    require_finite(name, sample)
    if len(sample) < 2 or not np.ptp(sample):
        raise RpylmError(f"A sample of {name} is constant, or has under two values: no variance.")
    return float(sample.var(ddof=1)), len(sample) - 1


@refuses_unknown_names
def var_test(
    x: Sample | LinearFit,
    y: Second | LinearFit = None,
    ratio: float = 1,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    *,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> TestResult:
    """The F test that two variances are in this `ratio`: of vectors, fits, or "y ~ group".

    `alternative` and `conf_level` are as in `t_test`.

    >>> round(var_test("len ~ supp", data("ToothGrowth")).p_value, 4)
    0.2331
    """
    alternative = alternative_named(alternative)
    check_level(conf_level)
    if finite_number("ratio", ratio) <= 0:
        raise RpylmError(f"ratio must be positive, not {ratio}.")
    given = Given(x, y, data, subset, env)
    if isinstance(x, LinearFit) and isinstance(y, LinearFit):
        name = f"{label_of(x)} and {label_of(y)}"
        spreads = [(fit._regression.dispersion, fit._regression.df_residual) for fit in (x, y)]
        if not all(variance > 0 for variance, _ in spreads):
            raise RpylmError(f"One of {name} is a perfect fit, and so has no error variance.")
    else:
        samples = given.samples()
        if samples.y is None:
            raise RpylmError('var_test() compares two samples: give two vectors, or "y ~ group".')
        name = samples.name
        spreads = [_variance_and_df(name, sample) for sample in (samples.x, samples.y)]
    (first, df1), (second, df2) = spreads
    estimate = first / second
    f = estimate / ratio
    low, high = tails_outside(alternative, conf_level)
    return TestResult(
        "F test to compare two variances",
        name,
        {"F": f},
        p_value_for(alternative, pf(f, df1, df2), pf(f, df1, df2, lower_tail=False)),
        {"num df": df1, "denom df": df2},
        alternative,
        {"ratio of variances": ratio},
        {"ratio of variances": estimate},
        estimate * np.array([qf(low, df2, df1), qf(high, df2, df1, lower_tail=False)]),
        conf_level,
    )


@refuses_unknown_names
def bartlett_test(
    x: Sample,
    g: Second = None,
    subset: PerRow | None = None,
    *,
    data: Data | None = None,
    env: Env | None = None,
) -> TestResult:
    """Bartlett's test that normal groups have one variance.

    It takes "y ~ group", values `x` and their groups `g`, or a list of samples.

    >>> bartlett_test("count ~ spray", data("InsectSprays")).statistic.round(2).tolist()
    [25.96]
    """
    groups = Given(x, g, data, subset, env).groups()
    _, variances = groups.moments()
    groups.refuse(variances == 0, "is constant, so its variance has no logarithm")
    dfs, df = groups.sizes - 1, len(variances) - 1
    pooled = dfs @ variances / dfs.sum()
    correction = 1 + ((1 / dfs).sum() - 1 / dfs.sum()) / (3 * df)
    statistic = float(dfs @ np.log(pooled / variances) / correction)
    method = "Bartlett test of homogeneity of variances"
    p_value = pchisq(statistic, df, lower_tail=False)
    return TestResult(method, groups.name, {"Bartlett's K-squared": statistic}, p_value, {"df": df})


class LeveneTable(Table):
    def _tidy(self) -> pd.DataFrame:
        (df, residual_df), (f, _), (p_value, _) = self.numbers.values()
        row = {"statistic": f, "p.value": p_value, "df": df, "df.residual": residual_df}
        return pd.DataFrame([row])

    _glance = _tidy


def _cells(frame: ModelFrame) -> Groups:
    formula = frame.formula
    for label in formula.predictors:
        if not isinstance(frame.variables[label], Factor):
            raise RpylmError(
                f"leveneTest() compares groups, but {label} is numeric. Write factor({label}), "
                "or use ncvTest() on the fit."
            )
    if formula.terms and len(formula.terms[-1]) < len(formula.predictors):
        crossed = f"{formula.response} ~ {' * '.join(formula.predictors)}"
        raise RpylmError(f'leveneTest() needs the factors fully crossed, as in "{crossed}".')
    if frame.weights is not None or frame.offset is not None:
        raise RpylmError("leveneTest() can't use weights or an offset. Use ncvTest() on the fit.")
    return crossed_groups(frame, formula.text)


def _centres(groups: Groups, center: str, trim: float) -> np.ndarray:
    if center == "median" or trim >= 0.5:
        return pd.Series(groups.values).groupby(groups.codes).median().to_numpy()
    if not trim:
        return groups.means(groups.values)
    cuts = (groups.sizes * trim).astype(int)
    kept = (np.sort(each)[cut : len(each) - cut] for each, cut in zip(groups.split(), cuts))
    return np.array([each.mean() for each in kept])


@refuses_unknown_names
def leveneTest(
    y: Sample | LinearFit,
    group: Second = None,
    center: str | Callable[[np.ndarray], float] = "median",
    *,
    trim: float = 0,
    data: Data | None = None,
    subset: PerRow | None = None,
    env: Env | None = None,
) -> Table:
    """Levene's test that groups have one spread: an analysis of distances from their centres.

    It takes "y ~ a * b", a fit of that form, or values and the `group` of each. `center` is
    "median" or "mean", and a mean can `trim` a share from each end.

    >>> leveneTest("count ~ spray", data("InsectSprays"))["F value"].round(4).tolist()
    [3.8214, nan]
    """
    center = choose("center", getattr(center, "__name__", center), ("median", "mean"))
    if finite_number("trim", trim) < 0 or (trim and center == "median"):
        raise RpylmError('trim is a share from 0 to 0.5, and goes with center="mean".')
    given = Given(y, group, data, subset, env)
    if isinstance(y, LinearFit):
        refuse_unused("with a fit, which has its groups", group=group)
        groups = _cells(y._regression.frame)
    else:
        groups = given.groups() if given.formula is None else _cells(given.frame(given.formula))
    require_finite(groups.name, groups.values)
    distances = abs(groups.values - _centres(groups, center, trim)[groups.codes])
    f, df1, df2 = variance_ratio(groups, distances)
    p_value = pf(f, df1, df2, lower_tail=False)
    if trim:
        center += f": {format_number(trim)}"
    return LeveneTable(
        ["group", " "],
        {"Df": [df1, df2], "F value": [f, None], "Pr(>F)": [p_value, None]},
        [f"Levene's Test for Homogeneity of Variance (center = {center})"],
    )
