import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("psi", [psi_huber, psi_bisquare])
def test_the_estimates_solve_the_m_equations(seed, psi):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=80), "g": random.choice(list("abc"), 80)})
    frame["y"] = frame["x"] + random.standard_t(2, 80)
    fit = rlm("y ~ x + g", frame, psi=psi, acc=1e-12, maxit=500)
    scaled = residuals(fit) / fit.s
    assert_allclose(scaled.abs().median(), 0.6745)
    assert_allclose(model_matrix(fit).T @ (scaled * psi(scaled)), 0, atol=1e-8)


def test_rows_of_zero_weight_are_not_there(sim):
    weights = np.where(np.arange(60) < 20, 0, sim["w"])
    some, rest = rlm("y ~ x", sim, weights), rlm("y ~ x", sim[20:], "w")
    assert_allclose(coef(summary(some)), coef(summary(rest)))


@pytest.mark.parametrize(
    ("text", "options", "word"),
    [
        ("y ~ x + I(2 * x)", {}, r"I\(2 \* x\)"),
        ("I(2 * x) ~ x", {}, "no scale"),
        ("y ~ x", {"c": 3}, "tuned by k="),
        ("y ~ x", {"k": -1}, "positive"),
        ("y ~ x", {"psi": "huber"}, "psi_huber"),
        ("y ~ x", {"method": "MM"}, "no argument"),
    ],
)
def test_what_cannot_be_fitted_is_refused(sim, text, options, word):
    with pytest.raises(RpylmError, match=word):
        rlm(text, sim, **options)
