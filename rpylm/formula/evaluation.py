"""Evaluates a formula's variables on the training data, and records what new data will need."""

import builtins
import contextlib
import datetime
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, warn
from rpylm.formula.columns import (
    LABELLED,
    VECTORS,
    aligned,
    from_python,
    native,
    snapshot,
    to_python,
)
from rpylm.formula.data import Columns
from rpylm.formula.language.syntax import Node
from rpylm.formula.misreads import unknown_name
from rpylm.formula.names import NOT_FOUND, Names
from rpylm.formula.training import Training
from rpylm.formula.transforms import operators
from rpylm.formula.transforms.functions import (
    CONTRAST_WORDS,
    PYTHON_NAMES,
    TRANSFORMS,
    Transform,
    python_transform,
)
from rpylm.formula.transforms.subscripts import subscript
from rpylm.formula.values import Factor, Matrix, Variable, Widened, is_missing, is_temporal, numeric

_SIZED = (*VECTORS, Factor, Matrix)
_SETTINGS = (*VECTORS, dict, str, float, int, np.generic, datetime.date)
_BUILT_IN_TYPES = ("int", "float", "str", "bool", "object")  # as in x.astype(int)
_IN_PLACE_OF = {
    "Error": " Error() strata are for aov().",
    "diff": " For the change from the row before, write x.diff().",
    "lag": " For the value in the row before, write x.shift().",
}


