"""The settings of a search for subsets, which can be run on the factor of any rows."""

from dataclasses import dataclass

import numpy as np

from rpylm.errors import RpylmError
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.updating import MovableFactor
from rpylm.selection.branch_and_bound import exhaustive
from rpylm.selection.greedy import Leaders, Subset, SubsetProblem, backward, forward, replacement

METHODS = {
    "exhaustive": exhaustive,
    "forward": forward,
    "backward": backward,
    "seqrep": replacement,
}


@dataclass(frozen=True)
class SubsetSearch:
    intercept: bool
    forced: list[int]
    groups: list[list[int]]
    method: str
    nbest: int
    nvmax: int

    def run(self, factor: np.ndarray) -> list[tuple[Subset, float]]:
        """Subsets of columns and their RSS, by size and then from the best."""
        movable = MovableFactor(factor, self.intercept, TOLERANCE)
        always = [0] * self.intercept + self.forced
        movable.select(always + [column for group in self.groups for column in group])
        if movable.kept[: len(always)] != always:
            raise RpylmError("The columns forced in are linearly dependent. Force fewer.")
        sizes = {len(always)}
        for group in self.groups:
            sizes |= {size + len(group) for size in sizes}
        largest = min(self.nvmax + self.intercept, movable.rank)
        leaders = Leaders(
            sorted(s for s in sizes if len(always) < s <= largest), len(movable.floors), self.nbest
        )
        if not leaders.by_size:
            raise RpylmError("No predictor adds anything within nvmax columns.")
        problem = SubsetProblem(movable, always, self.groups, leaders)
        if self.nbest > 1:  # leaps counts the leading columns among the models that it has met
            problem.offer_leading(problem.independent())
        METHODS[self.method](problem)
        return [
            pair
            for found in leaders.by_size.values()
            for pair in sorted(found.items(), key=lambda pair: pair[1])
        ]
