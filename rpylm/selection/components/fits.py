"""Regression on principal components (`pcr`) and on partial least squares components (`plsr`)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from rpylm.arguments import choose, refuse_unused, refuses_unknown_names, switch, whole_number
from rpylm.core.lazy import on_any_rows, on_own_rows
from rpylm.core.model import Model, require
from rpylm.core.refits import (
    Folds,
    FoldTriangles,
    Predicted,
    Refit,
    by_candidate,
    fold_triangles,
    other_rows,
)
from rpylm.errors import RpylmError, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.design import Design
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.rows import ALL, Chosen, Rows
from rpylm.linalg.triangle import Triangle
from rpylm.resampling.cross_validation import over_folds
from rpylm.resampling.folds import check_fold_count, interleaved_folds, rows_by_fold
from rpylm.selection.components.errors import ComponentSummary, size_labels
from rpylm.selection.components.latent import (
    Components,
    Extract,
    partial_least_squares,
    principal,
    regress_on,
)

if TYPE_CHECKING:
    from rpylm.plots.canvas import Axes, Where

_FEW_CELLS = 50_000
Sizes = int | Sequence[int] | None  # numbers of components


class ComponentFit(Model):
    """A regression on each number of components up to `ncomp`."""

    method: str  # as the pls package names it
    ncomp: int
    _title: str
    _extract: Extract
    _takes_dask = True

    def _fit(
        self,
        ncomp: int | None = None,
        scale: bool = False,
        validation: str = "none",
        segments: int | None = None,
        *,
        drawn: np.ndarray | None = None,
    ) -> None:
        self._scale = switch("scale", scale)
        self._design = self.spec.predictor_design()
        frame, size = self._frame, self._frame.size
        if frame.recipe.weights is not None:
            raise RpylmError(f"{self.call.function}() takes no weights.")
        if not frame.response_varies():
            raise RpylmError("The response is constant, so there is nothing to explain.")
        self.validation = choose("validation", validation, ("none", "CV", "LOO"))
        # From the rows themselves, principal components get the signs that they have in R.
        from_rows = size * self._design.width < _FEW_CELLS or size <= 2 * self._design.width
        if frame.is_partitioned:
            from_rows = False
            if self.validation != "none":
                raise RpylmError(
                    'With a Dask frame, validate by cross_validate(fit, folds="column").'
                )
        self._drawn = _draw_segments(self.validation, size, segments) if drawn is None else drawn
        self.segments = [] if self._drawn is None else rows_by_fold(self._drawn)
        self.ncomp = self._allowed_components(ncomp)
        triangles = self._triangles(self.segments)
        self._whole = triangles.whole() if triangles else frame.triangle(self._design)
        self._components = self._regress(ALL if from_rows else self._whole)
        self._errors = {"train": self._whole.squared_errors(self._components.coefficients) / size}
        if self.segments:
            self._validate(self._component_refits(self.segments, triangles))

    @cached_property
    def _rows(self) -> Rows:
        return self._frame.rows(self._design).held()

    def _allowed_components(self, ncomp: int | None) -> int:
        size = self._frame.size
        most = min(size, self._design.width) - 1
        wanted = most if ncomp is None else whole_number("ncomp", ncomp)
        if wanted > most:
            raise RpylmError(
                f"ncomp must be from 1 to {most}, the fewer of the predictors and the rows "
                "less one."
            )
        fewest_rows = size - max(map(len, self.segments), default=0)
        allowed = min(wanted, fewest_rows - 1)
        if allowed < 1:
            raise RpylmError("There are too few rows to cross-validate.")
        if ncomp is not None and allowed < ncomp:
            warn(f"ncomp is reduced to {allowed}, the most that the training rows allow.")
        return allowed

    def _regress(self, rows: Chosen | Triangle) -> Components:
        if isinstance(rows, Triangle):
            matrix, count = rows.factor.T, rows.rows
        else:
            matrix = np.vstack([self._rows.matrix(rows), self._observed()[rows]])
            count = matrix.shape[1]
        return regress_on(self._extract, matrix, count, self.ncomp, self._scale)

    def _triangles(self, folds: Folds) -> FoldTriangles | None:
        """If they are smaller than the folds themselves."""
        if not folds or self._rows.size <= max(len(folds), 2) * (self._rows.width + 1):
            return None
        return fold_triangles(self._rows, self._observed(), None, folds)

    def _component_refits(self, folds: Folds, triangles: FoldTriangles | None) -> Iterator[Refit]:
        rows = self._rows
        if triangles:
            for test, training in zip(triangles.tests, triangles.training):
                yield Refit.linear(rows, self._regress(training).coefficients, test=test)
            return
        for fold in folds:
            yield Refit.linear(rows, self._regress(other_rows(rows.size, fold)).coefficients)

    def _validate(self, refits: Iterator[Refit]) -> None:
        """The error on each segment, and the same less its bias, as `cv_glm` has them."""
        observed, size = self._observed(), self._frame.size

        def squared_errors(refit: Refit, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Summed over the segment, and over all the rows."""
            assert refit.slopes is not None
            if refit.test:
                on_segment = refit.test.squared_errors(refit.slopes)
            else:
                on_segment = ((observed[rows] - refit.predict(rows)) ** 2).sum(axis=1)
            return on_segment, self._whole.squared_errors(refit.slopes)

        on_segments, on_all = zip(*over_folds(refits, self.segments, squared_errors))
        shares = np.array([len(rows) for rows in self.segments]) / size
        held_out = np.sum(on_segments, axis=0) / size
        overall = shares @ np.array(on_all) / size
        adjusted = held_out + self._errors["train"] - overall
        # With no components, pls leaves one out whatever the segments.
        variance = self._errors["train"][0]
        held_out[0] = adjusted[0] = variance * (size / (size - 1)) ** 2
        self._errors |= {"CV": held_out, "adjCV": adjusted}

    def _sizes(self, ncomp: Sizes) -> np.ndarray:
        sizes = np.arange(1, self.ncomp + 1) if ncomp is None else np.atleast_1d(ncomp)
        if not len(sizes) or not np.isin(sizes, np.arange(self.ncomp + 1)).all():
            raise RpylmError(
                f"ncomp must be from 1 to {self.ncomp}, the number fitted; got {ncomp}."
            )
        return sizes.astype(int)

    def summary(self) -> ComponentSummary:
        """The variance explained by each number of components, and any validation.

        >>> pcr("mpg ~ .", data("mtcars"), ncomp=2).summary().explained.shape
        (2, 2)
        """
        return ComponentSummary(self)

    def coef(self, ncomp: Sizes = None, *, intercept: bool = False) -> pd.Series | pd.DataFrame:
        """With `ncomp` components, by default all. As in R, they are for the predictors as scaled.

        The intercept is left out unless `intercept=True`.

        >>> pcr("mpg ~ wt + hp", data("mtcars")).coef().round(3).tolist()
        [-3.878, -0.032]
        """
        sizes = self._sizes(self.ncomp if ncomp is None else ncomp)
        first = 0 if switch("intercept", intercept) else 1
        table = self._components.coefficients[sizes] * np.append(1, self._components.spreads)
        names = name_index(self._design.names[first:])
        return labelled(by_candidate(table[:, first:]), names, size_labels(sizes))

    _coef = coef

    @on_any_rows
    def predict(self, newdata: Data | np.ndarray | None = None, ncomp: Sizes = None) -> Predicted:
        """For `newdata` or the fitted rows, with each number of components in `ncomp`, or all.

        >>> pcr("mpg ~ wt + hp", data("mtcars")).predict({"wt": 3, "hp": 100}).round(1)
           1 comps  2 comps
        0     23.3     22.4
        """
        sizes, points = self._sizes(ncomp), self._points(newdata, self._design)
        values = points.linear_predictor(self._components.coefficients[sizes])
        return points.label(by_candidate(values), size_labels(sizes))

    def plot(self, *, ncomp: int | None = None, line: bool = True, ax: Where = None) -> Axes:
        """Fitted against measured values, with the `line` on which they are equal.

        The fit has `ncomp` components, by default all. It is drawn on `ax`, if that is given.

        >>> pcr("mpg ~ .", data("mtcars")).plot(ncomp=2).get_title()
        'mpg, 2 comps'
        """
        from rpylm.plots.selection import draw_components

        return draw_components(self, ncomp, switch("line", line), ax)

    def _fitted(self) -> pd.Series | pd.DataFrame:
        return cast("pd.Series | pd.DataFrame", self.predict())  # the fitted rows have labels

    @on_own_rows
    def _residuals(self, type: None = None) -> pd.Series | pd.DataFrame:
        refuse_unused("with components, whose residuals are of one kind", type=type)
        return self._fitted().rsub(self._observed(), axis=0)

    def _tidy(self) -> pd.DataFrame:
        estimates = self.coef(intercept=True).to_numpy()
        return pd.DataFrame({"term": self._design.names, "estimate": estimates})

    def _statistics(self) -> dict[str, object]:
        errors = self._errors["train"]
        return {"ncomp": self.ncomp, "r.squared": 1 - errors[-1] / errors[0], "nobs": self._nobs()}

    def _candidates(self) -> list[int]:
        return list(range(self.ncomp + 1))

    def _least_squares_slopes(self, candidates: Sequence[int]) -> tuple[Design, np.ndarray]:
        return self._design, self._components.coefficients[np.minimum(candidates, self.ncomp)]

    def _expected(self, newdata: Columns | None, candidates: Sequence[int]) -> np.ndarray:
        design, slopes = self._least_squares_slopes(candidates)
        return self._points(newdata, design).linear_predictor(slopes)

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        has_room = self._frame.size - max(map(len, folds)) > self.ncomp
        if has_room and self.spec.is_settled(by_column=True):
            return self._component_refits(folds, self._triangles(folds))
        return super()._refits(folds)

    def _known(self) -> dict[str, object]:
        return {"drawn": self._drawn}

    def _validation_lines(self) -> list[str]:
        kind = "leave-one-out" if self.validation == "LOO" else "random"
        note = f"Cross-validated using {len(self.segments)} {kind} segments."
        return [note] if self.segments else []

    def _lines(self) -> list[str]:
        return [self._title, *self._validation_lines(), "Call:", repr(self.call)]


