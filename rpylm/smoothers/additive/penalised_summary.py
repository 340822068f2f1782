"""What mgcv prints."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.core.call import Call
from rpylm.printing.layout import wrap_code
from rpylm.printing.numbers import format_general, format_number, format_numbers
from rpylm.printing.result import Result
from rpylm.printing.statistics import Columns, coefficient_cells, statistic_cells
from rpylm.printing.table import Table, listed
from rpylm.smoothers.additive.smooth_test import smooth_test

if TYPE_CHECKING:
    from rpylm.smoothers.additive.smoothness import PenalisedRegression


def _heading(fit: "PenalisedRegression") -> list[str]:
    return [*fit.family._lines(), "Formula:", wrap_code(fit.frame.formula.text)]


def penalised_lines(fit: "PenalisedRegression") -> list[str]:
    freedom = [f"Total model degrees of freedom {format_number(fit.edf)} "]
    if fit.smooths:
        each = format_numbers([round(fit.freedom[s.span].sum(), 4) for s in fit.smooths], 3)
        total = format_number(round(fit.edf, 2))
        freedom = ["", "Estimated degrees of freedom:", f"{' '.join(each)}  total = {total} "]
    return [*_heading(fit), *freedom, "", f"{fit.method} score: {format_number(fit.score)}     "]


def _test_cells(columns: Columns) -> dict[str, list[str]]:
    """The last two columns are a statistic and its p-value."""
    *others, statistic, _ = columns
    estimates = others[:1] if len(others) > 1 else []
    return statistic_cells(columns, 4, "NA", estimates=estimates, tests=[statistic])


def _starless_cells(columns: Columns) -> dict[str, list[str]]:
    return {name: cells for name, cells in _test_cells(columns).items() if name}


def _wald_tests(fit: "PenalisedRegression", spans: dict[str, slice]) -> dict[str, np.ndarray]:
    """For each span of coefficients: its degrees of freedom, a statistic and a p-value."""
    estimates, rows = fit.estimates, []
    for span in spans.values():
        is_own = (span.start <= estimates.kept) & (estimates.kept < span.stop)
        columns = estimates.kept[is_own]
        if not len(columns):
            rows.append((0, math.nan, math.nan))
            continue
        scaled = np.linalg.qr(fit.factor[:, columns], "r")  # measures the term on the rows
        df = min(fit.test_freedom[span].sum(), len(columns))
        effects, root = scaled @ estimates.slopes[columns], scaled @ estimates.root[is_own]
        rows.append((df, *smooth_test(effects, root, df, estimates.df)))
    df, statistics, p_values = np.reshape(rows, (-1, 3)).T
    if fit.family.fixed_dispersion:
        return {"df": df, "Chi.sq": statistics, "p-value": p_values}
    return {"df": df, "F": statistics / df, "p-value": p_values}


class PenalisedSummary(Result):
    """`p_table` has the parametric coefficients, `s_table` the smooth terms, and `pTerms_table`
    the parametric terms. `edf` is each smooth term's effective degrees of freedom."""

    def __init__(self, fit: "PenalisedRegression", call: Call) -> None:
        self.call = call
        plain, smooths = slice(len(fit.plain)), {each.name: each.span for each in fit.smooths}
        columns = listed({name: values[plain] for name, values in fit.estimates.tests().items()})
        heading = ["Parametric coefficients:"]
        self.p_table = Table(fit.names[plain], columns, heading, style=coefficient_cells)
        self.edf = np.array([fit.freedom[span].sum() for span in smooths.values()])
        tests = _wald_tests(fit, smooths)
        columns = listed({"edf": self.edf, "Ref.df": tests.pop("df"), **tests})
        heading = ["Approximate significance of smooth terms:"]
        self.s_table = Table(list(smooths), columns, heading, style=_test_cells)
        terms = dict(zip(fit.frame.formula.term_labels, fit.spans))
        terms = {label: span for label, span in terms.items() if span not in smooths.values()}
        columns, heading = listed(_wald_tests(fit, terms)), ["Parametric Terms:"]
        self.pTerms_table = Table(list(terms), columns, heading, style=_test_cells)
        self.n, self.residual_df, self.scale = fit.nobs, fit.df_residual, fit.dispersion
        self.method, self.sp_criterion = fit.method, fit.score
        self.r_sq, self.dev_expl = _adjusted_r_squared(fit), 1 - fit.deviance / fit.null_deviance
        self.family, self._heading = fit.family, _heading(fit)

    def _coef(self) -> pd.DataFrame:
        return self.p_table.to_frame()

    def _tidy(self) -> pd.DataFrame:
        names = ["term", "edf", "ref.df", "statistic", "p.value"]
        return self.s_table.to_frame().reset_index().set_axis(names, axis=1)

    @property
    def anova(self) -> Table:
        """The smooth terms' tests, printed after those of the parametric terms."""
        plain = replace(self.pTerms_table, style=_starless_cells)
        above = ["", repr(plain)] if len(plain) else []
        heading = [*self._heading, *above, "", *self.s_table.heading]
        return replace(self.s_table, heading=heading, style=_starless_cells)

    def _lines(self) -> list[str]:
        method = "-REML" if self.method == "REML" else self.method
        return [
            *self._heading,
            *(["", repr(self.p_table)] if len(self.p_table) else []),
            "",
            *([repr(self.s_table)] if len(self.s_table) else []),
            "",
            f"R-sq.(adj) =  {self.r_sq:5.3g}   Deviance explained = {100 * self.dev_expl:4.3g}%",
            f"{method} = {format_general(self.sp_criterion, 5)}  Scale est. = {self.scale:<8.5g}  "
            f"n = {self.n}",
        ]


def _adjusted_r_squared(fit: "PenalisedRegression") -> float:
    values, weights, _ = fit.likelihood.weighted.response
    roots, means = np.sqrt(weights), fit.means[fit.likelihood.used]
    left = np.var(roots * (values - means))
    whole = np.var(roots * (values - np.average(values, weights=weights)))
    return float(1 - left * (fit.nobs - 1) / (whole * fit.df_residual))
