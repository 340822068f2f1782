"""Forward, backward and replacement searches for subsets, and the record of the best found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import column_norms
from rpylm.linalg.updating import MovableFactor
from rpylm.selection.subsets.ordering import greedy_order, sums_from

Subset = tuple[int, ...]


class Leaders:
    """The best few subsets of each size. `limits[size]` is the RSS that a newcomer must beat."""

    def __init__(self, sizes: Iterable[int], columns: int, count: int) -> None:
        self.count = count
        self.by_size: dict[int, dict[Subset, float]] = {size: {} for size in sizes}
        self.limits = np.full(columns + 1, -np.inf)
        self.limits[list(self.by_size)] = np.inf

    def offer(self, columns: Iterable[int], rss: float) -> None:
        subset = tuple(sorted(columns))
        if rss < self.limits[len(subset)]:
            leaders = self.by_size[len(subset)]
            leaders.setdefault(subset, rss)
            if len(leaders) > self.count:
                del leaders[max(leaders, key=leaders.__getitem__)]
            if len(leaders) == self.count:
                self.limits[len(subset)] = max(leaders.values())


@dataclass
class SubsetProblem:
    """Subsets hold the `forced` columns, the intercept among them, and some whole `groups`."""

    factor: MovableFactor
    forced: list[int]
    groups: list[list[int]]
    leaders: Leaders

    @property
    def largest(self) -> int:
        return max(self.leaders.by_size)

    def columns(self, groups: Sequence[list[int]]) -> list[int]:
        return self.forced + [column for group in groups for column in group]

    def independent(self) -> list[list[int]]:
        """The groups that aren't aliased with those before them."""
        self.factor.select(self.columns(self.groups))
        kept = set(self.factor.kept)
        return [group for group in self.groups if kept.issuperset(group)]

    def is_plain(self, groups: list[list[int]]) -> bool:
        """Select them. Are they single columns, far from aliased in any order?"""
        factor = self.factor
        factor.select(columns := self.columns(groups))
        if factor.rank < len(columns) or any(len(group) > 1 for group in groups):
            return False
        # The others leave of a column the reciprocal of the length of its row of the inverse.
        return bool(factor.floors[columns] @ column_norms(factor.inverse().T) < 0.01)

    def offer_leading(self, groups: list[list[int]]) -> None:
        """Every model made of the first few groups, all read off one factor."""
        self.factor.select(columns := self.columns(groups))
        left_over = np.append(sums_from(self.factor.rotated[:, -1] ** 2), 0)
        size = len(self.forced)
        for group in groups:
            size += len(group)
            self.leaders.offer(columns[:size], left_over[size])


def _improve_by_swaps(problem: SubsetProblem, chosen: list[list[int]]) -> list[list[int]]:
    factor, chosen = problem.factor, list(chosen)
    noise = 1e-12 * factor.rotated[:, -1] @ factor.rotated[:, -1]
    for _ in range(10 * len(problem.groups)):  # rounding could otherwise make it cycle
        factor.select(problem.columns(chosen))
        problem.leaders.offer(factor.selected, factor.rss)
        inside = set(factor.selected)
        outside = [g[0] for g in problem.groups if len(g) == 1 and g[0] not in inside]
        movable = [group[0] for group in chosen if len(group) == 1]
        if not outside or not movable or factor.rank < len(inside):
            return chosen
        after = factor.rss_after_swaps(outside)[[factor.kept.index(column) for column in movable]]
        leaving, entering = divmod(int(after.argmin()), len(outside))
        if after[leaving, entering] >= factor.rss - noise:
            return chosen
        chosen.remove([movable[leaving]])
        chosen.append([outside[entering]])
    return chosen


