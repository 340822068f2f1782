"""The model frame of partitioned data: a spec, counts and a triangle, and a way to read again."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, quietly
from rpylm.formula import building, misreads
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, NotHeld, Recipe, needs_rows
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula, expand_dot
from rpylm.formula.names import Names
from rpylm.formula.partitioned.digests import MOST_LEVELS
from rpylm.formula.partitioned.learning import Learner
from rpylm.formula.partitioned.reading import Census, Reading, census_of, checksums
from rpylm.formula.partitioned.source import Partitions
from rpylm.formula.spec import ModelSpec
from rpylm.formula.training import Training
from rpylm.formula.values import Factor, Variable, as_factor, numeric_response
from rpylm.linalg.factor import triangle_of
from rpylm.linalg.triangle import Triangle

T = TypeVar("T")


def _column_keys(design: Design) -> list[frozenset[object]]:
    """What each column is, however its term is written."""
    keys: list[frozenset[object]] = [frozenset()] * design.intercept
    for (_, full), parts in zip(design.coded, design.parts):
        by_part = [[(p.label, p.label in full, n) for n in range(len(p.names))] for p in parts]
        keys += map(frozenset, itertools.product(*reversed(by_part)))
    return keys


def _design_for(spec: ModelSpec, intercept: bool) -> Design:
    """Methods that centre the predictors reduce an intercept, even if the formula has none."""
    if intercept and spec.formula.terms:
        return spec.predictor_design(takes_offset=True)
    return spec.design


def _on_rows(reading: Reading, function: Callable[..., T], table: pd.DataFrame) -> dict[str, Any]:
    with quietly():  # the first pass gave any warnings about the rows
        frame = reading.frame(table)
    return {"checksums": checksums(frame), "result": function(frame) if frame.nobs else None}


def _through(reading: Reading, function: Callable[..., T], table: pd.DataFrame) -> T:
    with quietly():
        return function(reading.frame(table))


def _triangle(design: Design, frame: ModelFrame) -> Triangle:
    return frame.triangle(design)


def differing(first: Mapping[str, float], second: Mapping[str, float]) -> list[str]:
    """The labels whose checksums disagree. Sums in another order differ by rounding."""
    shared = [label for label in first if label in second]
    return [k for k in shared if not math.isclose(first[k], second[k], rel_tol=1e-11)]


class PartitionedFrame(ModelFrame):
    """Whatever would hold a value for each row is refused, so no verb can go wrong in silence."""

    is_partitioned = True
    variables = data_index = selected = complete = NotHeld()

    def __init__(
        self, recipe: Recipe, reading: Reading, census: Census, design: Design | None = None
    ) -> None:
        """The census's triangle is that of `design`, by default the model's own."""
        self.recipe, self.reading, self.census = recipe, reading, census
        self.formula, self.training, self.given = reading.formula, reading.training, {}
        self.spec, self.size = reading.spec, census.size
        self._reduced = design or self.spec.design, census.triangle

    @property
    def source(self) -> Partitions:
        if not isinstance(self.recipe.columns, Partitions):
            raise RpylmError(
                "A stored fit to a Dask frame holds no rows, and this needs to read them. "
                "Fit it again, with update(fit, data=)."
            )
        return self.recipe.columns

    @property
    def weights(self) -> None:  # type: ignore[override]
        if self.recipe.weights is not None:
            raise needs_rows()

    @property
    def offset(self) -> None:  # type: ignore[override]
        if self.spec.has_offset:
            raise needs_rows()

    @property
    def nobs(self) -> int:
        return self.census.weighted

    @property
    def omitted(self) -> int:
        return self.census.omitted

    def response_varies(self) -> bool:
        self.triangle()
        return bool(np.ptp(self.census.responses))

    def usable(self) -> tuple[Node, ...] | None:  # type: ignore[override]
        nodes = *self.formula.variables.values(), *self.reading.required
        return nodes if self.omitted else None

    def total(self, function: Callable[[ModelFrame], T], label: str = "Reading") -> T:
        """One pass: the sum of `function` over the partitions' own frames."""
        job = partial(_on_rows, self.reading, function)
        found = self.source.total(job, self.reading.keys, label) or {"checksums": {"(rows)": 0}}
        self.check_same(found["checksums"])
        return found["result"]

    def reopened(self, wanted: set[str]) -> Partitions:
        return self.source.reopened(wanted)

    def check_same_values(self, other: ModelFrame) -> None:
        if isinstance(other, PartitionedFrame) and other.size == self.size:
            self.check_same(other.census.checksums)

    def has_same(self, other: ModelFrame, *labels: str) -> bool:
        """Whether both have the same values for these variables, going by their checksums."""
        if not isinstance(other, PartitionedFrame):
            raise RpylmError("A fit to a Dask frame can be compared only with other such fits.")
        sums = [{k: each.census.checksums.get(k, -1) for k in labels} for each in (self, other)]
        return not differing(*sums)

    def chose_other_rows(self, other: ModelFrame) -> bool:
        return False  # there are no labels to go by

    def has_same_predictors(self, other: ModelFrame) -> bool:
        labels = self.formula.predictors
        is_plain = all(getattr(other.spec.shapes[k], "contrast", None) is None for k in labels)
        return is_plain and self.has_same(other, "(offset)", *labels)

    def check_same(self, checksums: Mapping[str, float]) -> None:
        """Dask reads the files afresh in each pass, and they may have been rewritten."""
        if changed := differing(self.census.checksums, checksums):
            raise RpylmError(
                f"The data has changed since the fit, in {changed[0]}. Fit again. "
                "If it is random, give it a seed or save it first."
            )

    def by_partition(self, function: Callable[[ModelFrame], Any]) -> Callable[[pd.DataFrame], Any]:
        return partial(_through, self.reading, function)

    def triangle(self, design: Design | None = None) -> Triangle:
        """From the widest one so far, if that has all the columns; or else in a new pass."""
        design, (held, triangle) = design or self.spec.design, self._reduced
        if triangle is None:
            numeric_response(self.spec.shapes[self.formula.response], self.formula.response)
        places = {key: place for place, key in enumerate(_column_keys(held))}
        wanted = _column_keys(design)
        if triangle is None or not all(key in places for key in wanted):
            self._reduced = design, self.total(partial(_triangle, design))
            return self._reduced[1]
        if (columns := [places[key] for key in wanted]) == list(range(held.width)):
            return triangle
        factor = triangle_of(triangle.factor[:, [*columns, -1]])
        return Triangle(factor, triangle.rows, design.intercept, design.noise)

    def with_formula(self, formula: Formula) -> "PartitionedFrame":
        shapes = {k: v for k, v in self.reading.shapes.items() if k in formula.variables}
        required = [node for node in self.usable() or () if node.text not in formula.variables]
        recipe = replace(self.recipe, formula=formula, usable=None)
        plain = replace(self.reading.recipe, formula=formula)
        reading = Reading(plain, formula, self.training, shapes, tuple(required))
        design, triangle = self._reduced
        return PartitionedFrame(recipe, reading, replace(self.census, triangle=triangle), design)

    # Storage

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent its own partition, and needs no Dask frame."""
        return vars(self) | {"recipe": self.reading.recipe}

    def stored(self) -> dict[str, Any]:
        reading, census = self.reading, self.census
        held, _ = self._reduced
        triangle = (
            self.triangle(_design_for(self.spec, held.intercept)) if census.triangle else None
        )
        kept = {*reading.shapes, "(rows)", "(response)", "(weights)", "(offset)"}
        return {
            "formula": self.formula,
            "training": vars(reading.own_training()),
            "shapes": reading.shapes,
            "required": reading.required,
            "census": vars(census)
            | {
                "checksums": {k: v for k, v in census.checksums.items() if k in kept},
                "level_counts": {k: v for k, v in census.level_counts.items() if k in kept},
                "triangle": triangle and vars(triangle),
            },
        }

    @classmethod
    def restored(cls, recipe: Recipe, state: dict[str, Any]) -> "PartitionedFrame":
        census, training = state["census"], Training(**state["training"])
        reading = Reading(recipe, state["formula"], training, state["shapes"], state["required"])
        triangle = census["triangle"] and Triangle(**census["triangle"])
        design = _design_for(reading.spec, triangle.intercept) if triangle else None
        return cls(recipe, reading, Census(**census | {"triangle": triangle}), design)


def _row_arguments(recipe: Recipe) -> list[Node]:
    given = {name: getattr(recipe, name) for name in ("subset", "weights", "offset")}
    for name, value in given.items():
        if not isinstance(value, Node | None):
            example = "x > 0" if name == "subset" else "w"
            raise RpylmError(
                f'With a Dask frame, give {name} as text, such as {name}="{example}", '
                "to be evaluated in each partition."
            )
    return recipe.expressions()


def _check_texts(variables: Mapping[str, Variable], rows: int) -> None:
    """The checks compare the number of levels with that of the rows."""
    for label, value in variables.items():
        if isinstance(value, Factor) and value.kind == "text":
            codes = np.zeros(min(rows, 2 * MOST_LEVELS), int)
            misreads.check_text(label, replace(value, codes=codes))


def _learnt(
    recipe: Recipe, source: Partitions, names: Names
) -> tuple[Reading, dict[str, Variable]]:
    """And the predictors that are plain columns, as they were read."""
    formula = expand_dot(recipe.formula, source.names() if recipe.formula.has_dot else None)
    if not formula.left:
        raise RpylmError(f"The formula {formula} needs a response to the left of the ~.")
    if recipe.formula.has_dot:
        misreads.check_header(source.names())
    used = formula.simplified.variables
    usable: Any = recipe.usable or ()
    required = tuple(node for node in usable if node.text not in formula.variables)
    unused = [node for k, node in formula.variables.items() if k not in used] + list(required)
    computed = [node for node in unused if node.key not in source.labels]
    arguments = _row_arguments(recipe)
    learner = Learner(source, names, [*used.values(), *unused, *arguments])
    shapes = learner.shapes(list(used.values()), [*arguments, *computed])
    choice = shapes[recipe.subset.text] if isinstance(recipe.subset, Node) else None
    if choice is not None and getattr(choice, "kind", "") != "logical":
        raise RpylmError('With a Dask frame, subset must be a condition, such as subset="x > 0".')
    sorted_shapes = {k: v.sorted() if isinstance(v, Factor) else v for k, v in shapes.items()}
    texts = {k: v for k, v in shapes.items() if k in formula.predictors and used[k].kind != "call"}
    plain = replace(recipe, columns=None, usable=None, spare={})
    own_shapes = {label: sorted_shapes[label] for label in used}
    return Reading(plain, formula, learner.training, own_shapes, required), texts


def _first_pass(reading: Reading, table: pd.DataFrame) -> Census:
    return census_of(reading.frame(table), reading.spec.design)


def _with_used_levels(reading: Reading, counts: Mapping[str, np.ndarray]) -> dict[str, Variable]:
    shapes = dict(reading.shapes)
    for label, own in counts.items():
        factor = as_factor(shapes[label])
        present = replace(factor, codes=np.flatnonzero(own))
        if label in reading.formula.predictors:
            shapes[label] = building.tidy_factor(label, present, drop_unused=True)[:0]
        elif factor.kind != "logical":
            shapes[label] = present.with_levels(present.used_levels())[:0]
    return shapes


def partitioned_frame(recipe: Recipe, source: Partitions, names: Names) -> PartitionedFrame:
    """One pass counts the rows and reduces them. It is repeated if a level turns out unused."""
    reading, columns = _learnt(recipe, source, names)
    with quietly():  # numbers as text are refused before the pass
        _check_texts(columns, 2 * MOST_LEVELS)
    for label in reading.spec.factors:  # too few levels are refused before the pass
        factor = as_factor(reading.shapes[label])
        with quietly():
            building.tidy_factor(label, factor, drop_unused=False)
    census = source.total(partial(_first_pass, reading), reading.keys, "Fitting")
    if not (census and census.size):
        cause = "subset chose none" if recipe.subset is not None else "the data has none"
        cause = "every row has a missing value" if census and census.omitted else cause
        raise RpylmError(f"No rows are left to fit: {cause}.")
    _check_texts(columns, census.size + census.omitted)
    if not census.weighted:
        raise RpylmError("weights must not be all zero.")
    shapes = _with_used_levels(reading, census.level_counts)
    if any(len(as_factor(shapes[k]).levels) < len(n) for k, n in census.level_counts.items()):
        reading = replace(reading, shapes=shapes)
        with quietly():
            census = source.total(partial(_first_pass, reading), reading.keys, "Fitting") or census
    return PartitionedFrame(recipe, reading, census)
