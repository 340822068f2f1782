"""`glm` on partitioned data: the ordinary iteration, with a pass over the partitions for each step.

Where that iteration would hold a value for each row, it is handed a `Position`, which says how any
partition can work them out. One pass there gives the deviance, and the triangle for the next step.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from rpylm.errors import quietly
from rpylm.formula.design import Design
from rpylm.formula.frame import ModelFrame
from rpylm.formula.partitioned.frame import PartitionedFrame
from rpylm.formula.values import Factor
from rpylm.linalg.least_squares import LeastSquares
from rpylm.linalg.triangle import Triangle
from rpylm.models.families import Family
from rpylm.models.generalised_regression import GeneralisedRegression, Start
from rpylm.models.iteration import Iteration, Move, Outcome
from rpylm.models.partitioned import Partitioned
from rpylm.models.reweighting import Likelihood

# Fields of `Outcome`, in the order in which stored fits hold them.
_PROGRESS = ("deviances", "converged", "at_boundary", "went_astray", "last_move")


class Line(NamedTuple):
    """A linear predictor, less the offset."""

    design: Design
    slopes: np.ndarray

    def on(self, frame: ModelFrame) -> np.ndarray:
        return frame.rows(self.design).times(self.slopes)


@dataclass(frozen=True)
class Columns:
    """Some of a design's columns, which stand in for its `Rows`."""

    frame: PartitionedFrame
    design: Design
    chosen: list[int]

    @property
    def width(self) -> int:
        return len(self.chosen)

    @property
    def intercept(self) -> bool:
        return self.design.intercept and self.chosen[:1] == [0]

    def on_columns(self, columns: list[int]) -> "Columns":
        return Columns(self.frame, self.design, [self.chosen[column] for column in columns])

    def times(self, slopes: np.ndarray) -> Line:
        whole = np.zeros(self.design.width)
        whole[self.chosen] = slopes
        return Line(self.design, whole)


@dataclass(eq=False)
class Position:
    line: Line | None  # None at the family's own starting values
    columns: Columns  # those of the next step
    before: "Position | None" = None
    found: dict[str, Any] = field(default_factory=dict)  # by the pass, if it has been made


Reached = Outcome[Position]


def _likelihood_on(frame: ModelFrame, family: Family) -> Likelihood:
    response = frame.response
    if isinstance(response, Factor):  # failure is the first level of all the partitions
        response = 1.0 * (response.codes > 0)
    values = family.response(response, frame.formula.response, frame.weights_or_ones())
    return Likelihood(family, values, 0.0 if frame.offset is None else frame.offset)


def _link_values(frame: ModelFrame, whole: Likelihood, line: Line | None) -> np.ndarray:
    if line is None:
        return whole.weighted.first_link_values(None, None)
    return (line.on(frame) + whole.offset)[whole.used]


def _level_sums(own: Likelihood) -> dict[str, Any]:
    """For the null deviance, which is that within the partitions plus that between their means."""
    values, weights, _ = own.response
    mean = weights @ values / weights.sum()
    within = weights @ own.family.unit_deviance(values, np.full(len(values), mean))
    offsets = np.mean(own.offset) * len(values)
    sums = {"count": len(values), "within": float(np.nan_to_num(within)), "offsets": offsets}
    return sums | {"means": [mean], "weights": [weights.sum()]}


@np.errstate(all="ignore")
def _visit(
    family: Family, columns: Columns, held: Line | None, lines: list[Line | None], frame: ModelFrame
) -> dict[str, Any] | None:
    """One partition's share of the sums at the last of the `lines`. `held` is a further offset."""
    whole = _likelihood_on(frame, family)
    if not whole.response.weights.any():
        return None
    *earlier, link_values = (_link_values(frame, whole, line) for line in lines)
    own = (whole if held is None else whole.holding(held.on(frame))).weighted
    means, deviance = own.evaluate(link_values)
    found: dict[str, Any] = {"deviance": deviance if np.isfinite(link_values).all() else math.inf}
    if not earlier:
        found |= _level_sums(own)
    if not math.isfinite(found["deviance"]):
        return found
    rows = frame.rows(columns.design).on_rows(whole.used)
    if columns.chosen != list(range(rows.width)):
        rows = rows.on_columns(columns.chosen)
    found |= {"triangle": rows.triangle(*own.working(link_values, means))}
    found |= {"ends": [means.min(), means.max()], "links": (link_values - own.offset).sum()}
    if family.fixed_dispersion:
        found["likelihood"] = family.log_likelihood(own.response, means, deviance)
    if earlier:
        _, weights = own.working(earlier[0], family.link.inverse(earlier[0]))
        move = own.move(earlier[0], link_values, weights)
        found |= {"squares": move.weighted_squares, "largest": [move.largest]}
        found["inward"] = [own.inward_move(earlier[0], link_values)]
        found["pearson"] = own.working_squares(link_values, means, weights)
    return found