class PrincipalFit(ComponentFit, kind="pcr"):
    method = "svdpc"
    _extract = staticmethod(principal)
    _title = (
        "Principal component regression, fitted with the singular value decomposition algorithm."
    )


class PartialFit(ComponentFit, kind="plsr"):
    method = "kernelpls"
    _extract = staticmethod(partial_least_squares)
    _title = "Partial least squares regression, fitted with the kernel algorithm."


def _draw_segments(validation: str, rows: int, count: int | None) -> np.ndarray | None:
    if validation == "CV":
        return interleaved_folds(rows, check_fold_count(10 if count is None else count, rows))
    refuse_unused('without validation="CV"', segments=count)
    return np.arange(rows) if validation == "LOO" else None


def _with_second_placed(arguments: Mapping[str, object]) -> dict[str, object]:
    placed = dict(arguments)
    if (second := placed.pop("data_or_ncomp")) is not None:
        name = "ncomp" if isinstance(second, Real) else "data"
        if placed[name] is not None:
            raise RpylmError(f"{name} is given twice. Name both ncomp= and data=.")
        placed[name] = second
    return placed


@refuses_unknown_names
def pcr(
    formula: str | Formula,
    data_or_ncomp: Data | int | None = None,
    ncomp: int | None = None,
    *,
    data: Data | None = None,
    scale: bool = False,
    validation: str = "none",
    subset: PerRow | None = None,
    segments: int | None = None,
    env: Env | None = None,
) -> ComponentFit:
    """Regress on the first 1 to `ncomp` principal components of the predictors.

    `data_or_ncomp`, the second argument, is `ncomp` if it is a number, as in R, or else `data`.
    `scale=True` standardises the predictors. `validation` is "none", "LOO" to leave out one row at
    a time, or "CV" on some random `segments`, by default 10. `formula`, `data`, `subset` and `env`
    are as for `lm`.

    >>> explvar(pcr("mpg ~ .", data("mtcars"), ncomp=2, scale=True)).round(1).tolist()
    [57.6, 26.5]
    """
    return PrincipalFit._from_call(pcr, _with_second_placed(locals()))


