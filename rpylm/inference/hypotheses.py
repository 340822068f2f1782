"""Tests of coefficients, with the usual covariance or one robust to unequal variances."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import check_level, choose, one_of
from rpylm.core.estimates import coefficient_tests
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.language.constraints import is_labelled, label_positions, linear_constraints
from rpylm.models.fit import RegressionFit, with_residuals
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.regression import Regression
from rpylm.models.verbs import offering
from rpylm.printing.numbers import Number, number_label
from rpylm.printing.statistics import coefficient_cells
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import critical_value, pchisq, pf

Covariance = ArrayLike | Callable[..., ArrayLike] | None


def _inflation(kind: str, fit: Regression) -> float | np.ndarray:
    """What each squared residual is multiplied by."""
    if kind in ("HC", "HC0", "HC1"):
        return fit.nobs / (fit.df_residual or np.nan) if kind == "HC1" else 1.0
    hat = fit.leverages
    if (hat == 1).any():
        warn(
            f"The rows {examples(fit.frame.index[hat == 1])} have leverage 1, "
            f"so {kind} is undefined. Use HC1."
        )
    if kind in ("HC2", "HC3"):
        power: int | np.ndarray = 1 if kind == "HC2" else 2
    else:
        relative = hat * fit.nobs / fit.rank
        power = {
            "HC4": np.minimum(relative, 4),
            "HC4m": np.minimum(relative, 1) + np.minimum(relative, 1.5),
            "HC5": np.minimum(relative, max(4, 0.7 * relative.max())) / 2,
        }[kind]
    return 1 / np.where(hat < 1, 1 - hat, np.nan) ** power


def vcovHC(fit: RegressionFit, type: str = "HC3") -> pd.DataFrame:
    """White's covariance of the coefficients. `type` is "HC0" to "HC5", "HC4m" or "const".

    >>> vcovHC(lm("dist ~ speed", data("cars"))).round(2).to_numpy().tolist()
    [[35.19, -2.39], [-2.39, 0.18]]
    """
    solved = with_residuals(fit, "vcovHC")
    kind = choose("type", type, ("const", "HC", "HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"))
    weights = solved.solver_weights
    residuals = solved.residual_values("working")
    if weights is not None:
        residuals = np.where(weights > 0, residuals, 0) * np.sqrt(weights)
    squares = residuals**2
    if kind == "const":
        meat = np.eye(solved.rank) * squares.sum() / solved.df_residual
    else:
        sizes = np.sqrt(squares * _inflation(kind, solved))
        meat = np.zeros((solved.rank, solved.rank))
        for rows, orthonormal in solved.orthonormal_blocks():
            orthonormal *= sizes[rows]
            meat += orthonormal @ orthonormal.T
    inverse, names = solved.solution.inverse, solved.kept_names
    return labelled(inverse @ meat @ inverse.T, name_index(names), names)


def _kept_covariance(fit: LinearPredictor, vcov: Covariance) -> np.ndarray:
    """A user's covariance, over the coefficients that aren't aliased and in their order."""
    estimates = fit.estimates()
    if vcov is None:
        return estimates.root @ estimates.root.T
    given = vcov(fit) if callable(vcov) else vcov
    matrix, kept, names = np.asarray(given), estimates.kept, estimates.names
    if matrix.dtype.kind not in "iuf" or matrix.shape not in [(fit.rank,) * 2, (len(names),) * 2]:
        raise RpylmError(
            "vcov must be a function such as vcovHC, or a matrix with a row and a column for "
            f"each of {examples(estimates.kept_names, 12)}."
        )
    if len(matrix) == fit.rank:
        kept, names = np.arange(fit.rank), estimates.kept_names
    if isinstance(given, pd.DataFrame) and (sides := list(filter(is_labelled, given.axes))):
        # If only one side has labels, the other is in the same order.
        rows = np.argsort(label_positions(sides[0], names, "vcov"))
        columns = np.argsort(label_positions(sides[-1], names, "vcov"))
        matrix = matrix[np.ix_(rows, columns)]
    return matrix[np.ix_(kept, kept)]


@dataclass(repr=False, eq=False, kw_only=True)
class CoefficientTable(Table):
    """Wald tests of a fit's coefficients, on `df` degrees of freedom."""

    df: float
    about: dict[str, object]  # for `glance`

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        table = super()._tidy()
        if conf_int:
            check_level(conf_level)
            margins = critical_value(conf_level, self.df) * table["std.error"]
            table["conf.low"] = table["estimate"] - margins
            table["conf.high"] = table["estimate"] + margins
        return table

    def _glance(self) -> pd.DataFrame:
        return pd.DataFrame([self.about])


