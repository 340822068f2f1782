"""What `Model` promises holds for every model, and for the one on the architecture page."""

import copy
import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.models.linear import LinearFit

cars = data("mtcars")
TEXT = "mpg ~ poly(wt, 2) + hp + factor(am)"
# Each model, with its options and those of a prediction from one candidate.
MODELS = {
    "lm": (lm, {}, {}),
    "aov": (aov, {}, {}),
    "glm": (glm, {"family": Gamma("log")}, {"type": "response"}),
    "rlm": (rlm, {"psi": psi_bisquare, "maxit": 99}, {}),
    "regsubsets": (regsubsets, {}, {"id": 2}),
    "glmnet": (glmnet, {"lambda_": [1.0, 0.5]}, {"s": 0.5}),
    "pcr": (pcr, {}, {"ncomp": 2}),
    "plsr": (plsr, {}, {"ncomp": 2}),
}


@pytest.fixture(params=MODELS)
def model(request):
    function, options, choice = MODELS[request.param]

    def fitted_to(text, frame):
        return function(text, data=frame, **options)

    def predicted(fit, rows=cars):
        return np.ravel(predict(fit, rows, **choice))

    return fitted_to, predicted


def test_update_and_refit_equal_a_fresh_fit(model):
    fitted_to, predicted = model
    fit = fitted_to(TEXT, cars)
    larger, fewer = fitted_to(TEXT + " + qsec", cars), fitted_to(TEXT, cars[:25])
    assert_allclose(predicted(update(fit, ". ~ . + qsec")), predicted(larger))
    assert_allclose(predicted(update(fit, data=cars[:25])), predicted(fewer))
    assert_allclose(predicted(fit.refit(range(25))), predicted(fewer))
    assert (nobs(fit), nobs(fewer), str(formula(fit))) == (32, 25, TEXT)


def test_a_stored_model_is_whole_and_holds_nothing_else(model):
    fitted_to, predicted = model
    fit = fitted_to(TEXT, cars.assign(secret="000-12-3456"))
    stored = pickle.dumps(fit)
    assert b"000-12-3456" not in stored and b"qsec" not in stored
    for twin in (pickle.loads(stored), copy.deepcopy(fit)):
        assert repr(twin) == repr(fit) and type(twin) is type(fit)
        assert_allclose(predicted(twin), predicted(fit))
        assert tidy(twin).equals(tidy(fit)) and glance(twin).equals(glance(fit))


def test_cross_validation_equals_a_plain_loop(model):
    fitted_to, predicted = model
    folds, errors = np.arange(32) % 4, np.empty(32)
    for fold in range(4):
        test = cars[folds == fold]
        errors[folds == fold] = test["mpg"] - predicted(fitted_to(TEXT, cars[folds != fold]), test)
    table = cross_validate(fitted_to(TEXT, cars), folds=folds)
    assert np.isclose(table["error"], np.mean(errors**2), 1e-6).sum() == 1  # one candidate's


def test_a_fit_shows_few_names_and_each_has_help(model):
    fit = model[0](TEXT, cars)
    names = [name for name in dir(fit) if not name.startswith("_")]
    methods = [name for name in names if inspect.ismethod(getattr(fit, name))]
    assert len(names) <= 40 and {"predict", "update", "refit"} <= set(methods)
    assert [name for name in methods if ">>>" not in inspect.getdoc(getattr(fit, name))] == []
    assert "newdata" in inspect.signature(fit.predict).parameters


class Annotated(LinearFit):
    pass


class Overdispersed(quasipoisson):
    def __init__(self, theta):
        super().__init__()
        self.theta = theta

    def variance(self, mean):
        return mean + mean**2 / self.theta


def test_a_subclass_and_a_familys_parameter_are_stored():
    fit = lm("mpg ~ wt", cars)
    assert type(copy.deepcopy(Annotated(fit._frame, fit.call, {}))) is Annotated
    counts = glm("carb ~ wt", Overdispersed(3), cars)
    loaded = pickle.loads(pickle.dumps(counts))
    assert loaded.family.theta == 3
    assert_allclose(vcov(loaded), vcov(counts))


@pytest.fixture
def ols():
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["ols"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("has_empty_cell", [False, True])
def test_a_new_model_has_adjusted_means(ols, seed, has_empty_cell):
    rows = data("warpbreaks").sample(45, random_state=seed)
    if has_empty_cell:
        rows = rows[rows["wool"].ne("A") | rows["tension"].ne("M")]
    fits = [fitter("log(breaks) ~ wool * tension", rows) for fitter in (ols, lm)]
    means, expected = (emmeans(fit, "~ tension | wool", type="response") for fit in fits)
    assert repr(means) == repr(expected) and repr(means.pairs()) == repr(expected.pairs())
    assert repr(means).count("nonEst") == has_empty_cell


def test_augment_has_the_columns_that_a_model_offers(ols):
    table = augment(ols("mpg ~ wt", cars))
    assert list(table) == ["mpg", "wt", ".fitted", ".resid"]
    assert_allclose(table, augment(lm("mpg ~ wt", cars))[list(table)])


def test_augment_replaces_its_own_columns_and_keeps_the_tables_labels():
    rows = cars.rename_axis(columns="measure").set_axis(["car"] * 32)
    rows.attrs["year"] = 1974
    first = augment(lm("mpg ~ wt", rows), rows)
    second = augment(fit := lm("mpg ~ hp", first), first)
    assert second.columns.equals(first.columns) and first.index.equals(rows.index)
    assert (first.attrs, first.columns.name) == ({"year": 1974}, "measure")
    assert_allclose(second[".hat"], hatvalues(fit))


def test_the_model_on_the_architecture_page_works(ols):
    fit, plain = ols("mpg ~ wt", cars).update(". ~ . + hp"), lm("mpg ~ wt + hp", cars)
    assert_allclose(confint(copy.deepcopy(fit)), confint(plain))
    assert_allclose(tidy(fit)["p.value"], tidy(plain)["p.value"])
    assert_allclose(*cross_validate(fit, plain, K=4)["error"])
    assert str(model_table(fit, plain)).count("-3.878***") == 2 and glance(fit)["nobs"][0] == 32
