"""The model frame: a formula's variables, evaluated, on the rows that the fit will use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import ON_DASK, aligned, labelled, to_python
from rpylm.formula.data import Column, Columns
from rpylm.formula.design import Design
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.spec import ModelSpec, Points
from rpylm.formula.striping import design_rows
from rpylm.formula.training import Training
from rpylm.formula.transforms.contrasts import default_contrast
from rpylm.formula.values import Factor, Matrix, Variable, as_factor, is_sparse, numeric_response
from rpylm.linalg.rows import Chosen, Rows
from rpylm.linalg.triangle import Triangle

_NO_ROWS = np.empty(0, int)


def needs_rows() -> RpylmError:
    return RpylmError(f"The fit is to a Dask frame, and this needs every row in memory. {ON_DASK}")


def same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or np.array_equal(first, second)


def _spans_same(small: Variable, large: Variable) -> bool:
    if isinstance(small, Factor) and isinstance(large, Factor):
        spans_all_levels = isinstance(default_contrast(large), str)  # a matrix might not
        return spans_all_levels and same(small.codes, large.codes)
    if isinstance(small, Matrix) and isinstance(large, Matrix):
        return same(small.values, large.values)
    return isinstance(small, np.ndarray) and isinstance(large, np.ndarray) and same(small, large)


class NotHeld:
    """A field with a value for each row, in a class that is for partitioned data."""

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise needs_rows()


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments that say what to fit. Row arguments are expressions or private copies."""

    formula: Formula
    columns: Columns | None = None
    subset: object = None
    weights: object = None
    offset: object = None
    na_action: str = "omit"
    contrasts: Mapping[str, object] = field(default_factory=dict)
    from_matrix: str = ""  # see ModelSpec
    usable: np.ndarray | None = None  # the other rows of the data count as incomplete
    spare: dict[str, object] = field(default_factory=dict)  # what a later change may name
    local_ids: dict[str, int] = field(default_factory=dict)  # see Caller. Never stored

    def expressions(self) -> list[Node]:
        """The row arguments that were given as text."""
        return [each for each in (self.subset, self.weights, self.offset) if isinstance(each, Node)]


