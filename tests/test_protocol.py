"""Every verb on every model: it gives the right values, or says that it doesn't apply.

A model needs a row in `MODELS`, which lists its verbs. A verb needs a check in tests/protocol.
"""

import inspect

import numpy as np
import pytest
from protocol import diagnostics, estimates, predictions  # noqa: F401 (they fill CHECKS)
from protocol.cases import ARGUMENTS, CHECKS, ROWS, Case
from scipy.special import logit

import rpylm
from rpylm import *
from rpylm.core.model import Model

ALWAYS = "nobs formula model_frame update refit pickle"
PREDICTS = "predict cross_validate"
ONE_MODEL = f"{PREDICTS} cv_glm"  # not a search or path
USUAL = "glance model_matrix"
RESIDUALS = "fitted residuals"
WALD = "summary coef tidy vcov confint confint_default coeftest deltaMethod deviance df_residual"
LIKELIHOOD = f"{ONE_MODEL} {WALD} glance logLik AIC BIC linearHypothesis model_table lrtest"
SEARCH = "anova Anova drop1 add1 step stepAIC extractAIC"
CURVE = f"{LIKELIHOOD} {RESIDUALS} sigma augment plot_fit waldtest"
TERMS = f"{CURVE} model_matrix termplot"
INFLUENCE = """hatvalues lm_influence influence_measures rstandard rstudent cooks_distance dffits
    dfbeta dfbetas covratio press outlierTest vcovHC vcovCL NeweyWest
    avPlots crPlots influencePlot"""
GLM = f"{TERMS} {SEARCH} {INFLUENCE} vif emmeans emtrends plot alias dummy_coef"
LM = f"""{GLM} bptest bgtest dwtest ncvTest boxcox qqPlot TukeyHSD summary_aov summary_lm
    resettest gqtest residualPlots simulate"""
SMOOTHER = f"{ONE_MODEL} {USUAL} {RESIDUALS} plot plot_fit"
PATH = f"{PREDICTS} {USUAL} coef tidy plot"
COMPONENTS = f"{PATH} {RESIDUALS} summary MSEP RMSEP R2 explvar loadings scores validationplot"
CLASSES = f"{LIKELIHOOD} {SEARCH} model_matrix fitted"
SEVERAL = f"{ONE_MODEL} {WALD} {RESIDUALS} model_matrix sigma anova Anova summary_aov"


def curve(text, data, **options):
    return nls(text, data, {"a": 9, "b": 0.1} | ({"k": 0} if "k * z" in text else {}), **options)


def spline(text, data, **options):
    return smooth_spline(text, data=data, df=4, **options)


def log_odds(fit, rows):
    chances = predict(fit, rows, type="probs").to_numpy()
    return np.log(chances[:, 1:] / chances[:, :1])


def latent(fit, rows):
    return -logit(predict(fit, rows, type="probs").iloc[:, 0])


