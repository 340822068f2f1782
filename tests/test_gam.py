import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *
from rpylm.probability.sampling import seeded_sample
from rpylm.smoothers.additive.smooth_test import smooth_test

Wage, air = data("Wage"), data("airquality")
KINDS = ["s(x, 4) + s(z, 3)", "s(x, 4) + lo(z)", "s(x) + s(z, bs = 'cr', k = 5)"]


def wavy(seed, rows=150):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 6, (2, rows)).round(1)
    link = np.sin(x) + (z - 3) ** 2 / 9
    columns = {"y": link + random.normal(0, 0.4, rows), "count": random.poisson(np.exp(link))}
    return pd.DataFrame({"x": x, "z": z, "g": random.choice(list("abc"), rows), **columns})


@pytest.mark.parametrize("seed", range(3))
def test_one_term_is_the_smoothing_spline(seed):
    frame = wavy(seed)
    assert_allclose(
        fitted(gam("y ~ s(x, 5)", frame)), fitted(smooth_spline(frame.x, frame.y, df=6)), atol=1e-3
    )


@pytest.mark.parametrize("method", [None, "REML"])
def test_no_smooth_term_is_the_glm(method):
    frame = wavy(0)
    additive = gam("count ~ x + g", poisson, frame, method=method)
    plain = glm("count ~ x + g", poisson, frame)
    assert_allclose(coef(additive), coef(plain), 1e-6)
    assert_allclose([AIC(additive), deviance(additive)], [AIC(plain), deviance(plain)])


@pytest.mark.parametrize("terms", KINDS)
@pytest.mark.parametrize(("response", "family"), [("y", gaussian), ("count", poisson)])
def test_predictions_terms_and_fitted_values_agree(terms, response, family):
    frame = wavy(1)
    fit = gam(f"{response} ~ {terms} + g + offset(z / 9)", family, frame)
    assert_allclose(predict(fit, frame, type="response"), fitted(fit))
    parts = predict(fit, frame, type="terms")
    assert_allclose(parts.sum(axis=1) + parts.attrs["constant"] + frame.z / 9, predict(fit))
    # The likelihood's equations hold for the parts that aren't smoothed.
    assert_allclose(model_matrix(fit).T @ residuals(fit, "response"), 0, atol=1e-3)


@pytest.mark.parametrize("terms", KINDS)
def test_rows_of_zero_weight_are_not_there(terms):
    frame = wavy(2)
    some = gam(f"y ~ {terms}", frame, weights=1.0 * (np.arange(150) >= 40))
    rest = gam(f"y ~ {terms}", frame[40:])
    assert_allclose(fitted(some), predict(rest, frame), 1e-6)
    assert_allclose([AIC(some), nobs(some)], [AIC(rest), 110])


@pytest.mark.parametrize("terms", KINDS)
def test_the_protocol_holds(terms):
    frame, folds, errors = wavy(3), np.arange(150) % 3, np.empty(150)
    fit = update(gam("y ~ g", frame), f". ~ . + {terms}")
    for fold in range(3):
        part, test = gam(formula(fit), frame[folds != fold]), frame[folds == fold]
        errors[folds == fold] = test.y - predict(part, test)
    assert_allclose(cross_validate(fit, folds=folds)["error"], np.mean(errors**2))
    cells = next(line for line in str(model_table(fit)).splitlines() if line.startswith("gb"))
    assert f"{coef(fit)['gb']:.3f}" in cells
    panels = plot(fit).axes
    assert [ax.get_xlabel() for ax in panels] == ["g", "x", "z"]
    effect = predict(fit, type="terms").iloc[:, 1].groupby(frame.x).first()
    assert_allclose(panels[1].lines[0].get_ydata(), effect)
    assert len(panels[1].collections) == 2  # the band and the rug


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_a_constant_response_is_fitted_exactly(method):
    assert_allclose(fitted(gam("y ~ s(x)", wavy(0).assign(y=3.0), method=method)), 3)


def test_knots_are_rs_sample_and_leave_the_stream_alone():
    set_seed(1)
    expected = sample(5000, 2000).tolist()
    set_seed(3, sample_kind="Rounding")
    rounded = sample(100, 5).tolist()
    set_seed(3, sample_kind="Rounding")
    assert seeded_sample(1, 5000, 2000).tolist() == expected
    assert sample(100, 5).tolist() == rounded
    x = np.linspace(0, 6, 2500)
    set_seed(2)
    fit = gam("y ~ s(x)", {"x": x, "y": np.sin(x) + np.cos(1e4 * x) / 5})
    after = runif(1)
    set_seed(2)
    assert after == runif(1) and abs(fitted(fit) - np.sin(x)).max() < 0.03


@pytest.mark.parametrize("df", [1, 1.4, 2.5, 4.9])
def test_the_p_value_of_a_smooth_is_the_tail_of_its_statistic(df):
    whole, part = int(df), df % 1
    root = np.diag([6.0, 5, 4, 3, 2, 1])
    statistic, p_value = smooth_test(np.array([12.0, 0, 0, 0, 0, 0]), root, df, np.inf)
    z = np.random.default_rng(0).normal(size=(6, 400_000))
    draws = (z[:whole] ** 2).sum(axis=0) + part * z[whole] ** 2
    draws += np.sqrt(2 * part * (1 - part)) * z[whole - 1] * z[whole]
    assert statistic == pytest.approx(4) and p_value == pytest.approx((draws > 4).mean(), abs=3e-3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("gam('wage ~ s(age, 4) + s(year)', Wage)", r"s\(age, 4\).*s\(year\).*both"),
        ("gam('wage ~ te(age, year)', Wage)", r"te\(age, year\).*lo\(x, z\)"),
        ("gam('wage ~ s(age, by = education)', Wage)", "by=.*each group"),
        ("gam('wage ~ s(age, year)', Wage)", "one predictor"),
        ("gam('wage ~ s(education, 3)', Wage)", r"s\(education, 3\).*factor"),
        ("gam('wage ~ s(year)', Wage)", r"s\(year\).*k = 7"),
        ("gam('wage ~ s(year, 9)', Wage)", r"s\(year, 9\).*Change df"),
        ("gam('wage ~ lo(age, span = 0.01)', Wage)", r"lo\(age.*Raise span"),
        ("gam('wage ~ s(age, 4):education', Wage)", "by itself"),
        ("gam('wage ~ log(s(age, 4))', Wage)", "by itself"),
        ("gam('wage ~ s(age, 4)', Wage, method='REML')", "method="),
        ("gam('Ozone ~ s(Temp) + s(Wind)', air[:16])", "Lower k"),
        ("lm('wage ~ s(age, 4)', Wage)", r"gam\(\)"),
        ("add1(lm('wage ~ year', Wage), '~ . + lo(age)')", r"gam\(\)"),
        ("vif(gam('wage ~ s(age) + year', Wage))", "penalised"),
    ],
)
def test_mistakes_are_named_with_a_remedy(call, words):
    with pytest.raises(RpylmError, match=words):
        eval(call)
