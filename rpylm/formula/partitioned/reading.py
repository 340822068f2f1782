"""Turns one partition into an ordinary model frame, and counts what it holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula import building
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, Recipe, needs_rows
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.partitioned.learning import TaughtEvaluator, keys_read
from rpylm.formula.partitioned.source import added
from rpylm.formula.spec import ModelSpec
from rpylm.formula.training import Training
from rpylm.formula.values import Factor, Matrix, Variable, as_factor, numeric
from rpylm.linalg.triangle import Triangle


class PartFrame(ModelFrame):
    """One partition's share of a fit's rows."""

    def all_rows(self) -> NoReturn:
        raise needs_rows()


def _conformed(label: str, value: Variable, shape: Variable) -> Variable:
    """With the type and the levels that the variable has in all the partitions."""
    if isinstance(shape, Factor):
        factor = as_factor(value)
        return Factor(factor.matched_to(shape.levels, label).codes, shape.levels, shape.kind)
    if isinstance(value, Factor) and value.kind != "logical" and len(value):
        raise RpylmError(
            f"{label} is a column of numbers, but a partition has text in it, such as "
            f"{examples(value.used_levels())}. Convert it with dd.to_numeric."
        )
    return np.asarray(value.codes, float) if isinstance(value, Factor) else value


@dataclass(frozen=True, eq=False)
class Reading:
    """All that a worker needs. It holds no rows."""

    recipe: Recipe  # without its columns
    formula: Formula
    training: Training
    shapes: dict[str, Variable]  # of the variables that the model uses
    required: tuple[Node, ...]  # others, which a row must also have

    @cached_property
    def spec(self) -> ModelSpec:
        offset = self.recipe.offset if isinstance(self.recipe.offset, Node) else False
        return ModelSpec(
            self.formula, self.shapes, self.training, self.recipe.contrasts, offset, ""
        )

    @cached_property
    def keys(self) -> set[str]:
        """Among them are the names of the columns to read."""
        return keys_read(self._nodes(), self.training.outside.get)

    def _nodes(self) -> list[Node]:
        return [*self.formula.variables.values(), *self.required, *self.recipe.expressions()]

    def own_training(self) -> Training:
        """Without what was learnt for variables that a search has dropped."""
        return self.training.only(self.training.keys_of(self._nodes()))

    def frame(self, table: pd.DataFrame) -> PartFrame:
        recipe, formula = self.recipe, self.formula
        evaluator = TaughtEvaluator(table, self.training)
        values, index = building.evaluate_variables(recipe, formula, evaluator)
        values |= {node.text: evaluator.variable(node) for node in self.required}
        selected = None
        if isinstance(recipe.subset, Node):
            values["(subset)"] = choice = as_factor(evaluator.variable(recipe.subset))
            selected = np.flatnonzero(choice.codes)  # where it is missing, so is the row
            values = {label: value[selected] for label, value in values.items()}
        in_use = {*self.shapes, *building.ROW_LABELS, *(node.text for node in self.required)}
        own = replace(recipe, columns=evaluator.columns)
        complete = building.complete_rows(values, in_use, own, may_lose_all=True)
        variables = {k: _conformed(k, values[k], shape) for k, shape in self.shapes.items()}
        weights = numeric(values["(weights)"]) if "(weights)" in values else None
        if weights is not None and (lowest := weights.min(initial=0)) < 0:
            name = getattr(recipe.weights, "text", "one")
            raise RpylmError(f"weights must not be negative, but {name} is {lowest:g} in some row.")
        size = len(index if selected is None else selected) if complete is None else complete.sum()
        rows = index, selected, complete, int(size)
        offset = building.total_offset(values, formula)
        frame = PartFrame(own, formula, self.training, {}, variables, weights, offset, *rows)
        frame.spec = self.spec
        return frame


def _as_numbers(value: Variable) -> np.ndarray:
    if isinstance(value, Factor):
        return _level_numbers(value.levels)[value.codes]
    if isinstance(value, Matrix):  # uneven weights, so that the order of its columns counts
        return value.values @ np.sqrt(1 + np.arange(len(value.suffixes)))
    return value


def checksums(frame: ModelFrame) -> dict[str, float]:
    """They show whether a later pass, or another fit, has read the same rows, in any order.

    A variable's products with the response show values that have moved to other rows.
    """
    response = _as_numbers(frame.response)
    sums = {"(rows)": float(frame.size), "(response)": float(np.einsum("i,i", response, response))}
    others = {"(weights)": frame.weights, "(offset)": frame.offset}
    for label, value in (frame.variables | others).items():
        if value is not None:
            numbers = _as_numbers(value)
            sums[label] = squares = float(np.einsum("i,i", numbers, numbers))
            crossed = float(np.einsum("i,i", numbers, response))
            # With the squares, so that it can't be lost in rounding by being near zero.
            sums[f"{label} beside the response"] = squares + crossed + sums["(response)"]
    return sums


def _level_numbers(levels: tuple[str, ...]) -> np.ndarray:
    """One for each level, which doesn't depend on the others."""
    return pd.util.hash_array(np.array(levels, object), categorize=False) / 2.0**64


@dataclass(frozen=True, eq=False)
class Census:
    """What the first pass finds. Those of several partitions add up."""

    checksums: dict[str, float]
    omitted: int
    weighted: int  # the rows whose weight isn't zero
    weight: float
    log_weights: float
    level_counts: dict[str, np.ndarray]
    responses: list[float]  # the least and the greatest
    triangle: Triangle | None  # for least squares, if the response allows it

    def __add__(self, other: "Census") -> "Census":
        both = Census(**added(vars(self), vars(other)))
        ends = both.responses and [min(both.responses), max(both.responses)]
        return replace(both, responses=ends)

    @property
    def size(self) -> int:
        return int(self.checksums["(rows)"])


def census_of(frame: ModelFrame, design: Design) -> Census:
    response, weights = frame.response, frame.weights
    is_number = isinstance(response, np.ndarray) or getattr(response, "kind", "") == "logical"
    has_target = is_number and frame.size > 0
    factors = [label for label, value in frame.variables.items() if isinstance(value, Factor)]
    return Census(
        checksums(frame),
        frame.omitted,
        frame.nobs,
        frame.size if weights is None else float(weights.sum()),
        0.0 if weights is None else float(np.log(weights[weights > 0]).sum()),
        {label: frame.level_counts(label) for label in factors},
        [float(end(numeric(response))) for end in (np.min, np.max)] if has_target else [],
        frame.triangle(design) if has_target else None,
    )
