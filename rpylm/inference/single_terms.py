"""`drop1` and `add1`: what happens when one term leaves or enters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from rpylm.arguments import choose
from rpylm.errors import RpylmError, examples
from rpylm.formula.language.terms import Term, term_label
from rpylm.formula.names import Env
from rpylm.inference import scopes
from rpylm.inference.submodels import Submodels
from rpylm.models.searchable import Searchable, Terms, searchable
from rpylm.printing.numbers import Number, format_number
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf


@dataclass
class Moves:
    """The selected model, in position 0, and each model that is one term away from it."""

    space: Submodels
    terms: list[Term]
    dropped: list[list[int]]  # the columns of the terms that leave, which come first
    added: list[list[int]]
    deviances: np.ndarray
    ranks: np.ndarray

    @property
    def df(self) -> np.ndarray:
        return abs(self.ranks - self.ranks[0])

    def aic(self, k: float, scale: float) -> np.ndarray:
        return self.space.aic(self.deviances, self.ranks, k, scale)

    def _gain(self, values: np.ndarray) -> np.ndarray:
        """How much lower the larger model of each pair is; NaN where they are the same model."""
        gain = np.maximum((values[0] - values) * np.sign(self.ranks - self.ranks[0]), 0)
        return np.where(self.df > 0, gain, np.nan)

    def f_test(self) -> tuple[np.ndarray, np.ndarray]:
        residual_df = self.space.nobs - np.maximum(self.ranks, self.ranks[0])
        with np.errstate(divide="ignore", invalid="ignore"):
            mean_square = np.minimum(self.deviances, self.deviances[0]) / residual_df
            statistics = self._gain(self.deviances) / self.df / mean_square
        return statistics, pf(statistics, self.df, residual_df, lower_tail=False)

    def chi_squared_test(self, scale: float) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore"):
            statistics = self._gain(self.space.likelihood_scale(self.deviances, scale))
        return statistics, pchisq(statistics, self.df, lower_tail=False)

    def score_columns(self, scale: float) -> dict[str, np.ndarray]:
        space = self.space
        model, dispersion = space.selected, space.dispersion(scale)
        scores = [space.score([c for c in model if c not in gone], model) for gone in self.dropped]
        scores += [space.score(model, [*model, *new]) for new in self.added]
        statistics = np.append(np.nan, np.where(self.df[1:] > 0, scores, 0)) / dispersion
        p_values = pchisq(statistics, np.where(self.df > 0, self.df, np.nan), lower_tail=False)
        name = "Rao score" if dispersion == 1 else "scaled Rao sc."
        return {name: statistics, "Pr(>Chi)": p_values}

    def columns(
        self, criterion: dict[str, np.ndarray], test: str, scale: float
    ) -> dict[str, list[Number]]:
        """R's table, with the given criterion column."""
        table = {"Df": np.append(np.nan, self.df[1:])}
        table |= self.space.deviance_columns(self.deviances, self.df)
        table |= {name: values for name, values in criterion.items() if not np.isnan(values).all()}
        if test == "F":
            table["F value"], table["Pr(>F)"] = self.f_test()
        elif test == "Rao":
            table |= self.score_columns(scale)
        elif test != "none":
            statistics, p_values = self.chi_squared_test(scale)
            table |= self.space.ratio_columns(statistics, scale) | {"Pr(>Chi)": p_values}
        return listed(table)


def score_moves(
    space: Submodels, model: Sequence[Term], drops: list[Term], adds: list[Term]
) -> Moves:
    """As in R, a term leaves with the columns it has, and entrants are coded as if all entered."""
    together = sorted([*model, *adds], key=len)
    joint = dict(zip(together, space.groups(together))) if adds else {}
    own = dict(zip(model, space.groups(model)))
    dropped = [own[term] for term in drops]
    added = [joint[term] for term in adds]
    columns = space.joined(list(own.values()))
    space.select(columns)
    scores = [(np.array([space.deviance]), np.array([space.rank]))]
    if drops:
        scores.append(space.without(dropped))
    if adds and all(joint[term] == own[term] for term in model):
        scores.append(space.adding(added))
    elif adds:  # they change the coding of a term that is already there
        space.select(space.joined([joint[term] for term in model]))
        scores.append(space.adding(added))
        space.select(columns)
    deviances, ranks = map(np.concatenate, zip(*scores))
    return Moves(space, drops + adds, dropped, added, deviances, ranks)


