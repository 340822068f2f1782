"""Penalised paths on random problems, with offsets, and on sparse matrices."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from rpylm import *

FAMILIES = ["gaussian", "binomial", "poisson"]
MEANS = {"gaussian": np.asarray, "binomial": expit, "poisson": np.exp}
SHAPES = ["tall", "wide", "correlated", "duplicated", "separated"]


def random_problem(seed, family, shape):
    """`x`, `y`, and arguments for glmnet. About half of `x` is zero."""
    random = np.random.default_rng([seed, FAMILIES.index(family), SHAPES.index(shape)])
    rows = int(random.integers(25, 60) if shape == "wide" else random.integers(120, 300))
    columns = int(random.integers(70, 300) if shape == "wide" else random.integers(4, 25))
    x = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.5)
    if shape == "correlated":
        x = x[:, :1] + x * random.choice([0.3, 0.03])
    if shape == "duplicated":
        x[:, 1], x[:, 3] = x[:, 0], -2 * x[:, 2]
    signal = x[:, :4] @ random.normal(size=4)
    signal *= (2 if shape == "separated" else 0.8) / signal.std()
    x *= 10 ** random.uniform(-1, 1, columns)
    offset = random.normal(0.3, 0.4, rows) if random.random() < 0.5 else None
    link = signal + (0 if offset is None else offset)
    if family == "gaussian":
        y = link + random.normal(size=rows) * (0.01 if shape == "separated" else 1)
    elif family == "binomial":
        y = 1.0 * (random.random(rows) < expit(link * (8 if shape == "separated" else 1)))
    else:
        y = random.poisson(np.exp(link.clip(max=7))).astype(float)
    options = {
        "family": family,
        "offset": offset,
        "alpha": random.choice([0, 0.05, 0.5, 0.95, 1, 1]),
        "intercept": bool(random.random() < 0.75),
        "standardize": bool(random.random() < 0.75),
        "weights": None,
        "penalty_factor": np.ones(columns),
    }
    if random.random() < 0.5:
        options["weights"] = random.uniform(0.2, 3, rows) * (random.random(rows) > 0.05)
    if random.random() < 0.5:
        options["penalty_factor"] = random.uniform(0.3, 3, columns)
        options["penalty_factor"][-1] = random.choice([0, 1])
    if random.random() < 0.4:
        options["lambda_"] = np.append(10 ** random.uniform(-3, 0, random.integers(0, 6)), 0)
    return x, y, options


def worst_violation(fit, x, y, options):
    """Of the optimality conditions, per unit of a column's root mean square."""
    alpha, offset, weights = options["alpha"], options["offset"], options["weights"]
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    offset = np.zeros(len(y)) if offset is None else offset
    slopes = fit.beta.to_numpy()
    means = MEANS[options["family"]](fit.a0 + x @ slopes + offset[:, None])
    errors = np.where(shares[:, None] > 0, y[:, None] - means, 0) * shares[:, None]
    scale = 1
    if options["family"] == "gaussian":
        centre = shares @ (y - offset) if options["intercept"] else 0
        scale = np.sqrt(shares @ (y - offset - centre) ** 2)
    spreads = np.sqrt(shares @ (x - shares @ x) ** 2)[:, None] if options["standardize"] else 1
    factors = options["penalty_factor"][:, None] / options["penalty_factor"].mean()
    bounds = alpha * fit.lambda_ * factors * spreads
    gradients = x.T @ errors - (1 - alpha) * fit.lambda_ * factors * spreads**2 * slopes / scale
    gaps = np.where(slopes, abs(gradients - bounds * np.sign(slopes)), abs(gradients) - bounds)
    gaps /= np.sqrt(shares @ x**2)[:, None]
    if options["intercept"]:
        gaps = np.vstack([gaps, abs(errors.sum(axis=0))])
    else:
        assert not fit.a0.any()
    acts_as_infinite = alpha < 1e-3 and "lambda_" not in options  # ridge's first penalty
    return gaps[:, int(acts_as_infinite) :].max() / scale


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("family", FAMILIES)
def test_dense_and_sparse_paths_are_optimal_and_agree(family, shape, seed):
    x, y, options = random_problem(seed, family, shape)
    dense, thin = (glmnet(each, y, **options) for each in (x, sparse.csc_array(x)))
    assert worst_violation(dense, x, y, options) < 1e-6
    assert worst_violation(thin, x, y, options) < 1e-6
    assert_allclose(thin.lambda_, dense.lambda_, 1e-6)
    assert_allclose(thin.dev_ratio, dense.dev_ratio, atol=1e-5)
    assert_allclose(thin.nulldev, dense.nulldev)


def counts(rows=90, columns=6):
    """A mostly empty `x` of whole numbers, a response for each family, and an offset."""
    random = np.random.default_rng(0)
    x = random.poisson(0.4, (rows, columns)).astype(float)
    offset = random.normal(0, 0.5, rows)
    y = random.poisson(np.exp(0.5 * x[:, 0] - 0.5 * x[:, 1] + offset))
    return x, {"gaussian": y, "binomial": 1 * (y > 0), "poisson": y}, offset


