"""Timings of adjusted means, and of analysis of variance in strata."""

import numpy as np
import pandas as pd
from cases import Suite


def factorial(**sizes):
    levels = [[f"{name}{i}" for i in range(size)] for name, size in sizes.items()]
    frame = pd.MultiIndex.from_product(levels, names=list(sizes)).to_frame(index=False)
    x, y = np.random.default_rng(len(frame)).normal(size=(2, len(frame)))
    return frame.astype("category").assign(x=x, y=y)


def means(name, **sizes):
    rows = [
        (label, f"str(emmeans(fit, '{specs}'))", {"R": f"print(emmeans(fit, {specs}))"}, 1)
        for label, specs in [("means", "~ a | b"), ("Tukey's pairs", "pairwise ~ a")]
    ]
    return Suite(
        f"Adjusted means, {name}",
        lambda: factorial(**sizes).drop(columns="r"),
        rows,
        "fit = lm('y ~ a + b + x', d)",
        "library(emmeans); fit <- lm(y ~ a + b + x, d)",
    )


def strata(name, **sizes):
    rows = []
    for errors in ("s", "s/(a * b)"):
        text = f"y ~ a * b + Error({errors})"
        in_r = {"R": f"print(summary(aov({text}, d)))"}
        rows.append((f"Error({errors})", f"str(summary(aov('{text}', d)))", in_r, 1))
    return Suite(f"Error strata, {name}", lambda: factorial(**sizes), rows)


SUITES = [
    means("54 rows", a=3, b=2, r=9),
    means("100,000 rows, 50 groups", a=50, b=4, r=500),
    strata("100 subjects", s=100, a=3, b=2, r=2),
    strata("100,000 rows", s=10, a=2, b=2, r=2500),
]
