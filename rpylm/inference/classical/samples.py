"""What a test is given, as vectors or as a formula: one sample, two, pairs or groups."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rpylm.arguments import one_of, refuse_unused
from rpylm.core.call import described
from rpylm.core.scope import Caller
from rpylm.errors import RpylmError, examples
from rpylm.formula.building import frame_of_arguments
from rpylm.formula.columns import from_python, in_order_of, row_numbers
from rpylm.formula.data import Data, PerRow
from rpylm.formula.frame import ModelFrame
from rpylm.formula.language.terms import Formula, as_formula
from rpylm.formula.names import Env
from rpylm.formula.values import Factor, Matrix, Variable, as_factor, is_missing

Sample = ArrayLike | str | Formula
Second = ArrayLike | Data | None  # another vector or, after a formula, its data
ROUNDING = 10 * np.finfo(float).eps  # a spread below this, beside the mean, is no spread


class Named(NamedTuple):
    name: str
    values: Variable


def finite_number(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise RpylmError(f"{name} must be one finite number, not {value!r}.")
    return float(value)


def require_finite(name: str, *samples: np.ndarray) -> None:
    if any(np.isinf(sample).any() for sample in samples):
        raise RpylmError(f"There are infinite values in {name}. Leave those rows out.")


def label_of(value: object) -> str:
    """What a printout calls a vector: its variable, or else its column."""
    text = described(value, Caller())
    if text.startswith("<") and isinstance(value, pd.Series) and value.name is not None:
        return str(value.name)
    return text


def _vector(value: object) -> Named:
    variable = from_python([value] if isinstance(value, numbers.Real) else value)
    if not isinstance(variable, Variable):
        raise RpylmError(
            f"A test takes vectors, or a formula and data, not {type(value).__name__}."
        )
    return Named(label_of(value), variable)


def _complete(first: Named, second: Named) -> tuple[Named, Named]:
    (x_name, x), (y_name, y) = first, second
    kept = ~(is_missing(x) | is_missing(y))
    if kept.all():
        return first, second
    return Named(x_name, x[kept]), Named(y_name, y[kept])


def _present(variable: Named) -> np.ndarray:
    values = row_numbers(*variable)
    return values[~np.isnan(values)]


def factor_of(name: str, value: Variable) -> Factor:
    if isinstance(value, Matrix):
        raise RpylmError(f"{name} must be one column of group labels, not a matrix.")
    factor = as_factor(value)
    return factor.with_levels(factor.used_levels())


@dataclass
class Samples:
    """One sample or two. Pairs are held as the one sample of their differences."""

    name: str
    x: np.ndarray
    y: np.ndarray | None = None
    is_paired: bool = False
    levels: tuple[str, ...] = ()  # of the factor that split them, if one did


class Groups:
    """Values, and the group that each is in."""

    def __init__(self, name: str, values: np.ndarray, factor: Factor) -> None:
        if len(factor.levels) < 2:
            found = examples(factor.levels) or "none"
            raise RpylmError(f"The test needs at least two groups with data; {name} has {found}.")
        self.name, self.values, self.levels = name, values, factor.levels
        self.codes = factor.codes.astype(np.intp)
        self.sizes = np.bincount(self.codes)

    def means(self, values: np.ndarray) -> np.ndarray:
        rough = np.bincount(self.codes, values) / self.sizes
        # A second pass removes the rounding of the first, so a constant group has no spread.
        return rough + np.bincount(self.codes, values - rough[self.codes]) / self.sizes

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each group."""
        require_finite(self.name, self.values)
        self.refuse(self.sizes < 2, "has only one value, and so no variance")
        means = self.means(self.values)
        squares = np.bincount(self.codes, (self.values - means[self.codes]) ** 2)
        return means, squares / (self.sizes - 1)

    def refuse(self, is_unfit: np.ndarray, reason: str) -> None:
        if is_unfit.any():
            level = self.levels[is_unfit.argmax()]
            raise RpylmError(f"Group {level!r} of {self.name} {reason}. Leave it out.")

    def split(self) -> list[np.ndarray]:
        in_order = self.values[np.argsort(self.codes, kind="stable")]
        return np.split(in_order, self.sizes.cumsum()[:-1])


def crossed_groups(frame: ModelFrame, name: str) -> Groups:
    """A group for each combination of the predictors that occurs."""
    values = row_numbers(frame.formula.response, frame.response)
    factors = [factor_of(label, frame.variables[label]) for label in frame.formula.predictors]
    if not factors:
        raise RpylmError(f'{frame.formula} names no groups. Write it as "y ~ group".')
    cells = factors[0]
    for factor in factors[1:]:
        count = len(factor.levels)
        codes, used = pd.factorize(cells.codes.astype(np.intp) * count + factor.codes, sort=True)
        labels = [f"{cells.levels[cell // count]}:{factor.levels[cell % count]}" for cell in used]
        cells = Factor(codes, tuple(labels))
    return Groups(name, values, cells)


