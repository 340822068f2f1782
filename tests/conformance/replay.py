"""Replay transcripts recorded from R against rpylm.

Usage: python replay.py [-v] [--folder DIR] [TRANSCRIPT[/CASE] ...]
"""

import argparse
import contextlib
import difflib
import io
import json
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rpylm

TOLERANCE = 1e-6
# The echoed call holds the caller's own source text, which differs between the languages.
ECHOED_CALL = re.compile(r"^(Call:|Fit:)\s*[\w.:]+\(", re.MULTILINE)


@dataclass
class Line:
    code: str
    printed: list[str] = field(default_factory=list)
    values: dict[str, Any] | None = None
    error: str | None = None


def read_cases(path: Path) -> Iterator[tuple[str, list[Line]]]:
    for block in re.split(r"^## ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]:
        name, *rows = block.splitlines()
        lines: list[Line] = []
        for row in rows:
            if row.startswith(">>> "):
                lines.append(Line(row[4:]))
            elif row.startswith("|"):
                lines[-1].printed.append(row[2:])
            elif row.startswith("= "):
                lines[-1].values = json.loads(row[2:])
            elif row.startswith("! "):
                lines[-1].error = row[2:]
        yield f"{path.stem}/{name}", lines


def without_calls(text: str) -> str:
    call = ECHOED_CALL.search(text)
    if not call:
        return text
    end, depth = call.end(), 1
    while depth and end < len(text):
        depth += {"(": 1, ")": -1}.get(text[end], 0)
        end += 1
    return f"{text[: call.start()]}{call[1]} ...{without_calls(text[end:])}"


def normalised(text: str) -> list[str]:
    return [row.rstrip() for row in without_calls(text).strip("\n").rstrip().splitlines()]


def compare_values(got: Any, want: dict[str, Any]) -> None:
    cells = np.asarray(got, dtype=object).ravel()
    assert len(cells) == len(want["values"]), f"{len(cells)} values, R has {len(want['values'])}"
    tolerance = want.get("tolerance", TOLERANCE)
    largest = max((abs(v) for v in want["values"] if isinstance(v, int | float)), default=0)
    for position, (mine, theirs) in enumerate(zip(cells, want["values"], strict=True)):
        if theirs is None:
            same = pd.isna(mine)
        elif theirs in ("Inf", "-Inf"):
            same = mine == float(theirs)
        elif isinstance(theirs, str):
            same = str(mine) == theirs
        else:
            same = abs(mine - theirs) <= tolerance * (abs(theirs) + 1e-5 * largest)
        assert same, f"value {position} is {mine!r}, R has {theirs!r}"
    for axis in ("index", "columns"):
        if axis in want and len(cells) > 1:
            assert isinstance(got, pd.Series | pd.DataFrame), (
                f"R's answer is labelled, got {type(got)}"
            )
            labels = [str(label) for label in getattr(got, axis)]
            assert labels == want[axis], f"{axis} is {labels}, R has {want[axis]}"


def execute(code: str, names: dict[str, Any]) -> Any:
    try:
        compiled = compile(code, "<transcript>", "eval")
    except SyntaxError:
        compiled = compile(code, "<transcript>", "exec")
    return eval(compiled, names)


def replay(line: Line, names: dict[str, Any]) -> None:
    if line.error:
        try:
            execute(line.code, names)
        except ValueError as error:
            assert line.error in str(error), f"the message {str(error)!r} lacks {line.error!r}"
            return
        raise AssertionError("no error was raised")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        value = execute(line.code, names)
        if line.values is None and value is not None:
            print(repr(value))
    if line.values is not None:
        compare_values(value, line.values)
    want, got = normalised("\n".join(line.printed)), normalised(output.getvalue())
    assert got == want, "\n" + "\n".join(difflib.unified_diff(want, got, "R", "rpylm", lineterm=""))


def first_failure(lines: list[Line]) -> str | None:
    names: dict[str, Any] = {"np": np, "pd": pd}
    exec("from rpylm import *", names)
    words = set(re.findall(r"\w+", " ".join(line.code for line in lines)))
    names.update({name: rpylm.data(name) for name in words.intersection(rpylm.data())})
    for line in lines:
        try:
            replay(line, names)
        except Exception as error:
            return f">>> {line.code}\n{type(error).__name__}: {error}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="transcript or transcript/case names")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent)
    parser.add_argument("-v", "--verbose", action="store_true", help="show each difference")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    passed = failed = 0
    for path in sorted(options.folder.glob("transcripts/*.txt")):
        for name, lines in read_cases(path):
            if options.only and name not in options.only and path.stem not in options.only:
                continue
            if failure := first_failure(lines):
                failed += 1
                print(f"FAIL {name}" + (f"\n{failure}\n" if options.verbose else ""))
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
