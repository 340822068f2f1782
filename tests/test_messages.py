"""What users are told is true, and its advice works."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rpylm
from rpylm import *


def test_importing_again_leaves_df_alone(mtcars):
    names = {"df": mtcars}
    exec("from rpylm import *", names)
    assert names["df"] is mtcars
    assert_allclose(rpylm.df(1, 3, 7), 0.3842510959)


def test_our_data_function_is_not_the_users_data():
    with pytest.raises(RpylmError, match=r"rpylm's own data\(\) function"):
        lm("y ~ x", data=data)


def test_a_subtracted_column_that_costs_rows_is_named(sim, recwarn):
    frame = sim[["y", "x"]].assign(cabin=["C1", "B2"] * 4 + [None] * 52)
    with pytest.warns(RpylmWarning, match="52 rows were dropped.*cabin"):
        assert nobs(lm("y ~ . - cabin", frame)) == 8
    assert nobs(lm("y ~ .", frame.drop(columns=["cabin"]))) == 60
    assert not recwarn


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d-%m-%Y", "%d %b %Y", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y %H:%M"]
)
def test_a_date_for_each_row_as_text_is_refused(sim, spelling):
    frame = sim.assign(t=pd.date_range("2020", periods=60).strftime(spelling))
    with pytest.raises(RpylmError, match="to_datetime"):
        lm("y ~ t", frame)
    assert lm("y ~ t", frame.assign(t=pd.to_datetime(frame["t"], format=spelling))).rank == 2
    assert lm("y ~ t", frame.assign(t=np.tile(frame["t"][:4], 15))).rank == 4


@pytest.mark.parametrize(
    "labels", ["Jan Feb May", "T1 T2 T3", "10-14 15-19 20-24", "A-1001 A-1002 B-7"]
)
def test_other_labels_are_not_taken_for_dates(labels):
    assert lm("y ~ g", {"y": [1, 2, 4], "g": labels.split()}).rank == 3


def test_units_are_seen_past_a_stray_value(sim):
    with pytest.warns(RpylmWarning, match="with a unit"):
        lm("y ~ power", sim.assign(power=[f"{60 + i % 20} bhp" for i in range(59)] + ["0"]))


def test_the_advice_for_empty_columns_works(sim):
    frame = sim.assign(pool=[1, 2] + [np.nan] * 58, alley=[np.nan] * 58 + [1, 2])
    with pytest.raises(RpylmError, match=r"pool in 58, alley in 58.*drop\(columns="):
        lm("y ~ .", frame)


def test_the_advice_for_aligned_columns_works():
    text = "   y     x    z\n" + "".join(f"{i:4d}{i * i:6d}{9 % i:5d}\n" for i in range(1, 13))
    with pytest.raises(RpylmError, match=r"sep=r'\\s\+'"):
        lm("y ~ .", pd.read_csv(io.StringIO(text)))
    assert lm("y ~ .", pd.read_csv(io.StringIO(text), sep=r"\s+")).rank == 3


@pytest.mark.parametrize("name", ["HIV/AIDS", "per-capita", "a:b"])
def test_a_name_with_an_operator_is_shown_in_backticks(sim, name):
    frame = sim.rename(columns={"x": name})
    with pytest.raises(RpylmError, match=f"`{name}`"):
        lm(f"y ~ {name}", frame)
    assert lm(f"y ~ `{name}`", frame).rank == 2
