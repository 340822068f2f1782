import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def brute_force(x, y, w, subsets):
    """The RSS of each full-rank subset, sorted within its size."""
    found = {}
    for subset in subsets:
        design = np.column_stack([np.ones(len(y)), x[:, subset]]) * np.sqrt(w)[:, None]
        basis, triangle = np.linalg.qr(design / np.linalg.norm(design, axis=0))
        if len(subset) < len(y) and abs(triangle.diagonal()).min() > 1e-11:
            target = y * np.sqrt(w)
            found.setdefault(len(subset), []).append(
                ((target - basis @ (basis.T @ target)) ** 2).sum()
            )
    return {size: sorted(values) for size, values in sorted(found.items())}


def all_subsets(columns):
    return (
        list(c)
        for size in range(1, len(columns) + 1)
        for c in itertools.combinations(columns, size)
    )


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("seed", range(24))
def test_the_search_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(40, 9)) @ (np.eye(9) + random.normal(0, seed % 3 / 2, (9, 9)))
    if seed % 6 == 4:
        x = random.uniform(1, 3, (40, 1)) ** np.arange(1, 10) * [1, 1, 1, 1, 1, 1, 1, 0, 0] + x * [
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            1,
            1,
        ]
    if seed % 6 == 5:
        x[:, 3], x[:, 8] = x[:, 1] - x[:, 2], x[:, 7]
    y, w = x @ random.normal(0, 0.3, 9) / x.std() + random.normal(size=40), random.uniform(1, 3, 40)
    nbest, inside, outside = 1 + seed % 4, [4] * (seed % 5 == 0), [0] * (seed % 7 == 0)
    best = regsubsets(x, y, weights=w, nbest=nbest, nvmax=9, force_in=inside, force_out=outside)
    free = [j for j in range(9) if j not in inside + outside]
    expected = brute_force(x, y, w, (inside + subset for subset in all_subsets(free)))
    assert_allclose(
        summary(best).rss, [rss for values in expected.values() for rss in values[:nbest]], 1e-7
    )
    for size in expected:
        assert_allclose(deviance(best.select(size)), expected[size][0], 1e-7)


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("method", ["forward", "backward"])
@pytest.mark.parametrize("seed", range(16))
def test_greedy_searches_equal_plain_refits(seed, method):
    random = np.random.default_rng(seed)
    x = random.normal(size=(40, 10)) + random.normal(size=(40, 1)) * 10 ** (seed % 3)
    w, noise = random.uniform(1, 3, 40), 1e-5 if seed % 5 == 0 else 1
    y = x[:, :6] @ random.normal(size=6) + noise * random.normal(size=40)
    nbest, inside, outside = 1 + seed % 4, [4] * (seed % 2), [7] * (seed % 3 == 0)
    free = [j for j in range(10) if j not in inside + outside]
    if method == "backward" and seed > 10:
        x[:, free.pop()] = x[:, 1] - x[:, 2]

    def rss(columns):
        return brute_force(x, y, w, [inside + columns]).popitem()[1][0]

    def leading(columns):
        return [columns[:size] for size in range(1, len(columns) + 1) if nbest > 1]

    met, chosen = leading(free), [] if method == "forward" else free
    for _ in free:
        if method == "forward":
            met += (steps := [[*chosen, j] for j in free if j not in chosen])
        else:
            met += [chosen, *leading(chosen)]
            steps = [[j for j in chosen if j != leaving] for leaving in chosen]
        chosen = min(steps, key=rss)
    expected = brute_force(x, y, w, (inside + list(m) for m in {tuple(sorted(m)) for m in met}))
    best = regsubsets(x, y, w, nbest, 10, inside, outside, method=method)
    assert_allclose(
        summary(best).rss, [rss for values in expected.values() for rss in values[:nbest]], 1e-7
    )


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("seed", range(20))
def test_a_few_of_many_columns_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    rows, width, room = [(40, 26, 2), (9, 14, 3), (10, 15, 4), (20, 30, 1)][seed % 4]
    x = random.normal(size=(rows, width)) + random.normal(size=(rows, 1)) * (seed % 3)
    if seed % 5 == 1:
        x[:, -1] = x[:, -2] - x[:, -3]
    if seed % 5 == 2:
        x[:, 5] = 3
    w, noise = random.uniform(1, 3, rows), 1e-5 if seed % 5 == 3 else 1
    y = x[:, 2] + noise * (x[:, -2] - x[:, 7] + random.normal(size=rows))
    nbest, inside = 1 + seed % 3, [0] * (seed % 7 < 3)
    best = regsubsets(x, y, w, nbest, room + len(inside), inside, really_big=True)
    free, sizes = range(len(inside), width), range(1, room + 1)
    subsets = (inside + list(c) for size in sizes for c in itertools.combinations(free, size))
    expected = brute_force(x, y, w, subsets)
    assert_allclose(
        summary(best).rss, [rss for values in expected.values() for rss in values[:nbest]], 1e-7
    )


