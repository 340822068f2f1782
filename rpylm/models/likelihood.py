"""Models that have a likelihood, and so information criteria."""

import math

from rpylm.core.model import Model


class LikelihoodModel(Model):
    def _likelihood(self) -> tuple[float, float]:
        """The maximised log-likelihood, and the number of parameters in it."""
        raise NotImplementedError

    def _law(self) -> tuple[object, ...]:
        """The distribution and link. Fits can be nested only if they agree in this."""
        return "gaussian", "identity"

    def _criteria(self) -> dict[str, object]:
        value, count = self._likelihood()
        penalties = {"AIC": 2, "BIC": math.log(self._nobs())}
        return {"logLik": value} | {name: k * count - 2 * value for name, k in penalties.items()}
