"""Times Python and R statements on the same data, by the same rule."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

BUDGET = 0.4  # seconds for each measurement, beyond one warm-up call
LONG = 2.0  # a call slower than this is timed once

R_SETUP = f"""
suppressMessages(for (p in c("splines", "leaps", "glmnet", "pls", "boot", "car", "lmtest",
  "sandwich", "broom", "fixest")) library(p, character.only = TRUE))
options(warn = -1); setFixest_notes(FALSE); setFixest_nthreads(parallel::detectCores())
nowhere <- file(nullfile(), "w")
now <- function() as.numeric(Sys.time())
timed <- function(f) {{
  sink(nowhere); on.exit(sink()); invisible(gc())
  start <- now(); f(); first <- now() - start
  if (first > {LONG}) return(first)
  start <- now(); f(); first <- now() - start
  calls <- max(1, floor({BUDGET} / 5 / max(first, 1e-6)))
  median(replicate(if (first > {BUDGET}) 3 else 5, {{
    start <- now(); for (i in seq_len(calls)) f(); (now() - start) / calls }}))
}}
"""


def timed(call):
    """Seconds per call: the median of five batches, or of three slow calls."""

    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    if (first := batch(1)) > LONG:
        return first
    first = batch(1)
    calls = max(1, int(BUDGET / 5 / max(first, 1e-6)))
    return statistics.median(batch(calls) for _ in range(3 if first > BUDGET else 5))


class R:
    """One R process. Set the environment variable R_PROGRAM if `R` is not on the PATH."""

    def __init__(self):
        command = [os.environ.get("R_PROGRAM", "R"), "--no-echo", "--vanilla"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.run(R_SETUP)

    def run(self, code):
        self.process.stdin.write(f'invisible({{{code}}}); cat("\\nfinished\\n")\n')
        self.process.stdin.flush()
        output = []
        for line in self.process.stdout:
            if line == "finished\n":
                return "".join(output)
            output.append(line)
        raise RuntimeError(f"R stopped at: {code}")

    def timed(self, code):
        return float(self.run(f"cat(timed(function() {{{code}}}))"))

    def send(self, name, frame):
        """Copy a DataFrame, bit for bit."""
        kinds = []
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "columns")).open("wb") as file:
                for position, (_, column) in enumerate(frame.items(), 1):
                    if column.dtype.kind == "O":
                        values = pd.Categorical(column)
                        levels = ", ".join(f'"{level}"' for level in values.categories)
                        maker = "factor" if column.dtype == "category" else "identity"
                        kinds.append(
                            f"{name}[[{position}]] <- {maker}(c({levels})[{name}[[{position}]] + "
                            "1])"
                        )
                        column = values.codes
                    file.write(np.asarray(column, dtype=float).tobytes())
            names = ",\n".join(f'"{column}"' for column in frame)
            self.run(
                f'cells <- readBin("{path.as_posix()}", "double", {frame.size})\n'
                f"{name} <- as.data.frame(matrix(cells, {len(frame)}))\n"
                f"names({name}) <- c({names})\n" + "\n".join(kinds)
            )
