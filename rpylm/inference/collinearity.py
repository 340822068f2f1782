"""Variance inflation factors."""

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import name_index
from rpylm.models.fit import RegressionFit, regression_of


def vif(fit: RegressionFit) -> pd.Series | pd.DataFrame:
    """Variance inflation factors; a table of generalised ones if a term has several columns.

    >>> vif(lm("mpg ~ wt + hp", data("mtcars"))).round(3).to_dict()
    {'wt': 1.767, 'hp': 1.767}
    """
    solved = regression_of(fit, "vif")
    design = solved.design
    labels = solved.frame.formula.term_labels
    if solved.rank < design.width:
        aliased = [
            design.names[column]
            for column in np.flatnonzero(np.isnan(solved.estimates.coefficients))
        ]
        raise RpylmError(
            f"{examples(aliased)} is aliased, so its inflation is infinite. Drop it first."
        )
    if len(labels) < 2:
        raise RpylmError("vif() needs a model with at least two terms.")
    if not design.intercept:
        warn("The model has no intercept, so its inflation factors may not be sensible.")
    # Fox and Monette's ratio of determinants, as det(X'X) det(inverse of X'X) on the term's block.
    centred, inverse = solved.solution.triangle[design.intercept :], solved.solution.inverse
    single = (centred * centred).sum(axis=0) * (inverse * inverse).sum(axis=1)
    if design.width - design.intercept == len(labels):
        return pd.Series(single[design.intercept :], name_index(labels), copy=False)
    table = np.empty((len(labels), 3))
    for row, span in zip(table, design.spans):
        df, value = span.stop - span.start, single[span.start]
        if df > 1:
            value = np.linalg.det(
                centred[:, span].T @ centred[:, span] @ inverse[span] @ inverse[span].T
            )
        row[:] = value, df, value ** (0.5 / df)
    return pd.DataFrame(
        table, name_index(labels), name_index(["GVIF", "Df", "GVIF^(1/(2*Df))"]), copy=False
    )
