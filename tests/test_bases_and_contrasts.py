import pickle
import random

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

from rpylm import *

pytestmark = pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")


def random_spline(chance):
    """For x from 1 to 10, with knots that may repeat, and lie on or beyond the boundary."""
    knots = chance.choices([-2, 1, 2.5, 4, 4, 7, 10, 12], k=chance.randint(1, 5))
    arguments = [chance.choice([f"knots = {knots}", f"df = {chance.randint(1, 7)}"])]
    if chance.random() < 0.3:
        arguments.append(f"Boundary.knots = {chance.choice([[3, 8], [12, 0], [4, 10]])}")
    if chance.random() < 0.2:
        arguments.append("intercept = TRUE")
    if chance.random() < 0.5:
        return f"ns(x, {', '.join(arguments)})"
    return f"bs(x, {', '.join(arguments)}, degree = {chance.randint(1, 4)})"


@pytest.mark.parametrize("ties", [0, 60])
def test_a_splines_span_holds_a_line(ties):
    chance = random.Random(ties)
    for _ in range(100):
        x = np.r_[np.linspace(1, 10, 73), np.full(ties, chance.choice([1, 4, 10]))]
        term = random_spline(chance)
        assert_allclose(fitted(lm(f"y ~ {term}", {"x": x, "y": 2 * x})), 2 * x, 1e-6, err_msg=term)


@pytest.mark.parametrize("function", ["bs", "ns"])
@pytest.mark.parametrize("knots", [(5, 10), (5, 12), (1, 5), (12, -3, 5, 0)])
def test_a_knot_outside_the_data_changes_no_prediction(function, knots):
    x = np.arange(1.0, 11)
    frame, new = {"x": x, "y": np.sin(x)}, {"x": [-4, 1, 3.3, 10, 15]}
    fit, plain = (lm(f"y ~ {function}(x, knots = {k})", frame) for k in (knots, 5))
    assert_allclose(predict(fit, new), predict(plain, new))


@pytest.mark.parametrize("term", ["bs(x, knots = c(2, 10, 19))", "ns(x, knots = c(2, 10, 19))"])
def test_a_fold_may_end_before_a_knot(term):
    x = np.linspace(1, 20, 40)
    fit = lm(f"y ~ {term}", pd.DataFrame({"x": x, "y": 2 * x}))
    assert_allclose(cross_validate(fit, folds=np.arange(40) // 10).error, 0, atol=1e-12)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("bs(cbind(wt, hp))", "not a matrix"),
        ("ns(cbind(wt, hp), 2)", "not a matrix"),
        ("bs(wt, df = 6, knots = 3)", "df = 4"),
        ("ns(wt, knots = c(3, NA))", "missing"),
        ("ns(wt, 2, Boundary.knots = 3)", "two distinct"),
        ("C(cyl, c(1, 1, 1))", "constant"),
        ("C(cyl, contr.sum, 3)", "from 1 to 2"),
    ],
)
def test_bad_arguments_are_refused(mtcars, term, message):
    with pytest.raises(RpylmError, match=message):
        lm(f"mpg ~ {term}", mtcars)


def test_too_few_degrees_of_freedom_are_raised_with_a_warning(mtcars):
    with pytest.warns(RpylmWarning, match="so it has 3"):
        assert lm("mpg ~ bs(wt, df = 2)", mtcars).rank == 4


def test_a_narrow_matrix_in_contrasts_is_not_padded():
    trend = {"tension": pd.DataFrame({"lin": [-1, 0, 1]})}
    fit = lm("breaks ~ tension", data("warpbreaks"), contrasts=trend)
    for twin in (fit, pickle.loads(pickle.dumps(fit))):
        assert list(coef(twin).index) == ["(Intercept)", "tensionlin"]
        assert_allclose(anova(twin)["F value"].iloc[0], 13.92947, 1e-6)


def test_a_labelled_contrast_is_read_by_label():
    warp, trend = data("warpbreaks"), pd.DataFrame({"lin": [1, -1, 0]}, index=["H", "L", "M"])
    assert_allclose(
        coef(lm("breaks ~ tension", warp, contrasts={"tension": trend})).iloc[1], -7.3611111
    )
    with pytest.raises(RpylmError, match="labelled"):
        lm("breaks ~ tension", warp, contrasts={"tension": trend.rename(str.lower)})


def test_a_contrast_matrix_of_patsys_is_not_padded(mtcars):
    text = "C(cyl, patsy.ContrastMatrix([[1], [2], [-4]], ['a']))"
    assert_allclose(model_matrix(lm(f"mpg ~ {text}", mtcars)), patsy.dmatrix(text, mtcars))


def test_predicting_the_training_rows_gives_the_fitted_values(sim):
    frame, chance = sim.assign(x=1 + 9 * sim.x.rank(pct=True)), random.Random(2)
    terms = [
        *("g", "z", "poly(z, deg = 2)", "scale(w, ddof = 1)", "round(z, 1)", "cr(w, df = 3)"),
        *("I(z - mean(z, 0.1))", "I(w / max(w, x))", "I(-1 < z < 1)", "I(3 * x // 2)"),
        *("cut(w, quantile(w, type = 6), include.lowest = TRUE)", "cut(z, 3)", "pmax(z, 0)"),
        *("C(g, contr.poly, 1)", "C(g, c(1, 2, 4))", 'relevel(g, "b")', 'I(g + "_" + g)'),
        *("as.numeric(interaction(g, z > 0, drop = TRUE))", "as.numeric(as.factor(g))"),
        *("factor(ifelse(z > 1, NA, g), exclude = NULL)", "np.c_[z, w]", 'I(g not in ("a",))'),
    ]
    for _ in range(100):
        first, second = chance.sample(terms, 2)
        right = f"{random_spline(chance)} + {first} {chance.choice('+:*')} {second}"
        fit = lm(f"y ~ {right}", frame)
        for rows in (slice(None), [chance.randrange(60)], chance.sample(range(60), 5)):
            got = predict(fit, frame.iloc[rows])
            assert_allclose(got, fitted(fit).iloc[rows], atol=1e-6, err_msg=right)
