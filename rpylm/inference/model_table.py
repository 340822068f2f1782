"""Several fits side by side, as a paper shows them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rpylm.arguments import one_of
from rpylm.core.estimates import coefficient_tests
from rpylm.core.model import Model
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.inference.covariances import Covariance, Errors, errors_under, given_errors
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.verbs import offering
from rpylm.printing.layout import matrix_lines, unique_names
from rpylm.printing.numbers import format_number
from rpylm.printing.reports import Report
from rpylm.printing.result import Result
from rpylm.printing.statistics import stars

_NOTE = "Standard errors in parentheses. *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1"
# By broom's names: the label, and the format.
_STATISTICS: dict[str, tuple[str, Callable[[float], str]]] = {
    "nobs": ("Observations", str),
    "r.squared": ("R-squared", "{:.3f}".format),
    "adj.r.squared": ("Adj. R-squared", "{:.3f}".format),
    "sigma": ("Residual SE", partial(format_number, digits=4)),
    "deviance": ("Deviance", "{:.1f}".format),
    "AIC": ("AIC", "{:.1f}".format),
    "BIC": ("BIC", "{:.1f}".format),
}


class ModelTable(Result, Report):
    def __init__(self, rows: list[str], columns: dict[str, list[str]]) -> None:
        self._rows, self._columns = rows, columns

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        return self._rows, self._columns, [_NOTE]

    def _lines(self) -> list[str]:
        return [*matrix_lines(self._rows, self._columns, gap=2), "---", _NOTE]


def _statistics(fit: LinearPredictor) -> dict[str, str]:
    values: dict[str, Any] = fit._statistics()
    if "sigma" in values:  # which says the same in the response's units
        values.pop("deviance", None)
    return {
        name: formatted(values[name])
        for name, (_, formatted) in _STATISTICS.items()
        if math.isfinite(values.get(name, math.nan))
    }


def _number(value: float, digits: int) -> str:
    """Fixed decimals, unless they would leave fewer than two significant digits."""
    is_small = 0 < abs(value) < 10 ** (1 - digits)
    return f"{value:#.2g}" if is_small else f"{value:.{digits}f}"


def _row_keys(fit: LinearPredictor) -> list[str]:
    """Names alone won't do: `gb` may be both a variable and level b of `g`."""
    terms = ["", *fit.spec.formula.term_labels]
    owners, names = fit.assign.tolist(), fit.estimates().names
    return unique_names(f"{terms[owner]}/{name}" for owner, name in zip(owners, names))


def _for_each_fit(argument: str, given: Any, count: int) -> Sequence[Any]:
    if given is None or callable(given):
        return [given] * count
    is_list = isinstance(given, list | tuple) and not any(map(np.isscalar, given))
    if is_list and len(given) == count:
        return given
    if count == 1:
        return [given]
    raise RpylmError(
        f"{argument} must be one function for all the fits, or a list with an entry for each of "
        f"the {count}. None keeps a fit's usual errors."
    )


def _errors(fit: LinearPredictor, se: Errors, vcov: Covariance) -> np.ndarray:
    if one_of(se=se, vcov=vcov) is None:
        return fit.estimates().errors
    return errors_under(fit, vcov) if se is None else given_errors(fit, se)


def _coefficient_cells(
    fit: LinearPredictor, errors: np.ndarray, digits: int
) -> dict[str, list[str]]:
    """Two cells for each coefficient. Padding lines the decimal points up in plain text."""
    own = fit.estimates()
    estimates, _, _, p_values = coefficient_tests(own.coefficients, errors, own.df).values()
    cells = {}
    for key, estimate, error, p in zip(_row_keys(fit), estimates, errors, p_values):
        if math.isnan(estimate):
            cells[key] = ["NA   ", ""]
        else:
            starred = f"{_number(estimate, digits)}{stars(p):<3}"
            cells[key] = [starred, f"({_number(error, digits)})  "]
    return cells


def model_table(
    *fits: Model,
    names: Sequence[str] | None = None,
    digits: int = 3,
    se: Errors | Sequence[Errors] = None,
    vcov: Covariance | Sequence[Covariance] = None,
) -> ModelTable:
    """Coefficients with errors and stars, and fit statistics, for each fit in a column.

    Other standard errors come from `se`, or from a covariance `vcov` as in `coeftest`, and the
    stars follow them. Each is one function for all the fits, or a list with an entry or None for
    each fit. Labelled errors are read by label.

    The result prints as text, and has `to_markdown`, `to_latex` and `to_html`. `names` head the
    columns, and `digits` is the number of decimals.

    >>> small, large = lm("mpg ~ wt", data("mtcars")), lm("mpg ~ wt + hp", data("mtcars"))
    >>> model_table(small, large)
                        small      large
    (Intercept)     37.285***  37.227***
                   (1.878)    (1.599)
    ...
    """
    caller = Caller()
    if names is None:
        names = [caller.name_of(fit) or f"({i})" for i, fit in enumerate(fits, 1)]
        names = names if len(set(names)) == len(names) else [f"({i + 1})" for i in range(len(fits))]
    names = [names] if isinstance(names, str) else list(map(str, names))
    if not fits or not len(fits) == len(names) == len(set(names)):
        raise RpylmError("model_table() needs at least one fit, and a different name for each.")
    if digits not in range(20):
        raise RpylmError(f"digits must be a number of decimals, such as 3; got {digits!r}.")
    models: list[Any] = [offering(fit, "estimates", "model_table") for fit in fits]
    labels: dict[str, str] = {}
    for fit in models:
        labels.update(zip(_row_keys(fit), fit.estimates().names))
    statistics = list(map(_statistics, models))
    shown = [name for name in _STATISTICS if any(name in own for own in statistics)]
    columns = {}
    errors = map(
        _errors, models, _for_each_fit("se", se, len(fits)), _for_each_fit("vcov", vcov, len(fits))
    )
    for name, fit, own, own_errors in zip(names, models, statistics, errors):
        cells = _coefficient_cells(fit, own_errors, int(digits))
        columns[name] = [cell for key in labels for cell in cells.get(key, ["", ""])]
        columns[name] += [own.get(statistic, "") + "   " for statistic in shown]
    rows = [row for label in labels.values() for row in (label, "")]
    return ModelTable(rows + [_STATISTICS[name][0] for name in shown], columns)
