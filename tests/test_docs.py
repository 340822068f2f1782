import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from rpylm import rnorm, runif, sample, set_seed

ROOT = Path(__file__).parents[1]


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
def test_every_python_line_of_the_porting_table_runs():
    page = (ROOT / "docs/porting.md").read_text("utf-8")
    tables = page.partition("## Line by line")[2].partition("\n## ")[0]
    lines = re.findall(r"^\|.*\| `(.*)` \|$", tables, re.MULTILINE)
    names = {"np": np, "pd": pd, "special": special, "stats": stats}
    for line in ["from rpylm import *", *lines]:
        exec(line, names)
    assert len(lines) == tables.count("\n|") - 2 * tables.count("###")  # every row but the headings
    assert (names["train"][:3] + 1).tolist() == [324, 167, 129]  # R's first picks


def run_blocks(page):
    """Sessions with prompts are run as doctests instead."""
    names = {"np": np, "pd": pd}
    exec("from rpylm import *", names)
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(code, names)
    return names


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    set_seed(1)
    sales = pd.DataFrame({"TV": runif(120, 0, 300).round(1), "Radio": runif(120, 0, 50).round(1)})
    sales["Gender"] = sample(["Female", "Male"], 120, replace=True)
    sales["Sales"] = (3 + 0.045 * sales["TV"] + 0.19 * sales["Radio"] + rnorm(120, 0, 1.7)).round(1)
    sales.to_csv("sales.csv", index=False)
    # As the guide's R lines write them.
    Path("d.csv").write_text('"","y","dose","pain"\n"1",1.5,"2","None"\n"2",NA,"10",NA\n')
    Path("levels.json").write_text('{"dose":[["2","10"],[false]],"pain":[["None","Mild"],[true]]}')


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.stem)
def test_every_block_of_python_runs(page, users_files):
    run_blocks(page)


def test_the_readme_shows_a_real_printout(users_files, capsys):
    names = run_blocks(page := ROOT / "README.md")
    printout = re.search(r"```text\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]
    assert capsys.readouterr().out.partition("Start:")[0].split() == printout.split()
    assert list(names["best"].coef.index) == ["(Intercept)", "TV", "Radio"]


def test_a_data_set_from_r_keeps_its_factors(users_files):
    table = run_blocks(ROOT / "docs/porting.md")["d"]
    assert list(table["dose"].cat.categories) == ["2", "10"] and not table["dose"].cat.ordered
    assert table["dose"].cat.codes.tolist() == [0, 1]
    assert table["pain"].dtype == pd.CategoricalDtype(["None", "Mild"], ordered=True)
    assert table["pain"].isna().tolist() == table["y"].isna().tolist() == [False, True]


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, heading in re.findall(r"\]\(([^):#]+)#?([\w-]*)\)", page.read_text("utf-8")):
            assert (target := page.parent / path).exists(), (page.name, path)
            if heading:
                assert f"# {heading.replace('-', ' ')}\n" in target.read_text("utf-8").lower()
