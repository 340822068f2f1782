"""`glmnet`: ridge, lasso and elastic-net paths."""

from typing import Any

import numpy as np
import pandas as pd

from rpylm.errors import RpylmError, choose
from rpylm.formula.columns import name_index
from rpylm.formula.design import INTERCEPT
from rpylm.formula.terms import Formula
from rpylm.models.call import Call
from rpylm.models.generics import coef, predict
from rpylm.printing.fields import Copied
from rpylm.printing.numbers import round_all
from rpylm.printing.result import Result, verb
from rpylm.printing.table import Table
from rpylm.resampling.arguments import refuse_unused, switch
from rpylm.selection.glmnet_input import Sample, prepare, read_penalties, read_sample
from rpylm.selection.penalised_paths import GaussianProblem, GeneralisedProblem, Path
from rpylm.selection.predictors import by_model


class PenalisedFit(Result):
    """A path of fits. `lambda_`, `df`, `dev_ratio` and `a0` are arrays with an entry for each."""

    lambda_, df, dev_ratio, a0 = Copied(), Copied(), Copied(), Copied()

    def __init__(
        self, sample: Sample, problem: GaussianProblem | GeneralisedProblem, call: Call
    ) -> None:
        self.predictors = sample.predictors
        self.family = sample.family
        self.classes = sample.classes
        self.call = call
        self._problem, self.path = problem, problem.path()
        self.lambda_, self.a0 = self.path.penalties, self.path.intercepts
        self.dev_ratio = self.path.explained
        self.df = np.count_nonzero(self.path.slopes, axis=1)
        self.nulldev, self.nobs = problem.null_deviance, problem.rows

    predict, plot = verb("predict"), verb("plot")

    @property
    def beta(self) -> pd.DataFrame:
        names = self.predictors.names
        return pd.DataFrame(
            self.path.all_slopes(len(names)).T, names, [f"s{i}" for i in range(len(self.df))]
        )

    def _problem_for(self, x: Any, y: Any, weights: Any) -> GaussianProblem | GeneralisedProblem:
        if x is None:
            refuse_unused("without x=. Give x, y and any weights, or none", y=y, weights=weights)
            return self._problem
        if weights is None and "weights" in self.call.arguments:
            raise RpylmError("The fit has weights, so give weights= too, or leave out x and y.")
        sample = read_sample(x, y, None, weights, self.family)
        if not isinstance(x, str | Formula):
            sample.columns = self.predictors.of(x)[0]
        elif sample.predictors.names != self.predictors.names:
            raise RpylmError("The formula x= must give the columns that were fitted.")
        return sample.problem(self._problem.penalty)

    def at(
        self, s: Any, exact: bool = False, x: Any = None, y: Any = None, weights: Any = None
    ) -> Path:
        """The path at `s`. As in R, an exact solution is for `x` and `y`, if given."""
        if not switch("exact", exact):
            refuse_unused(
                "without exact=True (rows to predict are newx=)", x=x, y=y, weights=weights
            )
            return self.path if s is None else self.path.at(read_penalties(s))
        problem, known = self._problem_for(x, y, weights), self.path.penalties
        wanted = known if s is None else read_penalties(s)
        # Solving down the path to each value keeps every step small.
        return problem.path(np.union1d(wanted, known[known > wanted.min()])[::-1]).at(wanted)

    def lines(self) -> list[str]:
        columns: dict[str, Any] = {
            "Df": self.df.tolist(),
            "%Dev": round_all((100 * self.dev_ratio).tolist(), 2),
            "Lambda": [float(f"{value:.4g}") for value in self.lambda_],
        }
        return ["", f"Call:  {self.call} ", "", repr(Table(range(1, len(self.df) + 1), columns))]


def _by_penalty(table: np.ndarray, index: pd.Index | None, s: Any) -> Any:
    return by_model(table, index, [f"s{i + (s is not None)}" for i in range(len(table))])


@coef.register
def _coef(
    fit: PenalisedFit,
    s: Any = None,
    exact: bool = False,
    *,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
) -> Any:
    path = fit.at(s, exact, x, y, weights)
    table = np.column_stack([path.intercepts, path.all_slopes(len(fit.predictors.names))])
    return _by_penalty(table, name_index([INTERCEPT, *fit.predictors.names]), s)


@predict.register
def _predict(
    fit: PenalisedFit,
    newx: Any = None,
    s: Any = None,
    type: str = "link",
    exact: bool = False,
    *,
    newdata: Any = None,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
) -> Any:
    kind = choose("type", type, ("link", "response", "coefficients", "nonzero", "class"))
    if kind in ("coefficients", "nonzero"):
        refuse_unused(f"with type={kind!r}, which predicts no rows", newx=newx, newdata=newdata)
    elif (newx is None) == (newdata is None):
        raise RpylmError("predict() needs the rows to predict, as either newx= or newdata=.")
    if kind == "coefficients":
        return _coef(fit, s, exact, x=x, y=y, weights=weights)
    path = fit.at(s, exact, x, y, weights)
    if kind == "nonzero":
        names = [[fit.predictors.names[j] for j in path.used[row != 0]] for row in path.slopes]
        return names[0] if len(names) == 1 else names
    columns, index = fit.predictors.of(newdata if newx is None else newx)
    values = path.link_values(columns)
    values[:, np.isnan(columns).any(axis=0)] = np.nan
    if kind == "response":
        values = fit.family.link.inverse(values)
    elif kind == "class":
        if fit.family.name != "binomial":
            raise RpylmError("type='class' needs a binomial fit.")
        classes = np.array(fit.classes)[(values > 0).astype(int)]
        gaps = np.isnan(values)
        values = np.where(gaps, np.array(None), classes) if gaps.any() else classes
    return _by_penalty(values, index, s)


def glmnet(
    x: Any,
    y: Any = None,
    family: Any = None,
    weights: Any = None,
    *,
    alpha: float | None = None,
    nlambda: int | None = None,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool | None = None,
    intercept: bool | None = None,
    penalty_factor: Any = None,
    data: Any = None,
    thresh: float | None = None,
) -> PenalisedFit:
    """Fit the lasso (`alpha=1`, the default), ridge (`alpha=0`) or a mixture, for many lambdas.

    `x` and `y` are a matrix and a response, or a formula and data. `family` is "gaussian",
    "binomial" or "poisson". By default there are up to 100 values of lambda, the predictors are
    standardised, and there is an intercept. `penalty_factor` goes by name if it has names.
    `thresh` is R's bound on the error left. Solutions here are converged to rounding, which meets
    any such bound, so they are the same for every value.

    >>> fit = glmnet("mpg ~ .", data=data("mtcars"))
    >>> predict(fit, s=2, type="nonzero")
    ['cyl', 'hp', 'wt']
    """
    given = {"family": family, "weights": weights, "alpha": alpha, "data": data, "thresh": thresh}
    given |= {"nlambda": nlambda, "lambda_min_ratio": lambda_min_ratio, "lambda_": lambda_}
    given |= {"standardize": standardize, "intercept": intercept, "penalty_factor": penalty_factor}
    sample, penalty, call = prepare(x, y, given)
    return PenalisedFit(sample, sample.problem(penalty), call)
