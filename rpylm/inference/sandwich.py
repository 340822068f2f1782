"""Covariances of coefficients that allow for unequal variances, clusters or autocorrelation.

Each is a sandwich (Zeileis, 2006): the "meat" is the spread of the rows' scores, and the "bread"
is the inverse of X'WX. In the coordinates that make X orthonormal, the bread is the identity.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy

from rpylm.arguments import choose, switch, whole_number
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.names import Env
from rpylm.inference.row_keys import Keys, row_keys, row_order
from rpylm.inference.single_terms import check_range
from rpylm.linalg.factor import gram_of
from rpylm.models.fit import RegressionFit, with_residuals
from rpylm.models.regression import Regression

_MOST_CELLS = 1_000_000  # of the clusters that are handled together


def _weighted_residuals(fit: Regression) -> np.ndarray:
    residuals, weights = fit.residual_values("working"), fit.solver_weights
    if weights is None:
        return residuals
    return np.where(weights > 0, residuals, 0) * np.sqrt(weights)


def _used(fit: Regression) -> slice | np.ndarray:
    """A row of no weight is no observation."""
    if fit.case_weights is None or fit.case_weights.all():
        return slice(None)
    return np.flatnonzero(fit.case_weights)


def _basis_and_residuals(fit: Regression) -> tuple[np.ndarray, np.ndarray]:
    """Their product is the scores, with a column for each observation."""
    basis = np.hstack([block for _, block in fit.orthonormal_blocks()])
    return basis[:, _used(fit)], _weighted_residuals(fit)[_used(fit)]


def _spread(fit: Regression, scores: np.ndarray) -> np.ndarray:
    """The covariance due to independent orthonormal `scores`, one in each column."""
    moves = scipy.linalg.blas.dtrmm(1.0, fit.solution.inverse, scores)
    return moves @ moves.T


def _rows_spread(fit: Regression, squares: np.ndarray) -> np.ndarray:
    """For independent rows, whose weighted residuals have these squares."""
    if np.isnan(squares).any():
        return np.full((fit.rank, fit.rank), np.nan)
    weights = squares if fit.solver_weights is None else squares * fit.solver_weights
    scores = fit.rows.triangle(fit.observed, weights).factor.T[fit.solution.kept]
    return _spread(fit, scipy.linalg.blas.dtrmm(1.0, fit.solution.inverse, scores, trans_a=True))


def _clusters_spread(fit: Regression, cells: np.ndarray) -> np.ndarray:
    """For rows that are independent only if they are in different cells."""
    residuals, used = _weighted_residuals(fit), _used(fit)
    if cells.max() + 1 == len(cells):
        return _rows_spread(fit, residuals**2)
    if fit.solver_weights is not None:
        residuals = residuals * np.sqrt(fit.solver_weights)
    sums = fit.rows.on_rows(used).group_sums(cells, residuals[used])
    if sums.size <= 2 * fit.rank:  # so few that the meat would cost more than it saves
        return _spread(fit, sums.times(fit.solution.whitening))
    meat = np.zeros((fit.rank, fit.rank))
    for _, scores in sums.products(fit.solution.whitening):
        meat += gram_of(scores)
    return fit.solution.inverse @ meat @ fit.solution.inverse.T


def _named(fit: Regression, covariance: np.ndarray) -> pd.DataFrame:
    return labelled(covariance, name_index(fit.kept_names), fit.kept_names)


def _inflation(kind: str, fit: Regression, highest: float) -> float | np.ndarray:
    """What each squared residual is multiplied by. HC5 needs the `highest` leverage."""
    if kind in ("HC", "HC0", "HC1"):
        return fit.nobs / (fit.df_residual or np.nan) if kind == "HC1" else 1.0
    hat = fit.leverages
    if (hat == 1).any():
        warn(
            f"The rows {examples(fit.frame.index[hat == 1])} have leverage 1, "
            f"so {kind} is undefined. Use HC1."
        )
    if kind in ("HC2", "HC3"):
        power: int | np.ndarray = 1 if kind == "HC2" else 2
    else:
        relative = hat * fit.nobs / fit.rank
        power = {
            "HC4": np.minimum(relative, 4),
            "HC4m": np.minimum(relative, 1) + np.minimum(relative, 1.5),
            "HC5": np.minimum(relative, max(4, 0.7 * highest * fit.nobs / fit.rank)) / 2,
        }[kind]
    return 1 / np.where(hat < 1, 1 - hat, np.nan) ** power


def _highest_leverage(fit: Regression) -> list[float]:
    return [fit.leverages.max()]


def _white_spread(kind: str, highest: float, fit: Regression) -> np.ndarray:
    squares = _weighted_residuals(fit) ** 2
    if kind == "const":
        return fit.solution.covariance * squares.sum() / fit.df_residual
    return _rows_spread(fit, squares * _inflation(kind, fit, highest))


def vcovHC(fit: RegressionFit, type: str = "HC3") -> pd.DataFrame:
    """White's covariance of the coefficients. `type` is "HC0" to "HC5", "HC4m" or "const".

    >>> vcovHC(lm("dist ~ speed", data("cars"))).round(2).to_numpy().tolist()
    [[35.19, -2.39], [-2.39, 0.18]]
    """
    solved = with_residuals(fit, "vcovHC")
    kind = choose("type", type, ("const", "HC", "HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"))
    highest = max(solved.total(_highest_leverage)) if kind == "HC5" else 0
    return _named(solved, solved.total(partial(_white_spread, kind, highest)))


def _clusterings(keys: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each set of keys' cells, with its sign by inclusion and exclusion (Cameron et al., 2011)."""
    for count in range(1, len(keys) + 1):
        for cells, *others in itertools.combinations(keys, count):
            for codes in others:
                cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
            yield (1 if count % 2 else -1), cells


