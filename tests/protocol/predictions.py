"""Checks of fitting again and of predicting, against fresh fits and plain loops."""

import copy
import pickle

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from protocol.cases import FOLDS, ROWS, N, chances, checks
from rpylm import *

# Fitting again


@checks("nobs", "formula", "model_frame")
def description(case, fit):
    assert nobs(fit) == N and str(formula(fit)) == case.text()
    assert_array_equal(np.squeeze(model_frame(fit).iloc[:, : case.observed.ndim]), case.observed)
    gap = ROWS.copy()
    gap.loc[5, ["y", "count", "grade"]] = np.nan
    assert nobs(case.fresh(gap)) == N - 1


@checks("update")
def updating(case, fit):
    case.assert_same(update(fit, data=ROWS[:60]), case.fresh(ROWS[:60]))
    if "z" in case.terms:
        case.assert_same(update(fit, ". ~ . + spare"), case.fresh(plus=["spare"]))


@checks("refit")
def refitting(case, fit):
    case.assert_same(fit.refit(range(60)), case.fresh(ROWS[:60]))


@checks("pickle")
def storing(case, fit):
    stored = pickle.dumps(fit)
    assert b"00-12-34" not in stored and b"idle" not in stored
    for twin in (pickle.loads(stored), copy.deepcopy(fit)):
        case.assert_same(twin, fit)
        assert repr(twin) == repr(fit)
        for verb in (tidy, glance):
            assert not case.has(verb.__name__) or verb(twin).equals(verb(fit))


def plain_error(case, folds):
    predicted = np.empty_like(case.observed)
    for fold in set(folds):
        part = case.fresh(ROWS[folds != fold])
        predicted[folds == fold] = case.predicted(part, ROWS[folds == fold])
    return case.losses(predicted).mean()


@checks("cross_validate")
def validation(case, fit):
    errors = cross_validate(fit, folds=FOLDS)["error"]
    assert np.isclose(errors, plain_error(case, FOLDS), 1e-5).sum() == 1  # one candidate's


@checks("cv_glm")
def validation_as_boot_has_it(case, fit):
    set_seed(1)
    update(fit, data=ROWS)  # as cv_glm does first, when cv_glmnet draws its own folds
    folds = np.array(sample(np.resize([1, 2, 3], N)))
    set_seed(1)
    assert_allclose(cv_glm(ROWS, fit, K=3).delta[0], plain_error(case, folds), 1e-5)


# Predictions


@checks("predict")
def prediction(case, fit):
    everywhere = case.predicted(fit)
    own_rows, some = case.predicted(fit, None), case.predicted(fit, ROWS[9:2:-1])
    if case.response == "grade":
        assert_array_equal(everywhere, chances(fit, ROWS).idxmax(axis=1))
        assert_array_equal([*own_rows, *some], [*everywhere, *everywhere[9:2:-1]])
        assert case.losses(everywhere).mean() < 0.6
    else:
        assert_allclose(some, everywhere[9:2:-1])
        assert case.losses(everywhere).mean() < case.observed.var()
        if hasattr(fit, "spar"):  # a smoothing spline predicts at each distinct x
            everywhere = everywhere[np.unique(ROWS["x"], return_index=True)[1]]
        assert_allclose(own_rows, everywhere)


def of_candidate(case, values):
    return np.asarray(values)[..., case.candidate["ncomp"] - 1] if case.candidate else values


@checks("fitted", "residuals")
def fitted_and_residuals(case, fit):
    means, observed = of_candidate(case, fitted(fit)), case.observed
    if case.response == "grade":
        assert_allclose(means, chances(fit, ROWS))
        observed = 1.0 * pd.get_dummies(ROWS["grade"])
    else:
        assert_allclose(means, case.predicted(fit))
    if case.has("residuals"):
        left = of_candidate(case, residuals(fit, **case.scale))
        assert_allclose(left, observed - means, atol=1e-9)


@checks("augment")
def augmented(case, fit):
    table = augment(fit, ROWS)
    assert_allclose(table[".fitted"], predict(fit))
    assert_allclose(table[".resid"], residuals(fit))


@checks("model_matrix")
def design(case, fit):
    assert_allclose(model_matrix(fit), model_matrix(formula(fit), ROWS))


@checks("emmeans")
def adjusted_means(case, fit):
    grid = pd.DataFrame({"g": ["a", "b", "c"], "x": ROWS["x"].mean(), "z": ROWS["z"].mean()})
    assert_allclose(tidy(emmeans(fit, "~ g"))["estimate"], predict(fit, grid))


@checks("emtrends")
def adjusted_slopes(case, fit):
    assert_allclose(emtrends(fit, "~ g", var="z")["z.trend"], [coef(fit)["z"]] * 3)


@checks("simulate")
def simulation(case, fit):
    set_seed(5)
    expected = rpois(N, fitted(fit)) if case.scale else rnorm(N, fitted(fit), sigma(fit))
    assert_allclose(simulate(fit, seed=5)["sim_1"], expected)
