"""Plots of the Box-Cox profile, Tukey's intervals, the bootstrap and autocorrelations."""

import math

import numpy as np

from rpylm.inference.autocorrelation import Correlogram
from rpylm.inference.boxcox import BoxCoxProfile
from rpylm.inference.tukey import TukeyComparisons
from rpylm.plots import canvas
from rpylm.plots.canvas import BLUE, INK, RED, Axes, Drawn, Where, drawn, panels, titles
from rpylm.plots.diagnostics import qqline, qqnorm
from rpylm.plots.marks import DASHED, DATA, Style, guide
from rpylm.plots.scatter import scatter
from rpylm.probability.distributions import qchisq, qnorm
from rpylm.resampling.bootstrap import Bootstrap


def draw_profile(profile: BoxCoxProfile, ax: Where) -> Axes:
    (ax,) = panels(1, ax)
    cutoff = profile.y.max() - qchisq(0.95, 1) / 2
    ax.plot(profile.x, profile.y, color=BLUE, linewidth=1.8, gid=DATA)
    fine = np.linspace(profile.x.min(), profile.x.max(), 2000)
    order = np.argsort(profile.x)
    inside = fine[np.interp(fine, profile.x[order], profile.y[order]) >= cutoff]
    low, high = inside.min(initial=profile.best), inside.max(initial=profile.best)
    ax.axvline(profile.best, color=RED, linewidth=1.2)
    ax.axvspan(low, high, color=RED, alpha=0.12, linewidth=0)
    guide(ax, cutoff)
    title = f"Best λ = {profile.best:.2f}, 95% interval {low:.2f} to {high:.2f}"
    return titles(ax, "λ", "log-Likelihood", title)


def draw_tukey(result: TukeyComparisons, ax: Where) -> Drawn:
    count, tallest = len(result.tables), max(map(len, result.tables.values()))
    title = f"{100 * result.conf_level:g}% family-wise confidence level"
    height = max(3, 1.2 + 0.28 * tallest) * math.ceil(count / 3)
    axes = panels(count, ax, (5.5 * min(count, 3), height))
    for (term, table), each in zip(result.tables.items(), axes):
        difference, low, high, _ = np.asarray(table).T
        rows, colours = np.arange(len(table)), np.where(low * high > 0, RED, BLUE).tolist()
        each.hlines(rows, low, high, colors=colours, linewidth=2, gid=DATA)
        each.scatter(difference, rows, c=colours, s=28, gid=DATA)
        each.axvline(0, **DASHED)
        canvas.name_rows(each, table.rows)
        titles(each, f"Differences in mean levels of {term}", "", title)
    return drawn(axes)


def draw_bootstrap(result: Bootstrap, index: int | str, ax: Where) -> Drawn:
    original, replicates = result.replicates(index)
    axes, bins = panels(2, ax), min(50, max(10, len(replicates) // 25))
    axes[0].hist(replicates, bins, density=True, color=BLUE, alpha=0.6, edgecolor="white")
    axes[0].axvline(original, color=INK, linestyle="--", linewidth=1.4, label="original")
    canvas.clear_legend(axes[0])
    titles(axes[0], "t*", "Density", "Bootstrap replicates")
    qqline(replicates, qqnorm(replicates, axes[1], ylab="t*"))
    return drawn(axes)


def draw_correlogram(result: Correlogram, options: Style) -> Axes:
    names = "Lag", "Partial ACF" if result.is_partial else "ACF"
    look: Style = {"type": "h", "main": None if "<" in result.series else f"Series {result.series}"}
    ax = scatter(result.lag.astype(float), result.acf, names, **look | options)
    guide(ax)
    for side in (-1, 1):
        ax.axhline(side * qnorm(0.975) / math.sqrt(result.n_used), **DASHED)
    canvas.whole_ticks(ax)
    return ax
