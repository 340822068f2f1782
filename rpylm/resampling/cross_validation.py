"""The one cross-validation loop, and `cv_glm` and `cross_validate` over it.

A model's error is the mean of its cost on each fold, weighted by the folds' sizes. The cost is the
mean squared error, or a classifier's error rate, unless one is given. A fit's weights shape its
refits, and don't enter the cost; rows of zero weight are not scored.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import numpy.typing as npt

from rpylm.arguments import refuse_unused
from rpylm.core.model import Model, require
from rpylm.core.refits import Folds, Refit
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, warn
from rpylm.formula.building import recipe_fields
from rpylm.formula.columns import refuse_dask
from rpylm.formula.data import Data, is_table
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.formula.revising import revised
from rpylm.linalg.rows import ALL, Chosen
from rpylm.models.families import FamilyLike
from rpylm.models.generalised import glm
from rpylm.models.linear import lm
from rpylm.printing.numbers import format_numbers, nan_as_na
from rpylm.printing.progress import progress
from rpylm.printing.result import Result
from rpylm.printing.statistics import plain_cells
from rpylm.printing.table import Table
from rpylm.resampling.folds import boot_folds, check_fold_count, chosen_split, rows_by_fold
from rpylm.resampling.partitioned import PartitionedFolds

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where

Cost = Callable[[np.ndarray, np.ndarray], float]
Candidate = Model | str | Formula
T = TypeVar("T")
_Errors = Callable[[Model], tuple[np.ndarray, np.ndarray]]  # by candidate, with standard errors
_OTHER_RESPONSES = "The models have different responses, so their errors are on different scales."


def over_folds(
    refits: Iterator[Refit], folds: Folds, score: Callable[[Refit, np.ndarray], T]
) -> list[T]:
    """Score the model that was fitted without each fold, given that fold's rows."""
    return [score(next(refits), rows) for rows in progress("Cross-validating", folds)]


def predictions_on(refit: Refit, rows: np.ndarray) -> np.ndarray:
    return refit.predict(rows)


def mean_and_error(costs: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's (row's) mean cost over folds of these sizes, and its standard error."""
    costs, sizes = costs[:, sizes > 0], sizes[sizes > 0]
    shares = sizes / sizes.sum()
    means = costs @ shares
    if len(sizes) == 1:
        return means, np.full(len(means), np.nan)
    variances = (costs - means[:, None]) ** 2 @ shares
    return means, np.sqrt(variances / (len(sizes) - 1))


class _Scorer:
    """A model's costs on some of its rows, one for each of its candidates."""

    def __init__(self, model: Model, cost: Cost | None) -> None:
        if not (cost is None or callable(cost)):
            raise RpylmError(f"cost must be a function. For {cost} folds, write K={cost}.")
        self.observed, self.losses, self.cost = model._observed(), model._losses, cost
        weights = model._weights()
        self.counts = np.ones(len(self.observed), bool) if weights is None else weights > 0

    def costs(self, predicted: np.ndarray, rows: Chosen) -> np.ndarray:
        observed, counts = self.observed[rows], self.counts[rows]
        if not counts.all():
            observed, predicted = observed[counts], predicted[:, counts]
        if self.cost is None or not len(observed):
            return self.losses(observed, predicted).sum(axis=1) / max(len(observed), 1)
        return np.array(
            [self.cost(observed.copy(), each.copy()) for each in predicted], dtype=float
        )

    def sizes(self, folds: Folds) -> np.ndarray:
        starts = np.cumsum([0, *map(len, folds)])[:-1]
        return np.add.reduceat(self.counts[np.concatenate(folds)], starts, dtype=int)


def _on_data(model: Model, **arguments: object) -> Model:
    """A search may have left out rows for the sake of variables that it then dropped."""
    if not model._takes_dask:
        refuse_dask(arguments.get("data"), "data")
    frame, fields = model._frame, recipe_fields(arguments)
    new = revised(frame, frame.formula, Caller(), usable=None, **fields)
    is_in_memory = not (frame.is_partitioned or new.is_partitioned)
    if is_in_memory and new.size > frame.size and new.data_index.equals(frame.data_index):
        new = revised(frame, frame.formula, Caller(), usable=frame.usable(), **fields)
    return model._on(new)


@dataclass(repr=False)
class CrossValidated(Result):
    """`delta` is the estimate of test error, then that adjusted for training on fewer rows."""

    K: int
    delta: np.ndarray

    def _lines(self) -> list[str]:
        delta = " ".join(format_numbers(self.delta.tolist()))
        return ["$K", f"[1] {self.K}", "", "$delta", f"[1] {delta}", ""]


