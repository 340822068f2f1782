import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

pytestmark = pytest.mark.filterwarnings("error")


def table(rows):
    random = np.random.default_rng(rows)
    x, z = random.uniform(size=(2, rows))
    frame = pd.DataFrame({"x": x, "z": z, "w": random.integers(1, 4, rows).astype(float)})
    return frame.assign(y=1.0 + random.poisson(5 + 3 * x), b=1.0 * (random.random(rows) < x))


@pytest.mark.parametrize("rows", [200, 5000, 30_000])
@pytest.mark.parametrize("weight", [0, 1e-60])
@pytest.mark.parametrize("wild", ["x", "y"])
def test_wild_rows_of_no_weight_leave_lm_alone(rows, weight, wild):
    frame = table(rows)
    frame.loc[::10, [wild, "w"]] = 1e20, weight
    fit, clean = (lm("y ~ x + z", d, weights="w") for d in (frame, frame[frame.w >= 1]))
    assert_allclose(coef(fit), coef(clean), 1e-9)
    assert_allclose(drop1(fit)["RSS"], drop1(clean)["RSS"], 1e-9)


@pytest.mark.parametrize("wild", [1e200, -1e4, -0.5])
@pytest.mark.parametrize(
    "family",
    [binomial(), binomial("probit"), poisson(), poisson("sqrt"), Gamma(), inverse_gaussian()],
    ids=repr,
)
def test_wild_rows_of_no_weight_leave_glm_alone(family, wild):
    frame, response = table(80), "b" if family.name == "binomial" else "y"
    frame.loc[::10, ["x", response, "w"]] = wild, wild, 0
    fit, clean = (
        glm(f"{response} ~ x + z", family, d, weights="w") for d in (frame, frame[frame.w > 0])
    )
    assert fit.iter == clean.iter
    for measure in (
        lambda f: summary(f).coefficients,
        lambda f: [f.deviance, f.null_deviance, AIC(f), BIC(f)],
        lambda f: [(residuals(f, kind) ** 2).to_numpy().sum() for kind in ("deviance", "pearson")],
        lambda f: drop1(f)["AIC"],
        lambda f: anova(f)["Resid. Dev"],
        confint,
    ):
        assert_allclose(measure(fit), measure(clean), 1e-8)
