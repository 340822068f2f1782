"""What a search for subsets returns: its summary, its models, and ways to choose among them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose
from rpylm.formula import syntax
from rpylm.formula.columns import name_index
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, labelled, model_frame
from rpylm.formula.newdata import NewFrame
from rpylm.formula.scope import Remembered
from rpylm.linalg.factor import fill_from, triangle_of
from rpylm.linalg.least_squares import LeastSquares
from rpylm.models.call import Call
from rpylm.models.generics import coef, predict, summary, vcov
from rpylm.models.linear import LinearFit
from rpylm.printing.fields import Copied
from rpylm.printing.layout import matrix_lines
from rpylm.printing.progress import progress
from rpylm.printing.result import Result, verb
from rpylm.resampling.arguments import refuse_unused, whole_number
from rpylm.resampling.cross_validation import Comparison, chosen_split, comparison
from rpylm.resampling.folds import fold_factors
from rpylm.selection.criteria import adjusted_r_squared, press_of
from rpylm.selection.greedy import Subset
from rpylm.selection.predictors import Predictors
from rpylm.selection.subset_search import SubsetSearch

CRITERIA = {"adjr2": "Adjusted R²", "cp": "Cp", "aic": "AIC", "bic": "BIC"}
CRITERIA |= {"cv": "Leave-one-out error", "rss": "RSS", "rsq": "R²"}


def criterion_named(name: object, argument: str = "criterion") -> str:
    """In either case, and from an unambiguous start. leaps's plot calls "rsq" "r2"."""
    spelling = str(name).lower()
    return choose(argument, "rsq" if spelling == "r2" else spelling, CRITERIA)


def _solve(factor: np.ndarray, columns: Subset) -> LeastSquares:
    return LeastSquares(triangle_of(factor[:, [*columns, -1]]), intercept=False, tol=0)


