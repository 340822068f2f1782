"""Exact best subsets of a few columns out of many, by scoring them all.

The tree of deletions has far to go to reach such small models, and no bound at all while columns
outnumber rows. Here each column in turn is swept out of the cross-products of the subsets before
it, and the last two to enter are scored in closed form. That loses digits, so it only draws up a
shortlist, which the factor refits.
"""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from rpylm.linalg.least_squares import column_norms
from rpylm.selection.subsets.greedy import SubsetProblem, forward

_MOST_SUBSETS = 20_000_000
_CANDIDATES_PER_PLACE = 12  # with fewer, the tree is quicker
_MOST_ALIASED = 3  # with more, the tree is slow whatever the sizes
_LEAST_DETERMINANT = 1e-6  # of a subset's correlations, which keeps errors below...
_ROUNDING = 1e-7  # ...this share of the response's sum of squares


class _Stems(NamedTuple):
    """A batch of equally large subsets, which may take any of the same last columns."""

    members: np.ndarray
    determinants: np.ndarray
    crossed: np.ndarray  # of what they leave of those columns and of the response


def _stems(crossed: np.ndarray, largest: int) -> Iterator[_Stems]:
    """Every subset of up to `largest` columns that has two more after it."""
    growing = {0: _Stems(np.zeros((1, 0), int), np.ones(1), crossed[None])}
    yield growing[0]
    if largest == 0:
        return
    for column in range(len(crossed) - 3):
        for size, (members, determinants, block) in sorted(growing.items(), reverse=True):
            pivots, shared, rest = block[:, 0, 0], block[:, 0, 1:], block[:, 1:, 1:]
            growing[size] = _Stems(members, determinants, rest)
            grown = _Stems(
                np.column_stack([members, np.full(len(members), column)]),
                determinants * pivots,
                rest - shared[:, :, None] * (shared / pivots[:, None])[:, None],
            )
            yield grown
            if size + 1 in growing:
                growing[size + 1] = _Stems(*map(np.concatenate, zip(growing[size + 1], grown)))
            elif size + 1 < largest:
                growing[size + 1] = grown


def _rss_with_pairs(stems: _Stems) -> np.ndarray | None:
    """For each stem, first and second column. None if some are too collinear to score."""
    block, products = stems.crossed[:, :-1, :-1], stems.crossed[:, -1, :-1]
    squares = np.einsum("ijj->ij", block)
    pull = block / squares[:, :, None]
    pivots = pull * block
    np.subtract(squares[:, None], pivots, out=pivots)  # in place, as memory sets the pace
    np.einsum("ijj->ij", pivots)[:] = np.inf  # a column adds nothing to itself
    determinants = stems.determinants * squares.min(axis=1) * pivots.min(axis=(1, 2))
    if determinants.min() < _LEAST_DETERMINANT:
        return None
    gains = np.multiply(pull, products[:, :, None], out=pull)
    gains -= products[:, None]
    gains *= gains
    gains /= pivots
    after_first = stems.crossed[:, -1:, -1] - products**2 / squares
    return np.subtract(after_first[:, :, None], gains, out=gains)


def _suits_enumeration(problem: SubsetProblem) -> bool:
    start, candidates = len(problem.forced), len(problem.groups)
    room, rank = problem.largest - start, problem.factor.rank - start
    subsets = sum(comb(candidates, size) for size in range(room + 1))
    if subsets > _MOST_SUBSETS or any(len(group) > 1 for group in problem.groups):
        return False
    is_wide = candidates - rank > _MOST_ALIASED and 2 * room <= rank
    return is_wide or candidates >= _CANDIDATES_PER_PLACE * room


def try_every_subset(problem: SubsetProblem) -> bool:
    """False if the tree is the quicker or the safer way. What was offered by then still holds."""
    if not _suits_enumeration(problem):
        return False
    factor, leaders, start = problem.factor, problem.leaders, len(problem.forced)
    room, free = problem.largest - start, np.ravel(problem.groups)
    forward(problem)  # whose first step tries every single column
    if room == 1:
        return True
    vectors = factor.rotated[start:, [*free, -1]]
    lengths = column_norms(vectors)
    if (lengths[:-1] * _LEAST_DETERMINANT**0.5 <= 100 * factor.floors[free]).any():
        return False
    vectors[:, :-1] /= lengths[:-1]
    rounding, refits_left = _ROUNDING * lengths[-1] ** 2, 100 * room * leaders.count
    for stems in _stems(vectors.T @ vectors, room - 2):
        if (rss := _rss_with_pairs(stems)) is None:
            return False
        size, later = start + stems.members.shape[1] + 2, free[-rss.shape[1] :]
        shortlist = np.flatnonzero(rss < leaders.limits[size] + rounding)
        for cell in shortlist[rss.take(shortlist).argsort()].tolist():
            stem, first, second = np.unravel_index(cell, rss.shape)
            if rss[stem, first, second] >= leaders.limits[size] + rounding:
                break
            if first < second:
                chosen = [*free[stems.members[stem]].tolist(), *later[[first, second]].tolist()]
                factor.select(problem.forced + chosen)
                leaders.offer(factor.selected, factor.rss)
                refits_left -= 1
                if refits_left < 0:  # too many fit alike, within rounding
                    return False
    return True
