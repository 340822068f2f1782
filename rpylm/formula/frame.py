"""The model frame: a formula's variables, evaluated, on the rows that the fit will use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, examples, warn
from rpylm.formula import misreads
from rpylm.formula.columns import aligned, from_python, snapshot
from rpylm.formula.data import Columns
from rpylm.formula.evaluation import Evaluator, Training
from rpylm.formula.parser import parse_expression
from rpylm.formula.scope import Namespaces
from rpylm.formula.subscripts import all_rows_but, is_literal, is_negation, positions, row_selection
from rpylm.formula.syntax import Node
from rpylm.formula.terms import MAX_TERMS, Formula, expand_dot
from rpylm.formula.values import Factor, Matrix, Variable, is_missing, logical, numeric


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments that say what to fit. Row arguments are expressions or private copies."""

    formula: Formula
    namespaces: Namespaces
    columns: Columns | None = None
    subset: Any = None
    weights: Any = None
    offset: Any = None
    na_action: str = "omit"
    contrasts: Mapping[str, Any] = field(default_factory=dict)


def recipe_fields(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A user's arguments, checked and copied, under the names that `Recipe` gives them."""
    fields: dict[str, Any] = {}
    for name, value in arguments.items():
        if name == "data":
            fields["columns"] = None if value is None else Columns(value)
        elif name == "na_action":
            value = value or "omit"
            value = value[3:] if str(value).startswith(("na.", "na_")) else value
            fields[name] = choose(name, value, ("omit", "exclude", "fail"))
        elif name == "contrasts":
            if not isinstance(value or {}, Mapping):
                raise RpylmError('contrasts must be a dict, such as dict(group="contr.sum").')
            fields[name] = {key: snapshot(item) for key, item in (value or {}).items()}
        elif name in ("subset", "weights", "offset"):
            fields[name] = parse_expression(value) if isinstance(value, str) else snapshot(value)
    return fields


@dataclass(eq=False)
class ModelFrame:
    recipe: Recipe
    formula: Formula  # with any dot expanded
    training: Training
    variables: dict[str, Variable]
    weights: np.ndarray | None
    offset: np.ndarray | None
    data_index: pd.Index
    selected: np.ndarray | None  # positions that `subset` chose
    complete: np.ndarray | None  # which of those rows have no missing value
    size: int

    @property
    def response(self) -> Any:
        if not self.formula.left:
            raise RpylmError(f"The formula {self.formula} needs a response to the left of the ~.")
        return self.variables[self.formula.response]

    @property
    def omitted(self) -> int:
        return 0 if self.complete is None else len(self.complete) - self.size

    @cached_property
    def rows(self) -> np.ndarray:
        """Positions in the data of the rows that are used."""
        rows = np.arange(len(self.data_index)) if self.selected is None else self.selected
        return rows if self.complete is None else rows[self.complete]

    @cached_property
    def index(self) -> pd.Index:
        return (
            self.data_index
            if self.selected is None and self.complete is None
            else self.data_index[self.rows]
        )

    def less_offset(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else values - self.offset

    def plus_offset(self, values: np.ndarray) -> np.ndarray:
        return values if self.offset is None else values + self.offset

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(self.size) if self.weights is None else self.weights

    def by_row(
        self, values: np.ndarray, columns: Any = None, keep: np.ndarray | None = None
    ) -> Any:
        """Label per-row results, padded with NaN for rows that `na_action="exclude"` left out."""
        index = self.index
        if self.recipe.na_action == "exclude" and self.complete is not None:
            index = self.data_index if self.selected is None else self.data_index[self.selected]
            values = _spread(values, self.complete, np.nan)
            keep = None if keep is None else _spread(keep, self.complete, True)
        if keep is not None:
            values, index = values[keep], index[keep]
        return labelled(values, index, columns)

    def on_rows(self, values: Any, name: str) -> Any:
        """Values for the rows used: by label, or from one for each row of the data."""
        if isinstance(values, pd.Series | pd.DataFrame):
            is_whole = values.index.equals(self.data_index)
            return values.iloc[self.rows] if is_whole else aligned(values, self.index, name)
        return (
            np.asarray(values)[self.rows]
            if len(values) == len(self.data_index) != self.size
            else values
        )

    def check_unchanged(self) -> None:
        if self.recipe.columns:
            self.recipe.columns.check_unchanged()

    def inputs(self, rows: np.ndarray | slice) -> dict[str, Any]:
        """What the formula read, column or caller's variable, at these positions of the data."""
        outside, columns, chosen = self.training.outside, self.recipe.columns, {}
        for name in self.training.per_row:
            value = columns.taken[name] if columns and name not in outside else outside[name]
            if isinstance(value, pd.Series | pd.DataFrame):
                if len(value) == len(self.data_index) and name in outside:
                    value = aligned(value, self.data_index, name)
                chosen[name] = value.iloc[rows].reset_index(drop=True)
            elif np.ndim(value) == 1:
                chosen[name] = pd.Series(pd.Series(value, copy=False).array[rows])
            else:
                chosen[name] = np.asarray(value)[rows]
        return chosen

    def with_formula(self, formula: Formula) -> "ModelFrame":
        """The same rows, for a model made from some of these variables."""
        variables = {k: self.variables[k] for k in formula.variables if k in self.variables}
        recipe = replace(self.recipe, formula=formula)
        return replace(self, recipe=recipe, formula=formula, variables=variables)


def labelled(values: np.ndarray, index: pd.Index, columns: Any = None) -> Any:
    """Wrap an array that nothing else holds."""
    if values.ndim == 1:
        return pd.Series(values, index.view(), copy=False)
    return pd.DataFrame(values, index.view(), columns, copy=False)


def _spread(values: np.ndarray, where: np.ndarray, filler: Any) -> np.ndarray:
    padded = np.full((len(where), *values.shape[1:]), filler)
    padded[where] = values
    return padded


def row_argument(name: str, argument: Any, evaluator: Evaluator, index: pd.Index) -> Any:
    if not isinstance(argument, Node):
        if name == "subset":
            return row_selection(argument, index, name, by_label=evaluator.index is not None)
        if isinstance(argument, pd.Series) and evaluator.index is not None:
            argument = aligned(argument, index, name)
        if not isinstance(value := from_python(argument), Variable):
            raise RpylmError(
                f"{name} must be an array, or an expression in quotes; got {argument!r}."
            )
        return value
    if name == "subset" and is_literal(argument):
        raise RpylmError(
            f'subset="{argument.text}" is ambiguous: R counts rows from 1, Python from 0. '
            "Pass positions from 0, such as subset=range(20)."
        )
    if name == "subset" and is_negation(argument):
        return all_rows_but(evaluator.item(argument.children[0]), len(index), argument.text)
    return evaluator.variable(argument)


def row_numbers(name: str, value: Any) -> np.ndarray:
    try:
        numbers = numeric(value)
    except TypeError as error:
        raise RpylmError(f"Can't use {name}: {error}.") from None
    if np.ndim(numbers) > 1 and numbers.shape[1] > 1:
        raise RpylmError(f"{name} must be one column, not a matrix.")
    return np.ravel(numbers)


def _missing_rows(
    values: Mapping[str, Variable], columns: Columns | None
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Where each variable is missing, and which variables aren't all finite."""
    missing, unfinite = {}, []
    for label, value in values.items():
        if isinstance(value, Factor):
            if value.codes.min(initial=0) < 0:
                missing[label] = is_missing(value)
        elif columns and columns.is_known_finite(label, value):
            continue
        elif not np.isfinite(value.values if isinstance(value, Matrix) else value).all():
            unfinite.append(label)
            if (gaps := is_missing(value)).any():
                missing[label] = gaps
    return missing, unfinite


def _tidy_factor(label: str, factor: Factor, drop_unused: bool) -> Factor:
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


def _evaluate(
    recipe: Recipe, formula: Formula, evaluator: Evaluator
) -> tuple[dict[str, Any], pd.Index]:
    """Every variable on every row of the data, with the weights and offset, and the row labels."""
    values = {label: evaluator.variable(node) for label, node in formula.variables.items()}
    index, first = evaluator.index, next(iter(values), "the data")
    if values and (index is None or len(index) != len(values[first])):
        index = pd.RangeIndex(len(values[first]))
    if index is None:
        raise RpylmError("The formula names no variable, so it needs data=.")
    for name in ("weights", "offset"):
        if (argument := getattr(recipe, name)) is not None:
            values[f"({name})"] = row_numbers(name, row_argument(name, argument, evaluator, index))
    rows = len(index)
    for label, value in values.items():
        if len(value) != rows:
            raise RpylmError(
                f"Lengths differ: {label} has {len(value)} values, but {first} has {rows}."
            )
    return values, index


def _no_rows_left(missing: Mapping[str, np.ndarray]) -> RpylmError:
    worst = sorted(missing, key=lambda label: -missing[label].sum())[:4]
    counts = ", ".join(f"{label} in {missing[label].sum()}" for label in worst)
    return RpylmError(
        f"No rows are left to fit: every row has a missing value ({counts}). Leave the emptiest "
        "out of the formula, or if it has a '.', out of the data with data.drop(columns=[...])."
    )


def _warn_of_idle_gaps(missing: Mapping[str, np.ndarray], in_use: set[str]) -> None:
    """As in R, a variable that is only subtracted still costs the rows where it is missing."""
    lost_anyway = np.any([gaps for k, gaps in missing.items() if k in in_use], axis=0)
    idle = {label: gaps & ~lost_anyway for label, gaps in missing.items() if label not in in_use}
    if costly := [label for label, gaps in idle.items() if gaps.any()]:
        warn(
            f"{np.any(list(idle.values()), axis=0).sum()} rows were dropped, as R drops them, only "
            f"for missing values in {', '.join(costly)}, which the model doesn't use. To keep "
            "them, don't subtract it but leave it out, as with data.drop(columns=[...])."
        )


def _complete_rows(values: dict[str, Any], in_use: set[str], recipe: Recipe) -> np.ndarray | None:
    """Drop incomplete rows from `values`, and return which were kept."""
    missing, unfinite = _missing_rows(values, recipe.columns)
    complete = None
    if missing:
        if recipe.na_action == "fail":
            raise RpylmError(
                f"There are missing values in {', '.join(missing)}, and na_action is 'fail'."
            )
        complete = ~np.logical_or.reduce(list(missing.values()))
        if not len(kept := np.flatnonzero(complete)):
            raise _no_rows_left(missing)
        if not in_use.issuperset(missing):
            _warn_of_idle_gaps(missing, in_use)
        values.update({label: value[kept] for label, value in values.items()})
    for label in filter(in_use.__contains__, unfinite):
        if count := np.isinf(numeric(values[label])).sum():
            raise RpylmError(
                f"{label} is infinite in {count} rows, as the log of 0 or a division by 0 would "
                "be. Transform it differently, or leave those rows out with subset=."
            )
    return complete


def model_frame(
    recipe: Recipe, drop_unused: bool = True, within: np.ndarray | None = None
) -> ModelFrame:
    """Evaluate on all the data, as R does, then apply `subset`, then drop incomplete rows.

    `within` marks the rows that an earlier frame found complete; no others are used.
    """
    formula = expand_dot(recipe.formula, recipe.columns.names() if recipe.columns else None)
    evaluator = Evaluator(recipe.columns, recipe.namespaces)
    values, index = _evaluate(recipe, formula, evaluator)
    _check_for_misreads(recipe, formula, values)
    selected, size = None, len(index)
    if recipe.subset is not None:
        choice = row_argument("subset", recipe.subset, evaluator, index)
        selected = positions(choice, size, "subset")
        if isinstance(choice, Factor):
            values["(subset)"] = choice  # where it is missing, so is the row
        values = {label: value[selected] for label, value in values.items()}
        size = len(selected)
    if not size:
        raise RpylmError(
            f"No rows are left to fit: {'subset chose' if len(index) else 'the data has'} none."
        )
    if within is not None:
        values["(earlier rows)"] = logical(within, ~within)
    in_use = {formula.response, *formula.predictors, *formula.offsets, "(weights)", "(offset)"}
    complete = _complete_rows(values, in_use | {"(subset)", "(earlier rows)"}, recipe)
    size = size if complete is None else int(complete.sum())
    for label in formula.predictors:
        if isinstance(value := values[label], Factor):
            values[label] = _tidy_factor(label, value, drop_unused)
    values.pop("(subset)", None)
    values.pop("(earlier rows)", None)
    weights = values.pop("(weights)", None)
    if weights is not None and (weights.min() < 0 or not weights.any()):
        raise RpylmError(
            f"weights must not be negative, nor all zero; the lowest is {weights.min():g}."
        )
    offsets = [row_numbers(label, values[label]) for label in formula.offsets]
    offsets += [values.pop("(offset)")] if recipe.offset is not None else []
    offset = np.sum(offsets, axis=0) if offsets else None
    training = evaluator.finish(len(index))
    if recipe.columns:
        recipe.columns.is_open = False
    # Every verb reads these two, so they are never shared with the user's data.
    weights = None if weights is None else weights.copy()
    if isinstance(response := values.get(formula.response), np.ndarray):
        values[formula.response] = response.copy()
    return ModelFrame(
        recipe, formula, training, values, weights, offset, index, selected, complete, size
    )
