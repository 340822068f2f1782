"""What an editor sees in a user's program."""

import contextlib
import doctest
import inspect
import re
from pathlib import Path

import pytest
from mypy import api
from protocol.cases import ARGUMENTS
from test_protocol import MODELS, VERBS, descendants

import rpylm
from rpylm.printing.reports import Report
from rpylm.printing.result import Result

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(rpylm, name) for name in [*rpylm.__all__, "df"]}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
PROGRAM = """
from typing import Any, assert_type
import numpy as np
import pandas as pd
from rpylm import *
from rpylm.inference.adjusted_means.means import AdjustedMeans
from rpylm.models.aov import AnovaFit, StrataFit, StrataSummary
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.linear import LinearFit
from rpylm.models.summaries import GeneralisedSummary, LinearSummary
from rpylm.printing.table import Table
from rpylm.smoothers.additive.backfit_summary import BackfitSummary
from rpylm.smoothers.additive.penalised_summary import PenalisedSummary

cars = assert_type(data("mtcars"), pd.DataFrame)
fit = assert_type(lm("mpg ~ wt", data=cars), LinearFit)
logistic = assert_type(glm("am ~ wt", binomial, cars), GeneralisedFit)
assert_type(fit.summary(), LinearSummary)
assert_type(summary(logistic), GeneralisedSummary)
assert_type(summary(fit).r_squared, float)
assert_type(coef(fit), pd.Series)
assert_type(coef(summary(fit)), pd.DataFrame)
assert_type(predict(fit, cars), pd.Series)
assert_type(predict(fit, cars, interval="confidence"), pd.DataFrame)
assert_type(fit.predict(cars, se_fit=True).se_fit, pd.Series)
assert_type(predict(logistic, cars, type="response"), pd.Series)
assert_type(step(logistic), GeneralisedFit)
assert_type(update(fit, ". ~ . + hp"), LinearFit)
assert_type(residuals(fit), pd.Series)
assert_type(AIC(fit), float)
assert_type(AIC(fit, logistic), pd.DataFrame)
assert_type(tidy(fit), pd.DataFrame)
assert_type(rlm("mpg ~ wt", cars).w, pd.Series)
assert_type(cv_glmnet("mpg ~ .", cars).lambda_min, float)
analysis = assert_type(aov("mpg ~ factor(cyl)", cars), AnovaFit | Any)
assert_type(summary(analysis), Table | Any)
assert_type(analysis.update(". ~ . + Error(am)"), AnovaFit | Any)
TukeyHSD(analysis), analysis.residuals
if isinstance(analysis, StrataFit):
    assert_type(summary(analysis), StrataSummary)
    analysis.residuals  # attr-defined
smooth = assert_type(summary(gam("mpg ~ s(wt)", data=cars)), BackfitSummary | PenalisedSummary)
assert_type(smooth.anova, Table)
smooth.r_sq  # union-attr
if isinstance(smooth, PenalisedSummary):
    assert_type(smooth.r_sq, float)
assert_type(qnorm([0.025, 0.975]), np.ndarray)
assert_type(dbinom(range(3), 2, 0.5), np.ndarray)
assert_type(pt(2, 10), float)
assert_type(pnorm(cars["wt"]), pd.Series)
assert_type(power_t_test(n=10, delta=1).power, float)
t_test(cars["wt"]).conf_int[0]
means = assert_type(emmeans(fit, "wt"), AdjustedMeans | Any)
means.to_frame(), emmeans(fit, "pairwise ~ wt").contrasts
assert_type(summary(means), AdjustedMeans | Any)
assert_type(confint(means), AdjustedMeans | Any)
assert_type(pairs(means, adjust="holm"), AdjustedMeans | Any)
assert_type(TukeyHSD(analysis).cyl, Table)
anova(fit).Df, anova(fit).loc["wt"]
assert_type(sigma(manova("cbind(mpg, hp) ~ wt", cars)), pd.Series)
assert_type(deviance(glmnet("mpg ~ .", cars)), np.ndarray)
gears = multinom("gear ~ wt", cars)
assert_type(coef(gears), pd.DataFrame | Any)
assert_type(fitted(gears), pd.DataFrame | Any)
assert_type(residuals(gears), pd.DataFrame | Any)
assert_type(summary(gears).standard_errors, pd.DataFrame | Any)
assert_type(predict(gears, cars), pd.Series)
assert_type(predict(polr("gear ~ wt", cars), cars, type="probs"), pd.DataFrame | Any)
def slopes(table: pd.DataFrame, rows: np.ndarray) -> pd.Series: return coef(fit)
def ends(table: pd.DataFrame, rows: np.ndarray) -> list[float]: return [0, 1]
assert_type(boot(cars, slopes, 99).t0, pd.Series)
assert_type(boot(cars, ends, 99).t0, np.ndarray)
boot(cars, lambda table, rows: table["wt"].iloc[rows].mean(), 99).t0 + 1
lda("gear ~ wt", data=cars, CV=True).posterior, lda("gear ~ wt", cars, tol=0.1).scaling
lda("gear ~ wt", dta=cars)  # call-overload
qda("gear ~ wt", cars, CV=True, tol=0.1)  # call-overload
power_t_test(n=10, delta=1).pwr  # attr-defined
assert_type(influence_measures(fit).infmat, pd.DataFrame)
assert_type(coef(glmnet("mpg ~ .", cars), s=1), pd.Series)
assert_type(glmnet("mpg ~ .", cars).coef(), pd.DataFrame)
coef(cv_glmnet("mpg ~ .", cars)).tolist(), step(fit).path.plot()
analysis.resdiuals  # union-attr
fit.summary().r_sqared  # attr-defined
fit.null_deviance  # attr-defined
lm("mpg ~ wt", dta=cars)  # call-arg
confint(fit, level="high")  # call-overload
"""


