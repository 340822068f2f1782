"""A solved regression, as arrays. `lm` and `glm` fits show it to users, and inference reads it."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from rpylm.core.estimates import Estimates
from rpylm.core.refits import Folds, LeftOut, Refit, fold_triangles, other_rows
from rpylm.errors import warn
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import term_label
from rpylm.linalg.least_squares import TOLERANCE, LeastSquares
from rpylm.linalg.rows import ALL, Chosen
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import Family, gaussian, normal_log_likelihood
from rpylm.printing.statistics import Columns
from rpylm.probability.distributions import pf

T = TypeVar("T")
_ILL_CONDITIONED = 300
_WORTH_REFINING = 20_000  # cells of the design


def normal_scale(rss: np.ndarray, rows: int, scale: float = 0) -> np.ndarray:
    """-2 log L under normal errors, up to a constant. `scale` is their variance, if known."""
    if scale > 0:
        return rss / scale - rows
    with np.errstate(divide="ignore"):
        return rows * np.log(rss / rows)


def squares_by_term(
    design: Design,
    solution: LeastSquares,
    rss: float,
    df_residual: float,
    columns: Chosen = ALL,
) -> tuple[list[str], Columns]:
    """Each term's sum of squares after those before it. The solution is on these `columns`."""
    owners = design.assign[columns][solution.kept]
    counts = np.bincount(owners, minlength=1)
    present = 1 + np.flatnonzero(counts[1:])  # not the intercept, nor a wholly aliased term
    df, squares = counts[present], np.bincount(owners, solution.effects**2, 1)[present]
    variance = rss / df_residual if df_residual else math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = squares / df / variance
    return [term_label(design.terms[term - 1]) for term in present.tolist()] + ["Residuals"], {
        "Df": [*df.tolist(), df_residual],
        "Sum Sq": [*squares.tolist(), rss],
        "Mean Sq": [*(squares / df).tolist(), variance],
        "F value": [*statistics.tolist(), None],
        "Pr(>F)": [*pf(statistics, df, df_residual, lower_tail=False).tolist(), None],
    }


