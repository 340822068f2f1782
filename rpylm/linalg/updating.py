"""Move columns into and out of a regression by rotating its factor, never touching the rows."""

from collections.abc import Sequence

import numpy as np
import scipy

from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import aliasing_floors, invert, without_aliased

Group = Sequence[int]


class MovableFactor:
    """A factor of `[X y]`, rotated so that the selected columns form a triangle at its top."""

    def __init__(self, factor: np.ndarray, intercept: bool, tol: float) -> None:
        self.rotated = np.array(factor, order="F")
        self.floors = aliasing_floors(factor, intercept, tol)[0][:-1]
        self.selected: list[int] = []
        self.kept: list[int] = []  # those of the selected that aren't aliased

    def select(self, columns: Group) -> None:
        """Only the part after the first change of order is redone."""
        same = next(
            (i for i, (a, b) in enumerate(zip(self.selected, columns)) if a != b),
            min(len(self.selected), len(columns)),
        )
        settled, moving = set(columns[:same]), list(columns[same:])
        self.kept = [c for c in self.kept if c in settled]
        self.selected = list(columns)
        lower = self.rotated[len(self.kept) :]
        if not moving or not len(lower):
            return
        chosen = set(columns)
        others = [c for c in range(lower.shape[1]) if c not in chosen]
        packed, scales, _, _ = scipy.linalg.lapack.dgeqrf(lower[:, moving], lwork=32 * len(moving))
        rest = scipy.linalg.lapack.dormqr(
            "L", "T", packed[:, : len(scales)], scales, lower[:, others], 32 * len(others)
        )[0]
        kept, block = without_aliased(
            np.concatenate([np.triu(packed), rest], axis=1), self.floors[moving]
        )
        lower[:, moving + others] = block
        self.kept += [moving[position] for position in kept.tolist()]

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def rss(self) -> float:
        left_over = self.rotated[self.rank :, -1]
        return float(left_over @ left_over)

    def inverse(self) -> np.ndarray:
        return invert(self.rotated[: self.rank, self.kept])

    def dropped_directions(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """An orthonormal basis of what each group alone adds to the selection, and their sizes.

        The vectors are rows, in the coordinates of the top `rank` rows of the factor.
        """
        if self.rank < len(self.selected):
            bases = [self._unique_part(group) for group in groups]
            return np.concatenate(bases), np.array([len(basis) for basis in bases])
        position = {column: i for i, column in enumerate(self.kept)}
        vectors = self.inverse()[[position[column] for group in groups for column in group]]
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        start = 0
        for size in (sizes := list(map(len, groups))):
            if size > 1:
                vectors[start : start + size] = _orthonormal(vectors[start : start + size].T).T
            start += size
        return vectors, np.array(sizes)

    def _unique_part(self, group: Group) -> np.ndarray:
        others = [column for column in self.selected if column not in group]
        tracked = np.concatenate([self.rotated[: self.rank, others], np.eye(self.rank)], axis=1)
        kept, rotated = without_aliased(triangle_of(tracked), self.floors[others])
        return rotated[len(kept) :, len(others) :]

    def added_directions(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """An orthonormal basis of what each group would add to the selection, and their sizes.

        The vectors are rows, in the coordinates of the factor below its top `rank` rows.
        """
        columns = [column for group in groups for column in group]
        vectors = self.rotated[self.rank :, columns].T
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        is_new = lengths > self.floors[columns]
        start, starts = 0, []
        for group in groups:
            starts.append(start)
            if len(group) > 1:
                block = vectors[start : start + len(group)]
                kept, _ = without_aliased(triangle_of(block.T.copy()), self.floors[group])
                block[: len(kept)] = _orthonormal(block[kept].T).T
                lengths[start : start + len(group)] = 1
                is_new[start : start + len(group)] = np.arange(len(group)) < len(kept)
            start += len(group)
        return vectors[is_new] / lengths[is_new, None], np.add.reduceat(is_new, starts, dtype=int)

    def rss_without(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """The residual sum of squares and the rank, were each group dropped."""
        vectors, sizes = self.dropped_directions(groups)
        lost = group_sums((vectors @ self.rotated[: self.rank, -1]) ** 2, sizes)
        return self.rss + lost, self.rank - sizes

    def rss_with(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """The residual sum of squares and the rank, were each group added."""
        vectors, sizes = self.added_directions(groups)
        left_over, before = self.rotated[self.rank :, -1], self.rss
        effects = vectors @ left_over
        after = before - group_sums(effects**2, sizes)
        # Where nearly all is explained the subtraction has no digits left, so project instead.
        for group in np.flatnonzero(after < 1e-6 * before):
            own = slice(sizes[:group].sum(), sizes[: group + 1].sum())
            after[group] = ((left_over - effects[own] @ vectors[own]) ** 2).sum()
        return after, self.rank + sizes

    def rss_after_swaps(self, outside: Group) -> np.ndarray:
        """The residual sum of squares, were each kept column (row) replaced by each outside one."""
        inverse = self.inverse()
        top = self.rotated[: self.rank]
        lower = self.rotated[self.rank :]
        directions = inverse / np.sqrt(np.einsum("ij,ij->i", inverse, inverse))[:, None]
        # What the response, and each newcomer, gets back when a column leaves.
        freed = (directions @ top[:, -1])[:, None]
        shared = directions @ top[:, outside]
        new = lower[:, outside]
        squares = np.einsum("ij,ij->j", new, new) + shared**2
        is_new = squares > self.floors[outside] ** 2
        gains = (lower[:, -1] @ new + freed * shared) ** 2 / np.where(is_new, squares, 1)
        return np.where(is_new, self.rss + freed**2 - gains, np.inf)


def _orthonormal(matrix: np.ndarray) -> np.ndarray:
    if not matrix.size:
        return matrix
    return scipy.linalg.lapack.dorgqr(*scipy.linalg.lapack.dgeqrf(matrix)[:2])[0]


def group_sums(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Sums over consecutive groups of rows, which may be empty."""
    if len(values) == len(sizes) and sizes.all():
        return values
    sums = np.zeros((len(sizes), *values.shape[1:]))
    filled = sizes > 0
    sums[filled] = np.add.reduceat(values, (sizes.cumsum() - sizes)[filled])
    return sums
