"""Exact best subsets, by branch and bound on the tree of deletions.

A node is a model, some of whose columns are still free to leave. Its j-th child drops the j-th
free column and keeps those before it for good, so every subset appears once. No descendant fits
better than its node, which prunes most of the tree when the most important columns come first
(Furnival and Wilson 1974; Gatu and Kontoghiorghes 2006).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rpylm.linalg.least_squares import column_norms, invert
from rpylm.printing.progress import progress
from rpylm.selection.subsets.enumeration import try_every_subset
from rpylm.selection.subsets.greedy import (
    Leaders,
    SubsetProblem,
    backward,
    backward_at_once,
    forward,
    replacement,
)

_BATCH_CELLS = 200_000
_WAITING_CELLS = 20_000_000  # 160 MB; past this the search goes depth first
_SAFE_INFLATION = 1e6  # of variance, below which an inverse keeps enough digits
_VERY_FEW_CANDIDATES = 15
_FEW_CANDIDATES = 25
_FEW_CLEAR_CANDIDATES = 30
_SLACK = 1 + 1e-9


class _Nodes(NamedTuple):
    """A batch of nodes with equally many free columns."""

    members: np.ndarray  # which columns are in each model
    rss: np.ndarray
    free: np.ndarray
    slopes: np.ndarray  # of the free columns
    covariance: np.ndarray  # their block of the inverse of X'X

    @property
    def cells(self) -> int:
        return self.covariance.size + self.members.size // 8 + 3 * self.free.size


def _largest_eigenvalue_bound(covariance: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """An upper bound for each correlation matrix, from the trace of its 16th power."""
    scale = variances**-0.5
    power = covariance * scale[:, :, None]
    power *= scale[:, None, :]
    for _ in range(3):
        power = power @ power
    return np.einsum("ijk,ijk->i", power, power) ** (1 / 16)


def _offer_children(
    nodes: _Nodes, order: np.ndarray, costs: np.ndarray, room: np.ndarray, leaders: Leaders
) -> None:
    """Offer those that cost less than their node's `room`, the best first."""
    winners, places = (costs < room).nonzero()
    if not len(winners):
        return
    scores = nodes.rss[winners] + costs[winners, places]
    sizes = nodes.members[winners].sum(axis=1) - 1
    for i in np.argsort(scores).tolist():
        if scores[i] < leaders.limits[sizes[i]]:  # the limits tighten as the offers come in
            node = winners[i]
            leaving = nodes.free[node, order[node, places[i]]]
            members = set(np.flatnonzero(nodes.members[node]).tolist())
            leaders.offer(members - {leaving}, scores[i])


def _children(nodes: _Nodes, leaders: Leaders) -> Iterator[_Nodes]:
    """Offer the children to the leaders, and return those whose descendants might still lead."""
    width = nodes.free.shape[1]
    variances = nodes.covariance.diagonal(axis1=1, axis2=2).copy()
    costs = nodes.slopes**2 / variances  # the rise in RSS from dropping each free column
    order = (-costs).argsort(axis=1)
    costs = costs[np.arange(len(costs))[:, None], order]
    size = nodes.members.sum(axis=1)
    # room[:, t] is how much the RSS may rise if t + 1 columns leave.
    room = leaders.limits[size[:, None] - np.arange(1, width + 1)] * _SLACK - nodes.rss[:, None]
    _offer_children(nodes, order, costs, room[:, :1], leaders)
    if width == 1:
        return
    # Dropping several columns costs at least the sum of their single costs over the largest
    # eigenvalue of their correlation matrix.
    discount = 1 / _largest_eigenvalue_bound(nodes.covariance, variances)[:, None]
    least = costs[:, :0:-1].cumsum(axis=1) * discount
    affordable = np.minimum(room[:, 1:], (room[:, 1:] - least) / discount)
    promising = costs[:, :-1] < np.maximum.accumulate(affordable, axis=1)[:, ::-1]
    if promising.any():
        yield from _swept(nodes, order, costs, variances, promising)


def _swept(
    nodes: _Nodes, order: np.ndarray, costs: np.ndarray, variances: np.ndarray, wanted: np.ndarray
) -> Iterator[_Nodes]:
    """The `wanted` children, each with its leaving column swept out of the other free ones.

    Those whose column has the same place in the `order` are equally wide, and so make a batch.
    """
    width = nodes.free.shape[1]
    places, parents = wanted.T.nonzero()
    columns = order[parents]
    # Positions in the flattened arrays: of each parent's free columns, and of the one that leaves.
    entries = parents[:, None] * width + columns
    leaving = parents * width + order[parents, places]
    shared = nodes.covariance.take(leaving[:, None] * width + columns)
    pull = shared / variances.take(leaving)[:, None]
    slopes = nodes.slopes.take(entries) - pull * nodes.slopes.take(leaving)[:, None]
    members, rss = nodes.members[parents], nodes.rss[parents] + costs[parents, places]
    members[np.arange(len(parents)), nodes.free.take(leaving)] = False
    starts = places.searchsorted(np.arange(width)).tolist()
    for place, (first, last) in enumerate(pairwise(starts)):
        if first == last:
            continue
        batch = slice(first, last)
        still_free = batch, slice(place + 1, None)
        cells = entries[still_free][:, :, None] * width + columns[still_free][:, None]
        covariance = nodes.covariance.take(cells)
        covariance -= pull[still_free][:, :, None] * shared[still_free][:, None]
        yield _Nodes(  # of copies, as a view would hold on to the whole
            members[batch].copy(),
            rss[batch].copy(),
            nodes.free.take(entries[still_free]),
            slopes[still_free].copy(),
            covariance,
        )


