"""Markdown, LaTeX and HTML versions of a table, in which every name stays text."""

import html
import re
from collections.abc import Callable, Mapping, Sequence

_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after a row's \\ these would be its options
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\textasciitilde{}", "`": r"\`{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
)


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_|\[\]$~])", r"\\\1", html.escape(text, quote=False))


def _latex_text(text: str) -> str:
    return text.translate(_LATEX)


class Report:
    """Gives a result with `report_cells` its three export methods."""

    def report_cells(self) -> tuple[Sequence[str], Mapping[str, Sequence[str]], Sequence[str]]:
        """Row labels, formatted columns, and notes to go below."""
        raise NotImplementedError

    def _export(self, style: str, escape: Callable[[str], str], note: str) -> str:
        from tabulate import tabulate  # slow to import, and seldom needed

        def clean(text: str) -> str:
            return escape(" ".join(text.split()))

        rows, columns, notes = self.report_cells()
        table = tabulate(
            [list(map(clean, line)) for line in zip(rows, *columns.values())],
            headers=["", *map(clean, columns)],
            tablefmt=style,
            disable_numparse=True,
            colalign=["left", *("right" if name else "left" for name in columns)] if rows else None,
        )
        return "\n\n".join([table, *(note.format(clean(text)) for text in notes)])

    def to_markdown(self) -> str:
        """The table as Markdown.

        >>> print(anova(lm("dist ~ speed", data("cars"))).to_markdown())
        |           |   Df |   Sum Sq |   Mean Sq |   F value |   Pr(&gt;F) |        |
        ...
        """
        return self._export("pipe", _markdown_text, "{}")

    def to_latex(self) -> str:
        r"""The table as a LaTeX `tabular`.

        >>> print(anova(lm("dist ~ speed", data("cars"))).to_latex())
        \begin{tabular}{lrrrrrl}
        ...
        """
        return self._export("latex_raw", _latex_text, "{}")

    def to_html(self) -> str:
        """The table as HTML.

        >>> anova(lm("dist ~ speed", data("cars"))).to_html()[:7]
        '<table>'
        """
        return self._export("unsafehtml", html.escape, "<p>{}</p>")
