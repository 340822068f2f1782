"""Additive models that choose their own smoothness (Wood, Generalized Additive Models, chapter 6).

Each smooth term is a few spline columns with a ridge penalty. For given penalties the fit is glm's
iteration; around that, Newton's method finds the penalties with the best GCV, UBRE or REML score.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rpylm.core.call import Call
from rpylm.core.estimates import Estimates
from rpylm.errors import RpylmError
from rpylm.formula.frame import ModelFrame
from rpylm.linalg.factor import merge
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import Chosen, MatrixRows, Rows
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import Family
from rpylm.models.prediction import Effects, linear_effects
from rpylm.models.reweighting import Iterated, Likelihood
from rpylm.smoothers.additive.bases import SmoothBasis
from rpylm.smoothers.additive.newton import minimise
from rpylm.smoothers.additive.penalised_summary import PenalisedSummary, penalised_lines
from rpylm.smoothers.additive.regression import AdditiveRegression, SmoothTerm, smooth_terms
from rpylm.smoothers.additive.reml import RestrictedLikelihood

_MOST_SMOOTHS = 20
_NEGLIGIBLE = 1e-6  # a gain in the score, on the scale of a log-likelihood
_NUDGE = 1e-4  # in a log penalty


class Smooth(NamedTuple):
    term: SmoothTerm
    name: str  # without its settings
    basis: SmoothBasis
    span: slice  # among all the coefficients


class SplineRows(Rows):
    """The design's `plain` columns, and then each smooth's basis."""

    def __init__(self, design: Rows, plain: np.ndarray, smooths: list[Smooth]) -> None:
        width = len(plain) + sum(smooth.basis.width for smooth in smooths)
        super().__init__(design.size, width, design.intercept)
        self._design, self._plain, self._smooths = design, plain, smooths

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        design = self._design.matrix(chosen)
        bases = [each.basis.columns(design[each.term.span.start]) for each in self._smooths]
        block[: self.width] = np.vstack([design[self._plain], *bases])


def ridge(triangle: Triangle, penalties: np.ndarray) -> LeastSquares:
    """A penalty on a squared coefficient is one more row, which pulls it towards 0."""
    pulls = np.eye(len(penalties), len(penalties) + 1) * np.sqrt(penalties)[:, None]
    return replace(triangle, factor=merge(triangle.factor, pulls)).solve()


@dataclass
class Ridge:
    """Columns with a penalty each, for glm's iteration."""

    rows: MatrixRows
    penalties: np.ndarray

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return self.rows.times(slopes)

    def solve(self, target: np.ndarray, weights: np.ndarray, tol: float) -> LeastSquares:
        self.triangle = self.rows.triangle(target, weights)
        return ridge(self.triangle, self.penalties)

    def penalty(self, slopes: np.ndarray) -> float:
        return float(self.penalties @ slopes**2)

    def fit(self, likelihood: Likelihood, start: np.ndarray | None = None) -> Iterated:
        result = likelihood.iterate(self, start, downhill=True, penalty=self.penalty)
        result.deviances[-1] -= self.penalty(result.solution.slopes)
        return result


