import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("start", [2.9, 5.5, -5.5, 40, -40, 1e4])
def test_glm_recovers_from_a_poor_start(link, start):
    fit = glm("y ~ 1", binomial(link), {"y": [1] * 12 + [0] * 5}, start=[start])
    assert_allclose(fitted(fit), 12 / 17, 1e-5)


def test_a_rise_that_r_recovers_from_is_followed(capsys):
    fit = glm("y ~ 1", binomial, {"y": [1] * 12 + [0] * 5}, start=[-1.8], control={"trace": True})
    assert fit.iter == 8
    assert capsys.readouterr().out.startswith(
        "Deviance = 30.27774 Iterations - 1\nDeviance = 46.77901 Iterations - 2\n"
    )


@pytest.mark.parametrize(
    ("family", "edge"),
    [
        (binomial(), 0),
        (binomial("probit"), 1),
        (binomial("cloglog"), 1),
        (poisson(), 0),
        (quasipoisson(), 0),
    ],
    ids=repr,
)
def test_separation_is_seen_among_many_rows(family, edge):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"z": random.normal(size=100_000), "rare": np.arange(100_000) < 40})
    if "binomial" in family.name:
        frame["y"] = 1 * (random.logistic(size=len(frame)) < frame.z)
    else:
        frame["y"] = random.negative_binomial(1, 0.001, len(frame))
    frame.loc[frame.rare, "y"] = edge
    with pytest.warns(RpylmWarning, match="Separation"):
        glm("y ~ rare + z", family, frame)
    frame.loc[0, "y"] = 1 - edge  # one exception makes every coefficient finite
    assert glm("y ~ rare + z", family, frame).converged


def test_a_quasi_family_counts_its_dispersion():
    assert logLik(glm("breaks ~ wool", quasipoisson, data("warpbreaks"))).df == 3


def test_positions_are_rs(mtcars):
    expected = coef(glm("am ~ wt", family=binomial, data=mtcars, weights="gear", subset="hp > 70"))
    for fit in (
        glm("am ~ wt", binomial, mtcars, "gear", "hp > 70"),
        glm("am ~ wt", mtcars, binomial, mtcars.gear, mtcars.hp > 70),
        glm("am ~ wt", mtcars, "gear", "hp > 70", family=binomial),
        glm("am ~ wt", binomial, "gear", data=mtcars, subset="hp > 70"),
    ):
        assert_allclose(coef(fit), expected)
    assert nobs(glm("am ~ wt", binomial, mtcars, None, "hp > 70")) == 27


def test_a_labelled_start_is_read_by_label(mtcars):
    best = coef(glm("am ~ wt", binomial, mtcars))
    for start in (best[::-1], best[::-1].to_dict(), pd.Series(best.to_numpy())):
        assert glm("am ~ wt", binomial, mtcars, start=start).iter == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"control": {"maxiter": 1}}, "maxiter"),
        ({"control": 50}, "dict"),
        ({"control": {"maxit": 9}, "maxit": 50}, "once"),
        ({"epsilon": "small"}, "positive"),
        ({"start": {"wt": 0, "hp": 0}}, "labels"),
        ({"start": [0, np.nan]}, "finite"),
        ({"start": "zero"}, "finite"),
    ],
)
def test_a_bad_argument_is_refused(mtcars, arguments, message):
    with pytest.raises(RpylmError, match=message):
        glm("am ~ wt", binomial, mtcars, **arguments)


def test_every_form_of_parm(mtcars):
    fit = lm("mpg ~ wt + hp", mtcars)
    for parm in ("hp", 2, [2.0], [False, False, True], (coef(fit).abs() < 1)[::-1]):
        assert confint(fit, parm).index.tolist() == ["hp"]
    for parm in ("qsec", 0.9, -1, 3, [True]):
        with pytest.raises(RpylmError, match="'wt', 'hp'"):
            confint(fit, parm)