def faults(program):
    """The lines that mypy rejects, each with the code of its error."""
    flags = ["--follow-imports=silent", "--ignore-missing-imports", "--allow-redefinition"]
    with contextlib.chdir(ROOT):
        report, _, status = api.run(["--config-file=", *flags, "-c", program])
    assert status < 2, report
    found = re.findall(r"^<string>:(\d+): error: .*\[(.*)\]$", report, re.MULTILINE)
    return {program.splitlines()[int(number) - 1]: code for number, code in found}


def test_mypy_knows_the_types_and_catches_slips():
    slips = {line: line.split("# ")[1] for line in PROGRAM.splitlines() if "# " in line}
    assert faults(PROGRAM) == slips


def test_mypy_accepts_every_verb_that_a_model_has():
    lines = ["from rpylm import *", "rows = data('cars')"]
    for number, (model, case) in enumerate(MODELS.items()):
        kind, fit = type(case.fit), f"fit{number}"
        lines += [f"import {kind.__module__}", f"{fit}: {kind.__module__}.{kind.__name__}"]
        for verb in sorted(VERBS[model] - {"pickle", "refit"}):
            named = [f"{name}='x'" for name in ARGUMENTS.get(verb, {})]
            leading = ["rows", fit] if verb == "cv_glm" else [fit]
            lines.append(f"{verb}({', '.join(leading + named)})")
    assert faults("\n".join(lines)) == {}


def test_mypy_accepts_the_documented_programs():
    lines = ["import numpy as np, pandas as pd", "from scipy import special, stats"]
    lines += ["from rpylm import *"]
    for number, page in enumerate([ROOT / "README.md", *ROOT.glob("docs/*.md")]):
        text = page.read_text("utf-8")
        code = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
        code += [example.source for example in doctest.DocTestParser().get_examples(text)]
        tables = text.partition("## Line by line")[2].partition("\n## ")[0]
        code += re.findall(r"^\|.*\| `(.*)` \|$", tables, re.MULTILINE)
        lines += [f"def page{number}() -> None:", "    pass"]
        lines += [f"    {line}" for line in "\n".join(code).splitlines() if "import *" not in line]
    # pandas's stubs don't know a label's type, and only its formula tells which summary a gam has.
    excused = r"idxm(in|ax)\(\)|summary\(gam\("
    assert [line for line in faults("\n".join(lines)) if not re.search(excused, line)] == []


def test_help_shows_signatures_as_they_are_written():
    shown = list(FUNCTIONS.values())
    for kind in descendants(Result) | descendants(Report):
        methods = inspect.getmembers(kind, inspect.isfunction)
        shown += [method for name, method in methods if not name.startswith("_")]
    signatures = {each.__qualname__: str(inspect.signature(each)) for each in shown}
    assert {
        k for k, text in signatures.items() if "numpy._typing" in text or len(text) > 800
    } == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_names_each_argument_or_a_function_that_does(name):
    def prose(function):
        return FUNCTIONS[function].__doc__.partition(">>>")[0]

    cited = FUNCTIONS.keys() & re.findall(r"`(\w+)`", prose(name))
    words = set(re.findall(r"\w+", " ".join(map(prose, [name, *cited]))))
    words |= {"data", "subset", "env", "ax"}  # which mean the same everywhere
    _, *others = inspect.signature(FUNCTIONS[name]).parameters.values()
    named = [
        each.name for each in others if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    assert [each for each in named if not {each, each.rstrip("_")} & words] == []
