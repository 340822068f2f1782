"""Whether two fits can be tested against each other: the same rows, and one within the other."""

import numpy as np

from rpylm.errors import RpylmError, warn
from rpylm.formula.frame import ModelFrame


def check_same_rows(
    one: ModelFrame, two: ModelFrame, counts: tuple[int, int], is_same_response: bool
) -> None:
    remedy = "Fit them to the same rows, such as data.dropna(subset=[...])."
    if counts[0] != counts[1] or one.size != two.size:
        raise RpylmError(f"The models were fitted to {counts[0]} and {counts[1]} rows. {remedy}")
    if not is_same_response and one.formula.response != two.formula.response:
        raise RpylmError(
            f"The responses differ: {one.formula.response} and {two.formula.response}."
        )
    if one.chose_other_rows(two) or not is_same_response:
        raise RpylmError(f"The models were fitted to different rows. {remedy}")


def only_adds_terms(one: ModelFrame, two: ModelFrame) -> bool:
    """The usual case, seen without a pass over the rows. A name may differ in its values."""
    small, large = one.spec.design, two.spec.design
    has_terms = set(small.coded) <= set(large.coded) and small.intercept <= large.intercept
    return has_terms and not two.recipe.contrasts and one.has_same_predictors(two)


def is_within(one: ModelFrame, two: ModelFrame) -> bool:
    """Whether the second design reproduces each column of the first, and the gap in offsets."""
    if only_adds_terms(one, two):
        return True
    large, gap = two.rows().held(), two.less_offset(one.plus_offset(np.zeros(one.size)))
    return all(
        large.triangle(column).solve().rss <= 1e-12 * (column @ column)
        for column in (gap, *one.rows().matrix())
    )


def warn_not_nested(number: int) -> None:
    warn(
        f"Models {number} and {number + 1} are not nested, "
        "so the test between them is invalid. Compare their AICs."
    )
