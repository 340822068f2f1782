"""The settings of a search for subsets, which can be run on the factor of any rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples
from rpylm.formula.design import Design
from rpylm.formula.language.terms import term_label
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.triangle import Triangle
from rpylm.linalg.updating import MovableFactor
from rpylm.selection.subsets.branch_and_bound import exhaustive
from rpylm.selection.subsets.greedy import (
    Leaders,
    Subset,
    SubsetProblem,
    backward,
    forward,
    replacement,
)

MOST_CANDIDATES = 64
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

    def run(self, triangle: Triangle) -> list[tuple[Subset, float]]:
        """Subsets of columns and their RSS, by size and then from the best."""
        movable = MovableFactor(triangle.factor, self.intercept, TOLERANCE, triangle.noise)
        always = [0, *self.forced] if self.intercept else self.forced
        movable.select(always + [column for group in self.groups for column in group])
        if movable.kept[: len(always)] != always:
            raise RpylmError("The columns forced in are linearly dependent. Force fewer.")
        largest = min(self.nvmax + self.intercept, movable.rank)
        possible = np.arange(largest + 1) == len(always)  # the sizes that whole groups can make
        for group in self.groups:
            possible[len(group) :] |= possible[: -len(group)]
        sizes = [size for size in np.flatnonzero(possible).tolist() if size > len(always)]
        leaders = Leaders(sizes, len(movable.floors), self.nbest)
        if not leaders.by_size:
            raise RpylmError("No predictor adds anything within nvmax columns.")
        problem = SubsetProblem(movable, always, self.groups, leaders)
        if self.nbest > 1:  # leaps counts the leading columns among the models that it has met
            problem.offer_leading(problem.independent())
        METHODS[self.method](problem)
        found = [pair for best in leaders.by_size.values() for pair in best.items()]
        return sorted(found, key=lambda pair: (len(pair[0]), pair[1]))


def _picked(wanted: Any, count: int, argument: str) -> list[Any]:
    """Names and positions as they are; of a mask, the labels or positions that are True."""
    if isinstance(wanted, str) or not hasattr(wanted, "__iter__"):
        wanted = [wanted]
    items = pd.Series(wanted if isinstance(wanted, Mapping | pd.Series) else list(wanted))
    if pd.api.types.infer_dtype(items) != "boolean":
        return items.tolist()
    if items.index.dtype.kind == "i" and len(items) != count:
        raise RpylmError(
            f"As a mask, {argument} needs a value for each of the {count} columns besides the "
            f"intercept, not {len(items)}. Or give the columns' names."
        )
    return items.index[items.to_numpy(bool)].tolist()


def forced_columns(design: Design, names: Sequence[str], wanted: Any, argument: str) -> list[int]:
    """From column names, term labels, positions among the candidates from 0, or a mask."""
    if wanted is None:
        return []
    labels = list(map(term_label, design.terms))
    columns: list[int] = []
    for item in _picked(wanted, design.width - design.intercept, argument):
        if item in names:
            columns.append(names.index(item))
        elif item in labels:
            columns += range(design.width)[design.spans[labels.index(item)]]
        elif item in range(design.width - design.intercept):
            columns.append(int(item) + design.intercept)
        else:
            raise RpylmError(
                f"{argument} has {item!r}, which is none of "
                f"{examples(names[design.intercept :], 12)}."
            )
    if design.intercept and 0 in columns and argument == "force_out":
        raise RpylmError("To leave out the intercept, use intercept=False.")
    return sorted(set(columns).difference(range(design.intercept)))


def check_size(candidates: int, room: int) -> None:
    if candidates > MOST_CANDIDATES or candidates > max(room, 24):
        raise RpylmError(
            f"An exhaustive search of {candidates} candidates may take hours; "
            f"the limit is {MOST_CANDIDATES}, or 24 "
            "if they outnumber the rows. Use method='forward' or 'seqrep', or really_big=True."
        )
