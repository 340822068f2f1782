"""Several responses: each must get what it would alone, and the tests their textbook values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rpylm
from rpylm import *
from rpylm.linalg.rows import Rows
from rpylm.linalg.striped_rows import StripedRows
from rpylm.models.linear import LinearFit

cars = data("mtcars")
RESPONSES = ["a", "b", "c"]


def sample(seed, rows=60, levels=4):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=[*RESPONSES, "x", "z", "o"])
    frame["g"] = pd.Categorical(np.arange(rows) % levels)
    frame["w"] = random.choice([0, 0.5, 1, 3], rows, p=[0.05, 0.35, 0.3, 0.3])
    return frame.assign(a=1e4 + frame.a + frame.x, b=frame.b + frame.a, h=frame.g.cat.codes // 2)


def assert_same_as_alone(right, frame, **options):
    fit = lm(f"cbind(a, b, c) ~ {right}", frame, **options)
    for y in RESPONSES:
        alone = lm(f"{y} ~ {right}", frame, **options)
        own = [f"{y}:{name}" for name in coef(alone).index]
        for verb in (coef, fitted, residuals, deviance, sigma, lambda f: predict(f, frame[:5])):
            assert_allclose(verb(fit)[y], verb(alone), rtol=1e-7, atol=1e-8)
        assert_allclose(vcov(fit).loc[own, own], vcov(alone), rtol=1e-7, atol=1e-10)
        assert_allclose(confint(fit, own), confint(alone), rtol=1e-7, atol=1e-8)
        assert summary(fit)[y].r_squared == pytest.approx(summary(alone).r_squared)
    return fit


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "offset": "o", "subset": "z < 1.5"}])
@pytest.mark.parametrize("right", ["x * g", "0 + g + z", "x + I(2 * x) + poly(z, 2)", "1"])
def test_each_response_gets_what_it_would_alone(right, options, rows):
    assert_same_as_alone(right, sample(rows, rows), **options)


@pytest.mark.parametrize("right", ["x + g", "g * x + z", "factor(h) + g + x"])
def test_many_levels_stay_as_codes(right):
    fit = assert_same_as_alone(right, sample(1, 6000, levels=80), weights="w")
    assert isinstance(fit._frame.rows().beside(np.ones((2, 6000))), StripedRows)


def test_an_ill_conditioned_design_is_refined_for_every_response():
    x = np.arange(21.0)
    frame = {"x": x, "a": sum(x**k for k in range(6)), "b": sum(k * x**k for k in range(6)) + 7}
    fit = lm("cbind(a, b) ~ poly(x, 5, raw = TRUE)", frame)
    assert_allclose(coef(fit).T, [[1] * 6, [7, 1, 2, 3, 4, 5]], rtol=1e-12)


def test_the_rows_are_reduced_once(monkeypatch):
    passes, reduce = [], Rows.triangle
    monkeypatch.setattr(Rows, "triangle", lambda *given: passes.append(1) or reduce(*given))
    fit = manova("cbind(a, b, c) ~ x + g", sample(2))
    for verb in (summary, summary_aov, anova, vcov):
        repr(verb(fit))
    assert len(passes) == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_statistics_match_their_definitions(seed):
    frame = sample(seed, levels=2 + seed)
    small, large = (lm(f"cbind(a, b, c) ~ {right}", frame, weights="w") for right in ("x", "x + g"))
    total, error = (r.T @ r for r in (residuals(f, "pearson").to_numpy() for f in (small, large)))
    ratio = np.linalg.solve(error, total - error)
    expected = {
        "Pillai": np.trace(np.linalg.solve(total, total - error)),
        "Wilks": np.linalg.det(error) / np.linalg.det(total),
        "Hotelling-Lawley": np.trace(ratio),
        "Roy": np.linalg.eigvals(ratio).real.max(),
    }
    for test, value in expected.items():
        assert anova(small, large, test=test)[test][2] == pytest.approx(value)
        assert summary(manova(large), test=test)[test]["g"] == pytest.approx(value)
        assert Anova(large, test=test)["test stat"]["g"] == pytest.approx(value)
    covariance = vcov(large).loc["a:x", "b:x"] / summary(large)[0].cov_unscaled.loc["x", "x"]
    assert covariance == pytest.approx(error[0, 1] / large.df_residual)


@pytest.mark.parametrize(
    ("text", "rows", "words"),
    [
        ("cbind(mpg, hp, both = mpg - hp + wt) ~ wt", 32, "determine 'both'"),
        ("cbind(mpg, twice = 2 * wt) ~ wt", 32, "fits 'twice' exactly"),
        ("cbind(mpg, zero = 0 * wt) ~ wt", 32, "fits 'zero' exactly"),
        ("cbind(mpg, hp, qsec) ~ wt", 4, "there are 2"),
    ],
)
def test_a_singular_covariance_is_named_but_leaves_the_coefficients(text, rows, words):
    fit = manova(text, cars[:rows])
    assert_allclose(coef(fit)["mpg"], coef(lm("mpg ~ wt", cars[:rows])))
    for verb in (summary, anova, Anova):
        with pytest.raises(RpylmError, match=f"covariance is singular.*{words}"):
            verb(fit)


def test_comparisons_are_checked():
    fit = lm("cbind(mpg, qsec) ~ wt", cars)
    for other in ("cbind(mpg, hp) ~ wt + am", "mpg ~ wt + am"):
        with pytest.raises(RpylmError, match="responses"):
            anova(fit, lm(other, cars))
    with pytest.raises(RpylmError, match="rows"):
        anova(fit, fit.update(subset="am == 1"))
    with pytest.warns(RpylmWarning, match="not nested"):
        anova(fit, fit.update(". ~ hp + am"))


@pytest.mark.parametrize("model", [lm, aov])
def test_update_moves_between_one_response_and_several(model):
    one = model("mpg ~ wt", cars, weights="carb")
    several = one.update("cbind(., qsec) ~ .")
    assert repr(several) == repr(model("cbind(mpg, qsec) ~ wt", cars, weights="carb"))
    assert repr(several.update("mpg ~ .")) == repr(one)
    assert type(several.update("mpg ~ .")) is type(one)


def test_a_matrix_of_one_column_is_one_response():
    assert type(lm("cbind(mpg) ~ wt", cars)) is LinearFit


@pytest.mark.parametrize("model", [lm, aov, manova])
def test_fits_and_summaries_are_stored(model):
    fit = model("cbind(Ozone, log(Temp)) ~ ns(Wind, 2)", data("airquality"), na_action="exclude")
    for result in (fit, summary(fit), summary_aov(fit)):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert predict(pickle.loads(pickle.dumps(fit)), {"Wind": 9}).equals(predict(fit, {"Wind": 9}))


@pytest.mark.parametrize("rows", [40, 200_000])
def test_a_fit_keeps_its_own_responses_and_results(rows):
    random = np.random.default_rng(0)
    Y, x = random.normal(size=(rows, 2)), random.normal(size=rows)
    fit = lm("Y ~ x", env={"Y": Y, "x": x})
    expected = Y[:, 1] - np.polyval(np.polyfit(x, Y[:, 1], 1), x)
    Y[:] = 0
    for result in (fit.coefficients, fit.fitted_values, fitted(fit), fit.residuals):
        result.iloc[:] = 0
    assert_allclose(residuals(fit)["Y2"], expected, atol=1e-10)
    assert_allclose(summary(fit)["Y2"].residuals, expected, atol=1e-10)


def test_summaries_are_found_by_name_or_position():
    summaries = summary(lm("cbind(mpg, qsec, qsec) ~ wt", cars))
    assert list(summaries) == ["Response mpg", "Response qsec", "Response qsec.1"]
    assert summaries[1] is summaries["qsec"] is summaries["Response qsec"]
    assert glance(summaries)["response"].tolist() == ["mpg", "qsec", "qsec.1"]
    with pytest.raises(KeyError, match="Response mpg"):
        summaries["hp"]


@pytest.mark.parametrize("right", ["x + g", "ns(x, 3)"])
@pytest.mark.parametrize("split", [{"K": 5}, {"K": 60}, {"train": range(40)}])
def test_cross_validation_averages_the_responses(right, split):
    frame = sample(3)
    fits = [lm(f"{y} ~ {right}", frame, weights="w") for y in ["cbind(a, b, c)", *RESPONSES]]

    def errors(fit):
        set_seed(1)
        squared = cross_validate(fit, **split)["error"].item()
        absolute = cross_validate(fit, cost=lambda y, mean: abs(y - mean).mean(), **split)
        return [squared, absolute["error"].item(), *cv_glm(frame, fit, K=split.get("K", 4)).delta]

    joint, *alone = map(errors, fits)
    assert_allclose(joint, np.mean(alone, axis=0), rtol=1e-8)


@pytest.mark.parametrize(
    "line",
    [
        "AIC(fit)",
        "glance(fit)",
        "step(fit)",
        "hatvalues(fit)",
        "augment(fit)",
        "model_table(fit)",
        "plot_fit(fit)",
        "linearHypothesis(fit, 'mpg:wt = qsec:wt')",
        "predict(fit, cars, interval='confidence')",
        "anova(fit, scale=2)",
        "Anova(fit, white_adjust=True)",
        "manova(fit).update('mpg ~ .')",
    ],
)
def test_what_does_not_apply_says_so(line):
    with pytest.raises(RpylmError, match="several responses"):
        eval(line, vars(rpylm) | {"fit": lm("cbind(mpg, qsec) ~ wt", cars), "cars": cars})
