"""Variance inflation factors."""

import numpy as np
import pandas as pd

from rpylm.core.model import require
from rpylm.errors import RpylmError, examples, warn
from rpylm.formula.columns import name_index
from rpylm.models.linear_predictor import LinearPredictor


def vif(fit: LinearPredictor) -> pd.Series | pd.DataFrame:
    """Variance inflation factors; a table of generalised ones if a term has several columns.

    >>> vif(lm("mpg ~ wt + hp", data("mtcars"))).round(3).to_dict()
    {'wt': 1.767, 'hp': 1.767}
    """
    require(LinearPredictor, fit, "vif", "a fit from lm(), glm() or the like")
    estimates, design, labels = fit.estimates(), fit.spec.design, fit.spec.formula.term_labels
    if list(estimates.names) != design.names:
        raise RpylmError("vif() doesn't suit penalised terms. Use it on a fit without the s().")
    if aliased := np.delete(design.names, estimates.kept).tolist():
        raise RpylmError(
            f"{examples(aliased)} is aliased, so its inflation is infinite. Drop it first."
        )
    if len(labels) < 2:
        raise RpylmError("vif() needs a model with at least two terms.")
    if not design.intercept:
        warn("The model has no intercept, so its inflation factors may not be sensible.")
    root = estimates.root
    if not np.nan_to_num(root).any():  # no error variance, but the factors don't depend on that
        root = fit._frame.rows().triangle(fit._observed(), fit._weights()).solve().inverse
    # Fox and Monette's (1992) ratio is det(V) det(inverse of V), each on the term's own block,
    # where V is the covariance of the slopes. That inverse is centred' centred.
    centred = np.linalg.inv(root)
    if design.intercept:
        ones = centred[:, 0] / np.linalg.norm(centred[:, 0])
        centred -= np.outer(ones, ones @ centred)
    single = (centred * centred).sum(axis=0) * (root * root).sum(axis=1)
    factors = single[[span.start for span in design.spans]]
    df = np.bincount(design.assign)[1:].astype(float)
    if (df == 1).all():
        return pd.Series(factors, name_index(labels))
    for term in np.flatnonzero(df > 1):
        span = design.spans[term]
        precision, covariance = centred[:, span].T @ centred[:, span], root[span] @ root[span].T
        factors[term] = np.linalg.det(precision @ covariance)
    table = np.column_stack([factors, df, factors ** (0.5 / df)])
    return pd.DataFrame(table, name_index(labels), name_index(["GVIF", "Df", "GVIF^(1/(2*Df))"]))
