import copy
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from patsy import Sum  # noqa: F401

from rpylm import *


def varied_data():
    frame = data("Carseats")[:40].rename(index="store {}".format)
    frame.loc["store 3", "Income"] = None
    return frame.assign(
        day=pd.date_range("2024-01-01", periods=40, tz="Europe/Paris"), note=list("abcd") * 10
    ).astype({"Age": "Int64"})


def varied_fits():
    frame, degree = varied_data(), 2  # noqa: F841
    return [
        lm(
            "Sales ~ poly(Price, degree) + C(ShelveLoc, Sum) + day + np.log(Income)",
            frame,
            weights="Age",
            na_action="exclude",
        ),
        glm(
            "US ~ ns(Price, 2) + note + I(Age - mean(Age))",
            binomial("probit"),
            frame,
            contrasts={"note": contr_sum},
        ),
        step(
            lm(
                "Sales ~ Price + Age + cut(Population, 3) + cr(CompPrice, df=3)",
                frame,
                subset="Price > 80",
            ),
            trace=0,
        ),
        aov("Sales ~ ShelveLoc", frame),
        regsubsets("Sales ~ ShelveLoc + Price", frame).select(2),
    ]


def assert_same(loaded, fit):
    frame = varied_data()
    assert str(summary(loaded)) == str(summary(fit)) and str(loaded.path) == str(fit.path)
    assert list(residuals(loaded).index) == list(residuals(fit).index)
    assert_allclose(predict(loaded, frame[4:9]), predict(fit, frame[4:9]))
    larger = (update(each, ". ~ . + Education", data=frame) for each in (loaded, fit))
    assert_allclose(*map(coef, larger), 1e-6)


@pytest.mark.parametrize("position", range(5))
def test_fits_survive_pickle_deepcopy_and_joblib(position, tmp_path):
    fit = varied_fits()[position]
    joblib.dump(fit, tmp_path / "fit")
    for loaded in (
        pickle.loads(pickle.dumps(fit)),
        copy.deepcopy(fit),
        joblib.load(tmp_path / "fit"),
    ):
        assert_same(loaded, fit)


def test_fits_stored_in_version_1_still_load():
    stored = pickle.loads((Path(__file__).parent / "stored/version-1.pickle").read_bytes())
    for loaded, fit in zip(stored, varied_fits(), strict=True):
        assert_same(loaded, fit)
        assert_allclose(*(coef(update(each, ". ~ . + Education")) for each in (loaded, fit)), 1e-6)


def test_the_stored_form_names_no_class_of_ours_or_of_pandas():
    operations = pickletools.genops(pickle.dumps(varied_fits(), protocol=3))
    names = {argument for operation, argument, _ in operations if operation.name == "GLOBAL"}
    assert {
        name for name in names if not name.startswith(("numpy", "builtins", "zoneinfo", "pytz"))
    } == {"rpylm _restore_fit"}


def test_a_fit_predicts_in_a_new_process(mtcars):
    fit = lm("mpg ~ poly(wt, 2) + factor(cyl)", mtcars)
    code = (
        "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict({'wt': 3, 'cyl': 6})[0])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(fit))
    assert np.isclose(float(output), predict(fit, {"wt": 3, "cyl": 6})[0])


def test_a_newer_format_is_refused(mtcars):
    restore, (state,) = lm("mpg ~ wt", mtcars).__reduce__()
    with pytest.raises(RpylmError, match="newer"):
        restore(state | {"version": 99})


def test_odd_column_names_survive(sim):
    fit = lm("y ~ .", sim.set_axis(["", None, "a`b\\", "TRUE", "y"], axis=1))
    assert coef(copy.deepcopy(fit)).equals(coef(fit))
