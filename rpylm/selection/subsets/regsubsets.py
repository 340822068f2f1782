"""`regsubsets`: the best subsets of each size, and ways to choose among them."""

from __future__ import annotations

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import (
    choose,
    one_of,
    refuse_unused,
    refuses_unknown_names,
    switch,
    whole_number,
)
from rpylm.core.call import Call
from rpylm.core.lazy import on_any_rows
from rpylm.core.model import Model
from rpylm.core.refits import Folds, Refit, fold_triangles
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.building import RECIPE_ARGUMENTS
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.design import Design
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.triangle import Triangle
from rpylm.models.linear import LinearFit
from rpylm.models.partitioned import least_squares
from rpylm.printing.layout import matrix_lines
from rpylm.resampling.cross_validation import Comparison, Cost, cross_validate
from rpylm.selection.subsets.as_lm import frame_of_columns
from rpylm.selection.subsets.greedy import Subset
from rpylm.selection.subsets.results import (
    SubsetsSummary,
    best_position,
    criterion_named,
    leaps_criteria,
    left_out_errors,
)
from rpylm.selection.subsets.search import METHODS, SubsetSearch, check_size, forced_columns

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where


class Subsets(Model, kind="regsubsets"):
    """The best models of each size. `xnames` are the columns that were searched."""

    xnames: list[str]
    _takes_dask = True

    def _fit(
        self,
        nbest: int = 1,
        nvmax: int | None = None,
        force_in: npt.ArrayLike | None = None,
        force_out: npt.ArrayLike | None = None,
        intercept: bool = True,
        method: str = "exhaustive",
        really_big: bool = False,
        keep_terms: bool = False,
        *,
        found: Sequence[tuple[Subset, float]] | None = None,
    ) -> None:
        spec = self.spec
        method = choose("method", method, METHODS)
        # As in leaps, factors keep their baselines without the intercept.
        intercept = switch("intercept", intercept) and spec.formula.intercept
        design = spec.design if intercept else spec.design_of(spec.design.coded, False)
        self._full = full = least_squares(self._frame, design=design)
        if not self._frame.response_varies():
            raise RpylmError("The response is constant, so there is nothing to explain.")
        self.xnames = names = list(design.names)
        if spec.from_matrix == "position" and design.width - intercept <= 26:
            names[intercept:] = string.ascii_lowercase[: design.width - intercept]
        forced = forced_columns(design, names, force_in, "force_in")
        barred = forced_columns(design, names, force_out, "force_out")
        groups = [[column] for column in range(intercept, design.width)]
        if switch("keep_terms", keep_terms) and not spec.from_matrix:
            groups = [list(range(span.start, span.stop)) for span in design.spans]
            forced = [column for group in groups if set(group) & set(forced) for column in group]
            barred = [column for group in groups if set(group) & set(barred) for column in group]
        if both := set(forced) & set(barred):
            raise RpylmError(f"{examples(names[c] for c in both)} is forced both in and out.")
        groups = [group for group in groups if group[0] not in forced + barred]
        nvmax = design.width if nvmax is None else whole_number("nvmax", nvmax)
        if not groups or nvmax <= len(forced):
            raise RpylmError(
                "A search needs a free predictor, and nvmax above the number forced in."
            )
        if method == "exhaustive" and not switch("really_big", really_big):
            check_size(len(groups), full.nobs - intercept)
        if full.rank < min(design.width, full.nobs):
            aliased = np.delete(names, full.solution.kept).tolist()
            warn(
                f"Linear dependencies: earlier columns already determine {examples(aliased, 12)}. "
                "No subset holds a whole dependency."
            )
        self._search = SubsetSearch(
            intercept, forced, groups, method, whole_number("nbest", nbest), nvmax
        )
        self._barred = barred
        self._found = found or self._search.run(full.triangle)
        free = [column for group in groups for column in group]
        self._order = [*range(intercept), *forced, *free, *barred]  # as leaps lists them
        place = {column: number for number, column in enumerate(self._order)}
        self._subsets = [tuple(sorted(subset, key=place.__getitem__)) for subset, _ in self._found]
        self._sizes = [len(subset) - intercept for subset in self._subsets]

    @cached_property
    def _criteria(self) -> dict[str, np.ndarray]:
        rss, counts = np.array([(rss, len(subset)) for subset, rss in self._found]).T
        return leaps_criteria(self._full, rss, counts, self._barred)

    def _scores(self, criterion: str) -> np.ndarray:
        if criterion == "cv":
            return left_out_errors(self._full, self._subsets)
        return self._criteria[criterion]

    def _subset(self, size: Any, rank: int = 1) -> Subset:
        """The columns of the `rank`-th best model of a size."""
        if size is None:
            raise RpylmError(
                f"Say which model: give id=, one of the sizes {sorted(set(self._sizes))}. "
                "Or take the best with fit.select()."
            )
        if np.ndim(size) or whole_number("rank", rank) > self._sizes.count(size):
            raise RpylmError(
                f"There is no model of size {size} and rank {rank}. The sizes, for id=, are "
                f"{sorted(set(self._sizes))}; nvmax and nbest set how many are kept."
            )
        return self._subsets[self._sizes.index(size) + int(rank) - 1]

    def _slopes(self, subset: Subset, triangle: Triangle) -> np.ndarray:
        slopes = np.zeros(len(self.xnames))
        slopes[list(subset)] = triangle.solve_on(subset).slopes
        return slopes

    def summary(self) -> SubsetsSummary:
        """Which columns each model has, and its `rss`, `rsq`, `adjr2`, `cp` and `bic`.

        >>> int(regsubsets("mpg ~ .", data("mtcars")).summary().bic.idxmin())
        3
        """
        return SubsetsSummary(self)

    def table(self) -> pd.DataFrame:
        """Every model's criteria by size; `cv` is its mean squared leave-one-out error.

        >>> regsubsets("mpg ~ .", data("mtcars")).table().columns.tolist()
        ['rss', 'rsq', 'adjr2', 'cp', 'aic', 'bic', 'cv']
        """
        columns = self._criteria
        if not self._frame.is_partitioned:
            columns = columns | {"cv": self._scores("cv")}
        return pd.DataFrame(columns, pd.Index(self._sizes, name="size"))

    @overload
    def coef(self, id: int, *, rank: int = 1) -> pd.Series: ...
    @overload
    def coef(self, id: Sequence[int] | np.ndarray, *, rank: int = 1) -> list[pd.Series]: ...
    def coef(self, id: Any = None, *, rank: int = 1) -> pd.Series | list[pd.Series]:
        """The coefficients of the best (or `rank`-th best) model of size `id`, or a list of them.

        >>> regsubsets("mpg ~ .", data("mtcars")).coef(1).round(2).to_dict()
        {'(Intercept)': 37.29, 'wt': -5.34}
        """
        if np.ndim(id):
            return [self.coef(size, rank=rank) for size in np.ravel(id).tolist()]
        subset = self._subset(id, rank)
        names = name_index([self.xnames[column] for column in subset])
        return labelled(self._full.triangle.solve_on(subset).slopes, names)

    _coef = coef

    def _vcov(self, id: int | None = None, *, rank: int = 1) -> pd.DataFrame:
        subset = self._subset(id, rank)
        solution = self._full.triangle.solve_on(subset)
        names = [self.xnames[column] for column in subset]
        df = self._full.nobs - len(subset)
        variance = solution.rss / df if df else np.nan
        return labelled(solution.covariance * variance, name_index(names), names)

    @on_any_rows
    def predict(
        self, newdata: Data | np.ndarray | None = None, id: int | None = None, *, rank: int = 1
    ) -> pd.Series | np.ndarray:
        """Predictions from the model of size `id`, which needs only its own variables.

        >>> regsubsets("mpg ~ .", data("mtcars")).predict({"wt": 3}, id=1).round(1).tolist()
        [21.3]
        """
        subset, design = self._subset(id, rank), self._full.design
        owners = sorted(set(design.assign[list(subset)].tolist()) - {0})
        part = self.spec.design_of([design.coded[term - 1] for term in owners], design.intercept)
        slopes = self._slopes(subset, self._full.triangle)[np.isin(design.assign, [0, *owners])]
        if self.spec.from_matrix == "name" and isinstance(newdata, pd.DataFrame):
            newdata = newdata.loc[:, newdata.columns.astype(str).isin(self.xnames)]
        points = self._points(newdata, part)
        return points.label(points.linear_predictor(slopes))

    def cross_validate(
        self,
        K: int | None = None,
        folds: npt.ArrayLike | None = None,
        train: npt.ArrayLike | None = None,
        cost: Cost | None = None,
    ) -> Comparison:
        """Test error by size, with the search repeated on each set of training rows.

        Those come from `K` random folds (10 by default), from labels `folds`, or from `train`.

        >>> set_seed(1)
        >>> regsubsets("mpg ~ .", data("mtcars"), nvmax=3).cross_validate(K=4).shape
        (3, 2)
        """
        return cross_validate(self, K=K, folds=folds, train=train, cost=cost)

    def select(
        self,
        criterion: str | int | None = None,
        K: int | None = None,
        folds: npt.ArrayLike | None = None,
        train: npt.ArrayLike | None = None,
        one_se: bool = False,
    ) -> LinearFit:
        """The lm fit best by "BIC" (the default), "adjr2", "Cp", "AIC" or "CV", or of a size.

        "CV" leaves one out of each model, unless `K`, `folds`, `train` or `one_se` is given; then
        the search is repeated in each fold. `one_se` takes the smallest size within one standard
        error of the best.

        >>> formula(regsubsets("mpg ~ .", data("mtcars")).select("Cp"))
        mpg ~ wt + qsec + am
        """
        if K is not None or folds is not None or train is not None or one_se:
            if criterion is not None and str(criterion).lower() != "cv":
                raise RpylmError(
                    f"K, folds, train and one_se choose by cross-validation, not by {criterion!r}. "
                    "Give one or the other."
                )
            errors = self.cross_validate(K, folds, train)
            error, spread = np.asarray(errors).T
            margin = spread[error.argmin()] if one_se else 0
            is_close = error <= error.min() + margin
            criterion = errors.rows[int(is_close.argmax())]  # the smallest such size
        if isinstance(criterion, str | None):
            name = criterion_named(criterion or "BIC")
            subset = self._subsets[best_position(self._scores(name), name)]
        else:
            subset = self._subset(criterion)
        frame = frame_of_columns(self._frame, self._full.design, self.xnames, subset)
        shown = {k: v for k, v in self.call.arguments.items() if k in RECIPE_ARGUMENTS}
        return LinearFit(frame, Call("lm", {"formula": frame.formula.text, **shown}), {})

    def plot(
        self,
        scale: str | None = None,
        *,
        criterion: str | Sequence[str] | None = None,
        ax: Where = None,
    ) -> Drawn:
        """A map of the models in order of `scale` ("bic"), or each `criterion` against size.

        >>> regsubsets("mpg ~ .", data("mtcars")).plot(scale="Cp").get_ylabel()
        'Cp'
        """
        from rpylm.plots.selection import draw_criteria, draw_subsets

        one_of(scale=scale, criterion=criterion)
        return draw_criteria(self, criterion, ax) if criterion else draw_subsets(self, scale, ax)

    def _candidates(self) -> list[int]:
        return sorted(set(self._sizes))

    def _best_slopes(
        self, found: Sequence[tuple[Subset, float]], triangle: Triangle, sizes: Sequence[int]
    ) -> np.ndarray:
        """A row for each size, of NaN if no model has it."""
        best = {len(subset) - triangle.intercept: subset for subset, _ in reversed(found)}
        slopes = np.full((len(sizes), len(self.xnames)), np.nan)
        for row, size in zip(slopes, sizes):
            if size in best:
                row[:] = self._slopes(best[size], triangle)
        return slopes

    def _least_squares_slopes(self, candidates: Sequence[int]) -> tuple[Design, np.ndarray]:
        return self._full.design, self._best_slopes(self._found, self._full.triangle, candidates)

    def _expected(self, newdata: Columns | None, candidates: Sequence[int]) -> np.ndarray:
        design, slopes = self._least_squares_slopes(candidates)
        return self._points(newdata, design).linear_predictor(slopes)

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        if not self.spec.is_settled(by_column=True):
            yield from super()._refits(folds)
            return
        frame, rows = self._frame, self._full.rows.held()
        search = replace(self._search, nbest=1)
        target = frame.less_offset(self._full.observed)
        for triangle in fold_triangles(rows, target, frame.weights, folds).training:
            slopes = self._best_slopes(search.run(triangle), triangle, self._candidates())
            yield Refit.linear(rows, slopes, frame.offset)

    def _known(self) -> dict[str, object]:
        return {"found": self._found}

    def _tidy(self) -> pd.DataFrame:
        names = {"r.squared": "rsq", "adj.r.squared": "adjr2", "BIC": "bic", "mallows_cp": "cp"}
        which = self.summary().which.reset_index(drop=True)
        return which.assign(**{name: self._criteria[ours] for name, ours in names.items()})

    def _lines(self) -> list[str]:
        search, candidates = self._search, self._order[self._search.intercept :]
        flags = {
            title: [str(column in chosen).upper() for column in candidates]
            for title, chosen in (("Forced in", search.forced), ("Forced out", self._barred))
        }
        note = "  (and intercept)" if search.intercept else " "
        method = "'sequential replacement'" if search.method == "seqrep" else search.method
        return [
            "Subset selection object",
            f"Call: {self.call}",
            f"{len(candidates)} Variables{note}",
            *matrix_lines([self.xnames[column] for column in candidates], flags),
            f"{search.nbest} subsets of each size up to {max(self._sizes)}",
            f"Selection Algorithm: {method}",
        ]


