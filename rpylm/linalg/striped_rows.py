"""Rows of a design in which factors of many levels stay as codes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from rpylm.linalg.factor import cholesky_factor, sampled_means, triangle_of
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import ALL, Chosen, Rows
from rpylm.linalg.sparse_rows import SparseRows
from rpylm.linalg.stripes import Stripe, cross_products, projected_factor, spans_of, table_of

_FINEST_TOLERANCE = 1e-9  # sums by level can't show that less than this is left of a column
_CELLS_FOR_EACH_ROW = 4  # a larger table of groups by columns is mostly empty


class StripedRows(SparseRows):
    """The design is the `plain` columns and the `stripes`, side by side, times `coding`.

    That sparse matrix applies the contrasts, and puts the columns in order. Any intercept is the
    first of the plain columns.
    """

    def __init__(
        self,
        plain: Rows,
        stripes: Sequence[Stripe],
        coding: "scipy.sparse.csr_array",
        noise: np.ndarray | None,
    ) -> None:
        Rows.__init__(self, plain.size, coding.shape[1], plain.intercept, noise)
        self._plain, self._stripes, self._coding = plain, stripes, coding
        self._spans = spans_of(stripes, plain.width)

    def check(self) -> None:
        self._plain.check()

    def sparse(self, chosen: Chosen = ALL) -> "scipy.sparse.csr_array":
        return self._uncoded(chosen) @ self._coding

    def group_sums(self, groups: np.ndarray, weights: np.ndarray) -> Rows:
        members = Stripe(groups, int(groups.max()) + 1, weights)
        if members.width * self.width > _CELLS_FOR_EACH_ROW * self.size:
            return super().group_sums(groups, weights)
        tables = [members.sums(column)[:, None] for column in self._plain.matrix()]
        tables += [table_of(members, stripe) for stripe in self._stripes]
        return SparseRows(scipy.sparse.csr_array(np.hstack(tables)) @ self._coding, intercept=False)

    def _mixed(self, shares: "scipy.sparse.csr_array") -> "scipy.sparse.csr_array":
        return shares @ self._uncoded(ALL) @ self._coding

    def _uncoded(self, chosen: Chosen) -> "scipy.sparse.csr_array":
        plain = self._plain.matrix(chosen)
        (width, size), count = plain.shape, len(plain) + len(self._stripes)
        entries, columns = np.ones((size, count)), np.empty((size, count), np.intp)
        entries[:, :width], columns[:, :width] = plain.T, np.arange(width)
        for place, (stripe, span) in enumerate(zip(self._stripes, self._spans), width):
            columns[:, place] = stripe.codes[chosen]
            columns[:, place] += span.start
            if stripe.values is not None:
                entries[:, place] = stripe.values[chosen]
        parts = entries.ravel(), columns.ravel(), count * np.arange(size + 1)
        return scipy.sparse.csr_array(parts, (size, self._coding.shape[0]))

    def times(self, slopes: np.ndarray) -> np.ndarray:
        uncoded = (self._coding @ slopes.T).T
        product = self._plain.times(uncoded[..., : self._plain.width])
        for stripe, span in zip(self._stripes, self._spans):
            product += stripe.times(uncoded[..., span])
        return product

    def held(self) -> Rows:
        return StripedRows(self._plain.held(), self._stripes, self._coding, self.noise)

    def on_rows(self, chosen: Chosen) -> Rows:
        taken = {id(codes): codes[chosen] for codes, _, _ in self._stripes}  # shared ones stay so
        stripes = [
            Stripe(taken[id(codes)], width, None if values is None else values[chosen])
            for codes, width, values in self._stripes
        ]
        return StripedRows(self._plain.on_rows(chosen), stripes, self._coding, self.noise)

    def on_columns(self, columns: list[int]) -> Rows:
        coding = self._coding[:, columns]
        is_needed = np.diff(coding.indptr) > 0
        plain = self._plain.on_columns(np.flatnonzero(is_needed[: self._plain.width]).tolist())
        stripes = []
        for stripe, span in zip(self._stripes, self._spans):
            if is_needed[span].any():
                is_needed[span] = True
                stripes.append(stripe)
        if not stripes:
            return self._plain.on_columns(coding.tocsc().indices.tolist())
        noise = None if self.noise is None else self.noise[columns]
        return StripedRows(plain, stripes, coding[np.flatnonzero(is_needed)], noise)

    def beside(self, columns: np.ndarray) -> Rows:
        coding = self._coding_with(len(columns))
        return StripedRows(self._plain.beside(columns), self._stripes, coding, None)

    def solve(self, target: np.ndarray, weights: np.ndarray | None, tol: float) -> LeastSquares:
        return super().solve(target, weights, max(tol, _FINEST_TOLERANCE))

    @cached_property
    def _coding_with_target(self) -> "scipy.sparse.csr_array":
        return self._coding_with(1)

    def _coding_with(self, count: int) -> "scipy.sparse.csr_array":
        """More columns come after the plain ones in a pass, and last in the factor."""
        order = np.insert(np.arange(self._coding.shape[0]), self._plain.width, range(-count, 0))
        added = scipy.sparse.eye_array(count)
        return scipy.sparse.block_diag([self._coding, added], format="csr")[order]

    def _factor(
        self, target: np.ndarray, weights: np.ndarray | None, only: np.ndarray | None
    ) -> np.ndarray:
        if only is not None:
            return self.on_rows(only)._factor(target[only], weights, None)
        plain, width = self._plain, self._plain.width + 1
        shift = np.zeros(width)

        def fill(chosen: slice, block: np.ndarray) -> None:
            """The plain columns and the target, centred so that large means cost no digits."""
            plain.fill(chosen, block)
            block[-1] = target[chosen]
            block -= shift[:, None]

        if self.intercept:
            shift = sampled_means(fill, self.size, width, weights)
        coding = self._coding_with_target
        with np.errstate(over="ignore", invalid="ignore"):
            gram = cross_products(self._stripes, fill, width, weights)
            if (factor := cholesky_factor((coding.T @ gram @ coding).toarray(order="C"))) is None:
                projected = projected_factor(self._stripes, fill, width, weights, gram)
                if projected is None:
                    return super()._factor(target, weights, None)
                top = triangle_of(projected @ coding)
                factor = np.zeros((top.shape[1],) * 2, order="F")  # square ones merge far faster
                factor[: len(top)] = top
        factor[0] += factor[0, 0] * (shift @ coding[:width])
        return factor
