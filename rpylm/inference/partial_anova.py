"""`Anova`: tests of each term given the others, of types II and III."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from rpylm.arguments import choose, one_of, refuse_unused
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError
from rpylm.formula.design import INTERCEPT
from rpylm.inference.covariances import Covariance, chosen_covariance, kept_covariance
from rpylm.inference.hypotheses import wald_statistic
from rpylm.inference.submodels import LinearSubmodels, Submodels, submodels
from rpylm.models.fit import with_residuals
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf

_PARTIAL_TITLES = {"Variance": "Anova Table", "Deviance": "Analysis of Deviance Table"}


def _tested_groups(
    space: Submodels, marginal: bool, intercept: bool
) -> tuple[list[list[int]], list[tuple[int, ...]]]:
    """Each term's columns and, if `marginal`, the columns of the terms that contain it."""
    terms = list(map(frozenset, space.design.terms))
    groups = space.groups(space.design.terms)
    if intercept:
        terms, groups = [frozenset(), *terms], [[0], *groups]
    relatives = []
    for term in terms:
        larger = [group for other, group in zip(terms, groups) if marginal and term < other]
        relatives.append(tuple(itertools.chain(*larger)))
    return groups, relatives


def _partial_changes(
    space: Submodels, groups: list[list[int]], relatives: list[tuple[int, ...]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each term's deviance and df, given all the others but its relatives."""
    gains, df = np.zeros((2, len(groups)))
    for left_out in dict.fromkeys(relatives):
        tested = [i for i, own in enumerate(relatives) if own == left_out]
        space.select([column for column in range(space.design.width) if column not in left_out])
        deviances, ranks = space.without([groups[i] for i in tested])
        gains[tested] = deviances - space.deviance
        df[tested] = space.rank - ranks
    return np.where(df > 0, np.maximum(gains, 0), np.nan), df


def _wald_columns(
    fit: Any, vcov: Covariance, groups: list[list[int]], relatives: list[tuple[int, ...]]
) -> dict[str, np.ndarray]:
    """What each term adds to the Wald statistic of its relatives, under another covariance."""
    estimates = fit.estimates()
    if fit.rank < len(estimates.names):
        raise RpylmError(
            "Terms can't be tested under another covariance while coefficients are aliased. "
            "Drop the redundant terms, or use linearHypothesis()."
        )
    covariance = kept_covariance(fit, vcov)

    def wald(*columns: int) -> float:
        chosen = list(columns)
        return wald_statistic(estimates.slopes[chosen], covariance[np.ix_(chosen, chosen)])

    gains = np.array([wald(*own, *more) - wald(*more) for own, more in zip(groups, relatives)])
    df = np.array(list(map(len, groups)))
    if not estimates.is_exact:
        return {"Df": df, "Chisq": gains, "Pr(>Chisq)": pchisq(gains, df, lower_tail=False)}
    return {
        "Df": np.append(df, fit.df_residual),
        "F": np.append(gains / df, np.nan),
        "Pr(>F)": np.append(pf(gains / df, df, fit.df_residual, lower_tail=False), np.nan),
    }


def Anova(
    fit: Model,
    type: int | str = 2,
    test_statistic: str | None = None,
    *,
    test: str | None = None,
    white_adjust: bool | str = False,
    vcov: Covariance = None,
    vcov_: Covariance = None,
) -> Table:
    """Test each term given the others: all that don't contain it (type 2), or all (type 3).

    For a glm, `test_statistic` (or `test`) is "LR" (the default), "Wald" or "F".
    An lm has only "F". `white_adjust` (True, or "hc0" to "hc4") or `vcov` gives Wald tests under
    another covariance, as in `linearHypothesis`. With several responses the test is "Pillai" (the
    default), "Wilks", "Hotelling-Lawley" or "Roy".

    >>> Anova(lm("mpg ~ wt + hp", data("mtcars")))["Sum Sq"].round(1).to_dict()
    {'wt': 252.6, 'hp': 83.3, 'Residuals': 195.0}
    """
    formula = require(Model, fit, "Anova", "a fit from lm() or glm()").spec.formula
    kind = choose("type", {"2": "II", "3": "III"}.get(str(type), str(type)), ("II", "III"))
    kind = kind if formula.terms else "III"
    test = one_of(test_statistic=test_statistic, test=test)
    vcov = chosen_covariance(vcov, vcov_, white_adjust)
    if own_table := getattr(fit, "_partial_table", None):
        refuse_unused(f"on a {fit._described()}", vcov=vcov)
        return own_table(kind, test)
    solved = with_residuals(fit, "Anova")
    test = choose("test_statistic", test or solved.partial_tests[0], solved.partial_tests)
    if vcov is not None and not solved.is_exact and test != "Wald":
        raise RpylmError('For a glm, only Wald tests can use another covariance. Add test="Wald".')
    by_factor = solved.is_exact or test == "Wald"  # so that no model need be fitted again
    if kind == "III" and by_factor and solved.rank < solved.design.width:
        raise RpylmError("Type III tests aren't defined with aliased coefficients. Use type=2.")
    intercept = kind == "III" and by_factor and formula.intercept
    space = LinearSubmodels(solved) if by_factor else submodels(solved)
    groups, relatives = _tested_groups(space, kind == "II", intercept)
    rows = [INTERCEPT, *formula.term_labels] if intercept else formula.term_labels
    title = _PARTIAL_TITLES[solved.analysis if vcov is None else "Deviance"]
    heading = [f"{title} (Type {kind} tests)", "", f"Response: {formula.response}"]
    if vcov is not None:
        rows = [*rows, "Residuals"] if solved.is_exact else rows
        return Table(rows, listed(_wald_columns(fit, vcov, groups, relatives)), heading)
    gains, df = _partial_changes(space, groups, relatives)
    if test != "F":
        statistics = gains / solved.dispersion
        columns = {"Df": df, "Chisq": statistics}
        if test == "LR":
            columns = {"LR Chisq": statistics, "Df": df}
        columns["Pr(>Chisq)"] = pchisq(statistics, df, lower_tail=False)
        return Table(rows, listed(columns), heading)
    error = solved.deviance
    if not solved.is_exact:
        error = float((solved.residual_values("pearson") ** 2).sum())
        heading += ["Error estimate based on Pearson residuals ", ""]
    statistics = gains / np.maximum(df, 1) / (error / solved.df_residual)
    columns = {
        "Sum Sq": np.append(gains, error),
        "Df": np.append(df, solved.df_residual),
        "F value": np.append(statistics, np.nan),
        "Pr(>F)": np.append(pf(statistics, df, solved.df_residual, lower_tail=False), np.nan),
    }
    return Table([*rows, "Residuals"], listed(columns), heading)
