"""Formula functions that learn columns from the training data: scale, poly, bs and ns.

Each keeps what it learnt in `memory`, and uses that again on new data.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from rpylm.errors import warn
from rpylm.formula.transforms.arguments import Memory, Value, one_column
from rpylm.formula.values import Matrix, numbered, numeric

_MAX_BASIS = 1000


def _count(value: float, argument: str, lowest: int = 1) -> int:
    if not lowest <= value <= _MAX_BASIS or value != int(value):
        raise ValueError(f"{argument} must be a whole number from {lowest} to {_MAX_BASIS}")
    return int(value)


class Moments(NamedTuple):
    """Of each column. Where the rows are in partitions, they are put into `memory` beforehand."""

    size: np.ndarray | float
    mean: np.ndarray | float
    squares: np.ndarray | float  # about the mean


def _moments(values: np.ndarray) -> Moments:
    mean = np.nanmean(values, axis=0)
    return Moments((~np.isnan(values)).sum(axis=0), mean, np.nansum((values - mean) ** 2, axis=0))


def _per_column(given: Value, usual: np.ndarray | float, neutral: float) -> np.ndarray | float:
    """`center` or `scale`: TRUE for the usual value, FALSE for none, or the values themselves."""
    if isinstance(given, bool | np.bool_):
        return usual if given else neutral
    if np.size(numeric(given)) != np.size(usual):
        raise ValueError("center and scale must each be TRUE, FALSE or one number for each column")
    return numeric(given)


def scale(
    x: Value,
    center: Value = True,
    scale: Value = True,
    *,
    rescale: bool | None = None,
    ddof: int | None = None,
    memory: Memory,
) -> Value:
    """R's `scale`; or, given `rescale` or `ddof`, patsy's."""
    if rescale is not None or ddof is not None:
        if scale is not True:
            raise TypeError("scale is R's argument, and rescale and ddof are patsy's; use one kind")
        return standardize(x, center, rescale is not False, ddof or 0, memory=memory)
    values = numeric(x)
    if "centre" not in memory:
        size, mean, squares = memory.pop("moments", None) or _moments(values)
        memory["centre"] = centre = _per_column(center, mean, 0.0)
        spread = np.sqrt((squares + size * (mean - centre) ** 2) / np.maximum(size - 1, 1))
        memory["spread"] = _per_column(scale, spread, 1.0)
        if not np.all(memory["spread"]):
            raise ValueError("a constant can't be scaled")
    scaled = (values - memory["centre"]) / memory["spread"]
    return Matrix(scaled, x.suffixes) if isinstance(x, Matrix) else scaled


def standardize(
    x: Value, center: Value = True, rescale: bool = True, ddof: int = 0, *, memory: Memory
) -> Value:
    if not rescale or "centre" in memory:
        return scale(x, center, False, memory=memory)
    size, _, squares = memory["moments"] = memory.get("moments") or _moments(numeric(x))
    return scale(x, center, np.sqrt(squares / (size - ddof)), memory=memory)


def orthogonal_powers(
    x: np.ndarray, degree: int, memory: Memory, counts: np.ndarray | None = None
) -> np.ndarray:
    """Orthonormal polynomials of degree 0 and up, by their three-term recurrence.

    Each is x times the last, less its parts along the last two (Forsythe, 1957). In learning,
    each value may stand for `counts` of rows.
    """
    learning = not memory
    if learning and (gaps := np.isnan(x)).any():
        orthogonal_powers(x[~gaps], degree, memory)
        learning = False
    if learning:
        if len(np.unique(x[:1000])) <= degree and len(np.unique(x)) <= degree:
            raise ValueError("the degree must be less than the number of distinct values")
        size = len(x) if counts is None else counts.sum()
        memory.update(mean=np.average(x, weights=counts), centres=[], norms=[np.sqrt(size)])
    x = x - memory["mean"]
    centres = memory["centres"]
    norms = memory["norms"]

    def inner(first: np.ndarray, second: np.ndarray) -> float:
        return first @ (second if counts is None else counts * second)

    powers = np.empty((degree + 1, len(x)))
    powers[0] = 1 / norms[0]
    for k in range(degree):
        raised = x * powers[k] - (norms[k] * powers[k - 1] if k else 0)
        if learning:
            centres.append(inner(raised, powers[k]))
        raised -= centres[k] * powers[k]
        if learning:
            norms.append(np.sqrt(inner(raised, raised)))
        powers[k + 1] = raised / norms[k + 1]
    powers[0] = 1
    return powers


def poly(
    x: Value,
    *others: Value,
    degree: int | None = None,
    raw: bool = False,
    na_rm: bool = False,
    memory: Memory,
    **named: Value,
) -> Matrix:
    # R takes a lone further number as the degree, which is why deg = 2 and df = 2 work there.
    for keyword, value in named.items():
        if not ("degree".startswith(keyword) or keyword == "df"):
            raise TypeError(f"it has no argument {keyword!r}; it takes degree and raw")
        others += (value,)
    numbers = [float(numeric(item)) for item in others if np.ndim(numeric(item)) == 0]
    if degree is not None:
        numbers.append(degree)
    if len(numbers) > 1:
        raise TypeError("it takes one degree; name any other argument, as in raw = TRUE")
    others = tuple(item for item in others if np.ndim(numeric(item)))
    degree = _count(numbers[0] if numbers else 1, "degree")
    inputs = [column for item in (x, *others) for column in np.atleast_2d(numeric(item).T)]
    if not (raw or na_rm or memory) and np.isnan(inputs).any():
        raise ValueError("as in R, poly() allows no missing values; drop those rows first")
    powers = [
        column ** np.arange(degree + 1.0)[:, None]
        if raw
        else orthogonal_powers(column, degree, memory.setdefault(str(i), {}))
        for i, column in enumerate(inputs)
    ]
    if len(powers) == 1:
        return numbered(powers[0][1:].T)
    _count((degree + 1) ** len(inputs), "the number of products of powers")
    backwards = itertools.product(range(degree + 1), repeat=len(inputs))
    degrees = [combination[::-1] for combination in backwards if 0 < sum(combination) <= degree]
    columns = [np.prod([p[d] for p, d in zip(powers, each)], axis=0) for each in degrees]
    return Matrix(np.array(columns).T, tuple(".".join(map(str, each)) for each in degrees))


def _place_knots(
    x: np.ndarray, df: int | None, fewest: int, knots: Value, boundary: Value
) -> Memory:
    """Each inner knot adds one column to the `fewest` that the spline can have."""
    x = x[~np.isnan(x)]
    ends = np.array([x.min(), x.max()]) if boundary is None else np.sort(one_column(boundary))
    if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
        raise ValueError("a spline needs two distinct, finite values for its boundary")
    low, high = ends
    if knots is not None and len(inner := np.sort(one_column(knots))):
        if len(inner) > _MAX_BASIS or np.isnan(inner).any():
            raise ValueError(f"a spline may have {_MAX_BASIS} knots, and none may be missing")
        if df not in (None, fewest + len(inner)):
            raise ValueError(f"these knots give df = {fewest + len(inner)}; leave out df or knots")
        return {"inner": inner, "low": low, "high": high}
    count = 0 if df is None else _count(df, "df") - fewest
    if count < 0:
        warn(f"df = {df} is too small for this spline, so it has {fewest}.")
    inside = np.sort(x[(x >= low) & (x <= high)])
    shares = np.arange(1, count + 1) / max(count + 1, 1)
    inner = np.interp(shares * (len(inside) - 1), np.arange(len(inside)), inside)  # quantiles
    # With many ties a quantile can fall on the boundary; R moves it an eighth of the way in.
    if tied := np.count_nonzero((inner <= low) | (inner >= high)):
        above, below = inner[inner > low], inner[inner < high]
        if len(above):
            inner[inner == low] += (above[0] - low) / 8
        if len(below):
            inner[inner == high] -= (high - below[-1]) / 8
        warn(f"Ties put {tied} of the spline's knots on its boundary.")
    return {"inner": inner, "low": low, "high": high}


def _b_splines(knots: Memory, degree: int) -> Callable[..., np.ndarray]:
    """The B-splines as one function of x, which also gives their derivatives.

    A knot on or beyond the boundary bends nothing within it. It adds a column of zeros, as in R,
    so that the number of columns doesn't depend on the data.
    """
    inner, low, high = knots["inner"], knots["low"], knots["high"]
    inside = inner[(inner > low) & (inner < high)]
    padded = np.concatenate([[low] * (degree + 1), inside, [high] * (degree + 1)])
    columns = np.eye(len(inside) + degree + 1, len(inner) + degree + 1, k=np.sum(inner <= low))
    return scipy.interpolate.BSpline.construct_fast(padded, columns, degree)


def bs(
    x: Value,
    df: int | None = None,
    knots: Value = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Value = None,
    warn_outside: bool = True,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    memory: Memory,
) -> Matrix:
    x, degree = one_column(x), _count(degree, "degree", 0)
    intercept = intercept or include_intercept
    if not memory:
        if lower_bound is not None or upper_bound is not None:
            if Boundary_knots is not None:
                raise TypeError("give Boundary.knots, or lower_bound and upper_bound, not both")
            low = np.nanmin(x) if lower_bound is None else lower_bound
            Boundary_knots = np.array([low, np.nanmax(x) if upper_bound is None else upper_bound])
        fewest = degree + 1 if intercept else degree
        memory.update(_place_knots(x, df, fewest, knots, Boundary_knots))
    if warn_outside and ((x < memory["low"]) | (x > memory["high"])).any():
        warn("Some values lie beyond the boundary knots of bs(), where the curve is unreliable.")
    basis = _b_splines(memory, degree)(x)
    return numbered(basis if intercept else basis[:, 1:])


def ns(
    x: Value,
    df: int | None = None,
    knots: Value = None,
    intercept: bool = False,
    Boundary_knots: Value = None,
    *,
    memory: Memory,
) -> Matrix:
    x = one_column(x)
    if not memory:
        memory.update(_place_knots(x, df, 2 if intercept else 1, knots, Boundary_knots))
    splines = _b_splines(memory, 3)
    used = slice(0 if intercept else 1, None)
    nearest = np.clip(x, memory["low"], memory["high"])
    basis = splines(nearest)
    if len(beyond := np.flatnonzero(abs(x - nearest) > 0)):
        basis[beyond] += (x - nearest)[beyond, None] * splines(nearest[beyond], nu=1)
    # Keep the combinations that have no curvature at either end.
    curvature = splines([memory["low"], memory["high"]], nu=2)[:, used]
    rotation = np.linalg.qr(curvature.T, mode="complete").Q
    return numbered(basis[:, used] @ rotation[:, 2:])
