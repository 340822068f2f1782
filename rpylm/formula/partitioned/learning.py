"""Learns levels, means, knots and the like from all the partitions, before any is fitted.

Expressions are learnt from the inside out. Each pass serves all that are ready, and reads only
their columns. A formula of plain numbers needs no pass here.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, quietly
from rpylm.formula.data import UserColumns
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language.syntax import Node
from rpylm.formula.names import NOT_FOUND, Known, Names
from rpylm.formula.partitioned import digests
from rpylm.formula.partitioned.column_types import typed_columns
from rpylm.formula.partitioned.source import Partitions, added
from rpylm.formula.training import Training
from rpylm.formula.transforms.bases import Moments, orthogonal_powers
from rpylm.formula.transforms.functions import TRANSFORMS, Transform
from rpylm.formula.transforms.subscripts import subscript
from rpylm.formula.values import Factor, Variable, as_factor, numeric

_SUMMARIES: dict[str, Callable[[Moments], Any]] = {
    "mean": lambda moments: moments.mean,
    "sum": lambda moments: moments.mean * moments.size,
    "var": lambda moments: moments.squares / (moments.size - 1),
    "sd": lambda moments: math.sqrt(moments.squares / (moments.size - 1)),
}
_FROM_MOMENTS = (*_SUMMARIES, "scale", "center", "standardize", "poly")
_FROM_EXTREMES = ("min", "max", "range", "cut", "bs", "ns")
_FROM_CODES = ("as.numeric", "as.double", "as.integer")
_FROM_ALL_ROWS = ("median", "quantile", "length", "seq", "c", "cr", "cc", "te")
_POOLING = ("%in%", "in", "not in", "%*%", "@")


class TaughtEvaluator(Evaluator):
    """Evaluates on some of the rows, with what was learnt from all of them."""

    def __init__(self, table: pd.DataFrame, training: Training, names: Names | None = None) -> None:
        """It adds to `training` only if it is given `names` to look up."""
        super().__init__(UserColumns(table), names or Known(training.outside))
        self.training = training if names else training.copy()

    def raw(self, node: Node) -> Any:
        if node.kind == "index" and node.children[1].kind == "blank":  # which takes every row
            return subscript(node, self.item)
        frozen = self.training.frozen.get(node.text, NOT_FOUND)
        return super().raw(node) if frozen is NOT_FOUND else frozen

    def remember(self, node: Node, value: Any) -> Any:
        return value

    def transform(self, node: Node) -> Transform:
        """Only R's functions can be taught, and a ufunc such as `np.vecdot` pools its rows."""
        found = super().transform(node)
        is_untaught = found.learns and found is not TRANSFORMS.get(node.text)
        pools = isinstance(found.function, np.ufunc) and found.function.signature
        return replace(found, is_row_wise=False) if is_untaught or pools else found

    def convert(self, value: Any, key: str) -> Any:
        converted = super().convert(value, key)
        if key not in self.training.levels:
            return converted
        levels, kind = self.training.levels[key]
        return replace(as_factor(converted).matched_to(levels, key), kind=kind)


class _Lesson(NamedTuple):
    """`node` is to learn from the values of its `inputs`, by a digest of this `kind`."""

    kind: str  # "times", "distinct", "extremes" or "moments"
    node: Node
    inputs: tuple[Node, ...]
    degree: int = 1


def _function_of(node: Node) -> str:
    return node.children[0].text if node.kind == "call" else ""


def _parts(node: Node, meaning_of: Callable[[str], object]) -> tuple[Node, ...]:
    """What its value is computed from. A name may stand for one column of a design."""
    if node.kind == "name":
        meaning = meaning_of(node.value)
        return (meaning,) if isinstance(meaning, Node) else ()
    return node.children[1:] if _function_of(node) in TRANSFORMS else node.children


def keys_read(nodes: Iterable[Node], meaning_of: Callable[[str], object]) -> set[str]:
    """Among them are the names of all the columns that these expressions read."""
    keys: set[str] = set()
    for node in nodes:
        keys |= node.all_keys() if node.kind == "name" else set()
        keys |= keys_read(_parts(node, meaning_of), meaning_of)
    return keys


def pooled_operands(node: Node) -> Iterator[Node]:
    """Those of which each row's result needs every value, as `z` in `x %in% z`."""
    for part in node.walk():
        if part.kind == "chain":
            yield from (
                right for mark, right in zip(part.value, part.children[1:]) if mark in _POOLING
            )


