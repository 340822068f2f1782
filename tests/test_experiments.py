"""Contrasts, tables of means, exact tests and power, against other ways to the same numbers."""

import numpy as np
import pandas as pd
import pytest
import scipy

from rpylm import (
    RpylmError,
    aov,
    chisq_test,
    contrast,
    data,
    emmeans,
    emtrends,
    fisher_test,
    glm,
    lm,
    mcnemar_test,
    model_tables,
    power_anova_test,
    power_t_test,
    prop_test,
    summary,
)

chicks, looms, cars = data("chickwts"), data("warpbreaks"), data("mtcars")
teeth = data("ToothGrowth")
feeds = emmeans(lm("weight ~ feed", chicks), "feed")
weaving = aov("breaks ~ wool * tension", looms)


def test_comparisons_with_a_control_are_dunnetts():
    control, *others = (rows for _, rows in chicks.groupby("feed", observed=True)["weight"])
    expected = scipy.stats.dunnett(*others, control=control, random_state=1)
    found = contrast(feeds, "trt.vs.ctrl", infer=True)
    assert found["p.value"].tolist() == pytest.approx(expected.pvalue, abs=1e-3)
    assert found["lower.CL"].tolist() == pytest.approx(expected.confidence_interval().low, abs=0.5)
    assert found["p.value"].equals(contrast(feeds, "trt.vs.ctrl")["p.value"])


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_mvt_is_tukeys_for_all_pairs_of_a_balanced_design(family):
    counts = looms.assign(tension=pd.Categorical(np.arange(54) % 3))
    formula = "breaks ~ tension" if family == "gaussian" else "I(breaks %/% 3) ~ tension"
    means = emmeans(glm(formula, family, counts), "tension")
    pairs = {"a": [1, -1, 0], "b": [1, 0, -1], "c": [0, 1, -1]}
    found, expected = contrast(means, pairs, adjust="mvt", infer=True), means.pairs(infer=True)
    assert found.iloc[:, 4:].to_numpy() == pytest.approx(expected.iloc[:, 4:].to_numpy(), abs=2e-3)
    assert found["p.value"].tolist() == pytest.approx(expected["p.value"].tolist(), abs=2e-4)


def test_labelled_coefficients_and_controls_go_by_label():
    weights = pd.Series([1, -1, 0, 0, 0, 0], feeds["feed"].astype(str))
    found = contrast(feeds, {"a": weights[::-1]})["estimate"][0]
    assert found == pytest.approx(feeds["emmean"][0] - feeds["emmean"][1])
    by_name, by_place = (
        contrast(feeds, "trt.vs.ctrl", ref=k, adjust="none") for k in ("linseed", 2)
    )
    assert repr(by_name) == repr(by_place)


def test_an_interaction_inherits_parts_in_any_order():
    parts = {"second": 1, "first": 0, "both": [0, 1]}
    squares = summary(weaving, split={"tension": parts})["Sum Sq"]
    in_order = summary(weaving, split={"tension": {"first": 0, "second": 1}})["Sum Sq"]
    assert squares[in_order.index].tolist() == pytest.approx(in_order.tolist())
    assert squares["  wool:tension: both"] == pytest.approx(squares["wool:tension"])


@pytest.mark.parametrize("seed", range(5))
def test_the_top_table_holds_the_cell_means(seed):
    some = looms.sample(45, random_state=seed)
    table = model_tables(aov("breaks ~ wool * tension", some), "means").tables["wool:tension"]
    means = some.groupby(["wool", "tension"], observed=True)["breaks"].mean()
    assert table.to_dict() == pytest.approx(means.to_dict())


@pytest.mark.parametrize("seed", range(20))
def test_fishers_test_agrees_with_scipy(seed):
    counts = np.random.default_rng(seed).integers(0, 9, (2, 2)) + np.eye(2, dtype=int)
    odds = scipy.stats.contingency.odds_ratio(counts)
    for side in ("two-sided", "less", "greater"):
        found = fisher_test(counts, alternative=side)
        assert found.p_value == pytest.approx(scipy.stats.fisher_exact(counts, side).pvalue)
        assert found.estimate.iloc[0] == pytest.approx(odds.statistic)
        assert found.conf_int.tolist() == pytest.approx(list(odds.confidence_interval(0.95, side)))
    with_empty_row = np.vstack([counts, [0, 0]])  # which takes the way of larger tables
    assert fisher_test(with_empty_row).p_value == pytest.approx(fisher_test(counts).p_value)