def _forward_at_once(problem: SubsetProblem) -> bool:
    """False, with nothing offered, if the search must go step by step."""
    if not problem.is_plain(problem.groups):
        return False
    start, count = len(problem.forced), problem.leaders.count
    free, lower = problem.factor.kept[start:], problem.factor.rotated[start:]
    order, rss = greedy_order(lower[:, free], lower[:, -1], problem.largest - start, 1, count)
    if not order:
        return False
    inside, entering = problem.forced, [free[position] for position in order]
    for step, best in enumerate(np.argsort(rss)[:, :count].tolist()):
        for i in best:
            problem.leaders.offer([*inside, entering[i]], rss[step, i])
        inside = sorted([*inside, entering[step]])  # so that each offer has little to sort
    return True


def backward_at_once(problem: SubsetProblem, groups: list[list[int]], swap: bool = False) -> bool:
    """False, with nothing offered, if the search must go step by step."""
    if not problem.is_plain(groups):
        return False
    factor, start, columns = problem.factor, len(problem.forced), problem.columns(groups)
    effects = factor.rotated[start : factor.rank, -1]
    order, _ = greedy_order(factor.inverse()[start:, start:].T, effects, len(effects), -1)
    if not order:
        return False
    leaving = [columns[start + position] for position in order]
    if problem.leaders.count > 1:
        _offer_models_met(problem, leaving)
    staying = [[column] for column in reversed(leaving)]
    problem.offer_leading(staying)
    if swap:
        for size in range(problem.largest - start, 0, -1):
            _improve_by_swaps(problem, staying[:size])
    return True


def _offer_models_met(problem: SubsetProblem, leaving: list[int]) -> None:
    """The leading columns of what is left of the selection, after each of these has gone."""
    columns, met = list(problem.factor.kept), []
    triangle = triangle_of(problem.factor.rotated[:, [*columns, -1]])
    unused = np.eye(len(triangle), order="F")
    for column in leaving:
        place = columns.index(column)
        del columns[place]
        _, triangle = scipy.linalg.qr_delete(unused, triangle, place, 1, "col", overwrite_qr=True)
        met.append((list(columns), place, sums_from(triangle[:, -1] ** 2)))
    for columns, place, left_over in reversed(met):  # the best come first, so few are offered
        sizes = np.arange(place + 1, len(columns) + 1)
        for size in sizes[left_over[sizes] < problem.leaders.limits[sizes]].tolist():
            problem.leaders.offer(columns[:size], left_over[size])


def forward(problem: SubsetProblem, swap: bool = False) -> None:
    if not swap and _forward_at_once(problem):
        return
    factor = problem.factor
    chosen: list[list[int]] = []
    while True:
        columns = problem.columns(chosen)
        inside = set(columns)
        room = problem.largest - len(columns)
        others = [g for g in problem.groups if g[0] not in inside and len(g) <= room]
        if not others:
            return
        factor.select(columns)
        rss, ranks = factor.rss_with(others)
        is_aliased = ranks - factor.rank < [len(group) for group in others]
        rss[is_aliased] = np.inf
        order = np.argsort(rss, kind="stable")
        if rss[order[0]] == np.inf:
            return
        for position in order[: problem.leaders.count]:
            problem.leaders.offer(columns + others[position], rss[position])
        chosen.append(others[order[0]])
        if swap:
            chosen = _improve_by_swaps(problem, chosen)


def backward(problem: SubsetProblem, swap: bool = False) -> None:
    factor, chosen = problem.factor, problem.independent()
    if backward_at_once(problem, chosen, swap):
        return
    while chosen:
        factor.select(columns := problem.columns(chosen))
        problem.leaders.offer(columns, factor.rss)
        rss, _ = factor.rss_without(chosen)
        leaving = chosen[int(rss.argmin())]
        if swap and len(columns) <= problem.largest:
            _improve_by_swaps(problem, chosen)
        chosen.remove(leaving)
        if problem.leaders.count > 1:  # as in leaps, runners-up are the models met on the way
            problem.offer_leading(chosen)


def replacement(problem: SubsetProblem) -> None:
    """From both ends, with every model improved by swapping until no swap helps."""
    forward(problem, swap=True)
    backward(problem, swap=True)
