"""`sample`, with R's picks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import switch
from rpylm.errors import RpylmError
from rpylm.formula.columns import in_order_of, refuse_dask
from rpylm.probability.stream import Uniform, the_stream

Chances = ArrayLike | Mapping[Any, float] | None
_CHUNK = 65536
_FEW_DRAWS = 500
_HUGE_POPULATION = 10_000_000  # past which R redraws repeats rather than shuffle
_MANY_LIKELY_VALUES = 200  # past which R uses Walker's aliases


def _candidates(limit: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Numbers with as many bits as `limit - 1`, 16 from each uniform, and the uniforms of each."""
    bits = (limit - 1).bit_length()
    uniforms = the_stream().take(count * (bits // 16 + 1)).reshape(count, -1)
    values, *rest = (uniforms.T * 65536).astype(np.int64)
    for piece in rest:
        values = values << 16 | piece
    return values & (1 << bits) - 1, uniforms


def with_replacement(population: int, size: int) -> np.ndarray:
    """A candidate that is too large is passed over."""
    stream = the_stream()
    picks = np.empty(size, np.min_scalar_type(-population - 1))
    done = 0
    with stream.lock:
        while done < size:
            tries = min(size - done, _CHUNK)
            if stream.rounding:
                found = stream.take(tries) * population
            else:
                values, uniforms = _candidates(population, 2 * tries + 8)
                accepted = np.flatnonzero(values < population)[: size - done]
                found = values[accepted]
                if done + len(found) == size:
                    stream.hand_back(uniforms[accepted[-1] + 1 :].ravel())
            picks[done : done + len(found)] = found
            done += len(found)
    return picks


def _index_below(uniform: Uniform, limit: int) -> int:
    """One draw of `with_replacement`, for a limit below 2^31."""
    mask = (1 << (limit - 1).bit_length()) - 1
    while True:
        index = int(uniform() * 65536)
        if mask > 32767:
            index = index << 16 | int(uniform() * 65536)
        index &= mask
        if index < limit:
            return index


def seeded_sample(seed: int, population: int, size: int) -> np.ndarray:
    """What `sample` gives after `set_seed(seed)`, without touching the user's stream."""
    with the_stream().put_back():
        the_stream().seed(seed)
        return without_replacement(population, size)


def _shrinking_indices(population: int, size: int) -> np.ndarray:
    """An index below `population`, then one below `population - 1`, and so on."""
    stream = the_stream()
    left = population
    end = population - size
    found = []
    if stream.rounding:
        return (stream.take(size) * np.arange(left, end, -1)).astype(np.int64)
    while left - end > _FEW_DRAWS:
        same_bits = left - max(end, 1 << (left - 1).bit_length() - 1)
        values, _ = _candidates(left, min(same_bits, left // 4, _CHUNK))
        # Each limit depends on how many were accepted before it; a few rounds settle that.
        accepted = values < left
        while True:
            before, limits = accepted, left - (accepted.cumsum() - accepted)
            accepted = values < limits
            if (accepted == before).all():
                break
        found.append(values[accepted])
        left -= len(found[-1])
    with stream.one_by_one(2 * (left - end)) as uniform:
        last = [_index_below(uniform, limit) for limit in range(left, end, -1)]
    return np.concatenate([*found, np.array(last, dtype=np.int64)])


def without_replacement(population: int, size: int) -> np.ndarray:
    """Pick from a shrinking pool, whose last member fills each gap."""
    with the_stream().lock:
        if population > _HUGE_POPULATION and size <= population / 2:
            seen: dict[int, None] = {}
            while len(seen) < size:
                seen.update(dict.fromkeys(with_replacement(population, size - len(seen)).tolist()))
            return np.array(list(seen), dtype=np.int64)
        places = _shrinking_indices(population, size)
    # Turn t moves in whatever stands at place n - 1 - t, which an earlier turn may have filled.
    turns = np.arange(size)
    origin, refilled = turns.copy(), places >= population - size
    origin[population - 1 - places[refilled]] = turns[refilled]
    while ((further := origin[origin]) != origin).any():
        origin = further
    # A place picked again yields what its previous turn moved in.
    sorted_places, order = np.divmod(np.sort(places * size + turns), max(size, 1))
    again = np.flatnonzero(sorted_places[1:] == sorted_places[:-1])
    places[order[again + 1]] = population - 1 - origin[order[again]]
    return places


def _largest_first(chances: np.ndarray) -> np.ndarray:
    """Positions by falling chance. Ties land where Williams's heapsort leaves them, as in R."""
    if len(np.unique(chances)) == len(chances):
        return np.argsort(-chances)
    keys, heap = chances.tolist(), list(range(len(chances)))

    def sift(parent: int, end: int) -> None:
        item = heap[parent]
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and keys[heap[child]] > keys[heap[child + 1]]:
                child += 1
            if keys[item] <= keys[heap[child]]:
                break
            heap[parent], parent = heap[child], child
        heap[parent] = item

    for parent in reversed(range(len(heap) // 2)):
        sift(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sift(0, end)
    return np.array(heap)


def _by_aliases(chances: np.ndarray, size: int) -> np.ndarray:
    """Walker's method (Ripley 1987): top up each light cell from one heavy cell."""
    count = len(chances)
    heights, aliases = (chances * count).tolist(), list(range(count))
    light = [cell for cell in range(count) if heights[cell] < 1]
    queue = light + [cell for cell in reversed(range(count)) if heights[cell] >= 1]
    donor = len(light)
    for cell in queue[:-1] if light else ():
        if donor == count:
            break
        aliases[cell] = queue[donor]
        heights[queue[donor]] += heights[cell] - 1
        if heights[queue[donor]] < 1:
            donor += 1
    if the_stream().rounding:
        cells, shares = np.divmod(the_stream().take(size) * count, 1)
    else:
        with the_stream().one_by_one(3 * size) as uniform:
            pairs = [(_index_below(uniform, count), uniform()) for _ in range(size)]
        cells, shares = np.reshape(pairs, (size, 2)).T
    cells = cells.astype(int)
    return np.where(shares < np.array(heights)[cells], cells, np.array(aliases)[cells])


def _weighted(prob: Chances, population: int, size: int, replace: bool) -> np.ndarray:
    chances = np.asarray(prob, dtype=float)
    if chances.shape != (population,) or not np.isfinite(chances).all() or chances.min() < 0:
        raise RpylmError(f"prob needs {population} finite values that are not negative.")
    if np.count_nonzero(chances) < (1 if replace else size):
        raise RpylmError("Too few of the values in prob are positive.")
    chances = chances / chances.cumsum()[-1]
    if replace and (population * chances > 0.1).sum() > _MANY_LIKELY_VALUES:
        return _by_aliases(chances, size)
    order, uniforms = _largest_first(chances), the_stream().take(size)
    chances = chances[order]
    if replace:
        return order[np.searchsorted(chances.cumsum()[:-1], uniforms)]
    picks, mass = [], 1.0
    for uniform in uniforms.tolist():
        pick = int(chances.cumsum()[:-1].searchsorted(uniform * mass))
        picks.append(pick)
        mass -= chances[pick]
        chances[pick] = 0
    return order[picks]


def _chances_of(x: Any, prob: Any) -> Any:
    """Labelled chances go with the values of `x` that they name, or else with its labels."""
    if not isinstance(prob, Mapping | pd.Series):
        return prob
    by_value = dict(prob.items())
    if isinstance(prob, pd.Series):
        same_rows = isinstance(x, pd.Series) and x.index.equals(prob.index)
        names_values = len(by_value) == len(prob) == len(x) and set(by_value) == set(x)
        if same_rows or isinstance(prob.index, pd.RangeIndex) or not names_values:
            return in_order_of(prob, getattr(x, "index", None), "prob")
    elif set(by_value) != set(x):
        raise RpylmError("A dict prob needs a key for each value of x, and no other.")
    return [by_value[value] for value in x]


@overload
def sample(
    x: pd.Series, size: float | None = None, replace: bool = False, prob: Chances = None
) -> pd.Series: ...
@overload
def sample(
    x: ArrayLike, size: float | None = None, replace: bool = False, prob: Chances = None
) -> np.ndarray: ...
def sample(
    x: Any, size: float | None = None, replace: bool = False, prob: Chances = None
) -> np.ndarray | pd.Series:
    """Draw from the values `x`, or from `range(x)` if it is one number: R's rows, counted from 0.

    As in R, a fractional `size`, such as `0.7 * n`, is rounded down. A full-length draw from a
    Series has that Series' labels in their first order, so it can stand in for the column. With
    `replace`, a value may be drawn again. `prob` gives each value's relative chance.

    >>> set_seed(1)
    >>> sample(10, 4).tolist()
    [8, 3, 6, 0]
    """
    refuse_dask(x, "x")
    if isinstance(x, pd.DataFrame):
        raise RpylmError("To sample a DataFrame's rows, use df.iloc[sample(len(df), size)].")
    replace = switch("replace", replace)
    is_count = isinstance(x, int | float | np.number)
    population = int(x) if is_count else len(x)
    size = population if size is None else int(size)
    if size < 0 or not 0 <= population <= 2**52 or (size and not population):
        raise RpylmError(f"Can't draw {size} values from {population}.")
    if size > population and not replace:
        raise RpylmError(f"Can't draw {size} of {population} values without replace=True.")
    if prob is not None:
        if not is_count or isinstance(prob, Mapping):
            prob = _chances_of(range(population) if is_count else x, prob)
        picks = _weighted(prob, population, size, replace)
    else:
        picks = (with_replacement if replace else without_replacement)(population, size).astype(int)
    if is_count:
        return picks
    if not isinstance(x, pd.Series):
        return np.asarray(x)[picks]
    # If the labels moved with the values, lining rows up by label would undo the shuffle.
    return x.iloc[picks].set_axis(x.index) if size == population else x.iloc[picks]
