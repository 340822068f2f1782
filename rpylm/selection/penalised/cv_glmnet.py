"""`cv_glmnet`: choosing lambda by cross-validation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import choose, refuses_unknown_names, switch, whole_number
from rpylm.core.call import Call
from rpylm.core.model import Model
from rpylm.core.refits import Folds, Predicted, Refit
from rpylm.errors import RpylmError, warn
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.models.families import Family, FamilyLike, as_family, gaussian
from rpylm.printing.fields import Array, Copied
from rpylm.printing.statistics import anova_cells
from rpylm.printing.table import Table
from rpylm.resampling.cross_validation import mean_and_error, over_folds, predictions_on
from rpylm.resampling.folds import balanced_folds, check_fold_count, given_folds, rows_by_fold
from rpylm.resampling.partitioned import PartitionedFolds
from rpylm.selection.penalised.glmnet import Names, PenalisedFit, Penalties, Valued
from rpylm.selection.penalised.inputs import Sample, reduced_problem, sample_of

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where

Measured = tuple[np.ndarray, np.ndarray]  # the mean at each penalty, and its standard error
_OWN_ARGUMENTS = ("nfolds", "foldid", "type.measure", "grouped")
_ERRORS = {"mse": "Mean-Squared Error", "mae": "Mean Absolute Error"}
_MEASURES = {  # each family's default comes first
    "gaussian": _ERRORS | {"deviance": "Mean-squared Error"},
    "binomial": {"deviance": "Binomial Deviance", "class": "Misclassification Error", "auc": "AUC"}
    | _ERRORS,
    "poisson": {"deviance": "Poisson Deviance"} | _ERRORS,
}


def _losses(family: Family, measure: str, observed: np.ndarray, means: np.ndarray) -> np.ndarray:
    """For each penalty (row) and each observation."""
    is_binomial = family.name == "binomial"
    if measure == "deviance":
        return family.unit_deviance(observed, means.clip(1e-5, 1 - 1e-5) if is_binomial else means)
    if measure == "class":
        return abs(observed - (means > 0.5))
    errors = (observed - means) ** 2 if measure == "mse" else abs(observed - means)
    return 2 * errors if is_binomial else errors  # glmnet adds up both classes' errors


def _area_under_curve(observed: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> float:
    _, ranks = np.unique(scores, return_inverse=True)
    successes = np.bincount(ranks, weights * observed)
    failures = np.bincount(ranks, weights * (1 - observed))
    if not (successes.any() and failures.any()):
        raise RpylmError("A fold has only one class, so it has no AUC. Use fewer folds.")
    beaten = failures.cumsum() - failures / 2  # by a success at each score; a tie counts half
    return float(successes @ beaten / (successes.sum() * failures.sum()))


def _per_weight(totals: np.ndarray, weight: float) -> np.ndarray:
    """A fold with no weight has no losses, and is left out of the mean later."""
    return totals / weight if weight else totals


def _fold_measure(sample: Sample, measure: str, refit: Refit, rows: np.ndarray) -> np.ndarray:
    """For each penalty, the measure on these rows. As in R, it is weighted."""
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    if refit.test and refit.slopes is not None and measure != "mae":
        return _per_weight(refit.test.squared_errors(refit.slopes), weights.sum())
    observed = sample.response[rows]
    if measure == "auc":
        return np.array([_area_under_curve(observed, weights, row) for row in refit.predict(rows)])
    losses = _losses(sample.family, measure, observed, refit.predict(rows))
    return _per_weight(losses @ weights, weights.sum())


def _measured(
    sample: Sample, measure: str, refits: Iterator[Refit], folds: Folds, grouped: bool
) -> Measured:
    weights = np.ones(sample.rows.size) if sample.weights is None else sample.weights
    if grouped and len(weights) >= 3 * len(folds):
        costs = over_folds(refits, folds, partial(_fold_measure, sample, measure))
        return mean_and_error(np.array(costs).T, np.array([weights[rows].sum() for rows in folds]))
    # With smaller folds, R takes the standard error from single rows.
    means = over_folds(refits, folds, predictions_on)
    order = np.concatenate(folds)
    losses = _losses(sample.family, measure, sample.response[order], np.hstack(means))
    return mean_and_error(losses, weights[order])


def _by_column(fit: PenalisedFit, split: PartitionedFolds) -> Measured:
    """The weighted mean squared error, from the triangles of partitioned data."""
    costs, design = [], fit._sample.design
    for label, fold in split.folds.items():
        training = split.part(label, inside=False, census=split.others(label)).triangle(design)
        test = split.part(label, inside=True, census=fold.weighted).triangle(design)
        slopes = fit._fold_slopes(reduced_problem(training, fit._fold_penalty()))
        costs.append(_per_weight(test.squared_errors(slopes), fold.weighted.weight))
    weights = np.array([fold.weighted.weight for fold in split.folds.values()])
    return mean_and_error(np.array(costs).T, weights)


def _first_within(losses: np.ndarray, limit: float) -> int:
    """The position of the largest penalty that loses no more than this."""
    return int((losses <= limit).argmax())


class PenalisedCrossValidation(Model, kind="cv_glmnet"):
    """`cvm` and `cvsd` are the mean and standard error of the measure at each `lambda_`.

    `lambda_min` has the best measure, and `lambda_1se` is the largest within one standard error.
    """

    lambda_, nzero, index = Array(), Array(), Copied[list[int]]()
    cvm, cvsd, cvlo, cvup = Array(), Array(), Array(), Array()
    lambda_min: float
    lambda_1se: float
    glmnet_fit: PenalisedFit
    _drawn: np.ndarray | None = None  # each row's fold, if the rows are held
    _takes_sparse = _takes_dask = True

    @classmethod
    def _option_names(cls) -> list[str]:
        return [*super()._option_names(), *PenalisedFit._option_names()]

    def _fit(
        self,
        nfolds: int | None = None,
        foldid: npt.ArrayLike | None = None,
        type_measure: str | None = None,
        grouped: bool = True,
        *,
        drawn: np.ndarray | None = None,
        measured: Measured | None = None,
        **options: Any,
    ) -> None:
        frame = self._frame
        sample = sample_of(frame, as_family(options.get("family", gaussian)))
        measures = _MEASURES[sample.family.name]
        measure = choose("type_measure", type_measure or next(iter(measures)), measures)
        if not switch("grouped", grouped) and measure == "auc":
            raise RpylmError("grouped=False scores single rows, so not AUC.")
        shown = {k: v for k, v in self.call.arguments.items() if k not in _OWN_ARGUMENTS}
        fitted_to = partial(PenalisedFit, frame, Call("glmnet", shown), options, sample=sample)
        if isinstance(frame, PartitionedFrame):
            if measure == "mae" or not grouped:
                raise RpylmError('With a Dask frame, type_measure must be "mse", and grouped=True.')
            fit = fitted_to()
            if measured is None:
                measured = _by_column(fit, PartitionedFolds(frame, foldid, "foldid", nfolds))
        else:
            self._drawn = self._fold_labels(nfolds, foldid) if drawn is None else drawn
            folds = rows_by_fold(self._drawn)
            if measure == "auc" and frame.size < 10 * len(folds):
                warn("AUC needs ten rows in each fold, so the deviance is used instead, as in R.")
                measure = "deviance"
            triangles = sample.triangles(folds)
            fit = fitted_to(triangle=triangles.whole() if triangles else None)
            refits = fit._path_refits(folds, triangles)
            measured = _measured(sample, measure, refits, folds, grouped)
        self.glmnet_fit, self.name = fit, measures[measure]
        self.lambda_, self.nzero = fit.lambda_, fit.df
        self.cvm, self.cvsd = measured
        self.cvlo, self.cvup = self.cvm - self.cvsd, self.cvm + self.cvsd
        losses = -self.cvm if measure == "auc" else self.cvm
        best = _first_within(losses, losses.min() + 1e-13 * abs(losses.min()))  # of any tied
        self.index = [best, _first_within(losses, losses[best] + self.cvsd[best])]
        self.lambda_min, self.lambda_1se = map(float, self.lambda_[self.index])

    def _fold_labels(self, nfolds: int | None, foldid: npt.ArrayLike | None) -> np.ndarray:
        frame = self._frame
        if foldid is not None:
            return given_folds(foldid, frame, "foldid", nfolds)
        count = 10 if nfolds is None else whole_number("nfolds", nfolds, least=2)
        return balanced_folds(frame.size, check_fold_count(count, frame.size))

    def _penalty(self, s: Penalties) -> Penalties:
        if not isinstance(s, str):
            return s
        return self[choose("s", s.replace("_", "."), ("lambda.min", "lambda.1se"))]

    def coef(
        self, s: Penalties = "lambda.1se", exact: bool = False, **sample: Any
    ) -> pd.Series | Any:  # or a DataFrame, for several penalties
        """As for `glmnet`, and `s` may be "lambda.min" or "lambda.1se".

        >>> len(cv_glmnet("mpg ~ wt + hp", data("mtcars")).coef("lambda.min"))
        3
        """
        return self.glmnet_fit.coef(self._penalty(s), exact, **sample)

    _coef = coef

    @overload
    def predict(
        self,
        newdata: Data | np.ndarray | None = None,
        s: Penalties = "lambda.1se",
        type: Valued = "link",
        **options: Any,
    ) -> Predicted: ...
    @overload
    def predict(self, *, type: Literal["nonzero"], **options: Any) -> Names: ...
    def predict(
        self,
        newdata: Data | np.ndarray | None = None,
        s: Penalties = "lambda.1se",
        type: Any = "link",
        **options: Any,
    ) -> Predicted | Names:
        """As for `glmnet`, and `s` may be "lambda.min" or "lambda.1se".

        >>> cv_glmnet("mpg ~ wt + hp", data("mtcars")).predict({"wt": 3, "hp": 100}).shape
        (1,)
        """
        return self.glmnet_fit.predict(newdata, self._penalty(s), type, **options)

    def plot(self, *, ax: Where = None) -> Axes:
        """The measure and its standard error at each penalty.

        >>> cv_glmnet("mpg ~ .", data("mtcars")).plot().get_ylabel()
        'Mean-Squared Error'
        """
        from rpylm.plots.selection import draw_cross_validation

        return draw_cross_validation(self, ax)

    def _options_for(self, frame: ModelFrame) -> Mapping[str, Any]:
        """The user's folds follow their rows. Failing that, as many are drawn afresh."""
        if "foldid" not in self._options or self._drawn is None:
            return self._options
        index = self._frame.index
        if frame.index.equals(index):
            return self._options | {"foldid": self._drawn}
        if index.is_unique and frame.index.isin(index).all():
            labels = self._drawn[index.get_indexer(frame.index)]
            if np.ptp(labels):
                return self._options | {"foldid": labels, "nfolds": None}
        return self._options | {"foldid": None, "nfolds": int(self._drawn.max()) + 1}

    def _observed(self) -> np.ndarray:
        return self.glmnet_fit._observed()

    def _weights(self) -> np.ndarray | None:
        return self.glmnet_fit._weights()

    def _expected(self, newdata: Columns | None, candidates: Sequence[Any]) -> np.ndarray:
        return self.glmnet_fit._expected(newdata, [self.lambda_1se])

    def _known(self) -> dict[str, object]:
        if self._drawn is None:
            return {"measured": (self.cvm, self.cvsd)}
        return {"drawn": self._drawn}

    def _tidy(self) -> pd.DataFrame:
        columns = {"lambda": self.lambda_, "estimate": self.cvm, "std.error": self.cvsd}
        return pd.DataFrame(
            columns | {"conf.low": self.cvlo, "conf.high": self.cvup, "nzero": self.nzero}
        )

    def _statistics(self) -> dict[str, object]:
        chosen = {"lambda.min": self.lambda_min, "lambda.1se": self.lambda_1se}
        return chosen | super()._statistics()

    def _lines(self) -> list[str]:
        columns = {"Lambda": self.lambda_, "Index": np.arange(len(self.cvm)) + 1}
        columns |= {"Measure": self.cvm, "SE": self.cvsd, "Nonzero": self.nzero}
        chosen = {name: values[self.index].tolist() for name, values in columns.items()}
        table = Table(["min", "1se"], chosen, style=partial(anova_cells, digits=4))
        return ["", f"Call:  {self.call} ", "", f"Measure: {self.name} ", "", repr(table)]


