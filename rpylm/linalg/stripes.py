"""The triangular factor of a design with many indicator columns, which are never expanded.

A factor's indicators form a *stripe*: a run of columns in which each row has one entry. Their
cross-products are sums by level, so a pass takes no longer for a thousand levels than for ten.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from rpylm.linalg.factor import Fill, row_blocks, weighted_factor

_SUMMED_ROWS = 16_384  # longer running sums would gather rounding error, and leave the cache
_DOUBTFUL = 1e-6  # the share of a column's sum of squares, below which what is left is unsure
_NOTHING_LEFT = 1e-9  # of a column of length 1


class Stripe(NamedTuple):
    """Row i has `values[i]`, or else 1, in the column `codes[i]` of these `width` columns."""

    codes: np.ndarray
    width: int
    values: np.ndarray | None = None

    def on_rows(self, chosen: slice) -> "Stripe":
        """With codes of the size that NumPy indexes by."""
        values = None if self.values is None else self.values[chosen]
        return Stripe(self.codes[chosen].astype(np.intp), self.width, values)

    def times(self, slopes: np.ndarray, chosen: slice = slice(None)) -> np.ndarray:
        product = slopes.take(self.codes[chosen], axis=-1)
        return product if self.values is None else product * self.values[chosen]

    def sums(self, values: np.ndarray | None) -> np.ndarray:
        """Each column's product with `values`."""
        sums, entries = np.zeros(self.width), _product(self.values, values)
        np.add.at(sums, self.codes, 1.0 if entries is None else entries)
        return sums


