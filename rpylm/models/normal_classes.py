"""Bayes's rule for classes that are each normal, from the triangle of each class's `[1 X]`.

The first row of that triangle is the class's mean, times the root of its count. The rest is the
factor of its centred rows, whose inverse makes the class a sphere. Leaving a row out takes a matrix
of rank one from the sums of squares, so Sherman and Morrison's formula gives its distances.
See Ripley, Pattern Recognition and Neural Networks (1996), chapters 2 and 3.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rpylm.errors import RpylmError, examples, warn
from rpylm.linalg.factor import triangle_of, weighted_factor
from rpylm.linalg.least_squares import LeastSquares, column_norms, invert
from rpylm.linalg.rows import Rows
from rpylm.linalg.triangle import Triangle

_ROUNDING = 1e-12  # a spread this small beside the mean is none
_LEAST_SHARE = 1e-9  # of a determinant, that must be left without a row


class Settings(NamedTuple):
    names: Sequence[str]  # of the variables
    prior: Mapping[str, float] | None  # by default, the classes' shares of the rows
    is_mle: bool  # if so, covariances are divided by the count


def class_triangle(rows: Rows, members: np.ndarray) -> Triangle:
    def fill(part: slice, block: np.ndarray) -> None:
        rows.fill(members[part], block)

    factor = np.empty((0, rows.width))
    if len(members):
        factor = weighted_factor(fill, len(members), rows.width, intercept=True)
    return Triangle(factor, len(members), True, rows.noise)


def as_shares(prior: Mapping[str, float], classes: Iterable[str]) -> np.ndarray:
    """Rescaled, since classes that have no rows are left out."""
    values = np.array([prior[level] for level in classes])
    if not values.any():
        raise RpylmError("prior gives no probability to any class that has rows.")
    return values / values.sum()


def posterior(distances: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """From -2 log density, in a row for each class, which it overwrites."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a prior may be zero
        distances -= 2 * np.log(prior)[:, None]
        distances -= distances.min(axis=0)
    distances *= -0.5
    odds = np.exp(distances, out=distances)
    odds /= odds.sum(axis=0)
    return odds


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", vectors, vectors)


