"""`aov` and Tukey's comparisons of its means."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rpylm.errors import RpylmError, check_level, choose, choose_several
from rpylm.formula.factors import interaction
from rpylm.formula.terms import Formula, Term, term_label
from rpylm.formula.values import Factor
from rpylm.inference.anova import sequential_squares
from rpylm.inference.studentised_range import StudentisedRange
from rpylm.models.call import Call
from rpylm.models.generics import summary
from rpylm.models.linear import LinearFit, frame_and_call
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.result import Result, verb
from rpylm.printing.statistics import Columns, plain_cells, statistic_cells
from rpylm.printing.table import Table, listed


def _squares_table(fit: LinearFit) -> tuple[list[str], dict[str, list[Any]]]:
    rows, columns = sequential_squares(fit)
    if fit.df_residual:
        return rows, columns
    return rows[:-1], {name: columns[name][:-1] for name in ("Df", "Sum Sq", "Mean Sq")}


class AnovaFit(LinearFit):
    """A linear fit that prints and summarises by term."""

    def lines(self) -> list[str]:
        rows, columns = _squares_table(self)
        squares = format_numbers(zap_small(columns["Sum Sq"], 7))
        cells = {row: [text, str(df)] for row, text, df in zip(rows, squares, columns["Df"])}
        lines = ["Call:", f"   {self.call}", "", "Terms:"]
        lines += [*matrix_lines(["Sum of Squares", "Deg. of Freedom"], cells), ""]
        if self.df_residual:
            lines.append(f"Residual standard error: {format_number(self.dispersion**0.5)}")
        if self.rank < self.design.width:
            lines.append(
                f"{self.design.width - self.rank} out of {self.design.width} effects not estimable"
            )
        sizes = abs(self.solution.triangle)
        if self.design.terms:
            balanced = sizes.sum() <= np.trace(sizes) * (1 + 1.5e-8)
            lines.append(f"Estimated effects {'are balanced' if balanced else 'may be unbalanced'}")
        return lines + [self.omitted_note()] * bool(self.frame.omitted)


def _summary_cells(columns: Columns) -> dict[str, list[str]]:
    return statistic_cells(columns, 4, "", tests=["F value"], zapped=["Sum Sq", "Mean Sq"])


@summary.register
def _summary(fit: AnovaFit) -> Table:
    footing = [fit.omitted_note()] * bool(fit.frame.omitted)
    return Table(*_squares_table(fit), footing=footing, style=_summary_cells, label_width=11)


def aov(formula: str | Formula | LinearFit, data: Any = None, **arguments: Any) -> AnovaFit:
    """`lm`, shown as an analysis of variance. Takes `lm`'s arguments, or a fit from it.

    >>> summary(aov("weight ~ group", data("PlantGrowth")))["Df"].to_dict()
    {'group': 2.0, 'Residuals': 27.0}
    """
    if isinstance(formula, LinearFit):
        return AnovaFit(formula.frame, Call("aov", formula.call.arguments), formula.options)
    for name in arguments:
        choose(
            "An argument of aov", name, ("subset", "weights", "na_action", "contrasts", "offset")
        )
    return AnovaFit(*frame_and_call("aov", formula, {"data": data, **arguments}), {})


def _tukey_cells(columns: Columns) -> dict[str, list[str]]:
    return plain_cells(columns) | {
        "p adj": ["NA" if p is None else f"{p:.7f}" for p in columns["p adj"]]
    }


class TukeyComparisons(Result):
    """One table for each term: `result["group"]`, or `result.group`."""

    def __init__(
        self, tables: Mapping[str, Table], level: float, ordered: bool, call: Call
    ) -> None:
        self.tables, self.conf_level, self._ordered, self._call = tables, level, ordered, call
        vars(self).update({k: table for k, table in tables.items() if not hasattr(self, k)})

    def __getitem__(self, term: str) -> Table:
        return self.tables[term]

    plot = verb("plot")

    def lines(self) -> list[str]:
        lines = [
            "  Tukey multiple comparisons of means",
            f"    {format_number(100 * self.conf_level, 2)}% family-wise confidence level",
        ]
        lines += ["    factor levels have been ordered"] * self._ordered + [
            "",
            f"Fit: {self._call}",
            "",
        ]
        for term, table in self.tables.items():
            lines += [
                f"${term}" if term.replace(".", "_").isidentifier() else f"$`{term}`",
                repr(table),
                "",
            ]
        return lines


def _cell_means(fit: LinearFit, term: Term) -> tuple[Sequence[str], np.ndarray, np.ndarray]:
    """As in R, means of the parts of the fit due to the term and its margins, taken in order."""
    inside = np.array([True] + [set(other) <= set(term) for other in fit.design.terms])
    solution, frame = fit.solution, fit.frame
    slopes = np.zeros(fit.design.width)
    slopes[solution.kept] = solution.inverse @ (
        solution.effects * inside[fit.design.assign[solution.kept]]
    )
    values = fit.design_times(slopes)
    cells = interaction(*(frame.variables[label] for label in term), sep=":")
    weights = frame.weights_or_ones()
    counts = np.bincount(cells.codes, weights, len(cells.levels))
    counts[counts == 0] = np.nan
    return cells.levels, np.bincount(cells.codes, weights * values, len(counts)) / counts, counts


def _compare_means(fit: LinearFit, term: Term, level: float, ordered: bool) -> Table:
    labels, means, counts = _cell_means(fit, term)
    order = np.argsort(means, kind="stable") if ordered else np.arange(len(means))
    first, second = (order[side] for side in np.triu_indices(len(means), 1))
    differences = means[second] - means[first]
    errors = np.sqrt(fit.dispersion / 2 * (1 / counts[first] + 1 / counts[second]))
    distribution = StudentisedRange(len(means), fit.df_residual)
    margins = distribution.quantile(level) * errors
    p_values = [
        max(1 - distribution.below(q), 0) if q == q else q
        for q in abs(differences / errors).tolist()
    ]
    columns = {
        "diff": differences,
        "lwr": differences - margins,
        "upr": differences + margins,
        "p adj": p_values,
    }
    return Table(
        [f"{labels[b]}-{labels[a]}" for a, b in zip(first, second)],
        listed(columns),
        style=_tukey_cells,
    )


def TukeyHSD(
    fit: LinearFit, which: Any = None, ordered: bool = False, conf_level: float = 0.95
) -> TukeyComparisons:
    """Simultaneous intervals for all differences between the means of each factor term.

    >>> TukeyHSD(aov("weight ~ group", data("PlantGrowth")))["group"]["p adj"].round(3).tolist()
    [0.391, 0.198, 0.012]
    """
    check_level(conf_level)
    if not isinstance(fit, LinearFit) or not fit.df_residual:
        raise RpylmError(
            "TukeyHSD() needs a fit from aov() or lm() with residual degrees of freedom."
        )
    variables = fit.frame.variables
    terms = {
        term_label(t): t
        for t in fit.design.terms
        if all(isinstance(variables[v], Factor) for v in t)
    }
    if not terms:
        raise RpylmError("The model has no factor whose means could be compared. Use factor(x).")
    chosen = terms if which is None else choose_several("which", which, terms)
    tables = {label: _compare_means(fit, terms[label], conf_level, ordered) for label in chosen}
    return TukeyComparisons(tables, conf_level, ordered, fit.call)
