"""Timings of the classical tests."""

import numpy as np
import pandas as pd
from cases import Suite


def grouped(rows, groups):
    random = np.random.default_rng(rows)
    x, y = random.normal(size=(2, rows))
    g, h = (
        pd.Categorical(np.arange(rows) % count).rename_categories("g{}".format)
        for count in (groups, 2)
    )
    return pd.DataFrame({"x": x, "y": y, "g": random.permutation(g), "h": h}).astype(
        {"g": "category"}
    )


def in_both(function, arguments):
    """A row for a call whose arguments read alike in the two languages."""
    in_r = arguments.replace('"', "").replace("d.", "d$").replace("_", ".").replace("True", "TRUE")
    ours = f"{function.split('::')[-1].replace('.', '_')}({arguments})"
    return ours, ours, {"R": f"{function}({in_r})"}, 1


LARGE = [
    ("t.test", '"y ~ h", d'),
    ("var.test", '"y ~ h", d'),
    ("cor.test", "d.x, d.y"),
    ("cor.test", "d.x, d.y, method='spearman'"),
    ("chisq.test", "d.g, d.h"),
    ("bartlett.test", '"y ~ g", d'),
    ("oneway.test", '"y ~ g", d'),
    ("kruskal.test", '"y ~ g", d'),
    ("wilcox.test", '"y ~ h", d'),
    ("pairwise.t.test", "d.y, d.g"),
    ("car::ncvTest", "fit"),
    ("lmtest::bgtest", "fit, 4"),
]
MEDIUM = [
    ("car::leveneTest", '"y ~ g", d'),
    ("cor.test", "d.x, d.y, method='kendall'"),
    ("wilcox.test", "d.x, d.y, conf_int=True"),
    ("pairwise.t.test", "d.y, d.g, paired=True"),
    ("p.adjust", "p, 'hommel'"),
]
SMALL = [("wilcox.test", "d.x, d.y, conf_int=True"), ("cor.test", "d.x, d.y, method='kendall'")]
SUITES = [
    Suite(
        f"Classical tests, {rows:,} rows in {groups} groups",
        lambda rows=rows, groups=groups: grouped(rows, groups),
        [in_both(*call) for call in calls],
        python='fit = lm("y ~ x", d); p = pnorm(d.x)',
        r="fit <- lm(y ~ x, d); p <- pnorm(d$x)",
    )
    for rows, groups, calls in [(100_000, 200, LARGE), (2000, 40, MEDIUM), (49, 7, SMALL)]
]
