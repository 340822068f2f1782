"""R's functions that build and rearrange vectors."""

import numpy as np
import scipy

from rpylm.arguments import choose
from rpylm.formula.columns import from_python, to_python
from rpylm.formula.transforms.arguments import Value, one_column
from rpylm.formula.transforms.factors import entries_of
from rpylm.formula.transforms.operators import LONGEST_SEQUENCE, conformed, is_text, like, sequence
from rpylm.formula.values import Factor, Matrix, is_missing, logical, numeric


def _typed_like(numbers: np.ndarray, sources: tuple[Value, ...]) -> Value:
    """Numbers that came only from logicals and NA are logical again."""
    typed = [item for item in sources if not (isinstance(item, float) and np.isnan(item))]
    if typed and all(isinstance(item, bool | np.bool_ | Factor) for item in typed):
        return logical(np.asarray(numbers == 1), np.isnan(numbers))
    return like(None, numbers[()])


def combine(*items: Value) -> Value:
    """R's `c`."""
    items = tuple(item for item in items if item is not None)
    if any(map(is_text, items)):
        return from_python([entry for item in items for entry in entries_of(item)])
    columns = (np.ravel(numeric(item), order="F") for item in items)
    return _typed_like(np.concatenate([np.empty(0), *columns]), items)


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    if is_text(yes) or is_text(no):
        truth = one_column(test)
        if not len(truth):  # no entry shows the type
            return Factor(np.empty(0, int), (), "text")
        branches = (np.asarray(to_python(branch), dtype=object) for branch in (yes, no))
        return from_python(np.where(np.isnan(truth), np.array(None), np.where(truth, *branches)))
    truth, if_true, if_false = conformed(test, yes, no)
    chosen = np.where(np.isnan(truth), np.nan, np.where(truth, if_true, if_false))
    return _typed_like(chosen, (yes, no))


def is_na(x: Value) -> Value:
    return logical(is_missing(one_column(x) if isinstance(x, Matrix) else x))


def length(x: Value) -> float:
    return float(len(x) if isinstance(x, Factor) else np.size(numeric(x)))


def seq(
    from_: float | None = None,
    to: float | None = None,
    by: float | None = None,
    length_out: float | None = None,
) -> np.ndarray:
    if length_out is None:
        if from_ is not None and to is None and by is None:
            return sequence(1.0, from_)
        start, end = (1.0 if value is None else value for value in (from_, to))
        # Rounding must not carry the last value past the end.
        return np.clip(sequence(start, end, by), min(start, end), max(start, end))
    steps = sequence(0, np.ceil(length_out) - 1, 1)
    step = 1.0 if by is None else by
    if to is None:
        return (1.0 if from_ is None else from_) + steps * step
    if from_ is None:
        return to - steps[::-1] * step
    if by is not None:
        raise TypeError("give at most three of from, to, by and length.out")
    return np.linspace(from_, to, len(steps))


def rep(x: Value, times: Value = None, length_out: int | None = None, each: int = 1) -> Value:
    values = from_python([x]) if isinstance(x, str | bool) else x
    values = values if isinstance(values, Factor) else one_column(values)
    if times is not None and length_out is not None:
        raise TypeError("give times or length.out, not both")
    counts = one_column(1.0 if times is None else times)
    total = counts[0] * len(values) * each if len(counts) == 1 else counts.sum()
    if not max(total, len(values) * each, length_out or 0) <= LONGEST_SEQUENCE:
        raise ValueError("it may give at most 10 million values")
    rows = np.repeat(np.arange(len(values)), each)
    if length_out is not None:
        return values[np.resize(rows, length_out)]
    if len(counts) == 1:
        return values[np.tile(rows, int(counts[0]))]
    return values[np.repeat(rows, counts.astype(int))]


def cbind(*items: Value, names: list[str]) -> Matrix:
    values = np.broadcast_arrays(*(c for item in items for c in np.atleast_2d(numeric(item).T)))
    suffixes = [
        suffix
        for item, name in zip(items, names)
        for suffix in (item.suffixes if isinstance(item, Matrix) else [name])
    ]
    return Matrix(np.array(values).T, tuple(suffixes))


def rank(x: Value, na_last: Value = True, ties_method: str = "average") -> np.ndarray:
    ties = choose("ties.method", ties_method, ("average", "first", "last", "max", "min"))
    if not (isinstance(na_last, bool | str) and na_last in (True, False, "keep")):
        raise ValueError('na.last must be TRUE, FALSE or "keep"')
    values = one_column(x)
    gaps, present = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    present = present[::-1] if ties == "last" else present
    ranks = np.full(len(values), np.nan)
    method = "ordinal" if ties in ("first", "last") else ties
    ranks[present] = scipy.stats.rankdata(values[present], method)
    if na_last is True:  # missing values never tie: they rank in their order
        ranks[gaps] = np.arange(len(values) - len(gaps), len(values)) + 1
    elif na_last is False:
        ranks += len(gaps)
        ranks[gaps] = np.arange(len(gaps)) + 1
    return ranks
