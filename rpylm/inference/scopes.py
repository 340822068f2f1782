"""Which terms may enter or leave a model, and the rows on which to compare them."""

from collections.abc import Sequence
from typing import Any

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.frame import ModelFrame, model_frame
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula, Term, as_formula, term_label
from rpylm.models.fit import Fit
from rpylm.models.updating import extended_recipe


def scope_formula(fit: Fit, scope: Any, with_model: bool = False) -> Formula:
    """A scope given as a formula, a fit or term labels. A dot means the fit's own terms."""
    if isinstance(scope, Fit):
        scope = scope.frame.formula
    elif isinstance(scope, list | tuple) or (isinstance(scope, str) and "~" not in scope):
        labels = [scope] if isinstance(scope, str) else list(map(str, scope))
        scope = "~" + " + ".join(["."] * with_model + labels)
    return fit.frame.formula.updated(Formula(None, as_formula(scope).right))


def absent_from(terms: Sequence[Term], others: Sequence[Term]) -> list[Term]:
    present = set(map(frozenset, others))
    return [term for term in terms if frozenset(term) not in present]


def require_within(terms: Sequence[Term], others: Sequence[Term], inner: str, outer: str) -> None:
    if stray := absent_from(terms, others):
        raise RpylmError(
            f"{inner} has {examples(map(term_label, stray))}, which {outer} lacks. "
            'A scope lies around the model; "~ . + x" means its present terms and x.'
        )


def droppable(terms: Sequence[Term]) -> list[Term]:
    """The terms that no other contains."""
    larger = [frozenset(term) for term in terms if len(term) > 1]
    if not larger:
        return list(terms)
    return [term for term in terms if not any(map(frozenset(term).__lt__, larger))]


def addable(terms: Sequence[Term]) -> list[Term]:
    """The terms that contain no other."""
    sets = list(map(frozenset, terms))
    return [t for t, own in zip(terms, sets) if len(t) == 1 or not any(map(own.__gt__, sets))]


def widened(fit: Fit, upper: Formula) -> tuple[Fit, ModelFrame]:
    """A frame with the variables of `upper` too, and the fit on that frame's rows."""
    formula = fit.frame.formula
    if set(upper.predictors) <= set(formula.predictors):
        return fit, fit.frame
    caller = Caller()
    terms = [*formula.terms, *absent_from(upper.terms, formula.terms)]
    both = formula.with_terms(terms, upper.variables)
    recipe = extended_recipe(fit, both, caller)
    frame = model_frame(recipe, within=fit.frame.complete)
    caller.release()
    if frame.size == fit.frame.size:
        return fit, frame
    warn(
        f"The scope has missing values, so all models are compared on the {frame.size} rows that "
        f"are complete throughout it, not the fit's {fit.frame.size}."
    )
    return fit.refit(frame.with_formula(formula)), frame
