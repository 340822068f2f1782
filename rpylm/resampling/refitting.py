"""Predictions from a model refitted without some of its rows, by the quickest exact route."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples, quietly
from rpylm.formula import syntax
from rpylm.formula.data import Columns
from rpylm.formula.frame import ModelFrame, Recipe, model_frame
from rpylm.formula.newdata import NewFrame, check_functions_unchanged
from rpylm.formula.scope import Remembered
from rpylm.formula.values import Factor, numeric
from rpylm.linalg.factor import fill_from
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares
from rpylm.models.fit import Fit
from rpylm.models.generalised import GeneralisedFit
from rpylm.models.linear import LinearFit
from rpylm.resampling.folds import fold_factors

# Given a fold's number, predicts every fitted row from the model fitted without that fold.
Predictor = Callable[[int], np.ndarray]
_LEARN_ONLY_LEVELS = ("factor(", "as.factor(", "C(", "relevel(", "ordered(", "as.ordered(")
_LEARN_ONLY_A_BASIS = ("poly(", "scale(", "center(", "standardize(")


def has_fixed_span(frame: ModelFrame) -> bool:
    """Whether terms learnt on any training rows span the same functions as those learnt on all."""
    training, formula = frame.training, frame.formula
    if training.opaque or any(not text.startswith("c(") for text in training.frozen):
        return False
    terms = {frozenset(term) for term in [*formula.terms, *[()] * formula.intercept]}
    for text, learnt in training.memory.items():
        if text.startswith(_LEARN_ONLY_LEVELS) or not learnt:
            continue
        # A change of basis leaves the span alone only if the terms below it are in the model.
        holders = [label for label in formula.variables if text in label]
        absorbed = all(term - {text} in terms for term in terms if text in term)
        if not (
            text.startswith(_LEARN_ONLY_A_BASIS)
            and holders == [text] != [formula.response]
            and absorbed
        ):
            return False
    return True


def is_least_squares(fit: Fit) -> bool:
    return fit.family.name == "gaussian" and fit.family.link.name == "identity"


def check_levels_survive(frame: ModelFrame, held_out: Sequence[np.ndarray]) -> None:
    fold_of = np.full(frame.size, -1)
    fold_of[np.concatenate(held_out)] = np.repeat(
        np.arange(len(held_out)), list(map(len, held_out))
    )
    for label in frame.formula.predictors:
        if isinstance(factor := frame.variables[label], Factor) and factor.kind != "logical":
            some_fold = np.empty(len(factor.levels), int)
            some_fold[factor.codes] = fold_of
            elsewhere = np.bincount(factor.codes, fold_of != some_fold[factor.codes])
            if len(lost := np.flatnonzero((elsewhere == 0) & (some_fold >= 0))):
                raise RpylmError(
                    "One fold holds every row of the level "
                    f"{examples(factor.levels[i] for i in lost)} of "
                    f"{label}, so the other rows can't predict it. Merge or drop rare levels."
                )


def _by_merged_factors(fit: Fit, held_out: Sequence[np.ndarray]) -> Predictor:
    frame, intercept, weights = fit.frame, fit.design.intercept, fit.case_weights
    matrix = np.vstack([fit.design_columns(), frame.less_offset(fit.observed)])
    _, training = fold_factors(fill_from(matrix), matrix.shape, held_out, intercept, weights)
    tol = fit.options.get("tol", TOLERANCE)
    return lambda fold: frame.plus_offset(
        LeastSquares(training[fold], intercept, tol).slopes @ matrix[:-1]
    )


def _by_leverages(fit: Fit, held_out: Sequence[np.ndarray]) -> Predictor:
    whitened, pulls = leave_one_out_parts(fit)

    def predict(fold: int) -> np.ndarray:
        row = held_out[fold][0]
        if fit.leverages[row] == 1:
            return _by_merged_factors(fit, [held_out[fold]])(0)
        return fit.means - whitened[:, row] * pulls[row] @ whitened

    return predict


def leave_one_out_parts(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """U and c such that leaving out row i lowers the fitted values by c[i] U[:, i]' U."""
    whitened = fit.solution.whiten(fit.design_columns())
    weights = 1.0 if fit.case_weights is None else fit.case_weights
    slack = np.where(fit.leverages < 1, 1 - fit.leverages, np.nan)
    return whitened, weights * (fit.observed - fit.means) / slack


def _by_reweighting(fit: GeneralisedFit, held_out: Sequence[np.ndarray]) -> Predictor:
    whole, matrix = fit.likelihood, fit.design_columns()

    def predict(fold: int) -> np.ndarray:
        rows = np.delete(np.arange(fit.frame.size), held_out[fold])
        start = fit.solution.slopes if "start" in fit.options else None
        result = whole.on_rows(rows).maximise(
            matrix.take(rows, axis=1), fit.design.intercept, start
        )
        return fit.family.link.inverse(result.solution.slopes @ matrix + whole.offset)

    return predict


def _by_relearning(fit: Fit, held_out: Sequence[np.ndarray]) -> Predictor:
    frame, offset = fit.frame, fit.frame.recipe.offset
    frame.check_unchanged()
    check_functions_unchanged(frame, frame.variables)
    inputs = frame.inputs(frame.rows)
    if not frame.training.opaque:  # only Python functions and methods need a Series
        inputs |= {
            k: v.to_numpy()
            for k, v in inputs.items()
            if isinstance(v, pd.Series) and v.dtype in (float, int)
        }
    if offset is not None and not isinstance(offset, syntax.Node):
        assert frame.offset is not None
        inputs["(offset)"] = frame.offset - sum(
            numeric(frame.variables[label]) for label in frame.formula.offsets
        )
        offset = syntax.name("(offset)")
    everything = Columns(inputs)
    formula = frame.formula.with_terms(frame.formula.terms)

    def refit(part: ModelFrame) -> Fit:
        return LinearFit(part, fit.call, fit.options) if is_least_squares(fit) else fit.refit(part)

    def predict(fold: int) -> np.ndarray:
        rows = np.delete(np.arange(frame.size), held_out[fold])
        names = Remembered(
            frame.training.outside
            | {k: v.take(rows, axis=0) if v.ndim > 1 else v.take(rows) for k, v in inputs.items()}
        )
        weights = None if frame.weights is None else frame.weights[rows]
        recipe = Recipe(
            formula, [names], weights=weights, offset=offset, contrasts=frame.recipe.contrasts
        )
        try:
            with quietly():
                part = refit(model_frame(recipe))
                new = NewFrame(part.frame, everything)
        except RpylmError as error:
            raise RpylmError(f"Without fold {fold + 1}: {error}") from error
        link_values = (
            part.design.times(new.variables, frame.size, part.solution.slopes) + new.offset()
        )
        return np.where(new.missing, np.nan, fit.family.link.inverse(link_values))

    return predict


def can_use_leverages(fit: Fit, held_out: Sequence[np.ndarray]) -> bool:
    return len(held_out) == fit.frame.size and is_least_squares(fit) and has_fixed_span(fit.frame)


def predictor_without(fit: Fit, held_out: Sequence[np.ndarray]) -> Predictor:
    check_levels_survive(fit.frame, held_out)
    if can_use_leverages(fit, held_out):
        return _by_leverages(fit, held_out)
    if not has_fixed_span(fit.frame):
        return _by_relearning(fit, held_out)
    if is_least_squares(fit):
        return _by_merged_factors(fit, held_out)
    assert isinstance(fit, GeneralisedFit)
    return _by_reweighting(fit, held_out)
