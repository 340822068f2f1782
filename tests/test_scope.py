"""A name in a formula is the one that its writer meant, or is refused."""

import gc
import inspect
import weakref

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
    assert [name for name in takers if "env" not in signatures[name]] == []


def test_a_fit_keeps_no_unrelated_variable_alive():
    def work():
        unrelated = cars.copy()
        return lm("mpg ~ wt", cars), weakref.ref(unrelated)

    fit, reference = work()
    gc.collect()
    assert reference() is None and fit.rank == 2
