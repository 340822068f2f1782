"""R's linear modelling in Python: the same formulas, numbers and printouts."""

from rpylm.bundled import data
from rpylm.errors import RpylmError, RpylmWarning
from rpylm.formula.contrasts import contr_helmert, contr_poly, contr_sum, contr_treatment, contrasts
from rpylm.formula.terms import Formula
from rpylm.inference.anova import Anova, anova
from rpylm.inference.aov import TukeyHSD, aov
from rpylm.inference.checks import bptest, dwtest, shapiro_test
from rpylm.inference.collinearity import vif
from rpylm.inference.hypotheses import coeftest, linearHypothesis, vcovHC
from rpylm.inference.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    influence_measures,
    outlierTest,
    press,
    rstandard,
    rstudent,
)
from rpylm.inference.model_table import model_table
from rpylm.inference.single_terms import add1, drop1, extractAIC
from rpylm.inference.tidying import augment, glance, tidy
from rpylm.models.distributions import (
    dchisq,
    df,  # noqa: F401 (left out of __all__, where it would replace the user's df)
    dnorm,
    dt,
    pchisq,
    pf,
    pnorm,
    pt,
    qchisq,
    qf,
    qnorm,
    qt,
)
from rpylm.models.families import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasibinomial,
    quasipoisson,
)
from rpylm.models.generalised import glm
from rpylm.models.generics import coef, fitted, plot, predict, residuals, summary, vcov
from rpylm.models.intervals import confint, confint_default
from rpylm.models.linear import lm
from rpylm.models.updating import update
from rpylm.models.verbs import (
    AIC,
    BIC,
    deviance,
    df_residual,
    formula,
    logLik,
    model_matrix,
    nobs,
    sigma,
)
from rpylm.plots.diagnostics import qqline, qqnorm
from rpylm.plots.fits import avPlots, plot_fit, termplot
from rpylm.plots.inference import boxcox
from rpylm.plots.scatter import abline
from rpylm.plots.selection import validationplot
from rpylm.resampling.bootstrap import boot, boot_ci
from rpylm.resampling.cross_validation import cross_validate, cv_glm
from rpylm.resampling.generators import rbinom, rchisq, rexp, rnorm, rpois, rt, runif, set_seed
from rpylm.resampling.sampling import sample
from rpylm.selection.component_errors import MSEP, R2, RMSEP
from rpylm.selection.components import explvar, loadings, pcr, plsr, scores
from rpylm.selection.glmnet import glmnet
from rpylm.selection.glmnet_cv import cv_glmnet
from rpylm.selection.stepwise import step, stepAIC
from rpylm.selection.subsets import regsubsets
from rpylm.storage import _restore_fit as _restore_fit
from rpylm.storage import _stored_fit as _stored_fit

__version__ = "0.2.0"

coefficients, resid, fitted_values = coef, residuals, fitted  # R's other names for them

__all__ = [
    "AIC",
    "BIC",
    "MSEP",
    "R2",
    "RMSEP",
    "Anova",
    "Formula",
    "Gamma",
    "RpylmError",
    "RpylmWarning",
    "TukeyHSD",
    "abline",
    "add1",
    "anova",
    "aov",
    "augment",
    "avPlots",
    "binomial",
    "boot",
    "boot_ci",
    "boxcox",
    "bptest",
    "coef",
    "coefficients",
    "coeftest",
    "confint",
    "confint_default",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrasts",
    "cooks_distance",
    "covratio",
    "cross_validate",
    "cv_glm",
    "cv_glmnet",
    "data",
    "dchisq",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dnorm",
    "drop1",
    "dt",
    "dwtest",
    "explvar",
    "extractAIC",
    "fitted",
    "fitted_values",
    "formula",
    "gaussian",
    "glance",
    "glm",
    "glmnet",
    "hatvalues",
    "influence_measures",
    "inverse_gaussian",
    "linearHypothesis",
    "lm",
    "loadings",
    "logLik",
    "model_matrix",
    "model_table",
    "nobs",
    "outlierTest",
    "pchisq",
    "pcr",
    "pf",
    "plot",
    "plot_fit",
    "plsr",
    "pnorm",
    "poisson",
    "predict",
    "press",
    "pt",
    "qchisq",
    "qf",
    "qnorm",
    "qqline",
    "qqnorm",
    "qt",
    "quasibinomial",
    "quasipoisson",
    "rbinom",
    "rchisq",
    "regsubsets",
    "resid",
    "residuals",
    "rexp",
    "rnorm",
    "rpois",
    "rstandard",
    "rstudent",
    "rt",
    "runif",
    "sample",
    "scores",
    "set_seed",
    "shapiro_test",
    "sigma",
    "step",
    "stepAIC",
    "summary",
    "termplot",
    "tidy",
    "update",
    "validationplot",
    "vcov",
    "vcovHC",
    "vif",
]
