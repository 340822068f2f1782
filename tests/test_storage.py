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
from rpylm.core.storage import KINDS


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


def other_models():
    set_seed(1)
    frame, text = varied_data().dropna(), "Sales ~ Price + Age + ShelveLoc"
    matrix = frame[["Price", "Age", "Income"]].astype(float)
    return [
        rlm(text, frame, psi=psi_bisquare, c=5),
        glmnet(matrix, frame["Sales"], alpha=0.5),
        cv_glmnet(text, frame, nfolds=4),
        regsubsets(text, frame, nvmax=3),
        pcr(text, frame, validation="CV", scale=True),
        plsr(text, frame, ncomp=2),
    ]


def test_fits_stored_in_version_2_still_load():
    fits, others = pickle.loads((Path(__file__).parent / "stored/version-2.pickle").read_bytes())
    for loaded, fit in zip(fits, varied_fits(), strict=True):
        assert_same(loaded, fit)
    for loaded, fit in zip(others, other_models(), strict=True):
        assert repr(loaded) == repr(fit)
        pd.testing.assert_frame_equal(tidy(loaded), tidy(fit))


def smoothers():
    frame = varied_data()
    return [
        smooth_spline(frame["Price"], frame["Sales"], df=4),
        loess("Sales ~ Price + Income", frame, family="symmetric"),
        gam("Sales ~ s(Price, 3) + lo(Income, span = 0.8) + US", frame),
        gam("US ~ s(Price, k = 4) + s(Age, bs = 'cr', k = 4)", binomial, frame, method="REML"),
    ]


def test_stored_smoothers_still_load():
    stored = (Path(__file__).parent / "stored/version-2-smoothers.pickle").read_bytes()
    for loaded, fit in zip(pickle.loads(stored), smoothers(), strict=True):
        assert repr(loaded) == repr(fit)
        pd.testing.assert_series_equal(fitted(loaded), fitted(fit))


def strata_and_quasi():
    return [
        aov("yield ~ N * P + Error(block)", data("npk")),
        glm("breaks ~ wool", quasi("log", "mu^2"), data("warpbreaks")),
    ]


def test_stored_strata_and_quasi_fits_still_load():
    stored = (Path(__file__).parent / "stored/version-2-strata-and-quasi.pickle").read_bytes()
    for loaded, fit in zip(pickle.loads(stored), strata_and_quasi(), strict=True):
        assert repr(summary(loaded)) == repr(summary(fit))


def more_models():
    frame = varied_data().assign(count=lambda rows: rows["Advertising"].astype(float))
    shelves = pd.Categorical(frame["ShelveLoc"], ["Bad", "Medium", "Good"], ordered=True)
    frame, both, unit = frame.assign(ShelveLoc=shelves), "cbind(Sales, Income) ~ Price + US", 100  # noqa: F841
    return [
        glm_nb("count ~ Price + offset(log(Income))", frame, init_theta=2),
        step(multinom("ShelveLoc ~ Sales + Price + Education", frame, weights="Age"), trace=0),
        polr("ShelveLoc ~ Sales + Income", frame, method="probit", na_action="exclude"),
        nls("Sales ~ a[US] * exp(b * Price / unit)", frame, {"a": [9, 9], "b": 0}, upper={"b": 1}),
        nls("len ~ SSmicmen(dose, Vm, K)", data("ToothGrowth"), control={"maxiter": 80}),
        lda("ShelveLoc ~ Sales + Price", frame, prior={"Bad": 0.2, "Medium": 0.5, "Good": 0.3}),
        qda(frame[["Sales", "Price"]], frame["US"], method="mle"),
        lm(both, frame, weights="Age"),
        aov(both, frame),
        manova(both, frame),
        glm("count ~ Price", negative_binomial(2), frame),
    ]


