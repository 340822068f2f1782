"""Time lm on Dask frames, and print the results as Markdown.

Usage: python benchmarks/partitions.py
"""

import os
import resource
import subprocess
import sys
import tempfile
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from cases import simulated
from run import duration
from timing import R, timed

from rpylm import binomial, glm, lm, step

PART_ROWS, COLUMNS = 500_000, 20


def generated(number):
    values = np.random.default_rng(number).standard_normal((COLUMNS + 1, PART_ROWS))
    values[-1] += values[:5].sum(axis=0)
    return pd.DataFrame(values.T, columns=[*(f"x{j}" for j in range(COLUMNS)), "y"], copy=False)


def lazily(rows):
    return dd.from_map(generated, range(rows // PART_ROWS), meta=generated(0)[:0])


def biglm_time(rows):
    """With each chunk already in R's memory, so that no reading counts against it."""
    r = R()
    r.send("d", simulated(PART_ROWS, COLUMNS))
    r.run("f <- formula(terms(y ~ ., data = d))")
    more = rows // PART_ROWS - 1
    return r.timed(f"{{m <- biglm::biglm(f, d); for (i in 1:{more}) m <- update(m, d); coef(m)}}")


def in_new_process(rows):
    """Seconds, and peak bytes of the whole process."""
    output = subprocess.check_output([sys.executable, __file__, str(rows)], text=True)
    return map(float, output.split())


def table():
    # First, since a child starts with its parent's peak of memory.
    (fewer, _), (seconds, peak) = in_new_process(10**7), in_new_process(10**8)
    print("| Work | rpylm | Beside | Goal |\n|---|--:|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        lazily(10**7).to_parquet(folder)
        os.sync()  # or the first timing would share the machine with the writing
        files = dd.read_parquet(folder)
        files.sum().compute()
        ours = timed(lambda: str(lm("y ~ .", files).summary()))
        sums, peer = timed(lambda: files.sum().compute()), biglm_time(10**7)
        print(
            f"| `lm`, 10,000,000 by 20 in Parquet | {duration(ours)} | {ours / sums:.2f} times "
            f"Dask's column sums; {peer / ours:.1f}x biglm | At most 1.5; 5x |"
        )
        logistic = timed(lambda: str(glm("I(y > 0) ~ .", binomial, files).summary()))
        print(f"| Logistic regression on the same | {duration(logistic)} | | |")
        fit = lm("y ~ .", files)
        print(f"| `step` after that `lm` | {duration(timed(lambda: step(fit, trace=0)))} | | |")
    print(
        f"| `lm`, 100,000,000 by 20, generated | {duration(seconds)} | {seconds / fewer:.1f} times "
        f"a tenth of the rows; {peak / 1e9:.2f} GB | About 10; under 2 GB |"
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        frame, start = lazily(int(sys.argv[1])), time.perf_counter()
        lm("y ~ .", frame)
        print(time.perf_counter() - start, 1024 * resource.getrusage(0).ru_maxrss)
    else:
        table()
