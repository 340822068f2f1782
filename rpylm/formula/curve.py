"""Formulas whose right side is arithmetic in parameters and variables, as those of `nls` are.

The variables go through an ordinary model frame, as if the formula were y ~ x + z. The right side
is then evaluated on that frame's rows, as often as the parameters change.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rpylm.errors import RpylmError
from rpylm.formula.data import Columns
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language import syntax
from rpylm.formula.language.parser import parse_sides
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula, Term, as_formula
from rpylm.formula.names import Known, Names
from rpylm.formula.training import Training
from rpylm.formula.transforms.operators import ARITHMETIC, binary
from rpylm.formula.values import Factor, Variable, numeric

_read_sides = lru_cache(maxsize=256)(parse_sides)


class CurveFormula(Formula):
    """`variables` are those of the model frame, once there is one."""

    def __init__(self, left: Node | None, right: Node, inputs: Formula | None = None) -> None:
        vars(self).update(vars(inputs or Formula.parse("~1")))
        self.predictors = inputs.predictors if inputs else ()
        self.left, self.right = left, right
        self.text = f"{left.text} ~ {right.text}" if left else f"~{right.text}"

    @property
    def terms(self) -> tuple[Term, ...]:  # type: ignore[override]
        raise RpylmError(
            f"{self} is a formula for nls(): it has parameters, but no terms or design matrix, "
            "so this doesn't apply to it."
        )

    intercept = terms  # type: ignore[assignment]

    @property
    def term_labels(self) -> list[str]:
        return []

    def updated(self, change: Formula, keep_response: bool = False) -> "CurveFormula":
        left = self.left
        if left and change.left and not keep_response:
            left = syntax.replace_dot(change.left, left)
        merged = CurveFormula(left, syntax.replace_dot(change.right, self.right))
        merged.known = {**change.known, **self.known}
        return merged


def as_curve(formula: object) -> Formula:
    return CurveFormula(*_read_sides(formula)) if isinstance(formula, str) else as_formula(formula)


def _leaves(node: Node) -> Iterator[Node]:
    """The names in an expression that aren't called, with `d$x` as one name."""
    if node.kind == "dot":
        raise RpylmError("A '.' has no meaning in arithmetic. Name each variable.")
    is_column = node.kind == "index" and isinstance(node.children[1].value, str)
    is_column = is_column and node.children[1].kind == "constant"
    if node.kind == "name" or is_column or (node.kind == "field" and node.value[0] == "$"):
        yield node
    else:
        for child in node.children[node.kind == "call" :]:
            yield from _leaves(child)


def split_curve(
    formula: Formula, parameters: Collection[str], columns: Columns | None, names: Names
) -> tuple[Formula, dict[str, Any]]:
    """An ordinary formula of the variables; and the constants and functions, by name."""
    if not formula.left or formula.left.names() & set(parameters):
        raise RpylmError(
            "nls() needs a response without parameters on the left of the ~, as in y ~ a * x^b."
        )
    leaves = {leaf.key: leaf for leaf in _leaves(formula.right)}
    if unused := [name for name in parameters if name not in leaves]:
        raise RpylmError(f"start has {unused[0]!r}, which the formula doesn't use. Leave it out.")
    evaluator, variables = Evaluator(columns, names), []
    size = len(evaluator.variable(formula.left))
    for key, leaf in leaves.items():
        if key in parameters:
            continue
        try:
            value = evaluator.value(leaf)
        except RpylmError as error:
            advice = f"If it is a parameter, give it a starting value: start=dict({key}=1, ...)."
            raise RpylmError(f"{error} {advice}") from None
        if callable(value):
            raise RpylmError(
                f"{key} is a function. If it is meant as a parameter, put it in start."
            )
        if isinstance(value, Variable) and len(value) == size and leaf.text != formula.response:
            variables.append(leaf)
    evaluator.label = formula.right.text
    for node in formula.right.walk():
        if node.kind == "call" and node.children[0].kind == "name":
            evaluator.transform(node.children[0])
    right = syntax.joined("+", variables or [syntax.constant(1.0)])
    return Formula(formula.left, right), evaluator.finish(size)[0].outside