def _log_likelihood(
    family: Family, line: Line | None, deviance: float, total: float, frame: ModelFrame
) -> float:
    """The partition takes its share of the deviance, so that all have the same dispersion."""
    whole = _likelihood_on(frame, family)
    response, means = whole.weighted.response, family.link.inverse(_link_values(frame, whole, line))
    share = len(means) if family.name == "gaussian" else response.weights.sum()
    return family.log_likelihood(response, means, deviance * share / total)


@dataclass(frozen=True)
class PartitionedLikelihood(Iteration[Columns, Position]):
    """The counterpart of `Likelihood`. A position stands for its link values, means and weights."""

    held: Line | None = None  # a coefficient that is being profiled

    def columns(self, frame: PartitionedFrame, design: Design) -> Columns:
        return Columns(frame, design, list(range(design.width)))

    def holding(self, values: Line) -> Self:
        return replace(self, held=values)

    def maximise(
        self, rows: Columns, start: np.ndarray | None = None, near: Position | None = None
    ) -> Reached:
        return self._with_restart(rows, rows.intercept, start, near)

    def first_link_values(self, rows: Columns, near: Position | None) -> Position:
        return Position(near.line if near else None, rows)

    def link_values(
        self, rows: Columns, slopes: np.ndarray, before: Position | None = None
    ) -> Position:
        line = rows.times(slopes)
        if self.held:
            line = Line(line.design, line.slopes + self.held.slopes)
        return Position(line, rows, before)

    def is_finite(self, link_values: Position) -> bool:
        return True  # or the deviance wouldn't be

    def evaluate(self, link_values: Position) -> tuple[Position, float]:
        position = link_values
        if not position.found:
            lines = [each.line for each in (position.before, position) if each]
            job = partial(_visit, self.family, position.columns, self.held, lines)
            found = position.columns.frame.total(job, "Iterating")
            position.found = found or {}
        return position, position.found["deviance"]

    def step(
        self, rows: Columns, link_values: Position, means: Position
    ) -> tuple[LeastSquares, Position]:
        return means.found["triangle"].solve(self.tol), link_values

    def move(self, before: Position, after: Position, weights: Position) -> Move:
        if not math.isfinite(after.found["deviance"]):
            return Move(math.nan, math.nan)
        return Move(after.found["squares"], max(after.found["largest"]))

    def inward_move(self, before: Position, after: Position) -> float:
        return max(after.found["inward"])

    def level(self, result: Reached) -> float:
        sums = level_sums(result)
        mean = np.average(sums["means"], weights=sums["weights"], keepdims=True)
        return self.family.link.apply(mean)[0] - sums["offsets"] / sums["count"]

    def pearson(self, result: Reached) -> float:
        return result.means.found["pearson"]

    def mean_range(self, result: Reached) -> tuple[float, float]:
        ends = result.means.found["ends"]
        return min(ends), max(ends)

    def mean_link(self, result: Reached) -> float:
        return result.means.found["links"] / level_sums(result)["count"]

    def log_likelihood(self, result: Reached) -> float:
        position = result.means
        if type(self.family).log_likelihood is Family.log_likelihood:
            return math.nan
        if "likelihood" not in position.found:
            frame = position.columns.frame
            total = frame.nobs if self.family.name == "gaussian" else frame.census.weight
            job = partial(_log_likelihood, self.family, position.line, result.deviance, total)
            position.found["likelihood"] = frame.total(job)
        return position.found["likelihood"]


def level_sums(result: Reached) -> dict[str, Any]:
    """The first pass of an iteration gathers them."""
    position = result.link_values
    while position.before:
        position = position.before
    return position.found


