"""Every shortcut in cross-validation, held against fitting afresh to each set of training rows."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

SIZE = 36
FOLDS = np.arange(SIZE) % 5  # of unequal sizes
SPLITS = {"folds": {"folds": FOLDS}, "each row": {"K": SIZE}, "train": {"train": range(24)}}
GRID = [0.3, 0.1, 0.01]


def table(seed):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(SIZE, 4)), columns=["x", "z", "u", "o"])
    d["y"] = 1 + d.x - d.z / 2 + random.normal(size=SIZE)
    d["n"] = random.poisson(np.exp(1 + d.x / 3))
    d["w"] = random.uniform(0.5, 2, SIZE)
    d["w0"] = d.w.where(np.arange(SIZE) % 7 > 0, 0)
    return d


def root_mean_square(observed, predicted):
    return np.sqrt(np.mean((observed - predicted) ** 2))


def mean_square(observed, predicted):
    return np.mean((observed - predicted) ** 2)


def means(fit, new):
    return [predict(fit, new, type="response")]


def by_size(fit, new):
    return [predict(fit, new, id=size) for size in (1, 2, 3)]


def by_penalty(fit, new):
    return predict(fit, new, type="response").to_numpy().T


def by_component(fit, new):
    return [predict(fit, new, ncomp=count) for count in (0, 1, 2)]


# Each is a function, its formula, its options, and how a fit predicts for each candidate.
MODELS = {
    "lm": (lm, "y ~ x + z", {}, means),
    "lm, weights": (lm, "y ~ x + z", {"weights": "w"}, means),
    "lm, zero weights and offset": (lm, "y ~ x + offset(o)", {"weights": "w0"}, means),
    "lm, poly": (lm, "y ~ poly(x, 2)", {"offset": "o"}, means),
    "lm, spline": (lm, "y ~ ns(x, 3)", {"weights": "w"}, means),
    "glm, gaussian": (glm, "y ~ x + offset(o)", {"weights": "w0"}, means),
    "glm, poisson": (glm, "n ~ x + offset(o / 5)", {"family": poisson, "weights": "w0"}, means),
    "glm, spline": (glm, "n ~ ns(x, 2)", {"family": poisson}, means),
    "subsets": (regsubsets, "y ~ x + z + u", {}, by_size),
    "subsets, zero weights": (regsubsets, "y ~ x + z + u + offset(o)", {"weights": "w0"}, by_size),
    "subsets, spline": (regsubsets, "y ~ ns(x, 2) + z", {"method": "forward"}, by_size),
    "lasso": (glmnet, "y ~ x + z + u", {"lambda_": GRID}, by_penalty),
    "ridge": (glmnet, "y ~ x + z", {"lambda_": GRID, "alpha": 0, "weights": "w0"}, by_penalty),
    "lasso, poisson": (glmnet, "n ~ x + z", {"lambda_": GRID, "family": poisson}, by_penalty),
    "lasso, spline": (glmnet, "y ~ ns(x, 3)", {"lambda_": GRID}, by_penalty),
    "pcr": (pcr, "y ~ x + z + u", {"ncomp": 2, "scale": True}, by_component),
    "plsr": (plsr, "y ~ x + z + u", {"ncomp": 2}, by_component),
    "plsr, spline": (plsr, "y ~ ns(x, 3)", {"ncomp": 2}, by_component),
}


def fit_of(name, d):
    function, text, options, _ = MODELS[name]
    return function(text, data=d, **options)


def plain_errors(name, d, held_out, cost):
    """For each candidate, the folds' costs weighted by how many rows they score."""
    _, text, options, predictions = MODELS[name]
    costs, sizes = [], []
    for is_held in held_out:
        test = d[is_held & (d[options.get("weights", "w")] > 0)]
        if len(test):
            fit = fit_of(name, d[~is_held])
            costs.append([cost(test[text[0]], each) for each in predictions(fit, test)])
            sizes.append(len(test))
    return np.average(costs, axis=0, weights=sizes)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("name", MODELS)
def test_shortcuts_give_the_error_of_plain_refits(name, split):
    d = table(seed=len(name))
    held_out = {
        "folds": [fold == FOLDS for fold in range(5)],
        "each row": np.eye(SIZE, dtype=bool),
        "train": [np.arange(SIZE) >= 24],
    }[split]
    fit = fit_of(name, d)
    found = cross_validate(fit, **SPLITS[split]).error
    assert_allclose(found, plain_errors(name, d, held_out, mean_square), rtol=1e-5)
    if split != "each row":  # a root isn't a mean over rows, so it must see each fold whole
        found = cross_validate(fit, cost=root_mean_square, **SPLITS[split]).error
        assert_allclose(found, plain_errors(name, d, held_out, root_mean_square), rtol=1e-5)


@pytest.mark.parametrize("name", [name for name in MODELS if "lm" in name])
def test_cv_glm_has_the_same_error_and_adjusts_it_alike_with_a_cost(name):
    d = table(1)
    fit = fit_of(name, d)
    delta = cv_glm(d, fit).delta
    assert_allclose(delta[0], cross_validate(fit, K=SIZE).error)
    assert_allclose(delta, cv_glm(d, fit, cost=mean_square).delta)


def test_a_weighted_model_has_one_error_however_it_was_found():
    d = table(2)
    best, fit = regsubsets("y ~ x + z", d, weights="w0"), lm("y ~ x + z", d, weights="w0")
    assert_allclose(
        best.cross_validate(folds=FOLDS).error[2], cross_validate(fit, folds=FOLDS).error
    )
    assert_allclose(best.table().cv[2], cross_validate(fit, K=SIZE).error)


def test_cv_glmnet_weights_its_measure():
    d = table(3)
    squares = np.empty((SIZE, len(GRID)))
    for fold in range(5):
        test = d[fold == FOLDS]
        fit = glmnet("y ~ x + z", d[fold != FOLDS], weights="w", lambda_=GRID)
        squares[fold == FOLDS] = predict(fit, test).sub(test.y, axis=0) ** 2
    found = cv_glmnet("y ~ x + z", d, weights="w", lambda_=GRID, foldid=FOLDS)
    assert_allclose(found.cvm, np.average(squares, axis=0, weights=d.w))


@pytest.mark.parametrize("name", ["pcr", "plsr"])
def test_components_validate_as_plain_refits_do(name):
    d = table(4)
    set_seed(4)
    fit = update(fit_of(name, d), validation="CV", segments=5)
    held_out = [np.isin(np.arange(SIZE), rows) for rows in fit.segments]
    assert_allclose(MSEP(fit, "CV").val[0, 1:], plain_errors(name, d, held_out, mean_square)[1:])


@pytest.mark.parametrize("rows", [np.arange(6, SIZE), np.arange(SIZE)[::-1], np.arange(SIZE)])
def test_the_users_folds_follow_their_rows_into_a_refit(rows):
    d = table(5)
    refitted = cv_glmnet("y ~ x + z", d, foldid=FOLDS).refit(rows)
    assert_allclose(refitted.cvm, cv_glmnet("y ~ x + z", d.iloc[rows], foldid=FOLDS[rows]).cvm)


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_stored_fits_keep_their_folds_and_draw_nothing(twin_of):
    d = table(6)
    path, components = cv_glmnet("y ~ x + z", d), pcr("y ~ x + z", d, validation="CV")
    set_seed(1)
    first = runif(1)
    set_seed(1)
    assert_allclose(twin_of(path).cvm, path.cvm)
    assert_allclose(MSEP(twin_of(components)).val, MSEP(components).val)
    assert_allclose(runif(1), first)
