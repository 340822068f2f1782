"""The REML score: minus the log-likelihood with the coefficients integrated out (Wood, 2011).

Laplace's method gives the integral from the penalised deviance and its curvature.
"""

import math

import numpy as np
import scipy

from rpylm.models.reweighting import Iterated, Likelihood


class RestrictedLikelihood:
    """`scale` is the best dispersion for the penalties that were last scored."""

    def __init__(self, likelihood: Likelihood, any_fit: Iterated) -> None:
        family, (values, weights, _) = likelihood.family, likelihood.response
        self._family, self._size, self.scale = family, len(values), 1.0
        self._weights, self._counts = np.unique(weights, return_counts=True)
        # The part of a perfect fit's log-likelihood that doesn't depend on the dispersion.
        if family.fixed_dispersion:
            self._constant = likelihood.log_likelihood(any_fit) + any_fit.deviance / 2
        elif family.name == "Gamma":
            self._constant = -np.log(values).sum()
        elif family.name.startswith("quasi"):
            self._constant = np.log(weights).sum() / 2
        else:
            self._constant = -np.log(2 * np.pi * family.variance(values) / weights).sum() / 2

    def _saturated(self, scale: float) -> float:
        if self._family.name != "Gamma":
            return self._constant - self._size * math.log(scale) / 2
        shapes = self._weights / scale
        each = shapes * np.log(shapes) - shapes - scipy.special.gammaln(shapes)
        return self._constant + self._counts @ each

    def score(self, misfit: float, log_curvature: float, penalties: np.ndarray) -> float:
        """From the penalised deviance, and the log determinant of the penalised information."""
        unpenalised = np.count_nonzero(penalties == 0)

        def at(log_scale: float) -> float:
            scale = math.exp(log_scale)
            volume = unpenalised * math.log(2 * math.pi * scale) / 2
            return misfit / scale / 2 - self._saturated(scale) - volume

        log_scale = 0.0
        if not self._family.fixed_dispersion:
            log_scale = math.log(max(misfit, 1e-300) / (self._size - unpenalised))
        if self._family.name == "Gamma":  # for the others, that is exactly the best
            log_scale = scipy.optimize.minimize_scalar(at, (log_scale - 0.1, log_scale)).x
        self.scale = math.exp(log_scale)
        return at(log_scale) + (log_curvature - np.log(penalties[penalties > 0]).sum()) / 2
