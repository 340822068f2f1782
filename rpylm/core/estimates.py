"""Coefficients with their covariance: all that intervals, tests and tables need of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import check_level
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import labelled, name_index
from rpylm.linalg.rows import Rows
from rpylm.printing.numbers import format_numbers
from rpylm.printing.table import TIDY_NAMES
from rpylm.probability.distributions import critical_value, two_sided_p

Parm = npt.ArrayLike | None  # coefficients by name, by position from 0, or by a mask


def coefficient_tests(values: np.ndarray, errors: np.ndarray, df: float) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = values / errors
    letter = "z" if df == math.inf else "t"
    return {
        "Estimate": values,
        "Std. Error": errors,
        f"{letter} value": statistics,
        f"Pr(>|{letter}|)": two_sided_p(statistics, df),
    }


@dataclass(frozen=True, eq=False)
class Estimates:
    """An aliased coefficient is NaN. The covariance of the others is `root @ root.T`."""

    names: Sequence[str]
    coefficients: np.ndarray
    root: np.ndarray  # which gives variances more accurately than the covariance itself would
    df: float  # for t tests; infinite for z tests
    is_exact: bool = False  # whether t and F tests are, and not only for large samples

    @cached_property
    def slopes(self) -> np.ndarray:
        """With zero for the aliased, ready for prediction."""
        return np.where(np.isnan(self.coefficients), 0, self.coefficients)

    @cached_property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.coefficients))

    @property
    def kept_names(self) -> list[str]:
        return [self.names[position] for position in self.kept.tolist()]

    @property
    def covariance(self) -> np.ndarray:
        matrix = np.full((len(self.names), len(self.names)), np.nan)
        matrix[self.kept[:, None], self.kept] = self.root @ self.root.T
        return matrix

    def covariance_table(self) -> pd.DataFrame:
        return labelled(self.covariance, name_index(self.names), self.names)

    @cached_property
    def errors(self) -> np.ndarray:
        errors = np.full(len(self.names), np.nan)
        errors[self.kept] = np.sqrt(np.einsum("ij,ij->i", self.root, self.root))
        return errors

    def variances_on(self, rows: Rows) -> np.ndarray:
        """Of x'b, for each row x."""
        root = np.zeros((rows.width, self.root.shape[1]))
        root[self.kept] = self.root
        return rows.squared_lengths(root.T)

    def tests(self) -> dict[str, np.ndarray]:
        return coefficient_tests(self.coefficients, self.errors, self.df)

    def tidy_columns(self, limits: np.ndarray | None) -> dict[str, np.ndarray]:
        """The tests, and any confidence limits, under broom's names."""
        columns = {TIDY_NAMES[name]: values for name, values in self.tests().items()}
        if limits is not None:
            columns["conf.low"], columns["conf.high"] = limits.T
        return columns

    def positions(self, parm: Parm) -> list[int]:
        names = list(self.names)
        if parm is None:
            return list(range(len(names)))
        if np.asarray(parm).dtype == bool:
            if isinstance(parm, pd.Series) and parm.index.inferred_type == "string":
                return self.positions(parm.index[parm])
            if np.shape(parm) != (len(names),):
                raise RpylmError(f"A mask in parm needs a value for each of {examples(names, 12)}.")
            return np.flatnonzero(parm).tolist()
        wanted = np.array(parm, dtype=object).ravel().tolist()
        if unknown := [p for p in wanted if p not in names and p not in range(len(names))]:
            raise RpylmError(
                f"No coefficient is {examples(unknown)}. They are {examples(names, 12)}."
            )
        return [names.index(p) if isinstance(p, str) else int(p) for p in wanted]

    def interval_table(self, positions: list[int], level: float, ends: np.ndarray) -> pd.DataFrame:
        tails = [50 * (1 - level), 50 * (1 + level)]
        if "e" in (percents := format_numbers(tails, 3))[0]:
            percents = [f"{tail:.10g}" for tail in tails]
        rows = name_index([self.names[position] for position in positions])
        return pd.DataFrame(ends, rows, name_index([f"{p.strip()} %" for p in percents]))

    def intervals(self, parm: Parm, level: float) -> pd.DataFrame:
        """Each estimate, plus and minus a quantile times its standard error."""
        check_level(level)
        positions = self.positions(parm)
        margins = critical_value(level, self.df) * self.errors
        ends = np.array([self.coefficients - margins, self.coefficients + margins]).T
        return self.interval_table(positions, level, ends[positions])
