"""What is timed. A suite is shared data and set-up, then rows of (name, rpylm, peers, goal).

A peer whose name starts with "R" or "fixest" is R code; any other is Python.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rpylm import data


@dataclass
class Suite:
    name: str
    make: object
    rows: list
    python: str = ""
    r: str = ""


def simulated(rows, numbers, factors=0, levels=10, correlation=0.3, signals=None, text=False):
    """Predictors x0, x1, ... correlated as a first-order autoregression, factors g0, ... and y."""
    random = np.random.default_rng([rows, numbers])
    x = random.normal(size=(numbers, rows))
    for j in range(1, numbers):
        x[j] = correlation * x[j - 1] + np.sqrt(1 - correlation**2) * x[j]
    slopes = np.zeros(numbers)
    chosen = random.choice(
        numbers, (numbers + 3) // 4 if signals is None else signals, replace=False
    )
    slopes[chosen] = random.normal(0, 0.4, len(chosen))
    frame = pd.DataFrame(
        {f"x{j}": column for j, column in enumerate(x)}
        | {"y": slopes @ x + random.normal(size=rows)}
    )
    for j in range(factors):
        values = pd.Series(random.choice([f"level{k}" for k in range(levels)], rows))
        frame[f"g{j}"] = values if text else values.astype("category")
    return frame


def binary(*arguments):
    frame = simulated(*arguments)
    return frame.assign(y=1.0 * (frame["y"] > 0))


def written_out(frame):
    return "y ~ " + " + ".join(name for name in frame if name != "y")


FORMULA_IN_R = "f <- formula(terms(y ~ ., data = d))"
MATRICES = (
    'x = d.drop(columns="y").to_numpy(); y = d["y"].to_numpy()',
    'x <- as.matrix(d[names(d) != "y"]); y <- d$y',
)
HITTERS_MATRICES = (
    'x = model_matrix("y ~ .", d).iloc[:, 1:]; y = d["y"]',
    "x <- model.matrix(y ~ ., d)[, -1]; y <- d$y",
)
SUMMARY_PEERS = {
    "R": "print(summary(lm(f, d)))",
    "fixest": 'print(summary(feols(f, d, vcov = "iid")))',
    "pyfixest": 'pyfixest.feols(f, d, vcov="iid").summary()',
    "statsmodels": "str(smf.ols(f, d).fit().summary())",
}
LOGISTIC_PEERS = {
    "R": "print(summary(glm(f, binomial, d)))",
    "fixest": 'print(summary(feglm(f, d, "logit", vcov = "iid")))',
    "statsmodels": "str(smf.logit(f, d).fit(disp=0).summary())",
}
# These give only the coefficients, from columns that are made ready beforehand.
DENSE = {
    "glum": 'Glum(alpha=0, solver="irls-ls").fit(x, y)',
    "scikit-learn": 'Ridge(alpha=0, solver="cholesky").fit(x, y)',
}
NEWTON = {
    "scikit-learn": 'LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x, y)',
    "glum": 'Glum(family="binomial", alpha=0, solver="irls-ls").fit(x, y)',
}


def hitters():
    return data("Hitters").dropna().rename(columns={"Salary": "y"})


def small_fit(text):
    coefficients = {
        "R": "coef(lm(f, d))",
        "fixest": "coef(feols(f, d))",
        "pyfixest": "pyfixest.feols(f, d).coef()",
        "statsmodels": "smf.ols(f, d).fit().params",
    }
    predictions = {
        "R": "predict(fit, new)",
        "fixest": "predict(other, new)",
        "statsmodels": "other.predict(new)",
    }
    return Suite(
        "lm, 200 rows, 3 numbers and " + ("text" if text else "a factor"),
        lambda: simulated(200, 3, 1, 3, text=text),
        [
            ("coef", "coef(lm(f, d))", coefficients, 2),
            ("summary as text", "str(summary(lm(f, d)))", SUMMARY_PEERS, 2),
            ("predict 3 rows", "predict(fit, new)", predictions, 2),
        ],
        "fit = lm(f, d); new = d[:3]; other = smf.ols(f, d).fit()",
        "fit <- lm(f, d); new <- d[1:3, ]; other <- feols(f, d)",
    )


def diagnostics(rows):
    verbs = "anova hatvalues rstandard rstudent cooks_distance dffits covratio dfbeta dfbetas influence_measures vif"
    return Suite(
        f"Diagnostics, {rows:,} rows, 8 numbers and a factor",
        lambda: simulated(rows, 8, 1, 3),
        [
            (verb, f"{verb}(fresh(fit))", {"R": f"{verb.replace('_', '.')}(fit)"}, 2)
            for verb in verbs.split()
        ],
        "fit = lm(f, d)",
        "fit <- lm(f, d)",
    )


def stepwise(name, make, goal=None, compare=True):
    starts = {"backward": "lm(f, d)", "forward": 'lm("y ~ 1", d), f', "both": 'lm("y ~ 1", d), f'}
    rows = []
    for direction, start in starts.items():
        for criterion in ("AIC", "BIC", "Cp", "adjr2", "CV", "p"):
            in_r = f'step({start.replace(chr(34), "")}, direction = "{direction}", trace = 0)'
            peers = {"R": in_r} if compare and criterion == "AIC" else {}
            ours = f'step({start}, direction="{direction}", criterion="{criterion}", trace=0)'
            rows.append(
                (
                    f"{direction} by {criterion}",
                    ours,
                    peers,
                    goal if peers and direction == "backward" else None,
                )
            )
    if compare:
        rows.append(("backward with the trace", "step(lm(f, d))", {"R": "step(lm(f, d))"}, goal))
    return Suite(f"step, {name}", make, rows)


def subsets(name, make, goal=None, compare=True):
    peers = {"R leaps": "regsubsets(f, d, nvmax = 99, really.big = TRUE)"} if compare else {}
    return Suite(
        f"regsubsets, {name}", make, [("all sizes", "regsubsets(f, d, nvmax=99)", peers, goal)]
    )


def penalised(name, make, setup, goal, ridge=False):
    lasso = {
        "R glmnet": "cv.glmnet(x, y)",
        "scikit-learn": "LassoCV(cv=10, eps=1e-4 if len(x) > x.shape[1] else 1e-2).fit(scale(x), y)",
        "adelie": "adelie.cv_grpnet(np.asfortranarray(scale(x)), adelie.glm.gaussian(np.array(y)), n_folds=10, min_ratio=1e-4 if len(x) > x.shape[1] else 1e-2, progress_bar=False)",
    }
    rows = [("lasso", "cv_glmnet(x, y)", lasso, goal)]
    rows += [
        ("ridge", "cv_glmnet(x, y, alpha=0)", {"R glmnet": "cv.glmnet(x, y, alpha = 0)"}, goal)
    ] * ridge
    return Suite(f"Ten-fold glmnet, {name}", make, rows, *setup)


SUITES = [
    small_fit(text=False),
    small_fit(text=True),
    *(
        Suite(
            f"lm, 1,000,000 rows, 30 numbers and two {'text columns' if text else 'factors'}",
            lambda text=text: simulated(1_000_000, 30, 2, text=text),
            [("summary as text", "str(summary(lm(f, d)))", SUMMARY_PEERS | DENSE, 3)],
            'x = np.asfortranarray(model_matrix(f, d).iloc[:, 1:]); y = d["y"].to_numpy()',
        )
        for text in (False, True)
    ),
    stepwise("Hitters", hitters, 10),
    stepwise("10,000 by 50", lambda: simulated(10_000, 50), 100),
    stepwise("1,000,000 by 30", lambda: simulated(1_000_000, 30), compare=False),
    stepwise("2,000 by 300", lambda: simulated(2000, 300), compare=False),
    diagnostics(200),
    diagnostics(1_000_000),
    Suite(
        "plot, 100,000 rows",
        lambda: simulated(100_000, 5),
        [("four diagnostics", "rendered(plot(fresh(fit)))", {}, None)],
        "fit = lm(f, d)",
    ),
    Suite(
        "Logistic, 200,000 by 20",
        lambda: binary(200_000, 20),
        [("summary as text", "str(summary(glm(f, binomial, d)))", LOGISTIC_PEERS | NEWTON, 2.5)],
        MATRICES[0],
    ),
    Suite(
        "Logistic, 200 by 4",
        lambda: binary(200, 4),
        [("summary as text", "str(summary(glm(f, binomial, d)))", LOGISTIC_PEERS, 2)],
    ),
    *(
        Suite(
            f"Logistic, {rows:,} by 12",
            lambda rows=rows: binary(rows, 12),
            [
                (
                    "step",
                    "step(glm(f, binomial, d), trace=0)",
                    {"R": "step(glm(f, binomial, d), trace = 0)"},
                    3,
                )
            ],
        )
        for rows in (500, 20_000)
    ),
    Suite(
        "Resampling, Auto",
        lambda: data("Auto")[["mpg", "horsepower"]].rename(columns={"mpg": "y"}),
        [
            ("leave one out", "cv_glm(d, fit)", {"R boot": "cv.glm(d, fit)"}, 100),
            ("ten folds", "cv_glm(d, fit, K=10)", {"R boot": "cv.glm(d, fit, K = 10)"}, 3),
            (
                "ten folds of a spline",
                "cv_glm(d, spline, K=10)",
                {"R boot": "cv.glm(d, spline, K = 10)"},
                3,
            ),
            (
                "bootstrap of lm",
                "boot(d, lambda d, i: coef(lm(f, d, i)), 500)",
                {"R boot": "boot(d, function(d, i) coef(lm(y ~ horsepower, d, i)), 500)"},
                2,
            ),
            ("a million rnorm", "rnorm(1_000_000)", {"R": "rnorm(1e6)"}, 1),
        ],
        'fit = glm("y ~ poly(horsepower, 2)", data=d); spline = glm("y ~ ns(horsepower, 4)", data=d)',
        "fit <- glm(y ~ poly(horsepower, 2), data = d); spline <- glm(y ~ ns(horsepower, 4), "
        "data = d)",
    ),
    *(
        Suite(
            f"rlm, {rows:,} by {columns}",
            lambda rows=rows, columns=columns: simulated(rows, columns),
            [
                (
                    "summary as text",
                    "str(summary(rlm(f, d)))",
                    {
                        "R MASS": "print(summary(MASS::rlm(f, d)))",
                        "statsmodels": "str(smf.rlm(f, d).fit().summary())",
                    },
                    2,
                )
            ],
        )
        for rows, columns in [(200, 4), (200_000, 20)]
    ),
    subsets("Hitters", hitters),
    subsets("30 correlated", lambda: simulated(1000, 30, correlation=0.6), 3),
    subsets("38 correlated", lambda: simulated(1000, 38, correlation=0.6), 30),
    subsets("40 correlated", lambda: simulated(1000, 40, correlation=0.6), 30),
    subsets("40 of pure noise", lambda: simulated(1000, 40, correlation=0, signals=0)),
    subsets("60 correlated", lambda: simulated(1000, 60, correlation=0.6), compare=False),
    subsets(
        "60 of pure noise", lambda: simulated(1000, 60, correlation=0, signals=0), compare=False
    ),
    penalised("Hitters", hitters, HITTERS_MATRICES, 2, ridge=True),
    penalised("100,000 by 100", lambda: simulated(100_000, 100), MATRICES, 5),
    penalised("200 by 5,000", lambda: simulated(200, 5000, signals=20), MATRICES, 2),
    Suite(
        "Ten-fold components, 10,000 by 50",
        lambda: simulated(10_000, 50),
        [
            (
                name,
                f'{name}(f, d, validation="CV")',
                {"R pls": f'{name}(f, data = d, validation = "CV")'},
                10,
            )
            for name in ("pcr", "plsr")
        ],
    ),
]
