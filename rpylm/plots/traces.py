"""The ridge trace and the scree plot."""

from rpylm.plots import canvas
from rpylm.plots.canvas import BLUE, Axes, Where, literal, panels, titles
from rpylm.plots.marks import guide
from rpylm.selection.components.prcomp import PrincipalComponents
from rpylm.selection.penalised.lm_ridge import RidgeFit

_MOST_NAMED = 10  # past this, Matplotlib's colours repeat


def draw_ridge_trace(fit: RidgeFit, ax: Where) -> Axes:
    (ax,), slopes = panels(1, ax), fit.coef.T.sort_index()
    for name, trace in slopes.items():
        ax.plot(slopes.index, trace, "-" if len(slopes) > 1 else "o", label=literal(name))
    guide(ax)
    if slopes.shape[1] <= _MOST_NAMED:
        canvas.clear_legend(ax)
    return titles(ax, "λ", "Scaled coefficient", "Ridge trace")


def draw_scree(components: PrincipalComponents, ax: Where) -> Axes:
    (ax,), variances = panels(1, ax), components.sdev**2
    ax.bar(range(1, len(variances) + 1), variances, color=BLUE)
    canvas.whole_ticks(ax)
    return titles(ax, "Component", "Variance", "Scree plot")
