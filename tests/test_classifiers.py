"""What every classifier shares: classes as the data has them, and cross-validation."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rpylm import *

iris = data("iris").set_axis(["a", "b", "c", "d", "y"], axis=1)
CODES = iris["y"].cat.codes.to_numpy()
FOLDS = np.arange(150) % 5
pytestmark = pytest.mark.parametrize("model", [lda, qda])


def coded(values, dtype=None):
    return pd.Series(np.array(values, object)[CODES].tolist(), dtype=dtype)


RESPONSES = {
    "text": coded(["b", "C", "a"]),
    "string": coded(["b", "C", "a"], "string"),
    "mixed": coded([1, "two", 3.5], object),
    "categorical": coded(["b", "c", "a"], pd.CategoricalDtype(["c", "a", "b"])),
    "ordered": coded(["b", "c", "a"], pd.CategoricalDtype(["c", "a", "b"], True)),
    "numbered categories": coded([10, 2, 5], "category"),
    "intervals": pd.Series(pd.cut(CODES, 3)),
    "boolean": coded([False, False, True]),
    "nullable boolean": coded([False, False, True], "boolean"),
    "integers": coded([10, 2, -5]),
    "huge integers": coded([2**60, 2**60 + 1, 3]),
    "nullable integers": coded([10, 2, -5], "Int64"),
    "floats": coded([1 / 3, 0.1, 1e20]),
    "single precision": coded([0.3, 0.1, 7], "float32"),
    "dates": coded(pd.to_datetime(["2020-01-01", "2019-05-05", "2021-01-01"]).tolist()),
}


def by_refitting(model, text, frame, folds, **options):
    wrong = 0
    for fold in set(folds):
        test = frame[folds == fold]
        predicted = model(text, frame[folds != fold], **options).predict(test)["class"]
        wrong += (predicted.astype(object) != test["y"].astype(object)).sum()
    return wrong / len(frame)


@pytest.mark.parametrize("left", ["y", "factor(y)"])
@pytest.mark.parametrize("kind", RESPONSES)
def test_predictions_compare_equal_to_the_data(model, kind, left):
    frame = iris.assign(y=RESPONSES[kind])
    plain = frame.assign(y=frame["y"].factorize()[0].astype(str))
    right = model("y ~ a + c", plain).predict()["class"] == plain["y"]
    assert 0.9 < right.mean() < 1
    fit = model(f"{left} ~ a + c", frame)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert (each.predict(frame)["class"] == frame["y"]).tolist() == right.tolist()
    error = by_refitting(model, "y ~ a + c", plain, FOLDS)
    for each in (fit, fit.update(". ~ scale(a) + c")):  # by triangles, and afresh
        assert cross_validate(each, folds=FOLDS)["error"].item() == pytest.approx(error)


def test_integer_classes_stay_integers_and_computed_ones_are_numbers(model):
    frame = iris.assign(y=CODES)
    assert model("y ~ a", frame).predict()["class"].cat.categories.dtype.kind == "i"
    assert set(model("I(y / 2) ~ c", frame).predict()["class"]) == {0, 0.5, 1}
    assert set(model("y > 0 ~ c", frame).predict()["class"]) == {False, True}


def test_an_empty_category_is_named_and_kept_in_predictions(model):
    with pytest.warns(RpylmWarning, match="no rows of the class 'setosa'"):
        fit = model("y ~ .", iris[50:])
    predicted = fit.predict(iris)
    assert list(predicted.posterior) == fit.lev == ["versicolor", "virginica"]
    assert (predicted["class"] == iris["y"])[50:].mean() == 0.97


@pytest.mark.filterwarnings("error")
def test_text_declares_no_classes_beyond_the_rows_used(model):
    fit = model("y ~ .", iris.astype({"y": str}), subset="y != 'setosa'")
    assert fit.lev == ["versicolor", "virginica"]


def test_one_class_or_several_columns_are_refused(model):
    with pytest.raises(RpylmError, match="two or more classes"):
        model("y ~ .", iris[:50])
    with pytest.raises(RpylmError, match="one column of classes"):
        model("cbind(a, b) ~ c", iris)
    with pytest.raises(RpylmError, match="Without fold 1: y needs two or more"):
        cross_validate(model("y ~ .", iris), folds=CODES == 0)


def test_incomplete_rows_have_no_class(model):
    frame = iris.assign(a=iris["a"].mask(iris.index == 3))
    for result in (
        model("y ~ .", iris).predict(frame),
        model("y ~ .", frame, na_action="exclude").predict(),
        model("y ~ .", frame, na_action="exclude", CV=True),
    ):
        assert np.flatnonzero(result["class"].isna()).tolist() == [3]
        assert np.flatnonzero(result.posterior.isna().all(axis=1)).tolist() == [3]


def test_rows_without_labels_get_none(model):
    x = iris.iloc[:, :4].to_numpy()
    predicted = model(x, iris["y"]).predict(x[100:])
    assert isinstance(predicted.posterior, np.ndarray)
    assert pd.crosstab(predicted["class"], iris["y"][100:]).to_numpy().sum() == 50


@pytest.mark.filterwarnings("ignore:y has no rows")
@pytest.mark.parametrize("kind", ["text", "categorical", "integers"])
@pytest.mark.parametrize("text", ["y ~ a + b", "y ~ scale(a) + b"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_fold_may_hold_a_whole_class(model, kind, text, weighted):
    frame, folds = iris.assign(y=RESPONSES[kind]), np.where(CODES == 0, 0, FOLDS)
    shares = [0.2, 0.1, 0.7] if weighted else None
    fit = model(text, frame, prior=shares)
    error = by_refitting(model, text, frame, folds, prior=fit.prior if weighted else None)
    assert cross_validate(fit, folds=folds)["error"].item() == pytest.approx(error)
    assert error > 1 / 3


def test_a_cost_sees_the_classes_themselves(model):
    def missed(observed, predicted):
        return np.mean((observed == "virginica") & (predicted == "versicolor"))

    fit = model("y ~ a + b", iris, prior=[0.3, 0.3, 0.4])
    left_out = model("y ~ a + b", iris, prior=[0.3, 0.3, 0.4], CV=True)["class"]
    assert cv_glm(iris, fit).delta[0] == pytest.approx((left_out != iris["y"]).mean())
    assert cv_glm(iris, fit, missed).delta[0] == pytest.approx(missed(iris["y"], left_out))
    predicted = fit.refit(FOLDS > 1).predict(iris[FOLDS < 2])["class"]
    scored = cross_validate(fit, train=FOLDS > 1, cost=missed)["error"].item()
    assert scored == pytest.approx(missed(iris["y"][FOLDS < 2], predicted))
    assert scored > 0


def test_a_matrix_is_cross_validated_as_its_formula_is(model):
    fits = model(iris[["a", "b"]], iris["y"]), model("y ~ a + b", iris)
    first, second = cross_validate(*fits, folds=FOLDS)["error"]
    assert first == second


def test_classes_that_change_with_the_rows_are_not_scored(model):
    with pytest.raises(RpylmError, match="change with the rows"):
        cross_validate(model("cut(a, 3) ~ b + c", iris), folds=FOLDS)


def test_fits_of_one_formula_are_told_apart(model):
    other = qda if model is lda else lda
    table = cross_validate(model("y ~ a", iris), other("y ~ a", iris), folds=FOLDS)
    assert sorted(table.rows) == ["lda(y ~ a)", "qda(y ~ a)"]
    with pytest.raises(RpylmError, match="error rate can't be compared"):
        cross_validate(model("y ~ a", iris), lm("b ~ a", iris))


def test_classes_have_no_fitted_curve(model):
    with pytest.raises(RpylmError, match="predicts classes"):
        plot_fit(model("y ~ a", iris))
