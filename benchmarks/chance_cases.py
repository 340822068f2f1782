"""Timings of the distributions of data, and of BCa intervals."""

from functools import partial

from cases import Suite, simulated

CALLS = [
    "dbinom(k, 40, 0.3)",
    "pbinom(k, 40, 0.3)",
    "qbinom(u, 40, 0.3)",
    "dpois(k, 12)",
    "ppois(k, 12)",
    "qpois(u, 12)",
    "qexp(u, 2)",
    "pt(u, 9, ncp=1)",
    "pf(u, 3, 9, ncp=1)",
    "pchisq(u, 3, ncp=1)",
    "ptukey(few, 4, 20)",
]
SUITES = [
    Suite(
        "Distributions, 100,000 values (200 for ptukey)",
        partial(simulated, 100_000, 1),
        [(call, call, {"R": call}, 1) for call in CALLS],
        'u = pnorm(d["x0"].to_numpy()); k = np.floor(25 * u); few = 5 * u[:200]',
        "u <- pnorm(d$x0); k <- floor(25 * u); few <- 5 * u[1:200]",
    ),
    Suite(
        "BCa, 500 rows, 2,000 resamples",
        partial(simulated, 500, 1),
        [("interval", 'boot_ci(b, type="bca")', {"R boot": 'boot.ci(b, type = "bca")'}, 1)],
        'b = boot(d["y"].to_numpy(), lambda y, i: y[i].var(), 2000)',
        "b <- boot(d$y, function(y, i) var(y[i]), 2000)",
    ),
]
