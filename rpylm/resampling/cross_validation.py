"""`cv_glm`, and `cross_validate` for comparing models on the same folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rpylm.errors import RpylmError, only_with, warn
from rpylm.formula.frame import ModelFrame, model_frame, recipe_fields
from rpylm.formula.scope import Caller
from rpylm.formula.subscripts import positions, row_selection
from rpylm.models.fit import Fit, require_fit
from rpylm.models.generalised import glm
from rpylm.models.linear import lm
from rpylm.models.updating import extended_recipe
from rpylm.printing.numbers import format_numbers
from rpylm.printing.progress import progress
from rpylm.printing.result import Result, verb
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table
from rpylm.resampling.folds import boot_folds, check_fold_count, given_folds, rows_by_fold
from rpylm.resampling.refitting import can_use_leverages, leave_one_out_parts, predictor_without

Cost = Callable[[np.ndarray, np.ndarray], float]


def squared_error(observed: np.ndarray, predicted: np.ndarray) -> float:
    errors = observed - predicted
    return float(errors @ errors) / len(errors)


def _refitted(fit: Fit, **arguments: Any) -> Fit:
    caller = Caller()
    recipe = extended_recipe(fit, fit.frame.formula, caller, **recipe_fields(arguments))
    frame = model_frame(recipe)
    # A search may have left out rows for the sake of variables that it then dropped.
    is_narrower = "subset" not in arguments and frame.size > fit.frame.size
    if (
        is_narrower
        and fit.frame.complete is not None
        and frame.data_index.equals(fit.frame.data_index)
    ):
        frame = model_frame(recipe, within=fit.frame.complete)
    return fit.refit(frame)


def _fold_costs(
    fit: Fit, held_out: Sequence[np.ndarray], cost: Cost | None
) -> tuple[np.ndarray, np.ndarray]:
    """For the model fitted without each fold: its cost on that fold, and on all the rows."""
    if not (cost is None or callable(cost)):
        raise RpylmError(f"cost must be a function. For {cost} folds, write K={cost}.")
    observed = fit.observed.copy()  # `cost` is the user's code
    if cost is None and can_use_leverages(fit, held_out) and fit.leverages.max() < 1:
        whitened, pulls = leave_one_out_parts(fit)
        residuals, order = observed - fit.means, np.concatenate(held_out)
        spread = np.einsum("ij,ij->j", whitened @ whitened.T @ whitened, whitened)
        overall = (
            residuals @ residuals
            + 2 * pulls * (whitened @ residuals @ whitened)
            + pulls**2 * spread
        )
        return ((residuals / (1 - fit.leverages)) ** 2)[order], overall[order] / len(order)
    predict = predictor_without(fit, held_out)
    cost = cost or squared_error
    costs = []
    for fold, rows in enumerate(progress("Cross-validating", held_out)):
        predicted = predict(fold)
        costs.append((cost(observed[rows], predicted[rows]), cost(observed, predicted)))
    on_fold, on_all = np.array(costs, dtype=float).T
    return on_fold, on_all


def _held_out(folds: np.ndarray, count: int) -> Sequence[np.ndarray]:
    return folds.argsort()[:, None] if count == len(folds) else rows_by_fold(folds)  # type: ignore[return-value]


@dataclass(repr=False)
class CrossValidated(Result):
    """`delta` is the estimate of test error, then that adjusted for training on fewer rows."""

    K: int
    delta: np.ndarray

    def lines(self) -> list[str]:
        return [
            "$K",
            f"[1] {self.K}",
            "",
            "$delta",
            f"[1] {' '.join(format_numbers(self.delta.tolist()))}",
            "",
        ]


def cv_glm(
    data: Any, glmfit: Fit, cost: Cost | None = None, K: int | None = None
) -> CrossValidated:
    """Cross-validate an lm or glm fit on R's folds; by default, leave one out.

    `cost(observed, predicted)` is the mean squared error unless given.

    >>> Auto = data("Auto")
    >>> cv_glm(Auto, glm("mpg ~ horsepower", data=Auto)).delta.round(4).tolist()
    [24.2315, 24.2311]
    """
    fit = _refitted(require_fit(glmfit, "cv_glm"), data=data)
    rows = fit.frame.size
    asked = check_fold_count(rows if K is None else K, rows)
    # R moves K to the nearest number of folds that some whole fold size gives.
    possible = np.rint(rows / np.arange(1, rows // 2 + 1))
    if (count := int(possible[abs(possible - asked).argmin()])) != asked:
        warn(f"K has been set to {count}, as in R, so that the folds are nearly equal.")
    held_out = _held_out(folds := boot_folds(rows, count), count)
    shares = (sizes := np.bincount(folds))[sizes > 0] / rows
    on_fold, on_all = _fold_costs(fit, held_out, cost)
    error = shares @ on_fold
    apparent = (cost or squared_error)(fit.observed.copy(), fit.means.copy())
    return CrossValidated(count, np.array([error, error + apparent - shares @ on_all]))


class Comparison(Table):
    """The test `error` and its `se` for each model. `best` names the lowest."""

    @property
    def best(self) -> Any:
        return self.rows[int(np.argmin(self.numbers["error"]))]

    plot = verb("plot")


def mean_and_error(costs: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's (row's) mean cost over folds of these sizes, and its standard error."""
    shares = sizes / sizes.sum()
    means = costs @ shares
    return means, np.sqrt((costs - means[:, None]) ** 2 @ shares / max(len(sizes) - 1, 1))


