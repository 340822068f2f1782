"""`lda` and `qda`: discriminant analysis, with the arguments, fields and printouts of MASS."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import numpy as np
import numpy.typing as npt
import pandas as pd

from rpylm.arguments import choose, one_of, refuses_unknown_names, switch, whole_number
from rpylm.core.refits import Folds, Refit, check_levels_survive, other_rows
from rpylm.errors import RpylmError, examples, quietly, warn
from rpylm.formula.columns import labelled, name_index
from rpylm.formula.data import Columns, Data, PerRow
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.spec import Points
from rpylm.formula.values import level_label
from rpylm.linalg.rows import Chosen, Rows
from rpylm.linalg.triangle import all_but_each
from rpylm.models.classifier import Classifier, likeliest
from rpylm.models.normal_classes import (
    LinearRule,
    QuadraticRule,
    Rule,
    Settings,
    as_shares,
    class_triangle,
    posterior,
)
from rpylm.printing.layout import vector_lines, wrap_code
from rpylm.printing.numbers import format_numbers, round_all
from rpylm.printing.result import Result
from rpylm.printing.table import table_lines

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where

Prior = npt.ArrayLike | Mapping[Any, float] | None
Predictors = str | Formula | Data | npt.ArrayLike


@dataclass(repr=False)
class Classified(Result):
    """Each row's likeliest `["class"]`, and the `posterior` probability of every class."""

    class_: pd.Series
    posterior: pd.DataFrame

    def __getitem__(self, name: str) -> Any:
        return self.class_ if name == "class" else super().__getitem__(name)

    def _lines(self) -> list[str]:
        return [f"${name.rstrip('_')}\n{value}\n" for name, value in vars(self).items()]


@dataclass(repr=False)
class Projected(Classified):
    """`x` has each row's scores on the discriminants."""

    x: pd.DataFrame


class DiscriminantFit(Classifier):
    """What `lda` and `qda` share. A subclass says which rule the classes' triangles give."""

    _rule: Rule

    def _fit_rule(self, rule_from: Callable[..., Rule], prior: Prior, method: str) -> None:
        frame = self._frame
        if frame.weights is not None or frame.offset is not None:
            raise RpylmError(
                f"{self.call.function}() takes no weights or offset. To weight classes, use prior=."
            )
        self._read_classes()
        self._design = self.spec.predictor_design()
        is_mle = choose("method", method, ("moment", "mle")) == "mle"
        self._given_prior = None if prior is None else self._named_prior(prior)
        settings = Settings(self._design.predictor_names, self._given_prior, is_mle)
        self._rule_from = partial(rule_from, settings=settings)
        rows, codes = frame.rows(self._design), self._response.codes
        rows.check()
        triangles = {
            level: class_triangle(rows, np.flatnonzero(codes == number))
            for number, level in enumerate(self.lev)
        }
        self._rule = self._rule_from(triangles)

    def _named_prior(self, prior: Any) -> dict[str, float]:
        """By class. It may cover classes that have no rows."""
        names: Sequence[str] = self.lev
        if isinstance(prior, pd.Series) and isinstance(prior.index, pd.RangeIndex):
            prior = prior.to_numpy()
        if isinstance(prior, Mapping | pd.Series):
            names, prior = list(map(level_label, prior.keys())), [v for _, v in prior.items()]
        elif np.size(prior) == len(self._all_classes.levels):
            names = self._all_classes.levels
        values = np.asarray(prior)
        if values.shape != (len(names),) or not set(self.lev) <= set(names):
            raise RpylmError(
                f"prior needs a probability for each of the classes {examples(self.lev, 12)}: "
                "in that order, or in a dict."
            )
        if values.dtype.kind not in "fiu" or values.min() < 0 or round(values.sum(), 5) != 1:
            raise RpylmError(f"prior must be probabilities that sum to 1; got {values.tolist()}.")
        return dict(zip(names, values.tolist()))

    def _prior_to_predict(self, prior: Prior) -> np.ndarray:
        return self._rule.prior if prior is None else as_shares(self._named_prior(prior), self.lev)

    def _options_for(self, frame: ModelFrame) -> Mapping[str, Any]:
        return {**self._options, "prior": self._given_prior}  # other rows may lack a class

    @property
    def prior(self) -> pd.Series:
        """Each class's probability before the predictors are seen."""
        return labelled(self._rule.prior.copy(), name_index(self.lev))

    @property
    def counts(self) -> pd.Series:
        """The number of rows in each class."""
        return labelled(self._rule.counts.copy(), name_index(self.lev))

    @property
    def means(self) -> pd.DataFrame:
        """A row for each class."""
        return labelled(self._rule.means.copy(), name_index(self.lev), self._design.predictor_names)

    @property
    def N(self) -> int:
        """The number of rows used."""
        return self._frame.size

    def _points(
        self,
        newdata: Data | Columns | np.ndarray | None,
        design: Design | None = None,
        with_offset: bool = True,
    ) -> Points:
        return super()._points(newdata, design or self._design, with_offset)

    def _probabilities(self, points: Points) -> np.ndarray:
        return posterior(self._rule.distances(points.rows), self._rule.prior)

    def _classified(self, points: Points, probabilities: np.ndarray) -> Classified:
        classes = self._class_series(points, probabilities)
        return Classified(classes, points.label(probabilities.T, self.lev))

    def _each_left_out(self) -> Classified:
        points, rule = self._points(None), self._rule
        probabilities = posterior(rule.left_out(points.rows, self._response.codes), rule.prior)
        if (is_needed := np.isnan(probabilities[0])).any():
            warn(
                f"Without the row {examples(self._frame.index[is_needed])}, a class is empty or a "
                "covariance is singular. Such rows get no class."
            )
        return self._classified(points, probabilities)

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        """Each class's triangle without a fold is the sum of its triangles in the others."""
        if not self.spec.is_settled(by_column=True):
            yield from super()._refits(folds)
            return
        check_levels_survive(self._frame, folds)
        rows, codes = self._frame.rows(self._design).held(), self._response.codes
        parts = [*folds, other_rows(rows.size, np.concatenate(folds))]
        training = [
            all_but_each([class_triangle(rows, part[codes[part] == number]) for part in parts])
            for number in range(len(self.lev))
        ]
        for number, triangles in zip(range(1, len(parts)), zip(*training)):
            present = {level: each for level, each in zip(self.lev, triangles) if each.rows}
            try:
                self._check_enough(list(present))
                with quietly():
                    rule = self._rule_from(present)
            except RpylmError as error:
                raise RpylmError(f"Without fold {number}: {error}") from error
            yield Refit(partial(_likeliest_values, rule, self._values(list(present)), rows))

    def _lines(self) -> list[str]:
        (_, first), *others = self.call.arguments.items()  # R leaves the first unnamed
        arguments = [first, *(f"{'grouping' if k == 'y' else k} = {v}" for k, v in others)]
        return [
            "Call:",
            wrap_code(f"{self.call.function}({', '.join(arguments)})"),
            "",
            "Prior probabilities of groups:",
            *vector_lines(self.lev, format_numbers(self._rule.prior.tolist())),
            "",
            "Group means:",
            *table_lines(self.means),
        ]


