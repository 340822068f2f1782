"""`smooth_spline`: the cubic smoothing spline, with its smoothness set or cross-validated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import one_of, refuses_unknown_names, switch, whole_number
from rpylm.core.call import Call
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.data import Columns, Data, PerRow, as_frame, is_table
from rpylm.formula.language import syntax
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.printing.fields import Array
from rpylm.printing.numbers import format_number
from rpylm.smoothers.brent import Search
from rpylm.smoothers.curve import Curve, paired, vector
from rpylm.smoothers.penalised_spline import (
    SplineBasis,
    SplineSmoother,
    WeightedSpline,
    check_enough_values,
    df_miss,
    usual_knot_count,
)
from rpylm.smoothers.smoother import Smoother
from rpylm.smoothers.ties import pooled


class _Problem:
    """The rows pooled by x, and the ways of scoring a smoother on them."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, weights: np.ndarray, tol: float | None, label: str
    ) -> None:
        self.ties = ties = pooled(x, tol)
        self.row_weights = weights * np.count_nonzero(weights) / weights.sum()
        self.weights = ties.sums(self.row_weights)
        check_enough_values(int(np.count_nonzero(self.weights)), label)
        self.means = ties.sums(self.row_weights * y) / np.where(self.weights > 0, self.weights, 1)
        self._y = y
        self._within = self.row_weights @ (y - self.means[ties.groups]) ** 2

    def with_knots(self, count: int) -> WeightedSpline:
        self.basis = SplineBasis(self.ties.x, count)
        self.sums = self.basis.matrix.T @ (self.weights * self.means)
        return WeightedSpline(self.basis, self.weights)

    def curve(self, smoother: SplineSmoother) -> np.ndarray:
        return self.basis.matrix @ smoother.solve(self.sums)

    def squares(self, smoother: SplineSmoother) -> float:
        return float(self.weights @ (self.means - self.curve(smoother)) ** 2)

    def generalised(self, smoother: SplineSmoother) -> float:
        """GCV: leave-one-out error, as if every row had the mean leverage."""
        size = self.weights.sum()
        return float((self._within + self.squares(smoother)) / size / (1 - smoother.df / size) ** 2)

    def leaving_out_ties(self, smoother: SplineSmoother) -> float:
        errors = (self.means - self.curve(smoother)) / (1 - self.weights * smoother.variances)
        return float(np.mean(self.weights * errors**2))

    def leaving_out_rows(self, smoother: SplineSmoother) -> float:
        groups, weights = self.ties.groups, self.row_weights
        leverages = weights * smoother.variances[groups]
        errors = (self._y - self.curve(smoother)[groups]) / (1 - leverages)
        return float(np.average(errors**2, weights=weights))


