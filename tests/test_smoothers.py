"""Each smoother against its textbook definition, on seeded data with ties and weights."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

cars, Wage = data("cars"), data("Wage")


def wavy(seed, rows=60, decimals=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(0, 6, (rows, 3)).round(decimals), columns=list("xzu"))
    noise = random.normal(0, 0.3, rows)
    return frame.assign(y=np.sin(frame.x) + frame.z / 3 + noise, w=random.uniform(0.5, 2, rows))


def smoother_matrix(fit, frame):
    return np.array([fitted(update(fit, data=frame.assign(y=y))) for y in np.eye(len(frame))]).T


@pytest.mark.parametrize("seed", range(4))
def test_a_splines_df_and_leverages_are_those_of_its_matrix(seed):
    frame = wavy(seed)
    fit = smooth_spline("y ~ x", frame, "w", spar=0.5, cv=True)
    matrix = smoother_matrix(fit, frame)
    assert_allclose(fit.df, np.trace(matrix))
    assert_allclose(fit.lev, pd.Series(matrix.diagonal()).groupby(frame.x).sum())
    errors = residuals(fit) / (1 - matrix.diagonal())
    assert_allclose(fit.cv_crit, np.average(errors**2, weights=frame.w))


def test_a_splines_derivatives_and_its_straight_ends():
    fit, x = smooth_spline("y ~ x", wavy(0), df=6), np.array([-2, 1.03, 4.44, 9])
    for deriv in (1, 2):
        above, below = (predict(fit, x + step, deriv - 1).y for step in (1e-5, -1e-5))
        assert_allclose(predict(fit, x, deriv).y, (above - below) / 2e-5, atol=1e-5)


def test_a_df_is_reached_on_skewed_values():
    assert smooth_spline("medv ~ crim", data("Boston"), df=5).df == pytest.approx(5, abs=0.01)


def test_vectors_are_lined_up_by_label_and_lose_their_gaps():
    air = data("airquality")
    fit = smooth_spline(air["Temp"], air["Ozone"][::-1], df=4)
    assert_allclose(fitted(fit), fitted(smooth_spline("Ozone ~ Temp", air, df=4)))
    assert_allclose(predict(fit, {"anything": [70]}).y, predict(fit, 70).y)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("bandwidth", [0.05, 0.7, 30])
def test_ksmooth_is_a_weighted_mean(seed, bandwidth):
    frame = wavy(seed, 300, decimals=seed + 1)
    curve = ksmooth(frame.x, frame.y, "normal", bandwidth, range_x=[-1, 7])
    distances = (frame.x.to_numpy() - curve.x[:, None]) / (0.3706506 * bandwidth)
    weights = np.exp(-(distances**2) / 2) * (abs(distances) <= 4)
    with np.errstate(invalid="ignore"):
        assert_allclose(curve.y, weights @ frame.y / weights.sum(axis=1), atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_lowess_is_a_weighted_line_at_each_point(seed):
    frame = wavy(seed, decimals=3).sort_values("x")
    right = []
    for at in frame.x:
        distances = abs(frame.x - at) / np.sort(abs(frame.x - at))[29]
        weights = np.maximum(1 - distances**3, 0) ** 3
        right.append(np.polyfit(frame.x - at, frame.y, 1, w=np.sqrt(weights))[1])
    assert_allclose(lowess(frame.x, frame.y, f=0.5, iter=0, delta=0).y, right, atol=1e-7)


@pytest.mark.parametrize("right", ["x", "x + z", "x + z + u"])
def test_loess_has_the_exact_statistics_of_its_matrix(right):
    frame = wavy(1, 40)
    fit = loess(f"y ~ {right}", frame, "w", degree=1)
    matrix = smoother_matrix(fit, frame)
    rest = (np.eye(40) - matrix) @ (np.eye(40) - matrix).T
    expected = [np.trace(matrix), np.trace(rest), np.trace(rest @ rest)]
    assert_allclose([fit.trace_hat, fit.one_delta, fit.two_delta], expected)
    assert_allclose(predict(fit, se=True).se_fit, fit.s * np.sqrt(matrix**2 @ (1 / frame.w)))
    line = frame.assign(y=frame.eval(right))
    assert_allclose(fitted(update(fit, data=line)), line.y, atol=1e-12)


def test_loess_is_cross_validated_beyond_the_range_of_its_training_rows():
    line = pd.DataFrame({"x": np.arange(40.0), "y": 2 * np.arange(40.0)})
    fit = loess("y ~ x", line)
    assert np.isnan(predict(fit, 50)).all()
    assert_allclose(cross_validate(fit, folds=np.arange(40) // 10)["error"], 0, atol=1e-12)


def test_bases_alone_are_those_of_a_formula():
    for call in ("bs(age, 6)", "ns(age, knots=[30, 50])", "poly(age, 3)", "poly(age, 2, raw=True)"):
        alone = eval(call, globals(), {"age": Wage["age"]})
        assert_allclose(alone, model_matrix(f"~ 0 + {call}", Wage))
    basis = ns(Wage["age"], 4)
    assert_allclose(ns(Wage["age"][:5], **basis.attrs), basis[:5])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("smooth_spline('mpg ~ cyl', data('mtcars'))", "four distinct.*cyl"),
        ("smooth_spline(cars.speed, cars.dist, df=40)", "speed.*up to 19"),
        ("smooth_spline(cars.speed, cars.dist, df=4, spar=1)", "df= or spar="),
        ("smooth_spline('wage ~ age + year', Wage)", "one predictor"),
        ("loess('dist ~ speed', cars, span=0.05)", "speed.*Raise span"),
        ("loess('wage ~ year', Wage, span=0.1)", "year.*Raise span"),
        ("loess('wage ~ age + education', Wage)", "education is a factor"),
        ("loess('mpg ~ .', data('mtcars'))", "three predictors"),
        ("anova(loess('dist ~ speed', cars))", "two or more"),
        ("ksmooth(cars, bandwidth=0)", "bandwidth"),
        ("lowess(cars.speed.to_numpy(), [1, 2])", "50 values"),
    ],
)
def test_mistakes_are_named_with_a_remedy(call, words):
    with pytest.raises(RpylmError, match=words):
        eval(call)


@pytest.mark.parametrize(
    "call",
    [
        "smooth_spline(d.x, d.y, cv=True, all_knots=False)",
        "predict(loess('y ~ x + z', d), se=True)",
        "ksmooth(d.x, d.y, 'normal', 3)",
        "lowess(d.x, d.y)",
        "summary(gam('y ~ s(x, 4) + lo(z)', d))",
        "summary(gam('y ~ s(x) + s(z)', d))",
    ],
)
def test_memory_grows_with_the_rows_and_not_their_square(call):
    names = globals() | {"d": wavy(0, 300)}
    eval(call, names)  # so that imports aren't counted
    names["d"] = wavy(0, 8000, decimals=6)
    tracemalloc.start()
    eval(call, names)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8000**2 / 20
