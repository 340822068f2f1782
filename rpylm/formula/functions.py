"""The functions that a formula may call without importing them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import patsy
import scipy

from rpylm.formula import bases, contrasts, factors
from rpylm.formula.bases import Memory
from rpylm.formula.columns import from_python, to_python
from rpylm.formula.operators import like, sequence
from rpylm.formula.values import Factor, Matrix, is_missing, is_temporal, logical, numeric


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *others: like(x, function(numeric(x), *map(numeric, others)))


def _summary(function: Callable[..., Any]) -> Callable[..., Any]:
    def summarise(x: Any, na_rm: Any = False) -> Any:
        values = np.ravel(x if is_temporal(x) else numeric(x))
        if np.isnan(values).any() and not na_rm:
            raise ValueError("there are missing values; add na.rm = TRUE")
        return function(values[~np.isnan(values)])

    return summarise


def log(x: Any, base: Any = None) -> Any:
    return like(x, np.log(numeric(x)) if base is None else np.log(numeric(x)) / np.log(base))


def quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: Any = False) -> Any:
    return _summary(lambda values: np.quantile(values, numeric(probs)))(x, na_rm)


def combine(*items: Any) -> Any:
    """R's `c`."""
    if any(isinstance(item, str | Factor) for item in items):
        return from_python([label for item in items for label in factors.labels_of(item)])
    return np.concatenate([np.empty(0), *(np.ravel(numeric(item)) for item in items)])


def seq(
    start: Any = 1.0, to: Any = None, by: Any = None, length_out: Any = None, **named: Any
) -> Any:
    start = named.pop("from", start)
    length_out = named.pop("length", length_out)
    if named:
        raise TypeError(f"it has no argument {next(iter(named))!r}")
    if length_out is None:
        return sequence(1.0, start) if to is None else sequence(start, to, by)
    steps = sequence(0, length_out - 1)
    return start + steps * ((by or 1) if to is None else (to - start) / steps[-1])


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    truth = numeric(test)
    branches = [yes, no]
    if any(isinstance(b, str) or (isinstance(b, Factor) and b.kind != "logical") for b in branches):
        yes, no = (np.asarray(to_python(branch), dtype=object) for branch in branches)
        return from_python(np.where(np.isnan(truth), np.array(None), np.where(truth, yes, no)))
    chosen = np.where(np.isnan(truth), np.nan, np.where(truth, numeric(yes), numeric(no)))
    is_logical = all(isinstance(branch, bool | Factor) for branch in branches)
    return logical(chosen == 1, np.isnan(chosen)) if is_logical else chosen


def cbind(*columns: Any, names: list[str], **named: Any) -> Matrix:
    items = [*columns, *named.values()]
    values = np.broadcast_arrays(*(c for item in items for c in np.atleast_2d(numeric(item).T)))
    suffixes = [
        suffix
        for item, name in zip(items, [*names, *named])
        for suffix in (item.suffixes if isinstance(item, Matrix) else [name])
    ]
    return Matrix(np.array(values).T, tuple(suffixes))


def _from_patsy(transform: Any) -> Callable[..., Any]:
    """A patsy stateful transform, with what it learns kept as plain attributes."""

    def apply(*arguments: Any, memory: Memory, **keywords: Any) -> Any:
        learner = transform.__patsy_stateful_transform__()
        if not memory:
            learner.memorize_chunk(*arguments, **keywords)
            learner.memorize_finish()
            memory.update(vars(learner))
        vars(learner).update(memory)
        result = np.asarray(learner.transform(*arguments, **keywords))
        return result[:, 0] if result.shape[1:] == (1,) else result

    return apply


def adapted(function: Any) -> Any:
    return _from_patsy(function) if hasattr(function, "__patsy_stateful_transform__") else function


def standardize(
    x: Any, center: Any = True, rescale: Any = True, ddof: Any = 0, *, memory: Memory
) -> Any:
    spread = np.nanstd(numeric(x), axis=0, ddof=ddof) if rescale and not memory else False
    return bases.scale(x, center, spread, memory=memory)


_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_NUMPY_NAMES |= {"asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "ceiling": "ceil"}
_SAME_IN_NUMPY = "exp expm1 log2 log10 log1p sqrt abs sign floor trunc sin cos tan sinh cosh tanh"
_NUMPY_NAMES |= {name: name for name in _SAME_IN_NUMPY.split()}

FROM_PATSY = ("cr", "cc", "te")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(getattr(np, twin)) for name, twin in _NUMPY_NAMES.items()},
    "I": lambda x: x,
    "offset": numeric,
    "log": log,
    "round": lambda x, digits=0: like(x, np.round(numeric(x), int(digits))),
    "pmin": lambda *items: np.min(np.broadcast_arrays(*map(numeric, items)), axis=0),
    "pmax": lambda *items: np.max(np.broadcast_arrays(*map(numeric, items)), axis=0),
    "plogis": _elementwise(lambda x: scipy.special.expit(x)),
    "qlogis": _elementwise(lambda p: scipy.special.logit(p)),
    "ifelse": ifelse,
    "is.na": lambda x: logical(is_missing(x)),
    "c": combine,
    "seq": seq,
    "cbind": cbind,
    "as.matrix": lambda x: x,
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sum": _summary(np.sum),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "range": _summary(lambda values: np.array([values.min(), values.max()])),
    "sd": _summary(lambda values: values.std(ddof=1)),
    "var": _summary(lambda values: values.var(ddof=1)),
    "length": lambda x: float(len(x)),
    "quantile": quantile,
    "rank": lambda x: pd.Series(numeric(x)).rank().to_numpy(),
    "cumsum": _elementwise(np.cumsum),
    "factor": factors.factor,
    "as.factor": factors.factor,
    "droplevels": factors.factor,
    "ordered": factors.ordered,
    "as.ordered": factors.ordered,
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
    "standardize": standardize,
    "poly": bases.poly,
    "bs": bases.bs,
    "ns": bases.ns,
    **{name: adapted(getattr(patsy, name)) for name in FROM_PATSY},
}
LEARNS = {name for name, f in FUNCTIONS.items() if "memory" in inspect.signature(f).parameters}
REFUSES_GAPS = {name for name, f in FUNCTIONS.items() if "na_rm" in inspect.signature(f).parameters}
USES_OTHER_ROWS = {"rank", "cumsum"}
TAKES_DATES = {"I", "min", "max", "is.na", "factor", "as.factor", "C", "ordered"}

# Called as ordinary Python, with whole numbers as ints.
PYTHON_NAMES: dict[str, Any] = {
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
