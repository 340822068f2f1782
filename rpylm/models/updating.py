"""`update`: fit again with some arguments changed."""

from dataclasses import replace
from typing import Any

from rpylm.errors import RpylmError
from rpylm.formula.frame import Recipe, model_frame, recipe_fields
from rpylm.formula.newdata import check_functions_unchanged
from rpylm.formula.scope import Caller, Remembered
from rpylm.formula.syntax import Node
from rpylm.formula.terms import Formula, as_formula
from rpylm.models.fit import Fit, require_fit

_RECIPE_ARGUMENTS = ("data", "subset", "weights", "offset", "na_action", "contrasts")


def extended_recipe(fit: Fit, formula: Formula, caller: Caller, **fields: Any) -> Recipe:
    """The fit's recipe with changes. Old variables mean what they did; new ones are read now."""
    frame, old = fit.frame, fit.frame.training.outside
    check_functions_unchanged(frame, formula.variables)
    written = [node for label, node in formula.variables.items() if label not in frame.variables]
    written += [value for value in fields.values() if isinstance(value, Node)]
    fresh = {name for node in written for name in node.names()}
    fresh |= {name.partition(".")[0] for name in fresh}
    if frame.recipe.columns and "columns" not in fields:
        fields["columns"] = frame.recipe.columns.reopened(fresh)
    kept = Remembered({name: value for name, value in old.items() if name not in fresh})
    earlier = [names for names in frame.recipe.namespaces if not isinstance(names, Remembered)]
    # The first fit's own locals are kept, and those of updates in between are not.
    namespaces = [kept, *caller.namespaces, old, *earlier[-3:]]
    return replace(frame.recipe, formula=formula, namespaces=namespaces, **fields)


def update(fit: Any, formula: str | Formula | None = None, **changes: Any) -> Any:
    """Refit with a changed formula, in which `.` means what was there, or changed arguments.

    The fit's own copy of the data is used, unless `data=` is given.

    >>> formula(update(lm("mpg ~ wt + hp", data("mtcars")), ". ~ . - hp + qsec"))
    mpg ~ wt + qsec
    """
    change = None if formula is None else as_formula(formula)
    if isinstance(fit, str | Formula) and change:
        return as_formula(fit).updated(change)
    fit, caller = require_fit(fit, "update"), Caller()
    if unknown := set(changes) - {*_RECIPE_ARGUMENTS, *fit.option_names}:
        raise RpylmError(f"{fit.call.function}() has no argument {unknown.pop()!r} to update.")
    fields = recipe_fields(changes)
    merged = fit.frame.formula.updated(change) if change else fit.frame.formula
    if not change and "data" in changes:
        merged = fit.frame.recipe.formula  # a dot means the new data's columns
    frame = model_frame(extended_recipe(fit, merged, caller, **fields))
    call = fit.call.with_arguments(caller, ({"formula": merged} if change else {}) | changes)
    caller.release()
    options = fit.options | {name: changes[name] for name in fit.option_names if name in changes}
    return type(fit)(frame, call, {k: v for k, v in options.items() if v is not None})
