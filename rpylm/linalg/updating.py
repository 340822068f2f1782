"""Move columns into and out of a regression by rotating its factor, never touching the rows."""

from collections.abc import Sequence

import numpy as np
import scipy

from rpylm.linalg.factor import triangle_of, upper_part
from rpylm.linalg.least_squares import Aliasing, column_norms, invert, reflected, without_aliased

Group = Sequence[int]


class MovableFactor:
    """A factor of `[X y]`, rotated so that the selected columns form a triangle at its top."""

    def __init__(
        self, factor: np.ndarray, intercept: bool, tol: float, noise: np.ndarray | None = None
    ) -> None:
        self.rotated = np.array(factor, order="F")
        self._aliasing = aliasing = Aliasing(factor, intercept, tol, noise)
        self.floors = aliasing.floors
        # Noise far below every floor can't be taken for signal, and isn't worth following.
        is_rough = aliasing.noise * aliasing.norms > 1e-3 * self.floors
        self._is_noisy = bool(is_rough[int(intercept) :].any())
        self.selected: list[int] = []
        self.kept: list[int] = []  # those of the selected that aren't aliased

    def select(self, columns: Group) -> None:
        """Only the part after the first change of order is redone."""
        same = 0
        for old, new in zip(self.selected, columns):
            if old != new:
                break
            same += 1
        floors = self.floors.copy()
        self._rotate(columns, same, floors)
        while self._is_noisy:
            if (spurious := self._aliasing.first_spurious(self.kept, self.inverse())) is None:
                break
            floors[spurious] = np.inf
            self._rotate(columns, columns.index(spurious), floors)

    def _rotate(self, columns: Group, same: int, floors: np.ndarray) -> None:
        settled, moving = set(columns[:same]), list(columns[same:])
        self.kept = [c for c in self.kept if c in settled]
        self.selected = list(columns)
        lower = self.rotated[len(self.kept) :]
        if not moving or not len(lower):
            return
        placed = {*self.kept, *moving}
        others = [c for c in range(lower.shape[1]) if c not in placed]
        packed, scales, _, _ = scipy.linalg.lapack.dgeqrf(lower[:, moving], lwork=32 * len(moving))
        rest = reflected(packed[:, : len(scales)], scales, lower[:, others])
        block = np.concatenate([upper_part(packed), rest], axis=1)
        kept, block = without_aliased(block, floors[moving])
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

    def _floors_of(self, columns: list[int]) -> np.ndarray:
        """For columns that aren't kept, allowing for the noise of those that are."""
        if not self._is_noisy:
            return self.floors[columns]
        slopes = self.inverse() @ self.rotated[: self.rank, columns]
        return np.maximum(self.floors[columns], self._aliasing.carried(self.kept, columns, slopes))

    def dropped_directions(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """An orthonormal basis of what each group alone adds to the selection, and their sizes.

        The vectors are rows, in the coordinates of the top `rank` rows of the factor.
        """
        # A row of the inverse is orthogonal to every kept column but its own.
        position = {column: i for i, column in enumerate(self.kept)}
        rows = [[position[column] for column in group if column in position] for group in groups]
        vectors = self.inverse()[[row for own in rows for row in own]]
        vectors /= column_norms(vectors.T)[:, None]
        sizes = [len(own) for own in rows]
        start = 0
        for size in sizes:
            if size > 1:
                vectors[start : start + size] = _orthonormal(vectors[start : start + size].T).T
            start += size
        if self.rank == len(self.selected):
            return vectors, np.array(sizes)
        bases = self._unreplaced(groups, np.split(vectors, np.cumsum(sizes)[:-1]))
        return np.concatenate(bases), np.array([len(basis) for basis in bases])

    def _unreplaced(self, groups: Sequence[Group], bases: list[np.ndarray]) -> list[np.ndarray]:
        """What is left of each group's basis once other groups' aliased columns stand in for it."""
        kept = set(self.kept)
        aliased = [column for column in self.selected if column not in kept]
        columns, floors = self.rotated[: self.rank, aliased], self._floors_of(aliased)
        left = []
        for group, basis in zip(groups, bases):
            reach = basis @ columns
            reaching = np.flatnonzero(column_norms(reach) > floors).tolist()
            if stand_ins := [i for i in reaching if aliased[i] not in group]:
                tracked = triangle_of(np.concatenate([reach[:, stand_ins], basis], axis=1))
                entered, tracked = without_aliased(tracked, floors[stand_ins])
                basis = tracked[len(entered) :, len(stand_ins) :]
            left.append(basis)
        return left

    def added_directions(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """An orthonormal basis of what each group would add to the selection, and their sizes.

        The vectors are rows, in the coordinates of the factor below its top `rank` rows.
        """
        columns = [column for group in groups for column in group]
        vectors = self.rotated[self.rank :, columns].T
        lengths, floors = column_norms(vectors.T), self._floors_of(columns)
        is_new = lengths > floors
        starts = []
        start = 0
        for group in groups:
            starts.append(start)
            if len(group) > 1:
                own = slice(start, start + len(group))
                block = vectors[own]
                kept, _ = without_aliased(triangle_of(block.T.copy()), floors[own])
                block[: len(kept)] = _orthonormal(block[kept].T).T
                lengths[own] = 1
                is_new[own] = np.arange(len(group)) < len(kept)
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
        directions = inverse / column_norms(inverse.T)[:, None]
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
