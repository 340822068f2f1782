"""How R lays out vectors, matrices and calls in 80 columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rpylm.printing.numbers import format_numbers, nan_as_na

WIDTH = 80
_MAX_PRINT = 99_999  # cells
_CODE_CUTOFF = 60
_CODE_PIECES = re.compile(
    r"""("(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|[()]|, | [-+*~&|] | [<>=!]= | [<>] )"""
)


def text_width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = [c for c in text if not unicodedata.combining(c)]
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def aligned(texts: Sequence[str], left: bool = False, gap: int = 0) -> list[str]:
    """Pad texts to one width on screen, with `gap` spaces before each."""
    if "".join(texts).isascii():
        width = max(map(len, texts), default=0)
        if left:
            return [" " * gap + text.ljust(width) for text in texts]
        return [text.rjust(width + gap) for text in texts]
    widths = list(map(text_width, texts))
    widest = max(widths)
    pads = [" " * (widest - width) for width in widths]
    return [" " * gap + (text + pad if left else pad + text) for text, pad in zip(texts, pads)]


def vector_lines(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> list[str]:
    """Names above values, in as many pairs of lines as it takes."""
    padded = [text + " " * gap for text in aligned([*names, *cells])]
    per_line = max(1, WIDTH // text_width(padded[0]))
    rows = padded[: len(names)], padded[len(names) :]
    starts = range(0, len(names), per_line)
    return ["".join(row[start : start + per_line]) for start in starts for row in rows]


def plain_vector_lines(values: Iterable[float]) -> list[str]:
    """Numbers without names. Each line starts with its first position, counted from 1."""
    numbers = nan_as_na(values)
    shown, cells = len(numbers[:_MAX_PRINT]), format_numbers(numbers[:_MAX_PRINT])
    margin = len(f"[{shown}]")
    per_line = max(1, (WIDTH - margin) // (len(cells[0]) + 1)) if cells else 1
    lines = [
        " ".join([f"[{start + 1}]".rjust(margin), *cells[start : start + per_line]])
        for start in range(0, shown, per_line)
    ]
    if omitted := len(numbers) - shown:
        lines.append(f" [ omitted {omitted} entries ]")
    return lines


def matrix_lines(
    rows: Sequence[str], columns: Mapping[str, Sequence[str]], gap: int = 1, left: bool = False
) -> list[str]:
    padded = [aligned([name, *cells], left, gap) for name, cells in columns.items()]
    return panel_lines(aligned(["", *rows], left=True), padded)


def panel_lines(labels: list[str], columns: Iterable[list[str]]) -> list[str]:
    """Padded columns, continued in further panels when they pass the right margin."""
    panels, used = [[labels]], len(labels[0])
    for column in columns:
        width = text_width(column[0])
        if used + width >= WIDTH and len(panels[-1]) > 1:
            panels.append([labels])
            used = len(labels[0])
        panels[-1].append(column)
        used += width
    return ["".join(line) for panel in panels for line in zip(*panel)]


def rows_to_print(rows: int, columns: int) -> tuple[int, list[str]]:
    """How many rows of a table R would print, and its closing line if that isn't all of them."""
    shown = min(rows, _MAX_PRINT // max(columns, 1))
    if shown == rows:
        return shown, []
    omitted = "1 row" if rows - shown == 1 else f"{rows - shown} rows"
    return shown, [f" [ reached 'max' / getOption(\"max.print\") -- omitted {omitted} ]"]


def unique_names(names: Iterable[str]) -> list[str]:
    """R's `make.unique`: repeats of a name gain .1, .2 and so on."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        candidate = name
        while seen[candidate]:
            candidate = f"{name}.{seen[name]}"
            seen[name] += 1
        seen[candidate] += 1
        unique.append(candidate)
    return unique


def wrap_code(code: str) -> str:
    """Break a call or formula where R does: at the first comma or operator past column 60."""
    if len(code) <= _CODE_CUTOFF:
        return code
    lines = [""]
    indents: list[set[str]] = [set()]  # for each open bracket, where lines have broken inside it
    for piece in _CODE_PIECES.split(code):
        lines[-1] += piece
        if piece == "(":
            indents.append(set())
        elif piece == ")" and len(indents) > 1:
            indents.pop()
        elif piece == ", " or (piece[:1] == " " == piece[-1:] and _CODE_PIECES.fullmatch(piece)):
            if piece != " * ":  # which alone continues an operand
                indents[-1].discard("operand")
            if len(lines[-1].encode()) > _CODE_CUTOFF:
                indents[-1].add("arguments" if piece == ", " else "operand")
                lines.append("    " * sum(map(len, indents)))
    return "\n".join(lines)


def call_text(function: str, arguments: Mapping[str, str]) -> str:
    return wrap_code(f"{function}({', '.join(f'{k} = {v}' for k, v in arguments.items())})")
