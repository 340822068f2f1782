"""A name in a formula is the one that its writer meant, or is refused."""

import gc
import inspect
import weakref

import numpy as np
import pytest

import rpylm
from rpylm import *

cars = data("mtcars")
k = 1  # as if left over from an earlier notebook cell


def fit_for_me(text):
    return lm(text, cars)


def test_text_that_was_passed_along_uses_its_writers_variable():
    assert [fit_for_me("mpg ~ poly(wt, k)").rank for k in (1, 2, 3)] == [2, 3, 4]


def test_so_does_text_that_an_object_carried():
    class Job:
        def __init__(self, text):
            self.text = text

        def run(self):
            return lm(self.text, cars)

    def write(k):
        return Job("mpg ~ poly(wt, k)").run()

    assert write(3).rank == 4


def test_a_global_does_not_stand_in_for_a_variable_that_is_gone():
    def make(k):
        return lambda: lm("mpg ~ poly(wt, k)", cars)

    with pytest.raises(RpylmError, match=r"env=.*f-string"):
        make(3)()


def test_two_meanings_are_refused():
    def fit_with_its_own(text, k=2):
        return lm(text, cars)

    with pytest.raises(RpylmError, match="env="):
        fit_with_its_own("mpg ~ poly(wt, k)")


def test_env_comes_after_columns_and_before_variables():
    fit = lm("mpg ~ poly(wt, k)", cars, env={"k": 3, "wt": cars["hp"]})
    assert fit.deviance == lm("mpg ~ poly(wt, 3)", cars).deviance
    small = lm("mpg ~ wt", cars)
    assert update(small, ". ~ poly(wt, k)", env={"k": 4}).rank == 5
    assert add1(small, "~ . + poly(hp, k)", env={"k": 3})["Df"].iloc[1] == 3
    assert step(small, "~ . + poly(hp, k)", trace=0, env={"k": 2}).rank == 4


def polynomial(k):
    return lm("mpg ~ poly(wt, k)", cars)


def formula_text(k):
    return "mpg ~ poly(wt, k)"


@pytest.mark.parametrize(
    "change",
    [
        lambda fit, k: update(fit, ". ~ . + I(hp > 50 * k)"),
        lambda fit, k: update(fit, subset="wt > k"),
        lambda fit, k: add1(fit, "~ . + I(hp > 50 * k)"),
        lambda fit, k: step(fit, "~ . + I(hp > 50 * k)", trace=0),
    ],
)
def test_a_new_value_does_not_rewrite_the_terms_that_a_fit_has(change):
    with pytest.raises(RpylmError, match=r"already uses another value.*f-string"):
        change(polynomial(2), 3)
    assert "2" in str(change(polynomial(2), 2))


def test_nor_does_env_in_a_search():
    with pytest.raises(RpylmError, match="f-string"):
        add1(polynomial(2), "~ . + I(hp > 50 * k)", env={"k": 3})
    assert update(polynomial(2), ". ~ . + I(hp > 50 * k)", env={"k": 3}).rank == 5


def test_a_changed_vector_is_not_mixed_with_its_old_values():
    x, y = cars["wt"].to_numpy(), cars["mpg"].to_numpy()  # noqa: F841
    fit = lm("y ~ x")
    assert update(fit, ". ~ . + I(x^2)").rank == 3
    x = x[::-1]
    with pytest.raises(RpylmError, match="'x'"):
        update(fit, ". ~ . + I(x^2)")


def test_a_term_that_is_written_again_has_todays_constants():
    fit, ranks = lm("mpg ~ wt", cars), []
    for k in (1, 2, 3):  # noqa: B007
        fit = update(fit, ". ~ poly(wt, k)")
        ranks.append(fit.rank)
    k = 5  # noqa: F841
    assert ranks == [2, 3, 4] and update(fit, ". ~ . + hp").rank == 5


def test_so_has_an_argument_that_is_given_again():
    k = 2
    fit = lm("mpg ~ wt", cars, subset="wt > k")
    k = 3
    assert nobs(update(fit, subset="wt > k")) == (cars["wt"] > k).sum()
    with pytest.raises(RpylmError, match="another value"):
        update(fit, ". ~ . + I(hp^k)")


