"""Models whose mean is a function of X times the coefficients. One needs only its `estimates`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rpylm.arguments import choose
from rpylm.core.estimates import Estimates, Parm
from rpylm.core.lazy import on_any_rows, on_own_rows
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.interchange import DesignInfo, design_info
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import Rows
from rpylm.models.likelihood import LikelihoodModel
from rpylm.models.links import LINKS, Link
from rpylm.models.prediction import Effects, Prediction, linear_effects, predictions
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_numbers, nan_as_na

Scale = Literal["link", "response"]


class LinearPredictor(LikelihoodModel):
    """A subclass defines `_fit`, `estimates`, `summary` and `_lines`."""

    _link: Link = LINKS["identity"]
    _mean_name = "response"  # what `emmeans` calls a mean once the link is undone
    _default_residuals = "working"
    _has_errors = True  # added to the mean, so that there are prediction intervals

    def estimates(self) -> Estimates:
        """The coefficients, their covariance and the degrees of freedom for testing them.

        >>> lm("dist ~ speed", data("cars")).estimates().errors.round(3).tolist()
        [6.758, 0.416]
        """
        raise NotImplementedError

    def _sigma(self) -> float:
        """The spread of the errors."""
        raise NotImplementedError

    @cached_property
    def _link_values(self) -> np.ndarray:
        return self._link_values_at(self._frame.points())

    def _residual_values(self, kind: str) -> np.ndarray:
        residuals = self._observed() - self._link_values
        if kind in ("pearson", "deviance"):
            residuals *= np.sqrt(self._frame.weights_or_ones())
        return residuals

    def _named_coefficients(self) -> tuple[np.ndarray, Sequence[str]]:
        estimates = self.estimates()
        return estimates.coefficients.copy(), estimates.names

    def _per_row(self, values: np.ndarray) -> pd.Series:
        return labelled(values.copy(), self._frame.index)

    @property
    def coefficients(self) -> pd.Series:
        """The estimates by name. An aliased one is NaN."""
        values, names = self._named_coefficients()
        return labelled(values, name_index(names))

    @property
    @on_own_rows
    def fitted_values(self) -> pd.Series:
        """The fitted mean of each row used."""
        return self._per_row(self._link.inverse(self._link_values))

    @property
    @on_own_rows
    def residuals(self) -> pd.Series:
        """Observed less fitted values; for a glm, the working residuals."""
        return labelled(self._residual_values("working"), self._frame.index)

    coef, fitted, resid = coefficients, fitted_values, residuals

    @property
    def rank(self) -> int:
        """The number of coefficients that aren't aliased."""
        return len(self.estimates().kept)

    @property
    def df_residual(self) -> int:
        """The rows of non-zero weight, less the rank."""
        return self._nobs() - self.rank

    @property
    def deviance(self) -> float:
        """For least squares, the residual sum of squares."""
        return float((self._residual_values("deviance") ** 2).sum())

    @property
    def assign(self) -> np.ndarray:
        """Each coefficient's term, counted from 1; 0 is the intercept."""
        return self.spec.design.assign.copy()

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor."""
        shapes = {label: self.spec.shapes[label] for label in self.spec.formula.predictors}
        return {label: list(v.levels) for label, v in shapes.items() if isinstance(v, Factor)}

    @property
    def model(self) -> pd.DataFrame:
        """The model frame: each variable on the rows used."""
        return self._frame.table()

    @property
    def design_info(self) -> DesignInfo:
        """The design for patsy, whose `build_design_matrices` can build it on new rows."""
        return design_info(self.spec)

    @overload
    def predict(self, newdata: Data | None = None, type: Scale | None = None) -> pd.Series: ...
    @overload
    def predict(
        self, newdata: Data | None = None, *, se_fit: Literal[True], **options: object
    ) -> Prediction: ...
    @overload
    def predict(self, newdata: Data | None = None, *more: Any, **options: Any) -> pd.DataFrame: ...
    @on_any_rows  # type: ignore[misc]
    def predict(
        self,
        newdata: Data | None = None,
        type: str | bool | None = None,
        se_fit: bool = False,
        *,
        interval: str | None = None,
        level: float | None = None,
        terms: str | Sequence[str] | None = None,
        weights: PerRow | None = None,
        se: bool = False,
    ) -> pd.Series | pd.DataFrame | Prediction:
        """Predictions for the rows of `newdata`, or else for those fitted.

        `type` is "link" (the default), "response", or "terms" for the part due to each of `terms`.
        `interval` is "confidence" or "prediction", at `level` (0.95); it adds the columns `lwr` and
        `upr`, and `weights` are those of the new rows. `se_fit=True` (or `se`) gives a result with
        the fields `fit`, `se_fit`, `df` and `residual_scale`.

        >>> lm("dist ~ speed", data("cars")).predict({"speed": 20}, interval="prediction").round(1)
            fit   lwr   upr
        0  61.1  29.6  92.5
        """
        if isinstance(type, bool):  # R's predict has se.fit in third place for lm
            se_fit, type = type, None
        return predictions(self, newdata, type, se_fit or se, interval, level, terms, weights)

    def _link_values_at(self, points: Points) -> np.ndarray:
        return points.linear_predictor(self.estimates().slopes)

    def _term_effects(self, rows: Rows) -> Effects:
        return linear_effects(
            self.estimates(), self.spec.design.spans, self._frame.all_rows(), rows
        )

    def _variances_on(self, rows: Rows) -> np.ndarray:
        """Of the linear predictor, at each of these rows of the design."""
        return self.estimates().variances_on(rows)

    def _check_estimable(self, points: Points) -> None:
        """A model that allows aliased coefficients warns of rows that depend on them."""

    def _coefficient_rows(self, rows: Rows) -> Rows:
        """These rows of the design, in the columns that the coefficients multiply."""
        return rows

    def _solution(self) -> LeastSquares:
        """Least squares on those columns, which shows how any aliased ones depend on the rest."""
        rows = self._coefficient_rows(self._frame.rows())
        return rows.triangle(self._observed(), self._weights()).solve()

    def _df_of_means(self) -> float:
        """As `emmeans` has them, which is not always as `summary` does."""
        return self.estimates().df

    def _influence_columns(self, pearson: bool) -> dict[str, np.ndarray]:
        """For `augment`, under broom's names. A model without leverages has none."""
        return {}

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        points = self.spec.points(newdata) if newdata else self._frame.points()
        return self._link.inverse(self._link_values_at(points))[None]

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals for all the coefficients, or those in `parm`.

        >>> lm("dist ~ speed", data("cars")).confint("speed").round(3)
               2.5 %  97.5 %
        speed  3.097   4.768
        """
        return self.estimates().intervals(parm, level)

    def _coef(self) -> pd.Series:
        return self.coefficients

    def _vcov(self) -> pd.DataFrame:
        return self.estimates().covariance_table()

    @on_own_rows
    def _fitted(self) -> pd.Series:
        return self._frame.by_row(self._link.inverse(self._link_values).copy())

    @on_own_rows
    def _residuals(self, type: str | None = None) -> Any:
        kinds = ("response", "working", "pearson", "deviance", "partial")
        kind = choose("type", type or self._default_residuals, kinds)
        if kind != "partial":
            return self._frame.by_row(self._residual_values(kind))
        effects = self._term_effects(self._frame.rows()).values
        partial = effects + self._residual_values("working")[:, None]
        return self._frame.by_row(partial, self.spec.formula.term_labels)

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        estimates = self.estimates()
        limits = self.confint(level=conf_level).to_numpy() if conf_int else None
        return pd.DataFrame({"term": estimates.names, **estimates.tidy_columns(limits)})

    def _coefficient_lines(self, digits: int = 4, gap: int = 2) -> list[str]:
        estimates = self.estimates()
        if not estimates.names:
            return ["No coefficients"]
        cells = format_numbers(nan_as_na(estimates.coefficients.tolist()), digits)
        return ["Coefficients:", *vector_lines(estimates.names, cells, gap)]
