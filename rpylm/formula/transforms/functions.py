"""The functions that a formula may call without importing them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import patsy

from rpylm.formula.transforms import bases, contrasts, factors, maths, vectors
from rpylm.formula.transforms.arguments import Memory, Value, called_as_in_r, one_column
from rpylm.formula.transforms.operators import conformed, like
from rpylm.formula.values import is_missing, logical, numeric


def _elementwise(function: np.ufunc) -> Callable[[Value], Value]:
    return lambda x: like(x, function(numeric(x)))


def _from_patsy(transform: Any) -> Callable[..., Value]:
    """A patsy stateful transform, with what it learns kept as plain attributes."""

    def apply(*arguments: object, memory: Memory, **keywords: object) -> np.ndarray:
        learner = transform.__patsy_stateful_transform__()
        if not memory:
            learner.memorize_chunk(*arguments, **keywords)
            learner.memorize_finish()
            memory.update(vars(learner))
        vars(learner).update(memory)
        result = np.asarray(learner.transform(*arguments, **keywords))
        return result[:, 0] if result.shape[1:] == (1,) else result

    return apply


def adapted(function: Callable[..., Value]) -> Callable[..., Value]:
    return _from_patsy(function) if hasattr(function, "__patsy_stateful_transform__") else function


_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_NUMPY_NAMES |= {"asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "ceiling": "ceil"}
_SAME_IN_NUMPY = "exp expm1 log2 log10 log1p sqrt abs sign floor trunc sin cos tan sinh cosh tanh"
_NUMPY_NAMES |= {name: name for name in _SAME_IN_NUMPY.split()}

FROM_PATSY = ("cr", "cc", "te")
_R_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _elementwise(getattr(np, twin)) for name, twin in _NUMPY_NAMES.items()},
    "I": lambda x: x,
    "offset": lambda object: numeric(object),
    "atan2": lambda y, x: like(y, np.arctan2(*conformed(y, x))),
    "log": maths.log,
    "round": maths.round_to,
    "signif": maths.signif,
    "pmin": maths.parallel(np.minimum, np.fmin),
    "pmax": maths.parallel(np.maximum, np.fmax),
    "plogis": maths.plogis,
    "qlogis": maths.qlogis,
    "mean": maths.mean,
    "median": maths.median,
    "sum": maths.pooled(np.sum),
    "min": maths.pooled(np.min),
    "max": maths.pooled(np.max),
    "range": maths.extremes,
    "sd": maths.sd,
    "var": maths.var,
    "quantile": maths.quantile,
    "ifelse": vectors.ifelse,
    "is.na": vectors.is_na,
    "c": vectors.combine,
    "seq": vectors.seq,
    "rep": vectors.rep,
    "cbind": vectors.cbind,
    "as.matrix": lambda x: x,
    "length": vectors.length,
    "rank": vectors.rank,
    "cumsum": lambda x: np.cumsum(one_column(x)),
    "factor": factors.factor,
    "as.factor": factors.with_every_level,
    "droplevels": lambda x, exclude=np.nan, *, memory: factors.factor(
        x, exclude=exclude, memory=memory
    ),
    "ordered": factors.ordered,
    "as.ordered": lambda x, *, memory: factors.ordered(x, memory=memory),
    "relevel": factors.relevel,
    "C": factors.with_contrast,
    "cut": factors.cut,
    "coded": factors.coded,
    "interaction": factors.interaction,
    "as.numeric": factors.as_numeric,
    "as.double": factors.as_numeric,
    "as.integer": lambda x, *, memory: np.trunc(factors.as_numeric(x, memory=memory)),
    "as.character": factors.as_character,
    "as.logical": lambda x: logical(numeric(x) != 0, is_missing(x)),
    "scale": bases.scale,
    "center": lambda x, *, memory: bases.scale(x, scale=False, memory=memory),
    "standardize": bases.standardize,
    "poly": bases.poly,
    "bs": bases.bs,
    "ns": bases.ns,
}
FUNCTIONS = {name: called_as_in_r(function) for name, function in _R_FUNCTIONS.items()}
FUNCTIONS |= {name: adapted(getattr(patsy, name)) for name in FROM_PATSY}
LEARNS = {name for name, f in FUNCTIONS.items() if "memory" in inspect.signature(f).parameters}
REFUSES_GAPS = {"mean", "median", "sum", "min", "max", "range", "sd", "var", "quantile", "poly"}
USES_OTHER_ROWS = {"rank", "cumsum", "rep"}
TAKES_DATES = {"I", "min", "max", "is.na", "factor", "as.factor", "C", "ordered"}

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
