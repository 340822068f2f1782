"""`nls`: nonlinear least squares. The right side of the formula is arithmetic in parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rpylm.arguments import check_level, choose, refuses_unknown_names, switch
from rpylm.core.call import Call
from rpylm.core.estimates import Estimates, Parm
from rpylm.core.model import require
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.building import frame_of_arguments, recipe_fields
from rpylm.formula.columns import labelled, snapshot
from rpylm.formula.curve import CurveEvaluator, CurveFormula, as_curve, split_curve
from rpylm.formula.data import Columns, Data, PerRow, UserColumns, read_columns
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env, Known, doubtful
from rpylm.formula.revising import is_equal, revised
from rpylm.models.families import normal_log_likelihood
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.nonlinear_arguments import Bound, Start, bounds, read_control, starting_values
from rpylm.models.nonlinear_reports import NonlinearSummary, comparison, fit_lines
from rpylm.models.nonlinear_solver import Problem, Solved, profile_limits
from rpylm.models.self_starting import CURVES, self_starting
from rpylm.printing.numbers import format_number
from rpylm.printing.table import Table

_ROW_ARGUMENTS = ("data", "subset", "weights", "na_action")
_BETTER_START = (
    "Try a start closer to the answer: plot the curve at your guesses over the data, or get them "
    "from lm() on a transformed response."
)


class NonlinearFit(LinearPredictor, kind="nls"):
    """A fit from `nls`. `iter` and `converged` tell how the search went.

    Its inference is that of the linear model that touches it at the estimates.
    """

    _has_t_tests = True
    design_info = None  # type: ignore[assignment]  # a curve has no design

    def _fit(
        self,
        start: Start | None = None,
        control: Mapping[str, Any] | None = None,
        algorithm: str = "default",
        lower: Bound = -math.inf,
        upper: Bound = math.inf,
        *,
        curve: Node,
        constants: Mapping[str, Any],
    ) -> None:
        frame, settings = self._frame, read_control(control)
        choose("algorithm", algorithm, ("default", "port"))
        written = CurveFormula(frame.formula.left, curve, frame.formula)
        frame.spec = replace(frame.spec, formula=written)
        self._constants = {**CURVES, **constants}
        names, shapes, values = starting_values(self._own_start() if start is None else start)
        if self._nobs() < len(names):
            raise RpylmError(f"{self._nobs()} rows can't give {len(names)} parameters.")
        self._curve = CurveEvaluator(curve, shapes, self._constants, frame.variables, frame.size)
        limits = bounds(lower, upper, names, values)
        self._problem = Problem(*self._weighted(), *limits, settings.maxiter, settings.tol)
        if count := np.count_nonzero(~np.isfinite(self._problem.curve(values))):
            raise RpylmError(
                f"At the start, {curve.text} is infinite or undefined in {count} rows, as after an "
                f"overflow, a division by 0 or the log of a negative number. {_BETTER_START}"
            )
        self._solved = solved = self._problem.solve(values)
        self.iter, self.converged = len(solved.history) - 1, solved.offset <= settings.tol
        root = _unscaled_root(solved, names, self.converged, settings.warn_only)
        df = self._nobs() - len(names)
        self._unscaled = Estimates(names, solved.parameters, root, df)
        self._scale = math.sqrt(solved.rss / df) if df else math.nan

    def _own_start(self) -> dict[str, float]:
        frame, curve = self._frame, self.spec.formula.right
        model, names = self_starting(curve)
        of_x = CurveEvaluator(curve.children[1], {}, self._constants, frame.variables, frame.size)
        x = of_x(np.empty(0))
        used = (frame.weights_or_ones() > 0) & np.isfinite(x)
        if len(pd.unique(x[used])) < len(names):
            raise RpylmError(f"{curve.text} needs at least {len(names)} different values of x.")
        return dict(zip(names, model.start(x[used], self._observed()[used])))

    def _weighted(self) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
        """The curve and the response, as unweighted least squares needs them."""
        weights, curve = self._frame.weights, self._curve
        if weights is None:
            return curve, self._observed()
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        roots = np.sqrt(weights[used])
        return lambda parameters: roots * curve(parameters)[used], roots * self._observed()[used]

    def estimates(self) -> Estimates:
        return replace(self._unscaled, root=self._unscaled.root * self._scale)

    @cached_property
    def _link_values(self) -> np.ndarray:
        return self._curve(self._solved.parameters).copy()

    @property
    def assign(self) -> np.ndarray:
        """All 0, since no parameter belongs to a term."""
        return np.zeros(self.rank, int)

    def summary(self, correlation: bool = False) -> NonlinearSummary:
        """R's summary, with the table of `coefficients` and the residual standard error `sigma`.

        >>> round(nls("mpg ~ a / wt^b", data("mtcars"), dict(a=40, b=1)).summary().sigma, 2)
        2.72
        """
        return NonlinearSummary(self, switch("correlation", correlation))

    def predict(  # type: ignore[override]
        self, newdata: Data | None = None, *more: object, **others: object
    ) -> pd.Series:
        """The curve at the rows of `newdata`, or else at those fitted.

        >>> nls("mpg ~ a / wt", data("mtcars"), dict(a=40)).predict({"wt": 2}).round(1).tolist()
        [28.7]
        """
        if others.get("type") == "response":  # the only scale there is
            del others["type"]
        if unused := [*more, *(name for name, value in others.items() if value)]:
            raise RpylmError(
                f"Predictions from nls() have no {examples(unused)}. For intervals, use boot()."
            )
        if newdata is None:
            return self._fitted()
        columns = read_columns(newdata, "newdata")
        return labelled(self._expected(columns, ())[0], columns.index)

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        if not newdata:
            return self._link_values[None]
        curve, formula = self.spec.formula.right, self._frame.formula
        written = {node.text for node in curve.walk()}
        variables = self.spec.evaluate(newdata, [k for k in formula.variables if k in written])
        at_new_rows = self._curve.on_rows(variables, len(newdata.index))
        return np.array([at_new_rows(self._solved.parameters)])

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Profile intervals for all the parameters, or those in `parm`.

        >>> nls("mpg ~ a * exp(b * wt)", data("mtcars"), dict(a=40, b=0)).confint("a").round(1)
           2.5%  97.5%
        a  42.3   58.1
        """
        check_level(level)
        estimates, rss = self.estimates(), self.deviance
        positions = estimates.positions(parm)
        limits = np.full((len(positions), 2), np.nan)
        for row, position in enumerate(positions):
            if estimates.errors[position] > 0:
                limits[row] = profile_limits(self._problem, estimates, rss, position, level)
            if np.isnan(limits[row]).any():
                warn(
                    f"The profile of {estimates.names[position]} is too flat, or ends too soon, "
                    "to give both limits. confint_default() gives Wald intervals."
                )
        table = estimates.interval_table(positions, level, limits)
        return table.rename(columns=lambda name: name.replace(" ", ""))

    def anova(self, *others: LinearPredictor, test: str = "F") -> Table:
        """F tests between fits, each of which must be a special case of the next or the reverse.

        >>> small = nls("mpg ~ a / wt", data("mtcars"), dict(a=40))
        >>> small.anova(small.update(". ~ . + b", start=dict(a=40, b=1)))["Res.Df"].tolist()
        [31.0, 30.0]
        """
        from rpylm.inference.anova import ComparisonTable
        from rpylm.inference.likelihood_ratios import check_same_cases

        choose("test", test, ("F",))
        if not others:
            raise RpylmError("A fit from nls() has no terms. Compare fits: anova(small, large).")
        source = "every fit to be from nls() if one is"
        fits = [require(NonlinearFit, fit, "anova", source) for fit in (self, *others)]
        for other in fits[1:]:
            check_same_cases(self, other)
        formulas = [fit.spec.formula.text for fit in fits]
        heading = ["Analysis of Variance Table", ""]
        heading += [f"Model {number}: {text}" for number, text in enumerate(formulas, 1)]
        rows = range(1, len(fits) + 1)
        return ComparisonTable(rows, comparison(fits), heading, formulas=formulas)

    def update(
        self, formula: str | Formula | None = None, *, env: Env | None = None, **changes: Any
    ) -> Self:
        """Fit again with other arguments, or a formula in which `.` means what was there.

        >>> fit = nls("mpg ~ a / wt", data("mtcars"), dict(a=40))
        >>> formula(fit.update(". ~ . + b", start=dict(a=40, b=1)))
        mpg ~ a/wt + b
        """
        frame, caller, names = self._frame, self._caller(env), self._option_names()
        if unknown := set(changes) - {*_ROW_ARGUMENTS, *names}:
            raise RpylmError(f"nls() has no argument {unknown.pop()!r} to update.")
        change = as_curve(". ~ ." if formula is None else formula)
        merged = self.spec.formula.updated(change)
        options = self._options | {k: snapshot(v) for k, v in changes.items() if k in names}
        fields = recipe_fields(changes)
        columns = fields.get("columns", frame.recipe.columns)
        if columns and "columns" not in fields:
            sides = filter(None, (merged.left, merged.right))
            columns = columns.reopened({key for side in sides for key in side.all_keys()})
        inputs, parts = _split(merged, options.get("start"), columns, self._names(change, caller))
        if formula is not None or "data" in changes:
            fields["usable"] = None
        call = self.call.with_arguments(caller, {"formula": merged, **changes})
        return type(self)(revised(frame, inputs, caller, **fields), call, options | parts)

    def _names(self, change: Formula, caller: Caller) -> Known:
        """What the fit remembers, except that constants written in `change` are read anew."""
        own = self._options.get("constants", {})
        old = self._constants | self._frame.training.outside | self._frame.given
        fresh = own.keys() & change.right.all_keys()
        names = Known(
            {name: value for name, value in old.items() if name not in fresh}, caller, old
        )
        keeps_curve = any(node.kind == "dot" for node in change.right.walk())
        for name in sorted(fresh - caller.env.keys()):
            if keeps_curve and not is_equal(names.variable(name), own[name]):
                raise doubtful(name, "the fit already uses another value of it")
        return names

    def _residuals(self, type: str | None = None) -> pd.Series:
        if choose("type", type or "response", ("response", "pearson")) == "response":
            return self._frame.by_row(self._residual_values("response"))
        return self._frame.by_row(self._residual_values("pearson") / self._scale)

    def _sigma(self) -> float:
        return self._scale

    def _likelihood(self) -> tuple[float, float]:
        value = normal_log_likelihood(self.deviance, self._frame.weights, self._nobs())
        return value, self.rank + 1

    def _statistics(self) -> dict[str, object]:
        search = {"sigma": self._scale, "isConv": self.converged, "finTol": self._solved.offset}
        counts = {"deviance": self.deviance, "df.residual": self.df_residual, "nobs": self._nobs()}
        return search | self._criteria() | counts

    def _lines(self) -> list[str]:
        return fit_lines(self)


