"""The tree of an expression. Each node carries its text as R would write it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rpylm.printing.numbers import number_label

_PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
RESERVED = {"TRUE": True, "FALSE": False, "NULL": None, "NA": float("nan"), "Inf": float("inf")}
_KEYWORDS = {"if", "else", "repeat", "while", "function", "for", "next", "break", "in", "NaN"}
_KEYWORDS |= {"True", "False", "None"}
_UNSPACED = ("/", "^", ":", "%%", "%/%")


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """`kind` says what `value` and `children` hold.

    constant: the value.   name: the name.   dot, blank, slice: nothing.
    group, list, dict: the items.   unary: the operator; its operand.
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
    text = _quoted(value, '"') if isinstance(value, str) else number_label(value)
    return Node("constant", text, value)


def build(kind: str, value: Any, children: Sequence[Node]) -> Node:
    """A node with children, spaced as R spaces it."""
    first, *rest = [child.text for child in children] or [""]
    match kind:
        case "chain":
            operators = (op if op in _UNSPACED else f" {op} " for op in value)
            text = first + "".join(op + operand for op, operand in zip(operators, rest))
        case "call":
            arguments = (f"{key} = {item}" if key else item for key, item in zip(value, rest))
            text = f"{first}({', '.join(arguments)})"
        case "unary":
            text = value + first
        case "field":
            text = first + value[0] + name(value[1]).text
        case "index":
            text = f"{first}[{', '.join(rest)}]"
        case "dict":
            pairs = zip(children[::2], children[1::2])
            text = "{" + ", ".join(f"{key.text}: {item.text}" for key, item in pairs) + "}"
        case _:
            text = ("({})" if kind == "group" else "[{}]").format(", ".join([first, *rest]))
    return Node(kind, text, value, tuple(children))


def call(function: str, *arguments: Node) -> Node:
    return build("call", (None,) * len(arguments), [name(function), *arguments])


def joined(operator: str, operands: Sequence[Node]) -> Node:
    if len(operands) == 1:
        return operands[0]
    return build("chain", (operator,) * (len(operands) - 1), operands)


def grouped(node: Node) -> Node:
    return build("group", None, [node]) if node.kind in ("chain", "unary") else node


def replace_dot(node: Node, meaning: Callable[[], Node], needs_group: bool = False) -> Node:
    if node.kind == "dot":
        return grouped(meaning()) if needs_group else meaning()
    if not node.children or "." not in node.text:
        return node
    tight = node.kind == "unary" or (node.kind == "chain" and set(node.value) != {"+"})
    return build(node.kind, node.value, [replace_dot(c, meaning, tight) for c in node.children])
