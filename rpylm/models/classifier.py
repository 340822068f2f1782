"""Models whose response is a class. One needs only to give the classes' probabilities."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rpylm.core.model import Model
from rpylm.errors import RpylmError, examples, quietly, warn
from rpylm.formula.columns import from_python
from rpylm.formula.data import Column, Columns
from rpylm.formula.revising import as_newdata
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor, Matrix, as_factor, level_label
from rpylm.linalg.rows import ALL, Chosen


class _Categories(NamedTuple):
    dtype: pd.CategoricalDtype
    labels: Sequence[str]  # the level that each category is


def _values_of(levels: Sequence[str], column: Column) -> Column | None:
    """The value in a column that each level stands for. None unless it has them all."""
    distinct = pd.unique(column)
    factor = as_factor(from_python(distinct)).with_levels(levels)
    codes, firsts = np.unique(factor.codes, return_index=True)
    firsts = firsts[codes >= 0]
    return distinct[firsts] if len(firsts) == len(levels) else None


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """`argmax(axis=0)`, which is slow when there are few classes. A tie goes to the first."""
    best = probabilities.max(axis=0)
    chosen, is_later = np.zeros(len(best), np.int32), np.ones(len(best), bool)
    for each in probabilities[:-1]:
        is_later &= each < best
        chosen += is_later
    return chosen


class Classifier(Model):
    """A subclass starts its `_fit` with `_read_classes`, and defines `_probabilities`."""

    _response: Factor  # whose levels are the classes that have some weight; other rows have -1
    _predicts_numbers = False
    _qualifier = ", which predicts classes"
    _refused_verbs = ("plot_fit",)

    def _probabilities(self, points: Points) -> np.ndarray:
        """In a row for each class."""
        raise NotImplementedError

    @cached_property
    def _all_classes(self) -> Factor:
        frame, label = self._frame, self._frame.formula.response
        if isinstance(frame.response, Matrix):
            raise RpylmError(
                f"{self.call.function}() needs one column of classes as its response. For counts "
                "of each class, give a row for each class, and the counts as weights=."
            )
        response = frame.response
        if isinstance(response, Factor) and response.kind == "text":  # it declares no levels
            response = response.with_levels(response.used_levels())
        if isinstance(response, np.ndarray) and frame.formula.variables[label].kind == "name":
            column = self._source_column()  # as floats, dates and huge integers lost their names
            response = response if column is None else from_python(column[frame.positions])
        return as_factor(response)

    def _read_classes(self) -> None:
        given, label, weights = self._all_classes, self.spec.formula.response, self._weights()
        used = (given if weights is None else given[weights > 0]).used_levels()
        self._check_enough(used)
        if empty := [level for level in given.levels if level not in used]:
            warn(f"{label} has no rows of the class {examples(empty)}, so that is left out.")
        self._response = given.with_levels(used)

    def _check_enough(self, classes: Sequence[str]) -> None:
        if len(classes) < 2:
            raise RpylmError(
                f"{self.spec.formula.response} needs two or more classes, but has only "
                f"{examples(classes)}."
            )

    @property
    def lev(self) -> list[str]:
        """The names of the classes."""
        return list(self._response.levels)

    def _source_column(self) -> Column | None:
        """What the response is made from, if that is one column: `y` for `factor(y)` too."""
        frame = self._frame
        keys = frame.formula.variables[frame.formula.response].all_keys()
        columns = [column for name, column in frame.inputs(ALL).taken.items() if name in keys]
        return columns[0] if len(columns) == 1 and np.ndim(columns[0]) == 1 else None

    @cached_property
    def _categories(self) -> _Categories:
        """The classes as the data has them, so that predictions compare equal to the data."""
        classes, response, column = self._all_classes, self._frame.response, self._source_column()
        if classes.kind == "logical":
            return _Categories(pd.CategoricalDtype([False, True]), classes.levels)
        if isinstance(column, pd.Categorical):
            labels = list(map(level_label, column.categories.tolist()))
            if set(classes.levels) <= set(labels):
                return _Categories(column.dtype, labels)
        values: Any = list(classes.levels)
        for source in (column, None if isinstance(response, Factor) else response):
            if source is not None and (found := _values_of(classes.levels, source)) is not None:
                values = found
                break
        return _Categories(pd.CategoricalDtype(values, classes.kind == "ordered"), classes.levels)

    def _positions(self, levels: Sequence[str]) -> np.ndarray:
        """Of some classes, among `_categories`."""
        return np.array(list(map(self._categories.labels.index, levels)))

    def _values(self, levels: Sequence[str]) -> np.ndarray:
        return self._categories.dtype.categories.to_numpy()[self._positions(levels)]

    def _class_series(self, points: Points, probabilities: np.ndarray) -> Any:
        """The likeliest class of each row, missing where its probabilities are.

        Rows that came without labels give a Categorical, lest pandas line them up wrongly.
        """
        chosen = self._positions(self.lev).take(likeliest(probabilities))
        codes = points.label(np.where(np.isnan(probabilities[0]), np.nan, chosen))
        known = np.fmax(np.asarray(codes), -1).astype(int)  # pandas has -1 for missing
        classes = pd.Categorical.from_codes(known, dtype=self._categories.dtype)
        return classes if points.index is None else pd.Series(classes, codes.index)

    def _observed(self) -> np.ndarray:
        return self._values(self._all_classes.levels)[self._all_classes.codes]

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        return self._classes_from(self, newdata)

    def _predict_with(self, part: Self, rows: Chosen) -> np.ndarray:
        if not set(part.lev) <= set(self.lev):
            raise RpylmError(
                f"The classes of {self.spec.formula.response} change with the rows, so folds "
                "can't be compared. Make them a column of the data first."
            )
        with quietly():
            return self._classes_from(part, as_newdata(self._frame, rows))

    def _classes_from(self, fit: Self, newdata: Columns | None) -> np.ndarray:
        """The predictions of this fit, or of a refit that may lack some of its classes."""
        chosen = likeliest(fit._probabilities(fit._points(newdata)))
        return self._values(fit.lev)[chosen][None]

    def _losses(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return 1.0 * (observed != predicted)