def _unscaled_root(
    solved: Solved, names: list[str], converged: bool, warn_only: bool
) -> np.ndarray:
    """Of the covariance for a variance of 1, or else advice on why there is none."""
    place = ", ".join(f"{k} = {format_number(v, 4)}" for k, v in zip(names, solved.parameters))
    if solved.tangent is None:
        raise RpylmError(
            f"The search reached {place}, where the curve has no finite gradient. {_BETTER_START}"
        )
    if idle := np.delete(names, solved.tangent.kept).tolist():
        raise RpylmError(
            f"nls() met a singular gradient at {place}: there, {examples(idle)} can't be told from "
            "the other parameters, or has no effect. If two do one job, as in a * b * x, remove "
            "one. Otherwise the data may not follow this curve, or the start is bad. "
            + _BETTER_START
        )
    if not converged:
        message = (
            f"nls() did not converge; it stopped at {place}. {_BETTER_START} If it was only slow, "
            "raise maxiter, as in control=dict(maxiter=500)."
        )
        if not warn_only:
            raise RpylmError(message)
        warn(message)
    return solved.tangent.inverse


def _split(
    formula: Formula, start: Start | None, columns: Columns | None, names: Known
) -> tuple[Formula, dict[str, Any]]:
    """The formula of the model frame, and the options that say what to compute from it."""
    parameters: Collection[str]
    if start is None:
        _, parameters = self_starting(formula.right)
    else:
        _, parameters, _ = starting_values(start)
    inputs, constants = split_curve(formula, parameters, columns, Known({}, names, CURVES))
    own = {name: value for name, value in constants.items() if value is not CURVES.get(name)}
    return inputs, {"curve": formula.right, "constants": own}


