"""What the coding of a fit hides: columns that depend on others, and the effect of every level."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import product, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from rpylm.core.model import require
from rpylm.formula.design import INTERCEPT, Part
from rpylm.formula.language.terms import Formula
from rpylm.models.fit import RegressionFit
from rpylm.printing.layout import aligned, matrix_lines, panel_lines, wrap_code
from rpylm.printing.numbers import format_number, format_numbers
from rpylm.printing.result import Result

_SOURCES = "a fit of one response from lm(), glm(), or aov() without Error()"


def _fraction(value: float, cycles: int = 10) -> Fraction:
    """The continued fraction, until its cycles run out or the next term would pass 2000."""
    whole = math.floor(value)
    if not cycles or value - whole < 1 / 2000:
        return Fraction(whole)
    return whole + 1 / _fraction(1 / (value - whole), cycles - 1)


@dataclass(repr=False, eq=False)
class Aliases(Result):
    """`Complete` has a row for each aliased column, as a sum of the others. It may be None."""

    Model: Formula
    Complete: pd.DataFrame | Any

    def _lines(self) -> list[str]:
        lines, table = ["Model :", wrap_code(self.Model.text), ""], self.Complete
        if table is None:
            return lines
        cells = aligned([str(_fraction(value)) for value in table.to_numpy().ravel()])
        columns = {name: cells[place :: table.shape[1]] for place, name in enumerate(table.columns)}
        return [*lines, "Complete :", *matrix_lines(list(table.index), columns, left=True), ""]


def alias(fit: RegressionFit) -> Aliases:
    """How each column whose coefficient is NaN depends on the other columns.

    >>> alias(lm("mpg ~ wt + hp + I(wt/2 - hp)", data("mtcars"))).Complete[["wt", "hp"]]
                   wt   hp
    I(wt/2 - hp)  0.5 -1.0
    """
    solution = require(RegressionFit, fit, "alias", _SOURCES)._solution()
    names = pd.Index(fit.spec.design.names)
    aliased = np.delete(np.arange(len(names)), solution.kept)
    if not len(aliased):
        return Aliases(fit.spec.formula, None)
    recipes = pd.DataFrame(solution.recipes(aliased).T, names[aliased], names[solution.kept])
    return Aliases(fit.spec.formula, recipes)


class FullCoefficients(dict[str, pd.Series]):
    """For each term, a Series by level."""

    def __repr__(self) -> str:
        if all(len(values) == 1 for values in self.values()):  # R then has a plain list
            names = [
                name if name.replace(".", "_").isidentifier() else f"`{name}`" for name in self
            ]
            cells = [format_number(values.iloc[0]) for values in self.values()]
            return "\n".join(f"${name}\n[1] {cell}\n" for name, cell in zip(names, cells))
        rows = [[""]]
        for term, values in self.items():
            cells = format_numbers(values.tolist())
            if len(values) > 1:
                rows += [[f"{term}:   ", *values.index], ["", *cells]]
            else:
                rows.append([f"{term}:   ", *cells])
        labels, *columns = zip_longest(*rows, fillvalue="")
        table = panel_lines(aligned(labels, left=True), (aligned(each, gap=1) for each in columns))
        return "\n".join(["Full coefficients are ", *table])


def _by_level(parts: list[Part], slopes: np.ndarray) -> pd.Series:
    """A term's coding times its coefficients. The first variable varies fastest."""
    codings, labels = [], []
    for part in reversed(parts):
        codings.append(part.by_level() if part.coding else np.eye(len(part.names)))
        if part.coding or len(part.names) > 1:
            labels.append(part.levels or [name.removeprefix(part.label) for name in part.names])
    values = slopes.reshape([coding.shape[1] for coding in codings])
    for coding in codings:  # each turn takes the first axis, and puts its levels last
        values = np.tensordot(values, coding, (0, 1))
    return pd.Series(values.ravel(), [":".join(reversed(cell)) for cell in product(*labels)])


def dummy_coef(fit: RegressionFit) -> FullCoefficients:
    """The coefficients for every level of each factor, whatever its contrasts. Aliased ones are 0.

    >>> fit = lm("weight ~ group", data("PlantGrowth"), contrasts=dict(group="contr.sum"))
    >>> dummy_coef(fit)["group"].round(3).to_dict()
    {'ctrl': -0.041, 'trt1': -0.412, 'trt2': 0.453}
    """
    slopes = require(RegressionFit, fit, "dummy_coef", _SOURCES).estimates().slopes
    design, full = fit.spec.design, FullCoefficients()
    if design.intercept:
        full[INTERCEPT] = pd.Series(slopes[0], [""])
    for label, parts, span in zip(fit.spec.formula.term_labels, design.parts, design.spans):
        full[label] = _by_level(parts, slopes[span])
    return full
