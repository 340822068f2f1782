"""A source of the rows of a design matrix, which hands them out in blocks as often as asked."""

from collections.abc import Iterator

import numpy as np

from rpylm.linalg.factor import row_blocks, weighted_factor
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.triangle import Triangle

Chosen = slice | np.ndarray  # some rows, by position
ALL = slice(None)


class Rows:
    """A subclass supplies `fill`. Blocks are transposed, so that a column is contiguous."""

    def __init__(
        self, size: int, width: int, intercept: bool, noise: np.ndarray | None = None
    ) -> None:
        self.size, self.width, self.intercept, self.noise = size, width, intercept, noise

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        """Write the chosen rows into the top of `block`."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise if the rows are no longer what they were. Each pass over them starts here."""

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each block is overwritten by the next."""
        self.check()
        for chosen, block in row_blocks(self.size, self.width):
            self.fill(chosen, block)
            yield chosen, block

    def matrix(self, chosen: Chosen = ALL) -> np.ndarray:
        """The chosen rows at once. Not to be written to."""
        self.check()
        size = len(range(self.size)[chosen] if isinstance(chosen, slice) else chosen)
        matrix = np.empty((self.width, size))
        self.fill(chosen, matrix)
        return matrix

    def held(self) -> "Rows":
        """The same rows in memory, for work that passes over them many times."""
        return self.on_rows(ALL)

    def on_rows(self, chosen: Chosen) -> "Rows":
        """Some of the rows, in memory."""
        return MatrixRows(self.matrix(chosen), self.intercept, self.noise)

    def on_columns(self, columns: list[int]) -> "Rows":
        noise = None if self.noise is None else self.noise[columns]
        return MatrixRows(self.matrix()[columns], self.intercept and columns[:1] == [0], noise)

    def beside(self, columns: np.ndarray) -> "Rows":
        """With more columns after its own, such as responses that are to share one triangle."""
        return _Beside(self, columns)

    def products(self, slopes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """`times`, a block of rows at a time."""
        return ((chosen, slopes @ block) for chosen, block in self.blocks())

    def times(self, slopes: np.ndarray) -> np.ndarray:
        """X times a vector of slopes, or times each row of a matrix of them."""
        product = np.empty((*slopes.shape[:-1], self.size))
        for chosen, block in self.products(slopes):
            product[..., chosen] = block
        return product

    def squared_lengths(self, matrix: np.ndarray) -> np.ndarray:
        """Of `matrix` times each of the rows."""
        squares = np.empty(self.size)
        for chosen, block in self.products(matrix):
            np.einsum("ij,ij->j", block, block, out=squares[chosen])
        return squares

    def group_sums(self, groups: np.ndarray, weights: np.ndarray) -> "Rows":
        """A row for each group, numbered from 0: the weighted sum of its members."""
        sums = [np.bincount(groups, column * weights) for column in self.matrix()]
        return MatrixRows(np.array(sums), intercept=False)

    def triangle(
        self, target: np.ndarray, weights: np.ndarray | None = None, only: np.ndarray | None = None
    ) -> Triangle:
        """Reduce the weighted `[X target]` in one pass, over all the rows or `only` some."""
        self.check()
        if only is not None and weights is not None:
            weights = weights[only]
        size = self.size if only is None else len(only)
        return Triangle(self._factor(target, weights, only), size, self.intercept, self.noise)

    def _factor(
        self, target: np.ndarray, weights: np.ndarray | None, only: np.ndarray | None
    ) -> np.ndarray:
        """`weights` are for the rows that take part."""

        def fill(part: slice, block: np.ndarray) -> None:
            chosen = part if only is None else only[part]
            self.fill(chosen, block)
            block[-1] = target[chosen]

        size = self.size if only is None else len(only)
        return weighted_factor(fill, size, self.width + 1, self.intercept, weights)

    def solve(self, target: np.ndarray, weights: np.ndarray | None, tol: float) -> LeastSquares:
        return self.triangle(target, weights).solve(tol)


class MatrixRows(Rows):
    """Rows held in memory, as `columns` with one in each of its rows."""

    def __init__(self, columns: np.ndarray, intercept: bool, noise: np.ndarray | None = None):
        super().__init__(columns.shape[1], len(columns), intercept, noise)
        self._columns = columns

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        copy_rows(self._columns, chosen, block[: self.width])

    def matrix(self, chosen: Chosen = ALL) -> np.ndarray:
        return self._columns[:, chosen] if isinstance(chosen, slice) else super().matrix(chosen)

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self._columns


class AfterOnes(Rows):
    """An intercept, then `columns`, which are not copied to make room for it."""

    def __init__(self, columns: np.ndarray) -> None:
        super().__init__(columns.shape[1], len(columns) + 1, intercept=True)
        self._columns = columns

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        block[0] = 1
        copy_rows(self._columns, chosen, block[1 : self.width])

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return slopes[..., 1:] @ self._columns + slopes[..., :1]


class _Beside(Rows):
    def __init__(self, rows: Rows, columns: np.ndarray) -> None:
        super().__init__(rows.size, rows.width + len(columns), rows.intercept)
        self._rows, self._columns = rows, columns

    def check(self) -> None:
        self._rows.check()

    def fill(self, chosen: Chosen, block: np.ndarray) -> None:
        self._rows.fill(chosen, block)
        copy_rows(self._columns, chosen, block[self._rows.width : self.width])


def copy_rows(columns: np.ndarray, chosen: Chosen, out: np.ndarray) -> None:
    """Gather along whichever way the values lie in memory."""
    if isinstance(chosen, slice) or not columns.flags.c_contiguous:
        out[:] = columns.T[chosen].T
    else:
        columns.take(chosen, axis=1, out=out, mode="clip")  # "raise" would buffer
