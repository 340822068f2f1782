"""`emmeans` and its pairs: against predictions and other tests, and on bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rpylm import *

cars = data("mtcars")


def unbalanced(seed):
    random = np.random.default_rng(seed)
    columns = {"a": random.choice(list("pqrs"), 120), "b": random.choice(list("uv"), 120)}
    return pd.DataFrame(columns).assign(x=random.uniform(1, 9, 120), y=random.gamma(4, size=120))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("coding", ["contr.treatment", "contr.sum", "contr.poly"])
def test_means_average_the_predictions_under_any_coding(seed, coding):
    frame = unbalanced(seed)
    fit = lm("y ~ a + b * log(x) + poly(x, 2)", frame, contrasts={"a": coding})
    grid = frame[["a", "b"]].drop_duplicates().assign(x=frame["x"].mean())
    expected = predict(fit, grid).groupby(grid["a"]).mean()
    np.testing.assert_allclose(emmeans(fit, "a")["emmean"], expected)


@pytest.mark.parametrize("seed", range(6))
def test_pairs_of_one_factor_are_tukeys(seed):
    fit = aov("y ~ a", unbalanced(seed))
    ours, tukey = tidy(emmeans(fit, "a").pairs(reverse=True), conf_int=True), tidy(TukeyHSD(fit))
    names = ["estimate", "conf.low", "conf.high", "adj.p.value"]
    np.testing.assert_allclose(*(t.sort_values("estimate")[names] for t in (ours, tukey)), 1e-6)


def test_a_difference_can_be_estimated_where_its_means_cannot():
    frame = unbalanced(0).assign(twice=lambda d: 2 * d["x"])
    means = emmeans(lm("y ~ a + x + twice", frame), "a", at={"x": 1})
    assert means["emmean"].isna().all() and "nonEst" in repr(means)
    expected = emmeans(lm("y ~ a + x", frame), "a").pairs()
    np.testing.assert_allclose(means.pairs()["p.value"], expected["p.value"])


def test_subjects_are_averaged_within_their_own_group():
    frame = unbalanced(1).assign(subject=lambda d: d["a"] + d["b"])
    expected = frame.groupby(["a", "b"])["y"].mean().groupby("a").mean()
    np.testing.assert_allclose(emmeans(lm("y ~ a + subject", frame), "a")["emmean"], expected)


def test_stored_fits_and_variables_outside_the_data_serve():
    frame = unbalanced(2)
    fit = lm("y ~ a + log(x)", frame)
    expected = repr(emmeans(fit, "a"))
    assert repr(emmeans(pickle.loads(pickle.dumps(fit)), "a")) == expected
    assert repr(emmeans(lm("y ~ a + log(x)", env=dict(frame.items())), "a")) == expected
    assert repr(pickle.loads(pickle.dumps(emmeans(fit, "a")))) == expected


def test_it_indexes_and_exports_as_a_table():
    means = emmeans(lm("mpg ~ factor(cyl)", cars), "~ factor(cyl)")
    assert means["cyl"].tolist() == [4, 6, 8] and means.loc[0, "df"] == 29
    assert "26.7" in means.to_markdown()


def test_averaging_over_an_interaction_warns():
    with pytest.warns(UserWarning, match="misleading"):
        emmeans(lm("y ~ a * b", unbalanced(0)), "a")


@pytest.mark.parametrize(
    ("specs", "options", "message"),
    [
        ("gear", {}, "no predictor"),
        ("cyl", {"at": {"hp": 1}}, "no predictor"),
        ("cyl", {"at": {"cyl": 5}}, "but cyl has"),
        ("cyl", {"at": {"wt": "heavy"}}, "numbers for wt"),
        ("~ cyl | wt", {"by": "wt"}, "not both"),
        ("helmert ~ cyl", {}, "pairwise"),
        ("pairwise ~ wt", {}, "two means"),
        ("cyl", {"level": 95}, "between 0 and 1"),
        ("cyl", {"adjust": "dunnettx"}, "adjust must be"),
        ("cyl", {"type": "response"}, "can't undo"),
    ],
)
def test_bad_requests_are_refused(specs, options, message):
    with pytest.raises(RpylmError, match=message):
        emmeans(lm("exp(mpg / 10) ~ factor(cyl) + wt", cars), specs, **options)


@pytest.mark.parametrize("shifted", ["mpg - 3", "1/2 + mpg", "mpg + 2 - 1/4"])
def test_any_shift_inside_a_logarithm_is_undone(shifted):
    fit = lm(f"log({shifted}) ~ factor(am)", cars.iloc[[0, 0, 5, 5]])
    assert emmeans(fit, "am", type="response")["response"].tolist() == pytest.approx([18.1, 21])


@pytest.mark.parametrize("response", ["2 * sqrt(mpg)", "log(mpg) + 1", "I(log(mpg))", "-log(mpg)"])
def test_a_transform_inside_arithmetic_is_not_passed_over(response):
    with pytest.raises(RpylmError, match="can't undo"):
        emmeans(lm(f"{response} ~ factor(am)", cars), "am", type="response")


def test_models_without_one_set_of_coefficients_are_refused():
    with pytest.raises(RpylmError, match="set df"):
        emmeans(gam("mpg ~ am + s(wt, 3)", cars), "am")
    with pytest.raises(RpylmError, match="fit those as a term"):
        emmeans(aov("yield ~ N + Error(block)", data("npk")), "N")


def test_a_factor_may_share_its_name_with_a_column_of_the_table():
    frame = unbalanced(3).rename(columns={"a": "df", "b": "contrast"})
    means = emmeans(lm("y ~ df + contrast", frame), "~ df | contrast")
    assert means["df_"][:4].tolist() == list("pqrs") and means["df"][0] == 115
    assert tidy(means.pairs())["contrast_"][0] == "p - q"


def test_a_shift_is_undone_whichever_side_it_is_written():
    fits = [lm(f"log({y}) ~ factor(cyl)", cars) for y in ("1 + mpg", "mpg + 1")]
    expected = np.expm1(np.log1p(cars["mpg"]).groupby(cars["cyl"]).mean())
    for fit in fits:
        np.testing.assert_allclose(emmeans(fit, "cyl", type="response")["response"], expected)
