"""Bootstrap confidence intervals (Davison and Hinkley, 1997, chapter 5)."""

from collections.abc import Sequence

import numpy as np
import scipy

from rpylm.arguments import check_level, choose, rectangular
from rpylm.core.call import Call
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, warn
from rpylm.printing.fields import Array
from rpylm.printing.numbers import format_number
from rpylm.printing.result import Result
from rpylm.resampling.bootstrap import Bootstrap

_TITLES = {
    "norm": "      Normal        ",
    "basic": "      Basic         ",
    "stud": "    Studentized     ",
    "perc": "     Percentile     ",
    "bca": "       BCa          ",
}
_NAMES = {"basic": "basic", "stud": "studentized", "perc": "percentile", "bca": "BCa"}


def _order_statistics(ordered: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The (R + 1)p-th values, interpolated on the normal scale (Davison and Hinkley, 5.8)."""
    ranks = np.arange(1, len(ordered) + 1) / (len(ordered) + 1)
    if chances.min() <= ranks[0] or chances.max() >= ranks[-1]:
        warn("The interval ends at the most extreme replicates. Raise R.")
    return np.interp(scipy.special.ndtri(chances), scipy.special.ndtri(ranks), ordered)


def _corrected(tails: np.ndarray, share_below: float, influence: np.ndarray) -> np.ndarray:
    """Efron's (1987) percentiles, moved for the replicates' bias and the statistic's skew."""
    bias, skew = scipy.special.ndtri(share_below), (influence**3).sum()
    shifted = bias + scipy.special.ndtri(tails)
    acceleration = skew / (6 * (influence @ influence) ** 1.5)
    return scipy.special.ndtr(bias + shifted / (1 - acceleration * shifted))


def _usable_influence(result: Bootstrap, index: int | str) -> np.ndarray:
    if result.sim != "ordinary":
        raise RpylmError("A BCa interval needs the ordinary bootstrap. Use type='perc'.")
    original, replicates = result.replicates(index)
    if 0 < np.mean(replicates < original) < 1:
        influence = result._influence(index)
        if np.isfinite(influence).all() and influence.any():
            return influence
    raise RpylmError("This statistic has no BCa interval, as it moves too little. Use type='perc'.")


def _studentised(result: Bootstrap, indices: Sequence[int | str]) -> tuple[float, np.ndarray]:
    """The statistic's standard error, and the replicates' t statistics in order."""
    statistic, variance = map(result._position, indices)
    original, replicates = np.ravel(result.t0), result.t
    replicates = replicates[np.isfinite(replicates[:, statistic])]
    variances = np.append(original[variance], replicates[:, variance])
    if not (np.isfinite(variances).all() and variances.min() > 0):
        raise RpylmError("A studentized interval needs a positive variance from every resample.")
    errors = np.sqrt(variances)
    return errors[0], np.sort((replicates[:, statistic] - original[statistic]) / errors[1:])


class BootstrapIntervals(Result):
    """`normal`, `basic`, `student`, `percent` and `bca` are R's matrices.

    Each has a row for each level: the level first, and the limits last.
    """

    normal, basic, student, percent, bca = Array(), Array(), Array(), Array(), Array()

    def __init__(
        self,
        original: float,
        replicates: np.ndarray,
        levels: np.ndarray,
        kinds: set[str],
        call: Call,
        influence: np.ndarray | None,
        studentised: tuple[float, np.ndarray] | None,
    ) -> None:
        self.t0 = original
        self.R = len(replicates)
        self.call = call
        self._levels = levels
        tails = np.array([1 - levels, 1 + levels]).T / 2
        ranks = ((self.R + 1) * tails).round(2)
        tables: dict[str, np.ndarray] = {}
        self._tables = tables
        if "norm" in kinds:
            unbiased = 2 * original - replicates.mean()
            limits = unbiased + replicates.std(ddof=1) * scipy.special.ndtri(tails)
            self.normal = tables["norm"] = np.column_stack([levels, limits])
        if "basic" in kinds or "perc" in kinds:
            limits = _order_statistics(np.sort(replicates), tails)
        if "basic" in kinds:
            reflected = 2 * original - limits[:, ::-1]
            self.basic = tables["basic"] = np.column_stack([levels, ranks[:, ::-1], reflected])
        if studentised is not None:
            error, pivots = studentised
            pivoted = original - error * _order_statistics(pivots, tails)[:, ::-1]
            self.student = tables["stud"] = np.column_stack([levels, ranks[:, ::-1], pivoted])
        if "perc" in kinds:
            self.percent = tables["perc"] = np.column_stack([levels, ranks, limits])
        if influence is not None:
            tails = _corrected(tails, float(np.mean(replicates < original)), influence)
            ranks, limits = (self.R + 1) * tails, _order_statistics(np.sort(replicates), tails)
            self.bca = tables["bca"] = np.column_stack([levels, ranks.round(2), limits])

    def _block(self, kinds: list[str], style: str) -> list[str]:
        """These kinds of interval side by side, with a line for each level."""
        lines = ["Level" + "".join(_TITLES[kind] for kind in kinds)]
        for number, level in enumerate(self._levels):
            ends = (self._tables[kind][number, -2:] for kind in kinds)
            pairs = (f"({low:{style}}, {high:{style}} )" for low, high in ends)
            lines.append(f"{format_number(100 * level)}%   " + "   ".join(pairs) + "  ")
        return lines

    def _lines(self) -> list[str]:
        limits = np.hstack([table[:, -2:] for table in self._tables.values()])
        whole = int(np.ceil(np.log10(abs(self.t0) or 1)))
        decimals = 4 - min(max(whole, 0), 4)
        narrowest = (4, 5, 5, 6, 7)[decimals]
        width = max(narrowest, *(len(f"{limit:.{decimals}f}") for limit in limits.flat))
        style = f"{width}.{decimals}f"
        lines = ["BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS"]
        lines += [f"Based on {self.R} bootstrap replicates", "", "CALL : ", repr(self.call), ""]
        lines.append("Intervals : ")
        kinds = list(self._tables)
        if len(kinds) < 4:
            lines += self._block(kinds, style)
        else:
            lines += [*self._block(kinds[:-2], style), "", *self._block(kinds[-2:], style)]
        lines.append("Calculations and Intervals on Original Scale")
        for kind in filter(_NAMES.__contains__, kinds):
            name, ranks = _NAMES[kind], self._tables[kind][:, 1:3]
            from_the_end = min(ranks.min(), self.R + 1 - ranks.max())
            if from_the_end <= 1:
                title = name[0].upper() + name[1:]
                lines.append(f"Warning : {title} Intervals used Extreme Quantiles")
            if from_the_end <= 10:
                lines.append(f"Some {name} intervals may be unstable")
        return lines


def boot_ci(
    boot_out: Bootstrap,
    conf: float | Sequence[float] = 0.95,
    type: str | Sequence[str] = "all",
    index: int | str | Sequence[int | str] | None = None,
) -> BootstrapIntervals:
    """Intervals of `type` "norm", "basic", "perc" and "bca", for the statistic at `index` (from 0).

    "stud" needs the statistic's variance too: `index` is then the pair of them, by default [0, 1].
    "all" includes it only if a pair is given. `conf` is the confidence level, or several.

    >>> set_seed(1)
    >>> result = boot(data("cars")["dist"].to_numpy(), lambda x, rows: x[rows].mean(), R=999)
    >>> boot_ci(result, type="perc").percent[0, :3].tolist()
    [0.95, 25.0, 975.0]
    """
    if not isinstance(boot_out, Bootstrap):
        raise RpylmError("boot_ci() needs the result of boot(). For a fit, use confint().")
    levels = np.atleast_1d(rectangular("conf", conf))
    for level in levels.tolist():
        check_level(level)
    spellings = {"normal": "norm", "percent": "perc", "percentile": "perc"}
    asked = [
        choose("type", spellings.get(t, t), [*_TITLES, "all"]) for t in np.atleast_1d(type).tolist()
    ]
    if boot_out.sim == "permutation":
        raise RpylmError("Permutations give a test, not an interval. Compare t with t0.")
    default = [0, 1][: np.size(boot_out.t0)] if "stud" in asked else [0]
    indices = default if index is None else np.array(index, object).ravel().tolist()
    kinds = set(_TITLES if "all" in asked else asked)
    if len(indices) == 1 and "stud" not in asked:
        kinds.discard("stud")
    if len(indices) != (2 if "stud" in kinds else 1):
        raise RpylmError(
            "index names one statistic. For type='stud', have the statistic return its variance "
            "too, and name both, as in index=[0, 1]."
        )
    original, replicates = boot_out.replicates(indices[0])
    shown: dict[str, object] = {
        "boot_out": boot_out,
        "conf": None if np.all(levels == 0.95) else conf,
    }
    shown |= {
        "type": None if asked == ["all"] else type,
        "index": None if indices == [0] else index,
    }
    call = Call("boot.ci", {}).with_arguments(Caller(), shown)
    studentised = _studentised(boot_out, indices) if "stud" in kinds else None
    influence = None
    try:
        influence = _usable_influence(boot_out, indices[0]) if "bca" in kinds else None
    except RpylmError as error:
        if "bca" in asked:
            raise
        warn(str(error))
    return BootstrapIntervals(original, replicates, levels, kinds, call, influence, studentised)
