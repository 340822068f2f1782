"""Tidy forms and printed tables. broom's own answers are in the `tables` transcript."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.printing.layout import unique_names
from rpylm.printing.table import Table

mtcars = data("mtcars")


@pytest.fixture
def twins():
    """A fit in which `gb` names both a variable and level b of `g`."""
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"g": list("abc") * 10, "gb": rng.normal(size=30)})
    return lm("y ~ g + gb", d.assign(y=3 * d.gb + (d.g == "b") + rng.normal(size=30)))


def test_model_table_shows_both_coefficients_of_one_name(twins):
    assert all(f"{value:.3f}" in str(model_table(twins)) for value in coef(twins))


def test_model_table_keeps_a_level_and_a_variable_on_separate_rows(twins):
    rows, _, _ = model_table(update(twins, "~ g"), update(twins, "~ gb")).report_cells()
    assert rows.count("gb") == 2


def test_other_tables_keep_both_coefficients_of_one_name(twins):
    assert_allclose(tidy(twins)["estimate"], coef(twins))
    assert_allclose(tidy(coeftest(twins, vcov(twins)))["std.error"], twins.estimates().errors)
    assert "dfb.gb.1" in repr(influence_measures(twins))
    assert summary(influence_measures(twins)).shape[1] == 8


def test_aov_prints_a_term_named_residuals():
    printed = repr(aov("mpg ~ Residuals", mtcars.assign(Residuals=mtcars.wt)))
    assert "847.7252" in printed and "278.3219" in printed


def test_unique_names_are_unique():
    assert unique_names(["a", "b", "a", "a"]) == ["a", "b", "a.1", "a.2"]
    assert len(set(unique_names(["a", "a.1", "a", "a.1", "a.2"]))) == 5


def test_augment_replaces_its_own_columns_and_leaves_the_data_alone():
    first = augment(lm("mpg ~ wt", mtcars), mtcars)
    kept, fit = first.copy(), lm("mpg ~ hp", mtcars)
    second = augment(fit, first)
    assert second.columns.equals(first.columns) and first.equals(kept)
    assert_allclose(second[".resid"], residuals(fit))


@pytest.mark.parametrize("response", ["mpg", "log(mpg)", "scale(mpg)", "I(mpg > 20)", "I(mpg/hp)"])
def test_augment_transforms_the_response_of_new_rows(response):
    fit = lm(f"{response} ~ wt", mtcars)
    assert_allclose(augment(fit, newdata=mtcars[:3])[".resid"], residuals(fit)[:3])
    assert ".resid" not in augment(fit, newdata={"wt": [2, 3]})


def test_augment_gives_no_influence_to_a_row_of_zero_weight():
    fit = lm("mpg ~ wt", mtcars, weights=np.arange(32))
    row = augment(fit).iloc[0]
    assert row[".hat"] == row[".cooksd"] == 0 and np.isnan(row[".std.resid"])
    assert_allclose(row[".resid"], row["mpg"] - row[".fitted"])


def test_augment_pads_excluded_rows_of_a_subset():
    air = data("airquality")
    fit = lm("Ozone ~ Wind", air, subset="Month == 5", na_action="exclude")
    assert_allclose(augment(fit, air)[".resid"], residuals(fit))
    assert len(augment(fit, air)) == 31 and len(augment(fit)) == 26


def test_tidy_of_a_hypothesis_with_a_negative_right_side():
    row = tidy(linearHypothesis(lm("mpg ~ wt + hp", mtcars), "hp = -1"))
    assert_allclose(row[["null.value", "estimate", "std.error"]], [[-1, 0.96822705, 0.0090297097]])


def test_tidy_exponentiates_a_table_of_tests():
    fit = glm("am ~ wt", binomial, mtcars)
    table = tidy(coeftest(fit), conf_int=True, exponentiate=True)
    assert_allclose(table[["conf.low", "conf.high"]], np.exp(confint_default(fit)))


def test_long_printouts_are_cut_as_in_r():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(14_300, 2)), columns=["y", "x"])
    closing = " [ reached 'max' / getOption(\"max.print\") -- omitted {} ]"
    assert repr(influence_measures(lm("y ~ x", d))).endswith(closing.format("15 rows"))

    def count_cells(columns):
        return {"n": [str(len(columns["n"]))] * len(columns["n"])}

    lines = repr(Table(range(100_000), {"n": [0] * 100_000}, style=count_cells)).split("\n")
    assert lines[1].split() == ["0", "99999"] and lines[-1] == closing.format("1 row")
