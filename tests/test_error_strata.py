"""`aov` with `Error()`: against dense projections, and through the protocol of a model."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rpylm import *

npk = data("npk")
TEXT = "yield ~ N * P + Error(block)"


def repeated_measures(seed, subjects, share=1.0):
    random = np.random.default_rng(seed)
    levels = [[f"s{i}" for i in range(subjects)], list("abc"), list("uv"), [0, 1]]
    frame = pd.MultiIndex.from_product(levels, names=[*"sabr"]).to_frame(index=False)
    frame = frame.sample(frac=share, random_state=seed)
    return frame.assign(x=random.normal(size=len(frame)), y=random.normal(size=len(frame)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("errors", ["s", "s/a", "s/(a * b)", "s + a", "s/x"])
def test_the_strata_share_out_what_the_error_terms_explain(seed, errors):
    frame = repeated_measures(seed, 7, share=0.8)
    table = tidy(aov(f"y ~ a * b + x + Error({errors})", frame))
    totals = table.groupby("stratum", sort=False)[["df", "sumsq"]].sum()
    expected = anova(lm(f"y ~ {errors}", frame))[["Df", "Sum Sq"]]
    np.testing.assert_allclose(totals, expected)
    within = table[table["stratum"] == "Within"].iloc[-1]
    assert within["sumsq"] == pytest.approx(deviance(lm(f"y ~ a * b + x + {errors}", frame)))


def test_units_and_origins_change_no_test():
    frame = repeated_measures(0, 9, share=0.9)
    usual = tidy(aov("y ~ a + x + Error(s/a)", frame))["statistic"]
    for text in ("I(y * 1e-9) ~ a + I(x * 1e-9)", "I(y + 1e6) ~ a + I(x + 1e6)"):
        moved = tidy(aov(text + " + Error(s/a)", frame))["statistic"]
        np.testing.assert_allclose(moved, usual, rtol=1e-5)


def test_thousands_of_subjects_need_no_large_matrix():
    table = summary(aov("y ~ a * b + Error(s/(a * b))", repeated_measures(0, 3000)))
    assert table["Error: s:a:b"]["Df"].tolist() == [2, 2 * 2999]


def test_it_is_stored_and_counted():
    fit = aov(TEXT, npk.assign(P=npk["P"].where(npk.index != 3)))
    loaded = pickle.loads(pickle.dumps(fit))
    assert repr(loaded) == repr(fit) and nobs(loaded) == 23
    assert str(formula(loaded)) == TEXT
    assert tidy(update(loaded, ". ~ . - N:P")).equals(tidy(update(fit, ". ~ . - N:P")))


@pytest.mark.parametrize("errors", ["block", "factor(block)/N"])
def test_the_spec_describes_the_terms_outside_error_and_knows_the_variables_inside(errors):
    fit = aov(f"yield ~ N * P + Error({errors})", npk, contrasts={"P": "contr.sum"})
    plain, block = lm("yield ~ N * P", npk, contrasts={"P": "contr.sum"}), errors.split("/")[0]
    columns = model_matrix(plain)
    for spec in (fit.spec, pickle.loads(pickle.dumps(fit)).spec):
        public = {name: getattr(spec, name) for name in dir(spec) if not name.startswith("_")}
        assert public["factors"] == {"N", "P", block} and public["smooths"] == {}
        assert str(spec.formula) == f"yield ~ N * P + Error({errors})"
        assert list(spec.design.names) == list(spec.predictor_design().names) == list(columns)
        np.testing.assert_array_equal(spec.points(npk).rows.matrix().T, columns)
        assert len(spec.evaluate(npk[:2], spec.shapes)[block].levels) == 6
        assert spec.is_settled()


def test_update_adds_changes_and_removes_strata():
    fit = aov(TEXT, npk)
    assert tidy(update(aov("yield ~ N * P", npk), ". ~ . + Error(block)")).equals(tidy(fit))
    assert tidy(update(fit, ". ~ . - Error(block)")).equals(tidy(aov("yield ~ N * P", npk)))
    assert tidy(update(fit, data=npk[4:])).equals(tidy(aov(TEXT, npk[4:])))
    assert tidy(fit.refit(range(4, 24))).equals(tidy(aov(TEXT, npk[4:])))


def test_a_dot_and_an_offset_mean_what_they_do_in_lm():
    dotted = aov("yield ~ . - block + Error(block)", npk)
    assert tidy(dotted).equals(tidy(aov("yield ~ N + P + K + Error(block)", npk)))
    frame = npk.assign(z=np.arange(24.0))
    shifted = aov("yield ~ N + offset(z) + Error(block)", frame)
    assert tidy(shifted).equals(tidy(aov("I(yield - z) ~ N + Error(block)", frame)))


@pytest.mark.parametrize(
    "verb", [anova, predict, fitted, residuals, confint, vcov, AIC, drop1, TukeyHSD, cross_validate]
)
def test_other_verbs_refuse_it(verb):
    with pytest.raises(RpylmError):
        verb(aov(TEXT, npk))


@pytest.mark.parametrize("right", ["N * Error(block)", "N + Error()", "N + Error(block - 1)"])
def test_a_misplaced_error_term_is_refused(right):
    with pytest.raises(RpylmError, match="one Error"):
        aov(f"yield ~ {right}", npk)
