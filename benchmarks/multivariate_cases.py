"""Timings of `lm` with several responses, and of `manova`."""

import numpy as np
from cases import Suite, simulated

from rpylm import data


def with_responses(count, *arguments, **options):
    frame = simulated(*arguments, **options)
    signal = frame.pop("y").to_numpy()
    noise = np.random.default_rng(count).normal(size=(count, len(frame)))
    return frame.assign(**{f"y{i}": signal / (i + 1) + each for i, each in enumerate(noise)})


def suite(name, make, left, right, python="", peers=({}, {}), goal=2):
    text = f"cbind({', '.join(left)}) ~ {' + '.join(right)}"
    fit, tests = f"lm('{text}', d)", f"str(summary(manova('{text}', d)))"
    rows = [
        ("fit", fit, {"R": f"lm({text}, d)", **peers[0]}, goal),
        ("summary", f"str(summary({fit}))", {"R": f"print(summary(lm({text}, d)))"}, goal),
        ("manova", tests, {"R": f"print(summary(manova({text}, d)))", **peers[1]}, goal),
    ]
    return Suite(f"Several responses, {name}", make, rows, python)


LEFT, RIGHT = [f"y{i}" for i in range(5)], [f"x{i}" for i in range(20)]
SET_UP = f"""
from sklearn.linear_model import LinearRegression
from statsmodels.multivariate.manova import MANOVA
X, Y = d[{RIGHT}].to_numpy(), d[{LEFT}].to_numpy()
with_ones = d[{RIGHT}].assign(one=1.0).to_numpy()
"""
PEERS = (
    {"scikit-learn": "LinearRegression().fit(X, Y)"},
    {"statsmodels": "MANOVA(Y, with_ones).mv_test()"},
)

SUITES = [
    suite("mtcars", lambda: data("mtcars"), ["mpg", "qsec"], ["wt", "hp"], goal=1),
    suite("100,000 by 20", lambda: with_responses(5, 100_000, 20), LEFT, RIGHT, SET_UP, PEERS),
    suite(
        "100,000 rows, 100 groups",
        lambda: with_responses(5, 100_000, 1, factors=1, levels=100),
        LEFT,
        ["x0", "g0"],
    ),
]
