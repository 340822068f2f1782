"""`gam`: generalised additive models, as the gam package or mgcv fits them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rpylm.arguments import choose, one_of, refuse_unused, refuses_unknown_names
from rpylm.errors import RpylmError
from rpylm.formula.data import Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.formula.spec import Points
from rpylm.linalg.rows import Rows
from rpylm.models.families import FamilyLike, as_family, gaussian
from rpylm.models.fit import SolvedFit
from rpylm.models.generalised import by_position
from rpylm.models.linear_predictor import LinearPredictor
from rpylm.models.prediction import Effects
from rpylm.printing.table import Table
from rpylm.smoothers.additive.backfit_summary import BackfitSummary
from rpylm.smoothers.additive.backfitting import BackfitRegression
from rpylm.smoothers.additive.penalised_summary import PenalisedSummary
from rpylm.smoothers.additive.regression import smooth_terms
from rpylm.smoothers.additive.smoothness import PenalisedRegression

if TYPE_CHECKING:
    from rpylm.plots.canvas import Drawn, Where


def _refuse_tensors(formula: Formula) -> None:
    for label in formula.variables:
        if label.startswith(("te(", "ti(", "t2(")):
            raise RpylmError(f"gam() can't fit {label}. For a surface, use lo(x, z) or loess().")


def _chooses_smoothness(frame: ModelFrame, method: str | None) -> bool:
    smooths = frame.spec.smooths
    for term in frame.formula.terms:
        inside = [smooth for smooth in smooths if any(smooth in label for label in term)]
        if inside and not (len(term) == 1 and term[0] in smooths):
            raise RpylmError(f"{inside[0]} must be a term by itself, not part of {':'.join(term)}.")
    in_use = [label for label in frame.formula.predictors if label in smooths]
    chosen = [label for label in in_use if smooths[label]["smoother"] == "chosen"]
    fixed = [label for label in in_use if label not in chosen]
    if fixed and chosen:
        raise RpylmError(
            f"{fixed[0]} has a set smoothness, but {chosen[0]} would choose its own, and one model "
            "can't have both kinds. Give every s() its df, as in s(x, 4), or use only bare s()."
        )
    if fixed and method:
        raise RpylmError(f"method= chooses the smoothness, which {fixed[0]} sets. Leave one out.")
    return bool(chosen or method)


class AdditiveFit(SolvedFit, kind="gam"):
    """A fit from `gam`. It has `family`, `null_deviance`, `aic`, `iter` and `converged` too."""

    _regression: BackfitRegression | PenalisedRegression
    _default_residuals = "deviance"
    _has_errors = False
    _takes_smooths = True

    def _fit(
        self, family: FamilyLike = gaussian, method: str | None = None, maxit: int = 30
    ) -> None:
        self._options["family"] = family = copy.copy(as_family(family))
        frame = self._frame
        _refuse_tensors(frame.formula)
        if _chooses_smoothness(frame, method):
            method = choose("method", method or "GCV", ("GCV.Cp", "REML")).removesuffix(".Cp")
            self._regression = PenalisedRegression(frame, family, method, maxit=maxit)
        else:
            self._regression = BackfitRegression(frame, family, None, epsilon=1e-7, maxit=maxit)
        self._link, self._mean_name = family.link, family._mean_name
        result = self._regression.iterated
        self.iter, self.converged = result.iterations, result.converged

    @property
    def df_residual(self) -> float:  # type: ignore[override]
        """The rows of non-zero weight, less the effective number of coefficients."""
        return self._regression.df_residual

    @property
    def assign(self) -> np.ndarray:
        """Each coefficient's term, counted from 1; 0 is the intercept."""
        owners = np.zeros(len(self.estimates().names), int)
        for term, span in enumerate(self._regression.spans, 1):
            owners[span] = term
        return owners

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and offset."""
        return self._regression.null_deviance

    @property
    def aic(self) -> float:
        """Akaike's criterion, with the effective number of coefficients."""
        return self._regression.aic

    @property
    def edf(self) -> pd.Series | None:
        """Each coefficient's effective degrees of freedom. None if the smoothness was set."""
        return self._regression.freedom_by_name()

    @property
    def gcv_ubre(self) -> float | None:
        """The GCV, UBRE or REML score that chose the smoothness. None if that was set."""
        return self._regression.score

    def summary(self) -> BackfitSummary | PenalisedSummary:
        """The gam package's summary if the smoothness was set, or mgcv's if it was chosen.

        The first has the tables `parametric_anova` and `anova`. The second has `p_table`,
        `s_table`, `edf`, `r_sq`, `dev_expl` and `scale`.

        >>> gam("mpg ~ s(horsepower)", data=data("Auto")).summary().edf.round(1).tolist()
        [6.5]
        """
        return self._regression.summary(self.call)

    def anova(self, *others: LinearPredictor, **options: Any) -> Table:
        """Test this fit's smooth terms, or compare it with others. See `anova`.

        >>> line, curve = (gam(f"mpg ~ {x}", data=data("Auto")) for x in ("weight", "s(weight, 4)"))
        >>> line.anova(curve, test="F")["Df"].round(2).tolist()
        [nan, 3.0]
        """
        from rpylm.inference.anova import anova_table

        if others:
            options.setdefault("test", self._regression.default_test)
            return anova_table([self, *others], **options)
        if options:
            raise RpylmError(f"{next(iter(options))}= is for comparing two or more gam fits.")
        return self.summary().anova

    def plot(
        self,
        se: bool = True,
        rug: bool = True,
        *,
        terms: str | Sequence[str] | None = None,
        select: int | None = None,
        residuals: bool = False,
        pages: int = 1,
        shade: bool = True,
        ax: Where = None,
        **style: Any,
    ) -> Drawn:
        """Each term's effect, or those of `terms`, with a band of two standard errors and a rug.

        `residuals=True` adds the partial residuals. R's `col`, `lwd` and `lty` style the curves.
        `select` picks one of the smooth terms, counted from 0. Of mgcv's `pages` and `shade`,
        only these defaults are offered.

        >>> len(gam("mpg ~ s(weight, 4) + factor(origin)", data=data("Auto")).plot().axes)
        2
        """
        from rpylm.plots.terms import termplot

        if pages != 1 or shade is not True:
            raise RpylmError("Terms share a page, with shaded bands. Leave out pages and shade.")
        if select is not None:
            one_of(terms=terms, select=select)
            smooths = [term.label for term in smooth_terms(self._frame)]
            if select not in range(len(smooths)):
                raise RpylmError(f"select counts the {len(smooths)} smooth terms from 0.")
            terms = smooths[int(select)]
        refuse_unused("with gam(). Use residuals=", partial_resid=style.pop("partial_resid", None))
        return termplot(self, terms, se, residuals, rug=rug, ax=ax, **style)

    def _link_values_at(self, points: Points) -> np.ndarray:
        return points.completed(self._regression.link_values_on(points.rows))

    def _coefficient_rows(self, rows: Rows) -> Rows:
        return self._regression.coefficient_rows(rows)

    def _df_of_means(self) -> float:
        return self.df_residual

    def _variances_on(self, rows: Rows) -> np.ndarray:
        return self._regression.variances_on(rows)

    def _term_effects(self, rows: Rows) -> Effects:
        return self._regression.term_effects(rows)

    def _nobs(self) -> int:
        return self._regression.nobs

    def _statistics(self) -> dict[str, object]:
        return {"df": self._regression.edf} | super()._statistics()

    def _tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """As in broom, a row for each term. With intervals, a row for each coefficient."""
        return super()._tidy(conf_int, conf_level) if conf_int else self.summary()._tidy()

    def _lines(self) -> list[str]:
        return self._regression.lines(self.call)


