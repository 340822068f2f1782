"""Prediction error by number of components, and the summary of a component fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose_several
from rpylm.formula.newdata import NewFrame
from rpylm.formula.values import numeric
from rpylm.models.fit import omitted_note
from rpylm.models.generics import summary
from rpylm.printing.layout import matrix_lines, vector_lines
from rpylm.printing.numbers import format_numbers
from rpylm.printing.result import Result, verb
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table
from rpylm.resampling.arguments import refuse_unused
from rpylm.selection.components import ComponentFit, require_components, size_labels


class ErrorTable(Table):
    """A row for each estimate, and a column for each number of components. `val` is the array."""

    measure = ""
    plot = verb("plot")

    @property
    def val(self) -> np.ndarray:
        return np.asarray(self)

    def __repr__(self) -> str:
        if len(self.rows) > 1:
            return "\n".join(matrix_lines(self.rows, self.style(self.numbers), gap=2))
        cells = format_numbers([column[0] for column in self.numbers.values()], 4)
        return "\n".join(vector_lines(list(self.numbers), cells, gap=2))


def _table(measure: str, rows: dict[str, np.ndarray], first: int = 0) -> ErrorTable:
    values = np.array(list(rows.values())).T
    columns = dict(zip(size_labels(len(values) - 1 + first)[first:], values.tolist()))
    table = ErrorTable(list(rows), columns, style=partial(plain_cells, digits=4))
    table.measure = measure
    return table


def _errors(measure: str, fit: ComponentFit, estimate: Any, newdata: Any) -> ErrorTable:
    if isinstance(estimate, pd.DataFrame) and newdata is None:
        estimate, newdata = None, estimate
    errors = dict(require_components(fit, measure).errors)
    variances = dict.fromkeys(errors, errors["train"][0])
    if newdata is not None:
        label = fit.frame.formula.response
        observed = numeric(NewFrame(fit.frame, newdata, [label]).variables[label])
        matrix = np.vstack([np.ones(len(observed)), fit.predictors.of(newdata)[0], observed])
        if not (matrix := matrix[:, ~np.isnan(matrix).any(axis=0)]).size:
            raise RpylmError("newdata has no complete row.")
        errors["test"] = fit.components.squared_errors(matrix) / matrix.shape[1]
        variances["test"] = matrix[-1].var()
    if measure == "R2":
        errors.pop("adjCV", None)
    if estimate is None:
        estimate = "test" if newdata is not None else list(errors)[1:] or "train"
    names = (
        list(errors)
        if np.array_equal(estimate, "all")
        else choose_several("estimate", estimate, errors)
    )
    if "test" not in names:
        refuse_unused('unless the estimates include "test"', newdata=newdata)
    if measure == "R2":
        return _table(measure, {name: 1 - errors[name] / variances[name] for name in names})
    return _table(
        measure, {name: errors[name] ** (0.5 if measure == "RMSEP" else 1) for name in names}
    )


def MSEP(fit: ComponentFit, estimate: Any = None, newdata: Any = None) -> ErrorTable:
    """Mean squared error of prediction: "train", "CV", "adjCV", or "test" on `newdata`.

    >>> MSEP(pcr("mpg ~ .", data("mtcars"), ncomp=1)).val.round(2).tolist()
    [[35.19, 8.98]]
    """
    return _errors("MSEP", fit, estimate, newdata)


def RMSEP(fit: ComponentFit, estimate: Any = None, newdata: Any = None) -> ErrorTable:
    """The square root of `MSEP`.

    >>> RMSEP(pcr("mpg ~ .", data("mtcars"), ncomp=1))
    (Intercept)      1 comps
          5.932        2.996
    """
    return _errors("RMSEP", fit, estimate, newdata)


def R2(fit: ComponentFit, estimate: Any = None, newdata: Any = None) -> ErrorTable:
    """One minus `MSEP` over the variance of the response.

    >>> R2(pcr("mpg ~ .", data("mtcars"), ncomp=1)).val.round(2).tolist()
    [[0.0, 0.74]]
    """
    return _errors("R2", fit, estimate, newdata)


class ComponentSummary(Result):
    """`explained` is the cumulative percentage of variance, in the predictors and the response."""

    def __init__(self, fit: ComponentFit) -> None:
        self._fit, errors = fit, fit.errors["train"]
        shares = {
            "X": fit.components.explained.cumsum(),
            fit.frame.formula.response + " " * (fit.frame.formula.response == "X"): 1
            - errors[1:] / errors[0],
        }
        self.explained = _table("", {name: 100 * share for name, share in shares.items()}, first=1)

    def lines(self) -> list[str]:
        fit, rows = self._fit, self._fit.frame.size
        lines = [
            f"Data: \tX dimension: {rows} {len(fit.predictors.names)} ",
            f"\tY dimension: {rows} 1",
        ]
        lines += [f"Fit method: {fit.method}", f"Number of components considered: {fit.ncomp}"]
        if fit.segments:
            lines += ["", "VALIDATION: RMSEP", fit.validation_note(), repr(RMSEP(fit)), ""]
        lines += ["TRAINING: % variance explained", repr(self.explained)]
        return lines + [f"({omitted_note(fit.frame.omitted)})"] * bool(fit.frame.omitted)


summary.register(ComponentFit, ComponentSummary)
