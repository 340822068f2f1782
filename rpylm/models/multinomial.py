"""`multinom`: the log odds of each class against the first are linear in the predictors.

See Agresti, Categorical Data Analysis (2013), section 8.1.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names, switch
from rpylm.core.estimates import Estimates, Parm
from rpylm.errors import RpylmError
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.spec import Points
from rpylm.models.likelihood_classifier import ByClass, LikelihoodClassifier
from rpylm.models.newton import ClassLikelihood, Derivatives
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_numbers, nan_as_na
from rpylm.printing.result import Result
from rpylm.printing.table import table_lines


def _softmax(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of the classes after the first, and minus the log of the first's."""
    largest = log_odds.max(axis=0, initial=0)
    odds = np.exp(log_odds - largest)
    totals = odds.sum(axis=0) + np.exp(-largest)
    odds /= totals
    return odds, np.log(totals) + largest


class MultinomialLikelihood(ClassLikelihood):
    """The parameters are the slopes of each class after the first, in turn."""

    def start(self) -> np.ndarray:
        """As near to equal probabilities as the offset allows."""
        return np.tile(self.columns @ (-self.weights * self.offset), self.classes - 1)

    def unwhitening(self, inverse: np.ndarray) -> np.ndarray:
        return np.kron(np.eye(self.classes - 1), inverse)

    def of_block(self, parameters: np.ndarray, with_information: bool) -> Derivatives:
        columns, weights, count = self.columns, self.weights, self.classes - 1
        log_odds = parameters.reshape(count, len(columns)) @ columns
        log_odds += self.offset
        probabilities, normalisers = _softmax(log_odds)
        is_class = 1.0 * (self.codes == np.arange(1, self.classes)[:, None])
        deviance = 2 * float((normalisers - np.einsum("ij,ij->j", log_odds, is_class)) @ weights)
        score = ((is_class - probabilities) * weights) @ columns.T
        if not with_information:
            return Derivatives(deviance, score.ravel())
        return Derivatives(deviance, score.ravel(), self._information(probabilities))

    def _information(self, probabilities: np.ndarray) -> np.ndarray:
        """The block of classes j and k is X'WX, with weights p_j ([j = k] - p_k)."""
        columns, count, width = self.columns, self.classes - 1, len(self.columns)
        blocks, scaled = np.empty((count, width, count, width)), np.empty(columns.shape)
        for j, own in enumerate(probabilities * self.weights):
            for k in range(j + 1):
                np.multiply(columns, own * ((j == k) - probabilities[k]), out=scaled)
                blocks[j, :, k] = blocks[k, :, j] = scaled @ columns.T
        return blocks.reshape(count * width, count * width)


