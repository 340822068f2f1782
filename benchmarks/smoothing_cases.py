"""Timings of the smoothers."""

import numpy as np
import pandas as pd
from cases import Suite

from rpylm import data


def wavy(rows):
    random = np.random.default_rng(rows)
    x, z = random.uniform(0, 10, (2, rows))
    y = np.sin(x) + np.log1p(z) + random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "y": y, "hit": 1.0 * (y > 2)})


def wages():
    frame = data("Wage").rename(columns={"age": "x", "year": "z", "wage": "y"})[["x", "z", "y"]]
    return frame.assign(hit=1.0 * (frame["y"] > 150))


def smoothers(name, make, goals, width):
    def in_gam(package, text, more=""):
        call = f"{package}::gam(as.formula('{text}', asNamespace('{package}')), data = d{more})"
        return f'str(summary(gam("{text}", data=d{more})))', {
            f"R {package}": f"print(summary({call}))"
        }

    chosen = "s(x) + s(z)" if name != "Wage" else "s(x) + s(z, k = 5)"
    rows = [
        ("smooth_spline by GCV", "smooth_spline(d.x, d.y)", {"R": "smooth.spline(d$x, d$y)"}),
        ("gam, two set df", *in_gam("gam", "y ~ s(x, 4) + s(z, 4)")),
        ("gam, two chosen", *in_gam("mgcv", f"y ~ {chosen}")),
        (
            "lowess",
            "lowess(d.x, d.y)",
            {
                "R": "lowess(d$x, d$y)",
                "statsmodels": "sm_lowess(d.y, d.x, delta=np.ptp(d.x) / 100)",
            },
        ),
        (
            "ksmooth, normal",
            f'ksmooth(d.x, d.y, "normal", {width})',
            {"R": f'ksmooth(d$x, d$y, "normal", {width})'},
        ),
        (
            "ksmooth, box",
            f"ksmooth(d.x, d.y, bandwidth={width})",
            {"R": f"ksmooth(d$x, d$y, bandwidth = {width})"},
        ),
        (
            "logistic gam, two set df",
            *in_gam("gam", "hit ~ s(x, 4) + s(z, 4)", ", family=binomial"),
        ),
        ("logistic gam, two chosen", *in_gam("mgcv", f"hit ~ {chosen}", ", family=binomial")),
        ("gam by REML", *in_gam("mgcv", f"y ~ {chosen}", ", method='REML'")),
    ]
    return Suite(f"Smoothers, {name}", make, [(*row, goal) for row, goal in zip(rows, goals)])


def local_regression(name, make, text, goal):
    ours, columns = f'str(loess("{text}", d))', text.removeprefix("y ~ ").split(" + ")
    approximate = f"misc_loess(d[{columns}].to_numpy(), d.y.to_numpy(copy=True)).fit()"
    rows = [
        ("printed", ours, {"R": f"print(loess({text}, d))"}, goal),
        ("beside approximate statistics", ours, {"scikit-misc": approximate}, None),
    ]
    return Suite(f"loess, {name}", make, rows)


SUITES = [
    smoothers("100,000 rows", lambda: wavy(100_000), [5, 3, 10, 2, 2, 2, None, None, None], 0.5),
    smoothers("Wage", wages, [1] * 9, 5),
    local_regression("20,000 rows, two predictors", lambda: wavy(20_000), "y ~ x + z", 10),
    local_regression("Wage", wages, "y ~ x", 1),
]