class Evaluator:
    def __init__(self, columns: Columns | None, names: Names) -> None:
        self.columns, self.names = columns, names
        self.index = columns.index if columns else None
        self.training = Training()
        self.label = ""

    def variable(self, node: Node) -> Variable:
        """The value of one of the formula's variables. Any failure is reported under its name."""
        self.label = node.text
        invalid: list[object] = []
        try:
            if node.kind == "name":
                value = self.number(node)
            else:
                with np.errstate(all="ignore", invalid="call", call=lambda *a: invalid.append(a)):
                    value = self.number(node)
        except RpylmError as error:
            if str(error).startswith("it has"):
                raise RpylmError(node.text + str(error).removeprefix("it")) from None
            raise
        except Exception as error:
            raise RpylmError(f"Can't evaluate {node.text}: {error}.") from error
        if not isinstance(value, Variable):
            if node.kind == "name" and callable(value):
                raise self.unknown(node.value)
            raise RpylmError(
                f"{node.text} is a single {type(value).__name__}, not one value per row."
            )
        if isinstance(value, Widened):
            value = np.asarray(value)
        if isinstance(value, np.ndarray) and value.ndim > 1:
            value = from_python(value)
        if invalid and (count := is_missing(value).sum()):
            warn(
                f"NaNs were produced in {node.text}, as by the log or root of a negative number, "
                f"so it is missing in {count} rows. Shift the variable, or use subset=."
            )
        return value

    def finish(self, rows: int) -> tuple[Training, dict[str, Any]]:
        """With the number of rows known, set apart the caller's variables that vary by row."""

        def by_row(value: Any) -> bool:
            is_sized = isinstance(value, _SIZED) and getattr(value, "ndim", None) != 0
            return is_sized and len(value) == rows

        learnt = self.training
        given = {key: value for key, value in learnt.outside.items() if by_row(value)}
        learnt.outside = {key: value for key, value in learnt.outside.items() if key not in given}
        learnt.per_row = {key: c for key, c in learnt.per_row.items() if key not in learnt.outside}
        learnt.frozen = {text: v for text, v in learnt.frozen.items() if not by_row(v)}
        return learnt, given

    # Names

    def unknown(self, name: str) -> RpylmError:
        return self.columns.unknown(name) if self.columns else unknown_name(name, None)

    def column(self, name: str) -> Any:
        if not self.columns or (value := self.columns.get(name)) is None:
            return NOT_FOUND
        self.training.per_row[name] = name
        return value

    def keep(self, key: str, value: Any, column: str) -> Any:
        self.training.per_row[key] = column
        if key not in self.training.outside:
            self.training.outside[key] = snapshot(value)
        return self.training.outside[key]

    def lookup(self, name: str, keep: bool = True) -> Any:
        if (value := self.column(name)) is not NOT_FOUND:
            return to_python(value, self.index, name)
        if (value := self.names.variable(name)) is not NOT_FOUND:
            if isinstance(value, Node):  # a name for one column of a design
                return self.value(self.training.outside.setdefault(name, value))
            return self.keep(name, value, name) if keep else value
        if name in PYTHON_NAMES:
            return PYTHON_NAMES[name]
        owner_name, _, attribute = name.rpartition(".")
        if owner_name:
            with contextlib.suppress(LookupError, AttributeError):
                return self.member(self.lookup(owner_name, keep=False), attribute, name)
        if name in _BUILT_IN_TYPES:
            return getattr(builtins, name)
        raise self.unknown(name) if keep else LookupError(f"no variable named {name!r} was found")

    def member(self, owner: Any, name: str, key: str) -> Any:
        """`owner.name`, which for a DataFrame is first of all a column."""
        if isinstance(owner, pd.DataFrame) and name in owner:
            return self.keep(key, owner[name], name)
        owner_name = key.rpartition(".")[0]
        is_from_data = self.columns and self.columns.get(key.partition(".")[0]) is not None
        if not (is_from_data or isinstance(owner, _SIZED)):
            value = getattr(owner, name)
            if isinstance(value, _SETTINGS):  # which may be changed after the fit
                return self.keep(key, value, name)
        if self.names.variable(owner_name) is owner:
            owner = self.keep(owner_name, owner, owner_name)
        if isinstance(owner, _SIZED):
            self.training.opaque.add(self.label)
        return _attribute(owner, name)

    def field(self, node: Node, name: str) -> Any:
        """`d$x` or `d["x"]`."""
        if self.columns and node.text in self.columns.taken:  # as in a fold
            return self.lookup(node.text)
        if (value := self.names.variable(node.text)) is NOT_FOUND:
            owner_node = node.children[0]
            if owner_node.kind == "name":
                owner = self.lookup(owner_node.value, keep=False)
            else:
                owner = self.raw(owner_node)
            if isinstance(owner, pd.DataFrame) and name not in owner:
                raise unknown_name(name, list(map(str, owner.columns)), owner_node.text)
            value = owner[name]
        return self.keep(node.text, value, name)

    # Values

    def in_row_order(self, value: Any, key: str) -> Any:
        if self.index is None:
            self.index = value.index
        elif len(value) == len(self.index):
            value = aligned(value, self.index, key)
        if isinstance(value, pd.DataFrame):
            self.training.tables[key] = value.columns.tolist()
        return native(value)

    def without_zone(self, times: pd.DatetimeIndex, key: str) -> np.ndarray:
        """Calendar days are local, while an instant is the same in every zone."""
        whole_days = times.tz_localize(None).dropna().is_normalized
        zone = self.training.zones.setdefault(key, (str(times.tz), whole_days))
        return _in_zone(times, *zone)

    def convert(self, value: Any, key: str) -> Any:
        if type(value) is np.ndarray and value.ndim == 1 and value.dtype == np.float64:
            return value  # as most columns are
        if isinstance(value, LABELLED):
            value = self.in_row_order(value, key)
        dtype = getattr(value, "dtype", None)
        if isinstance(dtype, pd.DatetimeTZDtype):
            value = self.without_zone(pd.DatetimeIndex(value), key)
        elif getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) < 8:
            self.training.single.add(key)
        converted = from_python(value)
        if isinstance(converted, Factor) and converted.kind in ("factor", "ordered"):
            self.training.levels.setdefault(key, (converted.levels, converted.kind))
        elif is_temporal(converted):
            self.training.times.setdefault(key, converted.dtype.kind)
        return converted

    def value(self, node: Node) -> Any:
        """The node as floats, dates, a factor or a matrix."""
        if node.kind == "name" and (column := self.column(node.value)) is not NOT_FOUND:
            return self.convert(column, node.value)
        raw = self.raw(node)
        if isinstance(raw, Factor | Matrix) or node.kind in ("chain", "unary", "group"):
            return raw
        return self.convert(raw, node.key)

    def as_number(self, value: Any, node: Node) -> Any:
        """Dates and durations count days if all are whole days, and seconds otherwise."""
        if not is_temporal(value):
            return value
        span = value - np.datetime64(0, "D") if value.dtype.kind == "M" else value
        days = span / np.timedelta64(1, "D")
        unit = self.training.units.setdefault(node.text, "s" if (days % 1 > 0).any() else "D")
        return days if unit == "D" else span / np.timedelta64(1, "s")

    def number(self, node: Node) -> Any:
        return self.as_number(self.value(node), node)

    def python(self, node: Node) -> Any:
        """The node as a Python function would want it."""
        value = self.raw(node)
        is_computed = node.kind in ("constant", "chain", "unary", "group")
        if is_computed and isinstance(value, float) and value.is_integer():
            return int(value)  # R's numbers are all floats, but Python's counts must not be
        return value if isinstance(value, LABELLED) else to_python(value, self.index)

    def raw(self, node: Node) -> Any:
        first = node.children[0] if node.children else node
        match node.kind:
            case "name":
                return self.lookup(node.value)
            case "constant":
                return node.value
            case "group":
                return self.value(first)
            case "unary":
                return operators.unary(node.value, self.number(first))
            case "chain":
                return self.chain(node)
            case "call":
                return self.remember(node, self.call(node))
            case "list":
                return (tuple if node.value else list)(map(self.item, node.children))
            case "dict":
                items = [self.item(child) for child in node.children]
                return dict(zip(items[::2], items[1::2]))
            case "field" if node.value[0] == "$":
                return self.field(node, node.value[1])
            case "field":
                owner = self.python(first)
                self.training.opaque.add(self.label)
                return self.remember(node, _attribute(owner, node.value[1]))
            case "index" if _names_a_column(node):
                return self.field(node, node.children[1].value)
            case "index":
                self.training.opaque.add(self.label)
                return self.remember(node, subscript(node, self.item))
        raise ValueError("a '.' stands for the other columns only as a term")

    def item(self, node: Node) -> Any:
        return self.raw(node) if node.kind == "name" else self.python(node)

    def remember(self, node: Node, value: Any) -> Any:
        if isinstance(value, (*_SIZED, float, int, np.generic, pd.Timestamp)):
            self.training.frozen[node.text] = value
        return value

    def chain(self, node: Node) -> Any:
        values = list(map(self.value, node.children))
        zones = [self.training.zones.get(child.key) for child in node.children]
        if zone := next(filter(None, zones), None):  # a single date is read in the column's zone
            for position, child in enumerate(node.children):
                is_date = isinstance(values[position], str | np.datetime64)
                if is_date and isinstance(date := self.raw(child), str | datetime.date):
                    values[position] = _in_zone(pd.DatetimeIndex([date]), *zone)[0]
        result = values[0]
        for mark, operand, right in zip(node.value, node.children[1:], values[1:]):
            if is_temporal(result) != is_temporal(right) and not isinstance(right, str):
                result = self.as_number(result, node.children[0])
                right = self.as_number(right, operand)
            result = operators.binary(mark, result, right)
        return result

    # Calls

    def transform(self, node: Node) -> Transform:
        """R's function of that name, unless the caller wrote one; else any Python callable."""
        if node.kind != "name":
            return python_transform(self.raw(node))
        name = node.value
        function = self.names.function(name, hides_rs=name in TRANSFORMS)
        if function is NOT_FOUND and "." in name and name not in TRANSFORMS:  # as cooks.distance
            function = self.names.function(name.replace(".", "_"), hides_rs=False)
        if function is not NOT_FOUND:
            return python_transform(self.training.outside.setdefault(name, function))
        if name in TRANSFORMS:
            return TRANSFORMS[name]
        if hasattr(builtins, name):
            return python_transform(getattr(builtins, name))
        if name not in PYTHON_NAMES and "." not in name:
            hint = _IN_PLACE_OF.get(name, "")
            raise RpylmError(f"{self.label}: no function named {name!r} was found.{hint}")
        return python_transform(self.lookup(name))

    def call(self, node: Node) -> Any:
        callee, *arguments = node.children
        transform = self.transform(callee)
        if not transform.is_row_wise:
            self.training.opaque.add(self.label)
        if transform is TRANSFORMS["cbind"]:
            return transform.function(*map(self.number, arguments), names=_column_names(node))
        positional, keywords = [], dict[str, Any]()
        for position, (keyword, argument) in enumerate(zip(node.value, arguments)):
            if transform is TRANSFORMS["C"] and (keyword or position) in (1, "contr", "contrast"):
                value = argument.text if argument.text in CONTRAST_WORDS else self.item(argument)
            else:
                value = self.argument(argument, transform)
            if keyword is None:
                positional.append(value)
            else:
                keywords[keyword.replace(".", "_")] = value
        if transform.learns:
            keywords["memory"] = self.training.memory.setdefault(node.text, {})
        if transform.refuses_gaps and positional and self.has_only_blank_gaps(positional[0]):
            keywords["na_rm"] = True
        result = transform.function(*positional, **keywords)
        if transform.function in (pd.cut, pd.qcut) and hasattr(result, "cat"):
            return result.cat.as_unordered()  # as from R's cut, whatever the labels
        return result

    def has_only_blank_gaps(self, value: Any) -> bool:
        """A wholly empty row of the data is no observation, so it doesn't count as missing."""
        gaps = is_missing(value)
        if not (self.columns and gaps.shape == (len(self.columns.index),) and gaps.any()):
            return False
        return self.columns.are_blank(gaps)

    def argument(self, node: Node, transform: Transform) -> Any:
        if transform.takes == "python":
            return _floating(self.python(node))
        value = self.value(node) if transform.takes == "dates" else self.number(node)
        return numeric(value) if transform.takes == "floats" else value


