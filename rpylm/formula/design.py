"""The design: which columns each term gets, and how to build them from any rows."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError
from rpylm.formula.language.terms import MAX_TERMS, Term, term_label
from rpylm.formula.transforms.contrasts import Coding, indicators
from rpylm.formula.values import Factor, Matrix, Variable
from rpylm.linalg.rows import Chosen, Rows, copy_rows

INTERCEPT = "(Intercept)"
Variables = Mapping[str, Variable]
# A term, and which of its factors get a column for every level instead of contrasts.
CodedTerm = tuple[Term, frozenset[str]]
_NONE = frozenset[str]()


def code_terms(terms: Sequence[Term], factors: Collection[str], intercept: bool) -> list[CodedTerm]:
    """R's rule: a factor gets contrasts where earlier terms span its term without it."""
    if intercept and max(map(len, terms), default=1) == 1:  # it spans every margin
        return [(term, _NONE) for term in terms]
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


class Part(NamedTuple):
    """The columns that one variable gives to a term."""

    label: str
    names: Sequence[str]
    levels: tuple[str, ...] = ()
    coding: Coding | None = None
    noise: float = 0  # relative rounding, where the values had single precision

    def in_full(self) -> "Part":
        names = [self.label + level for level in self.levels]
        return self._replace(names=names, coding=indicators(self.levels))

    def write(self, variable: Variable, chosen: Chosen, out: np.ndarray) -> np.ndarray:
        if isinstance(variable, Matrix):
            copy_rows(variable.values.T, chosen, out)
        elif not isinstance(variable, Factor):
            out[:] = variable[chosen]
        elif self.coding and self.coding.indicated is not None:
            narrowest = np.min_scalar_type(-len(self.levels))  # codes are often single bytes
            out[:] = variable.codes[chosen] == self.coding.indicated.astype(narrowest)[:, None]
        else:
            out[:] = self.by_level().T[:, variable.codes[chosen]]
        return out

    def by_level(self) -> np.ndarray:
        assert self.coding
        return self.coding.dense(len(self.levels))


class Design:
    def __init__(self, parts: Mapping[str, Part], coded: Sequence[CodedTerm], intercept: bool):
        self.coded, self.intercept, self._by_label = coded, intercept, parts
        self.terms = [term for term, _ in coded]
        self.names = [INTERCEPT] if intercept else []
        self.spans: list[slice] = []  # each term's columns
        self.parts: list[list[Part]] = []  # of each term
        for term, full in coded:
            own = [parts[label].in_full() if label in full else parts[label] for label in term]
            start = len(self.names)
            self.names += _column_names(term, own, so_far=start - 1 if intercept else start)
            self.spans.append(slice(start, len(self.names)))
            self.parts.append(own)
        self.width = len(self.names)
        self.noise: np.ndarray | None = None
        if any(part.noise for part in parts.values()):
            by_term = [own[0].noise if len(own) == 1 else 0 for own in self.parts]
            self.noise = np.array([0, *by_term])[self.assign]

    def without(self, terms: Collection[int]) -> "Design":
        """Less the terms at these positions. The others keep their columns."""
        coded = [term for position, term in enumerate(self.coded) if position not in terms]
        return Design(self._by_label, coded, self.intercept)

    @property
    def predictor_names(self) -> list[str]:
        return self.names[1:] if self.intercept else self.names

    @cached_property
    def assign(self) -> np.ndarray:
        """Each column's term, counted from 1; 0 is the intercept."""
        widths = [span.stop - span.start for span in self.spans]
        return np.repeat(np.arange(len(widths) + 1), [int(self.intercept), *widths])


def _column_names(term: Term, parts: Sequence[Part], so_far: int) -> Sequence[str]:
    count = math.prod(len(part.names) for part in parts)
    is_given_matrix = not so_far and len(parts) == 1 and not parts[0].coding
    if so_far + count > MAX_TERMS and not is_given_matrix:
        raise RpylmError(
            f"The design passes the limit of {MAX_TERMS:,} columns at the term "
            f"{term_label(term)}, which has {count:,}. Use fewer levels or interactions."
        )
    if len(parts) == 1:
        return parts[0].names
    backwards = itertools.product(*(part.names for part in reversed(parts)))
    return [":".join(reversed(names)) for names in backwards]  # the first varies fastest


class DesignRows(Rows):
    """A design's rows, built from the variables a block at a time and never held."""

    def __init__(
        self, design: Design, variables: Variables, size: int, check: Callable[[], None] | None
    ) -> None:
        super().__init__(size, design.width, design.intercept, design.noise)
        self._variables, self._check = variables, check
        self._numbers: list[tuple[int, np.ndarray]] = []  # terms that need only be copied
        self._others: list[tuple[slice, list[Part]]] = []
        for span, parts in zip(design.spans, design.parts):
            if len(parts) == 1 and isinstance(values := variables[parts[0].label], np.ndarray):
                self._numbers.append((span.start, values))
            else:
                self._others.append((span, parts))

    def check(self) -> None:
        if self._check:
            self._check()

    def write(self, parts: Sequence[Part], chosen: Chosen, out: np.ndarray) -> None:
        if len(parts) == 1:
            parts[0].write(self._variables[parts[0].label], chosen, out)
            return
        size = out.shape[1]
        product = np.ones((1, size))
        for part in parts:
            columns = np.empty((len(part.names), size))
            part.write(self._variables[part.label], chosen, columns)
            product = (columns[:, None] * product).reshape(len(columns) * len(product), size)
        out[:] = product

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        if self.intercept:
            block[0] = 1
        for column, values in self._numbers:
            block[column] = values[chosen]
        for span, parts in self._others:
            self.write(parts, chosen, block[span])
