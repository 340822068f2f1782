import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def test_numpys_state_is_left_alone_and_a_seed_repeats():
    before = np.random.get_state()[1].copy()
    draws = []
    for _ in range(2):
        set_seed(3)
        draws.append([*rnorm(3), *sample(9), *rexp(2), *runif(1)])
    assert draws[0] == draws[1] and (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    "draw",
    [
        runif,
        rnorm,
        rexp,
        lambda n: rpois(n, 20),
        lambda n: rbinom(n, 9, 0.4),
        lambda n: sample(700, n, True),
    ],
)
def test_the_stream_does_not_depend_on_how_draws_are_batched(draw):
    set_seed(5)
    together = [*draw(300), *runif(1)]
    set_seed(5)
    assert together == [value for size in (1, 0, 99, 200) for value in draw(size)] + [*runif(1)]


def test_what_cannot_match_r_is_refused():
    with pytest.raises(RpylmError, match="can't be matched"):
        rbinom(1, 2**31, 0.5)


@pytest.mark.parametrize(
    "right", ["x + g", "poly(x, 2) * g", "poly(x, 2):z", "ns(x, 3)", "I(x - mean(x)) - 1"]
)
@pytest.mark.parametrize("count", [4, 60])
def test_shortcuts_equal_refitting_each_fold(sim, right, count):
    fit, folds = lm(f"y ~ {right} + offset(z)", sim, weights="w"), np.arange(60) % count
    errors = np.concatenate(
        [
            sim["y"][folds == k] - predict(update(fit, data=sim[folds != k]), sim[folds == k])
            for k in range(count)
        ]
    )
    assert_allclose(cross_validate(fit, folds=folds)["error"], np.mean(errors**2))
    assert_allclose(
        cross_validate(fit, folds=folds, cost=lambda y, p: abs(y - p).mean())["error"],
        abs(errors).mean(),
    )


def test_a_validation_set_and_its_standard_error(sim):
    train = np.arange(40)
    squares = (sim["y"][40:] - predict(lm("y ~ x", sim, train), sim[40:])) ** 2
    table = cross_validate({"line": "y ~ x", "flat": "y ~ 1"}, data=sim, train=train)
    assert_allclose(table.loc["line"], [squares.mean(), squares.sem()])
    assert table.best == "line"


def test_models_are_compared_on_the_rows_they_share():
    air = data("airquality")
    with pytest.warns(RpylmWarning, match="116 that they share"):
        table = cross_validate("Temp ~ Wind", "Temp ~ Ozone", data=air, K=116)
    assert_allclose(table["error"].iloc[0], press(lm("Temp ~ Wind", air, "!is.na(Ozone)")) / 116)


def test_a_fold_that_lacks_a_level_says_so(mtcars):
    with pytest.raises(RpylmError, match=r"level '6', '8' of factor\(carb\)"):
        cv_glm(mtcars, lm("mpg ~ factor(carb)", mtcars))


@pytest.mark.parametrize("watched", [True, False])
def test_progress_shows_only_on_a_terminal_and_clears_on_ctrl_c(monkeypatch, watched):
    screen, calls = io.StringIO(), []
    screen.isatty = lambda: watched
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("rpylm.printing.progress._DELAY_SECONDS", 0)

    def interrupted(values, rows):
        calls.append(rows)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt):
        boot([1, 2, 3], interrupted, 100)
    assert ("Bootstrapping" in screen.getvalue()) == watched
    assert screen.getvalue().endswith("\r") == watched


@pytest.mark.parametrize("replace", [False, True])
def test_lining_up_by_label_does_not_undo_a_sample(replace):
    cars = data("mtcars")
    set_seed(1)
    expected = sample(cars["mpg"].to_numpy(), replace=replace)
    set_seed(1)
    assert cars.assign(y=sample(cars["mpg"], replace=replace))["y"].tolist() == expected.tolist()
    set_seed(1)
    fit = lm("sample(mpg, replace = replace) ~ wt", cars)
    assert coef(fit)["wt"] == pytest.approx(np.polyfit(cars["wt"], expected, 1)[0])
