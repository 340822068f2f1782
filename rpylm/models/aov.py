"""`aov`: a linear model shown as an analysis of variance, perhaps in several strata."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names
from rpylm.core.call import Call
from rpylm.core.model import Model, require
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.building import RECIPE_ARGUMENTS, recipe_fields
from rpylm.formula.data import Data, PerRow, UserColumns
from rpylm.formula.design import INTERCEPT
from rpylm.formula.language.terms import Formula, as_formula, expand_dot
from rpylm.formula.names import Env
from rpylm.formula.revising import revised
from rpylm.formula.spec import ModelSpec
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.linear import LinearFit
from rpylm.models.multivariate import MultivariateFit
from rpylm.models.splits import Split, split_squares
from rpylm.models.strata import (
    StrataSpec,
    has_strata,
    solve_strata,
    split_formula,
    without_error_call,
)
from rpylm.models.summaries import LinearSummary
from rpylm.printing.layout import matrix_lines, unique_names, vector_lines
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.statistics import Columns, statistic_cells
from rpylm.printing.table import Table


def _past_tie(value: float | None) -> float | None:
    """Designed experiments give exact ties, such as 33.135. They round up, whatever the noise."""
    return None if value is None else value * (1 + 1e-11)


def _summary_cells(columns: Columns) -> dict[str, list[str]]:
    names = ["Sum Sq", "Mean Sq"]
    squares = {name: list(map(_past_tie, columns[name])) for name in names}
    return statistic_cells({**columns, **squares}, 4, "", tests=["F value"], zapped=names)


def summary_table(rows: list[str], columns: Columns, intercept: bool) -> Table:
    """R leaves room for the label of an `intercept`, though it hides that row."""
    if not columns["Df"][-1]:  # no residuals, so no tests
        rows, columns = rows[:-1], {k: columns[k][:-1] for k in ("Df", "Sum Sq", "Mean Sq")}
    return Table(
        rows, columns, style=_summary_cells, label_width=len(INTERCEPT) if intercept else 0
    )


def _term_lines(table: Table, solution: LeastSquares, has_terms: bool) -> list[str]:
    """What a fit prints below its call, or for one stratum."""
    squares = format_numbers(zap_small(table.numbers["Sum Sq"], 7))
    cells = dict(zip(unique_names(table.rows), zip(squares, map(str, table.numbers["Df"]))))
    lines = ["Terms:", *matrix_lines(["Sum of Squares", "Deg. of Freedom"], cells), ""]
    if "F value" in table.numbers:
        sigma = table.numbers["Mean Sq"][-1] ** 0.5
        lines.append(f"Residual standard error: {format_number(sigma)}")
    return lines + balance_lines(solution, has_terms)


def balance_lines(solution: LeastSquares, has_terms: bool) -> list[str]:
    lines = []
    if solution.rank < (width := len(solution.slopes)):
        lines.append(f"{width - solution.rank} out of {width} effects not estimable")
    if has_terms:
        sizes = abs(solution.triangle)
        balanced = sizes.sum() <= np.trace(sizes) * (1 + 1.5e-8)
        lines.append(f"Estimated effects {'are balanced' if balanced else 'may be unbalanced'}")
    return lines


class Stratifiable(Model):
    """An analysis of variance, which a new formula may give strata or take them from."""

    def _stratum_tables(self) -> list[Table]:
        """The analysis of variance in each stratum, for a fit of one response."""
        raise NotImplementedError

    def update(
        self, formula: str | Formula | None = None, *, env: Env | None = None, **changes: object
    ) -> Self | Any:  # as for `aov`
        """Fit again with a changed formula, in which `.` means what was there, or other arguments.

        >>> formula(aov("yield ~ N", data("npk")).update(". ~ . + Error(block)"))
        yield ~ N + Error(block)
        """
        old = self.spec.formula
        new = old if formula is None else old.updated(as_formula(formula))
        if formula is None or not (has_strata(old) or has_strata(new)):
            return super().update(formula, env=env, **changes)
        if unknown := changes.keys() - RECIPE_ARGUMENTS:
            raise RpylmError(f"aov() has no argument {unknown.pop()!r} to update.")
        caller, change = self._caller(env), as_formula(formula)
        call = self.call.with_arguments(caller, {"formula": new, **changes})
        plain = without_error_call(new) if has_strata(new) else new
        frame = revised(self._frame, plain, caller, change, usable=None, **recipe_fields(changes))
        if has_strata(new):
            return StrataFit(frame, call, {"written": new.text})
        return AnovaFit(frame, call, {})


class AnovaFit(Stratifiable, LinearFit, kind="aov"):
    """A linear fit that prints and summarises by term."""

    _cluster_type = "HC0"  # as in R, where only a plain lm has "HC1"
    _kind_for_several = "maov"

    def summary(self, *, split: Split | None = None) -> Table:  # type: ignore[override]
        """The analysis of variance, with each term after those before it.

        `split` divides terms, and their interactions, among their contrasts, which count from 0:
        `dict(dose=dict(linear=0, rest=[1, 2]))`.

        >>> aov("weight ~ group", data("PlantGrowth")).summary()["Df"].to_dict()
        {'group': 2.0, 'Residuals': 27.0}
        """
        fit = self._regression
        squares = fit.sequential_squares() if split is None else split_squares(fit, split)
        table = summary_table(*squares, self.spec.design.intercept)
        return replace(table, footing=list(filter(None, [self._frame.omitted_note()])))

    def _stratum_tables(self) -> list[Table]:
        return [self.summary()]

    def _tidy(self) -> pd.DataFrame:  # type: ignore[override]
        return self.summary()._tidy()

    def _glance(self) -> pd.DataFrame:
        return super()._glance()[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]

    def _lines(self) -> list[str]:
        table = self.summary()
        terms = _term_lines(table, self._regression.solution, bool(self.spec.design.terms))
        return ["Call:", f"   {self.call}", "", *terms, *table.footing]


class StrataSummary(dict[str, Table]):
    """A table for each stratum, under R's names: "Error: block", "Error: Within"."""

    def __repr__(self) -> str:
        return "\n".join(f"\n{name}\n{table}" for name, table in self.items())

    def _tidy(self) -> pd.DataFrame:
        tables = {name.removeprefix("Error: "): table._tidy() for name, table in self.items()}
        return pd.concat(tables, names=["stratum"]).reset_index(0).reset_index(drop=True)


