"""The data, and a model as test_protocol.py describes it: how to fit it afresh, and its verbs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from rpylm import *

N = 72
FOLDS = np.arange(N) % 4


def _rows():
    random = np.random.default_rng(3)
    x, z, idle, spare, noise, other_noise = random.normal(size=(6, N))
    x, z = np.clip([x, z], -1, 1)  # so that no fold has loess extrapolate
    g = random.permutation(np.resize(["a", "b", "c"], N))
    signal = 2 * x - 1.5 * z + 2 * (g == "b")
    responses = {
        "y": 9 + signal + noise,
        "count": 1.0 * random.negative_binomial(4, 4 / (4 + np.exp(2 + signal / 3))),
        "grade": pd.qcut(signal + 2 * other_noise, 3, ["low", "mid", "top"]),
    }
    return pd.DataFrame(dict(x=x, z=z, g=g, idle=idle, spare=spare, secret="00-12-34", **responses))


ROWS = _rows()
ARGUMENTS = {
    "add1": {"scope": "~ . + spare"},
    "emmeans": {"specs": "~ g"},
    "emtrends": {"specs": "~ g", "var": "z"},
    "deltaMethod": {"g": "z"},
    "linearHypothesis": {"hypothesis": "z = 0"},
    "vcovCL": {"cluster": FOLDS},
}


def chances(fit, rows):
    return predict(fit, rows).posterior if hasattr(fit, "prior") else predict(fit, rows, "probs")


@dataclass
class Case:
    function: Callable
    response: str
    verbs: str
    terms: tuple[str, ...] = ("poly(x, 2)", "z", "g")
    options: dict = field(default_factory=dict)
    candidate: dict = field(default_factory=dict)  # picks one model of a search or path
    scale: dict = field(default_factory=dict)  # has `predict` give the mean
    link: Callable | None = None  # what is linear in z, if `predict` isn't
    slope: str = "z"  # the name of z's coefficient

    def text(self, without=None, plus=()):
        kept = [term for term in self.terms if term != without]
        return f"{self.response} ~ {' + '.join([*kept, *plus])}"

    def fresh(self, rows=ROWS, **changes):
        return self.function(self.text(**changes), data=rows, **self.options)

    @cached_property
    def fit(self):
        return self.fresh()

    def has(self, verb):
        return verb in self.verbs.split()

    @property
    def observed(self):
        names = ["y", "count"] if "cbind" in self.response else self.response
        return ROWS[names].to_numpy()

    def predicted(self, fit, rows=ROWS):
        values = predict(fit, rows, **self.candidate, **self.scale)
        if hasattr(values, "posterior"):
            return np.asarray(values["class"])
        return np.squeeze(np.asarray(values.y if hasattr(fit, "spar") else values))

    def losses(self, predicted):
        if self.response == "grade":
            return 1.0 * (self.observed != predicted)
        return (self.observed - predicted) ** 2

    def assert_same(self, fit, expected):
        assert type(fit) is type(expected) and nobs(fit) == nobs(expected)
        if not self.has("predict"):
            assert repr(summary(fit)) == repr(summary(expected))
        elif self.response == "grade":
            assert_allclose(chances(fit, ROWS), chances(expected, ROWS), 1e-6)
        else:
            assert_allclose(self.predicted(fit), self.predicted(expected), 1e-5)


CHECKS = {}


def checks(*verbs):
    def register(check):
        CHECKS.update(dict.fromkeys(verbs, check))
        return check

    return register
