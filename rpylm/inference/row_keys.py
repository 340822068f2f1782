"""Variables that group or order a fit's rows, and need not be in its formula."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.core.scope import Caller
from rpylm.errors import RpylmError
from rpylm.formula.columns import from_python, native, to_python
from rpylm.formula.evaluation import Evaluator
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env, Known
from rpylm.formula.values import Factor
from rpylm.linalg.rows import ALL, Chosen

Keys = str | Formula | ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]


def _named(frame: ModelFrame, text: str | Formula, env: Env | None) -> list[pd.Series]:
    """A column of the fit's data, or the variables of a one-sided formula."""
    columns = frame.recipe.columns
    if isinstance(text, str) and columns and text in columns.names():
        return [pd.Series(columns.reopened({text}).get(text), frame.data_index)]
    formula = as_formula(f"~ {text}" if "~" not in str(text) else text)
    if formula.left or formula.has_dot:
        raise RpylmError(f'Name the variables in a one-sided formula like "~ firm", not "{text}".')
    found = []
    for node in formula.variables.values():
        if node.kind == "name" and columns and node.value in columns.names():
            found += _named(frame, node.value, env)
            continue
        caller = Caller(env, frame.recipe.local_ids)
        names = Known(formula.known, caller, {**frame.recipe.spare, **frame.given})
        evaluator = Evaluator(columns and columns.reopened(set(node.all_keys())), names)
        found.append(to_python(evaluator.variable(node), evaluator.index))
    return found


def _separated(frame: ModelFrame, keys: Any, env: Env | None) -> list[Any]:
    """One vector for each variable."""
    if isinstance(keys, str | Formula):
        return _named(frame, keys, env)
    if isinstance(keys := native(keys), pd.DataFrame | Mapping):
        return [native(values) for _, values in keys.items()]
    if isinstance(keys, list | tuple) and len(keys) not in (frame.size, len(frame.data_index)):
        columns = frame.recipe.columns.names() if frame.recipe.columns else []
        if all(np.ndim(key) or key in columns for key in keys):
            return [vector for key in keys for vector in _separated(frame, key, env)]
    return list(np.transpose(keys)) if np.ndim(keys) == 2 else [keys]


def row_keys(
    frame: ModelFrame, keys: Keys, argument: str, used: Chosen, env: Env | None
) -> list[pd.Series]:
    """Each variable of `keys`, on the `used` ones of the frame's rows."""
    found = []
    for vector in _separated(frame, keys, env):
        if np.ndim(vector) == 1 and not isinstance(vector, pd.Series):
            vector = pd.Series(vector)
            if len(vector) == len(frame.data_index) != frame.size:
                vector = vector.iloc[frame.positions]
        elif isinstance(vector, pd.Series):
            vector = frame.on_rows(vector, argument)
        if np.shape(vector) != (frame.size,):
            raise RpylmError(
                f"{argument} needs a value for each of the data's {len(frame.data_index)} rows, "
                f"but has {np.size(vector)}. A column's name will do."
            )
        found.append(vector.iloc[used])
        if count := found[-1].isna().sum():
            raise RpylmError(
                f"{argument} is missing in {count} of the fit's rows. Fit again without those rows."
            )
    if not found:
        raise RpylmError(f'{argument} names no variable. Give one, as in "~ firm".')
    return found


def row_order(frame: ModelFrame, by: Keys, env: Env | None, used: Chosen = ALL) -> np.ndarray:
    """The positions that sort the `used` rows by one variable. Ties keep their order."""
    times, *others = row_keys(frame, by, "order_by", used, env)
    if others:
        raise RpylmError('order_by takes one variable, such as "~ year".')
    if isinstance(labels := from_python(times), Factor):  # text sorts as in R
        times = pd.Series(labels.sorted().codes)
    return times.argsort(kind="stable").to_numpy()
