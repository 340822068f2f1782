"""Fisher's exact test, which compares a table with all those that have its margins."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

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
_MOST_STEPS = 2_000_000
_WIDEST_LOG_ODDS = 100


def _two_by_two(name: str, counts: np.ndarray, alternative: str, level: float) -> TestResult:
    """Given the margins, the first cell is hypergeometric, tilted by the odds ratio."""
    seen, row, column, total = counts[0, 0], counts[0].sum(), counts[:, 0].sum(), counts.sum()
    cells = np.arange(max(0, row + column - total), min(row, column) + 1)
    others = row - cells, column - cells, total - row - column + cells
    log_ways = -scipy.special.gammaln(np.array([cells, *others]) + 1).sum(axis=0)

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


def _columns_within(room: tuple[int, ...], total: int) -> Iterator[tuple[int, ...]]:
    """Each way to share `total` among rows that have this much room."""
    if len(room) == 1:
        yield (total,)
        return
    for first in range(max(0, total - sum(room[1:])), min(room[0], total) + 1):
        for rest in _columns_within(room[1:], total - first):
            yield (first, *rest)


def _chance_of_as_rare(counts: np.ndarray) -> float:
    """Fills a column at a time, merging part tables that leave the same row totals to fill.

    This is the network of Mehta and Patel (JASA 78, 1983), without their bounds. A table's chance
    is a constant over the product of the factorials of its cells, whose log is its "cost".
    """

    def cost_of(cells: Iterable[int]) -> float:
        return sum(math.lgamma(cell + 1) for cell in cells)

    counts = counts.T if len(counts) > counts.shape[1] else counts
    rows, columns = sorted(counts.sum(axis=1).tolist()), sorted(counts.sum(axis=0).tolist())
    ways: dict[tuple[int, ...], Counter[float]] = {tuple(rows): Counter({0.0: 1})}
    steps = 0
    for total in columns[:-1]:
        extended: dict[tuple[int, ...], Counter[float]] = defaultdict(Counter)
        for room, costs in ways.items():
            for column in _columns_within(room, total):
                if (steps := steps + len(costs)) > _MOST_STEPS:
                    raise RpylmError("The table is too large for an exact test. Use chisq_test().")
                left = extended[tuple(sorted(a - b for a, b in zip(room, column)))]
                added = cost_of(column)
                for cost, number in costs.items():
                    left[round(cost + added, 10)] += number
        ways = extended
    constant = cost_of(rows) + cost_of(columns) - cost_of([sum(rows)])
    seen, chance = cost_of(counts.ravel().tolist()), 0.0
    for last_column, costs in ways.items():
        whole = np.array(list(costs)) + cost_of(last_column)
        chances = np.array(list(costs.values()), float) * np.exp(constant - whole)
        chance += chances[whole >= seen - _TIED].sum()
    return min(float(chance), 1)


@refuses_unknown_names
def fisher_test(
    x: Sample | pd.DataFrame,
    y: ArrayLike | None = None,
    *,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
) -> TestResult:
    """Fisher's exact test of independence, for a table of counts or two factors.

    A 2 by 2 table also gets the conditional estimate of its odds ratio, and an interval.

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
