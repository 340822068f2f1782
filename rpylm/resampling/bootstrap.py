"""The ordinary, parametric and permutation bootstraps, with R's resamples."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import choose, refuse_unused, whole_number
from rpylm.core.call import Call
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, in_order_of, refuse_dask
from rpylm.formula.data import as_frame
from rpylm.formula.values import as_factor
from rpylm.linalg.rows import AfterOnes
from rpylm.printing.fields import Array, Copied
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_numbers, nan_as_na
from rpylm.printing.progress import progress
from rpylm.printing.result import Result
from rpylm.probability.sampling import with_replacement, without_replacement
from rpylm.resampling.folds import rows_by_fold

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where

Value = TypeVar(
    "Value", np.ndarray, float, pd.Series, np.generic
)  # a list or table gives the first
_MOST_DRAWS = 1_000_000_000
_MOST_JACKKNIFED = 20_000  # rows
_HEADINGS = {  # without strata, and with them
    "ordinary": ("ORDINARY NONPARAMETRIC BOOTSTRAP", "STRATIFIED BOOTSTRAP"),
    "parametric": ("PARAMETRIC BOOTSTRAP",),
    "permutation": ("DATA PERMUTATION", "STRATIFIED DATA PERMUTATION"),
}


@dataclass
class Source:
    """What a BCa interval needs. A pickle keeps the resamples, but not the data or statistic."""

    strata: list[np.ndarray]  # the rows of each
    resamples: np.ndarray | None  # kept if there are enough to regress on
    statistic: Callable[[np.ndarray], Any] | None  # of some positions; kept otherwise

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"statistic": None}

    def influence(self, position: int, original: float, replicates: np.ndarray) -> np.ndarray:
        """Each row's pull on a statistic (Davison and Hinkley, section 2.7)."""
        if self.resamples is not None:
            return self._by_regression(self.resamples[np.isfinite(replicates)], replicates)
        rows = np.arange(sum(map(len, self.strata)))
        if (statistic := self.statistic) is None or len(rows) > _MOST_JACKKNIFED:
            raise RpylmError(f"A BCa interval needs R above {len(rows):,}. Or use type='perc'.")

        def without(row: int | list[int]) -> float:
            return np.ravel(statistic(np.delete(rows, row)), "F")[position]

        if not np.isclose(without([]), original, rtol=1e-9, atol=0):
            raise RpylmError("The statistic no longer has its value on the data. Run boot() again.")
        pulls = original - np.array([without(row) for row in progress("Jackknifing", rows)])
        for stratum in self.strata:
            pulls[stratum] *= len(stratum) - 1
        return pulls

    def _by_regression(self, resamples: np.ndarray, replicates: np.ndarray) -> np.ndarray:
        """Regress the replicates on how often each row was drawn."""
        size, replicates = resamples.shape[1], replicates[np.isfinite(replicates)]
        counts = np.array([np.bincount(each, minlength=size) for each in resamples], float)
        free = np.concatenate([stratum[1:] for stratum in self.strata])  # each has a fixed total
        solution = AfterOnes(counts.T[free]).triangle(replicates).solve()
        pulls = np.zeros(size)
        pulls[free] = solution.slopes[1:]
        for stratum in self.strata:
            pulls[stratum] = len(stratum) * (pulls[stratum] - pulls[stratum].mean())
        return pulls


class Bootstrap(Result, Generic[Value]):
    """`t0` is the statistic on the data, and `t` has a row for each of the `R` resamples."""

    t0: Copied[Value] = Copied()
    t = Array()
    sim = "ordinary"  # for results that were stored without one

    def __init__(
        self, t0: Any, t: np.ndarray, R: int, sim: str, call: Call, source: Source
    ) -> None:
        self.sim = sim
        self.t0, self.t, self.R, self.call, self._source = t0, t, R, call, source

    def plot(self, index: int | str = 0, *, ax: Where = None) -> Drawn:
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
        kind = _HEADINGS[self.sim]["strata" in self.call.arguments]
        lines = ["", kind, "", "", "Call:", repr(self.call), "", "", "Bootstrap Statistics :"]
        return lines + matrix_lines([f"t{i + 1}*" for i in range(len(original))], cells)

    def _position(self, index: int | str) -> int:
        names: list[object] = list(self.t0.index) if isinstance(self.t0, pd.Series) else []
        position = names.index(index) if isinstance(index, str) and index in names else index
        count = np.size(self.t0)
        if np.ndim(position) or position not in range(count):
            raise RpylmError(
                f"index must be a statistic's name, or its position from 0 to {count - 1}."
            )
        return int(position)

    def _influence(self, index: int | str) -> np.ndarray:
        position = self._position(index)
        return self._source.influence(position, np.ravel(self.t0)[position], self.t[:, position])

    def replicates(self, index: int | str) -> tuple[float, np.ndarray]:
        """One statistic, by name or by position from 0, and its finite replicates."""
        column = self.t[:, (position := self._position(index))]
        column = column[np.isfinite(column)]
        if len(column) < 2 or not np.ptp(column):
            raise RpylmError("The replicates are all equal or missing, so they have no spread.")
        return float(np.ravel(self.t0)[position]), column


def _check_statistic(
    statistic: Callable[..., Any], takes: list[str], arguments: dict[str, Any]
) -> None:
    try:
        inspect.signature(statistic).bind(*takes, **arguments)
    except ValueError:  # a compiled function may not say what it takes
        pass
    except TypeError as error:
        raise RpylmError(
            f"boot() calls statistic({', '.join(takes)}) with any other keywords, but: {error}. "
            "R's options for weighted and parallel runs are not offered."
        ) from None


