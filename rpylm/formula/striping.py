"""Chooses how a design's rows are given: in full, sparse, or with large factors left as codes."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import scipy

from rpylm.formula.design import Design, DesignRows, Part, Variables
from rpylm.formula.values import Factor, Matrix, is_sparse
from rpylm.linalg.rows import ALL, Rows
from rpylm.linalg.sparse_rows import sparse_design
from rpylm.linalg.striped_rows import StripedRows
from rpylm.linalg.stripes import Stripe

_FEW_COLUMNS = 8  # for each stripe; fewer are quicker written out
_LITTLE_WORK = 3e7  # rows times columns squared, which takes under a millisecond


def _is_striped(parts: Sequence[Part]) -> bool:
    factors = [part for part in parts if part.coding]
    columns = math.prod(len(part.names) for part in factors)
    return (
        columns >= _FEW_COLUMNS and math.prod(len(part.levels) for part in factors) <= 4 * columns
    )


def _pass_time(columns: int, stripes: int = 0) -> float:
    """Roughly, in nanoseconds for each row."""
    return columns * (1 + columns / 100) + 1.5 * stripes * (1 + columns + stripes / 2)


def _cells(factors: Sequence[Part], variables: Variables) -> tuple[np.ndarray, int]:
    """Each row's combination of levels, in which the first varies fastest, and their number."""
    cells, count = np.empty(0, int), 1
    for part in factors:
        factor = variables[part.label]
        assert isinstance(factor, Factor)
        codes = np.maximum(factor.codes, 0)  # new data may have gaps, which are blanked out later
        cells = codes if count == 1 else cells + count * codes.astype(np.intp)
        count *= len(part.levels)
    return cells, count


def _part_coding(part: Part) -> "scipy.sparse.csr_array":
    if part.coding and part.coding.indicated is None:
        return scipy.sparse.csr_array(part.by_level())
    every = scipy.sparse.eye_array(len(part.levels or part.names), format="csr")
    return every[:, part.coding.indicated] if part.coding else every


def _term_coding(parts: Sequence[Part]) -> "scipy.sparse.csr_array":
    """How the columns of a term's stripes (rows) add up to its own (columns)."""
    slowest_first = parts[::-1]
    codings = list(map(_part_coding, slowest_first))
    whole = scipy.sparse.csr_array(reduce(scipy.sparse.kron, codings))
    rows = np.arange(whole.shape[0]).reshape([coding.shape[0] for coding in codings])
    numbers_first = np.argsort([bool(part.coding) for part in slowest_first], kind="stable")
    return whole[rows.transpose(numbers_first).ravel()]


def design_rows(
    design: Design, variables: Variables, size: int, check: Callable[[], None] | None = None
) -> Rows:
    """In whichever form a pass over them is quicker."""
    if isinstance(x := variables.get("x"), Matrix) and is_sparse(x.values):  # the only predictor
        return sparse_design(x.values, design.intercept)
    whole = DesignRows(design, variables, size, check)
    if size * design.width**2 < _LITTLE_WORK or size <= design.width:
        return whole
    striped = [term for term, parts in enumerate(design.parts) if _is_striped(parts)]
    numbers = [[part for part in design.parts[term] if not part.coding] for term in striped]
    counts = [math.prod(len(part.names) for part in parts) for parts in numbers]
    is_plain = ~np.isin(design.assign - 1, striped)
    if _pass_time(int(is_plain.sum()), sum(counts)) >= _pass_time(design.width):
        return whole

    whole.check()
    stripes: list[Stripe] = []
    known_cells: dict[tuple[str, ...], tuple[np.ndarray, int]] = {}
    for term, parts, count in zip(striped, numbers, counts):
        factors = [part for part in design.parts[term] if part.coding]
        labels = tuple(part.label for part in factors)
        cells = known_cells.setdefault(labels, _cells(factors, variables))
        if parts:
            whole.write(parts, ALL, columns := np.empty((count, size)))
            stripes += [Stripe(*cells, values) for values in columns]
        else:
            stripes.append(Stripe(*cells))
    plain = DesignRows(design.without(striped), variables, size, check)
    codings = [
        scipy.sparse.eye_array(plain.width),
        *(_term_coding(design.parts[t]) for t in striped),
    ]
    in_design_order = np.argsort(np.argsort(~is_plain, kind="stable"))
    coding = scipy.sparse.csr_array(scipy.sparse.block_diag(codings))[:, in_design_order]
    return StripedRows(plain, stripes, coding, design.noise)
