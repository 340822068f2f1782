"""Whether two fits can be tested against each other: the same rows, and one within the other."""

import numpy as np

from rpylm.errors import RpylmError, warn
from rpylm.formula.frame import ModelFrame
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.formula.transforms.contrasts import default_contrast
from rpylm.formula.values import Factor, Matrix, Variable


def same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or np.array_equal(first, second)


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
    has_labels = not one.is_partitioned
    has_other_labels = (
        has_labels and one.data_index.equals(two.data_index) and not one.index.equals(two.index)
    )
    if has_other_labels or not is_same_response:
        raise RpylmError(f"The models were fitted to different rows. {remedy}")


def _gives_same_columns(small: Variable, large: Variable) -> bool:
    if isinstance(small, Factor) and isinstance(large, Factor):
        spans_all_levels = isinstance(default_contrast(large), str)  # a matrix might not
        return spans_all_levels and same(small.codes, large.codes)
    if isinstance(small, Matrix) and isinstance(large, Matrix):
        return same(small.values, large.values)
    return isinstance(small, np.ndarray) and isinstance(large, np.ndarray) and same(small, large)


def only_adds_terms(one: ModelFrame, two: ModelFrame) -> bool:
    """The usual case, seen without a pass over the rows. A name may differ in its values."""
    small, large = one.spec.design, two.spec.design
    has_terms = set(small.coded) <= set(large.coded) and small.intercept <= large.intercept
    if not has_terms or two.recipe.contrasts:
        return False
    labels = one.formula.predictors
    if isinstance(one, PartitionedFrame):
        is_plain = all(getattr(two.spec.shapes[v], "contrast", None) is None for v in labels)
        return is_plain and one.has_same(two, "(offset)", *labels)
    are_same = (_gives_same_columns(one.variables[v], two.variables[v]) for v in labels)
    return same(one.offset, two.offset) and all(are_same)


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
