"""Models whose response is a class. One needs only to give the classes' probabilities."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.core.model import Model
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.data import Columns
from rpylm.formula.spec import Points
from rpylm.formula.values import Factor, Matrix, as_factor


class Classifier(Model):
    """A subclass starts its `_fit` with `_read_classes`, and defines `_probabilities`."""

    _response: Factor  # whose levels are the classes that have some weight; other rows have -1

    def _probabilities(self, points: Points) -> np.ndarray:
        """In a row for each class."""
        raise NotImplementedError

    @cached_property
    def _all_classes(self) -> Factor:
        frame = self._frame
        if isinstance(frame.response, Matrix):
            raise RpylmError(
                f"{self.call.function}() needs one column of classes as its response. For counts "
                "of each class, give a row for each class, and the counts as weights=."
            )
        return as_factor(frame.response).sorted()

    def _read_classes(self) -> None:
        given, label, weights = self._all_classes, self.spec.formula.response, self._weights()
        used = (given if weights is None else given[weights > 0]).used_levels()
        if len(used) < 2:
            raise RpylmError(f"{label} needs two or more classes, but has only {examples(used)}.")
        if empty := [level for level in given.levels if level not in used]:
            warn(f"{label} has no rows of the class {examples(empty)}, so that is left out.")
        self._response = given.with_levels(used)

    @property
    def lev(self) -> list[str]:
        """The names of the classes."""
        return list(self._response.levels)

    @cached_property
    def _categories(self) -> pd.Index:
        """All the classes as the data has them, so that predictions compare equal to the data."""
        response = self._frame.response
        if not isinstance(response, Factor):
            return pd.Index(np.unique(response))
        if response.kind == "logical":
            return pd.Index([False, True])
        columns = self._frame.recipe.columns
        column = columns.get(self.spec.formula.response) if columns else None
        if isinstance(column, pd.Categorical) and len(column.categories) == len(response.levels):
            return column.categories
        return pd.Index(self._all_classes.levels)

    def _likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """Positions among `_categories`. A tie goes to the first."""
        levels = self._all_classes.levels
        return np.array([levels.index(each) for each in self.lev])[probabilities.argmax(axis=0)]

    def _class_series(self, points: Points, probabilities: np.ndarray) -> pd.Series:
        """The likeliest class of each row, missing where its probabilities are."""
        codes = np.where(np.isnan(probabilities[0]), np.nan, self._likeliest(probabilities))
        labelled = pd.Series(points.label(codes))
        is_ordered = self._all_classes.kind == "ordered"
        classes = pd.Categorical.from_codes(
            labelled.fillna(-1).astype(int), self._categories, is_ordered
        )
        return pd.Series(classes, labelled.index)

    def _observed(self) -> np.ndarray:
        return np.array(self._categories.tolist())[self._all_classes.codes]

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        points = self.spec.points(newdata) if newdata else self._frame.points()
        chosen = self._likeliest(self._probabilities(points))
        return np.array(self._categories.tolist())[chosen][None]

    def _losses(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return 1.0 * (observed != predicted)
