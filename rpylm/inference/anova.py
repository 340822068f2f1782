"""Analysis of variance and of deviance: sequential, between fits, and of types II and III."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rpylm.errors import RpylmError, choose, warn
from rpylm.formula.design import INTERCEPT
from rpylm.inference.submodels import LinearSubmodels, Submodels, submodels
from rpylm.models.distributions import pchisq, pf
from rpylm.models.fit import Fit, require_fit, require_residuals
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.linear import LinearFit
from rpylm.models.summaries import warn_if_perfect
from rpylm.printing.table import Table, listed


def sequential_squares(fit: LinearFit) -> tuple[list[str], dict[str, list[Any]]]:
    """Each term's sum of squares after those before it. Wholly aliased terms have no row."""
    warn_if_perfect(fit)
    owners, labels = fit.design.assign[fit.solution.kept], fit.frame.formula.term_labels
    df = np.bincount(owners, minlength=1)[1:]
    present = np.flatnonzero(df)
    squares = np.bincount(owners, fit.solution.effects**2, 1)[1:][present]
    df = df[present]
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = squares / df / fit.dispersion
    return [labels[term] for term in present.tolist()] + ["Residuals"], {
        "Df": [*df.tolist(), fit.df_residual],
        "Sum Sq": [*squares.tolist(), fit.deviance],
        "Mean Sq": [*(squares / df).tolist(), fit.dispersion],
        "F value": [*statistics.tolist(), None],
        "Pr(>F)": [*pf(statistics, df, fit.df_residual, lower_tail=False).tolist(), None],
    }


