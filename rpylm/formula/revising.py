"""Model frames made from an earlier one: with changes, or from only some of its rows.

A Python function in a formula is a closed box. It may read other rows, or variables that have
since changed, so it is tried again on fitted rows before it is trusted with new ones.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, quietly
from rpylm.formula.building import check_contrasts_used, model_frame
from rpylm.formula.data import Columns
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Known, Names, doubtful
from rpylm.formula.newdata import agree, depends_on_other_rows, evaluates_to
from rpylm.formula.spec import ARRAY_OFFSET
from rpylm.formula.values import Factor, Variable, numeric
from rpylm.linalg.rows import ALL, Chosen


def _opaque_nodes(frame: ModelFrame, labels: Iterable[str]) -> list[Node]:
    nodes = [frame.formula.variables[label] for label in labels if label in frame.spec.shapes]
    return [node for node in nodes if node.text in frame.training.opaque]


def _evaluated_again(frame: ModelFrame, node: Node) -> Variable:
    frame.check_unchanged()
    with quietly():
        evaluator = Evaluator(frame.recipe.columns, Known(frame.training.outside | frame.given))
        return evaluator.variable(node)[frame.positions]


def _check_functions_unchanged(frame: ModelFrame, labels: Iterable[str]) -> None:
    for node in _opaque_nodes(frame, labels):
        if not agree(_evaluated_again(frame, node), frame.variables[node.text]):
            raise RpylmError(
                f"{node.text} no longer has the values that it had in the fit. Pass what a "
                "function depends on as its arguments, as in hinge(x, knot), or fit again."
            )


def _telling_groups(frame: ModelFrame, value: Variable) -> list[np.ndarray]:
    """Small groups of fitted rows: of all sizes of the value, extreme and alone, and incomplete."""
    sizes = value.codes if isinstance(value, Factor) else np.atleast_2d(numeric(value).T)[-1]
    step = max(1, len(sizes) // 2000)
    distinct = np.unique(sizes[::step], return_index=True)[1] * step
    spread = distinct[:: max(1, len(distinct) // 40)]
    incomplete = np.flatnonzero(frame.inputs(ALL).gaps()[frame.positions])[:20]
    groups = [spread[::-1], np.array([sizes.argmin()]), np.array([sizes.argmax()]), incomplete]
    return [group for group in groups if len(group)]


def check_predictable(frame: ModelFrame, labels: Iterable[str]) -> None:
    """Fitted rows, in small groups, must still get the values that they got all together."""
    values = {node: frame.variables[node.text] for node in _opaque_nodes(frame, labels)}
    if isinstance(offset := frame.recipe.offset, Node) and offset.text in frame.training.opaque:
        values[offset] = _evaluated_again(frame, offset)
    for node, value in values.items():
        for group in _telling_groups(frame, value):
            inputs = frame.inputs(frame.positions[group])
            for name, column in inputs.taken.items():
                if isinstance(column, pd.Categorical):  # new data may well lack some categories
                    inputs.taken[name] = column.remove_unused_categories()
            if not evaluates_to(value[group], node, frame.training, inputs):
                _check_functions_unchanged(frame, [node.text])
                raise depends_on_other_rows(node)


def _keys(nodes: Iterable[Node]) -> set[str]:
    return {key for node in nodes for key in node.all_keys()}


def is_equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    try:
        return pd.DataFrame(first).equals(pd.DataFrame(second))
    except (TypeError, ValueError):  # it is not a vector or table
        return bool(np.array_equal(first, second))


def changed_names(before: ModelFrame, after: ModelFrame, names: set[str]) -> list[str]:
    """Which of these are the caller's variables in both frames, with different values."""
    old, new = (frame.training.outside | frame.given for frame in (before, after))
    shared = sorted(names & old.keys() & new.keys())
    return [name for name in shared if not is_equal(old[name], new[name])]