def _digest(lesson: _Lesson, table: pd.DataFrame, training: Training) -> Any:
    evaluator = TaughtEvaluator(table, training)
    if lesson.kind == "times":  # the finer unit wins, so only that is reported
        own = evaluator.training
        own.units = {text: unit for text, unit in own.units.items() if unit == "s"}
        own.zones = {key: zone for key, zone in own.zones.items() if not zone[1]}
        evaluator.variable(lesson.node)
        units, zones = own.units.items(), own.zones.items()
        in_seconds = {("unit", text): 1 for text, unit in units if unit == "s"}
        return in_seconds | {("zone", key): 1 for key, (_, whole_days) in zones if not whole_days}
    if lesson.kind == "distinct":  # floats would merge huge integers, so a column stays as it is
        (node,) = lesson.inputs
        return digests.distinct_rows(
            table, (evaluator.value if node.kind == "name" else evaluator.variable)(node)
        )
    values = [evaluator.variable(node) for node in lesson.inputs]
    try:
        columns = [column for value in values for column in np.atleast_2d(numeric(value).T)]
    except TypeError as error:
        raise RpylmError(f"Can't evaluate {lesson.node.text}: {error}.") from None
    # As with pandas, a wholly empty row is no observation.
    gaps: np.ndarray = np.logical_or.reduce(np.isnan(columns))
    gaps[gaps] = table.loc[gaps].notna().any(axis="columns")
    if lesson.kind == "extremes":
        return digests.extreme_rows(table, columns, gaps)
    if np.isinf(columns).any():
        raise RpylmError(f"{lesson.node.text} can't be found, since some values are infinite.")
    points = (digests.matching_points(column, lesson.degree) for column in columns)
    return {"points": dict(enumerate(points)), "gaps": int(gaps.sum())}


def _digests(lessons: Sequence[_Lesson], training: Training, table: pd.DataFrame) -> dict[int, Any]:
    with quietly():  # the fit's own pass gives any warnings
        return {n: _digest(lesson, table, training) for n, lesson in enumerate(lessons)}


def _not_on_partitions(node: Node, remedy: str) -> RpylmError:
    return RpylmError(f"On a Dask frame, {node.text} would need all the rows at once. {remedy}")


