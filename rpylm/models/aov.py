"""`aov`: a linear model shown as an analysis of variance."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names
from rpylm.core.call import Call
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.models.linear import LinearFit
from rpylm.printing.layout import matrix_lines, unique_names
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.statistics import Columns, statistic_cells
from rpylm.printing.table import Table


def _summary_cells(columns: Columns) -> dict[str, list[str]]:
    return statistic_cells(columns, 4, "", tests=["F value"], zapped=["Sum Sq", "Mean Sq"])


class AnovaFit(LinearFit, kind="aov"):
    """A linear fit that prints and summarises by term."""

    def summary(self) -> Table:  # type: ignore[override]
        """The analysis of variance, with each term after those before it.

        >>> aov("weight ~ group", data("PlantGrowth")).summary()["Df"].to_dict()
        {'group': 2.0, 'Residuals': 27.0}
        """
        rows, columns = self._regression.sequential_squares()
        if not self.df_residual:
            rows, columns = rows[:-1], {k: columns[k][:-1] for k in ("Df", "Sum Sq", "Mean Sq")}
        footing = list(filter(None, [self._frame.omitted_note()]))
        return Table(rows, columns, footing=footing, style=_summary_cells, label_width=11)

    def _tidy(self) -> pd.DataFrame:  # type: ignore[override]
        return self.summary()._tidy()

    def _glance(self) -> pd.DataFrame:
        return super()._glance()[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]

    def _lines(self) -> list[str]:
        table, design = self.summary(), self.spec.design
        squares = format_numbers(zap_small(table.numbers["Sum Sq"], 7))
        cells = dict(zip(unique_names(table.rows), zip(squares, map(str, table.numbers["Df"]))))
        lines = ["Call:", f"   {self.call}", "", "Terms:"]
        lines += [*matrix_lines(["Sum of Squares", "Deg. of Freedom"], cells), ""]
        if self.df_residual:
            lines.append(f"Residual standard error: {format_number(self._sigma())}")
        if self.rank < design.width:
            lines.append(f"{design.width - self.rank} out of {design.width} effects not estimable")
        if design.terms:
            sizes = abs(self._regression.solution.triangle)
            balanced = sizes.sum() <= np.trace(sizes) * (1 + 1.5e-8)
            lines.append(f"Estimated effects {'are balanced' if balanced else 'may be unbalanced'}")
        return [*lines, *table.footing]


@refuses_unknown_names
def aov(
    formula: str | Formula | LinearFit,
    data: Data | None = None,
    *,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str | None = None,
    contrasts: Mapping[str, object] | None = None,
    offset: PerRow | None = None,
    env: Env | None = None,
) -> AnovaFit:
    """`lm`, shown as an analysis of variance. The arguments are `lm`'s.

    A fit from `lm` may stand for the formula; any other arguments then replace its own.

    >>> summary(aov("weight ~ group", data("PlantGrowth")))["Df"].to_dict()
    {'group': 2.0, 'Residuals': 27.0}
    """
    arguments = dict(locals())
    if not isinstance(formula, LinearFit):
        return AnovaFit._from_call(aov, arguments)
    changes = {k: v for k, v in arguments.items() if v is not None and k != "formula"}
    fit = formula.update(**changes) if changes else formula
    return AnovaFit(fit._frame, Call("aov", fit.call.arguments), fit._options)
