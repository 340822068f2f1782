import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
def test_every_python_line_of_the_porting_table_runs():
    page = (Path(__file__).parents[1] / "docs/porting.md").read_text("utf-8")
    lines = re.findall(r"^\|.*\| `(.*)` \|$", page.partition("## Line by line")[2], re.MULTILINE)
    names = {"np": np, "pd": pd}
    for line in ["from rpylm import *", *lines]:
        exec(line, names)
    assert len(lines) > 60
    assert (names["train"][:3] + 1).tolist() == [324, 167, 129]  # R's first picks


def test_the_readme_shows_a_real_printout():
    page = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    code, printout = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    names = {}
    exec(code, names)
    assert str(names["fit"].summary()).split() == printout.split()


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize(
    "page", sorted(Path(__file__).parents[1].glob("docs/*.md")), ids=lambda page: page.stem
)
def test_every_block_of_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "pd": pd}
    exec("from rpylm import *", names)
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(code, names)