class Subsets(Result):
    def __init__(
        self, full: LinearFit, names: list[str], search: SubsetSearch, barred: list[int], call: Call
    ) -> None:
        self.full = full
        self.xnames = names
        self.search = search
        self.call = call
        self._barred = barred
        free = [column for group in search.groups for column in group]
        self.order = [0] * search.intercept + search.forced + free + barred  # as leaps lists them
        found = search.run(full.solution.factor)
        self.subsets = [
            tuple(sorted(subset, key=self.order.index)) if search.forced else subset
            for subset, _ in found
        ]
        self.sizes = [len(subset) - search.intercept for subset in self.subsets]
        self._rss = np.array([rss for _, rss in found])

    @property
    def frame(self) -> ModelFrame:
        return self.full.frame

    summary = verb("summary")
    predict = verb("predict")
    plot = verb("plot")

    def model(self, size: Any, rank: int = 1) -> tuple[Subset, LeastSquares]:
        """The columns and fit of the `rank`-th best subset of a size."""
        rank = whole_number("rank", rank)
        if np.ndim(size) or rank > self.sizes.count(size):
            raise RpylmError(
                f"There is no model of size {size} and rank {rank}. "
                f"The sizes, for id=, are {sorted(set(self.sizes))}; "
                "nvmax and nbest set how many are kept."
            )
        subset = self.subsets[self.sizes.index(size) + rank - 1]
        return subset, _solve(self.full.solution.factor, subset)

    @cached_property
    def criteria(self) -> dict[str, np.ndarray]:
        """For every model kept, in leaps's forms."""
        full, rss, intercept = self.full, self._rss, self.search.intercept
        response = full.solution.factor[intercept:, -1]
        rows = full.nobs
        total = response @ response
        counts = np.array(self.sizes) + intercept
        # leaps takes the variance from all the columns, but doesn't count those forced out.
        df = full.df_residual + len(set(self._barred) & set(full.solution.kept.tolist()))
        variance = full.deviance / df if full.deviance else np.nan
        with np.errstate(divide="ignore"):
            misfit = rows * np.log(rss / total)
        return {
            "rss": rss,
            "rsq": 1 - rss / total,
            "adjr2": adjusted_r_squared(rss, counts, total, rows, intercept),
            "cp": rss / variance - rows + 2 * counts,
            "aic": misfit + 2 * counts,
            "bic": misfit + np.log(rows) * counts,
        }

    @cached_property
    def _leave_one_out(self) -> np.ndarray:
        full, frame = self.full, self.full.frame
        solutions = [_solve(full.solution.factor, subset) for subset in self.subsets]
        target = frame.less_offset(full.observed)
        totals = np.zeros(len(solutions))
        for rows, block in full.design_blocks():
            root = 1.0 if frame.weights is None else np.sqrt(frame.weights[rows])
            for i, (subset, solution) in enumerate(zip(self.subsets, solutions)):
                basis = solution.whiten(block[list(subset)]) * root
                totals[i] += press_of(
                    target[rows] * root - solution.effects @ basis, 1 - (basis * basis).sum(axis=0)
                )
        return totals / full.nobs

    def table(self) -> pd.DataFrame:
        """Every model's criteria by size; `cv` is its mean squared leave-one-out error.

        >>> regsubsets("mpg ~ .", data("mtcars")).table().columns.tolist()
        ['rss', 'rsq', 'adjr2', 'cp', 'aic', 'bic', 'cv']
        """
        return pd.DataFrame(
            self.criteria | {"cv": self._leave_one_out}, pd.Index(self.sizes, name="size")
        )

    def cross_validate(
        self, K: int | None = None, folds: Any = None, train: Any = None
    ) -> Comparison:
        """Test error by size, with the search repeated on each set of training rows.

        Those come from `K` random folds (10 by default), from labels `folds`, or from `train`.

        >>> set_seed(1)
        >>> regsubsets("mpg ~ .", data("mtcars"), nvmax=3).cross_validate(K=4).shape
        (3, 2)
        """
        full, frame = self.full, self.full.frame
        if train is not None:
            refuse_unused("with train=, which is a single split", K=K, folds=folds)
        count = 10 if K is None else whole_number("K", K, least=2)
        held_out, heading = chosen_split(
            frame, count if folds is None and train is None else None, folds, train
        )
        if folds is not None and K not in (None, len(held_out)):
            raise RpylmError(f"folds makes {len(held_out)} folds, not {K}. Leave out K=.")
        matrix = np.vstack([full.design_columns(), frame.less_offset(full.observed)])
        _, training = fold_factors(
            fill_from(matrix), matrix.shape, held_out, self.search.intercept, frame.weights
        )
        weights = frame.weights_or_ones()
        search, losses = replace(self.search, nbest=1), []
        for rows, factor in zip(progress("Cross-validating", held_out), training):
            test = matrix[:, rows]
            errors = {
                len(s) - search.intercept: test[-1] - _solve(factor, s).slopes @ test[list(s)]
                for s, _ in search.run(factor)
            }
            losses.append(
                {
                    size: error**2
                    if train is not None
                    else np.average(error**2, weights=weights[rows] + 1e-300)
                    for size, error in errors.items()
                }
            )
        sizes = [
            size
            for size in losses[0]
            if size in self.sizes and all(size in fold for fold in losses)
        ]
        costs = np.array([[fold[size] for fold in losses] for size in sizes]).reshape(
            len(sizes), -1
        )
        shares = (
            weights[held_out[0]]
            if train is not None
            else np.array([weights[rows].sum() for rows in held_out])
        )
        return comparison(sizes, costs, shares, heading)

    def select(
        self,
        criterion: str | int | None = None,
        K: int | None = None,
        folds: Any = None,
        train: Any = None,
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
            error, spread = (np.array(errors.numbers[name]) for name in ("error", "se"))
            is_close = error <= error.min() + one_se * spread[error.argmin()]
            criterion = errors.rows[int(is_close.argmax())]  # the smallest such size
        if criterion is None:
            criterion = "BIC"
        if not isinstance(criterion, str):
            return self._fit(self.model(criterion)[0])
        return self._fit(self.subsets[self.best_position(criterion)])

    def scores(self, criterion: str) -> np.ndarray:
        name = criterion_named(criterion)
        return self._leave_one_out if name == "cv" else self.criteria[name]

    def best_position(self, criterion: str) -> int:
        scores = self.scores(criterion) * (
            -1 if criterion_named(criterion) in ("adjr2", "rsq") else 1
        )
        if not np.isfinite(scores).any():
            raise RpylmError(
                f"{criterion} isn't defined for these models. Use select(K=5) instead."
            )
        return int(np.where(np.isfinite(scores), scores, np.inf).argmin())

    def _fit(self, subset: Subset) -> LinearFit:
        """In the formula's own terms where they give just these columns; else column by column."""
        full, design, frame = self.full, self.full.design, self.full.frame
        owners = dict.fromkeys(
            design.assign[column] - 1 for column in sorted(subset)[design.intercept :]
        )
        chosen = frame.with_formula(
            frame.formula.with_terms([design.terms[term] for term in owners])
        )
        if sorted(Design(chosen).names) != sorted(design.names[column] for column in subset):
            names, nodes, terms = Remembered(frame.training.outside), {}, []
            for column in sorted(subset)[design.intercept :]:
                if (label := design.names[column]) not in frame.formula.variables:
                    names[label] = design.expression(frame, column)
                    label = (node := syntax.name(label)).text
                    nodes[label] = node
                terms.append((label,))
            recipe = replace(
                frame.recipe,
                formula=frame.formula.with_terms(terms, nodes),
                namespaces=[names, *frame.recipe.namespaces],
                contrasts={},
            )
            chosen = model_frame(recipe, within=frame.complete)
        return full.refit(
            chosen, Call("lm", {**full.call.arguments, "formula": chosen.formula.text})
        )

    def lines(self) -> list[str]:
        search, candidates = self.search, self.order[self.search.intercept :]
        flags = {
            title: [str(column in chosen).upper() for column in candidates]
            for title, chosen in (("Forced in", search.forced), ("Forced out", self._barred))
        }
        return [
            "Subset selection object",
            f"Call: {self.call}",
            f"{len(candidates)} Variables " + " (and intercept)" * search.intercept,
            *matrix_lines([self.xnames[column] for column in candidates], flags),
            f"{search.nbest} subsets of each size up to {max(self.sizes)}",
            "Selection Algorithm: "
            + ("'sequential replacement'" if search.method == "seqrep" else search.method),
        ]


class SubsetsSummary(Result):
    """`which` and the criteria, each indexed by model size."""

    rss, rsq, adjr2, cp, bic, which = Copied(), Copied(), Copied(), Copied(), Copied(), Copied()

    def __init__(self, best: Subsets) -> None:
        self.obj, index = best, pd.Index(best.sizes)
        self.rss, self.rsq, self.adjr2, self.cp, self.bic = (
            pd.Series(best.criteria[name], index, copy=True)
            for name in ("rss", "rsq", "adjr2", "cp", "bic")
        )
        chosen = np.zeros((len(best.subsets), len(best.xnames)), bool)
        for row, subset in zip(chosen, best.subsets):
            row[list(subset)] = True
        self.which = pd.DataFrame(
            chosen[:, best.order], index, name_index([best.xnames[c] for c in best.order])
        )

    @property
    def outmat(self) -> pd.DataFrame:
        sizes = self.obj.sizes
        rows = [f"{size}  ( {i - sizes.index(size) + 1} )" for i, size in enumerate(sizes)]
        marks = self.which.iloc[:, int(self.obj.search.intercept) :]
        return pd.DataFrame(np.where(marks, "*", " "), rows, marks.columns, dtype=object)

    def lines(self) -> list[str]:
        marks = self.outmat
        cells = {
            str(name): [f'"{mark}"' for mark in column]
            for name, column in zip(marks, marks.to_numpy().T)
        }
        return [*self.obj.lines(), *matrix_lines(marks.index.tolist(), cells, left=True)]


summary.register(Subsets, SubsetsSummary)


@coef.register
def _coef(best: Subsets, id: Any = None, *, rank: int = 1) -> Any:
    if np.ndim(id):
        return [_coef(best, size, rank=rank) for size in id]
    subset, solution = best.model(id, rank)
    return pd.Series(solution.slopes, name_index([best.xnames[column] for column in subset]))


@vcov.register
def _vcov(best: Subsets, id: int | None = None, *, rank: int = 1) -> pd.DataFrame:
    subset, solution = best.model(id, rank)
    names = [best.xnames[column] for column in subset]
    variance = solution.rss / ((best.full.nobs - len(subset)) or np.nan)
    return pd.DataFrame(solution.covariance * variance, names, names)


@predict.register
def _predict(best: Subsets, newdata: Any = None, id: int | None = None, *, rank: int = 1) -> Any:
    frame, design = best.full.frame, best.full.design
    subset, solution = best.model(id, rank)
    slopes = np.zeros(design.width)
    slopes[list(subset)] = solution.slopes
    if newdata is None:
        return frame.by_row(frame.plus_offset(best.full.design_times(slopes)))
    if isinstance(newdata, np.ndarray):
        if frame.offset is not None:
            raise RpylmError(
                "The formula has an offset, so newdata must be a DataFrame that holds it."
            )
        columns, _ = Predictors(best.xnames[design.intercept :]).of(newdata)
        return slopes[design.intercept :] @ columns + slopes[0] * design.intercept
    # Only the variables of the chosen columns are needed.
    used = sorted({design.assign[column] - 1 for column in subset} - {-1})
    part = Design(frame, [design.coded[term] for term in used])
    new = NewFrame(frame, newdata, dict.fromkeys(label for term in part.terms for label in term))
    values = (
        part.times(new.variables, len(new.index), slopes[np.isin(design.assign - 1, [-1, *used])])
        + new.offset()
    )
    return labelled(np.where(new.missing, np.nan, values), new.index)
