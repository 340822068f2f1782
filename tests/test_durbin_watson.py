import numpy as np
import pytest

from rpylm import dwtest, lm, rnorm, runif, set_seed


@pytest.mark.parametrize(("rows", "from_r"), [(150, 0.573688960778), (30_000, 0.21643553818)])
def test_the_normal_approximation_in_one_block_of_rows_and_in_several(rows, from_r):
    set_seed(1)
    table = {"x": rnorm(rows), "z": runif(rows), "t": np.arange(1, rows + 1), "y": rnorm(rows)}
    assert dwtest(lm("y ~ x + z + t", table)).p_value == pytest.approx(from_r, rel=1e-9)
