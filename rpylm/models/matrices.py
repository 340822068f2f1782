"""`model_matrix` and `model_frame`: what a fit or a formula makes of the data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rpylm.arguments import one_of, refuse_unused
from rpylm.core.model import Model, require
from rpylm.core.scope import Caller
from rpylm.formula.building import frame_of_arguments
from rpylm.formula.columns import labelled
from rpylm.formula.data import Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env


def _frame_of(model: Model | str | Formula, env: Env | None, **arguments: Any) -> ModelFrame:
    if isinstance(model, Model):
        refuse_unused("with a fit. Pass formula(fit)", env=env, **arguments)
        return model._frame
    # Unused levels keep their columns, so that matrices of training and test rows agree.
    return frame_of_arguments(as_formula(model), arguments, Caller(env), levels="all")


def model_matrix(
    model: Model | str | Formula,
    data: Data | None = None,
    contrasts: Mapping[str, object] | None = None,
    *,
    contrasts_arg: Mapping[str, object] | None = None,
    env: Env | None = None,
) -> pd.DataFrame:
    """The design matrix of a fit, or of a formula on `data`. Incomplete rows are dropped.

    `contrasts`, or R's `contrasts_arg`, gives codings by factor, as in `lm`.

    >>> model_matrix("~ supp * dose", data("ToothGrowth")).columns.tolist()
    ['(Intercept)', 'suppVC', 'dose', 'suppVC:dose']
    """
    if isinstance(model, Model):
        require(Model, model, "model_matrix")  # one in strata has no single design
    contrasts = one_of(contrasts=contrasts, contrasts_arg=contrasts_arg)
    frame = _frame_of(model, env, data=data, contrasts=contrasts)
    return labelled(frame.rows().matrix().T, frame.index, frame.spec.design.names)


def model_frame(
    model: Model | str | Formula,
    data: Data | None = None,
    subset: PerRow | None = None,
    *,
    env: Env | None = None,
) -> pd.DataFrame:
    """The variables of a fit, or of a formula on `data`, as transformed and on the rows used.

    >>> model_frame(lm("log(dist) ~ speed", data("cars"), weights="speed")).columns.tolist()
    ['log(dist)', 'speed', '(weights)']
    """
    return _frame_of(model, env, data=data, subset=subset).table_with_arguments()
