"""Time rpylm beside its peers, and print the results as Markdown.

Usage: python benchmarks/run.py [--alone] [--only TEXT] [PART_OF_A_SUITE_NAME ...]
"""

import argparse
import contextlib
import importlib
import io
import os
import statistics
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from timeit import timeit

import matplotlib.pyplot as plt
import numpy as np
from cases import FORMULA_IN_R, simulated, written_out
from timing import R, timed

import rpylm

PEERS = """
import adelie, pyfixest, statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor as Glum
from rpylm import df
from sklearn.linear_model import LassoCV, LogisticRegression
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


def run_suite(suite, r, only):
    frame = suite.make()
    names = {"np": np, "d": frame, "f": written_out(frame), "fresh": fresh, "rendered": rendered}
    exec("from rpylm import *" + PEERS + suite.python, names)
    if r and any(peers for _, _, peers, _ in suite.rows):
        r.send("d", frame)
        r.run(f"{FORMULA_IN_R if frame.shape[1] < 500 else ''}\n{suite.r}")
    print(
        f"\n### {suite.name}\n\n| Work | rpylm | Fastest peer | Ratio | Goal "
        "|\n|---|--:|---|--:|---|"
    )
    ratios = []
    for label, code, peers, goal in suite.rows:
        if only not in label:
            continue
        ours = time_python(code, names)
        times = {
            peer: r.timed(theirs)
            if peer.startswith(("R", "fixest"))
            else time_python(theirs, names)
            for peer, theirs in (peers.items() if r else ())
        }
        cells = ["", "", ""]
        if times:
            fastest = min(times, key=times.get)
            ratios.append(ratio := times[fastest] / ours)
            verdict = "" if goal is None else f"{goal}x" + " **missed**" * (ratio < goal)
            cells = [
                f"{fastest}, {duration(times[fastest])}",
                f"{ratio:.{1 + (ratio < 1)}f}x",
                verdict,
            ]
        print(
            "|",
            " | ".join([f"`{label}`" if suite.survey else label, duration(ours), *cells]),
            "|",
            flush=True,
        )
    if suite.survey and ratios:
        slower = sum(ratio < 1 for ratio in ratios)
        print(
            f"\nThe median ratio is {statistics.median(ratios):.1f}x; "
            f"{slower} of {len(ratios)} are slower than R."
        )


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
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    r = None if options.alone else R()
    if any(part in "Footprint" for part in options.suites):
        footprint()
    for suite in all_suites():
        if any(part in suite.name for part in options.suites):
            run_suite(suite, r, options.only)
