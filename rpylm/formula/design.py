"""The design: which columns each term gets, and how to build them from any data."""

import itertools
import math
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import patsy

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula import syntax
from rpylm.formula.contrasts import Coding, coding_for, default_contrast, indicators
from rpylm.formula.frame import ModelFrame
from rpylm.formula.syntax import Node
from rpylm.formula.terms import MAX_TERMS, Term, term_label
from rpylm.formula.values import Factor, Matrix, Variable, numeric
from rpylm.linalg.factor import row_blocks

INTERCEPT = "(Intercept)"
Variables = Mapping[str, Variable]
# A term, and which of its factors get a column for every level instead of contrasts.
CodedTerm = tuple[Term, frozenset[str]]


def code_terms(terms: Sequence[Term], factors: Collection[str], intercept: bool) -> list[CodedTerm]:
    """R's rule: a factor gets contrasts where earlier terms span its term without it."""
    coded: list[CodedTerm] = []
    earlier: set[frozenset[str]] = {frozenset()}
    stands_for_intercept = not intercept
    for term in terms:
        whole, full = frozenset(term), []
        for label in term:
            if label in factors:
                margin = whole - {label}
                # A term spans its margins over factors, but not over numbers.
                spanned = margin in earlier or any(
                    margin < other and all(v in factors for v in other - margin)
                    for other in earlier
                )
                if stands_for_intercept or not spanned:
                    full.append(label)
                stands_for_intercept = False
        earlier.add(whole)
        coded.append((term, frozenset(full)))
    return coded


def factor_labels(frame: ModelFrame) -> frozenset[str]:
    return frozenset(k for k in frame.formula.predictors if isinstance(frame.variables[k], Factor))


def _write(variable: Any, coding: Coding | None, rows: slice, out: np.ndarray) -> np.ndarray:
    if coding is None:
        out[:] = variable.values[rows].T if isinstance(variable, Matrix) else variable[rows]
    elif coding.indicated is not None:
        out[:] = variable.codes[rows] == coding.indicated[:, None]
    else:
        out[:] = coding.dense(len(variable.levels)).T[:, variable.codes[rows]]
    return out


