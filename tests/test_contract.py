"""The diagnostics of lm work for each family of glm, and a gaussian glm agrees with lm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rpylm import *

SAME_FOR_GAUSSIAN = [
    coef, vcov, fitted, nobs, df_residual, deviance, sigma, logLik, AIC, BIC, model_matrix,
    rstandard, rstudent, cooks_distance, dffits, dfbeta, dfbetas, covratio, press, vif, vcovHC,
    hatvalues, confint_default,
    lambda fit: coef(summary(fit)),
    lambda fit: residuals(fit, type="pearson"),
    lambda fit: residuals(fit, type="partial"),
    lambda fit: fit.predict(se_fit=True).se_fit,
    lambda fit: predict(fit, {"x": 1, "z": 0, "g": "b"}, interval="confidence", type="response"),
    lambda fit: coef(fit.update(". ~ . - z")),
    lambda fit: coef(fit.step(trace=0, criterion="p")),
    lambda fit: influence_measures(fit).infmat,
    lambda fit: tidy(fit)["std.error"],
    lambda fit: augment(fit)[".std.resid"],
    lambda fit: linearHypothesis(fit, "x = z", test="Chisq")["Chisq"][2],
    lambda fit: cross_validate(fit, folds=np.arange(nobs(fit)) % 4)["error"],
]  # fmt: skip


@pytest.fixture
def frame(sim):
    sim.loc[4, "z"] = None
    return sim.assign(count=np.round(np.exp(sim["y"] / 2)), hit=np.where(sim["y"] > 1, "yes", "no"))


@pytest.mark.parametrize("verb", SAME_FOR_GAUSSIAN)
def test_a_gaussian_glm_agrees_with_lm(frame, verb):
    linear, general = (model("y ~ x + z + g", data=frame, weights="w") for model in (lm, glm))
    assert_allclose(verb(general), verb(linear), 1e-7)


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("y", None),
        ("hit", binomial),
        ("count", "poisson"),
        ("count", quasipoisson()),
        ("w", Gamma("log")),
    ],
)
def test_every_verb_works_for_every_family(frame, response, family):
    text = f"{response} ~ x + z + g"
    fit = lm(text, frame) if family is None else glm(text, frame, family=family)
    for verb in SAME_FOR_GAUSSIAN:
        values = np.asarray(verb(fit), dtype=float)
        assert np.isfinite(values).all() or (fit.family.name == "quasipoisson" and values.ndim == 0)
    smaller, larger = update(fit, ". ~ . - x"), update(fit, ". ~ . + x:g")
    lost, gained = deviance(smaller) - deviance(fit), deviance(fit) - deviance(larger)
    change, left = ("Sum of Sq", "RSS") if family is None else ("Deviance", "Deviance")
    assert_allclose(anova(smaller, fit)[change].iloc[1], lost)
    assert_allclose(drop1(fit)[left]["x"], deviance(smaller))
    assert_allclose(add1(fit, "~ . + x:g")[left]["x:g"], deviance(fit) - gained)
    assert anova(fit)["Df"]["g"] == Anova(fit)["Df"]["g"] == 2
    assert_allclose(coeftest(fit)["Std. Error"], np.sqrt(np.diag(vcov(fit))))
    assert_allclose(glance(fit)[["deviance", "nobs"]], [[deviance(fit), 59]])
    assert ((confint(fit)["2.5 %"] < coef(fit)) & (coef(fit) < confint(fit)["97.5 %"])).all()
    assert_allclose(abs(outlierTest(fit)["rstudent"].iloc[0]), rstudent(fit).abs().max())
    assert f"{coef(fit)['x']:.3f}" in str(model_table(fit))
    assert [len(draw(fit).axes) for draw in (plot, termplot, avPlots)] == [4, 3, 4]