@refuses_unknown_names
def plsr(
    formula: str | Formula,
    data_or_ncomp: Data | int | None = None,
    ncomp: int | None = None,
    *,
    data: Data | None = None,
    scale: bool = False,
    validation: str = "none",
    subset: PerRow | None = None,
    segments: int | None = None,
    env: Env | None = None,
) -> ComponentFit:
    """Regress on partial least squares components. The arguments are those of `pcr`.

    >>> fit = plsr("mpg ~ .", data("mtcars"), ncomp=2, validation="LOO")
    >>> RMSEP(fit).loc["CV"].round(2).tolist()
    [6.12, 3.21, 3.28]
    """
    return PartialFit._from_call(plsr, _with_second_placed(locals()))


def _components_of(fit: ComponentFit, function: str) -> tuple[Components, list[str]]:
    components = require(ComponentFit, fit, function, "a fit from pcr() or plsr()")._components
    return components, [f"Comp {size}" for size in range(1, fit.ncomp + 1)]


def explvar(fit: ComponentFit) -> pd.Series:
    """The percentage of the predictors' variance that each component of the `fit` explains.

    >>> print(round(explvar(pcr("mpg ~ .", data("mtcars"))).sum()))
    100
    """
    components, names = _components_of(fit, "explvar")
    return labelled(100 * components.explained, name_index(names))


def scores(fit: ComponentFit) -> pd.DataFrame:
    """Each row's value on each component of a `pcr` or `plsr` `fit`.

    >>> scores(pcr("mpg ~ .", data("mtcars"), ncomp=2)).shape
    (32, 2)
    """
    components, names = _components_of(fit, "scores")
    standardised = (fit._rows.matrix()[1:].T - components.means) / components.spreads
    return labelled(standardised @ components.projections.T, fit._frame.index, names)


def loadings(fit: ComponentFit) -> pd.DataFrame:
    """How much each predictor holds of each component of a `pcr` or `plsr` `fit`.

    >>> loadings(pcr("mpg ~ .", data("mtcars"), ncomp=2))["Comp 1"].abs().idxmax()
    'disp'
    """
    components, names = _components_of(fit, "loadings")
    return labelled(components.loadings.T.copy(), name_index(fit._design.names[1:]), names)
