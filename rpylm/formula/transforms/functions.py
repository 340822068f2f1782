"""The functions that a formula may call without importing them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import patsy

from rpylm.formula.transforms import bases, contrasts, factors, maths, smooths, vectors
from rpylm.formula.transforms.arguments import Memory, Value, called_as_in_r, one_column
from rpylm.formula.transforms.operators import conformed, like
from rpylm.formula.values import is_missing, logical, numeric


@dataclass(frozen=True)
class Transform:
    """A function in a formula, and all that evaluation, prediction and resampling know of it."""

    function: Callable[..., Any]
    # What it keeps in `memory`. Another sample's "basis" spans the same, and its "values" don't.
    # A "smoother" is the settings of a term for `gam`.
    learns: Literal["levels", "basis", "values", "smoother"] | None = None
    # Whether a row's value needs no other rows, once summaries such as mean(x) are frozen.
    is_row_wise: bool = True
    # "dates" is "numbers" with dates left as they are; "python" is Series and Python's own values.
    takes: Literal["numbers", "dates", "floats", "python"] = "numbers"
    refuses_gaps: bool = False  # unless it is given `na_rm`


def _remembering(stateful: Any) -> Callable[..., Value]:
    """A patsy stateful transform, with what it learns kept as plain attributes."""

    def apply(*arguments: object, memory: Memory, **keywords: object) -> np.ndarray:
        learner = stateful.__patsy_stateful_transform__()
        if not memory:
            learner.memorize_chunk(*arguments, **keywords)
            learner.memorize_finish()
            memory.update(vars(learner))
        vars(learner).update(memory)
        result = np.asarray(learner.transform(*arguments, **keywords))
        return result[:, 0] if result.shape[1:] == (1,) else result

    return apply


def python_transform(function: Callable[..., Any]) -> Transform:
    """What can be told of a Python callable. Unless it says otherwise, it may read any row."""
    if hasattr(function, "__patsy_stateful_transform__"):
        return Transform(_remembering(function), learns="values", takes="python")
    if isinstance(function, np.ufunc):
        return Transform(function, takes="floats")
    return Transform(function, is_row_wise=False, takes="python")


def _elementwise(function: np.ufunc) -> Transform:
    return Transform(lambda x: like(x, function(numeric(x))))


_AS_IN_NUMPY = "exp expm1 log2 log10 log1p sqrt abs sign floor trunc sin cos tan sinh cosh tanh"
_INVERSES = "asin acos atan asinh acosh atanh"
_FROM_R = {
    **{name: _elementwise(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{name: _elementwise(getattr(np, "arc" + name[1:])) for name in _INVERSES.split()},
    "ceiling": _elementwise(np.ceil),
    "I": Transform(lambda x: x, takes="dates"),
    "offset": Transform(lambda object: numeric(object)),
    "atan2": Transform(lambda y, x: like(y, np.arctan2(*conformed(y, x)))),
    "log": Transform(maths.log),
    "round": Transform(maths.round_to),
    "signif": Transform(maths.signif),
    "pmin": Transform(maths.parallel(np.minimum, np.fmin)),
    "pmax": Transform(maths.parallel(np.maximum, np.fmax)),
    "plogis": Transform(maths.plogis),
    "qlogis": Transform(maths.qlogis),
    "mean": Transform(maths.mean, refuses_gaps=True),
    "median": Transform(maths.median, refuses_gaps=True),
    "sum": Transform(maths.pooled(np.sum), refuses_gaps=True),
    "min": Transform(maths.pooled(np.min), takes="dates", refuses_gaps=True),
    "max": Transform(maths.pooled(np.max), takes="dates", refuses_gaps=True),
    "range": Transform(maths.extremes, refuses_gaps=True),
    "sd": Transform(maths.sd, refuses_gaps=True),
    "var": Transform(maths.var, refuses_gaps=True),
    "quantile": Transform(maths.quantile, refuses_gaps=True),
    "ifelse": Transform(vectors.ifelse),
    "is.na": Transform(vectors.is_na, takes="dates"),
    "c": Transform(vectors.combine),
    "seq": Transform(vectors.seq),
    "rep": Transform(vectors.rep, is_row_wise=False),
    "cbind": Transform(vectors.cbind),
    "as.matrix": Transform(lambda x: x),
    "length": Transform(vectors.length),
    "rank": Transform(vectors.rank, is_row_wise=False),
    "cumsum": Transform(lambda x: np.cumsum(one_column(x)), is_row_wise=False),
    "factor": Transform(factors.factor, "levels", takes="dates"),
    "as.factor": Transform(factors.with_every_level, "levels", takes="dates"),
    "droplevels": Transform(factors.droplevels, "levels"),
    "ordered": Transform(factors.ordered, "levels", takes="dates"),
    "as.ordered": Transform(lambda x, *, memory: factors.ordered(x, memory=memory), "levels"),
    "addNA": Transform(factors.with_gaps_as_level, "levels"),
    "relevel": Transform(factors.relevel, "levels"),
    "C": Transform(factors.with_contrast, "levels", takes="dates"),
    "cut": Transform(factors.cut, "values"),
    "coded": Transform(factors.coded),
    "interaction": Transform(factors.interaction),
    "as.numeric": Transform(factors.as_numeric, "values"),
    "as.double": Transform(factors.as_numeric, "values"),
    "as.integer": Transform(factors.as_integer, "values"),
    "as.character": Transform(factors.as_character),
    "as.logical": Transform(lambda x: logical(numeric(x) != 0, is_missing(x))),
    "scale": Transform(bases.scale, "basis"),
    "center": Transform(lambda x, *, memory: bases.scale(x, scale=False, memory=memory), "basis"),
    "standardize": Transform(bases.standardize, "basis"),
    "poly": Transform(bases.poly, "basis", refuses_gaps=True),
    "bs": Transform(bases.bs, "values"),
    "ns": Transform(bases.ns, "values"),
    "s": Transform(smooths.s, learns="smoother"),
    "lo": Transform(smooths.lo, learns="smoother"),
}
TRANSFORMS = {
    **{name: replace(t, function=called_as_in_r(t.function)) for name, t in _FROM_R.items()},
    **{name: python_transform(getattr(patsy, name)) for name in ("cr", "cc", "te")},
}

# Called as ordinary Python, with whole numbers as ints.
PYTHON_NAMES: dict[str, object] = {
    "np": np,
    "pd": pd,
    "pi": np.pi,
    "T": True,
    "F": False,
    **{name: getattr(patsy, name) for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")},
    "contr.treatment": contrasts.contr_treatment,
    "contr.sum": contrasts.contr_sum,
    "contr.helmert": contrasts.contr_helmert,
    "contr.poly": contrasts.contr_poly,
    "contr.SAS": "SAS",
}
CONTRAST_WORDS = ("treatment", "sum", "helmert", "poly", "SAS")