@pytest.mark.parametrize("method", ["forward", "backward", "seqrep", "exhaustive"])
def test_tied_effects_give_a_model_of_every_size(method):
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    best = regsubsets(x, x.sum(axis=1) + x.prod(axis=1), method=method)
    assert_allclose(summary(best).rss, [64, 48, 32, 16])


def test_the_search_is_the_same_when_memory_is_short(monkeypatch):
    x = np.random.default_rng(1).normal(size=(100, 25))
    expected = summary(regsubsets(x[:, 1:], x[:, 0], nvmax=24, nbest=2)).which
    monkeypatch.setattr("rpylm.selection.subsets.branch_and_bound._WAITING_CELLS", 2000)
    monkeypatch.setattr("rpylm.selection.subsets.branch_and_bound._BATCH_CELLS", 500)
    assert summary(regsubsets(x[:, 1:], x[:, 0], nvmax=24, nbest=2)).which.equals(expected)


def test_keep_terms_moves_a_factor_whole(sim):
    terms = ["x", "g", "poly(z, 3)", "w"]
    best = regsubsets("y ~ " + " + ".join(terms), sim, keep_terms=True)
    fits = [lm("y ~ " + " + ".join(subset), sim) for subset in all_subsets(terms)]
    for size, rss in summary(best).rss.items():
        assert_allclose(rss, min(deviance(fit) for fit in fits if fit.rank == size + 1))
    assert_allclose(BIC(best.select("BIC")), min(map(BIC, fits)))


def test_selected_fits_match_the_search_even_for_part_of_a_term(sim):
    best = regsubsets("y ~ x * g + poly(z, 2) + I(w > 1)", sim, weights="w")
    for size, row in best.table().iterrows():
        fit = best.select(size)
        assert_allclose(coef(fit), coef(best, size))
        assert_allclose(predict(fit, sim[:3]), predict(best, sim[:3], id=size))
        assert_allclose(cross_validate(fit, folds=np.arange(60)).error, row["cv"])
        assert_allclose(
            AIC(fit) - AIC(best.select(1)), row["aic"] - best.table()["aic"][1], atol=1e-9
        )


def test_cross_validation_repeats_the_search_in_each_fold(mtcars):
    best, folds = regsubsets("mpg ~ .", mtcars, nvmax=4), np.arange(32) % 4
    errors = [
        [
            (
                (
                    mtcars["mpg"][folds == k]
                    - predict(
                        regsubsets("mpg ~ .", mtcars[folds != k]), mtcars[folds == k], id=size
                    )
                )
                ** 2
            ).mean()
            for k in range(4)
        ]
        for size in range(1, 5)
    ]
    table = best.cross_validate(folds=folds)
    assert_allclose(table["error"], np.mean(errors, axis=1))
    assert best.select(folds=folds).rank - 1 == table.best
    close = table["error"] <= table["error"][table.best] + table["se"][table.best]
    assert best.select(folds=folds, one_se=True).rank - 1 == close.idxmax()


def test_replacement_lies_between_greedy_and_exact():
    rss = {
        m: summary(regsubsets("Salary ~ .", data("Hitters"), nvmax=19, method=m)).rss
        for m in ("exhaustive", "seqrep", "forward", "backward")
    }
    assert (rss["exhaustive"] <= rss["seqrep"] + 1e-3).all()
    assert (rss["seqrep"] <= np.minimum(rss["forward"], rss["backward"]) + 1e-3).all()


@pytest.mark.parametrize("seed", range(6))
def test_no_swap_improves_a_replacement_search_of_wide_data(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(15, 20)), random.normal(size=15)
    best = summary(regsubsets(x, y, nvmax=4, method="seqrep"))
    for marks, rss in zip(best.which.to_numpy()[:, 1:], best.rss):
        inside, outside = np.flatnonzero(marks), np.flatnonzero(~marks)
        swaps = [[*inside[inside != old], new] for old in inside for new in outside]
        assert_allclose(rss, brute_force(x, y, np.ones(15), [inside, *swaps])[len(inside)][0])


def test_wide_data_is_searched_forward_and_refused_exhaustively():
    x = pd.DataFrame(np.random.default_rng(2).normal(size=(15, 70)))
    y = 4 * x[66] + np.sin(np.arange(15)) / 10
    assert list(coef(regsubsets(x=x, y=y, method="forward"), 1).index) == ["(Intercept)", "66"]
    with pytest.raises(RpylmError, match="really_big"):
        regsubsets(x, y)


@pytest.mark.parametrize("verb", [coef, vcov, predict])
def test_a_search_asks_which_size_is_meant(mtcars, verb):
    with pytest.raises(RpylmError, match=r"give id=, one of the sizes \[1, 2\]"):
        verb(regsubsets("mpg ~ wt + hp", mtcars))