class Learner:
    """Fills in `training` for some expressions, and gives each one's value on no rows."""

    def __init__(self, source: Partitions, names: Names, nodes: Sequence[Node]) -> None:
        """`nodes` are everything that the model reads."""
        self.training = Training()
        self._source, self._names = source, names
        self._all_columns = self._columns_in(*nodes)
        self._done: set[tuple[str, str]] = set()
        self._shapes: dict[str, Variable] = {}

    def shapes(self, coded: Sequence[Node], others: Sequence[Node]) -> dict[str, Variable]:
        """Only the `coded` variables need their levels."""
        keys = self._columns_in(*coded, *others)
        self._empty = typed_columns(self._source, keys)
        for name in self._source.unknown_categories(keys):
            self._shape(Node("name", name, name))  # which files its levels for the partitions
        while True:
            lessons = [lesson for node in coded for lesson in self._for_variable(node, True)]
            lessons += [lesson for node in others for lesson in self._for_variable(node, False)]
            if not lessons:
                break
            self._learn(list({(each.kind, each.node.text): each for each in lessons}.values()))
        shapes = {node.text: self._shape(node) for node in (*coded, *others)}
        for name in self.training.outside:  # new data needn't have the caller's variables
            self.training.per_row.pop(name, None)
        return shapes

    def _evaluator(self, rows: pd.DataFrame | None = None) -> TaughtEvaluator:
        return TaughtEvaluator(self._empty if rows is None else rows, self.training, self._names)

    def _meaning_of(self, name: str) -> object:
        return None if name in self._source.labels else self._names.variable(name)

    def _columns_in(self, *nodes: Node) -> set[str]:
        return keys_read(nodes, self._meaning_of) & self._source.labels.keys()

    def _shape(self, node: Node) -> Variable:
        """Evaluating on no rows also finds the caller's variables, and any fault in the formula."""
        if node.text in self._shapes:
            return self._shapes[node.text]
        try:
            with quietly():
                shape = self._evaluator().variable(node)
        finally:
            if self.training.opaque:
                raise RpylmError(
                    f"{node.text} may depend on other rows, which a partition lacks. Compute it "
                    "as a column with assign(), or write it with R's functions."
                )
        if len(shape):
            raise RpylmError(f"With a Dask frame, {node.text} must come from its columns.")
        return shape

    # What is still to learn. Each gives only the innermost lessons, on which the rest must wait.

    def _new(self, lesson: _Lesson) -> list[_Lesson]:
        return [] if (lesson.kind, lesson.node.text) in self._done else [lesson]

    def _for_variable(self, node: Node, needs_levels: bool) -> list[_Lesson]:
        if lessons := self._for_values(node):
            return lessons
        if any(map(self._is_per_row, pooled_operands(node))):
            raise _not_on_partitions(node, "Compute its right side first, and write the values.")
        shape, function = self._shape(node), _function_of(node)
        if not (needs_levels and isinstance(shape, Factor)) or shape.kind == "logical":
            return []
        has_levels = node.key in self.training.levels or function in TRANSFORMS
        if has_levels and (not function or TRANSFORMS[function].learns):
            return []
        return self._new(_Lesson("distinct", node, (node,)))

    def _for_values(self, node: Node) -> list[_Lesson]:
        if lessons := self._within(node):
            return lessons
        if any(self._empty[name].dtype.kind in "mM" for name in self._columns_in(node)):
            self._shape(node)
            return self._new(_Lesson("times", node, (node,)))
        return []

    def _within(self, node: Node) -> list[_Lesson]:
        arguments = _parts(node, self._meaning_of)
        if lessons := [lesson for child in arguments for lesson in self._within(child)]:
            return lessons
        function = _function_of(node)
        if function not in TRANSFORMS or self._names.function(function, True) is not NOT_FOUND:
            return []
        inputs = tuple(filter(self._is_per_row, arguments))
        if not inputs or not (lessons := list(self._for_call(node, function, inputs))):
            return []
        return [lesson for each in inputs for lesson in self._for_values(each)] or lessons

    def _is_per_row(self, node: Node) -> bool:
        if node.text in self.training.frozen:
            return False
        if node.kind == "name":
            return bool(self._columns_in(node))
        return any(map(self._is_per_row, _parts(node, self._meaning_of)))

    def _option(self, node: Node, prefix: str, position: int | None = None) -> Any:
        """The value of the argument whose keyword starts so, or that has this position."""
        for number, (keyword, argument) in enumerate(zip(node.value, node.children[1:])):
            if keyword.startswith(prefix) if keyword else number == position:
                return self._evaluator().raw(argument)
        return None

    def _for_call(self, node: Node, function: str, inputs: tuple[Node, ...]) -> Iterator[_Lesson]:
        if function in _FROM_ALL_ROWS:
            raise _not_on_partitions(node, "Compute it first, and write the numbers.")
        if function in _FROM_EXTREMES:
            yield from self._unless_given(_Lesson("extremes", node, inputs))
        elif function == "poly":
            options = [child for child in node.children[1:] if child not in inputs]
            numbers = [float(numeric(self._evaluator().value(child))) for child in options]
            yield from self._unless_given(_Lesson("moments", node, inputs, int(max([1, *numbers]))))
        elif function in _FROM_MOMENTS:
            others = [keyword for keyword in node.value[1:] if not str(keyword).startswith("na")]
            if function in _SUMMARIES and others:
                raise _not_on_partitions(node, "Compute it first, and write the number.")
            yield from self._new(_Lesson("moments", node, inputs[:1]))
        elif TRANSFORMS[function].learns == "levels":
            yield from self._new(_Lesson("distinct", node, inputs[:1]))
        elif function in _FROM_CODES and _function_of(inputs[0]) == "interaction":
            raise _not_on_partitions(node, "Put factor() around the interaction.")

    def _unless_given(self, lesson: _Lesson) -> list[_Lesson]:
        """Raw powers, and breaks or boundaries that are written out, need no rows."""
        if not self._new(lesson):
            return []
        for each in lesson.inputs:
            self._shape(each)
        try:
            with quietly():
                self._evaluator().variable(lesson.node)
        except RpylmError:
            self.training.memory.pop(lesson.node.text, None)
            return [lesson]
        self._done.add((lesson.kind, lesson.node.text))
        return []

    # Learning

    def _learn(self, lessons: list[_Lesson]) -> None:
        keys = self._columns_in(*(node for lesson in lessons for node in lesson.inputs))
        for lesson in lessons:
            for node in lesson.inputs:
                self._shape(node)
            if (function := TRANSFORMS.get(_function_of(lesson.node))) and function.refuses_gaps:
                keys |= self._all_columns  # to tell a missing value from an empty row
        job = partial(_digests, lessons, self.training)
        if (found := self._source.total(job, keys, "Learning the formula")) is None:
            raise RpylmError("No rows are left to fit: the data has none.")
        for number, lesson in enumerate(lessons):
            with quietly() if lesson.kind == "distinct" else np.errstate(all="ignore"):
                getattr(self, f"_from_{lesson.kind}")(lesson, found[number])
            self._done.add((lesson.kind, lesson.node.text))

    def _from_times(self, lesson: _Lesson, finer: dict[tuple[str, str], int]) -> None:
        for what, key in finer:
            if what == "unit":
                self.training.units[key] = "s"
            else:
                self.training.zones[key] = self.training.zones[key][0], False

    def _from_distinct(self, lesson: _Lesson, witnesses: digests.Witnesses) -> None:
        if len(witnesses.rows) > digests.MOST_LEVELS + 1:
            raise RpylmError(
                f"{lesson.node.text} has over {digests.MOST_LEVELS:,} levels, more than a model "
                f"may have columns. If it is an ID, leave it out with - {lesson.node.text}."
            )
        value = self._evaluator(witnesses.rows.reset_index(drop=True)).variable(lesson.node)
        self._shapes[lesson.node.text] = value[:0]

    def _from_extremes(self, lesson: _Lesson, witnesses: digests.Witnesses) -> None:
        node, function = lesson.node, _function_of(lesson.node)
        if not len(witnesses.rows):
            raise RpylmError(f"No rows are left to fit: {lesson.inputs[0].text} is all missing.")
        evaluator = self._evaluator(witnesses.rows.reset_index(drop=True))
        try:
            with quietly():
                value = evaluator.call(node)
        except (ValueError, TypeError) as error:
            raise RpylmError(f"Can't evaluate {node.text}: {error}.") from None
        if not TRANSFORMS[function].learns:
            self.training.frozen[node.text] = value
            return
        knots = self._option(node, "k", 2) if function in ("bs", "ns") else None
        is_given = knots is not None and np.size(knots)
        if len(self.training.memory[node.text].get("inner", ())) and not is_given:
            raise _not_on_partitions(node, "Its knots are quantiles; give them as knots=.")

    def _from_moments(self, lesson: _Lesson, digest: dict[str, Any]) -> None:
        node, function, points = lesson.node, _function_of(lesson.node), digest["points"].values()
        if not all(len(each.values) for each in points):
            raise RpylmError(f"No rows are left to fit: {lesson.inputs[0].text} is all missing.")
        if digest["gaps"] and TRANSFORMS[function].refuses_gaps and not self._option(node, "na"):
            remedy = "drop those rows first" if function == "poly" else "add na.rm = TRUE"
            raise RpylmError(f"Can't evaluate {node.text}: there are missing values; {remedy}.")
        if function in _SUMMARIES:
            self.training.frozen[node.text] = _SUMMARIES[function](_moments(reduce(added, points)))
        elif function == "poly":
            memory = self.training.memory[node.text] = {str(n): {} for n in digest["points"]}
            for (values, counts), learnt in zip(points, memory.values()):
                try:
                    orthogonal_powers(values, lesson.degree, learnt, counts)
                except ValueError as error:
                    raise RpylmError(f"Can't evaluate {node.text}: {error}.") from None
        else:
            by_column = Moments(*map(np.squeeze, zip(*map(_moments, points))))
            self.training.memory[node.text] = {"moments": by_column}
            self._evaluator().variable(node)  # which turns them into a centre and a spread


def _moments(points: digests.Points) -> Moments:
    mean = np.average(points.values, weights=points.counts)
    if not np.ptp(points.values):  # exactly, so that a constant is seen to be one
        mean = points.values[0]
    return Moments(round(points.counts.sum()), mean, points.counts @ (points.values - mean) ** 2)