def _column_names(cbind: Node) -> list[str]:
    """A column takes its keyword, or else the name of its variable."""
    if "deparse.level" in cbind.value:
        raise TypeError("cbind has no deparse.level here")
    written = [node.text if node.kind == "name" else "" for node in cbind.children[1:]]
    return [keyword or name for keyword, name in zip(cbind.value, written)]


def _names_a_column(node: Node) -> bool:
    """True of `d["x"]`."""
    _, first, *others = node.children
    return not others and first.kind == "constant" and isinstance(first.value, str)


def _in_zone(times: pd.DatetimeIndex, zone: str, whole_days: bool) -> np.ndarray:
    """Times as a fitted column holds them. Those with no zone are in that column's."""
    local = times.tz_convert(zone) if times.tz else times.tz_localize(zone)
    return (local.tz_localize(None) if whole_days else local.tz_convert(None)).to_numpy()


def _floating(value: Any) -> Any:
    """Columns of integers as floats, so that no Python function overflows them."""
    if not isinstance(value, pd.Series | np.ndarray):
        return value
    if value.dtype.kind == "f" and not isinstance(value.dtype, np.dtype):  # nullable
        return value.astype(np.dtype(f"f{getattr(value.dtype, 'itemsize', 8)}"))
    if value.dtype.kind in "iu":
        floats: Any = value.astype(float)
        return value if (abs(floats) >= 2**53).any() else floats
    return value


def _attribute(owner: Any, name: str) -> Any:
    return getattr(owner if name in ("astype", "map") else _floating(owner), name)