class Regression:
    """What linear and generalised linear models share. A subclass sets these by solving."""

    family: Family
    solution: LeastSquares
    observed: np.ndarray  # the response as numbers
    case_weights: np.ndarray | None  # as the user gave them, times any binomial totals
    solver_weights: np.ndarray | None  # those of the last least-squares step
    deviance: float
    tol = TOLERANCE
    has_fixed_columns = True  # which an additive model's smooth terms are not
    is_exact: bool  # whether its t and F tests are, and not only for large samples
    analysis: str  # of "Variance" or of "Deviance": whose conventions its tables and plots follow
    partial_tests: tuple[str, ...]  # those that `Anova` offers, the default first

    def __init__(self, frame: ModelFrame, design: Design | None = None) -> None:
        self.frame, self.design = frame, design or frame.spec.design
        self.rows = frame.rows(self.design)

    def on(self, frame: ModelFrame) -> Self:
        """The same model, solved on other rows."""
        raise NotImplementedError

    def on_part(self, frame: ModelFrame) -> "Regression":
        """If the rows are in partitions: this solution, on the rows of one."""
        raise NotImplementedError

    def total(self, function: Callable[..., T], *others: "Regression") -> T:
        """`function` of this and any other regressions on the same rows, summed over partitions."""
        return function(self, *others)

    def has_same_response(self, other: "Regression") -> bool:
        return np.array_equal(self.observed, other.observed)

    def has_same_weights(self, other: "Regression") -> bool:
        own, others = (1 if fit.case_weights is None else fit.case_weights for fit in (self, other))
        return bool(np.all(own == others))

    def log_likelihood(self) -> float:
        raise NotImplementedError

    def misfit(self, scale: float = 0) -> float:
        """The AIC as `step` has it, less the penalty on the coefficients."""
        raise NotImplementedError

    def is_essentially_perfect(self) -> bool:
        """Whether its tests would be only rounding error."""
        return False

    def residual_values(self, kind: str) -> np.ndarray:
        """Residuals of one of the kinds response, working, pearson and deviance."""
        raise NotImplementedError

    @cached_property
    def link_values(self) -> np.ndarray:
        return self.frame.plus_offset(self.rows.times(self.solution.slopes))

    @cached_property
    def means(self) -> np.ndarray:
        return self.family.link.inverse(self.link_values)

    @cached_property
    def nobs(self) -> int:
        weights = self.case_weights
        return self.frame.size if weights is None else int(np.count_nonzero(weights))

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def dispersion(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else math.nan

    @property
    def comparison_df(self) -> float:
        """The residual degrees of freedom for a test against another model."""
        return self.df_residual

    @property
    def parameters(self) -> float:
        return self.rank + self.family.counts_dispersion

    @property
    def kept_names(self) -> list[str]:
        return [self.design.names[column] for column in self.solution.kept.tolist()]

    def coefficients(self) -> np.ndarray:
        return self.solution.spread(self.solution.slopes[self.solution.kept])

    @cached_property
    def estimates(self) -> Estimates:
        root = self.solution.inverse * math.sqrt(self.dispersion)
        df = math.inf if self.family.fixed_dispersion else self.df_residual
        return Estimates(self.design.names, self.coefficients(), root, df, self.is_exact)

    def orthonormal_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The Q of the weighted design's QR, transposed, in blocks of rows."""
        for rows, orthonormal in self.rows.products(self.solution.whitening):
            if self.solver_weights is not None:
                orthonormal *= np.sqrt(self.solver_weights[rows])
            yield rows, orthonormal

    @cached_property
    def leverages(self) -> np.ndarray:
        hat = self.rows.squared_lengths(self.solution.whitening)
        if self.solver_weights is not None:
            hat *= self.solver_weights
        hat[hat > 1 - self.solution.rounding(self.frame.size)] = 1
        return hat

    # Shortcuts for cross-validation, which hold when the design is the same in every fold.

    def refits(self, folds: Folds) -> Iterator[Refit]:
        """Least squares on merged triangles, or from the leverages for one row at a time."""
        frame, rows = self.frame, self.rows.held()
        if len(folds) == frame.size:
            slopes = iter(self._slopes_without_each()[np.concatenate(folds)])
        else:
            target = frame.less_offset(self.observed)
            _, training = fold_triangles(rows, target, self.case_weights, folds)
            slopes = (self._slopes_from(triangle.solve(self.tol)) for triangle in training)
        return (Refit.linear(rows, each, frame.offset) for each in slopes)

    def _slopes_from(self, part: LeastSquares) -> np.ndarray:
        if part.rank < self.rank:
            warn("Without some rows the fit is rank-deficient, so their predictions are arbitrary.")
        return part.slopes

    def _pulls(self) -> np.ndarray:
        """Leaving out row i moves the slopes by (X'WX)^-1 x times w r / (1 - h), unless h is 1."""
        hat = self.leverages
        pulls = (self.observed - self.means) / np.where(hat < 1, 1 - hat, np.inf)
        return pulls if self.case_weights is None else pulls * self.case_weights

    def _refitted_without_each(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each row of leverage 1, with the slopes from the others."""
        target = self.frame.less_offset(self.observed)
        for row in np.flatnonzero(self.leverages == 1).tolist():
            others = other_rows(self.frame.size, np.array([row]))
            triangle = self.rows.triangle(target, self.case_weights, others)
            yield row, self._slopes_from(triangle.solve(self.tol))

    def _slopes_without_each(self) -> np.ndarray:
        solution = self.solution
        slopes = np.tile(solution.slopes, (self.frame.size, 1))
        moves = solution.inverse @ self.rows.times(solution.whitening) * self._pulls()
        slopes[:, solution.kept] -= moves.T
        for row, refitted in self._refitted_without_each():
            slopes[row] = refitted
        return slopes

    def left_out(self) -> LeftOut | None:
        solution, hat, pulls = self.solution, self.leverages, self._pulls()
        target = self.frame.less_offset(self.observed)
        errors = (self.observed - self.means) / np.where(hat < 1, 1 - hat, 1)
        # The errors on all the rows are as long as those on their triangle, which is far smaller.
        counted = None if self.case_weights is None else np.sign(self.case_weights)
        whole = self.rows.triangle(target, counted)
        at_fit = whole.factor[:, -1] - whole.factor[:, :-1] @ solution.slopes
        response_to_pull = whole.factor[:, solution.kept] @ solution.inverse @ solution.whitening
        overall = np.empty(len(hat))
        for rows, moves in self.rows.products(response_to_pull):
            moves *= pulls[rows]
            moves += at_fit[:, None]
            overall[rows] = np.einsum("ij,ij->j", moves, moves)
        for row, slopes in self._refitted_without_each():
            errors[row] = target[row] - slopes @ self.rows.matrix(np.array([row]))[:, 0]
            overall[row] = whole.squared_errors(slopes[None])[0]
        return LeftOut(errors, overall / self.nobs)


class LinearRegression(Regression):
    family = gaussian()
    is_exact = True
    analysis = "Variance"
    partial_tests = ("F",)

    def __init__(
        self,
        frame: ModelFrame,
        tol: float = TOLERANCE,
        design: Design | None = None,
        triangle: Triangle | None = None,  # if the rows have already been reduced
    ) -> None:
        self.observed = frame.numeric_response()
        super().__init__(frame, design)
        self.case_weights = self.solver_weights = frame.weights
        target = frame.less_offset(self.observed)
        self._solve(triangle or self.rows.triangle(target, frame.weights), tol)
        is_small = frame.size * self.design.width <= _WORTH_REFINING
        self.is_refined = is_small and self.solution.condition > _ILL_CONDITIONED
        if self.is_refined:
            self.solution.refine(self.rows.matrix(), target, frame.weights)

    def _solve(self, triangle: Triangle, tol: float) -> None:
        self.triangle, self.tol, self.solution = triangle, tol, triangle.solve(tol)
        self.deviance = self.solution.rss if self.df_residual else 0.0

    def on(self, frame: ModelFrame) -> Self:
        return type(self)(frame, self.tol)

    def residual_values(self, kind: str) -> np.ndarray:
        residuals, weights = self.observed - self.link_values, self.case_weights
        if weights is not None and kind in ("pearson", "deviance"):
            residuals *= np.sqrt(weights)
        if not self.df_residual:  # the fit passes through every row that has weight
            residuals[self.frame.weights_or_ones() > 0] = 0
        return residuals

    def log_likelihood(self) -> float:
        return normal_log_likelihood(self.deviance, self.case_weights, self.nobs)

    def misfit(self, scale: float = 0) -> float:
        return float(normal_scale(np.array(self.deviance), self.nobs, scale))

    def is_essentially_perfect(self) -> bool:
        effects = self.solution.effects
        return self.df_residual > 0 and self.dispersion <= 1e-28 * (effects @ effects) / self.nobs

    def warn_if_perfect(self) -> None:
        if self.is_essentially_perfect():
            warn(
                "This is an essentially perfect fit, so its tests are only rounding error. "
                "Is the response, or something computed from it, among the predictors?"
            )

    def sequential_squares(self) -> tuple[list[str], Columns]:
        """Each term's sum of squares after those before it. Wholly aliased terms have no row."""
        self.warn_if_perfect()
        return squares_by_term(self.design, self.solution, self.deviance, self.df_residual)
