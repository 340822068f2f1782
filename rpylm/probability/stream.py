"""R's default stream of uniform numbers, drawn from a private Mersenne Twister."""

import itertools
import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

Uniform = Callable[[], float]
_TO_UNIT = 2.0**-32
_INSTEAD_OF_ZERO = 0.5 / (2**32 - 1)


class Stream:
    """Draws may be looked at ahead and handed back, so that rejection methods can be vectorised."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.rounding = False  # how R turned uniforms into indices before version 3.6
        self._twister = np.random.MT19937()
        self._handed_back = np.empty(0)

    def seed(self, seed: int, rounding: bool = False) -> None:
        """R fills the state from a linear congruential generator, after 51 steps of it."""
        multipliers = np.cumprod(np.full(675, 69069, np.uint32), dtype=np.uint32)
        increments = np.cumsum(multipliers, dtype=np.uint32) - multipliers + np.uint32(1)
        key = (multipliers * np.uint32(seed % 2**32) + increments)[51:]
        with self.lock:
            self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
            self._handed_back, self.rounding = np.empty(0), rounding

    @contextmanager
    def put_back(self) -> Iterator[None]:
        """Afterwards, the stream is where it was before."""
        with self.lock:
            before = self._twister.state, self._handed_back, self.rounding
            try:
                yield
            finally:
                self._twister.state, self._handed_back, self.rounding = before

    def take(self, count: int) -> np.ndarray:
        """The next uniforms, strictly between 0 and 1."""
        with self.lock:
            old, self._handed_back = self._handed_back[:count], self._handed_back[count:]
            if len(old) == count:
                return old.copy()
            fresh = self._twister.random_raw(count - len(old)).view(np.int64) * _TO_UNIT
        np.maximum(fresh, _INSTEAD_OF_ZERO, out=fresh)
        return np.concatenate([old, fresh]) if len(old) else fresh

    def hand_back(self, unused: np.ndarray) -> None:
        self._handed_back = np.concatenate([unused, self._handed_back])

    @contextmanager
    def one_by_one(self, expected: int) -> Iterator[Uniform]:
        """A quick function for the next uniform, for methods that use an unknown number."""
        chunk, unread = np.empty(0), iter(list[float]())

        def chunks() -> Iterator[Iterator[float]]:
            nonlocal chunk, unread
            while True:
                chunk = self.take(min(expected + 16, 65536))
                yield (unread := iter(chunk.tolist()))

        with self.lock:
            try:
                yield itertools.chain.from_iterable(chunks()).__next__
            finally:
                self.hand_back(chunk[len(chunk) - operator.length_hint(unread) :])


@cache
def the_stream() -> Stream:
    """Made on first use, from fresh entropy."""
    return Stream()
