"""Expected values are R 4.5.3's."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from rpylm import *
from rpylm import df


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (pf, (3, 2, inf), 0.95021293),
        (qf, (0.95, 2, inf), 2.9957323),
        (pf, ([0.5, 1, 3], inf, inf), [0, 0.5, 1]),
        (df, ([0.5, 1], inf, inf), [0, inf]),
        (df, (1, [2, inf], [inf, 2]), 0.36787944),
        (pf, ([-1, 0, inf, nan], 2, 7), [0, 0, 1, nan]),
        (pf, (1, [0, -1], 7), nan),
        (qf, ([-0.1, 0, 1, 1.1], 2, 7), [nan, 0, inf, nan]),
        (pnorm, ([-1, 0, 1], 0, 0), [0, 1, 1]),
        (dnorm, ([0, 1], 0, 0), [inf, 0]),
        (qnorm, ([0, 0.5, 1], 1, 0), [-inf, 1, inf]),
        (pnorm, (1, 0, -1), nan),
        (qnorm, (0.05, 0, -1), nan),
        (dt, ([0, inf], inf), [0.39894228, 0]),
        (pt, (1, [0, inf]), [nan, 0.84134475]),
        (qt, ([0, 1, 2], 7), [-inf, inf, nan]),
        (dchisq, ([-1, 0, inf], 2), [0, 0.5, 0]),
        (pchisq, ([0, 1], 0), [0, 1]),
        (qchisq, (0.5, [-1, 0, inf]), [nan, 0, inf]),
        (dpois, ([0.3 / 0.1, 3 + 1e-8, inf], 2), [0.18044704, 0, 0]),
        (qpois, ([0, 0.3, 1, 1.5], 0), [0, 0, 0, nan]),
        (dbinom, (2, [0.3 / 0.1, 2.5], 0.5), [0.375, nan]),
        (pbinom, (2, 0.3 / 0.1, 0.5), 0.875),
        (qbinom, (1, 10, 0), 10),
        (dexp, ([-1, 0, inf], 2), [0, 2, 0]),
        (pexp, ([-1, 0, 1], inf), [0, 0, 1]),
        (qexp, ([0, 0.3, 0.3], [0, inf, -1]), [0, 0, nan]),
        (dunif, ([-1, 0, 3, 1], [0, 0, 0, 1], [3, 3, 3, 1]), [0, 1 / 3, 1 / 3, nan]),
        (punif, ([0, 1, 2.5], 1, 1), [0, 1, 1]),
        (qunif, ([0, 0.3, 1.5], 1, 1), [1, 1, nan]),
    ],
)
def test_the_edges(function, arguments, expected):
    assert_allclose(function(*arguments), expected, 1e-7)


def test_the_log_of_a_tiny_tail_where_the_density_is_flat():
    assert_allclose(pexp(1e-300, 2, log_p=True), -690.0823807)
    assert_allclose(punif(1e-300, log_p=True), -690.7755279)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", "float32", "Int8", "Float32"])
def test_small_types_are_computed_as_doubles(dtype):
    values = pd.Series([1, 100]).astype(dtype)
    for function, others in [(pnorm, [3]), (dt, [5]), (pt, [5]), (dchisq, [3]), (df, [3, 4])]:
        assert_allclose(function(values, *others), function([1.0, 100.0], *others), 1e-14)


@pytest.mark.parametrize("lower", [True, False])
def test_quantiles_undo_probabilities(lower):
    random = np.random.default_rng(0)
    p, (a, b) = random.uniform(size=200), random.choice([1, 2.5, 30, inf], (2, 200))
    finite = np.minimum(a, 50)
    for forward, back, others in [
        (pt, qt, [a]),
        (pchisq, qchisq, [finite]),
        (pf, qf, [finite, b]),
        (pf, qf, [b, finite]),
    ]:
        assert_allclose(forward(back(p, *others, lower_tail=lower), *others, lower_tail=lower), p)


def test_series_are_matched_by_label():
    q, degrees = pd.Series({"a": 1.0, "b": 2.0}, name="t"), pd.Series({"b": 30, "a": 3})
    expected = pd.Series({"a": pt(1, 3), "b": pt(2, 30)}, name="t")
    pd.testing.assert_series_equal(pt(q, degrees), expected)
    assert qt(0.9, degrees).index.tolist() == ["b", "a"]
    assert pnorm(q.to_frame()).columns.tolist() == ["t"]
    with pytest.raises(RpylmError, match="labels differ"):
        pt(q, pd.Series([3, 30]))


def test_many_quantiles_of_a_count_are_those_of_each_alone():
    p = np.append(np.random.default_rng(0).uniform(size=300), ppois(np.arange(20), 12))
    assert qpois(p, 12).tolist() == [qpois(each, 12) for each in p]
    assert qbinom(p, 30, 0.2).tolist() == [qbinom(each, 30, 0.2) for each in p]


@pytest.mark.parametrize("lower_tail", [True, False])
@pytest.mark.parametrize("freedom", [1, 2.5, 30, 1000])
@pytest.mark.parametrize("ncp", [-8, -0.5, 2, 8])
def test_noncentral_t_at_many_points_is_as_at_each(ncp, freedom, lower_tail):
    q = np.append(ncp + 2 * np.random.default_rng(0).standard_t(2, 150), [0, inf, -inf, nan])
    halves = [pt(half, freedom, ncp=ncp, lower_tail=lower_tail) for half in np.split(q, 2)]
    together = pt(q, freedom, ncp=ncp, lower_tail=lower_tail)
    assert_allclose(together, np.concatenate(halves), 1e-9)
    assert np.isfinite(together[:-1]).all()


def test_noncentral_t_far_out():
    assert_allclose(pt([14.2, -10.5], [95, 73], ncp=[-13, 5.7]), [1, 0], atol=1e-12)
