"""The protocol of every model. A subclass says how it is fitted; the rest comes from here."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import one_of
from rpylm.core import storage
from rpylm.core.call import Call
from rpylm.core.refits import Folds, LeftOut, Refit, check_levels_survive, other_rows
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, quietly
from rpylm.formula.building import (
    RECIPE_ARGUMENTS,
    frame_of_arguments,
    frame_of_matrix,
    recipe_fields,
)
from rpylm.formula.columns import refuse_dask, refuse_sparse, snapshot
from rpylm.formula.data import Columns, Data
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.formula.revising import as_newdata, check_predictable, relearnt, revised
from rpylm.formula.spec import ModelSpec, Points
from rpylm.formula.transforms.subscripts import positions, row_selection
from rpylm.linalg.rows import ALL, Chosen
from rpylm.printing.result import Result

M = TypeVar("M", bound="Model")


@cache
def _defaults(function: Callable[..., object]) -> dict[str, object]:
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def _is_default(value: object, default: object) -> bool:
    return value is default or (isinstance(value, str | int | float) and value == default)


class Model(Result):
    """A fitted model: its `spec`, its `call`, and its own copy of the rows that it was fitted to.

    A subclass names its `kind`, under which it is stored, and defines `_fit`, `predict` and
    `_lines`. See "Adding a model" in docs/architecture.md.
    """

    _fit: Callable[..., None]  # takes the options; after a `*`, whatever is already known
    predict: Callable[..., Any]
    _kind: ClassVar[str | None]
    _takes_smooths = False
    _takes_sparse = False  # as its x
    _takes_dask = False
    _needs_only_span = False  # so that other columns with the same span give the same predictions
    _predicts_numbers = True  # and not classes
    _qualifier = ""  # in a message, what tells it from its function's usual fit
    _refused_verbs: tuple[str, ...] = ()  # which don't apply, though it has what they call

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls._kind = kind
        taken_by = storage.KINDS.get(kind or "", cls)
        if taken_by.__qualname__ != cls.__qualname__:  # a notebook may define one class again
            raise RpylmError(f"{taken_by.__name__} is stored as the kind {kind!r}. Choose another.")
        if kind:
            storage.KINDS[kind] = cls

    def __init__(
        self, frame: ModelFrame, call: Call, options: Mapping[str, Any], **known: object
    ) -> None:
        """`known` is anything already worked out, such as what `_known` gave to be stored."""
        if not self._takes_smooths:
            frame.spec.refuse_smooths()
        self.call, self._frame = call, frame
        self._options = {name: value for name, value in options.items() if value is not None}
        self._fit(**self._options, **known)
        frame.close()

    @classmethod
    def _from_call(cls, function: Callable[..., object], arguments: Mapping[str, Any]) -> Self:
        """Fit from the arguments of the public `function`, which passes its `locals()`.

        Those that don't say which rows and columns to use are the model's options.
        """
        given, defaults = dict(arguments), _defaults(function)
        caller = Caller(given.pop("env"))
        if isinstance(given.get("x"), str | Formula):  # a function of x and y takes a formula too
            data = one_of(y=given.pop("y"), data=given.pop("data"))
            given = {"formula": given.pop("x"), "data": data, **given}
        changed = {k: v for k, v in given.items() if not _is_default(v, defaults.get(k))}
        if "formula" in given:
            formula = as_formula(given.pop("formula"))
            frame = frame_of_arguments(formula, changed, caller, takes_dask=cls._takes_dask)
        else:
            if not cls._takes_sparse:
                refuse_sparse(given["x"])
            frame = frame_of_matrix(given.pop("x"), given.pop("y"), changed, caller)
        if not frame.is_partitioned:
            frame.recipe.spare.update(caller.vectors(len(frame.data_index)))
        frame.recipe.local_ids.update(caller.local_ids())
        call = Call(function.__name__.replace("_", "."), {}).with_arguments(caller, changed)
        options = {k: snapshot(v) for k, v in given.items() if k not in RECIPE_ARGUMENTS}
        return cls(frame, call, options)

    @property
    def spec(self) -> ModelSpec:
        """The terms, levels and codings, and what the transforms learnt."""
        return self._frame.spec

    def update(
        self, formula: str | Formula | None = None, *, env: Env | None = None, **changes: object
    ) -> Self:
        """Fit again with a changed formula, in which `.` means what was there, or other arguments.

        The fit's own copy of the data is used, unless `data=` is given.

        >>> formula(lm("mpg ~ wt + hp", data("mtcars")).update(". ~ . - hp + qsec"))
        mpg ~ wt + qsec
        """
        frame, caller = self._frame, self._caller(env)
        names = self._option_names()
        if unknown := set(changes) - {*RECIPE_ARGUMENTS, *names}:
            raise RpylmError(f"{self.call.function}() has no argument {unknown.pop()!r} to update.")
        if frame.recipe.from_matrix and (formula is not None or "data" in changes):
            raise RpylmError("A fit to x and y has no formula or data to update. Fit it again.")
        if not self._takes_dask:
            refuse_dask(changes.get("data"), "data")
        fields = recipe_fields(changes)
        options = self._options | {k: snapshot(v) for k, v in changes.items() if k in names}
        change = None if formula is None else as_formula(formula)
        if change:
            merged = frame.formula.updated(change)
            changes = {"formula": merged, **changes}
        else:
            merged = frame.recipe.formula  # a dot means the columns of any new data
            if merged.has_dot and "data" not in changes:
                merged = frame.formula
        if formula is not None or "data" in changes:
            fields["usable"] = None
        call = self.call.with_arguments(caller, changes)
        return type(self)(revised(frame, merged, caller, change, **fields), call, options)

    def refit(self, rows: npt.ArrayLike) -> Self:
        """The same model fitted to some of its rows: a logical, or positions among those it used.

        Unlike with `subset=`, transforms learn their knots and the like from those rows alone.

        >>> nobs(lm("dist ~ ns(speed, 3)", data("cars")).refit(range(30)))
        30
        """
        frame = self._frame
        chosen = positions(row_selection(rows, frame.index, "rows"), frame.size, "rows")
        return self._on(relearnt(frame, chosen))

    def _caller(self, env: Env | None) -> Caller:
        """Where a change to this fit finds its names."""
        return Caller(env, self._frame.recipe.local_ids)

    def _on(self, frame: ModelFrame, call: Call | None = None, **known: object) -> Self:
        """The same kind of model on a frame of other rows or terms."""
        return type(self)(frame, call or self.call, self._options_for(frame), **known)

    def _on_part(self, frame: ModelFrame) -> Self:
        """This very fit, with one partition's rows as its own. It is not fitted again."""
        part = object.__new__(type(self))
        vars(part).update(vars(self), _frame=frame)
        return part

    @classmethod
    def _option_names(cls) -> list[str]:
        return inspect.getfullargspec(cls._fit).args[1:]

    def _options_for(self, frame: ModelFrame) -> Mapping[str, Any]:
        return self._options

    def _points(
        self,
        newdata: Data | Columns | np.ndarray | None,
        design: Design | None = None,
        with_offset: bool = True,
    ) -> Points:
        """The rows to predict: those of `newdata`, or else those fitted."""
        frame = self._frame
        if newdata is None:
            return frame.points(design)
        if frame.training.opaque:
            terms = design.terms if design else frame.formula.terms
            check_predictable(frame, {*frame.formula.offsets, *(v for t in terms for v in t)})
        return frame.spec.points(newdata, design, with_offset)

    def _described(self) -> str:
        return f"fit from {self.call.function}(){self._qualifier}"

    def _nobs(self) -> int:
        return self._frame.nobs

    def _glance(self) -> pd.DataFrame:
        return pd.DataFrame([self._statistics()])

    def _statistics(self) -> dict[str, object]:
        """Figures for the whole fit, under broom's names."""
        return {"nobs": self._nobs()}

    # Cross-validation

    def _observed(self) -> np.ndarray:
        """What predictions are compared with."""
        return self._frame.numeric_response()

    def _weights(self) -> np.ndarray | None:
        return self._frame.weights

    def _losses(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Of each row, unless the user gives a cost."""
        return (observed - predicted) ** 2

    def _candidates(self) -> Sequence[object]:
        """Names for the several models of a search or path."""
        return ()

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        """Predictions on the scale of `_observed`, in a row for each candidate."""
        return np.atleast_2d(self.predict(newdata or as_newdata(self._frame, ALL)))

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        """Start afresh without each fold. A model may override this with an exact shortcut."""
        check_levels_survive(self._frame, folds)
        for number, rows in enumerate(folds, 1):
            try:
                with quietly():
                    part = self._on(relearnt(self._frame, other_rows(self._frame.size, rows)))
            except RpylmError as error:
                raise RpylmError(f"Without fold {number}: {error}") from error
            yield Refit(partial(self._predict_with, part))

    def _predict_with(self, part: Self, rows: Chosen) -> np.ndarray:
        with quietly():
            return part._expected(as_newdata(self._frame, rows), self._candidates())

    def _least_squares_slopes(self, candidates: Sequence[Any]) -> tuple[Design, np.ndarray] | None:
        """In a row for each candidate, if a triangle of other rows then gives the errors."""
        return None

    def _left_out(self, folds: Folds) -> LeftOut | None:
        """The errors from leaving out one row at a time, if they need no refitting."""
        return None

    # Storage

    def _known(self) -> dict[str, object]:
        """Keywords for `_fit` that loading couldn't work out again, such as random folds."""
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._frame, self.call, self._options, self._known()
        return storage.restore, (storage.stored(self._kind or type(self), *parts),)


def require(kind: type[M], value: object, function: str, source: str = "") -> M:
    """The value, if `function` applies to it."""
    if isinstance(value, Model) and function in value._refused_verbs:
        raise RpylmError(f"{function}() doesn't apply to a {value._described()}.")
    if isinstance(value, kind):
        return value
    given = f"a {value._described()}" if isinstance(value, Model) else type(value).__name__
    raise RpylmError(f"{function}() needs {source or 'a fitted model'}, not {given}.")
