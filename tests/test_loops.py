"""One formula fitted many times: nothing from one fit may reach the next."""

import numpy as np
import pandas as pd
import pytest

from rpylm import RpylmError, coef, lm, predict, update


def arrays(seed, rows=30):
    random = np.random.default_rng(seed)
    return {
        "y": random.normal(size=rows),
        "x": np.where(np.arange(rows) == seed, np.nan, random.normal(size=rows)),
        "count": random.integers(0, 9, rows),
        "single": random.normal(size=rows).astype(np.float32),
        "flag": random.random(rows) < 0.5,
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ x * flag + factor(count > 4)", "y ~ 1"])
def test_a_dict_of_arrays_fits_as_its_data_frame_does(formula, seed):
    columns, new = arrays(seed), arrays(seed + 1, 5)
    fit, expected = lm(formula, columns), lm(formula, pd.DataFrame(columns))
    pd.testing.assert_series_equal(coef(fit), coef(expected))
    pd.testing.assert_series_equal(fit.residuals, expected.residuals)
    pd.testing.assert_series_equal(predict(fit, new), predict(fit, pd.DataFrame(new)))


def test_a_fit_owns_the_arrays_of_a_dict():
    columns = arrays(0)
    fit, expected = lm("y ~ x", columns), lm("y ~ x + count", arrays(0))
    columns["x"] *= 2
    pd.testing.assert_series_equal(coef(update(fit, ". ~ . + count")), coef(expected))
    columns["count"] += 1
    with pytest.raises(RpylmError, match="changed in other ways"):
        update(fit, ". ~ . + count")


def test_a_blank_row_of_a_dict_is_no_observation():
    columns = {"x": np.array([1, 2, np.nan, 4, 7]), "y": np.array([2, 1, np.nan, 5, 6])}
    assert len(lm("y ~ poly(x, 2)", columns).residuals) == 4


def test_each_fit_is_coded_for_its_own_data():
    y, text = np.arange(6.0) ** 2, list("abcabc")
    cases = [
        (text, None, ["gb", "gc"]),
        (list("abdabd"), None, ["gb", "gd"]),
        (pd.Categorical(text, list("cba")), None, ["gb", "ga"]),
        (pd.Categorical(text, ordered=True), None, ["g.L", "g.Q"]),
        (text, {"g": "contr.sum"}, ["g1", "g2"]),
        (np.arange(6.0), None, ["g"]),
        (np.arange(6) > 2, None, ["gTRUE"]),
        (np.c_[np.arange(6.0), np.sqrt(np.arange(6))], None, ["g1", "g2"]),
    ]
    for g, contrasts, names in cases * 2:
        assert list(coef(lm("y ~ g", {"y": y, "g": g}, contrasts=contrasts)).index[1:]) == names


def test_editing_the_names_of_one_fit_leaves_the_next_alone():
    lm("y ~ x", arrays(0)).estimates().names.remove("(Intercept)")
    assert list(coef(lm("y ~ x", arrays(1))).index) == ["(Intercept)", "x"]


@pytest.mark.parametrize("label", [7, np.nan])
def test_a_label_that_is_not_text_is_found_by_its_text(label):
    table = pd.DataFrame({"y": [1.0, 3, 5, 7], label: [0.0, 1, 2, 3]})
    np.testing.assert_allclose(coef(lm("y ~ .", table)), [1, 2])
