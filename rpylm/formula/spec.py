"""All that a model needs to build its design on any data. It holds no rows."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.columns import labelled
from rpylm.formula.data import Columns, Data, read_columns
from rpylm.formula.design import CodedTerm, Design, Part, code_terms
from rpylm.formula.language import syntax
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula, Term
from rpylm.formula.matrices import matching_columns
from rpylm.formula.newdata import NewDataEvaluator
from rpylm.formula.striping import design_rows
from rpylm.formula.training import Training
from rpylm.formula.transforms.contrasts import coding_for, default_contrast
from rpylm.formula.transforms.functions import TRANSFORMS
from rpylm.formula.values import Factor, Matrix, Variable, is_missing, is_sparse, numeric
from rpylm.linalg.rows import AfterOnes, MatrixRows, Rows
from rpylm.linalg.sparse_rows import sparse_design

ARRAY_OFFSET = syntax.name("(offset)")  # the column that holds such an offset in a refit
_SINGLE_PRECISION = float(np.finfo(np.float32).eps)
_Kind = tuple[str, tuple[str, ...], object]  # a label; for a factor, its levels and contrast


@dataclass
class Points:
    """Rows to predict. `index` is None if they came without labels."""

    rows: Rows
    offset: np.ndarray | float
    index: pd.Index | None
    missing: np.ndarray | None = None
    padding: np.ndarray | None = None  # which entries of `index` these rows are, if not all

    def linear_predictor(self, slopes: np.ndarray) -> np.ndarray:
        return self.completed(self.rows.times(slopes))

    def completed(self, values: np.ndarray) -> np.ndarray:
        """Add the offset to values of the linear predictor, and blank out incomplete rows."""
        values += self.offset
        if self.missing is not None:
            values[..., self.missing] = np.nan
        return values

    def label(self, values: np.ndarray, columns: Sequence[str] | None = None) -> Any:
        """A Series or DataFrame. Unlabelled rows stay so, lest pandas line them up wrongly."""
        if self.missing is not None and self.missing.any():
            values = values if values.dtype.kind == "f" else values.astype(object)
            values[self.missing] = np.nan
        return values if self.index is None else labelled(values, self.index, columns, self.padding)


def _factor_part(label: str, levels: tuple[str, ...], contrast: object) -> Part:
    coding = coding_for(contrast, levels)
    return Part(label, [label + end for end in coding.suffixes], levels, coding)


@lru_cache(maxsize=64)
def _usual_design(terms: tuple[Term, ...], intercept: bool, kinds: tuple[_Kind, ...]) -> Design:
    """Kept for loops, which fit one formula to many samples. It depends on no row."""
    factors = {label: _factor_part(label, levels, how) for label, levels, how in kinds if how}
    numbers = {label: Part(label, [label]) for label, _, how in kinds if not how}
    return Design(numbers | factors, code_terms(terms, factors, intercept), intercept)


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A model's terms, its factors' levels and codings, and what its transforms learnt."""

    formula: Formula
    shapes: Mapping[str, Variable]  # each variable, on no rows
    training: Training
    contrasts: Mapping[str, object]
    offset: Node | bool  # the `offset=` expression, or else whether an array was given
    from_matrix: str  # for predictors given as a matrix, new ones match by "name" or "position"

    @cached_property
    def factors(self) -> frozenset[str]:
        return frozenset(k for k in self.formula.predictors if isinstance(self.shapes[k], Factor))

    @cached_property
    def smooths(self) -> dict[str, dict[str, Any]]:
        """The settings of each `s` and `lo` in the model."""
        learnt, labels = self.training.memory.items(), self.formula.simplified.variables
        return {
            text: settings
            for text, settings in learnt
            if "smoother" in settings and any(text in label for label in labels)
        }

    @property
    def has_offset(self) -> bool:
        return bool(self.offset or self.formula.offsets)

    def refuse_smooths(self) -> None:
        if self.training.memory and self.smooths:
            raise RpylmError(
                f"{next(iter(self.smooths))} is a term for gam(). Use that, or ns(x, df) here."
            )

    def _part(self, label: str) -> Part:
        shape = self.shapes[label]
        if isinstance(shape, Factor):
            contrast = self.contrasts.get(label, default_contrast(shape))
            return _factor_part(label, shape.levels, contrast)
        names: Sequence[str] = [label]
        if isinstance(shape, Matrix) and self.from_matrix:
            names = shape.suffixes
        elif isinstance(shape, Matrix) and self.smooths.get(label, {}).get("degree") == 1:
            inputs = self.formula.variables[label].children[1 : 1 + len(shape.suffixes)]
            names = [label + node.text for node in inputs]  # those of lo(x, z)
        elif isinstance(shape, Matrix) and len(shape.suffixes) != 1:
            names = [label + end for end in shape.suffixes]
        is_single = self.formula.variables[label].key in self.training.single
        return Part(label, names, noise=_SINGLE_PRECISION if is_single else 0)

    def design_of(self, coded: Sequence[CodedTerm], intercept: bool) -> Design:
        labels = {label for term, _ in coded for label in term}
        return Design({label: self._part(label) for label in labels}, coded, intercept)

    def _usual_kinds(self) -> tuple[_Kind, ...] | None:
        """Those of the predictors, if each is a column of doubles or a factor coded by default."""
        if self.contrasts or self.training.single:
            return None
        kinds: list[_Kind] = []
        for label in self.formula.predictors:
            if isinstance(shape := self.shapes[label], np.ndarray):
                kinds.append((label, (), None))
            elif isinstance(shape, Factor) and shape.contrast is None:
                kinds.append((label, shape.levels, default_contrast(shape)))
            else:
                return None
        return tuple(kinds)

    @cached_property
    def design(self) -> Design:
        formula = self.formula
        if (kinds := self._usual_kinds()) is None:
            coded = code_terms(formula.terms, self.factors, formula.intercept)
            return self.design_of(coded, formula.intercept)
        design = copy.copy(_usual_design(formula.terms, formula.intercept, kinds))
        design.names = list(design.names)  # users are handed this list, and may edit it
        return design

    def predictor_design(self, takes_offset: bool = False) -> Design:
        """For methods that centre the predictors: the columns follow an intercept in any case."""
        if not self.formula.terms:
            raise RpylmError("This method needs at least one predictor.")
        if self.has_offset and not takes_offset:
            raise RpylmError("This method takes no offset. Subtract it from the response.")
        return self.design if self.formula.intercept else self.design_of(self.design.coded, True)

    def evaluate(self, data: Data | Columns, labels: Collection[str]) -> dict[str, Variable]:
        """Some of the variables on other data, with the levels and widths that they had."""
        columns = read_columns(data, "newdata")
        columns.expect(labels)
        evaluator = NewDataEvaluator(self.training, columns)
        return {k: evaluator.like(self.formula.variables[k], self.shapes[k]) for k in labels}

    def _offset_on(self, columns: Columns) -> np.ndarray | float:
        if self.offset is True:
            raise RpylmError(
                "The offset was given as an array, so newdata can't supply it. "
                'Fit with offset="name" or with offset(name) in the formula.'
            )
        nodes = [self.formula.variables[label] for label in self.formula.offsets]
        if isinstance(self.offset, Node):
            nodes.append(self.offset)
        total: np.ndarray | float = 0.0
        for node in nodes:
            value = NewDataEvaluator(self.training, columns).like(node, np.empty(0))
            total = total + numeric(value).ravel()
        return total

    def finds_offset_in(self, newdata: object) -> bool:
        """Whether the model's offset has a name, and new data has more than a design's columns."""
        return self.offset not in (True, ARRAY_OFFSET) and not self._is_design(newdata)

    def points(
        self,
        newdata: Data | Columns | np.ndarray,
        design: Design | None = None,
        with_offset: bool = True,
    ) -> Points:
        """The rows of new data. Given a `design` of some of the terms, they may be a matrix."""
        if design and not isinstance(newdata, Columns) and self._is_design(newdata):
            if with_offset and self.has_offset:
                raise RpylmError(
                    "The model has an offset, so newdata must be a DataFrame that has it."
                )
            return self._matrix_points(newdata, design)
        design = design or self.design
        columns = read_columns(newdata, "newdata")
        labels = dict.fromkeys(label for term in design.terms for label in term)
        variables = self.evaluate(columns, labels)
        size = len(columns.index)
        missing = np.zeros(size, bool)
        for label, value in variables.items():
            if not columns.is_known_finite(label, value):
                missing |= is_missing(value)
        rows = design_rows(design, variables, size)
        offset = self._offset_on(columns) if with_offset else 0.0
        return Points(rows, offset, columns.index, missing)

    def _is_design(self, newdata: object) -> bool:
        """Whether new data is already the columns of `model_matrix`, less the intercept."""
        if self.from_matrix or isinstance(newdata, np.ndarray) or is_sparse(newdata):
            return True
        names = self.design.predictor_names
        if not isinstance(newdata, pd.DataFrame) or newdata.shape[1] != len(names):
            return False
        given = newdata.columns.tolist()
        return given == names and not set(self.training.per_row.values()) <= set(given)

    def _matrix_points(self, newdata: object, design: Design) -> Points:
        whole = self.design
        names = whole.predictor_names
        values, index, missing = matching_columns(newdata, names, self.from_matrix != "position")
        if design.terms != whole.terms:
            terms = [whole.terms.index(term) + 1 for term in design.terms]
            values = values[:, np.isin(whole.assign[whole.assign > 0], terms)]
        if is_sparse(values):
            return Points(sparse_design(values, design.intercept), 0.0, index, missing)
        rows = AfterOnes(values.T) if design.intercept else MatrixRows(values.T, intercept=False)
        return Points(rows, 0.0, index, missing)

    def is_settled(self, by_column: bool = False) -> bool:
        """Whether any training rows would give the same span, or `by_column` the same columns."""
        training, formula = self.training, self.formula
        if training.opaque or any(not text.startswith("c(") for text in training.frozen):
            return False
        terms = set(map(frozenset, formula.terms))
        if formula.intercept:
            terms.add(frozenset())
        for text, learnt in training.memory.items():
            name = text.partition("(")[0]
            is_ours = name in TRANSFORMS and name not in training.outside
            learns = TRANSFORMS[name].learns if is_ours else "values"
            if learns == "levels" or not learnt:
                continue
            if by_column or learns == "values":
                return False
            # A change of basis leaves the span alone only if the terms below it are in the model.
            holders = [label for label in formula.variables if text in label]
            is_absorbed = all(term - {text} in terms for term in terms if text in term)
            if holders != [text] or text == formula.response or not is_absorbed:
                return False
        return True
