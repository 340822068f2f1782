"""`emmeans`: averages a model's predictions over its reference grid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy

from rpylm.arguments import choose, refuses_unknown_names
from rpylm.core.model import require
from rpylm.errors import RpylmError, warn
from rpylm.formula.language.parser import parse_sides
from rpylm.formula.language.syntax import Node
from rpylm.inference.adjusted_means.combinations import ESTIMABLE, Combinations
from rpylm.inference.adjusted_means.families import USUAL_ADJUSTMENTS
from rpylm.inference.adjusted_means.grid import Grid
from rpylm.inference.adjusted_means.means import AdjustedMeans, Names, View, name_list
from rpylm.inference.adjusted_means.scales import Scale, scale_of_response
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.printing.result import Result

_SOURCES = "a fit from lm, glm, rlm, gam or aov (with blocks, fit those as a term: y ~ block + a)"


@dataclass(repr=False, eq=False)
class MeansAndContrasts(Result):
    """What "pairwise ~ a" asks for."""

    emmeans: AdjustedMeans
    contrasts: AdjustedMeans

    @property
    def emtrends(self) -> AdjustedMeans:
        """The first part, under the name that it has in a result of `emtrends`."""
        return self.emmeans

    def pairs(self, reverse: bool = False, *, adjust: str = "tukey") -> AdjustedMeans:
        """The pairs of the means. See `AdjustedMeans.pairs`."""
        return self.emmeans.pairs(reverse, adjust=adjust)

    def summary(
        self,
        infer: bool | Sequence[bool] | None = None,
        level: float | None = None,
        adjust: str | None = None,
        *,
        type: str | None = None,
    ) -> MeansAndContrasts:
        """The summary of each part. See `AdjustedMeans.summary`."""
        parts = self.emmeans, self.contrasts
        return MeansAndContrasts(*(part.summary(infer, level, adjust, type=type) for part in parts))

    def confint(self, parm: None = None, level: float | None = None) -> MeansAndContrasts:
        """The intervals of each part. See `AdjustedMeans.confint`."""
        parts = self.emmeans, self.contrasts
        return MeansAndContrasts(*(part.confint(parm, level) for part in parts))

    def _lines(self) -> list[str]:
        name = "$emtrends" if self.emmeans._of.heading.endswith(".trend") else "$emmeans"
        return [name, repr(self.emmeans), "", "$contrasts", repr(self.contrasts), ""]


def _variables(node: Node) -> list[str]:
    if node.kind in ("name", "field"):
        return [node.key]
    parts = node.children[1:] if node.kind == "call" else node.children
    return [name for part in parts for name in _variables(part)]


def _read(specs: Names) -> tuple[str, list[str], list[str]]:
    """Any comparison asked for, the variables of the means, and those that group them."""
    if not isinstance(specs, str | list | tuple):
        raise RpylmError(f'Name the variables as "~ a | b" or ["a", "b"], not as {specs!r}.')
    if not isinstance(specs, str) or not (set(specs) & set("~|*") or specs == "1"):
        return "", name_list(specs), []
    left, right = parse_sides(specs if "~" in specs else f"~{specs}")
    comparison = choose("The left side", left.text, USUAL_ADJUSTMENTS) if left else ""
    if right.kind == "chain" and right.value == ("|",):
        return comparison, _variables(right.children[0]), _variables(right.children[1])
    return comparison, _variables(right), []


def _gaps(fit: LinearPredictor, averages: np.ndarray) -> np.ndarray:
    """How far each mean breaks each dependency among the columns of the fitted rows."""
    if fit.rank == averages.shape[1]:
        return np.zeros((len(averages), 1))
    solution = fit._solution()
    aliased = np.delete(np.arange(averages.shape[1]), solution.kept)
    recipes, dependent = solution.recipes(aliased), solution.factor[:, aliased]
    kept, others = averages[:, solution.kept], averages[:, aliased]
    typical = abs(dependent).max(axis=0) / math.sqrt(fit._nobs())
    sizes = (abs(kept) @ abs(recipes) + abs(others)).max(axis=0) + typical
    return (others - kept @ recipes) / np.where(sizes > 0, sizes, 1)


def _scale(fit: LinearPredictor) -> Scale | None:
    response, link, heading = fit.spec.formula.left, fit._link.name, fit._mean_name
    written = scale_of_response(response) if response and heading != "prob" else None
    if link == "identity":
        return written
    if written and written.is_known:
        return Scale(f"{link}[{written.name}]")
    return Scale(link, heading=heading)


def _averages(
    fit: LinearPredictor, grid: Grid, shown: list[str], weights: str, var: str | None
) -> Combinations:
    """Of the predictions, or of their slopes in the covariate `var`."""
    points, estimates = grid.points(), fit.estimates()
    design, offset = fit._coefficient_rows(points.rows).matrix(), points.offset
    if var is not None:
        step, moved = grid.small_step(var), grid.points(var)
        design = (fit._coefficient_rows(moved.rows).matrix() - design) / step
        offset = (moved.offset - offset) / step
    shares = grid.grouped(grid.weights(shown, weights, fit._weights()), shown)
    members = grid.grouped(np.arange(points.rows.size), shown)
    totals = shares.sum(axis=1)
    rows = np.arange(len(totals)).repeat(shares.shape[1])
    shares = shares / np.where(totals > 0, totals, 1)[:, None]
    averager = scipy.sparse.csr_array((shares.ravel(), (rows, members.ravel())))
    exists = np.flatnonzero(grid.grouped(grid.weights(shown, "equal"), shown).sum(1))  # in a nest
    labels, averager = grid.labels(shown).iloc[exists].reset_index(drop=True), averager[exists]
    if labels.empty:
        raise RpylmError("No fitted row has the levels in at=. Choose some that occur together.")
    averages = averager @ design.T
    offsets = averager @ np.broadcast_to(offset, points.rows.size)
    roots, gaps = averages[:, estimates.kept] @ estimates.root, _gaps(fit, averages)
    is_empty = totals[exists] == 0  # weights="cells" found no rows to count
    if is_empty.any():
        gaps = np.column_stack([gaps, np.diag(is_empty)[:, is_empty]])
    averaged = [k for k, axis in grid.axes.items() if k not in shown and len(axis.values) > 1]
    return Combinations(
        labels,
        values=averages @ estimates.slopes + offsets,
        errors=np.linalg.norm(roots, axis=1),
        is_estimable=np.linalg.norm(gaps, axis=1) <= ESTIMABLE,
        df=fit._df_of_means(),
        scale=None if var else _scale(fit),
        heading=f"{var}.trend" if var else "emmean",
        averaged=sorted(averaged, key=lambda name: name not in grid.nests),
        roots=roots,
        gaps=gaps,
    )


@refuses_unknown_names
def emmeans(
    fit: LinearPredictor,
    specs: Names,
    by: Names | None = None,
    *,
    at: Mapping[str, npt.ArrayLike] | None = None,
    weights: str = "equal",
    type: str | None = None,
    level: float | None = None,
    adjust: str | None = None,
    infer: bool | Sequence[bool] | None = None,
) -> AdjustedMeans | Any:  # or MeansAndContrasts, which only the text of specs tells
    """Adjusted means: predictions averaged over the other factors, with covariates at their means.

    Parameters
    ----------
    specs, by
        "a" or "~ a" for the means of a, "~ a * b" for combinations, and "~ a | b" or by="b" for a
        table at each level of b. "pairwise ~ a" gives the fields `emmeans` and `contrasts`,
        as does any other family of `contrast` on the left.
    at
        Other values for covariates, or some of a factor's levels, such as dict(x=[1, 5]).
    weights
        Of the levels averaged over: "equal", or by frequency "proportional", "outer" or "cells".
    type
        "response" undoes a link, or a response such as log(y).
    level, adjust, infer
        The confidence level (0.95); an adjustment for multiplicity, as in `pairs`; and whether to
        give [intervals, tests]. With "pairwise", `adjust` is for the contrasts.

    Returns
    -------
    A table with the methods `pairs`, `contrast`, `confint` and `summary`. A mean that the data
    can't determine, as of an empty cell, is NaN and prints as nonEst.

    Examples
    --------
    >>> means = emmeans(lm("mpg ~ factor(cyl) + wt", data("mtcars")), "~ cyl")
    >>> means["emmean"].round(1).tolist()
    [23.7, 19.4, 17.6]
    >>> means.pairs()["p.value"].round(3).tolist()
    [0.013, 0.003, 0.387]
    """
    fit = require(LinearPredictor, fit, "emmeans", _SOURCES)
    view = View().changed(infer, level, type=type)
    return _estimated(fit, specs, None, by, at, weights, view, adjust, infer)


@refuses_unknown_names
def emtrends(
    fit: LinearPredictor,
    specs: Names,
    var: str,
    by: Names | None = None,
    *,
    at: Mapping[str, npt.ArrayLike] | None = None,
    weights: str = "equal",
    level: float | None = None,
    adjust: str | None = None,
    infer: bool | Sequence[bool] | None = None,
) -> AdjustedMeans | Any:  # or MeansAndContrasts, which only the text of specs tells
    """The slope of the linear predictor in the covariate `var`, averaged as `emmeans` averages.

    >>> fit = lm("mpg ~ wt * factor(am)", data("mtcars"))
    >>> emtrends(fit, "am", var="wt")["wt.trend"].round(2).tolist()
    [-3.79, -9.08]
    """
    fit = require(LinearPredictor, fit, "emtrends", _SOURCES)
    if not isinstance(var, str):
        raise RpylmError(f"var must be the name of one covariate, not {var!r}.")
    return _estimated(fit, specs, var, by, at, weights, View().changed(infer, level), adjust, infer)


def contrast(
    means: AdjustedMeans | MeansAndContrasts, *arguments: Any, **options: Any
) -> AdjustedMeans:
    """Contrasts of the result of `emmeans` or `emtrends`. See `AdjustedMeans.contrast`.

    >>> means = emmeans(lm("len ~ factor(dose)", data("ToothGrowth")), "dose")
    >>> contrast(means, "poly")["contrast"].tolist()
    ['linear', 'quadratic']
    """
    if isinstance(means, MeansAndContrasts):
        means = means.emmeans
    if not isinstance(means, AdjustedMeans):
        raise RpylmError('contrast() takes adjusted means, as in contrast(emmeans(fit, "group")).')
    return means.contrast(*arguments, **options)


def _estimated(
    fit: LinearPredictor,
    specs: Names,
    var: str | None,
    by: Names | None,
    at: Mapping[str, npt.ArrayLike] | None,
    weights: str,
    view: View,
    adjust: str | None,
    infer: bool | Sequence[bool] | None,
) -> AdjustedMeans | MeansAndContrasts:
    comparison, names, groups = _read(specs)
    if groups and by is not None:
        raise RpylmError("Give the groups either after | or as by=, not both.")
    if not isinstance(at, Mapping | None):
        raise RpylmError(f"at must be a dict, such as dict(x=[1, 5]), not {at!r}.")
    grid, groups = Grid(fit._frame, at or {}), groups or name_list(by)
    grid.check_names([*names, *groups])
    outers = [outer for name in (*names, *groups) for outer in grid.nests.get(name, ())]
    within = [name for name in (*names, *outers) if name not in groups]
    shown = list(dict.fromkeys([*within, *groups]))
    weights = choose("weights", weights, ("equal", "proportional", "outer", "cells"))
    if shown and grid.interacts([*shown, var] if var else shown):
        warn("Results may be misleading due to involvement in interactions.")
    view = replace(view, by=groups).changed(adjust=None if comparison else adjust)
    means = AdjustedMeans(_averages(fit, grid, shown, weights, var), view)
    if not comparison:
        return means
    infer = (False, True) if infer is None else infer
    return MeansAndContrasts(means, means.contrast(comparison, adjust=adjust, infer=infer))
