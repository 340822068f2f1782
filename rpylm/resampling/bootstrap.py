"""The ordinary bootstrap, with R's resamples, and its confidence intervals."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import check_level, choose, whole_number
from rpylm.core.call import Call
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, warn
from rpylm.formula.data import as_frame
from rpylm.printing.fields import Array, Copied
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_number, format_numbers, nan_as_na
from rpylm.printing.progress import progress
from rpylm.printing.result import Result
from rpylm.probability.sampling import with_replacement

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where

_MOST_DRAWS = 1_000_000_000
_TITLES = {
    "norm": "      Normal        ",
    "basic": "      Basic         ",
    "perc": "     Percentile     ",
}


class Bootstrap(Result):
    """`t0` is the statistic on the data, and `t` has a row for each of the `R` resamples."""

    t0, t = Copied[Any](), Array()

    def __init__(self, t0: Any, t: np.ndarray, R: int, call: Call) -> None:
        self.t0, self.t, self.R, self.call = t0, t, R, call

    def plot(self, index: int | str = 0, *, ax: "Where" = None) -> "Drawn":
        """A histogram and a normal quantile plot of one statistic's replicates.

        >>> len(boot(np.arange(9), lambda x, rows: x[rows].mean(), 50).plot().axes)
        2
        """
        from rpylm.plots.inference import draw_bootstrap

        return draw_bootstrap(self, index, ax)

    def _lines(self) -> list[str]:
        original = np.ravel(self.t0)
        replicates = np.ma.masked_invalid(self.t)
        columns = {
            "original": original,
            " bias  ": (replicates.mean(axis=0) - original).filled(np.nan),
            " std. error": replicates.std(axis=0, ddof=1).filled(np.nan),
        }
        cells = {
            name: format_numbers(nan_as_na(values.tolist())) for name, values in columns.items()
        }
        table = matrix_lines([f"t{i + 1}*" for i in range(len(original))], cells)
        heading = ["", "ORDINARY NONPARAMETRIC BOOTSTRAP", "", "", "Call:", repr(self.call), "", ""]
        return [*heading, "Bootstrap Statistics :", *table]

    def replicates(self, index: int | str) -> tuple[float, np.ndarray]:
        """One statistic, by name or by position from 0, and its finite replicates."""
        names = list(self.t0.index) if isinstance(self.t0, pd.Series) else []
        position = names.index(index) if isinstance(index, str) and index in names else index
        count = np.size(self.t0)
        if np.ndim(position) or position not in range(count):
            raise RpylmError(
                f"index must be a statistic's name, or its position from 0 to {count - 1}."
            )
        column = self.t[:, int(position)]
        column = column[np.isfinite(column)]
        if len(column) < 2 or not np.ptp(column):
            raise RpylmError("The replicates are all equal or missing, so they have no spread.")
        return float(np.ravel(self.t0)[int(position)]), column


def _check_statistic(statistic: Callable[..., Any], arguments: dict[str, Any]) -> None:
    try:
        inspect.signature(statistic).bind("data", "positions", **arguments)
    except ValueError:  # a compiled function may not say what it takes
        pass
    except TypeError as error:
        raise RpylmError(
            f"boot() calls statistic(data, positions) with any other keywords, but: {error}. "
            "R's options for weighted, parametric and parallel runs are not offered."
        ) from None


def _by_label(value: pd.Series, labels: pd.Index) -> pd.Series:
    """A resample may give the same labels in another order, as `value_counts` does."""
    if value.index.equals(labels) or not value.index.is_unique or set(value.index) != set(labels):
        return value
    return value.loc[labels]


def boot(
    data: Any,
    statistic: Callable[..., Any],
    R: int,
    sim: str = "ordinary",
    stype: str = "i",
    strata: None = None,
    **arguments: Any,
) -> Bootstrap:
    """Call `statistic(data, positions, **arguments)` on `R` resamples of the rows.

    Of R's `sim`, `stype` and `strata`, only the defaults are offered.

    >>> set_seed(1)
    >>> result = boot(data("cars"), lambda d, rows: d["dist"].iloc[rows].mean(), R=100)
    >>> print(result.t0, result.t.shape)
    42.98 (100, 1)
    """
    if sim != "ordinary" or stype != "i" or strata is not None:
        raise RpylmError("Only the ordinary bootstrap is offered. Leave out sim, stype and strata.")
    _check_statistic(statistic, arguments)
    rows = len(as_frame(data)[0] if isinstance(data, Mapping) else data)
    R = whole_number("R", R)
    if not 0 < rows * R <= _MOST_DRAWS:
        raise RpylmError(
            f"The rows times R must be from 1 to {_MOST_DRAWS:,}; got {rows:,} times {R:,}."
        )
    call = Call("boot", {}).with_arguments(
        Caller(), {"data": data, "statistic": statistic, "R": R, **arguments}
    )
    # R draws the first row of every resample, then the second of every resample, and so on.
    resamples = with_replacement(rows, rows * R).reshape(rows, R).T
    original = copy.deepcopy(statistic(data, np.arange(rows), **arguments))  # it may view the data
    replicates = np.empty((R, np.size(original)))
    has_labels = isinstance(original, pd.Series)
    for number, chosen in enumerate(progress("Bootstrapping", resamples)):
        value = statistic(data, chosen.astype(int), **arguments)
        if has_labels and isinstance(value, pd.Series):
            value = _by_label(value, original.index)
        values = np.asarray(value, dtype=float).ravel("F")
        if values.size != replicates.shape[1]:
            raise RpylmError(
                f"The statistic gave {replicates.shape[1]} values on the data, "
                f"but {values.size} on a resample. A rare factor level can cause this; "
                "merge it with another."
            )
        replicates[number] = values
    if np.ndim(original) > 1 or isinstance(original, list | tuple):
        original = np.asarray(original, dtype=float).ravel("F")
    return Bootstrap(original, replicates, R, call)


def _order_statistics(ordered: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The (R + 1)p-th values, interpolated on the normal scale (Davison and Hinkley, 5.8)."""
    ranks = np.arange(1, len(ordered) + 1) / (len(ordered) + 1)
    if chances.min() <= ranks[0] or chances.max() >= ranks[-1]:
        warn("The interval ends at the most extreme replicates. Raise R.")
    return np.interp(scipy.special.ndtri(chances), scipy.special.ndtri(ranks), ordered)


