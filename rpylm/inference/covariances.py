"""Reads the covariance or standard errors that a user gives in place of a fit's own."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import one_of, refuse_unused
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.language.constraints import is_labelled, label_positions
from rpylm.inference.sandwich import vcovHC
from rpylm.models.linear_predictor import LinearPredictor

Covariance = ArrayLike | Callable[..., ArrayLike] | None
Errors = ArrayLike | Mapping[str, float] | Callable[..., ArrayLike] | None


def chosen_covariance(
    vcov: Covariance, vcov_: Covariance, white_adjust: bool | str = False, /, **options: object
) -> Covariance:
    """Whichever of these was given, with any `options` bound to it."""
    robust = None
    if white_adjust:
        robust = partial(vcovHC, type="HC3" if white_adjust is True else str(white_adjust).upper())
    vcov = one_of(vcov=vcov, vcov_=vcov_, white_adjust=robust)
    if callable(vcov):
        return partial(vcov, **{name: v for name, v in options.items() if v is not None})
    refuse_unused("without a function that gives the covariance. Add vcov=vcovHC", **options)
    return vcov


def kept_covariance(fit: LinearPredictor, vcov: Covariance) -> np.ndarray:
    """A user's covariance, over the coefficients that aren't aliased and in their order."""
    estimates = fit.estimates()
    if vcov is None:
        return estimates.root @ estimates.root.T
    given = vcov(fit) if callable(vcov) else vcov
    matrix, kept, names = np.asarray(given), estimates.kept, estimates.names
    if matrix.dtype.kind not in "iuf" or matrix.shape not in [(len(kept),) * 2, (len(names),) * 2]:
        raise RpylmError(
            "vcov must be a function such as vcovHC, or a matrix with a row and a column for "
            f"each of {examples(estimates.kept_names, 12)}."
        )
    if len(matrix) == len(kept):
        kept, names = np.arange(len(kept)), estimates.kept_names
    if isinstance(given, pd.DataFrame) and (sides := list(filter(is_labelled, given.axes))):
        # If only one side has labels, the other is in the same order.
        rows = np.argsort(label_positions(sides[0], names, "vcov"))
        columns = np.argsort(label_positions(sides[-1], names, "vcov"))
        matrix = matrix[np.ix_(rows, columns)]
    return matrix[np.ix_(kept, kept)]


def errors_under(fit: LinearPredictor, vcov: Covariance) -> np.ndarray:
    """The standard error of every coefficient; NaN for the aliased."""
    estimates = fit.estimates()
    variances = np.full(len(estimates.names), np.nan)
    variances[estimates.kept] = kept_covariance(fit, vcov).diagonal()
    if (is_negative := variances < 0).any():
        warn(
            f"vcov gives {examples(np.array(estimates.names)[is_negative].tolist())} a negative "
            "variance, so no standard error. With vcovCL, use fix=True."
        )
    return np.sqrt(np.where(is_negative, np.nan, variances))


def given_errors(fit: LinearPredictor, se: Errors) -> np.ndarray:
    """A user's standard errors, in the order of the coefficients. The aliased may be left out."""
    estimates = fit.estimates()
    given = se(fit) if callable(se) else se
    if isinstance(given, Mapping):
        given = pd.Series(given)
    values, names = np.asarray(given), estimates.names
    positions = (
        estimates.kept.tolist() if values.size == len(estimates.kept) else list(range(len(names)))
    )
    if isinstance(given, pd.Series) and given.index.inferred_type == "string":
        positions = label_positions(given.index, names, "se")
    is_complete = values.shape == (len(positions),) and set(estimates.kept) <= set(positions)
    if not is_complete or values.dtype.kind not in "iuf" or (values < 0).any():
        raise RpylmError(
            f"se needs a standard error for each of {examples(estimates.kept_names, 12)}. "
            "For a covariance matrix, or a function such as vcovHC, use vcov=."
        )
    errors = np.full(len(names), np.nan)
    errors[positions] = values
    return errors
