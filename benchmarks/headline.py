"""The work that users wait for: what docs/benchmarks.md calls it, and its suite and row."""

MANY, FEWER = (
    "Many levels: 500,000 rows, factors of 1,000 and 30",
    "Many levels: 200,000 rows, factors of 300 and 30",
)
SMALL, WIDE = "lm, 200 rows, 3 numbers and a factor", "Paths: two classes, 200 by 2,000"
CLASSES = "multinom and polr, 100,000 rows by {}, {} classes"
DISCRIMINANTS = "Discriminant analysis, 100,000 rows by 20"

HEADLINE = {
    "`lm` and its summary, 200 rows": (SMALL, "summary as text"),
    "`coef(lm(...))`, 200 rows": (SMALL, "coef"),
    "A simulation step, 50 rows": ("A simulation step, 50 rows", "draw, fit and take a p-value"),
    "`lm` and its summary, 1,000,000 by 49": (
        "lm, 1,000,000 rows, 30 numbers and two factors",
        "summary as text",
    ),
    "`lm`, 500,000 rows, factors of 1,000 and 30 levels": (MANY, "lm"),
    "Logistic summary, 200,000 by 20": ("Logistic, 200,000 by 20", "summary as text"),
    "Poisson, 200,000 rows, factors of 300 and 30 levels": (FEWER, "Poisson"),
    "`rlm`, 200,000 by 20": ("rlm, 200,000 by 20", "summary as text"),
    "`glm_nb`, 100,000 rows": ("glm_nb, 100,000 rows", "fit and summary"),
    "`nls`, 100,000 rows": ("nls, 100,000 rows", "fit and summary"),
    "`multinom`, 100,000 by 10, 3 classes": (CLASSES.format(10, 3), "multinom"),
    "`multinom`, 100,000 by 20, 5 classes": (CLASSES.format(20, 5), "multinom"),
    "`polr`, 100,000 by 20": (CLASSES.format(20, 5), "polr"),
    "`lda`, 100,000 by 20": (DISCRIMINANTS, "lda"),
    "`qda`, 100,000 by 20": (DISCRIMINANTS, "qda"),
    "`lm` of 5 responses, 100,000 by 20": ("Several responses, 100,000 by 20", "fit"),
    "`influence_measures`, 1,000,000 rows": (
        "Diagnostics, 1,000,000 rows, 8 numbers and a factor",
        "influence_measures",
    ),
    "`plot(fit)`, 100,000 rows": (
        "Every function, 100,000 rows, 12 numbers and a factor",
        "rendered(plot(fit))",
    ),
    "`vcovCL`, 100,000 rows": ("Robust errors, 100,000 rows", "vcovCL"),
    "`step`, 10,000 by 50": ("step, 10,000 by 50", "backward by AIC"),
    "Logistic `step`, 20,000 by 12": ("Logistic, 20,000 by 12", "step"),
    "Best subsets of 40 candidates": ("regsubsets, 40 correlated", "all sizes"),
    "Best subsets of 30, of which 5 matter": ("Exact subsets, 5 of 30 independent", "nvmax=99"),
    "Forward subsets, 1,000 by 200": (
        "Greedy subsets, 1,000 by 200",
        'method="forward", nvmax=200',
    ),
    "Ten-fold lasso, 100,000 by 100": ("Ten-fold glmnet, 100,000 by 100", "lasso"),
    "Lasso, 1,000 by 1,000": ("Paths: 1,000 by 1,000", "lasso"),
    "Ten-fold elastic net, 1,000 by 100": ("Paths: 1,000 by 100", "ten-fold elastic net"),
    "Ten-fold logistic lasso, 3,000 by 50": ("Paths: two classes, 3,000 by 50", "ten-fold lasso"),
    "Ten-fold Poisson lasso, 3,000 by 50": ("Paths: counts, 3,000 by 50", "ten-fold lasso"),
    "Logistic lasso, 20,000 by 100": ("Paths: two classes, 20,000 by 100", "lasso"),
    "Ten-fold logistic ridge, 300 by 500": ("Paths: two classes, 300 by 500", "ten-fold ridge"),
    "Ten-fold logistic lasso, 200 by 2,000": (WIDE, "ten-fold lasso"),
    "Ten-fold logistic elastic net, 200 by 2,000": (WIDE, "ten-fold elastic net"),
    "Ten-fold `pcr`, 10,000 by 50": ("Ten-fold components, 10,000 by 50", "pcr"),
    "Leave-one-out `cv_glm`, Auto": ("Resampling, Auto", "leave one out"),
    "Bootstrap of an `lm`, Auto": ("Resampling, Auto", "bootstrap of lm"),
    "`gam` choosing two smoothnesses, 100,000 rows": ("Smoothers, 100,000 rows", "gam, two chosen"),
    "`loess`, 20,000 rows": ("loess, 20,000 rows, two predictors", "printed"),
}
