"""Tests of coefficients, with the usual covariance or one robust to unequal variances."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, rectangular
from rpylm.core.estimates import Estimates, Parm, coefficient_tests
from rpylm.core.model import Model
from rpylm.errors import RpylmError
from rpylm.formula.language.constraints import linear_constraints
from rpylm.inference.covariances import Covariance, chosen_covariance, errors_under, kept_covariance
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.verbs import offering
from rpylm.printing.numbers import Number, number_label
from rpylm.printing.statistics import coefficient_cells
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf


@dataclass(repr=False, eq=False, kw_only=True)
class CoefficientTable(Table):
    """Wald tests of a fit's coefficients, on `df` degrees of freedom."""

    df: float
    about: dict[str, object]  # for `glance`

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Intervals from this table's standard errors and degrees of freedom.

        >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC).confint("speed").round(2)
               2.5 %  97.5 %
        speed   3.07    4.79
        """
        values, errors = (np.array(self.numbers[k], float) for k in ("Estimate", "Std. Error"))
        root = np.diag(errors[~np.isnan(values)])
        return Estimates(self.rows, values, root, self.df).intervals(parm, level)

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        table = super()._tidy()
        if conf_int:
            table[["conf.low", "conf.high"]] = self.confint(level=conf_level).to_numpy()
        return table

    def _glance(self) -> pd.DataFrame:
        return pd.DataFrame([self.about])


def coeftest(
    fit: Model,
    vcov: Covariance = None,
    df: float | None = None,
    *,
    vcov_: Covariance = None,
    **options: object,
) -> CoefficientTable:
    """The table of coefficients under another covariance: a matrix, or a function of the fit.

    Other keywords, such as `type`, `cluster` or `lag`, are passed to that function. `df` is for the
    t tests; 0 or infinity gives z tests. `confint` of the result gives the matching intervals. The
    covariance is given as `vcov`, or under R's spelling `vcov_`.

    >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC)["Std. Error"].round(3).tolist()
    [5.932, 0.428]
    """
    vcov = chosen_covariance(vcov, vcov_, **options)
    model: Any = offering(fit, "estimates", "coeftest")
    estimates, errors = model.estimates(), errors_under(model, vcov)
    if df is None:
        has_t_tests = getattr(fit, "_has_t_tests", estimates.is_exact)
        df = model.df_residual if has_t_tests else math.inf
    if isinstance(df, str) or not df >= 0:
        raise RpylmError(f"df must be a number of degrees of freedom; got {df!r}.")
    df = df or math.inf
    tests = coefficient_tests(estimates.coefficients, errors, df)
    shown = slice(None) if vcov is None else estimates.kept
    heading = ["", f"{'z' if df == math.inf else 't'} test of coefficients:", ""]
    columns = listed({name: values[shown] for name, values in tests.items()})
    rows = estimates.names if vcov is None else estimates.kept_names
    style = partial(coefficient_cells, digits=5)
    try:
        about = model._criteria() | {"nobs": fit._nobs()}
    except NotImplementedError:  # the model has no likelihood
        about = {"nobs": fit._nobs()}
    return CoefficientTable(rows, columns, heading, [""], style, df=df, about=about)


@dataclass(repr=False, eq=False, kw_only=True)
class HypothesisTable(Table):
    """The restricted model and the fit, and how far the fit is from each equation."""

    equations: dict[str, ArrayLike]

    def _tidy(self) -> pd.DataFrame:
        test = super()._tidy().iloc[1].drop("term")
        first = ["statistic", "p.value"]
        return pd.DataFrame(self.equations | dict(test[first]) | dict(test.drop(first)))


def _left_side(weights: np.ndarray, names: list[str]) -> str:
    """Spaced as R spaces it, with two blanks before a plus."""
    text = ""
    for weight, name in zip(weights.tolist(), names):
        if weight < 0:
            text += " - "
        elif weight > 0 and text:
            text += "  + "
        if weight:
            text += name if abs(weight) == 1 else f"{number_label(abs(weight))} {name}"
    return text.strip()


def wald_statistic(gaps: np.ndarray, covariance: np.ndarray) -> float:
    """The squared distance of some estimates from zero, in units of their covariance."""
    if not len(gaps):
        return 0
    if not np.isfinite(covariance).all():
        return math.nan
    # Rounding can hide a singularity from `solve`, as with fewer clusters than equations.
    sizes = np.sqrt(abs(covariance.diagonal()))
    if not sizes.all() or np.linalg.cond(covariance / np.outer(sizes, sizes)) > 1e15:
        raise RpylmError("vcov is singular for these equations. Test fewer of them.")
    return float(gaps @ np.linalg.solve(covariance, gaps))


def _wald_columns(
    fit: LinearPredictor, wald: float, count: int, test: str, by_squares: bool
) -> dict[str, list[Number]]:
    df = fit.df_residual
    columns: dict[str, list[Number]] = {"Res.Df": [df + count, df]}
    if by_squares:
        squares = wald * fit._sigma() ** 2
        columns["RSS"] = [fit.deviance + squares, fit.deviance]
        columns |= {"Df": [None, count], "Sum of Sq": [None, squares]}
    else:
        columns["Df"] = [None, count]
    if test == "F":
        statistic, p_value = wald / count, pf(wald / count, count, df, lower_tail=False)
    else:
        statistic, p_value = wald, pchisq(wald, count, lower_tail=False)
    return columns | {test: [None, statistic], f"Pr(>{test})": [None, p_value]}


def linearHypothesis(
    fit: Model,
    hypothesis: ArrayLike,
    rhs: ArrayLike | None = None,
    test: str | None = None,
    vcov: Covariance = None,
    white_adjust: bool | str = False,
    *,
    vcov_: Covariance = None,
    **options: object,
) -> Table:
    """Wald test of linear equations in the coefficients, as text or as a matrix and `rhs`.

    A DataFrame or Series of weights is read by its labels. `test` is "F" or "Chisq". Another
    covariance comes from `vcov`, as in `coeftest`, or from `white_adjust`: True, or "hc0" to "hc4".
    Other keywords are passed to a function given as `vcov`. A `hypothesis` in text is like "a = 2 *
    b", or a list of such.

    >>> fit = lm("mpg ~ wt + hp + disp", data("mtcars"))
    >>> print(round(linearHypothesis(fit, ["hp = 0", "disp = 0"])["F"][2], 3))
    5.983
    """
    model: Any = offering(fit, "estimates", "linearHypothesis")
    estimates = model.estimates()
    if not np.nan_to_num(estimates.root).any():
        raise RpylmError("linearHypothesis() needs coefficients and some residual variation.")
    names = list(estimates.names)
    test = choose("test", test or ("F" if estimates.is_exact else "Chisq"), ("F", "Chisq"))
    vcov = chosen_covariance(vcov, vcov_, white_adjust, **options)
    rectangular("hypothesis", hypothesis)
    rectangular("rhs", rhs)
    matrix, constants = linear_constraints(hypothesis, names, rhs)
    if matrix[:, np.isnan(estimates.coefficients)].any():
        raise RpylmError("The hypothesis involves an aliased coefficient, which has no estimate.")
    count, kept = len(matrix), matrix[:, estimates.kept]
    if count > 1 and np.linalg.matrix_rank(kept) < count:
        raise RpylmError(
            "Some of the equations follow from, or contradict, the others. Remove them."
        )
    gaps = matrix @ estimates.slopes - constants
    covariance = kept @ kept_covariance(model, vcov) @ kept.T
    wald = wald_statistic(gaps, covariance)
    by_squares = vcov is None and estimates.is_exact
    columns = _wald_columns(model, wald, count, test, by_squares)

    terms = [_left_side(row, names) for row in matrix]
    heading = ["", "Linear hypothesis test:"]
    for term, constant in zip(terms, constants):
        heading.append(f"{term} = {'- ' if constant < 0 else ''}{number_label(abs(constant))}")
    heading += ["", "Model 1: restricted model", f"Model 2: {fit.spec.formula!r}", ""]
    if vcov is not None:
        heading += ["Note: Coefficient covariance matrix supplied.", ""]
    errors = np.sqrt(covariance.diagonal())
    terms = [term.replace("  + ", " + ") for term in terms]
    equations = {
        "term": terms,
        "null.value": constants + 0.0,
        "estimate": gaps,
        "std.error": errors,
    }
    return HypothesisTable([1, 2], columns, heading, equations=equations)
