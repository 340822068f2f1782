"""R's linear modelling in Python: the same formulas, numbers and printouts."""

from rpylm.bundled import data
from rpylm.errors import RpylmError, RpylmWarning
from rpylm.formula.contrasts import contr_helmert, contr_poly, contr_sum, contr_treatment, contrasts
from rpylm.formula.terms import Formula
from rpylm.models.distributions import (
    dchisq,
    df,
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

__version__ = "0.1.0"

coefficients, resid, fitted_values = coef, residuals, fitted  # R's other names for them

__all__ = [
    "AIC",
    "BIC",
    "Formula",
    "Gamma",
    "RpylmError",
    "RpylmWarning",
    "binomial",
    "coef",
    "coefficients",
    "confint",
    "confint_default",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrasts",
    "data",
    "dchisq",
    "deviance",
    "df",
    "df_residual",
    "dnorm",
    "dt",
    "fitted",
    "fitted_values",
    "formula",
    "gaussian",
    "glm",
    "inverse_gaussian",
    "lm",
    "logLik",
    "model_matrix",
    "nobs",
    "pchisq",
    "pf",
    "plot",
    "pnorm",
    "poisson",
    "predict",
    "pt",
    "qchisq",
    "qf",
    "qnorm",
    "qt",
    "quasibinomial",
    "quasipoisson",
    "resid",
    "residuals",
    "sigma",
    "summary",
    "update",
    "vcov",
]
