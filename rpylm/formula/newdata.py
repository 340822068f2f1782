"""Evaluates a fitted formula's variables on new data, with what was learnt in training."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples, quietly
from rpylm.formula.columns import from_python
from rpylm.formula.data import Columns, as_frame
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language.syntax import Node
from rpylm.formula.names import NOT_FOUND, Known
from rpylm.formula.training import Training
from rpylm.formula.values import (
    Factor,
    Matrix,
    Variable,
    as_factor,
    entries,
    is_missing,
    is_temporal,
    numeric,
)


class NewDataEvaluator(Evaluator):
    """Takes whatever varied by row from the new data, and everything else from training."""

    def __init__(self, training: Training, columns: Columns) -> None:
        super().__init__(columns, Known(training.outside))
        # Evaluation adds entries as it goes; those must not reach the fit.
        self.training = replace(
            training,
            opaque=set(),
            single=set(),
            levels={},
            times={},
            tables={},
            units=dict(training.units),
        )
        self.trained, self.new = training, columns
        self.columns_read = 0

    def column(self, name: str) -> Any:
        if name not in self.trained.per_row:
            return NOT_FOUND
        self.columns_read += 1
        wanted = self.trained.per_row[name]
        table_names = self.trained.tables.get(name)
        if (value := self.new.get(name)) is None:
            value = self.new.get(wanted)
        if table_names and (value is None or isinstance(value, pd.DataFrame)):
            table = as_frame(self.new.source)[0] if value is None else value
            value = table[table_names] if set(table_names) <= set(table.columns) else None
        if value is None:
            raise self.new.unknown(wanted, "newdata")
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

    def like(self, node: Node, shape: Variable) -> Variable:
        """A variable, with the levels or the width that it had in training."""
        read_before = self.columns_read
        value = self.variable(node)
        if self.columns_read == read_before or len(value) != len(self.new.index):
            raise RpylmError(
                f"{node.text} can't be taken from newdata. Fit with it as a column of data=."
            )
        if node.text in self.trained.opaque:
            # It may fill gaps from other rows, which complete training data wouldn't have shown.
            gaps = self.new.gaps()
            if gaps.any() and not evaluates_to(
                value[gaps], node, self.trained, self.new.take(gaps)
            ):
                raise depends_on_other_rows(node)
        is_safe = isinstance(value, Factor) or self.new.is_known_finite(node.text, value)
        if not is_safe and np.isinf(entries(numeric(value))).any():
            raise RpylmError(f"{node.text} is infinite in some rows of newdata.")
        return _conformed(value, shape, node.text)


def _width(value: Variable) -> int:
    return len(value.suffixes) if isinstance(value, Matrix) else 1


def _conformed(value: Variable, trained: Variable, label: str) -> Variable:
    if isinstance(trained, Factor):
        if trained.kind == "logical" and isinstance(value, np.ndarray):
            value = from_python(pd.Series(value).map({0: False, 1: True}))
        factor = value if isinstance(value, Factor) else as_factor(value)
        return factor.matched_to(trained.levels, label)
    if isinstance(value, Factor):
        if value.kind != "logical":
            raise RpylmError(
                f"{label} was fitted as numbers, but newdata has text or categories "
                f"({examples(value.levels)}). Convert it with pd.to_numeric."
            )
        value = numeric(value)
    new_width, old_width = _width(value), _width(trained)
    if new_width != old_width:
        raise RpylmError(f"{label} had {old_width} columns, but has {new_width} in newdata.")
    return value


def _plain(value: Variable) -> np.ndarray:
    return value.lookup(value.levels, "") if isinstance(value, Factor) else numeric(value)


def agree(first: Variable, second: Variable) -> bool:
    one, two = _plain(first), _plain(second)
    if one.shape != two.shape or (one.dtype.kind == "f") != (two.dtype.kind == "f"):
        return False
    if one.dtype.kind != "f":
        return bool((one == two).all())
    return np.allclose(one, two, 1e-9, 1e-12 * np.nan_to_num(abs(two)).max(), equal_nan=True)


def evaluates_to(expected: Variable, node: Node, training: Training, inputs: Columns) -> bool:
    """Whether a variable has these values when it is evaluated on these inputs alone."""
    try:
        with quietly():
            return agree(NewDataEvaluator(training, inputs).variable(node), expected)
    except RpylmError:
        return False


def depends_on_other_rows(node: Node) -> RpylmError:
    return RpylmError(
        f"{node.text} depends on other rows, so its value for new data isn't defined. "
        "Compute it as a column before fitting, or use scale(), poly() or subset=."
    )
