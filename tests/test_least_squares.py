import gc
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.linalg.factor import gram_of


@pytest.mark.parametrize("seed", range(12))
def test_every_route_to_the_factor_solves_least_squares(seed):
    random = np.random.default_rng(seed)
    rows, closeness = [30, 3000, 20_000][seed % 3], [1, 1e-5][seed % 2]
    x = random.normal(size=(rows, 1)) + closeness * random.normal(size=(rows, 4)) + 10
    y, w = x.sum(axis=1) + random.normal(size=rows), random.uniform(0, 2, rows)
    design = np.column_stack([np.ones(rows), x]) * np.sqrt(w)[:, None]
    expected, (rss,), *_ = np.linalg.lstsq(design, y * np.sqrt(w), rcond=None)
    fit = lm("y ~ x", weights=w)
    assert_allclose(coef(fit), expected, 1e-6)
    assert_allclose(deviance(fit), rss, 1e-9)
    assert_allclose(hatvalues(fit), (np.linalg.qr(design).Q ** 2).sum(axis=1), 1e-6)


@pytest.mark.parametrize("rows", [20, 20_000])
def test_later_columns_are_the_aliased_ones(rows):
    a, b, y = np.random.default_rng(rows).normal(size=(3, rows))
    frame = pd.DataFrame({"flat": 0.1, "a": a + 1e10, "zero": 0.0, "b": b, "sum": a + b, "y": y})
    assert coef(lm("y ~ .", frame)).isna().tolist() == [False, True, False, True, False, True]


def test_ill_conditioned_coefficients_keep_their_digits():
    x = np.arange(21.0)
    y = sum(x**k for k in range(6))  # noqa: F841
    assert_allclose(coef(lm("y ~ poly(x, 5, raw = TRUE)")), 1, 1e-9)


def test_a_perfect_fit_warns(sim):
    with pytest.warns(RpylmWarning, match="essentially perfect"):
        summary(lm("I(3 * x + 0.1) ~ x + z", sim))


def test_prediction_warns_only_where_aliasing_matters(mtcars, recwarn):
    fit = lm("mpg ~ factor(cyl) * factor(gear)", mtcars)
    assert_allclose(predict(fit, mtcars), fitted(fit))
    assert not recwarn
    with pytest.warns(RpylmWarning, match="rank-deficient"):
        predict(fit, {"cyl": 8, "gear": 4})


def test_a_large_fit_never_holds_its_design():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"y": random.normal(size=100_000), "g": pd.Categorical(random.integers(0, 50, 100_000))}
    )
    summary(lm("y ~ g", frame[:500]))
    tracemalloc.start()
    influence = cooks_distance(fit := lm("y ~ g", frame))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(influence) * fit.rank / 2


def test_a_fit_does_not_keep_earlier_fits_alive(sim):
    fit = lm("y ~ x", sim)
    first = weakref.ref(fit)
    fit = update(lm("y ~ z", sim), ". ~ . + x")
    locals()  # Python 3.11 holds its own copy of a function's variables until asked again
    gc.collect()
    assert first() is None


def test_update_sees_a_column_added_since(sim):
    fit = lm("y ~ x", sim)
    sim["new"] = sim["z"] ** 2
    assert_allclose(coef(update(fit, ". ~ . + new")), coef(lm("y ~ x + I(z^2)", sim)))
    sim.loc[:, "x"] = sim["x"].to_numpy()[::-1]
    with pytest.raises(RpylmError, match="changed in other ways"):
        update(fit, ". ~ . + new")


@pytest.mark.parametrize("width", [1, 2, 7, 24, 25])
@pytest.mark.parametrize("size", [100, 2048, 5001])
def test_cross_products_in_pieces_are_the_plain_ones(width, size):
    block = np.random.default_rng(size).normal(size=(width, size))
    assert_allclose(gram_of(block), np.einsum("ik,jk", block, block), 1e-12, 1e-10)