X, RESPONSES, OFFSET = counts()
Y, FOLDS = RESPONSES["poisson"], np.arange(len(X)) % 3
TABLE = pd.DataFrame(X, columns=list("abcdef")).assign(y=Y, o=OFFSET)
TEXT = "y ~ a + b + c + d + e + f"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cross_validation_with_an_offset_equals_a_loop_over_folds(family, form):
    y = RESPONSES[family]
    cv = cv_glmnet(form(X), y, offset=OFFSET, family=family, foldid=FOLDS, type_measure="mse")
    errors = []
    for held in (fold == FOLDS for fold in range(3)):
        part = glmnet(X[~held], y[~held], family, offset=OFFSET[~held])
        means = predict(part, X[held], s=cv.lambda_, type="response", newoffset=OFFSET[held])
        errors.append((y[held, None] - means) ** 2)
    expected = np.vstack(errors).mean(axis=0)
    assert_allclose(cv.cvm, expected * (2 if family == "binomial" else 1), 1e-4)
    assert_allclose(cross_validate(cv.glmnet_fit, folds=FOLDS)["error"], expected, 1e-4)


def test_every_way_to_give_an_offset_agrees():
    fit = glmnet(X, Y, "poisson", offset=OFFSET)
    expected = predict(fit, X, s=0.05, newoffset=OFFSET)
    assert_allclose(expected, coef(fit, s=0.05).iloc[0] + X @ coef(fit, s=0.05)[1:] + OFFSET)
    assert_allclose(predict(fit, s=0.05), expected)
    for named in (
        glmnet(TEXT + " + offset(o)", TABLE, "poisson"),
        glmnet(TEXT, TABLE, "poisson", offset="o"),
        glmnet(TEXT + " + offset(o / 4)", TABLE, "poisson", offset="3 * o / 4"),
    ):
        assert_allclose(predict(named, TABLE, s=0.05), expected, atol=1e-7)
        for new in (X, sparse.coo_array(X), TABLE, TABLE.drop(columns="o")):
            assert_allclose(predict(named, new, s=0.05, newoffset=0), expected - OFFSET, atol=1e-7)
        by_label = predict(named, TABLE, s=0.05, newoffset=TABLE["o"].iloc[::-1])
        assert_allclose(by_label, expected, atol=1e-7)


def test_exact_solutions_keep_the_offset():
    fit = glmnet(X, Y, "poisson", offset=OFFSET, nlambda=5)
    expected = coef(glm(TEXT + " + offset(o)", poisson, TABLE))
    assert_allclose(coef(fit, s=0, exact=True), expected, atol=1e-6)
    for x in (X, sparse.csr_matrix(X)):
        assert_allclose(coef(fit, s=0, exact=True, x=x, y=Y, offset=OFFSET), expected, atol=1e-6)
    again = coef(fit, s=0, exact=True, x=TABLE.iloc[:, :6], y=Y, offset=TABLE["o"])
    assert_allclose(again, expected, atol=1e-6)
    named = glmnet(TEXT + " + offset(o)", TABLE, "poisson", nlambda=5)
    assert_allclose(coef(named, s=0, exact=True, x=TEXT, y=TABLE, offset="o"), expected, atol=1e-6)


def test_an_exact_solution_finds_the_constants_that_the_fit_used():
    cars, text = data("mtcars"), "mpg ~ I(wt ^ power) + halved(hp)"
    fit = glmnet(text, cars.iloc[:20], env={"power": 2, "halved": lambda hp: hp / 2})
    expected = coef(lm("mpg ~ I(wt ^ 2) + I(hp / 2)", cars))
    assert_allclose(coef(fit, s=0, exact=True, x=text, y=cars), expected)
    power = 3  # noqa: F841  # the fit's own value comes first
    assert_allclose(coef(fit, s=0, exact=True, x=text, y=cars), expected)


