"""Evaluates a law of the table on users' values: with their labels, and on the log scale."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import scipy
from numpy import inf, nan
from numpy import ndarray as Array
from numpy.typing import ArrayLike

from rpylm.errors import RpylmError
from rpylm.formula.columns import refuse_dask
from rpylm.probability.laws import LAWS, Law

_SMALLEST = 1e-290  # below it, a probability has lost digits
Labelled = pd.Series | pd.DataFrame
Values = TypeVar("Values", Array, float, pd.Series, pd.DataFrame)
Numbers: TypeAlias = Values | Sequence[float]  # a list gives the first of the Values, an array


def _apply(function: Callable[..., Array], first: Numbers[Values], *others: ArrayLike) -> Values:
    """Compute in doubles. Labelled arguments are matched by label, and label the answer."""
    arrays, labelled = [], None
    for value in (first, *others):
        refuse_dask(value)
        if isinstance(value, Labelled):
            labelled = value if labelled is None else labelled
            value = _in_order_of(labelled, value).to_numpy(float, na_value=nan)
        arrays.append(np.asarray(value, float))
    with np.errstate(all="ignore"):
        result: Any = function(*arrays)
    if isinstance(labelled, pd.Series):
        result = pd.Series(result, labelled.index, name=labelled.name, copy=False)
    elif labelled is not None:
        result = pd.DataFrame(result, labelled.index, labelled.columns)
    elif not result.ndim:
        result = float(result)
    return result


def _in_order_of(first: Labelled, other: Labelled) -> Labelled:
    for own, wanted in zip_longest(other.axes, first.axes, fillvalue=pd.Index([])):
        if not own.equals(wanted) and not (own.is_unique and set(own) == set(wanted)):
            raise RpylmError("The arguments' labels differ. To pair them in order, use .values.")
    if isinstance(other, pd.DataFrame):
        return other.reindex(index=first.index, columns=first.axes[1])
    return other.reindex(first.index)


def _chosen(name: str, parameters: tuple, ncp: ArrayLike | None) -> tuple[Law, tuple]:
    if ncp is None or (np.isscalar(ncp) and not ncp):
        return LAWS[name], parameters
    return LAWS[f"noncentral {name}"], (*parameters, ncp)


def density(
    name: str, x: Numbers[Values], *parameters: ArrayLike, log: bool, ncp: ArrayLike | None = None
) -> Values:
    law, parameters = _chosen(name, parameters, ncp)

    def compute(*arrays: Array) -> Array:
        logs = law.log_density(*arrays)
        return logs if log else np.exp(logs)

    return _apply(compute, x, *parameters)


def _far_tail(law: Law, q: float, parameters: list[Array], lower: bool) -> float:
    """The log of a tail too small for a double: the density there, times its relative area."""
    outward = -1 if lower else 1
    if law.is_discrete:
        first = math.floor(q) if lower else math.floor(q) + 1
        terms = law.log_density(first + outward * np.arange(100_000.0), *parameters)
        return float(scipy.special.logsumexp(terms))
    probe = 1e-6 * abs(q)
    here, beyond = law.log_density(np.array([q, q + outward * probe]), *parameters)
    if not inf > here > beyond > -inf:
        return -inf  # it doesn't fall away, so this method can't tell
    width = probe / (here - beyond)  # over which the density falls by a factor of e

    def relative(u: float) -> float:
        return np.exp(law.log_density(np.array(q + outward * width * u), *parameters) - here)

    return here + math.log(width * scipy.integrate.quad(relative, 0, inf)[0])


def _log_tail(law: Law, arrays: tuple[Array, ...], lower: bool) -> Array:
    if law is LAWS["norm"] and (arrays[2] > 0).all():
        q, mean, sd = arrays
        return scipy.special.log_ndtr((q - mean) / sd if lower else (mean - q) / sd)
    own, other = law.tail(*arrays, lower=lower), law.tail(*arrays, lower=not lower)
    logs = np.where(own > 0.5, np.log1p(-other), np.log(own))
    q, *parameters = np.broadcast_arrays(*arrays)
    for place in np.flatnonzero((own < _SMALLEST) & np.isfinite(q)):
        own_parameters = [np.asarray(each.flat[place]) for each in parameters]
        if (far := _far_tail(law, q.flat[place], own_parameters, lower)) > -inf:
            logs.flat[place] = far
    return logs


def tail(
    name: str,
    q: Numbers[Values],
    *parameters: ArrayLike,
    lower: bool,
    log_p: bool,
    ncp: ArrayLike | None = None,
) -> Values:
    law, parameters = _chosen(name, parameters, ncp)

    def compute(*arrays: Array) -> Array:
        return _log_tail(law, arrays, lower) if log_p else law.tail(*arrays, lower=lower)

    return _apply(compute, q, *parameters)


def _from_log(law: Law, logs: Array, parameters: tuple[Array, ...], lower: bool) -> Array:
    if law is LAWS["norm"] and (parameters[1] > 0).all():
        mean, sd = parameters
        return mean + (sd if lower else -sd) * scipy.special.ndtri_exp(logs)
    if ((logs < math.log(_SMALLEST)) & (logs > -inf)).any():
        raise RpylmError("Only qnorm() takes a log probability below -667. Use a larger one.")
    from_other_tail = law.quantile(-np.expm1(logs), *parameters, lower=not lower)
    from_own_tail = law.quantile(np.exp(logs), *parameters, lower=lower)
    return np.where(logs > -0.1, from_other_tail, from_own_tail)


def quantile(
    name: str,
    p: Numbers[Values],
    *parameters: ArrayLike,
    lower: bool,
    log_p: bool,
    ncp: ArrayLike | None = None,
) -> Values:
    law, parameters = _chosen(name, parameters, ncp)

    def compute(p: Array, *arrays: Array) -> Array:
        return _from_log(law, p, arrays, lower) if log_p else law.quantile(p, *arrays, lower=lower)

    return _apply(compute, p, *parameters)
