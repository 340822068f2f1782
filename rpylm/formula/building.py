"""Builds a model frame: evaluate on all the data, apply `subset`, then drop incomplete rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rpylm.arguments import choose, refuse_unused
from rpylm.errors import RpylmError, examples
from rpylm.formula import misreads
from rpylm.formula.columns import (
    LABELLED,
    aligned,
    from_python,
    is_dask,
    native,
    refuse_dask,
    refuse_sparse,
    row_numbers,
    snapshot,
)
from rpylm.formula.data import Columns, UserColumns
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import MAX_TERMS, Formula, expand_dot
from rpylm.formula.matrices import numeric_matrix
from rpylm.formula.names import Known, Names
from rpylm.formula.partitioned.source import Partitions
from rpylm.formula.transforms.subscripts import (
    all_rows_but,
    is_literal,
    is_negation,
    positions,
    row_selection,
)
from rpylm.formula.values import Factor, Matrix, Variable, entries, is_missing, logical, numeric

Levels = Literal["used", "all", "unchecked"]  # those that a factor keeps; a model needs two or more
RECIPE_ARGUMENTS = ("data", "subset", "weights", "offset", "na_action", "contrasts")
ROW_LABELS = {"(weights)", "(offset)", "(subset)", "(usable)"}


def recipe_fields(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A user's arguments, checked and copied, under the names that `Recipe` gives them."""
    fields: dict[str, Any] = {}
    for name, value in arguments.items():
        if name == "data" and is_dask(value):
            fields["columns"] = Partitions(value)
        elif name == "data":
            fields["columns"] = None if value is None else UserColumns(value)
        elif name == "na_action":
            action = str(value or "omit").removeprefix("na.").removeprefix("na_")
            fields[name] = choose(name, action, ("omit", "exclude", "fail"))
        elif name == "contrasts":
            if not isinstance(value, Mapping | None):
                raise RpylmError('contrasts must be a dict, such as dict(group="contr.sum").')
            fields[name] = snapshot(dict(value or {}))
        elif name in RECIPE_ARGUMENTS and is_dask(value):
            raise RpylmError(f'Give {name} as text, such as {name}="w", and not as a Dask column.')
        elif name in RECIPE_ARGUMENTS:
            fields[name] = parse_expression(value) if isinstance(value, str) else snapshot(value)
    return fields


def _row_argument(name: str, argument: object, evaluator: Evaluator, index: pd.Index) -> object:
    if isinstance(argument, Node):
        if name == "subset" and is_literal(argument):
            raise RpylmError(
                f'subset="{argument.text}" is ambiguous: R counts rows from 1, Python from 0. '
                "Pass positions from 0, such as subset=range(20). To leave rows out by label, "
                "pass subset=data.index.drop([...])."
            )
        if name == "subset" and is_negation(argument):
            return all_rows_but(evaluator.item(argument.children[0]), len(index), argument.text)
        return evaluator.variable(argument)
    if name == "subset":
        return row_selection(argument, index, name, by_label=evaluator.index is not None)
    if isinstance(argument, pd.Series) and evaluator.index is not None:
        argument = aligned(argument, index, name)
    if not isinstance(value := from_python(argument), Variable):
        raise RpylmError(f"{name} must be an array, or an expression in quotes; got {argument!r}.")
    return value


def evaluate_variables(
    recipe: Recipe, formula: Formula, evaluator: Evaluator
) -> tuple[dict[str, Variable], pd.Index]:
    """Every variable on every row of the data, with the weights and offset, and the row labels."""
    if recipe.columns:
        recipe.columns.expect(formula.variables)
    values = {label: evaluator.variable(node) for label, node in formula.variables.items()}
    index = evaluator.index
    first = next(iter(values), "the data")
    if values and (index is None or len(index) != len(values[first])):
        index = pd.RangeIndex(len(values[first]))
    if index is None:
        raise RpylmError("The formula names no variable, so it needs data=.")
    for name in ("weights", "offset"):
        if (argument := getattr(recipe, name)) is not None:
            values[f"({name})"] = row_numbers(name, _row_argument(name, argument, evaluator, index))
    if recipe.usable is not None:
        values["(usable)"] = logical(recipe.usable, ~recipe.usable)
    for label, value in values.items():
        if len(value) != len(index):
            raise RpylmError(
                f"Lengths differ: {label} has {len(value)} values, but {first} has {len(index)}."
            )
    return values, index


