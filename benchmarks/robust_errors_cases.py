"""Timings of robust covariances and of score tests."""

import numpy as np
from cases import Suite, simulated

TERMS = "x0 + x1 + x2 + x3 + g0"
FITS = 'fit = lm("y ~ {0}", data=d); logistic = glm("hit ~ {0}", family=binomial, data=d)'
CALLS = [
    ("vcovCL", 'vcovCL(fit, "~ firm")'),
    ("vcovCL, two ways", 'vcovCL(fit, "~ firm + g0")'),
    ("vcovCL, HC2", "vcovCL(fit, d.firm, type='HC2')"),
    ("NeweyWest", "NeweyWest(fit)"),
    ("Anova, White's", "Anova(fit, white_adjust='hc3')"),
    ("anova, Rao", "anova(logistic, test='Rao')"),
    ("drop1, Rao", "drop1(logistic, test='Rao')"),
]


def panel(rows):
    frame = simulated(rows, 4, factors=1, levels=4)
    firms = np.random.default_rng(rows).integers(0, min(rows // 10, 2000), rows)
    return frame.assign(firm=firms, hit=1.0 * (frame["y"] > 0))


def in_r(code):
    return code.replace('"', "").replace("d.firm", "d$firm").replace("white_", "white.")


def suite(rows, calls):
    fits = FITS.format(TERMS)
    timed = [(name, code, {"R": f"suppressMessages({in_r(code)})"}, 1) for name, code in calls]
    return Suite(f"Robust errors, {rows:,} rows", lambda: panel(rows), timed, fits, in_r(fits))


# On 100,000 rows R takes too long over HC2 and drop1 to time them here.
SUITES = [suite(1000, CALLS), suite(100_000, [CALLS[i] for i in (0, 1, 3, 4, 5)])]
