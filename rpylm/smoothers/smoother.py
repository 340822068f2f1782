"""What `smooth_spline` and `loess` fits share: a curve or surface, and no coefficients."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.arguments import choose
from rpylm.core.model import Model
from rpylm.errors import RpylmError
from rpylm.formula.data import Columns, Data
from rpylm.formula.design import Design

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where


class Smoother(Model):
    """A subclass's `_fit` sets `_means`, the fitted value of each row."""

    _means: np.ndarray

    @cached_property
    def _design(self) -> Design:
        """A column for each predictor. A surface has their interactions whether asked or not."""
        spec, name = self.spec, self.call.function.replace(".", "_")
        if spec.factors:
            raise RpylmError(
                f"{name}() smooths over numbers, but {min(spec.factors)} is a factor. Fit each of "
                "its levels separately, or use gam() with it as a term of its own."
            )
        if spec.has_offset or not spec.formula.intercept:
            raise RpylmError(f"{name}() takes no offset, and has no intercept to remove.")
        return spec.design_of([((label,), frozenset()) for label in spec.formula.predictors], False)

    def _predictors(self, newdata: Data | Columns | None = None) -> np.ndarray:
        """One in each row of the array."""
        return self._points(newdata, self._design).rows.matrix()

    @property
    def fitted_values(self) -> pd.Series:
        """The smooth at each row used."""
        return pd.Series(self._means, self._frame.index.view(), copy=True)

    @property
    def residuals(self) -> pd.Series:
        """Observed less fitted values."""
        return self._observed() - self.fitted_values

    fitted, resid = fitted_values, residuals

    def plot(self, *, ax: "Where" = None) -> "Axes":
        """The data and the curve, for one predictor.

        >>> loess("dist ~ speed", data("cars")).plot().get_xlabel()
        'speed'
        """
        from rpylm.plots.fits import plot_fit

        return plot_fit(self, ax=ax)

    def _fitted(self) -> pd.Series:
        return self._frame.by_row(self._means.copy())

    def _residuals(self, type: str | None = None) -> pd.Series:
        kind = choose("type", type or "working", ("working", "response", "pearson", "deviance"))
        residuals = self._observed() - self._means
        if kind in ("pearson", "deviance"):
            residuals *= np.sqrt(self._frame.weights_or_ones())
        return self._frame.by_row(residuals)
