"""`regsubsets`: the best subsets of each size."""

import string
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose, examples, warn
from rpylm.formula.design import Design
from rpylm.formula.scope import Caller
from rpylm.formula.terms import Formula
from rpylm.models.call import Call
from rpylm.models.families import numeric_response
from rpylm.models.linear import LinearFit, frame_and_call
from rpylm.resampling.arguments import refuse_unused, switch, whole_number
from rpylm.selection.predictors import numeric_matrix, row_labels, row_values
from rpylm.selection.subset_results import Subsets
from rpylm.selection.subset_search import METHODS, SubsetSearch

MOST_CANDIDATES = 64


def _table_of(x: Any, y: Any, weights: Any) -> tuple[str, pd.DataFrame]:
    values, names, index = numeric_matrix(x, "x")
    if index is None and (labels := row_labels(y, weights)) is not None:
        index = labels if len(labels) == len(values) else None
    count = values.shape[1]
    names = names or (
        list(string.ascii_lowercase[:count]) if count <= 26 else [f"V{j + 1}" for j in range(count)]
    )
    response = "y"
    while response in names:
        response += "_"
    table = pd.DataFrame(values, index, names, copy=True)
    table[response] = numeric_response(row_values("y", y, len(values), index), "y")
    return f"{response} ~ .", table


def _picked(wanted: Any, count: int, argument: str) -> list[Any]:
    """Names and positions as they are; of a mask, the labels or positions that are True."""
    if wanted is None:
        return []
    if isinstance(wanted, str) or not hasattr(wanted, "__iter__"):
        wanted = [wanted]
    items = pd.Series(wanted if isinstance(wanted, Mapping | pd.Series) else list(wanted))
    if pd.api.types.infer_dtype(items) != "boolean":
        return items.tolist()
    if items.index.dtype.kind == "i" and len(items) != count:
        raise RpylmError(
            f"As a mask, {argument} needs a value for each of the {count} columns besides the "
            f"intercept, not {len(items)}. Or give the columns' names."
        )
    return items.index[items.to_numpy(bool)].tolist()


def _forced_columns(full: LinearFit, names: Sequence[str], wanted: Any, argument: str) -> list[int]:
    """From column names, term labels, positions among the candidates from 0, or a mask."""
    design, labels = full.design, full.frame.formula.term_labels
    columns: list[int] = []
    for item in _picked(wanted, design.width - design.intercept, argument):
        if item in names:
            columns.append(names.index(item))
        elif item in labels:
            columns += range(design.width)[design.spans[labels.index(item)]]
        elif item in range(design.width - design.intercept):
            columns.append(int(item) + design.intercept)
        else:
            raise RpylmError(
                f"{argument} has {item!r}, which is none of "
                f"{examples(names[design.intercept :], 12)}."
            )
    if design.intercept and 0 in columns and argument == "force_out":
        raise RpylmError("To leave out the intercept, use intercept=False.")
    return sorted(set(columns) - ({0} if design.intercept else set()))


def regsubsets(
    formula: Any = None,
    data: Any = None,
    weights: Any = None,
    nbest: int = 1,
    nvmax: int | None = 8,
    force_in: Any = None,
    force_out: Any = None,
    intercept: bool = True,
    method: str = "exhaustive",
    really_big: bool = False,
    *,
    keep_terms: bool = False,
    subset: Any = None,
    x: Any = None,
    y: Any = None,
) -> Subsets:
    """Find the `nbest` best models of each size up to `nvmax`, from a formula and data, or x and y.

    `method` is "exhaustive", "forward", "backward" or "seqrep". A size counts columns besides the
    intercept; `keep_terms=True` moves a term's columns together. An exhaustive search of more
    than 64 candidates needs `really_big=True`.

    >>> best = regsubsets("Salary ~ .", data("Hitters"), nvmax=19)
    >>> formula(best.select("BIC"))
    Salary ~ AtBat + Hits + Walks + CRBI + Division + PutOuts
    """
    method = choose("method", method, METHODS)
    nbest, intercept = whole_number("nbest", nbest), switch("intercept", intercept)
    if (x is not None and formula is not None) or (y is not None and data is not None):
        raise RpylmError("Give either a formula and data, or x and y.")
    formula = formula if x is None else x
    shown = {"x": formula, "y": data if y is None else y}
    from_matrix = not isinstance(formula, str | Formula)
    if from_matrix:
        formula, data = _table_of(shown["x"], shown["y"], weights)
    else:
        refuse_unused("with a formula, which names the response. Give data=", y=y)
    frame, lm_call = frame_and_call(
        "lm", formula, {"data": data, "subset": subset, "weights": weights}
    )
    coded = Design(frame).coded  # as in leaps, factors keep their baselines without the intercept
    if not intercept:
        frame = frame.with_formula(frame.formula.updated(Formula.parse(". ~ . - 1")))
    full = LinearFit(frame, lm_call, {}, Design(frame, coded))
    if not np.ptp(full.observed):
        raise RpylmError("The response is constant, so there is nothing to explain.")
    design, names = full.design, list(full.design.names)
    if from_matrix:
        names[design.intercept :] = data.columns[:-1]
    forced, barred = (
        _forced_columns(full, names, *pair)
        for pair in ((force_in, "force_in"), (force_out, "force_out"))
    )
    groups = [list(range(span.start, span.stop)) for span in design.spans]
    if keep_terms:
        forced, barred = (
            [c for g in groups if set(g) & set(chosen) for c in g] for chosen in (forced, barred)
        )
    else:
        groups = [[column] for group in groups for column in group]
    if both := set(forced) & set(barred):
        raise RpylmError(f"{examples(names[c] for c in both)} is forced both in and out.")
    groups = [group for group in groups if group[0] not in forced + barred]
    nvmax = design.width if nvmax is None else whole_number("nvmax", nvmax)
    if not groups or nvmax <= len(forced):
        raise RpylmError(
            "There is nothing to search: it takes a free predictor, "
            "and nvmax above the number forced in."
        )
    if method == "exhaustive" and not really_big:
        _check_size(len(groups), full.nobs - design.intercept)
    if full.rank < min(design.width, full.nobs):
        aliased = [names[column] for column in np.flatnonzero(np.isnan(full.estimates))]
        warn(
            f"Linear dependencies: earlier columns already determine {examples(aliased, 12)}. "
            "No subset holds a whole dependency."
        )
    search = SubsetSearch(design.intercept, forced, groups, method, nbest, nvmax)
    options = {
        "nbest": nbest if nbest != 1 else None,
        "nvmax": nvmax if nvmax != 8 else None,
        "force_in": force_in,
        "force_out": force_out,
    }
    options |= {
        "intercept": None if intercept else False,
        "method": None if method == "exhaustive" else method,
    }
    call = Call("regsubsets", {} if from_matrix else lm_call.arguments).with_arguments(
        Caller(), (shown if from_matrix else {}) | options
    )
    return Subsets(full, names, search, barred, call)


def _check_size(candidates: int, room: int) -> None:
    if candidates > MOST_CANDIDATES or candidates > max(room, 24):
        raise RpylmError(
            f"An exhaustive search of {candidates} candidates may take hours; "
            f"the limit is {MOST_CANDIDATES}, or 24 "
            "if they outnumber the rows. Use method='forward' or 'seqrep', or really_big=True."
        )
