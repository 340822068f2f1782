"""A design in patsy's terms, so that patsy's own functions can build and slice it."""

from collections import Counter, OrderedDict
from dataclasses import dataclass

import numpy as np
import pandas as pd
import patsy

from rpylm.formula.data import Data
from rpylm.formula.design import INTERCEPT, Design, Part
from rpylm.formula.language.terms import term_label
from rpylm.formula.spec import ModelSpec
from rpylm.formula.values import Factor, numeric


class DesignInfo(patsy.DesignInfo):
    """Patsy's description of a design, with R's names for the columns."""

    def linear_constraint(self, constraint_likes: object) -> patsy.LinearConstraint:
        """Patsy reads "(Intercept)" as "Intercept" in brackets, so that name stands in for it."""
        names = self.column_names
        is_read = isinstance(constraint_likes, patsy.LinearConstraint)
        if names[:1] != [INTERCEPT] or "Intercept" in names or is_read:
            return super().linear_constraint(constraint_likes)
        if isinstance(constraint_likes, dict):
            renamed = {INTERCEPT: "Intercept"}
            constraint_likes = {renamed.get(k, k): v for k, v in constraint_likes.items()}
        read = patsy.DesignInfo(["Intercept", *names[1:]]).linear_constraint(constraint_likes)
        return patsy.LinearConstraint(names, read.coefs, read.constants)


@dataclass(frozen=True)
class _Variable:
    """One of a model's variables, as what patsy calls a factor."""

    spec: ModelSpec
    label: str
    origin = None

    def name(self) -> str:
        return self.label

    def eval(self, state: object, data: Data) -> np.ndarray | pd.Series | pd.DataFrame:
        value = self.spec.evaluate(data, [self.label])[self.label]
        index = data.index if isinstance(data, pd.DataFrame) else None
        if isinstance(value, Factor):
            return pd.Series(value.lookup(value.levels, None), index, dtype=object)
        return numeric(value) if index is None else pd.DataFrame(numeric(value), index)


def _column_names(design: Design) -> list[str]:
    """R allows `x1` to be both a term and level 1 of `x`; patsy doesn't, so the level is `x1#1`."""
    terms = {term_label(term): span for term, span in zip(design.terms, design.spans)}
    seen: Counter[str] = Counter()
    unique = []
    for position, name in enumerate(design.names):
        if terms.get(name) == slice(position, position + 1):
            unique.append(name)
            continue
        number = seen[name] + 1 if name in terms else seen[name]
        unique.append(f"{name}#{number}" if number else name)
        seen[name] += 1
    return unique


def _factor_info(variable: _Variable, part: Part) -> patsy.FactorInfo:
    if part.coding:
        return patsy.FactorInfo(variable, "categorical", {}, categories=part.levels)
    return patsy.FactorInfo(variable, "numerical", {}, num_columns=len(part.names))


def design_info(spec: ModelSpec) -> DesignInfo:
    design = spec.design
    infos: dict[_Variable, patsy.FactorInfo] = {}
    codings = OrderedDict()
    if design.intercept:
        codings[patsy.INTERCEPT] = [patsy.SubtermInfo([], {}, 1)]
    for span, parts in zip(design.spans, design.parts):
        own = {_Variable(spec, part.label): part for part in parts}
        infos |= {variable: _factor_info(variable, part) for variable, part in own.items()}
        matrices = {
            variable: patsy.ContrastMatrix(part.by_level(), part.coding.suffixes)
            for variable, part in own.items()
            if part.coding
        }
        width = span.stop - span.start
        codings[patsy.Term(list(own))] = [patsy.SubtermInfo(list(own), matrices, width)]
    return DesignInfo(_column_names(design), infos, codings)
