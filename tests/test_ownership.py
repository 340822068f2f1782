"""Whatever happens later to the data, a function or a setting, a fit is right or refuses."""

import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def test_a_function_that_has_changed_is_refused(sim):
    knot = 0

    def hinge(values):
        return np.maximum(values - knot, 0)

    fit = lm("y ~ x + hinge(x)", sim)
    assert_allclose(predict(fit, sim), fitted(fit))
    knot = 1
    for use in (
        lambda: predict(fit, sim),
        lambda: update(fit, "~ . + z"),
        lambda: cv_glm(sim, fit),
    ):
        with pytest.raises(RpylmError, match="no longer has the values"):
            use()
    assert_allclose(coef(update(fit, "~ x")), coef(lm("y ~ x", sim)))


@pytest.mark.parametrize("power", ["settings.power", "settings.inner.power", "table['power']"])
def test_a_setting_keeps_the_value_that_it_had(sim, power):
    settings = types.SimpleNamespace(power=2, inner=types.SimpleNamespace(power=2))
    table = {"power": 2}
    fit = lm(f"y ~ I(w^{power})", sim)
    settings.power = settings.inner.power = table["power"] = 3
    assert_allclose(predict(fit, sim), fitted(lm("y ~ I(w^2)", sim)))
    assert_allclose(coef(update(fit, "~ . + z")), coef(lm("y ~ I(w^2) + z", sim)))


@pytest.mark.parametrize(
    "overwrite", [np.negative, np.sort, lambda x: x + 5, lambda x: np.r_[x[1], x[0], x[2:]]]
)
@pytest.mark.parametrize(
    "verb", [residuals, hatvalues, model_matrix, update, cross_validate, lambda fit: fit.model]
)
def test_a_large_frame_written_in_place_is_noticed(overwrite, verb):
    values = np.random.default_rng(1).normal(size=(3, 40_000))
    frame = pd.DataFrame(values.T, columns=["y", "x", "z"], copy=False)
    fit, twin = lm("y ~ .", frame), lm("y ~ .", frame.copy())
    values[1] = overwrite(values[1])
    if int(pd.__version__[0]) < 3:  # where every frame is copied
        assert_allclose(residuals(fit), residuals(twin))
        return
    with pytest.raises(RpylmError, match="'x' was overwritten"):
        verb(fit)


@pytest.mark.parametrize("gaps_in_training", [True, False])
def test_a_function_that_fills_gaps_from_other_rows_cannot_predict_them(sim, gaps_in_training):
    def impute(values):
        return values.fillna(values.mean())

    gappy = sim.assign(x=sim["x"].mask(sim.index.isin([5, 11])))
    fit = lm("y ~ impute(x)", gappy if gaps_in_training else sim)
    with pytest.raises(RpylmError, match="depends on other rows"):
        predict(fit, gappy[4:7])
    fixed = lm("y ~ x.fillna(0)", gappy)
    assert_allclose(predict(fixed, gappy[4:7]), fitted(fixed)[4:7])


def test_a_function_that_clips_only_the_extremes_cannot_predict(sim):
    def winsorised(values):
        return values.clip(upper=values.quantile(0.99))

    with pytest.raises(RpylmError, match="depends on other rows"):
        predict(lm("y ~ winsorised(x)", sim), sim[:3])


def test_a_column_beats_a_variable_of_the_same_name(sim):
    fit, u = lm("y ~ x", sim), sim["z"].to_numpy()
    sim["u"] = u**2
    assert_allclose(coef(update(fit, "~ . + u")), coef(lm("y ~ x + I(z^2)", sim)))


def test_a_column_is_added_with_the_values_that_it_has_now(sim):
    fit = lm("y ~ x", sim)
    sim["w"] = np.exp(sim["w"])
    larger = lm("y ~ x + w", sim)
    assert_allclose(coef(update(fit, "~ . + w")), coef(larger))
    assert_allclose(add1(fit, "~ . + w")["RSS"]["w"], deviance(larger))
    assert_allclose(coef(update(fit, weights="w")), coef(lm("y ~ x", sim, weights="w")))


def test_threads_leave_the_warning_filters_alone(sim):
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: predict(lm("y ~ x.abs()", sim), sim), range(64)))
    assert warnings.filters == before
