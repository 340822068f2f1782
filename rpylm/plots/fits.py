"""Plots of data and of what a model makes of its predictors."""

from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, examples
from rpylm.formula.columns import from_python
from rpylm.formula.frame import row_numbers
from rpylm.formula.values import Factor, numeric
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generics import plot, predict
from rpylm.models.linear import frame_and_call
from rpylm.models.prediction import term_effects
from rpylm.plots.canvas import (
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
)


def _positions(ax: Any, values: Any) -> np.ndarray:
    """Where values go along the x axis; categories label it."""
    if not isinstance(values, Factor):
        return values if isinstance(values, np.ndarray) else numeric(values)[:, 0]
    values = values.sorted()
    crowded = sum(map(len, values.levels)) > 40
    ax.set_xticks(
        range(len(values.levels)),
        list(map(literal, values.levels)),
        **({"rotation": 30, "ha": "right"} if crowded else {}),
    )
    ax.set_xlim(-0.6, len(values.levels) - 0.4)
    return values.lookup(np.arange(len(values.levels), dtype=float).tolist(), np.nan)


def _scatter(
    x: Any,
    y: Any,
    names: tuple[Any, Any],
    ax: Any = None,
    main: str = "",
    xlab: Any = None,
    ylab: Any = None,
    **style: Any,
) -> Any:
    (ax,) = panels(1, ax)
    points(ax, _positions(ax, x), row_numbers("y", y), **style)
    return titles(ax, xlab or names[0], ylab or names[1], main)


@plot.register(pd.Series)
@plot.register(np.ndarray)
@plot.register(list)
def _plot_vectors(x: Any, y: Any = None, **options: Any) -> Any:
    if y is None:
        x, y = (
            x.index.to_series()
            if isinstance(x, pd.Series) and x.index.dtype.kind == "i"
            else np.arange(len(x)),
            x,
        )
    if len(x) != len(y):
        raise RpylmError(f"x has {len(x)} values, but y has {len(y)}.")
    return _scatter(
        from_python(x),
        from_python(y),
        (getattr(x, "name", "") or "", getattr(y, "name", "") or ""),
        **options,
    )


@plot.register
def _plot_formula(formula: str, data: Any = None, **options: Any) -> Any:
    frame, _ = frame_and_call("plot", formula, {"data": data})
    if len(labels := frame.formula.predictors) != 1:
        raise RpylmError('plot() takes a formula with one predictor, such as "y ~ x".')
    return _scatter(
        frame.variables[labels[0]], frame.response, (labels[0], frame.formula.response), **options
    )


def abline(
    a: Any = None,
    b: float | None = None,
    h: Any = None,
    v: Any = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw a straight-line fit, the line `a + b x`, or lines at `h` or `v`, on the current axes.

    >>> cars = data("cars")
    >>> len(abline(lm("dist ~ speed", cars), ax=plot("dist ~ speed", cars), col="red").lines)
    2
    """
    ax, style = current(ax), line_style(style, color=RED, linewidth=1.6)
    if isinstance(a, Fit):
        slopes = [0.0] * (not a.design.intercept) + a.solution.slopes.tolist()
        if len(slopes) > 2 or a.family.link.name != "identity":
            raise RpylmError("The fit is not one straight line. For a curve, use plot_fit(fit).")
        a, b = [*slopes, 0.0][:2]
    elif b is None and np.shape(a) == (2,):
        a, b = a
    if a is not None:
        # Anchored inside the view, and added so that the view stays as it is.
        limits, has_data = ax.axis(), ax.has_data()
        middle = (limits[0] + limits[1]) / 2
        ax.axline((middle, a + (b or 0) * middle), slope=b or 0, **style)
        if has_data:
            ax.axis(limits)
    for draw, places in ((ax.axhline, h), (ax.axvline, v)):
        for place in () if places is None else np.atleast_1d(places):
            draw(place, **style)
    return ax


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
    values, (ax,) = pd.Series(frame.inputs(frame.rows)[names[0]]), panels(1, ax)
    x = from_python(values)
    is_discrete = isinstance(x, Factor) or all(
        isinstance(frame.variables[v], Factor) for v in frame.formula.predictors
    )
    if is_discrete:
        grid = values.drop_duplicates()
    else:
        grid = (
            pd.Series(np.linspace(0, 1, 200)) * (values.max() - values.min()) + values.min()
            if x.dtype.kind != "f"
            else pd.Series(np.linspace(x.min(), x.max(), 200))
        )
    spots = _positions(ax, from_python(grid))
    order = np.argsort(spots)
    spots, new = spots[order], {names[0]: grid.iloc[order].reset_index(drop=True)}
    points(ax, _positions(ax, x), fit.observed)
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
                    weights=1.0 * np.ones(len(spots)),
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
    frame, labels = require_fit(fit, "termplot").frame, fit.frame.formula.term_labels
    mains = [term[0] for term in fit.design.terms if len(term) == 1]
    chosen = (
        mains
        if terms is None
        else [choose("terms", t, mains) for t in np.atleast_1d(terms).tolist()]
    )
    if not chosen:
        raise RpylmError("The model has no main effect to plot.")
    effects, errors, _ = term_effects(fit, frame.variables, frame.size)
    inputs, axes = frame.inputs(frame.rows), panels(len(chosen), ax)
    for label, each in zip(chosen, axes):
        variable, names = frame.variables[label], _term_inputs(fit, [label])
        is_factor, term = isinstance(variable, Factor), labels.index(label)
        by_input = not is_factor and len(names) == 1
        x = _positions(each, from_python(inputs[names[0]]) if by_input else variable)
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
    frame, design, solution = require_fit(fit, "avPlots").frame, fit.design, fit.solution
    owners, names = ["", *frame.formula.term_labels], fit.kept_names
    wanted = (
        None
        if terms is None
        else [choose("terms", t, {*names, *owners[1:]}) for t in np.atleast_1d(terms).tolist()]
    )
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
    residuals, axes = fit.residual_values("working"), panels(len(places), ax)
    for place, recipe, each in zip(places, recipes, axes):
        x, slope = (
            design.times(frame.variables, frame.size, recipe),
            solution.slopes[solution.kept[place]],
        )
        points(each, x, y := residuals + slope * x)
        abline(0, slope, ax=each)
        extremeness = np.maximum(
            *((-abs(values)).argsort().argsort() * -1 for values in (residuals, x))
        )
        label_extremes(each, x, y, extremeness, frame.index, 2 * id_n)
        titles(each, f"{names[place]} | others", f"{frame.formula.response} | others")
    return drawn(axes)
