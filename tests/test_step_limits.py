"""Saturated models, lost rows and arguments. Expected values are R 4.5.3's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rpylm import *

COUNTS = {"a": list("xxyy"), "b": list("uvuv"), "n": [50, 10, 10, 50]}


def test_step_can_saturate_a_table_of_counts():
    assert_allclose(AIC(step(glm("n ~ a + b", poisson, COUNTS), "~ a * b", trace=0)), 27.82071329)
    shares = glm("cbind(n, 60 - n) ~ a + b", binomial, COUNTS)
    assert step(shares, "~ a * b", trace=0).df_residual == 0


@pytest.mark.parametrize("criterion", ["AIC", "Cp"])
def test_a_known_variance_gives_a_saturated_model_a_score(criterion):
    up = step(lm("n ~ a + b", COUNTS), "~ a * b", scale=4, criterion=criterion, trace=0)
    assert_allclose(up.path["Cp"], [402, 4])
    down = step(lm("n ~ a * b", COUNTS), scale=4000, criterion=criterion, trace=0)
    assert_allclose(down.path["Cp"], [4, 2.4, 0.4, -1.6])


def test_an_estimated_variance_rules_out_saturation():
    assert step(lm("n ~ a + b", COUNTS), "~ a * b", trace=0).df_residual > 0


def test_a_backward_search_names_the_rows_that_it_lost(sim):
    sim.loc[:24, "w"] = np.nan
    with pytest.warns(RpylmWarning, match="only 35 rows.*all 60"):
        best = step(lm("y ~ x + w", sim), k=10, trace=0)
    assert nobs(update(best)) == 60


@pytest.mark.filterwarnings("error")
def test_rows_that_the_result_could_not_use_are_not_lost(sim):
    sim.loc[:9, ["x", "w"]] = np.nan
    assert "w" not in coef(step(lm("y ~ x + w", sim), k=10, trace=0))


@pytest.mark.parametrize(
    "arguments",
    [
        {"k": 3, "criterion": "BIC"},
        {"alpha_enter": 0.2},
        {"scale": 2, "criterion": "CV"},
        {"alpha_drop": 5, "criterion": "p"},
        {"test": "typo", "criterion": "p"},
        {"scale": -1},
        {"k": "BIC"},
        {"steps": -1},
    ],
    ids=str,
)
def test_an_unusable_argument_is_refused(mtcars, arguments):
    with pytest.raises(RpylmError, match=next(iter(arguments))):
        step(lm("mpg ~ wt + hp", mtcars), trace=0, **arguments)


def test_a_search_by_p_value_uses_its_test(mtcars, capsys):
    step(lm("mpg ~ wt + hp", mtcars), criterion="p", test="Chisq")
    assert "Pr(>Chi)" in capsys.readouterr().out


def test_cp_uses_its_penalty(mtcars):
    assert step(lm("mpg ~ wt + hp", mtcars), criterion="Cp", k=1000, trace=0).rank == 1


def test_a_glms_aic_takes_no_scale(mtcars):
    with pytest.raises(RpylmError, match="scale"):
        extractAIC(glm("am ~ wt", binomial, mtcars), scale=3)
