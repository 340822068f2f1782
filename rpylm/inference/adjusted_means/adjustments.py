"""P-values and intervals that allow for the size of a family of estimates."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rpylm.inference.adjusted_means.largest_t import LargestT
from rpylm.inference.classical.pairwise import p_adjust
from rpylm.probability.distributions import critical_value, two_sided_p
from rpylm.probability.studentised_range import StudentisedRange

STEPWISE = ("holm", "hochberg", "hommel", "fdr", "BH", "BY")  # these have no intervals of their own
METHODS = ("tukey", "none", "bonferroni", "sidak", "scheffe", "mvt", *STEPWISE)
_AS_GOOD_AS_INFINITE = 1e9


def means_with(pairs: int) -> int:
    """How many means have this many pairs."""
    return math.ceil((1 + math.sqrt(1 + 8 * pairs)) / 2)


class Family(NamedTuple):
    method: str
    size: int  # of the estimates that exist
    rank: int
    df: float
    roots: np.ndarray | None = None  # for "mvt": the covariance is roots @ roots.T

    @property
    def _is_alone(self) -> bool:
        """Whether there is nothing to adjust for."""
        count = self.rank if self.method == "scheffe" else self.size
        return self.method == "none" or count < 2 or not self.df

    @property
    def _finite_df(self) -> float:
        return min(self.df, _AS_GOOD_AS_INFINITE)

    def _largest(self) -> tuple[LargestT | StudentisedRange, float]:
        """The law of a multiple of the largest t statistic, and that multiple."""
        if self.roots is None:
            return StudentisedRange(means_with(self.size), self._finite_df), math.sqrt(2)
        return LargestT(self.roots, self._finite_df), 1

    def p_values(self, statistics: np.ndarray) -> np.ndarray:
        plain = two_sided_p(statistics, self.df)
        if self._is_alone:
            return plain
        if self.method in ("tukey", "mvt"):
            law, unit = self._largest()
            tails = [1 - law.below(unit * abs(each)) for each in statistics.tolist()]
            return np.clip(tails, plain, np.minimum(1, self.size * plain))  # exact far in the tail
        if self.method == "scheffe":
            return scipy.special.fdtrc(self.rank, self._finite_df, statistics**2 / self.rank)
        if self.method == "sidak":
            return -np.expm1(scipy.special.xlog1py(self.size, -plain))
        return p_adjust(plain, self.method)

    def critical_value(self, level: float) -> float:
        if self._is_alone:
            return critical_value(level, self.df)
        if self.method in ("tukey", "mvt"):
            law, unit = self._largest()
            return law.quantile(level) / unit
        if self.method == "scheffe":
            return math.sqrt(self.rank * scipy.special.fdtri(self.rank, self._finite_df, level))
        if self.method == "sidak":
            return critical_value(level ** (1 / self.size), self.df)
        return critical_value(1 - (1 - level) / self.size, self.df)


def described(families: list[Family], method: str, noun: str) -> str:
    first = families[0]
    is_even = all(family.size == first.size for family in families)
    if method == "tukey" and is_even:
        return f"tukey method for comparing a family of {means_with(first.size)} estimates"
    if method == "tukey":
        return "tukey method for varying family sizes"
    if method == "scheffe":
        return f"scheffe method with {f'rank {first.rank}' if is_even else 'varying rank'}"
    return f"{method} method for {first.size if is_even else 'varying numbers of'} {noun}"
