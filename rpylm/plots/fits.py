"""Plots of what a model makes of its predictors."""

import inspect
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rpylm.arguments import choose, choose_several, whole_number
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python
from rpylm.formula.language.syntax import Node
from rpylm.formula.values import Factor, as_factor
from rpylm.models.fit import RegressionFit, regression_of
from rpylm.plots import canvas
from rpylm.plots.canvas import BLUE, RED, Axes, Drawn, Where, literal, panels, titles
from rpylm.plots.marks import PALETTE, Style, label_extremes, points
from rpylm.plots.options import Window, by_row, draw_marks, finished
from rpylm.plots.scatter import abline, x_positions
from rpylm.smoothers.curve import Curve

_STRENGTHS = {"confidence": 0.28, "prediction": 0.12}
_DASHES: Style = {"linestyle": "", "marker": "_", "markersize": 22, "markeredgewidth": 2}


def term_inputs(fit: Model, labels: Iterable[str]) -> list[str]:
    """The columns, or caller's variables, that these variables of the formula are made from."""
    nodes = [node for label in labels for node in fit._frame.formula.variables[label].walk()]
    mentioned = {node.key for node in nodes}
    return [name for name in fit.spec.training.per_row if name in mentioned]


def band(ax: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, **style: Any) -> None:
    """A ribbon; or, given a `width`, a bar for each category."""
    style = {"color": RED, "linewidth": 0, "alpha": 0.2, **style}
    if "width" in style:
        ax.bar(x, high - low, bottom=low, **style)
        ax.use_sticky_edges = False
    else:
        ax.fill_between(x, low, high, **style)


def _is_grouping(fit: Model, name: str, values: pd.Series) -> bool:
    """A factor; or a few numbers of which the formula makes one, as in factor(cyl)."""
    made = [label for label in fit._frame.formula.predictors if name in term_inputs(fit, [label])]
    is_made_factor = bool(made) and set(made) <= fit._frame.spec.factors
    is_factor = isinstance(from_python(values), Factor)
    return is_factor or (is_made_factor and values.nunique() <= len(PALETTE))


def _roles(
    columns: dict[str, pd.Series], groupings: list[str], x: str | None, by: str | None, at: Mapping
) -> tuple[str, str | None]:
    """Which predictor goes along the axis, and which has a curve for each of its values."""
    named = [name for name in (x, by, *at) if name is not None]
    if set(named) - set(columns) or len(set(named)) < len(named):
        raise RpylmError(
            f"x, by and at must name different predictors, of {examples(columns, 12)}."
        )
    free = [name for name in columns if name not in named]
    x = x or next((name for name in free if name not in groupings), next(iter(free), None))
    if x is None:
        raise RpylmError("plot_fit() needs a predictor for the x axis, which is not in by or at.")
    few = [name for name in groupings if columns[name].nunique() <= len(PALETTE)]
    by = by or next((name for name in few if name in free and name != x), None)
    if by and columns[by].nunique() > len(PALETTE):
        raise RpylmError(f"{by} has over {len(PALETTE)} values. Hold it at one, with at=.")
    return x, by


def _curve(fit: Model, new: pd.DataFrame, **options: Any) -> np.ndarray:
    offered = inspect.signature(fit.predict).parameters
    if "type" in offered:
        options["type"] = "response"
    if options.get("interval") == "prediction" and "weights" in offered:
        options["weights"] = 1
    result = fit.predict(new, **options)
    return np.asarray(result.y if isinstance(result, Curve) else result)


def _bands_wanted(fit: Model, interval: str | None, level: float) -> list[str]:
    has_intervals = "interval" in inspect.signature(fit.predict).parameters
    if interval == "auto":
        interval = "confidence" if has_intervals else None
    kind = choose("interval", interval or "none", ("none", "confidence", "prediction", "both"))
    if kind != "none" and not has_intervals:
        raise RpylmError(f"A fit from {fit.call.function}() has no intervals. Leave interval= out.")
    if kind == "none" and level != 0.95:
        raise RpylmError("level= is that of the band, so it needs an interval.")
    return [name for name in _STRENGTHS if kind in (name, "both")]


