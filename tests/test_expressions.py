"""Each spelling in a formula means what it does in the language that it comes from."""

import pickle
import random

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rpylm import *
from rpylm.formula.language.parser import parse_expression

cars = data("mtcars").assign(
    a=lambda d: d.am.map({0: "auto", 1: "manual"}), b=lambda d: d.vs.astype(str)
)


def column(text, frame=cars):
    return model_matrix(f"~ 0 + {text}", frame).iloc[:, -1].to_numpy()


def random_number(chance, depth):
    if not depth:
        return chance.choice(["gear", "carb", "cyl", "2", "0.5", "1_0", "0x3"])
    left, right = (random_number(chance, depth - 1) for _ in range(2))
    divisor = chance.choice(["2", "4", "-8"])
    return chance.choice(
        [
            f"{left} {chance.choice('+-*')} {right}",
            f"{left} {chance.choice('+-*')} {right}",
            f"{left} {chance.choice(['/', '//', '%'])} {divisor}",
            f"{chance.choice('+-')}{left}",
            f"({left}) ** 2",
            f"({random_condition(chance, depth - 1)})",
        ]
    )


def random_condition(chance, depth):
    a, b, c = (random_number(chance, depth) for _ in range(3))
    first, second = chance.choices(["<", "<=", ">", ">=", "==", "!="], k=2)
    choices = [
        f"{a} {first} {b}",
        f"{a} {first} {b} {second} {c}",
        f"{a} {chance.choice(['in', 'not in'])} {chance.choice(['(4,)', '[2, 3, 8]', '(1, 6)'])}",
    ]
    if depth:
        p, q = (random_condition(chance, depth - 1) for _ in range(2))
        choices += [f"{p} and {q}", f"{p} or {q}", f"not {p}", f"not {p} or {q} and not {p}"]
    return chance.choice(choices)


def test_random_python_expressions_give_what_python_gives():
    chance, frame = random.Random(1), cars[["gear", "carb", "cyl"]].drop_duplicates()
    for _ in range(300):
        text = random_condition(chance, 2) if chance.random() < 0.5 else random_number(chance, 3)
        expected = [eval(text, row) for row in frame.to_dict("records")]
        label = parse_expression(text).text
        assert parse_expression(label).text == label
        for written in (text, label):
            assert_array_equal(column(f"I(0 * cyl + ({written}))", frame), expected, written)


