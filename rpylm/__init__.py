"""R's linear modelling in Python: the same formulas, numbers and printouts."""

from rpylm.bundled import data
from rpylm.core.storage import restore as _restore_fit  # noqa: F401 (the name in stored fits)
from rpylm.errors import RpylmError, RpylmWarning
from rpylm.formula.language.terms import Formula
from rpylm.formula.transforms.contrasts import (
    contr_helmert,
    contr_poly,
    contr_sum,
    contr_treatment,
    contrasts,
)
from rpylm.inference.adjusted_means.emmeans import contrast, emmeans, emtrends
from rpylm.inference.adjusted_means.model_tables import model_tables
from rpylm.inference.anova import anova
from rpylm.inference.autocorrelation import Box_test, acf, pacf
from rpylm.inference.boxcox import boxcox
from rpylm.inference.checks import bgtest, bptest, dwtest, ncvTest, shapiro_test
from rpylm.inference.classical.correlation import cor_test
from rpylm.inference.classical.counts import chisq_test
from rpylm.inference.classical.fisher import fisher_test
from rpylm.inference.classical.means import oneway_test, t_test
from rpylm.inference.classical.pairwise import p_adjust, pairwise_t_test, pairwise_wilcox_test
from rpylm.inference.classical.power import power_anova_test, power_t_test
from rpylm.inference.classical.proportions import mcnemar_test, prop_test
from rpylm.inference.classical.rank_tests import kruskal_test, wilcox_test
from rpylm.inference.classical.spreads import bartlett_test, leveneTest, var_test
from rpylm.inference.codings import alias, dummy_coef
from rpylm.inference.collinearity import vif
from rpylm.inference.comparisons import lrtest, waldtest
from rpylm.inference.delta_method import deltaMethod
from rpylm.inference.hypotheses import coeftest, linearHypothesis
from rpylm.inference.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    influence_measures,
    lm_influence,
    outlierTest,
    press,
    rstandard,
    rstudent,
)
from rpylm.inference.model_table import model_table
from rpylm.inference.partial_anova import Anova
from rpylm.inference.sandwich import NeweyWest, vcovCL, vcovHC
from rpylm.inference.single_terms import add1, drop1, extractAIC
from rpylm.inference.specification import gqtest, resettest
from rpylm.inference.tidying import augment, glance, tidy
from rpylm.inference.tukey import TukeyHSD
from rpylm.models.aov import aov, summary_lm
from rpylm.models.discriminant import lda, qda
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
from rpylm.models.generalised_nb import glm_nb
from rpylm.models.linear import lm
from rpylm.models.manova import manova, summary_aov
from rpylm.models.matrices import model_frame, model_matrix
from rpylm.models.multinomial import multinom
from rpylm.models.negative_binomial import negative_binomial
from rpylm.models.nonlinear import nls
from rpylm.models.ordinal import polr
from rpylm.models.quasi import quasi
from rpylm.models.robust import psi_bisquare, psi_hampel, psi_huber, rlm
from rpylm.models.verbs import (
    AIC,
    BIC,
    coef,
    confint,
    confint_default,
    deviance,
    df_residual,
    fitted,
    formula,
    logLik,
    nobs,
    predict,
    residuals,
    sigma,
    summary,
    update,
    vcov,
)
from rpylm.plots.additions import curve, matlines, segments, text
from rpylm.plots.canvas import par
from rpylm.plots.diagnostics import qqline, qqnorm
from rpylm.plots.distributions import boxplot, hist
from rpylm.plots.fits import avPlots, plot_fit
from rpylm.plots.interaction import interaction_plot
from rpylm.plots.legend import legend
from rpylm.plots.pairs import pairs
from rpylm.plots.residuals import crPlots, influencePlot, qqPlot, residualPlots
from rpylm.plots.scatter import abline, lines, plot, points, scatter_smooth
from rpylm.plots.selection import validationplot
from rpylm.plots.terms import termplot
from rpylm.probability.data_distributions import (
    dbinom,
    dexp,
    dpois,
    dunif,
    pbinom,
    pexp,
    ppois,
    punif,
    qbinom,
    qexp,
    qpois,
    qunif,
)
from rpylm.probability.distributions import (
    dchisq,
    df,  # noqa: F401 (left out of __all__, where it would replace the user's df)
    dnorm,
    dt,
    pchisq,
    pf,
    pnorm,
    pt,
    ptukey,
    qchisq,
    qf,
    qnorm,
    qt,
    qtukey,
)
from rpylm.probability.generators import rbinom, rchisq, rexp, rnorm, rpois, rt, runif, set_seed
from rpylm.probability.sampling import sample
from rpylm.resampling.bootstrap import boot
from rpylm.resampling.cross_validation import cross_validate, cv_glm
from rpylm.resampling.intervals import boot_ci
from rpylm.resampling.simulation import simulate
from rpylm.selection.components.errors import MSEP, R2, RMSEP
from rpylm.selection.components.fits import explvar, loadings, pcr, plsr, scores
from rpylm.selection.components.prcomp import prcomp
from rpylm.selection.penalised.cv_glmnet import cv_glmnet
from rpylm.selection.penalised.glmnet import glmnet
from rpylm.selection.penalised.lm_ridge import lm_ridge
from rpylm.selection.stepwise import step, stepAIC
from rpylm.selection.subsets.regsubsets import regsubsets
from rpylm.smoothers.additive.gam import gam
from rpylm.smoothers.bases import bs, ns, poly
from rpylm.smoothers.density import density
from rpylm.smoothers.kernel import ksmooth
from rpylm.smoothers.loess import loess
from rpylm.smoothers.lowess import lowess
from rpylm.smoothers.spline import smooth_spline