def cv_glm(
    data: Data, glmfit: Model, cost: Cost | None = None, K: int | None = None
) -> CrossValidated:
    """Cross-validate `glmfit`, or any fit, on R's `K` folds; by default, leave one out.

    `cost(observed, predicted)` is by default the mean squared error, or a classifier's error rate.

    >>> Auto = data("Auto")
    >>> cv_glm(Auto, glm("mpg ~ horsepower", data=Auto)).delta.round(4).tolist()
    [24.2315, 24.2311]
    """
    if require(Model, glmfit, "cv_glm")._candidates():
        raise RpylmError("cv_glm() takes one model. For a search or path, use cross_validate().")
    fit = _on_data(glmfit, data=data)
    size = fit._frame.size
    scorer = _Scorer(fit, cost)
    asked = check_fold_count(size if K is None else K, size)
    # R moves K to the nearest number of folds that some whole fold size gives.
    possible = np.rint(size / np.arange(1, size // 2 + 1))
    count = int(possible[abs(possible - asked).argmin()])
    if count != asked:
        warn(f"K has been set to {count}, as in R, so that the folds are nearly equal.")
    folds = rows_by_fold(boot_folds(size, count))

    def on_fold_and_all(refit: Refit, rows: np.ndarray) -> np.ndarray:
        predicted = refit.predict(ALL)
        return np.concatenate(
            [scorer.costs(predicted[:, rows], rows), scorer.costs(predicted, ALL)]
        )

    if cost is None and count == size and (left_out := fit._left_out(folds)):
        costs, sizes = np.array([left_out.errors**2, left_out.overall]), scorer.counts
    else:
        costs = np.array(over_folds(fit._refits(folds), folds, on_fold_and_all)).T
        sizes = scorer.sizes(folds)
    (error, overall), _ = mean_and_error(costs, sizes)
    (apparent,) = scorer.costs(fit._expected(None, ()), ALL)
    return CrossValidated(count, np.array([error, error + apparent - overall]))


class Comparison(Table):
    """The test `error` and its standard error `se` for each model."""

    @property
    def best(self) -> Any:
        """The name of the model with the lowest error."""
        return self.rows[int(np.nanargmin(self["error"]))]

    def plot(self, *, ax: Where = None) -> Axes:
        """Each model's error, with one standard error to either side.

        >>> cross_validate("mpg ~ wt", "mpg ~ hp", data=data("mtcars")).plot().get_xlabel()
        'Test error ± 1 SE'
        """
        from rpylm.plots.selection import draw_comparison

        return draw_comparison(self, ax)


def _errors(model: Model, folds: Folds, cost: Cost | None) -> tuple[np.ndarray, np.ndarray]:
    scorer = _Scorer(model, cost)
    if cost is None and len(folds) == 1:  # a validation set's standard error is across its rows
        (rows,) = folds
        (predicted,) = over_folds(model._refits(folds), folds, predictions_on)
        return mean_and_error(scorer.losses(scorer.observed[rows], predicted), scorer.counts[rows])
    if cost is None and len(folds) == len(scorer.counts) and (left_out := model._left_out(folds)):
        return mean_and_error(left_out.errors[None] ** 2, scorer.counts)
    costs = over_folds(
        model._refits(folds), folds, lambda refit, rows: scorer.costs(refit.predict(rows), rows)
    )
    return mean_and_error(np.array(costs).T, scorer.sizes(folds))


def _on_common_rows(fits: list[Model]) -> list[Model]:
    frames, first = [fit._frame for fit in fits], fits[0]._frame
    if not all(frame.data_index.equals(first.data_index) for frame in frames):
        raise RpylmError("The models were fitted to different data, so they can't share folds.")
    if all(np.array_equal(frame.positions, first.positions) for frame in frames):
        return fits
    everything = np.arange(len(first.data_index))
    common = np.all([np.isin(everything, frame.positions) for frame in frames], axis=0)
    warn(
        f"The models use different rows, so all are compared on the {common.sum()} that they share."
    )
    return [_on_data(fit, subset=common) for fit in fits]


def _as_fit(model: Any, data: Data | None, family: FamilyLike | None, env: Env | None) -> Model:
    if not isinstance(model, Model):
        return lm(model, data, env=env) if family is None else glm(model, family, data, env=env)
    return model if data is None else _on_data(model, data=data)


def _names(fits: list[Model]) -> list[str]:
    """Their formulas, with the function too where only that tells two fits apart."""
    functions = [fit.call.function for fit in fits]
    names = [fit.call.arguments.get("formula", fit.call.function) for fit in fits]
    if len(set(zip(functions, names))) == len(set(names)):
        return names
    return [name if name == own else f"{own}({name})" for own, name in zip(functions, names)]


def _in_memory(
    fits: list[Model],
    count: int | None,
    folds: npt.ArrayLike | None,
    train: npt.ArrayLike | None,
    cost: Cost | None,
) -> tuple[_Errors, str]:
    if cost is None and len({fit._predicts_numbers for fit in fits}) > 1:
        raise RpylmError(
            "A classifier's error rate can't be compared with another model's squared error. "
            "For a logistic regression that is scored by its error rate, use multinom()."
        )
    if not all(np.array_equal(fit._observed(), fits[0]._observed()) for fit in fits):
        warn(_OTHER_RESPONSES)
    held_out, heading = chosen_split(fits[0]._frame, count, folds, train)
    return lambda fit: _errors(fit, held_out, cost), heading


def _on_partitions(fits: list[Model], count: int | None, column: object) -> tuple[_Errors, str]:
    frames = [fit._frame for fit in fits if isinstance(fit._frame, PartitionedFrame)]
    first = frames[0]
    if not all(first.has_same(fit._frame, "(rows)") for fit in fits):
        raise RpylmError("The models use different rows. Give them all the same subset=.")
    if not all(first.has_same(frame, "(response)") for frame in frames):
        warn(_OTHER_RESPONSES)
    splits = {id(frame): PartitionedFolds(frame, column, "folds", count) for frame in frames}
    heading = f"{len(splits[id(first)].folds)}-fold cross-validation on {first.size} rows"
    return lambda fit: mean_and_error(*splits[id(fit._frame)].errors(fit)), heading


def cross_validate(
    *models: Candidate | Sequence[Candidate] | Mapping[Any, Candidate] | Data,
    data: Data | None = None,
    K: int | None = None,
    folds: npt.ArrayLike | None = None,
    train: npt.ArrayLike | None = None,
    cost: Cost | None = None,
    family: FamilyLike | None = None,
    env: Env | None = None,
) -> Comparison:
    """Compare fits or formulas by their test error on the same `K` (10) random folds.

    Models may also come in one list, or in a dict that names them. A subset search, a path or a
    component fit is repeated in each fold, and gets a row for each size. `folds` labels each row
    with its fold, or names a column that does; `train` instead gives the positions to train on, and
    the rest validate. `cost(observed, predicted)` scores a fold. Formulas go to `lm`, or with a
    `family` to `glm`.

    >>> set_seed(1)
    >>> cross_validate("mpg ~ horsepower", "mpg ~ poly(horsepower, 2)", data=data("Auto")).best
    'mpg ~ poly(horsepower, 2)'
    """
    given: Any = models
    if data is None and len(given) > 1 and is_table(given[-1]):
        *given, data = given
    if len(given) == 1 and isinstance(given[0], list | tuple | Mapping):
        given = given[0]
    if not given:
        raise RpylmError("cross_validate() needs at least one fit or formula.")
    listed = list(given.values() if isinstance(given, Mapping) else given)
    if all(isinstance(model, Model) for model in listed):
        refuse_unused("without a formula to fit", family=family, env=env)
    fits = [_as_fit(model, data, family, env) for model in listed]
    if any(fit._frame.is_partitioned for fit in fits):
        refuse_unused("with a Dask frame, whose folds can't be held", cost=cost, train=train)
        errors_of, heading = _on_partitions(fits, K, folds)
    else:
        fits = _on_common_rows(fits)
        errors_of, heading = _in_memory(fits, K, folds, train, cost)
    rows = []
    for name, fit in zip(given if isinstance(given, Mapping) else _names(fits), fits):
        labels = list(fit._candidates()) or [name]
        if len(fits) > 1 and fit._candidates():
            labels = [f"{name} [{candidate:g}]" for candidate in labels]
        scored = zip(labels, *(values.tolist() for values in errors_of(fit)))
        # A search may reach a size on all the rows, and not in some fold.
        rows += [row for row in scored if not (fit._candidates() and np.isnan(row[1]))]
    labels, errors, spreads = map(list, zip(*rows))
    columns = {"error": errors, "se": nan_as_na(spreads)}
    return Comparison(labels, columns, [heading], style=plain_cells)
