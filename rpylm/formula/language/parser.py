"""Reads expressions in R's spelling and in Python's, each with its own precedence."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rpylm.errors import RpylmError
from rpylm.formula.language import syntax
from rpylm.formula.language.syntax import PRECEDENCE, Node, build

MAX_NESTING = 50
MAX_CHARACTERS = 500_000

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>0[xX][0-9a-fA-F]+L?|(?:DIGITS\.?(?:DIGITS)?|\.DIGITS)(?:[eE][-+]?DIGITS)?L?)
    | (?P<string>r?"(?:\\.|[^"\\])*"|r?'(?:\\.|[^'\\])*')
    | (?P<name>(?:[^\W\d]|\.)[\w.]*)
    | (?P<backticked>`(?:\\.|[^`\\])*`)
    | (?P<mark>%in%|%\*%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|\S)
    )""".replace("DIGITS", "[0-9]++(?:_[0-9]++)*+"),
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"""\\(?:[0-7]{1,3}|x(?P<x>[0-9a-fA-F]{1,2})|[uU]\{(?P<braced>[0-9a-fA-F]{1,5})\}
    |u(?P<u>[0-9a-fA-F]{1,4})|U(?P<U>[0-9a-fA-F]{1,8})|N\{[\w -]+\}|[abfnrtv\\'"`])""",
    re.VERBOSE | re.ASCII,
)
_PYTHON_CONSTANTS = {"True": "TRUE", "False": "FALSE", "None": "NULL"}
_PREFIXES = {"not": "not", "!": "!", "-": "sign", "+": "sign", "~": "sign"}  # and their precedence
_BINARY = {mark: level for mark, level in PRECEDENCE.items() if mark not in _PREFIXES.values()}
_LARGEST_EXACT_FLOAT = 2**53


def _unescaped(match: re.Match[str]) -> str:
    if match.lastgroup:
        return chr(int(match[match.lastgroup], 16))
    if match[0][1] in "01234567":
        return chr(int(match[0][1:], 8))
    return "`" if match[0] == "\\`" else match[0].encode().decode("unicode_escape")


def _unquote(token: str) -> str:
    """As in Python, a backslash that starts no escape stays, and a raw string keeps them all."""
    if token.startswith("r"):
        return token[2:-1]
    try:
        return _ESCAPE.sub(_unescaped, token[1:-1])
    except (ValueError, OverflowError):
        raise RpylmError(f"An escape in {token} names no character.") from None


def _number(word: str) -> float:
    """A float, unless that would round a whole number, such as a long ID."""
    digits = word.rstrip("L").replace("_", "")
    if digits[:2] in ("0x", "0X"):
        digits = str(int(digits, 16))
    is_long = digits.isdigit() and _LARGEST_EXACT_FLOAT <= float(digits) < float("inf")
    return int(digits) if is_long else float(digits)


def _chain(operators: list[str], operands: list[Node]) -> Node:
    """As in Python, `a < b < c` means `a < b & b < c`."""
    written = build("chain", tuple(operators), operands)
    if len(operators) == 1 or _BINARY[operators[0]] != _BINARY["<"]:
        return written
    links = [syntax.joined(mark, pair) for mark, pair in zip(operators, pairwise(operands))]
    return replace(syntax.joined("&", links), text=written.text)