class Given:
    """A test's first two arguments, and those that go with a formula."""

    def __init__(
        self, x: Any, y: Any, data: Data | None, subset: PerRow | None, env: Env | None
    ) -> None:
        self.x, self.y, self.subset, self.env = x, y, subset, env
        self.formula = as_formula(x) if isinstance(x, str | Formula) else None
        if self.formula is None:
            refuse_unused("without a formula", data=data, subset=subset, env=env)
        else:
            self.data = one_of(y=y, data=data)

    def frame(self, formula: Formula) -> ModelFrame:
        arguments = {"data": self.data, "subset": self.subset}
        return frame_of_arguments(formula, arguments, Caller(self.env), levels="unchecked")

    def side_by_side(self) -> tuple[Named, Named]:
        """Two vectors with a value for each row, missing or not."""
        if self.y is None:
            raise RpylmError("This test needs a second vector, or a formula and data.")
        (x_name, x), (y_name, y) = _vector(self.x), _vector(self.y)
        if len(x) != len(y):
            raise RpylmError(
                f"Lengths differ: {x_name} has {len(x)} values, but {y_name} has "
                f"{len(y)}. This test needs one of each for every row."
            )
        lined_up = in_order_of(self.y, getattr(self.x, "index", None), y_name)
        if lined_up is not self.y:
            y = from_python(lined_up)
        return Named(x_name, x), Named(y_name, y)

    def pairs(self) -> tuple[Named, Named]:
        """The complete rows of two vectors, or of the formula "~ u + v"."""
        if self.formula is None:
            return _complete(*self.side_by_side())
        frame = self.frame(self.formula)
        if frame.formula.left or len(frame.formula.predictors) != 2:
            raise RpylmError(f'Write the two variables as "~ u + v", not "{self.formula}".')
        first, second = (Named(name, frame.variables[name]) for name in frame.formula.predictors)
        return first, second

    def samples(self, paired: bool = False) -> Samples:
        if self.formula is not None:
            if paired:
                raise RpylmError(
                    "A formula with groups doesn't say which values are pairs. Pass two vectors "
                    'with paired=True, or write "Pair(before, after) ~ 1" without it.'
                )
            return self._samples_of(self.formula)
        if paired:
            first, second = self.pairs()
            name = f"{first.name} and {second.name}"
            x, y = row_numbers(*first), row_numbers(*second)
            require_finite(name, x, y)
            return Samples(name, x - y, is_paired=True)
        first = _vector(self.x)
        if self.y is None:
            return Samples(first.name, _present(first))
        second = _vector(self.y)
        return Samples(f"{first.name} and {second.name}", _present(first), _present(second))

    def _samples_of(self, formula: Formula) -> Samples:
        left = formula.left
        if left and left.calls("Pair") and len(left.children) == 3 and not formula.terms:
            first, second = (child.text for child in left.children[1:])
            frame = self.frame(as_formula(f"I(({first}) - ({second})) ~ 1"))
            return Samples(left.text, row_numbers(left.text, frame.response), is_paired=True)
        if not formula.terms and not formula.has_dot:
            values = row_numbers(formula.response, self.frame(formula).response)
            return Samples(formula.response, values)
        groups = self.groups()
        if len(groups.levels) != 2:
            raise RpylmError(
                f"The test compares two groups, but {groups.name} has {len(groups.levels)}: "
                f"{examples(groups.levels)}. Choose two with subset=."
            )
        x, y = (groups.values[groups.codes == code] for code in (0, 1))
        return Samples(groups.name, x, y, levels=groups.levels)

    def groups(self) -> Groups:
        """From "y ~ group", from values and their groups, or from a list of samples."""
        if self.formula is not None:
            frame = self.frame(self.formula)
            if len(frame.formula.predictors) != 1:
                raise RpylmError(
                    f'Write one grouping, as "y ~ group" or "y ~ interaction(a, b)", '
                    f'not "{self.formula}".'
                )
            name = f"{frame.formula.response} by {frame.formula.predictors[0]}"
            return crossed_groups(frame, name)
        if self.y is None and isinstance(self.x, list | tuple | dict | pd.DataFrame):
            return self._listed_groups()
        values, labels = _complete(*self.side_by_side())
        return Groups(f"{values.name} and {labels.name}", row_numbers(*values), factor_of(*labels))

    def _listed_groups(self) -> Groups:
        listed = dict(enumerate(self.x) if isinstance(self.x, list | tuple) else self.x)
        if not listed or not all(np.ndim(sample) for sample in listed.values()):
            raise RpylmError("Give the group of each value too, or a list of samples.")
        named = (Named(f"sample {key!r}", from_python(each)) for key, each in listed.items())
        samples = list(map(_present, named))
        codes = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        factor = factor_of("x", Factor(codes, tuple(map(str, listed))))
        return Groups(label_of(self.x), np.concatenate(samples), factor)
