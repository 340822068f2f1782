import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *


def awkward_data(seed, rows, columns):
    """Correlated columns, among them a constant and a duplicate."""
    random = np.random.default_rng(seed)
    x = (random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))) * random.uniform(
        0.1, 9, columns
    )
    x[:, 2], x[:, 3] = 4, x[:, 1]
    return x, x[:, 0] / x[:, 0].std() - x[:, 1] / x[:, 1].std() + random.normal(size=rows), random


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("alpha", [0, 0.4, 1])
@pytest.mark.parametrize(
    ("seed", "rows", "columns"), [(0, 80, 8), (1, 300, 30), (2, 25, 40), (3, 30, 300)]
)
def test_solutions_meet_the_optimality_conditions(family, alpha, seed, rows, columns):
    x, y, random = awkward_data(seed, rows, columns)
    y = {"gaussian": y, "binomial": 1.0 * (y > 0), "poisson": np.round(np.exp(y / 2))}[family]
    w, factors = (
        random.uniform(1, 2, rows),
        random.uniform(0.5, 2, columns) * (np.arange(columns) > seed % 2 - 1),
    )
    fit = glmnet(x, y, family, w, alpha=alpha, nlambda=25, penalty_factor=factors)
    w, factors = w / w.sum(), factors[:, None] / factors.mean()
    spreads = np.sqrt(w @ (x - w @ x) ** 2)[:, None] + 1e-9
    response_scale = np.sqrt(w @ (y - w @ y) ** 2) if family == "gaussian" else 1
    errors = w[:, None] * (y[:, None] - predict(fit, x, type="response"))[:, 1:]
    slopes, penalty = fit.beta.to_numpy()[:, 1:] * spreads, factors * fit.lambda_[1:]
    gradient = (x - w @ x).T @ errors / spreads - (1 - alpha) * penalty * slopes / response_scale
    assert abs(errors.sum(axis=0)).max() < 1e-7
    assert (abs(gradient) <= alpha * penalty + 1e-7).all()
    assert abs((gradient - alpha * penalty * np.sign(slopes)) * (slopes != 0)).max() < 1e-7


@pytest.mark.parametrize("alpha", [0, 1])
def test_exact_solves_where_interpolation_only_comes_close(mtcars, alpha):
    fit = glmnet("mpg ~ .", mtcars, alpha=alpha, nlambda=6)
    assert_allclose(coef(fit, s=0, exact=True), coef(lm("mpg ~ .", mtcars)), 1e-6)
    assert_allclose(
        coef(fit, s=0.7, exact=True),
        coef(glmnet("mpg ~ .", mtcars, alpha=alpha, lambda_=0.7)),
        atol=1e-9,
    )


@pytest.mark.parametrize("columns", [6, 60])
def test_cross_validation_equals_a_loop_over_folds(columns):
    x, y, _ = awkward_data(4, 48, columns)
    x[:, 3] **= 2
    folds = np.arange(48) % 4
    cv = cv_glmnet(x, y, foldid=folds)
    errors = [
        y[folds == k, None]
        - predict(glmnet(x[folds != k], y[folds != k]), x[folds == k], s=cv.lambda_)
        for k in range(4)
    ]
    assert_allclose(cv.cvm, (np.vstack(errors) ** 2).mean(axis=0))


def test_unlabelled_rows_give_unlabelled_predictions(mtcars):
    x, y = mtcars[["wt", "hp"]], mtcars["mpg"]
    for fit, how in (
        (glmnet(x, y), {"s": [1]}),
        (regsubsets(x, y), {"id": 2}),
        (pcr("mpg ~ wt + hp", mtcars), {"ncomp": 1}),
    ):
        assert_allclose(
            y[5:] - predict(fit, x[5:].to_numpy(), **how), y[5:] - predict(fit, x[5:], **how)
        )


def test_an_exact_solution_is_for_the_data_given(mtcars):
    x, y = mtcars[["wt", "hp"]], mtcars["mpg"]
    assert_allclose(
        coef(glmnet(x[:20], y[:20]), s=0, exact=True, x=x, y=y), coef(lm("mpg ~ wt + hp", mtcars))
    )


def test_classes_keep_their_names():
    iris = data("iris")[50:]
    fit = glmnet("Species ~ .", iris, family=binomial)
    assert predict(fit, iris.iloc[[0, -1]], s=0.01, type="class").tolist() == [
        "versicolor",
        "virginica",
    ]


def test_bad_columns_are_named(mtcars):
    fit = glmnet(mtcars[["wt", "hp"]], mtcars["mpg"])
    with pytest.raises(RpylmError, match="lacks 'hp' and also has 'am'"):
        predict(fit, mtcars[["wt", "am"]])
    with pytest.raises(RpylmError, match="missing or infinite values in 'Ozone'"):
        glmnet(data("airquality")[["Ozone", "Wind"]], np.arange(153))
    with pytest.raises(RpylmError, match="'Species' of x is not numeric"):
        glmnet(data("iris"), np.arange(150))


@pytest.mark.parametrize("method", [pcr, plsr])
@pytest.mark.parametrize(("rows", "columns"), [(200, 7), (12, 30)])
def test_all_the_components_give_least_squares(method, rows, columns):
    x, y, _ = awkward_data(5, rows, columns)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    fit = method("y ~ .", frame, scale=True)
    assert_allclose(predict(fit, frame, ncomp=fit.ncomp), fitted(lm("y ~ .", frame)), atol=1e-7)
    products = scores(fit).T @ scores(fit)
    assert_allclose(products, np.diag(np.diag(products)), atol=1e-7)
    assert np.isfinite(RMSEP(method("y ~ .", frame, scale=True, validation="CV")).val).all()


def test_a_formula_may_remove_the_intercept(mtcars):
    assert_allclose(
        coef(glmnet("mpg ~ 0 + wt + hp", mtcars, lambda_=0)),
        [0, *coef(lm("mpg ~ 0 + wt + hp", mtcars))],
    )
