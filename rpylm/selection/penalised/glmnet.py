"""`glmnet`: ridge, lasso and elastic-net paths."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import (
    choose,
    one_of,
    refuse_unused,
    refuses_unknown_names,
    switch,
    whole_number,
)
from rpylm.core.lazy import on_any_rows
from rpylm.core.model import Model
from rpylm.core.refits import Folds, FoldTriangles, Predicted, Refit, by_candidate, other_rows
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.building import frame_of_arguments, frame_of_matrix
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.matrices import matching_columns
from rpylm.formula.names import Env, Known
from rpylm.formula.spec import Points
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import FamilyLike, as_family, gaussian
from rpylm.printing.fields import Array
from rpylm.printing.numbers import round_all
from rpylm.printing.table import Table
from rpylm.selection.penalised.inputs import (
    Sample,
    new_offset,
    penalty_factors,
    read_penalties,
    reduced_problem,
    sample_of,
    tolerance_for,
)
from rpylm.selection.penalised.paths import Path, Penalty, Problem

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where

_FOLD_TOLERANCE = 3e-7  # a fold's slopes only feed an average of errors
Penalties = npt.ArrayLike | None  # one value of lambda, several, or the whole path
Names = list[str] | list[list[str]]  # of the non-zero slopes, at one penalty or at each
Valued = Literal["link", "response", "class", "coefficients"]


class PenalisedFit(Model, kind="glmnet"):
    """A path of fits. `lambda_`, `df`, `dev_ratio` and `a0` are arrays with an entry for each."""

    lambda_, df, dev_ratio, a0 = Array(), Array(), Array(), Array()
    nulldev: float
    nobs: int
    _penalty: Penalty
    _problem: Problem
    _path: Path
    _takes_sparse = _takes_dask = True

    def _fit(
        self,
        family: FamilyLike = gaussian,
        alpha: float = 1,
        nlambda: int | None = None,
        lambda_min_ratio: float | None = None,
        lambda_: npt.ArrayLike | None = None,
        standardize: bool = True,
        intercept: bool | None = None,
        penalty_factor: npt.ArrayLike | Mapping[str, float] | None = None,
        thresh: float | None = None,
        *,
        sample: Sample | None = None,
        triangle: Triangle | None = None,
    ) -> None:
        self.family = self._options["family"] = as_family(family)
        self._sample = sample = sample or sample_of(self._frame, self.family)
        if not isinstance(alpha, Real) or not 0 <= float(alpha) <= 1:
            raise RpylmError(f"alpha must be one number from 0 to 1, not {alpha!r}.")
        for name, value in {"lambda_min_ratio": lambda_min_ratio, "thresh": thresh}.items():
            if not (value is None or (isinstance(value, Real) and 0 < float(value) < 1)):
                raise RpylmError(f"{name} must be one number between 0 and 1, not {value!r}.")
        grid = None if lambda_ is None else np.sort(read_penalties(lambda_))[::-1]
        if grid is not None:
            count = None if nlambda == len(grid) else nlambda
            refuse_unused("with lambda_=", nlambda=count, lambda_min_ratio=lambda_min_ratio)
        self._penalty = Penalty(
            float(alpha),
            penalty_factors(penalty_factor, sample.design.names[1:]),
            switch("standardize", standardize),
            switch("intercept", intercept, default=self.spec.formula.intercept),
            100 if nlambda is None else whole_number("nlambda", nlambda),
            lambda_min_ratio,
            grid,
            tolerance_for(thresh),
        )
        if triangle:
            self._problem = reduced_problem(triangle, self._penalty)
        else:
            self._problem = sample.problem(self._penalty)
        self._path = path = self._problem.path()
        self.lambda_, self.a0, self.dev_ratio = path.penalties, path.intercepts, path.explained
        self.df = np.count_nonzero(path.slopes, axis=1)
        self.nulldev, self.nobs = self._problem.null_deviance, self._problem.rows

    @property
    def beta(self) -> pd.DataFrame:
        """The slopes, in a column for each penalty."""
        return pd.DataFrame(self._coefficients(self._path, None)).iloc[1:]

    @property
    def deviance(self) -> np.ndarray:
        """At each penalty."""
        return (1 - self.dev_ratio) * self.nulldev

    def _problem_for(
        self, x: Any, y: Any, weights: PerRow | None, offset: PerRow | None
    ) -> Problem:
        by_row = {"weights": weights, "offset": offset}
        if x is None:
            refuse_unused("without x=. Give x, y and any weights, or none", y=y, **by_row)
            return self._problem
        if weights is None and self._frame.weights is not None:
            raise RpylmError("The fit has weights, so give weights= too, or leave out x and y.")
        names = self._sample.design.names[1:]
        if isinstance(x, str | Formula):
            remembered = Known(self.spec.training.outside, self._caller(None))
            frame = frame_of_arguments(as_formula(x), {"data": y, **by_row}, remembered)
            if frame.spec.predictor_design(takes_offset=True).names[1:] != names:
                raise RpylmError("The formula x= must give the columns that were fitted.")
        else:
            values, index, _ = matching_columns(x, names, self.spec.from_matrix != "position")
            x = values if index is None else pd.DataFrame(values, index)
            frame = frame_of_matrix(x, y, by_row, Caller())
        if frame.offset is None and self._frame.offset is not None:
            raise RpylmError("The fit has an offset, so give offset= too, or leave out x and y.")
        if frame.offset is not None and self._frame.offset is None:
            raise RpylmError("The fit has no offset, so x and y can't have one.")
        return Sample(frame, self.family).problem(self._penalty)

    def _at(self, s: Penalties, exact: bool, **sample: Any) -> Path:
        """The path at `s`. As in R, an exact solution is for `x` and `y`, if given."""
        if not switch("exact", exact):
            refuse_unused("without exact=True (rows to predict are newx=)", **sample)
            return self._path if s is None else self._path.at(read_penalties(s))
        known = self._path.penalties
        wanted = known if s is None else read_penalties(s)
        # Solving down the path to each value keeps every step small.
        steps = np.union1d(wanted, known[known > wanted.min()])[::-1]
        return self._problem_for(**sample).path(steps).at(wanted)

    def _coefficients(self, path: Path, s: Penalties) -> pd.Series | pd.DataFrame:
        design = self._sample.design
        table = path.coefficients(design.width)
        return labelled(by_candidate(table), name_index(design.names), _labels(table, s))

    @overload
    def coef(self, s: float, exact: bool = False, **sample: Any) -> pd.Series: ...
    @overload
    def coef(self, s: Penalties = None, exact: bool = False, **sample: Any) -> pd.DataFrame: ...
    def coef(  # type: ignore[misc]
        self,
        s: Penalties = None,
        exact: bool = False,
        *,
        x: Any = None,
        y: Any = None,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
    ) -> pd.Series | pd.DataFrame:
        """The coefficients at each penalty in `s`: interpolated, or if `exact` solved there.

        An exact solution is for the fitted rows, or for `x`, `y`, `weights` and `offset` if given.
        A formula as `x` finds the constants that the fit used.

        >>> glmnet("mpg ~ wt + hp", data("mtcars")).coef(s=1).round(2).tolist()
        [33.9, -3.25, -0.02]
        """
        return self._coefficients(self._at(s, exact, x=x, y=y, weights=weights, offset=offset), s)

    _coef = coef

    def _points_with_offset(self, newdata: Data | np.ndarray | None, newoffset: object) -> Points:
        design, has_offset = self._sample.design, self.spec.has_offset
        if not has_offset:
            refuse_unused("with a fit that has no offset", newoffset=newoffset)
        elif newdata is None:
            refuse_unused("without newx=: the fitted rows keep their offset", newoffset=newoffset)
        elif newoffset is not None:
            points = self._points(newdata, design, with_offset=False)
            return replace(points, offset=new_offset(newoffset, points))
        elif not self.spec.finds_offset_in(newdata):
            raise RpylmError("The fit has an offset, so give that of the new rows as newoffset=.")
        return self._points(newdata, design)

    @overload
    def predict(
        self,
        newdata: Data | np.ndarray | None = None,
        s: Penalties = None,
        type: Valued = "link",
        exact: bool = False,
        *,
        newx: Data | np.ndarray | None = None,
        newoffset: npt.ArrayLike | None = None,
        x: Any = None,
        y: Any = None,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
    ) -> Predicted: ...
    @overload
    def predict(
        self, *, s: Penalties = None, type: Literal["nonzero"], exact: bool = False
    ) -> Names: ...
    @on_any_rows
    def predict(
        self,
        newdata: Data | np.ndarray | None = None,
        s: Penalties = None,
        type: str = "link",
        exact: bool = False,
        *,
        newx: Data | np.ndarray | None = None,
        newoffset: npt.ArrayLike | None = None,
        x: Any = None,
        y: Any = None,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
    ) -> Predicted | Names:
        """Predictions for the rows of `newdata` (or `newx`), in a column for each penalty in `s`.

        `type` is "link", "response" or "class"; or "coefficients" or "nonzero", which need no rows.
        `newoffset` is the whole offset of the new rows, for when `newdata` can't supply it.
        `exact`, `x`, `y`, `weights` and `offset` are as for `coef`.

        >>> glmnet("mpg ~ .", data("mtcars")).predict(s=2, type="nonzero")
        ['cyl', 'hp', 'wt']
        """
        kind = choose("type", type, ("link", "response", "coefficients", "nonzero", "class"))
        newdata = one_of(newdata=newdata, newx=newx)
        design = self._sample.design
        path = self._at(s, exact, x=x, y=y, weights=weights, offset=offset)
        if kind in ("coefficients", "nonzero"):
            refuse_unused(
                f"with type={kind!r}, which predicts no rows", newx=newdata, newoffset=newoffset
            )
        if kind == "coefficients":
            return self._coefficients(path, s)
        if kind == "nonzero":
            names = [[design.names[1 + j] for j in path.used[row != 0]] for row in path.slopes]
            return names[0] if len(names) == 1 else names
        if kind == "class" and self.family.name != "binomial":
            raise RpylmError("type='class' needs a binomial fit.")
        points = self._points_with_offset(newdata, newoffset)
        values = points.linear_predictor(path.coefficients(design.width))
        if kind == "response":
            values = self.family.link.inverse(values)
        elif kind == "class":
            points.missing = np.isnan(values[0])  # for want of a predictor or of the offset
            values = np.array(self._sample.classes)[(values > 0).astype(int)]
        return points.label(by_candidate(values), _labels(values, s))

    def plot(self, xvar: str = "lambda", label: bool = True, *, ax: Where = None) -> Axes:
        """Each coefficient against `xvar`: "lambda", "norm" or "dev". `label` names them.

        >>> glmnet("mpg ~ .", data("mtcars")).plot().get_xlabel()
        'log(λ)'
        """
        from rpylm.plots.selection import draw_penalised

        return draw_penalised(self, xvar, label, ax)

    def _observed(self) -> np.ndarray:
        return self._sample.response

    def _weights(self) -> np.ndarray | None:
        return self._sample.weights

    def _candidates(self) -> list[float]:
        return self._path.penalties.tolist()

    def _expected(self, newdata: Columns | None, candidates: Sequence[float]) -> np.ndarray:
        design, slopes = self._least_squares_slopes(candidates)
        return self.family.link.inverse(self._points(newdata, design).linear_predictor(slopes))

    def _least_squares_slopes(self, candidates: Sequence[float]) -> tuple[Design, np.ndarray]:
        design = self._sample.design
        return design, self._path.at(np.array(candidates)).coefficients(design.width)

    def _on_part(self, frame: ModelFrame) -> Self:
        part = super()._on_part(frame)
        part._sample = Sample(frame, self.family)
        return part

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        if not self.spec.is_settled(by_column=True):
            return super()._refits(folds)
        return self._path_refits(folds, self._sample.triangles(folds))

    def _fold_penalty(self) -> Penalty:
        is_default = self._penalty.tolerance == tolerance_for(None)
        return replace(self._penalty, tolerance=_FOLD_TOLERANCE) if is_default else self._penalty

    def _fold_slopes(self, problem: Problem) -> np.ndarray:
        """As in R, each fold's path has its own grid, and is interpolated to this one's."""
        return problem.path().at(self._path.penalties).coefficients(self._sample.design.width)

    def _path_refits(self, folds: Folds, triangles: FoldTriangles | None) -> Iterator[Refit]:
        sample, penalty = self._sample, self._fold_penalty()
        for number, fold in enumerate(folds):
            test = None
            if triangles:
                test = triangles.tests[number]
                problem = reduced_problem(triangles.training[number], penalty)
            else:
                problem = sample.problem(penalty, other_rows(sample.rows.size, fold))
            slopes = self._fold_slopes(problem)
            yield Refit.linear(sample.rows, slopes, sample.offset, self.family.link.inverse, test)

    def _tidy(self) -> pd.DataFrame:
        path, names = self._path, np.array(self._sample.design.names)
        table = path.coefficients(len(names)).T
        terms, steps = np.nonzero(table)
        columns = {"term": names[terms], "step": steps + 1, "estimate": table[terms, steps]}
        return pd.DataFrame(
            columns | {"lambda": path.penalties[steps], "dev.ratio": path.explained[steps]}
        )

    def _statistics(self) -> dict[str, object]:
        return {"nulldev": self.nulldev} | super()._statistics()

    def _lines(self) -> list[str]:
        columns: dict[str, Any] = {
            "Df": self.df.tolist(),
            "%Dev": round_all((100 * self.dev_ratio).tolist(), 2),
            "Lambda": [float(f"{value:.4g}") for value in self.lambda_],
        }
        return ["", f"Call:  {self.call} ", "", repr(Table(range(1, len(self.df) + 1), columns))]


def _labels(table: np.ndarray, s: Penalties) -> list[str]:
    first = 0 if s is None else 1
    return [f"s{first + number}" for number in range(len(table))]


@refuses_unknown_names
def glmnet(
    x: str | Formula | Data | npt.ArrayLike,
    y: Data | npt.ArrayLike | None = None,
    family: FamilyLike = gaussian,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    *,
    alpha: float = 1,
    nlambda: int | None = None,
    lambda_min_ratio: float | None = None,
    lambda_: npt.ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool | None = None,
    penalty_factor: npt.ArrayLike | Mapping[str, float] | None = None,
    thresh: float | None = None,
    data: Data | None = None,
    env: Env | None = None,
) -> PenalisedFit:
    """Fit the lasso (`alpha=1`, the default), ridge (`alpha=0`) or a mixture, for many lambdas.

    `x` and `y` are a matrix, which may be sparse, and a response; or a formula and its `data`, with
    `env` as for `lm`. `family` is "gaussian", "binomial" or "poisson". Rows count by their
    `weights`, and an `offset` is added to the linear predictor.

    Unless `lambda_` gives the penalties, up to `nlambda` (100) fall from the least that zeroes
    every slope to `lambda_min_ratio` of that (1e-4, or 0.01 with fewer rows than columns).
    `penalty_factor` multiplies each predictor's penalty, by name if it has names. The penalty is
    on standardised slopes unless `standardize=False`. `intercept=False` leaves out the intercept.
    The optimality conditions are met to 1e-8, or to the square root of R's `thresh` if that is
    less, down to 1e-12.

    >>> fit = glmnet("mpg ~ .", data=data("mtcars"))
    >>> predict(fit, s=2, type="nonzero")
    ['cyl', 'hp', 'wt']
    """
    return PenalisedFit._from_call(glmnet, locals())