def _likeliest_values(rule: Rule, values: np.ndarray, rows: Rows, chosen: Chosen) -> np.ndarray:
    probabilities = posterior(rule.distances(rows.on_rows(chosen)), rule.prior)
    return values[likeliest(probabilities)][None]


class LinearDiscriminants(DiscriminantFit, kind="lda"):
    """A fit from `lda`."""

    _rule: LinearRule

    def _fit(self, prior: Prior = None, tol: float = 1e-4, method: str = "moment") -> None:
        if not (isinstance(tol, float) and 0 < tol < 1):
            raise RpylmError(f"tol must lie between 0 and 1, such as 1e-4; got {tol!r}.")
        self._fit_rule(partial(LinearRule, tol=tol), prior, method)
        self._axes = [f"LD{number + 1}" for number in range(len(self._rule.svd))]

    @property
    def scaling(self) -> pd.DataFrame:
        """The coefficients of the discriminants, each of which has variance 1 within classes."""
        names = name_index(self._design.predictor_names)
        return labelled(self._rule.scaling.copy(), names, self._axes)

    @property
    def svd(self) -> np.ndarray:
        """On each discriminant, the standard deviation between classes over that within them."""
        return self._rule.svd.copy()

    def _coef(self) -> pd.DataFrame:
        return self.scaling

    @refuses_unknown_names
    def predict(
        self,
        newdata: Data | np.ndarray | None = None,
        prior: Prior = None,
        dimen: int | None = None,
    ) -> Projected:
        """Each row's `["class"]`, its `posterior` probabilities and its scores `x`.

        `prior` replaces the fit's own, and `dimen` uses only the first few discriminants.

        >>> lda("Species ~ .", data("iris")).predict(dimen=1).x.shape
        (150, 1)
        """
        points, rule, shares = self._points(newdata), self._rule, self._prior_to_predict(prior)
        dimen = None if dimen is None else whole_number("dimen", dimen)
        scores = rule.scores(points.rows, shares, dimen)
        probabilities = posterior(rule.distances_of(scores, shares), shares)
        result = self._classified(points, probabilities)
        x = points.label(scores.T, self._axes[:dimen])
        return Projected(result.class_, result.posterior, x)

    def plot(self, dimen: int | None = None, *, ax: Where = None) -> Drawn:
        """The rows on the first `dimen` discriminants: histograms for one, else scatter plots.

        >>> lda("Species ~ .", data("iris")).plot().get_ylabel()
        'LD2'
        """
        from rpylm.plots.discriminants import draw_scores

        dimen = None if dimen is None else whole_number("dimen", dimen)
        scores = self._rule.scores(self._points(None).rows, self._rule.prior, dimen)
        return draw_scores(dict(zip(self._axes, scores)), self._response, ax)

    def _lines(self) -> list[str]:
        rule = self._rule
        lines = [*super()._lines(), "", "Coefficients of linear discriminants:"]
        lines += table_lines(self.scaling)
        if len(self._axes) > 1:
            shares = round_all((rule.svd**2 / (rule.svd**2).sum()).tolist(), 4)
            lines += ["", "Proportion of trace:", *vector_lines(self._axes, format_numbers(shares))]
        return lines


