"""`manova`, and `aov` with several responses: a multivariate linear model shown by term."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from rpylm.arguments import refuses_unknown_names, switch
from rpylm.core.call import Call
from rpylm.core.model import Model, require
from rpylm.errors import RpylmError
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Data, PerRow
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.linalg.least_squares import TOLERANCE, column_norms
from rpylm.models.aov import Stratifiable, aov, balance_lines, summary_table
from rpylm.models.linear import LinearFit
from rpylm.models.multivariate import MultivariateFit
from rpylm.models.responses import AnovaSummaries, column_names
from rpylm.models.strata import has_strata
from rpylm.printing.layout import matrix_lines, unique_names
from rpylm.printing.numbers import format_number, format_numbers, zap_small
from rpylm.printing.statistics import anova_cells
from rpylm.printing.table import Table

_TIDY_NAMES = {"approx F": "statistic", "num Df": "num.df", "den Df": "den.df"}
_TIDY_NAMES |= {"Pillai": "pillai", "Wilks": "wilks", "Hotelling-Lawley": "hl", "Roy": "roy"}


def _univariate_tables(fit: MultivariateFit) -> AnovaSummaries:
    names = column_names(fit._response) or [""] * len(fit._names)
    names = unique_names(name or str(number) for number, name in enumerate(names, 1))
    squares = [part._regression.sequential_squares() for part in fit._parts]
    tables = [summary_table(*each, fit.spec.design.intercept) for each in squares]
    summaries = AnovaSummaries.of({y: replace(t, style=anova_cells) for y, t in zip(names, tables)})
    summaries.note = fit._frame.omitted_note()
    return summaries


def _square_cells(squares: np.ndarray) -> list[list[str]]:
    """R rounds the sums of squares all together, and then formats each response's row."""
    values, width = squares.ravel().tolist(), squares.shape[1]
    if width > 1:
        values = zap_small(values, 7)
    return [format_numbers(values[start : start + width]) for start in range(0, len(values), width)]


class _ShownByTerm(Stratifiable, MultivariateFit):
    def _lines(self) -> list[str]:
        effects = self._sequential_effects(intercept=False)
        terms, df = list(effects), [len(each) for each in effects.values()]
        columns, notes = [column_norms(each) ** 2 for each in effects.values()], []
        if self.df_residual:
            terms, df = [*terms, "Residuals"], [*df, self.df_residual]
            columns.append(self.deviance.to_numpy())
            notes = [f"Residual standard errors: {' '.join(map(format_number, self._sigma()))}"]
        numbers = range(1, len(self._names) + 1)
        rows = column_names(self._response) or [f"resp {number}" for number in numbers]
        cells = [*_square_cells(np.array(columns).T), list(map(str, df))] if terms else []
        return [
            "Call:",
            f"   {self.call}",
            "",
            "Terms:",
            *matrix_lines([*rows, "Deg. of Freedom"], dict(zip(unique_names(terms), zip(*cells)))),
            "",
            *notes,
            *balance_lines(self._first._solution(), bool(self.spec.design.terms)),
            *filter(None, [self._frame.omitted_note()]),
        ]

    def _tidy(self) -> pd.DataFrame:  # type: ignore[override]
        return self.summary()._tidy()


class MultipleAnovaFit(_ShownByTerm, kind="maov"):
    """A fit from `aov` with several responses."""

    _kind_for_one = "aov"

    def summary(self) -> AnovaSummaries:  # type: ignore[override]
        """The analysis of variance of each response.

        >>> list(aov("cbind(mpg, qsec) ~ wt", data("mtcars")).summary())
        ['Response mpg', 'Response qsec']
        """
        return _univariate_tables(self)


@dataclass(repr=False, eq=False, kw_only=True)
class ManovaSummary(Table):
    """The tests. `SS` has each term's sums of squares and products, and those of the residuals."""

    SS: dict[str, pd.DataFrame]
    Eigenvalues: pd.DataFrame

    @property
    def stats(self) -> pd.DataFrame:
        return self.to_frame()

    def _tidy(self) -> pd.DataFrame:
        return super()._tidy().rename(columns=_TIDY_NAMES)


class ManovaFit(_ShownByTerm, kind="manova"):
    """A fit from `manova`. `summary()` has the tests."""

    _kind_for_one = ""  # there is none

    def summary(  # type: ignore[override]
        self, test: str = "Pillai", intercept: bool = False, tol: float = TOLERANCE
    ) -> ManovaSummary:
        """Test each term on all the responses, after the terms before it.

        `test` is "Pillai", "Wilks", "Hotelling-Lawley" or "Roy". A response is refused as redundant
        if the others leave under `tol` of its residual sum of squares.

        >>> fit = manova("cbind(Sepal.Length, Petal.Length) ~ Species", data("iris"))
        >>> fit.summary("Wilks")["Wilks"].round(4).to_dict()
        {'Species': 0.0399, 'Residuals': nan}
        """
        if not (isinstance(tol, Real) and 0 <= float(tol) < 1):
            raise RpylmError(f"tol must be a small number, such as 1e-7; got {tol!r}.")
        effects = self._sequential_effects(switch("intercept", intercept))
        error, names = self._error_products(tol), self._names
        table = self._sequential_table(test, effects, error)
        eigenvalues = np.zeros((len(effects), len(names)))
        for row, roots in zip(eigenvalues, map(error.roots, effects.values())):
            row[: len(roots)] = roots
        products = {
            term: labelled(each.T @ each, name_index(names), names)
            for term, each in (effects | {"Residuals": self._left_over}).items()
        }
        by_term = pd.DataFrame(eigenvalues, name_index(list(effects)))
        return ManovaSummary(table.rows, table.numbers, SS=products, Eigenvalues=by_term)


@refuses_unknown_names
def manova(
    formula: str | Formula | LinearFit | MultivariateFit,
    data: Data | None = None,
    *,
    subset: PerRow | None = None,
    weights: PerRow | None = None,
    na_action: str | None = None,
    contrasts: Mapping[str, object] | None = None,
    offset: PerRow | None = None,
    env: Env | None = None,
) -> ManovaFit:
    """Multivariate analysis of variance, of the responses in `cbind(...)` or in a matrix.

    The arguments are `lm`'s. `summary(fit, test=)` tests each term on all the responses together,
    and `summary_aov(fit)` on each alone.

    >>> fit = manova("cbind(Sepal.Length, Petal.Length) ~ Species", data("iris"))
    >>> summary(fit)["Pillai"].round(4).to_dict()
    {'Species': 0.9885, 'Residuals': nan}
    """
    arguments = dict(locals())
    if isinstance(formula, LinearFit | MultivariateFit):
        fit = aov(**arguments)
        return ManovaFit(fit._frame, Call("manova", fit.call.arguments), fit._options)
    if has_strata(as_formula(formula)):
        raise RpylmError("manova() has no Error() strata. Use aov() on one response at a time.")
    return ManovaFit._from_call(manova, arguments)


def summary_aov(fit: Model) -> AnovaSummaries | Table:
    """The analysis of variance of each response of a fit from `manova`, `aov` or `lm`.

    >>> fit = manova("cbind(Sepal.Length, Petal.Length) ~ Species", data("iris"))
    >>> summary_aov(fit)["Sepal.Length"]["F value"].round(1).to_dict()
    {'Species': 119.3, 'Residuals': nan}
    """
    if isinstance(fit, MultivariateFit):
        return _univariate_tables(fit)
    source = "a fit from manova(), lm(), or aov() without Error()"
    return aov(require(LinearFit, fit, "summary_aov", source)).summary()
