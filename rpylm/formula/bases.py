"""Formula functions that learn columns from the training data: scale, poly, bs and ns.

Each keeps what it learnt in `memory`, and uses that again on new data.
"""

import itertools
from typing import Any

import numpy as np
import scipy

from rpylm.errors import warn
from rpylm.formula.values import Matrix, numbered, numeric

Memory = dict[str, Any]
_MAX_BASIS = 1000


def _count(value: Any, argument: str, lowest: int = 1) -> int:
    if np.ndim(value) or not lowest <= value <= _MAX_BASIS or value != int(value):
        raise ValueError(f"{argument} must be a whole number from {lowest} to {_MAX_BASIS}")
    return int(value)


def scale(x: Any, center: Any = True, scale: Any = True, *, memory: Memory) -> Any:
    values = numeric(x)
    if not memory:
        memory["centre"] = np.nanmean(values, axis=0) if center is True else numeric(center)
        count = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 1)
        spread = np.sqrt(np.nansum((values - memory["centre"]) ** 2, axis=0) / count)
        memory["spread"] = spread if scale is True else 1.0 if scale is False else numeric(scale)
        if not np.all(memory["spread"]):
            raise ValueError("a constant can't be scaled")
    scaled = (values - memory["centre"]) / memory["spread"]
    return Matrix(scaled, x.suffixes) if isinstance(x, Matrix) else scaled


def _orthogonal_powers(x: np.ndarray, degree: int, memory: Memory) -> np.ndarray:
    """Orthonormal polynomials of degree 0 and up, by their three-term recurrence."""
    learning = not memory
    if learning and (gaps := np.isnan(x)).any():
        _orthogonal_powers(x[~gaps], degree, memory)
        learning = False
    if learning:
        if len(np.unique(x[:1000])) <= degree and len(np.unique(x)) <= degree:
            raise ValueError("the degree must be less than the number of distinct values")
        memory.update(mean=x.mean(), centres=[], norms=[np.sqrt(len(x))])
    x = x - memory["mean"]
    centres = memory["centres"]
    norms = memory["norms"]
    powers = np.empty((degree + 1, len(x)))
    powers[0] = 1 / norms[0]
    for k in range(degree):
        raised = x * powers[k] - (norms[k] * powers[k - 1] if k else 0)
        if learning:
            centres.append(raised @ powers[k])
        raised -= centres[k] * powers[k]
        if learning:
            norms.append(np.sqrt(raised @ raised))
        powers[k + 1] = raised / norms[k + 1]
    powers[0] = 1
    return powers


def poly(
    x: Any, *others: Any, degree: Any = 1, raw: Any = False, na_rm: Any = False, memory: Memory
) -> Matrix:
    if others and np.ndim(numeric(others[-1])) == 0:
        degree, others = others[-1], others[:-1]
    degree = _count(degree, "degree")
    inputs = [column for item in (x, *others) for column in np.atleast_2d(numeric(item).T)]
    if not (raw or na_rm or memory) and np.isnan(inputs).any():
        raise ValueError("as in R, poly() allows no missing values; drop those rows first")
    powers = [
        column ** np.arange(degree + 1.0)[:, None]
        if raw
        else _orthogonal_powers(column, degree, memory.setdefault(str(i), {}))
        for i, column in enumerate(inputs)
    ]
    if len(powers) == 1:
        return numbered(powers[0][1:].T)
    _count((degree + 1) ** len(inputs), "the number of products of powers")
    backwards = itertools.product(range(degree + 1), repeat=len(inputs))
    degrees = [combination[::-1] for combination in backwards if 0 < sum(combination) <= degree]
    columns = [np.prod([p[d] for p, d in zip(powers, each)], axis=0) for each in degrees]
    return Matrix(np.array(columns).T, tuple(".".join(map(str, each)) for each in degrees))


def _place_knots(x: np.ndarray, count: int, knots: Any, boundary: Any) -> Memory:
    x = x[~np.isnan(x)]
    low, high = (x.min(), x.max()) if boundary is None else sorted(numeric(boundary))
    if not low < high:
        raise ValueError("a spline needs at least two distinct values")
    if knots is not None:
        return {"inner": np.sort(np.atleast_1d(numeric(knots))), "low": low, "high": high}
    inside = np.sort(x[(x >= low) & (x <= high)])
    shares = np.arange(1, count + 1) / max(count + 1, 1)
    inner = np.interp(shares * (len(inside) - 1), np.arange(len(inside)), inside)  # quantiles
    # With many ties a quantile can fall on the boundary; R moves it an eighth of the way in.
    if len(inside := inner[(inner > low) & (inner < high)]) < len(inner):
        first, last = (inner[inner > low], inner[inner < high])
        inner[inner == low] += (first[0] - low) / 8 if len(first) else 0
        inner[inner == high] -= (high - last[-1]) / 8 if len(last) else 0
        warn(f"Ties put {len(inner) - len(inside)} of the spline's knots on its boundary.")
    return {"inner": inner, "low": low, "high": high}


def _b_splines(knots: Memory, degree: int) -> Any:
    ends = [knots["low"]] * (degree + 1), [knots["high"]] * (degree + 1)
    padded = np.sort(np.concatenate([ends[0], knots["inner"], ends[1]]))
    return scipy.interpolate.BSpline.construct_fast(
        padded, np.eye(len(padded) - degree - 1), degree
    )


def bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    Boundary_knots: Any = None,
    *,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    memory: Memory,
) -> Matrix:
    x, degree = numeric(x), _count(degree, "degree", 0)
    intercept = bool(intercept or include_intercept)
    if not memory:
        if lower_bound is not None or upper_bound is not None:
            low = np.nanmin(x) if lower_bound is None else lower_bound
            Boundary_knots = [low, np.nanmax(x) if upper_bound is None else upper_bound]
        count = 0 if df is None else _count(df, "df") - degree - intercept
        memory.update(_place_knots(x, count, knots, Boundary_knots))
    if ((x < memory["low"]) | (x > memory["high"])).any():
        warn("Some values lie beyond the boundary knots of bs(), where the curve is unreliable.")
    return numbered(_b_splines(memory, degree)(x)[:, (not intercept) :])


def ns(
    x: Any,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    Boundary_knots: Any = None,
    *,
    memory: Memory,
) -> Matrix:
    x = numeric(x)
    if not memory:
        count = 0 if df is None else _count(df, "df") - 1 - bool(intercept)
        memory.update(_place_knots(x, count, knots, Boundary_knots))
    splines, used = _b_splines(memory, 3), slice(not intercept, None)
    nearest = np.clip(x, memory["low"], memory["high"])
    basis = splines(nearest)
    if len(beyond := np.flatnonzero(abs(x - nearest) > 0)):
        basis[beyond] += (x - nearest)[beyond, None] * splines(nearest[beyond], nu=1)
    # Keep the combinations that have no curvature at either end.
    curvature = splines([memory["low"], memory["high"]], nu=2)[:, used]
    reflections, scales, *_ = scipy.linalg.lapack.dgeqrf(curvature.T)
    rotation = scipy.linalg.lapack.dormqr(
        "L", "N", reflections, scales, np.eye(len(reflections)), len(reflections)
    )[0]
    return numbered(basis[:, used] @ rotation[:, 2:])
