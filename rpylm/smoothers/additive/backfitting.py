"""Additive models whose terms have a set smoothness (Hastie and Tibshirani, 1990, chapters 4 to 6).

Backfitting smooths each term against what the others leave over, round and round until nothing
moves. The linear parts of all the terms are fitted together by least squares, and each smoother
adds only its bend. For other families than the gaussian, this takes the place of least squares in
each step of glm's iteration.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from rpylm.core.call import Call
from rpylm.errors import warn
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import MatrixRows, Rows
from rpylm.models.prediction import Effects, linear_effects
from rpylm.models.reweighting import Iterated
from rpylm.smoothers.additive.backfit_summary import BackfitSummary, backfit_lines
from rpylm.smoothers.additive.regression import AdditiveRegression, SmoothTerm, smooth_terms
from rpylm.smoothers.local_regression import LocalRegression
from rpylm.smoothers.penalised_spline import (
    SplineBasis,
    WeightedSpline,
    check_enough_values,
    usual_knot_count,
)
from rpylm.smoothers.ties import pooled

_MOST_ROUNDS = 500
_SETTLED = 1e-8  # a round's change, relative to the residuals


class Bend:
    """A term's smooth, less its weighted linear fit. A subclass supplies the smoother.

    Its state is one vector: the smoother's coefficients, and then those of that linear fit.
    """

    groups: np.ndarray  # each row's distinct point
    _smoother_variances: np.ndarray  # the smoother matrix's diagonal, over the weights

    def __init__(self, term: SmoothTerm, points: np.ndarray, size: int) -> None:
        """`points` are the term's distinct rows of the design. The smoother has `size` values."""
        self.term, self._points, self._size = term, points, size
        self._centre = points.mean(axis=1, keepdims=True)
        self._linear = self._with_ones(points)
        self.state = np.zeros(size + len(self._linear))

    def _with_ones(self, points: np.ndarray) -> np.ndarray:
        return np.vstack([np.ones(points.shape[1]), points - self._centre])

    def weigh(self, row_weights: np.ndarray) -> None:
        self._weights = np.bincount(self.groups, row_weights)
        self._projection = np.linalg.pinv((self._linear * np.sqrt(self._weights)).T)

    def _smooth(self, sums: np.ndarray) -> np.ndarray:
        """The coefficients, given each point's weighted sum of the target."""
        raise NotImplementedError

    def _curve(self, coefficients: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        """At some points; by default the distinct ones."""
        raise NotImplementedError

    def fit(self, weighted_target: np.ndarray) -> np.ndarray:
        """Update the state, and return the bend on each row."""
        coefficients = self._smooth(np.bincount(self.groups, weighted_target))
        curve = self._curve(coefficients)
        line = self._projection @ (curve * np.sqrt(self._weights))
        self.state = np.concatenate([coefficients, line])
        return (curve - line @ self._linear)[self.groups]

    def on_rows(self) -> np.ndarray:
        coefficients, line = np.split(self.state, [self._size])
        return (self._curve(coefficients) - line @ self._linear)[self.groups]

    def at(self, block: np.ndarray) -> np.ndarray:
        """On any rows of the design."""
        (coefficients, line), points = np.split(self.state, [self._size]), block[self.term.span]
        return self._curve(coefficients, points) - line @ self._with_ones(points)

    @cached_property
    def _variances(self) -> np.ndarray:
        """In units of the dispersion."""
        of_line = np.einsum("ij,ij->j", self._linear, self._projection) / np.sqrt(self._weights)
        return self._smoother_variances - of_line

    @property
    def df(self) -> float:
        return float(self._variances @ self._weights)

    def variances_at(self, block: np.ndarray) -> np.ndarray:
        """They are known at the fitted points. For one predictor, they are interpolated too."""
        points = block[self.term.span]
        if self.term.settings.get("inputs", 1) == 1:
            return np.interp(points[0], self._points[0], self._variances, np.nan, np.nan)
        known = pd.Series(self._variances, list(self._points))
        return known.reindex(pd.MultiIndex.from_arrays(list(points))).to_numpy()


class SplineBend(Bend):
    def __init__(self, term: SmoothTerm, columns: np.ndarray, keeps_last: bool) -> None:
        x, self.groups = pooled(columns[0])
        check_enough_values(len(x), term.label)
        self._basis, self._keeps_last = SplineBasis(x, usual_knot_count(len(x))), keeps_last
        super().__init__(term, x[None], self._basis.matrix.shape[1])

    def weigh(self, row_weights: np.ndarray) -> None:
        super().weigh(row_weights)
        spline = WeightedSpline(self._basis, self._weights)
        search = spline.with_df(self.term.settings["df"] + 1, 2, self.term.label)
        self._smoother = spline.at_spar(search.last if self._keeps_last else search.best)

    @property
    def _smoother_variances(self) -> np.ndarray:  # type: ignore[override]
        return self._smoother.variances

    def _smooth(self, sums: np.ndarray) -> np.ndarray:
        return self._smoother.solve(sums @ self._basis.matrix)

    def _curve(self, coefficients: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        if points is None:
            return self._basis.matrix @ coefficients
        return self._basis.curve(coefficients, points[0])


class LocalBend(Bend):
    def __init__(self, term: SmoothTerm, columns: np.ndarray) -> None:
        self._inputs, span, degree = (term.settings[key] for key in ("inputs", "span", "degree"))
        keys = columns[0] if self._inputs == 1 else columns.T
        _, firsts, groups = np.unique(keys, True, True, axis=0 if keys.ndim > 1 else None)
        points, self.groups = columns[:, firsts], groups.ravel()
        self._local = LocalRegression(points[: self._inputs], span, degree, term.label)
        super().__init__(term, points, len(self._local.blend))

    def weigh(self, row_weights: np.ndarray) -> None:
        super().weigh(row_weights)
        self._local_fits = self._local.local_fits(self._weights)
        leverages = np.einsum("ij,ij->j", self._local.blend, self._local_fits)
        self._smoother_variances = leverages / self._weights

    def _smooth(self, sums: np.ndarray) -> np.ndarray:
        self._target = sums / self._weights
        return self._local_fits @ self._target

    def _curve(self, coefficients: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        if points is None:
            return coefficients @ self._local.blend
        x = points[: self._inputs]
        return self._local.extended(coefficients, x, self._target, self._weights)


class Backfitter:
    """Its slopes are the design's, followed by each bend's state."""

    def __init__(self, rows: Rows, bends: list[Bend]) -> None:
        self.rows, self.bends = MatrixRows(rows.matrix(), rows.intercept, rows.noise), bends
        self.has_settled = True

    def adopt(self, slopes: np.ndarray) -> np.ndarray:
        """Hand each bend its part, and return the design's."""
        sizes = [self.rows.width, *(len(bend.state) for bend in self.bends)]
        linear, *states = np.split(slopes, np.cumsum(sizes)[:-1])
        for bend, state in zip(self.bends, states):
            bend.state = state
        return linear

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return self.rows.times(self.adopt(slopes)) + sum(bend.on_rows() for bend in self.bends)

    def solve(self, target: np.ndarray, weights: np.ndarray, tol: float) -> LeastSquares:
        values = [bend.on_rows() for bend in self.bends]
        for bend in self.bends:
            bend.weigh(weights)
        solution = self.rows.solve(target - sum(values), weights, tol)
        residuals = target - sum(values) - self.rows.times(solution.slopes)
        floor = 1e-8 * (weights @ target**2)  # lest a perfect fit never settle
        for _ in range(_MOST_ROUNDS):
            change = 0.0
            for number, bend in enumerate(self.bends):
                partial_residuals = residuals + values[number]
                before, values[number] = values[number], bend.fit(weights * partial_residuals)
                residuals = partial_residuals - values[number]
                change += weights @ (values[number] - before) ** 2
            residuals -= self.projection(solution, weights, residuals)
            self.has_settled = change <= _SETTLED**2 * (weights @ residuals**2 + floor)
            if self.has_settled:
                break
        solution = self.rows.solve(target - sum(values), weights, tol)
        solution.slopes = np.concatenate([solution.slopes, *(bend.state for bend in self.bends)])
        return solution

    def projection(
        self, solution: LeastSquares, weights: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The weighted fit of some values on the design."""
        return self.rows.times(solution.slopes_for(self.rows.matrix() @ (weights * values)))


class BackfitRegression(AdditiveRegression):
    """`solution` and `estimates` are those of the linear parts."""

    default_test = "Chisq"

    def _maximise(self, rows: Rows) -> tuple[Iterated, Backfitter]:
        used, terms = rows.on_rows(self.likelihood.used), smooth_terms(self.frame)
        kinds = {term.settings["smoother"] for term in terms}
        self.is_mixed = len(kinds) > 1
        self.bends: list[Bend] = [
            SplineBend(term, used.matrix()[term.span], keeps_last=self.is_mixed)
            if term.settings["smoother"] == "spline"
            else LocalBend(term, used.matrix()[term.span])
            for term in terms
        ]
        self.backfitter = backfitter = Backfitter(used, self.bends)
        result = self.likelihood.weighted.iterate(backfitter)
        if not backfitter.has_settled:
            warn("Backfitting did not settle. Some predictors are nearly functions of others.")
        result.solution.slopes = backfitter.adopt(result.solution.slopes)
        self.solution = result.solution
        self.edf = result.solution.rank + sum(bend.df for bend in self.bends)
        return self.likelihood.on_all_rows(result, lambda: self.link_values_on(rows)), backfitter

    def link_values_on(self, rows: Rows) -> np.ndarray:
        values = rows.times(self.solution.slopes)
        for chosen, block in rows.blocks():
            values[chosen] += sum(bend.at(block) for bend in self.bends)
        return values

    def variances_on(self, rows: Rows) -> np.ndarray:
        variances = self.estimates.variances_on(rows)
        for chosen, block in rows.blocks():
            of_bends = sum(bend.variances_at(block) for bend in self.bends)
            variances[chosen] += self.dispersion * of_bends
        return variances

    def term_effects(self, rows: Rows) -> Effects:
        effects = linear_effects(self.estimates, self.design.spans, self.rows, rows)
        for chosen, block in rows.blocks():
            for bend in self.bends:
                effects.values[chosen, bend.term.position] += bend.at(block)
                variances = self.dispersion * bend.variances_at(block)
                effects.variances[chosen, bend.term.position] += variances
        return effects

    def summary(self, call: Call) -> BackfitSummary:
        return BackfitSummary(self, call)

    def lines(self, call: Call) -> list[str]:
        return backfit_lines(self, call)
