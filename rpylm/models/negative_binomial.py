"""The negative binomial family, and the estimate of its theta."""

import math
from numbers import Real

import numpy as np
import pandas as pd
import scipy

from rpylm.errors import RpylmError
from rpylm.models.families import FAMILIES, Response, log_ratio_times, quasipoisson
from rpylm.printing.numbers import format_number

_MOST_STEPS = 60
_AS_POISSON = 1e6  # theta over the largest mean, past which rounding hides the extra variance


class negative_binomial(quasipoisson):
    """Counts with the variance mu + mu^2 / `theta`, for a known theta. `glm_nb` estimates it.

    As in R, `summary` estimates a dispersion as well, unless it is given `dispersion=1`.

    >>> round(glm("breaks ~ wool + tension", negative_binomial(5), data("warpbreaks")).aic, 2)
    413.82
    """

    theta: float
    counts_dispersion = False
    is_canonical = False
    _mean_name = "response"
    _law = "poisson"  # which is its limit

    def __init__(self, theta: float | None = None, link: str | None = None) -> None:
        if not (isinstance(theta, Real) and theta > 0):
            raise RpylmError(
                f"theta must be a positive number, as in negative_binomial(2), not {theta!r}. "
                "To estimate it, use glm_nb()."
            )
        super().__init__(link)
        self.theta = float(theta)
        self.name = f"Negative Binomial({format_number(round(self.theta, 4))})"

    @property
    def varfun(self) -> str:
        return f"mu + mu^2/{self.theta}"

    def spelling(self) -> str:
        link = "" if self.link.name == "log" else f', link = "{self.link.name}"'
        return f"negative.binomial({format_number(self.theta)}{link})"

    def start(self, response: Response) -> np.ndarray:
        return response.values + (response.values == 0) / 6

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return mean + mean * mean / self.theta

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        if self.theta == math.inf:
            return super().unit_deviance(values, mean)
        excess = (values + self.theta) * np.log1p((values - mean) / (mean + self.theta))
        return 2 * (log_ratio_times(values, mean) - excess)

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        """That of means equal to the counts, less half the deviance."""
        (counts, weights), theta = _tally(response), self.theta
        each = scipy.special.xlogy(counts, counts)
        if theta == math.inf:
            each -= counts + scipy.special.gammaln(counts + 1)
        else:
            each -= scipy.special.betaln(theta, counts + 1) + (counts + 1) * np.log(theta + counts)
            each -= theta * np.log1p(counts / theta)
        return float(weights @ each) - deviance / 2


FAMILIES["negative.binomial"] = negative_binomial


def _tally(response: Response) -> tuple[np.ndarray, np.ndarray]:
    """The distinct counts, which are few, and the weight of each."""
    codes, counts = pd.factorize(response.values)
    return counts, np.bincount(codes, response.weights)


class ThetaLikelihood:
    """The likelihood of theta, for given means (Lawless, Canadian Journal of Statistics 15, 1987).

    The gamma functions in it involve only the counts, so they are summed over the distinct ones.
    """

    def __init__(self, response: Response) -> None:
        self.counts, self.weights = response.values, response.weights
        self.distinct, self.totals = _tally(response)

    def score_and_information(self, theta: float, means: np.ndarray) -> tuple[float, float]:
        digamma, zeta, shifted = scipy.special.digamma, scipy.special.zeta, self.distinct + theta
        sums = theta + means
        gaps = (means - self.counts) / sums
        score = self.totals @ (digamma(shifted) - digamma(theta))
        score += self.weights @ (gaps - np.log1p(means / theta))
        information = self.totals @ (zeta(2, theta) - zeta(2, shifted))  # the trigamma function
        information += self.weights @ ((gaps - means / theta) / sums)
        return float(score), float(information)

    def maximum(self, means: np.ndarray, theta: float) -> tuple[float, float]:
        """The best theta and its standard error, by Newton's method on log theta from `theta`.

        If the counts vary no more than Poisson ones, the likelihood rises for ever.
        """
        excess = self.weights @ ((self.counts - means) ** 2 - self.counts)
        if excess <= 0:
            return math.inf, math.nan
        if theta == math.inf:
            theta = float(self.weights @ means**2 / excess)  # by moments
        for _ in range(_MOST_STEPS):
            if theta > _AS_POISSON * means.max():
                return math.inf, math.nan
            score, information = self.score_and_information(theta, means)
            curvature = theta * information - score
            step = score / curvature if curvature > abs(score) else math.copysign(1, score)
            theta *= math.exp(step)
            if abs(step) < 1e-5:  # the next would be about its square
                break
        return theta, 1 / math.sqrt(information) if information > 0 else math.nan
