"""What an editor sees in a user's program."""

import re
from pathlib import Path

from mypy import api

PROGRAM = """
from typing import Any, assert_type
import pandas as pd
from rpylm import *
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
analysis.resdiuals  # union-attr
fit.summary().r_sqared  # attr-defined
fit.null_deviance  # attr-defined
lm("mpg ~ wt", dta=cars)  # call-arg
confint(fit, level="high")  # call-overload
"""


def test_mypy_knows_the_types_and_catches_slips(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    report, _, _ = api.run(["--config-file=", "--follow-imports=silent", "-c", PROGRAM])
    found = re.findall(r"^<string>:(\d+): error: .*\[(.*)\]$", report, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    expected = [(str(number), line.split("# ")[1]) for number, line in lines if "# " in line]
    assert found == expected, report
