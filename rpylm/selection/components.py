"""Regression on principal components (`pcr`) and on partial least squares components (`plsr`)."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, warn
from rpylm.formula.columns import name_index
from rpylm.formula.design import INTERCEPT
from rpylm.formula.frame import ModelFrame, labelled
from rpylm.formula.terms import Formula
from rpylm.linalg.factor import fill_from, weighted_factor
from rpylm.models.call import Call
from rpylm.models.families import numeric_response
from rpylm.models.generics import coef, fitted, predict, residuals
from rpylm.models.linear import frame_and_call
from rpylm.printing.progress import progress
from rpylm.printing.result import Result, verb
from rpylm.resampling.arguments import refuse_unused, switch, whole_number
from rpylm.resampling.folds import check_fold_count, fold_factors
from rpylm.resampling.sampling import without_replacement
from rpylm.selection.latent import Components, partial_least_squares, principal, regress_on
from rpylm.selection.predictors import Predictors, by_model

_METHODS = {
    "pcr": (
        principal,
        "svdpc",
        "Principal component regression, fitted with the singular value decomposition algorithm.",
    ),
    "plsr": (
        partial_least_squares,
        "kernelpls",
        "Partial least squares regression, fitted with the kernel algorithm.",
    ),
}
_FEW_CELLS = 50_000


def size_labels(count: int) -> list[str]:
    return [INTERCEPT, *(f"{size} comps" for size in range(1, count + 1))]


class ComponentFit(Result):
    def __init__(
        self, frame: ModelFrame, call: Call, ncomp: Any, scale: Any, validation: Any, segments: Any
    ) -> None:
        self.frame = frame
        self.call = call
        (self._extract, self.method, self._title) = _METHODS[call.function]
        self.predictors, columns = Predictors.of_formula(frame)
        rows, self._scale = frame.size, switch("scale", scale)
        self.matrix = np.vstack(
            [np.ones(rows), columns, numeric_response(frame.response, frame.formula.response)]
        )
        if not np.ptp(self.matrix[-1]):
            raise RpylmError("The response is constant, so there is nothing to explain.")
        self.validation = choose("validation", validation or "none", ("none", "CV", "LOO"))
        self.segments = _segments(self.validation, rows, segments)
        most = min(rows - 1, len(columns))
        wanted = most if ncomp is None else whole_number("ncomp", ncomp)
        if not 1 <= wanted <= most:
            raise RpylmError(
                f"ncomp must be from 1 to {most}, "
                "the fewer of the predictors and the rows less one."
            )
        self.ncomp = min(wanted, rows - 1 - max(map(len, self.segments), default=0))
        if self.ncomp < 1:
            raise RpylmError("There are too few rows to cross-validate.")
        if ncomp is not None and self.ncomp < ncomp:
            warn(f"ncomp is reduced to {self.ncomp}, the most that the training rows allow.")
        self._reducible = rows > 2 * len(self.matrix)
        self._compact = self.matrix
        if self._reducible:
            self._compact = weighted_factor(fill_from(self.matrix), rows, len(self.matrix), True).T
        # From the rows themselves, principal components get the signs that they have in R.
        self.components = self._regress(
            self.matrix if self.matrix.size < _FEW_CELLS else self._compact, rows
        )
        self.errors = {"train": self.components.squared_errors(self._compact) / rows}
        if self.segments:
            self._cross_validate()

    summary = verb("summary")
    predict = verb("predict")
    plot = verb("plot")

    def _regress(self, matrix: np.ndarray, rows: int) -> Components:
        return regress_on(self._extract, matrix, rows, self.ncomp, self._scale)

    def _cross_validate(self) -> None:
        matrix, rows = self.matrix, self.frame.size
        if reduced := self._reducible and len(self.segments) * len(matrix) < rows:
            tests, training = fold_factors(
                fill_from(matrix), matrix.shape, self.segments, True, None
            )
        held_out, overall = np.zeros((2, self.ncomp + 1))
        for fold, test in enumerate(progress("Cross-validating", self.segments)):
            model = self._regress(
                training[fold].T if reduced else np.delete(matrix, test, axis=1), rows - len(test)
            )
            held_out += model.squared_errors(tests[fold].T if reduced else matrix[:, test]) / rows
            overall += model.squared_errors(self._compact) * len(test) / rows**2
        adjusted = held_out + self.errors["train"] - overall
        # With no components, pls leaves one out whatever the segments.
        held_out[0] = adjusted[0] = self.errors["train"][0] * (rows / (rows - 1)) ** 2
        self.errors |= {"CV": held_out, "adjCV": adjusted}

    def sizes(self, ncomp: Any) -> Any:
        sizes = np.arange(1, self.ncomp + 1) if ncomp is None else np.atleast_1d(ncomp)
        if not len(sizes) or not np.isin(sizes, np.arange(self.ncomp + 1)).all():
            raise RpylmError(
                f"ncomp must be from 1 to {self.ncomp}, the number fitted; got {ncomp}."
            )
        return sizes.astype(int)

    def validation_note(self) -> str:
        kind = "leave-one-out" if self.validation == "LOO" else "random"
        return f"Cross-validated using {len(self.segments)} {kind} segments."

    def lines(self) -> list[str]:
        return [
            self._title,
            *[self.validation_note()] * bool(self.segments),
            "Call:",
            repr(self.call),
        ]


def _segments(validation: str, rows: int, count: Any) -> list[np.ndarray]:
    if validation != "CV":
        refuse_unused('without validation="CV"', segments=count)
        return list(np.arange(rows)[:, None]) if validation == "LOO" else []
    count = check_fold_count(10 if count is None else whole_number("segments", count, 2), rows)
    shuffled = without_replacement(rows, rows)
    return [np.sort(shuffled[first::count]) for first in range(count)]


def pcr(
    formula: str | Formula,
    data_or_ncomp: Any = None,
    ncomp: int | None = None,
    *,
    data: Any = None,
    scale: bool | None = None,
    validation: str | None = None,
    subset: Any = None,
    segments: int | None = None,
) -> ComponentFit:
    """Regress on the first 1 to `ncomp` principal components of the predictors.

    The second argument is `ncomp` if it is a number, as in R, and otherwise the data.
    `scale=True` standardises the predictors. `validation` is "LOO", or "CV" on 10 `segments`.

    >>> explvar(pcr("mpg ~ .", data("mtcars"), ncomp=2, scale=True)).round(1).tolist()
    [57.6, 26.5]
    """
    options = {"ncomp": ncomp, "scale": scale, "validation": validation, "segments": segments}
    return _fit("pcr", formula, data_or_ncomp, {"data": data, "subset": subset}, options)


def plsr(
    formula: str | Formula,
    data_or_ncomp: Any = None,
    ncomp: int | None = None,
    *,
    data: Any = None,
    scale: bool | None = None,
    validation: str | None = None,
    subset: Any = None,
    segments: int | None = None,
) -> ComponentFit:
    """Regress on partial least squares components. The arguments are those of `pcr`.

    >>> fit = plsr("mpg ~ .", data("mtcars"), ncomp=2, validation="LOO")
    >>> RMSEP(fit).loc["CV"].round(2).tolist()
    [6.12, 3.21, 3.28]
    """
    options = {"ncomp": ncomp, "scale": scale, "validation": validation, "segments": segments}
    return _fit("plsr", formula, data_or_ncomp, {"data": data, "subset": subset}, options)


def _fit(
    function: str,
    formula: str | Formula,
    second: Any,
    rows: dict[str, Any],
    options: dict[str, Any],
) -> ComponentFit:
    if second is not None:
        name, group = ("ncomp", options) if isinstance(second, Real) else ("data", rows)
        if group[name] is not None:
            raise RpylmError(f"{name} is given twice. Write {function}(formula, ncomp=, data=).")
        group[name] = second
    frame, call = frame_and_call(function, formula, rows | options)
    return ComponentFit(frame, call, **options)


@coef.register
def _coef(fit: ComponentFit, ncomp: Any = None, *, intercept: bool = False) -> Any:
    """As in R, for the predictors as scaled."""
    sizes = fit.sizes(fit.ncomp if ncomp is None else ncomp)
    model = fit.components
    table = (model.coefficients * np.append(1, model.spreads))[sizes, (not intercept) :]
    return _by_size(table, name_index([INTERCEPT] * intercept + fit.predictors.names), sizes)


def _by_size(table: np.ndarray, index: pd.Index | None, sizes: np.ndarray) -> Any:
    return by_model(table, index, [f"{size} comps" for size in sizes])


@predict.register
def _predict(fit: ComponentFit, newdata: Any = None, ncomp: Any = None) -> Any:
    sizes = fit.sizes(ncomp)
    columns = fit.matrix[1:-1]
    index: pd.Index | None = fit.frame.index
    if newdata is not None:
        columns, index = fit.predictors.of(newdata)
    coefficients = fit.components.coefficients[sizes]
    return _by_size(coefficients[:, 1:] @ columns + coefficients[:, :1], index, sizes)


fitted.register(ComponentFit, lambda fit: _predict(fit))
residuals.register(ComponentFit, lambda fit: _predict(fit).rsub(fit.matrix[-1], axis=0))


def require_components(fit: Any, function: str) -> ComponentFit:
    if not isinstance(fit, ComponentFit):
        raise RpylmError(f"{function}() needs a fit from pcr() or plsr().")
    return fit


def _component_names(fit: ComponentFit) -> pd.Index:
    return name_index([f"Comp {size}" for size in range(1, fit.ncomp + 1)])


def explvar(fit: ComponentFit) -> pd.Series:
    """The percentage of the predictors' variance that each component explains.

    >>> print(round(explvar(pcr("mpg ~ .", data("mtcars"))).sum()))
    100
    """
    return labelled(
        100 * require_components(fit, "explvar").components.explained, _component_names(fit)
    )


def scores(fit: ComponentFit) -> pd.DataFrame:
    """Each row's value on each component.

    >>> scores(pcr("mpg ~ .", data("mtcars"), ncomp=2)).shape
    (32, 2)
    """
    model = require_components(fit, "scores").components
    standardised = (fit.matrix[1:-1].T - model.means) / model.spreads
    return labelled(standardised @ model.projections.T, fit.frame.index, _component_names(fit))


def loadings(fit: ComponentFit) -> pd.DataFrame:
    """How much of each component each predictor holds.

    >>> loadings(pcr("mpg ~ .", data("mtcars"), ncomp=2))["Comp 1"].abs().idxmax()
    'disp'
    """
    values = require_components(fit, "loadings").components.loadings.T.copy()
    return labelled(values, name_index(fit.predictors.names), _component_names(fit))
