"""Which terms may enter or leave a model, and the rows on which to compare them."""

from collections.abc import Sequence

from rpylm.core.model import M, Model
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, Term, term_label
from rpylm.formula.revising import changed_names, revised
from rpylm.models.searchable import Terms
from rpylm.models.verbs import formula


def scope_formula(fit: Model, scope: Terms, with_model: bool = False) -> Formula:
    """A scope given as a formula, a fit or term labels. A dot means the fit's own terms."""
    if isinstance(scope, str) and "~" not in scope:
        scope = [scope]
    if isinstance(scope, Sequence) and not isinstance(scope, str):
        labels = list(map(str, scope))
        scope = "~" + " + ".join([".", *labels] if with_model else labels)
    return fit._frame.formula.updated(formula(scope), keep_response=True)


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


def widened(frame: ModelFrame, upper: Formula, caller: Caller) -> ModelFrame:
    """With the variables of `upper` too, which may cost some rows."""
    own = frame.formula
    if set(upper.predictors) <= set(own.predictors):
        return frame
    terms = [*own.terms, *absent_from(upper.terms, own.terms)]
    both = own.with_terms(terms, upper.variables).knowing(upper.known)
    wider = revised(frame, both, caller, usable=frame.usable())
    if changed := changed_names(frame, wider, set(caller.env)):
        raise RpylmError(
            f"env gives {changed[0]!r} another value than the fit has. Put the new one in the "
            "scope's text with an f-string."
        )
    wider.spec.refuse_smooths()
    frame.check_same_values(wider)
    if wider.size != frame.size:
        warn(
            f"The scope has missing values, so all models are compared on the {wider.size} rows "
            f"that are complete throughout it, not the fit's {frame.size}."
        )
    return wider


def on_rows_of(fit: M, wider: ModelFrame) -> M:
    """The fit, made again if the wider frame has fewer rows."""
    is_same = wider.size == fit._frame.size
    return fit if is_same else fit._on(wider.with_formula(fit.spec.formula))
