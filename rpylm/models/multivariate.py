"""`lm` with several responses, which R calls an "mlm". They share one triangular factor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from rpylm.arguments import choose, refuse_unused
from rpylm.core.estimates import Estimates, Parm
from rpylm.core.model import Model
from rpylm.core.refits import Folds, LeftOut, Refit
from rpylm.core.storage import KINDS
from rpylm.errors import RpylmError
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data
from rpylm.formula.design import INTERCEPT
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language import syntax
from rpylm.formula.values import Matrix
from rpylm.linalg.joint import JointLeastSquares, JointTriangle
from rpylm.linalg.least_squares import TOLERANCE, column_norms
from rpylm.linalg.rows import Chosen
from rpylm.models.linear import LinearFit
from rpylm.models.multivariate_tests import ErrorProducts, chosen_test
from rpylm.models.responses import (
    LinearSummaries,
    column_names,
    has_several_responses,
    response_names,
)
from rpylm.printing.layout import aligned, panel_lines
from rpylm.printing.numbers import format_numbers, nan_as_na
from rpylm.printing.table import Table, listed


class MultivariateFit(Model, kind="mlm"):
    """A fit from `lm` with several responses. Its results have a column for each."""

    _kind_for_one = "lm"
    _qualifier = " with several responses"
    _refused_verbs = ("linearHypothesis", "model_table", "plot_fit")

    def __new__(cls, frame: ModelFrame, *arguments: object, **known: object) -> Self:
        """`update` may have left it only one response."""
        if cls._kind_for_one and not has_several_responses(frame):
            return KINDS[cls._kind_for_one](frame, *arguments, **known)
        return object.__new__(cls)

    def _fit(self, tol: float = TOLERANCE) -> None:
        frame, response = self._frame, self._frame.response
        if not (isinstance(response, Matrix) and has_several_responses(frame)):
            raise RpylmError(
                f"{self.call.function}() needs several responses, as in "
                '"cbind(y1, y2) ~ x". For one, use aov().'
            )
        self._response, self._names = response, response_names(frame, response)
        targets = frame.less_offset(response.values.T)
        self._triangle = JointTriangle(frame.rows(), targets, frame.weights)
        if not np.isfinite(column_norms(self._triangle.factor)).all():
            raise RpylmError("Some values are too large to square (over 1e150). Rescale them.")
        self._first = self._alone(0)  # it answers whatever depends only on the design
        self._solved = JointLeastSquares(self._triangle, self._first._solution().kept)
        self._slopes = self._solved.slopes.T
        if self._first._regression.is_refined:
            self._slopes = np.array([part._solution().slopes for part in self._parts])

    def _alone(self, position: int) -> LinearFit:
        """The fit of one response, with no new pass over the rows.

        Its frame keeps the label of all the responses, so it is not to be handed to users.
        """
        formula = self._frame.formula
        variables = self._frame.variables | {formula.response: self._response.values[:, position]}
        written = f"{syntax.name(self._names[position]).text} ~ {formula.right.text}"
        call = replace(self.call, arguments={**self.call.arguments, "formula": written})
        frame = replace(self._frame, variables=variables)
        return LinearFit(frame, call, self._options, triangle=self._triangle.of_response(position))

    @cached_property
    def _parts(self) -> list[LinearFit]:
        return [self._first, *map(self._alone, range(1, len(self._names)))]

    # Estimates

    @property
    def coefficients(self) -> pd.DataFrame:
        """The estimates, in a column for each response. An aliased one is NaN."""
        return labelled(self._estimated().T, name_index(self.spec.design.names), self._names)

    @property
    def fitted_values(self) -> pd.DataFrame:
        """The fitted means of each row used."""
        return labelled(self._means.T.copy(), self._frame.index, self._names)

    @property
    def residuals(self) -> pd.DataFrame:
        """Observed less fitted values."""
        return labelled(self._residual_values(), self._frame.index, self._names)

    coef, fitted, resid = coefficients, fitted_values, residuals

    @property
    def rank(self) -> int:
        """The number of each response's coefficients that aren't aliased."""
        return self._first._regression.rank

    @property
    def df_residual(self) -> int:
        """The rows of non-zero weight, less the rank."""
        return self._first._regression.df_residual

    @property
    def deviance(self) -> pd.Series:
        """Each response's residual sum of squares."""
        return labelled(column_norms(self._left_over) ** 2, name_index(self._names))

    @property
    def weights(self) -> pd.Series | None:
        """Those that were given."""
        return self._first.weights

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor."""
        return self._first.xlevels

    @property
    def model(self) -> pd.DataFrame:
        """The model frame: each variable on the rows used."""
        return self._frame.table()

    @property
    def _left_over(self) -> np.ndarray:
        """A few rows with the same sums of squares and products as the weighted residuals."""
        return self._solved.left_over if self.df_residual else self._solved.left_over[:0]

    @cached_property
    def _means(self) -> np.ndarray:
        return self._frame.points().linear_predictor(self._slopes)

    def _estimated(self) -> np.ndarray:
        return np.where(np.isnan(self._first._regression.coefficients()), np.nan, self._slopes)

    def _residual_values(self) -> np.ndarray:
        residuals = self._response.values - self._means.T
        if not self.df_residual:  # the fit passes through every row that has weight
            residuals[self._frame.weights_or_ones() > 0] = 0
        return residuals

    def _estimates_with(self, root: np.ndarray) -> Estimates:
        names = [f"{y}:{x}" for y in self._names for x in self.spec.design.names]
        return Estimates(names, self._estimated().ravel(), root, self.df_residual, is_exact=True)

    def estimates(self) -> Estimates:
        """All the coefficients, one response after another, and their joint covariance.

        >>> lm("cbind(mpg, qsec) ~ wt", data("mtcars")).estimates().names
        ['mpg:(Intercept)', 'mpg:wt', 'qsec:(Intercept)', 'qsec:wt']
        """
        spread = np.full((len(self._names), 1), np.nan)
        if self.df_residual:
            spread = self._left_over.T / math.sqrt(self.df_residual)
        return self._estimates_with(np.kron(spread, self._first._solution().inverse))

    def _marginal_estimates(self) -> Estimates:
        """Good only for standard errors, which spares a covariance that may be huge."""
        unscaled = column_norms(self._first._solution().inverse.T)
        return self._estimates_with(np.outer(self._sigma(), unscaled).reshape(-1, 1))

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals for all the coefficients, or those in `parm`.

        >>> lm("cbind(mpg, qsec) ~ wt", data("mtcars")).confint("qsec:wt").round(2)
                 2.5 %  97.5 %
        qsec:wt  -0.99    0.35
        """
        return self._marginal_estimates().intervals(parm, level)

    def summary(self, correlation: bool = False) -> LinearSummaries:
        """The summary of `lm` for each response, which can be picked by name or position.

        >>> round(lm("cbind(mpg, qsec) ~ wt", data("mtcars")).summary()["mpg"].r_squared, 3)
        0.753
        """
        summaries = [part.summary(correlation) for part in self._parts]
        return LinearSummaries.of(dict(zip(self._names, summaries)))

    def predict(
        self, newdata: Data | None = None, *arguments: object, **options: object
    ) -> pd.DataFrame:
        """Predictions for the rows of `newdata`, or else for those fitted.

        >>> lm("cbind(mpg, qsec) ~ wt", data("mtcars")).predict({"wt": 3}).round(1)
            mpg  qsec
        0  21.3  17.9
        """
        if options.get("type") in ("link", "response"):  # these are the same here
            del options["type"]
        if arguments or options:
            raise RpylmError(
                "With several responses, predict() takes only newdata. For intervals, standard "
                'errors or terms, fit one at a time, as in update(fit, "y1 ~ .").'
            )
        points = self._points(newdata)
        if newdata is not None:
            self._first._check_estimable(points)
        return points.label(points.linear_predictor(self._slopes).T, self._names)

    def _coef(self) -> pd.DataFrame:
        return self.coefficients

    def _vcov(self) -> pd.DataFrame:
        return self.estimates().covariance_table()

    def _sigma(self) -> pd.Series:
        return (self.deviance / (self.df_residual or math.nan)) ** 0.5

    def _fitted(self) -> pd.DataFrame:
        return self._frame.by_row(self._means.T.copy(), self._names)

    def _residuals(self, type: str | None = None) -> pd.DataFrame:
        kind = choose("type", type or "working", ("response", "working", "pearson", "deviance"))
        residuals = self._residual_values()
        if kind in ("pearson", "deviance"):
            residuals *= np.sqrt(self._frame.weights_or_ones())[:, None]
        return self._frame.by_row(residuals, self._names)

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        estimates, terms = self._marginal_estimates(), self.spec.design.names
        labels = {"response": np.repeat(self._names, len(terms)), "term": terms * len(self._names)}
        limits = self.confint(level=conf_level).to_numpy() if conf_int else None
        return pd.DataFrame(labels | estimates.tidy_columns(limits))

    def _criteria(self) -> dict[str, object]:
        return {}  # as in R, it has no likelihood

    def _glance(self) -> NoReturn:
        raise RpylmError(
            "glance() doesn't apply to a fit with several responses. "
            "For a row for each, use glance(summary(fit)) on a fit from lm()."
        )

    def _lines(self) -> list[str]:
        head, terms = ["", "Call:", repr(self.call), ""], self.spec.design.names
        if not terms:
            return [*head, "No coefficients", ""]
        numbers = range(1, len(self._names) + 1)
        titles = column_names(self._response) or [f"[,{number}]" for number in numbers]
        cells = format_numbers(nan_as_na(self._estimated().ravel().tolist()), 4)
        columns = [
            aligned([title, *cells[start : start + len(terms)]], left=True, gap=2)
            for title, start in zip(titles, range(0, len(cells), len(terms)))
        ]
        return [*head, "Coefficients:", *panel_lines(aligned(["", *terms], True), columns), ""]

    # Multivariate tests

    def _error_products(self, tol: float = TOLERANCE) -> ErrorProducts:
        sizes = column_norms(self._triangle.factor[:, self._triangle.width :])
        return ErrorProducts(self._left_over, self.df_residual, dict(zip(self._names, sizes)), tol)

    def _sequential_effects(self, intercept: bool) -> dict[str, np.ndarray]:
        """Each term's, after those before it. A wholly aliased term has none."""
        owners = self.spec.design.assign[self._first._solution().kept]
        labels = [INTERCEPT, *self.spec.formula.term_labels]
        terms = [term for term in dict.fromkeys(owners.tolist()) if term or intercept]
        return {labels[term]: self._solved.effects[owners == term] for term in terms}

    def _sequential_table(
        self, test: str, effects: dict[str, np.ndarray], error: ErrorProducts
    ) -> Table:
        hypotheses = [(error.roots(each), len(each)) for each in effects.values()]
        df = [*map(len, effects.values()), self.df_residual]
        columns = listed({"Df": df}) | error.columns(chosen_test(test), [*hypotheses, None])
        return Table([*effects, "Residuals"], columns)

    def anova(self, *others: Model, test: str = "Pillai", **options: object) -> Table:
        """Test the terms in order, or each of several nested fits in turn, on all the responses.

        `test` is "Pillai", "Wilks", "Hotelling-Lawley" or "Roy".

        >>> lm("cbind(mpg, qsec) ~ wt", data("mtcars")).anova()["Pillai"].round(3).tolist()
        [0.991, 0.796, nan]
        """
        refuse_unused("with several responses", **options)
        if others:
            return self._compared_with(others, chosen_test(test))
        effects = self._sequential_effects(intercept=True)
        table = self._sequential_table(test, effects, self._error_products())
        return replace(table, heading=["Analysis of Variance Table", ""])

    def _compared_with(self, others: Sequence[Model], test: str) -> Table:
        fits = [fit for fit in (self, *others) if isinstance(fit, MultivariateFit)]
        if len(fits) <= len(others):
            raise RpylmError("anova() can compare this fit only with fits to the same responses.")
        # One response is enough to check the rows and the nesting, and to give the heading.
        table = self._first.anova(*(fit._first for fit in fits[1:]), test=False)
        if not all(np.array_equal(self._observed(), fit._observed()) for fit in fits):
            raise RpylmError("The responses differ. Fit each model to the same ones, in one order.")
        error = min(fits, key=lambda fit: fit.df_residual)._error_products()
        hypotheses: list[tuple[np.ndarray, int] | None] = [None]
        for pair in itertools.pairwise(fits):
            small, large = sorted(pair, key=lambda fit: fit.rank)
            roots = error.roots_between(small._left_over, large._left_over)
            hypotheses.append((roots, large.rank - small.rank) if large.rank > small.rank else None)
        df = [fit.df_residual for fit in fits]
        variances = [fit._generalised_variance() for fit in fits]
        columns = listed({"Res.Df": df, "Df": np.diff(df, prepend=np.nan), "Gen.var.": variances})
        return replace(table, numbers=columns | error.columns(test, hypotheses))

    def _generalised_variance(self) -> float:
        """The geometric mean of the eigenvalues of the residual covariance."""
        _, log_determinant = np.linalg.slogdet(self._left_over.T @ self._left_over)
        return math.exp(log_determinant / len(self._names)) / self.df_residual

    def _partial_table(self, kind: str, test: str | None) -> Table:
        """For `Anova`: each term given all the others (III), or those that don't contain it."""
        design, test = self.spec.design, chosen_test(test or "Pillai")
        if self.rank < design.width:
            raise RpylmError("Anova() of several responses needs no aliased terms. Drop them.")
        terms = [frozenset(), *map(frozenset, design.terms)]
        labels = [INTERCEPT, *self.spec.formula.term_labels]
        tested = range(0 if kind == "III" and design.intercept else 1, len(terms))
        error, hypotheses = self._error_products(), []
        for term in tested:
            relatives = [i for i, other in enumerate(terms) if kind == "II" and terms[term] < other]
            given = np.flatnonzero(~np.isin(design.assign, [term, *relatives])).tolist()
            own = np.flatnonzero(design.assign == term).tolist()
            hypotheses.append((error.roots(self._triangle.effects_of(own, given)), len(own)))
        columns = error.columns(test, hypotheses)
        numbers = listed({"Df": [df for _, df in hypotheses]}) | {"test stat": columns.pop(test)}
        heading = ["", f"Type {kind} MANOVA Tests: {test} test statistic"]
        return Table([labels[term] for term in tested], numbers | columns, heading)

    # Cross-validation, in which the responses lie along a last axis

    def _observed(self) -> np.ndarray:
        return self._response.values

    def _losses(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return super()._losses(observed, predicted).mean(axis=-1)

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        points = self.spec.points(newdata) if newdata else self._frame.points()
        return points.linear_predictor(self._slopes).T[None]

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        if not self.spec.is_settled():
            return super()._refits(folds)
        by_fold = zip(*(part._refits(folds) for part in self._parts))
        return (Refit(partial(_side_by_side, refits)) for refits in by_fold)

    def _left_out(self, folds: Folds) -> LeftOut | None:
        each = [part._left_out(folds) for part in self._parts]
        if None in each:
            return None
        errors, overall = np.swapaxes(np.array(each), 0, 1)
        return LeftOut(np.sqrt((errors**2).mean(axis=0)), overall.mean(axis=0))


def _side_by_side(refits: Sequence[Refit], rows: Chosen) -> np.ndarray:
    return np.stack([refit.predict(rows) for refit in refits], axis=-1)
