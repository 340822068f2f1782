"""Scores the models that can be made from a set of terms, without calling lm or glm again.

`anova`, `Anova`, `drop1`, `add1` and `step` all ask their questions here.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpylm.errors import RpylmError
from rpylm.formula.design import CodedTerm, Design, code_terms
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Term
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.rows import Rows
from rpylm.linalg.updating import Group, MovableFactor
from rpylm.models.generalised_regression import GeneralisedRegression
from rpylm.models.regression import Regression, normal_scale
from rpylm.models.reweighting import Iterated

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
    scaled_aic_name: str  # what R calls the AIC when the error variance is given

    def __init__(self, fit: Regression, frame: ModelFrame | None = None) -> None:
        self.fit, self.frame = fit, frame or fit.frame
        self._factors = self.frame.spec.factors
        self.base = [0] if fit.design.intercept else []
        self._load(fit.design, is_fitted=True)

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

    def without(self, groups: Sequence[Group]) -> Scores:
        raise NotImplementedError

    def adding(self, groups: Sequence[Group]) -> Scores:
        raise NotImplementedError

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        """Deviances as -2 log L, up to a constant."""
        return normal_scale(deviances, self.fit.nobs, scale)

    def aic(self, deviances: np.ndarray, ranks: np.ndarray, k: float, scale: float) -> np.ndarray:
        """Of several models, the first of which is the selected one."""
        return self.likelihood_scale(deviances, scale) + k * ranks

    def aic_name(self, scale: float) -> str:
        return self.scaled_aic_name if scale > 0 else "AIC"

    def deviance_columns(self, deviances: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
        """How a table of moves shows their deviances."""
        raise NotImplementedError

    def ratio_columns(self, statistics: np.ndarray, scale: float) -> dict[str, np.ndarray]:
        """How it shows their likelihood ratios, if it does."""
        return {}


class LinearSubmodels(Submodels):
    """Every score comes from the triangular factor. For a glm, that of its last iteration."""

    scaled_aic_name = "Cp"

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        fit, frame, factor = self.fit, self.frame, self.fit.solution.factor
        if not is_fitted:
            target = frame.less_offset(fit.observed)
            factor = frame.rows(design).triangle(target, frame.weights).factor
        self.factor = MovableFactor(factor, design.intercept, fit.tol, design.noise)

    def select(self, columns: Group) -> None:
        self.factor.select(columns)
        self.rank = self.factor.rank
        self.deviance = self.factor.rss if self.rank < self.fit.nobs else 0.0

    def without(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_without(groups)

    def adding(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_with(groups)

    def deviance_columns(self, deviances: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
        squares = np.where(df > 0, abs(deviances - deviances[0]), 0)
        squares[0] = np.nan
        return {"Sum of Sq": squares, "RSS": deviances}


class GeneralisedSubmodels(Submodels):
    """Each candidate is iterated to convergence, starting from the selected model."""

    fit: GeneralisedRegression
    scaled_aic_name = "AIC"

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        self._rows = self.frame.rows(design).held()
        self.selected: list[int] = []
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
        start[0] = np.mean((self.fit.link_values - likelihood.offset)[likelihood.used])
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

    def without(self, groups: Sequence[Group]) -> Scores:
        return self._scores([[c for c in self.selected if c not in group] for group in groups])

    def adding(self, groups: Sequence[Group]) -> Scores:
        return self._scores([[*self.selected, *group] for group in groups])

    def score(self, small: Group, large: Group) -> float:
        """Rao's statistic for the model of the `small` columns within that of the `large`."""
        result = self._result
        if result is None or list(small) != self.selected:
            result = self._maximise(small, None)  # a nearer start would change the last weights
        with np.errstate(all="ignore"):  # a row of no weight may have an impossible mean
            slopes = self.fit.family.link.slope(result.link_values, result.means)
            residuals = (self.fit.observed - result.means) / slopes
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
