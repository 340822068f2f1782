"""Sandwich covariances against their definitions, and the tables that take them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.errors import RpylmError

seeds = pytest.mark.parametrize("seed", range(4))


def panel(seed=0, rows=80):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "z", "y"])
    return frame.set_axis([f"r{i}" for i in range(rows)]).assign(
        firm=random.choice(list("abcdefghi"), rows),
        year=random.integers(0, 30, rows),
        w=random.uniform(0.5, 3, rows),
        count=random.poisson(3, rows),
    )


@seeds
@pytest.mark.parametrize("cluster", ["firm", "year"])
def test_clustered_hc3_is_the_jackknife(seed, cluster):
    frame = panel(seed)
    fit = lm("y ~ x + z", frame)
    parts = [lm("y ~ x + z", frame[frame[cluster] != k]) for k in frame[cluster].unique()]
    moves = np.array([coef(part) - coef(fit) for part in parts])
    assert_allclose(vcovCL(fit, cluster, "HC3"), moves.T @ moves)


@pytest.mark.parametrize("kind", ["HC1", "HC2", "HC3"])
def test_clusters_of_one_row_give_whites_covariance(kind):
    fit = glm("count ~ x + z", poisson, panel(), weights="w")
    assert_allclose(vcovCL(fit, type=kind), vcovHC(fit, kind))


@seeds
@pytest.mark.parametrize("lag", [0, 3, 4.5, 80])
def test_newey_west_is_the_tapered_sum(seed, lag):
    fit = lm("y ~ x + z", panel(seed))
    design = np.asarray(model_matrix(fit))
    pulls = np.linalg.pinv(design) * residuals(fit).to_numpy()
    taper = np.maximum(1 - abs(np.subtract.outer(range(80), range(80))) / (lag + 1), 0)
    assert_allclose(NeweyWest(fit, lag, prewhite=False), pulls @ taper @ pulls.T)


def test_every_way_to_give_clusters_agrees_when_rows_are_missing():
    frame = panel()
    frame.loc[["r3", "r9"], ["x", "firm"]] = np.nan
    frame["firm id"] = frame["firm"]
    fit = lm("y ~ x", frame, subset="year > 2")
    kept = frame.dropna().query("year > 2")
    clean, firm = lm("y ~ x", kept), frame["firm"]
    spare_level = firm.astype(pd.CategoricalDtype(list("abcdefghij")))
    names = ["firm", "firm id", "~ firm", "~ factor(firm)", ["firm"]]
    values = [firm, firm[::-1], firm.to_numpy(), list(firm), kept["firm"].to_numpy(), spare_level]
    for cluster in [*names, *values]:
        assert_allclose(vcovCL(fit, cluster), vcovCL(clean, "firm"))
    assert_allclose(vcovCL(fit, "~ g", env={"g": firm[::-1]}), vcovCL(clean, "firm"))
    both = frame[["firm", "year"]]
    for cluster in [["firm", "year"], both, both.to_numpy(), dict(both), [firm, frame["year"]]]:
        assert_allclose(vcovCL(fit, cluster), vcovCL(clean, "~ firm + year"))


def test_a_cluster_may_be_a_variable_of_the_caller():
    frame = panel()
    x, y, group = frame["x"], frame["y"], frame["firm"].to_numpy()  # noqa: F841
    errors = coeftest(lm("y ~ x"), vcov=vcovCL, cluster="~ group")["Std. Error"]
    assert_allclose(errors**2, np.diag(vcovCL(lm("y ~ x", frame), "firm")))


def test_order_by_restores_the_order_of_time():
    frame = panel().assign(day=pd.date_range("2020-01-01", periods=80))
    shuffled = lm("y ~ x", frame.sample(frac=1, random_state=1))
    for order in ["day", "~ day", frame["day"]]:
        assert_allclose(NeweyWest(shuffled, order_by=order), NeweyWest(lm("y ~ x", frame)))


def test_rows_of_no_weight_count_for_nothing():
    frame = panel().assign(w=lambda d: d["w"] * (d["firm"] != "a"))
    whole, part = (glm("count ~ x", poisson, d, weights="w") for d in (frame, frame.query("w > 0")))
    for kind in ["HC1", "HC2"]:
        assert_allclose(vcovCL(whole, "firm", kind), vcovCL(part, "firm", kind))
    assert_allclose(NeweyWest(whole, adjust=True), NeweyWest(part, adjust=True))
    assert_allclose(anova(whole, test="Rao")["Rao"], anova(part, test="Rao")["Rao"])


def test_hc2_with_a_coefficient_for_each_cluster_is_that_of_the_demeaned_data():
    frame = panel()
    within = frame[["x", "y"]] - frame.groupby("firm")[["x", "y"]].transform("mean")
    expected = vcovCL(lm("y ~ 0 + x", within), frame["firm"], "HC2").loc["x", "x"]
    assert_allclose(vcovCL(lm("y ~ x + firm", frame), "firm", "HC2").loc["x", "x"], expected)


def test_a_negative_variance_is_reported_and_fix_removes_it():
    fit = lm("mpg ~ wt", data("mtcars"))
    with pytest.warns(match="negative variance"):
        assert coeftest(fit, vcov=-np.eye(2))["Std. Error"].isna().all()
    fit = lm("mpg ~ wt + hp + qsec", data("mtcars"))
    assert np.linalg.eigvalsh(vcovCL(fit, "~ am + vs")).min() < -1e-8
    assert np.linalg.eigvalsh(vcovCL(fit, "~ am + vs", fix=True)).min() > -1e-10


def test_keywords_reach_the_covariance_function():
    fit = lm("y ~ x + z", panel())
    expected = coeftest(fit, vcov=NeweyWest(fit, lag=7))["t value"]
    assert_allclose(coeftest(fit, vcov=NeweyWest, lag=7)["t value"], expected)
    test = linearHypothesis(fit, "x = 0", vcov=NeweyWest, lag=7)
    assert_allclose(test["F"][2], expected["x"] ** 2)


def test_the_usual_covariance_gives_the_usual_partial_tests():
    fit = lm("y ~ x * firm + z", panel())
    for kind in (2, 3):
        assert_allclose(Anova(fit, kind, vcov=vcov)["F"], Anova(fit, kind)["F value"])


def test_a_model_table_shows_the_errors_given_and_their_stars():
    fit = lm("mpg ~ wt + I(2 * wt) + hp", data("mtcars"))
    errors = coeftest(fit, vcov=vcovHC)["Std. Error"]
    expected = str(model_table(fit, vcov=vcovHC))
    assert f"({errors['wt']:.3f})" in expected
    assert "-0.032** " in expected
    assert "-0.032   " in str(model_table(fit, se=errors * 10))
    padded = errors.reindex(coef(fit).index).to_numpy()
    for se in [errors, [errors[::-1]], dict(errors), list(errors), [padded], lambda fit: errors]:
        assert str(model_table(fit, se=se)) == expected
    pair = str(model_table(fit, fit, vcov=[None, vcovHC(fit)]))
    assert pair == str(model_table(fit, fit, se=[None, errors]))
    assert "(1.599)" in pair


@seeds
def test_rao_for_independence_is_pearsons_statistic(seed):
    counts = np.random.default_rng(seed).poisson(20, (3, 4))
    frame = pd.DataFrame({"n": counts.ravel(), "a": np.repeat(list("abc"), 4), "b": [*"wxyz"] * 3})
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    table = add1(glm("n ~ a + b", poisson, frame), "~ a * b", test="Rao")
    assert_allclose(table["Rao score"]["a:b"], ((counts - expected) ** 2 / expected).sum(), 1e-3)


@pytest.mark.parametrize("base", ["z", "0 + z", "z + offset(log(w))"])
def test_every_table_gives_the_same_rao_score(base):
    small, large = (glm(f"count ~ {base}{more}", poisson, panel()) for more in ("", " + x"))
    expected = anova(small, large, test="Rao")["Rao"][2]
    assert_allclose(anova(large, test="Rao")["Rao"]["x"], expected)
    assert_allclose(drop1(large, test="Rao")["Rao score"]["x"], expected)
    assert_allclose(add1(small, "x", test="Rao")["Rao score"]["x"], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: vcovCL(fit, np.ones(80)), "one group"),
        (lambda fit: vcovCL(fit, [1, 2, 3]), "each of the data's 80 rows"),
        (lambda fit: vcovCL(fit, [None, *range(79)]), "missing in 1"),
        (lambda fit: vcovCL(fit, "frim"), "frim"),
        (lambda fit: vcovCL(fit, "y ~ firm"), "one-sided"),
        (lambda fit: vcovCL(fit, "~ 1"), "no variable"),
        (lambda fit: vcovCL(update(fit, "~ firm", weights="w"), "firm", "HC3"), "Use HC1"),
        (lambda fit: NeweyWest(fit, lag=-1), "lag must"),
        (lambda fit: NeweyWest(fit, prewhite=30), "too few"),
        (lambda fit: NeweyWest(fit, order_by="~ firm + year"), "one variable"),
        (lambda fit: coeftest(fit, cluster="firm"), "cluster= can't be used"),
        (lambda fit: Anova(update(fit, "~ firm"), vcov=lambda f: vcovCL(f, "x > 0")), "singular"),
        (lambda fit: Anova(update(fit, "~ . + I(2 * x)"), white_adjust=True), "aliased"),
        (lambda fit: Anova(glm("count ~ x", poisson, panel()), white_adjust=True), "Wald"),
        (lambda fit: model_table(fit, fit, se=[None]), "each of the 2"),
        (lambda fit: model_table(fit, se=vcovHC), "use vcov="),
        (lambda fit: model_table(fit, se={"x": 1.0}), "a standard error for each"),
        (lambda fit: model_table(fit, se=[1, 1, 1], vcov=vcovHC), "not both"),
        (lambda fit: drop1(fit, test="Rao"), "glm"),
        (lambda fit: anova(fit, gam("y ~ s(x, 4) + z", data=panel()), test="Rao"), "smooth"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(RpylmError, match=message):
        call(lm("y ~ x + z", panel()))
