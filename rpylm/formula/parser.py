"""Reads expressions in R's spelling and in Python's, with R's precedence."""

import re
from functools import lru_cache

from rpylm.errors import RpylmError
from rpylm.formula import syntax
from rpylm.formula.syntax import Node, build

MAX_NESTING = 50
MAX_CHARACTERS = 500_000

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<name>(?:[^\W\d]|\.)[\w.]*)
    | (?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | (?P<backticked>`(?:\\.|[^`\\])*`)
    | (?P<mark>%in%|%\*%|%/%|%%|\*\*|//|&&|\|\||::|[<>=!]=|\S)
    )""",
    re.VERBOSE,
)
_RESPELT = {"**": "^", "//": "%/%", "%": "%%", "@": "%*%"}
_PYTHON_OPERATORS = {"and": "&", "or": "|", "in": "%in%"}
_PYTHON_CONSTANTS = {"True": "TRUE", "False": "FALSE", "None": "NULL"}
_LEVELS = [
    "| ||",
    "& &&",
    "!",
    "< > <= >= == !=",
    "+ -",
    "* /",
    "%% %/% %in% %*%",
    ":",
    "sign",
    "^",
]
PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_BINARY = {op: level for op, level in PRECEDENCE.items() if op not in ("!", "sign")}


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), token[1:-1])


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise RpylmError(f"A formula may have at most {MAX_CHARACTERS:,} characters.")
        self.text, self.depth, self.position = text, 0, 0
        self.tokens = [
            (kind, _RESPELT.get(match[kind], match[kind]), match.start(kind))
            for match in _TOKEN.finditer(text.rstrip())
            if (kind := match.lastgroup)
        ] + [("end", "", len(text.rstrip()))] * 2

    def error(self, problem: str) -> RpylmError:
        offset = self.tokens[self.position][2]
        start = max(0, offset - 60)
        excerpt = re.sub(r"\s", " ", self.text[start : offset + 30])
        return RpylmError(f"{problem}\n    {excerpt}\n    {' ' * (offset - start)}^")

    def unexpected(self, wanted: str) -> RpylmError:
        kind, word, _ = self.tokens[self.position]
        found = (
            "the end" if kind == "end" else "an unclosed quote" if word in "`'\"" else repr(word)
        )
        hint = " Put a name with spaces or symbols in `backticks`." * (kind != "end")
        return self.error(f"Syntax error: expected {wanted}, found {found}.{hint}")

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead][1]

    def accept(self, mark: str) -> bool:
        found = self.peek() == mark
        self.position += found
        return found

    def expect(self, mark: str, wanted: str = "") -> None:
        if not self.accept(mark):
            raise self.unexpected(wanted or repr(mark))

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"The formula is nested more than {MAX_NESTING} deep. Simplify it.")

    def operator(self) -> str:
        return _PYTHON_OPERATORS.get(self.peek(), self.peek())

    def expression(self, lowest: int = 1) -> Node:
        outer = self.depth
        self.deepen()
        left = self.prefixed()
        while (level := _BINARY.get(self.operator(), 0)) >= lowest:
            operators, operands = [], [left]
            while _BINARY.get(self.operator()) == level:
                operators.append(self.operator())
                self.position += 1
                # Powers alone group to the right.
                operands.append(self.expression(level + (operators[-1] != "^")))
            left = build("chain", tuple(operators), operands)
            self.deepen()
        self.depth = outer
        return left

    def prefixed(self) -> Node:
        mark = self.peek()
        if mark in ("-", "+", "!") or (mark == "~" and self.depth > 1):
            self.position += 1
            operand = self.expression(PRECEDENCE["!" if mark == "!" else "sign"])
            return build("unary", mark.replace("~", "!"), [operand])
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
            return syntax.constant(float(word.rstrip("L")))
        if kind == "string":
            return syntax.constant(_unquote(word))
        if kind == "backticked":
            return syntax.name(_unquote(word))
        if kind == "name":
            if self.accept("::"):  # splines::ns is ns
                return Node("name", f"{word}::{self.peek()}", self.word())
            if (reserved := _PYTHON_CONSTANTS.get(word, word)) in syntax.RESERVED:
                return Node("constant", reserved, syntax.RESERVED[reserved])
            return syntax.DOT if word == "." else syntax.name(word)
        items = []
        closer = {"(": ")", "[": "]", "{": "}"}[word]
        while not self.accept(closer):
            if word == "{":
                items.append(self.expression(PRECEDENCE["sign"]))
                self.expect(":")
            items.append(self.expression())
            if self.peek() != closer:
                self.expect(",", repr(closer))
        is_group = word == "(" and len(items) == 1
        return build("group" if is_group else "dict" if word == "{" else "list", None, items)

    def call(self, function: Node) -> Node:
        keywords, arguments = [], []
        while not self.accept(")"):
            keywords.append(self.word() if self.peek(1) == "=" else None)
            self.position += keywords[-1] is not None
            arguments.append(self.expression())
            if self.peek() != ")":
                self.expect(",", "')'")
        if function.text == "Q" and [type(a.value) for a in arguments] == [str]:
            return syntax.name(arguments[0].value)
        return build("call", tuple(keywords), [function, *arguments])

    def subscripts(self) -> list[Node]:
        items = []
        while True:
            if self.peek() in (",", "]"):
                items.append(syntax.BLANK)
            else:
                items.append(Node("slice", ":") if self.accept(":") else self.expression())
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
