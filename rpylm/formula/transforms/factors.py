"""Formula functions that make or rearrange factors. `memory` keeps the training levels."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rpylm.errors import examples
from rpylm.formula.transforms.arguments import Memory, Value, one_column
from rpylm.formula.transforms.contrasts import Resized, contr_treatment, is_patsys
from rpylm.formula.values import Factor, as_factor, comparable, from_labels, level_label, numeric


def entries_of(values: Value) -> list[str | None]:
    """The entries of a short vector such as `c(4, 6)`, as levels are written; None if missing."""
    if isinstance(values, Factor):
        return values.lookup(values.levels, None).tolist()
    items = [] if values is None else np.atleast_1d(np.asarray(values)).tolist()
    return [None if pd.isna(item) else level_label(item) for item in items]


def labels_of(values: Value) -> list[str]:
    return ["NA" if entry is None else entry for entry in entries_of(values)]


def factor(
    x: Value,
    levels: Value = None,
    labels: Value = None,
    exclude: Value = np.nan,
    ordered: bool | None = None,
    *,
    memory: Memory,
) -> Factor:
    made, excluded = as_factor(x), entries_of(exclude)
    gap = "<NA>" if "NA" in made.levels else "NA"
    if None not in excluded:  # then missing values are a level of their own
        codes = np.where(made.codes < 0, len(made.levels), made.codes.astype(int))
        made = Factor(codes, (*made.levels, gap), made.kind)
    made = made.with_levels([level for level in made.levels if level not in excluded])
    if levels is not None:
        chosen = [gap if e is None else e for e in entries_of(levels) if e not in excluded]
        if len(set(chosen)) < len(chosen):
            raise ValueError(f"the levels {examples(chosen, 8)} must all differ")
        made = made.with_levels(chosen)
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


def with_gaps_as_level(x: Value, *, memory: Memory) -> Factor:
    """R's `addNA`."""
    return factor(x, exclude=None, memory=memory)


def ordered(
    x: Value, levels: Value = None, labels: Value = None, exclude: Value = np.nan, *, memory: Memory
) -> Factor:
    return factor(x, levels, labels, exclude, ordered=True, memory=memory)


def droplevels(x: Value, exclude: Value = np.nan, *, memory: Memory) -> Factor:
    return factor(x, exclude=exclude, memory=memory)


def with_every_level(x: Value, *, memory: Memory) -> Factor:
    """`as.factor`, which unlike `factor` keeps the levels that no row has."""
    if isinstance(x, Factor) and x.kind in ("factor", "ordered"):
        memory.setdefault("levels", list(x.levels))
    return factor(x, memory=memory)


def relevel(x: Value, ref: Value, *, memory: Memory) -> Factor:
    if not memory and isinstance(x, Factor) and x.kind == "ordered":
        raise TypeError("an ordered factor has no baseline; relevel factor(x, ordered = FALSE)")
    if not (memory or isinstance(x, Factor) or isinstance(ref, str)):
        raise TypeError('for numbers, ref could be a level or a position; quote the level: "4"')
    made = with_every_level(x, memory=memory)
    levels = list(made.levels)
    if isinstance(ref, str) and ref in levels:
        first = levels.index(ref)
    elif isinstance(ref, int | float | np.number) and ref in range(1, len(levels) + 1):
        first = int(ref) - 1
    else:
        raise ValueError(
            f"ref must be one of the levels {examples(levels, 8)} in quotes, or a position from 1"
        )
    return made.with_levels([levels.pop(first), *levels])