class StrataCoefficients(dict[str, pd.Series]):
    """The coefficients that each stratum estimates."""

    def __repr__(self) -> str:
        lines = []
        for name, values in self.items():
            cells = format_numbers(values.tolist())
            body = vector_lines(values.index.tolist(), cells) if cells else ["numeric(0)"]
            lines += [f"{name} :", *body, ""]
        return "\n".join(lines)


class StrataFit(Stratifiable, kind="aovlist"):
    """A fit from `aov` with an `Error()` term: one regression in each stratum."""

    _qualifier = " with Error() strata"
    _refused_verbs = ("model_matrix",)

    def _fit(self, written: str) -> None:
        """The frame's formula only lists the variables; `written` is the user's."""
        if self._frame.weights is not None:
            raise RpylmError("aov() can't use weights with Error(). Leave out one or the other.")
        plain, formula = self._frame.spec, Formula.parse(written)
        learnt = plain.shapes, plain.training, plain.contrasts, plain.offset, plain.from_matrix
        self._spec = StrataSpec(formula, *learnt, plain)
        _, errors = split_formula(formula)
        self._strata = solve_strata(self._frame, self._spec.design, errors.terms)

    @property
    def spec(self) -> ModelSpec:
        """With the formula as it was written, and the design of the terms outside `Error()`."""
        return self._spec

    def summary(self) -> StrataSummary:
        """The analysis of variance in each stratum.

        >>> list(aov("yield ~ N + Error(block)", data("npk")).summary())
        ['Error: block', 'Error: Within']
        """
        tables = StrataSummary()
        for name, stratum in self._strata.items():
            if name != INTERCEPT:
                rows, columns = stratum.sequential_squares()
                tables[f"Error: {name}"] = summary_table(rows, columns, intercept=False)
        return tables

    def _stratum_tables(self) -> list[Table]:
        return list(self.summary().values())

    def predict(self, *arguments: object, **options: object) -> NoReturn:
        """Refused, since each stratum has coefficients of its own."""
        raise RpylmError(
            "A fit with Error() strata can't predict. Fit lm() with the strata as ordinary terms."
        )

    def _coef(self) -> StrataCoefficients:
        return StrataCoefficients({name: s.coefficients() for name, s in self._strata.items()})

    def _tidy(self) -> pd.DataFrame:
        return self.summary()._tidy()

    def _lines(self) -> list[str]:
        lines = ["", "Call:", repr(self.call)]
        if mean := self._strata.get(INTERCEPT):
            lines += ["", f"Grand Mean: {format_number(mean.solution.slopes[0])}"]
        for number, (heading, table) in enumerate(self.summary().items(), 1):
            name = heading.removeprefix("Error: ")
            solution = self._strata[name].solution
            lines += ["", f"Stratum {number}: {name}", ""]
            lines += _term_lines(table, solution, solution.rank > 0)
        return lines


