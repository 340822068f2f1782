"""What is timed. A suite is shared data and set-up, then rows of (name, rpylm, peers, goal).

A peer whose name starts with "R" or "fixest" is R code; any other is Python.
"""

from dataclasses import dataclass, field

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
    survey: bool = field(default=False, kw_only=True)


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


GOALS = [
    small_fit(text=False),
    small_fit(text=True),
    *(
        Suite(
            f"lm, 1,000,000 rows, 30 numbers and two {'text columns' if text else 'factors'}",
            lambda text=text: simulated(1_000_000, 30, 2, text=text),
            [("summary as text", "str(summary(lm(f, d)))", SUMMARY_PEERS, 10)],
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
        [("summary as text", "str(summary(glm(f, binomial, d)))", LOGISTIC_PEERS, 5)],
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

# The other public functions. Each line is Python; R's follows "|" unless it only differs by rule.
EVERYTHING = """
lm(f, d)
summary(fresh(fit))
coef(fit)
fitted(fresh(fit))
residuals(fresh(fit))
vcov(fresh(fit))
confint(fresh(fit))
confint_default(fresh(logistic))
predict(fit, d, interval="prediction")
nobs(fit)
df_residual(fit)
deviance(fit)
sigma(fit)
logLik(fit)
AIC(fit)
BIC(fit)
formula(fit)
model_matrix(fit)
contrasts(g)
contr_treatment(5)
contr_sum(5)
contr_helmert(5)
contr_poly(5)
update(fit, ". ~ . - x0") | update(fit, . ~ . - x0)
glm("I(y > 0) ~ .", binomial, d) | glm(I(y > 0) ~ ., binomial, d)
glm("p ~ x0 + x1", poisson, e) | glm(p ~ x0 + x1, poisson, e)
glm("p ~ x0 + x1", Gamma("log"), e) | glm(p ~ x0 + x1, Gamma("log"), e)
confint(logistic, "x0") | suppressMessages(confint(logistic, "x0"))
anova(logistic)
anova(small, fit)
Anova(fit)
drop1(fit, test="F")
add1(small, f, test="F")
extractAIC(fit)
step(fit, trace=0)
linearHypothesis(fit, "x0 = x1")
aov(f, d)
TukeyHSD(groups)
outlierTest(fresh(fit))
press(fresh(fit)) | sum(rstandard(fit, type = "predictive")^2)
vcovHC(fresh(fit))
coeftest(fresh(fit))
bptest(fresh(fit))
dwtest(fresh(fit))
shapiro_test(few)
boxcox(positive, plotit=False) | MASS::boxcox(positive, plotit = FALSE)
tidy(fresh(fit))
glance(fresh(fit))
augment(fresh(fit))
dnorm(y)
pnorm(y)
qnorm(u)
dt(y, 7)
pt(y, 7)
qt(u, 7)
df(u, 3, 7)
pf(u, 3, 7)
qf(u, 3, 7)
dchisq(u, 3)
pchisq(u, 3)
qchisq(u, 3)
set_seed(1)
runif(n)
rnorm(n)
rbinom(n, 10, 0.3)
rpois(n, 3)
rexp(n)
rchisq(n, 5)
rt(n, 5)
sample(n)
sample(n, n, True) | sample(n, n, TRUE)
cv_glm(d, gaussian_fit, K=10)
cross_validate(gaussian_fit) | cv.glm(d, gaussian_fit, K = 10)
boot(y, lambda y, i: y[i].mean(), 100) | boot(y, function(y, i) mean(y[i]), 100)
boot_ci(resampled, type="perc")
regsubsets(f, d)
summary(best)
glmnet(x, y)
glmnet(x, y, alpha=0.5)
glmnet(x, z, "binomial")
cv_glmnet(x, y)
predict(path, x, s=0.1)
pcr(f, d) | pcr(f, data = d)
plsr(f, d) | plsr(f, data = d)
RMSEP(components)
MSEP(components)
R2(components)
explvar(components)
scores(components)
loadings(components)
rendered(plot(fresh(fit))) | rendered({par(mfrow = c(2, 2)); plot(fit)})
rendered(qqline(y, qqnorm(y))) | rendered({qqnorm(y); qqline(y)})
rendered(abline(small, ax=plot("y ~ x0", d))) | rendered({plot(y ~ x0, d); abline(small)})
rendered(termplot(small, se=True)) | rendered(termplot(small, se = TRUE))
rendered(avPlots(small)) | rendered(avPlots(small))
rendered(validationplot(components)) | rendered(validationplot(components))
"""
SURVEY_PYTHON = """
n = len(d); y = d["y"].to_numpy(); g = d["g0"]; x = d.filter(like="x").to_numpy(); z = y > 0
u = pnorm(y); few = y[:5000]; e = d.assign(p=np.round(np.exp(y / 2)) + 1)
fit = lm(f, d); small = lm("y ~ x0", d); positive = lm("p ~ x0 + x1", e); groups = aov("y ~ g0", d)
logistic = glm("I(y > 0) ~ .", binomial, d); gaussian_fit = glm(f, data=d); best = regsubsets(f, d)
path = glmnet(x, y); components = pcr(f, d, validation="CV")
resampled = boot(few, lambda y, i: y[i].mean(), 999)
"""
SURVEY_R = """
n <- nrow(d); y <- d$y; g <- d$g0; x <- as.matrix(d[startsWith(names(d), "x")]); z <- y > 0
u <- pnorm(y); few <- head(y, 5000); e <- transform(d, p = round(exp(y / 2)) + 1)
fit <- lm(f, d); small <- lm(y ~ x0, d); positive <- lm(p ~ x0 + x1, e); groups <- aov(y ~ g0, d)
logistic <- glm(I(y > 0) ~ ., binomial, d); gaussian_fit <- glm(f, data = d); best <- regsubsets(f, d)
path <- glmnet(x, y); components <- pcr(f, data = d, validation = "CV")
resampled <- boot(few, function(y, i) mean(y[i]), 999)
rendered <- function(drawing) { png(tempfile(), 900, 700); drawing; dev.off() }
"""


def survey(rows, numbers):
    cases = []
    for line in EVERYTHING.strip().splitlines():
        ours, _, theirs = line.partition(" | ")
        plain = ours.replace("fresh(fit)", "fit").replace("fresh(logistic)", "logistic")
        function, _, arguments = plain.partition("(")
        cases.append((plain, ours, {"R": theirs or f"{function.replace('_', '.')}({arguments}"}, 1))
    name = f"Every function, {rows:,} rows, {numbers} numbers and a factor"
    return Suite(
        name, lambda: simulated(rows, numbers, 1, 4), cases, SURVEY_PYTHON, SURVEY_R, survey=True
    )


SUITES = [*GOALS, survey(200, 5), survey(100_000, 12)]
