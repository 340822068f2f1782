"""The tree of an expression. Each node carries text that parses back to the same meaning."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rpylm.printing.numbers import number_label

_PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
RESERVED = {"TRUE": True, "FALSE": False, "NULL": None, "NA": float("nan"), "Inf": float("inf")}
_KEYWORDS = {"if", "else", "repeat", "while", "function", "for", "next", "break", "in", "NaN"}
_KEYWORDS |= {"True", "False", "None", "not"}
_UNSPACED = ("/", "^", ":", "%%", "%/%")
# From the loosest to the tightest. Python's own operators sit among R's where Python puts them.
_LEVELS = [
    ("or",),
    ("and",),
    ("not",),
    ("|", "||"),
    ("&", "&&"),
    ("!",),
    ("<", ">", "<=", ">=", "==", "!=", "in", "not in"),
    ("+", "-"),
    ("*", "/", "//", "%", "@"),
    ("%%", "%/%", "%in%", "%*%"),
    (":",),
    ("sign",),
    ("^",),
]
PRECEDENCE = {mark: level for level, marks in enumerate(_LEVELS, 1) for mark in marks}


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """`kind` says what `value` and `children` hold.

    constant: the value.   name: the name.   dot, blank: nothing.
    group, dict: the items.   list: whether it is a tuple; the items.
    slice: nothing; its start, stop and step, each perhaps blank.
    unary: the operator; its operand.
    chain: operators of one precedence; their operands.   field: the name; its owner.
    call: each argument's keyword or None; the function, then the arguments.
    index: nothing; the owner, then the subscripts.
    """

    kind: str
    text: str
    value: Any = None
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> set[str]:
        return {node.value for node in self.walk() if node.kind == "name"}

    @property
    def key(self) -> str:
        """What a value is filed under: a name without its backticks, or else the text."""
        return self.value if self.kind == "name" else self.text

    def all_keys(self) -> set[str]:
        """Of all its parts. A name such as `d.x.abs` may also stand for `d.x` or `d`."""
        found = {node.key for node in self.walk()}
        for parts in (name.split(".") for name in self.names()):
            found.update(".".join(parts[:count]) for count in range(1, len(parts)))
        return found

    def calls(self, function: str) -> bool:
        return self.kind == "call" and self.children[0].text == function


DOT = Node("dot", ".")
BLANK = Node("blank", "")


def _quoted(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n")
    return mark + escaped + mark


def name(word: str) -> Node:
    plain = _PLAIN_NAME.fullmatch(word) and word not in _KEYWORDS and word not in RESERVED
    return Node("name", word if plain and word != "." else _quoted(word, "`"), word)


def constant(value: float | str) -> Node:
    if isinstance(value, str):
        return Node("constant", _quoted(value, '"'), value)
    text = number_label(float(value))
    if float(text) != value:  # R's 15 digits would read back as another number
        text = str(value)
    return Node("constant", text, value)


def build(kind: str, value: Any, children: Sequence[Node]) -> Node:
    """A node with children, spaced as R spaces it."""
    first, *rest = [child.text for child in children] or [""]
    match kind:
        case "chain":
            operators = (op if op in _UNSPACED else f" {op} " for op in value)
            text = first + "".join(op + operand for op, operand in zip(operators, rest))
        case "call":
            arguments = (f"{name(k).text} = {item}" if k else item for k, item in zip(value, rest))
            text = f"{first}({', '.join(arguments)})"
        case "unary":
            text = f"not {first}" if value == "not" else value + first
        case "field":
            mark, member = value
            text = first + mark + (name(member).text if mark == "$" else member)
        case "slice":
            text = ":".join([first, *rest])
        case "index":
            text = f"{first}[{', '.join(rest)}]"
        case "dict":
            pairs = zip(children[::2], children[1::2])
            text = "{" + ", ".join(f"{key.text}: {item.text}" for key, item in pairs) + "}"
        case "group":
            text = f"({first})"
        case "list" if value:
            text = f"({first},)" if len(children) == 1 else f"({', '.join([first, *rest])})"
        case _:
            text = f"[{', '.join([first, *rest])}]"
    return Node(kind, text, value, tuple(children))


def call(function: str, *arguments: Node) -> Node:
    return build("call", (None,) * len(arguments), [name(function), *arguments])


def joined(operator: str, operands: Sequence[Node]) -> Node:
    if len(operands) == 1:
        return operands[0]
    return build("chain", (operator,) * (len(operands) - 1), operands)


def grouped(node: Node) -> Node:
    return build("group", None, [node]) if node.kind in ("chain", "unary") else node


def _binds_as_tightly_as_a_sum(node: Node) -> bool:
    return node.kind == "chain" and PRECEDENCE[node.value[0]] >= PRECEDENCE["+"]


def replace_dot(node: Node, meaning: Node) -> Node:
    """Put `meaning` for each dot, in brackets where its neighbours would otherwise split it."""
    if node.kind == "dot":
        return meaning
    if not any(part.kind == "dot" for part in node.walk()):
        return node
    is_sum = node.kind == "chain" and set(node.value) == {"+"}
    is_enclosed = node.kind in ("call", "group", "list")
    is_safe = is_enclosed or (is_sum and _binds_as_tightly_as_a_sum(meaning))
    direct = meaning if is_safe else grouped(meaning)
    children = [direct if c.kind == "dot" else replace_dot(c, meaning) for c in node.children]
    return build(node.kind, node.value, children)