def with_contrast(
    x: Value = None,
    contr: object = None,
    how_many: Value = None,
    *,
    levels: Value = None,
    base: int | None = None,
    data: Value = None,
    contrast: object = None,
    memory: Memory,
) -> Factor:
    """R's `C(object, contr, how.many, base =)`, and patsy's `C(data, contrast, levels)`."""
    if contr is not None and contrast is not None:
        raise TypeError("give contr or contrast, not both")
    if (x is None) == (data is None):
        raise TypeError("it takes one variable, as its first argument")
    x = data if x is None else x
    contr = contrast if contr is None else contr
    if levels is None and len(entries_of(how_many)) > 1:
        levels, how_many = how_many, None
    made = factor(x, levels, memory=memory)
    if levels is not None and (others := set(as_factor(x).used_levels()) - set(made.levels)):
        raise ValueError(f"levels leaves out {examples(sorted(others))}; list every level")
    if base is not None:
        is_treatment = isinstance(contr, str) and contr in ("treatment", "contr.treatment")
        if not (contr is None or contr is contr_treatment or is_treatment):
            raise TypeError("base goes only with contr.treatment")
        contr = contr_treatment(made.levels, base)
    if how_many is not None:
        default = "poly" if made.kind == "ordered" else "treatment"
        contr = Resized(default if contr is None else contr, float(numeric(how_many)))
    elif not (contr is None or isinstance(contr, str) or is_patsys(contr)):
        contr = Resized(contr)
    return replace(made, contrast=contr)


def interaction(
    *factors: Value, drop: bool = False, sep: str = ".", lex_order: bool = False
) -> Factor:
    """Every combination of levels. The first factor varies fastest, or with `lex_order` slowest."""
    first, *others = map(as_factor, factors)
    codes, labels = first.codes.astype(int), list(first.levels)
    for each in others:
        if len(labels) * len(each.levels) > 1_000_000:
            raise ValueError("it has over a million combinations of levels")
        missing = (codes < 0) | (each.codes < 0)
        if lex_order:
            codes = codes * len(each.levels) + each.codes
            labels = [left + sep + right for left in labels for right in each.levels]
        else:
            codes = codes + len(labels) * each.codes.astype(int)
            labels = [left + sep + right for right in each.levels for left in labels]
        codes[missing] = -1
    made = from_labels(codes, labels)
    return made.with_levels(made.used_levels()) if drop else made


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
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
    *,
    memory: Memory,
) -> Factor | np.ndarray:
    values, breaks = one_column(x), np.atleast_1d(numeric(breaks))
    if not memory:
        is_count = len(breaks) <= 1
        memory["breaks"] = _equal_intervals(values, breaks[0]) if is_count else np.sort(breaks)
    breaks = np.asarray(memory["breaks"])
    if not (breaks[1:] > breaks[:-1]).all():
        raise ValueError("the breaks must all differ")
    values, edges = map(np.ravel, comparable(x, breaks))
    codes = np.searchsorted(edges, values, "left" if right else "right") - 1
    if include_lowest and right:
        codes[values == edges[0]] = 0
    elif include_lowest:
        codes[values == edges[-1]] = len(breaks) - 2
    codes[codes >= len(breaks) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    if labels is None:
        names = _interval_labels(breaks, right, include_lowest, dig_lab)
    elif len(names := labels_of(labels)) != len(breaks) - 1:
        raise ValueError(f"{len(names)} labels were given for {len(breaks) - 1} intervals")
    return from_labels(codes, names, "ordered" if ordered_result else "factor")


def as_numeric(x: Value, *, memory: Memory) -> np.ndarray:
    """The numbers that text spells, or a factor's codes from 1."""
    if not isinstance(x, Factor) or x.kind == "logical":
        return numeric(x)
    if x.kind == "text":
        return x.lookup(list(pd.to_numeric(list(x.levels), errors="coerce")), np.nan)
    levels = memory.setdefault("levels", list(x.levels))
    return x.matched_to(levels, "it").lookup(range(1, len(levels) + 1), np.nan)


def as_integer(x: Value, *, memory: Memory) -> np.ndarray:
    return np.trunc(as_numeric(x, memory=memory))


def as_character(x: Value) -> Factor:
    return replace(as_factor(x), kind="text")


def coded(x: Value, levels: Value, values: Value) -> np.ndarray:
    """One column of a factor's coding: the value given for each level."""
    names, numbers = labels_of(levels), list(one_column(values))
    if len(names) != len(numbers):
        raise ValueError(f"{len(numbers)} values were given for {len(names)} levels")
    return as_factor(x).with_levels(names).lookup(numbers, np.nan)
