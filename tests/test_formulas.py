import contextlib
import random

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

from rpylm import *


@pytest.mark.parametrize(
    "right",
    [
        "x * g",
        "0 + g:x",
        "g / z",
        "C(g, Sum) * poly(x, 2)",
        "g * I(z > 0) - g",
        "ordered(g) + bs(x, 4)",
    ],
)
def test_patsy_builds_the_same_matrix_from_the_design_info(sim, right):
    fit = lm(f"y ~ {right}", sim)
    assert_allclose(patsy.build_design_matrices([fit.design_info], sim)[0], model_matrix(fit))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("standardize(x)", "I((x - mean(x)) / (sd(x) * sqrt(59/60)))"),
        ("np.where(x > 0, z, 0)", "ifelse(x > 0, z, 0)"),
        ("I((x > 0) & ~(z > 0))", "I(x > 0 & !(z > 0))"),
        ('g.isin(["a", "b"])', 'I(g %in% c("a", "b"))'),
        ('g.map({"a": 1, "b": 5, "c": 2})', 'I((g == "a") + 5 * (g == "b") + 2 * (g == "c"))'),
        ("C(g, levels=['c', 'b', 'a'])", 'factor(g, levels = c("c", "b", "a"))'),
        ("C(g, Treatment('b'))", "C(g, base = 2)"),
        ("C(g, Helmert)", "C(g, helmert)"),
        ("I(x - x.mean())", "center(x)"),
        ("I(x // 0.5)", "floor(2 * x)"),
        ("splines::ns(x, 3)", "ns(x, df = 3)"),
        ("cbind(x, z)[:, 1]", "cbind(x, z)[, 2]"),
    ],
)
def test_python_and_r_spellings_agree_on_old_and_new_rows(sim, written, meant):
    first, second = lm(f"y ~ {written}", sim), lm(f"y ~ {meant}", sim)
    assert_allclose(coef(first), coef(second))
    assert_allclose(predict(first, sim[5:7]), fitted(second)[5:7])


@pytest.mark.parametrize(
    "right",
    [
        "cr(x, df=4) - 1",
        "cut(x, quantile(x), include.lowest = TRUE)",
        "as.numeric(factor(g))",
        'relevel(g, "c")',
        "scale(log(w)):g",
        "interaction(g, x > 0)",
    ],
)
def test_transforms_remember_their_training_state(sim, right):
    fit = lm(f"y ~ {right}", sim)
    for row in range(3):
        assert_allclose(predict(fit, sim[row : row + 1]), fitted(fit)[row : row + 1])


def test_callers_variables_are_found_in_functions_and_comprehensions(sim):
    x, y = sim["x"].to_numpy(), sim["y"].to_numpy()

    def double(values):
        return 2 * values

    fits = [lm("y ~ poly(double(x), k, raw = TRUE)") for k in (1, 2)]
    assert_allclose(coef(fits[1])[::-1], np.polyfit(2 * x, y, 2))
    assert_allclose(predict(fits[0], {"x": x[:2]}), fitted(fits[0])[:2])


def test_a_function_of_the_callers_own_wins_over_rs(sim):
    def scale(values):
        return values / 10

    fit = lm("y ~ scale(x)", sim)
    assert_allclose(coef(fit).iloc[1], 10 * coef(lm("y ~ x", sim)).iloc[1])
    assert_allclose(predict(fit, sim[:2]), fitted(fit)[:2])


def test_a_subtracted_variable_costs_rows_but_is_not_needed_to_predict():
    fit = lm("Temp ~ . - Ozone - Solar.R", data("airquality"))
    assert nobs(fit) == 111
    assert len(predict(fit, {"Wind": 5, "Month": 6, "Day": 1})) == 1


