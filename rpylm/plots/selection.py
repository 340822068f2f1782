"""Plots for choosing a model: search paths, subsets, penalties and components."""

from typing import Any

import numpy as np

from rpylm.errors import choose
from rpylm.models.generics import plot, predict
from rpylm.plots.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    drawn,
    guide,
    literal,
    mark_best,
    panels,
    points,
    titles,
    whole_ticks,
)
from rpylm.resampling.cross_validation import Comparison
from rpylm.selection.component_errors import MSEP, R2, RMSEP, ErrorTable
from rpylm.selection.components import ComponentFit
from rpylm.selection.glmnet import PenalisedFit
from rpylm.selection.glmnet_cv import PenalisedCrossValidation
from rpylm.selection.stepwise import StepPath
from rpylm.selection.subset_results import Subsets, SubsetsSummary

_CRITERION_NAMES = {
    "rss": "RSS",
    "rsq": "R²",
    "adjr2": "Adjusted R²",
    "cp": "Cp",
    "aic": "AIC",
    "bic": "BIC",
    "cv": "Leave-one-out error",
}
_MOST_LABELS = 20


def _curve(ax: Any, x: Any, y: Any, **style: Any) -> None:
    ax.plot(x, y, **({"color": BLUE, "marker": "o", "markersize": 4.5, "linewidth": 1.4} | style))


@plot.register
def _plot_path(path: StepPath, ax: Any = None) -> Any:
    (ax,), criterion = panels(1, ax), list(path)[-1]
    _curve(ax, path.rows, values := path.numbers[criterion])
    mark_best(ax, path.rows[-1], values[-1])
    ax.set_xticks(
        path.rows,
        [literal(move or "start") for move in path.numbers["Step"]],
        rotation=40,
        ha="right",
        rotation_mode="anchor",
    )
    return titles(ax, "", criterion, "Stepwise search")


@plot.register
def _plot_comparison(result: Comparison, ax: Any = None) -> Any:
    (ax,) = panels(1, ax)
    errors = result.numbers["error"]
    spreads = result.numbers["se"]
    best = int(np.argmin(errors))
    if all(isinstance(name, int | float | np.number) for name in result.rows):
        ax.errorbar(
            result.rows,
            errors,
            spreads,
            color=BLUE,
            ecolor=GREY,
            marker="o",
            markersize=4.5,
            capsize=3,
            elinewidth=1,
        )
        mark_best(ax, result.rows[best], errors[best])
        guide(ax, errors[best] + spreads[best])
        whole_ticks(ax)
        return titles(ax, "Model size", "Test error ± 1 SE", result.heading[0])
    rows = range(len(errors))
    ax.errorbar(
        errors, rows, xerr=spreads, color=BLUE, ecolor=GREY, fmt="o", capsize=3, elinewidth=1
    )
    mark_best(ax, errors[best], best)
    ax.set_yticks(
        rows,
        [
            literal(name if len(name := str(row)) < 45 else name[:41] + " ...")
            for row in result.rows
        ],
    )
    ax.set_ylim(len(rows) - 0.4, -0.6)
    return titles(ax, "Test error ± 1 SE", "", result.heading[0])


def _plot_criteria(best: Subsets, criteria: Any, ax: Any) -> Any:
    names = [
        choose("criterion", name.lower(), _CRITERION_NAMES)
        for name in np.atleast_1d(criteria).tolist()
    ]
    sizes, firsts = np.unique(best.sizes, return_index=True)
    for name, each in zip(names, axes := panels(len(names), ax)):
        scores, position = best.scores(name), best.best_position(name)
        _curve(each, sizes, scores[firsts])
        mark_best(each, best.sizes[position], scores[position], f"best: {best.sizes[position]}")
        whole_ticks(titles(each, "Number of predictors", _CRITERION_NAMES[name]))
    return drawn(axes)


@plot.register
def _plot_summary(
    result: SubsetsSummary, criterion: Any = ("adjr2", "cp", "bic"), ax: Any = None
) -> Any:
    return _plot_criteria(result.obj, criterion, ax)


@plot.register
def _plot_subsets(best: Subsets, scale: str = "bic", criterion: Any = None, ax: Any = None) -> Any:
    if criterion is not None:
        return _plot_criteria(best, criterion, ax)
    name = choose("scale", {"r2": "rsq"}.get(scale.lower(), scale.lower()), _CRITERION_NAMES)
    scores, which = best.scores(name), SubsetsSummary(best).which
    order = np.argsort(-scores if name in ("adjr2", "rsq") else scores, kind="stable")
    (ax,) = panels(1, ax, (max(5, 1.5 + 0.3 * which.shape[1]), max(3.5, 1.8 + 0.22 * len(order))))
    darkness = which.to_numpy()[order] * np.linspace(1, 0.3, len(order))[:, None]
    ax.pcolormesh(darkness, cmap="gray_r", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    ax.set_xticks(np.arange(which.shape[1]) + 0.5, list(map(literal, which.columns)), rotation=90)
    ax.set_yticks(np.arange(len(order)) + 0.5, [f"{score:.4g}" for score in scores[order]])
    ax.set_ylim(len(order), 0)
    return titles(ax, "", _CRITERION_NAMES[name], "Models, best at the top")


def _count_axis(ax: Any, x: np.ndarray, counts: np.ndarray) -> None:
    """The number of non-zero coefficients, along the top."""
    finite = np.flatnonzero(np.isfinite(x))
    chosen = np.unique(
        [
            finite[abs(x[finite] - spot).argmin()]
            for spot in np.linspace(x[finite].min(), x[finite].max(), 8)
        ]
    )
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[chosen], counts[chosen])
    top.set_xlabel("Non-zero coefficients", color=GREY)
    top.tick_params(colors=GREY)
    top.spines["top"].set_color(GREY)


