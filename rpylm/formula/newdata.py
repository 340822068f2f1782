"""Evaluates a fitted formula's variables on new data, with what was learnt in training."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples, quietly
from rpylm.formula.columns import from_python
from rpylm.formula.data import Columns, as_frame
from rpylm.formula.evaluation import Evaluator, Training
from rpylm.formula.frame import ModelFrame
from rpylm.formula.misreads import unknown_name
from rpylm.formula.scope import NOT_FOUND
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
            training, opaque=set(), single=set(), levels={}, times={}, units=dict(training.units)
        )
        self.trained, self.new, self.columns_read = training, columns, 0

    def column(self, name: str) -> Any:
        if name not in self.trained.per_row:
            return NOT_FOUND
        self.columns_read += 1
        wanted, old = self.trained.per_row[name], self.trained.outside.get(name)
        value = self.new.get(name if name in self.new.names() else wanted)
        if isinstance(old, pd.DataFrame) and (value is None or isinstance(value, pd.DataFrame)):
            table = as_frame(self.new.source)[0] if value is None else value
            value = table[old.columns] if old.columns.isin(table.columns).all() else None
        if value is None:
            raise unknown_name(wanted, self.new.names(), "newdata")
        return value

    def lookup(self, name: str, keep: bool = True) -> Any:
        owner = name.rpartition(".")[0]
        if name not in self.trained.per_row and owner in self.trained.per_row:
            self.column(owner)  # so that a missing column is reported under its own name
        return super().lookup(name, keep)

    def keep(self, key: str, value: Any, column: str) -> Any:
        return value

    def field(self, node: Node, name: str) -> Any:
        return self.lookup(node.text)

    def raw(self, node: Node) -> Any:
        frozen = self.trained.frozen.get(node.text, NOT_FOUND)
        return super().raw(node) if frozen is NOT_FOUND else frozen

    def remember(self, node: Node, value: Any) -> Any:
        return value

    def without_zone(self, times: pd.DatetimeIndex, key: str) -> np.ndarray:
        if key not in self.trained.zones:
            raise RpylmError(
                f"{key} has a time zone in newdata, but had none in the fitted data. "
                "Remove it with .dt.tz_localize(None)."
            )
        return super().without_zone(times, key)

    def convert(self, value: Any, key: str) -> Any:
        if key in self.trained.zones and value.dtype.kind == "M":
            value = self.without_zone(pd.DatetimeIndex(value), key)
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


def _agree(first: Variable, second: Variable) -> bool:
    one, two = _plain(first), _plain(second)
    if one.shape != two.shape or (one.dtype.kind == "f") != (two.dtype.kind == "f"):
        return False
    if one.dtype.kind != "f":
        return bool((one == two).all())
    return np.allclose(one, two, 1e-9, 1e-12 * np.nan_to_num(abs(two)).max(), equal_nan=True)


def _gives(training: Training, node: Node, inputs: dict[str, Any], expected: Variable) -> bool:
    """Whether the variable has these values when it is evaluated on these inputs alone."""
    try:
        with quietly():
            return _agree(NewDataEvaluator(training, Columns(inputs)).variable(node), expected)
    except RpylmError:
        return False


def _with_gaps(inputs: dict[str, Any]) -> np.ndarray:
    gaps = [pd.DataFrame(value).isna().to_numpy().any(axis=1) for value in inputs.values()]
    return np.flatnonzero(np.any(gaps, axis=0))


def _telling_groups(frame: ModelFrame, value: Variable) -> list[np.ndarray]:
    """Small groups of fitted rows: of all sizes of the value, extreme, incomplete and alone."""
    sizes = value.codes if isinstance(value, Factor) else np.atleast_2d(numeric(value).T)[-1]
    step = max(1, len(sizes) // 2000)
    distinct = np.unique(sizes[::step], return_index=True)[1] * step
    spread = distinct[:: max(1, len(distinct) // 40)]
    incomplete = _with_gaps(frame.inputs(frame.rows))[:20]
    groups = [spread[::-1], np.array([sizes.argmin()]), np.array([sizes.argmax()]), incomplete]
    return [group for group in groups if len(group)]


def _stands_alone(frame: ModelFrame, node: Node) -> bool:
    """Whether fitted rows, in small groups, still get the values that they got all together."""
    if (value := frame.variables.get(node.text)) is None:  # an offset= expression
        with quietly():
            inputs = Columns(frame.inputs(slice(None)))
            value = NewDataEvaluator(frame.training, inputs).variable(node)[frame.rows]
    for group in _telling_groups(frame, value):
        inputs = frame.inputs(frame.rows[group])
        for name, column in inputs.items():
            if hasattr(column, "cat"):  # new data may well lack some categories, so these do too
                inputs[name] = column.cat.remove_unused_categories()
        if not _gives(frame.training, node, inputs, value[group]):
            return False
    return True


def check_functions_unchanged(frame: ModelFrame, labels: Iterable[str]) -> None:
    """A Python function may read variables that have changed since the fit."""
    for label in frame.training.opaque.intersection(labels, frame.variables):
        with quietly():
            evaluator = Evaluator(frame.recipe.columns, [frame.training.outside])
            again = evaluator.variable(frame.formula.variables[label])[frame.rows]
        if not _agree(again, frame.variables[label]):
            raise RpylmError(
                f"{label} no longer has the values that it had in the fit. Pass what a function "
                "depends on as its arguments, as in hinge(x, knot), or fit again."
            )


def _depends_on_other_rows(node: Node) -> RpylmError:
    return RpylmError(
        f"{node.text} depends on other rows, so its value for new data isn't defined. "
        "Compute it as a column before fitting, or use scale(), poly() or subset=."
    )


class NewFrame:
    """The variables of a fitted model, evaluated on other data."""

    def __init__(
        self, frame: ModelFrame, newdata: Any, labels: Iterable[str] | None = None
    ) -> None:
        columns = newdata if isinstance(newdata, Columns) else Columns(newdata, "newdata")
        self.index, self._frame = columns.index, frame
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
        if node.text in frame.training.opaque and not _stands_alone(frame, node):
            frame.check_unchanged()
            check_functions_unchanged(frame, [node.text])
            raise _depends_on_other_rows(node)
        value = self._evaluator.variable(node)
        if self._evaluator.columns_read == read_before or len(value) != len(self.index):
            raise RpylmError(
                f"{node.text} can't be taken from newdata. Fit with it as a column of data=."
            )
        if node.text in frame.training.opaque:  # it may fill gaps, which the fit never had
            inputs = self._evaluator.new.taken
            if len(gaps := _with_gaps(inputs)):
                alone = {name: column.take(gaps, axis=0) for name, column in inputs.items()}
                if not _gives(frame.training, node, alone, value[gaps]):
                    raise _depends_on_other_rows(node)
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
