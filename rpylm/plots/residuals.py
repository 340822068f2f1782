"""car's pictures of residuals (Fox and Weisberg, An R Companion to Applied Regression, ch. 8)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import check_level, choose_several, whole_number
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError
from rpylm.formula.values import Factor, numeric
from rpylm.inference.influence import cooks_distance, hatvalues, rstudent
from rpylm.inference.specification import curvature
from rpylm.models.fit import RegressionFit, with_residuals
from rpylm.models.linear import LinearFit
from rpylm.plots.canvas import BLUE, RED, Axes, Drawn, Where, panels, titles
from rpylm.plots.diagnostics import rank_chances, trend_line
from rpylm.plots.fits import band
from rpylm.plots.marks import DASHED, guide, label_extremes, line_style, points
from rpylm.plots.options import Window, by_row, draw_marks, finished
from rpylm.plots.scatter import x_positions
from rpylm.printing.numbers import round_all
from rpylm.printing.statistics import Columns, anova_cells
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import dt, qnorm, qt, two_sided_p
from rpylm.smoothers.curve import first_index, vector


def crPlots(
    fit: RegressionFit,
    terms: str | Sequence[str] | None = None,
    *,
    ax: Where = None,
    **options: Any,
) -> Drawn:
    """Each term's effect plus the residuals, against the term. A smooth shows any curve in them.

    `terms` picks terms by name.

    >>> crPlots(lm("mpg ~ wt + hp", data("mtcars")), "hp").get_ylabel()
    'Component + residual (mpg)'
    """
    solved = with_residuals(fit, "crPlots")
    frame, labels = solved.frame, solved.frame.formula.term_labels
    if not labels or any(len(term) > 1 for term in frame.formula.terms):
        raise RpylmError("crPlots() needs main effects, and no interaction. Use plot_fit().")
    chosen = labels if terms is None else choose_several("terms", terms, labels)
    effects, axes = fit._term_effects(frame.rows()).values, panels(len(chosen), ax)
    for label, each in zip(chosen, axes):
        effect, variable = effects[:, labels.index(label)], frame.variables[label]
        partial = effect + solved.residual_values("working")
        is_basis = not isinstance(variable, Factor) and np.ndim(numeric(variable)) > 1
        x = effect if is_basis else x_positions(each, variable)
        points(each, x, partial)
        spots, rows = np.unique(x, return_index=True)
        if isinstance(variable, Factor):
            each.hlines(effect[rows], spots - 0.3, spots + 0.3, color=RED, linewidth=2)
        else:
            each.plot(spots[[0, -1]], effect[rows[[0, -1]]], **DASHED)
            trend_line(each, x, partial, 3 if solved.is_exact else 0)
        name = f"Effect of {label}" if is_basis else label
        titles(each, name, f"Component + residual ({frame.formula.response})")
    return finished(axes, options, frame)


def residualPlots(fit: LinearFit, *, ax: Where = None, **options: Any) -> Table:
    """Pearson residuals against each main effect and the fitted values, and tests of curvature.

    Each test is the t value of that variable's square, were it added. For the fitted values this is
    Tukey's test of additivity. Factors and bases, such as `poly`, are drawn but not tested.

    >>> residualPlots(lm("mpg ~ wt + hp", data("mtcars")))["Test stat"].round(2).tolist()
    [3.14, 2.5, 3.8]
    """
    require(LinearFit, fit, "residualPlots", "a fit from lm()")
    solved = with_residuals(fit, "residualPlots")
    frame, residuals = solved.frame, solved.residual_values("pearson")
    across = {term[0]: frame.variables[term[0]] for term in frame.formula.terms if len(term) == 1}
    across["Fitted values"] = solved.means
    axes, statistics = panels(len(across), ax), []
    for (label, variable), each in zip(across.items(), axes):
        is_factor = isinstance(variable, Factor)
        is_basis = not is_factor and np.size(numeric(variable)) > frame.size
        if is_basis:
            effects = fit._term_effects(frame.rows()).values
            variable = effects[:, frame.formula.term_labels.index(label)]
        x = x_positions(each, variable)
        points(each, x, residuals)
        guide(titles(each, f"Effect of {label}" if is_basis else label, "Pearson residuals"))
        if not is_factor:
            trend_line(each, x, residuals, robust_passes=3)
        statistics.append(math.nan if is_factor or is_basis else curvature(solved, x))
    finished(axes, options, frame)
    p_values = two_sided_p(np.array(statistics), solved.df_residual - 1)
    p_values[-1] = two_sided_p(statistics[-1], math.inf)  # Tukey's test is a z test
    columns = {"Test stat": np.array(statistics), "Pr(>|Test stat|)": p_values}
    return Table([*list(across)[:-1], "Tukey test"], listed(columns), style=_curvature_cells)


def _curvature_cells(columns: Columns) -> dict[str, list[str]]:
    return anova_cells({**columns, "Test stat": round_all(columns["Test stat"], 4)})


def qqPlot(
    x: RegressionFit | ArrayLike,
    *,
    envelope: float | bool = 0.95,
    id_n: int = 2,
    ax: Where = None,
    **options: Any,
) -> Axes:
    """Values against normal quantiles, or a fit's studentised residuals against those of t.

    The band around the line is a pointwise `envelope` at that level. `id_n` extremes are labelled.

    >>> qqPlot(lm("mpg ~ wt", data("mtcars"))).get_xlabel()
    't quantiles'
    """
    if isinstance(x, Model):
        solved = with_residuals(x, "qqPlot")
        if not solved.is_exact:
            raise RpylmError("A glm's residuals needn't be normal. Use plot(fit, which=2).")
        series, df = rstudent(x).rename("Studentised residuals"), solved.df_residual - 1.0
    else:
        series = pd.Series(vector("x", x), first_index(x), name=getattr(x, "name", None))
        df = math.inf
    series = series[np.isfinite(series)]
    if series.nunique() < 2:
        raise RpylmError("qqPlot() needs at least two different values.")
    values = series.to_numpy()
    chances = rank_chances(values)
    expected, quartiles = qt(chances, df), np.quantile(values, [0.25, 0.75])
    middle, slope = quartiles.mean(), np.ptp(quartiles) / (2 * qt(0.75, df))
    law = "Normal" if df == math.inf else "t"
    window, style = Window.split(options, xlab=f"{law} quantiles", ylab=series.name or "Values")
    (ax,), order = panels(1, ax), np.argsort(expected)
    draw_marks(ax, expected, values, by_row(style, series.index))
    spots, shares = expected[order], chances[order]
    line = middle + slope * spots
    ax.plot(spots, line, color=RED, linewidth=1.6)
    if envelope:
        check_level(level := 0.95 if envelope is True else envelope)
        errors = slope / dt(spots, df) * np.sqrt(shares * (1 - shares) / len(values))
        margin = qnorm((1 + level) / 2) * errors
        band(ax, spots, line - margin, line + margin, alpha=0.15)
    window.apply(ax)
    extremeness = abs(values - values.mean())
    label_extremes(ax, expected, values, extremeness, series.index, whole_number("id_n", id_n, 0))
    return ax


def influencePlot(
    fit: RegressionFit, *, id_n: int = 2, ax: Where = None, **options: Any
) -> pd.DataFrame:
    """Studentised residuals against leverages, in circles whose areas are Cook's distances.

    The `id_n` rows that are most extreme by each measure are labelled, and returned.

    >>> influencePlot(lm("mpg ~ wt", data("mtcars")), id_n=1).index.tolist()
    ['Lincoln Continental', 'Chrysler Imperial', 'Fiat 128']
    """
    solved, id_n = with_residuals(fit, "influencePlot"), whole_number("id_n", id_n, least=0)
    measures = {"StudRes": rstudent(fit), "Hat": hatvalues(fit), "CookD": cooks_distance(fit)}
    table = pd.DataFrame({name: values.to_numpy() for name, values in measures.items()})
    table = table.set_axis(measures["Hat"].index).dropna()
    residuals, hat, cooks = table.to_numpy().T
    window, style = Window.split(options, xlab="Leverage", ylab="Studentised residuals")
    colour, (ax,) = line_style(style, color=BLUE), panels(1, ax)
    if set(colour) != {"color"}:
        raise RpylmError("influencePlot() sets the circles' shape and size. It takes only col=.")
    areas = 4 + 900 * cooks / cooks.max()
    ax.scatter(hat, residuals, areas, colour["color"], alpha=0.4, rasterized=len(hat) > 5000)
    for height in (-2, 0, 2):
        ax.axhline(height, **DASHED)
    for times in (2, 3):  # the mean leverage
        if (limit := times * solved.rank / solved.nobs) < hat.max():
            ax.axvline(limit, **DASHED)
    ax.margins(0.1)
    window.apply(ax)
    noted = np.unique(np.argsort(-abs(table.to_numpy()), axis=0, kind="stable")[:id_n])
    label_extremes(ax, hat[noted], residuals[noted], cooks[noted], table.index[noted], len(noted))
    return table.iloc[noted]