def test_a_missing_offset_predicts_no_class():
    fit = glmnet(TEXT + " + offset(o)", TABLE.assign(y=Y > 0), "binomial")
    new = TABLE.head(2).assign(o=[np.nan, 50])
    for given in ({}, {"newoffset": new["o"]}):
        classes = predict(fit, new, s=0.05, type="class", **given)
        assert classes.isna().tolist() == [True, False] and classes[1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("predict(fit, X)", "as newoffset="),
        ("predict(fit.refit(range(50)), X)", "as newoffset="),
        ("predict(glmnet(TEXT, TABLE, offset=OFFSET), TABLE)", "as newoffset="),
        ("predict(glmnet(TEXT, TABLE, offset=OFFSET).refit(range(50)), TABLE)", "as newoffset="),
        ("predict(glmnet(TEXT, TABLE, offset='o'), X)", "as newoffset="),
        ("predict(glmnet(X, Y), X, newoffset=OFFSET)", "has no offset"),
        ("predict(fit, newoffset=OFFSET)", "without newx="),
        ("predict(fit, type='nonzero', newoffset=OFFSET)", "predicts no rows"),
        ("predict(fit, X, offset=OFFSET)", "without exact=True"),
        ("predict(fit, X, newoffset=OFFSET[:3])", "3 values, for 90 rows"),
        ("predict(fit, X, newoffset=np.inf)", "infinite"),
        ("predict(fit, X, newoffset='o')", "needs numbers"),
        ("coef(fit, s=1, exact=True, x=X, y=Y)", "give offset= too"),
        ("coef(glmnet(X, Y), s=1, exact=True, x=X, y=Y, offset=OFFSET)", "has no offset"),
        ("glmnet(X, Y, offset=OFFSET * np.nan)", "offset has missing"),
        ("regsubsets(thin, Y)", "toarray"),
        ("lm('Y ~ thin', env=dict(Y=Y, thin=thin))", "toarray"),
        ("lm('y ~ x', dict(y=Y, x=thin))", "toarray"),
        ("glmnet(X, thin[:, [0]])", "toarray"),
        ("glmnet(X, Y, weights=thin[:, [0]])", "toarray"),
        ("predict(glmnet(thin, Y), thin[:, :5])", "5 columns, but 6"),
        ("glmnet(0 * thin, Y)", "constant"),
    ],
)
def test_refusals(code, message):
    names = {"fit": glmnet(X, Y, offset=OFFSET), "thin": sparse.csr_array(X)}
    with pytest.raises(RpylmError, match=message):
        eval(code, globals() | names)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_sparse_format_is_taken(layout, kind):
    x = getattr(sparse, f"{layout}_{kind}")(X.astype(np.int8))
    expected = predict(glmnet(X, Y), X, s=0.05)
    assert_allclose(predict(glmnet(x, Y), x, s=0.05), expected, atol=1e-6)


def test_a_sparse_matrix_is_neither_changed_nor_shared():
    """This one is unsorted, and has each entry in two halves."""
    tidy_x = sparse.csr_array(X[:, ::-1])
    parts = np.repeat(tidy_x.data / 2, 2), np.repeat(5 - tidy_x.indices, 2), 2 * tidy_x.indptr
    x = sparse.csr_array(parts, X.shape, copy=True)
    fit = glmnet(x, Y)
    assert_allclose(predict(fit, x, s=0.05), predict(glmnet(X, Y), s=0.05), atol=1e-6)
    for now, before in zip((x.data, x.indices, x.indptr), parts):
        assert_array_equal(now, before)
    x.data[:] = 0
    assert_array_equal(update(fit).beta, fit.beta)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_entries_that_are_not_finite(form, value):
    x = X.copy()
    x[1, 2] = value
    with pytest.raises(RpylmError, match="x has missing or infinite values in 'V3'"):
        glmnet(form(x), Y)
    if np.isnan(value):
        assert np.flatnonzero(np.isnan(predict(glmnet(X, Y), form(x), s=9))).tolist() == [1]
    else:
        with pytest.raises(RpylmError, match="newx has infinite"):
            predict(glmnet(X, Y), form(x))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: predict(pickle.loads(pickle.dumps(fit)), s=0.02),
        lambda fit: coef(update(fit, alpha=0.5, subset=range(60)), s=0.02),
        model_frame,
        lambda fit: coef(fit.refit(range(60)), s=0.02),
        lambda fit: cross_validate(fit, folds=np.arange(90) // 45)["error"],
        lambda fit: predict(fit, sparse.csr_array(X[:2]), s=0.02, newoffset=1),
    ],
)
def test_verbs_treat_a_sparse_fit_as_a_dense_one(family, verb):
    options = {"offset": OFFSET, "family": family, "foldid": FOLDS, "nlambda": 10}
    dense, thin = (cv_glmnet(x, RESPONSES[family], **options) for x in (X, sparse.coo_matrix(X)))
    assert_allclose(verb(thin), verb(dense), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sparse_matrix_is_never_written_out(family):
    size, random = 20_000, np.random.default_rng(0)
    x = sparse.coo_array((random.normal(size=400_000), random.integers(0, size, (2, 400_000))))
    y = 1 * (x @ (3.0 * (np.arange(size) < 300)) + random.normal(size=size) > 0)
    tracemalloc.start()
    try:
        cv = cv_glmnet(x, y, family=family, nfolds=2, nlambda=5, lambda_min_ratio=0.6)
        predicted = predict(pickle.loads(pickle.dumps(cv.glmnet_fit)), x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert predicted.shape == (size, 5) and cv.nzero[-1] > 10
    assert peak < 100e6  # in full, x has 3,200 MB


@pytest.mark.parametrize("seed", range(6))
def test_a_row_far_on_the_wrong_side_still_pulls(seed):
    """Beyond 30 the logit's means are flat, so the deviance alone can't judge a step."""
    x, y, options = random_problem(seed, "binomial", "tall")
    options |= {"offset": np.random.default_rng(seed).normal(20, 1, len(y)), "intercept": False}
    assert worst_violation(glmnet(x, y, **options), x, y, options) < 1e-6
