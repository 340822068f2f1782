"""The data sets that ship with rpylm."""

import json
from functools import cache
from pathlib import Path
from typing import Any, overload

import pandas as pd

from rpylm.errors import RpylmError

# Inside the package in a wheel, beside it in a checkout.
_FOLDERS = [folder / "datasets" for folder in Path(__file__).parents[:2]]


@cache
def _catalogue() -> tuple[Path, dict[str, Any]]:
    folder = next(filter(Path.is_dir, _FOLDERS))
    return folder, json.loads((folder / "columns.json").read_text("utf-8"))


@overload
def data(name: str) -> pd.DataFrame: ...
@overload
def data(name: None = None) -> list[str]: ...
def data(name: str | None = None) -> pd.DataFrame | list[str]:
    """Load a bundled data set, with R's factor levels. With no name, list the sets.

    >>> list(data("Carseats")["ShelveLoc"].cat.categories)
    ['Bad', 'Good', 'Medium']
    >>> data()[:3]
    ['airquality', 'anscombe', 'Auto']
    """
    folder, catalogue = _catalogue()
    if name is None:
        return sorted(catalogue, key=str.lower)
    if name not in catalogue:
        raise RpylmError(f"No data set is named {name!r}. There are: {', '.join(data())}.")
    about = catalogue[name]
    types = {
        column: pd.CategoricalDtype(levels, ordered=column in about["ordered"])
        for column, levels in about["factors"].items()
    }
    row_names = 0 if about["row_names"] else None
    return pd.read_csv(folder / f"{name}.csv", index_col=row_names, dtype=types).rename_axis(None)
