"""Time rpylm beside its peers, and print the results as Markdown.

Usage: python benchmarks/run.py [--alone] [--headline] [--only TEXT] [PART_OF_A_SUITE_NAME ...]
"""

import argparse
import contextlib
import importlib
import io
import os
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from cases import FORMULA_IN_R, simulated, written_out
from headline import HEADLINE
from timing import R, timed

import rpylm

WAITED_FOR = 0.005  # seconds
PEERS = """
import adelie, pyfixest, statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor as Glum
from rpylm import df
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.preprocessing import scale
from skmisc.loess import loess as misc_loess
from statsmodels.nonparametric.smoothers_lowess import lowess as sm_lowess
"""


def fresh(fit):
    """Forget what earlier calls computed, so that no timing is of a cached answer."""
    solved = fit._regression
    eager = () if solved.is_exact else ("link_values", "means")  # glm's iteration leaves these
    for name in ("link_values", "means", "leverages", "estimates"):
        if name not in eager:
            vars(solved).pop(name, None)
    vars(solved.solution).pop("covariance", None)
    return fit


def rendered(drawing):
    drawing.figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def time_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return timed(eval(f"lambda: {code}", names))


class Timing(NamedTuple):
    ours: float
    peer: str | None  # the fastest
    theirs: float
    goal: float | None

    def cells(self):
        if not self.peer:
            return [duration(self.ours), "", "", ""]
        ratio = self.theirs / self.ours
        shown = f"{ratio:.{2 if ratio < 1 else 1 if ratio < 20 else 0}f}x"
        verdict = f"{self.goal}x" + " **missed**" * (ratio < self.goal) if self.goal else ""
        return [duration(self.ours), f"{self.peer}, {duration(self.theirs)}", shown, verdict]


def timings(suite, r, is_wanted):
    if not (rows := [row for row in suite.rows if is_wanted(suite.name, row[0])]):
        return
    frame = suite.make()
    names = {"np": np, "d": frame, "f": written_out(frame), "fresh": fresh, "rendered": rendered}
    exec("from rpylm import *" + PEERS + suite.python, names)
    if r and any(peers for _, _, peers, _ in rows):
        r.send("d", frame)
        r.run(f"{FORMULA_IN_R if frame.shape[1] < 500 else ''}\n{suite.r}")
    for label, code, peers, goal in rows:
        ours = time_python(code, names)
        times = {
            peer: r.timed(theirs)
            if peer.startswith(("R", "fixest"))
            else time_python(theirs, names)
            for peer, theirs in (peers.items() if r else ())
        }
        fastest = min(times, key=times.get, default=None)
        yield label, Timing(ours, fastest, times.get(fastest, 0), goal)


def print_table(title, rows):
    """Each row as soon as it is ready. Gives them all."""
    printed = {}
    for label, timing in rows:
        if not printed:
            print(f"\n### {title}\n\n| Work | rpylm | Fastest peer | Ratio | Goal |")
            print("|---|--:|---|--:|---|")
        print("|", " | ".join([label, *timing.cells()]), "|", flush=True)
        printed[label] = timing
    return printed


def run(r, is_wanted):
    found = {}
    for suite in all_suites():
        printed = print_table(suite.name, timings(suite, r, is_wanted))
        found |= {(suite.name, label): timing for label, timing in printed.items()}
    print_table("Headline", ((k, found[row]) for k, row in HEADLINE.items() if row in found))
    slower = {": ".join(row): t for row, t in found.items() if WAITED_FOR < t.theirs < t.ours}
    print_table("Slower than a peer that takes over 5 ms", slower.items())


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def summary_cost(rows):
    """Seconds and extra bytes."""
    frame = simulated(rows, 30, 2)

    def call():
        return str(rpylm.lm("y ~ .", frame).summary())

    return timed(call), peak_memory(call)


def footprint():
    # With compiled bytecode, as after any ordinary install.
    start = partial(subprocess.run, check=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""})
    imports = [partial(start, [sys.executable, "-c", f"import {n}"]) for n in ("rpylm", "pandas")]
    ours, pandas = np.min([[timeit(call, number=1) for call in imports] for _ in range(15)], axis=0)
    (seconds, peak), (more_seconds, higher_peak) = map(summary_cost, (10**6, 10**7))
    share = peak / (8 * 49 * 10**6)
    noise = simulated(1000, 60, correlation=0, signals=0)
    search_peak = peak_memory(lambda: rpylm.regsubsets("y ~ .", noise, nvmax=60))
    print("\n### Footprint\n")
    print(f"- `import rpylm` takes {ours / pandas:.2f}x `import pandas` (goal: at most 1.5x).")
    print(
        f"- The million-row summary peaks at {share:.0%} of its design matrix in extra memory "
        "(goal: under 50%)."
    )
    print(
        f"- Ten times the rows take {more_seconds / seconds:.1f}x the time and "
        f"{higher_peak / peak:.1f}x the memory."
    )
    print(
        f"- The search of 60 noise candidates peaks at {search_peak / 1e6:.0f} MB (goal: under 1 "
        "GB)."
    )


def all_suites():
    for path in sorted(Path(__file__).parent.glob("*cases.py")):
        yield from importlib.import_module(path.stem).SUITES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=[""])
    parser.add_argument("--alone", action="store_true", help="time rpylm only")
    parser.add_argument("--only", default="", help="time only the rows whose name has this text")
    parser.add_argument("--headline", action="store_true", help="time only the documented rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    r = None if options.alone else R()
    if any(part in "Footprint" for part in options.suites) and not options.headline:
        footprint()

    def is_wanted(suite, row):
        is_named = any(part in suite for part in options.suites) and options.only in row
        return is_named and (not options.headline or (suite, row) in HEADLINE.values())

    run(r, is_wanted)
