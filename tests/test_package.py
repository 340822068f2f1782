import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import rpylm

ROOT = Path(rpylm.__file__).parent
LAYERS = [
    "errors",
    "bundled",
    "printing",
    "linalg",
    "formula",
    "models",
    "inference",
    "resampling",
    "selection",
    "plots",
    "storage",
]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    paths = [*ROOT.glob(f"{layer}/*.py"), *ROOT.glob(f"{layer}.py")]
    modules = {module for path in paths for module in imports_of(path)}
    used = {module.split(".")[1] for module in modules if module.startswith("rpylm.")}
    assert paths and used <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert ("patsy" in modules) == (layer == "formula")


def test_star_import_gives_the_documented_api_only():
    names = {}
    exec("from rpylm import *", names)
    del names["__builtins__"]
    page = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    assert [name for name in names if f"`{name}" not in page] == []
    assert not any(map(inspect.ismodule, names.values()))
    assert [name for name, value in names.items() if ">>>" not in value.__doc__] == [
        "RpylmError",
        "RpylmWarning",
    ]


def test_slow_libraries_load_only_when_needed():
    slow = ("matplotlib", "scipy.linalg", "scipy.special", "scipy.stats", "tabulate", "tqdm")
    code = f"import sys, rpylm; print([name for name in {slow} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("name", rpylm.data())
def test_every_data_set_loads_and_is_credited(name):
    frame = rpylm.data(name)
    assert len(frame) > 10 and frame.select_dtypes("category").notna().all(axis=None)
    assert f"`{name}`" in (Path(__file__).parents[1] / "datasets/README.md").read_text("utf-8")