def _by_label(value: pd.Series, labels: pd.Index) -> pd.Series:
    """A resample may give the same labels in another order, as `value_counts` does."""
    if value.index.equals(labels) or not value.index.is_unique or set(value.index) != set(labels):
        return value
    return value.loc[labels]


def _groups(strata: ArrayLike, data: Any, rows: int) -> list[np.ndarray]:
    if not np.ndim(strata):
        raise RpylmError('strata needs a label for each row, such as strata=data["group"].')
    labels = as_factor(from_python(in_order_of(strata, getattr(data, "index", None), "strata")))
    if len(labels) != rows or labels.codes.min() < 0:
        raise RpylmError(f"strata needs a label for each of the {rows:,} rows, and none missing.")
    return list(rows_by_fold(labels.sorted().codes))


def _resamples(groups: list[np.ndarray], R: int, sim: str) -> np.ndarray:
    """The positions, in a row for each resample."""
    rows = sum(map(len, groups))
    draws = np.empty((rows, R), np.min_scalar_type(rows))
    for group in groups:
        size = len(group)
        if size == 1:
            picks = np.zeros((1, R), int)
        elif sim == "permutation":
            picks = np.column_stack([without_replacement(size, size) for _ in range(R)])
        else:  # R draws the first row of every resample, then the second of every one, and so on
            picks = with_replacement(size, size * R).reshape(-1, R)
        draws[group] = picks if size == rows else group[picks]
    return draws.T


def _tabulated(original: Any, values: Iterator[Any], R: int) -> np.ndarray:
    """The statistic's values, in a row for each resample."""
    replicates = np.empty((R, np.size(original)))
    has_labels = isinstance(original, pd.Series)
    for number in progress("Bootstrapping", range(R)):
        value = next(values)
        if has_labels and isinstance(value, pd.Series):  # NumPy is slow to convert a Series itself
            value = _by_label(value, original.index).to_numpy()
        numbers = np.asarray(value, dtype=float).ravel("F")
        if numbers.size != replicates.shape[1]:
            raise RpylmError(
                f"The statistic gave {replicates.shape[1]} values on the data, "
                f"but {numbers.size} on a resample. A rare factor level can cause this; "
                "merge it with another."
            )
        replicates[number] = numbers
    return replicates


def boot(
    data: Any,
    statistic: Callable[..., Value | Sequence[object] | pd.DataFrame],
    R: int,
    sim: str = "ordinary",
    stype: str = "i",
    strata: ArrayLike | None = None,
    *,
    ran_gen: Callable[[Any, Any], Any] | None = None,
    mle: Any = None,
    **arguments: Any,
) -> Bootstrap[Value]:
    """Call `statistic(data, positions, **arguments)` on `R` resamples of the rows.

    With `strata`, a label for each row, each group is resampled by itself. `sim="permutation"`
    shuffles the positions. `sim="parametric"` calls `statistic(ran_gen(data, mle))` instead.
    `stype` can only be "i".

    >>> set_seed(1)
    >>> result = boot(data("cars"), lambda d, rows: d["dist"].iloc[rows].mean(), R=100)
    >>> print(result.t0, result.t.shape)
    42.98 (100, 1)
    """
    refuse_dask(data, "data")
    sim = choose("sim", sim, _HEADINGS)
    if stype != "i":
        raise RpylmError("The statistic is given positions, never weights. Leave out stype.")
    if sim != "parametric":
        refuse_unused('without sim="parametric"', ran_gen=ran_gen, mle=mle)
    elif not callable(ran_gen) or strata is not None:
        raise RpylmError('sim="parametric" needs a function ran_gen(data, mle), and no strata.')
    _check_statistic(statistic, ["data"] if ran_gen else ["data", "positions"], arguments)
    rows = len(as_frame(data)[0] if isinstance(data, Mapping) else data)
    R = whole_number("R", R)
    if not 0 < rows * R <= _MOST_DRAWS:
        raise RpylmError(
            f"The rows times R must be from 1 to {_MOST_DRAWS:,}; got {rows:,} times {R:,}."
        )
    shown = {"data": data, "statistic": statistic, "R": R}
    shown |= {"sim": None if sim == "ordinary" else sim, "strata": strata}
    shown |= {"ran_gen": ran_gen, "mle": mle, **arguments}
    call = Call("boot", {}).with_arguments(Caller(), shown)
    groups = [np.arange(rows)] if strata is None else _groups(strata, data, rows)
    source = Source(groups, None, None)
    original: Any
    if ran_gen:
        original = statistic(data, **arguments)
        # A generator in R's style writes into its argument, which there is a copy.
        values = (statistic(ran_gen(copy.deepcopy(data), mle), **arguments) for _ in range(R))
    else:
        resamples, on_rows = _resamples(groups, R, sim), partial(statistic, data, **arguments)
        original = on_rows(np.arange(rows))
        values = (on_rows(chosen.astype(int)) for chosen in resamples)
        source = Source(groups, None, on_rows) if rows > R else Source(groups, resamples, None)
    original = copy.deepcopy(original)  # it may view the data
    replicates = _tabulated(original, values, R)
    if np.ndim(original) > 1 or isinstance(original, list | tuple):
        original = np.asarray(original, dtype=float).ravel("F")
    return Bootstrap(original, replicates, R, sim, call, source)
