"""The four tests of a hypothesis about several responses, and their F approximations.

Each is a function of the eigenvalues of H / E, where H and E are the sums of squares and products
for the hypothesis and for error. See Anderson, An Introduction to Multivariate Statistical
Analysis (2003), chapter 8; and Rao (1951) for the approximation to Wilks's statistic.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rpylm.arguments import choose
from rpylm.errors import RpylmError, examples
from rpylm.linalg.factor import triangle_of
from rpylm.linalg.least_squares import TOLERANCE, column_norms, invert, without_aliased
from rpylm.printing.numbers import Number
from rpylm.printing.table import listed
from rpylm.probability.distributions import pf

_ROUNDING = 1e-12  # of a response's size

# From the eigenvalues, p responses, and q and v degrees of freedom for the hypothesis and for
# error: the statistic, the ratio of sums of squares that it amounts to, and that ratio's two df.
Approximation = tuple[float, float, float, float]


def _pillai(roots: np.ndarray, p: int, q: int, v: int) -> Approximation:
    s, trace = min(p, q), (roots / (1 + roots)).sum()
    shortfall = s - len(roots) + (1 / (1 + roots)).sum()  # s - trace, without the cancellation
    return trace, trace / shortfall, p * q, s * (v - p + s)


def _wilks(roots: np.ndarray, p: int, q: int, v: int) -> Approximation:
    log_ratio = np.log1p(roots).sum()
    power = math.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1
    error_df = (v - (p - q + 1) / 2) * power - (p * q - 2) / 2
    return np.exp(-log_ratio), np.expm1(log_ratio / power), p * q, error_df


def _hotelling_lawley(roots: np.ndarray, p: int, q: int, v: int) -> Approximation:
    s = min(p, q)
    return roots.sum(), roots.sum() / s, p * q, s * (v - p - 1) + 2


def _roy(roots: np.ndarray, p: int, q: int, v: int) -> Approximation:
    """Its F is an upper bound, so its p-value is a lower one."""
    return roots.max(), roots.max(), max(p, q), v - max(p, q) + q


_TESTS: dict[str, Callable[[np.ndarray, int, int, int], Approximation]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling_lawley,
    "Roy": _roy,
}


def chosen_test(test: object) -> str:
    return choose("test", test, _TESTS)


class ErrorProducts:
    """E, which is `left_over.T @ left_over`, checked to be invertible.

    `sizes` are the lengths of the responses by name. One is redundant if the earlier ones leave
    under `tol` of its residual sum of squares.
    """

    def __init__(
        self, left_over: np.ndarray, df: int, sizes: Mapping[str, float], tol: float = TOLERANCE
    ) -> None:
        names, norms = list(sizes), column_norms(left_over)
        self.df, self.count = df, len(names)
        singular = "The residual covariance is singular, so there are no multivariate tests"
        if df < self.count:
            raise RpylmError(
                f"{singular}: {self.count} responses need as many residual degrees of freedom, "
                f"and there are {df}. Use fewer responses or terms, or more rows."
            )
        if exact := [name for name, norm in zip(names, norms) if norm <= _ROUNDING * sizes[name]]:
            raise RpylmError(
                f"{singular}: the model fits {examples(exact)} exactly. Leave out such responses."
            )
        root = triangle_of(np.array(left_over, order="F"))
        kept, _ = without_aliased(root, math.sqrt(tol) * norms)
        if redundant := np.delete(names, kept).tolist():
            raise RpylmError(
                f"{singular}: the residuals have rank {len(kept)} < {self.count}, because the "
                f"terms and the other responses determine {examples(redundant)}. Leave out such "
                "responses."
            )
        self._whitening = invert(root)

    def roots(self, effects: np.ndarray) -> np.ndarray:
        """The eigenvalues for H = `effects.T @ effects`, but for those that must be zero."""
        return np.linalg.svd(effects @ self._whitening, compute_uv=False) ** 2

    def roots_between(self, more: np.ndarray, less: np.ndarray) -> np.ndarray:
        """The eigenvalues for the fall in E, given what is left over by two models."""
        more, less = more @ self._whitening, less @ self._whitening
        return np.linalg.eigvalsh(more.T @ more - less.T @ less)

    def columns(
        self, test: str, hypotheses: Sequence[tuple[np.ndarray, int] | None]
    ) -> dict[str, list[Number]]:
        """A row for each hypothesis, given as its eigenvalues and df. None leaves a blank one."""
        table = np.full((len(hypotheses), 4), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            for row, hypothesis in zip(table, hypotheses):
                if hypothesis:
                    row[:] = _TESTS[test](hypothesis[0], self.count, hypothesis[1], self.df)
        statistics, ratios, df, error_df = table.T
        f_values = np.where(error_df > 0, ratios * error_df / df, np.nan)
        p_values = pf(f_values, df, np.where(error_df > 0, error_df, np.nan), lower_tail=False)
        approximation = {"approx F": f_values, "num Df": df, "den Df": error_df, "Pr(>F)": p_values}
        return listed({test: statistics, **approximation})
