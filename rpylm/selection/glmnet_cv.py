"""`cv_glmnet`: choosing lambda by cross-validation."""

from functools import partial
from typing import Any

import numpy as np

from rpylm.errors import RpylmError, choose, warn
from rpylm.formula.columns import in_order_of
from rpylm.formula.scope import Caller
from rpylm.linalg.factor import merge
from rpylm.models.call import Call
from rpylm.models.generics import coef, predict
from rpylm.printing.fields import Copied
from rpylm.printing.progress import progress
from rpylm.printing.result import Result, verb
from rpylm.printing.statistics import anova_cells
from rpylm.printing.table import Table
from rpylm.resampling.arguments import whole_number
from rpylm.resampling.cross_validation import mean_and_error
from rpylm.resampling.folds import (
    balanced_folds,
    check_fold_count,
    fold_factors,
    given_folds,
    rows_by_fold,
)
from rpylm.selection.glmnet import PenalisedFit
from rpylm.selection.glmnet_input import Sample, prepare
from rpylm.selection.penalised_paths import GaussianProblem, Path
from rpylm.selection.predictors import row_labels

_ERRORS = {"mse": "Mean-Squared Error", "mae": "Mean Absolute Error"}
_MEASURES = {  # each family's default comes first
    "gaussian": _ERRORS | {"deviance": "Mean-squared Error"},
    "binomial": {"deviance": "Binomial Deviance", "class": "Misclassification Error", "auc": "AUC"}
    | _ERRORS,
    "poisson": {"deviance": "Poisson Deviance"} | _ERRORS,
}


def _losses(
    sample: Sample, measure: str, observed: np.ndarray, link_values: np.ndarray
) -> np.ndarray:
    """For each penalty (row) and each observation."""
    means = sample.family.link.inverse(link_values)
    is_binomial = sample.family.name == "binomial"
    if measure == "deviance":
        return sample.family.unit_deviance(
            observed, means.clip(1e-5, 1 - 1e-5) if is_binomial else means
        )
    if measure == "class":
        return abs(observed - (means > 0.5))
    # glmnet adds up the errors in both classes' probabilities.
    return abs(observed - means) ** (2 if measure == "mse" else 1) * (1 + is_binomial)


