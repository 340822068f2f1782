"""Fields of a result that its user can't change by accident."""

import copy
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Copied(Generic[T]):
    """A field that hands out a copy, so that writing into that leaves the result as it was."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: object, owner: type) -> T:
        if result is None:
            return self  # type: ignore[return-value]
        if self.name not in vars(result):
            raise AttributeError(self.name)
        return copy.deepcopy(vars(result)[self.name])

    def __set__(self, result: object, value: T) -> None:
        vars(result)[self.name] = value


Array = Copied[np.ndarray]