def test_a_chain_of_comparisons_means_and():
    assert nobs(lm("mpg ~ hp", cars, subset="2 < wt < 3")) == 8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I(10 * gear // 4)", 10 * cars.gear // 4),
        ("I(10 * gear %/% 4)", 10 * (cars.gear // 4)),
        ("I(~(wt > 3) * 2)", ~(cars.wt > 3) * 2),
        ("I(2 * cbind(wt, hp) @ c(1, 3))", 2 * (cars.wt + 3 * cars.hp)),
        ("I(wt * (0 or 3))", cars.wt * 3),
        ('I(a not in ("auto",))', cars.am),
        ("I(2 < wt < 3.5 != qsec)", cars.wt.between(2, 3.5)),
        (f"I(wt / 7 >= {2.62 / 7})", cars.wt >= 2.62),
        ("np.c_[wt, hp]", cars.hp),
        ("I(a.str[:2] == 'ma')", cars.am),
        ("I(a.str[::-1].str[0] == '\\x6c')", cars.am),
        ("cbind(wt, hp, qsec)[:, :-1]", cars.hp),
        ("cbind(wt, hp, qsec, am)[:, ::2]", cars.qsec),
        ("cbind(wt, hp, qsec, am)[:, 0:1 + 1]", cars.hp),
        ("cbind(wt, hp, qsec, am)[, 1:2 + 1]", cars.qsec),
        ("I(hp / max(hp, disp))", cars.hp / 472),
        ("I(wt - mean(wt, 0.1))", cars.wt - 3.15269231),
    ],
)
def test_a_term_and_its_label_have_the_right_value(text, expected):
    assert_allclose(column(text), expected, atol=1e-8)
    assert_allclose(column(parse_expression(text).text), expected, atol=1e-8)


def test_labels_keep_their_meaning_through_update_and_storage():
    fit = lm("mpg ~ I(10 * gear // 4) + I(not 2 < wt < 3.5) + I(~(hp > 99) * qsec)", cars)
    for twin in (update(fit, ". ~ ."), pickle.loads(pickle.dumps(fit))):
        assert_allclose(predict(twin, cars), fitted(fit))
    assert str(formula(update(lm("mpg > 20 ~ wt", cars), ". + 1 ~ ."))) == "(mpg > 20) + 1 ~ wt"


@pytest.mark.parametrize("text", [r'"\u00e9\t\101\\"', r"r'\d+\.'", r'"\N{EM DASH}\r"', '"é\\""'])
def test_strings_are_read_as_python_reads_them(text):
    assert parse_expression(parse_expression(text).text).value == eval(text)


def test_an_unknown_escape_keeps_its_backslash():
    assert_array_equal(column(r'b.str.contains("\d")'), np.ones(32))


def test_a_long_integer_stays_exact():
    for number in (2**53 + 1, 1234567890123456789):
        assert parse_expression(parse_expression(str(number)).text).value == number


def test_round_chooses_the_nearer_double():
    assert column("round(v, 1)", {"v": [0.15, 0.25, 0.35, 0.65]}).tolist() == [0.1, 0.2, 0.3, 0.7]


def test_columns_may_be_named_like_functions_and_operators():
    frame = cars.rename(columns={"wt": "c", "hp": "not", "qsec": "or"})
    assert nobs(lm("mpg ~ or + log(not)", frame, subset="c > 3")) == 20


@pytest.mark.parametrize(
    "text", ["scale(wt, ddof=1)", "scale(wt, rescale=False)", "scale(wt, False, ddof=2)"]
)
def test_scale_takes_patsys_arguments(text):
    assert_allclose(column(text), patsy.dmatrix(text, cars)[:, 1])


def test_text_is_joined_by_plus():
    frame = cars.assign(b=cars.b.where(cars.hp > 60))
    joined = lm("mpg ~ g", frame.assign(g=frame.a + "_" + frame.b))
    fit = lm("mpg ~ C(a + '_' + b)", frame)
    assert_allclose(coef(fit), coef(joined))
    assert_allclose(predict(fit, frame[:1]), fitted(joined)[:1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sqrt(wt, hp)", "too many arguments"),
        ("cumsum(wt, 0)", "too many arguments"),
        ("as.factor(cyl, c(8, 6, 4))", "too many arguments"),
        ("log(wt, bass = 2)", "no argument 'bass'"),
        ("log(base = 2)", "x is missing"),
        ("factor(cyl, l = 1)", "levels or labels"),
        ("I(wt - sd(wt, hp))", "na.rm must be TRUE or FALSE"),
        ("I(wt - var(wt, TRUE))", "na.rm = by name"),
        ("I(wt - max(wt, na = TRUE))", "no argument 'na'"),
        ("round(wt, gear)", "digits must be one whole number"),
        ("poly(wt, 2, degree = 3)", "one degree"),
        ("seq(1, 32, 1, 32)", "at most three"),
        ("relevel(gear, 3)", "quote the level"),
        ("relevel(ordered(gear), 2)", "ordered = FALSE"),
        ("C(cyl, contr.sum, base = 2)", "only with contr.treatment"),
        ("C(cyl, levels=[4, 6])", "leaves out '8'"),
        ("I(gear in range(3, 5))", "R and Python differ"),
        ("I(carb or gear)", "takes conditions"),
        ("I(~carb)", "takes conditions"),
        ("wt * hp // 2", "inside I"),
        ("wt[1:length(wt)]", "from 1"),
        ("cbind(wt, hp)[am == 1, 1:2]", "from 1"),
        ("I(1:1e12)", "10 million"),
        ("seq(1, 2, length.out = 1e12)", "10 million"),
        ("rep(wt, 1e12)", "10 million"),
        ("C(cyl, contr.sum(1e12))", "number of levels"),
    ],
)
def test_what_cannot_be_used_is_refused(text, message):
    with pytest.raises(RpylmError, match=message):
        lm(f"mpg ~ {text}", cars)


def test_an_object_without_an_end_is_indexed_and_never_read_through():
    class Endless:
        def __len__(self):
            return 0

        def __getitem__(self, key):
            return 2.0

    endless = Endless()  # noqa: F841
    assert_allclose(model_matrix("~ 0 + I(wt * endless[3])", cars), 2 * pd.DataFrame(cars.wt))
