"""Selection, the bootstrap and random draws use or refuse each argument, and keep their results."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rpylm import *

cars = data("mtcars")
x, y = cars[["wt", "hp", "qsec"]], cars["mpg"]
folds = np.arange(32) % 4
path, cv = glmnet(x, y), cv_glmnet(x, y, foldid=folds)
best = regsubsets("mpg ~ wt + hp + qsec", cars, nbest=2)
components = pcr("mpg ~ .", cars, 3)


def mean_of(values, rows):
    return np.mean(np.asarray(values)[rows])


@pytest.mark.parametrize(
    ("call", "word"),
    [
        ("glmnet(x, y, data=cars)", "data="),
        ("glmnet('mpg ~ .', y, data=cars)", "data="),
        ("glmnet(x, y, lambda_=[1, 2], nlambda=5)", "nlambda="),
        ("glmnet(x, y, lambda_=1, lambda_min_ratio=0.1)", "lambda_min_ratio="),
        ("glmnet(x, y, nlambda=2.5)", "whole"),
        ("glmnet(x, y, alpha=[0, 1])", "alpha"),
        ("glmnet(x, y, thresh=-1)", "thresh"),
        ("glmnet(x, y, standardize='FALSE')", "True or False"),
        ("glmnet(x, y, penalty_factor=dict(wt=1, hp=1, qsec=1, am=0))", "nothing else"),
        ("cv_glmnet(x, y, nfolds=5, foldid=folds)", "4 folds"),
        ("cv_glmnet(x, y, nfolds=0)", "nfolds"),
        ("coef(path, 1, x=x, y=y)", "exact=True"),
        ("coef(cv, exact=True, y=y)", "without x="),
        ("coef(glmnet(x, y, weights=cars.wt), 1, True, x=x, y=y)", "weights="),
        ("predict(cv, x, newx=x)", "either"),
        ("predict(path, x, type='coef')", "newx="),
        ("regsubsets('mpg ~ .', cars, y=y)", "either"),
        ("regsubsets('mpg ~ .', x=x, y=y)", "either"),
        ("regsubsets(x, y, force_in=[True, False])", "3 columns"),
        ("regsubsets(x, y, force_out='(Intercept)')", "intercept=False"),
        ("regsubsets(x, y, nvmax=2.5)", "whole"),
        ("regsubsets(x, y, nbest=1.5)", "whole"),
        ("best.select('BIC', K=5)", "cross-validation"),
        ("best.select(K=0)", "whole"),
        ("best.cross_validate(K=5, folds=folds)", "4 folds"),
        ("best.cross_validate(K=5, train=range(20))", "K="),
        ("coef(best)", "id="),
        ("pcr('mpg ~ .', cars, segments=5)", "validation"),
        ("pcr('mpg ~ .', cars, 2.5)", "whole"),
        ("pcr('mpg ~ .', cars, data=cars)", "twice"),
        ("pcr('mpg ~ wt + hp', cars, scale=[1, 2])", "True or False"),
        ("RMSEP(components, 'train', cars)", "newdata="),
        ("boot(y, mean_of, 9.5)", "whole"),
        ("boot(y, mean_of, 9, 'parametric')", "ran_gen"),
        ("boot(y, mean_of, 9, weights=cars.wt)", "weighted"),
        ("boot_ci(lm('mpg ~ wt', cars))", "confint"),
        ("sample(3, 2, [0.2, 0.3, 0.5])", "replace"),
        ("sample(['a', 'b'], prob=dict(a=1, c=2))", "key"),
        ("rnorm(3, [])", "no values"),
    ],
)
def test_an_argument_that_would_be_dropped_is_refused(call, word):
    with pytest.raises(RpylmError, match=word):
        eval(call)


@pytest.mark.parametrize(
    "call", ["cv_glmnet(x, y, None, None, 5)", "coef(best, 2, True)", "coef(components, 2, 1)"]
)
def test_a_position_that_means_something_else_in_r_is_refused(call):
    with pytest.raises(TypeError, match="positional"):
        eval(call)


def test_positions_are_rs():
    for fit in (plsr("mpg ~ .", 3, data=cars), plsr("mpg ~ .", cars, 3)):
        assert_allclose(scores(fit), scores(plsr("mpg ~ .", cars, ncomp=3)))
    assert_allclose(coef(path, 0, True), coef(lm("mpg ~ wt + hp + qsec", cars)))
    weighted = cv_glmnet(x, y, cars.wt, nfolds=4, foldid=folds)
    assert_allclose(weighted.lambda_, glmnet(x, y, weights=cars.wt).lambda_)
    shifted = glmnet(x, y, "gaussian", None, cars.wt)
    assert_allclose(shifted.lambda_, glmnet(x, y - cars.wt).lambda_)


@pytest.mark.parametrize("seed", range(3))
def test_labelled_input_may_come_in_any_order(seed):
    def mixed(value):
        return value.sample(frac=1, random_state=seed)

    w, factors, labels = cars["gear"], pd.Series([0, 1, 2], x.columns), pd.Series(folds, cars.index)
    right = cv_glmnet(x, y, w, foldid=folds, penalty_factor=[0, 1, 2])
    for given in (mixed(factors), mixed(factors).to_dict()):
        found = cv_glmnet(x, mixed(y), mixed(w), foldid=mixed(labels), penalty_factor=given)
        assert_allclose(found.cvm, right.cvm)
    found = cv_glmnet(x.to_numpy(), y, mixed(w), foldid=mixed(labels), penalty_factor=[0, 1, 2])
    assert_allclose(found.cvm, right.cvm)
    assert_allclose(coef(path, 1, True, x=mixed(x.T).T, y=mixed(y)), coef(path, 1, True))
    assert_allclose(
        coef(regsubsets(x.to_numpy(), y, mixed(w)), 2), coef(regsubsets(x, y, w.to_numpy()), 2)
    )
    for mask in (mixed(factors == 2), (factors == 2).to_dict()):
        assert coef(regsubsets(x, y, force_in=mask), 2).index[1] == "qsec"
    counts = pd.DataFrame({"no": cars["gear"], "yes": cars["carb"]})
    assert_allclose(glmnet(x, mixed(counts), "binomial").a0, glmnet(x, counts, "binomial").a0)


def test_sample_reads_labelled_chances():
    chances = pd.Series({"c": 1, "a": 0, "b": 0})
    for prob in (chances, chances.to_dict()):
        assert set(sample(["a", "b", "c"], 9, True, prob)) == {"c"}
    assert set(sample(pd.Series({"a": 1, "b": 2, "c": 3}), 9, True, chances)) == {3}
    assert set(sample(3, 9, True, chances)) == {0}  # positions among the chances' own rows


def test_boot_reads_a_labelled_statistic_by_label():
    def run(sort):
        set_seed(1)
        return boot(cars, lambda d, rows: d["cyl"].iloc[rows].value_counts().pipe(sort), 20).t

    assert_array_equal(run(lambda counts: counts), run(lambda counts: counts.loc[[8, 4, 6]]))


def test_an_abbreviated_criterion_keeps_its_direction():
    assert formula(best.select("adj")).text == formula(best.select("adjr2")).text


def test_fewer_components_than_asked_for_are_announced():
    with pytest.warns(RpylmWarning, match="reduced to 4"):
        assert pcr("mpg ~ .", cars[:6], 5, validation="LOO").ncomp == 4


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("rows", [5, 32])
def test_results_outlive_their_input_and_leave_it_alone(family, rows):
    given = [np.array(part[:rows], float) for part in (x, y, cars["gear"])]
    before = [part.copy() for part in given]
    fit = cv_glmnet(*given, family=family, nfolds=3)
    subsets = regsubsets(*given, nvmax=2)
    resampled = boot(given[1], lambda values, rows: values[:2] if rows[0] == 0 else values[2:4], 9)

    def answers():
        exact = coef(fit, 0.1, exact=True)
        return np.hstack([exact, predict(subsets, id=2), subsets.table()["cv"], resampled.t0])

    assert all(map(np.array_equal, given, before))
    right = answers()
    subsets = regsubsets(*given, nvmax=2)  # which has not yet looked at its rows again
    for part in given:
        part[:] = 1
    assert_array_equal(answers(), right)


def test_writing_into_a_field_leaves_the_result_alone():
    resampled = boot(cars, lambda d, rows: coef(lm("mpg ~ wt", d.iloc[rows])), 50)
    fields = [
        (path, "lambda_ a0 df dev_ratio beta"),
        (cv, "lambda_ nzero cvm cvsd cvlo cvup"),
        (summary(best), "rss cp bic"),
        (resampled, "t0 t"),
        (boot_ci(resampled, 0.8), "normal basic percent"),
    ]
    for result, names in fields:
        for name in names.split():
            handed_out = result[name]
            right = np.array(handed_out)
            handed_out[:] = 0
            assert_array_equal(result[name], right)
