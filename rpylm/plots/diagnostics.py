"""R's six diagnostic plots of a fit, and the normal quantile plot."""

from typing import Any

import numpy as np
import scipy

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import from_python
from rpylm.formula.frame import row_numbers
from rpylm.inference.influence import Influence
from rpylm.models.fit import Fit, require_residuals
from rpylm.models.generics import plot
from rpylm.plots.canvas import (
    BLUE,
    GREY,
    RED,
    current,
    drawn,
    guide,
    label_extremes,
    line_style,
    literal,
    panels,
    points,
    titles,
    whole_ticks,
)
from rpylm.plots.smoothing import lowess


def normal_scores(values: np.ndarray, half: bool = False) -> np.ndarray:
    """The normal quantile that goes with each value's rank."""
    present = np.flatnonzero(~np.isnan(values))
    shift = 3 / 8 if len(present) <= 10 else 1 / 2
    scores = np.full(len(values), np.nan)
    chances = (np.arange(1, len(present) + 1) - shift) / (len(present) + 1 - 2 * shift)
    scores[present[np.argsort(values[present], kind="stable")]] = scipy.special.ndtri(
        (1 + chances) / 2 if half else chances
    )
    return scores


def qqnorm(y: Any, ax: Any = None, main: str = "Normal Q-Q Plot", **style: Any) -> Any:
    """Plot values against the normal quantiles of their ranks.

    >>> qqnorm(data("cars")["dist"]).get_xlabel()
    'Theoretical Quantiles'
    """
    values, (ax,) = row_numbers("y", from_python(y)), panels(1, ax)
    points(ax, normal_scores(values), values, **style)
    return titles(ax, "Theoretical Quantiles", "Sample Quantiles", main)


def qqline(y: Any, ax: Any = None, **style: Any) -> Any:
    """Add the line through the quartiles to the current `qqnorm` plot.

    >>> dist = data("cars")["dist"]
    >>> len(qqline(dist, qqnorm(dist)).lines)
    2
    """
    low, high = np.nanquantile(row_numbers("y", from_python(y)), [0.25, 0.75])
    quartile, ax = scipy.special.ndtri(0.75), current(ax)
    ax.axline((-quartile, low), (quartile, high), **line_style(style, color=RED, linewidth=1.4))
    return ax


