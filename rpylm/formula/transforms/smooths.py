"""`s` and `lo` mark the terms that `gam` smooths.

Each gives the design the columns of the term's linear part, and leaves its settings in `memory`.
"""

import itertools

import numpy as np

from rpylm.formula.transforms.arguments import Memory, Value
from rpylm.formula.values import Factor, Matrix, numbered, numeric


def _numbers(x: Value) -> np.ndarray:
    if isinstance(x, Factor):
        raise TypeError("a factor can't be smoothed; give it as a term of its own")
    if np.ndim(values := numeric(x)) != 1:
        raise TypeError("each predictor must be one column; name any setting, as in span = 0.5")
    return values


def s(
    x: Value,
    df: Value = None,
    *,
    k: int | None = None,
    bs: str | None = None,
    by: Value = None,
    memory: Memory,
) -> np.ndarray:
    if by is not None:
        raise TypeError("by= is not supported; fit a gam to each group")
    if df is not None and np.ndim(numeric(df)):
        raise TypeError("s() takes one predictor; for a surface, use lo(x, z) or loess()")
    if df is not None and (k, bs) != (None, None):
        raise TypeError("df sets the smoothness, while k and bs have it chosen; give one kind")
    if df is not None and not numeric(df) >= 1:
        raise ValueError("df must be at least 1, which is a straight line")
    if bs not in (None, "tp", "cr") or (k is not None and not 3 <= k <= 200):
        raise ValueError('bs must be "tp" or "cr", and k from 3 to 200')
    if df is None:
        memory.update(smoother="chosen", k=int(k or 10), bs=bs or "tp")
    else:
        memory.update(smoother="spline", df=float(numeric(df)))
    return _numbers(x)


def lo(
    x: Value, *others: Value, span: float = 0.5, degree: int = 1, memory: Memory
) -> np.ndarray | Matrix:
    inputs = list(map(_numbers, (x, *others)))
    if len(inputs) > 3 or degree not in (1, 2) or not span > 0:
        raise ValueError("lo() takes up to three predictors, a positive span and degree 1 or 2")
    memory.update(smoother="local", span=span, degree=int(degree), inputs=len(inputs))
    columns = list(inputs)
    if degree == 2:
        columns += [each * each for each in inputs]
        columns += [first * second for first, second in itertools.combinations(inputs, 2)]
    return columns[0] if len(columns) == 1 else numbered(np.array(columns).T)
