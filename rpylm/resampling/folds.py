"""Splitting rows into folds, as each R package does it."""

import math

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import refuse_unused, whole_number
from rpylm.core.refits import Folds
from rpylm.errors import RpylmError
from rpylm.formula.frame import ModelFrame
from rpylm.formula.transforms.subscripts import positions, row_selection
from rpylm.inference.row_keys import row_keys
from rpylm.linalg.rows import ALL
from rpylm.probability.sampling import without_replacement


def check_fold_count(count: object, rows: int) -> int:
    if (whole := whole_number("The number of folds", count, least=2)) > rows:
        raise RpylmError(
            f"The number of folds must be from 2 to the number of rows, {rows}; got {count}."
        )
    return whole


def boot_folds(rows: int, count: int) -> np.ndarray:
    """Each row's fold, drawn from equally many tickets for every fold, as in `cv.glm`."""
    tickets = count * math.ceil(rows / count)
    return without_replacement(tickets, rows) % count


def balanced_folds(rows: int, count: int) -> np.ndarray:
    """R's `sample(rep(1:count, length = rows))`, as in `cv.glmnet`."""
    return without_replacement(rows, rows) % count


def interleaved_folds(rows: int, count: int) -> np.ndarray:
    """Shuffled rows dealt out in turn, as in the pls package."""
    return np.argsort(without_replacement(rows, rows)) % count


def given_folds(labels: npt.ArrayLike, frame: ModelFrame, name: str, count: object) -> np.ndarray:
    """Each row's fold from the user's labels, of which there must be `count` if that is given."""
    if isinstance(labels, str):
        (labels,) = row_keys(frame, labels, name, ALL, None)
    else:
        labels = frame.on_rows(labels, name)
    codes, distinct = pd.factorize(np.ravel(labels), sort=True)
    if len(codes) != frame.size or len(distinct) < 2 or codes.min() < 0:
        raise RpylmError(
            f"{name} needs a label for each of the {frame.size} rows used, of two kinds or more."
        )
    if count not in (None, len(distinct)):
        raise RpylmError(f"{name} makes {len(distinct)} folds, not {count}. Leave out the number.")
    return codes


def rows_by_fold(folds: np.ndarray) -> Folds:
    order = np.argsort(folds.astype(np.min_scalar_type(folds.max())), kind="stable")
    starts = np.flatnonzero(np.diff(folds[order])) + 1
    return list(order[:, None]) if len(starts) + 1 == len(order) else np.split(order, starts)


def chosen_split(
    frame: ModelFrame, K: int | None, folds: npt.ArrayLike | None, train: npt.ArrayLike | None
) -> tuple[Folds, str]:
    """The rows that each round holds out, and a description."""
    rows = frame.size
    if train is not None:
        refuse_unused("with train=, which is a single split", K=K, folds=folds)
        choice = row_selection(train, frame.data_index, "train")
        is_training = np.isin(frame.positions, positions(choice, len(frame.data_index), "train"))
        if not 0 < len(test := np.flatnonzero(~is_training)) < rows:
            raise RpylmError("train must choose some of the rows, and leave some for validation.")
        return [test], f"Validation on {len(test)} of {rows} rows"
    if folds is None:
        held_out = rows_by_fold(boot_folds(rows, check_fold_count(10 if K is None else K, rows)))
    else:
        held_out = rows_by_fold(given_folds(folds, frame, "folds", K))
    return held_out, f"{len(held_out)}-fold cross-validation on {rows} rows"
