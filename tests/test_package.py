import ast
import inspect
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rpylm

ROOT = Path(rpylm.__file__).parent
LAYERS = [
    "errors", "arguments", "bundled", "printing", "linalg", "formula", "probability", "core",
    "models", "smoothers", "inference", "resampling", "selection", "plots",
]  # fmt: skip


def imports_in(node):
    """Dotted names, but for those that a method imports when called, or only its annotations."""
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not isinstance(node, ast.ClassDef) and "TYPE_CHECKING" not in ast.unparse(node)[:17]:
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def stray_imports(source, layer):
    allowed = {f"rpylm.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]}
    if layer == "formula":
        allowed.add("patsy")
    names = (name for node in ast.parse(source).body for name in imports_in(node))
    heads = {".".join(name.split(".")[: 2 if name.startswith("rpylm") else 1]) for name in names}
    return {head for head in heads if head.startswith(("rpylm", "patsy"))} - allowed


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    paths = [*ROOT.glob(f"{layer}/**/*.py"), *ROOT.glob(f"{layer}.py")]
    assert paths and not any(stray_imports(path.read_text("utf-8"), layer) for path in paths)


def test_every_module_has_a_layer():
    assert {path.stem for path in ROOT.glob("[a-z]*")} - {"py", "datasets"} == set(LAYERS)


@pytest.mark.parametrize(
    "source",
    [
        "from rpylm import step",
        "import rpylm",
        "import patsy",
        "def helper():\n    from rpylm.plots.fits import termplot",
    ],
)
def test_the_layer_check_sees_each_way_of_importing(source):
    assert stray_imports(source, "models")


def documented_calls():
    """Each name in the first column of the API page, and the arguments shown with it."""
    page = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    cells = re.findall(r"^\| (.*?) \|", page.partition("## Fields")[0], re.MULTILINE)
    return re.findall(r"`(\w+)(?:\((.*?)\))?`", " ".join(cells))


@pytest.mark.parametrize(("name", "shown"), [call for call in documented_calls() if call[1]])
def test_the_api_page_shows_true_arguments(name, shown):
    parameters = inspect.signature(getattr(rpylm, name)).parameters
    arguments = shown.split(", ")
    unnamed = list(itertools.takewhile(str.isidentifier, arguments))
    by_position = [k for k, each in parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
    assert unnamed == by_position[: len(unnamed)]
    assert {each.rstrip("=") for each in arguments} - {"..."} <= set(parameters)


def test_star_import_gives_the_documented_api_only():
    names = {}
    exec("from rpylm import *", names)
    del names["__builtins__"]
    assert sorted(name for name, _ in documented_calls()) == sorted([*names, "df"])
    assert not any(map(inspect.ismodule, names.values()))
    assert [name for name, value in names.items() if ">>>" not in value.__doc__] == [
        "RpylmError",
        "RpylmWarning",
    ]


def test_slow_libraries_load_only_when_needed():
    slow = ("matplotlib", "scipy.linalg", "scipy.sparse", "scipy.special", "scipy.stats")
    slow += ("tabulate", "tqdm")
    code = f"import sys, rpylm; print([name for name in {slow} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("name", rpylm.data())
def test_every_data_set_loads_and_is_credited(name):
    frame = rpylm.data(name)
    assert len(frame) > 10 and frame.select_dtypes("category").notna().all(axis=None)
    assert f"`{name}`" in (Path(__file__).parents[1] / "datasets/README.md").read_text("utf-8")
