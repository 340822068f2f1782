"""What `multinom` and `polr` share: a maximised likelihood, and all that follows from one."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd

from rpylm.arguments import choose, switch, whole_number
from rpylm.core.estimates import Estimates
from rpylm.core.model import Model
from rpylm.errors import examples, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Data
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import Rows
from rpylm.models.classifier import Classifier
from rpylm.models.newton import ClassLikelihood, Maximum, inverse_root, maximise
from rpylm.models.searchable import Searchable
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_number, format_numbers, round_all
from rpylm.printing.table import Table

ByClass: TypeAlias = "pd.DataFrame | Any"  # or a Series, if there are only two classes


class LikelihoodClassifier(Classifier, Searchable):
    """Weights count cases. A subclass's `_fit` reads the classes and then calls `_maximise`."""

    _comparison_title: str
    _likelihood_of: Callable[..., ClassLikelihood]  # given the fields of that class

    def _modelled(self, rows: Rows) -> Rows:
        """These rows of the design, with any column that the model always has."""
        return rows

    def _all_estimates(self) -> Estimates:
        """Of every parameter, which `estimates` need not be."""
        raise NotImplementedError

    def _maximise(self, maxit: int, Hess: bool) -> None:
        switch("Hess", Hess)  # the Hessian is there whenever it is asked for
        self._maxit = whole_number("maxit", maxit)
        likelihood, self._whitened = self._problem(self._frame.rows())
        self._maximum = maximise(likelihood, self._maxit)
        self._unwhitening = likelihood.unwhitening(self._whitened.inverse)
        self._parameters = self._unwhitening @ self._maximum.parameters
        self.converged = self._maximum.converged
        self._warn_of(self._maximum)
        names = self.spec.design.names
        added = len(self._whitened.slopes) - len(names)  # columns that `_modelled` put in front
        kept = self._whitened.kept - added
        self._estimated_columns = kept[kept >= 0]
        if aliased := np.delete(names, self._estimated_columns).tolist():
            warn(f"The other predictors determine {examples(aliased)}, so that has no estimate.")

    def _warn_of(self, maximum: Maximum) -> None:
        if maximum.is_separated:
            warn(
                "Separation: the predictors rule out a class for some rows with certainty, so some "
                "coefficients are really infinite and their tests mean nothing. Drop or merge the "
                "predictor, level or class responsible, or use lda()."
            )
        elif not maximum.converged:
            warn(f"{self.call.function}() did not converge in {self._maxit} steps. Raise maxit.")

    @cached_property
    def _mean_weight(self) -> float:
        weights = self._frame.weights
        return 1.0 if weights is None else float(weights[weights > 0].mean())

    def _problem(
        self, rows: Rows, shift: np.ndarray | float = 0
    ) -> tuple[ClassLikelihood, LeastSquares]:
        """The likelihood on these columns, and the factor that made them orthonormal."""
        frame, rows = self._frame, self._modelled(rows)
        offset = frame.plus_offset(np.zeros(frame.size) + shift)
        codes, weights = self._response.codes, frame.weights_or_ones() / self._mean_weight
        if not weights.all():
            used = np.flatnonzero(weights)
            rows, codes = rows.on_rows(used), codes[used]
            weights, offset = weights[used], offset[used]
        # Any target will do, since only the factor of the columns is wanted.
        solution = rows.triangle(codes, None if frame.weights is None else weights).solve()
        columns = rows.times(solution.whitening)
        return self._likelihood_of(columns, codes, weights, offset, len(self.lev)), solution

    def _maximum_on(self, rows: Rows, shift: np.ndarray | float = 0) -> tuple[float, int]:
        likelihood, _ = self._problem(rows, shift)
        maximum = maximise(likelihood, self._maxit)
        if not (maximum.converged or maximum.is_separated):
            self._warn_of(maximum)
        return maximum.deviances[-1] * self._mean_weight, len(maximum.parameters)

    @cached_property
    def _root(self) -> np.ndarray:
        """Of the covariance of `_parameters`, from the observed information."""
        likelihood, _ = self._problem(self._frame.rows())
        information = likelihood.derivatives(self._maximum.parameters).information
        return self._unwhitening @ inverse_root(information * self._mean_weight)

    @property
    def deviance(self) -> float:
        """-2 times the log-likelihood."""
        return max(self._maximum.deviances[-1], 0) * self._mean_weight

    @property
    def edf(self) -> int:
        """The number of parameters estimated."""
        return len(self._parameters)

    @property
    def df_residual(self) -> float:
        """The number of cases, less `edf`."""
        return self._nobs() - self.edf

    @property
    def Hessian(self) -> pd.DataFrame:
        """The observed information, which is the inverse of `vcov`."""
        inverse, names = np.linalg.inv(self._root), self._all_estimates().kept_names
        return labelled(inverse.T @ inverse, name_index(names), names)

    @property
    def model(self) -> pd.DataFrame:
        """The model frame: each variable on the rows used."""
        return self._frame.table()

    def _shaped(self, probabilities: np.ndarray) -> tuple[np.ndarray, list[str] | None]:
        """Values and their column names. Of two classes, R shows only the second."""
        return (probabilities[1], None) if len(self.lev) == 2 else (probabilities.T, self.lev)

    @property
    def fitted_values(self) -> ByClass:
        """Each class's probability for each row used."""
        values, names = self._shaped(self._probabilities(self._frame.points()))
        return labelled(values, self._frame.index, names)

    def _fitted(self) -> ByClass:
        return self.predict(type="probs")

    @overload
    def predict(self, newdata: Data | None = None, type: Literal["class"] = ...) -> pd.Series: ...
    @overload
    def predict(self, newdata: Data | None = None, type: str = ...) -> ByClass: ...
    def predict(self, newdata: Data | None = None, type: str = "class") -> Any:
        """The likeliest class of each row, or with `type="probs"` each class's probability.

        >>> multinom("Species ~ Sepal.Length", data("iris")).predict({"Sepal.Length": 5}).tolist()
        ['setosa']
        """
        kind, points = choose("type", type, ("class", "probs")), self._points(newdata)
        probabilities = self._probabilities(points)
        if kind == "class":
            return self._class_series(points, probabilities)
        return points.label(*self._shaped(probabilities))

    def anova(self, *others: Model, test: str | bool = "Chisq") -> Table:
        """Likelihood-ratio tests of nested fits, from the smallest up. `test` may be "none".

        >>> large = multinom("ShelveLoc ~ Sales + Age", data("Carseats"))
        >>> large.anova(large.update(". ~ Sales"))["LR stat."].round(2).tolist()
        [nan, 12.91]
        """
        from rpylm.inference.likelihood_ratios import likelihood_ratios

        return likelihood_ratios([self, *others], self._comparison_title, test)

    def _partial_table(self, kind: str, test: str | None) -> Table:
        from rpylm.inference.likelihood_ratios import partial_ratios

        return partial_ratios(self, kind, test)

    def _law(self) -> tuple[object, ...]:
        return "binomial", "logit"  # to which it comes down with two classes

    def _nobs(self) -> Any:
        weights = self._frame.weights
        cases = self._frame.size if weights is None else float(weights.sum())
        return int(cases) if cases % 1 == 0 else cases

    def _likelihood(self) -> tuple[float, float]:
        return -self.deviance / 2, self.edf

    def _statistics(self) -> dict[str, object]:
        counts = {"deviance": self.deviance, "df.residual": self.df_residual, "nobs": self._nobs()}
        return {"edf": self.edf} | self._criteria() | counts

    def _vcov(self) -> pd.DataFrame:
        return self._all_estimates().covariance_table()

    def _closing_lines(self) -> list[str]:
        aic = format_number(self.deviance + 2 * self.edf)
        return ["", f"Residual Deviance: {format_number(self.deviance)} ", f"AIC: {aic} "]

    def _correlation_lines(self, decimals: int) -> list[str]:
        names, root = self._all_estimates().kept_names, self._root
        if len(names) < 2:
            return []
        directions = root / np.linalg.norm(root, axis=1)[:, None]
        is_below = np.tri(len(names), k=-1, dtype=bool)
        cells = np.full(is_below.shape, "", object)
        below = (directions @ directions.T)[is_below].tolist()
        cells[is_below] = format_numbers(round_all(below, decimals))
        columns = dict(zip(names, cells[1:, :-1].T.tolist()))
        return ["", "Correlation of Coefficients:", *matrix_lines(names[1:], columns, left=True)]