def _changes(
    largest: Fit, residual_df: np.ndarray, deviances: np.ndarray, test: Any, scale: float
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The fall in df and in deviance from each model to the next, and its test."""
    df, fall = (
        np.concatenate([[np.nan], values[:-1] - values[1:]]) for values in (residual_df, deviances)
    )
    if test is False:
        return df, fall, {}
    default = (
        "Chisq"
        if largest.family.fixed_dispersion or (scale and isinstance(largest, GeneralisedFit))
        else "F"
    )
    test = choose("test", default if test in (None, True) else test, ("F", "Chisq", "LRT", "Cp"))
    variance = scale or largest.dispersion
    if test == "Cp":
        return df, fall, {"Cp": deviances + 2 * variance * (largest.nobs - residual_df)}
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_squared = fall * np.sign(df) / variance
        chi_squared[(df == 0) | (chi_squared < 0)] = np.nan
        p_values = pchisq(chi_squared, abs(df), lower_tail=False)
        statistics = chi_squared / abs(df)
    if test != "F":
        return df, fall, {"Pr(>Chi)": p_values}
    if largest.family.fixed_dispersion:
        warn(f"An F test doesn't suit the {largest.family.name} family. Use test='Chisq'.")
    else:
        p_values = pf(statistics, abs(df), largest.df_residual, lower_tail=False)
    return df, fall, {"F": statistics, "Pr(>F)": p_values}


def _sequential_deviance(fit: GeneralisedFit, test: Any, scale: float) -> Table:
    space, formula = submodels(fit), fit.frame.formula
    deviances, residual_df = [fit.null_deviance], [fit.df_null]
    for span in fit.design.spans:
        space.select(range(span.stop))
        deviances.append(space.deviance)
        residual_df.append(fit.nobs - space.rank)
    df, fall, tests = _changes(
        fit, np.array(residual_df), np.minimum.accumulate(deviances), test, scale
    )
    columns = {"Df": df, "Deviance": fall, "Resid. Df": residual_df, "Resid. Dev": deviances}
    heading = [
        "Analysis of Deviance Table",
        "",
        f"Model: {fit.family.name}, link: {fit.family.link.name}",
        "",
    ]
    heading += [
        f"Response: {formula.response}",
        "",
        "Terms added sequentially (first to last)",
        "",
        "",
    ]
    return Table(["NULL", *formula.term_labels], listed(columns | tests), heading)


def _same(first: Any, second: Any) -> bool:
    return first is second or bool(np.array_equal(first, second))


def _check_comparable(first: Fit, second: Fit) -> None:
    one, two = first.frame, second.frame
    remedy = "Fit them to the same rows, such as data.dropna(subset=[...])."
    if first.nobs != second.nobs or one.size != two.size:
        raise RpylmError(f"The models were fitted to {first.nobs} and {second.nobs} rows. {remedy}")
    if not _same(first.observed, second.observed):
        if one.formula.response != two.formula.response:
            raise RpylmError(
                f"The responses differ: {one.formula.response} and {two.formula.response}."
            )
        raise RpylmError(f"The models were fitted to different rows. {remedy}")
    if one.data_index.equals(two.data_index) and not one.index.equals(two.index):
        raise RpylmError(f"The models were fitted to different rows. {remedy}")
    if type(first.family) is not type(second.family):
        raise RpylmError(f"The families differ: {first.family.name} and {second.family.name}.")


def _weights(fit: Fit) -> np.ndarray:
    return np.ones(fit.frame.size) if fit.case_weights is None else fit.case_weights


def _is_nested(small: Fit, large: Fit) -> bool:
    if small.family.link is not large.family.link:
        return False
    if small.case_weights is not large.case_weights and not _same(_weights(small), _weights(large)):
        return False
    # A name such as ns(x, k)1 can mean another column in each fit, if k is the caller's.
    names_suffice = not (small.frame.training.outside or large.frame.training.outside)
    has_all_columns = names_suffice and set(small.design.names) <= set(large.design.names)
    if has_all_columns and _same(small.frame.offset, large.frame.offset):
        return True
    # A model's residuals are orthogonal to everything in its span, such as a nested model's fit.
    root = 1.0 if large.solver_weights is None else np.sqrt(large.solver_weights)
    residuals = root * large.residual_values("working")
    gap = root * (large.link_values - small.link_values)
    slack = 1e-3 if isinstance(large, GeneralisedFit) else 1e-7
    size = math.sqrt(gap @ gap) + 1e-4 * float(np.linalg.norm(root * large.link_values))
    return abs(residuals @ gap) <= slack * size * math.sqrt(residuals @ residuals)


def _compare(fits: Sequence[Fit], test: Any, scale: float) -> Table:
    for number, pair in enumerate(itertools.pairwise(fits), 1):
        _check_comparable(*pair)
        if not _is_nested(*sorted(pair, key=lambda fit: fit.rank)):
            warn(
                f"Models {number} and {number + 1} are not nested, "
                "so the test between them is invalid. Compare their AICs."
            )
    residual_df, deviances = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    df, fall, tests = _changes(fits[residual_df.argmin()], residual_df, deviances, test, scale)
    if isinstance(fits[0], GeneralisedFit):
        title, names = "Deviance", ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    else:
        title, names = "Variance", ("Res.Df", "RSS", "Df", "Sum of Sq")
    width = len(str(len(fits)))
    models = [f"Model {i:>{width}}: {fit.frame.formula!r}" for i, fit in enumerate(fits, 1)]
    columns = dict(zip(names, (residual_df, deviances, df, fall))) | tests
    return Table(
        range(1, len(fits) + 1), listed(columns), [f"Analysis of {title} Table", "", *models]
    )


def anova(
    fit: Fit, *others: Fit, test: Any = None, scale: float = 0, dispersion: float = 0
) -> Table:
    """Test one fit's terms in order, or test each of several nested fits against the one before.

    `test` is "F", "Chisq" (or "LRT"), "Cp" or False. The default is "F", or "Chisq" where the
    family fixes the dispersion.

    >>> anova(lm("mpg ~ wt + hp", data("mtcars")))["Sum Sq"].round(1).to_dict()
    {'wt': 847.7, 'hp': 83.3, 'Residuals': 195.0}
    """
    fits = [require_fit(each, "anova") for each in (fit, *others)]
    if others:
        return _compare(fits, test, scale or dispersion)
    if isinstance(fit, GeneralisedFit):
        return _sequential_deviance(fit, test, scale or dispersion)
    assert isinstance(fit, LinearFit)
    heading = ["Analysis of Variance Table", "", f"Response: {fit.frame.formula.response}"]
    return Table(*sequential_squares(fit), heading)


def _partial_changes(
    space: Submodels, marginal: bool, intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each term's deviance and df, given all the others, or all that don't contain it."""
    terms = list(map(frozenset, space.design.terms))
    groups = space.groups(space.design.terms)
    if intercept:
        terms, groups = [frozenset(), *terms], [[0], *groups]
    by_relatives: dict[tuple[int, ...], list[int]] = {}
    for i, term in enumerate(terms):
        relatives = tuple(j for j, other in enumerate(terms) if marginal and term < other)
        by_relatives.setdefault(relatives, []).append(i)
    gains, df = np.zeros((2, len(terms)))
    for relatives, tested in by_relatives.items():
        left_out = {column for j in relatives for column in groups[j]}
        space.select([column for column in range(space.design.width) if column not in left_out])
        deviances, ranks = space.without([groups[i] for i in tested])
        gains[tested] = deviances - space.deviance
        df[tested] = space.rank - ranks
    return np.where(df > 0, np.maximum(gains, 0), np.nan), df


def Anova(
    fit: Fit, type: Any = 2, test_statistic: str | None = None, test: str | None = None
) -> Table:
    """Test each term given the others: all that don't contain it (type 2), or all (type 3).

    For a glm, `test_statistic` is "LR" (the default), "Wald" or "F".

    >>> Anova(lm("mpg ~ wt + hp", data("mtcars")))["Sum Sq"].round(1).to_dict()
    {'wt': 252.6, 'hp': 83.3, 'Residuals': 195.0}
    """
    formula = require_residuals(fit, "Anova").frame.formula
    is_glm = isinstance(fit, GeneralisedFit)
    kind = choose("type", {"2": "II", "3": "III"}.get(str(type), str(type)), ("II", "III"))
    kind = kind if formula.terms else "III"
    test = (
        choose("test_statistic", test_statistic or test or "LR", ("LR", "Wald", "F"))
        if is_glm
        else "F"
    )
    by_factor = not is_glm or test == "Wald"
    if kind == "III" and by_factor and fit.rank < fit.design.width:
        raise RpylmError("Type III tests aren't defined with aliased coefficients. Use type=2.")
    intercept = kind == "III" and by_factor and formula.intercept
    gains, df = _partial_changes(
        LinearSubmodels(fit) if by_factor else submodels(fit), kind == "II", intercept
    )
    rows = [INTERCEPT] * intercept + formula.term_labels
    title = "Analysis of Deviance Table" if is_glm else "Anova Table"
    heading = [f"{title} (Type {kind} tests)", "", f"Response: {formula.response}"]
    if test != "F":
        statistics = gains / fit.dispersion
        columns = (
            {"LR Chisq": statistics, "Df": df} if test == "LR" else {"Df": df, "Chisq": statistics}
        )
        return Table(
            rows,
            listed(columns | {"Pr(>Chisq)": pchisq(statistics, df, lower_tail=False)}),
            heading,
        )
    error = float((fit.residual_values("pearson") ** 2).sum()) if is_glm else fit.deviance
    heading += ["Error estimate based on Pearson residuals ", ""] * is_glm
    statistics = gains / np.maximum(df, 1) / (error / fit.df_residual)
    columns = {
        "Sum Sq": [*gains, error],
        "Df": [*df, fit.df_residual],
        "F value": [*statistics, np.nan],
        "Pr(>F)": [*pf(statistics, df, fit.df_residual, lower_tail=False), np.nan],
    }
    return Table([*rows, "Residuals"], listed(columns), heading)
