"""Prediction error by number of components, and the summary of a component fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.arguments import choose_several, refuse_unused
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, read_columns
from rpylm.formula.design import INTERCEPT
from rpylm.formula.values import numeric
from rpylm.models.verbs import offering
from rpylm.printing.layout import matrix_lines, vector_lines
from rpylm.printing.numbers import format_numbers
from rpylm.printing.result import Result
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where
    from rpylm.selection.components.fits import ComponentFit

Estimate = str | Sequence[str] | pd.DataFrame | None  # or in its place, the new data


def size_labels(sizes: Iterable[int]) -> list[str]:
    return [f"{size} comps" if size else INTERCEPT for size in sizes]


class ErrorTable(Table):
    """A row for each estimate, and a column for each number of components. `val` is the array."""

    measure = ""

    def plot(self, *, ax: Where = None) -> Axes:
        """The error against the number of components.

        >>> RMSEP(pcr("mpg ~ .", data("mtcars"))).plot().get_ylabel()
        'RMSEP'
        """
        from rpylm.plots.selection import draw_errors

        return draw_errors(self, ax)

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
    columns = dict(zip(size_labels(range(first, first + len(values))), values.tolist()))
    table = ErrorTable(list(rows), columns, style=partial(plain_cells, digits=4))
    table.measure = measure
    return table


def _errors(
    measure: str, fit: ComponentFit, estimate: Estimate, newdata: Data | None
) -> ErrorTable:
    if isinstance(estimate, pd.DataFrame) and newdata is None:
        estimate, newdata = None, estimate
    errors = dict(offering(fit, "_validate", measure)._errors)
    variances = dict.fromkeys(errors, errors["train"][0])
    if newdata is not None:
        label, columns = fit.spec.formula.response, read_columns(newdata, "newdata")
        observed = numeric(fit.spec.evaluate(columns, [label])[label])
        misses = observed - fit._expected(columns, fit._candidates())
        if not (complete := ~np.isnan(misses[0])).any():
            raise RpylmError("newdata has no complete row.")
        errors["test"] = (misses[:, complete] ** 2).mean(axis=1)
        variances["test"] = observed[complete].var()
    if measure == "R2":
        errors.pop("adjCV", None)
    if estimate is None and newdata is not None:
        names = ["test"]
    elif estimate is None:
        names = [name for name in errors if name != "train"] or ["train"]
    elif np.array_equal(estimate, "all"):
        names = list(errors)
    else:
        names = choose_several("estimate", estimate, errors)
    if "test" not in names:
        refuse_unused('unless the estimates include "test"', newdata=newdata)
    if measure == "R2":
        return _table(measure, {name: 1 - errors[name] / variances[name] for name in names})
    power = 0.5 if measure == "RMSEP" else 1
    return _table(measure, {name: errors[name] ** power for name in names})


def MSEP(fit: ComponentFit, estimate: Estimate = None, newdata: Data | None = None) -> ErrorTable:
    """Mean squared error of prediction, for each number of components of a `pcr` or `plsr` `fit`.

    `estimate` is one or more of "train", "CV", "adjCV" and "test", which is on `newdata`; or "all".
    By default it is "test" if there is `newdata`, or else the two of any validation, or "train".

    >>> MSEP(pcr("mpg ~ .", data("mtcars"), ncomp=1)).val.round(2).tolist()
    [[35.19, 8.98]]
    """
    return _errors("MSEP", fit, estimate, newdata)


def RMSEP(fit: ComponentFit, estimate: Estimate = None, newdata: Data | None = None) -> ErrorTable:
    """The square root of `MSEP`, whose arguments it takes.

    >>> RMSEP(pcr("mpg ~ .", data("mtcars"), ncomp=1))
    (Intercept)      1 comps
          5.932        2.996
    """
    return _errors("RMSEP", fit, estimate, newdata)


def R2(fit: ComponentFit, estimate: Estimate = None, newdata: Data | None = None) -> ErrorTable:
    """One minus `MSEP` over the variance of the response. The arguments are those of `MSEP`.

    >>> R2(pcr("mpg ~ .", data("mtcars"), ncomp=1)).val.round(2).tolist()
    [[0.0, 0.74]]
    """
    return _errors("R2", fit, estimate, newdata)


class ComponentSummary(Result):
    """`explained` is the cumulative percentage of variance, in the predictors and the response."""

    def __init__(self, fit: ComponentFit) -> None:
        self._fit = fit
        errors = fit._errors["train"]
        response = fit.spec.formula.response
        shares = {"X": 100 * fit._components.explained.cumsum()}
        shares["X " if response == "X" else response] = 100 * (1 - errors[1:] / errors[0])
        self.explained = _table("", shares, first=1)

    def _lines(self) -> list[str]:
        fit, frame = self._fit, self._fit._frame
        lines = [f"Data: \tX dimension: {frame.size} {fit._design.width - 1} "]
        lines += [f"\tY dimension: {frame.size} 1", f"Fit method: {fit.method}"]
        lines += [f"Number of components considered: {fit.ncomp}"]
        if fit.segments:
            lines += ["", "VALIDATION: RMSEP", *fit._validation_lines(), repr(RMSEP(fit)), ""]
        lines += ["TRAINING: % variance explained", repr(self.explained)]
        return lines + frame.omitted_lines(indent="")
