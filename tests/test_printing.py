import copy
import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from rpylm import *
from rpylm.printing.layout import matrix_lines
from rpylm.printing.numbers import format_numbers, format_p_values, zap_small

RECORDED = json.loads(
    gzip.decompress((Path(__file__).parent / "conformance/formats.json.gz").read_bytes())
)


def test_numbers_are_formatted_as_r_formats_them():
    assert [case for case in RECORDED if format_numbers(case[0], case[1]) != case[2]] == []


def test_small_numbers_are_zapped_as_r_zaps_them():
    assert [c for c in RECORDED if format_numbers(zap_small(c[0], c[1]), c[1]) != c[3]] == []


def test_p_values_are_formatted_as_r_formats_them():
    assert [case for case in RECORDED if format_p_values(case[4], case[1]) != case[5]] == []


def test_wide_characters_line_up():
    assert matrix_lines(["価格", "x"], {"n": ["1", "2"]}) == ["     n", "価格 1", "x    2"]


def test_the_call_names_the_callers_variables(mtcars):
    df, w = mtcars, mtcars["carb"]
    del mtcars
    fit = lm("mpg~wt", data=df, weights=w, subset="cyl>4", na_action="exclude")
    assert (
        repr(fit.call) == "lm(formula = mpg ~ wt, data = df, subset = cyl > 4, weights = w, \n"
        "    na.action = na.exclude)"
    )
    assert repr(glm("am ~ wt", binomial(link="probit"), df[:30]).call) == (
        'glm(formula = am ~ wt, family = binomial(link = "probit"), data = <DataFrame>)'
    )


@pytest.fixture
def awkward(sim):
    return lm("y ~ .", sim[["x", "z", "w", "y"]].set_axis(["a_b", "<b>", "a|b", "y"], axis=1))


@pytest.mark.parametrize("make", [summary, anova, model_table])
def test_names_stay_text_in_reports(awkward, make):
    result = make(awkward)
    assert "&lt;b&gt;" in result.to_html() and "<b>" not in result.to_html()
    assert all(text in result.to_markdown() for text in (r"a\_b", r"a\|b", "&lt;b&gt;"))
    assert all(text in result.to_latex() for text in (r"a\_b", r"a\textbar{}b", r"\textless{}b"))


def test_model_table_puts_each_coefficient_in_its_row(mtcars):
    line, logistic = lm("am ~ wt", mtcars), glm("am ~ hp + wt", binomial, mtcars)
    rows = [row.split() for row in str(model_table(line, logistic)).splitlines()]
    assert rows[0] == ["line", "logistic"]
    assert rows[3:7] == [
        ["wt", "-0.353***", "-8.083**"],
        ["(0.067)", "(3.069)"],
        ["hp", "0.036*"],
        ["(0.018)"],
    ]


def test_r_spellings_work_or_point_to_ours(mtcars):
    fit = lm("mpg ~ wt", mtcars)
    assert fit["coefficients"].equals(fit.coef)
    assert summary(fit)["adj.r.squared"] == summary(fit).adj_r_squared
    assert (fit.fitted.values == fit.fitted_values).all()
    with pytest.raises(AttributeError, match="r_squared"):
        summary(fit).r.squared  # noqa: B018
    with pytest.raises(AttributeError, match="df_residual"):
        fit.df.residual  # noqa: B018


def test_a_summary_of_data_holds_its_numbers(sim):
    result = summary(sim)
    assert np.allclose(
        result["x"],
        [*sim["x"].quantile([0, 0.25, 0.5]), sim["x"].mean(), *sim["x"].quantile([0.75, 1])],
    )
    assert summary(sim["g"].astype("category"))["a"] == (sim["g"] == "a").sum()
    assert repr(summary(pl.from_pandas(sim))) == repr(summary(sim.to_dict("list"))) == repr(result)
    assert repr(summary(sim[["x", "x"]])).count("Median") == 2


def test_a_summary_keeps_its_options_when_stored(mtcars):
    result = summary(glm("am ~ wt", binomial, mtcars), dispersion=4, correlation=True)
    assert repr(copy.deepcopy(result)) == repr(result)
    assert np.allclose(tidy(result)["std.error"], np.sqrt(np.diag(result.cov_scaled)))