def _check_for_misreads(recipe: Recipe, formula: Formula, values: Mapping[str, Variable]) -> None:
    by_dot = recipe.formula.has_dot
    if by_dot and recipe.columns:
        misreads.check_header(recipe.columns.names())
    for label in formula.predictors:
        node, value = formula.variables[label], values[label]
        if isinstance(value, Factor) and value.kind == "text" and node.kind != "call":
            misreads.check_text(label, value)
        if by_dot and node.kind == "name" and label not in recipe.formula.variables:
            misreads.check_row_number(node.value, value)


def _gaps(values: Mapping[str, Variable], columns: Columns | None) -> dict[str, np.ndarray]:
    """Where each variable is missing, for those that aren't all finite."""
    gaps = {}
    for label, value in values.items():
        if isinstance(value, Factor):
            is_finite = value.codes.min(initial=0) >= 0
        else:
            numbers = entries(value.values) if isinstance(value, Matrix) else value
            is_known = columns and columns.is_known_finite(label, numbers)
            # On a short column, counting is quicker than `all`.
            is_finite = is_known or np.count_nonzero(np.isfinite(numbers)) == numbers.size
        if not is_finite:
            gaps[label] = is_missing(value)
    return gaps


def complete_rows(
    values: dict[str, Variable], in_use: set[str], recipe: Recipe, may_lose_all: bool = False
) -> np.ndarray | None:
    """Drop incomplete rows from `values`, and return which were kept."""
    gaps = _gaps(values, recipe.columns)
    if recipe.from_matrix and (unfit := [label for label in gaps if label != "(usable)"]):
        raise misreads.unfit_matrix(unfit[0], values[unfit[0]])
    complete = None
    if missing := {label: where for label, where in gaps.items() if where.any()}:
        if recipe.na_action == "fail":
            raise RpylmError(
                f"There are missing values in {', '.join(missing)}, and na_action is 'fail'."
            )
        complete = ~np.logical_or.reduce(list(missing.values()))
        if complete.any() or not may_lose_all:
            misreads.check_rows_lost(missing, in_use)
        kept = np.flatnonzero(complete)
        values.update({label: value[kept] for label, value in values.items()})
    for label in filter(in_use.__contains__, gaps):
        if isinstance(values[label], Factor):
            continue
        if count := np.isinf(numeric(values[label])).sum():
            raise RpylmError(
                f"{label} is infinite in {count} rows, as the log of 0 or a division by 0 would "
                "be. Transform it differently, or leave those rows out with subset=."
            )
    return complete


def tidy_factor(label: str, factor: Factor, drop_unused: bool) -> Factor:
    if factor.kind == "logical":
        return factor
    if drop_unused or factor.kind == "text":
        factor = factor.with_levels(factor.used_levels())
    if len(factor.levels) > MAX_TERMS + 1:
        raise RpylmError(
            f"{label} has {len(factor.levels):,} levels, such as {examples(factor.levels[:2])}; a "
            f"model may have {MAX_TERMS:,} columns. If it is an ID, leave it out with - {label}."
        )
    if len(factor.levels) < 2:
        raise RpylmError(
            f"{label} has only the level {examples(factor.levels)} in the rows used, and a factor "
            "needs at least two. Leave it out of the formula."
        )
    misreads.check_lookalike_levels(label, factor.levels)
    return factor.sorted()


def _checked_weights(value: Variable) -> np.ndarray:
    weights = numeric(value)
    if weights.min() < 0 or not weights.any():
        raise RpylmError(
            f"weights must not be negative, nor all zero; the lowest is {weights.min():g}."
        )
    return weights.copy()


def total_offset(values: Mapping[str, Variable], formula: Formula) -> np.ndarray | None:
    offsets = [row_numbers(k, values[k]) for k in (*formula.offsets, "(offset)") if k in values]
    return np.sum(offsets, axis=0) if offsets else None


