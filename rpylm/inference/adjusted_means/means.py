"""Adjusted means or their differences, with the verbs that test and compare them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import check_level, choose, refuse_unused, switch
from rpylm.errors import RpylmError, examples
from rpylm.formula.values import level_label
from rpylm.inference.adjusted_means.adjustments import (
    METHODS,
    STEPWISE,
    Family,
    described,
    means_with,
)
from rpylm.inference.adjusted_means.scales import Scale
from rpylm.inference.adjusted_means.table import MeansTable, groups_of

Names = str | Sequence[str]
ESTIMABLE = 1e-6
_TIDY_NAMES = {
    "emmean": "estimate",
    "SE": "std.error",
    **dict.fromkeys(["lower.CL", "asymp.LCL"], "conf.low"),
    **dict.fromkeys(["upper.CL", "asymp.UCL"], "conf.high"),
    **dict.fromkeys(["t.ratio", "z.ratio"], "statistic"),
}


def name_list(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@dataclass(frozen=True, eq=False)
class Combinations:
    """Linear combinations of the coefficients: a row of each array for each row of `labels`."""

    labels: pd.DataFrame
    values: np.ndarray
    errors: np.ndarray
    is_estimable: np.ndarray
    df: float  # NaN if the model has none
    scale: Scale | None
    averaged: Sequence[str]
    heading: str = "emmean"
    compared: str = ""  # for differences, the variables whose levels they compare
    roots: np.ndarray | None = None  # for means: their covariance is roots @ roots.T
    gaps: np.ndarray | None = None  # and how far each depends on each aliased coefficient


@dataclass(frozen=True)
class View:
    """What a table shows."""

    by: Sequence[str] = ()
    is_response: bool = False
    level: float = 0.95
    adjust: str = "none"
    intervals: bool = True
    tests: bool = False

    def changed(
        self,
        infer: bool | Sequence[bool] | None = None,
        level: float | None = None,
        adjust: str | None = None,
        type: str | None = None,
    ) -> "View":
        view = self
        if infer is not None:
            if np.shape(infer) not in ((), (2,)):
                raise RpylmError("infer is True, False, or one of each for [intervals, tests].")
            intervals, tests = (switch("infer", each) for each in np.broadcast_to(infer, 2))
            view = replace(view, intervals=intervals, tests=tests)
        if level is not None:
            check_level(level)
            view = replace(view, level=level)
        if adjust is not None:
            view = replace(view, adjust=choose("adjust", adjust, METHODS))
        if type is not None:
            is_response = choose("type", type, ("link", "lp", "response")) == "response"
            view = replace(view, is_response=is_response)
        return view


def _level_names(labels: pd.DataFrame) -> np.ndarray:
    """Each mean's name in a contrast. A bare number gains its variable's name, as in cyl4."""
    parts = []
    for name, column in labels.items():
        texts = list(map(level_label, column.tolist()))
        is_numeric = all(re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", text) for text in texts)
        parts.append([f"{name}{text}" for text in texts] if is_numeric else texts)
    names = map(" ".join, zip(*parts))
    return np.array([f"({name})" if re.search("[-+*/]", name) else name for name in names], object)


def _distances(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return scipy.spatial.distance.cdist(rows, rows)[first, second]


def _differences(means: Combinations, by: Sequence[str], reverse: bool) -> Combinations:
    """Every pair of means within each group. The two names of a pair are parted by a tab."""
    if means.roots is None or means.gaps is None:
        raise RpylmError("These are differences already. Call pairs() on the means.")
    compared = [name for name in means.labels.columns if name not in by]
    pieces = []
    for rows in groups_of(means.labels, by):
        first, second = np.tril_indices(len(rows), -1) if reverse else np.triu_indices(len(rows), 1)
        errors, gaps = (_distances(each[rows], first, second) for each in (means.roots, means.gaps))
        pieces.append((rows[first], rows[second], errors, gaps))
    first, second, errors, gaps = map(np.concatenate, zip(*pieces))
    if not len(first):
        raise RpylmError(
            "pairs() needs two means or more in a group. Name a factor, or give a covariate "
            "several values with at=."
        )
    names = _level_names(means.labels[compared])
    labels = means.labels[list(by)].iloc[first].reset_index(drop=True)
    heading = "contrast_" if "contrast" in by else "contrast"
    labels.insert(0, heading, names[first] + "\t" + names[second])
    values = means.values[first] - means.values[second]
    model = means.df, means.scale, means.averaged, "estimate"
    return Combinations(labels, values, errors, gaps <= ESTIMABLE, *model, "*".join(compared))


def _families(of: Combinations, view: View) -> list[tuple[np.ndarray, Family]]:
    """The estimable rows of each group, which are adjusted together."""
    method = "sidak" if view.adjust == "tukey" and not of.compared else view.adjust
    families, df = [], np.inf if np.isnan(of.df) else of.df
    for group in groups_of(of.labels, view.by):
        rows = group[of.is_estimable[group]]
        rank = means_with(len(group)) - 1
        if method == "scheffe" and of.roots is not None:
            rank = int(np.linalg.matrix_rank(of.roots[group]))
        families.append((rows, Family(method, len(rows), rank, df)))
    return families


def _scale_shown(of: Combinations) -> Scale | None:
    return of.scale.of_differences() if of.scale and of.compared else of.scale


def _columns(of: Combinations, view: View) -> dict[str, np.ndarray]:
    values, errors, df = (
        np.where(of.is_estimable, v, np.nan) for v in (of.values, of.errors, of.df)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = values / errors
    margins, p_values = np.full((2, len(values)), np.nan)
    for rows, family in _families(of, view):
        if view.intervals:
            margins[rows] = family.critical_value(view.level) * errors[rows]
        if view.tests:
            p_values[rows] = family.p_values(statistics[rows])
    heading, lower, upper = (
        of.heading,
        values - margins,
        values + margins,
    )
    null = {}
    if view.is_response and (scale := _scale_shown(of)):
        (values, *ends, zero), slopes = scale.back(np.array([values, lower, upper, 0 * values]))
        heading, errors, null = scale.heading, errors * slopes[0], {"null": zero}
        lower, upper = np.minimum(*ends), np.maximum(*ends)
    columns, is_t = {heading: values, "SE": errors, "df": df}, np.isfinite(of.df)
    if view.intervals:
        columns["lower.CL" if is_t else "asymp.LCL"] = lower
        columns["upper.CL" if is_t else "asymp.UCL"] = upper
    if view.tests:
        columns |= {**null, "t.ratio" if is_t else "z.ratio": statistics, "p.value": p_values}
    return columns


def _is_adjusted(of: Combinations, view: View) -> bool:
    return view.adjust != "none" and max(map(len, groups_of(of.labels, view.by))) > 1


def _notes(of: Combinations, view: View) -> list[str]:
    notes, scale = [], _scale_shown(of)
    if of.averaged:
        notes.append(f"Results are averaged over the levels of: {', '.join(of.averaged)}")
    if of.scale and not scale:
        notes.append(f"Note: contrasts are still on the {of.scale.name} scale. Consider using")
        notes.append("      regrid() if you want contrasts of back-transformed estimates.")
    elif scale and not view.is_response:
        notes.append(f"Results are given on the {scale.name} (not the response) scale.")
    families = [family for _, family in _families(of, view)]
    method, is_adjusted = families[0].method, _is_adjusted(of, view)
    if view.intervals:
        notes.append(f"Confidence level used: {view.level}")
        if is_adjusted:
            used = "bonferroni" if method in STEPWISE else method
            notes.append(f"Conf-level adjustment: {described(families, used, 'estimates')}")
        if scale and view.is_response:
            notes.append(f"Intervals are back-transformed from the {scale.name} scale")
    if view.tests:
        if is_adjusted:
            notes.append(f"P value adjustment: {described(families, method, 'tests')}")
        if scale and view.is_response:
            notes.append(f"Tests are performed on the {scale.name} scale")
    return notes


class AdjustedMeans(MeansTable):
    """What `emmeans` and `pairs` return. It indexes as a DataFrame does."""

    def __init__(self, of: Combinations, view: View) -> None:
        if view.is_response and of.scale and not of.scale.is_known:
            raise RpylmError(
                f'type="response" can\'t undo {of.scale.name}. Leave it out, or transform the '
                "response with one of log, log2, log10, log1p and sqrt, and no link."
            )
        self._of, self._view, labels = of, view, of.labels
        if of.compared:
            sign = " / " if view.is_response and _scale_shown(of) else " - "
            labels = labels.assign(**{labels.columns[0]: labels.iloc[:, 0].str.replace("\t", sign)})
        super().__init__(labels, _columns(of, view), view.by, _notes(of, view))

    def summary(
        self,
        infer: bool | Sequence[bool] | None = None,
        level: float | None = None,
        adjust: str | None = None,
        *,
        type: str | None = None,
    ) -> "AdjustedMeans":
        """The same estimates, shown otherwise. `infer` is whether to give [intervals, tests].

        >>> emmeans(lm("len ~ supp", data("ToothGrowth")), "supp").summary(infer=True).shape
        (2, 8)
        """
        return AdjustedMeans(self._of, self._view.changed(infer, level, adjust, type))

    def confint(
        self,
        parm: None = None,
        level: float | None = None,
        *,
        adjust: str | None = None,
        type: str | None = None,
    ) -> "AdjustedMeans":
        """With intervals in place of tests.

        >>> emmeans(lm("len ~ supp", data("ToothGrowth")), "supp").pairs().confint().columns[-1]
        'upper.CL'
        """
        refuse_unused("with adjusted means. Choose levels with at= in emmeans()", parm=parm)
        return self.summary((True, False), level, adjust, type=type)

    def pairs(
        self,
        reverse: bool = False,
        *,
        adjust: str = "tukey",
        by: Names | None = None,
        type: str | None = None,
        infer: bool | Sequence[bool] = (False, True),
        level: float | None = None,
    ) -> "AdjustedMeans":
        """The difference of each pair of means in a group: a ratio, if transformed back from logs.

        `adjust` is "tukey", "none", "bonferroni", "holm", "sidak", "scheffe" or "fdr". `reverse`
        takes the earlier level from the later. `by` regroups the means; `by=[]` pools the groups.

        >>> emmeans(lm("len ~ supp", data("ToothGrowth")), "supp").pairs()["contrast"].tolist()
        ['OJ - VC']
        """
        groups = self._view.by if by is None else name_list(by)
        if not set(groups) <= set(names := self._of.labels.columns):
            raise RpylmError(f"by= must name some of {examples(names, 12)}, not {by!r}.")
        view = replace(self._view, by=groups).changed(infer, level, adjust, type)
        return AdjustedMeans(_differences(self._of, groups, switch("reverse", reverse)), view)

    def regrid(self) -> "AdjustedMeans":
        """The means moved to the response's scale, so that `pairs` gives their differences there.

        >>> fit = glm("am ~ vs", binomial, data("mtcars"))
        >>> emmeans(fit, "vs").regrid().pairs()["estimate"].round(3).tolist()
        [-0.167]
        """
        of = self.summary(type="response")._of
        if (roots := of.roots) is None:
            raise RpylmError("Call regrid() on the means, and then pairs().")
        if of.scale:
            (values,), (slopes,) = of.scale.back(of.values[None])
            of = replace(of, values=values, scale=None, heading=of.scale.heading)
            of = replace(of, errors=of.errors * slopes, roots=roots * slopes[:, None])
            # Only a linear function of two means can be estimable when they aren't.
            of = replace(of, gaps=np.diag(~of.is_estimable).astype(float))
        return AdjustedMeans(of, self._view)

    def _tidy(self, conf_int: bool = False, conf_level: float | None = None) -> pd.DataFrame:
        table = self.summary((conf_int, True), conf_level).to_frame().rename(columns=_TIDY_NAMES)
        if _is_adjusted(self._of, self._view):
            table = table.rename(columns={"p.value": "adj.p.value"})
        if not self._of.compared:
            return table
        table = table.assign(term=self._of.compared, **{"null.value": 0.0})
        first = [*self._by, "term", table.columns[0], "null.value"]
        return table[[*first, *table.columns.drop(first)]]