def _members(cells: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Batches of up to `most` clusters of equal size, each as a row of positions."""
    order, sizes = np.argsort(cells), np.bincount(cells)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        yield from np.array_split(members, math.ceil(len(members) / most))


def _corrected_sums(fit: Regression, cells: np.ndarray, kind: str) -> np.ndarray:
    """Each cluster's score X'Wr as X'(I - H)^-1 Wr, or for HC2 with the root of that inverse.

    The idea is Bell and McCaffrey's (2002). The cluster's block H of the hat matrix has the
    eigenvalues of Q'Q, which is only p by p however large the cluster is.
    """
    basis, residuals = _basis_and_residuals(fit)
    weights = np.ones(fit.nobs) if fit.solver_weights is None else fit.solver_weights[_used(fit)]
    sums = []
    for rows in _members(cells, 1 + _MOST_CELLS // fit.rank**2):
        blocks, own = basis.T[rows], weights[rows]
        if rows.shape[1] < fit.rank:
            _, lengths, axes = np.linalg.svd(blocks, full_matrices=False)
            hat, axes = lengths**2, axes.swapaxes(1, 2)
        else:
            hat, axes = np.linalg.eigh(blocks.swapaxes(1, 2) @ blocks)
        is_fitted_exactly = hat > 1 - 1e-10  # which leaves no residual to inflate
        if np.ptp(own[is_fitted_exactly.any(axis=1)], axis=1).any():
            raise RpylmError(f"{kind} is undefined if a cluster has its own coefficient. Use HC1.")
        left = np.where(is_fitted_exactly, np.inf, 1 - hat)
        gains = 1 / left if kind == "HC3" else 1 / (left + np.sqrt(left))
        directions = blocks @ axes
        along = np.einsum("gia,gi->ga", directions, own * residuals[rows])
        inflated = residuals[rows] + np.einsum("gia,ga->gi", directions, gains * along) / own
        sums.append(np.einsum("gij,gi->jg", blocks, inflated))
    return np.hstack(sums)


def vcovCL(
    fit: RegressionFit,
    cluster: Keys | None = None,
    type: str | None = None,
    *,
    cadjust: bool = True,
    fix: bool = False,
    env: Env | None = None,
) -> pd.DataFrame:
    """The covariance of the coefficients when errors are correlated within clusters.

    `cluster` is a column's name, a formula such as "~ firm + year", values for the rows, or a list
    or DataFrame of several. `type` is "HC0" to "HC3": by default "HC1" for lm, and else "HC0".
    `cadjust` multiplies by G / (G - 1) for G clusters. With several clusterings a variance can be
    negative; `fix` then sets the negative eigenvalues to zero.

    >>> fit = lm("mpg ~ wt", data("mtcars"))
    >>> vcovCL(fit, cluster="carb").round(2).to_numpy().tolist()
    [[9.83, -2.65], [-2.65, 0.72]]
    """
    solved = with_residuals(fit, "vcovCL")
    kind = choose("type", type or fit._cluster_type, ("HC", "HC0", "HC1", "HC2", "HC3"))
    keys = [np.arange(solved.nobs)]
    if cluster is not None:
        given = row_keys(solved.frame, cluster, "cluster", _used(solved), env)
        keys = [pd.factorize(key)[0] for key in given]
    covariance = np.zeros((solved.rank, solved.rank))
    for sign, cells in _clusterings(keys):
        if (count := cells.max() + 1) < 2:
            raise RpylmError("cluster puts all the rows in one group. At least two are needed.")
        factor = count / (count - 1) if switch("cadjust", cadjust) else 1
        if kind in ("HC2", "HC3"):
            sums = _corrected_sums(solved, cells, kind)
            covariance += sign * factor * (count - 1) / count * _spread(solved, sums)
        else:
            covariance += sign * factor * _clusters_spread(solved, cells)
    if kind == "HC1":
        covariance *= (solved.nobs - 1) / solved.df_residual
    if switch("fix", fix):
        values, vectors = np.linalg.eigh(covariance)
        if values.min() < 0:
            covariance = vectors * np.maximum(values, 0) @ vectors.T
    return _named(solved, covariance)


def _prewhitened(scores: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """What a vector autoregression leaves, and the matrix that undoes it (Andrews and Monahan)."""
    width, size = scores.shape
    if not order:
        return scores, np.eye(width)
    if size - order <= order * width:
        raise RpylmError(f"{size} rows are too few to prewhiten this model. Use prewhite=False.")
    past = np.vstack([scores[:, order - back : -back] for back in range(1, order + 1)])
    present = scores[:, order:]
    slopes = np.linalg.lstsq(past @ past.T, past @ present.T, rcond=1e-12)[0].T
    total = slopes.reshape(width, order, width).sum(axis=1)
    return present - slopes @ past, np.linalg.inv(np.eye(width) - total)


def _automatic_lag(fit: Regression, scores: np.ndarray, is_prewhitened: bool) -> int:
    """Newey and West's (1994) rule, on the sum of the scores of all but the intercept."""
    counted = np.ones(fit.rank)
    if fit.design.intercept and fit.rank > 1:
        counted[0] = 0
    series = np.linalg.solve(fit.solution.inverse, counted) @ scores
    most = int((3 if is_prewhitened else 4) * (fit.nobs / 100) ** (2 / 9))
    lags = np.arange(1, most + 1)
    products = np.array([series[lag:] @ series[:-lag] for lag in lags])
    ratio = 2 * (lags @ products) / (series @ series + 2 * products.sum())
    if not abs(ratio) < 1e6:
        raise RpylmError("No lag can be chosen from these residuals. Give one, such as lag=1.")
    return int(1.1447 * (ratio**2 * fit.nobs) ** (1 / 3))


def _window_products(scores: np.ndarray, width: int) -> np.ndarray:
    """Cross-products of moving sums. Two rows j apart share width - j windows: Bartlett's taper."""
    running = np.pad(scores, [(0, 0), (width, width - 1)]).cumsum(axis=1)
    sums = running[:, width:] - running[:, :-width]
    return sums @ sums.T


def NeweyWest(
    fit: RegressionFit,
    lag: float | None = None,
    order_by: Keys | None = None,
    prewhite: int = True,
    adjust: bool = False,
    *,
    env: Env | None = None,
) -> pd.DataFrame:
    """The covariance of the coefficients when errors are correlated up to `lag` rows apart.

    By default the lag is chosen from the data, after `prewhite` has removed an autoregression of
    that order. `order_by` gives the rows' times, as a column's name, a formula or values.
    `adjust` multiplies by n / (n - p).

    >>> fit = lm("dist ~ speed", data("cars"))
    >>> NeweyWest(fit, lag=2, prewhite=False).round(2).to_numpy().tolist()
    [[41.28, -2.98], [-2.98, 0.24]]
    """
    solved = with_residuals(fit, "NeweyWest")
    basis, residuals = _basis_and_residuals(solved)
    scores = basis * residuals
    if order_by is not None:
        scores = scores[:, row_order(solved.frame, order_by, env, _used(solved))]
    scores, recolour = _prewhitened(scores, whole_number("prewhite", prewhite, least=0))
    if lag is None:
        lag = _automatic_lag(solved, scores, bool(prewhite))
    else:
        check_range(solved.nobs, lag=lag)
    whole = math.floor(lag)
    meat = _window_products(scores, whole + 1)
    if fraction := lag - whole:
        meat += fraction * (_window_products(scores, whole + 2) - meat)
    meat /= lag + 1
    if switch("adjust", adjust):
        meat *= solved.nobs / solved.df_residual
    bread = solved.solution.inverse @ recolour
    return _named(solved, bread @ meat @ bread.T)
