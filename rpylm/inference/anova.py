"""Analysis of variance and of deviance: sequential, and between fits."""

import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, one_of
from rpylm.core.model import Model
from rpylm.errors import RpylmError, warn
from rpylm.inference.nesting import check_same_rows, only_adds_terms, warn_not_nested
from rpylm.inference.submodels import GeneralisedSubmodels, score_statistic
from rpylm.models.generalised_regression import GeneralisedRegression
from rpylm.models.regression import LinearRegression, Regression
from rpylm.models.verbs import offering
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf

Test = str | bool | None
_COMPARISON_COLUMNS = {
    "Variance": ("Res.Df", "RSS", "Df", "Sum of Sq"),
    "Deviance": ("Resid. Df", "Resid. Dev", "Df", "Deviance"),
}


def _named(test: Test) -> Test:
    if isinstance(test, bool | None):
        return test
    return choose("test", test, ("F", "Chisq", "LRT", "Rao", "Cp"))


def _changes(
    largest: Regression,
    residual_df: np.ndarray,
    deviances: np.ndarray,
    test: Test,
    scale: float,
    scores: Sequence[float] = (),
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The fall in df and in deviance from each model to the next, and its test.

    Any `scores` are Rao's statistics, which are tested in place of the falls.
    """
    df = np.append(np.nan, residual_df[:-1] - residual_df[1:])
    fall = np.append(np.nan, deviances[:-1] - deviances[1:])
    if test is False:
        return df, fall, {}
    if test is None or test is True:
        is_known = largest.family.fixed_dispersion or (scale and not largest.is_exact)
        test = "Chisq" if is_known else "F"
    variance = scale or largest.dispersion
    if test == "Cp":
        return df, fall, {"Cp": deviances + 2 * variance * (largest.nobs - residual_df)}
    rao = {"Rao": np.append(np.nan, scores)} if scores else {}
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_squared = rao.get("Rao", fall) * np.sign(df) / variance
        chi_squared[(df == 0) | (chi_squared < 0)] = np.nan
        p_values = pchisq(chi_squared, abs(df), lower_tail=False)
        statistics = chi_squared / abs(df)
    if test != "F":
        return df, fall, rao | {"Pr(>Chi)": p_values}
    if largest.family.fixed_dispersion:
        warn(f"An F test doesn't suit the {largest.family.name} family. Use test='Chisq'.")
    else:
        p_values = pf(statistics, abs(df), largest.comparison_df, lower_tail=False)
    return df, fall, {"F": statistics, "Pr(>F)": p_values}


def _sequential_squares(fit: LinearRegression, test: Test, scale: float) -> Table:
    if scale or test not in (None, True, "F"):
        raise RpylmError(
            "anova() of one lm gives F tests against its own residuals. For another test or "
            "scale, compare two fits, or fit the model with glm()."
        )
    heading = ["Analysis of Variance Table", "", f"Response: {fit.frame.formula.response}"]
    return Table(*fit.sequential_squares(), heading)


def _sequential_deviance(fit: GeneralisedRegression, test: Test, scale: float) -> Table:
    space, formula = GeneralisedSubmodels(fit), fit.frame.formula
    deviances, residual_df = [fit.null_deviance], [fit.df_null]
    test, scores = _named(test), []
    for span in fit.design.spans:
        if test == "Rao":  # the model before this term is still selected
            scores.append(space.score(range(span.start), range(span.stop)))
        space.select(range(span.stop))
        deviances.append(space.deviance)
        residual_df.append(fit.nobs - space.rank)
    lowest = np.minimum.accumulate(deviances)
    df, fall, tests = _changes(fit, np.array(residual_df), lowest, test, scale, scores)
    columns = listed(
        {"Df": df, "Deviance": fall, "Resid. Df": residual_df, "Resid. Dev": deviances}
    )
    heading = ["Analysis of Deviance Table", ""]
    heading += [f"Model: {fit.family.name}, link: {fit.family.link.name}", ""]
    heading += [f"Response: {formula.response}", ""]
    heading += ["Terms added sequentially (first to last)", "", ""]
    return Table(["NULL", *formula.term_labels], columns | listed(tests), heading)


_SEQUENTIAL: dict[str, Callable[..., Table]] = {
    "Variance": _sequential_squares,
    "Deviance": _sequential_deviance,
}


def _check_comparable(first: Regression, second: Regression) -> None:
    is_same_response = first.has_same_response(second)
    check_same_rows(first.frame, second.frame, (first.nobs, second.nobs), is_same_response)
    variances = [getattr(fit.family, "varfun", None) for fit in (first, second)]
    if type(first.family) is not type(second.family) or variances[0] != variances[1]:
        names = f"{first.family.spelling()} and {second.family.spelling()}".replace("()", "")
        raise RpylmError(f"The families differ: {names}.")


def _gap_between(large: Regression, small: Regression) -> dict[str, Any]:
    weights = large.solver_weights
    if weights is None:
        weights = np.ones(large.frame.size)
    gap = large.link_values - small.link_values
    squares = np.square([gap, large.link_values]) @ weights
    return {"triangle": large.rows.triangle(gap, weights), "squares": squares}


def _can_reproduce(small: Regression, large: Regression) -> bool:
    """Whether regression on the larger design leaves nothing of the gap between the two fits."""
    gap = large.total(_gap_between, small)
    left, (whole, fitted) = gap["triangle"].solve(large.tol).rss ** 0.5, np.sqrt(gap["squares"])
    rounding = 1e-14 * max(large.solution.condition, small.solution.condition, 100)
    return bool(left <= 1e-6 * whole + rounding * fitted)


def _is_nested(small: Regression, large: Regression) -> bool:
    if small.family.link is not large.family.link or not small.has_same_weights(large):
        return False
    return only_adds_terms(small.frame, large.frame) or _can_reproduce(small, large)


@dataclass(repr=False, eq=False)
class ComparisonTable(Table):
    """One row for each of several fits."""

    formulas: Sequence[str] = ()

    def _tidy(self) -> pd.DataFrame:
        return super()._tidy().assign(term=self.formulas)

    def _glance(self) -> pd.DataFrame:
        """The deviance and residual degrees of freedom of the last fit."""
        df, deviance = self.to_frame().iloc[-1, :2]
        return pd.DataFrame({"deviance": [deviance], "df.residual": [df]})


def _score_between(first: Regression, second: Regression) -> float:
    """Rao's statistic, with the sign of the fall in df."""
    if first.rank == second.rank:
        return 0
    if first.rank > second.rank:
        return -_score_between(second, first)
    return score_statistic(first.residual_values("working"), first.solver_weights, second.rows)


def _compare(fits: Sequence[Regression], test: Test, scale: float) -> Table:
    if test == "Rao" and not all(fit.has_fixed_columns for fit in fits):
        raise RpylmError("Rao's test doesn't apply to smooth terms. Use test='Chisq' or 'F'.")
    for number, pair in enumerate(itertools.pairwise(fits), 1):
        _check_comparable(*pair)
        can_tell = all(fit.has_fixed_columns for fit in pair)
        if can_tell and not _is_nested(*sorted(pair, key=lambda fit: fit.rank)):
            warn_not_nested(number)
    residual_df, deviances = np.array([(fit.comparison_df, fit.deviance) for fit in fits]).T
    scores = []
    if test == "Rao" and fits[0].analysis == "Deviance":  # for lm it is the fall in RSS
        scores = [_score_between(*pair) for pair in itertools.pairwise(fits)]
    largest = fits[residual_df.argmin()]
    df, fall, tests = _changes(largest, residual_df, deviances, test, scale, scores)
    width = len(str(len(fits)))
    models = [f"Model {i:>{width}}: {fit.frame.formula!r}" for i, fit in enumerate(fits, 1)]
    columns = (
        dict(zip(_COMPARISON_COLUMNS[fits[0].analysis], (residual_df, deviances, df, fall))) | tests
    )
    heading = [f"Analysis of {fits[0].analysis} Table", "", *models]
    formulas = [fit.frame.formula.text for fit in fits]
    return ComparisonTable(range(1, len(fits) + 1), listed(columns), heading, formulas=formulas)


def anova(
    fit: Model,
    *others: Model,
    test: Test = None,
    scale: float = 0,
    dispersion: float = 0,
    **options: object,
) -> Table:
    """Test one fit's terms in order, or test each of several nested fits against the one before.

    `test` is "F", "Chisq" (or "LRT"), "Rao" (the score test), "Cp" or False. The default is "F", or
    "Chisq" where the family fixes the dispersion. `scale`, or `dispersion`, is the error variance
    if that is known.
    The terms of a single lm always get F tests against its own residuals. Other models have
    their own tests and options: see `help(fit.anova)`.

    >>> anova(lm("mpg ~ wt + hp", data("mtcars")))["Sum Sq"].round(1).to_dict()
    {'wt': 847.7, 'hp': 83.3, 'Residuals': 195.0}
    """
    usual = {"test": test, "scale": scale or None, "dispersion": dispersion or None}
    given = options | {name: value for name, value in usual.items() if value is not None}
    method = offering(fit, "anova").anova  # type: ignore[attr-defined]
    try:
        if given:
            inspect.signature(method).bind_partial(**given)
    except TypeError as error:
        raise RpylmError(f"For a fit from {fit.call.function}(), anova() {error}.") from None
    return method(*others, **given)


def anova_table(
    models: Sequence[Any], test: Test = None, scale: float = 0, dispersion: float = 0
) -> Table:
    fits = [offering(model, "_compared", "anova")._compared() for model in models]
    scale = one_of(scale=scale or None, dispersion=dispersion or None) or 0
    if isinstance(scale, str) or not scale >= 0 or (scale and test is False):
        raise RpylmError("scale or dispersion must be positive, and needs a test to use it.")
    if len(fits) > 1:
        return _compare(fits, _named(test), scale)
    return _SEQUENTIAL[fits[0].analysis](fits[0], test, scale)