def _product(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """None stands for ones."""
    if first is None or second is None:
        return second if first is None else first
    return first * second


def spans_of(stripes: Sequence[Stripe], start: int = 0) -> list[slice]:
    ends = start + np.cumsum([stripe.width for stripe in stripes], dtype=int)
    return [slice(end - stripe.width, end) for stripe, end in zip(stripes, ends.tolist())]


def _crossed(first: Stripe, second: Stripe, is_diagonal: bool) -> Stripe:
    """A column for each pair of their columns that can meet in a row."""
    values = _product(first.values, second.values)
    if is_diagonal:
        return Stripe(first.codes, first.width, values)
    return Stripe(first.codes * second.width + second.codes, first.width * second.width, values)


def table_of(first: Stripe, second: Stripe) -> np.ndarray:
    """The product of each column of the first with each of the second."""
    return _crossed(first, second, False).sums(None).reshape(first.width, second.width)


def cross_products(
    stripes: Sequence[Stripe], fill: Fill, width: int, weights: np.ndarray | None
) -> "scipy.sparse.csr_array":
    """The weighted Gram matrix of the `width` columns that `fill` writes, then the stripes."""
    spans = spans_of(stripes, width)
    pairs = combinations_with_replacement(range(len(stripes)), 2)
    is_diagonal = {(i, j): stripes[i].codes is stripes[j].codes for i, j in pairs}
    tables = {
        (i, j): np.zeros(stripes[i].width * (1 if is_diagonal[i, j] else stripes[j].width))
        for i, j in is_diagonal
    }
    top = np.zeros((width, spans[-1].stop))
    most = max(_SUMMED_ROWS, *map(len, tables.values()))
    for chosen, block in row_blocks(len(stripes[0].codes), width, most):
        fill(chosen, block)
        own_weights = None if weights is None else weights[chosen]
        weighted = block if own_weights is None else block * own_weights
        top[:, :width] += weighted @ block.T
        pieces = [stripe.on_rows(chosen) for stripe in stripes]
        for piece, span in zip(pieces, spans):
            top[:, span] += [piece.sums(column) for column in weighted]
        for (i, j), table in tables.items():
            table += _crossed(pieces[i], pieces[j], is_diagonal[i, j]).sums(own_weights)

    # Gather one half, with the blocks on the diagonal halved, and add its mirror image.
    top[:, :width] /= 2
    entries = [(top.ravel(), *np.indices(top.shape).reshape(2, -1))]
    for (i, j), table in tables.items():
        cells = np.flatnonzero(table)
        down, across = (cells, cells) if is_diagonal[i, j] else divmod(cells, stripes[j].width)
        sums = table[cells] / (2 if i == j else 1)
        entries.append((sums, spans[i].start + down, spans[j].start + across))
    sums, down, across = map(np.concatenate, zip(*entries))
    half = scipy.sparse.csr_array((sums, (down, across)), (spans[-1].stop, spans[-1].stop))
    return half + half.T


def _orthogonalised(
    stripes: Sequence[Stripe], weights: np.ndarray | None
) -> tuple[list[Stripe], "scipy.sparse.csr_array"]:
    """Gram-Schmidt within each level, so that a slope on the year is not nearly an intercept.

    Returns new stripes, and how their columns (rows) add up to the old ones (columns).
    """
    basis: list[Stripe] = []
    shares: dict[tuple[int, int], np.ndarray] = {}
    for number, (codes, width, values) in enumerate(stripes):
        if not any(other.codes is codes for other in basis):
            basis.append(Stripe(codes, width))
        for position, other in enumerate(basis):
            if other.codes is not codes:
                continue
            if values is None:  # the indicators themselves
                shares[position, number] = np.ones(width)
                break
            squares = other.sums(_product(other.values, weights))
            slopes = other.sums(_product(values, weights)) / np.where(squares, squares, 1)
            shares[position, number], values = slopes, values - other.times(slopes)
        if values is not None:
            shares[len(basis), number] = np.ones(width)
            basis.append(Stripe(codes, width, values))
    blocks = np.full((len(basis), len(stripes)), None)
    for place, diagonal in shares.items():
        blocks[place] = scipy.sparse.diags_array(diagonal)
    return basis, scipy.sparse.block_array(blocks, format="csr")


def projected_factor(
    stripes: Sequence[Stripe],
    fill: Fill,
    width: int,
    weights: np.ndarray | None,
    products: "scipy.sparse.csr_array",
) -> np.ndarray | None:
    """A factor, not triangular, of the columns behind `products`, even if some are aliased.

    The plain columns are regressed on the stripes, and their residuals are factored row by row,
    which loses no digits. The stripes' columns must be either clearly independent or exactly
    dependent, as nested factors are. Otherwise the result is None.
    """
    basis, recipes = _orthogonalised(stripes, weights)
    if any(stripe.values is not None for stripe in basis) or len(basis) < len(stripes):
        products = cross_products(basis, fill, width, weights)
    gram = products.toarray()
    if not np.isfinite(gram).all():
        return None
    norms = np.sqrt(gram.diagonal()[width:])
    norms[norms == 0] = 1
    scaled = gram[width:, width:] / norms / norms[:, None]
    packed, order, rank, _ = scipy.linalg.lapack.dpstrf(scaled.T, _DOUBTFUL, overwrite_a=True)
    order -= 1  # LAPACK counts from 1
    kept, dependent = order[:rank], order[rank:]
    upper = np.triu(packed[:rank]) * norms[order]
    triangle = np.asfortranarray(upper[:, :rank])
    effects = scipy.linalg.lapack.dtrtrs(triangle, gram[width + kept, :width], trans=1)[0]

    # One uneven mixture of the dependent columns goes along, to show that nothing is left of them.
    mixture = (1 + np.sqrt(np.arange(2, len(dependent) + 2)) % 1) / norms[dependent]
    fitted = np.column_stack([effects, upper[:, rank:] @ mixture])
    slopes = np.zeros((width + 1, len(norms)))
    slopes[:, kept] = scipy.linalg.lapack.dtrtrs(triangle, fitted)[0].T
    slopes[-1, dependent] = -mixture
    by_stripe = [np.ascontiguousarray(slopes[:, span]) for span in spans_of(basis)]

    def fill_residuals(chosen: slice, block: np.ndarray) -> None:
        fill(chosen, block[:-1])
        block[-1] = 0
        for stripe, own in zip(basis, by_stripe):
            block -= stripe.times(own, chosen)

    left = weighted_factor(fill_residuals, len(basis[0].codes), width + 1, False, weights)
    if not np.linalg.norm(left[:, -1]) < _NOTHING_LEFT:
        return None
    factor = np.zeros((rank + len(left), width + recipes.shape[1]))
    factor[:rank, :width], factor[rank:, :width] = effects, left[:, :-1]
    factor[:rank, width:] = upper @ recipes[order]
    return factor
