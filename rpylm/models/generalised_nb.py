"""`glm_nb`: negative binomial regression, with theta estimated.

Fit the coefficients for a given theta, then theta for the given means, and repeat. The two are
orthogonal, so a few rounds suffice (Venables and Ripley, Modern Applied Statistics with S, 7.4).
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from rpylm.arguments import choose, refuse_unused, refuses_unknown_names
from rpylm.core.estimates import Parm
from rpylm.core.model import Model, require
from rpylm.core.refits import Folds, Refit
from rpylm.errors import RpylmError, warn
from rpylm.formula.data import Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Env
from rpylm.linalg.rows import Rows
from rpylm.models.families import Family, is_whole
from rpylm.models.generalised import GeneralisedFit, with_control
from rpylm.models.generalised_regression import GeneralisedRegression, Start
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.negative_binomial import ThetaLikelihood, negative_binomial
from rpylm.models.profile import profile_intervals
from rpylm.models.reweighting import Iterated, Predictor
from rpylm.models.summaries import GeneralisedSummary
from rpylm.printing.numbers import format_number
from rpylm.printing.table import Table


class _Estimated(negative_binomial):
    """Once theta is estimated, no dispersion is left to estimate."""

    fixed_dispersion = True
    varfun = "mu + mu^2/theta"  # fits compare whatever their estimates


class NegativeBinomialRegression(GeneralisedRegression):
    """Its family holds theta, so `drop1`, `confint` and the like keep that fixed, as R's do."""

    family: negative_binomial
    has_fitted_family = True

    def _maximise(self, rows: Rows) -> tuple[Iterated, Predictor]:
        own, weighted_rows = self.likelihood.weighted, rows.on_rows(self.likelihood.used)
        if not own.response.values.any():
            raise RpylmError(f"{self.frame.formula.response} is always 0, so there is no theta.")
        of_theta, theta = ThetaLikelihood(own.response), self.family.theta
        # The first theta is a guess, so the first fit can be rough.
        result = replace(own, epsilon=max(own.epsilon, 1e-3)).maximise(weighted_rows, self.start)
        has_settled, rounds = False, 0
        while not has_settled and rounds < own.maxit:
            before, rounds = theta, rounds + 1
            theta, self.theta_error = of_theta.maximum(result.means, theta)
            own = replace(own, family=_Estimated(theta, self.family.link.name))
            result = own.maximise(weighted_rows, result.solution.slopes)
            slack = own.epsilon * max(theta, self.theta_error)
            is_still = theta == before or abs(theta - before) < slack
            has_settled = is_still and result.iterations == 1
        if not has_settled:
            warn(f"theta had not settled after {rounds} rounds. Raise maxit=, or give init_theta=.")
        self.has_settled, self.family = has_settled, _Estimated(theta, self.family.link.name)
        self.likelihood = replace(self.likelihood, family=self.family)
        slopes = result.solution.slopes
        return self.likelihood.on_all_rows(result, lambda: rows.times(slopes)), weighted_rows

    def on(self, frame: ModelFrame) -> Self:
        start = self.start if frame.formula.terms == self.frame.formula.terms else None
        return type(self)(frame, self.family, start, **self._control)

    @property
    def parameters(self) -> float:
        return self.rank + 1