def coeftest(
    fit: LinearPredictor,
    vcov: Covariance = None,
    df: float | None = None,
    *,
    vcov_: Covariance = None,
    type: str | None = None,
) -> Table:
    """The table of coefficients under another covariance: a matrix, or a function of the fit.

    `type` is passed to that function. `df` is for the t tests; 0 or infinity gives z tests.

    >>> coeftest(lm("dist ~ speed", data("cars")), vcov=vcovHC)["Std. Error"].round(3).tolist()
    [5.932, 0.428]
    """
    vcov = one_of(vcov=vcov, vcov_=vcov_)
    if type is not None:
        if not callable(vcov):
            raise RpylmError("type= is for a function that gives the covariance. Add vcov=vcovHC.")
        vcov = partial(vcov, type=type)
    estimates = offering(fit, "estimates", "coeftest").estimates()
    errors = np.full(len(estimates.names), np.nan)
    errors[estimates.kept] = np.sqrt(_kept_covariance(fit, vcov).diagonal())
    if df is None:
        df = fit.df_residual if estimates.is_exact else math.inf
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
        about = fit._criteria() | {"nobs": fit._nobs()}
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
    fit: LinearPredictor,
    hypothesis: ArrayLike,
    rhs: ArrayLike | None = None,
    test: str | None = None,
    vcov: Covariance = None,
    white_adjust: bool | str = False,
    *,
    vcov_: Covariance = None,
) -> Table:
    """Wald test of linear equations in the coefficients, as text or as a matrix and `rhs`.

    A DataFrame or Series of weights is read by its labels. `test` is "F" or "Chisq". Another
    covariance comes from `vcov`, as in `coeftest`, or from `white_adjust`: True, or "hc0" to "hc4".

    >>> fit = lm("mpg ~ wt + hp + disp", data("mtcars"))
    >>> print(round(linearHypothesis(fit, ["hp = 0", "disp = 0"])["F"][2], 3))
    5.983
    """
    estimates = offering(fit, "estimates", "linearHypothesis").estimates()
    if not np.nan_to_num(estimates.root).any():
        raise RpylmError("linearHypothesis() needs coefficients and some residual variation.")
    names = list(estimates.names)
    test = choose("test", test or ("F" if estimates.is_exact else "Chisq"), ("F", "Chisq"))
    robust = None
    if white_adjust:
        robust = partial(vcovHC, type="HC3" if white_adjust is True else str(white_adjust).upper())
    vcov = one_of(vcov=vcov, vcov_=vcov_, white_adjust=robust)
    matrix, constants = linear_constraints(hypothesis, names, rhs)
    if matrix[:, np.isnan(estimates.coefficients)].any():
        raise RpylmError("The hypothesis involves an aliased coefficient, which has no estimate.")
    count, kept = len(matrix), matrix[:, estimates.kept]
    if count > 1 and np.linalg.matrix_rank(kept) < count:
        raise RpylmError(
            "Some of the equations follow from, or contradict, the others. Remove them."
        )
    gaps = matrix @ estimates.slopes - constants
    covariance = kept @ _kept_covariance(fit, vcov) @ kept.T
    try:
        wald = float(gaps @ np.linalg.solve(covariance, gaps))
    except np.linalg.LinAlgError:
        raise RpylmError("vcov is singular for these equations. Test fewer of them.") from None
    columns = _wald_columns(fit, wald, count, test, by_squares=vcov is None and estimates.is_exact)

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
