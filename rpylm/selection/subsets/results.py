"""The criteria of the subsets that a search kept, and R's summary of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.arguments import choose
from rpylm.errors import RpylmError
from rpylm.formula.columns import name_index
from rpylm.models.regression import LinearRegression
from rpylm.printing.fields import Copied
from rpylm.printing.layout import matrix_lines
from rpylm.printing.result import Result
from rpylm.selection.criteria import adjusted_r_squared, press_of
from rpylm.selection.subsets.greedy import Subset

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where
    from rpylm.selection.subsets.regsubsets import Subsets

_Scores = Copied[pd.Series]
CRITERIA = {"adjr2": "Adjusted R²", "cp": "Cp", "aic": "AIC", "bic": "BIC"}
CRITERIA |= {"cv": "Leave-one-out error", "rss": "RSS", "rsq": "R²"}


def criterion_named(name: object, argument: str = "criterion") -> str:
    """In either case, and from an unambiguous start. leaps's plot calls "rsq" "r2"."""
    spelling = str(name).lower()
    return choose(argument, "rsq" if spelling == "r2" else spelling, CRITERIA)


def best_position(scores: np.ndarray, criterion: str) -> int:
    if not np.isfinite(scores).any():
        raise RpylmError(f"{criterion} isn't defined for these models. Use select(K=5) instead.")
    losses = -scores if criterion in ("adjr2", "rsq") else scores
    return int(np.where(np.isfinite(losses), losses, np.inf).argmin())


def leaps_criteria(
    full: LinearRegression, rss: np.ndarray, counts: np.ndarray, barred: Sequence[int]
) -> dict[str, np.ndarray]:
    """For models with these `counts` of coefficients, in leaps's forms."""
    rows, intercept = full.nobs, full.design.intercept
    response = full.solution.factor[intercept:, -1]
    total = response @ response
    # leaps takes the variance from all the columns, but doesn't count those forced out.
    df = full.df_residual + len(set(barred) & set(full.solution.kept.tolist()))
    variance = full.deviance / df if full.deviance else np.nan
    with np.errstate(divide="ignore"):
        misfit = rows * np.log(rss / total)
    return {
        "rss": rss,
        "rsq": 1 - rss / total,
        "adjr2": adjusted_r_squared(rss, counts, total, rows, intercept),
        "cp": rss / variance - rows + 2 * counts,
        "aic": misfit + 2 * counts,
        "bic": misfit + np.log(rows) * counts,
    }


def left_out_errors(full: LinearRegression, subsets: Sequence[Subset]) -> np.ndarray:
    """Each subset's mean squared leave-one-out error, as `cross_validate` defines it."""
    target, weights = full.frame.less_offset(full.observed), full.frame.weights_or_ones()
    solutions = [full.triangle.solve_on(subset) for subset in subsets]
    totals = np.zeros(len(subsets))
    for rows, block in full.rows.blocks():
        counts = weights[rows] > 0
        for i, (subset, solution) in enumerate(zip(subsets, solutions)):
            basis = solution.whitening @ block[list(subset)]
            residuals = np.where(counts, target[rows] - solution.effects @ basis, 0)
            totals[i] += press_of(residuals, 1 - weights[rows] * (basis * basis).sum(axis=0))
    return totals / full.nobs


class SubsetsSummary(Result):
    """`which` and the criteria, each indexed by model size."""

    rss, rsq, adjr2, cp, bic = _Scores(), _Scores(), _Scores(), _Scores(), _Scores()
    which = Copied[pd.DataFrame]()

    def __init__(self, best: "Subsets") -> None:
        self.obj, index = best, pd.Index(best._sizes)
        self.rss, self.rsq, self.adjr2, self.cp, self.bic = (
            pd.Series(best._criteria[name], index, copy=True)
            for name in ("rss", "rsq", "adjr2", "cp", "bic")
        )
        chosen = np.zeros((len(best._subsets), len(best.xnames)), bool)
        for row, subset in zip(chosen, best._subsets):
            row[list(subset)] = True
        self.which = pd.DataFrame(
            chosen[:, best._order], index, name_index([best.xnames[c] for c in best._order])
        )

    @property
    def outmat(self) -> pd.DataFrame:
        sizes = self.obj._sizes
        rows = [f"{size}  ( {i - sizes.index(size) + 1} )" for i, size in enumerate(sizes)]
        marks = self.which.iloc[:, int(self.obj._search.intercept) :]
        return pd.DataFrame(np.where(marks, "*", " "), rows, marks.columns, dtype=object)

    def plot(
        self, criterion: str | Sequence[str] = ("adjr2", "cp", "bic"), *, ax: "Where" = None
    ) -> "Drawn":
        """Each criterion against the size of the model.

        >>> len(regsubsets("mpg ~ .", data("mtcars")).summary().plot().axes)
        3
        """
        from rpylm.plots.selection import draw_criteria

        return draw_criteria(self.obj, criterion, ax)

    def _lines(self) -> list[str]:
        marks = self.outmat
        cells = {
            str(name): [f'"{mark}"' for mark in column]
            for name, column in zip(marks, marks.to_numpy().T)
        }
        return [*self.obj._lines(), *matrix_lines(marks.index.tolist(), cells, left=True)]
