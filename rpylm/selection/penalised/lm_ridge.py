"""`lm_ridge`: ridge regression on the scale of Hoerl and Kennard (1970), as in MASS.

It minimises RSS + λ Σ β², for predictors with a mean square of 1. Along their principal axes, a
penalty keeps the share d² / (d² + λ) of each slope, so one decomposition serves every λ.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import refuses_unknown_names
from rpylm.core.model import Model
from rpylm.core.refits import Predicted, by_candidate
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, row_numbers
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.printing.fields import Copied
from rpylm.printing.layout import matrix_lines, vector_lines
from rpylm.printing.numbers import format_number, format_numbers
from rpylm.printing.result import Text
from rpylm.printing.statistics import plain_cells
from rpylm.selection.penalised.ridge import principal_axes

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where


class RidgeFit(Model, kind="lm.ridge"):
    """`GCV` is labelled by `lambda_`. `coef` has a column of scaled slopes for each, as in R.

    `kHKB` and `kLW` are the penalties of Hoerl, Kennard and Baldwin, and of Lawless and Wang.
    """

    lambda_, scales = Copied[np.ndarray](), Copied[pd.Series]()
    GCV, coef = Copied[pd.Series](), Copied[pd.DataFrame]()

    def _fit(self, lambda_: ArrayLike = 0) -> None:
        self.lambda_ = penalties = row_numbers("lambda_", from_python(np.ravel(lambda_))).copy()
        if not (len(penalties) and np.isfinite(penalties).all() and penalties.min() >= 0):
            raise RpylmError("lambda_ must be one or more finite numbers, none of them negative.")
        frame, design = self._frame, self.spec.design
        if frame.recipe.weights is not None or self.spec.has_offset:
            raise RpylmError("lm_ridge() takes no weights or offset. Use glmnet(alpha=0).")
        first = int(self.spec.formula.intercept)
        x, y, names = frame.rows().matrix()[first:], self._observed(), design.names[first:]
        x_means, y_mean = np.zeros(len(x)), 0.0
        if self.spec.formula.intercept:
            x_means, y_mean = x.mean(axis=1), y.mean()
        x, y = x - x_means[:, None], y - y_mean
        scales = np.sqrt(np.mean(x**2, axis=1))
        if not names or (scales <= 1e-13 * abs(x_means)).any():
            raise RpylmError("lm_ridge() needs predictors that vary. Leave out any constant one.")
        scores, squares, loadings = principal_axes(x / scales[:, None], np.ones(len(x)))
        if len(squares) < len(x) and not penalties.all():
            raise RpylmError("The predictors are linearly dependent, so lambda_ must be above 0.")
        effects, shares = scores @ y, squares / (squares + penalties[:, None])
        least_rss = np.sum((y - effects @ scores) ** 2)
        rss = least_rss + (1 - shares) ** 2 @ effects**2
        slopes = shares * effects @ loadings
        self.GCV = pd.Series(rss / (len(y) - shares.sum(axis=1)) ** 2, penalties)
        self.coef, self.scales = pd.DataFrame(slopes.T, names, penalties), pd.Series(scales, names)
        self._slopes = slopes / scales
        if first:
            self._slopes = np.column_stack([y_mean - self._slopes @ x_means, self._slopes])
        self.kHKB = self.kLW = np.nan  # both start from a least-squares fit
        if len(squares) == len(x) < len(y) - first and effects.any():
            noise = (len(x) - 2) * least_rss / (len(y) - len(x) - first)
            self.kHKB = float(noise / np.sum((effects @ loadings) ** 2))
            self.kLW = float(noise * len(y) / (effects @ effects))

    def _coef(self) -> pd.Series | pd.DataFrame:
        table = pd.DataFrame(self._slopes, self.lambda_, self.spec.design.names, copy=True)
        return table if len(table) > 1 else table.iloc[0].rename(None)

    def select(self) -> Text:
        """Three suggestions for the penalty, as MASS's `select` prints them.

        >>> lm_ridge("mpg ~ wt + hp + qsec + disp", data("mtcars"), lambda_=[0, 0.5, 10]).select()
        modified HKB estimator is 0.6163085
        modified L-W estimator is 0.4679061
        smallest value of GCV  at 0.5
        """
        return Text(
            f"modified HKB estimator is {format_number(self.kHKB)} ",
            f"modified L-W estimator is {format_number(self.kLW)} ",
            f"smallest value of GCV  at {format_number(self.lambda_[self.GCV.argmin()])} ",
        )

    def predict(self, newdata: Data | None = None) -> Predicted:
        """For `newdata` or the fitted rows, in a column for each penalty if there are several.

        >>> lm_ridge("mpg ~ wt", data("mtcars"), lambda_=2).predict({"wt": 3}).round(1).tolist()
        [21.2]
        """
        points = self._points(newdata)
        return points.label(by_candidate(points.linear_predictor(self._slopes)), self._candidates())

    def plot(self, *, ax: Where = None) -> Axes:
        """The ridge trace: each scaled slope against the penalty.

        >>> lm_ridge("mpg ~ wt + hp", data("mtcars"), lambda_=range(9)).plot().get_xlabel()
        'λ'
        """
        from rpylm.plots.traces import draw_ridge_trace

        return draw_ridge_trace(self, ax)

    def _candidates(self) -> list[Any]:
        return self.lambda_.tolist()

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        return self._points(newdata).linear_predictor(self._slopes)

    def _lines(self) -> list[str]:
        names = list(self.scales.index)
        if self.spec.formula.intercept:
            names.insert(0, "")
        if len(self._slopes) == 1:
            return vector_lines(names, format_numbers(self._slopes[0].tolist()))
        cells = plain_cells(dict(zip(names, self._slopes.T.tolist())))
        return matrix_lines(format_numbers(self.lambda_.tolist()), cells)


@refuses_unknown_names
def lm_ridge(
    formula: str | Formula,
    data: Data | None = None,
    subset: PerRow | None = None,
    *,
    lambda_: ArrayLike = 0,
    contrasts: Mapping[str, object] | None = None,
    env: Env | None = None,
) -> RidgeFit:
    """Ridge regression at each penalty in `lambda_`, with generalised cross-validation.

    `coef(fit)` is on the original scale, with a row for each penalty. `formula`, `data`, `subset`,
    `contrasts` and `env` are as for `lm`.

    >>> fit = lm_ridge("Employed ~ .", data("longley"), lambda_=np.arange(100) / 1000)
    >>> print(fit.GCV.idxmin())
    0.003
    """
    return RidgeFit._from_call(lm_ridge, locals())
