"""Examples in docstrings and docs run as a user's script would, after `from rpylm import *`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rpylm
from rpylm.plots.canvas import par

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def _script_names(doctest_namespace):
    doctest_namespace.update({name: getattr(rpylm, name) for name in rpylm.__all__}, np=np, pd=pd)
    yield
    plt.close("all")
    par(mfrow=(1, 1))


@pytest.fixture
def mtcars():
    return rpylm.data("mtcars")


@pytest.fixture
def sim():
    """Sixty rows: numbers x and z, a factor g, positive weights w and a response y."""
    random = np.random.default_rng(7)
    x, z, noise = random.normal(size=(3, 60))
    g = random.choice(["a", "b", "c"], 60)
    y = 1 + x - z / 2 + (g == "b") + noise
    return pd.DataFrame({"x": x, "z": z, "g": g, "w": random.uniform(0.5, 2, 60), "y": y})