def test_the_other_stored_models_still_load():
    stored = (Path(__file__).parent / "stored/version-2-more-models.pickle").read_bytes()
    for loaded, fit in zip(pickle.loads(stored), more_models(), strict=True):
        assert type(loaded) is type(fit) and repr(loaded) == repr(fit)
        assert repr(predict(loaded)) == repr(predict(fit))


def ridges():
    frame, text = varied_data(), "Sales ~ Price + Income + ShelveLoc"
    return [lm_ridge(text, frame, lambda_=[0, 2.5]), lm_ridge(text, frame, "Price > 80")]


def test_stored_ridge_fits_still_load():
    stored = (Path(__file__).parent / "stored/version-2-ridge.pickle").read_bytes()
    for loaded, fit in zip(pickle.loads(stored), ridges(), strict=True):
        assert repr(loaded) == repr(fit)
        assert_allclose(predict(loaded, varied_data()[4:9]), predict(fit, varied_data()[4:9]))


def samples():
    makers = [varied_fits, other_models, smoothers, strata_and_quasi, more_models, ridges]
    return [fit for make in makers for fit in make()]


def test_every_kind_of_model_has_a_stored_sample():
    ours = {kind for kind, model in KINDS.items() if model.__module__.startswith("rpylm.")}
    assert {fit._kind for fit in samples()} == ours


def test_a_loaded_fit_asks_for_a_column_that_it_did_not_keep(mtcars):
    loaded = pickle.loads(pickle.dumps(lm("mpg ~ wt + hp", mtcars)))
    assert_allclose(coef(update(loaded, ". ~ . - hp")), coef(lm("mpg ~ wt", mtcars)))
    with pytest.raises(RpylmError, match="data="):
        update(loaded, ". ~ . + qsec")


@pytest.mark.parametrize("model", [lm, glm, aov, rlm, regsubsets, pcr])
@pytest.mark.parametrize("text", ["mpg ~ wt + hp", "mpg ~ . - secret"])
def test_a_stored_summary_holds_no_unused_column(mtcars, model, text):
    frame = mtcars[["mpg", "wt", "hp"]].assign(secret="000-12-3456")
    result = summary(model(text, data=frame))
    assert b"000-12-3456" not in (stored := pickle.dumps(result))
    assert repr(pickle.loads(stored)) == repr(result)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(64, 0, -2, name="n"),
        pd.period_range("2020", periods=32, freq="M"),
        pd.date_range("2020", periods=32, freq="W", tz="Asia/Tokyo", name="week"),
        pd.timedelta_range("1h", periods=32, freq="h"),
        pd.interval_range(0, 32),
        pd.MultiIndex.from_product([list("abcd"), range(8)], names=["g", None]),
        pd.CategoricalIndex(list("ba") * 16, list("ba"), ordered=True),
        pd.Index([1, "a", None, 2.5] * 8),
        pd.Index([None, *range(31)], dtype="Int64"),
    ],
)
def test_the_index_comes_back_as_it_was(mtcars, index):
    loaded = pickle.loads(pickle.dumps(lm("mpg ~ wt", mtcars.set_axis(index))))
    pd.testing.assert_index_equal(loaded.residuals.index, index)
    assert type(loaded.residuals.index) is type(index)
    assert getattr(loaded.residuals.index, "freq", None) == getattr(index, "freq", None)


@pytest.mark.parametrize(
    "step", [pd.DateOffset(months=1), pd.offsets.CustomBusinessDay(holidays=["2020-01-20"])]
)
def test_dates_come_back_though_their_frequency_has_no_name(mtcars, step):
    index = pd.date_range("2020-01-15", periods=32, freq=step)
    loaded = pickle.loads(pickle.dumps(lm("mpg ~ wt", mtcars.set_axis(index))))
    assert loaded.residuals.index.equals(index) and loaded.residuals.index.freq is None


def test_the_stored_form_names_no_class_of_ours_or_of_pandas():
    operations = pickletools.genops(pickle.dumps(samples(), protocol=3))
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
