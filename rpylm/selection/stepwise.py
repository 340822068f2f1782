"""`step`: add or drop one term at a time, for any model with a likelihood."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from rpylm.arguments import choose
from rpylm.errors import RpylmError, quietly, warn
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, Term, term_label
from rpylm.formula.names import Env, Known
from rpylm.formula.revising import revised
from rpylm.inference import scopes
from rpylm.inference.single_terms import Moves, check_range, chosen_test, score_moves
from rpylm.inference.submodels import Submodels
from rpylm.models.searchable import Scope, Searchable, searchable
from rpylm.printing.numbers import Number, format_number, round_all
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table
from rpylm.selection.criteria import Criterion, criterion_for, criterion_name

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where

SomeFit = TypeVar("SomeFit", bound=Searchable)


class StepPath(Table):
    """The moves of a search. Row 0 is the starting model."""

    def plot(self, *, ax: Where = None) -> Axes:
        """The criterion after each move.

        >>> step(lm("mpg ~ .", data("mtcars")), trace=0).path.plot().get_ylabel()
        'AIC'
        """
        from rpylm.plots.selection import draw_path

        return draw_path(self, ax)

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        numbers = {name: values for name, values in self.numbers.items() if name != "Step"}
        return list(map(str, self.rows)), {"Step": self.numbers["Step"]} | plain_cells(numbers), ()


def _rewritten(terms: Sequence[Term], mentioned: Sequence[Term]) -> list[Term]:
    """Terms as R lists them: by degree, each with its variables in order of first mention."""
    if all(len(term) == 1 for term in terms):  # the usual case, and a tenth of a search's time
        return list(terms)
    position = {label: i for i, label in enumerate(dict.fromkeys(v for t in mentioned for v in t))}
    return [tuple(sorted(term, key=position.__getitem__)) for term in sorted(terms, key=len)]


class _Search:
    """The current terms, the limits on them, and the record of moves."""

    def __init__(
        self,
        space: Submodels,
        start: Formula,
        lower: Sequence[Term],
        upper: Sequence[Term],
        criterion: Criterion,
    ) -> None:
        self.space, self.lower, self.upper, self.criterion = space, lower, upper, criterion
        self.heading = ""  # if set, each step is printed under it, with the score in its braces
        self.start = start
        self.terms = list(self.start.terms)
        self._written: Sequence[Term] | None = None
        self._mentioned: list[Term] = [(label,) for label in self.start.variables]
        self.record: list[tuple[str, int, float, float]] = []
        self._last_move = ""
        self._toggled: frozenset[frozenset[str]] = frozenset()  # a model, by its changed terms
        self.visited = {self._toggled}

    def formula(self) -> Formula:
        if self._written is None:
            return self.start
        return self.start.with_terms(self._written, self.space.frame.formula.variables)

    def candidates(self, backward: bool, forward: bool) -> tuple[Moves, np.ndarray]:
        """Score the moves. The first time at a model, also record it and print its heading."""
        drops = scopes.droppable(scopes.absent_from(self.terms, self.lower)) if backward else []
        adds = scopes.addable(scopes.absent_from(self.upper, self.terms)) if forward else []
        moves = score_moves(self.space, self.terms, drops, adds)
        values = self.criterion.values(moves)
        if self._last_move or not self.record:
            residual_df, value = self.space.nobs - int(moves.ranks[0]), float(values[0])
            self.record.append((self._last_move, residual_df, float(moves.deviances[0]), value))
            self._last_move = ""
            if self.heading:
                self._print_heading(value)
        return moves, values

    def _print_heading(self, value: float) -> None:
        text = format_number(value, 6)
        if (decimals := self.criterion.decimals) is not None:
            text = format_number(round_all([value], decimals)[0])
        title = "\nStep" if len(self.record) > 1 else "Start"
        print(f"{title}:  {self.heading.format(text)}\n{self.formula()!r}\n")

    def show(self, moves: Moves, columns: dict[str, list[Number]], order: Sequence[int]) -> None:
        ordered = {name: [values[i] for i in order] for name, values in columns.items()}
        print(Table([_move_label(moves, i) for i in order], ordered))

    def make(self, moves: Moves, position: int) -> None:
        term = moves.terms[position - 1]
        self._last_move = _move_label(moves, position)
        if position <= len(moves.dropped):
            terms = [other for other in self.terms if other != term]
        else:
            terms = [*self.terms, term]
        # R rewrites the formula and reads it again; each pass may reorder an interaction's label.
        self._written = _rewritten(terms, [*self._mentioned, term])
        self._mentioned = list(self._written)
        self.terms = _rewritten(self._written, self._written)
        self.space = self.space.after_move(self.terms)
        self._toggled ^= {frozenset(term)}
        self.visited.add(self._toggled)

    def is_new(self, term: Term) -> bool:
        return self._toggled ^ {frozenset(term)} not in self.visited

    def path(self) -> StepPath:
        labels, residual_df, deviances, values = map(list, zip(*self.record))
        columns = {
            "Step": labels,
            "Df": [None, *(b - a for a, b in pairwise(residual_df))],
            "Deviance": [None, *(abs(b - a) for a, b in pairwise(deviances))],
            "Resid. Df": residual_df,
            "Resid. Dev": deviances,
            self.criterion.column: values,
        }
        return StepPath(range(len(labels)), columns)


def _move_label(moves: Moves, position: int) -> str:
    if not position:
        return "<none>"
    sign = "-" if position <= len(moves.dropped) else "+"
    return f"{sign} {term_label(moves.terms[position - 1])}"


def _aliased_drop(moves: Moves) -> int:
    """The position of the last term whose leaving changes nothing, or 0."""
    return int(np.flatnonzero(moves.ranks[: len(moves.dropped) + 1] == moves.ranks[0])[-1])


def _by_criterion(
    search: _Search, backward: bool, forward: bool, steps: int, test: str, scale: float
) -> None:
    criterion, previous = search.criterion, math.inf
    for taken in range(steps + 1):
        moves, values = search.candidates(backward and taken < steps, forward and taken < steps)
        scores = criterion.sign * values
        # Recoding after a move can make it worse than it was scored; R stops there.
        if not moves.terms or scores[0] > previous + 1e-7 * max(1, abs(previous) * 1e-3):
            return
        previous = scores[0]
        if not (best := _aliased_drop(moves)):
            useful = moves.df > 0
            if not search.space.can_saturate(scale):
                useful &= moves.ranks < search.space.nobs
            useful[0] = True
            order = np.flatnonzero(useful)[np.argsort(scores[useful], kind="stable")].tolist()
            if search.heading:
                search.show(moves, moves.columns({criterion.column: values}, test, scale), order)
            if not (best := order[0]):
                return
        search.make(moves, best)


def _by_p_value(
    search: _Search, backward: bool, forward: bool, steps: int, test: str, enter: float, drop: float
) -> None:
    """Alternate forward and backward stages. Never returning to a model rules out cycles."""
    if test == "none":
        test = "Chisq" if search.space.fixed_dispersion else "F"
    stages = [adding for adding, wanted in ((True, forward), (False, backward)) if wanted]
    stage = idle = 0
    while idle < len(stages) and len(search.visited) <= steps:
        adding = stages[stage % len(stages)]
        moves, _ = search.candidates(not adding, adding)
        if moves.terms and not (best := _aliased_drop(moves)):
            statistics, p_values = moves.f_test() if test == "F" else moves.chi_squared_test(0)
            testable = [i for i in range(1, len(p_values)) if not np.isnan(p_values[i])]
            # The statistic separates p-values that are too small to represent.
            strength = {i: (-p_values[i], statistics[i]) for i in testable}
            order = sorted(testable, key=strength.__getitem__, reverse=adding)
            if search.heading:
                search.show(moves, moves.columns({}, test, 0), [0, *order])
            wanted = [i for i in order if (p_values[i] < enter if adding else p_values[i] >= drop)]
            best = next((i for i in wanted if search.is_new(moves.terms[i - 1])), 0)
        if moves.terms and best:
            search.make(moves, best)
            idle = 0
        else:
            stage, idle = stage + 1, idle + 1
    search.candidates(False, False)


def _limits(fit: Searchable, scope: Scope | None) -> tuple[Sequence[Term], Formula]:
    formula = fit.spec.formula
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    if stray := set(bounds) - {"lower", "upper"}:
        raise RpylmError(f"A scope has the keys 'lower' and 'upper', not {stray.pop()!r}.")
    least, most = bounds.get("lower"), bounds.get("upper")
    lower = () if least is None else scopes.scope_formula(fit, least).terms
    upper = formula if most is None else scopes.scope_formula(fit, most, with_model=True)
    scopes.require_within(lower, formula.terms, "The lower scope", "the model")
    scopes.require_within(formula.terms, upper.terms, "The model", "the upper scope")
    return lower, upper


def _warn_of_lost_rows(start: ModelFrame, best: ModelFrame) -> None:
    """Rows that were missing only in variables that the search dropped are still left out."""
    if not start.omitted or set(start.formula.predictors) <= set(best.formula.predictors):
        return
    try:
        with quietly():
            available = revised(best, best.formula, Known({}), usable=None).size
    except RpylmError:  # the other rows are of no use to this model either
        return
    if available > best.size:
        warn(
            f"The search and its result use only {best.size} rows, because variables that it "
            f"dropped have missing values. update(result) refits it on all {available} that it can."
        )


def step(
    fit: SomeFit,
    scope: Scope | None = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float | None = None,
    test: str | None = None,
    criterion: str = "AIC",
    alpha_enter: float | None = None,
    alpha_drop: float | None = None,
    env: Env | None = None,
) -> SomeFit:
    """Search stepwise from `fit`, and return the chosen fit, whose `path` lists the moves.

    `scope` is the largest model, as a formula or a fit, or `dict(lower=, upper=)`. `direction` is
    "backward" (the default without a scope), "forward" or "both". `criterion` is "AIC" or "Cp"
    (with penalty `k`, 2), "BIC", "adjr2", "CV", or "p" (with `alpha_enter`, 0.05, and `alpha_drop`,
    0.10). `scale` is the error variance, if known. `test` is "F" or "Chisq". It makes at most
    `steps` moves, and prints them unless `trace=0`.

    >>> formula(step(lm("mpg ~ .", data("mtcars")), trace=0))
    mpg ~ wt + qsec + am
    """
    name = criterion_name(
        criterion, k=k, scale=scale or None, alpha_enter=alpha_enter, alpha_drop=alpha_drop
    )
    k = 2 if k is None else k
    alpha_enter = 0.05 if alpha_enter is None else alpha_enter
    alpha_drop = 0.10 if alpha_drop is None else alpha_drop
    check_range(k=k, scale=scale, steps=steps)
    check_range(1, alpha_enter=alpha_enter, alpha_drop=alpha_drop)
    steps = int(min(steps, 1e9))  # R users write 1e4 and Inf
    direction = direction or ("backward" if scope is None else "both")
    direction = choose("direction", direction, ("both", "backward", "forward"))
    backward, forward = direction != "forward", direction != "backward"
    lower, upper = _limits(searchable(fit, "step"), scope)
    if not backward and not scopes.absent_from(upper.terms, fit.spec.formula.terms):
        warn(
            'A forward search has nothing to add. Give a scope, as in step(small, scope="~ a + b").'
        )
    frame, caller = fit._frame, fit._caller(env)
    if forward or name == "Cp":
        frame = scopes.widened(frame, upper, caller)
    space = scopes.on_rows_of(fit, frame)._submodels(frame)
    test = chosen_test(space, test)
    space.check_start(name != "p", scale)
    if forward:
        space.groups(upper.terms)  # one pass over the data for the whole scope
    rule = criterion_for(name, space, upper, k, scale)
    has_upper = not isinstance(scope, Mapping) or scope.get("upper") is not None
    search = _Search(space, fit.spec.formula, lower, upper.terms if has_upper else (), rule)
    if trace:
        limits = f"p (enter < {alpha_enter:g}, drop >= {alpha_drop:g})"
        search.heading = limits if name == "p" else rule.name + "={}"
    if name == "p":
        _by_p_value(search, backward, forward, steps, test, alpha_enter, alpha_drop)
    else:
        _by_criterion(search, backward, forward, steps, test, scale)
    formula = search.formula()
    call = replace(fit.call, arguments={**fit.call.arguments, "formula": formula.text})
    chosen = frame.with_formula(formula)
    best = fit._on(chosen, call, path=search.path().numbers, **space.known_of(chosen.spec.design))
    _warn_of_lost_rows(fit._frame, best._frame)
    return best


stepAIC = step
