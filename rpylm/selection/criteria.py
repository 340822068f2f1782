"""What `step` can minimise or maximise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rpylm.arguments import choose
from rpylm.errors import RpylmError
from rpylm.formula.language.terms import Formula
from rpylm.inference.single_terms import Moves
from rpylm.inference.submodels import LinearSubmodels, Submodels
from rpylm.linalg.least_squares import invert
from rpylm.linalg.updating import group_sums

# Each criterion, and the arguments of `step` that it uses.
CRITERIA = {
    "AIC": ("k", "scale"),
    "BIC": ("scale",),
    "Cp": ("k", "scale"),
    "adjr2": (),
    "CV": (),
    "p": ("alpha_enter", "alpha_drop"),
}


@dataclass(frozen=True)
class Criterion:
    name: str  # in "Start:  AIC=190.69"
    column: str
    values: Callable[[Moves], np.ndarray]
    decimals: int | None = 2  # in the heading; None for six significant digits
    sign: int = 1  # -1 if larger is better


def adjusted_r_squared(
    rss: np.ndarray, ranks: np.ndarray, total: float, rows: int, intercept: bool
) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - (rss / (rows - ranks)) / (total / (rows - intercept))


def leave_one_out(moves: Moves) -> np.ndarray:
    """The sum of (r / (1 - h))^2 for every candidate, in one pass over the rows.

    A move changes the model's space by a few orthonormal directions, whose squares are its
    change in leverage.
    """
    space = moves.space
    assert isinstance(space, LinearSubmodels)
    factor, frame = space.factor, space.frame
    rank, kept, rotated = factor.rank, factor.kept, factor.rotated
    # Each direction is wanted as a combination of the design's columns.
    basis = np.zeros((rank, space.design.width))
    basis[:, kept] = factor.inverse().T
    recipes = [basis]
    effects = [rotated[:rank, -1]]
    sizes = [np.array([rank])]
    if moves.dropped:
        vectors, counts = factor.dropped_directions(moves.dropped)
        recipes.append(vectors @ basis)
        effects.append(vectors @ effects[0])
        sizes.append(counts)
    if moves.added:
        vectors, counts = factor.added_directions(moves.added)
        for group, own in zip(moves.added, np.split(vectors, counts.cumsum()[:-1])):
            reach = rotated[rank:, group].T @ own.T
            recipe = np.zeros((len(own), space.design.width))
            recipe[:, group] = invert(reach) if reach.shape == (1, 1) else np.linalg.pinv(reach)
            recipes.append(recipe - recipe[:, group] @ rotated[:rank, group].T @ basis)
        effects.append(vectors @ rotated[rank:, -1])
        sizes.append(counts)
    recipe, effect, size = map(np.concatenate, (recipes, effects, sizes))
    sign = np.repeat([-1.0, 1.0], [len(moves.dropped), len(moves.added)])[:, None]
    target = frame.less_offset(space.fit.observed)
    pulls = (-np.repeat(sign[:, 0], size[1:]) * effect[rank:])[:, None]
    involved = np.flatnonzero(recipe.any(axis=0))
    recipe, totals = recipe[:, involved], np.zeros(len(size))
    for rows, block in frame.rows(space.design).blocks():
        directions = recipe @ (block if len(involved) == len(block) else block[involved])
        response = target[rows]
        if frame.weights is not None:
            root = np.sqrt(frame.weights[rows])
            directions *= root
            response = response * root
        own, changes = directions[:rank], directions[rank:]
        residuals = response - effect[:rank] @ own
        slack = 1 - np.einsum("ij,ij->j", own, own)
        totals[0] += press_of(residuals, slack)
        if len(sign):  # in place, since these arrays are what the search spends its time on
            moved = group_sums(changes * pulls, size[1:])
            moved += residuals
            slacks = group_sums(np.square(changes, out=changes), size[1:])
            slacks *= -sign
            slacks += slack
            totals[1:] += press_of(moved, slacks)
    return totals


def press_of(residuals: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Infinite for a model that can't predict some row without it."""
    with np.errstate(all="ignore"):
        errors = residuals / slack
        return np.where(slack.min(axis=-1) > 1e-9, np.einsum("...j,...j", errors, errors), np.inf)


def criterion_for(name: str, space: Submodels, upper: Formula, k: float, scale: float) -> Criterion:
    if name in ("AIC", "p"):
        return Criterion("AIC", space.aic_name(scale), lambda moves: moves.aic(k, scale))
    if name == "BIC":
        return Criterion(name, name, lambda moves: moves.aic(np.log(space.nobs), scale))
    if not space.is_exact:
        raise RpylmError(f"criterion={name!r} is for lm fits. For others use 'AIC', 'BIC' or 'p'.")
    if name == "CV":
        return Criterion(name, name, leave_one_out, None)
    if name == "adjr2":
        space.select(space.base)
        total, intercept = space.deviance, space.design.intercept

        def adjusted(moves: Moves) -> np.ndarray:
            return adjusted_r_squared(moves.deviances, moves.ranks, total, space.nobs, intercept)

        return Criterion(name, name, adjusted, decimals=4, sign=-1)
    if not scale:
        space.select(space.joined(space.groups(upper.terms)))
        if space.rank >= space.nobs:
            raise RpylmError(
                "Cp needs the error variance, and the largest model in the scope is saturated. "
                "Give it as scale=."
            )
        scale = space.deviance / (space.nobs - space.rank)
    return Criterion(name, name, lambda moves: moves.aic(k, scale))


def criterion_name(name: str, **arguments: float | None) -> str:
    """The criterion's own spelling. Arguments that it would not use must be None."""
    spellings = {known.lower(): known for known in CRITERIA}
    name = choose("criterion", spellings.get(str(name).lower(), name), CRITERIA)
    for argument, value in arguments.items():
        if value is not None and argument not in CRITERIA[name]:
            users = " or ".join(repr(other) for other in CRITERIA if argument in CRITERIA[other])
            remedy = f"Leave it out, or use criterion={users}."
            raise RpylmError(f"criterion={name!r} doesn't use {argument}. {remedy}")
    return name