def model_frame(recipe: Recipe, names: Names, levels: Levels = "used") -> ModelFrame:
    if isinstance(recipe.columns, Partitions):
        return recipe.columns.model_frame(recipe, names)
    column_names = recipe.columns.names() if recipe.columns and recipe.formula.has_dot else None
    formula = expand_dot(recipe.formula, column_names)
    evaluator = Evaluator(recipe.columns, names)
    values, index = evaluate_variables(recipe, formula, evaluator)
    _check_for_misreads(recipe, formula, values)
    selected = None
    size = len(index)
    if recipe.subset is not None:
        choice = _row_argument("subset", recipe.subset, evaluator, index)
        selected = positions(choice, size, "subset")
        if isinstance(choice, Factor):
            values["(subset)"] = choice  # where it is missing, so is the row
        values = {label: value[selected] for label, value in values.items()}
        size = len(selected)
    if not size:
        cause = "subset chose" if len(index) else "the data has"
        raise RpylmError(f"No rows are left to fit: {cause} none.")
    in_use = {formula.response, *formula.predictors, *formula.offsets, *ROW_LABELS}
    if (complete := complete_rows(values, in_use, recipe)) is not None:
        size = int(complete.sum())
    for label in formula.predictors:
        if isinstance(value := values[label], Factor) and levels != "unchecked":
            values[label] = tidy_factor(label, value, drop_unused=levels == "used")
    weights = _checked_weights(values["(weights)"]) if "(weights)" in values else None
    offset = total_offset(values, formula)
    variables = {label: values[label] for label in formula.variables}
    if isinstance(response := variables.get(formula.response), np.ndarray):
        variables[formula.response] = response.copy()  # every verb reads it, so it isn't shared
    training, given = evaluator.finish(len(index))
    rows = index, selected, complete, size
    return ModelFrame(recipe, formula, training, given, variables, weights, offset, *rows)


def frame_of_arguments(
    formula: Formula,
    arguments: Mapping[str, Any],
    names: Names,
    levels: Levels = "used",
    takes_dask: bool = False,
) -> ModelFrame:
    """From a user's formula and other arguments. Names that the formula carries come first."""
    if not takes_dask:
        refuse_dask(arguments.get("data"), "data")
    recipe = Recipe(formula, **recipe_fields(arguments))
    frame = model_frame(recipe, Known(formula.known, names), levels)
    check_contrasts_used(frame)
    return frame


def check_contrasts_used(frame: ModelFrame) -> None:
    if idle := [label for label in frame.recipe.contrasts if label not in frame.spec.factors]:
        raise RpylmError(
            f"contrasts= names {examples(idle)}, but the model's factors are "
            f"{examples(sorted(frame.spec.factors), 12) or 'none'}."
        )


def frame_of_matrix(x: Any, y: Any, arguments: Mapping[str, Any], names: Names) -> ModelFrame:
    """Predictors given as a matrix are the one variable of the formula y ~ x."""
    refuse_unused("with a matrix x. Give a formula in its place", data=arguments.get("data"))
    values, column_names, _ = numeric_matrix(x, "x")
    refuse_sparse(y)
    size, width = values.shape
    given = (x, y, arguments.get("weights"), arguments.get("offset"))
    indexes = (each.index for each in given if isinstance(each, LABELLED))
    index = next((own for own in indexes if len(own) == size), pd.RangeIndex(size))
    if isinstance(y, LABELLED):
        y = aligned(y, index, "y")
    if isinstance(y, pd.DataFrame):
        y = y.squeeze(axis=1)
    if not np.ndim(y := native(y)) or len(y) != size:
        raise RpylmError(f"y needs one value for each of the {size} rows of x.")
    columns = UserColumns(x if isinstance(x, pd.DataFrame) else pd.DataFrame(index=index))
    columns.matrices = {
        "x": Matrix(values, tuple(column_names or (f"V{j + 1}" for j in range(width)))),
        "y": y if np.ndim(y) > 1 else pd.Series(y).array,
    }
    recipe = Recipe(Formula.parse("y ~ x"), columns, **recipe_fields(arguments))
    return model_frame(replace(recipe, from_matrix="name" if column_names else "position"), names)
