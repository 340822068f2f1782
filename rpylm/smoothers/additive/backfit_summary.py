"""What the gam package prints."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rpylm.core.call import Call
from rpylm.models.regression import squares_by_term
from rpylm.models.summaries import residual_lines
from rpylm.printing.numbers import format_number
from rpylm.printing.result import Text
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq, pf

if TYPE_CHECKING:
    from rpylm.smoothers.additive.backfitting import BackfitRegression


def _rounded(value: float, decimals: int) -> str:
    return format_number(None if math.isnan(value) else round(value, decimals))


def _omitted(fit: "BackfitRegression") -> list[str]:
    return [f"{note} "] if (note := fit.frame.omitted_note()) else []


def backfit_lines(fit: "BackfitRegression", call: Call) -> list[str]:
    return [
        "Call:",
        repr(call),
        "",
        f"Degrees of Freedom: {fit.df_null} total; {_rounded(fit.df_residual, 5)} Residual",
        *_omitted(fit),
        f"Residual Deviance: {_rounded(fit.deviance, 5)} ",
    ]


def _nonparametric_table(
    fit: "BackfitRegression", weights: np.ndarray, errors: np.ndarray
) -> Table:
    """How much the weighted squared errors would rise without each bend."""
    df, rises = np.full((2, len(fit.design.terms)), np.nan)
    for bend in fit.bends:
        values = bend.on_rows()
        lost = values - fit.backfitter.projection(fit.solution, weights, values)
        df[bend.term.position] = bend.df
        rises[bend.term.position] = weights @ ((errors + lost) ** 2 - errors**2)
    if fit.family.fixed_dispersion:
        tests = {"Npar Chisq": rises, "P(Chi)": pchisq(rises, df, lower_tail=False)}
    else:
        statistics = rises / df / fit.dispersion
        p_values = pf(statistics, df, fit.df_residual, lower_tail=False)
        tests = {"Npar F": statistics, "Pr(F)": p_values}
    rows, columns = fit.frame.formula.term_labels, {"Npar Df": df.round(1), **tests}
    if fit.design.intercept:
        rows = ["(Intercept)", *rows]
        columns = {name: np.append(np.nan, values) for name, values in columns.items()}
    return Table(rows, listed(columns), ["Anova for Nonparametric Effects"])


class BackfitSummary(Text):
    """`parametric_anova` tests each term's linear part, and `anova` its bend."""

    def __init__(self, fit: "BackfitRegression", call: Call) -> None:
        self.call, self.dispersion, self.aic = call, fit.dispersion, fit.aic
        self.deviance, self.null_deviance = fit.deviance, fit.null_deviance
        self.df, self.iter = (fit.edf, fit.df_residual), fit.iterated.iterations
        self.deviance_resid = pd.Series(fit.residual_values("deviance"), fit.frame.index.view())
        weights = fit.iterated.weights[fit.likelihood.used]
        errors = fit.residual_values("working")[fit.likelihood.used]
        # Each term's linear part in turn, with the bends held as they are.
        squares = squares_by_term(fit.design, fit.solution, weights @ errors**2, fit.df_residual)
        self.parametric_anova = Table(*squares, ["Anova for Parametric Effects"])
        self.anova = _nonparametric_table(fit, weights, errors)
        super().__init__(*self._described(fit))

    def _tidy(self) -> pd.DataFrame:
        return self.parametric_anova._tidy()

    def _described(self, fit: "BackfitRegression") -> list[str]:
        steps = str(self.iter)
        if fit.bends and not fit.is_mixed:
            steps = "NA"  # as R has it
        elif fit.bends and fit.family.is_least_squares:
            steps = "1"
        dispersion = _rounded(self.dispersion, 4)
        return [
            "",
            f"Call: {self.call}",
            "Deviance Residuals:",
            *residual_lines(self.deviance_resid.to_numpy(), fit.frame, fit.df_residual),
            "",
            f"(Dispersion Parameter for {fit.family.name} family taken to be {dispersion})",
            "",
            f"    Null Deviance: {_rounded(self.null_deviance, 4)} on {fit.df_null} "
            "degrees of freedom",
            f"Residual Deviance: {_rounded(self.deviance, 4)} on {_rounded(fit.df_residual, 4)} "
            "degrees of freedom",
            f"AIC: {_rounded(self.aic, 4)} ",
            *_omitted(fit),
            "",
            f"Number of Local Scoring Iterations: {steps} ",
            "",
            repr(self.parametric_anova),
            *(["", repr(self.anova)] if fit.bends else []),
        ]