@refuses_unknown_names
def gam(
    formula: str | Formula,
    *unnamed: object,
    family: FamilyLike | None = None,
    data: Data | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str | None = None,
    offset: PerRow | None = None,
    contrasts: Mapping[str, object] | None = None,
    method: str | None = None,
    maxit: int | None = None,
    env: Env | None = None,
) -> AdditiveFit:
    """Fit a generalised additive model: a `glm` in which some terms are smooth curves.

    Either set each term's smoothness, as in the gam package: `s(x, 4)` is a spline with 4 degrees
    of freedom, and `lo(x, span = 0.5)` is a local regression on up to three predictors.

    Or have it chosen, as in mgcv: `s(x)` takes the basis size `k` (10) and the kind `bs` ("tp" or
    "cr"), and `method` is "GCV.Cp" (the default) or "REML".

    `family` is gaussian by default; binomial or poisson, say, puts the curves on its link's scale.
    The other arguments are as for `glm` and `lm`.

    >>> fit = gam("wage ~ s(year, 4) + s(age, 5) + education", data=data("Wage"))
    >>> round(fit.deviance), round(fit.df_residual)
    (3689770, 2986)
    """
    _refuse_tensors(as_formula(formula))
    named = {"family": family, "data": data, "weights": weights, "subset": subset}
    arguments = by_position("gam", unnamed, named | {"na_action": na_action})
    arguments |= {"offset": offset, "contrasts": contrasts, "method": method, "maxit": maxit}
    return AdditiveFit._from_call(gam, {"formula": formula, **arguments, "env": env})
