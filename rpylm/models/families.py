"""The response distributions of `glm`. Each class holds only what sets its family apart."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from rpylm.arguments import choose
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.values import Factor, Matrix, Variable, numeric_response
from rpylm.models.links import LINKS
from rpylm.printing.result import Result


class Response(NamedTuple):
    values: np.ndarray
    weights: np.ndarray
    trials: np.ndarray | None = None  # binomial totals


def log_ratio_times(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """count * log(count / expected), which is 0 where count is."""
    is_zero = count == 0
    return count * np.log((count + is_zero) / (expected + is_zero))


def is_whole(values: np.ndarray, slack: float) -> bool:
    return bool(abs(values - np.rint(values)).max(initial=0) <= slack)


class Family(Result):
    name: str
    links: tuple[str, ...]  # the default comes first
    fixed_dispersion = False
    bounds = (-math.inf, math.inf)  # of the mean
    allows = "any number"
    _mean_name = "response"

    def __init__(self, link: str | None = None) -> None:
        self._spelt = "()" if link is None else f'(link = "{link}")'
        link = getattr(link, "__name__", link)  # np.log stands for R's bare `log`
        others = [name for name in LINKS if name not in self.links]
        self.link = LINKS[choose("link", link or self.links[0], [*self.links, *others])]

    @property
    def counts_dispersion(self) -> bool:
        """As a parameter of the likelihood."""
        return not self.fixed_dispersion

    @property
    def is_canonical(self) -> bool:
        return self.link.name == self.links[0]

    @property
    def is_least_squares(self) -> bool:
        return self.name == "gaussian" and self.is_canonical

    @property
    def has_unit_residuals(self) -> bool:
        """Whether `rstudent` takes their scale as known."""
        return self.name in ("binomial", "poisson")

    @property
    def _law(self) -> str:
        """Families that share this can be nested."""
        return self.name

    def spelling(self) -> str:
        return self.name + self._spelt

    def _lines(self) -> list[str]:
        return ["", f"Family: {self.name} ", f"Link function: {self.link.name} ", ""]

    def __getstate__(self) -> dict[str, object]:
        """A standard link is stored by name, since its functions have none."""
        is_standard = LINKS.get(self.link.name) is self.link
        return vars(self) | {"link": self.link.name if is_standard else self.link}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, link=LINKS.get(state["link"], state["link"]))

    def response(self, value: Variable, label: str, weights: np.ndarray) -> Response:
        values = numeric_response(value, label)
        if (outside := self.is_outside(values) & (weights > 0)).any():
            name = self.name.removeprefix("quasi") or self.name
            raise RpylmError(
                f"The {name} family needs {self.allows} as its "
                f"response, but {label} has "
                f"{examples(np.unique(values[outside])[:5].tolist())}."
            )
        return Response(values, weights)

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        return values <= self.bounds[0]

    def start(self, response: Response) -> np.ndarray:
        return response.values

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        raise NotImplementedError

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        return math.nan


def normal_log_likelihood(rss: float, weights: np.ndarray | None, count: int) -> float:
    log_weights = 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())
    spread = math.log(2 * math.pi * rss / count) if rss else -math.inf
    return (log_weights - count * (spread + 1)) / 2


class gaussian(Family):
    """Normal errors.

    >>> gaussian(link="log").link.name
    'log'
    """

    name, links = "gaussian", ("identity", "log", "inverse")

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return 1.0

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (values - mean) ** 2

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        return normal_log_likelihood(deviance, response.weights, len(mean))


class quasibinomial(Family):
    """Proportions whose dispersion is estimated.

    >>> quasibinomial().link.name
    'logit'
    """

    name, links = "quasibinomial", ("logit", "probit", "cloglog", "cauchit", "log")
    _mean_name = "prob"
    bounds, allows = (0, 1), "0 and 1, proportions, two classes or cbind(successes, failures)"

    def response(self, value: Variable, label: str, weights: np.ndarray) -> Response:
        if isinstance(value, Matrix) and len(value.suffixes) == 2:
            if value.values.min(initial=0) < 0 and (value.values[weights > 0] < 0).any():
                raise RpylmError(f"The counts in {label} must not be negative.")
            trials = value.values.sum(axis=1)
            proportions = value.values[:, 0] / np.where(trials == 0, 1, trials)
            return Response(proportions, weights * trials, trials)
        if isinstance(value, Factor) and value.kind != "logical":
            value = value.with_levels(value.used_levels()).sorted()
            failure, *successes = value.levels
            if len(successes) > 1:
                warn(
                    f"{label} has {len(value.levels)} levels: {failure!r} counts as failure, and "
                    f"{examples(successes)} all count as success. To choose, "
                    f"write I({label} == ...)."
                )
            elif not successes:
                warn(f"{label} has only the level {failure!r}, which counts as failure.")
            value = (value.codes > 0).astype(float)
        return super().response(value, label, weights)

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        return (values < 0) | (values > 1)

    def start(self, response: Response) -> np.ndarray:
        totals = response.weights if response.trials is None else response.trials
        return (totals * response.values + 0.5) / (totals + 1)

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return mean * (1 - mean)

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        failures = 1 - values
        if not values @ failures:  # all are 0 or 1
            return -2 * np.log(abs(failures - mean))
        return 2 * (log_ratio_times(values, mean) + log_ratio_times(failures, 1 - mean))


class binomial(quasibinomial):
    """Successes and failures. In a factor, the first level is failure.

    >>> glm("am ~ wt", binomial(link="probit"), data("mtcars")).coef.round(3).tolist()
    [6.726, -2.258]
    """

    name, fixed_dispersion = "binomial", True

    def response(self, value: Variable, label: str, weights: np.ndarray) -> Response:
        response = super().response(value, label, weights)
        totals = weights if response.trials is None else response.trials
        if not is_whole((totals * response.values)[weights > 0], 1e-3):
            warn(
                f"{label} times the weights is not a whole number of successes. Give the totals "
                "as weights=, or use family=quasibinomial."
            )
        return response

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        values, weights, trials = response
        if (weights == 1).all() and not values @ (1 - values):
            return -deviance / 2
        totals = trials if trials is not None and trials.max() > 1 else weights
        repeats = weights / totals
        wins, totals = np.rint(totals * values), np.rint(totals)
        ways = -np.log1p(totals) - scipy.special.betaln(wins + 1, totals - wins + 1)
        return float(repeats @ (ways + wins * np.log(mean) + (totals - wins) * np.log1p(-mean)))


class quasipoisson(Family):
    """Counts whose dispersion is estimated.

    >>> quasipoisson().link.name
    'log'
    """

    name, links = "quasipoisson", ("log", "identity", "sqrt")
    _mean_name = "rate"
    bounds, allows = (0, math.inf), "counts that are not negative"

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        return values < 0

    def start(self, response: Response) -> np.ndarray:
        return response.values + 0.1

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return mean

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (log_ratio_times(values, mean) - (values - mean))


class poisson(quasipoisson):
    """Counts.

    >>> round(glm("breaks ~ wool", poisson, data("warpbreaks")).deviance, 2)
    281.33
    """

    name, fixed_dispersion = "poisson", True

    def response(self, value: Variable, label: str, weights: np.ndarray) -> Response:
        response = super().response(value, label, weights)
        if not is_whole(response.values[weights > 0], 1e-7):
            warn(
                f"{label} is not all whole counts, so the AIC is infinite. Use family=quasipoisson."
            )
        return response

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        counts = response.values
        if not is_whole(counts, 1e-7):
            return -math.inf
        each = counts * np.log(mean) - mean - scipy.special.gammaln(counts + 1)
        return float(response.weights @ each)


class Gamma(Family):
    """Positive amounts whose spread is proportional to their mean.

    >>> Gamma().link.name
    'inverse'
    """

    name, links = "Gamma", ("inverse", "identity", "log")
    bounds, allows = (0, math.inf), "positive numbers"

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return mean * mean

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * ((values - mean) / mean - np.log(values / mean))

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        if deviance <= 0:
            return math.nan
        values, weights, _ = response
        shape = weights.sum() / deviance
        scaled = values * shape / mean
        return float(
            weights @ (shape * np.log(scaled) - scaled - np.log(values) - math.lgamma(shape))
        )


class inverse_gaussian(Family):
    """Positive amounts whose variance grows as the cube of their mean.

    >>> inverse_gaussian().link.name
    '1/mu^2'
    """

    name, links = "inverse.gaussian", ("1/mu^2", "inverse", "identity", "log")
    bounds, allows = (0, math.inf), "positive numbers"

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return mean**3

    def unit_deviance(self, values: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (values - mean) ** 2 / (values * mean * mean)

    def log_likelihood(self, response: Response, mean: np.ndarray, deviance: float) -> float:
        values, weights, _ = response
        normal_part = normal_log_likelihood(deviance, None, weights.sum())
        return normal_part - 1.5 * float(weights @ np.log(values))


FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        gaussian,
        binomial,
        poisson,
        Gamma,
        inverse_gaussian,
        quasibinomial,
        quasipoisson,
    )
}


FamilyLike = Family | type[Family] | str


def as_family(family: object) -> Family:
    """A family given bare, called or by name."""
    if isinstance(family, str):
        name = {"gamma": "Gamma"}.get(family, family.replace("_", "."))
        family = FAMILIES[choose("family", name, FAMILIES)]
    if isinstance(family, type) and issubclass(family, Family):
        family = family()
    if not isinstance(family, Family):
        raise RpylmError(
            f"family must be one of {', '.join(FAMILIES)}, not {type(family).__name__}."
        )
    return family
