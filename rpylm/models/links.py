"""Link functions. As in R, means and slopes stay a hair away from the edges of their range."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from rpylm.printing.numbers import EPSILON

Curve = Callable[[np.ndarray], np.ndarray]
_PROBIT_EDGE = 8.125890664701906  # where the normal tail falls to EPSILON
_CAUCHIT_EDGE = 1 / (np.pi * EPSILON)


@dataclass(frozen=True)
class Link:
    name: str
    apply: Curve
    inverse: Curve
    slope: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of the mean, given link and mean
    positive: bool = False  # whether the linear predictor must be


def _logistic(link: np.ndarray) -> np.ndarray:
    odds = np.exp(np.minimum(link, 31))
    if not abs(link).max(initial=0) <= 30:
        odds[link < -30], odds[link > 30] = EPSILON, 1 / EPSILON
    return odds / (1 + odds)


def _floored(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, EPSILON)


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda mean: mean, lambda link: link, lambda link, _: np.ones_like(link)),
        Link("log", np.log, lambda link: _floored(np.exp(link)), lambda _, mean: mean),
        Link("inverse", np.reciprocal, np.reciprocal, lambda _, mean: -mean * mean),
        Link("sqrt", np.sqrt, np.square, lambda link, _: 2 * link, positive=True),
        Link(
            "1/mu^2",
            lambda mean: mean**-2.0,
            lambda link: link**-0.5,
            lambda _, mean: -(mean**3) / 2,
            True,
        ),
        Link(
            "logit",
            lambda mean: np.log(mean / (1 - mean)),
            _logistic,
            lambda _, mean: mean * (1 - mean),
        ),
        Link(
            "probit",
            lambda mean: scipy.special.ndtri(mean),
            lambda link: scipy.special.ndtr(link.clip(-_PROBIT_EDGE, _PROBIT_EDGE)),
            lambda link, _: _floored(np.exp(-link * link / 2) / np.sqrt(2 * np.pi)),
        ),
        Link(
            "cauchit",
            lambda mean: np.tan(np.pi * (mean - 0.5)),
            lambda link: np.arctan2(1, -link.clip(-_CAUCHIT_EDGE, _CAUCHIT_EDGE)) / np.pi,
            lambda link, _: _floored(1 / (np.pi * (1 + link * link))),
        ),
        Link(
            "cloglog",
            lambda mean: np.log(-np.log1p(-mean)),
            lambda link: (-np.expm1(-np.exp(np.minimum(link, 700)))).clip(EPSILON, 1 - EPSILON),
            lambda link, _: _floored(np.exp(link - np.exp(np.minimum(link, 700)))),
        ),
    )
}
