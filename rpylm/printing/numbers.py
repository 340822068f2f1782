"""R's rules for turning numbers into text. `None` stands for R's NA, as distinct from NaN."""

import math
import sys
from collections.abc import Iterable, Sequence
from math import isfinite

Number = float | None
EPSILON = sys.float_info.epsilon


def _word(value: Number) -> str:
    if value is None:
        return "NA"
    return {math.inf: "Inf", -math.inf: "-Inf"}.get(value, "NaN")


def _common_notation(values: Iterable[float], digits: int) -> str:
    """The narrower of fixed and scientific notation that gives every value its digits."""
    rounding = f"%.{digits - 1}e"
    exponent_at = digits + 2 if digits > 1 else 2
    whole = most_digits = 1
    decimals = sign = long_exponent = 0
    for value in values:
        text = rounding % abs(value)
        exponent = int(text[exponent_at:])
        needed = len(text[: exponent_at - 1].rstrip("0")) - 1 or 1
        width = exponent + 1 if exponent > 0 else 1
        # 99999.2 rounds up to 1e+05, yet takes only five places in fixed notation.
        is_power_of_ten = needed == 1 and 0 < exponent < 23
        if is_power_of_ten and abs(value) < 10**exponent - 0.5 / 10 ** max(0, digits - exponent):
            width -= 1
        if value < 0:
            sign, width = 1, width + 1
        if width > whole:
            whole = width
        if needed > most_digits:
            most_digits = needed
        if needed - exponent - 1 > decimals:
            decimals = needed - exponent - 1
        if not -100 < exponent < 100:
            long_exponent = 1
    fixed_width = whole + (decimals + 1 if decimals else 0)
    mantissa_width = most_digits + 1 if most_digits > 1 else 1
    scientific_width = sign + mantissa_width + 4 + long_exponent
    if fixed_width <= scientific_width:
        return f"%.{decimals}f"
    return f"%{scientific_width}.{most_digits - 1}e"


def format_numbers(values: Sequence[Number], digits: int = 7) -> list[str]:
    """R's `format`: one notation and one width for all the values."""
    finite = [value for value in values if value is not None and isfinite(value)]
    notation = _common_notation(finite, digits)
    # Adding zero turns -0.0 into 0.0.
    texts = [notation % (v + 0.0) if v is not None and isfinite(v) else _word(v) for v in values]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_number(value: Number, digits: int = 7) -> str:
    if value is None or not isfinite(value):
        return _word(value)
    return _common_notation([value], digits) % (value + 0.0)


def format_general(value: float, digits: int) -> str:
    """R's `formatC`, which is C's %g padded to `digits + 1` places."""
    return (f"{value:.{digits}g}" if isfinite(value) else _word(value)).rjust(digits + 1)


def format_signif(value: float, digits: int) -> str:
    """Round to significant digits, then format: 123456 becomes 123500."""
    return format_number(float(f"{value:.{digits}g}"))


def format_p_values(values: Sequence[float], digits: int, floor: float = EPSILON) -> list[str]:
    """R's `format.pval`: large and small values each share a format; tiny ones get a bound."""
    texts = ["NA"] * len(values)
    smallest_fixed = 1e-4 if digits > 1 else 1e-3
    large = [i for i, p in enumerate(values) if p >= smallest_fixed]
    small = [i for i, p in enumerate(values) if floor <= p < smallest_fixed]
    width = 0
    for group in filter(None, (large, small)):
        for i, text in zip(group, format_numbers([values[i] for i in group], digits)):
            texts[i] = text
        width = max(width, len(text))
    if tiny := [i for i, p in enumerate(values) if p < floor]:
        digits = max(1, digits - 2)
        if width and digits + 6 > width:
            digits = max(1, width - 7)
        bound = ("<" if digits == 1 and width <= 6 else "< ") + format_number(floor, digits)
        for i in tiny:
            texts[i] = bound
    return texts


def round_all(values: Sequence[Number], decimals: int) -> list[Number]:
    """R's `round`: the nearer neighbour as measured in floating point, the even one on a tie."""
    scale = 10.0 ** min(decimals, 308)
    rounded = list(values)
    for i, value in enumerate(values):
        if value is not None and abs(value) * scale < 1e15:
            steps = math.floor(value * scale)
            below, above = steps / scale, (steps + 1) / scale
            lean = (value - below) - (above - value)
            rounded[i] = above if lean > 0 or (lean == 0 and steps % 2) else below
    return rounded


def zap_small(values: Sequence[Number], digits: int) -> list[Number]:
    """Round so that values negligible beside the largest become zero."""
    largest = max((abs(v) for v in values if v is not None and v == v), default=0.0)
    decimals = max(0.0, digits - math.log10(largest)) if largest else digits
    return round_all(values, math.floor(decimals + 0.5))


def nan_as_na(values: Iterable[float]) -> list[Number]:
    return [None if value != value else value for value in values]


def number_label(value: float) -> str:
    """A number as R writes it in a level or in code."""
    if abs(value) < 1e5 and value == int(value):
        return str(int(value))
    return format_number(value, 15)
