"""R's format for tables of estimates, test statistics and p-values."""

import math
from collections.abc import Collection, Mapping, Sequence

from rpylm.printing.layout import aligned, matrix_lines
from rpylm.printing.numbers import Number, format_numbers, format_p_values, round_all, zap_small

Columns = Mapping[str, Sequence[Number]]
LEGEND = "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
_P_VALUES = ("Pr(", "P(", "p-value")
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def stars(p_value: Number) -> str:
    if p_value is not None:
        for limit, mark in _STARS:
            if p_value <= limit:
                return mark
    return ""


def _estimate_cells(columns: Columns, digits: int) -> dict[str, list[str]]:
    """Estimates and their errors share the decimals that the smallest of them needs."""
    values = [value for column in columns.values() for value in column]
    smallest = min((abs(v) for v in values if v and math.isfinite(v)), default=1.0)
    decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    cells = format_numbers(round_all(values, decimals), digits)
    height = len(cells) // len(columns)
    return {name: cells[i * height : (i + 1) * height] for i, name in enumerate(columns)}


def statistic_cells(
    columns: Columns,
    digits: int,
    missing: str,
    estimates: Collection[str] = (),
    tests: Collection[str] = (),
    zapped: Collection[str] = (),
) -> dict[str, list[str]]:
    """Each column as text. A last column of p-values gains a nameless one of stars."""
    test_digits = max(1, min(5, digits - 1))
    columns = {k: zap_small(v, digits) if k in zapped else v for k, v in columns.items()}
    shared = _estimate_cells({k: columns[k] for k in estimates}, digits) if estimates else {}
    cells, marks = {}, []
    for name, values in columns.items():
        if name.startswith(_P_VALUES):
            p_values = [math.nan if p is None else p for p in values]
            texts = format_p_values(p_values, test_digits)
            cells[name] = ["NaN" if text == "NA" else text for text in texts]
            marks = aligned([stars(p) for p in values], left=True)
        elif name in tests:
            cells[name] = format_numbers(round_all(values, test_digits), digits)
        else:
            cells[name] = shared.get(name) or format_numbers(values, digits)
    for name, values in columns.items():
        if None in values:
            cells[name] = [missing if v is None else text for v, text in zip(values, cells[name])]
    return cells | {"": marks} if any(marks) else cells


def starred_lines(rows: Sequence[str], cells: Mapping[str, Sequence[str]]) -> list[str]:
    return matrix_lines(rows, cells) + (["---", LEGEND] if "" in cells else [])


def coefficient_cells(columns: Columns, digits: int = 4) -> dict[str, list[str]]:
    names = list(columns)
    return statistic_cells(columns, digits, "NA", estimates=names[:2], tests=names[2:3])


def anova_cells(columns: Columns, digits: int = 5) -> dict[str, list[str]]:
    """The column names say which hold test statistics; the others lose their negligible digits."""
    tests = [name for name in columns if name[1:] == " value" or name in ("F", "Cp", "Chisq")]
    zapped = [name for name in columns if name not in tests and not name.startswith(_P_VALUES)]
    return statistic_cells(columns, digits, "", tests=tests, zapped=zapped)


def plain_cells(columns: Columns, digits: int = 7) -> dict[str, list[str]]:
    return {name: format_numbers(values, digits) for name, values in columns.items()}