__version__ = "0.3.1"

coefficients, resid, fitted_values = coef, residuals, fitted  # R's other names for them

__all__ = [
    "AIC",
    "BIC",
    "MSEP",
    "R2",
    "RMSEP",
    "Anova",
    "Box_test",
    "Formula",
    "Gamma",
    "NeweyWest",
    "RpylmError",
    "RpylmWarning",
    "TukeyHSD",
    "abline",
    "acf",
    "add1",
    "alias",
    "anova",
    "aov",
    "augment",
    "avPlots",
    "bartlett_test",
    "bgtest",
    "binomial",
    "boot",
    "boot_ci",
    "boxcox",
    "boxplot",
    "bptest",
    "bs",
    "chisq_test",
    "coef",
    "coefficients",
    "coeftest",
    "confint",
    "confint_default",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrast",
    "contrasts",
    "cooks_distance",
    "cor_test",
    "covratio",
    "crPlots",
    "cross_validate",
    "curve",
    "cv_glm",
    "cv_glmnet",
    "data",
    "dbinom",
    "dchisq",
    "deltaMethod",
    "density",
    "deviance",
    "dexp",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dnorm",
    "dpois",
    "drop1",
    "dt",
    "dummy_coef",
    "dunif",
    "dwtest",
    "emmeans",
    "emtrends",
    "explvar",
    "extractAIC",
    "fisher_test",
    "fitted",
    "fitted_values",
    "formula",
    "gam",
    "gaussian",
    "glance",
    "glm",
    "glm_nb",
    "glmnet",
    "gqtest",
    "hatvalues",
    "hist",
    "influencePlot",
    "influence_measures",
    "interaction_plot",
    "inverse_gaussian",
    "kruskal_test",
    "ksmooth",
    "lda",
    "legend",
    "leveneTest",
    "linearHypothesis",
    "lines",
    "lm",
    "lm_influence",
    "lm_ridge",
    "loadings",
    "loess",
    "logLik",
    "lowess",
    "lrtest",
    "manova",
    "matlines",
    "mcnemar_test",
    "model_frame",
    "model_matrix",
    "model_table",
    "model_tables",
    "multinom",
    "ncvTest",
    "negative_binomial",
    "nls",
    "nobs",
    "ns",
    "oneway_test",
    "outlierTest",
    "p_adjust",
    "pacf",
    "pairs",
    "pairwise_t_test",
    "pairwise_wilcox_test",
    "par",
    "pbinom",
    "pchisq",
    "pcr",
    "pexp",
    "pf",
    "plot",
    "plot_fit",
    "plsr",
    "pnorm",
    "points",
    "poisson",
    "polr",
    "poly",
    "power_anova_test",
    "power_t_test",
    "ppois",
    "prcomp",
    "predict",
    "press",
    "prop_test",
    "psi_bisquare",
    "psi_hampel",
    "psi_huber",
    "pt",
    "ptukey",
    "punif",
    "qbinom",
    "qchisq",
    "qda",
    "qexp",
    "qf",
    "qnorm",
    "qpois",
    "qqPlot",
    "qqline",
    "qqnorm",
    "qt",
    "qtukey",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "qunif",
    "rbinom",
    "rchisq",
    "regsubsets",
    "resettest",
    "resid",
    "residualPlots",
    "residuals",
    "rexp",
    "rlm",
    "rnorm",
    "rpois",
    "rstandard",
    "rstudent",
    "rt",
    "runif",
    "sample",
    "scatter_smooth",
    "scores",
    "segments",
    "set_seed",
    "shapiro_test",
    "sigma",
    "simulate",
    "smooth_spline",
    "step",
    "stepAIC",
    "summary",
    "summary_aov",
    "summary_lm",
    "t_test",
    "termplot",
    "text",
    "tidy",
    "update",
    "validationplot",
    "var_test",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "waldtest",
    "wilcox_test",
]