class MultinomialFit(LikelihoodClassifier, kind="multinom"):
    """A fit from `multinom`. With two classes, each matrix that has a row for each is a Series."""

    _comparison_title = "Likelihood ratio tests of Multinomial Models"
    _likelihood_of = MultinomialLikelihood

    def _fit(self, Hess: bool = False, maxit: int = 100, trace: bool = False) -> None:
        self._read_classes()
        if self._frame.offset is not None and len(self.lev) > 2:
            raise RpylmError("multinom() takes an offset only when there are two classes.")
        if not self.spec.design.width:
            raise RpylmError("multinom() needs an intercept or a predictor.")
        self._maximise(maxit, Hess)
        if switch("trace", trace):
            print("\n".join(self._trace_lines()))
            del self._options["trace"]  # or each fold, and loading, would print too

    def _trace_lines(self) -> list[str]:
        first, *values = (each * self._mean_weight / 2 for each in self._maximum.deviances)
        steps = [f"iter{number:4} value {value:f}" for number, value in enumerate(values, 1)]
        ending = "converged" if self.converged else f"stopped after {len(values)} iterations"
        return [f"initial  value {first:f}", *steps, f"final  value {self.deviance / 2:f}", ending]

    @cached_property
    def _by_class(self) -> np.ndarray:
        """The coefficients, in a row for each class after the first."""
        kept = self._parameters.reshape(len(self.lev) - 1, -1)
        return np.array([self._whitened.spread(each) for each in kept])

    def _probabilities(self, points: Points) -> np.ndarray:
        others, normalisers = _softmax(points.linear_predictor(np.nan_to_num(self._by_class)))
        return np.vstack([np.exp(-normalisers), others])

    def estimates(self) -> Estimates:
        """The coefficients of each class in turn, with their covariance.

        >>> multinom("Species ~ 1", data("iris")).estimates().names
        ['versicolor:(Intercept)', 'virginica:(Intercept)']
        """
        names = self.spec.design.names
        if len(self.lev) > 2:
            names = [f"{level}:{name}" for level in self.lev[1:] for name in names]
        return Estimates(names, self._by_class.flatten(), self._root, math.inf)

    _all_estimates = estimates

    def _like_coefficients(self, values: np.ndarray) -> ByClass:
        names = self.spec.design.names
        if len(self.lev) == 2:
            return labelled(values.flatten(), name_index(names))
        return labelled(values.reshape(-1, len(names)).copy(), name_index(self.lev[1:]), names)

    @property
    def coefficients(self) -> ByClass:
        """In a row for each class after the first. An aliased one is NaN."""
        return self._like_coefficients(self._by_class)

    def _coef(self) -> ByClass:
        return self.coefficients

    @property
    def assign(self) -> np.ndarray:
        """The term of each of the `estimates`, counted from 1; 0 is the intercept."""
        return np.tile(self.spec.design.assign, len(self.lev) - 1)

    @property
    def AIC(self) -> float:
        """Akaike's criterion."""
        return self.deviance + 2 * self.edf

    @property
    def df_residual(self) -> float:
        """As `anova` shows it: each row counts once for each class after the first."""
        return self._frame.size * (len(self.lev) - 1) - self.edf

    def _residual_values(self) -> tuple[np.ndarray, list[str] | None]:
        is_class = self._response.codes == np.arange(len(self.lev))[:, None]
        return self._shaped(is_class - self._probabilities(self._frame.points()))

    @property
    def residuals(self) -> ByClass:
        """1 for each row's own class and 0 for the others, less their probabilities."""
        values, names = self._residual_values()
        return labelled(values, self._frame.index, names)

    def _residuals(self, type: str | None = None) -> ByClass:
        if type not in (None, "response"):
            raise RpylmError('A fit from multinom() has only residuals of type="response".')
        return self._frame.by_row(*self._residual_values())

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Wald intervals, as in R. `parm` picks columns of the coefficients, for every class.

        >>> multinom("ShelveLoc ~ Sales", data("Carseats")).confint("Sales").index.tolist()
        ['Good:Sales', 'Medium:Sales']
        """
        estimates, names = self.estimates(), self.spec.design.names
        chosen = Estimates(names, self._by_class[0], self._root, math.inf).positions(parm)
        positions = np.arange(self._by_class.size).reshape(-1, len(names))[:, chosen]
        return estimates.intervals(positions.ravel(), level)

    def summary(self, correlation: bool = False, Wald_ratios: bool = False) -> MultinomialSummary:
        """R's summary, with the `coefficients` and their `standard_errors`.

        `correlation` and `Wald_ratios` add those to the printout.

        >>> multinom("ShelveLoc ~ Sales", data("Carseats")).summary().standard_errors.shape
        (2, 2)
        """
        shown = switch("correlation", correlation), switch("Wald_ratios", Wald_ratios)
        return MultinomialSummary(self, *shown)

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        names, levels = self.spec.design.names, self.lev[1:]
        labels = {"y.level": np.repeat(levels, len(names)), "term": names * len(levels)}
        limits = self.confint(level=conf_level).to_numpy() if conf_int else None
        return pd.DataFrame(labels | self.estimates().tidy_columns(limits))

    def _glance(self) -> pd.DataFrame:
        figures = {"edf": self.edf, "deviance": self.deviance, "AIC": self.AIC}
        return pd.DataFrame([figures | {"nobs": self._frame.size}])

    def _lines(self) -> list[str]:
        if len(self.lev) == 2:
            cells = format_numbers(nan_as_na(self._by_class[0].tolist()))
            body = vector_lines(self.spec.design.names, cells)
        else:
            body = table_lines(self.coefficients)
        return ["Call:", repr(self.call), "", "Coefficients:", *body, *self._closing_lines()]


class MultinomialSummary(Result):
    """`standard_errors` and `Wald_ratios` have the shape of the `coefficients`."""

    def __init__(self, fit: MultinomialFit, correlation: bool, ratios: bool) -> None:
        self._fit, self._shows_correlation, self._shows_ratios = fit, correlation, ratios
        self.call, self.deviance, self.AIC, self.edf = fit.call, fit.deviance, fit.AIC, fit.edf
        tests = fit.estimates().tests()
        self.coefficients = fit.coefficients
        self.standard_errors = fit._like_coefficients(tests["Std. Error"])
        self.Wald_ratios = fit._like_coefficients(tests["z value"])

    def _coef(self) -> ByClass:
        return self.coefficients

    def _lines(self) -> list[str]:
        fit, lines = self._fit, ["Call:", repr(self.call)]
        parts = {"Coefficients": self.coefficients, "Std. Errors": self.standard_errors}
        if self._shows_ratios:
            parts["Value/SE (Wald statistics)"] = self.Wald_ratios
        if len(fit.lev) == 2:  # then they are the columns of one table
            columns = zip(("Values", "Std. Err.", "Value/SE"), parts.values())
            parts = {"Coefficients": pd.DataFrame(dict(columns))}
        for title, table in parts.items():
            lines += ["", f"{title}:", *table_lines(table)]
        correlations = fit._correlation_lines(7) if self._shows_correlation else []
        return lines + fit._closing_lines() + correlations


@refuses_unknown_names
def multinom(
    formula: str | Formula,
    data: Data | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    Hess: bool = False,
    *,
    maxit: int = 100,
    trace: bool = False,
    env: Env | None = None,
) -> MultinomialFit:
    """Fit a multinomial logit, as nnet's `multinom` does. The first class is the baseline.

    Newton's method runs to convergence, in at most `maxit` steps, which `trace=True` prints.
    `weights` count cases. The `Hessian` is always available, so `Hess` may be left out. The other
    arguments are as for `lm`.

    >>> coef(multinom("ShelveLoc ~ Sales", data("Carseats")))["Sales"].round(2).to_dict()
    {'Good': 0.85, 'Medium': 0.34}
    """
    return MultinomialFit._from_call(multinom, locals())
