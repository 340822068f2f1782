"""What the two kinds of additive model share: glm's iteration, on a predictor that bends."""

from functools import cached_property
from typing import NamedTuple

import pandas as pd

from rpylm.errors import RpylmError
from rpylm.formula.frame import ModelFrame
from rpylm.linalg.rows import Rows
from rpylm.models.generalised_regression import GeneralisedRegression


class SmoothTerm(NamedTuple):
    label: str
    position: int  # among the terms
    span: slice  # of its linear part, among the design's columns
    settings: dict


def smooth_terms(frame: ModelFrame) -> list[SmoothTerm]:
    smooths, design = frame.spec.smooths, frame.spec.design
    return [
        SmoothTerm(term[0], position, span, smooths[term[0]])
        for position, (term, span) in enumerate(zip(design.terms, design.spans))
        if term[0] in smooths
    ]


class AdditiveRegression(GeneralisedRegression):
    """A smooth term is in the design as its linear part, so any rows of it can be predicted.

    Each kind has its own `link_values_on` (which leaves out any offset), `variances_on`,
    `term_effects`, `summary` and `lines`.
    """

    has_fixed_columns = False
    edf: float  # the effective number of coefficients
    default_test: str | None = None  # of `anova`
    score: float | None = None  # that chose the smoothness, unless that was set

    @property
    def df_residual(self) -> float:  # type: ignore[override]
        return self.nobs - self.edf

    @property
    def parameters(self) -> float:
        return self.edf + self.family.counts_dispersion

    @cached_property
    def spans(self) -> list[slice]:
        """Each term's coefficients."""
        return self.design.spans

    def coefficient_rows(self, rows: Rows) -> Rows:
        """These rows of the design, in the columns that the coefficients multiply."""
        if self.frame.spec.smooths:
            raise RpylmError(
                "emmeans() needs coefficients, and a smooth term of set df has none. "
                "Write s(x) to have the smoothness chosen, or use ns(x, df)."
            )
        return rows

    def freedom_by_name(self) -> pd.Series | None:
        """Each coefficient's effective degrees of freedom, if the smooth terms have any."""
        return None