def comparison(
    names: Sequence[Any], costs: np.ndarray, sizes: np.ndarray, heading: str
) -> Comparison:
    errors, spread = mean_and_error(costs, sizes)
    return Comparison(
        names, {"error": errors.tolist(), "se": spread.tolist()}, [heading], style=plain_cells
    )


def chosen_split(
    frame: ModelFrame, K: Any, folds: Any, train: Any
) -> tuple[Sequence[np.ndarray], str]:
    """The rows that each round holds out, and a description."""
    rows = frame.size
    if sum(choice is not None for choice in (K, folds, train)) > 1:
        raise RpylmError("K, folds and train each say how to split the rows. Give only one.")
    if train is not None:
        training = positions(
            row_selection(train, frame.data_index, "train"), len(frame.data_index), "train"
        )
        test = np.flatnonzero(~np.isin(frame.rows, training))
        if not 0 < len(test) < rows:
            raise RpylmError("train must choose some of the rows, and leave some for validation.")
        return [test], f"Validation on {len(test)} of {rows} rows"
    labels = (
        boot_folds(rows, check_fold_count(10 if K is None else K, rows))
        if folds is None
        else given_folds(frame.on_rows(folds, "folds"), rows)
    )
    held_out = rows_by_fold(labels)
    return held_out, f"{len(held_out)}-fold cross-validation on {rows} rows"


def _on_common_rows(fits: list[Fit]) -> list[Fit]:
    first = fits[0].frame
    if not all(fit.frame.data_index.equals(first.data_index) for fit in fits):
        raise RpylmError("The models were fitted to different data, so they can't share folds.")
    if all(np.array_equal(fit.frame.rows, first.rows) for fit in fits):
        return fits
    common = np.all(
        [np.isin(np.arange(len(first.data_index)), fit.frame.rows) for fit in fits], axis=0
    )
    warn(
        f"The models use different rows, so all are compared on the {common.sum()} that they share."
    )
    return [_refitted(fit, subset=common) for fit in fits]


def _as_fit(model: Any, data: Any, family: Any) -> Fit:
    if isinstance(model, Fit):
        only_with("family", family, False, "formulas")
        return model if data is None else _refitted(model, data=data)
    return lm(model, data) if family is None else glm(model, family, data)


def cross_validate(
    *models: Any,
    data: Any = None,
    K: int | None = None,
    folds: Any = None,
    train: Any = None,
    cost: Cost | None = None,
    family: Any = None,
) -> Comparison:
    """Compare fits or formulas by their test error on the same `K` random folds.

    Models may also come in one list, or in a dict that names them. `folds` labels each row used
    with its fold; `train` instead gives the positions to train on, and the rest validate.

    >>> set_seed(1)
    >>> cross_validate("mpg ~ horsepower", "mpg ~ poly(horsepower, 2)", data=data("Auto")).best
    'mpg ~ poly(horsepower, 2)'
    """
    if len(models) == 1 and hasattr(models[0], "cross_validate"):  # a search for subsets
        return models[0].cross_validate(K, folds, train)
    if data is None and len(models) > 1 and hasattr(models[-1], "columns"):
        models, data = models[:-1], models[-1]
    given = (
        models[0] if len(models) == 1 and isinstance(models[0], list | tuple | Mapping) else models
    )
    fits = [
        _as_fit(model, data, family)
        for model in (given.values() if isinstance(given, Mapping) else given)
    ]
    if not fits:
        raise RpylmError("cross_validate() needs at least one fit or formula.")
    names = (
        list(given)
        if isinstance(given, Mapping)
        else [fit.call.arguments["formula"] for fit in fits]
    )
    fits = _on_common_rows(fits)
    if not all(np.array_equal(fit.observed, fits[0].observed) for fit in fits):
        warn("The models have different responses, so their errors are on different scales.")
    frame = fits[0].frame
    held_out, heading = chosen_split(frame, K, folds, train)
    if train is None:
        costs = [_fold_costs(fit, held_out, cost)[0] for fit in fits]
        return comparison(names, np.array(costs), np.array(list(map(len, held_out))), heading)
    test, costs = held_out[0], []
    for fit in fits:
        pairs = fit.observed[test], predictor_without(fit, held_out)(0)[test]
        costs.append(
            np.subtract(*pairs) ** 2
            if cost is None
            else np.array([cost(y[None], p[None]) for y, p in zip(*pairs)])
        )
    return comparison(names, np.array(costs), np.ones(len(test)), heading)