class SplineFit(Smoother, kind="smooth.spline"):
    """A fit from `smooth_spline`, with `df`, `spar`, `lambda_`, `cv_crit` and `pen_crit` (the RSS).

    At each distinct `x` it has the curve `y`, the mean response `yin`, the weight `w` and the
    leverage `lev`.
    """

    x, y, yin, w, lev = Array(), Array(), Array(), Array(), Array()

    def _fit(
        self,
        df: float | None = None,
        spar: float | None = None,
        lambda_: float | None = None,
        cv: bool = False,
        all_knots: bool = False,
        nknots: int | None = None,
        tol: float | None = None,
    ) -> None:
        if self._design.width != 1:
            raise RpylmError("smooth_spline() takes one predictor. For more, use loess() or gam().")
        one_of(df=df, spar=spar, lambda_=lambda_)
        if not all(value is None or value > 0 for value in (lambda_, tol)):
            raise RpylmError(f"lambda_ and tol must be positive; got {lambda_} and {tol}.")
        (x,), (label,) = self._predictors(), self._design.names
        problem = _Problem(x, self._observed(), self._frame.weights_or_ones(), tol, label)
        knots = _knot_count(len(problem.ties.x), switch("all_knots", all_knots), nknots)
        spline, self._is_cv = problem.with_knots(knots), switch("cv", cv)
        criterion = problem.leaving_out_ties if cv else problem.generalised
        with np.errstate(divide="ignore", invalid="ignore"):
            if lambda_ is not None:
                search = Search(math.nan, math.nan, 0)
            elif spar is not None:
                search = Search(spar, spar, 0)
            else:
                search = spline.search(criterion) if df is None else spline.with_df(df, 1.5, label)
            # R reports the best spar, but keeps the fit that it tried last.
            self.spar, self._steps = search.best, search.steps
            smoother = SplineSmoother(spline, lambda_) if lambda_ else spline.at_spar(search.last)
            self.crit = criterion(smoother) if df is None else df_miss(df, smoother)
            self.cv_crit = problem.leaving_out_rows(smoother) if cv else criterion(smoother)
        self.df, self.lambda_ = smoother.df, smoother.lambda_
        self.pen_crit = problem.squares(smoother)
        self._basis, self._coefficients = problem.basis, smoother.solve(problem.sums)
        self.x, self.yin, self.w = problem.ties.x, problem.means, problem.weights
        self.y, self.lev = problem.curve(smoother), problem.weights * smoother.variances
        self._means = self.y[problem.ties.groups]

    def predict(
        self, newdata: ArrayLike | Data | None = None, deriv: int = 0, *, x: ArrayLike | None = None
    ) -> Curve:
        """The curve, or its first or second `deriv`, at new values of x; by default the distinct.

        The result has the arrays `x` and `y`. Beyond the data, the curve is a straight line.

        >>> fit = smooth_spline("dist ~ speed", data("cars"), df=4)
        >>> fit.predict([10, 20]).y.round(1).tolist()
        [22.1, 58.7]
        """
        if deriv not in range(4):
            raise RpylmError(f"deriv must be 0, 1, 2 or 3; got {deriv!r}.")
        given: Any = one_of(newdata=newdata, x=x)
        if given is None:
            values = self.x
        elif not is_table(given):
            values = vector("x", given).copy()
        elif "x" in self.call.arguments and (table := as_frame(given)[0]).shape[1] == 1:
            values = vector("x", table.iloc[:, 0]).copy()  # fitted to vectors, so any name will do
        else:
            (values,) = self._predictors(given)
        return Curve(values, self._basis.curve(self._coefficients, values, int(deriv)))

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        return self._basis.curve(self._coefficients, self._predictors(newdata)[0])[None]

    def _statistics(self) -> dict[str, object]:
        smoothness = {"df": self.df, "lambda": self.lambda_}
        scores = {"cv.crit": self.cv_crit, "pen.crit": self.pen_crit, "crit": self.crit}
        return smoothness | scores | {"spar": self.spar, "nobs": self._nobs()}

    def _lines(self) -> list[str]:
        spar = format_number(None if math.isnan(self.spar) else self.spar)
        steps = f" ({self._steps} iterations)" if self._steps else ""
        squares = "RSS" if self._frame.weights is None else "weighted RSS"
        return [
            "Call:",
            repr(self.call),
            "",
            f"Smoothing Parameter  spar= {spar}  lambda= {format_number(self.lambda_)}{steps}",
            f"Equivalent Degrees of Freedom (Df): {format_number(self.df)}",
            f"Penalized Criterion ({squares}): {format_number(self.pen_crit)}",
            f"{'PRESS(l.o.o. CV)' if self._is_cv else 'GCV'}: {format_number(self.cv_crit)}",
        ]


def _knot_count(distinct: int, all_knots: bool, nknots: int | None) -> int:
    if nknots is None:
        return distinct if all_knots else usual_knot_count(distinct)
    if all_knots or whole_number("nknots", nknots, least=4) > distinct:
        raise RpylmError(f"Give all_knots=True, or nknots up to the {distinct} distinct values.")
    return int(nknots)


@refuses_unknown_names
def smooth_spline(
    x: ArrayLike | pd.DataFrame | Formula,
    y: ArrayLike | Data | None = None,
    w: PerRow | None = None,
    df: float | None = None,
    spar: float | None = None,
    lambda_: float | None = None,
    cv: bool = False,
    all_knots: bool = False,
    nknots: int | None = None,
    *,
    tol: float | None = None,
    data: Data | None = None,
    env: Env | None = None,
) -> SplineFit:
    """Fit a cubic smoothing spline to `x` and `y`, or to a formula and its data, with weights `w`.

    Set the smoothness by `df` (2 is a line), `spar` (usually 0 to 1) or `lambda_`. Otherwise it is
    chosen by generalised cross-validation, or with `cv=True` by leaving out each x in turn. Past 49
    distinct values only some are knots, unless `all_knots` or `nknots` says otherwise. Values of x
    within `tol` (a millionth of their interquartile range) count as one.

    >>> Wage = data("Wage")
    >>> round(smooth_spline(Wage["age"], Wage["wage"], cv=True).df, 2)
    6.79
    """
    arguments: dict[str, Any] = dict(locals())
    arguments["weights"] = arguments.pop("w")
    if isinstance(x, str | Formula):
        return SplineFit._from_call(smooth_spline, arguments)
    one_of(x=x, data=data)
    table = paired(arguments["x"], arguments["y"])
    names = [getattr(each, "name", None) for each in (x, y)]  # which then label plots and errors
    if all(isinstance(name, str) for name in names) and names[0] != names[1]:
        table.columns = pd.Index(names)
    text = " ~ ".join(syntax.name(name).text for name in reversed(table.columns))
    fit = SplineFit._from_call(smooth_spline, arguments | {"x": text, "y": table})
    others = {k: v for k, v in fit.call.arguments.items() if k not in ("formula", "data")}
    given = Call("", {}).with_arguments(Caller(), {"x": x, "y": y})
    fit.call = Call(fit.call.function, {**given.arguments, **others})
    return fit
