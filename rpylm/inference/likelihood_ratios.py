"""Likelihood-ratio tests for any model: between nested fits, and of each term given the others."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rpylm.arguments import choose
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError
from rpylm.formula.frame import same
from rpylm.inference.nesting import check_same_rows, is_within, warn_not_nested
from rpylm.inference.single_terms import score_moves
from rpylm.models.searchable import Searchable
from rpylm.printing.numbers import format_numbers
from rpylm.printing.table import Table, listed
from rpylm.probability.distributions import pchisq

_PADDED = ("Df", "df", "2 x log-lik.")  # R prints these headings after three spaces


class RatioTable(Table):
    """One row for each fit, printed as a plain data frame."""

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        cells = {}
        for name, values in self.numbers.items():
            if name == "Pr(Chi)":  # R prints 1 less the lower tail, which has no tiny values
                values = [p if p is None else 1 - (1 - p) for p in values]
            texts = values if name in ("Model", "Test") else format_numbers(values)
            blanked = ["" if value is None else text for value, text in zip(values, texts)]
            cells[f"   {name}" if name in _PADDED else name] = blanked
        return list(map(str, self.rows)), cells, ()


def check_same_cases(first: Model, second: Model) -> None:
    """Two fits compare only if the rows, response and weights are the same."""
    one, two = first._frame, second._frame
    check_same_rows(one, two, (one.size, two.size), same(first._observed(), second._observed()))
    if not same(one.weights_or_ones(), two.weights_or_ones()):
        raise RpylmError("The models have different weights, so they don't compare.")


def ratio_table(
    fits: Sequence[Any],
    title: str,
    figures: Mapping[str, ArrayLike],
    misfits: np.ndarray,
    df_heading: str = "Df",
    has_p_values: bool = True,
) -> Table:
    """Each fit's `figures`, and its test against the one before. `misfits` are -2 log L."""
    df = np.append(np.nan, -np.diff([fit.df_residual for fit in fits]))
    falls = np.append(np.nan, -np.diff(misfits))
    tests = {df_heading: df, "LR stat.": falls}
    if has_p_values:
        tests["Pr(Chi)"] = pchisq(falls, np.where(df > 0, df, np.nan), lower_tail=False)
    columns: dict[str, Sequence[Any]] = {
        "Model": [fit.spec.formula.right.text for fit in fits],
        **listed(figures),
        "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(fits)))],
        **listed(tests),
    }
    heading = [title, "", f"Response: {fits[0].spec.formula.response}"]
    return RatioTable(range(1, len(fits) + 1), columns, heading)


def likelihood_ratios(models: Sequence[Model], title: str, test: str | bool = "Chisq") -> Table:
    """Each fit has a `deviance`, `df_residual` and `_law`."""
    function = models[0].call.function
    if len(models) < 2:
        raise RpylmError(
            f"anova() compares two or more fits from {function}(). To test the terms of one, use "
            "drop1(fit, test='Chisq')."
        )
    if isinstance(test, bool):
        test = "Chisq" if test else "none"
    test = choose("test", test, ("Chisq", "LRT", "none"))
    kind: Any = type(models[0])
    fits = [require(kind, fit, "anova", f"fits from {function}()") for fit in models]
    fits.sort(key=lambda fit: -fit.df_residual)
    for number, (small, large) in enumerate(pairwise(fits), 1):
        check_same_cases(small, large)
        if not (small._law() == large._law() and is_within(small._frame, large._frame)):
            warn_not_nested(number)
    residual_df, deviances = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    figures = {"Resid. df": residual_df, "Resid. Dev": deviances}
    return ratio_table(fits, title, figures, deviances, has_p_values=test != "none")


def partial_ratios(fit: Searchable, kind: str, test: str | None) -> Table:
    """`Anova`'s table. For type II, the terms that contain the one tested are left out."""
    choose("test_statistic", test or "LR", ("LR",))
    space, formula = fit._submodels(), fit.spec.formula
    if not formula.terms:
        raise RpylmError("Anova() needs a model with terms to test.")
    rows = []
    for term in formula.terms:
        model = [other for other in formula.terms if kind == "III" or not set(term) < set(other)]
        moves = score_moves(space, model, [term], [])
        statistics, p_values = moves.chi_squared_test(0)
        rows.append((statistics[1], moves.df[1], p_values[1]))
    columns = dict(zip(("LR Chisq", "Df", "Pr(>Chisq)"), np.array(rows).T))
    title = f"Analysis of Deviance Table (Type {kind} tests)"
    return Table(formula.term_labels, listed(columns), [title, "", f"Response: {formula.response}"])
