"""Regressions on partitioned data. Least squares is the ordinary code on a summed triangle."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, NotHeld
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.linalg.least_squares import TOLERANCE
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import normal_log_likelihood
from rpylm.models.regression import LinearRegression, Regression

T = TypeVar("T")


def _on_part(fit: Regression, function: Callable[[Regression], T], frame: ModelFrame) -> T:
    return function(fit.on_part(frame))


def _on_table(
    fits: tuple["Partitioned", ...], function: Callable[..., T], table: pd.DataFrame
) -> Any:
    parts = [fit.frame.by_partition(fit.on_part)(table) for fit in fits]
    return function(*parts) if parts[0].frame.nobs else None


class Partitioned(Regression):
    """It holds nothing for each row. `on_part` gives an ordinary regression that does."""

    frame: PartitionedFrame
    rows = observed = case_weights = solver_weights = NotHeld()
    link_values = means = leverages = NotHeld()

    def total(self, function: Callable[..., T], *others: Regression) -> T:
        if not others:
            return self.frame.total(partial(_on_part, self, function))
        fits: Any = self, *others
        keys = set().union(*(fit.frame.reading.keys for fit in fits))
        return self.frame.source.total(partial(_on_table, fits, function), keys, "Comparing")  # type: ignore[return-value]

    def has_same_response(self, other: Regression) -> bool:
        return self.frame.has_same(other.frame, "(response)")

    def has_same_weights(self, other: Regression) -> bool:
        return self.frame.has_same(other.frame, "(weights)")

    def _part(self, kind: type[T], frame: ModelFrame) -> T:
        """With this solution and these counts, on the rows of `frame`."""
        part = object.__new__(kind)
        vars(part).update(vars(self), frame=frame, rows=frame.rows(self.design), nobs=self.nobs)
        return part


class PartitionedLinear(Partitioned, LinearRegression):
    def __init__(
        self, frame: PartitionedFrame, tol: float = TOLERANCE, design: Design | None = None
    ):
        self.frame, self.design, self.nobs = frame, design or frame.spec.design, frame.nobs
        self._solve(frame.triangle(self.design), tol)

    def on_part(self, frame: ModelFrame) -> LinearRegression:
        part = self._part(LinearRegression, frame)
        part.observed = frame.numeric_response()
        part.case_weights = part.solver_weights = frame.weights
        return part

    def log_likelihood(self) -> float:
        unweighted = normal_log_likelihood(self.deviance, None, self.nobs)
        return unweighted + self.frame.census.log_weights / 2


def least_squares(
    frame: ModelFrame,
    tol: float = TOLERANCE,
    design: Design | None = None,
    triangle: Triangle | None = None,
) -> LinearRegression:
    if isinstance(frame, PartitionedFrame):
        return PartitionedLinear(frame, tol, design)
    return LinearRegression(frame, tol, design, triangle)