class BootstrapIntervals(Result):
    """`normal`, `basic` and `percent` are R's matrices: the level first, the two limits last."""

    normal, basic, percent = Array(), Array(), Array()

    def __init__(
        self,
        original: float,
        replicates: np.ndarray,
        levels: np.ndarray,
        kinds: list[str],
        call: Call,
    ) -> None:
        self.t0 = original
        self.R = len(replicates)
        self.call = call
        self._levels = levels
        tails = np.array([1 - levels, 1 + levels]).T / 2
        ranks = ((self.R + 1) * tails).round(2)
        self._lowest_rank = ranks.min()
        tables: dict[str, np.ndarray] = {}
        self._tables = tables
        if "norm" in kinds:
            unbiased = 2 * original - replicates.mean()
            limits = unbiased + replicates.std(ddof=1) * scipy.special.ndtri(tails)
            self.normal = tables["norm"] = np.column_stack([levels, limits])
        if kinds != ["norm"]:
            limits = _order_statistics(np.sort(replicates), tails)
        if "basic" in kinds:
            reflected = 2 * original - limits[:, ::-1]
            self.basic = tables["basic"] = np.column_stack([levels, ranks[:, ::-1], reflected])
        if "perc" in kinds:
            self.percent = tables["perc"] = np.column_stack([levels, ranks, limits])

    def _lines(self) -> list[str]:
        limits = np.hstack([table[:, -2:] for table in self._tables.values()])
        whole = int(np.ceil(np.log10(abs(self.t0) or 1)))
        decimals = 4 - min(max(whole, 0), 4)
        narrowest = (4, 5, 5, 6, 7)[decimals]
        width = max(narrowest, *(len(f"{limit:.{decimals}f}") for limit in limits.flat))
        lines = ["BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS"]
        lines += [f"Based on {self.R} bootstrap replicates", "", "CALL : ", repr(self.call), ""]
        lines += ["Intervals : ", "Level" + "".join(_TITLES[kind] for kind in self._tables)]
        for level, row in zip(self._levels, limits):
            pairs = (
                f"({low:{width}.{decimals}f}, {high:{width}.{decimals}f} )"
                for low, high in row.reshape(-1, 2)
            )
            lines.append(f"{format_number(100 * level)}%   " + "   ".join(pairs) + "  ")
        lines.append("Calculations and Intervals on Original Scale")
        for kind, name in (("basic", "basic"), ("perc", "percentile")):
            if kind in self._tables and self._lowest_rank <= 1:
                lines.append(f"Warning : {name.title()} Intervals used Extreme Quantiles")
            if kind in self._tables and self._lowest_rank <= 10:
                lines.append(f"Some {name} intervals may be unstable")
        return lines


def boot_ci(
    boot_out: Bootstrap,
    conf: float | Sequence[float] = 0.95,
    type: str | Sequence[str] = "all",
    index: int | str = 0,
) -> BootstrapIntervals:
    """Intervals of the types "norm", "basic" and "perc", for the statistic at `index` (from 0).

    >>> set_seed(1)
    >>> result = boot(data("cars")["dist"].to_numpy(), lambda x, rows: x[rows].mean(), R=999)
    >>> boot_ci(result, type="perc").percent[0, :3].tolist()
    [0.95, 25.0, 975.0]
    """
    if not isinstance(boot_out, Bootstrap):
        raise RpylmError("boot_ci() needs the result of boot(). For a fit, use confint().")
    levels = np.atleast_1d(conf).astype(float)
    for level in levels:
        check_level(level)
    spellings = {"normal": "norm", "percent": "perc", "percentile": "perc"}
    asked = [
        choose("type", spellings.get(t, t), [*_TITLES, "all"]) for t in np.atleast_1d(type).tolist()
    ]
    original, replicates = boot_out.replicates(index)
    shown: dict[str, object] = {
        "boot_out": boot_out,
        "conf": None if np.all(levels == 0.95) else conf,
    }
    shown |= {"type": None if asked == ["all"] else type, "index": index or None}
    call = Call("boot.ci", {}).with_arguments(Caller(), shown)
    kinds = list(_TITLES) if "all" in asked else sorted(set(asked))
    return BootstrapIntervals(original, replicates, levels, kinds, call)