class PartitionedGeneralised(Partitioned, GeneralisedRegression):
    # Inference hands one's results only to the other, so it needn't know that they differ in type.
    likelihood: PartitionedLikelihood  # type: ignore[assignment]
    iterated: Reached  # type: ignore[assignment]

    def __init__(
        self,
        frame: PartitionedFrame,
        family: Family,
        start: Start | None,
        solved: dict[str, Any] | None = None,
        **control: float,
    ) -> None:
        """`solved` is what `stored` gave, and saves reading the rows."""
        self.frame, self.design = frame, frame.spec.design
        self._set_up(family, start, control)
        label = frame.formula.response
        if isinstance(classes := frame.spec.shapes[label], Factor):  # for its checks of the levels
            count = len(classes.levels)
            family.response(replace(classes, codes=np.arange(count)), label, np.ones(count))
        self.likelihood = PartitionedLikelihood(family, None, **control)
        columns = self.likelihood.columns(frame, self.design)
        if solved:
            self.iterated = _restored(solved, columns, self.likelihood.tol)
            self.nobs, self.null_deviance = solved["nobs"], solved["null_deviance"]
        else:
            self.iterated = self.likelihood.maximise(columns, self.start)
            self.nobs = level_sums(self.iterated)["count"]
            self._warn_if_unreliable(partial(self.likelihood.is_separated, columns))
        self.solution, self.deviance = self.iterated.solution, self.iterated.deviance

    @cached_property
    def null_deviance(self) -> float:
        likelihood, spec = self.likelihood, self.frame.spec
        if self.design.intercept and not spec.has_offset:
            sums = level_sums(self.iterated)
            means, weights = np.array(sums["means"]), np.array(sums["weights"])
            overall = np.full(len(means), weights @ means / weights.sum())
            with np.errstate(all="ignore"):
                between = weights @ self.family.unit_deviance(means, overall)
            return sums["within"] + float(np.nan_to_num(between))
        null = Columns(self.frame, self.design, [0] if self.design.intercept else [])
        if self.design.intercept:
            return likelihood.maximise(null, near=self.iterated.link_values).deviance
        return likelihood.evaluate(likelihood.link_values(null, np.zeros(0)))[1]

    @np.errstate(all="ignore")
    def on_part(self, frame: ModelFrame) -> GeneralisedRegression:
        part = self._part(GeneralisedRegression, frame)
        with quietly():
            part.likelihood = whole = _likelihood_on(frame, self.family)
        part.observed, part.case_weights, _ = whole.response
        part.dispersion = self.dispersion
        before = _link_values(frame, whole, self.iterated.weights.line)
        part.solver_weights = weights = np.zeros(frame.size)
        _, weights[whole.used] = whole.weighted.working(before, self.family.link.inverse(before))
        return part

    def __getstate__(self) -> dict[str, Any]:
        """A worker needs none of the earlier steps."""
        columns = self.likelihood.columns(self.frame, self.design)
        return vars(self) | {"iterated": _restored(self._outcome(), columns, self.likelihood.tol)}

    def stored(self) -> dict[str, Any]:
        self.log_likelihood()  # which is then among what was found
        return self._outcome() | {"nobs": self.nobs, "null_deviance": self.null_deviance}

    def _outcome(self) -> dict[str, Any]:
        result, earlier = self.iterated, self.iterated.weights.line
        return {
            "factor": self.solution.factor,
            "slopes": self.solution.slopes,
            "earlier": earlier and earlier.slopes,
            "found": {k: v for k, v in result.means.found.items() if k != "triangle"},
            "progress": [getattr(result, name) for name in _PROGRESS],
        }


def _restored(solved: dict[str, Any], columns: Columns, tol: float) -> Reached:
    design, earlier = columns.design, solved["earlier"]
    solution = Triangle(solved["factor"], 0, design.intercept, design.noise).solve(tol)
    solution.slopes = solved["slopes"]
    before = Position(None if earlier is None else Line(design, earlier), columns)
    position = Position(Line(design, solution.slopes), columns, before, solved["found"])
    return Outcome(solution, position, position, before, **dict(zip(_PROGRESS, solved["progress"])))
