"""Local fits are made only at the corners of some cells, and blended across each cell.

The cells come from halving the data again and again, as in a k-d tree. A corner has a height and a
slope along each axis, which cubics join smoothly (Cleveland and Grosse, 1991).
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass
class Cell:
    low: np.ndarray
    high: np.ndarray
    axis: int = 0
    halves: "tuple[Cell, Cell] | None" = None

    def corners(self) -> list[tuple[float, ...]]:
        return list(itertools.product(*zip(self.low.tolist(), self.high.tolist())))

    def sort(self, x: np.ndarray, rows: np.ndarray) -> Iterator[tuple["Cell", np.ndarray]]:
        """Each smallest cell, with those of the rows that lie in it."""
        if not self.halves:
            yield self, rows
            return
        lower, upper = self.halves
        is_lower = x[self.axis, rows] <= lower.high[self.axis]
        yield from lower.sort(x, rows[is_lower])
        yield from upper.sort(x, rows[~is_lower])


def _cut(values: np.ndarray) -> tuple[float, int]:
    """Where to halve sorted values, and how many fall below. The gap nearest the middle is used."""
    middle = (len(values) + 1) // 2
    above = int(values.searchsorted(values[middle - 1], "right"))
    below = int(values.searchsorted(values[middle - 1], "left"))
    reach = len(values) - middle
    gaps = [count for count in (above, below) if count and abs(count - middle) < reach]
    count = min(gaps, key=lambda count: abs(count - middle), default=middle)
    return float(values[count - 1]), count


def _halved(x: np.ndarray, low: np.ndarray, high: np.ndarray, most: int) -> Cell:
    if x.shape[1] <= max(most, 1):
        return Cell(low, high)
    axis = int(np.ptp(x, axis=1).argmax())
    x = x[:, np.argsort(x[axis])]
    cut, count = _cut(x[axis])
    if cut in (low[axis], high[axis]):
        return Cell(low, high)
    is_axis = np.arange(len(x)) == axis
    lower = _halved(x[:, :count], low, np.where(is_axis, cut, high), most)
    upper = _halved(x[:, count:], np.where(is_axis, cut, low), high, most)
    return Cell(low, high, axis, (lower, upper))


def _hermite(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A cubic's value at x, as weights on its two end heights and on its two end slopes."""
    along = (x - low) / (high - low)
    rest = 1 - along
    heights = np.array([rest * rest * (1 + 2 * along), along * along * (1 + 2 * rest)])
    return heights, np.array([along * rest * rest, -along * along * rest]) * (high - low)


class Cells:
    """Cells of at most `most` of the points `x`, which has a predictor in each row."""

    def __init__(self, x: np.ndarray, most: int) -> None:
        margin = 0.005 * np.ptp(x, axis=1)
        self._root = _halved(x, x.min(axis=1) - margin, x.max(axis=1) + margin, most)
        cells = [cell for cell, _ in self._root.sort(x, np.arange(0))]
        corners = sorted({corner for cell in cells for corner in cell.corners()})
        self._numbers = {corner: number for number, corner in enumerate(corners)}
        self.corners = np.array(corners)

    def cover(self, x: np.ndarray) -> np.ndarray:
        low, high = self._root.low[:, None], self._root.high[:, None]
        return np.logical_and.reduce((low <= x) & (x <= high))

    def blend(self, x: np.ndarray) -> np.ndarray:
        """The weight on each corner's height and slopes (rows), for each point (columns)."""
        weights = np.zeros((len(self.corners), 1 + len(x), x.shape[1]))
        for cell, rows in self._root.sort(x, np.flatnonzero(self.cover(x))):
            if len(rows):
                corners, own = self._within(cell, x[:, rows])
                for corner, on_rows in zip(corners, own):
                    weights[corner][:, rows] = on_rows
        return weights.reshape(-1, x.shape[1])

    def _within(self, cell: Cell, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners that lie on a cell, and the weights on them."""
        is_on = ((cell.low <= self.corners) & (self.corners <= cell.high)).all(axis=1)
        corners = np.flatnonzero(is_on)
        weights = np.zeros((len(corners), 1 + len(x), x.shape[1]))
        heights, slopes = _hermite(x, cell.low[:, None], cell.high[:, None])
        axes = np.arange(len(x))
        for corner, sides in zip(cell.corners(), itertools.product((0, 1), repeat=len(x))):
            own = weights[corners.searchsorted(self._numbers[corner])]
            by_axis = heights[sides, axes]
            own[0] = by_axis.prod(axis=0)
            for axis, side in enumerate(sides):
                own[1 + axis] = slopes[side, axis] * np.delete(by_axis, axis, 0).prod(axis=0)
        if len(x) == 2:
            weights = self._along_edges(cell, x, self.corners[corners]) - weights
        return corners, weights

    def _along_edges(self, cell: Cell, x: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """A neighbour's corner may lie on an edge, and the surface must pass through it too.

        So each edge gets a curve through all its corners, and opposite edges are blended. The two
        blends, less the plain one, meet all four edges (a Coons patch).
        """
        weights, points = np.zeros((len(corners), 3, x.shape[1])), np.arange(x.shape[1])
        for along, across in ((0, 1), (1, 0)):
            heights, slopes = _hermite(x[across], cell.low[across], cell.high[across])
            for side, level in enumerate((cell.low[across], cell.high[across])):
                edge = np.flatnonzero(corners[:, across] == level)
                stops = corners[edge, along]
                piece = stops.searchsorted(x[along]).clip(1, len(stops) - 1)
                edge_heights, edge_slopes = _hermite(x[along], stops[piece - 1], stops[piece])
                for end, corner in enumerate((edge[piece - 1], edge[piece])):
                    weights[corner, 0, points] += heights[side] * edge_heights[end]
                    weights[corner, 1 + along, points] += heights[side] * edge_slopes[end]
                    weights[corner, 1 + across, points] += slopes[side] * edge_heights[end]
        return weights
