"""`sample`, with R's picks."""

from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError
from rpylm.resampling.stream import Uniform, the_stream

_CHUNK = 65536
_HUGE_POPULATION = 10_000_000  # past which R redraws repeats rather than shuffle
_MANY_LIKELY_VALUES = 200  # past which R uses Walker's aliases


def with_replacement(population: int, size: int) -> np.ndarray:
    """Each index is built from 16 bits per uniform, and is drawn again if it is too large."""
    stream, bits = the_stream(), (population - 1).bit_length()
    picks, done, pieces = np.empty(size, np.min_scalar_type(-population - 1)), 0, bits // 16 + 1
    with stream.lock:
        while done < size:
            tries = min(size - done, _CHUNK)
            if stream.rounding:
                found = (stream.take(tries) * population).astype(np.int64)
            else:
                uniforms = stream.take((2 * tries + 8) * pieces)
                parts = (uniforms * 65536).astype(np.int64)
                values = parts[::pieces]
                for piece in range(1, pieces):
                    values = values << 16 | parts[piece::pieces]
                values &= (1 << bits) - 1
                accepted = np.flatnonzero(values < population)[: size - done]
                found = values[accepted]
                if done + len(found) == size:
                    stream.hand_back(uniforms[(accepted[-1] + 1) * pieces :])
            picks[done : done + len(found)] = found
            done += len(found)
    return picks


def _index_below(uniform: Uniform, limit: int) -> int:
    """One draw of `with_replacement`, for a limit below 2^31."""
    mask = (1 << (limit - 1).bit_length()) - 1
    while True:
        index = int(uniform() * 65536)
        index = (index << 16 | int(uniform() * 65536) if mask > 32767 else index) & mask
        if index < limit:
            return index


def without_replacement(population: int, size: int) -> np.ndarray:
    """Pick from a shrinking pool, whose last member fills each gap."""
    if population > _HUGE_POPULATION and size <= population / 2:
        seen: dict[int, None] = {}
        while len(seen) < size:
            seen.update(dict.fromkeys(with_replacement(population, size - len(seen)).tolist()))
        return np.array(list(seen), dtype=int)
    stream, picks = the_stream(), []
    pool: Any = list(range(population)) if population < 20 * size else np.arange(population)
    with stream.one_by_one(2 * size) as uniform:
        for left in range(population, population - size, -1):
            index = int(uniform() * left) if stream.rounding else _index_below(uniform, left)
            picks.append(pool[index])
            pool[index] = pool[left - 1]
    return np.array(picks, dtype=int)


def _largest_first(chances: np.ndarray) -> np.ndarray:
    """Positions by falling chance. Ties land where Williams's heapsort leaves them, as in R."""
    if len(np.unique(chances)) == len(chances):
        return np.argsort(-chances)
    keys, heap = chances.tolist(), list(range(len(chances)))

    def sift(parent: int, end: int) -> None:
        item = heap[parent]
        while (child := 2 * parent + 1) < end:
            child += child + 1 < end and keys[heap[child]] > keys[heap[child + 1]]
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
        donor += heights[queue[donor]] < 1
    if the_stream().rounding:
        cells, shares = np.divmod(the_stream().take(size) * count, 1)
    else:
        with the_stream().one_by_one(3 * size) as uniform:
            pairs = [(_index_below(uniform, count), uniform()) for _ in range(size)]
        cells, shares = np.reshape(pairs, (size, 2)).T
    cells = cells.astype(int)
    return np.where(shares < np.array(heights)[cells], cells, np.array(aliases)[cells])


def _weighted(prob: Any, population: int, size: int, replace: bool) -> np.ndarray:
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
        picks.append(pick := int(chances.cumsum()[:-1].searchsorted(uniform * mass)))
        mass, chances[pick] = mass - chances[pick], 0
    return order[picks]


def sample(x: Any, size: Any = None, replace: bool = False, prob: Any = None) -> Any:
    """Draw from the values `x`, or from `range(x)` if it is one number: R's rows, counted from 0.

    >>> set_seed(1)
    >>> sample(10, 4).tolist()
    [8, 3, 6, 0]
    """
    if isinstance(x, pd.DataFrame):
        raise RpylmError("To sample a DataFrame's rows, use df.iloc[sample(len(df), size)].")
    is_count = isinstance(x, int | float | np.number)
    population = int(x) if is_count else len(x)
    size = population if size is None else int(size)
    if size < 0 or not 0 <= population <= 2**52 or (size and not population):
        raise RpylmError(f"Can't draw {size} values from {population}.")
    if size > population and not replace:
        raise RpylmError(f"Can't draw {size} of {population} values without replace=True.")
    if prob is not None:
        picks = _weighted(prob, population, size, replace)
    else:
        picks = (with_replacement if replace else without_replacement)(population, size).astype(int)
    return (
        picks if is_count else x.iloc[picks] if isinstance(x, pd.Series) else np.asarray(x)[picks]
    )
