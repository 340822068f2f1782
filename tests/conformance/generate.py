"""Write R scripts of random models, for record.R to answer and replay.py to check.

Usage: python generate.py FOLDER CASES [SEED]
"""

import random
import sys
from pathlib import Path

# Each data set: responses, numeric predictors, factors, and a positive column for weights.
SETS = {
    "mtcars": ("mpg qsec", "wt hp disp drat", "factor(cyl) factor(gear) factor(am) I(vs==1)", "carb"),
    "Carseats": ("CompPrice", "Price Income Age Population", "ShelveLoc Urban US", "Education"),
    "Credit": ("Rating Limit", "Income Age Education", "Gender Student Ethnicity", "Cards"),
    "airquality": ("Ozone Temp", "Wind Day Solar.R", "factor(Month) cut(Day,3)", "Day"),
    "iris": ("Sepal.Length", "Sepal.Width Petal.Length Petal.Width", "Species I(Sepal.Width>3)", "Petal.Width"),
    "Hitters": ("Salary AtBat", "Hits Years CRuns CAtBat", "League Division NewLeague", "Years"),
    "Boston": ("medv", "crim nox rm lstat tax", "ordered(rad) factor(chas)", "dis"),
}  # fmt: skip
TRANSFORMS = (
    "log({})", "sqrt({})", "I({}^2)", "I(1/{})", "poly({}, 2)", "scale({})", "ns({}, 3)",
    "bs({}, df = 5)", "cut({}, 3)", "poly({}, 2, raw = TRUE)", "I({}/1000)",
)  # fmt: skip
SHAPES = (
    "{x}", "{x} + {z}", "{f}", "{x} + {f}", "{x} * {f}", "{f} * {g}", "{f}/{x}", "{f}:{x}",
    "{f}:{g}", "({x} + {z} + {f})^2", "{g}:{f} + {x} + {f}", "{x} * {z} + {g}", "{f} + {g} %in% {f}",
    "{z} + {f} * {x} - {f}", "{x} + {z} + {f} + {g}", "{f} * {g} * {x}", "{x} + {z} + {w} + {f}",
)  # fmt: skip
VERBS = {
    "lm": [
        "fit", "summary(fit)", "confint(fit, level = 0.9)", "c(AIC(fit), BIC(fit), nobs(fit))",
        "unlabelled(predict(fit, head(na.omit(d), 4), interval = 'confidence'))",
        "formula(update(fit, . ~ . - 1))",
    ],
    "tables": [
        "anova(fit)", "drop1(fit, test = 'F')", "Anova(fit)", "Anova(fit, type = 3)",
        "add1(fit, ~ .^2 + {v}, test = 'F')", "anova(fit, update(fit, . ~ . + {v}))",
        "drop1(fit, test = 'Chisq', scale = 20)", "coeftest(fit, vcov = vcovHC(fit, type = 'HC1'))",
        "vif(fit)", "bptest(fit)", "bptest(fit, studentize = FALSE)", "outlierTest(fit)", "dwtest(fit)",
        "aov(fit)", "summary(aov(fit))", "TukeyHSD(aov(fit))", "glance(fit)",
    ],
    "influence": [
        f"head({name}(fit), 6)"
        for name in (
            "hatvalues", "rstandard", "rstudent", "cooks.distance", "dffits", "covratio", "dfbeta",
            "dfbetas",
        )
    ] + ["vcovHC(fit, type = 'HC0')", "head(influence.measures(fit)$infmat, 2)"],
    "glm": [
        "fit", "summary(fit)", "anova(fit)", "drop1(fit, test = 'Chisq')", "Anova(fit)",
        "Anova(fit, type = 3, test.statistic = 'Wald')", "Anova(fit, test.statistic = 'F')",
        "add1(fit, ~ . + {v}, test = 'LRT')", "anova(fit, update(fit, . ~ . + {v}))",
        "near(confint(fit), 1e-4)", "head(rstudent(fit), 4)", "head(cooks.distance(fit), 4)",
        "head(dfbetas(fit), 2)", "head(dffits(fit), 3)", "vcovHC(fit, type = 'HC0')", "vif(fit)",
        "head(predict(fit, type = 'response', se.fit = TRUE)$se.fit, 3)", "coeftest(fit)",
        "best <- step(fit)", "outlierTest(fit)", "glance(fit)",
    ],
    "step": [
        "best <- step(fit)", "best <- step(fit, ~ .^2 + {v}, steps = 4)",
        "best <- step(fit, list(upper = ~ . + {v}), k = 6, test = 'F')",
        "best <- step(update(fit, . ~ 1), formula(fit), direction = 'forward')",
    ],
}  # fmt: skip
WHOLE_SETS = (
    ("mtcars", "mpg"), ("Hitters", "Salary"), ("Boston", "medv"), ("Credit", "Balance"),
    ("Carseats", "Sales"), ("swiss", "Fertility"), ("College", "Apps"), ("longley", "Employed"),
)  # fmt: skip
FAMILIES = (
    ("I({y} > median({y}, na.rm = TRUE))", "binomial"),
    ("I({y} > mean({y}, na.rm = TRUE))", "binomial(link = 'probit')"),
    ("round({y})", "poisson"),
    ("{y}", "quasipoisson"),
    ("{y}", "Gamma"),
    ("{y}", "Gamma(link = 'log')"),
    ("{y}", "inverse.gaussian(link = 'log')"),
    ("{y}", "gaussian"),
)


