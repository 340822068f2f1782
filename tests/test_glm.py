import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def test_every_form_of_binomial_response_gives_one_fit(sim):
    sim["hit"] = sim["y"] > 1
    sim["word"] = np.where(sim["hit"], "Yes", "No")
    counts = sim.groupby("g")["hit"].agg(wins="sum", total="size").reset_index()
    expected = coef(glm("as.numeric(hit) ~ g", binomial, sim))
    for fit in (
        glm("hit ~ g", sim, family="binomial"),
        glm("word ~ g", sim, binomial()),
        glm("cbind(wins, total - wins) ~ g", binomial, counts),
        glm("wins/total ~ g", binomial, counts, weights="total"),
    ):
        assert_allclose(coef(fit), expected, 1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "family",
    [
        *map(binomial, ("logit", "probit", "cloglog", "cauchit")),
        *map(poisson, ("log", "sqrt", "identity")),
        Gamma(),
        inverse_gaussian(),
        gaussian("log"),
    ],
    ids=repr,
)
def test_the_estimate_is_a_minimum_of_the_deviance(family, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(size=200)
    y = (
        random.binomial(1, 0.3 + 0.4 * x)
        if family.name == "binomial"
        else 1 + random.poisson(5 + 3 * x)
    )
    fit = glm("y ~ x", family, {"x": x, "y": y}, epsilon=1e-12)
    for nudge in random.normal(0, 1e-4, (5, 2)):
        link = (coef(fit).to_numpy() + nudge) @ [np.ones(200), x]
        assert deviance(glm("y ~ 0 + offset(link)", family, {"y": y, "link": link})) > fit.deviance


@pytest.mark.parametrize(
    "y", [[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]], ids=["complete", "quasi"]
)
def test_separation_warns(y):
    with pytest.warns(RpylmWarning, match="Separation"):
        glm(
            "y ~ x",
            binomial,
            {"x": [1, 2, 3, 4, 4, 6, 7, 8] if y[3] else range(8), "y": y},
            maxit=50,
        )


def test_a_steep_but_finite_fit_does_not_warn(recwarn):
    glm("default ~ balance", binomial, data("Default"))
    assert not recwarn


def test_stopping_early_warns(mtcars):
    with pytest.warns(RpylmWarning, match="did not converge in 2"):
        assert not glm("am ~ wt", binomial, mtcars, maxit=2).converged


@pytest.mark.parametrize("family", [binomial, poisson, Gamma, inverse_gaussian, quasipoisson])
def test_a_response_out_of_range_is_named(family):
    with pytest.raises(RpylmError, match=r"loss has -2\.0"):
        glm("loss ~ 1", family, pd.DataFrame({"loss": [1, 1, -2]}))


def test_an_interval_that_passes_the_links_pole_is_unbounded():
    fit = glm("dist ~ speed", Gamma, data("cars"))
    estimate, low, high = predict(fit, {"speed": 28}, type="response", interval="confidence").iloc[
        0
    ]
    assert 0 < low < estimate < high == np.inf


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
def test_a_fit_that_needed_starting_values_can_be_refitted(mtcars):
    fit = glm("am ~ wt + qsec", binomial("log"), mtcars, start=[-1, 0, 0])
    assert (drop1(fit)["Deviance"] >= fit.deviance).all()
    assert np.isfinite(cross_validate(fit, folds=np.arange(32) % 4)["error"]).all()
