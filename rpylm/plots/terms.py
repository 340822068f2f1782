"""Each term's effect, against its predictor."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rpylm.arguments import choose_several
from rpylm.core.model import require
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import from_python
from rpylm.formula.data import Column
from rpylm.formula.values import Factor
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.plots.canvas import GREY, RED, Axes, Drawn, Where, drawn, literal, panels, titles
from rpylm.plots.fits import band, term_inputs
from rpylm.plots.marks import guide, line_style, points
from rpylm.plots.options import Window
from rpylm.plots.scatter import x_positions

_MOST_SPOTS = 1000


def _surface(
    ax: Axes, names: list[str], inputs: Mapping[str, Column], effect: np.ndarray, label: str
) -> None:
    """A term of two predictors, as its value at each row."""
    across, up = (from_python(inputs[name]) for name in names)
    dots = ax.scatter(across, up, c=effect, s=12, cmap="coolwarm", rasterized=len(effect) > 5000)
    ax.figure.colorbar(dots, ax=ax, label=literal(f"Partial for {label}"))
    titles(ax, *names)


def termplot(
    fit: LinearPredictor,
    terms: str | Sequence[str] | None = None,
    se: bool = False,
    partial_resid: bool = False,
    *,
    rug: bool = False,
    ax: Where = None,
    **options: Any,
) -> Drawn:
    """Each main effect against its predictor, optionally with two standard errors and residuals.

    `terms` picks them by name. `se` adds the band, `partial_resid` the residuals, and `rug` a tick
    for each row.

    >>> len(termplot(lm("mpg ~ log(hp) + factor(cyl)", data("mtcars")), se=True).axes)
    2
    """
    require(LinearPredictor, fit, "termplot", "a fit from lm(), glm() or the like")
    frame, (window, style) = fit._frame, Window.split(options)
    style = line_style(style, color=RED, linewidth=1.8)
    labels = frame.formula.term_labels
    mains = [term[0] for term in frame.formula.terms if len(term) == 1]
    chosen = mains if terms is None else choose_several("terms", terms, mains)
    if not chosen:
        raise RpylmError("The model has no main effect to plot.")
    if terms is None and len(mains) < len(labels):
        left_out = examples(label for label in labels if label not in mains)
        warn(f"The interactions ({left_out}) are not drawn, so the main effects may mislead.")
    effects = fit._term_effects(frame.rows())
    inputs, axes = frame.inputs(frame.positions).taken, panels(len(chosen), ax)
    for label, each in zip(chosen, axes):
        variable, term = frame.variables[label], labels.index(label)
        names, is_factor = term_inputs(fit, [label]), isinstance(variable, Factor)
        if fit.spec.smooths.get(label, {}).get("inputs", 1) > 1:
            _surface(each, names[:2], inputs, effects.values[:, term], label)
            continue
        by_input = not is_factor and len(names) == 1
        x = x_positions(each, from_python(inputs[names[0]]) if by_input else variable)
        spots, rows = np.unique(x, return_index=True)
        spots, rows = (values[:: max(1, len(rows) // _MOST_SPOTS)] for values in (spots, rows))
        effect, margin = effects.values[rows, term], 2 * effects.errors[rows, term]
        if is_factor:
            each.hlines(effect, spots - 0.3, spots + 0.3, color=style["color"], linewidth=2)
        else:
            each.plot(spots, effect, **style)
        if se:
            shape = {"width": 0.6} if is_factor else {}
            band(each, spots, effect - margin, effect + margin, color=style["color"], **shape)
        if partial_resid:
            points(each, x, effects.values[:, term] + fit._residual_values("working"))
        if rug:
            each.vlines(spots, 0, 0.03, GREY, linewidth=0.6, transform=each.get_xaxis_transform())
        guide(each)
        titles(each, names[0] if by_input else label, f"Partial for {label}")
    window.apply_to_all(axes)
    return drawn(axes)
