"""The scale that a model is linear on, and the way back to the response."""

import math
from dataclasses import dataclass

import numpy as np

from rpylm.formula.language.syntax import Node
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


def scale_of_response(response: Node) -> Scale | None:
    """That of log(y), sqrt(y + 0.5) and the like. Another function is known only by its text."""
    if response.kind != "call" or response.calls("I") or response.calls("cbind"):
        return None
    function, argument, *others = response.children
    name = function.text.removeprefix("np.")
    if name not in _REVERSIBLE or others:
        return Scale(response.text)
    shift = 1.0 if name == "log1p" else 0.0
    if argument.kind == "chain" and argument.value == ("+",):
        shift += sum(part.value for part in argument.children if part.kind == "constant")
    return Scale(name, shift)