def test_rows_are_chosen_by_position_from_zero(sim):
    train = np.arange(0, 60, 2)
    expected = coef(lm("y ~ x", sim.iloc[train])).to_numpy()
    test, first = train + 1, 0  # noqa: F841
    for fit in (lm("y ~ x", sim, train), lm("y ~ x", sim, "-test"), lm("y[train] ~ x[-test]", sim)):
        assert_allclose(coef(fit), expected)
    assert fitted(lm("y ~ x", sim, subset="-first")).index[0] == 1
    for ambiguous in (-train, ~train):
        with pytest.raises(RpylmError, match='subset="-test"'):
            lm("y ~ x", sim, subset=ambiguous)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x +* z", r"found '\*'.*\n    y ~ x \+\* z\n {11}\^"),
        ("y ~ log(x", "expected '\\)', found the end"),
        ("y + x", "~"),
        ("y ~ ww", "Did you mean 'w'"),
        ("y ~ sigma", "no column named 'sigma'"),
        ("y ~ lg(x)", "no function named 'lg'"),
        ("y ~ 2 * x", r"I\(2 \* x\)"),
        ("y ~ x + (1 | g)", "random"),
        ("y ~ log(g)", r"log\(g\).*text"),
        ("y ~ I(1/(x - x))", "infinite"),
        ("g ~ x", "response g is not numeric"),
        ("~ x", "needs a response"),
        ("y ~ c(1, 2)", "Lengths differ"),
        ("y[1:5] ~ x[1:5]", "from 1"),
        ("y ~ I(x * NA)", "No rows are left"),
        ("y ~ I(cbind(x, z) > 0)", "not a matrix"),
        ("y ~ offset(2 * cbind(x, z))", "not a matrix"),
        ("y ~ poly(x, 70)", "distinct"),
    ],
)
def test_bad_formulas_name_their_cause(sim, text, message):
    with pytest.raises(RpylmError, match=message):
        lm(text, sim)


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
def test_any_string_gives_a_fit_or_our_own_error(sim):
    pieces = """x z g w y . + + - * : / ^ ** %in% ( ( ) ) [ ] , = ~ 0 1 2 1e999 NA NULL TRUE
        "a" ` ' $ ! & | < ==
        I( log( poly( C( cut( ns( factor( offset( cbind( c( scale( Q( np. é \\ { }""".split()  # noqa: SIM905
    chance, fitted_count = random.Random(1), 0
    for _ in range(6000):
        text = "y ~ " * (chance.random() < 0.9) + " ".join(
            chance.choices(pieces, k=chance.randint(1, 6))
        )
        with contextlib.suppress(RpylmError):
            str(lm(text + ")" * (text.count("(") - text.count(")")), sim).summary())
            fitted_count += 1
    assert fitted_count > 50


def test_two_thousand_terms_work():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 2001))).add_prefix("v")
    fit = lm("v0 ~ " + " + ".join(wide.columns[1:]), wide)
    assert (len(coef(fit)), fit.rank) == (2001, 30)


def test_input_past_a_limit_is_refused():
    wide = pd.DataFrame(np.ones((3, 61))).add_prefix("v")
    with pytest.raises(RpylmError, match="too many terms"):
        lm("v0 ~ .^12", wide)
    with pytest.raises(RpylmError, match="nested"):
        lm("v0 ~ " + "(" * 5000 + "v1" + ")" * 5000, wide)
    ids = pd.DataFrame({"y": np.arange(20_000.0), "id": [f"u{i}" for i in range(20_000)]})
    with pytest.raises(RpylmError, match="id has 20,000 levels"):
        lm("y ~ id", ids)
    with pytest.raises(RpylmError, match="limit of 5,000 columns"):
        lm("y ~ factor(y %% 100):factor(y %/% 200)", ids)
    assert len(coef(lm("y ~ I(y^2) - id", ids))) == 2


def test_column_names_and_values_are_never_run(sim, capsys):
    code = "print('ran')"
    frame = sim.rename(columns={"x": code, "z": "a` + print(1) + `b", "w": "np.pi"}).replace(
        {"a": code}
    )
    fit = update(step(lm("y ~ .", frame), "~ .^2", trace=0, steps=2), ". ~ .")
    assert f"`{code}`" in coef(fit)
    assert_allclose(predict(lm(str(formula(fit)), frame), frame), fitted(fit))
    assert capsys.readouterr().out == ""


def test_a_named_column_keeps_its_place_in_cbind(sim):
    columns = model_matrix("~ 0 + cbind(first = x, z)", sim)
    assert_allclose(columns, sim[["x", "z"]])


def test_an_indexing_object_is_not_numbers(sim):
    with pytest.raises(RpylmError, match="needs numbers"):
        lm("y ~ log(np.c_)", sim)


def test_a_wide_table_is_read_as_its_columns_are_and_is_not_shared():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(3000, 40))).add_prefix("v")
    wide.insert(3, "count", rng.integers(0, 5, len(wide)))
    expected = wide.to_numpy(float, copy=True)[:, 1:]
    fit = lm("v0 ~ . - 1", wide)
    wide.iloc[:, :] = 0
    assert_allclose(model_matrix(fit), expected)
