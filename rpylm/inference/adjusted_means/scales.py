"""The scale that a model is linear on, and the way back to the response."""

import math
from dataclasses import dataclass

import numpy as np

from rpylm.formula.evaluation import Evaluator
from rpylm.formula.language.syntax import Node
from rpylm.formula.names import Known
from rpylm.models.links import LINKS

_BASES = {"log": math.e, "log1p": math.e, "log2": 2, "log10": 10}
_REVERSIBLE = (*_BASES, "sqrt")


@dataclass(frozen=True)
class Scale:
    """The linear predictor is `function(mean + shift)`. The function may be a link."""

    function: str
    shift: float = 0
    heading: str = "response"  # of the means, once they are transformed back

    @property
    def name(self) -> str:
        if self.shift and self.function != "log1p":
            return f"{self.function}(mu {'+' if self.shift > 0 else '-'} {abs(self.shift):g})"
        return self.function

    @property
    def is_known(self) -> bool:
        return self.function in LINKS or self.function in _REVERSIBLE

    def of_differences(self) -> "Scale | None":
        """Only differences of logarithms can be transformed back: they become ratios."""
        if self.function == "logit":
            return Scale("log odds ratio", heading="odds.ratio")
        if self.function in _BASES and not self.shift:
            return Scale(self.function, heading="ratio")
        return None

    def back(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values on the response's scale, and how much that stretches a small error."""
        with np.errstate(all="ignore"):
            if self.function in _BASES or self.function == "log odds ratio":
                rate = math.log(_BASES.get(self.function, math.e))
                means = np.exp(rate * values)
                return means - self.shift, rate * means
            link = LINKS[self.function]
            if link.positive or (link.name == "inverse" and np.all(values[0] > 0)):
                values = values.clip(0)  # an interval ends where the scale does
            means = link.inverse(values)
            return means - self.shift, abs(link.slope(values, means))


def _shift(argument: Node) -> float:
    """The number that is added to one variable, as in y + 1/2 or y - 3."""
    if argument.kind != "chain" or not set(argument.value) <= {"+", "-"}:
        return 0
    signs = [1, *(1 if mark == "+" else -1 for mark in argument.value)]
    parts = list(zip(signs, argument.children))
    if [sign for sign, part in parts if part.names()] != [1]:
        return 0
    evaluator = Evaluator(None, Known({}))
    return sum(sign * float(evaluator.value(part)) for sign, part in parts if not part.names())


def scale_of_response(response: Node) -> Scale | None:
    """That of log(y), sqrt(y + 0.5) and the like. Another function is known only by its text."""
    calls = [part for part in response.walk() if part.kind == "call" and not part.calls("I")]
    if not calls or response.calls("cbind"):
        return None
    function, *arguments = calls[0].children
    name = function.text.removeprefix("np.")
    if calls[0] is response and name in _REVERSIBLE and len(arguments) == 1:
        return Scale(name, _shift(arguments[0]) + (1 if name == "log1p" else 0))
    return Scale(response.text)
