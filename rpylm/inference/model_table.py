"""Several fits side by side, as a paper shows them."""

import math
from collections.abc import Mapping, Sequence

from rpylm.errors import RpylmError
from rpylm.formula.scope import Caller
from rpylm.models.fit import Fit, require_fit
from rpylm.models.linear import LinearFit
from rpylm.models.summaries import LinearSummary, coefficient_tests
from rpylm.models.verbs import AIC, BIC
from rpylm.printing.layout import matrix_lines, unique_names
from rpylm.printing.numbers import format_number
from rpylm.printing.reports import Report
from rpylm.printing.result import Result
from rpylm.printing.statistics import stars

_NOTE = "Standard errors in parentheses. *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1"
_STATISTICS = (
    "Observations",
    "R-squared",
    "Adj. R-squared",
    "Residual SE",
    "Deviance",
    "AIC",
    "BIC",
)


class ModelTable(Result, Report):
    def __init__(self, rows: list[str], columns: dict[str, list[str]]) -> None:
        self._rows, self._columns = rows, columns

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        return self._rows, self._columns, [_NOTE]

    def lines(self) -> list[str]:
        return [*matrix_lines(self._rows, self._columns, gap=2), "---", _NOTE]


def _statistics(fit: Fit) -> dict[str, str]:
    values = {"Deviance": f"{fit.deviance:.1f}"}
    if isinstance(fit, LinearFit):
        about = LinearSummary(fit)
        values = {
            "R-squared": f"{about.r_squared:.3f}",
            "Adj. R-squared": f"{about.adj_r_squared:.3f}",
        }
        values["Residual SE"] = format_number(about.sigma, 4)
    criteria = {
        name: f"{value:.1f}"
        for name, value in (("AIC", AIC(fit)), ("BIC", BIC(fit)))
        if math.isfinite(value)
    }
    return values | criteria | {"Observations": str(fit.nobs)}


def _number(value: float, digits: int) -> str:
    """Fixed decimals, unless they would leave fewer than two significant digits."""
    return (
        f"{value:.{digits}f}" if abs(value) >= 10 ** (1 - digits) or not value else f"{value:#.2g}"
    )


def _row_keys(fit: Fit) -> list[str]:
    """Names alone won't do: `gb` may be both a variable and level b of `g`."""
    terms = ["", *fit.frame.formula.term_labels]
    owners = fit.design.assign.tolist()
    return unique_names(f"{terms[owner]}/{name}" for owner, name in zip(owners, fit.design.names))


def _coefficient_cells(fit: Fit, digits: int) -> dict[str, list[str]]:
    """Two cells for each coefficient. Padding lines the decimal points up in plain text."""
    estimates, errors, _, p_values = coefficient_tests(
        fit.estimates, fit.standard_errors, fit.test_df
    ).values()
    cells = {}
    for key, estimate, error, p in zip(_row_keys(fit), estimates, errors, p_values):
        if math.isnan(estimate):
            cells[key] = ["NA   ", ""]
        else:
            cells[key] = [
                f"{_number(estimate, digits)}{stars(p):<3}",
                f"({_number(error, digits)})  ",
            ]
    return cells


def model_table(*fits: Fit, names: Sequence[str] | None = None, digits: int = 3) -> ModelTable:
    """Coefficients with errors and stars, and fit statistics, for each fit in a column.

    The result prints as text, and has `to_markdown`, `to_latex` and `to_html`.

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
    labels: dict[str, str] = {}
    for fit in fits:
        labels.update(zip(_row_keys(require_fit(fit, "model_table")), fit.design.names))
    statistics = list(map(_statistics, fits))
    shown = [name for name in _STATISTICS if any(name in own for own in statistics)]
    columns = {}
    for name, fit, own in zip(names, fits, statistics):
        cells = _coefficient_cells(fit, int(digits))
        columns[name] = [cell for key in labels for cell in cells.get(key, ["", ""])]
        columns[name] += [own.get(statistic, "") + "   " for statistic in shown]
    return ModelTable([row for label in labels.values() for row in (label, "")] + shown, columns)
