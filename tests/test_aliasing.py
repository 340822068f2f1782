import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.rows import MatrixRows
from rpylm.linalg.updating import MovableFactor


def factor_of(*columns):
    matrix = np.array([np.ones(len(columns[0])), *columns], dtype=float)
    return MatrixRows(matrix[:-1], intercept=True).triangle(matrix[-1]).factor


def plain_fit(x, y):
    slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
    return ((y - x @ slopes) ** 2).sum(), rank


@pytest.mark.parametrize("seed", range(12))
def test_scores_with_aliased_columns_equal_plain_refits(seed):
    random = np.random.default_rng(seed)
    rows, width = [30, 150][seed % 2], 90
    x, y = random.normal(size=(rows, width)), random.normal(size=rows)
    for column in random.choice(width, [1, 8, 50][seed % 3], replace=False):
        x[:, column] = x[:, random.choice(width, random.integers(4))].sum(axis=1)
    x[:, 0] = 1
    factor = factor_of(*x.T[1:], y)
    ranks = [plain_fit(x[:, :count], y)[1] for count in range(1, width + 1)]
    solution = LeastSquares(factor, True)
    assert solution.kept.tolist() == np.flatnonzero(np.diff([0, *ranks])).tolist()
    assert_allclose(solution.rss, plain_fit(x, y)[0], atol=1e-8)

    movable = MovableFactor(factor, True, 1e-7)
    movable.select(list(range(width)))
    cuts = np.sort(random.choice(np.arange(1, width - 1), 30, replace=False))
    groups = [group.tolist() for group in np.split(random.permutation(width - 1) + 1, cuts)]
    refits = [plain_fit(np.delete(x, group, axis=1), y) for group in groups]
    assert_allclose(np.transpose(movable.rss_without(groups)), refits, atol=1e-7)


def test_an_aliased_column_costs_drop1_little_memory():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 301))).add_prefix("x")
    fit = lm("x300 ~ . + I(2 * x0)", frame)
    tracemalloc.start()
    table = drop1(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert table["Df"][["x0", "x1", "I(2 * x0)"]].tolist() == [0, 1, 0]


@pytest.mark.parametrize("means", [(0, 0), (170, 70), (1e4, 1), (1e5, -1e5)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_a_single_precision_total_is_aliased(means, order):
    random = np.random.default_rng(1)
    a, b = random.normal(means, 10, (200, 2)).astype("f4").T
    factor = factor_of(*np.array([a, b, a + b])[list(order)], random.normal(size=200))
    noise = np.array([0, 1e-7, 1e-7, 1e-7])
    assert LeastSquares(factor, True, noise=noise).kept.tolist() == [0, 1, 2]
    movable = MovableFactor(factor, True, 1e-7, noise)
    movable.select([0, 1, 2])
    assert movable.rss_with([[3]])[1].tolist() == [3]
    movable.select([0, 1, 2, 3])
    assert movable.kept == [0, 1, 2]
    assert movable.rss_without([[1], [2], [3]])[1].tolist() == [3, 3, 3]


def test_ordinary_single_precision_columns_are_kept():
    random = np.random.default_rng(2)
    year = random.uniform(2001, 2024, 200).astype("f4").astype(float)
    stamp = (1.7e9 + random.uniform(0, 3600, 200)).astype("f4")
    factor = factor_of(stamp, year, year**2, year**3, random.normal(size=200))
    assert LeastSquares(factor, True, noise=np.array([0, 1e-7, 1e-7, 0, 0])).rank == 5


def test_anova_aliases_what_the_fit_does():
    a, b, y = np.random.default_rng(3).normal(size=(3, 40))
    fit = lm("y ~ a + b + c", {"a": a + 1e10, "b": b, "c": a + b, "y": y})
    assert fit.rank == 3
    assert drop1(fit)["Df"][1:].tolist() == [0, 0, 0]


def test_longley_keeps_its_digits_in_plain_doubles(monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    longley = data("longley")
    rows = [[Fraction(1), *map(Fraction, row)] for row in longley.to_numpy(float).tolist()]
    system = (np.array(rows).T @ np.array(rows))[:-1]
    for i in range(len(system)):  # exact Gauss-Jordan elimination
        pivot = system[i] / system[i, i]
        system = system - np.outer(system[:, i], pivot)
        system[i] = pivot
    assert_allclose(coef(lm("Employed ~ .", longley)), system[:, -1].astype(float), 1e-14)