def plot_fit(
    fit: Model,
    interval: str | None = "auto",
    level: float = 0.95,
    ax: Where = None,
    *,
    x: str | None = None,
    by: str | None = None,
    at: Mapping[str, object] | None = None,
    **options: Any,
) -> Axes:
    """The data, with a fitted curve and band for each group.

    `x` is the predictor along the axis, and `by` the one that makes the groups: by default the
    first number and the first factor. The others are held at the values in `at`, or else at their
    mean or commonest level, as the title says. `interval` is "confidence", "prediction", "both" or
    None; by default there is a confidence band if the model has one. R's `main`, `xlim` and the
    like apply, and `col`, `pch` and `cex` style the points.

    >>> plot_fit(lm("mpg ~ wt * factor(am) + hp", data("mtcars"))).get_title()
    'At hp = 146.7'
    """
    frame, bands = require(Model, fit, "plot_fit")._frame, _bands_wanted(fit, interval, level)
    if frame.recipe.from_matrix or fit._candidates():
        raise RpylmError("plot_fit() needs one model, fitted from a formula. Use plot().")
    columns = _input_columns(fit)
    groupings = [name for name, values in columns.items() if _is_grouping(fit, name, values)]
    x, by = _roles(columns, groupings, x, by, at or {})
    held = {
        name: values.mode()[0] if name in groupings else values.mean()
        for name, values in columns.items()
        if name not in (x, by)
    }
    held.update(at or {})
    window, style = Window.split(options, xlab=x, ylab=frame.formula.response, main=_title(held))
    (ax,), is_factor = panels(1, ax), x in groupings
    along = from_python(columns[x])
    places = x_positions(ax, as_factor(along) if is_factor else along)
    groups = as_factor(from_python(columns[by]) if by else np.zeros(frame.size))
    groups = groups.with_levels(groups.used_levels())
    count, observed = len(groups.levels), fit._observed()
    for number, label in enumerate(groups.levels):
        rows = np.flatnonzero(groups.codes == number)
        if is_factor:  # the groups stand side by side at each level
            places[rows] += 0.7 * (number - (count - 1) / 2) / count
            spots, firsts = np.unique(places[rows], return_index=True)
            grid = columns[x][rows[firsts]]
        else:
            low, high = columns[x][rows].min(), columns[x][rows].max()
            grid = pd.Series(np.linspace(0, 1, 200)) * (high - low) + low
            spots = x_positions(ax, from_python(grid))
        new = grid.to_frame(x).reset_index(drop=True).assign(**held)
        look = _Look(width=min(0.3, 0.6 / count) if is_factor else None)
        if by:
            new[by] = columns[by][rows[0]]
            look = look._replace(colour=PALETTE[number], label=literal(label))
        if not style:
            points(ax, places[rows], observed[rows], color=look.colour if by else BLUE)
        _draw_curve(ax, fit, new, spots, bands, level, look)
    if style:
        draw_marks(ax, places, observed, by_row(style, frame))
    window.apply(ax)
    if by or bands:
        canvas.clear_legend(ax, by)
    return ax


def _input_columns(fit: Model) -> dict[str, pd.Series]:
    """What the predictors and any offset are made from, on the rows used."""
    frame, offset = fit._frame, fit.spec.offset
    taken = frame.inputs(frame.positions).taken
    names = term_inputs(fit, [*frame.formula.predictors, *frame.formula.offsets])
    if isinstance(offset, Node):
        names += [name for name in taken if name in offset.all_keys()]
    return {name: pd.Series(taken[name]) for name in names}


class _Look(NamedTuple):
    width: float | None  # of the bar at each level, if x is a factor
    colour: str = RED
    label: str | None = None  # of the group, if there are several


def _draw_curve(
    ax: Axes,
    fit: Model,
    new: pd.DataFrame,
    spots: np.ndarray,
    bands: list[str],
    level: float,
    look: _Look,
) -> None:
    """The predictions for the rows `new`, drawn at `spots`, with their bands."""
    dashes, shape = (_DASHES, {"width": look.width}) if look.width else ({}, {})
    curve = _curve(fit, new)
    ax.plot(spots, curve, color=look.colour, lw=1.8, zorder=3, label=look.label, **dashes)
    for kind in bands:
        _, low, high = _curve(fit, new, interval=kind, level=level).T
        name = f"{100 * level:g}% {kind}" if look.label is None else None
        band(ax, spots, low, high, color=look.colour, alpha=_STRENGTHS[kind], label=name, **shape)


def _title(held: Mapping[str, object]) -> str:
    values = (f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}" for k, v in held.items())
    return textwrap.fill("At " + ", ".join(values), 60) if held else ""


def avPlots(
    fit: RegressionFit,
    terms: str | Sequence[str] | None = None,
    *,
    id_n: int = 2,
    ax: Where = None,
    **options: Any,
) -> Drawn:
    """Added-variable plots: the response against each column, both adjusted for the others.

    Each line's slope is that column's coefficient. `terms` picks terms or columns by name. The
    `id_n` rows most extreme on each of two counts, residual and leverage, are labelled.

    >>> avPlots(lm("mpg ~ wt + hp", data("mtcars")), "wt").get_xlabel()
    'wt | others'
    """
    solved = regression_of(fit, "avPlots")
    frame = solved.frame
    design, solution, id_n = solved.design, solved.solution, whole_number("id_n", id_n, least=0)
    owners, names = ["", *frame.formula.term_labels], solved.kept_names
    wanted = None if terms is None else choose_several("terms", terms, {*names, *owners[1:]})
    places = [
        place
        for place, term in enumerate(design.assign[solution.kept])
        if (term if wanted is None else names[place] in wanted or owners[term] in wanted)
    ]
    if not places:
        raise RpylmError("The model has no predictor to plot.")
    # A column's residual on the others is X times its column of the inverse of X'X, rescaled.
    recipes, inverse = np.zeros((len(places), design.width)), solution.covariance
    recipes[:, solution.kept] = inverse[places] / inverse.diagonal()[places, None]
    residuals = solved.residual_values("working")
    axes = panels(len(places), ax)
    for place, recipe, each in zip(places, recipes, axes):
        x = solved.rows.times(recipe)
        slope = solution.slopes[solution.kept[place]]
        y = residuals + slope * x
        points(each, x, y)
        abline(0, slope, ax=each)
        extremeness = np.maximum(abs(residuals).argsort().argsort(), abs(x).argsort().argsort())
        label_extremes(each, x, y, extremeness, frame.index, 2 * id_n)
        titles(each, f"{names[place]} | others", f"{frame.formula.response} | others")
    return finished(axes, options, frame)
