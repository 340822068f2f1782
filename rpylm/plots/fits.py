"""Plots of what a model makes of its predictors."""

from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, choose_several, examples
from rpylm.formula.columns import from_python
from rpylm.formula.values import Factor
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generics import predict
from rpylm.models.prediction import term_effects
from rpylm.plots.canvas import (
    RED,
    drawn,
    guide,
    label_extremes,
    panels,
    points,
    titles,
)
from rpylm.plots.scatter import abline, x_positions


def _term_inputs(fit: Fit, labels: Any) -> list[str]:
    """The columns, or caller's variables, that these variables of the formula are made from."""
    nodes = [node for label in labels for node in fit.frame.formula.variables[label].walk()]
    mentioned = {node.value if node.kind == "name" else node.text for node in nodes}
    return [name for name in fit.frame.training.per_row if name in mentioned]


def plot_fit(fit: Fit, interval: Any = "confidence", level: float = 0.95, ax: Any = None) -> Any:
    """The data, fitted curve and bands of a model with one predictor.

    `interval` is "confidence", "prediction", "both" or None.

    >>> plot_fit(lm("dist ~ poly(speed, 2)", data("cars")), interval="both").get_xlabel()
    'speed'
    """
    frame = require_fit(fit, "plot_fit").frame
    if len(names := _term_inputs(fit, [*frame.formula.predictors, *frame.formula.offsets])) != 1:
        raise RpylmError(
            f"plot_fit() needs a model of one predictor; this has {examples(names)}. "
            "Try termplot(fit)."
        )
    kind = choose("interval", interval or "none", ("none", "confidence", "prediction", "both"))
    values = pd.Series(frame.inputs(frame.rows)[names[0]])
    (ax,) = panels(1, ax)
    x = from_python(values)
    is_discrete = isinstance(x, Factor) or all(
        isinstance(frame.variables[v], Factor) for v in frame.formula.predictors
    )
    if is_discrete:
        grid = values.drop_duplicates()
    else:
        low, high = (x.min(), x.max()) if x.dtype.kind == "f" else (values.min(), values.max())
        grid = pd.Series(np.linspace(0, 1, 200)) * (high - low) + low
    spots = x_positions(ax, from_python(grid))
    order = np.argsort(spots)
    spots = spots[order]
    new = {names[0]: grid.iloc[order].reset_index(drop=True)}
    points(ax, x_positions(ax, x), fit.observed)
    marks = (
        {"linestyle": "", "marker": "_", "markersize": 22, "markeredgewidth": 2}
        if isinstance(x, Factor)
        else {}
    )
    ax.plot(spots, predict(fit, new, type="response").to_numpy(), color=RED, linewidth=1.8, **marks)
    for band, strength in (("confidence", 0.28), ("prediction", 0.12)):
        if kind in (band, "both"):
            _, low, high = (
                predict(
                    fit,
                    new,
                    interval=band,
                    level=level,
                    type="response",
                    weights=np.ones(len(spots)),
                )
                .to_numpy()
                .T
            )
            look = {
                "color": RED,
                "alpha": strength,
                "linewidth": 0,
                "label": f"{100 * level:g}% {band}",
            }
            if isinstance(x, Factor):
                ax.bar(spots, high - low, 0.3, low, **look)
            else:
                ax.fill_between(spots, low, high, **look)
    if kind != "none":
        ax.legend(frameon=False, loc="best" if frame.size < 5000 else "upper left")
    return titles(ax, names[0], frame.formula.response)


def termplot(
    fit: Fit, terms: Any = None, se: bool = False, partial_resid: bool = False, ax: Any = None
) -> Any:
    """Each main effect against its predictor, optionally with two standard errors and residuals.

    >>> len(termplot(lm("mpg ~ log(hp) + factor(cyl)", data("mtcars")), se=True).axes)
    2
    """
    frame = require_fit(fit, "termplot").frame
    labels = fit.frame.formula.term_labels
    mains = [term[0] for term in fit.design.terms if len(term) == 1]
    chosen = mains if terms is None else choose_several("terms", terms, mains)
    if not chosen:
        raise RpylmError("The model has no main effect to plot.")
    effects, errors, _ = term_effects(fit, frame.variables, frame.size)
    inputs, axes = frame.inputs(frame.rows), panels(len(chosen), ax)
    for label, each in zip(chosen, axes):
        variable = frame.variables[label]
        names = _term_inputs(fit, [label])
        is_factor = isinstance(variable, Factor)
        term = labels.index(label)
        by_input = not is_factor and len(names) == 1
        x = x_positions(each, from_python(inputs[names[0]]) if by_input else variable)
        spots, rows = np.unique(x, return_index=True)
        spots, rows = (values[:: max(1, len(rows) // 1000)] for values in (spots, rows))
        effect, margin = effects[rows, term], 2 * errors[rows, term]
        if is_factor:
            each.hlines(effect, spots - 0.3, spots + 0.3, color=RED, linewidth=2)
        else:
            each.plot(spots, effect, color=RED, linewidth=1.8)
        if se and is_factor:
            each.bar(spots, 2 * margin, 0.6, effect - margin, color=RED, alpha=0.2)
            each.use_sticky_edges = False
        elif se:
            each.fill_between(
                spots, effect - margin, effect + margin, color=RED, alpha=0.2, linewidth=0
            )
        if partial_resid:
            points(each, x, effects[:, term] + fit.residual_values("working"))
        guide(each)
        titles(each, names[0] if by_input else label, f"Partial for {label}")
    return drawn(axes)


def avPlots(fit: Fit, terms: Any = None, id_n: int = 2, ax: Any = None) -> Any:
    """Added-variable plots: the response against each column, both adjusted for the others.

    Each line's slope is that column's coefficient. `terms` picks terms or columns by name.

    >>> avPlots(lm("mpg ~ wt + hp", data("mtcars")), "wt").get_xlabel()
    'wt | others'
    """
    frame = require_fit(fit, "avPlots").frame
    design = fit.design
    solution = fit.solution
    owners, names = ["", *frame.formula.term_labels], fit.kept_names
    wanted = None if terms is None else choose_several("terms", terms, {*names, *owners[1:]})
    places = [
        place
        for place, term in enumerate(design.assign[solution.kept])
        if (term if wanted is None else names[place] in wanted or owners[term] in wanted)
    ]
    if not places:
        raise RpylmError("The model has no predictor to plot.")
    # A column's residual on the others is X times its column of the inverse of X'X, rescaled.
    recipes = np.zeros((len(places), design.width))
    recipes[:, solution.kept] = (
        solution.covariance[places] / solution.covariance.diagonal()[places, None]
    )
    residuals = fit.residual_values("working")
    axes = panels(len(places), ax)
    for place, recipe, each in zip(places, recipes, axes):
        x = fit.design_times(recipe)
        slope = solution.slopes[solution.kept[place]]
        points(each, x, y := residuals + slope * x)
        abline(0, slope, ax=each)
        extremeness = np.maximum(abs(residuals).argsort().argsort(), abs(x).argsort().argsort())
        label_extremes(each, x, y, extremeness, frame.index, 2 * id_n)
        titles(each, f"{names[place]} | others", f"{frame.formula.response} | others")
    return drawn(axes)
