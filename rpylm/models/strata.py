"""Splits a regression among the strata of an `Error()` term, and solves it in each."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from rpylm.errors import RpylmError
from rpylm.formula.data import Columns, Data
from rpylm.formula.design import INTERCEPT, CodedTerm, Design, Variables, code_terms
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, Term, term_label
from rpylm.formula.spec import ModelSpec
from rpylm.formula.values import Factor, Variable, numeric
from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares, column_norms
from rpylm.models.regression import squares_by_term
from rpylm.printing import statistics

_ROUNDING = 1e-12


def has_strata(formula: Formula) -> bool:
    return any(formula.variables[label].calls("Error") for label in formula.predictors)


def split_formula(formula: Formula) -> tuple[list[Term], Formula]:
    """The terms outside `Error()`, and the formula inside it."""
    nodes = [formula.variables[label] for label in formula.predictors]
    error, *others = [node for node in nodes if node.calls("Error")]
    terms = [term for term in formula.terms if term != (error.text,)]
    if not others and len(error.children) == 2 and not any(error.text in term for term in terms):
        inside = Formula(None, error.children[1])
        if inside.terms and inside.intercept and not inside.has_dot:
            return terms, inside
    raise RpylmError(
        "A formula takes one Error(), added as a term of its own, with the strata inside it and "
        "no - 1 there: y ~ a * b + Error(subject/(a * b))."
    )


def without_error_call(formula: Formula) -> Formula:
    """A formula of the same variables, from which a model frame can be built."""
    terms, inside = split_formula(formula)
    terms += [(label,) for label in inside.predictors]
    return formula.with_terms(terms, inside.variables).knowing(formula.known)


@dataclass(frozen=True, eq=False)
class StrataSpec(ModelSpec):
    """`Error()` is in the formula, but is no variable: those inside it are, and have no columns."""

    _plain: ModelSpec  # of `without_error_call(formula)`

    @cached_property
    def factors(self) -> frozenset[str]:
        return self._plain.factors

    @cached_property
    def design(self) -> Design:
        terms, intercept = split_formula(self.formula)[0], self.formula.intercept
        return self.design_of(code_terms(terms, self.factors, intercept), intercept)

    def design_of(self, coded: Sequence[CodedTerm], intercept: bool) -> Design:
        return self._plain.design_of(coded, intercept)

    def evaluate(self, data: Data | Columns, labels: Collection[str]) -> dict[str, Variable]:
        return self._plain.evaluate(data, labels)


def _term_columns(term: Term, variables: Variables, size: int) -> "scipy.sparse.csr_array":
    """A column of unit length for each cell of the term's factors, times any numbers in it."""
    cells, values = np.zeros(size, int), np.ones(size)
    for label in term:
        variable = variables[label]
        if isinstance(variable, Factor):
            cells = pd.factorize(cells * len(variable.levels) + variable.codes)[0]
        elif numeric(variable).size == size:
            values = values * numeric(variable).ravel()
        else:
            raise RpylmError(f"{label} has several columns. Name only factors in Error().")
    lengths = np.sqrt(np.bincount(cells, values**2))
    lengths[lengths == 0] = 1
    return scipy.sparse.csr_array((values / lengths[cells], cells, np.arange(size + 1)))


def _widest(terms: Sequence[Term], variables: Variables) -> Iterator[Term]:
    """The terms that no other spans: the cells of s:a add up to those of s."""
    factors = {label for label, value in variables.items() if isinstance(value, Factor)}
    for term in terms:
        finer = [set(other) - set(term) for other in terms if set(term) < set(other)]
        if not any(extra <= factors for extra in finer):
            yield term


def _projected(
    matrix: np.ndarray, terms: Sequence[Term], variables: Variables
) -> tuple[np.ndarray, int]:
    """The fit of each column of `matrix` on the terms, and the rank of the terms.

    Columns of different subjects share no row, so the normal equations fall into small blocks.
    """
    parts = [_term_columns(term, variables, len(matrix)) for term in _widest(terms, variables)]
    if len(parts) == 1:  # orthonormal already
        (basis,) = parts
        is_used = abs(basis).sum(axis=0) > 0
        return basis @ (basis.T @ matrix), int(is_used.sum())
    columns = scipy.sparse.hstack(parts, format="csr")
    products, totals = (columns.T @ columns).tocsr(), columns.T @ matrix
    _, owners = scipy.sparse.csgraph.connected_components(products, directed=False)
    by_block = np.argsort(owners, kind="stable")
    widths = np.bincount(owners)[owners[by_block]]
    slopes, rank = np.empty_like(totals), 0
    for width in np.unique(widths):  # all blocks of one width are solved together
        members = by_block[widths == width].reshape(-1, width)
        entries = products[members.repeat(width), np.tile(members, width).ravel()]
        roots, vectors = np.linalg.eigh(entries.reshape(-1, width, width))
        counts = roots > _ROUNDING * width
        rotated = vectors.swapaxes(1, 2) @ totals[members]
        slopes[members] = vectors @ (rotated / np.where(counts, roots, np.inf)[..., None])
        rank += int(counts.sum())
    return columns @ slopes, rank


@dataclass(frozen=True, eq=False)
class Stratum:
    """The regression on those of the design's `columns` that vary in a stratum."""

    design: Design
    columns: np.ndarray
    solution: LeastSquares
    df_residual: int

    def coefficients(self) -> pd.Series:
        kept = self.solution.kept
        names = [self.design.names[column] for column in self.columns[kept]]
        return pd.Series(self.solution.slopes[kept], names)

    def sequential_squares(self) -> tuple[list[str], statistics.Columns]:
        """Each term's sum of squares after those before it, and then the residuals'."""
        solution = self.solution
        return squares_by_term(self.design, solution, solution.rss, self.df_residual, self.columns)


def solve_strata(frame: ModelFrame, design: Design, errors: Sequence[Term]) -> dict[str, Stratum]:
    """Each error term takes its share of `[X y]` from what the earlier ones left."""
    response = frame.less_offset(frame.numeric_response())
    left = np.column_stack([frame.rows(design).matrix().T, response])
    floors = _ROUNDING * column_norms(left)
    if design.intercept:
        left -= left.mean(axis=0)
    floors = np.maximum(floors, TOLERANCE * column_norms(left))[:-1]

    def solved(share: np.ndarray, df: int) -> Stratum:
        columns = np.flatnonzero(column_norms(share)[:-1] > floors)
        factor = triangle_of(np.asfortranarray(share[:, [*columns, -1]]))
        solution = LeastSquares(factor, intercept=False)
        return Stratum(design, columns, solution, df - solution.rank)

    strata: dict[str, Stratum] = {}
    so_far: list[Term] = []
    if design.intercept:
        mean = LeastSquares(np.array([[1, response.mean()]]), intercept=False)
        strata[INTERCEPT] = Stratum(design, np.array([0]), mean, 0)
        so_far.append(())
    used = len(so_far)
    for term in errors:
        so_far.append(term)
        share, rank = _projected(left, so_far, frame.variables)
        if rank > used:
            strata[term_label(term)] = solved(share, rank - used)
            left -= share
            used = rank
    if used < frame.size:
        strata["Within"] = solved(left, frame.size - used)
    return strata
