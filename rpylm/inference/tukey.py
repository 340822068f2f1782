"""Tukey's comparisons of means."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.arguments import check_level, choose_several
from rpylm.core.call import Call
from rpylm.errors import RpylmError, warn
from rpylm.formula.design import DesignRows
from rpylm.formula.language.terms import Term, term_label
from rpylm.formula.transforms.factors import interaction
from rpylm.formula.values import Factor, Variable
from rpylm.models.fit import RegressionFit, regression_of
from rpylm.models.regression import Regression
from rpylm.printing.numbers import format_number, format_numbers, round_all
from rpylm.printing.result import Result
from rpylm.printing.statistics import Columns, plain_cells
from rpylm.printing.table import Table, listed
from rpylm.probability.studentised_range import StudentisedRange

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where


def _tukey_cells(columns: Columns) -> dict[str, list[str]]:
    return plain_cells(columns) | {"p adj": format_numbers(round_all(columns["p adj"], 7))}


class TukeyComparisons(Result):
    """One table for each term: `result["group"]`, or `result.group`."""

    def __init__(
        self, tables: Mapping[str, Table], level: float, ordered: bool, call: Call
    ) -> None:
        self.tables, self.conf_level, self._ordered, self._call = tables, level, ordered, call
        vars(self).update({k: table for k, table in tables.items() if not hasattr(self, k)})

    def __getitem__(self, term: str) -> Table:
        return self.tables[term]

    if TYPE_CHECKING:  # the terms are fields too

        def __getattr__(self, term: str) -> Table: ...

    def plot(self, *, ax: "Where" = None) -> "Drawn":
        """Each difference with its interval.

        >>> TukeyHSD(aov("weight ~ group", data("PlantGrowth"))).plot().get_xlabel()
        'Differences in mean levels of group'
        """
        from rpylm.plots.inference import draw_tukey

        return draw_tukey(self, ax)

    def _tidy(self, conf_int: bool = True) -> pd.DataFrame:
        if not conf_int:
            return self._tidy().drop(columns=["conf.low", "conf.high"])
        tables = {term: table._tidy() for term, table in self.tables.items()}
        stacked = pd.concat(tables, names=["term"]).rename(columns={"term": "contrast"})
        stacked.insert(1, "null.value", 0.0)
        return stacked.reset_index("term").reset_index(drop=True)

    def _lines(self) -> list[str]:
        lines = [
            "  Tukey multiple comparisons of means",
            f"    {format_number(100 * self.conf_level, 2)}% family-wise confidence level",
        ]
        if self._ordered:
            lines.append("    factor levels have been ordered")
        lines += ["", f"Fit: {self._call}", ""]
        for term, table in self.tables.items():
            is_plain = term.replace(".", "_").isidentifier()
            lines += [f"${term}" if is_plain else f"$`{term}`", repr(table), ""]
        return lines


def _rows_to_average(fit: Regression, term: Term) -> tuple[dict[str, Variable], np.ndarray]:
    """A few weighted rows that stand for all the data when a cell's design is averaged.

    Only the variables that earlier terms cross with this one matter: the rest add the same to
    every cell. So one row for each combination of such factors will do, with a covariate's mean.
    """
    frame, earlier = fit.frame, fit.design.terms[: fit.design.terms.index(term)]
    crossed = {label for other in earlier if set(other) & set(term) for label in other} - set(term)
    factors = crossed & frame.spec.factors
    weights, covariates = frame.weights_or_ones(), crossed - factors
    if not crossed:
        first = np.zeros(1, int)
        return {label: value[first] for label, value in frame.variables.items()}, np.ones(1)
    if len(covariates) > 1:  # the mean of a product is not the product of the means
        return dict(frame.variables), weights
    used = np.flatnonzero(weights)
    codes = np.zeros(len(used), int)
    if factors:
        codes = interaction(*(frame.variables[label] for label in factors)).codes[used]
    _, firsts, groups = np.unique(codes, return_index=True, return_inverse=True)
    variables = {label: value[used[firsts]] for label, value in frame.variables.items()}
    totals = np.bincount(groups, weights[used])
    for label in covariates:
        if not isinstance(values := frame.variables[label], np.ndarray):
            return dict(frame.variables), weights
        variables[label] = np.bincount(groups, (weights * values)[used]) / totals
    return variables, totals


def _cell_designs(fit: Regression, term: Term, cells: Factor) -> np.ndarray:
    """For each cell, the mean row of the design if all the data lay in that cell."""
    variables, weights = _rows_to_average(fit, term)
    designs = np.full((len(cells.levels), fit.design.width), np.nan)
    example_rows = np.full(len(cells.levels), -1)
    example_rows[cells.codes] = np.arange(fit.frame.size)
    for cell in np.flatnonzero(example_rows >= 0):
        in_cell = np.full(len(weights), example_rows[cell])
        variables |= {label: fit.frame.variables[label][in_cell] for label in term}
        block = DesignRows(fit.design, variables, len(weights), None).matrix()
        designs[cell] = block @ weights / weights.sum()
    return designs - designs[cells.codes[0]]  # only differences matter, and these round less


def _distances(points: np.ndarray) -> np.ndarray:
    """Between each pair of rows."""
    products = points @ points.T
    squares = products.diagonal()
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))


def _adjusted_means(fit: Regression, term: Term, cells: Factor) -> tuple[np.ndarray, np.ndarray]:
    """Least-squares means, up to a constant, in the model that ends with this term.

    Also the standard errors of their differences in units of sigma, NaN where there is no estimate.
    The leading block of the fit's triangle is that model's, so nothing is fitted again.
    """
    solution, designs = fit.solution, _cell_designs(fit, term, cells)
    width = fit.design.spans[fit.design.terms.index(term)].stop
    kept = solution.kept[solution.kept < width]
    inverse = solution.inverse[: len(kept), : len(kept)]
    whitened = designs[:, kept] @ inverse
    errors = _distances(whitened)
    if len(aliased := np.setdiff1d(np.arange(width), kept)):
        # A difference can be estimated only if it obeys the dependencies among the columns.
        basis = solution.factor[:, kept] @ inverse
        implied = whitened @ basis.T @ solution.factor[:, aliased]
        slack = 1e-6 * np.nanmax(abs(designs[:, :width]))
        errors[_distances(designs[:, aliased] - implied) > slack] = np.nan
    return whitened @ solution.effects[: len(kept)], errors


def _compare_means(fit: Regression, term: Term, level: float, ordered: bool) -> Table:
    cells = interaction(*(fit.frame.variables[label] for label in term), sep=":")
    means, all_errors = _adjusted_means(fit, term, cells)
    order = np.argsort(means, kind="stable") if ordered else np.arange(len(means))
    first, second = (order[side] for side in np.triu_indices(len(means), 1))
    errors = all_errors[first, second]
    differences = np.where(np.isnan(errors), np.nan, means[second] - means[first])

    # Adjusting a difference always widens its error, so the errors show whether any was adjusted.
    counts = np.bincount(cells.codes, minlength=len(means)) * fit.frame.weights_or_ones().mean()
    counts[counts == 0] = np.nan
    plain_errors = np.sqrt(1 / counts[first] + 1 / counts[second])
    if not np.allclose(errors, plain_errors, rtol=1e-9, atol=0, equal_nan=True):
        warn(
            f"The design is unbalanced or weighted, so the differences for {term_label(term)} are "
            "least-squares estimates, adjusted for the terms before it. R's TukeyHSD gives others."
        )

    errors *= np.sqrt(fit.dispersion / 2)  # the range is measured in errors of one mean
    distribution = StudentisedRange(len(means), fit.df_residual)
    margins = distribution.quantile(level) * errors
    below = [distribution.below(size) for size in abs(differences / errors).tolist()]
    columns = {
        "diff": differences,
        "lwr": differences - margins,
        "upr": differences + margins,
        "p adj": np.maximum(1 - np.array(below), 0),
    }
    labels = [f"{cells.levels[b]}-{cells.levels[a]}" for a, b in zip(first, second)]
    return Table(labels, listed(columns), style=_tukey_cells)


def TukeyHSD(
    fit: RegressionFit,
    which: str | Sequence[str] | None = None,
    ordered: bool = False,
    conf_level: float = 0.95,
) -> TukeyComparisons:
    """Simultaneous intervals for all differences between the means of each factor term.

    Each term is adjusted for those before it, so put covariates and blocks first. `which` picks
    terms, and `ordered` sorts the means so that every difference is positive. `conf_level` is the
    chance that all of a term's intervals hold.

    >>> TukeyHSD(aov("weight ~ group", data("PlantGrowth")))["group"]["p adj"].round(3).tolist()
    [0.391, 0.198, 0.012]
    """
    solved = regression_of(fit, "TukeyHSD")
    check_level(conf_level)
    if not solved.is_exact or not solved.df_residual:
        raise RpylmError(
            "TukeyHSD() needs a fit from aov() or lm() with residual degrees of freedom."
        )
    factors, estimated = solved.frame.spec.factors, solved.design.assign[solved.solution.kept]
    terms = {
        term_label(term): term
        for number, term in enumerate(solved.design.terms, 1)
        if set(term) <= factors and number in estimated
    }
    if not terms:
        raise RpylmError("The model has no factor whose means could be compared. Use factor(x).")
    chosen = terms if which is None else choose_several("which", which, terms)
    tables = {label: _compare_means(solved, terms[label], conf_level, ordered) for label in chosen}
    return TukeyComparisons(tables, conf_level, ordered, fit.call)
