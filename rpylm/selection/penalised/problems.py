"""Turns rows into a `Problem`: least squares on dense rows or their triangle, or any other."""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from rpylm.errors import RpylmError
from rpylm.linalg.rows import Rows
from rpylm.linalg.sparse_rows import SparseRows
from rpylm.models.families import Family, gaussian
from rpylm.selection.penalised.columns import Columns, DenseColumns, SparseColumns, sparse_spreads
from rpylm.selection.penalised.lasso import lasso_path
from rpylm.selection.penalised.objective import Objective, Solutions
from rpylm.selection.penalised.paths import Penalty, Problem, Stretch
from rpylm.selection.penalised.ridge import ridge_path


def _constant_response() -> RpylmError:
    return RpylmError("The response is constant, so there is nothing to fit.")


class GaussianProblem(Problem):
    """Its lasso and ridge paths have exact forms, which are quicker than any iteration."""

    null = 1.0

    def __init__(self, matrix: np.ndarray, rows: int, penalty: Penalty) -> None:
        """`matrix` is the weighted [1 X y], or its factor, with a column in each row.

        It is overwritten.
        """
        ones, columns, response = matrix[0], matrix[1:-1], matrix[-1]
        total = ones @ ones
        means = columns @ ones / total
        centred = columns if penalty.intercept else columns.copy()
        for first in range(0, len(columns), 64):  # in pieces that stay in the cache
            centred[first : first + 64] -= means[first : first + 64, None] * ones
        spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / total)
        super().__init__(means, spreads, rows, penalty)
        self.columns = columns if len(self.used) == self.width else columns[self.used]
        self.columns *= 1 / (self.lengths * math.sqrt(total))[:, None]

        self.response_mean = response @ ones / total if penalty.intercept else 0.0
        target = response - self.response_mean * ones
        self.null_deviance = float(target @ target)
        if self.null_deviance <= 1e-26 * (response @ response):
            raise _constant_response()
        # glmnet scales the response too, which changes what a ridge penalty means.
        self.response_scale = math.sqrt(self.null_deviance / total)
        self.target = target / math.sqrt(self.null_deviance)
        self.objective = Objective(
            DenseColumns(self.columns),
            gaussian(),
            self.target,
            np.ones(len(target)),
            None,
            self.l1,
            self.l2,
        )

    def fitted_on(self, chosen: np.ndarray) -> Solutions:
        if len(chosen):
            return super().fitted_on(chosen)
        gradients = (self.columns @ self.target)[None]
        return Solutions(np.zeros(1), np.zeros(gradients.shape), gradients, np.ones(1))

    def _exact(self, penalties: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Slopes and the shares that they explain, if the path has an exact form."""
        if self.penalty.alpha == 1 and self.penalises_all:
            yield from lasso_path(self.columns, self.target, self.l1, penalties)
        elif self.penalty.alpha == 0 and self.penalises_all:
            yield ridge_path(self.columns, self.target, self.l2, penalties)

    def descend(self, penalties: np.ndarray) -> Iterator[Stretch]:
        for slopes, explained in self._exact(penalties):
            yield Stretch(slopes, explained)
            penalties = penalties[len(slopes) :]
        if len(penalties):
            yield from super().descend(penalties)


class GeneralisedProblem(Problem):
    def __init__(
        self,
        rows: Rows,
        response: np.ndarray,
        weights: np.ndarray,
        offset: np.ndarray | None,
        family: Family,
        penalty: Penalty,
    ) -> None:
        """`rows` are those of [1 X]."""
        count, self.lead = rows.size, int(penalty.intercept)
        if not weights.all():
            used = np.flatnonzero(weights)
            rows, response, weights = rows.on_rows(used), response[used], weights[used]
            offset = None if offset is None else offset[used]
        shares = weights / weights.sum()
        columns: Columns
        if isinstance(rows, SparseRows):
            columns = self._sparse(rows.sparse().T.tocsr()[1:], shares, count, penalty)
        else:
            columns = self._dense(rows.matrix()[1:], shares, count, penalty)
        if family.is_least_squares:
            target = response if offset is None else response - offset
            response, offset = self._scaled(target, shares), None
        lowest, highest = family.bounds
        if not lowest < shares @ response < highest or (offset is None and not np.ptp(response)):
            raise _constant_response()
        l1, l2 = (np.append(np.zeros(self.lead), each) for each in (self.l1, self.l2))
        self.objective = Objective(columns, family, response, shares, offset, l1, l2)
        self._null_fit = self.start if self.penalises_all else self.fitted_on(np.arange(self.lead))
        self.null = float(self._null_fit.deviances[0])
        self.null_deviance = self.null * weights.sum() * self.response_scale**2

    def _dense(
        self, values: np.ndarray, shares: np.ndarray, rows: int, penalty: Penalty
    ) -> DenseColumns:
        means = values @ shares
        scaled = np.ones((self.lead + len(values), len(shares)))
        centred = np.subtract(values, means[:, None], out=scaled[self.lead :])
        spreads = np.sqrt(np.einsum("ij,ij,j->i", centred, centred, shares))
        super().__init__(means, spreads, rows, penalty)
        if not penalty.intercept:
            scaled[:] = values
        if len(self.used) < self.width:
            scaled = scaled[np.append(np.arange(self.lead), self.lead + self.used)]
        scaled[self.lead :] *= 1 / self.lengths[:, None]
        return DenseColumns(scaled)

    def _sparse(
        self, values: "scipy.sparse.csr_array", shares: np.ndarray, rows: int, penalty: Penalty
    ) -> SparseColumns:
        means = values @ shares
        super().__init__(means, sparse_spreads(values, means, shares), rows, penalty)
        scaled = scipy.sparse.diags_array(1 / self.lengths) @ values[self.used]
        # The intercept's column is an empty one, less a mean of -1.
        with_lead = scipy.sparse.vstack([scipy.sparse.csr_array((self.lead, len(shares))), scaled])
        return SparseColumns(
            with_lead.tocsr(), np.append(-np.ones(self.lead), self.means / self.lengths)
        )

    def _scaled(self, response: np.ndarray, shares: np.ndarray) -> np.ndarray:
        if not np.ptp(response):
            raise _constant_response()
        self.response_mean = shares @ response if self.lead else 0.0
        self.response_scale = math.sqrt(shares @ (response - self.response_mean) ** 2)
        return (response - self.response_mean) / self.response_scale

    def first_guess(self) -> np.ndarray:
        """The intercept that gives the mean response, near enough if there is an offset."""
        slopes, objective = super().first_guess(), self.objective
        level = objective.family.link.apply(objective.shares @ objective.response)
        if objective.offset is not None:
            level -= objective.shares @ objective.offset
        slopes[: self.lead] = level
        return slopes

    def grid_gradient(self) -> np.ndarray:
        """For ridge, glmnet takes it before the unpenalised columns are fitted."""
        is_early = not (self.penalty.alpha or self.objective.family.is_least_squares)
        return (self._null_fit if is_early else self.start).gradients[0]

    def tolerance(self) -> float:
        """A gradient has the scale of the response's noise, and its rounding that of the mean."""
        objective = self.objective
        mean = objective.shares @ objective.response
        noise = math.sqrt(objective.family.variance(mean))
        return max(self.penalty.tolerance * min(2 * noise, 1), 1e-13 * abs(mean))
