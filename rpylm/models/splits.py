"""Splits a term of an analysis of variance into the parts due to its contrasts."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from rpylm.errors import RpylmError, examples
from rpylm.formula.language.terms import Term, term_label
from rpylm.models.regression import LinearRegression
from rpylm.printing.statistics import Columns
from rpylm.probability.distributions import pf

Split = Mapping[str, Mapping[str, int | Sequence[int]]]
Parts = dict[str, np.ndarray]  # positions among a term's columns


def _checked(split: Split, widths: Mapping[str, int]) -> dict[str, Parts]:
    if not isinstance(split, Mapping) or not all(isinstance(v, Mapping) for v in split.values()):
        raise RpylmError("Write split as dict(dose=dict(linear=0, rest=[1, 2])).")
    if unknown := split.keys() - widths.keys():
        raise RpylmError(f"The model has no term {examples(unknown)}. It has {examples(widths)}.")
    checked = {term: {k: np.unique(v) for k, v in parts.items()} for term, parts in split.items()}
    for term, parts in checked.items():
        for name, places in parts.items():
            if places.dtype.kind not in "iu" or not np.isin(places, range(widths[term])).all():
                raise RpylmError(
                    f"{name} must hold positions among the contrasts of {term}, which count from 0 "
                    f"to {widths[term] - 1}."
                )
    return checked


def _inherited(term: Term, split: Mapping[str, Parts], widths: Mapping[str, int]) -> Parts:
    """An interaction's columns cross those of its variables, the first varying fastest."""
    divided = [name for name in term if name in split]
    if not divided:
        return {}
    sizes = [widths.get(name, 0) for name in term]
    if np.prod(sizes) != widths[label := term_label(term)]:
        raise RpylmError(f"{label} lacks a main effect, so give its own parts in split=.")
    places, parts = np.unravel_index(np.arange(widths[label]), sizes, order="F"), {}
    for backwards in itertools.product(*(split[name] for name in reversed(divided))):
        chosen = dict(zip(divided, backwards[::-1]))
        inside = [np.isin(places[term.index(k)], split[k][part]) for k, part in chosen.items()]
        parts[".".join(chosen.values())] = np.flatnonzero(np.all(inside, axis=0))
    return parts


def split_squares(fit: LinearRegression, split: Split) -> tuple[list[str], Columns]:
    """The sequential sums of squares, with a row for each part below that of its term."""
    design, solution = fit.design, fit.solution
    spans = {term_label(term): span for term, span in zip(design.terms, design.spans)}
    widths = {label: span.stop - span.start for label, span in spans.items()}
    given, terms = _checked(split, widths), dict(zip(spans, design.terms))
    labels, columns = fit.sequential_squares()
    variance = columns["Mean Sq"][-1] or np.nan
    rows = []
    for label, *numbers in zip(labels[:-1], *columns.values()):
        rows.append((label, *numbers))
        parts = given[label] if label in given else _inherited(terms[label], given, widths)
        for name, places in parts.items():
            effects = solution.effects[np.isin(solution.kept, spans[label].start + places)]
            if df := len(effects):  # else all are aliased
                squares = float(effects @ effects)
                f = squares / df / variance
                p_value = pf(f, df, fit.df_residual, lower_tail=False)
                rows.append((f"  {label}: {name}", df, squares, squares / df, f, p_value))
    rows.append((labels[-1], *(values[-1] for values in columns.values())))
    names, *table = map(list, zip(*rows))
    return names, dict(zip(columns, table))