def _log(penalties: np.ndarray) -> np.ndarray:
    return np.log(np.where(penalties > 0, penalties, np.nan))


@plot.register
def _plot_penalised(
    fit: PenalisedFit, xvar: str = "lambda", label: bool = True, ax: Any = None
) -> Any:
    slopes, (ax,) = fit.beta.to_numpy().T, panels(1, ax)
    choices = {
        "lambda": (_log(fit.lambda_), "log(λ)"),
        "norm": (abs(slopes).sum(axis=1), "L1 norm"),
        "dev": (fit.dev_ratio, "Fraction of deviance explained"),
    }
    x, x_name = choices[xvar := choose("xvar", xvar, choices)]
    used = np.flatnonzero(slopes.any(axis=0))
    lines = dict(zip(used, ax.plot(x, slopes[:, used], linewidth=1.4)))
    guide(ax)
    _count_axis(ax, x, fit.df)
    if label and len(used):
        # Name the largest paths at their least penalised ends, skipping any that would overlap.
        ends = slopes[np.isfinite(x)][-1]
        side = -1 if xvar == "lambda" else 1
        taken = [np.inf]
        for column in sorted(used, key=lambda j: -abs(ends[j]))[:_MOST_LABELS]:
            if min(abs(ends[column] - other) for other in taken) > 0.035 * np.ptp(ax.get_ylim()):
                taken.append(ends[column])
                place = x[np.isfinite(x)][-1], ends[column]
                ax.annotate(
                    literal(fit.predictors.names[column]),
                    place,
                    (4 * side, 0),
                    textcoords="offset points",
                    ha="left" if side > 0 else "right",
                    va="center",
                    fontsize=8,
                    color=lines[column].get_color(),
                )
        (left, right), room = ax.get_xlim(), 0.2 * np.ptp(ax.get_xlim())
        ax.set_xlim(left - room * (side < 0), right + room * (side > 0))
    return titles(ax, x_name, "Coefficients")


@plot.register
def _plot_cross_validation(cv: PenalisedCrossValidation, ax: Any = None) -> Any:
    (ax,), x = panels(1, ax), _log(cv.lambda_)
    ax.errorbar(
        x,
        cv.cvm,
        cv.cvsd,
        fmt="o",
        color=RED,
        markersize=3.5,
        ecolor="#bbbbbb",
        elinewidth=1,
        capsize=1.5,
    )
    for position, name, dashes in zip(cv.index, ("lambda_min", "lambda_1se"), ("--", ":")):
        ax.axvline(
            x[position],
            color=INK,
            linestyle=dashes,
            linewidth=1.2,
            label=f"{name} = {cv.lambda_[position]:.3g}",
        )
    ax.legend(
        loc="lower left" if cv.name == "AUC" else "upper left", framealpha=0.9, edgecolor="none"
    )
    _count_axis(ax, x, cv.nzero)
    return titles(ax, "log(λ)", cv.name)


@plot.register
def _plot_errors(table: ErrorTable, ax: Any = None) -> Any:
    (ax,), values = panels(1, ax), table.val
    for name, row, style in zip(
        table.rows,
        values,
        ({}, {"color": GREY, "marker": "", "linestyle": "--"}, {"color": INK}, {"color": RED}),
    ):
        _curve(ax, np.arange(len(row)), row, label=name, **style)
    best = int(values[0].argmax() if table.measure == "R2" else values[0].argmin())
    mark_best(ax, best, values[0, best], f"best: {best}")
    ax.legend(frameon=False)
    whole_ticks(ax)
    return titles(ax, "Number of components", table.measure)


def validationplot(
    fit: ComponentFit,
    val_type: str = "RMSEP",
    estimate: Any = None,
    newdata: Any = None,
    ax: Any = None,
) -> Any:
    """Plot "RMSEP", "MSEP" or "R2" against the number of components.

    >>> validationplot(pcr("mpg ~ .", data("mtcars"), validation="LOO"), "MSEP").get_ylabel()
    'MSEP'
    """
    measures = {"RMSEP": RMSEP, "MSEP": MSEP, "R2": R2}
    return _plot_errors(
        measures[choose("val_type", val_type, measures)](fit, estimate, newdata), ax
    )


@plot.register
def _plot_components(fit: ComponentFit, ncomp: int | None = None, ax: Any = None) -> Any:
    (ax,) = panels(1, ax)
    observed = fit.matrix[-1]
    ncomp = ncomp or fit.ncomp
    points(ax, observed, predict(fit, ncomp=ncomp))
    ax.axline((observed.mean(), observed.mean()), slope=1, color=GREY, linestyle="--", linewidth=1)
    return titles(ax, "Measured", "Fitted", f"{fit.frame.formula.response}, {ncomp} comps")
