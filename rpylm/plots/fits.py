"""Plots of what a model makes of its predictors."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, choose_several, whole_number
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError, examples
from rpylm.formula.columns import from_python
from rpylm.formula.values import Factor
from rpylm.models.fit import RegressionFit, regression_of
from rpylm.plots.canvas import RED, Axes, Drawn, Where, drawn, panels, titles
from rpylm.plots.marks import Style, label_extremes, points
from rpylm.plots.scatter import abline, x_positions
from rpylm.smoothers.curve import Curve


def term_inputs(fit: Model, labels: Iterable[str]) -> list[str]:
    """The columns, or caller's variables, that these variables of the formula are made from."""
    nodes = [node for label in labels for node in fit.spec.formula.variables[label].walk()]
    mentioned = {node.key for node in nodes}
    return [name for name in fit.spec.training.per_row if name in mentioned]


def band(ax: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, **style: Any) -> None:
    """A ribbon; or, given a `width`, a bar for each category."""
    style = dict[str, Any](color=RED, linewidth=0, alpha=0.2) | style
    if "width" in style:
        ax.bar(x, high - low, bottom=low, **style)
        ax.use_sticky_edges = False
    else:
        ax.fill_between(x, low, high, **style)


def plot_fit(
    fit: Model, interval: str | None = "auto", level: float = 0.95, ax: Where = None
) -> Axes:
    """The data, fitted curve and bands of a model with one predictor.

    `interval` is "confidence", "prediction", "both" or None. By default there is a confidence
    band if the model has one.

    >>> plot_fit(lm("dist ~ poly(speed, 2)", data("cars")), interval="both").get_xlabel()
    'speed'
    """
    frame = require(Model, fit, "plot_fit")._frame
    if frame.recipe.from_matrix:
        raise RpylmError('plot_fit() needs a model fitted from a formula, such as "y ~ x".')
    if len(names := term_inputs(fit, [*frame.formula.predictors, *frame.formula.offsets])) != 1:
        advice = f"; for {examples(names)}, use termplot(fit)" if names else ""
        raise RpylmError(f"plot_fit() needs a model of one predictor{advice}.")
    offered = inspect.signature(fit.predict).parameters
    if interval == "auto":
        interval = "confidence" if "interval" in offered else None
    kind = choose("interval", interval or "none", ("none", "confidence", "prediction", "both"))
    if kind != "none" and "interval" not in offered:
        raise RpylmError(f"A fit from {fit.call.function}() has no intervals. Leave interval= out.")
    if kind == "none" and level != 0.95:
        raise RpylmError("level= is that of the band, so it needs an interval.")
    values = pd.Series(frame.inputs(frame.positions).taken[names[0]])
    (ax,), x = panels(1, ax), from_python(values)
    is_factor = isinstance(x, Factor)
    if is_factor or all(isinstance(frame.variables[v], Factor) for v in frame.formula.predictors):
        grid = values.drop_duplicates()
    else:
        low, high = (x.min(), x.max()) if x.dtype.kind == "f" else (values.min(), values.max())
        grid = pd.Series(np.linspace(0, 1, 200)) * (high - low) + low
    spots = x_positions(ax, from_python(grid))
    order = np.argsort(spots)
    spots = spots[order]
    new = {names[0]: grid.iloc[order].reset_index(drop=True)}
    points(ax, x_positions(ax, x), fit._observed())
    dashes: Style = {"linestyle": "", "marker": "_", "markersize": 22, "markeredgewidth": 2}
    scale = {"type": "response"} if "type" in offered else {}
    curve = fit.predict(new, **scale)
    heights = curve.y if isinstance(curve, Curve) else curve
    if fit._candidates() or np.ndim(heights) != 1:
        raise RpylmError("plot_fit() needs a model with one prediction for each row. Use plot().")
    ax.plot(spots, np.asarray(heights), color=RED, linewidth=1.8, **(dashes if is_factor else {}))
    shape = {"width": 0.3} if is_factor else {}
    for name, strength in (("confidence", 0.28), ("prediction", 0.12)):
        if kind in (name, "both"):
            unit = {"weights": 1} if name == "prediction" and "weights" in offered else {}
            limits = fit.predict(new, interval=name, level=level, **scale, **unit)
            _, low, high = limits.to_numpy().T
            band(ax, spots, low, high, alpha=strength, label=f"{100 * level:g}% {name}", **shape)
    if kind != "none":
        ax.legend(frameon=False, loc="best" if frame.size < 5000 else "upper left")
    return titles(ax, names[0], frame.formula.response)


def avPlots(
    fit: RegressionFit, terms: str | Sequence[str] | None = None, *, id_n: int = 2, ax: Where = None
) -> Drawn:
    """Added-variable plots: the response against each column, both adjusted for the others.

    Each line's slope is that column's coefficient. `terms` picks terms or columns by name.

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
    return drawn(axes)
