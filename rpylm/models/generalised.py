"""`glm`: generalised linear models."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from rpylm.arguments import refuses_unknown_names
from rpylm.core.estimates import Parm
from rpylm.core.lazy import on_own_rows
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow, is_table
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.models.families import FamilyLike, as_family, gaussian
from rpylm.models.fit import RegressionFit
from rpylm.models.generalised_regression import GeneralisedRegression, Start
from rpylm.models.partitioned_glm import PartitionedGeneralised
from rpylm.models.profile import profile_intervals
from rpylm.models.summaries import GeneralisedSummary
from rpylm.printing.numbers import format_number, format_signif


class GeneralisedFit(RegressionFit, kind="glm"):
    """A fit from `glm`. `iter`, `converged` and `boundary` tell how its iterations went."""

    _regression: GeneralisedRegression
    _default_residuals = "deviance"
    _has_errors = False
    _takes_dask = True

    def _fit(
        self,
        family: FamilyLike = gaussian,
        start: Start | None = None,
        epsilon: float = 1e-8,
        maxit: int = 25,
        *,
        outcome: dict[str, Any] | None = None,
    ) -> None:
        self._options["family"] = family = copy.copy(as_family(family))
        frame, control = self._frame, {"epsilon": epsilon, "maxit": maxit}
        solved: GeneralisedRegression
        if isinstance(frame, PartitionedFrame):
            solved = PartitionedGeneralised(frame, family, start, outcome, **control)
        else:
            solved = GeneralisedRegression(frame, family, start, **control)
        self._keep(solved)
        self.boundary = solved.iterated.at_boundary

    def _keep(self, solved: GeneralisedRegression) -> None:
        self._regression = solved
        self._link, self._mean_name = solved.family.link, solved.family._mean_name
        self.iter, self.converged = solved.iterated.iterations, solved.iterated.converged

    def _known(self) -> dict[str, object]:
        outcome = self._regression.stored()
        return super()._known() | ({"outcome": outcome} if outcome else {})

    def _df_of_means(self) -> float:
        return self.df_residual if self.family.name in ("gaussian", "Gamma") else math.inf

    def _options_for(self, frame: ModelFrame) -> Mapping[str, Any]:
        is_same = frame.formula.terms == self._frame.formula.terms
        return self._options if is_same else self._options | {"start": None}

    @property
    def y(self) -> pd.Series:
        """The response as numbers; for the binomial, proportions."""
        return self._per_row(self._observed())

    @property
    @on_own_rows
    def linear_predictors(self) -> pd.Series:
        """The fitted values on the scale of the link."""
        return self._per_row(self._link_values)

    @property
    def prior_weights(self) -> pd.Series:
        """The weights given, times any binomial totals."""
        weights = self._weights()
        assert weights is not None  # a glm has them, if only ones
        return self._per_row(weights)

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and offset."""
        return self._regression.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of that model."""
        return self._regression.df_null

    @property
    def aic(self) -> float:
        """Akaike's criterion; NaN for a quasi family."""
        return self._regression.aic

    def summary(
        self, dispersion: float | None = None, correlation: bool = False
    ) -> GeneralisedSummary:
        """R's summary: the table of `coefficients`, the `dispersion`, the deviances and more.

        A `dispersion` is taken as known. `correlation=True` prints that of the coefficients too.

        >>> glm("am ~ wt", binomial, data("mtcars")).summary().coefficients.columns.tolist()
        ['Estimate', 'Std. Error', 'z value', 'Pr(>|z|)']
        """
        return GeneralisedSummary(self, correlation, dispersion)

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Profile-likelihood intervals for all the coefficients, or those in `parm`.

        >>> glm("am ~ wt", binomial, data("mtcars")).confint("wt").round(2)
            2.5 %  97.5 %
        wt   -7.7   -1.83
        """
        return profile_intervals(self._regression, parm, level)

    def _statistics(self) -> dict[str, object]:
        null_model = {"null.deviance": self.null_deviance, "df.null": self.df_null}
        return null_model | super()._statistics()

    def _lines(self) -> list[str]:
        aic = "NA" if math.isnan(self.aic) else format_signif(self.aic, 4)
        return [
            "",
            f"Call:  {self.call}",
            "",
            *self._coefficient_lines(),
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *self._frame.omitted_lines(),
            f"Null Deviance:\t    {format_signif(self.null_deviance, 4)} ",
            f"Residual Deviance: {format_signif(self.deviance, 4)} \tAIC: {aic}",
        ]


def by_position(
    function: str, unnamed: tuple[object, ...], named: dict[str, object]
) -> dict[str, object]:
    """As in R, unnamed arguments fill the places that named ones leave. The data may come first."""
    free = [name for name, value in named.items() if value is None]
    if len(unnamed) > len(free):
        raise RpylmError(
            f"{function}() takes only {', '.join(named)} by position. Name the others."
        )
    if unnamed and is_table(unnamed[0]):
        if "data" not in free:
            raise RpylmError(f"{function}() was given two data sets. Give one, and name the rest.")
        free.remove("data")
        free.insert(0, "data")
    return named | dict(zip(free, unnamed))


def with_control(control: object, **named: object) -> dict[str, object]:
    if not isinstance(control, Mapping) or set(control) - {*named, "trace"}:
        raise RpylmError(f"control is a dict of epsilon, maxit or trace; got {control!r}.")
    if twice := [name for name in control if named.get(name) is not None]:
        raise RpylmError(f"{twice[0]} is given both by itself and in control. Give it once.")
    return named | dict(control)


@refuses_unknown_names
def glm(
    formula: str | Formula,
    *unnamed: object,
    family: FamilyLike | None = None,
    data: Data | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str | None = None,
    start: Start | None = None,
    offset: PerRow | None = None,
    contrasts: Mapping[str, object] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    control: Mapping[str, float] | None = None,
    env: Env | None = None,
) -> GeneralisedFit:
    """Fit a generalised linear model. The family is gaussian unless given.

    Unnamed arguments are in R's order: family, data, weights, subset, na_action, start. The data
    may also come before the family.

    Iteration starts from the coefficients `start`, if given. It stops when the deviance changes by
    less than `epsilon` (1e-8) of itself, or after `maxit` (25) steps. `control` may hold either,
    and `trace=True` to print each step's deviance. The other arguments are as for `lm`.

    >>> fit = glm("default ~ balance", family=binomial, data=data("Default"))
    >>> fit.coefficients.round(4).tolist()
    [-10.6513, 0.0055]
    """
    named = {"family": family, "data": data, "weights": weights, "subset": subset}
    arguments = by_position("glm", unnamed, named | {"na_action": na_action, "start": start})
    arguments |= {"offset": offset, "contrasts": contrasts}
    arguments |= with_control({} if control is None else control, epsilon=epsilon, maxit=maxit)
    trace = arguments.pop("trace", False)
    if arguments["family"] is not None:
        as_family(arguments["family"])  # a misplaced argument is best reported as this
    fit = GeneralisedFit._from_call(glm, {"formula": formula, **arguments, "env": env})
    if trace:
        for count, deviance in enumerate(fit._regression.iterated.deviances, 1):
            print(f"Deviance = {format_number(deviance)} Iterations - {count}")
    return fit
