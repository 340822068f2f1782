"""`simulate`: new responses from a fitted model, drawn from R's stream."""

import math

import numpy as np
import pandas as pd

from rpylm.arguments import whole_number
from rpylm.core.model import require
from rpylm.errors import RpylmError, warn
from rpylm.formula.values import Factor, Matrix
from rpylm.models.fit import RegressionFit
from rpylm.probability.generators import rbinom, rnorm, rpois, set_seed
from rpylm.probability.stream import the_stream


def _normal(fit: RegressionFit, means: np.ndarray, weights: np.ndarray) -> pd.Series:
    if not (weights.all() and fit.df_residual):
        raise RpylmError("simulate() needs residual degrees of freedom, and no weight of zero.")
    spreads = fit._frame.by_row(math.sqrt(fit.deviance / fit.df_residual) / np.sqrt(weights))
    return spreads * rnorm(len(spreads)) + fit._frame.by_row(means).to_numpy()


def _poisson(fit: RegressionFit, means: np.ndarray, weights: np.ndarray) -> pd.Series:
    if (weights != 1).any():
        warn("A Poisson draw has no place for weights, so simulate() leaves them out.")
    return fit._frame.by_row(rpois(len(means), means))


def _binomial(fit: RegressionFit, means: np.ndarray, trials: np.ndarray) -> pd.Series:
    """In the form of the response: proportions, a factor, or successes and failures."""
    frame, response = fit._frame, fit._frame.response
    if (trials % 1).any():
        raise RpylmError("simulate() takes binomial weights for trials, so they must be whole.")
    if isinstance(response, Factor) and (len(response.levels) > 2 or (trials != 1).any()):
        raise RpylmError("simulate() needs a factor of two levels, with no weights. Use cbind().")
    counts = rbinom(len(means), trials, means)
    if isinstance(response, Matrix) and len(response.suffixes) == 2:
        return frame.by_row(np.column_stack([counts, trials - counts]), response.suffixes)
    shares = frame.by_row(counts / np.where(trials > 0, trials, np.nan))
    if isinstance(response, Factor) and response.kind != "logical":
        levels = list(response.sorted().levels)
        return shares.map(dict(enumerate(levels))).astype(pd.CategoricalDtype(levels))
    return shares


_DRAWS = {"gaussian": _normal, "poisson": _poisson, "binomial": _binomial}


def simulate(fit: RegressionFit, nsim: int = 1, seed: int | None = None) -> pd.DataFrame:
    """`nsim` columns of responses from an lm, or a Gaussian, binomial or Poisson glm.

    A `seed` is for this call alone: the stream then goes on from where it was.

    >>> simulate(lm("dist ~ speed", data("cars")), 2, seed=1)[:1].round(2)
       sim_1  sim_2
    0 -11.48   4.27
    """
    fit = require(RegressionFit, fit, "simulate", "a fit of one response from lm() or glm()")
    if fit.family.name not in _DRAWS:
        raise RpylmError(f"simulate() doesn't apply to the {fit.family.name} family.")
    if seed is not None:
        with the_stream().put_back():
            set_seed(seed, sample_kind="Rounding" if the_stream().rounding else "Rejection")
            return simulate(fit, nsim)
    means, weights = fit._link.inverse(fit._link_values), fit._weights()
    draw, weights = _DRAWS[fit.family.name], np.ones(len(means)) if weights is None else weights
    names = [f"sim_{number + 1}" for number in range(whole_number("nsim", nsim))]
    return pd.concat([draw(fit, means, weights) for _ in names], axis=1, keys=names)