class _Diagnostics:
    """One method for each panel. Rows of zero weight are left out."""

    def __init__(self, fit: Fit, labels: int, smooth: bool) -> None:
        each = Influence(fit)
        self.fit = fit
        self.labels = labels
        self.smooth = smooth
        used = slice(None) if fit.case_weights is None else fit.case_weights > 0
        self.is_glm, self.names = each.is_glm, fit.frame.index[used]
        self.fitted, self.hat = fit.link_values[used], each.hat[used]
        self.residuals = fit.residual_values("pearson" if self.is_glm else "response")[used]
        with np.errstate(divide="ignore", invalid="ignore"):
            self.standardised = each.standardised(pearson=True)[used]
            self.cooks = each.cooks()[used]
            self.deviance = each.standardised()[used]
        self.fitted_name = "Predicted values" if self.is_glm else "Fitted values"
        self.standardised_name = "Std. Pearson resid." if self.is_glm else "Standardized residuals"

    def scatter(
        self, ax: Any, x: np.ndarray, y: np.ndarray, sizes: np.ndarray, smooth: bool = True
    ) -> None:
        points(ax, x, y)
        if smooth and self.smooth:
            ax.plot(*lowess(x, y, 0 if self.is_glm else 3), color=RED, linewidth=1.6)
        ax.margins(y=0.08)
        label_extremes(ax, x, y, sizes, self.names, self.labels)

    def residuals_against_fitted(self, ax: Any) -> None:
        self.scatter(ax, self.fitted, self.residuals, abs(self.residuals))
        guide(ax)
        titles(ax, self.fitted_name, "Pearson " * self.is_glm + "Residuals", "Residuals vs Fitted")

    def quantiles(self, ax: Any) -> None:
        values = abs(self.deviance) if self.is_glm else self.standardised
        self.scatter(ax, normal_scores(values, half=self.is_glm), values, abs(values), smooth=False)
        if self.is_glm:
            ax.axline((0, 0), (1, 1), color=GREY, linestyle="--", linewidth=1)
        else:
            qqline(values, ax, color=GREY, linestyle="--", linewidth=1)
        titles(
            ax,
            "Theoretical Quantiles",
            "|Std. Deviance resid.|" if self.is_glm else self.standardised_name,
            "Q-Q Residuals",
        )

    def scale_location(self, ax: Any) -> None:
        roots = np.sqrt(abs(self.standardised))
        ax.update_datalim([(self.fitted[0], 0)])
        self.scatter(ax, self.fitted, roots, roots)
        titles(ax, self.fitted_name, f"√|{self.standardised_name}|", "Scale-Location")

    def cooks_by_row(self, ax: Any) -> None:
        rows = np.arange(len(self.cooks))
        shown = np.argsort(-np.nan_to_num(self.cooks))[:5000]  # the rest would be hidden below them
        ax.vlines(np.sort(shown), 0, self.cooks[np.sort(shown)], color=BLUE, linewidth=1.2)
        ax.set_ylim(0, 1.08 * np.nanmax(self.cooks))
        label_extremes(ax, rows, self.cooks, self.cooks, self.names, self.labels)
        whole_ticks(ax)
        titles(ax, "Row position", "Cook's distance", "Cook's distance")

    def residuals_against_leverage(self, ax: Any) -> None:
        if np.ptp(self.hat) < 1e-10 * self.hat.mean():  # a balanced design
            groups = np.unique(self.fitted.round(10), return_inverse=True)[1] + 1.0
            self.scatter(ax, groups, self.standardised, self.cooks, smooth=False)
            guide(ax)
            whole_ticks(ax)
            titles(
                ax,
                "Group, in order of fitted value",
                self.standardised_name,
                "Constant Leverage: Residuals by Group",
            )
            return
        hat = np.where(self.hat < 1, self.hat, np.nan)
        ax.set_xlim(0, 1.06 * np.nanmax(hat))
        self.scatter(ax, hat, self.standardised, self.cooks)
        guide(ax)
        ax.set_ylim(limits := ax.get_ylim())
        grid = np.linspace(0.001, 1, 200) * min(ax.get_xlim()[1], 1)
        for level in (0.5, 1):
            for sign in (1, -1):
                contour = sign * np.sqrt(level * self.fit.rank * (1 - grid) / grid)
                ax.plot(
                    grid,
                    contour,
                    color=GREY,
                    linestyle="--",
                    linewidth=1,
                    label="Cook's distance" if level == sign == 1 else None,
                )
                if limits[0] < contour[-1] < limits[1]:
                    ax.annotate(
                        f"{level:g}",
                        (grid[-1], contour[-1]),
                        (2, 0),
                        textcoords="offset points",
                        va="center",
                        fontsize=8,
                        color=GREY,
                        annotation_clip=False,
                    )
        ax.legend(loc="lower right", frameon=False, fontsize=8, labelcolor=GREY)
        titles(ax, "Leverage", self.standardised_name, "Residuals vs Leverage")

    def cooks_against_leverage(self, ax: Any) -> None:
        odds = self.hat / np.where(self.hat < 1, 1 - self.hat, np.nan)
        right, top = 1.06 * np.nanmax(odds), 1.1 * np.nanmax(self.cooks)
        ax.set(xlim=(0, right), ylim=(0, top))
        self.scatter(ax, odds, self.cooks, self.cooks)
        largest = np.nanmax(abs(self.standardised))
        for size in np.arange(1, 7) * (0.5 if largest < 3 else np.ceil(largest / 6)):
            slope = size**2 / self.fit.rank
            end = min(right, top / slope)
            ax.plot([0, end], [0, slope * end], color=GREY, linestyle="--", linewidth=0.8, zorder=0)
            ax.annotate(
                f"{size:g}",
                (end, slope * end),
                ha="right",
                va="top",
                fontsize=8,
                color=GREY,
                annotation_clip=False,
            )
        titles(ax, "Leverage h / (1 - h)", "Cook's distance", "Cook's dist vs Leverage")


_PANELS = (
    _Diagnostics.residuals_against_fitted,
    _Diagnostics.quantiles,
    _Diagnostics.scale_location,
    _Diagnostics.cooks_by_row,
    _Diagnostics.residuals_against_leverage,
    _Diagnostics.cooks_against_leverage,
)


@plot.register
def _plot(
    fit: Fit, which: Any = (1, 2, 3, 5), id_n: int = 3, add_smooth: bool = True, ax: Any = None
) -> Any:
    numbers = np.atleast_1d(which).tolist()
    if not numbers or not set(numbers) <= set(range(1, 7)):
        raise RpylmError(f"which picks from the plots 1 to 6, not {which!r}.")
    require_residuals(fit, "plot")
    diagnostics = _Diagnostics(fit, id_n, add_smooth)
    axes = panels(len(numbers), ax)
    if set(numbers) != {1} and (diagnostics.hat == 1).any():
        warn(
            "Rows of leverage 1 are not plotted: "
            f"{examples(diagnostics.names[diagnostics.hat == 1])}."
        )
    for number, each in zip(numbers, axes):
        _PANELS[int(number) - 1](diagnostics, each)
    if ax is None and len(axes) > 1:
        text = fit.frame.formula.text
        axes[0].figure.suptitle(
            literal(text if len(text) < 90 else text[:86] + " ..."), color="#555555", fontsize=11
        )
    return drawn(axes)