def test_a_global_does_not_stand_in_for_a_local_of_the_code_that_made_the_fit():
    def make(k):
        return lm("mpg ~ wt", cars)

    with pytest.raises(RpylmError, match="has returned"):
        update(make(2), ". ~ . + I(hp^k)")
    with pytest.raises(RpylmError, match="has returned"):
        step(make(np.arange(32.0)), "~ . + k", trace=0)
    assert update(make(k), ". ~ . + poly(hp, k)").rank == 3


def test_nor_for_one_of_the_function_that_returned_the_text():
    with pytest.raises(RpylmError, match="f-string"):
        lm(formula_text(2), cars)


def test_a_kind_of_model_is_not_taken_twice():
    with pytest.raises(RpylmError, match="LinearFit"):

        class Mine(rpylm.core.model.Model, kind="lm"):
            pass


def test_update_refuses_contrasts_for_what_is_no_factor():
    with pytest.raises(RpylmError, match="factors are none"):
        update(lm("mpg ~ wt", cars), contrasts={"cyl": "contr.sum"})


def test_a_pipe_is_seen_through():
    degree = 2
    assert cars.pipe((lm, "data"), "mpg ~ poly(wt, degree)").rank == degree + 1


def test_every_function_of_a_formula_takes_env():
    functions = [getattr(rpylm, name) for name in rpylm.__all__]
    signatures = {
        f.__name__: inspect.signature(f).parameters for f in functions if inspect.isfunction(f)
    }
    takers = [name for name, names in signatures.items() if "formula" in names]
    takers += ["glmnet", "cv_glmnet", "add1", "step", "cross_validate", "model_matrix", "boxcox"]
    takers += ["lrtest", "waldtest"]
    assert [name for name in takers if "env" not in signatures[name]] == []


@pytest.mark.parametrize("test", [lrtest, waldtest])
def test_a_nested_test_finds_names_in_env(test):
    small, large = lm("mpg ~ wt", cars), lm("mpg ~ wt + poly(hp, 3)", cars)
    found = test(small, ". ~ . + poly(hp, k)", env={"k": 3})
    assert np.allclose(found, test(small, large), equal_nan=True)
    with pytest.raises(RpylmError, match="env="):
        test(small, large, env={"k": 3})


def test_a_fit_keeps_no_unrelated_variable_alive():
    def work():
        unrelated = cars.copy()
        return lm("mpg ~ wt", cars), weakref.ref(unrelated)

    fit, reference = work()
    gc.collect()
    assert reference() is None and fit.rank == 2


def test_text_from_an_earlier_cell_finds_globals_whatever_else_the_cell_calls():
    first = """
from rpylm import *
x, y, text = [1.0, 2, 4, 7], [2.0, 1, 5, 6], "y ~ x"
def describe(x):
    "As in y ~ x."
"""
    names = {}
    for cell in (first, "describe(1); cor_test, lowess, ksmooth, qqnorm; fit = lm(text)"):
        exec(cell, names)
    assert names["fit"].rank == 2


def made_with(k, function, text, **options):
    return function(text, cars, **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda: update(made_with(2, aov, "mpg ~ wt + Error(factor(cyl))"), ". ~ . + I(hp^k)"),
        lambda: update(made_with(2, nls, "mpg ~ a / wt", start={"a": 40}), ". ~ . + k"),
        lambda: bptest(made_with(2, lm, "mpg ~ wt"), "~ I(wt^k)"),
    ],
)
def test_every_change_to_a_fit_doubts_a_global_that_its_maker_had_as_a_local(change):
    with pytest.raises(RpylmError, match="has returned"):
        change()


def test_a_curve_or_strata_written_again_have_todays_constants():
    k = 1
    curve = nls("mpg ~ a / wt^k", cars, {"a": 40})
    strata = aov("mpg ~ poly(wt, k) + Error(factor(cyl))", cars)
    k = 2  # noqa: F841
    assert update(curve, ". ~ a / wt^k").deviance == nls("mpg ~ a / wt^2", cars, {"a": 40}).deviance
    assert update(curve, ". ~ . + 0").deviance == pytest.approx(curve.deviance)
    with pytest.raises(RpylmError, match="another value"):
        update(curve, ". ~ . + k")
    again = update(strata, ". ~ poly(wt, k) + Error(factor(cyl))")
    assert summary(again)["Error: Within"]["Df"].iloc[0] == 2
