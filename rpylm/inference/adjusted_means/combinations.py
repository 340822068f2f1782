"""Linear combinations of a model's coefficients, and contrasts among them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.values import level_label
from rpylm.inference.adjusted_means.families import control_among, named_family, written_family
from rpylm.inference.adjusted_means.scales import Scale
from rpylm.inference.adjusted_means.table import groups_of

ESTIMABLE = 1e-6
_NEEDS_TWO = (
    "needs two means or more in a group. Name a factor, or give a covariate "
    "several values with at=."
)


@dataclass(frozen=True, eq=False)
class Combinations:
    """Linear combinations of the coefficients: a row of each array for each row of `labels`."""

    labels: pd.DataFrame
    values: np.ndarray
    errors: np.ndarray
    is_estimable: np.ndarray
    df: float  # NaN if the model has none
    scale: Scale | None
    averaged: Sequence[str]
    heading: str = "emmean"
    compared: str = ""  # for differences, the variables whose levels they compare
    roots: np.ndarray | None = None  # except for pairs: the covariance is roots @ roots.T
    gaps: np.ndarray | None = None  # for means: how far each depends on each aliased coefficient
    sums_to_zero: bool = True  # for contrasts: whether the weights of each do


def _level_names(labels: pd.DataFrame) -> np.ndarray:
    """Each mean's name in a contrast. A bare number gains its variable's name, as in cyl4."""
    parts = []
    for name, column in labels.items():
        texts = list(map(level_label, column.tolist()))
        is_numeric = all(re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", text) for text in texts)
        parts.append([f"{name}{text}" for text in texts] if is_numeric else texts)
    names = map(" ".join, zip(*parts))
    return np.array([f"({name})" if re.search("[-+*/]", name) else name for name in names], object)


def _distances(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return scipy.spatial.distance.cdist(rows, rows)[first, second]


def _roots_and_gaps(means: Combinations) -> tuple[np.ndarray, np.ndarray]:
    if means.roots is None or means.gaps is None:
        raise RpylmError("These are differences already. Call pairs() or contrast() on the means.")
    return means.roots, means.gaps


def _contrast_labels(
    means: Combinations, by: Sequence[str], rows: Sequence[int] | np.ndarray, names: Sequence[str]
) -> pd.DataFrame:
    labels = means.labels[list(by)].iloc[np.asarray(rows)].reset_index(drop=True)
    labels.insert(0, "contrast_" if "contrast" in by else "contrast", list(names))
    return labels


def differences(means: Combinations, by: Sequence[str], reverse: bool) -> Combinations:
    """Every pair of means within each group. The two names of a pair are parted by a tab."""
    arrays = _roots_and_gaps(means)
    compared = [name for name in means.labels.columns if name not in by]
    pieces = []
    for rows in groups_of(means.labels, by):
        first, second = np.tril_indices(len(rows), -1) if reverse else np.triu_indices(len(rows), 1)
        errors, gaps = (_distances(each[rows], first, second) for each in arrays)
        pieces.append((rows[first], rows[second], errors, gaps))
    first, second, errors, gaps = map(np.concatenate, zip(*pieces))
    if not len(first):
        raise RpylmError(f"pairs() {_NEEDS_TWO}")
    names = _level_names(means.labels[compared])
    labels = _contrast_labels(means, by, first, names[first] + "\t" + names[second])
    values = means.values[first] - means.values[second]
    model = means.df, means.scale, means.averaged, "estimate"
    return Combinations(labels, values, errors, gaps <= ESTIMABLE, *model, "*".join(compared))


def contrasts_of(
    means: Combinations,
    by: Sequence[str],
    method: str | Mapping[str, ArrayLike],
    ref: int | str | None,
) -> Combinations:
    """A family of contrasts within each group."""
    all_roots, all_gaps = _roots_and_gaps(means)
    compared = [name for name in means.labels.columns if name not in by]
    groups = groups_of(means.labels, by)
    if not compared or min(map(len, groups)) < 2:
        raise RpylmError(f"contrast() {_NEEDS_TWO}")
    all_names = _level_names(means.labels[compared])
    all_levels = means.labels[compared].map(level_label).agg(" ".join, axis=1).to_numpy()
    names, firsts, blocks = [], [], []
    for rows in groups:
        levels = all_levels[rows].tolist()
        if isinstance(method, str):
            usual = len(rows) - 1 if method == "trt.vs.ctrlk" else 0
            control = usual if ref is None else control_among(levels, ref)
            family = named_family(method, all_names[rows].tolist(), control)
        else:
            family = written_family(method, levels)
        names += list(family)
        firsts += [rows[0]] * len(family)
        blocks.append(np.zeros((len(family), len(means.values))))
        blocks[-1][:, rows] = list(family.values())
    matrix = np.vstack(blocks)
    shares = matrix / abs(matrix).max(axis=1, keepdims=True)
    roots = matrix @ all_roots
    return replace(
        means,
        labels=_contrast_labels(means, by, firsts, names),
        values=matrix @ means.values,
        errors=np.linalg.norm(roots, axis=1),
        is_estimable=np.linalg.norm(shares @ all_gaps, axis=1) <= ESTIMABLE,
        heading="estimate",
        compared="*".join(compared),
        roots=roots,
        gaps=None,
        sums_to_zero=bool(np.allclose(shares.sum(axis=1), 0)),
    )
