"""`quasi`: a family that is only a link and a variance function (Wedderburn, 1974)."""

import numpy as np

from rpylm.arguments import choose
from rpylm.models import families
from rpylm.models.families import Family, Response

_VARIANCES: dict[str, Family] = {  # each is that of a full family
    "constant": families.gaussian(),
    "mu(1-mu)": families.quasibinomial(),
    "mu": families.quasipoisson(),
    "mu^2": families.Gamma(),
    "mu^3": families.inverse_gaussian(),
}


class quasi(Family):
    """Any `link`, with a `variance` of "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".

    >>> glm("breaks ~ wool", quasi("log", "mu^2"), data("warpbreaks")).coef.round(3).tolist()
    [3.435, -0.206]
    """

    name = "quasi"

    def __init__(self, link: str = "identity", variance: str = "constant") -> None:
        self.varfun = choose("variance", str(variance).replace(" ", ""), _VARIANCES)
        like = _VARIANCES[self.varfun]
        self.links, self.bounds = like.links, like.bounds
        self.allows = "proportions" if self.varfun == "mu(1-mu)" else like.allows
        super().__init__(link)
        self._spelt = f'(link = "{self.link.name}", variance = "{self.varfun}")'

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        return _VARIANCES[self.varfun].is_outside(values)

    def start(self, response: Response) -> np.ndarray:
        values = response.values
        if self.varfun == "mu(1-mu)":
            return values.clip(0.001, 0.999)
        return values if self.varfun == "constant" else np.where(values == 0, 0.1, values)

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return _VARIANCES[self.varfun].variance(mean)

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return _VARIANCES[self.varfun].unit_deviance(values, mean)


families.FAMILIES["quasi"] = quasi
