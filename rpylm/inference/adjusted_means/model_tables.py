"""`model_tables`: the effects or means of each term of a designed experiment."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpylm.arguments import choose, choose_several, refuses_unknown_names, switch
from rpylm.core.model import require
from rpylm.errors import RpylmError
from rpylm.formula.language.terms import Term, term_label
from rpylm.formula.values import as_factor
from rpylm.inference.adjusted_means.means import Names
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.models.aov import Stratifiable
from rpylm.printing.layout import aligned, matrix_lines, panel_lines, vector_lines
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.result import Result
from rpylm.printing.table import Table


def _two_way_lines(
    names: list[str], rows: list[str], columns: list[str], cells: np.ndarray
) -> list[str]:
    indent = " " * max(len(names[0]) - max(map(len, rows)), 2)
    labels = aligned([names[0], *(indent + row for row in aligned(rows, left=True))], left=True)
    body = [aligned([name, *texts], left=True, gap=1) for name, texts in zip(columns, cells.T)]
    lines = []
    for number, line in enumerate(panel_lines(labels, body)):
        if number % len(labels) == 0:  # each panel names the factor of its columns
            lines.append(" " * len(labels[0]) + names[1])
        lines.append(line)
    return lines


def _table_lines(values: pd.Series, counts: pd.Series) -> list[str]:
    """As R prints an array. Unequal counts go below their values, as "rep"."""
    names = list(map(str, values.index.names))
    levels = [values.index.unique(place).tolist() for place in range(len(names))]
    is_even = counts.nunique() == 1
    if len(names) == 1 and is_even:
        return [names[0], *vector_lines(levels[0], format_numbers(zap_small(values.tolist(), 4)))]
    if len(names) == 1:
        columns = {level: format_numbers([values[level], counts[level]], 4) for level in levels[0]}
        return matrix_lines(["", "rep"], columns)
    shown, rows = values.to_numpy().reshape(len(levels[0]), -1), levels[0]
    if not is_even:
        shown = np.hstack([shown, counts.to_numpy().reshape(shown.shape)])
        rows = [label for level in rows for label in (level, "rep")]
    texts = np.array(format_numbers(zap_small(shown.ravel().tolist(), 4)), object)
    layers = texts.reshape(len(rows), len(levels[1]), *map(len, levels[2:]))
    if len(names) == 2:
        return _two_way_lines(names, rows, levels[1], layers)
    lines = []
    for backwards in itertools.product(*map(range, reversed(layers.shape[2:]))):
        place = backwards[::-1]
        title = ", ".join(f"{k} = {each[i]}" for k, each, i in zip(names[2:], levels[2:], place))
        layer = _two_way_lines(names, rows, levels[1], layers.T[backwards].T)
        lines += [f", , {title}", "", *layer, ""]
    return lines


@dataclass(repr=False, eq=False)
class ModelTables(Result):
    """`tables` and `n` have a Series for each term, indexed by its levels."""

    type: str
    grand_mean: float
    tables: dict[str, pd.Series]
    n: dict[str, pd.Series]
    se: pd.Series | None

    def _lines(self) -> list[str]:
        lines = [f"Tables of {self.type}"]
        if self.type == "means":
            lines += ["Grand mean", *vector_lines([""], [format_number(self.grand_mean)])]
        for term, values in self.tables.items():
            lines += ["", f" {term} ", *_table_lines(values, self.n[term])]
        if self.se is not None:
            subject = "of effects" if self.type == "effects" else "for differences of means"
            errors = zip(self.n, format_numbers(self.se.tolist(), 4))
            cells = {term: [error, str(self.n[term].iloc[0])] for term, error in errors}
            lines += ["", f"Standard errors {subject}", *matrix_lines(["", "replic."], cells)]
        return lines


def _check_designed(fit: Stratifiable) -> None:
    frame, spec = fit._frame, fit.spec
    has_covariate = any(not set(term) <= spec.factors for term in spec.design.terms)
    is_plain = frame.weights is None and frame.offset is None and spec.design.intercept
    if has_covariate or not is_plain or not spec.design.terms:
        raise RpylmError(
            "model_tables() needs an intercept and factors, with no covariate, weights or offset. "
            "For adjusted means, use emmeans()."
        )


def _error_variances(strata: list[Table]) -> dict[str, float]:
    """For each term, the residual mean square of its stratum. NaN if that has no residuals."""
    variances: dict[str, float] = {}
    for table in strata:
        squares = dict(zip(table.rows, table.numbers["Mean Sq"]))
        residual = squares.pop("Residuals", np.nan)
        if squares.keys() & variances.keys():
            raise RpylmError(
                "A term is estimated in several strata, so it has no one table. Fit lm() with the "
                "strata as ordinary terms, and use emmeans()."
            )
        variances |= dict.fromkeys(squares, residual)
    return variances


def _projections(fit: Stratifiable, response: np.ndarray) -> dict[Term, np.ndarray]:
    """What each term adds to the fitted values of those before it."""
    design = fit.spec.design
    rows = fit._frame.rows(design)
    solution = rows.triangle(response).solve(TOLERANCE)
    owners, found = design.assign[solution.kept], {}
    for number, term in enumerate(design.terms, 1):
        if number in owners:
            slopes = np.zeros(design.width)
            slopes[solution.kept] = solution.inverse @ (solution.effects * (owners == number))
            found[term] = rows.times(slopes)
    return found


def _standard_errors(variances: dict[str, float], n: dict[str, pd.Series], type: str) -> pd.Series:
    if any(counts.nunique() > 1 for counts in n.values()):
        raise RpylmError("se=True needs equal replication. Leave it out, or use emmeans().")
    times = 2 if type == "means" else 1  # for a difference of two
    return pd.Series({term: (times * variances[term] / n[term].iloc[0]) ** 0.5 for term in n})


@refuses_unknown_names
def model_tables(
    x: Stratifiable, type: str = "effects", se: bool = False, cterms: Names | None = None
) -> ModelTables:
    """The "effects" or "means" of each term of an `aov` fit, or of those in `cterms`.

    Each term is adjusted for those before it, so in an unbalanced design the order matters and
    `emmeans` is the better guide. `se` adds the standard errors of a balanced design.

    >>> fit = aov("weight ~ group", data("PlantGrowth"))
    >>> model_tables(fit, "means").tables["group"].round(3).tolist()
    [5.032, 4.661, 5.526]
    """
    x = require(Stratifiable, x, "model_tables", "a fit from aov()")
    type, se, frame = choose("type", type, ("effects", "means")), switch("se", se), x._frame
    response = frame.numeric_response()
    _check_designed(x)
    strata = x._stratum_tables()
    variances = _error_variances(strata)
    if se and type == "means" and len(strata) > 1:
        raise RpylmError('With Error() strata, se=True goes only with type="effects".')
    projections, mean = _projections(x, response), float(response.mean())
    terms = {term_label(term): term for term in projections}
    tables, n = {}, {}
    for label in terms if cterms is None else choose_several("cterms", cterms, terms):
        term = terms[label]
        values = projections[term]
        if type == "means":
            values = mean + np.sum([v for k, v in projections.items() if set(k) <= set(term)], 0)
        factors = [as_factor(frame.variables[name]) for name in term]
        keys = [pd.Categorical.from_codes(each.codes, pd.Index(each.levels)) for each in factors]
        cells = pd.Series(values).groupby(keys, observed=False)
        tables[label], n[label] = cells.mean().rename_axis(term), cells.size().rename_axis(term)
        if not n[label].all():
            raise RpylmError(f"{label} has empty cells. Choose other terms with cterms=.")
    return ModelTables(type, mean, tables, n, _standard_errors(variances, n, type) if se else None)
