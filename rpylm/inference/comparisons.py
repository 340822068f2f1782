"""lmtest's tests between nested models: Wald's, under any covariance, and the likelihood ratio."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, refuse_unused
from rpylm.core.model import Model
from rpylm.errors import RpylmError
from rpylm.formula.curve import CurveFormula
from rpylm.formula.frame import same
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.inference.covariances import Covariance, kept_covariance
from rpylm.inference.hypotheses import wald_statistic
from rpylm.inference.likelihood_ratios import check_same_cases
from rpylm.inference.nesting import is_within, warn_not_nested
from rpylm.inference.scopes import absent_from, require_within, scope_formula, widened
from rpylm.models.verbs import logLik, offering
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf

Other = Model | str | Formula | Sequence[str]


class NestedTests(Table):
    def _tidy(self) -> pd.DataFrame:
        formulas = [line.partition(": ")[2] for line in self.heading[2:]]
        return super()._tidy().assign(term=formulas)


def _changed(fit: Model, change: str | Formula | Sequence[str], env: Env | None) -> Model:
    """The fit under an update formula, or without the terms named. It gains no rows."""
    own = fit.spec.formula
    if isinstance(own, CurveFormula):
        raise RpylmError("A curve from nls() has no terms to change. Give the other fit itself.")
    if isinstance(change, Formula) or (isinstance(change, str) and "~" in change):
        formula = own.updated(as_formula(change))
    elif np.size(change) and all(isinstance(term, str) for term in np.ravel(change)):
        dropped = scope_formula(fit, change).terms
        require_within(dropped, own.terms, "The test", "the model")
        formula = own.with_terms(absent_from(own.terms, dropped))
    else:
        raise RpylmError('Give a fit, a formula such as ". ~ . - x", or the terms to leave out.')
    if formula.response != own.response or set(formula.offsets) != set(own.offsets):
        raise RpylmError(f'"{formula}" changes the response or the offset, so it is not nested.')
    return fit._on(widened(fit._frame, formula, fit._caller(env)).with_formula(formula))


def _models(
    first: Model, others: Sequence[Other], env: Env | None, needs: str, function: str
) -> list[Any]:
    """Each model in turn, checked to be on the same rows. One alone is set against no terms."""
    fits: list[Any] = [offering(first, needs, function)]
    if not others and isinstance(first.spec.formula, CurveFormula):
        raise RpylmError(f"{function}() compares two or more fits from nls().")
    if all(isinstance(other, Model) for other in others):
        refuse_unused("without a formula to fit", env=env)
    for other in others or [first.spec.formula.with_terms([])]:
        last = fits[-1]
        fit: Any = other if isinstance(other, Model) else _changed(last, other, env)
        check_same_cases(last, offering(fit, needs, function))
        fits.append(fit)
    return fits


def _table(title: str, fits: list[Any], columns: Mapping[str, ArrayLike]) -> Table:
    models = [f"Model {number}: {fit.spec.formula!r}" for number, fit in enumerate(fits, 1)]
    return NestedTests(range(1, len(fits) + 1), listed(columns), [title, "", *models])


def _wald(small: Any, large: Any, vcov: Covariance) -> float:
    """That the coefficients which only the larger model has are zero."""
    estimates, shared = large.estimates(), set(small.estimates().kept_names)
    is_nested = shared < set(estimates.kept_names) and same(
        small._frame.offset, large._frame.offset
    )
    if not (is_nested and small._link.name == large._link.name):
        raise RpylmError(
            "waldtest() needs one model to be the other with some coefficients left out. "
            "For other restrictions, use linearHypothesis()."
        )
    is_tested = np.array([name not in shared for name in estimates.kept_names])
    covariance = kept_covariance(large, vcov)[np.ix_(is_tested, is_tested)]
    return wald_statistic(estimates.slopes[estimates.kept][is_tested], covariance)


def waldtest(
    fit: Model, *others: Other, vcov: Covariance = None, test: str = "F", env: Env | None = None
) -> Table:
    """Wald tests of each model against the one before, under the covariance of the larger.

    Each of `others` is a fit, an update formula, or the terms to leave out. With none, all the
    slopes are tested. `vcov` is a function of a fit, or a matrix. `test` is "F" or "Chisq".

    >>> fit = lm("mpg ~ wt + hp + disp", data("mtcars"))
    >>> print(round(waldtest(fit, ["hp", "disp"], vcov=vcovHC)["F"][2], 3))
    5.401
    """
    test = choose("test", test, ("F", "Chisq"))
    fits = _models(fit, others, env, "_link", "waldtest")
    if len(fits) > 2 and not (vcov is None or callable(vcov)):
        raise RpylmError("With more than two models, vcov must be a function, such as vcovHC.")
    residual_df = np.array([each.df_residual for each in fits], float)
    df, statistics, p_values = np.append(np.nan, -np.diff(residual_df)), [np.nan], [np.nan]
    for pair, count in zip(pairwise(fits), abs(df[1:])):
        large, small = sorted(pair, key=lambda each: each.df_residual)
        statistic = _wald(small, large, vcov)
        if test == "F":
            statistic /= count
            p_values.append(pf(statistic, count, large.df_residual, lower_tail=False))
        else:
            p_values.append(pchisq(statistic, count, lower_tail=False))
        statistics.append(statistic)
    tests = {test: statistics, f"Pr(>{test})": p_values}
    return _table("Wald test", fits, {"Res.Df": residual_df, "Df": df, **tests})


def lrtest(fit: Model, *others: Other, env: Env | None = None) -> Table:
    """Likelihood-ratio tests of each model against the one before. `others` are as in `waldtest`.

    >>> print(round(lrtest(glm("am ~ wt + hp", binomial, data("mtcars")), "hp")["Chisq"][2], 3))
    9.117
    """
    fits = _models(fit, others, env, "_likelihood", "lrtest")
    for number, pair in enumerate(pairwise(fits), 1):
        small, large = (each._frame for each in sorted(pair, key=lambda each: logLik(each).df))
        is_curve = any(isinstance(each.spec.formula, CurveFormula) for each in pair)
        if pair[0]._law() != pair[1]._law() or not (is_curve or is_within(small, large)):
            warn_not_nested(number)
    counts, likelihoods = np.array([(each.df, each) for each in map(logLik, fits)]).T
    if np.isnan(likelihoods).any():
        raise RpylmError('A quasi family has no likelihood. Use anova(small, large, test="F").')
    df, gains = (np.append(np.nan, np.diff(values)) for values in (counts, likelihoods))
    statistics = 2 * abs(gains)
    p_values = pchisq(statistics, np.where(df == 0, np.nan, abs(df)), lower_tail=False)
    tests = {"Df": df, "Chisq": statistics, "Pr(>Chisq)": p_values}
    return _table("Likelihood ratio test", fits, {"#Df": counts, "LogLik": likelihoods, **tests})