@refuses_unknown_names
def regsubsets(
    formula: str | Formula | Data | npt.ArrayLike | None = None,
    data: Data | npt.ArrayLike | None = None,
    weights: PerRow | None = None,
    nbest: int = 1,
    nvmax: int | None = 8,
    force_in: npt.ArrayLike | None = None,
    force_out: npt.ArrayLike | None = None,
    intercept: bool = True,
    method: str = "exhaustive",
    really_big: bool = False,
    *,
    keep_terms: bool = False,
    subset: PerRow | None = None,
    x: Data | npt.ArrayLike | None = None,
    y: npt.ArrayLike | None = None,
    env: Env | None = None,
) -> Subsets:
    """Find the `nbest` best models of each size up to `nvmax`, from a formula and data, or x and y.

    `method` is "exhaustive", "forward", "backward" or "seqrep". An exhaustive search of more than
    64 candidates needs `really_big=True`. A size counts columns besides the intercept, which
    `intercept=False` leaves out; `keep_terms=True` moves a term's columns together.

    Every model has the columns of `force_in`, and none has those of `force_out`. Give column names,
    term labels, a mask, or positions among the candidates from 0.

    `weights`, `subset` and `env` are as for `lm`. `x` is a matrix of candidates, and `y` the
    response; the two may also take the places of `formula` and `data`.

    >>> best = regsubsets("Salary ~ .", data("Hitters"), nvmax=19)
    >>> formula(best.select("BIC"))
    Salary ~ AtBat + Hits + Walks + CRBI + Division + PutOuts
    """
    arguments = dict(locals())
    del arguments["formula"]
    if isinstance(formula, str | Formula):
        refuse_unused("here. Give either a formula and data, or x and y", x=x, y=y)
    first_two = {"x": one_of(formula=formula, x=x), "y": one_of(data=data, y=y), "data": None}
    return Subsets._from_call(regsubsets, {"x": None, "y": None} | arguments | first_two)