class _Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or "end"
    word: str
    offset: int


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise RpylmError(f"A formula may have at most {MAX_CHARACTERS:,} characters.")
        self.text = text
        self.depth = self.position = 0
        self.in_slice = False  # where a colon parts a slice, and is no operator
        self.tokens = [
            _Token(kind, "^" if match[kind] == "**" else match[kind], match.start(kind))
            for match in _TOKEN.finditer(text.rstrip())
            if (kind := match.lastgroup)
        ] + [_Token("end", "", len(text.rstrip()))] * 2

    def error(self, problem: str) -> RpylmError:
        offset = self.tokens[self.position].offset
        start = max(0, offset - 60)
        excerpt = re.sub(r"\s", " ", self.text[start : offset + 30])
        return RpylmError(f"{problem}\n    {excerpt}\n    {' ' * (offset - start)}^")

    def unexpected(self, wanted: str) -> RpylmError:
        kind, word, _ = self.tokens[self.position]
        if kind == "end":
            return self.error(f"Syntax error: expected {wanted}, found the end.")
        found = "an unclosed quote" if word in "`'\"" else repr(word)
        hint = "Put a name with spaces or symbols in `backticks`."
        return self.error(f"Syntax error: expected {wanted}, found {found}. {hint}")

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead].word

    def accept(self, mark: str) -> bool:
        if self.peek() != mark:
            return False
        self.position += 1
        return True

    def expect(self, mark: str, wanted: str = "") -> None:
        if not self.accept(mark):
            raise self.unexpected(wanted or repr(mark))

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"The formula is nested more than {MAX_NESTING} deep. Simplify it.")

    def operator(self) -> str:
        if self.peek() == "not" and self.peek(1) == "in":
            return "not in"
        return "" if self.in_slice and self.peek() == ":" else self.peek()

    def enclosed(self, in_slice: bool = False) -> Node:
        """An expression directly inside brackets."""
        outer, self.in_slice = self.in_slice, in_slice
        node = self.expression()
        self.in_slice = outer
        return node

    def expression(self, lowest: int = 1) -> Node:
        outer = self.depth
        self.deepen()
        left = self.prefixed()
        while (level := _BINARY.get(self.operator(), 0)) >= lowest:
            operators, operands = [], [left]
            while _BINARY.get(self.operator()) == level:
                operators.append(self.operator())
                self.position += len(operators[-1].split())
                groups_right = operators[-1] == "^"
                operands.append(self.expression(level if groups_right else level + 1))
            left = _chain(operators, operands)
            self.deepen()
        self.depth = outer
        return left

    def at_prefix(self) -> bool:
        if self.peek() == "~":  # outermost, it parts the sides of a formula
            return self.depth > 1
        if self.peek() == "not":  # with nothing to negate, it names a column
            kind, word, _ = self.tokens[self.position + 1]
            return kind not in ("mark", "end") or word in ("(", "[", "-", "+", "!", "~")
        return self.peek() in _PREFIXES

    def prefixed(self) -> Node:
        if self.at_prefix():
            mark = self.peek()
            self.position += 1
            return build("unary", mark, [self.expression(PRECEDENCE[_PREFIXES[mark]])])
        node = self.atom()
        while True:
            if self.accept("("):
                node = self.call(node)
            elif self.accept("["):
                node = build("index", None, [node, *self.subscripts()])
            elif self.accept("$"):
                node = build("field", ("$", self.word()), [node])
            elif re.fullmatch(r"(\.[^\W\d]\w*)+", self.peek()):
                for attribute in self.word().split(".")[1:]:
                    node = build("field", (".", attribute), [node])
                    self.deepen()
            else:
                return node
            self.deepen()

    def word(self) -> str:
        kind, word, _ = self.tokens[self.position]
        if kind not in ("name", "backticked", "string"):
            raise self.unexpected("a name")
        self.position += 1
        return word if kind == "name" else _unquote(word)

    def atom(self) -> Node:
        kind, word, _ = self.tokens[self.position]
        if kind in ("mark", "end") and word not in ("(", "[", "{"):
            raise self.unexpected("a name, a number or '('")
        self.position += 1
        if kind == "number":
            return syntax.constant(_number(word))
        if kind == "string":
            return syntax.constant(_unquote(word))
        if kind == "backticked":
            return syntax.name(_unquote(word))
        if kind == "name":
            if self.operator() == self.peek(1) == ":":  # splines::ns is ns
                self.position += 2
                return Node("name", f"{word}::{self.peek()}", self.word())
            if (reserved := _PYTHON_CONSTANTS.get(word, word)) in syntax.RESERVED:
                return Node("constant", reserved, syntax.RESERVED[reserved])
            return syntax.DOT if word == "." else syntax.name(word)
        return self.collection(word)

    def collection(self, opener: str) -> Node:
        """Brackets that group, or Python's tuple, list or dict."""
        items, has_comma = [], False
        closer = {"(": ")", "[": "]", "{": "}"}[opener]
        while not self.accept(closer):
            if opener == "{":
                items.append(self.enclosed(in_slice=True))
                self.expect(":")
            items.append(self.enclosed())
            if self.peek() != closer:
                self.expect(",", repr(closer))
                has_comma = True
        if opener == "{":
            return build("dict", None, items)
        if opener == "(" and items and not has_comma:
            return build("group", None, items)
        return build("list", opener == "(", items)

    def call(self, function: Node) -> Node:
        keywords, arguments = [], []
        while not self.accept(")"):
            keywords.append(self.word() if self.peek(1) == "=" else None)
            if keywords[-1] is not None:
                self.expect("=")
            arguments.append(self.enclosed())
            if self.peek() != ")":
                self.expect(",", "')'")
        if function.text == "Q" and [type(a.value) for a in arguments] == [str]:
            return syntax.name(arguments[0].value)
        return build("call", tuple(keywords), [function, *arguments])

    def subscript(self, is_python: bool) -> Node:
        parts: list[Node] = []
        while not parts or (len(parts) < 3 and is_python and self.accept(":")):
            is_blank = self.peek() in (":", ",", "]")
            parts.append(syntax.BLANK if is_blank else self.enclosed(in_slice=is_python))
        return parts[0] if len(parts) == 1 else build("slice", None, parts)

    def subscripts(self) -> list[Node]:
        is_python = self.peek() != ","  # X[, 1:k + 1] can only be R, where : binds tightly
        items = []
        while True:
            items.append(self.subscript(is_python))
            if self.accept("]"):
                return items
            self.expect(",", "']'")


@lru_cache(maxsize=256)
def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    parser.depth = 1  # so that a leading ~ is Python's "not"
    node = parser.expression()
    parser.expect("", "an operator")
    return node


def parse_sides(text: str) -> tuple[Node | None, Node]:
    parser = _Parser(text)
    left = None if parser.peek() == "~" else parser.expression()
    parser.expect("~", "'~' (a formula reads response ~ predictors)")
    right = parser.expression()
    parser.expect("", "an operator such as '+'")
    return left, right
