"""Evaluates a fitted formula's variables on new data, with what was learnt in training."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python
from rpylm.formula.evaluation import Evaluator, Training
from rpylm.formula.frame import ModelFrame
from rpylm.formula.misreads import unknown_name
from rpylm.formula.scope import NOT_FOUND, Columns
from rpylm.formula.syntax import Node
from rpylm.formula.values import (
    Factor,
    Matrix,
    Variable,
    as_factor,
    is_missing,
    is_temporal,
    numeric,
)


class NewDataEvaluator(Evaluator):
    """Takes whatever varied by row from the new data, and everything else from training."""

    def __init__(self, training: Training, columns: Columns) -> None:
        super().__init__(columns, [training.outside])
        # Evaluation adds entries as it goes; those must not reach the fit.
        self.training = replace(
            training, opaque=set(), levels={}, times={}, zones=dict(training.zones)
        )
        self.trained, self.new, self.columns_read = training, columns, 0

    def column(self, name: str, bare: bool = False) -> Any:
        if name not in self.trained.per_row:
            return NOT_FOUND
        self.columns_read += 1
        wanted = self.trained.per_row[name]
        old = self.trained.outside.get(name)
        for candidate in (name, wanted):
            if (value := self.new.get(candidate, bare)) is not NOT_FOUND:
                break
        else:
            if not (
                isinstance(old, pd.DataFrame) and old.columns.isin(self.new.frame.columns).all()
            ):
                raise unknown_name(wanted, self.new.names(), "newdata")
            value = self.new.frame
        return (
            value[old.columns]
            if isinstance(old, pd.DataFrame) and isinstance(value, pd.DataFrame)
            else value
        )

    def lookup(self, name: str, keep: bool = True) -> Any:
        owner = name.rpartition(".")[0]
        if name not in self.trained.per_row and owner in self.trained.per_row:
            self.column(owner)  # so that a missing column is reported under its own name
        return super().lookup(name, keep)

    def keep(self, key: str, value: Any, column: str) -> Any:
        return value

    def field(self, node: Node, name: str) -> Any:
        value = self.column(node.text)
        return self.trained.outside[node.text] if value is NOT_FOUND else value

    def raw(self, node: Node) -> Any:
        frozen = self.trained.frozen.get(node.text, NOT_FOUND)
        return super().raw(node) if frozen is NOT_FOUND else frozen

    def remember(self, node: Node, value: Any) -> Any:
        return value

    def convert(self, value: Any, key: str) -> Any:
        zone = self.trained.zones.get(key, (None,))[0]
        if zone and isinstance(value, pd.Series) and value.dtype.kind == "M":
            value = value.dt.tz_convert(zone) if value.dt.tz else value.dt.tz_localize(zone)
        converted = super().convert(value, key)
        if key in self.trained.levels:
            levels, kind = self.trained.levels[key]
            return replace(as_factor(converted).matched_to(levels, key), kind=kind)
        time_kind = converted.dtype.kind if is_temporal(converted) else None
        if time_kind != self.trained.times.get(key) and not is_missing(converted).all():
            raise RpylmError(
                f"{key} holds dates or durations in only one of the fitted data and newdata. "
                "Give it the same type in both, with pd.to_datetime or pd.to_timedelta."
            )
        return converted


def _conformed(value: Variable, trained: Variable, label: str) -> Variable:
    if isinstance(trained, Factor):
        if trained.kind == "logical" and isinstance(value, np.ndarray):
            value = from_python(pd.Series(value).map({0: False, 1: True}))
        return (value if isinstance(value, Factor) else as_factor(value)).matched_to(
            trained.levels, label
        )
    if isinstance(value, Factor):
        if value.kind != "logical":
            raise RpylmError(
                f"{label} was fitted as numbers, but newdata has text or categories "
                f"({examples(value.levels)}). Convert it with pd.to_numeric."
            )
        value = numeric(value)
    new_width, old_width = (
        len(v.suffixes) if isinstance(v, Matrix) else 1 for v in (value, trained)
    )
    if new_width != old_width:
        raise RpylmError(f"{label} had {old_width} columns, but has {new_width} in newdata.")
    return value


def _plain(value: Variable) -> Any:
    if isinstance(value, Factor):
        return value.lookup(value.levels, "")
    return value.values if isinstance(value, Matrix) else value


def _stands_alone(frame: ModelFrame, node: Node) -> bool:
    """Whether training rows give the same values in small groups as they gave all together."""

    def evaluate(rows: np.ndarray) -> Any:
        # New data may well lack some categories, so these rows do too.
        inputs = {
            name: value.cat.remove_unused_categories()
            if hasattr(value, "cat") and value.ndim == 1
            else value
            for name, value in frame.inputs(rows).items()
        }
        return _plain(NewDataEvaluator(frame.training, Columns(inputs)).variable(node))

    rows = np.arange(len(frame.data_index))
    spaced = rows[:: max(1, len(rows) // 40)]
    try:
        with warnings.catch_warnings(action="ignore"):
            whole = evaluate(rows)
            for part in (spaced[::-2], spaced[: len(spaced) // 3 + 1], rows[:1], rows[-1:]):
                got, expected = evaluate(part), whole[part]
                if got.shape != expected.shape or not (
                    np.allclose(got, expected, 1e-9, 0, equal_nan=True)
                    if got.dtype.kind == "f"
                    else (got == expected).all()
                ):
                    return False
    except RpylmError:
        return False
    return True


class NewFrame:
    """The variables of a fitted model, evaluated on other data."""

    def __init__(
        self, frame: ModelFrame, newdata: Any, labels: Iterable[str] | None = None
    ) -> None:
        columns = (
            newdata if isinstance(newdata, Columns) else Columns(newdata, "newdata", copy=False)
        )
        self.index, self._frame = columns.frame.index, frame
        self._evaluator = NewDataEvaluator(frame.training, columns)
        formula = frame.formula
        self.variables = {
            label: _conformed(
                self.evaluate(formula.variables[label]), frame.variables[label], label
            )
            for label in (formula.predictors if labels is None else labels)
        }
        self.missing = np.zeros(len(self.index), bool)
        for label, value in self.variables.items():
            self.missing |= is_missing(value)
            if not isinstance(value, Factor) and np.isinf(numeric(value)).any():
                raise RpylmError(f"{label} is infinite in some rows of newdata.")

    def evaluate(self, node: Node) -> Any:
        frame, read_before = self._frame, self._evaluator.columns_read
        if node.text in frame.training.opaque - frame.found_row_wise:
            if not _stands_alone(frame, node):
                raise RpylmError(
                    f"{node.text} depends on other rows, so its value for new data isn't defined. "
                    "Compute it as a column before fitting, or use scale(), poly() or subset=."
                )
            frame.found_row_wise.add(node.text)
        value = self._evaluator.variable(node)
        if self._evaluator.columns_read == read_before or len(value) != len(self.index):
            raise RpylmError(
                f"{node.text} can't be taken from newdata. Fit with it as a column of data=."
            )
        return value

    def evaluate_afresh(self, node: Node) -> Any:
        """An expression that was no part of the fit."""
        return Evaluator(self._evaluator.new, self._frame.recipe.namespaces).variable(node)

    def offset(self) -> Any:
        frame = self._frame
        nodes = [frame.formula.variables[label] for label in frame.formula.offsets]
        if isinstance(frame.recipe.offset, Node):
            nodes.append(frame.recipe.offset)
        elif frame.recipe.offset is not None:
            raise RpylmError(
                "The offset was given as an array, so newdata can't supply it. "
                'Fit with offset="name" or with offset(name) in the formula.'
            )
        return sum(map(self.evaluate, nodes))
