"""What patsy's manual shows works here, and patsy's functions accept a fit's `design_info`."""

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.linalg import matrix_rank
from numpy.testing import assert_allclose

from rpylm import RpylmError, coef, lm, model_matrix, predict


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    numbers = {name: rng.uniform(1, 3, rows) for name in ("y", "x1", "x2", "x3", "weird column!")}
    levels = {"a": ["a1", "a2", "a3"], "b": ["b1", "b2"], "c": ["c1", "c2"], "k": [1, 2, 3, 4]}
    frame = pd.DataFrame(numbers | {name: rng.choice(own, rows) for name, own in levels.items()})
    return frame.assign(t=frame.x1 > 2)


class MyTreat:
    def __init__(self, reference=0):
        self.reference = reference

    def code_with_intercept(self, levels):
        return patsy.ContrastMatrix(np.eye(len(levels)), [f"[My.{level}]" for level in levels])

    def code_without_intercept(self, levels):
        matrix = np.delete(np.eye(len(levels)), self.reference, axis=1)
        return patsy.ContrastMatrix(matrix, [f"[MyT.{i}]" for i in range(len(levels) - 1)])


class MyCenter:
    total = count = 0

    def memorize_chunk(self, x):
        self.total += np.sum(x)
        self.count += len(x)

    def memorize_finish(self):
        self.mean = self.total / self.count

    def transform(self, x):
        return x - self.mean


TRAIN = sample(150, 0)
NEW = sample(40, 1).query("1.1 < x1 < 2.9 and 1.1 < x2 < 2.9")
ENV = {
    "np": np,
    "double": lambda x: 2 * x,
    "MyTreat": MyTreat,
    "my_center": patsy.stateful_transform(MyCenter),
    "order": ["a3", "a2", "a1"],
    "rows": [[1, 2], [3, 4], [5, 7]],
    "named": patsy.ContrastMatrix([[1, 2], [3, 4], [5, 7]], ["[p]", "[q]"]),
    "constraint": np.arange(1.0, 6)[None],
}
MANUAL = """
x1 + x2; x1 + np.log(x2 + 10); double(x1); Q('weird column!') + x1; I(x1 + x2); I(x1**2); t; C(t)
0 + a; a:b; 0 + a:b; a + a:b; a*b; a:x1; x1 + a:x1; a:b:c; a:b + a:c; a + a:b:c; 0 + a:x1 + b
(a + b + c)**2; (a + b + c)**3 - a:b:c; a/b; a/(b + c); (a + b)/c; (a + b):(c + x1)
1; +x1; x1 - 1; -1 + x1; x1 + 0; x1 - (-0); (x1 - 1)
C(k); C(data=a); C(a, Poly); C(k, Poly(scores=[1, 2, 5, 10])); C(a, Helmert); C(a, Diff)
C(a, Sum); C(a, Sum(1)); C(a, Sum('a1')); C(a, Sum(omit=-1)); C(a, contrast=Sum); C(a, Sum, order)
0 + C(a, Diff); 0 + C(a, Poly); 0 + C(a, Sum); 0 + C(a, Helmert); 0 + C(a, Treatment)
C(a, Treatment); C(a, Treatment(1)); C(a, Treatment(reference=-1)); C(a, Treatment('a2'))
C(a, levels=order); C(C(a, Sum), levels=order); C(C(a, levels=order), Sum)
C(a, rows); C(a, named); C(a, [[1], [2], [-4]]); C(a, MyTreat); 0 + C(a, MyTreat); C(a, MyTreat(2))
0 + center(x1); 0 + standardize(x1); scale(x1); standardize(x1, ddof=1); center(center(x1))
standardize(x1, center=False); I(center(x1)**2); 0 + my_center(x1)
bs(x1, df=6); bs(x1, df=6, degree=3, include_intercept=True) - 1; bs(x1, 4, degree=1)
bs(x1, df=4, degree=0); bs(x1, knots=[1.5, 2]); bs(x1, knots=[], degree=2)
bs(x1, 5, lower_bound=0, upper_bound=4); bs(x1, 6, None, 3, True) - 1
cr(x1, df=5) - 1; cr(x1, df=4, constraints='center'); cr(x1, df=4, constraints=constraint)
cc(x1, df=5) - 1; cc(x1, knots=[1.5, 2], lower_bound=1, upper_bound=3) - 1
te(cr(x1, df=3), cc(x2, df=3)) - 1; te(cr(x1, 3), cc(x2, 3), constraints='center')
np.power(x1, 2); np.where(x1 > 2, 'u', 'v'); np.column_stack([x1, x2]); np.c_[x1, x2]
a.str.upper(); I(a == 'a1'); I((x1 > 2) & (x2 > 2)); I(k % 2); I(k // 2); a.isin(['a1'])
"""


