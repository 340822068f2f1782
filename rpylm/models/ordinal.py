"""`polr`: P(class <= k) = F(zeta_k - x'b), so that one slope serves every split of the classes.

See McCullagh, Regression models for ordinal data (1980).
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import choose, refuses_unknown_names, switch
from rpylm.core.estimates import Estimates, Parm
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor
from rpylm.linalg.rows import AfterOnes, Rows
from rpylm.models.likelihood_classifier import LikelihoodClassifier
from rpylm.models.links import LINKS, Curve
from rpylm.models.newton import ClassLikelihood, Derivatives
from rpylm.models.profile import profiled
from rpylm.printing.layout import matrix_lines, vector_lines
from rpylm.printing.numbers import format_numbers, round_all
from rpylm.printing.result import Result
from rpylm.printing.table import table_lines

_FAR = 1e100  # stands for the infinite outer ends, which would turn derivatives into NaN
_COLUMNS = ("Value", "Std. Error", "t value")


@dataclass(frozen=True)
class Latent:
    """The law of the hidden error. Unlike a glm's links, these are exact far into both tails."""

    below: Curve
    above: Curve
    density: Curve
    bend: Curve  # the slope of the log density
    quantile: Curve

    def mirrored(self) -> Latent:
        return Latent(
            lambda z: self.above(-z),
            lambda z: self.below(-z),
            lambda z: self.density(-z),
            lambda z: -self.bend(-z),
            lambda p: -self.quantile(1 - p),
        )

    def between(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        chances = self.below(upper) - self.below(lower)
        cancelled = (chances < 1e-3) & (lower > 0)
        chances[cancelled] = self.above(lower[cancelled]) - self.above(upper[cancelled])
        return chances


def _symmetric(below: Curve, density: Curve, bend: Curve, link: str) -> Latent:
    return Latent(below, lambda z: below(-z), density, bend, LINKS[link].apply)


def _exp(z: np.ndarray) -> np.ndarray:
    return np.exp(z.clip(-700, 700))


_LEAST_VALUE = Latent(
    lambda z: -np.expm1(-_exp(z)),
    lambda z: np.exp(-_exp(z)),
    lambda z: np.exp(z - _exp(z)),
    lambda z: 1 - _exp(z),
    LINKS["cloglog"].apply,
)
METHODS = {
    "logistic": _symmetric(
        lambda z: scipy.special.expit(z),
        lambda z: (odds := np.exp(-abs(z))) / (1 + odds) ** 2,
        lambda z: -np.tanh(z / 2),
        "logit",
    ),
    "probit": _symmetric(
        lambda z: scipy.special.ndtr(z),
        lambda z: np.exp(-z * z / 2) / math.sqrt(2 * math.pi),
        np.negative,
        "probit",
    ),
    "loglog": _LEAST_VALUE.mirrored(),
    "cloglog": _LEAST_VALUE,
    "cauchit": _symmetric(
        lambda z: np.arctan2(1, -z) / np.pi,
        lambda z: 1 / (np.pi * (1 + z * z)),
        lambda z: -2 * z / (1 + z * z),
        "cauchit",
    ),
}


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood(ClassLikelihood):
    """The parameters are the slopes and then the thresholds, which replace the first column."""

    latent: Latent

    def start(self) -> np.ndarray:
        """The fit without predictors, as near as the offset allows."""
        shares = np.bincount(self.codes, self.weights).cumsum() / self.weights.sum()
        slopes = self.columns[1:] @ (-self.weights * self.offset)
        centre = np.average(self.offset, weights=self.weights)
        return np.append(slopes, self.latent.quantile(shares[:-1]) + centre)

    def unwhitening(self, inverse: np.ndarray) -> np.ndarray:
        """The thresholds absorb the intercept that centring the columns brought in."""
        count = len(inverse) - 1
        matrix = np.eye(count + self.classes - 1)
        matrix[:count, :count], matrix[count:, :count] = inverse[1:, 1:], -inverse[0, 1:]
        return matrix

    def of_block(self, parameters: np.ndarray, with_information: bool) -> Derivatives:
        columns, weights, latent = self.columns[1:], self.weights, self.latent
        slopes, zeta = parameters[: len(columns)], parameters[len(columns) :]
        ends = np.concatenate([[-_FAR], zeta, [_FAR]])
        predictor = slopes @ columns + self.offset
        lower, upper = ends[self.codes] - predictor, ends[1:][self.codes] - predictor
        chances = latent.between(lower, upper)
        deviance = -2 * float(np.log(chances) @ weights)
        # How the log of each row's chance changes with its class's two ends.
        by_lower, by_upper = -latent.density(lower) / chances, latent.density(upper) / chances
        in_class = (self.codes == np.arange(self.classes)[:, None]) * weights
        of_lower, of_upper = in_class[1:], in_class[:-1]  # the rows that each threshold bounds
        of_slopes = columns @ (-weights * (by_lower + by_upper))
        score = np.append(of_slopes, of_lower @ by_lower + of_upper @ by_upper)
        if not with_information:
            return Derivatives(deviance, score)
        lower_twice = by_lower * (by_lower - latent.bend(lower))
        upper_twice = by_upper * (by_upper - latent.bend(upper))
        both = by_lower * by_upper
        information, count = np.zeros((len(score), len(score))), len(columns)
        curvatures = weights * (lower_twice + upper_twice + 2 * both)
        information[:count, :count] = (columns * curvatures) @ columns.T
        mixed = -(of_lower * (lower_twice + both) + of_upper * (upper_twice + both)) @ columns.T
        information[count:, :count], information[:count, count:] = mixed, mixed.T
        neighbours = np.diag(in_class[1:-1] @ both, 1)
        own = np.diag(of_lower @ lower_twice + of_upper @ upper_twice)
        information[count:, count:] = own + neighbours + neighbours.T
        return Derivatives(deviance, score, information)


class OrdinalFit(LikelihoodClassifier, kind="polr"):
    """A fit from `polr`. Its `coefficients` are the slopes, and `zeta` the thresholds."""

    _comparison_title = "Likelihood ratio tests of ordinal regression models"
    _has_t_tests = True  # in `coeftest`

    def _fit(self, Hess: bool = False, method: str = "logistic", maxit: int = 100) -> None:
        self.method, label = choose("method", method, METHODS), self.spec.formula.response
        self._read_classes()
        if len(self.lev) < 3:
            raise RpylmError(
                f"polr() needs three or more classes, but {label} has only {examples(self.lev)}. "
                "Use glm() with family=binomial."
            )
        if isinstance(response := self._frame.response, Factor) and response.kind == "text":
            raise RpylmError(
                f"{label} is text, so its classes have no order. Give them one, as in "
                f"pd.Categorical(values, [{examples(self.lev)}], ordered=True)."
            )
        if not self.spec.design.intercept:
            warn(
                "polr() always has intercepts, in its thresholds. Leave the -1 out of the formula."
            )
        self._likelihood_of = partial(OrdinalLikelihood, latent=METHODS[self.method])
        self._maximise(maxit, Hess)
        columns = self._estimated_columns
        self._kept = columns[self.spec.design.assign[columns] > 0]  # those that have slopes
        self._slopes, self._zeta = np.split(self._parameters, [len(self._kept)])
        self._slope_names = [self.spec.design.names[column] for column in self._kept.tolist()]
        self._zeta_names = [f"{lower}|{upper}" for lower, upper in pairwise(self.lev)]

    def _law(self) -> tuple[object, ...]:
        return "ordinal", self.method, self.lev

    def _modelled(self, rows: Rows) -> Rows:
        return rows if rows.intercept else AfterOnes(rows.matrix())

    def _predictor(self, points: Points) -> np.ndarray:
        slopes = np.zeros(points.rows.width)
        slopes[self._kept] = self._slopes
        return points.linear_predictor(slopes)

    def _probabilities(self, points: Points) -> np.ndarray:
        ends = np.concatenate([[-_FAR], self._zeta, [_FAR]])
        distances = ends[:, None] - self._predictor(points)
        return METHODS[self.method].between(distances[:-1], distances[1:])

    def _all_estimates(self) -> Estimates:
        names = self._slope_names + self._zeta_names
        return Estimates(names, self._parameters.copy(), self._root, math.inf)

    def estimates(self) -> Estimates:
        """The slopes, with their covariance. `vcov` has the thresholds' too.

        >>> polr("education ~ age", data("Wage")).estimates().names
        ['age']
        """
        root = self._root[: len(self._slopes)]
        return Estimates(self._slope_names.copy(), self._slopes.copy(), root, math.inf)

    @property
    def coefficients(self) -> pd.Series:
        """The slopes. A positive one favours the later classes. As in R, the aliased are absent."""
        return labelled(self._slopes.copy(), name_index(self._slope_names))

    def _coef(self) -> pd.Series:
        return self.coefficients

    @property
    def zeta(self) -> pd.Series:
        """The threshold between each class and the next."""
        return labelled(self._zeta.copy(), name_index(self._zeta_names))

    @property
    def lp(self) -> pd.Series:
        """The linear predictor of each row used."""
        return labelled(self._predictor(self._frame.points()), self._frame.index)

    @property
    def assign(self) -> np.ndarray:
        """Each slope's term, counted from 1."""
        return self.spec.design.assign[self._kept]

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Intervals for the slopes, by profile likelihood.

        >>> polr("education ~ logwage", data("Wage")).confint().round(2).to_numpy().tolist()
        [[2.69, 3.13]]
        """
        rows, kept = self._frame.rows().held(), self._kept.tolist()

        def rises(position: int, values: np.ndarray) -> Iterator[float]:
            own = rows.times(np.eye(1, rows.width, kept[position])[0])
            others = rows.on_columns(kept[:position] + kept[position + 1 :])
            for value in values:
                yield self._maximum_on(others, value * own)[0] - self.deviance

        return profiled(self.estimates(), rises, parm, level)

    def summary(self, correlation: bool = False) -> OrdinalSummary:
        """R's summary, whose table of `coefficients` has the thresholds too.

        >>> polr("education ~ age", data("Wage")).summary().coefficients.shape
        (5, 3)
        """
        return OrdinalSummary(self, switch("correlation", correlation))

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        estimates, limits = self._all_estimates(), None
        if conf_int:
            of_thresholds = np.full((len(self._zeta), 2), np.nan)
            limits = np.vstack([self.confint(level=conf_level), of_thresholds])
        columns = estimates.tidy_columns(limits)
        del columns["p.value"]
        kinds = ["coefficient"] * len(self._slopes) + ["scale"] * len(self._zeta)
        return pd.DataFrame({"term": estimates.names, **columns, "coef.type": kinds})

    def _report(self, slopes: list[str], thresholds: list[str]) -> list[str]:
        return [
            *("Call:", repr(self.call), ""),
            *(["Coefficients:", *slopes] if slopes else ["No coefficients"]),
            *("", "Intercepts:", *thresholds),
            *self._closing_lines(),
            *self._frame.omitted_lines(indent=""),
        ]

    def _lines(self) -> list[str]:
        slopes, thresholds = (
            vector_lines(list(part.index), format_numbers(part.tolist())) if len(part) else []
            for part in (self.coefficients, self.zeta)
        )
        return self._report(slopes, thresholds)


class OrdinalSummary(Result):
    """`coefficients` has a row for each slope, and then for each threshold."""

    def __init__(self, fit: OrdinalFit, correlation: bool) -> None:
        self._fit, self._shows_correlation = fit, correlation
        self.call, self.deviance, self.edf, self.zeta = fit.call, fit.deviance, fit.edf, fit.zeta
        estimates = fit._all_estimates()
        columns = dict(zip(_COLUMNS, estimates.tests().values()))
        self.coefficients = pd.DataFrame(columns, list(estimates.names))

    def _coef(self) -> pd.DataFrame:
        return self.coefficients

    def _lines(self) -> list[str]:
        fit, count = self._fit, len(self._fit._kept)
        slopes, thresholds = self.coefficients.iloc[:count], self.coefficients.iloc[count:]
        cells = format_numbers(round_all(thresholds.to_numpy().ravel().tolist(), 4))
        columns = {name: cells[position::3] for position, name in enumerate(_COLUMNS)}
        lines = fit._report(
            table_lines(slopes, 4) if count else [],
            matrix_lines(list(thresholds.index), columns, left=True),
        )
        return lines + (fit._correlation_lines(4) if self._shows_correlation else [])


@refuses_unknown_names
def polr(
    formula: str | Formula,
    data: Data | None = None,
    weights: PerRow | None = None,
    *,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    Hess: bool = False,
    method: str = "logistic",
    maxit: int = 100,
    env: Env | None = None,
) -> OrdinalFit:
    """Fit a regression for ordered classes, as MASS's `polr` does.

    `method` is "logistic" (proportional odds), "probit", "loglog", "cloglog" or "cauchit". Newton's
    method runs to convergence, in at most `maxit` steps. `weights` count cases. The `Hessian` is
    always available, so `Hess` may be left out. The other arguments are as for `lm`.

    >>> coef(polr("education ~ logwage", data("Wage"))).round(2).to_dict()
    {'logwage': 2.91}
    """
    return OrdinalFit._from_call(polr, locals())
