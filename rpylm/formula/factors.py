"""Formula functions that make or rearrange factors. `memory` keeps the training levels."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import examples
from rpylm.formula.bases import Memory
from rpylm.formula.contrasts import contr_treatment
from rpylm.formula.values import Factor, as_factor, from_labels, level_label, numeric


def labels_of(values: Any) -> list[str]:
    """The entries of a short vector such as `c(4, 6)`, as levels are written."""
    if isinstance(values, Factor):
        return [values.levels[code] for code in values.codes if code >= 0]
    return [level_label(value) for value in np.atleast_1d(values).tolist()]


def factor(
    x: Any, levels: Any = None, labels: Any = None, ordered: Any = None, *, memory: Memory
) -> Factor:
    made = as_factor(x)
    if levels is not None:
        made = made.with_levels(labels_of(levels))
    elif memory:
        made = made.matched_to(memory["levels"], "it")
    else:
        made = made.with_levels(memory.setdefault("levels", made.used_levels()))
    names = list(made.levels) if labels is None else labels_of(labels)
    if len(names) == 1 < len(made.levels):
        names = [f"{names[0]}{i + 1}" for i in range(len(made.levels))]
    if len(names) != len(made.levels):
        raise ValueError(f"{len(names)} labels were given for the levels {examples(made.levels)}")
    is_ordered = made.kind == "ordered" if ordered is None else ordered
    return from_labels(made.codes, names, "ordered" if is_ordered else "factor")


def ordered(x: Any, levels: Any = None, labels: Any = None, *, memory: Memory) -> Factor:
    return factor(x, levels, labels, ordered=True, memory=memory)


def relevel(x: Any, ref: Any, *, memory: Memory) -> Factor:
    made = factor(x, memory=memory)
    levels = list(made.levels)
    if isinstance(ref, str) and ref in levels:
        first = levels.index(ref)
    elif not isinstance(ref, str) and 1 <= ref <= len(levels):
        first = int(ref) - 1
    else:
        raise ValueError(
            f"ref must be one of the levels {examples(levels, 8)} in quotes, or a position from 1"
        )
    return made.with_levels([levels.pop(first), *levels])


def with_contrast(
    x: Any,
    contr: Any = None,
    *,
    levels: Any = None,
    base: Any = None,
    contrast: Any = None,
    memory: Memory,
) -> Factor:
    """`C()`, in R's spelling and in patsy's."""
    made = factor(x, levels, memory=memory)
    if base is not None:
        contr = contr_treatment(made.levels, base)
    return replace(made, contrast=contrast if contr is None else contr)


def interaction(*factors: Any, sep: str = ".", drop: Any = False) -> Factor:
    codes, missing, labels = np.zeros(1, int), np.zeros(1, bool), [""]
    for position, each in enumerate(map(as_factor, factors)):
        if len(labels) * len(each.levels) > 1_000_000:
            raise ValueError("it has over a million combinations of levels")
        codes = codes + len(labels) * each.codes.astype(int)
        missing = missing | (each.codes < 0)
        joint = sep if position else ""
        labels = [first + joint + second for second in each.levels for first in labels]
    return from_labels(np.where(missing, -1, codes), labels)


def _equal_intervals(x: np.ndarray, count: float) -> np.ndarray:
    if not 2 <= count <= 10_000:
        raise ValueError("the number of intervals must be from 2 to 10,000")
    low, high = np.nanmin(x), np.nanmax(x)
    if low == high:
        raise ValueError("a constant can't be cut into intervals")
    breaks = np.linspace(low, high, int(count) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    return breaks


def _interval_labels(breaks: np.ndarray, right: bool, closed: bool, digits: int) -> list[str]:
    for precision in range(digits, max(12, digits) + 1):
        ends = [f"{value:.{precision}g}".replace("inf", "Inf") for value in breaks + 0.0]
        if len(set(ends)) == len(ends):
            break
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        labels[outer] = f"[{labels[outer][1:-1]}]"
    return labels


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
    *,
    memory: Memory,
) -> Any:
    x, breaks = numeric(x), np.atleast_1d(numeric(breaks))
    if not memory:
        memory["breaks"] = np.sort(breaks) if len(breaks) > 1 else _equal_intervals(x, breaks[0])
    breaks = memory["breaks"]
    if not (breaks[1:] > breaks[:-1]).all():
        raise ValueError("the breaks must all differ")
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    codes[codes >= len(breaks) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_labels(breaks, right, include_lowest, int(dig_lab))
    if labels is not None and len(names := labels_of(labels)) != len(breaks) - 1:
        raise ValueError(f"{len(names)} labels were given for {len(breaks) - 1} intervals")
    return from_labels(codes, names, "ordered" if ordered_result else "factor")


def as_numeric(x: Any, *, memory: Memory) -> Any:
    """The numbers that text spells, or a factor's codes from 1."""
    if not isinstance(x, Factor) or x.kind == "logical":
        return numeric(x)
    if x.kind == "text":
        return x.lookup(pd.to_numeric(list(x.levels), errors="coerce").astype(float), np.nan)
    levels = memory.setdefault("levels", list(x.levels))
    return x.matched_to(levels, "it").lookup(np.arange(1.0, len(levels) + 1).tolist(), np.nan)


def as_character(x: Any) -> Factor:
    return replace(as_factor(x), kind="text")


def coded(x: Any, levels: Any, values: Any) -> np.ndarray:
    """One column of a factor's coding: the value given for each level."""
    return as_factor(x).with_levels(labels_of(levels)).lookup(values.tolist(), np.nan)
