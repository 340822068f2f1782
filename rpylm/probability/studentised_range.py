"""The studentised range distribution, by quadrature. SciPy's takes a second per Tukey table."""

import math

import numpy as np
import scipy

_NUMERATOR = (-0.453642210148e-4, -0.204231210125, -0.342242088547, -1, 0.322232421088)
_DENOMINATOR = (0.38560700634e-2, 0.10353775285, 0.531103462366, 0.588581570495, 0.099348462606)


class StudentisedRange:
    """The range of `means` standard normals, over a scale estimated on `df` degrees of freedom."""

    def __init__(self, means: int, df: float) -> None:
        self._means, self._df = means, df
        # The trapezoid rule converges geometrically on both of these smooth, fast-decaying curves.
        self._largest = np.arange(-6.5, 7.6, 0.4 if means < 8 else 0.2)
        self._below = scipy.special.ndtr(self._largest)
        self._density = np.exp(-(self._largest**2) / 2)
        self._density /= self._density @ self._below ** (means - 1)
        low, high = np.log(scipy.special.chdtri(df, [1 - 1e-11, 1e-11]) / df) / 2
        logs = np.arange(low, high, min(0.5 / math.sqrt(df), 0.25 / math.log(means + 2)))
        self._scales = np.exp(logs)
        weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
        self._weights = weights / weights.sum()

    def below(self, quantile: float) -> float:
        inside = self._below - scipy.special.ndtr(self._largest - quantile * self._scales[:, None])
        return float(self._weights @ inside ** (self._means - 1) @ self._density)

    def _first_guess(self, probability: float) -> float:
        """Lund and Lund's approximation (algorithm AS 190, Applied Statistics 32, 1983)."""
        root = math.sqrt(-2 * math.log((1 - probability) / 2))
        t = root + float(np.polyval(_NUMERATOR, root) / np.polyval(_DENOMINATOR, root))
        small = 1 / self._df if self._df < 120 else 0
        t += (t + t**3) * small / 4
        slope = 0.8832 - 0.2368 * t + (1.208 * t - 1.214) * small
        return t * (slope * math.log(self._means - 1) + 1.4142)

    def quantile(self, probability: float) -> float:
        """By the secant method, stopping at steps of 1e-4 as R does, so the last digits agree."""
        old = self._first_guess(probability)
        old_gap = self.below(old) - probability
        new = old - 1 if old_gap > 0 and old > 1 else old + 1
        for _ in range(50):
            gap = self.below(new) - probability
            if gap == old_gap:
                break
            step = gap * (new - old) / (gap - old_gap)
            old, old_gap = new, gap
            new = max(0, new - step)
            if abs(new - old) < 1e-4 and new:
                return new
        return scipy.optimize.brentq(lambda q: self.below(q) - probability, 0, 1e7)
