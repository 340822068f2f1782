"""Plots for choosing a model: search paths, subsets, penalties and components."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rpylm.arguments import choose, whole_number
from rpylm.formula.data import Data
from rpylm.plots import canvas
from rpylm.plots.canvas import BLUE, GREY, INK, RED, Axes, Drawn, Where, literal, panels, titles
from rpylm.plots.marks import DASHED, DATA, Style, guide, line_style, mark_best, note, points
from rpylm.plots.scatter import plot
from rpylm.resampling.cross_validation import Comparison
from rpylm.selection.components.errors import MSEP, R2, RMSEP, ErrorTable
from rpylm.selection.components.fits import ComponentFit
from rpylm.selection.penalised.cv_glmnet import PenalisedCrossValidation
from rpylm.selection.penalised.glmnet import PenalisedFit
from rpylm.selection.stepwise import StepPath
from rpylm.selection.subsets.regsubsets import Subsets
from rpylm.selection.subsets.results import CRITERIA, best_position, criterion_named

_MOST_LABELS = 20
_BARS: Style = {"color": BLUE, "ecolor": GREY, "marker": "o", "capsize": 3, "elinewidth": 1}


def _curve(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    look = line_style(style, color=BLUE, marker="o", markersize=4.5, linewidth=1.4)
    ax.plot(x, y, gid=DATA, **look)


def draw_path(path: StepPath, ax: Where) -> Axes:
    (ax,), criterion = panels(1, ax), list(path)[-1]
    values = path.numbers[criterion]
    _curve(ax, path.rows, values)
    mark_best(ax, path.rows[-1], values[-1])
    moves = [literal(move or "start") for move in path.numbers["Step"]]
    ax.set_xticks(path.rows, moves, rotation=40, ha="right", rotation_mode="anchor")
    return titles(ax, "", criterion, "Stepwise search")


def draw_comparison(result: Comparison, ax: Where) -> Axes:
    (ax,), errors, spreads = panels(1, ax), result.numbers["error"], result.numbers["se"]
    best = int(np.argmin(errors))
    if all(isinstance(name, int | float | np.number) for name in result.rows):
        ax.errorbar(result.rows, errors, spreads, markersize=4.5, **_BARS)
        mark_best(ax, result.rows[best], errors[best])
        guide(ax, errors[best] + spreads[best])
        canvas.whole_ticks(ax)
        return titles(ax, "Model size", "Test error ± 1 SE", result.heading[0])
    ax.errorbar(errors, range(len(errors)), xerr=spreads, linestyle="", **_BARS)
    mark_best(ax, errors[best], best)
    canvas.name_rows(ax, [canvas.shortened(str(row), 45) for row in result.rows])
    return titles(ax, "Test error ± 1 SE", "", result.heading[0])


def draw_criteria(best: Subsets, criteria: str | Sequence[str], ax: Where) -> Drawn:
    names = list(map(criterion_named, np.ravel(criteria).tolist()))
    sizes, firsts = np.unique(best._sizes, return_index=True)
    axes = panels(len(names), ax)
    for name, each in zip(names, axes):
        scores = best._scores(name)
        position = best_position(scores, name)
        _curve(each, sizes, scores[firsts])
        mark_best(each, best._sizes[position], scores[position], f"best: {best._sizes[position]}")
        canvas.whole_ticks(titles(each, "Number of predictors", CRITERIA[name]))
    return canvas.drawn(axes)


def draw_subsets(best: Subsets, scale: str | None, ax: Where) -> Axes:
    name = criterion_named("bic" if scale is None else scale, "scale")
    scores, which = best._scores(name), best.summary().which
    order = np.argsort(-scores if name in ("adjr2", "rsq") else scores, kind="stable")
    (ax,) = panels(1, ax, (max(5, 1.5 + 0.3 * which.shape[1]), max(3.5, 1.8 + 0.22 * len(order))))
    darkness = which.to_numpy()[order] * np.linspace(1, 0.3, len(order))[:, None]
    ax.pcolormesh(darkness, cmap="gray_r", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    ax.set_xticks(np.arange(which.shape[1]) + 0.5, list(map(literal, which.columns)), rotation=90)
    ax.set_yticks(np.arange(len(order)) + 0.5, [f"{score:.4g}" for score in scores[order]])
    ax.set_ylim(len(order), 0)
    return titles(ax, "", CRITERIA[name], "Models, best at the top")


def _count_axis(ax: Axes, x: np.ndarray, counts: np.ndarray) -> None:
    """The number of non-zero coefficients, along the top."""
    finite = np.flatnonzero(np.isfinite(x))
    spots = np.linspace(x[finite].min(), x[finite].max(), 8)
    chosen = np.unique([finite[abs(x[finite] - spot).argmin()] for spot in spots])
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[chosen], counts[chosen])
    top.set_xlabel("Non-zero coefficients", color=GREY)
    top.tick_params(colors=GREY)
    top.spines["top"].set_color(GREY)


def _log(penalties: np.ndarray) -> np.ndarray:
    return np.log(np.where(penalties > 0, penalties, np.nan))


def _name_paths(ax: Axes, x: float, ends: list[tuple[float, str, Any]], side: int) -> None:
    """Name the largest paths, each a height, name and colour, skipping any that would overlap."""
    taken = [np.inf]
    for height, name, colour in sorted(ends, key=lambda end: -abs(end[0]))[:_MOST_LABELS]:
        if min(abs(height - other) for other in taken) > 0.035 * np.ptp(ax.get_ylim()):
            taken.append(height)
            align = "left" if side > 0 else "right"
            note(ax, name, (x, height), (4 * side, 0), ha=align, color=colour)
    (left, right), room = ax.get_xlim(), 0.2 * np.ptp(ax.get_xlim())
    ax.set_xlim((left, right + room) if side > 0 else (left - room, right))


def draw_penalised(fit: PenalisedFit, xvar: str, label: bool, ax: Where) -> Axes:
    slopes, (ax,) = fit.beta.to_numpy().T, panels(1, ax)
    choices = {
        "lambda": (_log(fit.lambda_), "log(λ)"),
        "norm": (abs(slopes).sum(axis=1), "L1 norm"),
        "dev": (fit.dev_ratio, "Fraction of deviance explained"),
    }
    x, x_name = choices[xvar := choose("xvar", xvar, choices)]
    used = np.flatnonzero(slopes.any(axis=0))
    lines = ax.plot(x, slopes[:, used], linewidth=1.4, gid=DATA)
    guide(ax)
    _count_axis(ax, x, fit.df)
    if label and len(used):
        last, names = np.flatnonzero(np.isfinite(x))[-1], list(fit.beta.index)  # least penalised
        ends = [(slopes[last, j], names[j], line.get_color()) for j, line in zip(used, lines)]
        _name_paths(ax, x[last], ends, side=-1 if xvar == "lambda" else 1)
    return titles(ax, x_name, "Coefficients")


def draw_cross_validation(cv: PenalisedCrossValidation, ax: Where) -> Axes:
    (ax,), x = panels(1, ax), _log(cv.lambda_)
    bars: Style = _BARS | {"color": RED, "ecolor": "#bbbbbb", "capsize": 1.5}
    ax.errorbar(x, cv.cvm, cv.cvsd, linestyle="", markersize=3.5, **bars)[0].set_gid(DATA)
    for position, name, dashes in zip(cv.index, ("lambda_min", "lambda_1se"), ("--", ":")):
        label = f"{name} = {cv.lambda_[position]:.3g}"
        ax.axvline(x[position], color=INK, linestyle=dashes, linewidth=1.2, label=label)
    canvas.clear_legend(ax)
    _count_axis(ax, x, cv.nzero)
    return titles(ax, "log(λ)", cv.name)


def draw_errors(table: ErrorTable, ax: Where) -> Axes:
    (ax,), values = panels(1, ax), table.val
    styles: list[Style] = [{}, DASHED | {"marker": ""}, {"color": INK}, {"color": RED}]
    for name, row, style in zip(table.rows, values, styles):
        _curve(ax, np.arange(len(row)), row, label=name, **style)
    best = int(values[0].argmax() if table.measure == "R2" else values[0].argmin())
    mark_best(ax, best, values[0, best], f"best: {best}")
    canvas.clear_legend(ax)
    canvas.whole_ticks(ax)
    return titles(ax, "Number of components", table.measure)


def validationplot(
    fit: ComponentFit,
    val_type: str = "RMSEP",
    estimate: str | Sequence[str] | None = None,
    newdata: Data | None = None,
    *,
    ax: Where = None,
    **options: Any,
) -> Axes:
    """Plot the `val_type`, "RMSEP", "MSEP" or "R2", against the number of components.

    `estimate` and `newdata` are as in `MSEP`, and the options are those of `plot`.

    >>> validationplot(pcr("mpg ~ .", data("mtcars"), validation="LOO"), "MSEP").get_ylabel()
    'MSEP'
    """
    measures = {"RMSEP": RMSEP, "MSEP": MSEP, "R2": R2}
    measure = measures[choose("val_type", val_type, measures)]
    return plot(measure(fit, estimate, newdata), ax=ax, **options)


def draw_components(fit: ComponentFit, ncomp: int | None, line: bool, ax: Where) -> Axes:
    ncomp = fit.ncomp if ncomp is None else whole_number("ncomp", ncomp)
    observed, predicted = fit._observed(), np.asarray(fit.predict(ncomp=ncomp))
    (ax,) = panels(1, ax)
    points(ax, observed, predicted)
    if line:
        ax.axline((observed.mean(), observed.mean()), slope=1, **DASHED)
    return titles(ax, "Measured", "Fitted", f"{fit.spec.formula.response}, {ncomp} comps")
