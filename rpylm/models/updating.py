"""`update`: fit again with some arguments changed."""

from dataclasses import replace
from typing import Any

from rpylm.errors import RpylmError
from rpylm.formula.frame import Recipe, model_frame, recipe_fields
from rpylm.formula.scope import Caller, Remembered
from rpylm.formula.syntax import Node
from rpylm.formula.terms import Formula, as_formula
from rpylm.models.fit import Fit, require_fit

_RECIPE_ARGUMENTS = ("data", "subset", "weights", "offset", "na_action", "contrasts")


def extended_recipe(
    fit: Fit, formula: Formula, caller: Caller, fresh: set[str], **fields: Any
) -> Recipe:
    """The fit's recipe with a new formula. Names mean what they did, except the `fresh` ones."""
    old = fit.frame.training.outside
    kept = Remembered({name: value for name, value in old.items() if name not in fresh})
    earlier = [names for names in fit.frame.recipe.namespaces if not isinstance(names, Remembered)]
    # The first fit's own locals are kept, and those of updates in between are not.
    namespaces = [kept, *caller.namespaces, old, *earlier[-3:]]
    return replace(fit.frame.recipe, formula=formula, namespaces=namespaces, **fields)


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
    written = [*fields.values(), *([change.left, change.right] if change else [])]
    fresh = {name for node in written if isinstance(node, Node) for name in node.names()}
    merged = fit.frame.formula.updated(change) if change else fit.frame.recipe.formula
    frame = model_frame(extended_recipe(fit, merged, caller, fresh, **fields))
    call = fit.call.with_arguments(caller, {"formula": merged, **changes})
    caller.release()
    options = fit.options | {name: changes[name] for name in fit.option_names if name in changes}
    return type(fit)(frame, call, {k: v for k, v in options.items() if v is not None})