def ours(right):
    return lm(f"y ~ {right}", TRAIN, env=ENV)


def assert_spans_as_in_patsy(right):
    y, theirs = patsy.dmatrices(f"y ~ {right}", TRAIN, eval_env=patsy.EvalEnvironment([ENV]))
    fit = ours(right)
    matrix = model_matrix(fit).to_numpy()
    assert matrix_rank(matrix) == matrix_rank(theirs) == matrix_rank(np.c_[matrix, theirs]), right
    return fit, theirs, y


@pytest.mark.parametrize("right", MANUAL.strip().replace("\n", "; ").split("; "))
def test_the_manuals_formulas_span_and_predict_as_in_patsy(right):
    fit, theirs, y = assert_spans_as_in_patsy(right)
    slopes = np.linalg.lstsq(theirs, y.ravel(), rcond=None)[0]
    new_rows = patsy.build_design_matrices([theirs.design_info], NEW)[0]
    rebuilt = patsy.build_design_matrices([fit.design_info], NEW)[0]
    assert_allclose(rebuilt @ coef(fit).fillna(0).to_numpy(), new_rows @ slopes, atol=1e-7)
    if coef(fit).notna().all():
        assert_allclose(predict(fit, NEW), new_rows @ slopes, atol=1e-7)


def random_terms(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["a", "b", "c", "x1", "x2", "np.log(x3)"])
    left, right = random_terms(rng, depth - 1), random_terms(rng, depth - 1)
    form = rng.choice(["{} + {}", "({}):({})", "({})*({})", "({})/({})", "({} + {})**2"])
    return form.format(left, right)


@pytest.mark.parametrize("seed", range(6))
def test_random_formulas_span_as_in_patsy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        assert_spans_as_in_patsy(random_terms(rng, 3) + rng.choice(["", "", " - 1", " + 0"]))


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("x1 + (x2 - 1)", ["x1", "x2"]),
        ("x1 + -1", ["x1"]),
        ("0 + C(b, [[1], [2]])", ["C(b, [[1], [2]])b1", "C(b, [[1], [2]])b2"]),
    ],
)
def test_rs_meaning_wins_where_the_two_differ(right, names):
    assert list(coef(ours(right)).index) == names


def test_bs_refuses_patsys_bounds_by_position():
    with pytest.raises(RpylmError, match="boundary"):
        ours("bs(x1, 6, None, 3, False, 0, 4)")


def test_design_info_slices_and_subsets():
    fit = ours("a*x1 + poly(x2, 2)")
    info, matrix = fit.design_info, model_matrix(fit)
    assert info.column_names == list(matrix.columns)
    assert info.slice("poly(x2, 2)") == slice(4, 6)
    assert info.term_name_slices["a:x1"] == slice(6, 8)
    part = patsy.dmatrix(info.subset("a + x1"), TRAIN[["a", "x1"]], return_type="dataframe")
    assert_allclose(part, matrix.iloc[:, :4])
    assert info.subset(["poly(x2, 2)"]).column_names == ["poly(x2, 2)1", "poly(x2, 2)2"]


def test_design_info_builds_from_a_dict_and_drops_incomplete_rows():
    new = {"a": ["a3", None, "a1"], "x1": [2.0, 1.0, np.nan]}
    assert_allclose(patsy.dmatrix(ours("a + log(x1)").design_info, new), [[1, 0, 1, np.log(2)]])


@pytest.mark.parametrize("intercept", ["Intercept", "(Intercept)"])
def test_design_info_reads_linear_constraints(intercept):
    info = ours("b + log(x1)").design_info
    constraint = info.linear_constraint(f"{intercept} + bb2 = 2 * log(x1) + 3")
    assert constraint.variable_names == info.column_names
    assert_allclose(constraint.coefs, [[1, 1, -2]])
    assert_allclose(constraint.constants, [[3]])
    assert_allclose(info.linear_constraint({intercept: 1}).coefs, [[1, 0, 0]])
    assert_allclose(info.linear_constraint(constraint).coefs, constraint.coefs)


@pytest.mark.parametrize("right", ["x + x1", "x1 + x"])
def test_design_info_tells_a_level_from_a_term_of_the_same_name(right):
    frame = TRAIN.assign(x=pd.Categorical(TRAIN.k % 2))
    info = lm(f"y ~ {right}", frame).design_info
    built = patsy.dmatrix(info, frame, return_type="dataframe")
    assert_allclose(built["x1"], frame.x1)
    assert_allclose(built["x1#1"], frame.k % 2)