def _is_plain(value: object) -> bool:
    if type(value) is np.ndarray:
        return value.ndim == 1 and value.dtype == np.float64
    return isinstance(value, float)


class CurveEvaluator(Evaluator):
    """The right side on some rows, as a function of the parameters.

    Parts without parameters are computed once.
    """

    def __init__(
        self,
        curve: Node,
        shapes: Mapping[str, tuple[int, ...]],
        constants: Mapping[str, Any],
        variables: Mapping[str, Variable],
        size: int,
    ) -> None:
        super().__init__(None, Known(constants))
        self.curve, self.shapes, self.constants, self.size = curve, shapes, constants, size
        self.labelled_shapes = [(syntax.name(name).text, shape) for name, shape in shapes.items()]
        self.varying = {node.text for node in curve.walk() if node.names() & shapes.keys()}
        self.bound: dict[str, Any] = dict(variables)

    def on_rows(self, variables: Mapping[str, Variable], size: int) -> "CurveEvaluator":
        """For new rows. What was learnt from these, such as mean(x) or levels, holds there too."""
        other = CurveEvaluator(self.curve, self.shapes, self.constants, variables, size)
        other.bound |= {k: v for k, v in self.training.frozen.items() if np.isscalar(v)}
        other.training = Training(memory=dict(self.training.memory))
        return other

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        position = 0
        for label, shape in self.labelled_shapes:
            value = parameters[position : position + shape[0]] if shape else parameters[position]
            self.bound[label] = value
            position += shape[0] if shape else 1
        try:
            with np.errstate(all="ignore"):
                values = np.ravel(numeric(self.number(self.curve)))
        except RpylmError:
            raise
        except Exception as error:
            raise RpylmError(f"Can't evaluate {self.curve.text}: {error}.") from error
        if len(values) not in (1, self.size):
            raise RpylmError(f"{self.curve.text} has {len(values)} values for {self.size} rows.")
        return values if len(values) == self.size else np.full(self.size, values[0])

    def value(self, node: Node) -> Any:
        """Plain numbers need no conversion, which would take most of a small fit's time."""
        value = self.raw(node)
        return value if _is_plain(value) else self.convert(value, node.key)

    def number(self, node: Node) -> Any:
        value = self.value(node)
        return value if _is_plain(value) else self.as_number(value, node)

    def chain(self, node: Node) -> Any:
        result, *operands = map(self.value, node.children)
        for mark, operand in zip(node.value, operands):
            if mark in ARITHMETIC and _is_plain(result) and _is_plain(operand):
                result = ARITHMETIC[mark](result, operand)
            else:
                result = binary(mark, result, operand)
        return result

    def raw(self, node: Node) -> Any:
        if node.text in self.bound:
            return self.bound[node.text]
        if node.text not in self.varying:
            return self.bound.setdefault(node.text, super().raw(node))
        if node.kind == "index" and node.children[0].key in self.shapes:
            return self._by_level(node)
        self.training.memory.pop(node.text, None)  # it was learnt at other parameters
        return super().raw(node)

    def remember(self, node: Node, value: Any) -> Any:
        return value if node.text in self.varying else super().remember(node, value)

    def _by_level(self, node: Node) -> np.ndarray:
        """`a[g]` has one of the values of `a` for each level of `g`."""
        owner, subscript, *others = node.children
        values, groups = np.atleast_1d(self.raw(owner)), self.value(subscript)
        if others or not isinstance(groups, Factor) or len(groups.levels) != len(values):
            raise RpylmError(
                f"{node.text} needs a factor in the brackets, as in a[factor(g)], and start needs "
                f"a list for {owner.text} with a number for each level."
            )
        return groups.lookup(values.tolist(), np.nan)
