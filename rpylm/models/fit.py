"""What fits from `lm` and `glm` share: a solved regression, and the verbs that work on one.

The methods import their work when called, since inference, search and plots are built on fits.
"""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from rpylm.core.estimates import Estimates
from rpylm.core.model import require
from rpylm.core.refits import Folds, LeftOut, Refit, check_levels_survive
from rpylm.errors import RpylmError, warn
from rpylm.formula.frame import ModelFrame
from rpylm.formula.spec import Points
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.families import Family
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.regression import Regression
from rpylm.models.searchable import Searchable
from rpylm.printing.table import Table

if TYPE_CHECKING:
    from rpylm.inference.submodels import Submodels
    from rpylm.plots.canvas import Drawn, Where


class SolvedFit(LinearPredictor):
    """A fit that reads its results from a `Regression`, as `gam`'s does too."""

    _regression: Regression

    def estimates(self) -> Estimates:
        return self._regression.estimates

    @property
    def family(self) -> Family:
        """The distribution of the response, and the link."""
        return self._regression.family

    @property
    def _link_values(self) -> np.ndarray:
        return self._regression.link_values

    def _compared(self) -> Regression:
        return self._regression

    def _solution(self) -> LeastSquares:
        return self._regression.solution

    def _residual_values(self, kind: str) -> np.ndarray:
        return self._regression.residual_values(kind)

    def _sigma(self) -> float:
        return math.sqrt(self._regression.dispersion)

    def _likelihood(self) -> tuple[float, float]:
        return self._regression.log_likelihood(), self._regression.parameters

    def _law(self) -> tuple[object, ...]:
        return self.family._law, self._link.name

    def _observed(self) -> np.ndarray:
        return self._regression.observed

    def _weights(self) -> np.ndarray | None:
        return self._regression.case_weights

    def _statistics(self) -> dict[str, object]:
        counts = {"deviance": self.deviance, "df.residual": self.df_residual, "nobs": self._nobs()}
        return self._criteria() | counts


class RegressionFit(SolvedFit, Searchable):
    _needs_only_span = True
    _cluster_type = "HC0"  # the default of `vcovCL`

    @property
    def deviance(self) -> float:
        """For lm, the residual sum of squares."""
        return self._regression.deviance

    @property
    def weights(self) -> pd.Series | None:
        """Those of the last least-squares step: for lm, the ones given."""
        weights = self._regression.solver_weights
        return None if weights is None else self._per_row(weights)

    def anova(
        self,
        *others: LinearPredictor,
        test: str | bool | None = None,
        scale: float = 0,
        dispersion: float = 0,
    ) -> Table:
        """Test the terms in order, or each of several nested fits in turn. See `anova`.

        >>> lm("mpg ~ wt + hp", data("mtcars")).anova()["Df"].tolist()
        [1.0, 1.0, 29.0]
        """
        from rpylm.inference.anova import anova_table

        return anova_table([self, *others], test, scale, dispersion)

    def plot(
        self,
        which: int | Sequence[int] = (1, 2, 3, 5),
        id_n: int = 3,
        *,
        add_smooth: bool = True,
        ax: "Where" = None,
    ) -> "Drawn":
        """R's diagnostics: `which` picks from its six, and `id_n` extreme rows are labelled.

        >>> len(lm("dist ~ speed", data("cars")).plot().axes)
        4
        """
        from rpylm.plots.diagnostics import draw_diagnostics

        return draw_diagnostics(self, which, id_n, add_smooth, ax)

    def _submodels(self, frame: ModelFrame | None = None) -> "Submodels":
        from rpylm.inference.submodels import submodels

        return submodels(self._regression, frame)

    def _misfit(self, scale: float) -> tuple[float, float]:
        return self._regression.misfit(scale), self._regression.rank

    def _influence_columns(self, pearson: bool) -> dict[str, np.ndarray]:
        from rpylm.inference.influence import influence_of

        each, weights = influence_of(self._regression), self._weights()
        with np.errstate(divide="ignore", invalid="ignore"):
            standardised, cooks = each.standardised(pearson), each.cooks()
        if weights is not None:
            standardised[weights == 0] = np.nan
        return {
            ".hat": each.hat,
            ".sigma": each.sigma,
            ".cooksd": cooks,
            ".std.resid": standardised,
        }

    def _named_coefficients(self) -> tuple[np.ndarray, list[str]]:
        """Without their covariance, which for many columns costs as much as the fit."""
        return self._regression.coefficients(), self._regression.design.names

    def _check_estimable(self, points: Points) -> None:
        """New rows must obey the same dependencies among columns as the fitted rows did."""
        solution = self._regression.solution
        if not len(aliased := np.flatnonzero(np.isnan(self.estimates().coefficients))):
            return
        recipes, dependent = solution.recipes(aliased).T, solution.factor[:, aliased]
        typical = abs(dependent).max(axis=0)[:, None] / math.sqrt(self._nobs())
        dependencies = np.zeros((len(aliased), points.rows.width))
        dependencies[:, aliased], dependencies[:, solution.kept] = np.eye(len(aliased)), -recipes
        is_arbitrary = np.zeros(points.rows.size, bool)
        for rows, gaps in points.rows.products(dependencies):
            if (abs(gaps) > 1e-6 * typical).any():  # unless large terms have cancelled
                sizes = abs(recipes) @ abs(points.rows.matrix(rows)[solution.kept])
                is_arbitrary[rows] = (abs(gaps) > 1e-6 * (sizes + typical)).any(axis=0)
        if count := np.count_nonzero(is_arbitrary & ~np.asarray(points.missing)):
            warn(
                f"The fit is rank-deficient, and {count} of the new rows depend on an aliased "
                "coefficient, so their predictions are arbitrary."
            )

    def _on_part(self, frame: ModelFrame) -> Self:
        part = super()._on_part(frame)
        part._regression = self._regression.on_part(frame)
        return part

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        if not self.spec.is_settled():
            return super()._refits(folds)
        check_levels_survive(self._frame, folds)
        return self._regression.refits(folds)

    def _left_out(self, folds: Folds) -> LeftOut | None:
        check_levels_survive(self._frame, folds)
        return self._regression.left_out() if self.spec.is_settled() else None


def regression_of(fit: object, function: str) -> Regression:
    """The arrays behind a fit from `lm` or `glm`, for a `function` that needs them."""
    return require(RegressionFit, fit, function, "a fit from lm() or glm()")._regression


def with_residuals(fit: object, function: str) -> Regression:
    """The same, of a fit that leaves something to test against."""
    regression = regression_of(fit, function)
    if not (regression.rank and regression.dispersion > 0):
        raise RpylmError(
            f"{function}() needs a model with coefficients and some residual variation."
        )
    return regression
