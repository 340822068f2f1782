"""Scores the models that can be made from a set of terms, without reading the data again.

`anova`, `Anova`, `drop1`, `add1` and `step` all ask their questions here.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpylm.arguments import refuse_unused
from rpylm.errors import RpylmError, quietly, warn
from rpylm.formula.design import CodedTerm, Design, code_terms
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Term
from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.rows import Rows
from rpylm.linalg.triangle import Triangle
from rpylm.linalg.updating import Group, MovableFactor
from rpylm.models.generalised_regression import GeneralisedRegression
from rpylm.models.regression import Regression, normal_scale
from rpylm.models.reweighting import Iterated
from rpylm.models.searchable import Searchable

Scores = tuple[np.ndarray, np.ndarray]  # deviances and ranks


def score_statistic(residuals: np.ndarray, weights: np.ndarray | None, larger: Rows) -> float:
    """Rao's, unscaled: how much of a fit's working residuals a larger design explains."""
    if weights is not None:
        residuals = np.where(weights > 0, residuals, 0)
    effects = larger.solve(residuals, weights, TOLERANCE).effects
    return float(effects @ effects)


class Submodels:
    """Holds the columns of every term asked about, and one selected model among them."""

    deviance: float
    rank: int
    selected: list[int]
    scaled_aic_name = "AIC"  # what R calls the AIC when the error variance is given
    fixed_dispersion = True
    is_exact = False  # whether the scores are sums of squares

    def __init__(self, frame: ModelFrame, design: Design, nobs: int) -> None:
        """`design` is the fitted one. `frame` has its rows, and may have more variables."""
        self.frame, self.nobs = frame, nobs
        self._factors = frame.spec.factors
        self.base = [0] if design.intercept else []
        self._load(design, is_fitted=True)

    def _load(self, design: Design, is_fitted: bool) -> None:
        self.design = design
        self._columns = {
            (frozenset(term), full): list(range(span.start, span.stop))
            for (term, full), span in zip(design.coded, design.spans)
        }

    def groups(self, terms: Sequence[Term]) -> list[list[int]]:
        """The columns of each term, coded as in a model of just these terms.

        Columns met for the first time cost a pass over the data, and clear the selection.
        """
        coded = code_terms(terms, self._factors, self.design.intercept)
        keys = [(frozenset(term), full) for term, full in coded]
        new: list[CodedTerm] = [c for c, key in zip(coded, keys) if key not in self._columns]
        if new:
            wider = self.frame.spec.design_of([*self.design.coded, *new], self.design.intercept)
            self._load(wider, is_fitted=False)
        return [self._columns[key] for key in keys]

    def joined(self, groups: Sequence[Group]) -> list[int]:
        return self.base + [column for group in groups for column in group]

    def select(self, columns: Group) -> None:
        raise NotImplementedError

    def _scores(self, models: list[list[int]]) -> Scores:
        raise NotImplementedError

    def without(self, groups: Sequence[Group]) -> Scores:
        return self._scores([[c for c in self.selected if c not in group] for group in groups])

    def adding(self, groups: Sequence[Group]) -> Scores:
        return self._scores([[*self.selected, *group] for group in groups])

    def dispersion(self, scale: float = 0) -> float:
        """Of the selected model, unless `scale` gives it."""
        raise NotImplementedError

    def score(self, small: Group, large: Group) -> float:
        """Rao's statistic for the model of the `small` columns within that of the `large`."""
        raise NotImplementedError

    def after_move(self, terms: Sequence[Term]) -> "Submodels":
        """Where a search goes on, once it has moved to the model of these terms."""
        return self

    def known_of(self, design: Design) -> dict[str, object]:
        """Keywords for `_fit` that spare the chosen model a pass over the rows."""
        return {}

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        """Deviances as -2 log L, up to a constant."""
        raise NotImplementedError

    def check_test(self, test: str) -> None:
        """Refuse, or warn of, a test that doesn't suit the model."""

    def check_start(self, needs_aic: bool, scale: float) -> None:
        """Refuse to search from a fit that others can't be compared with."""

    def can_saturate(self, scale: float) -> bool:
        """Whether a saturated model has a score. If the dispersion is estimated its AIC is -inf."""
        return self.fixed_dispersion or (scale > 0 and self.is_exact)

    def aic(self, deviances: np.ndarray, ranks: np.ndarray, k: float, scale: float) -> np.ndarray:
        """Of several models, the first of which is the selected one."""
        return self.likelihood_scale(deviances, scale) + k * ranks

    def aic_name(self, scale: float) -> str:
        return self.scaled_aic_name if scale > 0 else "AIC"

    def deviance_columns(self, deviances: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
        """How a table of moves shows their deviances, if it does."""
        return {}

    def ratio_columns(self, statistics: np.ndarray, scale: float) -> dict[str, np.ndarray]:
        """How it shows their likelihood ratios, if it does."""
        return {}


class RefittedSubmodels(Submodels):
    """For any model with a likelihood: each candidate is fitted afresh, and its score kept."""

    def __init__(self, fit: Searchable, frame: ModelFrame | None = None) -> None:
        self._fit, design = fit, fit.spec.design
        deviance, count = fit._misfit(0)
        self._known = {frozenset(range(design.width)): (deviance, int(count))}
        super().__init__(frame or fit._frame, design, fit._nobs())

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        self._rows = self.frame.rows(design).held()

    def _score(self, columns: Group) -> tuple[float, int]:
        if (key := frozenset(columns)) not in self._known:
            self._known[key] = self._fit._maximum_on(self._rows.on_columns(list(columns)))
        return self._known[key]

    def select(self, columns: Group) -> None:
        self.selected = list(columns)
        self.deviance, self.rank = self._score(columns)

    def _scores(self, models: list[list[int]]) -> Scores:
        deviances, ranks = zip(*map(self._score, models))
        return np.array(deviances), np.array(ranks)

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        refuse_unused("with a model that has no error variance", scale=scale or None)
        return deviances

    def check_test(self, test: str) -> None:
        if test in ("F", "Rao"):
            raise RpylmError(f"A fit from {self._fit.call.function}() has only test='Chisq'.")

    def ratio_columns(self, statistics: np.ndarray, scale: float) -> dict[str, np.ndarray]:
        return {"LRT": np.append(np.nan, np.nan_to_num(statistics[1:]))}


class RegressionSubmodels(Submodels):
    """What those of `lm` and `glm` share."""

    def __init__(self, fit: Regression, frame: ModelFrame | None = None) -> None:
        self.fit = fit
        self.fixed_dispersion, self.is_exact = fit.family.fixed_dispersion, fit.is_exact
        super().__init__(frame or fit.frame, fit.design, fit.nobs)

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        return normal_scale(deviances, self.nobs, scale)

    def check_test(self, test: str) -> None:
        if test == "F" and self.fixed_dispersion:
            name = self.fit.family.name
            warn(f"An F test assumes the quasi{name} family; test='Chisq' suits this one.")

    def check_start(self, needs_aic: bool, scale: float) -> None:
        fit = self.fit
        if (fit.is_essentially_perfect() or not fit.df_residual) and not self.can_saturate(scale):
            raise RpylmError(
                "The starting model is saturated or fits perfectly, so models can't be compared "
                "with it. Start from a small one, with a scope and direction='forward'."
            )
        if needs_aic and not fit.is_exact and not math.isfinite(fit.log_likelihood()):
            raise RpylmError(f"This {fit.family.name} fit has no AIC. Search with criterion='p'.")


class LinearSubmodels(RegressionSubmodels):
    """Every score comes from the triangular factor. For a glm, that of its last iteration."""

    scaled_aic_name = "Cp"

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        fit = self.fit
        factor = (fit.solution if is_fitted else self.frame.triangle(design)).factor
        self._whole = factor
        self.factor = MovableFactor(factor, design.intercept, fit.tol, design.noise)

    def select(self, columns: Group) -> None:
        self.factor.select(columns)
        self.rank = self.factor.rank
        self.deviance = self.factor.rss if self.rank < self.fit.nobs else 0.0

    def without(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_without(groups)

    def adding(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_with(groups)

    def check_test(self, test: str) -> None:
        if test == "Rao":
            raise RpylmError("Rao's test is for a fit from glm(). For an lm, use test='F'.")

    def known_of(self, design: Design) -> dict[str, object]:
        if not set(design.coded) <= set(self.design.coded):  # as when a:b has become b:a
            return {}
        factor = triangle_of(self._whole[:, [*self.joined(self.groups(design.terms)), -1]])
        return {"triangle": Triangle(factor, self.frame.size, design.intercept, design.noise)}

    def deviance_columns(self, deviances: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
        squares = np.where(df > 0, abs(deviances - deviances[0]), 0)
        squares[0] = np.nan
        return {"Sum of Sq": squares, "RSS": deviances}


class GeneralisedSubmodels(RegressionSubmodels):
    """Each candidate is iterated to convergence, starting from the selected model."""

    fit: GeneralisedRegression

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        self._rows = self.fit.likelihood.columns(self.frame, design)
        self.selected = []
        self._result: Iterated | None = None

    def _maximise(self, columns: Group, near: Iterated | None) -> Iterated:
        likelihood = self.fit.likelihood
        rows = self._rows.on_columns(list(columns))
        # Only a canonical link converges fast enough for the start to leave no trace in the digits.
        if near and near.iterations < 12 and likelihood.family.is_canonical:
            try:
                result = replace(likelihood, maxit=8).maximise(rows, near=near.link_values)
                if result.converged:
                    return result
            except RpylmError:
                pass
        if self.fit.start is None or not rows.intercept:
            return likelihood.maximise(rows)
        # The user found R's start impossible; a constant mean is always possible.
        start = np.zeros(rows.width)
        start[0] = likelihood.mean_link(self.fit.iterated)
        return likelihood.maximise(rows, start)

    def select(self, columns: Group) -> None:
        if self._result is None or list(columns) != self.selected:
            is_fitted = list(columns) == list(range(self.fit.design.width))
            self._result = self.fit.iterated if is_fitted else self._maximise(columns, None)
        self.selected = list(columns)
        self.deviance, self.rank = self._result.deviance, self._result.solution.rank

    def _scores(self, models: list[list[int]]) -> Scores:
        results = (self._maximise(columns, self._result) for columns in models)
        deviances, ranks = zip(*((result.deviance, result.solution.rank) for result in results))
        return np.array(deviances), np.array(ranks)

    def after_move(self, terms: Sequence[Term]) -> Submodels:
        if not self.fit.has_fitted_family:
            return self
        formula = self.fit.frame.formula.with_terms(terms, self.frame.formula.variables)
        with quietly():  # the chosen model gives its own warnings
            return type(self)(self.fit.on(self.frame.with_formula(formula)), self.frame)

    def score(self, small: Group, large: Group) -> float:
        observed, result = self.fit.observed, self._result
        if result is None or list(small) != self.selected:
            result = self._maximise(small, None)  # a nearer start would change the last weights
        with np.errstate(all="ignore"):  # a row of no weight may have an impossible mean
            slopes = self.fit.family.link.slope(result.link_values, result.means)
            residuals = (observed - result.means) / slopes
        return score_statistic(residuals, result.weights, self._rows.on_columns(list(large)))

    def dispersion(self, scale: float = 0) -> float:
        assert self._result
        return scale or self.fit.likelihood.dispersion(self._result, self.fit.nobs - self.rank)

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        if self.fit.family.name == "gaussian":
            return super().likelihood_scale(deviances, scale)
        return deviances / self.dispersion(scale)

    def aic(self, deviances: np.ndarray, ranks: np.ndarray, k: float, scale: float) -> np.ndarray:
        """Shifted so that the selected model has the AIC that `extractAIC` gives it."""
        assert self._result
        log_likelihood = self.fit.likelihood.log_likelihood(self._result)
        own = 2 * (self.fit.family.counts_dispersion - log_likelihood) + k * self.rank
        values = super().aic(deviances, ranks, k, scale)
        return values + (own - values[0])

    def deviance_columns(self, deviances: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
        return {"Deviance": deviances}

    def ratio_columns(self, statistics: np.ndarray, scale: float) -> dict[str, np.ndarray]:
        name = "LRT" if self.dispersion(scale) == 1 else "scaled dev."
        return {name: np.append(np.nan, np.nan_to_num(statistics[1:]))}


def submodels(fit: Regression, frame: ModelFrame | None = None) -> Submodels:
    """`frame` has the fit's rows, and may have more variables."""
    return {"Variance": LinearSubmodels, "Deviance": GeneralisedSubmodels}[fit.analysis](fit, frame)
