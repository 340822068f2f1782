"""Ridge traces, principal components and the other bootstraps, beyond their transcripts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

cars = data("mtcars")


@pytest.mark.parametrize("columns", [3, 15, 60])
def test_ridge_solves_the_penalised_normal_equations(columns):
    random = np.random.default_rng(columns)
    x, y = random.normal(5, 3, (20, columns)), random.normal(size=20)
    fit = lm_ridge("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), lambda_=[7, 0.1])
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    for penalty in fit.lambda_:
        slopes = np.linalg.solve(z.T @ z + penalty * np.eye(columns), z.T @ y)
        assert_allclose(fit.coef[penalty], slopes, atol=1e-10)
        assert_allclose(predict(fit)[penalty], y.mean() + z @ slopes, atol=1e-10)


def test_ridge_without_a_penalty_is_least_squares_through_every_verb():
    text, folds = "mpg ~ wt + factor(am)", np.arange(32) % 4
    fit = pickle.loads(pickle.dumps(update(lm_ridge(text, cars, lambda_=3), lambda_=0)))
    pd.testing.assert_series_equal(coef(fit), coef(lm(text, cars)))
    ridge, plain = (cross_validate(each, folds=folds) for each in (fit, lm(text, cars)))
    assert_allclose(ridge["error"], plain["error"])


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_uncorrelated_and_follow_column_names(seed):
    table = pd.DataFrame(np.random.default_rng(seed).gamma(2, size=(30, 4)), columns=list("abcd"))
    components = prcomp(table, scale=True)
    assert_allclose(components.x.cov(), np.diag(components.sdev**2), atol=1e-12)
    assert_allclose(predict(components, table[list("dcba")].assign(e="text")), components.x)


def test_a_parametric_generator_cannot_change_the_data():
    def generate(table, mean):
        table["mpg"] = rnorm(32, mean)
        return table

    table = cars.copy()
    result = boot(table, lambda d: d["mpg"].mean(), 99, "parametric", ran_gen=generate, mle=0)
    assert table.equals(cars) and abs(result.t).max() < 2
    with pytest.warns(RpylmWarning, match="BCa interval needs the ordinary"):
        boot_ci(result)


def test_a_gam_has_mgcvs_fields_and_selects_a_smooth():
    fit = gam("mpg ~ am + s(wt) + s(hp)", data=cars)
    assert fit.edf.sum() == pytest.approx(32 - fit.df_residual)
    assert fit.gcv_ubre == pytest.approx(32 * fit.deviance / fit.df_residual**2)
    assert plot(fit, select=1).get_xlabel() == "hp"


def test_boot_refuses_a_dask_frame():
    table = pytest.importorskip("dask.dataframe").from_pandas(cars, npartitions=2)
    with pytest.raises(RpylmError, match="Dask"):
        boot(table, lambda d, rows: 1, 9)


def resampled(sim="ordinary"):
    return boot(np.arange(9.0), lambda x, rows: [x[rows][:4].mean(), -1], 99, sim)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lm_ridge("mpg ~ wt", cars, lambda_=-1), "negative"),
        (lambda: lm_ridge("mpg ~ wt + I(2 * wt)", cars), "dependent"),
        (lambda: lm_ridge("mpg ~ wt + I(0 * wt)", cars), "constant"),
        (lambda: lm_ridge("mpg ~ wt + offset(hp)", cars), "offset"),
        (lambda: prcomp(data("iris")), "'Species' is not numeric"),
        (lambda: prcomp(data("airquality")), "dropna"),
        (lambda: prcomp(cars.assign(k=0.1), scale=True), "'k' is constant"),
        (lambda: predict(prcomp(cars.to_numpy()[:, :2]), cars.to_numpy()), "needs 2"),
        (lambda: lm_ridge("mpg ~ wt + hp", cars, lambda_="a"), "lambda_"),
        (lambda: predict(prcomp(cars), cars[["mpg"]]), "lacks the column 'cyl'"),
        (lambda: resampled("parametric"), "ran_gen"),
        (lambda: boot_ci(resampled("permutation")), "not an interval"),
        (lambda: boot_ci(resampled(), type="stud"), "positive variance"),
        (lambda: boot_ci(resampled(), type="stud", index=0), "name both"),
        (lambda: boot_ci(resampled(), type="perc", index=[0, 1]), "one statistic"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(RpylmError, match=message):
        call()