def check_range(most: float = math.inf, **arguments: object) -> None:
    """Refuse any argument that isn't a number from 0 to `most`."""
    for name, value in arguments.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= most:
            raise RpylmError(f"{name} must be a number from 0 to {most}, not {value!r}.")


def chosen_test(space: Submodels, test: str | None, *others: str) -> str:
    test = choose("test", test or "none", ("none", "F", "Chisq", "LRT", *others))
    space.check_test(test)
    return test


def _table(
    title: str, fit: Searchable, moves: Moves, scale: float, test: str | None, k: float
) -> Table:
    check_range(scale=scale, k=k)
    criterion = {moves.space.aic_name(scale): moves.aic(k, scale)}
    columns = moves.columns(criterion, chosen_test(moves.space, test, "Rao"), scale)
    heading = [f"Single term {title}", "", "Model:", repr(fit.spec.formula)]
    if scale > 0:
        heading += ["", f"scale:  {format_number(scale)} ", ""]
    return Table(["<none>", *map(term_label, moves.terms)], columns, heading)


def drop1(
    fit: Searchable,
    scope: Terms | None = None,
    scale: float = 0,
    test: str | None = None,
    k: float = 2,
) -> Table:
    """Drop each term in turn: those in `scope`, or else all that no other term contains.

    `test` is "F", "Chisq" or, for a glm, "Rao" (the score test). `scale` is the error variance, if
    known, and `k` is the AIC's penalty for each parameter.

    >>> drop1(lm("mpg ~ wt + hp", data("mtcars")))["AIC"].round(1).to_dict()
    {'<none>': 63.8, 'wt': 88.4, 'hp': 73.2}
    """
    terms = searchable(fit, "drop1").spec.formula.terms
    drops = scopes.droppable(terms)
    if scope is not None:
        own = {frozenset(term): term for term in terms}
        wanted = scopes.scope_formula(fit, scope).terms
        if stray := scopes.absent_from(wanted, terms):
            raise RpylmError(f"The model has no term {examples(map(term_label, stray))} to drop.")
        drops = [own[frozenset(term)] for term in wanted]
    moves = score_moves(fit._submodels(), terms, drops, [])
    return _table("deletions", fit, moves, scale, test, k)


def add1(
    fit: Searchable,
    scope: Terms,
    scale: float = 0,
    test: str | None = None,
    k: float = 2,
    *,
    env: Env | None = None,
) -> Table:
    """Add in turn each term of `scope` whose lower-order terms the model already has.

    The other arguments are as for `drop1`.

    >>> add1(lm("mpg ~ wt", data("mtcars")), "~ . + hp + am")["AIC"].round(1).to_dict()
    {'<none>': 73.2, 'hp': 63.8, 'am': 75.2}
    """
    terms = searchable(fit, "add1").spec.formula.terms
    upper = scopes.scope_formula(fit, scope, with_model=True)
    scopes.require_within(terms, upper.terms, "The model", "the scope")
    if not (adds := scopes.addable(scopes.absent_from(upper.terms, terms))):
        raise RpylmError('The scope has no term to add. Name some, as in "~ . + x".')
    frame = scopes.widened(fit._frame, upper, fit._caller(env))
    moves = score_moves(scopes.on_rows_of(fit, frame)._submodels(frame), terms, [], adds)
    return _table("additions", fit, moves, scale, test, k)


def extractAIC(fit: Searchable, scale: float = 0, k: float = 2) -> np.ndarray:
    """The number of coefficients, and the AIC as `step` prints it.

    For lm that is n log(RSS / n) + k p, or Mallows's Cp if `scale` gives the error variance.

    >>> extractAIC(lm("mpg ~ wt + hp", data("mtcars"))).round(2).tolist()
    [3.0, 63.84]
    """
    check_range(scale=scale, k=k)
    misfit, count = searchable(fit, "extractAIC")._misfit(scale)
    return np.array([count, misfit + k * count])