MEAN, PENALTIES = {"type": "response"}, {"lambda_": [5.0, 0.05]}
MODELS = {
    "lm": Case(lm, "y", LM),
    "aov": Case(aov, "y", LM),
    "strata": Case(aov, "y", "summary coef tidy glance", ("x", "z", "Error(g)")),
    "glm": Case(glm, "count", f"{GLM} simulate", options={"family": poisson}, scale=MEAN),
    "glm_nb": Case(glm_nb, "count", GLM, scale=MEAN),
    "rlm": Case(
        rlm, "y", f"{TERMS} vif emmeans emtrends plot", options={"psi": psi_bisquare, "maxit": 99}
    ),
    "backfitted gam": Case(gam, "y", f"{TERMS} anova vif plot", ("s(x, 3)", "z", "g")),
    "penalised gam": Case(
        gam, "y", f"{TERMS} anova emmeans emtrends plot", ("s(x, k = 4)", "z", "g")
    ),
    "loess": Case(loess, "y", f"{SMOOTHER} summary sigma anova", ("x", "z")),
    "smooth_spline": Case(spline, "y", SMOOTHER, ("x",)),
    "regsubsets": Case(regsubsets, "y", f"{PATH} summary vcov", candidate={"id": 4}),
    "glmnet": Case(glmnet, "y", f"{PATH} deviance", options=PENALTIES, candidate={"s": 0.05}),
    "cv_glmnet": Case(cv_glmnet, "y", f"{PATH} cv_glm plot_fit", options=PENALTIES),
    "lm_ridge": Case(lm_ridge, "y", f"{PREDICTS} {USUAL} coef plot", options={"lambda_": 3}),
    "pcr": Case(pcr, "y", COMPONENTS, candidate={"ncomp": 2}),
    "plsr": Case(plsr, "y", COMPONENTS, candidate={"ncomp": 2}),
    "nls": Case(curve, "y", f"{CURVE} anova", ("a * exp(b * x)", "k * z"), slope="k"),
    "multinom": Case(multinom, "grade", f"{CLASSES} residuals", link=log_odds),
    "polr": Case(polr, "grade", CLASSES, link=latent),
    "lda": Case(lda, "grade", f"{ONE_MODEL} {USUAL} coef plot", link=lambda *a: predict(*a).x),
    "qda": Case(qda, "grade", f"{ONE_MODEL} {USUAL}"),
    "mlm": Case(lm, "cbind(y, count)", SEVERAL),
    "maov": Case(aov, "cbind(y, count)", SEVERAL),
    "manova": Case(manova, "cbind(y, count)", SEVERAL),
}
VERBS = {name: {*ALWAYS.split(), *case.verbs.split()} for name, case in MODELS.items()}
REFUSAL = r"doesn't apply|needs .*, not a fit from"
# These refusals give a reason instead.
REASONS = {
    "strata": "can't predict|no one design",
    "glm": "needn't be normal|TukeyHSD.. needs a fit from aov",
    "glm_nb": "needn't be normal|TukeyHSD.. needs a fit from aov",
    "backfitted gam": "needs coefficients",
    "penalised gam": "doesn't suit penalised terms",
    **dict.fromkeys(["regsubsets", "glmnet", "lm_ridge", "pcr", "plsr"], "(needs|takes) one model"),
}


PAIRS = {(model, CHECKS[verb].__name__): verb for model in MODELS for verb in sorted(VERBS[model])}


@pytest.mark.parametrize(("model", "check"), PAIRS)  # some verbs share a check
def test_a_verb_gives_the_right_values(model, check):
    set_seed(1)  # for cv_glmnet's own folds
    CHECKS[PAIRS[model, check]](MODELS[model], MODELS[model].fit)


@pytest.mark.parametrize("model", MODELS)
def test_every_other_verb_says_that_it_does_not_apply(model):
    fit = MODELS[model].fit
    pattern = f"{REFUSAL}|{REASONS[model]}" if model in REASONS else REFUSAL
    for verb in sorted(CHECKS.keys() - VERBS[model]):
        with pytest.raises(RpylmError, match=pattern):
            getattr(rpylm, verb)(
                *([ROWS] if verb == "cv_glm" else []), fit, **ARGUMENTS.get(verb, {})
            )
            pytest.fail(f"{verb}() ran, but isn't listed for {model}.")


def descendants(parent):
    return {each for child in parent.__subclasses__() for each in {child, *descendants(child)}}


def test_every_model_is_in_the_table():
    ours = {each for each in descendants(Model) if each.__module__.startswith("rpylm.")}
    concrete = {each for each in ours if each._kind or not descendants(each) & ours}
    assert concrete == {type(case.fit) for case in MODELS.values()}


def test_every_verb_is_in_the_table():
    public = filter(inspect.isfunction, (getattr(rpylm, name) for name in rpylm.__all__))
    firsts = {each.__name__: list(inspect.signature(each).parameters)[:1] for each in public}
    verbs = {name for name, first in firsts.items() if first in (["fit"], ["model"], ["result"])}
    assert verbs <= CHECKS.keys() == set.union(*VERBS.values())


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_shows_few_names_and_each_has_help(model):
    fit = MODELS[model].fit
    names = [name for name in dir(fit) if not name.startswith("_")]
    methods = [name for name in names if inspect.ismethod(getattr(fit, name))]
    assert len(names) <= 40 and {"predict", "update", "refit"} <= set(methods)
    bare = {name for name in methods if ">>>" not in inspect.getdoc(getattr(fit, name))}
    assert bare <= CHECKS.keys() - VERBS[model]  # a refusal needs no example
    assert "predict" not in VERBS[model] or "newdata" in inspect.signature(fit.predict).parameters
