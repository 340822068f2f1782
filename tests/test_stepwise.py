import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.core.scope import Caller
from rpylm.inference.scopes import widened
from rpylm.inference.single_terms import score_moves
from rpylm.inference.submodels import submodels
from rpylm.selection.criteria import leave_one_out

SCOPE = "y ~ (a + b + f)^2 + c + g + poly(e, 2) + I(a + c)"


def random_frame(seed, rows=90):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        random.normal(size=(rows, 4)) + random.normal(size=(rows, 1)), columns=list("abce")
    )
    frame = frame.assign(
        f=random.choice(list("pqr"), rows),
        g=random.choice(list("uv"), rows),
        w=random.uniform(1, 3, rows),
    )
    return frame.assign(
        y=frame["a"] * (1 + (frame["f"] == "q")) + frame["c"] / 3 + random.normal(size=rows)
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_score_equals_a_plain_refit(seed):
    start = ["a + f", "a * f + b + c + I(a + c)", "a + c + poly(e, 2) + g + offset(b)", "1"][
        seed % 4
    ]
    fit = lm(f"y ~ {start}", random_frame(seed), weights="w" if seed > 3 else None)
    terms, upper = list(formula(fit).terms), formula(SCOPE)
    drops = [t for t in terms if not any(set(t) < set(other) for other in terms)]
    adds = [
        t for t in upper.terms if t not in terms and (len(t) == 1 or all((v,) in terms for v in t))
    ]
    space = submodels(fit._regression, widened(fit._frame, upper, Caller()))
    space.groups([*terms, *adds])
    moves = score_moves(space, terms, drops, adds)
    changes = ["", *(f"- {':'.join(t)}" for t in drops), *(f"+ {':'.join(t)}" for t in adds)]
    refits = [update(fit, f". ~ . {change}") for change in changes]
    assert_allclose(moves.deviances, list(map(deviance, refits)))
    assert moves.ranks.tolist() == [refit.rank for refit in refits]
    assert_allclose(leave_one_out(moves), list(map(press, refits)))


@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
@pytest.mark.parametrize("criterion", ["AIC", "BIC", "Cp", "adjr2", "CV"])
def test_no_allowed_move_improves_the_chosen_model(criterion, direction, capsys):
    full = lm("y ~ a + b + c + e + f + g", random_frame(1))
    score = {
        "AIC": lambda fit: extractAIC(fit)[1],
        "BIC": lambda fit: extractAIC(fit, k=np.log(90))[1],
        "Cp": lambda fit: extractAIC(fit, scale=sigma(full) ** 2)[1],
        "adjr2": lambda fit: -summary(fit).adj_r_squared,
        "CV": press,
    }[criterion]
    start = full if direction == "backward" else update(full, ". ~ 1")
    best = step(start, full, direction=direction, criterion=criterion)
    assert capsys.readouterr().out.startswith(f"Start:  {criterion}=")
    assert_allclose(abs(best.path[criterion].iloc[-1]), abs(score(best)))
    for sign in {"backward": "-", "forward": "+", "both": "+-"}[direction]:
        assert (
            min(score(update(best, f". ~ . {sign} {term}")) for term in "abcefg")
            >= score(best) - 1e-9
        )


@pytest.mark.parametrize("seed", range(5))
def test_p_values_settle_on_both_sides_of_their_limits(seed):
    best = step(lm("y ~ 1", random_frame(seed)), "~ a + b + c + e + f + g", criterion="p", trace=0)
    assert drop1(best, test="F")["Pr(>F)"].max() < 0.10
    assert add1(best, "~ a + b + c + e + f + g", test="F")["Pr(>F)"].min() >= 0.05


def test_p_values_cannot_cycle():
    best = step(
        lm("y ~ 1", random_frame(0)),
        "~ b + e + g",
        criterion="p",
        alpha_enter=0.99,
        alpha_drop=1e-9,
        trace=0,
    )
    assert 3 <= len(best.path) <= 8


def test_the_search_outlives_the_function_that_made_the_fit():
    def make():
        local, extra = random_frame(2), np.arange(90.0)  # noqa: F841
        return lm("y ~ 1", local)

    assert "a" in coef(make().step("~ a + b + extra", trace=0))


def test_forward_search_with_more_predictors_than_rows():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(20, 60))).add_prefix("x")
    frame["y"] = 5 * frame["x7"] + 3 * frame["x40"] + np.sin(np.arange(20))
    full = lm("y ~ .", frame)
    best = step(lm("y ~ 1", frame), full, direction="forward", trace=0)
    assert best.path["Step"][1:3].tolist() == ["+ x7", "+ x40"] and best.df_residual > 0
    with pytest.raises(RpylmError, match="saturated"):
        step(full)


def test_a_scope_must_lie_around_the_model(mtcars):
    for scope in ("~ hp", {"lower": "~ hp"}):
        with pytest.raises(RpylmError, match="lacks"):
            step(lm("mpg ~ wt", mtcars), scope)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_the_chosen_model_is_the_one_that_a_fresh_fit_gives(seed, direction):
    frame = pd.concat([random_frame(100 * seed + part) for part in range(1 + 8 * seed)])
    options = {"weights": "exp(a / 4)", "offset": "b / 2"} if seed % 2 else {}
    full = lm("y ~ (a + b + g)^2 + I(a + b) + c", frame, **options)
    start = full if direction == "backward" else update(full, ". ~ 1")
    best = step(start, full, direction=direction, trace=0)
    fresh = lm(formula(best), frame, **options)
    pd.testing.assert_frame_equal(vcov(best), vcov(fresh), rtol=1e-8, atol=1e-14)
    assert_allclose(coef(best), coef(fresh), 1e-9)
    assert_allclose(anova(best)["Sum Sq"], anova(fresh)["Sum Sq"], 1e-8)
