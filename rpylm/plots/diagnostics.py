"""R's six diagnostic plots of a fit, and the normal quantile plot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rpylm.arguments import whole_number
from rpylm.errors import RpylmError, examples, warn
from rpylm.models.fit import RegressionFit, with_residuals
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.plots import canvas
from rpylm.plots.canvas import BLUE, GREY, RED, Axes, Drawn, Where, panels, titles, whole_ticks
from rpylm.plots.marks import DASHED, DATA, guide, label_extremes, line_style, note, points
from rpylm.plots.options import by_row
from rpylm.plots.scatter import scatter
from rpylm.probability.distributions import qnorm
from rpylm.smoothers.curve import vector
from rpylm.smoothers.lowess import lowess


def trend_line(ax: Axes, x: np.ndarray, y: np.ndarray, robust_passes: int) -> None:
    if len(shown := np.flatnonzero(np.isfinite(x) & np.isfinite(y))):
        # An even sample of many rows gives a curve that looks the same.
        shown = shown[np.argsort(x[shown], kind="stable")][:: max(1, len(shown) // 5000)]
        curve = lowess(x[shown], y[shown], iter=robust_passes)
        ax.plot(curve.x, curve.y, color=RED, linewidth=1.6)


def rank_chances(values: np.ndarray) -> np.ndarray:
    """The probability that goes with each value's rank, as R's `ppoints` spaces them."""
    present = np.flatnonzero(~np.isnan(values))
    count, rising = len(present), present[np.argsort(values[present], kind="stable")]
    shift = 3 / 8 if count <= 10 else 1 / 2
    chances = np.full(len(values), np.nan)
    chances[rising] = (np.arange(1, count + 1) - shift) / (count + 1 - 2 * shift)
    return chances


def qqnorm(y: ArrayLike, ax: Where = None, main: str = "Normal Q-Q Plot", **style: Any) -> Axes:
    """Plot values against the normal quantiles of their ranks, with the options of `plot(x, y)`.

    `main` is the title.

    >>> qqnorm(data("cars")["dist"]).get_xlabel()
    'Theoretical Quantiles'
    """
    values, names = vector("y", y), ("Theoretical Quantiles", "Sample Quantiles")
    style = by_row(style, getattr(y, "index", None))
    return scatter(qnorm(rank_chances(values)), values, names, ax=ax, main=main, **style)


def qqline(y: ArrayLike, ax: Where = None, **style: Any) -> Axes:
    """Add the line through the quartiles to the current `qqnorm` plot.

    >>> dist = data("cars")["dist"]
    >>> len(qqline(dist, qqnorm(dist)).lines)
    2
    """
    low, high = np.nanquantile(vector("y", y), [0.25, 0.75])
    quartile, ax = qnorm(0.75), canvas.current(ax)
    ax.axline((-quartile, low), (quartile, high), **line_style(style, color=RED, linewidth=1.4))
    return ax


class Diagnostics:
    """One method for each panel. Rows of zero weight are left out."""

    residual_kind, residual_name = "response", "Residuals"
    fitted_name, standardised_name = "Fitted values", "Standardized residuals"
    robust_passes = 3  # of the smoother

    def __init__(
        self, fit: LinearPredictor, weights: np.ndarray | None, hat: np.ndarray, scale: float
    ) -> None:
        self.fit, self.used = fit, slice(None) if weights is None else weights > 0
        self.names, self.fitted = fit._frame.index[self.used], fit._link_values[self.used]
        self.hat = hat[self.used]
        self.slack = np.where(self.hat < 1, 1 - self.hat, np.nan)
        self.spreads = scale * np.sqrt(self.slack)
        self.standardised = self.residuals("pearson") / self.spreads
        self.cooks = self.standardised**2 * self.hat / (self.slack * fit.rank)

    def residuals(self, kind: str) -> np.ndarray:
        return self.fit._residual_values(kind)[self.used]

    def draw(self, which: int | Sequence[int], id_n: int, add_smooth: bool, ax: Where) -> Drawn:
        panel_by_number = {
            1: self.residuals_against_fitted,
            2: self.quantiles,
            3: self.scale_location,
            4: self.cooks_by_row,
            5: self.residuals_against_leverage,
            6: self.cooks_against_leverage,
        }
        numbers = np.ravel(which).tolist()
        if not numbers or not set(numbers) <= set(panel_by_number):
            raise RpylmError(f"which picks from the plots 1 to 6, not {which!r}.")
        self.labels, self.smooth = whole_number("id_n", id_n, least=0), add_smooth
        axes = panels(len(numbers), ax)
        if set(numbers) != {1} and len(left_out := self.names[self.hat == 1]):
            warn(f"Rows of leverage 1 are not plotted: {examples(left_out)}.")
        for number, each in zip(numbers, axes):
            panel_by_number[number](each)
        fills_figure = math.prod(canvas.page.shape) in (1, len(axes))
        if ax is None and len(axes) > 1 and fills_figure and axes[0].figure is axes[-1].figure:
            text = canvas.literal(canvas.shortened(self.fit.spec.formula.text, 90))
            axes[0].figure.suptitle(text, color="#555555", fontsize=11)
        return canvas.drawn(axes)

    def scatter(self, ax: Axes, x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> None:
        points(ax, x, y)
        ax.margins(y=0.08)
        label_extremes(ax, x, y, sizes, self.names, self.labels)

    def trend(self, ax: Axes, x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> None:
        self.scatter(ax, x, y, sizes)
        if self.smooth:
            trend_line(ax, x, y, self.robust_passes)

    def residuals_against_fitted(self, ax: Axes) -> None:
        residuals = self.residuals(self.residual_kind)
        self.trend(ax, self.fitted, residuals, abs(residuals))
        guide(ax)
        titles(ax, self.fitted_name, self.residual_name, "Residuals vs Fitted")

    def quantiles(self, ax: Axes) -> None:
        values = self.standardised
        self.scatter(ax, qnorm(rank_chances(values)), values, abs(values))
        qqline(values, ax, **DASHED)
        titles(ax, "Theoretical Quantiles", self.standardised_name, "Q-Q Residuals")

    def scale_location(self, ax: Axes) -> None:
        roots = np.sqrt(abs(self.standardised))
        ax.update_datalim([(self.fitted[0], 0)])
        self.trend(ax, self.fitted, roots, roots)
        titles(ax, self.fitted_name, f"√|{self.standardised_name}|", "Scale-Location")

    def cooks_by_row(self, ax: Axes) -> None:
        shown = np.sort(np.argsort(-np.nan_to_num(self.cooks))[:5000])  # these hide the rest
        ax.vlines(shown, 0, self.cooks[shown], color=BLUE, linewidth=1.2, gid=DATA)
        ax.set_ylim(0, 1.08 * np.nanmax(self.cooks))
        rows = np.arange(len(self.hat))
        label_extremes(ax, rows, self.cooks, self.cooks, self.names, self.labels)
        whole_ticks(titles(ax, "Row position", "Cook's distance", "Cook's distance"))

    def residuals_by_group(self, ax: Axes) -> None:
        groups = np.unique(self.fitted.round(10), return_inverse=True)[1] + 1.0
        self.scatter(ax, groups, self.standardised, self.cooks)
        guide(ax)
        title = "Constant Leverage: Residuals by Group"
        whole_ticks(titles(ax, "Group, in order of fitted value", self.standardised_name, title))

    def residuals_against_leverage(self, ax: Axes) -> None:
        if np.ptp(self.hat) < 1e-10 * self.hat.mean():  # a balanced design
            return self.residuals_by_group(ax)
        hat = np.where(self.hat < 1, self.hat, np.nan)
        ax.set_xlim(0, 1.06 * np.nanmax(hat))
        self.trend(ax, hat, self.standardised, self.cooks)
        guide(ax)
        bottom, top = ax.set_ylim(ax.get_ylim())  # fixed, so that the contours don't widen it
        ax.plot([], [], label="Cook's distance", **DASHED)
        canvas.clear_legend(ax, fontsize=8, labelcolor=GREY)  # it may lie over the contours
        grid = np.linspace(0.001, 1, 200) * min(ax.get_xlim()[1], 1)
        for level, sign in ((0.5, 1), (0.5, -1), (1, 1), (1, -1)):
            contour = sign * np.sqrt(level * self.fit.rank * (1 - grid) / grid)
            ax.plot(grid, contour, **DASHED)
            if bottom < contour[-1] < top:
                note(ax, level, (grid[-1], contour[-1]), (2, 0))
        titles(ax, "Leverage", self.standardised_name, "Residuals vs Leverage")

    def cooks_against_leverage(self, ax: Axes) -> None:
        odds = self.hat / self.slack
        right, top = 1.06 * np.nanmax(odds), 1.1 * np.nanmax(self.cooks)
        ax.set(xlim=(0, right), ylim=(0, top))
        self.trend(ax, odds, self.cooks, self.cooks)
        largest = np.nanmax(abs(self.standardised))
        for size in np.arange(1, 7) * (0.5 if largest < 3 else np.ceil(largest / 6)):
            slope = size**2 / self.fit.rank
            end = min(right, top / slope)
            ax.plot([0, end], [0, slope * end], zorder=0, **DASHED)
            note(ax, f"{size:g}", (end, slope * end), (0, 0), ha="right", va="top")
        titles(ax, "Leverage h / (1 - h)", "Cook's distance", "Cook's dist vs Leverage")


class _DevianceDiagnostics(Diagnostics):
    residual_kind, residual_name = "pearson", "Pearson Residuals"
    fitted_name, standardised_name = "Predicted values", "Std. Pearson resid."
    robust_passes = 0  # which would take the rarer outcome for outliers

    def quantiles(self, ax: Axes) -> None:
        values = abs(self.residuals("deviance") / self.spreads)
        self.scatter(ax, qnorm((1 + rank_chances(values)) / 2), values, values)
        ax.axline((0, 0), (1, 1), **DASHED)
        titles(ax, "Theoretical Quantiles", "|Std. Deviance resid.|", "Q-Q Residuals")


def draw_diagnostics(
    fit: RegressionFit, which: int | Sequence[int], id_n: int, add_smooth: bool, ax: Where
) -> Drawn:
    solved = with_residuals(fit, "plot")
    kind = {"Variance": Diagnostics, "Deviance": _DevianceDiagnostics}[solved.analysis]
    diagnostics = kind(fit, solved.case_weights, solved.leverages, math.sqrt(solved.dispersion))
    return diagnostics.draw(which, id_n, add_smooth, ax)
