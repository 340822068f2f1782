"""Spots data that was read or typed wrongly, and says how to put it right."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.language import syntax
from rpylm.formula.values import Factor, Matrix, Variable, any_entry

_CURRENCY = r"[A-Z]{0,3}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|kr\.?|zł|Rs\.?"
_NUMBER = re.compile(
    rf"\s*['(<>]?[-+−]?\s*(?:{_CURRENCY})?\s*[-+−]?(?:\d+(?:[.,'’\s]\d+)*[.,]?|[.,]\d+)"
    rf"(?:[eE][-+]?\d+)?\s*(?:%|{_CURRENCY})?[-)]?\s*"
)
_WITH_UNIT = re.compile(r"\s*-?\d[\d.,]* ?[^\d\s-][^\d]{0,11}[23]?$")
_GAP = re.compile(r"\s*(?:[-?.*–—]*|n/?a|n\.a\.|nan|null|none|missing|#[\w/!?]+)\s*", re.IGNORECASE)
_INVISIBLE = re.compile("[\0\u00ad\u200b-\u200f\ufeff]")
_FEW_CODES = 12
_SAMPLED_LEVELS = 500


def _are_dates(levels: Sequence[str]) -> bool:
    """pandas would also read "May", "T1" and "2.500" as dates, which nobody means."""
    shown = [level for level in levels[:20] if not _GAP.fullmatch(level)]
    dated = [s for s in shown if sum(map(str.isdigit, s)) >= 4 and len(re.split(r"\W", s)) > 1]
    dated = [level for level in dated if not re.fullmatch(r"-?\d*[.,]\d*", level)]
    if not dated:
        return False
    years = pd.to_datetime(dated, errors="coerce", format="mixed", utc=True).year
    return bool((years > 1600).sum() >= 0.9 * len(shown))


def _check_numbers_as_text(label: str, text: Factor) -> None:
    levels = text.levels[:_SAMPLED_LEVELS]
    numbers = [level for level in levels if _NUMBER.fullmatch(level)]
    if not numbers or _are_dates(levels):
        return
    gaps = [level for level in levels if _GAP.fullmatch(level)]
    words = [level for level in levels if level not in numbers and level not in gaps]
    few = len(numbers) <= min(_FEW_CODES, max(3, len(text) // 2))
    codes = few and all(level.strip().isdigit() for level in numbers)
    if len(numbers) <= len(words) or (codes and not gaps):
        return
    shown = sorted(numbers, key=lambda level: level.replace(".", "", 1).isdigit())
    raise RpylmError(
        f"{label} holds numbers as text, such as {examples([*(gaps + words)[:2], *shown[:3]], 5)}. "
        "Convert it with pd.to_numeric, after removing any signs or separators "
        "(errors='coerce' makes stray marks missing; pd.read_csv has na_values=, decimal= and "
        f"thousands=). If categories are meant, write factor({label})."
    )


def check_text(label: str, text: Factor) -> None:
    """Checks on text that is about to become a factor without the user having asked."""
    _check_numbers_as_text(label, text)
    levels = text.levels[:_SAMPLED_LEVELS]
    if 2 * len(text.levels) > np.count_nonzero(text.codes >= 0) and _are_dates(levels):
        raise RpylmError(
            f"{label} holds dates as text, such as {examples(levels[:2])}, so each would get its "
            "own coefficient. For one slope, convert it with pd.to_datetime, giving its format=. "
            f"If categories are meant, write factor({label})."
        )
    if len(levels) > _FEW_CODES:
        with_unit = list(filter(_WITH_UNIT.match, levels))
        if 2 * len(with_unit) > len(levels):
            warn(
                f"{label} looks like numbers with a unit, such as {examples(with_unit[:2])}, so "
                "each gets its own coefficient. Strip the unit and use pd.to_numeric, "
                f"or write factor({label})."
            )


@lru_cache(maxsize=1024)
def _as_it_looks(level: str) -> str:
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFKC", level))
    return " ".join(visible.casefold().split()).removesuffix(".")


def check_lookalike_levels(label: str, levels: Sequence[str]) -> None:
    first_spelling: dict[str, str] = {}
    for level in levels:
        first = first_spelling.setdefault(_as_it_looks(level), level)
        if first != level:
            warn(
                f"{label} has the levels {first!r} and {level!r}, which differ only by case, "
                "spaces or the like. If they are one level, tidy the column, "
                "as with .str.strip().str.lower()."
            )
            return


def check_row_number(column: str, values: object) -> None:
    """For a column that `.` brought in."""
    if not re.fullmatch(r"Unnamed: \d+(\.\d+)?|X|index|level_0|\.\.\.1|rownames|", column):
        return
    counts_up = (
        isinstance(values, np.ndarray) and (np.diff(values) >= 1).all() and not (values % 1).any()
    )
    if counts_up or column.startswith("Unnamed"):
        warn(
            f"The '.' takes in the column {column!r}, which looks like saved row numbers or names. "
            f"Read the file with index_col=0, or subtract it: - {syntax.name(column).text}."
        )


def check_header(columns: Collection[str]) -> None:
    """Raise if the column names show that the file was read wrongly."""
    for column in columns if len(columns) == 1 else [c for c in columns if c.count(";") > 1]:
        mark = re.search(r"[;\t|,]", column)
        if mark or len(column.split()) > 2:
            separator = repr(mark[0]) if mark else r"r'\s+'"
            raise RpylmError(
                f"The data has a column named {column[:60]!r}, so the file was probably read with "
                f"the wrong separator. Try pd.read_csv(..., sep={separator}), or, if that is "
                "a title, skiprows=1."
            )
    unnamed = [column for column in columns if column.startswith("Unnamed: ")]
    if len(columns) > 1 and len(unnamed) >= len(columns) - 1 and unnamed != ["Unnamed: 0"]:
        raise RpylmError(
            f"The columns are named {examples(columns)}, so a title row was probably read as the "
            "header. Read the file with pd.read_csv(..., skiprows=1), or as many rows as it takes."
        )


def _squeezed(name: str) -> str:
    return re.sub(r"[\s._\ufeff]", "", name).casefold()


def unknown_name(name: str, columns: Collection[str] | None, where: str = "data") -> RpylmError:
    if columns is None:
        return RpylmError(f"No variable named {name!r} was found. Is data= missing?")
    problem = f"{where} has no column named {name!r}"
    if twins := [column for column in columns if _squeezed(column) == _squeezed(name)]:
        return RpylmError(
            f"{problem}, but has {twins[0]!r}, which differs only by case, spaces or dots. "
            f"Write {syntax.name(twins[0]).text} in the formula, or rename the column."
        )
    check_header(columns)
    holders = [column for column in columns if name in re.split(r"[^\w.]", column)]
    if close := holders or difflib.get_close_matches(name, list(columns), 1):
        written = syntax.name(close[0]).text
        advice = "" if written == close[0] else f" In a formula, write it as {written}."
        return RpylmError(f"{problem}. Did you mean {close[0]!r}?{advice}")
    advice = ""
    if sum(bool(_NUMBER.fullmatch(column)) for column in columns) * 2 > len(columns):
        advice = " If the file has no header row, read it with header=None and names=."
    elif len(columns) == 1:
        advice = " If that is a title or a whole header, check skiprows= and sep= in pd.read_csv."
    return RpylmError(f"{problem}. Its columns are {examples(columns, 12)}.{advice}")


def check_rows_lost(missing: Mapping[str, np.ndarray], in_use: set[str]) -> None:
    """As in R, a variable that is only subtracted still costs the rows where it is missing."""
    if np.any(list(missing.values()), axis=0).all():
        worst = sorted(missing, key=lambda label: -missing[label].sum())[:4]
        counts = ", ".join(f"{label} in {missing[label].sum()}" for label in worst)
        raise RpylmError(
            f"No rows are left to fit: every row has a missing value ({counts}). Leave the "
            "emptiest out of the formula, or if it has a '.', out of the data with "
            "data.drop(columns=[...])."
        )
    if in_use.issuperset(missing):
        return
    lost_anyway = np.any([gaps for k, gaps in missing.items() if k in in_use], axis=0)
    idle = {label: gaps & ~lost_anyway for label, gaps in missing.items() if label not in in_use}
    if costly := [label for label, gaps in idle.items() if gaps.any()]:
        warn(
            f"{np.any(list(idle.values()), axis=0).sum()} rows were dropped, as R drops them, only "
            f"for missing values in {', '.join(costly)}, which the model doesn't use. To keep "
            "them, don't subtract it but leave it out, as with data.drop(columns=[...])."
        )


def unfit_matrix(label: str, value: Variable) -> RpylmError:
    """For predictors given as a matrix, from which no rows are dropped."""
    where = ""
    if isinstance(value, Matrix) and label == "x":
        is_bad = any_entry(lambda numbers: ~np.isfinite(numbers), value.values, axis=0)
        where = " in " + examples(name for name, bad in zip(value.suffixes, is_bad) if bad)
    return RpylmError(
        f"{label.strip('()')} has missing or infinite values{where}. "
        "Drop those rows (dropna() drops the missing ones), or fill the values in."
    )