def _area_under_curve(observed: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> float:
    _, ranks = np.unique(scores, return_inverse=True)
    successes, failures = (
        np.bincount(ranks, weights * share) for share in (observed, 1 - observed)
    )
    if not (successes.any() and failures.any()):
        raise RpylmError("A fold has only one class, so it has no AUC. Use fewer folds.")
    return float(
        successes @ (failures.cumsum() - failures / 2) / (successes.sum() * failures.sum())
    )


def _squared_errors(path: Path, factor: np.ndarray) -> np.ndarray:
    """Their weighted sum over the rows behind a factor of [1 X y], for each penalty."""
    errors = path.slopes @ factor.T[1 + path.used] + np.outer(path.intercepts, factor[:, 0])
    return ((errors - factor[:, -1]) ** 2).sum(axis=1)


def _fold_losses(
    sample: Sample, measure: str, path: Path, rows: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """For each penalty, the measure on these rows: averaged with `weights`, or else row by row."""
    observed = sample.response[rows]
    link_values = path.link_values(sample.columns, rows)
    if weights is None:
        return _losses(sample, measure, observed, link_values)
    if measure == "auc":
        return np.array([_area_under_curve(observed, weights, row) for row in link_values])
    return _losses(sample, measure, observed, link_values) @ weights / (weights.sum() or 1)


class PenalisedCrossValidation(Result):
    """`cvm` and `cvsd` are the mean and standard error of the measure at each `lambda_`."""

    lambda_, nzero, index = Copied(), Copied(), Copied()
    cvm, cvsd, cvlo, cvup = Copied(), Copied(), Copied(), Copied()

    def __init__(
        self, fit: PenalisedFit, costs: np.ndarray, shares: np.ndarray, name: str, call: Call
    ) -> None:
        self.glmnet_fit, self.name, self.call = fit, name, call
        self.lambda_, self.nzero = fit.lambda_, fit.df
        self.cvm, self.cvsd = mean_and_error(costs, shares)
        self.cvlo, self.cvup = self.cvm - self.cvsd, self.cvm + self.cvsd
        losses = -self.cvm if name == "AUC" else self.cvm
        best = int(np.argmax(losses <= losses.min() + 1e-13 * abs(losses.min())))
        self.index = [best, int(np.argmax(losses <= losses[best] + self.cvsd[best]))]
        self.lambda_min, self.lambda_1se = self.lambda_[self.index].tolist()

    predict, plot = verb("predict"), verb("plot")

    def penalty(self, s: Any) -> Any:
        if not isinstance(s, str):
            return s
        return self[choose("s", s.replace("_", "."), ("lambda.min", "lambda.1se"))]

    def lines(self) -> list[str]:
        columns = {
            "Lambda": self.lambda_,
            "Index": np.arange(len(self.cvm)) + 1,
            "Measure": self.cvm,
        }
        columns |= {"SE": self.cvsd, "Nonzero": self.nzero}
        chosen = {name: values[self.index].tolist() for name, values in columns.items()}
        table = Table(["min", "1se"], chosen, style=partial(anova_cells, digits=4))
        return ["", f"Call:  {self.call} ", "", f"Measure: {self.name} ", "", repr(table)]


@coef.register
def _coef(
    cv: PenalisedCrossValidation,
    s: Any = "lambda.1se",
    exact: bool = False,
    *,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
) -> Any:
    return coef(cv.glmnet_fit, cv.penalty(s), exact, x=x, y=y, weights=weights)


@predict.register
def _predict(
    cv: PenalisedCrossValidation,
    newx: Any = None,
    s: Any = "lambda.1se",
    type: str = "link",
    exact: bool = False,
    *,
    newdata: Any = None,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
) -> Any:
    fit, s = cv.glmnet_fit, cv.penalty(s)
    return predict(fit, newx, s, type, exact, newdata=newdata, x=x, y=y, weights=weights)


def _folds(sample: Sample, nfolds: int | None, foldid: Any, index: Any) -> np.ndarray:
    rows, frame = len(sample.response), sample.predictors.frame
    if foldid is None:
        count = 10 if nfolds is None else whole_number("nfolds", nfolds, least=2)
        return balanced_folds(rows, check_fold_count(count, rows))
    labels = frame.on_rows(foldid, "foldid") if frame else in_order_of(foldid, index, "foldid")
    folds = given_folds(labels, rows)
    if nfolds not in (None, folds.max() + 1):
        raise RpylmError(f"foldid makes {folds.max() + 1} folds, not {nfolds}. Leave out nfolds=.")
    return folds


def cv_glmnet(
    x: Any,
    y: Any = None,
    weights: Any = None,
    *,
    nfolds: int | None = None,
    foldid: Any = None,
    type_measure: str | None = None,
    family: Any = None,
    alpha: float | None = None,
    nlambda: int | None = None,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool | None = None,
    intercept: bool | None = None,
    penalty_factor: Any = None,
    data: Any = None,
    thresh: float | None = None,
) -> PenalisedCrossValidation:
    """Cross-validate `glmnet`, whose arguments it takes, on R's 10 folds or on those of `foldid`.

    `type_measure` is "mse", "mae" or "deviance", and for two classes also "class" or "auc".
    `lambda_min` has the best measure; `lambda_1se` is the largest within one standard error.

    >>> set_seed(1)
    >>> round(cv_glmnet("medv ~ .", data("Boston")).lambda_1se, 4)
    0.4564
    """
    given = {"family": family, "weights": weights, "alpha": alpha, "data": data, "thresh": thresh}
    given |= {"nlambda": nlambda, "lambda_min_ratio": lambda_min_ratio, "lambda_": lambda_}
    given |= {"standardize": standardize, "intercept": intercept, "penalty_factor": penalty_factor}
    sample, penalty, call = prepare(x, y, given)
    measures = _MEASURES[sample.family.name]
    rows = len(sample.response)
    measure = choose("type_measure", type_measure or next(iter(measures)), measures)
    folds = _folds(sample, nfolds, foldid, row_labels(x, y, weights))
    held_out = rows_by_fold(folds)
    weights = np.ones(rows) if sample.weights is None else sample.weights
    if measure == "auc" and rows < 10 * len(held_out):
        warn("AUC needs ten rows in each fold, so the deviance is used instead, as in R.")
        measure = "deviance"
    by_fold = rows >= 3 * len(held_out)  # with smaller folds R takes the error from single rows
    if reduced := sample.is_reducible and by_fold:
        tests, training = fold_factors(
            sample.fill, (len(sample.columns) + 2, rows), held_out, True, sample.weights
        )
    whole = (
        GaussianProblem(merge(tests[0], training[0]).T, rows, penalty)
        if reduced
        else sample.problem(penalty)
    )
    fit, costs, shares = PenalisedFit(sample, whole, call), [], []
    for fold, test in enumerate(progress("Cross-validating", held_out)):
        if reduced:
            problem: Any = GaussianProblem(training[fold].T, rows - len(test), penalty)
        else:
            problem = sample.problem(penalty, np.flatnonzero(folds != fold))
        path = problem.path().at(fit.path.penalties)
        total = weights[test].sum()
        if reduced and measure != "mae":
            losses = _squared_errors(path, tests[fold]) / (total or 1)
        else:
            losses = _fold_losses(sample, measure, path, test, weights[test] if by_fold else None)
        costs.append(losses)
        shares.append([total] if by_fold else weights[test])
    shown = {"nfolds": nfolds, "foldid": foldid, "type_measure": type_measure}
    cv_call = Call("cv.glmnet", call.arguments).with_arguments(Caller(), shown)
    return PenalisedCrossValidation(
        fit, np.column_stack(costs), np.concatenate(shares), measures[measure], cv_call
    )