class PenalisedRegression(AdditiveRegression):
    """`method` is "GCV", "UBRE" or "REML", and `score` is its least value."""

    score: float

    def __init__(self, frame: ModelFrame, family: Family, method: str, **control: float) -> None:
        self.method = "UBRE" if method != "REML" and family.fixed_dispersion else method
        super().__init__(frame, family, None, **control)

    def _build_columns(self, design: Rows) -> MatrixRows:
        terms, matrix = smooth_terms(self.frame), design.matrix()
        if len(terms) > _MOST_SMOOTHS:
            raise RpylmError(f"gam() can choose the smoothness of up to {_MOST_SMOOTHS} terms.")
        self.plain = np.delete(np.arange(design.width), [term.span.start for term in terms])
        self.names = [self.design.names[column] for column in self.plain]
        self.smooths: list[Smooth] = []
        bases = []
        for term in terms:
            x, settings = matrix[term.span.start], term.settings
            basis = SmoothBasis(x, settings["k"], settings["bs"], term.label)
            bases.append(basis.centre_on(x))
            name = f"s({self.frame.formula.variables[term.label].children[1].text})"
            span = slice(len(self.names), len(self.names) + basis.width)
            self.smooths.append(Smooth(term, name, basis, span))
            self.names += [f"{name}.{number + 1}" for number in range(basis.width)]
        if len(self.names) > design.size:
            raise RpylmError(
                f"The model has {len(self.names)} coefficients but only {design.size} rows. "
                "Lower k, as in s(x, k = 5)."
            )
        self._bends = np.zeros((len(terms), len(self.names)))  # which columns each one penalises
        for own, smooth in zip(self._bends, self.smooths):
            own[smooth.span][:-1] = 1
        return MatrixRows(np.vstack([matrix[self.plain], *bases]), design.intercept)

    def _maximise(self, rows: Rows) -> tuple[Iterated, Ridge]:
        likelihood = self._precise = replace(self.likelihood.weighted, epsilon=1e-11)
        columns = self._build_columns(rows.on_rows(self.likelihood.used))
        # Each penalty starts well below the typical information on its columns.
        information = columns.matrix() ** 2 @ likelihood.starting_weights()
        self._start = np.array([np.log(information[own > 0]).mean() for own in self._bends]) - 4
        self._ridge = Ridge(columns, np.exp(self._start) @ self._bends)
        self._latest = self._ridge.fit(likelihood)
        if self.method == "REML":
            self._reml = RestrictedLikelihood(likelihood, self._latest)
        log_lambdas = self._start
        if self.smooths and self._latest.deviance > 0:  # a perfect fit leaves nothing to choose
            size = 1 if self.method == "REML" else self._latest.deviance / self.nobs**2
            log_lambdas, _, self._hessian = minimise(self._score, self._start, _NEGLIGIBLE * size)
        self.score = float(self._score(log_lambdas))
        result = self._ridge.fit(likelihood, self._latest.solution.slopes)
        self.solution = result.solution
        self.freedom = self._freedom(result.solution)
        self.edf = float(self.freedom.sum())
        return self.likelihood.on_all_rows(result, lambda: self.link_values_on(rows)), self._ridge

    def _freedom(self, solution: LeastSquares) -> np.ndarray:
        """Each coefficient's effective degrees of freedom: the share that the penalty leaves."""
        freedom, kept, root = np.zeros(len(self.names)), solution.kept, solution.inverse
        freedom[kept] = 1 - np.einsum("ij,ij->i", root, root) * self._ridge.penalties[kept]
        return freedom

    def _score(self, log_lambdas: np.ndarray) -> float:
        penalties = np.exp(log_lambdas.clip(self._start - 30, self._start + 30)) @ self._bends
        self._ridge.penalties, size = penalties, self.nobs
        if self.family.is_least_squares:  # the rows are already reduced to a triangle
            solution = ridge(self._ridge.triangle, penalties)
            deviance = float(self._ridge.triangle.squared_errors(solution.slopes[None])[0])
        else:
            self._latest = self._ridge.fit(self._precise, self._latest.solution.slopes)
            solution, deviance = self._latest.solution, self._latest.deviance
        if self.method == "REML":
            misfit = deviance + self._ridge.penalty(solution.slopes)
            return self._reml.score(misfit, self._log_curvature(solution), penalties[solution.kept])
        edf = self._freedom(solution).sum()
        if self.method == "UBRE":
            return (deviance + 2 * edf) / size - 1
        return size * deviance / (size - edf) ** 2

    def _log_curvature(self, solution: LeastSquares) -> float:
        if self.family.is_canonical:  # then the expected information is the observed
            return 2 * np.log(abs(solution.triangle.diagonal())).sum()
        columns = self._ridge.rows.matrix()[solution.kept]
        information = columns * self._precise.observed_weights(self._latest.link_values) @ columns.T
        return np.linalg.slogdet(information + np.diag(self._ridge.penalties[solution.kept]))[1]

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate, with the correction of Fletcher (2012)."""
        if self.family.fixed_dispersion:
            return 1.0
        used, variance = self.likelihood.used, self.family.variance
        means, residuals = self.means[used], (self.observed - self.means)[used]
        probes = 1e-6 * abs(means) + 1e-300
        slopes = (variance(means + probes) - variance(means - probes)) / (2 * probes)
        skew = np.mean(slopes * residuals / variance(means))
        return self.likelihood.dispersion(self.iterated, self.df_residual) / (1 + max(skew, -0.9))

    @cached_property
    def estimates(self) -> Estimates:
        root = self.solution.inverse * self.dispersion**0.5
        df = math.inf if self.family.fixed_dispersion else self.df_residual
        return Estimates(self.names, self.coefficients(), root, df)

    def freedom_by_name(self) -> pd.Series:
        return pd.Series(self.freedom, self.names, copy=True)

    @cached_property
    def test_freedom(self) -> np.ndarray:
        """The diagonal of 2F - FF, where F takes unpenalised coefficients to penalised ones."""
        kept, freedom = self.solution.kept, np.zeros(len(self.names))
        shrunk = self.solution.covariance * self._ridge.penalties[kept]
        freedom[kept] = 1 - np.einsum("ij,ji->i", shrunk, shrunk)
        return freedom

    @property
    def factor(self) -> np.ndarray:
        """Of the weighted columns, without the penalties."""
        return self._ridge.triangle.factor[:, :-1]

    @cached_property
    def parameters(self) -> float:
        """REML's count allows for having chosen the smoothness (Wood, Pya and Safken, 2016)."""
        count = self.edf
        if self.method == "REML" and self.smooths and self.deviance > 0:
            count = min(count + self._freedom_of_choice(), self.test_freedom.sum())
        return float(count) + self.family.counts_dispersion

    def _freedom_of_choice(self) -> float:
        """How far uncertain penalties move the fit, through its coefficients and their spread."""
        fit, moves, spreads = self.solution, [], []
        for own in self._bends:
            other = ridge(self._ridge.triangle, self._ridge.penalties * np.exp(_NUDGE * own))
            if other.rank != fit.rank:
                return 0.0
            roots = [each.inverse * np.sign(each.inverse.diagonal()) for each in (other, fit)]
            moves.append(self.factor @ (other.slopes - fit.slopes) / _NUDGE)
            spreads.append((self.factor[:, fit.kept] @ (roots[0] - roots[1])).ravel() / _NUDGE)
        curvatures, directions = np.linalg.eigh(self._hessian)
        first = ((directions.T @ moves) ** 2).sum(axis=1) / self.dispersion
        second = ((directions.T @ spreads) ** 2).sum(axis=1)
        curvatures = np.maximum(curvatures, _NEGLIGIBLE)
        # A vague prior on the log penalties keeps the second part finite where the score is flat.
        return float(first @ (1 / curvatures) + second @ (1 / (curvatures + 0.1)))

    def log_likelihood(self) -> float:
        if self.family.fixed_dispersion or self.family.name == "gaussian":
            return super().log_likelihood()
        response, means = self._precise.response, self.means[self.likelihood.used]
        scale = self._reml.scale if self.method == "REML" else self.dispersion
        # A family takes its dispersion from the deviance, so it is given one that implies ours.
        return self.family.log_likelihood(response, means, scale * response.weights.sum())

    @property
    def comparison_df(self) -> float:
        uncertainty = self.parameters - self.family.counts_dispersion - self.edf
        return float(self.nobs - self.test_freedom.sum() - uncertainty)

    def coefficient_rows(self, rows: Rows) -> SplineRows:
        return SplineRows(rows, self.plain, self.smooths)

    def link_values_on(self, rows: Rows) -> np.ndarray:
        return self.coefficient_rows(rows).times(self.solution.slopes)

    def variances_on(self, rows: Rows) -> np.ndarray:
        return self.estimates.variances_on(self.coefficient_rows(rows))

    @cached_property
    def spans(self) -> list[slice]:
        spans = [slice(*self.plain.searchsorted([s.start, s.stop])) for s in self.design.spans]
        for smooth in self.smooths:
            spans[smooth.term.position] = smooth.span
        return spans

    def term_effects(self, rows: Rows) -> Effects:
        expanded = self.coefficient_rows(rows)
        return linear_effects(self.estimates, self.spans, self._ridge.rows, expanded)

    def summary(self, call: Call) -> PenalisedSummary:
        return PenalisedSummary(self, call)

    def lines(self, call: Call) -> list[str]:
        return penalised_lines(self)
