"""A design in patsy's terms, so that patsy's own functions can build and slice it."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import patsy

from rpylm.formula.data import Data
from rpylm.formula.design import Part
from rpylm.formula.spec import ModelSpec
from rpylm.formula.values import Factor, numeric

DesignInfo = patsy.DesignInfo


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


def _made_unique(names: Sequence[str]) -> list[str]:
    """R allows `x1` to be both a column and level 1 of `x`; patsy doesn't."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}#{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique


def _factor_info(variable: _Variable, part: Part) -> patsy.FactorInfo:
    if part.coding:
        return patsy.FactorInfo(variable, "categorical", {}, categories=part.levels)
    return patsy.FactorInfo(variable, "numerical", {}, num_columns=len(part.names))


def design_info(spec: ModelSpec) -> patsy.DesignInfo:
    design, infos, codings = spec.design, {}, OrderedDict()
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
    return patsy.DesignInfo(_made_unique(design.names), infos, codings)
