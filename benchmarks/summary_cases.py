"""Timings of the summary of data."""

from functools import partial

from cases import Suite, simulated

SUITES = [
    Suite(
        f"Summary of data, {rows:,} rows, 10 numbers and two factors",
        partial(simulated, rows, 10, 2),
        [("as text", "str(summary(d))", {"R": "print(summary(d))"}, 1)],
    )
    for rows in (200, 1_000_000)
]
