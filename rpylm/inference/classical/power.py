"""The power of a t test or a one-way analysis of variance, or what it takes to reach a power."""

import math
from collections.abc import Callable, Mapping

import pandas as pd
import scipy

from rpylm.arguments import choose, refuses_unknown_names, switch
from rpylm.errors import RpylmError, examples
from rpylm.inference.classical.samples import finite_number
from rpylm.printing.numbers import format_number
from rpylm.printing.result import Result
from rpylm.probability.distributions import pf, pt, qf, qt

_LEAST = {"n": 1, "groups": 1}  # each figure must exceed this, or else 0
_CHANCES = ("sig_level", "power")
_T_TESTS = {
    "two.sample": ("Two-sample", "n is number in *each* group"),
    "one.sample": ("One-sample", ""),
    "paired": ("Paired", "n is number of *pairs*, sd is std.dev. of *differences* within pairs"),
}


class PowerCalculation(Result):
    """R's `power.htest`. It has a field for each argument, such as `n` and `power`."""

    n: float
    sig_level: float
    power: float
    delta: float  # this and the next two, of a t test
    sd: float
    alternative: str
    groups: float  # this and the next two, of an analysis of variance
    between_var: float
    within_var: float

    def __init__(self, method: str, note: str, figures: Mapping[str, float | str]) -> None:
        self.method, self.note, self._figures = f"{method} power calculation", note, figures
        vars(self).update(figures)

    def _tidy(self) -> pd.DataFrame:
        names = [name for name in ("n", "delta", "sd", *_CHANCES) if name in self._figures]
        return pd.DataFrame([{name.replace("_", "."): self._figures[name] for name in names}])

    def _lines(self) -> list[str]:
        lines = ["", f"     {self.method} ", ""]
        for name, value in self._figures.items():
            text = value if isinstance(value, str) else format_number(value)
            lines.append(f"{name.replace('_', '.'):>15} = {text}")
        return [*lines, "", *([f"NOTE: {self.note}", ""] if self.note else [])]


def _completed(power_of: Callable[..., float], **given: float | None) -> dict[str, float]:
    """The figures, with the one that is None found from the others."""
    unknown = [name for name, value in given.items() if value is None]
    if len(unknown) != 1:
        raise RpylmError(f"Exactly one of {examples(given, 6)} must be None: the one to be found.")
    known = {name: finite_number(name, v) for name, v in given.items() if v is not None}
    for name, value in known.items():
        least, most = _LEAST.get(name, 0), 1 if name in _CHANCES else math.inf
        if not least < value < most and (name, value) not in (("delta", 0), ("between_var", 0)):
            raise RpylmError(f"{name} must lie between {least} and {most}, not at {value:g}.")
    (wanted,) = unknown
    found = power_of(**known) if wanted == "power" else _solved(power_of, wanted, known)
    return {name: known.get(name, found) for name in given}


def _solved(power_of: Callable[..., float], wanted: str, known: Mapping[str, float]) -> float:
    """Power is monotone in each figure, so a bracket is widened from 1 until it holds the root."""
    others = {name: value for name, value in known.items() if name != "power"}

    def figure(place: float) -> float:
        if wanted in _CHANCES:
            return float(scipy.special.expit(place))
        return _LEAST.get(wanted, 0) + math.exp(place)

    def excess(place: float) -> float:
        return power_of(**others, **{wanted: figure(place)}) - known["power"]

    at_one = excess(0)
    for reach in range(1, 61):
        for end in (reach, max(-reach, -2) if wanted in _LEAST else -reach):
            if excess(end) * at_one <= 0:
                return figure(scipy.optimize.brentq(excess, 0, end))
    raise RpylmError(f"No {wanted} gives a power of {known['power']:g}. Change the other figures.")


@refuses_unknown_names
def power_t_test(
    n: float | None = None,
    delta: float | None = None,
    sd: float | None = 1,
    sig_level: float | None = 0.05,
    power: float | None = None,
    type: str = "two.sample",
    alternative: str = "two.sided",
    strict: bool = False,
) -> PowerCalculation:
    """Finds whichever of `n`, `delta`, `sd`, `sig_level` and `power` is None, for a t test.

    `type` is "two.sample", "one.sample" or "paired", and `alternative` may be "one.sided". With
    `strict`, a two-sided test's power includes rejections in the wrong direction.

    >>> round(power_t_test(delta=1, sd=1.5, power=0.9).n, 2)
    48.26
    """
    type = choose("type", type, _T_TESTS)
    alternative = choose("alternative", alternative, ("two.sided", "one.sided"))
    samples, sides = (2 if type == "two.sample" else 1), (2 if alternative == "two.sided" else 1)
    counts_both_tails = switch("strict", strict) and sides == 2
    if delta is not None and sides == 2:
        delta = abs(finite_number("delta", delta))

    def power_of(n: float, delta: float, sd: float, sig_level: float) -> float:
        df, ncp = samples * (n - 1), math.sqrt(n / samples) * delta / sd
        critical = qt(sig_level / sides, df, lower_tail=False)
        wrong_way = pt(-critical, df, ncp=ncp) if counts_both_tails else 0
        return pt(critical, df, ncp=ncp, lower_tail=False) + wrong_way

    figures = _completed(power_of, n=n, delta=delta, sd=sd, sig_level=sig_level, power=power)
    name, note = _T_TESTS[type]
    return PowerCalculation(f"{name} t test", note, {**figures, "alternative": alternative})


@refuses_unknown_names
def power_anova_test(
    groups: float | None = None,
    n: float | None = None,
    between_var: float | None = None,
    within_var: float | None = None,
    sig_level: float | None = 0.05,
    power: float | None = None,
) -> PowerCalculation:
    """Finds whichever argument is None, for `groups` of `n` whose means have `between_var`.

    `within_var` is the variance in each group, and `power` is that of the test at `sig_level`.

    >>> round(power_anova_test(groups=3, between_var=1, within_var=3, power=0.8).n, 1)
    15.5
    """
    given = dict(locals())

    def power_of(
        groups: float, n: float, between_var: float, within_var: float, sig_level: float
    ) -> float:
        df1, df2 = groups - 1, groups * (n - 1)
        critical = qf(sig_level, df1, df2, lower_tail=False)
        return pf(critical, df1, df2, ncp=df1 * n * between_var / within_var, lower_tail=False)

    method = "Balanced one-way analysis of variance"
    return PowerCalculation(method, "n is number in each group", _completed(power_of, **given))