@pytest.mark.parametrize("seed", range(6))
def test_fishers_test_sums_the_chances_of_the_rarer_tables(seed):
    counts = np.random.default_rng(seed).integers(0, 3, (3, 4))
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    ways = [[c for c in np.ndindex(*columns + 1) if sum(c) == total] for total in rows[:2]]
    tables = np.array([[a, b, columns - a - b] for a in ways[0] for b in ways[1]])
    law = scipy.stats.random_table(rows, columns)
    chances = law.pmf(tables[tables.min(axis=(1, 2)) >= 0])
    expected = chances[chances <= law.pmf(counts) * (1 + 1e-7)].sum()
    assert fisher_test(counts).p_value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("test", [chisq_test, fisher_test, mcnemar_test, prop_test])
def test_totals_are_not_taken_for_counts(test):
    table = pd.crosstab(cars["am"], cars["vs"], margins=True, margins_name="Total")
    for part in (table, table.iloc[:2], table.iloc[:, :2]):
        with pytest.raises(RpylmError, match="holds its totals"):
            test(part)
    test(pd.DataFrame([[20, 30], [25, 10]], ["some", "all"], ["some", "all"]))


@pytest.mark.parametrize("test", [chisq_test, fisher_test, mcnemar_test, prop_test])
@pytest.mark.parametrize("counts", [[[1, 2], [3]], np.ones((2, 2, 2))])
def test_counts_of_another_shape_are_refused(test, counts):
    with pytest.raises(RpylmError, match="rows of one length"):
        test(counts)


def test_a_table_too_large_to_enumerate_is_refused(monkeypatch):
    monkeypatch.setattr("rpylm.inference.classical.fisher._MOST_STEPS", 1000)
    with pytest.raises(RpylmError, match="chisq_test"):
        fisher_test(np.full((4, 4), 30))


def test_matched_classes_go_by_label():
    table = pd.DataFrame([[40, 15], [5, 30]], ["no", "yes"], ["no", "yes"])
    assert mcnemar_test(table[["yes", "no"]]).p_value == mcnemar_test(table).p_value


@pytest.mark.parametrize("wanted", ["groups", "n", "between_var", "within_var", "sig_level"])
def test_each_figure_is_found_from_its_power(wanted):
    figures = {"groups": 4, "n": 7, "between_var": 1.5, "within_var": 5, "sig_level": 0.02}
    power = power_anova_test(**figures).power
    found = power_anova_test(**{**figures, wanted: None}, power=power)
    assert found[wanted] == pytest.approx(figures[wanted])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: contrast(feeds, {"a": [1, -1]}), "a coefficient for each"),
        (lambda: contrast(feeds, {"a": [[1, -1], [0]]}), "one length"),
        (lambda: contrast(feeds, {"a": [0] * 6}), "not all zero"),
        (lambda: contrast(feeds, "poly", ref=1), "ref"),
        (lambda: contrast(feeds, "trt.vs.ctrl", ref=6), "position from 0"),
        (lambda: contrast(feeds.pairs()), "differences already"),
        (lambda: contrast(feeds).regrid(), "on the means"),
        (lambda: feeds.pairs(adjust="mvt"), "tukey"),
        (lambda: contrast(weaving), "adjusted means"),
        (lambda: emtrends(weaving, "wool", var="tension"), "numeric covariate"),
        (lambda: summary(weaving, split={"tension": {"a": 2}}), "from 0 to 1"),
        (lambda: summary(weaving, split={"dose": {"a": 0}}), "no term"),
        (lambda: model_tables(aov("mpg ~ wt + factor(am)", cars)), "emmeans"),
        (lambda: model_tables(aov("weight ~ feed", chicks), se=True), "equal replication"),
        (lambda: model_tables(aov("mpg ~ factor(cyl) * factor(gear)", cars)), "empty cells"),
        (
            lambda: model_tables(aov("len ~ supp + Error(factor(dose))", teeth), "means", True),
            "effects",
        ),
        (lambda: model_tables(aov("cbind(mpg, wt) ~ factor(am)", cars)), "several columns"),
        (lambda: emtrends(lm("mpg ~ wt + k", cars.assign(k=1)), "1", var="k"), "constant"),
        (lambda: feeds.pairs(by=3), "by="),
        (lambda: prop_test(5, 4), "successes"),
        (lambda: prop_test([1, 2, 3], [9, 9, 9], alternative="less"), "one group or two"),
        (lambda: fisher_test([[1.5, 2], [3, 4]]), "whole counts"),
        (lambda: mcnemar_test([[1, 2, 3], [4, 5, 6]]), "square"),
        (lambda: power_t_test(n=10), "Exactly one"),
        (lambda: power_t_test(delta=0, power=0.8), "No n gives"),
        (lambda: power_t_test(delta=1, power=80), "between 0 and 1"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(RpylmError, match=message):
        call()
