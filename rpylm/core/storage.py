"""The stored form of a model: a versioned dict of what it uses, from which loading fits it again.

Whatever a released version wrote must keep loading. So add a step to `restore` before changing what
`stored` writes, and that includes the fields of `Recipe`, `ModelFrame` and `Training`.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import pandas as pd

from rpylm.core.call import Call
from rpylm.core.plain import plain, rebuilt
from rpylm.errors import RpylmError, quietly
from rpylm.formula.data import Columns, UserColumns
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.formula.revising import pruned
from rpylm.formula.training import Training

VERSION = 3  # which only a fit to a Dask frame needs. The others are written as version 2
KINDS: dict[str, type] = {}  # each model enters itself


def _fields(record: Any, *but: str) -> dict[str, object]:
    return {
        each.name: getattr(record, each.name) for each in fields(record) if each.name not in but
    }


def stored(
    kind: str | type, frame: ModelFrame, call: Call, options: Mapping[str, Any], known: object
) -> dict[str, Any]:
    state = {"kind": kind, "call": [call.function, dict(call.arguments)]}
    return plain(state | {"options": options, "known": known} | _of_frame(frame))


def _of_frame(frame: ModelFrame) -> dict[str, Any]:
    if isinstance(frame, PartitionedFrame):
        recipe = _fields(frame.reading.recipe, "columns", "local_ids")
        return {"version": 3, "recipe": recipe, "partitioned": frame.stored()}
    frame.check_unchanged()
    frame = pruned(frame)
    columns = frame.recipe.columns
    return {
        "version": 2,
        "data": [columns.taken, columns.index] if columns else None,
        "recipe": _fields(frame.recipe, "columns", "local_ids"),
        "frame": _fields(frame, "recipe", "training"),
        "training": _fields(frame.training),
    }


def _from_version_1(state: dict[str, Any]) -> Columns | None:
    """It held every column of the data, and the caller's vectors among what was learnt."""
    training = state["training"]
    given = {k: training["outside"].pop(k) for k in training["per_row"] if k in training["outside"]}
    training["tables"] = {
        k: list(v.columns) for k, v in given.items() if isinstance(v, pd.DataFrame)
    }
    state["frame"] |= {"formula": state["formula"], "given": given}
    state["recipe"]["formula"] = state["formula"]
    state["known"] = {"path": state["path"]}
    if not state["data"]:
        return None
    columns = UserColumns(state["data"][0])
    columns.matrices = state["data"][1]
    for name in training["per_row"]:
        columns.get(name)
    return columns


def _frame_from(state: dict[str, Any]) -> ModelFrame:
    if "partitioned" in state:
        return PartitionedFrame.restored(Recipe(**state["recipe"]), state["partitioned"])
    if state["version"] == 1:
        columns = _from_version_1(state)
    else:
        columns = Columns(*state["data"]) if state["data"] else None
    recipe = Recipe(columns=columns, **state["recipe"])
    return ModelFrame(recipe=recipe, training=Training(**state["training"]), **state["frame"])


def restore(stored: dict[str, Any]) -> object:
    if stored["version"] > VERSION:
        raise RpylmError("This fit was stored by a newer rpylm. Upgrade rpylm to load it.")
    state = rebuilt(stored)
    frame = _frame_from(state)
    if isinstance(kind := state["kind"], str) and kind not in KINDS:
        raise RpylmError(f"This fit is of the kind {kind!r}. Upgrade rpylm to load it.")
    with quietly():  # any warnings were given when it was first fitted
        return KINDS.get(kind, kind)(
            frame, Call(*state["call"]), state["options"], **state["known"]
        )


restore.__module__, restore.__qualname__ = "rpylm", "_restore_fit"  # what every stored fit names