def _untouched(frame: ModelFrame, formula: Formula, written: Collection[str]) -> list[Node]:
    """The fit's variables and row arguments that a change keeps, and doesn't write again."""
    kept = {label: node for label, node in formula.variables.items() if label in frame.spec.shapes}
    kept |= {f"({name})": getattr(frame.recipe, name) for name in ("subset", "weights", "offset")}
    return [node for key, node in kept.items() if key not in written and isinstance(node, Node)]


def revised(
    frame: ModelFrame, formula: Formula, caller: Names, change: Formula | None = None, **fields: Any
) -> ModelFrame:
    """Old variables mean what they did, and new ones what they do now. `fields` are a recipe's.

    An old variable that `change` spells out again keeps its data, but reads its constants anew.
    """
    _check_functions_unchanged(frame, formula.variables)
    added = [node for label, node in formula.variables.items() if label not in frame.spec.shapes]
    fresh = _keys(added + [value for value in fields.values() if isinstance(value, Node)])
    if "columns" not in fields:
        fields["columns"] = frame.reopened(fresh)
    written = {k: node for k, node in formula.variables.items() if change and k in change.variables}
    fresh |= _keys(written.values()) & frame.training.outside.keys()

    old = frame.training.outside | frame.given
    kept = {name: value for name, value in old.items() if name not in fresh}
    names = Known({**formula.known, **kept}, caller, {**frame.recipe.spare, **old})
    new = model_frame(replace(frame.recipe, formula=formula, **fields), names)

    if "contrasts" in fields:
        check_contrasts_used(new)
    for name in changed_names(frame, new, fresh - caller.env.keys()):
        if name in _keys(_untouched(frame, formula, [*written, *(f"({key})" for key in fields)])):
            raise doubtful(name, "the fit already uses another value of it")
    from_caller = new.given.keys() - frame.given.keys() - caller.env.keys()
    if from_caller and new.recipe.columns and new.recipe.columns.source is None:
        raise new.recipe.columns.unknown(min(from_caller))  # a column not stored would come first
    return new


def as_newdata(frame: ModelFrame, rows: Chosen) -> Columns:
    """What the formula read for some of the rows used, with any array given as the offset."""
    columns = frame.inputs(frame.positions[rows])
    if frame.spec.offset is True and frame.offset is not None:
        written = sum(numeric(frame.variables[label]).ravel() for label in frame.formula.offsets)
        columns.taken[ARRAY_OFFSET.value] = (frame.offset - written)[rows]
    return columns


def relearnt(frame: ModelFrame, rows: np.ndarray) -> ModelFrame:
    """On some of the rows used, from which alone the transforms learn their knots and so on."""
    frame.check_unchanged()
    _check_functions_unchanged(frame, frame.variables)
    recipe = Recipe(
        frame.formula.simplified,
        as_newdata(frame, rows),
        weights=None if frame.weights is None else frame.weights[rows],
        offset=ARRAY_OFFSET if frame.spec.offset is True else frame.recipe.offset,
        contrasts=frame.recipe.contrasts,
        from_matrix=frame.recipe.from_matrix,
    )
    return model_frame(recipe, Known(frame.training.outside))


def pruned(frame: ModelFrame) -> ModelFrame:
    """With no trace of columns that were subtracted, searched over or never named."""
    formula, recipe, training = frame.formula, frame.recipe, frame.training
    used = formula.simplified.variables
    keys = training.keys_of([*used.values(), *recipe.expressions()])
    if set(used) != set(formula.variables):
        recipe = replace(recipe, formula=formula.simplified, usable=frame.usable())
    if recipe.columns:
        taken = {name: column for name, column in recipe.columns.taken.items() if name in keys}
        recipe = replace(recipe, columns=Columns(taken, recipe.columns.index))
    return replace(
        frame,
        recipe=replace(recipe, spare={}),
        training=training.only(keys),
        given={key: value for key, value in frame.given.items() if key in keys},
        variables={label: frame.variables[label] for label in used},
    )