@refuses_unknown_names
def nls(
    formula: str | Formula,
    data: Data | None = None,
    start: Start | None = None,
    control: Mapping[str, Any] | None = None,
    algorithm: str | None = None,
    trace: bool = False,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str | None = None,
    *,
    lower: Bound | None = None,
    upper: Bound | None = None,
    env: Env | None = None,
) -> NonlinearFit:
    """Fit a curve by least squares. The right side of the formula is ordinary arithmetic.

    `start` names the parameters and guesses their values; `a[g]` takes a list, with a value for
    each level of the factor g. `SSlogis(x, Asym, xmid, scal)`, `SSmicmen(x, Vm, K)` and
    `SSasymp(x, Asym, R0, lrc)` need no start. `lower` and `upper` bound the parameters, with
    either `algorithm`, "default" or "port". `control` may hold `maxiter` (50), `tol` (1e-5) and
    `warnOnly`. `trace` prints each iteration. The other arguments are as for `lm`.

    >>> nls("mpg ~ a * exp(b * wt)", data("mtcars"), dict(a=40, b=-0.2)).coef.round(3).to_dict()
    {'a': 49.66, 'b': -0.294}
    """
    given = {name: value for name, value in locals().items() if value is not None}
    caller, is_traced = Caller(given.pop("env", None)), switch("trace", given.pop("trace", None))
    given["formula"] = written = as_curve(formula)
    names = Known(written.known, caller)
    inputs, parts = _split(written, start, None if data is None else UserColumns(data), names)
    frame = frame_of_arguments(inputs, given, names)
    frame.recipe.local_ids.update(caller.local_ids())
    options = {name: snapshot(given.get(name)) for name in NonlinearFit._option_names()}
    fit = NonlinearFit(frame, Call("nls", {}).with_arguments(caller, given), options | parts)
    if is_traced:
        for rss, values in fit._solved.history:
            print(f"{format_number(rss)}: par = ({' '.join(map(format_number, values.tolist()))})")
    return fit