def _search_in_batches(roots: list[_Nodes], leaders: Leaders, bar: Any) -> None:
    waiting: dict[int, list[_Nodes]] = defaultdict(list)
    cells: Counter[int] = Counter()

    def wait(batches: Iterable[_Nodes]) -> None:
        for batch in batches:
            waiting[batch.free.shape[1]].append(batch)
            cells[batch.free.shape[1]] += batch.cells

    wait(roots)
    while waiting:
        # The widest nodes go first, which gathers large batches; the narrowest free memory soonest.
        width = max(waiting)
        if cells.total() > _WAITING_CELLS:
            width = min((w for w in waiting if cells[w] > _BATCH_CELLS), default=width)
        queue = waiting[width]
        taken = []
        goal = cells[width] - _BATCH_CELLS
        while queue and cells[width] > goal:
            taken.append(queue.pop())
            cells[width] -= taken[-1].cells
        if not queue:
            del waiting[width]
        batch = taken[0] if len(taken) == 1 else _Nodes(*map(np.concatenate, zip(*taken)))
        wait(_children(batch, leaders))
        bar.update(len(batch.rss))


def _well_conditioned_roots(problem: SubsetProblem, bar: Any) -> Iterator[_Nodes]:
    """Walk the top of the tree by rotations, deciding first on what batches can't handle:
    groups of columns, dependencies and severe collinearity.
    """
    factor, leaders = problem.factor, problem.leaders
    stack = [(problem.forced, problem.groups)]
    while stack:
        fixed, free = stack.pop()
        columns = fixed + [column for group in free for column in group]
        factor.select(columns)
        bar.update()
        if factor.kept[: len(fixed)] != fixed:
            continue
        independent = factor.rank == len(columns)
        if independent:
            leaders.offer(columns, factor.rss)
        if not free or factor.rss >= leaders.limits[len(fixed) : len(columns)].max() * _SLACK:
            continue
        kept = set(factor.kept)
        first = max(free, key=lambda group: (not kept.issuperset(group), len(group)))
        if independent and len(first) == 1:
            triangle = factor.rotated[len(fixed) : factor.rank, columns[len(fixed) :]]
            inverse = invert(triangle)
            inflation = (column_norms(triangle) * column_norms(inverse.T)) ** 2
            if inflation.max() < _SAFE_INFLATION:
                members = np.bincount(columns, minlength=len(factor.floors)) > 0
                slopes = inverse @ factor.rotated[len(fixed) : factor.rank, -1]
                parts = members, factor.rss, columns[len(fixed) :], slopes, inverse @ inverse.T
                yield _Nodes(*(np.array([part]) for part in parts))
                continue
            first = free[int(inflation.argmax())]
        rest = [group for group in free if group is not first]
        stack.append((fixed, rest))
        if len(fixed + first) <= problem.largest:
            stack.append((fixed + first, rest))


def _limit_by_neighbours(problem: SubsetProblem) -> None:
    """The runners-up fit no worse than the best few of the models one swap from a leader."""
    factor, leaders, start = problem.factor, problem.leaders, len(problem.forced)
    rounding = 1e-9 * (factor.rotated[start:, -1] ** 2).sum()
    for size, best in leaders.by_size.items():
        leader = min(best, key=best.__getitem__)
        factor.select(problem.columns([[c] for c in leader if c not in problem.forced]))
        after = factor.rss_after_swaps([c for (c,) in problem.groups if c not in leader])[start:]
        if after.size >= leaders.count:
            limit = np.sort(after, axis=None)[leaders.count - 1] + rounding
            leaders.limits[size] = min(leaders.limits[size], limit)


def _head_start(problem: SubsetProblem) -> None:
    """Good early leaders prune the most, and a larger tree repays more effort on them."""
    count = len(problem.groups)
    is_clear = backward_at_once(problem, problem.groups)  # of aliasing and of ties
    if not is_clear:
        search = replacement if count > _FEW_CANDIDATES else backward
        search(problem)
    elif count > _VERY_FEW_CANDIDATES:
        search = replacement if count > _FEW_CLEAR_CANDIDATES else forward
        search(problem)
        if problem.leaders.count > 1:
            _limit_by_neighbours(problem)


def exhaustive(problem: SubsetProblem) -> None:
    if try_every_subset(problem):
        return
    _head_start(problem)
    with progress("Searching subsets") as bar:
        roots = []
        for root in _well_conditioned_roots(problem, bar):
            roots.append(root)
            if len(roots) == 1000:
                _search_in_batches(roots, problem.leaders, bar)
                roots = []
        _search_in_batches(roots, problem.leaders, bar)
