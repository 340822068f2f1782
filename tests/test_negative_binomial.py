"""`glm_nb` and `negative_binomial`. R's own answers are in the transcript of that name."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from rpylm import (
    AIC,
    RpylmError,
    RpylmWarning,
    anova,
    confint,
    cross_validate,
    data,
    extractAIC,
    glm,
    glm_nb,
    negative_binomial,
    poisson,
    step,
)


def counts(seed, rows=120):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    theta, means = random.choice([0.2, 1, 4]), np.exp(random.uniform(1, 6) + 0.5 * x)
    y = random.negative_binomial(theta, theta / (theta + means))
    return pd.DataFrame({"x": x, "z": z, "y": y, "w": random.integers(0, 4, rows)})


@pytest.mark.parametrize("seed", range(8))
def test_the_fit_maximises_the_likelihood(seed):
    frame = counts(seed)
    fit = glm_nb("y ~ x", frame, weights="w")

    def likelihood(intercept, slope, theta):
        means = np.exp(intercept + slope * frame.x)
        return frame.w @ scipy.stats.nbinom.logpmf(frame.y, theta, theta / (theta + means))

    best = np.array([*fit.coef, fit.theta])
    assert fit.converged and fit.twologlik == pytest.approx(2 * likelihood(*best), rel=1e-10)
    for move in np.diag([1, 1, fit.theta]) * 1e-4:
        assert likelihood(*best) > max(likelihood(*best + move), likelihood(*best - move))
    bend = likelihood(*best + 10 * move) + likelihood(*best - 10 * move) - 2 * likelihood(*best)
    assert fit.SE_theta == pytest.approx(10 * move[2] / math.sqrt(-bend), rel=1e-3)


@pytest.mark.parametrize("init_theta", [1e-3, 1, 1e5])
def test_the_first_theta_leaves_no_trace(init_theta):
    frame = counts(1)
    fit = glm_nb("y ~ x", frame, init_theta=init_theta)
    assert fit.theta == pytest.approx(glm_nb("y ~ x", frame).theta, rel=1e-7)


def test_counts_without_extra_dispersion_get_the_poisson_fit():
    with pytest.warns(RpylmWarning, match="no extra dispersion"):
        fit = glm_nb("carb ~ wt", data("mtcars"))
    plain = glm("carb ~ wt", poisson, data("mtcars"))
    assert fit.theta == math.inf and "Theta:  Inf" in str(fit.summary())
    assert_allclose(confint(fit), confint(plain), atol=1e-3)
    assert AIC(fit) == pytest.approx(AIC(plain) + 2)


def test_step_estimates_theta_after_each_move():
    frame = counts(3)
    path = step(glm_nb("y ~ 1", frame), "~ x + z", trace=0, k=0).path
    refitted = [glm_nb(text, frame) for text in ("y ~ 1", "y ~ x", "y ~ x + z")]
    assert_allclose(path["AIC"], [extractAIC(fit, k=0)[1] for fit in refitted])


def test_each_fold_estimates_its_own_theta():
    frame, folds = counts(4), np.arange(120) % 3
    errors = [
        frame.y[folds == k]
        - glm_nb("y ~ x", frame[folds != k]).predict(frame[folds == k], "response")
        for k in range(3)
    ]
    result = cross_validate(glm_nb("y ~ x", frame), folds=folds)
    assert_allclose(result.error, (pd.concat(errors) ** 2).mean(), rtol=1e-9)


def test_fits_are_stored():
    fit = glm_nb("breaks ~ wool", data("warpbreaks"), link="sqrt")
    for each in fit, glm("breaks ~ wool", fit.family, data("warpbreaks")):
        assert str(pickle.loads(pickle.dumps(each)).summary()) == str(each.summary())


def test_doubtful_uses_warn():
    frame = counts(6)
    with pytest.warns(RpylmWarning, match="keep theta fixed"):
        anova(glm_nb("y ~ x", frame))
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(glm_nb("y ~ z", frame), glm_nb("y ~ x + I(x^2)", frame))
    with pytest.warns(RpylmWarning, match="whole counts"):
        glm_nb("I(y + 0.5) ~ x", frame)
    with pytest.warns(RpylmWarning) as caught:
        assert not glm_nb("y ~ x", frame, maxit=1).converged
    assert "had not settled" in str(caught[0].message)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: glm_nb("I(-y) ~ x", d), "not negative"),
        (lambda d: glm_nb("I(0 * y) ~ x", d), "always 0"),
        (lambda d: glm_nb("y ~ x", d, init_theta=0), "positive"),
        (lambda d: glm_nb("y ~ x", d, family=poisson), "no argument"),
        (lambda d: glm("y ~ x", negative_binomial, d), "glm_nb"),
        (lambda d: anova(glm_nb("y ~ 1", d), glm("y ~ x", poisson, d)), "AIC"),
        (lambda d: anova(glm_nb("y ~ 1", d), glm_nb("y ~ x", d[1:])), "same rows"),
        (lambda d: anova(*(glm("y ~ x", negative_binomial(t), d) for t in (1, 2))), "differ"),
    ],
)
def test_mistakes_get_advice(call, words):
    with pytest.raises(RpylmError, match=words):
        call(counts(7))
