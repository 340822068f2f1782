"""The result of a test, and the alternatives that a test can have."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose
from rpylm.errors import RpylmError
from rpylm.formula.columns import name_index
from rpylm.printing.layout import vector_lines
from rpylm.printing.numbers import format_number, format_numbers, format_p_values
from rpylm.printing.result import Result

_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}
_TEXT_WIDTH = 71


def alternative_named(alternative: str) -> str:
    return choose("alternative", str(alternative).replace("_", ".").replace("-", "."), _RELATIONS)


def p_value_for(alternative: str, below: float, above: float) -> float:
    """From the chances of a statistic as low, and as high, as the one seen."""
    if alternative == "two.sided":
        return float(min(2 * below, 2 * above, 1))
    return float(below if alternative == "less" else above)


def tails_outside(alternative: str, level: float) -> tuple[float, float]:
    """The chances that an interval lies wholly above the truth, and wholly below it."""
    alpha = 1 - level
    if alternative == "two.sided":
        return alpha / 2, alpha / 2
    return (0, alpha) if alternative == "less" else (alpha, 0)


def _series(values: dict[str, float]) -> pd.Series:
    return pd.Series(list(values.values()), name_index(list(values)), dtype=float)


@dataclass(repr=False, eq=False)
class TestResult(Result):
    """R's `htest`. A field that a test doesn't have is empty, or None."""

    __test__ = False
    method: str
    data_name: str
    _statistic: dict[str, float]
    p_value: float
    _parameter: dict[str, float] = field(default_factory=dict)
    alternative: str = ""
    _null_value: dict[str, float] = field(default_factory=dict)
    _estimate: dict[str, float] = field(default_factory=dict)
    # Any stands for None, so that a user needn't rule out what their test never gives.
    conf_int: np.ndarray | Any = None
    conf_level: float = 0.95
    stderr: float | Any = None
    observed: pd.Series | pd.DataFrame | Any = None
    expected: pd.Series | pd.DataFrame | Any = None
    residuals: pd.Series | pd.DataFrame | Any = None
    stdres: pd.Series | pd.DataFrame | Any = None

    @property
    def statistic(self) -> pd.Series:
        return _series(self._statistic)

    @property
    def parameter(self) -> pd.Series:
        return _series(self._parameter)

    @property
    def null_value(self) -> pd.Series:
        return _series(self._null_value)

    @property
    def estimate(self) -> pd.Series:
        return _series(self._estimate)

    def _tidy(self, conf_int: bool = False) -> pd.DataFrame:
        """As in broom, the test's own interval is shown whether or not it is asked for."""
        if conf_int and self.conf_int is None:
            raise RpylmError("This test has no confidence interval. Leave conf_int= out.")
        row: dict[str, float | str] = {}
        estimates = list(self._estimate.values())
        if len(estimates) == 1:
            row["estimate"] = estimates[0]
        elif estimates:
            if self.stderr is not None:  # a t test, which is of their difference
                row["estimate"] = estimates[0] - estimates[1]
            row |= {f"estimate{number}": value for number, value in enumerate(estimates, 1)}
        if len(self._parameter) > 1:
            for name, value in self._parameter.items():
                row[name.replace("denom", "den").replace(" ", ".")] = value
        if self._statistic:
            row["statistic"] = self.statistic.iloc[0]
        row["p.value"] = self.p_value
        if len(self._parameter) == 1:
            row["parameter"] = self.parameter.iloc[0]
        if self.conf_int is not None:
            row["conf.low"], row["conf.high"] = self.conf_int
        row["method"] = self.method
        if self.alternative:
            row["alternative"] = self.alternative
        return pd.DataFrame([row])

    _glance = _tidy

    def _figures(self) -> str:
        parts = []
        for figures in (self._statistic, self._parameter):
            texts = format_numbers(list(figures.values()), 5)
            parts += [f"{name} = {text.strip()}" for name, text in zip(figures, texts)]
        p_value = format_p_values([self.p_value], 4)[0]
        parts.append(f"p-value {p_value}" if "<" in p_value else f"p-value = {p_value}")
        return ", ".join(parts)

    def _claim(self) -> str:
        if not self._null_value:
            return self.alternative
        ((name, value),) = self._null_value.items()
        return f"true {name} is {_RELATIONS[self.alternative]} {format_number(value)}"

    def _lines(self) -> list[str]:
        lines = ["", f"\t{self.method}", "", f"data:  {self.data_name}"]
        lines += textwrap.wrap(self._figures(), _TEXT_WIDTH, break_on_hyphens=False)
        if self.alternative:
            lines.append(f"alternative hypothesis: {self._claim()}")
        if self.conf_int is not None:
            lines.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_numbers(self.conf_int.tolist())))
        if self._estimate:
            cells = format_numbers(list(self._estimate.values()))
            lines += ["sample estimates:", *vector_lines(list(self._estimate), cells)]
        return [*lines, ""]