def _about(centre: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """The slopes on `[1 X]` that give `(X - centre) @ scaling`."""
    return np.vstack([-centre @ scaling, scaling]).T


def _share_left(leverages: np.ndarray) -> np.ndarray:
    """Of the determinant without each row. NaN where the covariance would be singular."""
    return np.where(1 - leverages > _LEAST_SHARE, 1 - leverages, np.nan)


class Rule:
    """What both rules know of the classes."""

    def __init__(self, triangles: Mapping[str, Triangle], settings: Settings) -> None:
        self.counts = np.array([each.rows for each in triangles.values()])
        self.means = np.array([t.factor[0, 1:] / t.factor[0, 0] for t in triangles.values()])
        self.prior = as_shares(settings.prior or dict(zip(triangles, self.counts)), triangles)
        self._lost = 0 if settings.is_mle else 1  # degrees of freedom, for each mean

    def distances(self, rows: Rows) -> np.ndarray:
        """-2 log density in a row for each class, less anything that the classes share."""
        raise NotImplementedError

    def left_out(self, rows: Rows, codes: np.ndarray) -> np.ndarray:
        """`distances` of the fitted rows, each by the rule that the others give."""
        raise NotImplementedError


class LinearRule(Rule):
    """One covariance. Once that is a sphere, the means' principal axes are the discriminants."""

    def __init__(self, triangles: Mapping[str, Triangle], settings: Settings, tol: float) -> None:
        super().__init__(triangles, settings)
        size, classes = self.counts.sum(), len(self.counts)
        if size == classes:
            raise RpylmError("Each class has one row, so there is no spread within classes to use.")
        self._df = size - self._lost * classes
        within = triangle_of(np.vstack([each.factor[1:, 1:] for each in triangles.values()]))
        self._sphering = self._sphered(within / math.sqrt(self._df), np.array(settings.names), tol)
        weights = np.sqrt(size * self.prior / (classes - self._lost))
        centres = (self.means - self.prior @ self.means) @ self._sphering
        _, ratios, axes = np.linalg.svd(weights[:, None] * centres, full_matrices=False)
        if ratios[0] <= _ROUNDING * math.sqrt(size):
            raise RpylmError(
                "No direction separates the classes: their means are the same, or prior gives "
                "all the probability to one."
            )
        self.svd = ratios[ratios > tol * ratios[0]][: classes - 1]
        # The signs are LAPACK's, as R's are. They follow from taking the two SVDs in this form.
        self.scaling = self._sphering @ axes[: len(self.svd)].T

    def _sphered(self, root: np.ndarray, names: np.ndarray, tol: float) -> np.ndarray:
        """What takes the covariance `root.T @ root` to the identity, in the space that it spans."""
        spreads = column_norms(root)
        if constant := names[spreads <= _ROUNDING * abs(self.means).max(axis=0)].tolist():
            raise RpylmError(
                f"{examples(constant)} is constant within each class, so lda() can't scale it. "
                "It either tells the classes apart by itself or says nothing: leave it out."
            )
        _, lengths, axes = np.linalg.svd(root / spreads, full_matrices=False)
        lengths, axes = lengths[lengths > tol], axes[lengths > tol]
        if len(axes) < len(names):
            involved = names[_squares(axes) < 1 - tol**2].tolist()
            warn(
                f"The variables {examples(involved, 8)} are collinear within the classes, so "
                f"lda() uses only {len(axes)} of {len(names)} dimensions. Leave some out."
            )
        return axes.T / lengths / spreads[:, None]

    def scores(self, rows: Rows, prior: np.ndarray, dimen: int | None = None) -> np.ndarray:
        """In a row for each discriminant. The classes' mean under `prior` is the origin."""
        return rows.times(_about(prior @ self.means, self.scaling[:, :dimen]))

    def distances_of(self, scores: np.ndarray, prior: np.ndarray) -> np.ndarray:
        centres = (self.means - prior @ self.means) @ self.scaling[:, : len(scores)]
        distances = (-2 * centres).dot(scores)
        distances += _squares(centres.T)[:, None]
        return distances

    def distances(self, rows: Rows) -> np.ndarray:
        return self.distances_of(self.scores(rows, self.prior), self.prior)

    def left_out(self, rows: Rows, codes: np.ndarray) -> np.ndarray:
        origin, sphering = self.prior @ self.means, self._sphering / math.sqrt(self._df)
        centres = (self.means - origin) @ sphering
        # Without a row, its class's mean is this many times as far from it.
        stretches = self.counts / np.where(self.counts > 1, self.counts - 1, np.nan)
        distances = np.empty((len(centres), rows.size))
        for chosen, block in rows.products(_about(origin, sphering)):
            own, stretch = codes[chosen], stretches[codes[chosen]]
            residuals = block - centres.T.take(own, axis=1)
            gain = stretch / _share_left(stretch * _squares(residuals))
            for number, centre in enumerate(centres):
                gaps = block - centre[:, None]
                along = np.einsum("ij,ij->j", gaps, residuals)
                squares = _squares(gaps) + gain * along**2
                distances[number, chosen] = np.where(own == number, stretch**2 * squares, squares)
        return (self._df - 1) * distances


class QuadraticRule(Rule):
    """A covariance for each class. `scaling` has their inverse factors, with positive diagonals."""

    def __init__(self, triangles: Mapping[str, Triangle], settings: Settings) -> None:
        super().__init__(triangles, settings)
        self._dfs = self.counts - self._lost
        inverses = np.array([_inverse_factor(*each, settings.names) for each in triangles.items()])
        self.scaling = inverses * np.sqrt(self._dfs)[:, None, None]
        self.ldet = -2 * np.log(self.scaling.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def _mahalanobis(self, rows: Rows) -> np.ndarray:
        slopes = list(map(_about, self.means, self.scaling))
        squares = np.empty((len(slopes), rows.size))
        for chosen, block in rows.blocks():
            squares[:, chosen] = [_squares(each @ block) for each in slopes]
        return squares

    def distances(self, rows: Rows) -> np.ndarray:
        return self._mahalanobis(rows) + self.ldet[:, None]

    def left_out(self, rows: Rows, codes: np.ndarray) -> np.ndarray:
        squares, own = self._mahalanobis(rows), (codes, np.arange(rows.size))
        stretch, df = (self.counts / (self.counts - 1))[codes], self._dfs[codes]
        leverages = stretch * squares[own] / df
        left = _share_left(leverages)
        distances = squares + self.ldet[:, None]
        ldet = self.ldet[codes] + np.log(left) + (rows.width - 1) * np.log(df / np.fmax(df - 1, 1))
        distances[own] = (df - 1) * stretch * leverages / left + ldet
        return distances


def _inverse_factor(level: str, triangle: Triangle, names: Sequence[str]) -> np.ndarray:
    if triangle.rows <= len(names):
        raise RpylmError(
            f"The class {level!r} is too small for qda(): its covariance needs {len(names) + 1} "
            f"rows, and it has {triangle.rows}. Use fewer variables, or lda()."
        )
    factor = triangle.factor
    no_response = np.zeros(len(factor))
    kept = LeastSquares(np.column_stack([factor, no_response]), True, noise=triangle.noise).kept
    if len(kept) <= len(names):
        raise RpylmError(
            f"The covariance of the class {level!r} is singular: there, "
            f"{examples(np.delete(names, kept[1:] - 1).tolist())} is constant or a combination "
            "of other variables. Leave it out, or use lda()."
        )
    inverse = invert(factor[1:, 1:])
    return inverse * np.sign(inverse.diagonal()) + 0.0  # which clears negative zeros
