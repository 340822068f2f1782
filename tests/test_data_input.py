import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from rpylm import *

MODEL = "y ~ I(n^3) + poly(x, 2) + g + flag + I(w - mean(w))"


@pytest.fixture
def clean(sim):
    return sim.assign(n=np.arange(60.0), flag=sim["z"] > 0, x=sim["x"].round(1) * 10 // 1)


def with_gaps(frame):
    return frame.reindex(range(-2, 62))


VARIANTS = {
    "nullable": lambda d: with_gaps(d.convert_dtypes()),
    "arrow": lambda d: with_gaps(d.convert_dtypes(dtype_backend="pyarrow")),
    "objects": lambda d: with_gaps(d.astype(object)),
    "objects with pd.NA": lambda d: with_gaps(d.convert_dtypes()).astype(object),
    "string": lambda d: d.astype({"g": "string"}),
    "small numbers": lambda d: d.astype({"n": "int8", "x": "float32"}),
    "sparse": lambda d: d.astype({"x": "Sparse[float]"}),
    "unused categories": lambda d: d.assign(g=pd.Categorical(d["g"], ["0", "a", "b", "bb", "c"])),
    "dict of arrays": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "dict of lists": lambda d: d.to_dict("list"),
    "polars": lambda d: pl.DataFrame(with_gaps(d.convert_dtypes()).to_dict("list")),
    "repeated index": lambda d: d.set_index(np.arange(60) // 7),
    "shuffled": lambda d: d.sample(frac=1, random_state=1),
    "several levels": lambda d: d.set_index(["g", "flag"], drop=False),
}


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.parametrize("model", [lm, glm])
def test_same_result_as_clean_data(clean, variant, model):
    expected, fit = model(MODEL, data=clean), model(MODEL, data=variant(clean))
    pd.testing.assert_series_equal(coef(fit), coef(expected))
    assert_allclose(np.sort(predict(expected, variant(clean)).dropna()), np.sort(fitted(expected)))
    assert_allclose(np.sort(augment(fit)[".cooksd"]), np.sort(cooks_distance(expected)))


def test_column_names_need_not_be_strings(sim):
    numbered = pd.DataFrame(sim[["y", "x", "z"]].to_numpy())
    assert_allclose(coef(lm("`0` ~ .", numbered)), coef(lm("y ~ x + z", sim)))


@pytest.mark.parametrize("argument", ["weights", "offset", "subset"])
def test_a_series_aligns_by_index_or_is_refused(sim, argument):
    values = sim["w"] > 1 if argument == "subset" else sim["w"]
    expected = coef(lm("y ~ x", sim[:50], **{argument: values[:50].to_numpy()}))
    assert_allclose(coef(lm("y ~ x", sim[:50], **{argument: values[::-1]})), expected)
    with pytest.raises(RpylmError, match="lined up"):
        lm("y ~ x", sim[:50], **{argument: values[10:]})


def test_every_per_row_argument_aligns_by_index(mtcars):
    mtcars.loc["Valiant", "wt"] = None
    fit, ordered = lm("mpg ~ wt", mtcars), mtcars.sort_values("mpg")
    for use in (
        lambda d: cross_validate(fit, folds=d["cyl"])["error"],
        lambda d: cross_validate(fit, train=d["am"] == 1)["error"],
        lambda d: cv_glmnet("mpg ~ wt + hp", mtcars, foldid=d["cyl"]).cvm,
        lambda d: cv_glmnet(mtcars[["am", "hp"]], d["mpg"], foldid=d["cyl"]).cvm,
        lambda d: predict(fit, mtcars, interval="prediction", weights=d["carb"]),
        lambda d: augment(fit, d)[["mpg", ".fitted"]],
    ):
        assert_allclose(use(ordered), use(mtcars))
    assert cross_validate(fit, folds=mtcars["cyl"].to_numpy()).heading == [
        "3-fold cross-validation on 31 rows"
    ]
    factors = pd.Series({"hp": 1, "wt": 0})
    assert coef(glmnet("mpg ~ wt + hp", mtcars, penalty_factor=factors), s=1e9)["wt"] < 0


def test_boot_counts_the_rows_of_a_dict(sim):
    assert_allclose(
        boot(sim.to_dict("list"), lambda d, rows: np.mean(np.take(d["x"], rows)), 2).t0,
        sim["x"].mean(),
    )


def test_numbers_with_a_unit_warn(sim):
    with pytest.warns(RpylmWarning, match="with a unit"):
        lm("y ~ load", sim.assign(load=[f"{i // 2} kg" for i in range(60)]))


def test_an_index_chooses_rows_by_label(sim):
    gappy = sim[sim["x"] > -1]
    assert list(fitted(lm("y ~ x", gappy, subset=gappy.index[5:20])).index) == list(
        gappy.index[5:20]
    )


@pytest.mark.parametrize("twin", ["E\u0301te\u0301", "Été.", "Été\u200b", "Éｔé"])
def test_levels_that_look_alike_warn(sim, twin):
    with pytest.warns(RpylmWarning, match="differ only"):
        lm("y ~ g", sim.replace({"a": "Été", "b": twin}))


def test_series_in_a_formula_align_too(sim):
    y, x = sim["y"], sim["x"][::-1]
    assert_allclose(coef(lm("y ~ x")), np.polyfit(x[::-1], y, 1)[::-1])


@pytest.mark.parametrize(
    ("times", "per_row"),
    [
        (pd.date_range("2020-01-01", periods=60), 1),
        (pd.date_range("2020-01-01", periods=60).date, 1),
        (pd.date_range("2020-03-01", periods=60, tz="Europe/Paris"), 1),
        (pd.date_range("2020-01-01", periods=60, freq="6h"), 21600),
        (pd.date_range("2020-01-01", periods=60, freq="6h", tz="Asia/Tokyo"), 21600),
        (pd.to_timedelta(np.arange(60), "D"), 1),
        (pd.to_timedelta(np.arange(60), "h"), 3600),
    ],
)
def test_dates_are_one_slope_in_a_unit_that_is_kept(clean, times, per_row):
    frame = clean.assign(t=times)
    fit = lm("y ~ t", frame)
    assert_allclose(coef(fit)["t"] * per_row, coef(lm("y ~ n", frame))["n"])
    assert_allclose(predict(fit, frame.iloc[[0, 24]]), fitted(fit).iloc[[0, 24]])
    with pytest.raises(RpylmError, match="dates or durations"):
        predict(fit, {"t": 3})
    with pytest.raises(RpylmError, match="dates or durations"):
        predict(fit, {"t": [pd.Timestamp(0) if frame["t"].dtype.kind == "m" else pd.Timedelta(0)]})


def test_dates_count_from_1970_and_compare_with_text(clean):
    frame = clean.assign(t=pd.date_range("1970-01-01", periods=60))
    assert_allclose(coef(lm("y ~ t", frame, 't < "1970-02-01"')), coef(lm("y ~ n", frame[:31])))


def test_newdata_may_be_a_dict_or_a_row(clean):
    fit = lm(MODEL, clean)
    for new in (
        clean.iloc[3],
        clean.iloc[3].to_dict(),
        clean.iloc[[3], ::-1],
        pl.DataFrame(clean[3:4].to_dict("list")),
    ):
        assert_allclose(predict(fit, new), [fitted(fit)[3]])


@pytest.mark.parametrize(
    "pattern", ["{},5", "1,{:03}", "{}%", "${}", "{} €", "US${}.00", "{} kr", "{}.25", "{}"]
)
def test_numbers_held_as_text_are_refused(sim, pattern):
    frame = sim.assign(price=[pattern.format(i) for i in range(60)])
    with pytest.raises(
        RpylmError, match=r"price holds numbers as text.*pd.to_numeric.*factor\(price\)"
    ):
        lm("y ~ price", frame)


def test_a_stray_mark_is_named_but_a_few_codes_are_a_factor(mtcars):
    frame = mtcars.astype({"cyl": str, "hp": str})
    assert list(coef(lm("mpg ~ cyl", frame)).index) == ["(Intercept)", "cyl6", "cyl8"]
    assert lm("mpg ~ factor(hp)", frame).rank == 22
    frame.loc["Valiant", ["cyl", "hp"]] = "?"
    for text in ("mpg ~ hp", "mpg ~ cyl", "hp ~ mpg"):
        with pytest.raises(RpylmError, match=r"'\?'.*pd.to_numeric"):
            lm(text, frame)


@pytest.mark.parametrize(
    ("csv", "message"),
    [
        ("y, x\n1,2\n2,1\n4,4", "' x', which differs only by case, spaces"),
        ("y,X\n1,2\n2,1\n4,4", "'X', which differs"),
        ("y;x\n1;2\n2;1\n4;4", "sep=';'"),
        ("y\tx\n1\t2\n2\t1", r"sep='\\t'"),
        ("Sales report,\ny,x\n1,2\n2,1", "skiprows"),
        ("Report\ny,x\n1,2\n2,1", "skiprows"),
        ("1,2\n2,1\n4,4", "header=None"),
    ],
)
def test_misread_files_get_their_remedy(csv, message):
    with pytest.raises(RpylmError, match=message):
        lm("y ~ x", pd.read_csv(io.StringIO(csv)))


def test_a_repeated_column_matters_only_if_used(sim):
    frame = pd.concat([sim, sim[["z"]]], axis=1)
    assert nobs(lm("y ~ x", frame)) == 60
    with pytest.raises(RpylmError, match="more than one column named 'z'"):
        lm("y ~ .", frame)


def test_suspicious_data_warns_at_the_callers_line(sim):
    with pytest.warns(RpylmWarning, match="'a' and 'A '|'A ' and 'a'") as caught:
        lm("y ~ g", sim.replace({"c": "A "}))
    assert caught[0].filename == __file__
    with pytest.warns(RpylmWarning, match="Unnamed: 0"):
        lm("y ~ .", pd.read_csv(io.StringIO(sim.to_csv())))
    for function in ("log", "sqrt", "np.log"):
        with pytest.warns(RpylmWarning, match=rf"NaNs were produced in {function}\(x\)"):
            assert nobs(lm(f"y ~ {function}(x)", sim)) == (sim["x"] > 0).sum()


@pytest.mark.parametrize("copies", [1, 400])
def test_editing_data_or_results_never_changes_a_fit(sim, copies):
    frame = pd.concat([sim] * copies, ignore_index=True).astype({"g": "category"})
    extra, weights = np.sin(np.arange(len(frame))), frame["w"].to_numpy().copy()
    untouched, fit = (lm("y ~ x + g + extra", frame, weights=weights) for _ in range(2))
    expected = str(summary(untouched)), hatvalues(untouched), coef(update(untouched, ". ~ . + z"))
    frame.loc[:9, ["x", "y"]] = 99.0
    frame.loc[:9, "g"] = "a"
    extra[:], weights[:] = 0, 1
    for result in (coef(fit), fitted(fit), hatvalues(fit), fit.weights):
        result.iloc[0] = 99
    assert str(summary(fit)) == expected[0]
    assert hatvalues(fit).equals(expected[1]) and coef(update(fit, ". ~ . + z")).equals(expected[2])
    frame.loc[:9, "z"] = 99.0  # neither its old values nor its new ones go with the fit's
    with pytest.raises(RpylmError, match="data="):
        update(fit, ". ~ . + z")


def test_fitting_leaves_the_data_alone(sim):
    before = sim.copy()

    def spoil(values):
        values.iloc[0] = 0
        return values

    step(lm("y ~ spoil(x) + scale(z) + g", sim, weights="w"), trace=0)
    pd.testing.assert_frame_equal(sim, before)


def test_fits_from_several_threads_are_right(sim):
    def slopes(k):
        return coef(lm("I(k * y) ~ poly(x, 2) + g", sim)).to_numpy() / k

    with ThreadPoolExecutor(8) as pool:
        assert_allclose(list(pool.map(slopes, range(1, 201))), [slopes(1)] * 200)
