"""Adjusted means or their differences, with the verbs that test and compare them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import check_level, choose, rectangular, refuse_unused, switch
from rpylm.errors import RpylmError, examples
from rpylm.inference.adjusted_means.adjustments import (
    METHODS,
    STEPWISE,
    Family,
    described,
    means_with,
)
from rpylm.inference.adjusted_means.combinations import Combinations, contrasts_of, differences
from rpylm.inference.adjusted_means.families import USUAL_ADJUSTMENTS
from rpylm.inference.adjusted_means.scales import Scale
from rpylm.inference.adjusted_means.table import MeansTable, groups_of

Names = str | Sequence[str]
_TIDY_NAMES = {
    "emmean": "estimate",
    "SE": "std.error",
    **dict.fromkeys(["lower.CL", "asymp.LCL"], "conf.low"),
    **dict.fromkeys(["upper.CL", "asymp.UCL"], "conf.high"),
    **dict.fromkeys(["t.ratio", "z.ratio"], "statistic"),
}


def name_list(names: Names | None) -> list[str]:
    if names is None:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [str(names)]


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
    ) -> View:
        view = self
        if infer is not None:
            if rectangular("infer", infer).shape not in ((), (2,)):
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


def _families(of: Combinations, view: View) -> list[tuple[np.ndarray, Family]]:
    """The estimable rows of each group, which are adjusted together."""
    method = "sidak" if view.adjust == "tukey" and of.roots is not None else view.adjust
    if method == "mvt" and of.roots is None:
        raise RpylmError('For all pairs, use adjust="tukey" in place of "mvt".')
    families, df = [], np.inf if np.isnan(of.df) else of.df
    for group in groups_of(of.labels, view.by):
        rows = group[of.is_estimable[group]]
        rank = means_with(len(group)) - 1
        if method == "scheffe" and of.roots is not None:
            rank = int(np.linalg.matrix_rank(of.roots[group]))
        roots = of.roots[rows] if method == "mvt" and of.roots is not None else None
        families.append((rows, Family(method, len(rows), rank, df, roots)))
    return families


def _scale_shown(of: Combinations) -> Scale | None:
    if not (of.scale and of.compared):
        return of.scale
    return of.scale.of_differences() if of.sums_to_zero else None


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
    heading, lower, upper = of.heading, values - margins, values + margins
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
    ) -> AdjustedMeans:
        """The same estimates, shown otherwise. `infer` is whether to give [intervals, tests].

        `level`, `adjust` and `type` are as in `emmeans`.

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
    ) -> AdjustedMeans:
        """With intervals in place of tests. `level`, `adjust` and `type` are as in `emmeans`.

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
        by: Names | EllipsisType | None = ...,
        type: str | None = None,
        infer: bool | Sequence[bool] = (False, True),
        level: float | None = None,
    ) -> AdjustedMeans:
        """The difference of each pair of means in a group: a ratio, if transformed back from logs.

        `adjust` is "tukey", "none", "bonferroni", "holm", "sidak", "scheffe" or "fdr". `reverse`
        takes the earlier level from the later. `by` regroups the means; `by=None` pools the groups.
        `type`, `infer` and `level` are as in `emmeans`.

        >>> emmeans(lm("len ~ supp", data("ToothGrowth")), "supp").pairs()["contrast"].tolist()
        ['OJ - VC']
        """
        view = self._grouped(by).changed(infer, level, adjust, type)
        return AdjustedMeans(differences(self._of, view.by, switch("reverse", reverse)), view)

    def contrast(
        self,
        method: str | Mapping[str, ArrayLike] = "eff",
        *,
        ref: int | str | None = None,
        adjust: str | None = None,
        by: Names | EllipsisType | None = ...,
        type: str | None = None,
        infer: bool | Sequence[bool] = (False, True),
        level: float | None = None,
    ) -> AdjustedMeans:
        """Contrasts of the means in each group: a named family, or a dict of coefficients.

        "eff" takes each mean from their average, "poly" gives trends over equally spaced levels,
        "consec" compares neighbours, and "trt.vs.ctrl" compares each with `ref`, a level or its
        position from 0. These last two are adjusted by "mvt", which for a control is Dunnett's
        test. The other arguments, and the families "pairwise" and "revpairwise", are as in `pairs`.

        >>> means = emmeans(lm("weight ~ group", data("PlantGrowth")), "group")
        >>> means.contrast(dict(treated=[-1, 0.5, 0.5]))["estimate"].round(4).tolist()
        [0.0615]
        """
        usual = "none"
        if not isinstance(method, Mapping):
            method = choose("method, unless it is a dict,", method, USUAL_ADJUSTMENTS)
            usual = USUAL_ADJUSTMENTS[method]
        if not (isinstance(method, str) and method.startswith("trt")):
            refuse_unused('unless the method is "trt.vs.ctrl"', ref=ref)
        view = self._grouped(by).changed(infer, level, adjust or usual, type)
        if usual == "tukey":
            return AdjustedMeans(differences(self._of, view.by, method == "revpairwise"), view)
        return AdjustedMeans(contrasts_of(self._of, view.by, method, ref), view)

    def _grouped(self, by: Names | EllipsisType | None) -> View:
        groups = self._view.by if by is ... else name_list(by)
        if not set(groups) <= set(names := self._of.labels.columns):
            raise RpylmError(f"by= must name some of {examples(names, 12)}, not {by!r}.")
        return replace(self._view, by=groups)

    def regrid(self) -> AdjustedMeans:
        """The means moved to the response's scale, so that `pairs` gives their differences there.

        >>> fit = glm("am ~ vs", binomial, data("mtcars"))
        >>> emmeans(fit, "vs").regrid().pairs()["estimate"].round(3).tolist()
        [-0.167]
        """
        of = self.summary(type="response")._of
        if of.compared or (roots := of.roots) is None:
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