def _with_strata(formula: Formula, arguments: Mapping[str, Any]) -> StrataFit:
    data, written = arguments["data"], formula
    if formula.has_dot:
        written = expand_dot(formula, None if data is None else UserColumns(data).names())
    plain = {"formula": without_error_call(written), "written": written.text}
    fit = StrataFit._from_call(aov, {**arguments, **plain})
    fit.call = fit.call.with_arguments(Caller(), {"formula": formula, "written": None})
    return fit


@refuses_unknown_names
def aov(
    formula: str | Formula | LinearFit | MultivariateFit,
    data: Data | None = None,
    *,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str | None = None,
    contrasts: Mapping[str, object] | None = None,
    offset: PerRow | None = None,
    env: Env | None = None,
) -> AnovaFit | Any:  # Any is a StrataFit, which only the formula's text tells apart
    """`lm`, shown as an analysis of variance. The arguments are `lm`'s.

    A fit from `lm` may stand for the formula; any other arguments then replace its own.
    A term such as `Error(block)` or `Error(subject/(a * b))` splits the analysis into strata, each
    with its own residuals. Such a fit has `summary`, `coef`, `tidy`, `update` and `nobs`.

    >>> summary(aov("weight ~ group", data("PlantGrowth")))["Df"].to_dict()
    {'group': 2.0, 'Residuals': 27.0}
    """
    arguments = dict(locals())
    if not isinstance(formula, LinearFit | MultivariateFit):
        if has_strata(parsed := as_formula(formula)):
            return _with_strata(parsed, arguments)
        return AnovaFit._from_call(aov, arguments)
    changes = {k: v for k, v in arguments.items() if v is not None and k != "formula"}
    fit = formula.update(**changes) if changes else formula
    return AnovaFit(fit._frame, Call("aov", fit.call.arguments), fit._options)


def summary_lm(fit: LinearFit, correlation: bool = False) -> LinearSummary:
    """The summary by coefficient that `lm` gives, for a fit from `aov`.

    `correlation` is as in `summary`.

    >>> round(summary_lm(aov("weight ~ group", data("PlantGrowth"))).r_squared, 4)
    0.2641
    """
    source = "a fit of one response from lm(), or from aov() without Error()"
    return LinearFit.summary(require(LinearFit, fit, "summary_lm", source), correlation)
