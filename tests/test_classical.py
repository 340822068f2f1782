"""The classical tests: their identities, their exact distributions, and what they refuse."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from rpylm import *
from rpylm.inference.classical import ranking

SEEDS = range(5)
cars = data("mtcars")
fit = lm("mpg ~ wt", cars)


def grouped(seed, groups=4, rows=40):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(rows) % groups)
    x, y = random.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": y * (1 + labels), "g": [f"g{each}" for each in labels]})


@pytest.mark.parametrize("seed", SEEDS)
def test_two_groups_give_one_answer_by_every_route(seed):
    d = grouped(seed, 2, 31)
    pooled, welch = t_test("y ~ g", d, var_equal=True).p_value, t_test("y ~ g", d).p_value
    assert pooled == approx(tidy(lm("y ~ g", d))["p.value"][1])
    assert pooled == approx(oneway_test("y ~ g", d, var_equal=True).p_value)
    assert pooled == approx(pairwise_t_test("y ~ g", d).p_value.iloc[0, 0])
    assert welch == approx(oneway_test(d.y, d.g).p_value)
    assert welch == approx(pairwise_t_test(d.y, d.g, pool_sd=False).p_value.iloc[0, 0])
    by_ranks = wilcox_test("y ~ g", d, exact=False, correct=False).p_value
    assert by_ranks == approx(kruskal_test("y ~ g", d).p_value)


@pytest.mark.parametrize("seed", SEEDS)
def test_group_tests_agree_with_scipy(seed):
    d = grouped(seed).round(1)
    samples = [part.y for _, part in d.groupby("g")]
    assert bartlett_test("y ~ g", d).p_value == approx(stats.bartlett(*samples).pvalue)
    assert kruskal_test(samples).p_value == approx(stats.kruskal(*samples).pvalue)
    assert tidy(leveneTest(d.y, d.g))["p.value"][0] == approx(stats.levene(*samples).pvalue)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("alternative", ["two.sided", "less", "greater"])
def test_an_interval_ends_where_its_test_starts_to_reject(seed, alternative):
    d = grouped(seed)
    for test, null in ((t_test, "mu"), (var_test, "ratio")):
        limits = test(d.x, d.y, alternative=alternative, conf_level=0.9).conf_int
        limit = limits[1] if alternative == "less" else limits[0]
        assert test(d.x, d.y, alternative=alternative, **{null: limit}).p_value == approx(0.1)


@pytest.mark.parametrize("test", [t_test, var_test, bartlett_test, oneway_test, wilcox_test])
@pytest.mark.parametrize("change", ["y * 1e-100", "y * 1e100", "y + 1e8"])
def test_units_dont_matter(test, change):
    d = grouped(0, 2)
    assert test(f"I({change}) ~ g", d).p_value == approx(test("y ~ g", d).p_value, rel=1e-5)


def shares(statistics):
    counts = np.bincount(list(statistics))
    return counts / counts.sum()


@pytest.mark.parametrize("n", range(2, 7))
def test_exact_distributions_match_enumeration(n):
    orders = np.array(list(itertools.permutations(range(n))))
    squares = ((orders - np.arange(n)) ** 2).sum(axis=1)
    assert ranking.squared_difference_chances(n) == approx(shares(squares))
    rises = (sum(a < b for a, b in itertools.combinations(order, 2)) for order in orders)
    assert ranking.concordance_chances(n) == approx(shares(rises))
    signs = np.array(list(itertools.product((0, 1), repeat=n)))
    assert ranking.signed_rank_chances(n) == approx(shares(signs @ np.arange(1, n + 1)))
    sums = (sum(chosen) - 3 for chosen in itertools.combinations(range(n + 3), 3))
    assert ranking.rank_sum_chances(n, 3) == approx(shares(sums))


def test_tiny_exact_p_values_keep_their_digits():
    x = np.arange(20)
    assert cor_test(x, x, "greater", "kendall").p_value * np.prod(x + 1.0) == approx(1)
    assert wilcox_test(np.arange(1, 50), alternative="greater").p_value * 2**49 == approx(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_adjustments_are_ordered_and_keep_labels(seed):
    p = pd.Series(np.random.default_rng(seed).uniform(size=8) ** 3, list("abcdefgh"))
    methods = ["none", "hommel", "hochberg", "holm", "bonferroni"]
    table = pd.DataFrame({method: p_adjust(p, method) for method in methods})
    assert list(table.index) == list("abcdefgh") and table["none"].equals(p)
    assert (np.diff(table) >= -1e-15).all()
    assert p_adjust(p, "BH").to_numpy() == approx(stats.false_discovery_control(p))


def test_series_are_lined_up_by_label():
    d = grouped(1)
    assert cor_test(d.x, d.y[::-1]).p_value == cor_test(d.x, d.y).p_value
    assert t_test(d.x, d.y[::-1], paired=True).p_value == t_test(d.x - d.y).p_value
    assert kruskal_test(d.y, d.g.sort_values()).p_value == kruskal_test("y ~ g", d).p_value
    counts, p = pd.Series({"a": 10, "b": 30}), pd.Series({"b": 0.75, "a": 0.25})
    assert chisq_test(counts, p=p).expected.to_dict() == {"a": 10, "b": 30}


def test_a_missing_value_costs_only_its_own_pair():
    d = grouped(2, 2)
    d.loc[3, "y"] = np.nan
    first, second = (part.y.to_numpy() for _, part in d.groupby("g"))
    table = pairwise_t_test(d.y, d.g, paired=True).p_value
    assert table.iloc[0, 0] == approx(t_test(first, second, paired=True).p_value)


def test_names_come_from_env_variables_and_columns():
    result = t_test("I(mpg * k) ~ am", cars, env={"k": 2})
    assert result.stderr == approx(2 * t_test("mpg ~ am", cars).stderr)
    weight = cars["wt"]
    assert cor_test(cars["mpg"], weight).data_name == "mpg and weight"


def test_a_formula_crosses_two_factors():
    table = pd.crosstab(cars["am"], cars["vs"])
    assert chisq_test("~ am + vs", cars).p_value == chisq_test(table).p_value
    assert bgtest("mpg ~ wt", cars).p_value == bgtest(fit).p_value


def test_warnings():
    with pytest.warns(RpylmWarning, match="ties"):
        wilcox_test("mpg ~ am", cars)
    with pytest.warns(RpylmWarning, match="below 5"):
        chisq_test([1, 2, 3])
    with pytest.warns(RpylmWarning, match="too few values"):
        assert wilcox_test([1, 4], [2, 7, 9], conf_int=True).conf_level == approx(0.8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: t_test([1]), "two values"),
        (lambda: t_test([0.1] * 7), "constant"),
        (lambda: t_test([1, 2, np.inf]), "infinite"),
        (lambda: t_test([1, 2, 3], [1, 2], paired=True), "Lengths differ"),
        (lambda: t_test("mpg ~ cyl", cars), "two groups"),
        (lambda: t_test("mpg ~ am + vs", cars), "one grouping"),
        (lambda: t_test("mpg ~ am", cars, paired=True), "Pair"),
        (lambda: t_test(cars["mpg"], data=cars), "without a formula"),
        (lambda: t_test(cars["mpg"], conf=0.9), "conf_level"),
        (lambda: t_test(["a", "b"]), "needs numbers"),
        (lambda: var_test([1, 2, 3]), "two samples"),
        (lambda: var_test([1, 2, 3], [2, 2]), "constant"),
        (lambda: cor_test("mpg ~ wt", cars), "u \\+ v"),
        (lambda: cor_test([1, 2, 3], [2, 2, 2]), "constant"),
        (lambda: cor_test([1, 2, None], [2, 1, 2]), "three complete"),
        (lambda: bartlett_test("mpg ~ carb", cars), "'6' .* only one value"),
        (lambda: bartlett_test([[0.1] * 3, [1, 2]]), "constant"),
        (lambda: oneway_test([[1, 1], [2, 2]], var_equal=True), "constant"),
        (lambda: kruskal_test([1, 2, 3], ["a"] * 3), "two groups"),
        (lambda: kruskal_test([[1, 1], [1]]), "constant"),
        (lambda: wilcox_test([1, 1], mu=1), "nothing to rank"),
        (lambda: wilcox_test([1, 2], [np.nan]), "no values"),
        (lambda: leveneTest("mpg ~ cyl", cars), "factor\\(cyl\\)"),
        (lambda: leveneTest("mpg ~ factor(am) + factor(vs)", cars), "crossed"),
        (lambda: leveneTest([[1.1, 2.3], [3.7, 9.1]]), "constant"),
        (lambda: chisq_test(pd.crosstab(cars.am, cars.vs, margins=True)), "margins"),
        (lambda: chisq_test([[1, 0], [2, 0]]), "no counts"),
        (lambda: chisq_test([10, 20], p=[1, 2]), "rescale_p"),
        (lambda: chisq_test([10, -1]), "negative"),
        (lambda: chisq_test(["a", "b"]), "value_counts"),
        (lambda: pairwise_t_test(cars.mpg, cars.cyl, paired=True), "one length"),
        (lambda: pairwise_t_test([[1, 1], [2, 2]]), "constant"),
        (lambda: p_adjust([0.1, 0.2], n=1), "from 2"),
        (lambda: prop_test(3, 10, conf_level="a"), "confidence level"),
        (lambda: p_adjust([2]), "0 to 1"),
        (lambda: ncvTest(glm("am ~ wt", binomial, cars)), "lm"),
        (lambda: ncvTest(lm("mpg ~ 1", cars)), "constant"),
        (lambda: bgtest(fit, 30), "too few rows"),
        (lambda: bgtest(fit, order_by=[1, 2]), "each of"),
        (lambda: bgtest(lm("mpg ~ wt", cars, weights="hp")), "weighted"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RpylmError, match=message):
        call()
