"""R's algebra of model terms, and the `Formula` that results."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from operator import or_

from rpylm.errors import RpylmError, warn
from rpylm.formula.language import syntax
from rpylm.formula.language.parser import parse_sides
from rpylm.formula.language.syntax import Node
from rpylm.printing.layout import wrap_code

MAX_TERMS = 5000
_MAX_PRODUCTS = 1_000_000
_TERM_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}

Term = tuple[str, ...]  # the labels of the variables that it multiplies


def term_label(term: Term) -> str:
    return ":".join(term)


def _too_many() -> RpylmError:
    return RpylmError(
        f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. "
        "Lower the order of the interactions, or name fewer variables."
    )


def _distinct(terms: Iterable[int]) -> list[int]:
    found = list(dict.fromkeys(terms))
    if len(found) > MAX_TERMS:
        raise _too_many()
    return found


def _products(left: list[int], right: list[int]) -> list[int]:
    if len(left) * len(right) > _MAX_PRODUCTS:
        raise _too_many()
    return _distinct(a | b for a in left for b in right)


class _Expansion:
    """Expands a right-hand side. A term is a bit mask over the variables in order of appearance."""

    def __init__(self) -> None:
        self.variables: dict[str, Node] = {}
        self.bits: dict[str, int] = {}
        self.intercept = True

    def variable(self, node: Node) -> int:
        if len(self.bits) > MAX_TERMS + 1:
            raise _too_many()
        self.variables.setdefault(node.text, node)
        return self.bits.setdefault(node.text, 1 << len(self.bits))

    def expand(self, node: Node, adding: bool = True) -> list[int]:
        if node.kind == "group":
            return self.expand(node.children[0], adding)
        if node.kind == "constant":
            if node.value not in (0, 1):
                raise RpylmError(
                    f"{node.text} is not a model term. Write arithmetic inside I(), as in "
                    "I(2 * x), and a name with spaces in `backticks`."
                )
            self.intercept = bool(node.value) == adding
            return []
        if node.kind == "unary" and node.value in ("+", "-"):
            terms = self.expand(node.children[0], adding == (node.value == "+"))
            return terms if node.value == "+" else []
        if node.kind == "chain" and node.value[0] == "|":
            raise RpylmError(
                f"{node.text}: rpylm has no random or absorbed effects. "
                "Add the grouping variable as a factor, or write I(a | b) for a logical or."
            )
        if node.kind == "chain" and _TERM_OPERATORS.issuperset(node.value):
            return self.expand_chain(node, adding)
        if node.kind == "chain" and {"*", "/"}.intersection(node.value):
            raise RpylmError(
                f"{node.text} mixes model terms with arithmetic. Put the arithmetic inside I(), "
                "as in a * I(b // 2) or I(a * b // 2)."
            )
        return [self.variable(node)]

    def expand_chain(self, node: Node, adding: bool) -> list[int]:
        terms = dict.fromkeys(self.expand(node.children[0], adding))
        for operator, operand in zip(node.value, node.children[1:]):
            if operator == "+":
                terms.update(dict.fromkeys(self.expand(operand, adding)))
            elif operator == "-":
                for term in self.expand(operand, not adding):
                    terms.pop(term, None)
            elif operator == "^":
                terms = dict.fromkeys(self.power(list(terms), operand))
            else:
                left, right = list(terms), self.expand(operand, adding)
                terms = dict.fromkeys(self.cross(operator, left, right))
            if len(terms) > MAX_TERMS:
                raise _too_many()
        return list(terms)

    @staticmethod
    def cross(operator: str, left: list[int], right: list[int]) -> list[int]:
        if operator == "%in%":
            return _products(left, [reduce(or_, right, 0)])
        if operator == "/":
            return left + _products([reduce(or_, left, 0)], right)
        if operator == "*":
            return left + right + _products(left, right)
        return _products(left, right)

    @staticmethod
    def power(base: list[int], exponent: Node) -> list[int]:
        if not isinstance(exponent.value, float) or not exponent.value >= 1:
            raise RpylmError(
                f"In a formula ^ takes a number from 1 up, the order of interactions, not "
                f"{exponent.text}. For an arithmetic power write I(x^{exponent.text})."
            )
        terms = base
        for _ in range(int(min(exponent.value, len(base))) - 1):
            terms = _products(base, terms)
        return terms

    def labels(self, masks: Iterable[int]) -> tuple[Term, ...]:
        names = list(self.bits)

        def members(mask: int) -> Iterable[str]:
            while mask:
                lowest = mask & -mask
                yield names[lowest.bit_length() - 1]
                mask ^= lowest

        return tuple(tuple(members(mask)) for mask in masks)


class Formula:
    """A model formula: immutable, and holding no data. `str` gives its text.

    >>> Formula.parse("y ~ a*b - a").term_labels
    ['b', 'a:b']
    """

    def __init__(self, left: Node | None, right: Node) -> None:
        self.known: Mapping[str, object] = {}  # constants and functions, if it came from a fit
        self.left, self.right = left, right
        self.response = left.text if left else ""
        self.text = f"{left.text} ~ {right.text}" if left else f"~{right.text}"
        self.has_dot = any(node.kind == "dot" for node in right.walk())
        expansion = _Expansion()
        response = expansion.variable(left) if left else 0
        masks = sorted(expansion.expand(right), key=int.bit_count)
        self.repeats_response = response in masks
        self.intercept = expansion.intercept
        # Every variable mentioned, even one only subtracted: R drops rows where it is missing.
        self.variables = expansion.variables
        self.offsets = tuple(text for text, node in self.variables.items() if node.calls("offset"))
        offsets = sum(expansion.bits[text] for text in self.offsets)
        self.terms = expansion.labels(m for m in masks if m != response and not m & offsets)

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(text: str) -> "Formula":
        """Read a formula from text."""
        return Formula(*parse_sides(text))

    @property
    def term_labels(self) -> list[str]:
        return list(map(term_label, self.terms))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The variables that appear in terms."""
        used = {label for term in self.terms for label in term}
        return tuple(label for label in self.variables if label in used)

    @cached_property
    def simplified(self) -> "Formula":
        """With its terms written out, so that nothing is subtracted."""
        return self.with_terms(self.terms)

    def knowing(self, values: Mapping[str, object]) -> "Formula":
        twin = copy.copy(self)
        twin.known = values
        return twin

    def with_terms(
        self, terms: Sequence[Term], variables: dict[str, Node] | None = None
    ) -> "Formula":
        """The same response, offsets and intercept, with exactly these terms written out."""
        nodes = self.variables | (variables or {})
        written = [syntax.joined(":", [syntax.grouped(nodes[v]) for v in term]) for term in terms]
        written += [nodes[label] for label in self.offsets]
        one = syntax.constant(1.0)
        right = syntax.joined("+", written or [one])
        return Formula(self.left, right if self.intercept else _minus(right, one))

    def updated(self, change: "Formula", keep_response: bool = False) -> "Formula":
        """R's `update`: a dot in `change` means the same side of this formula."""
        new_left = None if keep_response else change.left
        merged = _merged(self.left, self.right, new_left, change.right)
        return merged.knowing({**change.known, **self.known})

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return wrap_code(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


@lru_cache(maxsize=64)
def _merged(left: Node | None, right: Node, new_left: Node | None, new_right: Node) -> Formula:
    if new_left and left:
        new_left = syntax.replace_dot(new_left, left)
    new_right = syntax.replace_dot(new_right, syntax.grouped(right))
    return Formula(new_left or left, new_right).simplified


def _minus(left: Node, right: Node) -> Node:
    if left.kind == "chain" and left.value[0] == "+":
        return syntax.build("chain", (*left.value, "-"), [*left.children, right])
    return syntax.joined("-", [left, right])


def as_formula(formula: object) -> Formula:
    if isinstance(formula, str):
        return Formula.parse(formula)
    if isinstance(formula, Formula):
        return formula
    raise RpylmError(f'Give the formula as text, such as "y ~ x", not {type(formula).__name__}.')


@lru_cache(maxsize=64)
def _with_columns(formula: Formula, columns: tuple[str, ...]) -> Formula:
    in_response = formula.left.names() if formula.left else set()
    others = [syntax.name(column) for column in columns if column not in in_response]
    meaning = syntax.joined("+", others or [syntax.constant(1.0)])
    return Formula(formula.left, syntax.replace_dot(formula.right, meaning))


def expand_dot(formula: Formula, columns: Iterable[str] | None) -> Formula:
    """Replace `.` by the columns that the response doesn't use. Names never pass the parser."""
    if formula.has_dot:
        if columns is None:
            raise RpylmError("A '.' in the formula means the other columns, so it needs data=.")
        formula = _with_columns(formula, tuple(columns))
    if formula.repeats_response:
        warn("The response also appeared on the right-hand side, and was dropped from it.")
    return formula