@refuses_unknown_names
def cv_glmnet(
    x: str | Formula | Data | npt.ArrayLike,
    y: Data | npt.ArrayLike | None = None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    *,
    nfolds: int | None = None,
    foldid: npt.ArrayLike | None = None,
    type_measure: str | None = None,
    grouped: bool = True,
    family: FamilyLike = gaussian,
    alpha: float = 1,
    nlambda: int | None = None,
    lambda_min_ratio: float | None = None,
    lambda_: npt.ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool | None = None,
    penalty_factor: npt.ArrayLike | Mapping[str, float] | None = None,
    thresh: float | None = None,
    data: Data | None = None,
    env: Env | None = None,
) -> PenalisedCrossValidation:
    """Choose lambda by cross-validation. The arguments not named here are those of `glmnet`.

    The rows are dealt at random into `nfolds` folds, by default 10, as R deals them. Or `foldid`
    gives each row's fold, or names a column that does.

    `type_measure` is "mse", "mae" or "deviance", and for two classes also "class" or "auc".
    `lambda_min` has the best measure; `lambda_1se` is the largest within one standard error.
    That is taken across folds, or across rows if `grouped=False` or the folds average under three.

    >>> set_seed(1)
    >>> round(cv_glmnet("medv ~ .", data("Boston")).lambda_1se, 4)
    0.4564
    """
    return PenalisedCrossValidation._from_call(cv_glmnet, locals())
