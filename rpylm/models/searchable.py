"""Models whose terms can be dropped, added and searched: any that maximise a likelihood.

The methods import their work when called, since inference and search are built on fits.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from rpylm.arguments import refuse_unused
from rpylm.core.call import Call
from rpylm.core.model import Model, require
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.rows import Rows
from rpylm.models.likelihood import LikelihoodModel
from rpylm.printing.table import Table

if TYPE_CHECKING:
    from rpylm.inference.submodels import Submodels
    from rpylm.selection.stepwise import StepPath

Terms = str | Formula | Sequence[str] | Model  # a formula, term labels, or a fit's terms
Scope = Terms | Mapping[str, Terms]


class Searchable(LikelihoodModel):
    """A subclass defines `_likelihood` and `_maximum_on`."""

    def __init__(
        self, frame: ModelFrame, call: Call, options: Mapping[str, Any], **known: Any
    ) -> None:
        # Those of the stepwise search that chose this model.
        self._moves: Mapping[str, Sequence[Any]] | None = known.pop("path", None)
        super().__init__(frame, call, options, **known)

    def _maximum_on(self, rows: Rows) -> tuple[float, int]:
        """-2 log L and the number of parameters, if these were the columns of the design."""
        raise NotImplementedError

    def _submodels(self, frame: ModelFrame | None = None) -> Submodels:
        """What scores models with other terms. `frame` has these rows, and any more variables."""
        from rpylm.inference.submodels import RefittedSubmodels

        return RefittedSubmodels(self, frame)

    def _misfit(self, scale: float) -> tuple[float, float]:
        """The AIC as `step` has it, less the penalty; and the count that is penalised."""
        refuse_unused("with a model that has no error variance", scale=scale or None)
        value, count = self._likelihood()
        return -2 * value, count

    @property
    def path(self) -> StepPath | Any:  # or None
        """The moves that `step` made to reach this model."""
        from rpylm.selection.stepwise import StepPath

        return StepPath(range(len(self._moves["Step"])), self._moves) if self._moves else None

    def drop1(
        self, scope: Terms | None = None, scale: float = 0, test: str | None = None, k: float = 2
    ) -> Table:
        """Drop each term in turn. See `drop1`.

        >>> lm("mpg ~ wt + hp", data("mtcars")).drop1()["AIC"].idxmin()
        '<none>'
        """
        from rpylm.inference.single_terms import drop1

        return drop1(self, scope, scale, test, k)

    def add1(
        self,
        scope: Terms,
        scale: float = 0,
        test: str | None = None,
        k: float = 2,
        *,
        env: Env | None = None,
    ) -> Table:
        """Add each term of `scope` in turn. See `add1`.

        >>> lm("mpg ~ wt", data("mtcars")).add1("~ . + hp + am")["AIC"].idxmin()
        'hp'
        """
        from rpylm.inference.single_terms import add1

        return add1(self, scope, scale, test, k, env=env)

    def step(
        self,
        scope: Scope | None = None,
        scale: float = 0,
        direction: str | None = None,
        trace: int = 1,
        *,
        steps: int = 1000,
        k: float | None = None,
        test: str | None = None,
        criterion: str = "AIC",
        alpha_enter: float | None = None,
        alpha_drop: float | None = None,
        env: Env | None = None,
    ) -> Self:
        """Search stepwise from this fit, and return the chosen one. See `step`.

        >>> formula(lm("mpg ~ .", data("mtcars")).step(trace=0))
        mpg ~ wt + qsec + am
        """
        from rpylm.selection.stepwise import step

        return step(
            self,
            scope,
            scale,
            direction,
            trace,
            steps=steps,
            k=k,
            test=test,
            criterion=criterion,
            alpha_enter=alpha_enter,
            alpha_drop=alpha_drop,
            env=env,
        )

    def _known(self) -> dict[str, object]:
        return {"path": self._moves}


def searchable(fit: object, function: str) -> Searchable:
    return require(Searchable, fit, function, "a fit from lm() or glm(), or the like")
