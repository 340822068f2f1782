"""A subset of a design's columns, as a model frame that `lm` can fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rpylm.formula.building import model_frame
from rpylm.formula.data import Columns
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame, Recipe
from rpylm.formula.language import syntax
from rpylm.formula.language.syntax import Node
from rpylm.formula.language.terms import Formula
from rpylm.formula.names import Known
from rpylm.formula.values import Matrix


def _expression(frame: ModelFrame, design: Design, column: int) -> Node:
    """An expression in the formula's variables whose value is this one column."""
    term = design.assign[column] - 1
    place, pieces = column - design.spans[term].start, []
    for part in design.parts[term]:
        place, own = divmod(place, len(part.names))
        node = frame.formula.variables[part.label]
        if part.coding:
            lists = part.levels, part.by_level()[:, own].tolist()
            constants = [syntax.call("c", *map(syntax.constant, values)) for values in lists]
            node = syntax.call("coded", syntax.call("factor", node), *constants)
        elif isinstance(frame.spec.shapes[part.label], Matrix):
            node = syntax.build("index", None, [node, syntax.BLANK, syntax.constant(own + 1.0)])
        pieces.append(syntax.call("I", node))
    return syntax.joined("*", pieces)


def _of_matrix(frame: ModelFrame, names: Sequence[str], columns: np.ndarray) -> ModelFrame:
    response = "y"
    while response in names:
        response += "_"
    data = {response: frame.response, **dict(zip(names, columns))}
    right = syntax.joined("+", list(map(syntax.name, names)))
    formula = Formula(syntax.name(response), right)
    return model_frame(
        Recipe(formula, Columns(data, frame.index), weights=frame.weights), Known({})
    )


def frame_of_columns(
    frame: ModelFrame, design: Design, names: Sequence[str], subset: Sequence[int]
) -> ModelFrame:
    """In the formula's own terms where they give just these columns; else column by column."""
    columns = sorted(subset)[design.intercept :]
    if frame.recipe.from_matrix:
        matrix = frame.rows(design).matrix()[columns]
        frame = _of_matrix(frame, [names[column] for column in columns], matrix)
        design, columns = frame.spec.design, list(range(1, len(columns) + 1))
        terms = design.terms
    else:
        terms = [design.terms[term - 1] for term in dict.fromkeys(design.assign[columns])]
    formula = frame.formula
    if formula.intercept and len(columns) == len(subset):
        formula = formula.updated(Formula.parse(". ~ . - 1"))
    chosen = frame.with_formula(formula.with_terms(terms))
    wanted, got = {design.names[column] for column in columns}, chosen.spec.design.names
    if len(got) == len(subset) and wanted.issubset(got):
        return chosen
    meanings, nodes = {}, {}
    for column in columns:
        if (label := design.names[column]) in formula.variables:
            nodes[label] = formula.variables[label]
        else:
            meanings[label] = _expression(frame, design, column)
            node = syntax.name(label)
            nodes[node.text] = node
    by_column = formula.with_terms([(label,) for label in nodes], nodes)
    recipe = replace(frame.recipe, formula=by_column, contrasts={}, usable=frame.usable())
    frame.check_unchanged()
    return model_frame(recipe, Known(frame.training.outside | frame.given | meanings))
