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


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    chance = random.Random(int(sys.argv[3]) if len(sys.argv) > 3 else 1)
    for part in ("scripts", "transcripts"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for topic in VERBS:
        cases = ["\n".join([f"## {i}", *random_case(topic, chance), ""]) for i in range(count)]
        (folder / f"scripts/random-{topic}.R").write_text("\n".join(cases))
