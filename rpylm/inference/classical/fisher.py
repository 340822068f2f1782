"""Fisher's exact test, which compares a table with all those that have its margins."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rpylm.arguments import check_level, refuses_unknown_names
from rpylm.errors import RpylmError
from rpylm.inference.classical.counts import two_way_table
from rpylm.inference.classical.result import TestResult, alternative_named, tails_outside
from rpylm.inference.classical.samples import Sample

_METHOD = "Fisher's Exact Test for Count Data"
_TIED = 1e-7  # tables whose chances are this close, relatively, are equally likely
_MOST_STEPS = 100_000_000  # one for each number worked out
_STEPS_IN_A_LOOP = 100
_WIDEST_LOG_ODDS = 100
Room = tuple[int, ...]  # the row totals that are still to fill
Paths = tuple[np.ndarray, np.ndarray]  # the rising costs of part tables, and how many have each


def _two_by_two(name: str, counts: np.ndarray, alternative: str, level: float) -> TestResult:
    """Given the margins, the first cell is hypergeometric, tilted by the odds ratio."""
    seen, row, column, total = counts[0, 0], counts[0].sum(), counts[:, 0].sum(), counts.sum()
    cells = np.arange(max(0, row + column - total), min(row, column) + 1)
    others = row - cells, column - cells, total - row - column + cells
    log_ways = -_cost([cells, *others])

    def chances(log_odds: float) -> np.ndarray:
        return scipy.special.softmax(log_ways + log_odds * (cells - seen))

    def odds_where(values: np.ndarray, mean: float) -> float:
        """The odds ratio under which these values of the tables have this mean."""
        ends = -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS
        return math.exp(scipy.optimize.brentq(lambda tilt: chances(tilt) @ values - mean, *ends))

    null = chances(0)
    as_extreme = {
        "less": cells <= seen,
        "greater": cells >= seen,
        "two.sided": null <= null[cells == seen] * (1 + _TIED),
    }
    is_least, is_most = seen == cells[0], seen == cells[-1]
    low, high = tails_outside(alternative, level)
    lower = odds_where(cells >= seen, low) if low and not is_least else 0
    upper = odds_where(cells <= seen, high) if high and not is_most else math.inf
    odds = 0 if is_least else math.inf if is_most else odds_where(cells - seen, 0)
    p_value = min(float(null[as_extreme[alternative]].sum()), 1)
    ratios = {"odds ratio": 1.0}, {"odds ratio": odds}
    interval = np.array([lower, upper], float)
    return TestResult(_METHOD, name, {}, p_value, {}, alternative, *ratios, interval, level)


def _cost(cells: ArrayLike) -> np.ndarray:
    """A table's chance is a constant over the product of its cells' factorials. This is its log."""
    return scipy.special.gammaln(np.add(cells, 1)).sum(axis=0)


def _require_small(work: float) -> None:
    if work > _MOST_STEPS:
        raise RpylmError("The table is too large for an exact test. Use chisq_test().")


def _fillings(room: Room, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Each way to share `total` among rows that have this much room, and the room it leaves."""
    cells = np.zeros((0, 1), int)
    for row, size in enumerate(room):
        wanted = total - cells.sum(axis=0)
        least = np.maximum(wanted - sum(room[row + 1 :]), 0)
        choices = np.minimum(wanted, size) - least + 1
        _require_small(choices.sum() * len(room) ** 2)
        starts = choices.cumsum() - choices
        chosen = np.arange(choices.sum()) + (least - starts).repeat(choices)
        cells = np.vstack([cells.repeat(choices, axis=1), chosen])
    return cells, np.array(room)[:, None] - cells


def _merged(parts: list[Paths]) -> Paths:
    costs, numbers = map(np.concatenate, zip(*parts))
    _, firsts, places = np.unique(costs.round(10), return_index=True, return_inverse=True)
    return costs[firsts], np.bincount(places, numbers)


def _chance_of_as_rare(counts: np.ndarray) -> float:
    """Fills a column at a time, merging part tables that leave the same row totals to fill.

    This is the network of Mehta and Patel (JASA 78, 1983), without their bounds. The last two
    columns are filled together, and each filling finds by bisection the part tables it makes rare.
    """
    counts = counts.T if len(counts) > counts.shape[1] else counts
    rows, columns = sorted(counts.sum(axis=1).tolist()), sorted(counts.sum(axis=0).tolist())
    ways: dict[Room, Paths] = {tuple(rows): (np.zeros(1), np.ones(1))}
    steps = 0
    for total in columns[:-2]:
        extended: dict[Room, list[Paths]] = defaultdict(list)
        for room, (costs, numbers) in ways.items():
            cells, left = _fillings(room, total)
            steps += cells.shape[1] * (_STEPS_IN_A_LOOP + 5 * len(costs))
            _require_small(steps)
            for added, rest in zip(_cost(cells), np.sort(left, axis=0).T.tolist()):
                extended[tuple(rest)].append((costs + added, numbers))
        ways = {room: _merged(parts) for room, parts in extended.items()}
    constant = _cost(rows) + _cost(columns) - _cost([sum(rows)])
    seen, chance = _cost(counts.ravel()), 0.0
    for room, (costs, numbers) in ways.items():
        cells, left = _fillings(room, columns[-2])
        _require_small(steps := steps + cells.size)
        added = _cost(cells) + _cost(left)
        weights = numbers * np.exp(costs[0] - costs)
        tails = np.append(weights[::-1].cumsum()[::-1], 0)
        chance += tails[costs.searchsorted(seen - _TIED - added)] @ np.exp(
            constant - costs[0] - added
        )
    return min(float(chance), 1)


@refuses_unknown_names
def fisher_test(
    x: Sample | pd.DataFrame,
    y: ArrayLike | None = None,
    *,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
) -> TestResult:
    """Fisher's exact test of independence, for a table of counts or factors `x` and `y`.

    A 2 by 2 table also gets the conditional estimate of its odds ratio, and an interval.
    `alternative` and `conf_level` are as in `t_test`.

    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    alternative = alternative_named(alternative)
    check_level(conf_level)
    name, table = two_way_table(x, y)
    if (table.to_numpy(float) % 1).any():
        raise RpylmError("An exact test needs whole counts. Pass counts, not shares or weights.")
    counts = table.to_numpy(np.int64)
    if counts.shape == (2, 2):
        return _two_by_two(name, counts, alternative, conf_level)
    if alternative != "two.sided" or conf_level != 0.95:
        raise RpylmError("alternative= and conf_level= apply only to a 2 by 2 table.")
    return TestResult(_METHOD, name, {}, _chance_of_as_rare(counts), alternative=alternative)