@dataclass(eq=False)
class ModelFrame:
    recipe: Recipe
    formula: Formula  # with any dot expanded
    training: Training
    given: dict[str, Any]  # the caller's variables that have a value for each row
    variables: dict[str, Variable]
    weights: np.ndarray | None
    offset: np.ndarray | None
    data_index: pd.Index
    selected: np.ndarray | None  # positions that `subset` chose
    complete: np.ndarray | None  # which of those rows have no missing value
    size: int
    is_partitioned = False

    @cached_property
    def spec(self) -> ModelSpec:
        recipe = self.recipe
        shapes = {label: value[_NO_ROWS] for label, value in self.variables.items()}
        offset = recipe.offset if isinstance(recipe.offset, Node) else recipe.offset is not None
        return ModelSpec(
            self.formula, shapes, self.training, recipe.contrasts, offset, recipe.from_matrix
        )

    @property
    def response(self) -> Variable:
        if not self.formula.left:
            raise RpylmError(f"The formula {self.formula} needs a response to the left of the ~.")
        return self.variables[self.formula.response]

    def numeric_response(self) -> np.ndarray:
        return numeric_response(self.response, self.formula.response)

    def response_varies(self) -> bool:
        return bool(np.ptp(self.numeric_response()))

    def level_counts(self, label: str) -> np.ndarray:
        factor = as_factor(self.variables[label])
        return np.bincount(factor.codes, minlength=len(factor.levels))

    @property
    def nobs(self) -> int:
        """The rows whose weight isn't zero."""
        return self.size if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def omitted(self) -> int:
        return 0 if self.complete is None else len(self.complete) - self.size

    def omitted_note(self) -> str:
        count = self.omitted
        noun = "observation" if count == 1 else "observations"
        return f"{count} {noun} deleted due to missingness" if count else ""

    def omitted_lines(self, indent: str = "  ") -> list[str]:
        """That note in brackets, if there is one."""
        return [f"{indent}({self.omitted_note()})"] if self.omitted else []

    @cached_property
    def positions(self) -> np.ndarray:
        """Where in the data the rows used are."""
        rows = np.arange(len(self.data_index)) if self.selected is None else self.selected
        return rows if self.complete is None else rows[self.complete]

    @cached_property
    def index(self) -> pd.Index:
        is_whole = self.selected is None and self.complete is None
        return self.data_index if is_whole else self.data_index[self.positions]

    def usable(self) -> np.ndarray | None:
        """For a recipe that must keep out the rows that this frame found incomplete."""
        if self.complete is None:
            return None
        usable = np.ones(len(self.data_index), bool)
        usable[~self.complete if self.selected is None else self.selected[~self.complete]] = False
        return usable

    def less_offset(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else values - self.offset

    def plus_offset(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else values + self.offset

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(self.size) if self.weights is None else self.weights

    def check_unchanged(self) -> None:
        if self.recipe.columns:
            self.recipe.columns.check_unchanged()

    def reopened(self, wanted: set[str]) -> Columns | None:
        """The data for another fit, in which the names `wanted` mean what it holds now."""
        return self.recipe.columns and self.recipe.columns.reopened(wanted)

    def chose_other_rows(self, other: "ModelFrame") -> bool:
        """Of the same data."""
        return self.data_index.equals(other.data_index) and not self.index.equals(other.index)

    def has_same_predictors(self, other: "ModelFrame") -> bool:
        """Whether each of these, and the offset, spans the same columns in the other frame."""
        pairs = ((self.variables[k], other.variables[k]) for k in self.formula.predictors)
        return same(self.offset, other.offset) and all(_spans_same(*pair) for pair in pairs)

    def check_same_values(self, other: "ModelFrame") -> None:
        """For a frame made from this one, if its variables had to be read again."""

    def close(self) -> None:
        """The fit is made, so the user may now change the data."""
        if self.recipe.columns:
            self.recipe.columns.is_open = False

    def rows(self, design: Design | None = None) -> Rows:
        check = self.recipe.columns.check_unchanged if self.recipe.columns else None
        return design_rows(design or self.spec.design, self.variables, self.size, check)

    def all_rows(self) -> Rows:
        """For what must not be worked out from one partition's."""
        return self.rows()

    def triangle(self, design: Design | None = None) -> Triangle:
        """For least squares."""
        return self.rows(design).triangle(self.less_offset(self.numeric_response()), self.weights)

    def _padded(self) -> tuple[pd.Index, np.ndarray | None]:
        """`na_action="exclude"` shows the incomplete rows too, as NaN."""
        if self.recipe.na_action != "exclude" or self.complete is None:
            return self.index, None
        index = self.data_index if self.selected is None else self.data_index[self.selected]
        return index, self.complete

    def points(self, design: Design | None = None) -> Points:
        """The fitted rows, as rows to predict."""
        index, padding = self._padded()
        offset = 0.0 if self.offset is None else self.offset
        return Points(self.rows(design), offset, index, padding=padding)

    def by_row(
        self,
        values: np.ndarray,
        columns: Sequence[str] | None = None,
        keep: np.ndarray | None = None,
    ) -> Any:
        """Per-row results as a Series or DataFrame, on all the rows or those to `keep`."""
        index, padding = self._padded()
        result = labelled(values, index, columns, padding)
        if keep is not None and padding is not None:
            shown = np.ones(len(padding), bool)  # the incomplete rows stay
            shown[padding] = keep
            return result[shown]
        return result if keep is None else result[keep]

    def on_rows(self, values: Any, name: str) -> Any:
        """Values for the rows used: by label, or from one for each row of the data."""
        if isinstance(values, pd.Series | pd.DataFrame):
            is_whole = values.index.equals(self.data_index)
            return values.iloc[self.positions] if is_whole else aligned(values, self.index, name)
        is_whole = len(values) == len(self.data_index) != self.size
        return np.asarray(values)[self.positions] if is_whole else values

    def table(self) -> pd.DataFrame:
        self.check_unchanged()
        columns: dict[str, object] = {}
        for label, value in self.variables.items():
            if isinstance(value, Matrix):
                held: Any = value.values
                numbers = held.toarray() if is_sparse(held) else held
                columns |= {label + end: each for end, each in zip(value.suffixes, numbers.T)}
            else:
                columns[label] = to_python(value)
        return pd.DataFrame(columns, self.index.view(), copy=True)

    def table_with_arguments(self) -> pd.DataFrame:
        """R's model frame, which has a column for the weights and offset arguments."""
        table = self.table()
        if self.weights is not None:
            table["(weights)"] = self.weights.copy()
        if self.recipe.offset is not None:
            written = table[list(self.formula.offsets)].sum(axis=1).to_numpy()
            table["(offset)"] = self.offset - written
        return table

    @cached_property
    def _inputs(self) -> dict[str, Column]:
        inputs = {}
        for name in self.training.per_row:
            if name in self.given:
                value = self.given[name]
                if isinstance(value, pd.Series | pd.DataFrame):
                    value = aligned(value, self.data_index, name)
                inputs[name] = value if np.ndim(value) > 1 else pd.Series(value).array
            elif self.recipe.columns:
                inputs[name] = self.recipe.columns.taken[name]
        return inputs

    def inputs(self, positions: Chosen) -> Columns:
        """What the formula read, column or caller's variable, at these positions of the data."""
        return Columns(self._inputs, self.data_index).take(positions)

    def with_formula(self, formula: Formula) -> "ModelFrame":
        """The same rows, for a model made from some of these variables."""
        variables = {k: self.variables[k] for k in formula.variables if k in self.variables}
        recipe = replace(self.recipe, formula=formula, usable=None)
        return replace(self, recipe=recipe, formula=formula, variables=variables)
