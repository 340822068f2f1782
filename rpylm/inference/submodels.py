"""Scores the models that can be made from a set of terms, without calling lm or glm again.

`anova`, `Anova`, `drop1`, `add1` and `step` all ask their questions here.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpylm.errors import RpylmError
from rpylm.formula.design import CodedTerm, Design, code_terms, factor_labels
from rpylm.formula.frame import ModelFrame
from rpylm.formula.terms import Term
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.updating import Group, MovableFactor
from rpylm.models.fit import Fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.linear import design_factor
from rpylm.models.reweighting import Iterated

Scores = tuple[np.ndarray, np.ndarray]  # deviances and ranks


def normal_scale(rss: np.ndarray, rows: int, scale: float = 0) -> np.ndarray:
    """-2 log L under normal errors, up to a constant. `scale` is their variance, if known."""
    if scale > 0:
        return rss / scale - rows
    with np.errstate(divide="ignore"):
        return rows * np.log(rss / rows)


class Submodels:
    """Holds the columns of every term asked about, and one selected model among them."""

    deviance: float
    rank: int

    def __init__(self, fit: Fit, frame: ModelFrame | None = None) -> None:
        self.fit, self.frame = fit, frame or fit.frame
        self._factors = factor_labels(self.frame)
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
            self._load(Design(self.frame, [*self.design.coded, *new]), is_fitted=False)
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


class LinearSubmodels(Submodels):
    """Every score comes from the triangular factor. For a glm, that of its last iteration."""

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        fit = self.fit
        factor = (
            fit.solution.factor if is_fitted else design_factor(design, self.frame, fit.observed)
        )
        self.factor = MovableFactor(
            factor, design.intercept, fit.options.get("tol", TOLERANCE), design.noise
        )

    def select(self, columns: Group) -> None:
        self.factor.select(columns)
        self.rank = self.factor.rank
        self.deviance = self.factor.rss if self.rank < self.fit.nobs else 0.0

    def without(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_without(groups)

    def adding(self, groups: Sequence[Group]) -> Scores:
        return self.factor.rss_with(groups)


class GeneralisedSubmodels(Submodels):
    """Each candidate is iterated to convergence, starting from the selected model."""

    fit: GeneralisedFit

    def _load(self, design: Design, is_fitted: bool) -> None:
        super()._load(design, is_fitted)
        self._matrix = design.columns(self.frame.variables, self.frame.size)
        self.selected: list[int] = []
        self._result: Iterated | None = None

    def _maximise(self, columns: Group, near: Iterated | None) -> Iterated:
        likelihood = self.fit.likelihood
        matrix = self._matrix[list(columns)]
        intercept = bool(self.base) and list(columns[:1]) == [0]
        # Only a canonical link converges fast enough for the start to leave no trace in the digits.
        if near and near.iterations < 12 and likelihood.family.is_canonical:
            try:
                result = replace(likelihood, maxit=8).maximise(
                    matrix, intercept, near=near.link_values
                )
                if result.converged:
                    return result
            except RpylmError:
                pass
        if "start" not in self.fit.options or not intercept:
            return likelihood.maximise(matrix, intercept)
        # The user found R's start impossible; a constant mean is always possible.
        start = np.zeros(len(matrix))
        start[0] = np.mean((self.fit.link_values - likelihood.offset)[likelihood.used])
        return likelihood.maximise(matrix, intercept, start)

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

    def dispersion(self, scale: float = 0) -> float:
        assert self._result
        return scale or self.fit.likelihood.dispersion(self._result, self.fit.nobs - self.rank)

    def likelihood_scale(self, deviances: np.ndarray, scale: float) -> np.ndarray:
        if self.fit.family.name == "gaussian":
            return super().likelihood_scale(deviances, scale)
        return deviances / self.dispersion(scale)

    def aic(self, k: float) -> float:
        """Of the selected model, as `extractAIC` gives it."""
        assert self._result
        log_likelihood = self.fit.likelihood.log_likelihood(self._result)
        return 2 * (self.fit.family.counts_dispersion - log_likelihood) + k * self.rank


def submodels(fit: Fit, frame: ModelFrame | None = None) -> Submodels:
    """`frame` has the fit's rows, and may have more variables."""
    if isinstance(fit, GeneralisedFit):
        return GeneralisedSubmodels(fit, frame)
    return LinearSubmodels(fit, frame)
