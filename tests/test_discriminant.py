"""lda and qda against their definitions, and on data that they can't use."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from rpylm import *

iris = data("iris").set_axis(["a", "b", "c", "d", "y"], axis=1)
both = pytest.mark.parametrize("model", [lda, qda])


def problem(seed, size):
    random = np.random.default_rng(seed)
    classes, width = random.integers(2, 5), random.integers(1, 5)
    y = random.permutation(np.arange(size) % classes)
    x = random.normal(size=(size, width)) * (1 + y[:, None] / 3)
    x += random.normal(size=(classes, width))[y]
    return x, y, random.dirichlet(np.full(classes, 5))


@both
@pytest.mark.parametrize("seed", range(8))
def test_posteriors_follow_from_normal_densities(model, seed):
    x, y, prior = problem(seed, 20_000 if seed % 4 == 0 else 61)
    groups = [x[y == k] for k in range(len(prior))]
    covariances = [np.cov(group.T) for group in groups]
    if model is lda:
        pooled = np.average(covariances, axis=0, weights=np.bincount(y) - 1)
        covariances = [pooled] * len(groups)
    logs = [multivariate_normal(g.mean(axis=0), c).logpdf(x) for g, c in zip(groups, covariances)]
    expected = softmax(np.transpose(logs) + np.log(prior), axis=1)
    np.testing.assert_allclose(model(x, y, prior).predict().posterior, expected, atol=1e-9)
    np.testing.assert_allclose(model(x, y).predict(x, prior).posterior, expected, atol=1e-9)


@both
@pytest.mark.parametrize("method", ["moment", "mle"])
@pytest.mark.parametrize("seed", range(3))
def test_leaving_one_out_agrees_with_refitting(model, method, seed):
    x, y, prior = problem(seed, 31)
    fit = model(x, y, prior, method=method)
    refitted = [fit.refit(np.arange(31) != i).predict(x[i]).posterior[0] for i in range(31)]
    left_out = model(x, y, prior, method=method, CV=True)
    np.testing.assert_allclose(left_out.posterior, refitted, atol=1e-9)


@both
def test_units_and_origins_change_nothing(model):
    moved = iris.assign(a=iris["a"] * 1e-9, b=iris["b"] + 1e6, c=iris["c"] * 1e9)
    expected = model("y ~ .", iris).predict().posterior
    np.testing.assert_allclose(model("y ~ .", moved).predict().posterior, expected, atol=1e-7)


@both
def test_a_factor_of_many_levels_acts_as_its_indicators(model):
    x, y, _ = problem(1, 12_000)
    frame = pd.DataFrame({"x": x[:, 0], "g": pd.Categorical(np.arange(12_000) % 60), "y": y})
    expected = model(model_matrix("y ~ .", frame).iloc[:, 1:], y, CV=True).posterior
    np.testing.assert_allclose(model("y ~ .", frame, CV=True).posterior, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_signs_are_rs_for_two_classes_or_one_variable(seed):
    x, y, _ = problem(seed, 50)
    assert lda(x[:, :1], y).scaling.iloc[0, 0] > 0
    wide = np.column_stack([x, x[:, 0] ** 2])
    assert lda(wide, y > 0).predict().x["LD1"][y == 0].mean() < 0


@both
def test_a_prior_with_names_is_matched_by_them(model):
    named = {"virginica": 0.5, "setosa": 0.2, "versicolor": 0.3}
    for prior in (named, pd.Series(named), pd.Series([0.2, 0.3, 0.5])):
        fit = pickle.loads(pickle.dumps(model("y ~ .", iris, prior=prior)))
        assert fit.prior.to_dict() == pytest.approx(named)
    cars = data("mtcars")
    shares = cars["am"].value_counts(normalize=True, ascending=True)
    assert model("am ~ wt", cars, prior=shares).prior.tolist() == [19 / 32, 13 / 32]


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": {"setosa": 0.5, "other": 0.2, "virginica": 0.3}}, "each of the classes"),
        ({"prior": "equal"}, "each of the classes"),
        ({"prior": [1.5, -0.5, 0]}, "sum to 1"),
        ({"prior": [np.nan, 0.5, 0.5]}, "sum to 1"),
        ({"method": "mve"}, "'moment', 'mle'"),
        ({"CV": 10}, "True or False"),
        ({"weights": "a"}, "no argument 'weights'"),
    ],
)
def test_unusable_arguments_are_refused(model, options, message):
    with pytest.raises(RpylmError, match=message):
        model("y ~ .", iris, **options)


@both
def test_weights_and_offsets_are_not_ignored(model):
    with pytest.raises(RpylmError, match="no weights or offset"):
        model("y ~ a", iris).update(weights="b")
    with pytest.raises(RpylmError, match="no weights or offset"):
        model("y ~ a + offset(b)", iris)


@pytest.mark.parametrize("copies", [1, 100])
def test_degenerate_variables_are_named(copies):
    frame = pd.concat([iris] * copies, ignore_index=True)
    codes = frame["y"].cat.codes
    with pytest.raises(RpylmError, match="'e' is constant within each class"):
        lda("y ~ .", frame.assign(e=0.1 * codes + 0.7))
    with pytest.raises(RpylmError, match="'versicolor' is singular: there, 'e' is"):
        qda("y ~ .", frame.assign(e=(frame["a"] ** 2).mask(codes == 1, 0.1)))
    with pytest.warns(RpylmWarning, match="'a', 'c', 'e' are collinear"):
        fit = lda("y ~ .", frame.assign(e=frame["a"] - frame["c"]))
    expected = lda("y ~ .", frame).predict().posterior
    np.testing.assert_allclose(fit.predict().posterior, expected, atol=1e-9)


def test_classes_that_cant_be_told_apart_or_spread_are_refused():
    with pytest.raises(RpylmError, match="means are the same"):
        lda("y ~ x", {"x": [1, 3, 0, 4], "y": list("aabb")})
    with pytest.raises(RpylmError, match="one row"):
        lda("y ~ x", {"x": [1, 3], "y": list("ab")})


def test_a_row_that_cant_be_left_out_gets_no_class():
    with pytest.warns(RpylmWarning, match="Without the row 100,"):
        assert lda("y ~ .", iris[:101], CV=True)["class"].isna().sum() == 1
    with pytest.warns(RpylmWarning, match="Without the row 100, 101, 102,"):
        assert qda("y ~ a + b", iris[:103], CV=True)["class"].isna().sum() == 3


def test_editing_a_field_leaves_the_fit_alone():
    fit = lda("y ~ .", iris)
    before = repr(fit)
    for field in (fit.prior, fit.means, fit.scaling, fit.svd):
        field[:] = 0
    assert repr(fit) == before


def test_the_plot_shows_each_class_on_the_discriminants():
    fit = lda("y ~ .", iris)
    ax = plot(fit, main="Iris", cex=0.5)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), fit.predict().x[50:100])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == fit.lev
    bars = plot(fit, dimen=1).patches
    assert sum(bar.get_width() * bar.get_height() for bar in bars) == pytest.approx(3)
    assert len(plot(lda("Month ~ Wind + Temp + Ozone", data("airquality"))).axes) == 3
    plt.close("all")


@both
def test_the_formula_can_be_named(model):
    assert repr(model(formula="y ~ a + b", data=iris)) == repr(model("y ~ a + b", iris))
    with pytest.raises(RpylmError, match="either x= or formula="):
        model("y ~ a", formula="y ~ b", data=iris)
    with pytest.raises(RpylmError, match="needs a formula"):
        model(data=iris)
