"""`density`: the mean of normal curves centred on the values, with R's bandwidth."""

from __future__ import annotations

import numbers

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rpylm.arguments import whole_number
from rpylm.errors import RpylmError
from rpylm.smoothers.curve import Curve, vector


class Density(Curve):
    """A curve that `plot` draws as a line."""


def density(x: ArrayLike, bw: float | None = None, adjust: float = 1, *, n: int = 512) -> Density:
    """A Gaussian kernel estimate of the density at `n` points, for `plot` or `lines`.

    The kernel's standard deviation is `adjust` times `bw`, by default Silverman's (1986) rule.

    >>> print(density(data("cars")["dist"]).y.max().round(4))
    0.0168
    """
    values = vector("x", x)
    if not np.isfinite(values).all() or len(values) < 2 or not np.ptp(values):
        raise RpylmError("density() needs finite values that vary. Use x.dropna() for gaps.")
    spread = values.std(ddof=1)
    if bw is None:
        quartile_spread = np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34
        bw = 0.9 * min(spread, quartile_spread or spread) * len(values) ** -0.2
    if not all(isinstance(each, numbers.Real) and float(each) > 0 for each in (bw, adjust)):
        raise RpylmError(f"bw and adjust must be positive numbers; got {bw!r} and {adjust!r}.")
    width = bw * adjust
    grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, whole_number("n", n, 2))
    return Density(grid, scipy.stats.gaussian_kde(values, width / spread)(grid))