def random_case(topic, chance):
    name = chance.choice(list(SETS))
    responses, numbers, factors, weight = (part.split() for part in SETS[name])
    x, z, w = (
        chance.choice(TRANSFORMS).format(column) if chance.random() < 0.3 else column
        for column in chance.sample(numbers, 3)
    )
    f, g = chance.sample(factors, 2)
    right = chance.choice(SHAPES).format(x=x, z=z, w=w, f=f, g=g) + " - 1" * (
        chance.random() < 0.15
    )
    left, function, options = chance.choice(responses), "lm", ""
    if topic == "glm":
        shape, family = chance.choice(FAMILIES)
        left, function, options = shape.format(y=left), "glm", f", family = {family}"
    options += f", weights = {weight[0]}" * (chance.random() < 0.25)
    options += f", subset = {numbers[0]} > min({numbers[0]})" * (chance.random() < 0.15)
    rows = f"na.omit({name})" if topic == "step" else name
    verbs = VERBS[topic] if topic == "lm" else [chance.choice(VERBS[topic])]
    lines = [f"d <- {rows}", f"fit <- {function}({left} ~ {right}, data = d{options})"]
    return lines + [verb.replace("{v}", f"I({weight[0]}^0.3)") for verb in verbs]


def some(chance, share, *options):
    return "".join(f", {option}" for option in options if chance.random() < share)


def random_selection(topic, chance):
    name, y = chance.choice(WHOLE_SETS)
    lines = [f"d <- na.omit({name})", f"set.seed({chance.randrange(1000)})"]
    weights = "weights = runif(nrow(d), 1, 3)"
    if topic == "subsets":
        options = some(chance, 0.25, "nbest = 3", "nvmax = 11", "weights = w", "intercept = FALSE")
        method = chance.choice(["exhaustive", "forward", "backward"])
        lines += [
            "w <- runif(nrow(d), 1, 3)",
            f"best <- regsubsets({y} ~ ., d, method = '{method}'{options})",
        ]
        lines += [f"summary(best)${field}" for field in ("which", "rss", "cp", "bic", "adjr2")]
        return lines + ["coef(best, 2)", "vcov(best, 2)"] * ("nbest" not in options)
    if topic == "components":
        options = some(chance, 0.5, "scale = TRUE", "ncomp = 3")
        options += chance.choice(
            ["", ", validation = 'CV'", ", validation = 'CV', segments = 4", ", validation = 'LOO'"]
        )
        lines += [
            f"fit <- {chance.choice(['pcr', 'plsr'])}({y} ~ ., data = d{options})",
            "summary(fit)",
        ]
        lines += ["coef(fit, ncomp = 2)", "R2(fit)", "MSEP(fit, newdata = head(d, 9))"]
        return [*lines, "py(unclass(scores(fit))[1:3, 1:3], 'scores(fit).iloc[:3, :3]')"]
    rows = chance.choice([12, 30, 500])
    lines += [
        f"d <- head(d, {rows})",
        f"py(x <- model.matrix({y} ~ ., d)[, -1], 'x = model_matrix(\"{y} ~ .\", d).iloc[:, 1:]')",
    ]
    family = chance.choice(["gaussian"] * 2 + ["binomial", "poisson"] * (rows > 30))
    lines.append(
        {
            "binomial": f"y <- d${y} > mean(d${y})",
            "poisson": f"y <- (d${y} - min(d${y})) / mean(d${y})",
        }.get(family, f"y <- d${y}")
    )
    lines += [
        weights.replace("weights =", "w <-"),
        "py(f <- runif(ncol(x)) * (1:ncol(x) != 2), "
        "'f = runif(x.shape[1]) * (np.arange(x.shape[1]) != 1)')",
    ]
    options = f", family = '{family}', alpha = {chance.choice([0, 0.3, 1, 1])}"
    options += some(
        chance,
        0.2,
        "weights = w",
        "standardize = FALSE",
        "intercept = FALSE",
        "penalty.factor = f",
        "nlambda = 30",
    )
    if chance.random() < 0.5:
        return [
            *lines,
            f"fit <- glmnet(x, y{options})",
            "fit$lambda",
            "near(fit$dev.ratio, 1e-4)",
            "near(py(predict(fit, head(x, 3), s = fit$lambda[4])[, 1], 'predict(fit, x[:3], "
            "s=fit.lambda_[3])'), 1e-4)",
        ]
    options += some(chance, 0.3, "type.measure = 'mae'", "nfolds = 4")
    return [
        *lines,
        f"cv <- cv.glmnet(x, y{options})",
        "near(py(unname(cv$cvm), 'cv.cvm'), 1e-4)",
        "c(cv$lambda.min, cv$lambda.1se)",
    ]


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    chance = random.Random(int(sys.argv[3]) if len(sys.argv) > 3 else 1)
    for part in ("scripts", "transcripts"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for topic in [*VERBS, "subsets", "components", "glmnet"]:
        make = random_case if topic in VERBS else random_selection
        cases = ["\n".join([f"## {i}", *make(topic, chance), ""]) for i in range(count)]
        (folder / f"scripts/random-{topic}.R").write_text("\n".join(cases))
