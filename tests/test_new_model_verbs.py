"""A model that defines only the protocol gets the verbs that need no more than that."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.core.estimates import Estimates
from rpylm.core.model import Model
from rpylm.models.linear import LinearFit
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.searchable import Searchable

cars = data("mtcars")


class Plain(LinearPredictor):
    """Least squares, with a root of the covariance that isn't the solver's triangle."""

    def _fit(self):
        x, y = self._frame.rows().matrix().T, self._observed()
        slopes, (rss,), *_ = np.linalg.lstsq(x, y, rcond=None)
        df = len(y) - len(slopes)
        root = np.linalg.cholesky(np.linalg.inv(x.T @ x) * rss / df)
        self._estimates = Estimates(self.spec.design.names, slopes, root, df)

    def estimates(self):
        return self._estimates


class Level(Model):
    def _fit(self):
        self._mean = self._observed().mean()

    def predict(self, newdata=None):
        return pd.Series(np.full(self._points(newdata).rows.size, self._mean))


def plain(formula, data, na_action="omit", env=None):
    return Plain._from_call(plain, locals())


def level(formula, data, env=None):
    return Level._from_call(level, locals())


def test_estimates_are_enough_for_tests_and_tables(sim):
    new, usual = plain("y ~ x + z + g", sim), lm("y ~ x + z + g", sim)
    assert_allclose(vif(new), vif(usual))
    assert_allclose(coeftest(new, df=55), coeftest(usual))
    assert_allclose(tidy(new)["p.value"], tidy(usual)["p.value"])
    tests = [linearHypothesis(fit, "x = z", test="F")["F"][2] for fit in (new, usual)]
    assert tests[0] == pytest.approx(tests[1])
    assert f"{coef(usual)['x']:.3f}***" in repr(model_table(new))


def test_augment_has_influence_only_with_leverages(sim):
    sim.loc[3, "x"] = np.nan
    new = augment(plain("y ~ x", sim, "exclude"), sim)
    usual = augment(lm("y ~ x", sim, na_action="exclude"), sim)
    assert new.columns.tolist() == [*sim, ".fitted", ".resid"]
    pd.testing.assert_frame_equal(new, usual[new.columns])


def test_a_linear_predictor_is_drawn(sim):
    new, usual = plain("y ~ x", sim), lm("y ~ x", sim)
    for draw in (termplot, plot_fit):
        assert_allclose(draw(new).lines[-1].get_xydata(), draw(usual).lines[-1].get_xydata())
    assert len(plot_fit(new).collections) == 1


def test_a_model_without_intervals_is_drawn_without_bands(sim):
    fit = level("y ~ x", sim)
    ax = plot_fit(fit)
    assert_allclose(ax.lines[1].get_ydata(), sim["y"].mean())
    assert not ax.collections
    with pytest.raises(RpylmError, match="no intervals"):
        plot_fit(fit, "confidence")


@pytest.mark.parametrize("seed", range(5))
def test_inflation_factors_come_from_the_predictors_correlations(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(40, 3)) @ random.normal(size=(3, 3))
    expected = np.linalg.inv(np.corrcoef(x.T)).diagonal()
    table = pd.DataFrame(x * [1e-4, 1, 1e4] + [0, 1e5, 0], columns=["a", "b", "c"])
    for y in (random.normal(size=40), np.zeros(40)):
        assert_allclose(vif(lm("y ~ a + b + c", table.assign(y=y))), expected, rtol=1e-7)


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


def test_it_uses_the_weights_and_offset_that_update_gives_it(ols):
    changes = {"weights": "gear - 3", "offset": "qsec"}  # some weights are zero
    fit, plain = (fitter("mpg ~ wt", cars).update(**changes) for fitter in (ols, lm))
    assert_allclose(confint(fit), confint(plain))


class Searched(Searchable, kind="searched"):
    """No more than the architecture page asks of a model that `step` is to search."""

    def _fit(self):
        self._misfit_and_count = self._maximum_on(self._frame.rows())

    def _maximum_on(self, rows):
        solution = rows.triangle(self._observed()).solve()
        return rows.size * np.log(solution.rss), solution.rank

    def _likelihood(self):
        misfit, count = self._misfit_and_count
        return -misfit / 2, count


def searched(formula, data, env=None):
    return Searched._from_call(searched, locals())


def test_a_new_model_with_a_likelihood_can_be_searched_and_stored():
    best = pickle.loads(pickle.dumps(step(searched("mpg ~ .", cars), trace=0)))
    assert best.path["Step"].tolist() == step(lm("mpg ~ .", cars), trace=0).path["Step"].tolist()