class NegativeBinomialFit(GeneralisedFit, kind="glm_nb"):
    """A fit from `glm_nb`: a glm, with the estimate `theta` and its standard error `SE_theta`."""

    _regression: NegativeBinomialRegression

    _takes_dask = False

    def _fit(  # type: ignore[override]
        self,
        start: Start | None = None,
        epsilon: float = 1e-8,
        maxit: int = 25,
        init_theta: float = math.inf,
        link: str = "log",
    ) -> None:
        solved = NegativeBinomialRegression(
            self._frame, _Estimated(init_theta, link), start, epsilon=epsilon, maxit=maxit
        )
        self._keep(solved)
        self.converged = self.converged and solved.has_settled
        self.theta, self.SE_theta = solved.family.theta, solved.theta_error
        found = {"init.theta": format_number(self.theta, 10), "link": self._link.name}
        self.call = replace(self.call, arguments={**self.call.arguments, **found})
        response = self.spec.formula.response
        if not is_whole(solved.likelihood.weighted.response.values, 1e-7):
            warn(f"{response} is not all whole counts, so its likelihood and AIC are doubtful.")
        if self.theta == math.inf:
            warn(
                f"{response} shows no extra dispersion: it varies no more than Poisson counts do. "
                "So theta is infinite, and this is the Poisson fit. Use glm(..., family=poisson)."
            )

    @property
    def family(self) -> Family:
        """The negative binomial at the estimated theta."""
        return negative_binomial(self.theta, self._link.name)

    @property
    def twologlik(self) -> float:
        """Twice the log-likelihood."""
        return 2 * self._regression.log_likelihood()

    def summary(
        self, dispersion: float | None = None, correlation: bool = False
    ) -> NegativeBinomialSummary:
        """A glm's summary, followed by `theta`, `SE_theta` and `twologlik`.

        >>> round(glm_nb("breaks ~ wool + tension", data("warpbreaks")).summary().SE_theta, 2)
        2.56
        """
        return NegativeBinomialSummary(self, correlation, dispersion)

    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Profile-likelihood intervals, with theta held at its estimate.

        >>> glm_nb("breaks ~ wool + tension", data("warpbreaks")).confint("woolB").round(3)
               2.5 %  97.5 %
        woolB -0.385   0.013
        """
        solved = copy.copy(self._regression)  # R spaces this profile's points by a quantile of t
        solved.estimates = replace(solved.estimates, df=self.df_residual or math.inf)
        return profile_intervals(solved, parm, level)

    def anova(
        self,
        *others: LinearPredictor,
        test: str | bool | None = None,
        scale: float = 0,
        dispersion: float = 0,
    ) -> Table:
        """Test the terms in order at this fit's theta, or compare fits that each have their own.

        >>> small = glm_nb("breaks ~ wool", data("warpbreaks"))
        >>> print(round(small.anova(small.update(". ~ . + tension"))["LR stat."][2], 2))
        15.21
        """
        from rpylm.inference.likelihood_ratios import ratio_table

        known = {"scale": scale or None, "dispersion": dispersion or None}
        refuse_unused("with glm_nb(), whose theta gives the variance", **known)
        if not others:
            warn("These tests keep theta fixed. To estimate it for each model, compare fits.")
            return super().anova(test=test)
        choose("test", "Chisq" if test is None else test, ("Chisq", "LRT"))
        source = "every fit to be from glm_nb() if one is (AIC() compares others)"
        fits = [require(NegativeBinomialFit, fit, "anova", source) for fit in (self, *others)]
        fits.sort(key=lambda fit: fit.rank)
        GeneralisedFit.anova(*fits, test=False)  # checks that they share rows, and are nested
        theta, df, twice = np.array([(fit.theta, fit.df_residual, fit.twologlik) for fit in fits]).T
        figures = {"theta": theta, "Resid. df": df, "2 x log-lik.": twice}
        title = "Likelihood ratio tests of Negative Binomial Models"
        return ratio_table(fits, title, figures, -twice, df_heading="df")

    def _refits(self, folds: Folds) -> Iterator[Refit]:
        return Model._refits(self, folds)  # each fold estimates its own theta


class NegativeBinomialSummary(GeneralisedSummary):
    """R's summary of a `glm_nb`."""

    def __init__(
        self, model: NegativeBinomialFit, correlation: bool = False, dispersion: float | None = None
    ) -> None:
        super().__init__(model, correlation, dispersion)
        self.theta, self.SE_theta, self.twologlik = model.theta, model.SE_theta, model.twologlik

    def _lines(self) -> list[str]:
        theta, error = "Inf", "NA"
        if math.isfinite(self.SE_theta):  # three digits of the error, and as many decimals of theta
            decimals = max(0, 2 - math.floor(math.log10(self.SE_theta)))
            theta, error = (f"{value:.{decimals}f}" for value in (self.theta, self.SE_theta))
        return [
            *super()._lines(),
            "",
            f"              Theta:  {theta} ",
            f"          Std. Err.:  {error} ",
            "",
            f" 2 x log-likelihood:  {self.twologlik:.3f} ",
        ]


@refuses_unknown_names
def glm_nb(
    formula: str | Formula,
    data: Data | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    start: Start | None = None,
    *,
    offset: PerRow | None = None,
    contrasts: Mapping[str, object] | None = None,
    init_theta: float | None = None,
    link: str = "log",
    epsilon: float | None = None,
    maxit: int | None = None,
    control: Mapping[str, float] | None = None,
    env: Env | None = None,
) -> NegativeBinomialFit:
    """Fit counts whose variance is mu + mu^2 / theta, and estimate theta, as MASS's `glm.nb` does.

    `link` is "log", "sqrt" or "identity". The search starts from `init_theta`, or else from a
    Poisson fit. `maxit` also limits the rounds that estimate theta. The other arguments are as for
    `glm` and `lm`. Counts with no extra dispersion give a warning and an infinite theta.

    >>> round(glm_nb("breaks ~ wool + tension", data("warpbreaks")).theta, 3)
    9.944
    """
    arguments = dict(locals())
    del arguments["control"]
    arguments |= with_control({} if control is None else control, epsilon=epsilon, maxit=maxit)
    refuse_unused("in glm_nb(). Leave it out", trace=arguments.pop("trace", None) or None)
    return NegativeBinomialFit._from_call(glm_nb, arguments)
