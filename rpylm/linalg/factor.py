"""Reduce the n rows of `[X y]` to a small triangular factor with the same cross-products."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import scipy

# Writes the chosen rows into a block that holds one *column* of the matrix per row.
Fill = Callable[[slice, np.ndarray], object]

_BLOCK_ROWS = 8192
_BLOCK_CELLS = 4_000_000
_SAMPLED_ROWS = 500
_FEW_CELLS = 8000  # below this QR is as quick as anything
_WAKES_THREADS = range(64, 600)  # columns; beyond, NumPy's copies cost more than the fight
_NARROW, _PIECE = 24, 512  # columns, and rows
_GRAM_CONDITION = 1e6  # leaves at least ten correct digits


def block_size(width: int, most: int = _BLOCK_ROWS) -> int:
    """How many rows to work on at once."""
    return max(1, min(most, _BLOCK_CELLS // max(width, 1)))


def row_blocks(
    rows: int, width: int, most: int = _BLOCK_ROWS
) -> Iterator[tuple[slice, np.ndarray]]:
    """Slices of the rows, each with a reused scratch block of shape (width, rows in slice)."""
    step = block_size(width, min(rows, most))
    scratch = np.empty(width * step)
    for start in range(0, rows, step):
        size = min(step, rows - start)
        yield slice(start, start + size), scratch[: width * size].reshape(width, size)


@lru_cache(maxsize=32)
def _below_diagonal(rows: int, columns: int) -> np.ndarray:
    return np.tri(rows, columns, -1, dtype=bool)


def upper_part(packed: np.ndarray) -> np.ndarray:
    """Clear, in place, the reflections that LAPACK's QR leaves below the diagonal."""
    packed[_below_diagonal(*packed.shape)] = 0
    return packed


def triangle_of(matrix: np.ndarray) -> np.ndarray:
    """The R of `matrix = QR`. Overwrites a column-major `matrix`."""
    if not matrix.size:
        return matrix[: min(matrix.shape)]
    if matrix.size <= _FEW_CELLS:
        packed = scipy.linalg.lapack.dgeqrf(matrix, overwrite_a=True)[0]
    else:  # the recursive form spends far less time waiting on threads
        packed = scipy.linalg.lapack.dgeqrt(min(32, *matrix.shape), matrix, overwrite_a=True)[0]
    return upper_part(np.array(packed[: min(matrix.shape)], order="F"))


def _panel(width: int) -> int:
    """How many reflections LAPACK should apply together."""
    return min(width, 8 + width // 16)


def merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The factor of all the rows behind two factors."""
    if len(first) == len(second) == (width := first.shape[1]):
        return scipy.linalg.lapack.dtpqrt(width, _panel(width), first, second)[0]
    if not len(first):
        return second
    if not len(second):
        return first
    return triangle_of(np.concatenate([first, second]))


def _cholesky(gram: np.ndarray) -> np.ndarray | None:
    if len(gram) in _WAKES_THREADS:  # SciPy's would fight with NumPy's, which made the products
        try:
            return np.linalg.cholesky(gram.T).T
        except np.linalg.LinAlgError:
            return None
    triangle, failed = scipy.linalg.lapack.dpotrf(gram.T, overwrite_a=True)
    return None if failed else triangle


def cholesky_factor(gram: np.ndarray) -> np.ndarray | None:
    """The factor from cross-products, which it overwrites. None unless well conditioned."""
    norms = np.sqrt(gram.diagonal())
    if not 1e-100 < norms.min() <= norms.max() < 1e100:
        return None
    gram /= norms
    gram /= norms[:, None]
    triangle = _cholesky(gram)
    if triangle is None or scipy.linalg.lapack.dpocon(triangle, 1.0)[0] * _GRAM_CONDITION < 1:
        return None
    triangle *= norms
    return triangle


def gram_of(block: np.ndarray) -> np.ndarray:
    """`block @ block.T`, for which NumPy calls BLAS's symmetric product.

    That is slow on few columns: the general one, on short pieces, is two to five times as quick
    with AVX-512 and about level without. Setting the first column apart makes NumPy choose it.
    """
    width, size = block.shape
    if width > _NARROW or size < 4 * _PIECE:
        return block @ block.T
    end = size - size % _PIECE
    whole, rest = block[:, :end], block[:, end:]
    pieces = whole.reshape(width, -1, _PIECE).swapaxes(0, 1)
    gram = np.empty((width, width))
    gram[1:] = (pieces[:, 1:] @ pieces.swapaxes(1, 2)).sum(axis=0)
    gram[0, 0], gram[0, 1:] = whole[0] @ whole[0], gram[1:, 0]
    return gram + rest @ rest.T


def _by_cross_products(fill: Fill, rows: int, width: int) -> np.ndarray | None:
    """Three times as fast as QR, where it is accurate enough."""
    gram = np.zeros((width, width))
    with np.errstate(over="ignore", invalid="ignore"):
        for chosen, block in row_blocks(rows, width):
            fill(chosen, block)
            gram += gram_of(block)
    return cholesky_factor(gram)


def _by_reflections(fill: Fill, rows: int, width: int) -> np.ndarray:
    factor = np.zeros((width, width), order="F")
    for chosen, block in row_blocks(rows, width):
        fill(chosen, block)
        factor = scipy.linalg.lapack.dtpqrt(
            0, _panel(width), factor, block.T, overwrite_a=True, overwrite_b=True
        )[0]
    return factor


def _factor_of(fill: Fill, rows: int, width: int) -> np.ndarray:
    """The triangular factor of a matrix that `fill` supplies in blocks of rows."""
    if rows * width <= _FEW_CELLS or rows <= width:
        block = np.empty((width, rows))
        fill(slice(None), block)
        return triangle_of(block.T)
    factor = _by_cross_products(fill, rows, width)
    return _by_reflections(fill, rows, width) if factor is None else factor


def _column_means(block: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """With 0 for the leading intercept."""
    if weights is None:
        means = np.add.reduce(block, axis=1) / block.shape[1]
    else:
        means = block.dot(weights) / (np.add.reduce(weights) or 1)
    means[0] = 0
    return means


def sampled_means(fill: Fill, rows: int, width: int, weights: np.ndarray | None) -> np.ndarray:
    """The means of evenly spaced rows. The heaviest is among them, lest all be of no weight."""
    step = max(1, rows // _SAMPLED_ROWS)
    first = 0 if weights is None else int(weights.argmax()) % step
    chosen = slice(first, None, step)
    sample = np.empty((width, len(range(rows)[chosen])))
    fill(chosen, sample)
    return _column_means(sample, None if weights is None else weights[chosen])


def weighted_factor(
    fill: Fill, rows: int, width: int, intercept: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """The factor of the weighted rows. Centring first keeps large means from costing digits."""
    shift = None
    if intercept and rows > _SAMPLED_ROWS:  # any shift near the means will do
        shift = sampled_means(fill, rows, width, weights)

    def fill_prepared(chosen: slice, block: np.ndarray) -> None:
        nonlocal shift
        fill(chosen, block)
        if intercept:
            if shift is None:
                shift = _column_means(block, None if weights is None else weights[chosen])
            block -= shift[:, None]
        if weights is not None:
            block *= np.sqrt(weights[chosen])

    factor = _factor_of(fill_prepared, rows, width)
    if shift is not None:  # it can only have changed the intercept's row
        factor[0] += factor[0, 0] * shift
    return factor