class Design:
    def __init__(self, frame: ModelFrame, coded: Sequence[CodedTerm] | None = None) -> None:
        formula = frame.formula
        if coded is None:
            coded = code_terms(formula.terms, factor_labels(frame), formula.intercept)
        self.coded = coded
        self.intercept = formula.intercept
        self.terms = [term for term, _ in coded]
        self.names = [INTERCEPT] if self.intercept else []
        self.spans: list[slice] = []  # each term's columns
        self._parts: list[list[tuple[str, Coding | None, Sequence[str]]]] = []
        for term, full in coded:
            parts = [(label, *_columns_of(frame, label, label in full)) for label in term]
            start = len(self.names)
            count = math.prod(len(names) for _, _, names in parts)
            if start + count > MAX_TERMS + self.intercept:
                raise RpylmError(
                    f"The design passes the limit of {MAX_TERMS:,} columns at the term "
                    f"{term_label(term)}, which has {count:,}. Use fewer levels or interactions."
                )
            if len(parts) == 1:
                self.names += parts[0][2]
            else:  # the first variable varies fastest
                backwards = itertools.product(*(names for _, _, names in reversed(parts)))
                self.names += [":".join(reversed(names)) for names in backwards]
            self.spans.append(slice(start, start + count))
            self._parts.append(parts)
        self.width = len(self.names)
        self.noise = None  # each column's relative rounding, if some had single precision
        if single := frame.training.single:
            by_term = [len(term) == 1 and term[0] in single for term in self.terms]
            self.noise = np.array([0, *by_term])[self.assign] * np.finfo(np.float32).eps

    @cached_property
    def assign(self) -> np.ndarray:
        """Each column's term, counted from 1; 0 is the intercept."""
        widths = [span.stop - span.start for span in self.spans]
        return np.repeat(np.arange(len(widths) + 1), [self.intercept, *widths])

    def fill(self, variables: Variables, rows: slice, block: np.ndarray) -> None:
        """Write these rows of the design matrix, transposed, into the top of `block`."""
        if self.intercept:
            block[0] = 1
        for span, parts in zip(self.spans, self._parts):
            if len(parts) == 1:
                _write(variables[parts[0][0]], parts[0][1], rows, block[span])
                continue
            size = block.shape[1]
            product = np.ones((1, size))
            for label, coding, names in parts:
                columns = _write(variables[label], coding, rows, np.empty((len(names), size)))
                product = (columns[:, None] * product).reshape(len(names) * len(product), size)
            block[span] = product

    def blocks(self, variables: Variables, size: int) -> Iterator[tuple[slice, np.ndarray]]:
        for rows, block in row_blocks(size, self.width):
            self.fill(variables, rows, block)
            yield rows, block

    def columns(self, variables: Variables, size: int) -> np.ndarray:
        """The whole design matrix, transposed."""
        matrix = np.empty((self.width, size))
        self.fill(variables, slice(None), matrix)
        return matrix

    def times(self, variables: Variables, size: int, slopes: np.ndarray) -> np.ndarray:
        """X times a vector, without holding X."""
        product = np.empty(size)
        for rows, block in self.blocks(variables, size):
            product[rows] = slopes @ block
        return product

    def expression(self, frame: ModelFrame, column: int) -> Node:
        """An expression in the formula's variables whose value is this one column."""
        term = self.assign[column] - 1
        place, pieces = column - self.spans[term].start, []
        for label, coding, names in self._parts[term]:
            place, own = divmod(place, len(names))
            node, variable = frame.formula.variables[label], frame.variables[label]
            if isinstance(variable, Factor) and coding:
                lists = variable.levels, coding.dense(len(variable.levels))[:, own].tolist()
                constants = [syntax.call("c", *map(syntax.constant, values)) for values in lists]
                node = syntax.call("coded", syntax.call("factor", node), *constants)
            elif isinstance(variable, Matrix):
                node = syntax.build("index", None, [node, syntax.BLANK, syntax.constant(own + 1.0)])
            pieces.append(syntax.call("I", node))
        return syntax.joined("*", pieces)

    def patsy_info(self, variables: Variables) -> patsy.DesignInfo:
        """This design in patsy's terms. Its factors look their values up by label."""
        lookups, infos = {}, {}
        for label in dict.fromkeys(itertools.chain(*self.terms)):
            factor, value = patsy.LookupFactor(label), variables[label]
            if isinstance(value, Factor):
                info = patsy.FactorInfo(factor, "categorical", {}, categories=value.levels)
            else:
                width = numeric(value).size // len(value)
                info = patsy.FactorInfo(factor, "numerical", {}, num_columns=width)
            lookups[label], infos[factor] = factor, info
        codings: Any = OrderedDict()
        if self.intercept:
            codings[patsy.INTERCEPT] = [patsy.SubtermInfo([], {}, 1)]
        for term, span, parts in zip(self.terms, self.spans, self._parts):
            factors = [lookups[label] for label in term]
            matrices = {
                lookups[label]: patsy.ContrastMatrix(
                    coding.dense(len(infos[lookups[label]].categories)), coding.suffixes
                )
                for label, coding, _ in parts
                if coding
            }
            codings[patsy.Term(factors)] = [
                patsy.SubtermInfo(factors, matrices, span.stop - span.start)
            ]
        return patsy.DesignInfo(_made_unique(self.names), infos, codings)


def _made_unique(names: Sequence[str]) -> list[str]:
    """R allows `x1` to be both a column and level 1 of `x`; patsy doesn't."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}#{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique


def _columns_of(frame: ModelFrame, label: str, full: bool) -> tuple[Coding | None, Sequence[str]]:
    variable = frame.variables[label]
    if isinstance(variable, Factor):
        contrast = frame.recipe.contrasts.get(label, default_contrast(variable))
        coding = indicators(variable.levels) if full else coding_for(contrast, variable.levels)
        return coding, [label + suffix for suffix in coding.suffixes]
    if isinstance(variable, Matrix) and len(variable.suffixes) != 1:
        return None, [label + suffix for suffix in variable.suffixes]
    return None, [label]


def check_contrasts_apply(frame: ModelFrame) -> None:
    if idle := [label for label in frame.recipe.contrasts if label not in factor_labels(frame)]:
        warn(f"contrasts= names {examples(idle)}, which is no factor in the model, and is ignored.")
