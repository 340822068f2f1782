"""Results with a value for each row stay lazy where the rows are in a Dask frame.

Each partition is handed to the ordinary method, so a model needs only one of these decorators.
"""

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pandas as pd

from rpylm.errors import RpylmError, quietly
from rpylm.formula.columns import VECTORS, is_dask
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.parser import parse_expression
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.formula.partitioned.learning import pooled_operands
from rpylm.formula.partitioned.source import Partitions

if TYPE_CHECKING:
    from rpylm.core.model import Model

F = TypeVar("F", bound=Callable[..., Any])
_PER_ROW_OPTIONS = ("weights", "newoffset")
_Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _field(name: str, function: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> Any:
    return getattr(function(table), name)


def _mapped(source: Partitions, function: Callable[[pd.DataFrame], Any], keys: set[str]) -> Any:
    """A trial on no rows checks the arguments, and shows what kind of result there is."""
    try:
        empty = function(source.empty(keys))
    except RpylmError:
        function(source.empty())  # a message about a missing column should list all the others
        raise
    if isinstance(empty, pd.Series | pd.DataFrame):
        return empty if len(empty) else source.mapped(function, keys, empty)
    result = copy.copy(empty)
    for name, value in getattr(empty, "__dict__", {}).items():  # as of `Prediction`
        if isinstance(value, pd.Series | pd.DataFrame):
            setattr(result, name, source.mapped(partial(_field, name, function), keys, value))
    return result


def _refuse_arrays(options: dict[str, Any]) -> None:
    for name in _PER_ROW_OPTIONS:
        if isinstance(value := options.get(name), VECTORS) or is_dask(value):
            raise RpylmError(f"With a Dask frame, {name} can't be an array. Make it a column.")


def _on_part(fit: "Model", name: str, arguments: _Arguments, frame: ModelFrame) -> Any:
    member = getattr(fit._on_part(frame), name)
    return member(*arguments[0], **arguments[1]) if callable(member) else member


def on_own_rows(method: F) -> F:
    """For a method that gives a value for each of the fitted rows."""

    @wraps(method)
    def lazily(fit: "Model", *arguments: Any, **options: Any) -> Any:
        if not isinstance(frame := fit._frame, PartitionedFrame):
            return method(fit, *arguments, **options)
        _refuse_arrays(options)
        function = frame.by_partition(partial(_on_part, fit, method.__name__, (arguments, options)))
        return _mapped(frame.source, function, frame.reading.keys)

    return cast(F, lazily)


def _predicted(fit: "Model", arguments: _Arguments, table: pd.DataFrame) -> Any:
    if len(table):
        return fit.predict(table, *arguments[0], **arguments[1])
    with quietly():
        return fit.predict(table, *arguments[0], **arguments[1])


def _keys_to_predict(fit: "Model", source: Partitions, options: dict[str, Any]) -> set[str]:
    spec = fit.spec
    if spec.from_matrix:
        return set(source.names())
    keys = set(spec.training.per_row.values()) | set(spec.training.per_row)
    pooling = {
        label
        for label, node in spec.formula.variables.items()
        for operand in pooled_operands(node)
        if operand.text not in spec.training.frozen and operand.all_keys() & keys
    }
    if across_rows := spec.training.opaque | pooling:
        raise RpylmError(
            f"{min(across_rows)} may depend on other rows, which a partition lacks. "
            "Compute it as a column, and fit again."
        )
    if isinstance(weights := options.get("weights"), str):
        keys |= parse_expression(weights.lstrip("~ ")).all_keys()
    return keys


def on_any_rows(predict: F) -> F:
    """For `predict`, whose first argument is new rows, or None for the fitted ones."""
    of_own_rows = on_own_rows(predict)

    @wraps(predict)
    def lazily(fit: "Model", newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        if newdata is None and is_dask(options.get("newx")):  # glmnet's name for it
            newdata = options.pop("newx")
        if newdata is None and options.get("newx") is None:
            return of_own_rows(fit, None, *arguments, **options)
        if not is_dask(newdata):
            return predict(fit, newdata, *arguments, **options)
        _refuse_arrays(options)
        source, function = Partitions(newdata), partial(_predicted, fit, (arguments, options))
        return _mapped(source, function, _keys_to_predict(fit, source, options))

    return cast(F, lazily)
