"""The stored form of a fit: versioned built-in values and NumPy arrays, and no class of ours.

It holds the data, the evaluated model frame and what the formula learnt. Loading solves the model
again from that frame. Whatever a released version wrote must keep loading: add a migration to
`_restore_fit` before changing what `_stored_fit` writes, fields of `Training` included.
"""

import importlib
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, quietly
from rpylm.formula.columns import from_python
from rpylm.formula.contrasts import Coding, coding_for
from rpylm.formula.data import Columns
from rpylm.formula.evaluation import Training
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.parser import parse_expression
from rpylm.formula.scope import Remembered
from rpylm.formula.syntax import Node
from rpylm.formula.terms import Formula
from rpylm.formula.values import Factor, Matrix
from rpylm.inference.aov import AnovaFit
from rpylm.models.call import Call
from rpylm.models.families import FAMILIES, Family, as_family
from rpylm.models.fit import Fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.linear import LinearFit
from rpylm.selection.stepwise import StepPath

VERSION = 1
_KINDS: dict[str, type[Fit]] = {"lm": LinearFit, "aov": AnovaFit, "glm": GeneralisedFit}
_FRAME_FIELDS = ("variables", "weights", "offset", "data_index", "selected", "complete", "size")
_RECIPE_FIELDS = ("subset", "weights", "offset", "na_action", "contrasts")


def _plain_column(column: Any) -> Any:
    """The values of a Series or Index."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return (
            "categorical",
            np.array(column.array.codes),
            _plain_column(dtype.categories),
            bool(dtype.ordered),
        )
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned", pd.DatetimeIndex(column).tz_convert(None).to_numpy(), str(dtype.tz)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column.to_numpy()
    try:
        value = from_python(pd.Series(column.array))
    except (TypeError, NotImplementedError):  # cells such as lists, which no formula could use
        value = from_python(pd.Series(list(map(str, column))))
    if not isinstance(value, Factor):
        return value
    return "coded", value.codes, [False, True] if value.kind == "logical" else list(value.levels)


def _plain(value: Any) -> Any:
    """Every tuple in the result starts with a tag that `_rebuilt` knows."""
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return list(map(_plain, value))
        case tuple():
            return "tuple", _plain(list(value))
        case Factor():
            contrast = value.contrast
            if not isinstance(contrast, str | None):
                contrast = coding_for(contrast, value.levels)
            return "factor", value.codes, list(value.levels), value.kind, _plain(contrast)
        case Coding():
            return "coding", list(value.suffixes), value.indicated, value.matrix
        case Matrix():
            return "matrix", value.values, list(value.suffixes)
        case Node() | Formula():
            return "expression" if isinstance(value, Node) else "formula", value.text
        case Family():
            return "family", value.name, value.link.name
        case pd.RangeIndex():
            return "range", value.start, value.stop, value.step, _plain(value.name)
        case pd.Index():
            levels = [_plain_column(value.get_level_values(i)) for i in range(value.nlevels)]
            return "index", levels, _plain(list(value.names))
        case pd.Series():
            return "series", _plain_column(value), _plain(value.index)
        case pd.DataFrame():
            columns = [_plain_column(column) for _, column in value.items()]
            return (
                "frame",
                columns,
                _plain(value.index),
                _plain([c if isinstance(c, int) else str(c) for c in value.columns]),
            )
        case pd.api.extensions.ExtensionArray():
            return "column", _plain_column(pd.Series(value))
        case ModuleType():
            return "public", value.__name__, None
        case pd.Timestamp() if value.tz is None:
            return value.to_datetime64()
    # Functions and contrasts from rpylm and patsy go by their public names.
    named = value if hasattr(value, "__name__") else type(value)
    package = str(getattr(named, "__module__", "")).partition(".")[0]
    if package in ("rpylm", "patsy") and hasattr(importlib.import_module(package), named.__name__):
        reference = "public", package, named.__name__
        return reference if named is value else ("instance", reference, _plain(vars(value)))
    return value


def _rebuilt(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rebuilt(item) for key, item in value.items()}
    if not isinstance(value, tuple):
        return list(map(_rebuilt, value)) if isinstance(value, list) else value
    match [value[0], *map(_rebuilt, value[1:])]:
        case "tuple", items:
            return tuple(items)
        case "factor", codes, levels, kind, contrast:
            return Factor(codes, tuple(levels), kind, contrast)
        case "coding", suffixes, indicated, matrix:
            return Coding(tuple(suffixes), indicated, matrix)
        case "matrix", values, suffixes:
            return Matrix(values, tuple(suffixes))
        case "expression", text:
            return parse_expression(text)
        case "formula", text:
            return Formula.parse(text)
        case "family", name, link:
            return FAMILIES[name](link)
        case "range", start, stop, step, name:
            return pd.RangeIndex(start, stop, step, name=name)
        case "index", levels, names:
            return (
                pd.MultiIndex.from_arrays(levels, names=names)
                if len(levels) > 1
                else pd.Index(levels[0], name=names[0])
            )
        case "series", values, index:
            return pd.Series(values, index)
        case "frame", columns, index, names:
            return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        case "column", values:
            return values
        case "categorical", codes, categories, ordered:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "zoned", values, zone:
            return pd.DatetimeIndex(values, tz="UTC").tz_convert(zone).array
        case "coded", codes, levels:
            return np.array([*levels, None], dtype=object)[codes]
        case "public", module, name:
            return (
                getattr(importlib.import_module(module), name)
                if name
                else importlib.import_module(module)
            )
        case "instance", kind, attributes:
            vars(instance := kind.__new__(kind)).update(attributes)
            return instance
    raise RpylmError(f"The stored fit is damaged: it has a part of the unknown kind {value[0]!r}.")


def _stored_fit(fit: Fit) -> dict[str, Any]:
    frame = fit.frame
    recipe = fit.frame.recipe
    options = dict(fit.options)
    if "family" in options:
        options["family"] = as_family(options["family"])
    columns = recipe.columns
    frame.check_unchanged()
    state = {
        "version": VERSION,
        "kind": next(name for name, kind in _KINDS.items() if kind is type(fit)),
        "call": [fit.call.function, dict(fit.call.arguments)],
        "options": options,
        "data": columns and [columns._frame, columns._matrices],
        "formula": frame.formula,
        "recipe": {name: getattr(recipe, name) for name in _RECIPE_FIELDS},
        "frame": {name: getattr(frame, name) for name in _FRAME_FIELDS},
        "training": vars(frame.training),
        "path": fit.path and fit.path.numbers,
    }
    return _plain(state)


def _restore_fit(stored: dict[str, Any]) -> Fit:
    if stored["version"] > VERSION:
        raise RpylmError("This fit was stored by a newer rpylm. Upgrade rpylm to load it.")
    state, columns = _rebuilt(stored), None
    if state["data"]:
        table, matrices = state["data"]
        columns = Columns(dict(table.items()) | matrices if matrices else table)
        for name in state["training"]["per_row"]:
            columns.get(name)
    training = Training(**state["training"] | {"outside": Remembered(state["training"]["outside"])})
    recipe = Recipe(state["formula"], [training.outside], columns, **state["recipe"])
    frame = ModelFrame(recipe, state["formula"], training, **state["frame"])
    with quietly():  # given when first fitted
        fit = _KINDS[state["kind"]](frame, Call(*state["call"]), state["options"])
    if state["path"]:
        fit.path = StepPath(range(len(state["path"]["Step"])), state["path"])
    return fit


_restore_fit.__module__ = "rpylm"  # the one name that stored fits refer to