class QuadraticDiscriminants(DiscriminantFit, kind="qda"):
    """A fit from `qda`."""

    _rule: QuadraticRule

    def _fit(self, prior: Prior = None, method: str = "moment") -> None:
        self._fit_rule(QuadraticRule, prior, method)

    @property
    def scaling(self) -> dict[str, pd.DataFrame]:
        """For each class, the triangle that takes its covariance to the identity."""
        names = name_index(self._design.predictor_names)
        numbers = [str(number + 1) for number in range(len(names))]
        return {k: labelled(v.copy(), names, numbers) for k, v in zip(self.lev, self._rule.scaling)}

    @property
    def ldet(self) -> np.ndarray:
        """The log determinant of each class's covariance."""
        return self._rule.ldet.copy()

    @refuses_unknown_names
    def predict(self, newdata: Data | np.ndarray | None = None, prior: Prior = None) -> Classified:
        """Each row's `["class"]` and `posterior` probabilities. `prior` replaces the fit's own.

        >>> qda("Species ~ .", data("iris")).predict()["class"][70]
        'virginica'
        """
        points, shares = self._points(newdata), self._prior_to_predict(prior)
        probabilities = posterior(self._rule.distances(points.rows), shares)
        return self._classified(points, probabilities)


def _fit_or_left_out(
    kind: type[DiscriminantFit], function: Callable[..., object], arguments: Mapping[str, Any]
) -> DiscriminantFit | Classified:
    given = {"y" if name == "grouping" else name: value for name, value in arguments.items()}
    given["x"] = one_of(x=given["x"], formula=given.pop("formula"))
    if given["x"] is None:
        raise RpylmError(f"{function.__name__}() needs a formula and data, or x and grouping.")
    is_left_out = switch("CV", given.pop("CV"))
    fit = kind._from_call(function, given)
    return fit._each_left_out() if is_left_out else fit


class _Named(TypedDict, total=False):
    x: Predictors
    grouping: npt.ArrayLike | Data
    prior: Prior
    method: str
    formula: str | Formula
    data: Data | None
    subset: PerRow | None
    na_action: str
    contrasts: Mapping[str, object] | None
    env: Env | None


@overload
def lda(*a: Any, tol: float = ..., CV: Literal[True], **k: Unpack[_Named]) -> Classified: ...
@overload
def lda(*a: Any, tol: float = ..., CV: bool = ..., **k: Unpack[_Named]) -> LinearDiscriminants: ...
@refuses_unknown_names  # type: ignore[misc]
def lda(
    x: Predictors | None = None,
    grouping: npt.ArrayLike | Data | None = None,
    prior: Prior = None,
    tol: float = 1e-4,
    method: str = "moment",
    CV: bool = False,
    *,
    formula: str | Formula | None = None,
    data: Data | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    env: Env | None = None,
) -> object:
    """Linear discriminant analysis: classes are normal, with one covariance.

    Give a formula and its data, or a matrix `x` and each row's class in `grouping`. `prior` has a
    probability for each class, in order or in a dict; by default, their shares of the rows.
    Combinations of standardised variables whose spread is under `tol` are dropped. `method` is
    "moment" or "mle". `CV=True` gives no fit, but each row's `["class"]` and `posterior` from the
    other rows, under the prior of them all. The other arguments are as for `lm`.

    >>> lda("Species ~ .", data("iris")).svd.round(2).tolist()
    [48.64, 4.58]
    """
    return _fit_or_left_out(LinearDiscriminants, lda, locals())


@overload
def qda(*a: Any, CV: Literal[True], **k: Unpack[_Named]) -> Classified: ...
@overload
def qda(*a: Any, CV: bool = ..., **k: Unpack[_Named]) -> QuadraticDiscriminants: ...
@refuses_unknown_names  # type: ignore[misc]
def qda(
    x: Predictors | None = None,
    grouping: npt.ArrayLike | Data | None = None,
    prior: Prior = None,
    method: str = "moment",
    CV: bool = False,
    *,
    formula: str | Formula | None = None,
    data: Data | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    env: Env | None = None,
) -> object:
    """Quadratic discriminant analysis: classes are normal, each with its own covariance.

    The arguments are as for `lda` and `lm`.

    >>> iris = data("iris")
    >>> int((qda("Species ~ .", iris, CV=True)["class"] != iris["Species"]).sum())
    4
    """
    return _fit_or_left_out(QuadraticDiscriminants, qda, locals())
