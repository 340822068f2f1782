"""The rows of an `lda` fit on its discriminants."""

import itertools
from collections.abc import Mapping

import numpy as np

from rpylm.formula.values import Factor
from rpylm.plots.canvas import Drawn, Where, clear_legend, drawn, literal, panels, titles
from rpylm.plots.distributions import pretty
from rpylm.plots.marks import PALETTE, Style, points

_BINS = 25


def draw_scores(scores: Mapping[str, np.ndarray], classes: Factor, ax: Where) -> Drawn:
    """Each class has a colour, in histograms of one discriminant or a panel for every two."""
    groups: list[tuple[np.ndarray, Style]] = [
        (classes.codes == number, {"color": colour, "label": literal(level)})
        for (number, level), colour in zip(enumerate(classes.levels), itertools.cycle(PALETTE))
    ]
    pairs = list(itertools.combinations(scores, 2))
    axes = panels(len(pairs) or 1, ax)
    if not pairs:
        ((name, values),) = scores.items()
        edges = pretty(values.min(), values.max(), _BINS).tolist()
        for members, style in groups:
            axes[0].hist(values[members], edges, density=True, alpha=0.5, **style)
        titles(axes[0], name, "Density")
    for (across, up), each in zip(pairs, axes):
        for members, style in groups:
            points(each, scores[across][members], scores[up][members], **style)
        titles(each, across, up).set_aspect("equal", "datalim")  # distance decides the class
    clear_legend(axes[0])
    return drawn(axes)
