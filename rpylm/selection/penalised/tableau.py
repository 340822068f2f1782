"""The lasso's path is piecewise linear in lambda (Osborne, Presnell and Turlach, 2000).

So it can be followed exactly, from each column's entry or exit to the next.
"""

import math

import numpy as np

from rpylm.selection.penalised.newton import JITTER

_MOST_PENDING = 64
_SPANNED = 1e-10  # what is left of a column's squared length, once the active ones are taken out


class _SweptGram:
    """A Gram matrix with its active columns swept out (Goodnight, 1979).

    A sweep is an update of rank one, which is slow on a large matrix for the little it computes.
    So sweeps wait, and a batch of them is applied in one product.
    """

    def __init__(self, cells: np.ndarray) -> None:
        self._cells, self._pending = cells, 0
        self._vectors, self._scaled = np.empty((2, _MOST_PENDING, len(cells)))

    def column(self, position: int) -> np.ndarray:
        pending = self._pending
        return self._cells[position] - self._scaled[:pending, position] @ self._vectors[:pending]

    def cells(self) -> np.ndarray:
        vectors, scaled = self._vectors[: self._pending], self._scaled[: self._pending]
        for first in range(0, len(self._cells), 128):  # in pieces that stay in the cache
            self._cells[first : first + 128] -= scaled[:, first : first + 128].T @ vectors
        self._pending = 0
        return self._cells

    def sweep(self, position: int, column: np.ndarray, direction: int) -> None:
        """`direction` is 1 to bring the column in, and -1 to take it out."""
        pivot, vector = column.item(position), self._vectors[self._pending]
        vector[:] = column
        # With these two entries, the update also sets the pivot's own row and column.
        vector[position] = pivot - direction
        self._cells[position, position] -= 2 * direction
        np.divide(vector, pivot, out=self._scaled[self._pending])
        self._pending += 1
        if self._pending == _MOST_PENDING:
            self.cells()


def _swept(active: np.ndarray, others: np.ndarray, inverse: np.ndarray | None) -> np.ndarray:
    """The Gram matrix of both sets of columns, with the first swept out all at once."""
    split, count = len(active), len(active) + len(others)
    if inverse is None:
        inverse = np.linalg.inv(active @ active.T + JITTER * np.eye(split))
    shared = others @ active.T
    reach = shared @ inverse
    cells = np.empty((count, count))
    cells[:split, :split] = -inverse
    cells[split:, :split], cells[:split, split:] = reach, reach.T
    cells[split:, split:] = others @ others.T - reach @ shared.T
    return cells


class Tableau:
    """A line in lambda for each column: its coefficient if it is active, or else its gradient."""

    def __init__(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        l1: np.ndarray,
        signs: np.ndarray,
        inverse: np.ndarray | None,
    ) -> None:
        """The active columns come first. `inverse` is that of their Gram matrix, if known."""
        active, right = np.count_nonzero(signs), columns @ target
        self._lines = np.array([right, np.zeros(len(right)), signs])
        self._constant, self._slope, self.signs = self._lines
        if active:
            cells = _swept(columns[:active], columns[active:], inverse)
            self._constant[:active] = 0
            self._constant -= right[:active] @ cells[:active]
            self._slope += (l1 * signs)[:active] @ cells[:active]
        else:
            cells = columns @ columns.T
        self._gram, self._l1 = _SweptGram(cells), l1
        self._limits = l1 * (1 + 1e-10)  # so that a tie with an active column is not an event
        self._bounds = np.where(signs, 0, self._limits)

    def inverse(self, inside: np.ndarray) -> np.ndarray:
        """That of the Gram matrix of the active columns, which are these."""
        return -self._gram.cells()[inside].take(inside, axis=1)

    def _next_event(self) -> tuple[float, int, np.ndarray]:
        """The penalty at which a gradient reaches its bound, or a coefficient zero; and whose."""
        heading = np.sign(self._constant)
        events = self._constant / (heading * self._bounds - self._slope)
        events[heading == self.signs] = 0
        while True:
            position = int(events.argmax())
            event, column = events.item(position), self._gram.column(position)
            if self.signs.item(position) or column.item(position) > _SPANNED or not event > 0:
                return max(event, 0), position, column
            events[position] = 0

    def _toggle(self, position: int, column: np.ndarray) -> None:
        """Bring a column in, or take it out."""
        pivot, weight = column.item(position), self._l1.item(position)
        constant, slope = self._constant.item(position), self._slope.item(position)
        old_sign = self.signs.item(position)
        new_sign = 0 if old_sign else math.copysign(1, constant)
        direction = -1 if old_sign else 1
        constant, slope = constant / pivot, (slope - weight * new_sign) / pivot
        self._constant -= constant * column
        self._slope -= slope * column
        self._constant[position] = direction * constant
        self._slope[position] = direction * slope + weight * old_sign
        self.signs[position] = new_sign
        self._bounds[position] = 0 if new_sign else self._limits[position]
        self._gram.sweep(position, column, direction)

    def follow(self, penalties: np.ndarray) -> np.ndarray:
        """The solution at each of these falling penalties."""
        lines = np.zeros((len(penalties), *self._lines.shape))  # as they stand at each penalty
        remaining, done = [*penalties.tolist(), -1.0], 0  # the last is below every event
        for _ in range(100 + 20 * len(self.signs)):
            event, position, column = self._next_event()
            first = done
            while remaining[done] >= event:
                done += 1
            lines[first:done] = self._lines
            if done == len(penalties) or not column.item(position):
                break
            self._toggle(position, column)
        constants, slopes, signs = lines.swapaxes(0, 1)
        return np.where(signs, constants + penalties[:, None] * slopes, 0)
