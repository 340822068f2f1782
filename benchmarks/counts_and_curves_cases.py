"""Timings of negative binomial regression and of nonlinear least squares."""

import numpy as np
import pandas as pd
from cases import Suite, simulated, written_out

from rpylm import data


def counts(rows):
    frame = simulated(rows, 10, 1)
    means = np.exp(1 + 0.3 * frame["x0"] - 0.2 * frame["x1"])
    return frame.assign(y=np.random.default_rng(rows).negative_binomial(2, 2 / (2 + means)))


def growth(rows):
    random = np.random.default_rng(rows)
    x = random.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": 8 / (1 + np.exp((4 - x) / 1.5)) + random.normal(size=rows)})


def count_suite(name, make, text, goal):
    peers = {
        "R": f"print(summary(MASS::glm.nb({text}, d)))",
        "statsmodels": f"str(smf.negativebinomial('{text}', d).fit(disp=0).summary())",
    }
    rows = [("fit and summary", f"str(summary(glm_nb('{text}', d)))", peers, goal)]
    return Suite(f"glm_nb, {name}", make, rows, "import statsmodels.formula.api as smf")


def curve_suite(name, make, text, start, automatic, goal):
    rows = [
        (
            "fit and summary",
            f"str(summary(nls('{text}', d, dict({start}))))",
            {"R": f"print(summary(nls({text}, d, list({start}))))"},
            goal,
        ),
        ("self-starting", f"nls('{automatic}', d)", {"R": f"nls({automatic}, d)"}, goal),
        ("confint", "confint(fit)", {"R": "suppressMessages(confint(fit))"}, goal),
    ]
    in_python, in_r = f"nls('{text}', d, dict({start}))", f"nls({text}, d, list({start}))"
    return Suite(f"nls, {name}", make, rows, f"fit = {in_python}", f"fit <- {in_r}")


SUITES = [
    count_suite("warpbreaks", lambda: data("warpbreaks"), "breaks ~ wool + tension", 1),
    count_suite("100,000 rows", lambda: counts(100_000), written_out(counts(10)), 2),
    curve_suite(
        "mtcars",
        lambda: data("mtcars"),
        "mpg ~ a * exp(b * wt)",
        "a = 40, b = -0.2",
        "mpg ~ SSasymp(hp, Asym, R0, lrc)",
        1,
    ),
    curve_suite(
        "100,000 rows",
        lambda: growth(100_000),
        "y ~ a / (1 + exp((m - x) / s))",
        "a = 6, m = 5, s = 1",
        "y ~ SSlogis(x, a, m, s)",
        2,
    ),
]
