"""A Dask frame gives what pandas would, in few passes, or says why it can't."""

import contextlib
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from rpylm import *
from rpylm.formula.partitioned import source

NUMBERS = ["x", "z", "log(w)", "I(x^2)", "scale(z)", "poly(x, 3)", "I(x - mean(x))", "day", "time"]
NUMBERS += ["I(z / sd(z))", "poly(scale(log(w)), 2)", "ns(z, knots = c(-0.5, 0.5))", "bs(w)"]
NUMBERS += [
    "I(x / max(abs(x)))",
    "gappy",
    "standardize(w)",
    "as.numeric(c)",
    "poly(x, z, degree=2)",
]
FACTORS = ["g", "c", "flag", "factor(k)", "cut(z, 3)", "I(x > mean(x))", "C(g, contr.sum)"]
FACTORS += ["relevel(factor(k), '2')", "ifelse(z > 0, 'up', 'down')", "interaction(flag, k)", "o"]
RESPONSES = {"gaussian": "y", "binomial": "kind", "poisson": "count", "Gamma": "w2"}


def sample_table(seed, size=400):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, size))
    table = pd.DataFrame({"x": x + 3, "z": z, "w": random.uniform(1, 3, size)})
    table["g"] = random.choice(["b", "a", "C"], size)
    table.loc[size - 25 :, "g"] = "last"
    table["c"] = pd.Categorical(random.choice(["u", "v", "t"], size), ["v", "unused", "u", "t"])
    table["o"] = pd.Categorical(random.choice(["lo", "mid", "hi"], size), ["lo", "mid", "hi"], True)
    table["k"] = np.sort(random.choice([1, 2, 10], size))
    table["flag"], table["fold"] = random.random(size) < 0.5, np.arange(size) % 4
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 99, size), "D")
    table["time"] = table["day"].sample(frac=1, random_state=seed).to_numpy()
    table.loc[size - 1, "time"] += pd.Timedelta(hours=5)
    table["gappy"] = np.where(random.random(size) < 0.1, np.nan, random.normal(size=size))
    table.loc[100:140, "gappy"] = np.nan
    table["weight"] = random.integers(0, 4, size) * 1.0
    table["y"] = x + z + random.normal(size=size)
    table["kind"] = np.where(random.random(size) < 1 / (1 + np.exp(-x / 2)), "yes", "no")
    table["count"], table["w2"] = random.poisson(np.exp(z / 3 + 1)), random.gamma(9, 1, size)
    return table


def in_parts(table, cuts, read=None):
    """Partitions that end at these positions, so a repeated one is empty. `read` lists reads."""

    def part(ends, columns=None, unique=None):
        if read is not None and ends[0] == 0:
            read.append(list(table if columns is None else columns))
        return table.iloc[slice(*ends)][list(table) if columns is None else columns]

    ends = list(zip([0, *cuts], [*cuts, len(table)]))
    return dd.from_map(part, ends, meta=table[:0], enforce_metadata=False, unique=uuid4().hex)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


table = sample_table(0)
parts = in_parts(table, [100, 100, 141, 370])


def random_call(seed):
    random = np.random.default_rng([1, seed])
    terms = [*random.choice(NUMBERS, 2, False), *random.choice(FACTORS, random.integers(3), False)]
    if len(terms) > 2 and random.random() < 0.4:
        terms.append(f"{terms[0]}:{terms[2]}")
    text = " + ".join(terms) + " - 1" * (random.random() < 0.15)
    choices = {"weights": "weight", "subset": "z < 1 & g != 'a'", "offset": "z / 10"}
    options = {name: value for name, value in choices.items() if random.random() < 0.3}
    rows = sample_table(seed)
    cuts = np.sort([*random.integers(1, 400, random.integers(4)), 105, 135, 135])
    return text, options, rows, in_parts(rows, cuts.tolist())


def assert_same(ours, expected, tolerance=1e-7):
    ours = ours.compute() if hasattr(ours, "compute") else ours
    for side in ("index", "columns"):
        if hasattr(expected, side) and not callable(getattr(expected, side)):
            assert list(getattr(ours, side)) == list(getattr(expected, side))
    expected = np.asarray(expected, float)
    scale = np.nanmax(abs(expected), initial=0)
    assert_allclose(np.asarray(ours, float), expected, tolerance, tolerance * 1e-3 * scale)


def without_residuals(text):
    lines = str(text).splitlines()
    return lines[next(i for i, line in enumerate(lines) if line.startswith("Coeff")) :]


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("seed", range(40))
def test_lm_equals_that_on_pandas(seed):
    text, options, rows, lazy = random_call(seed)
    expected, fit = (lm(f"y ~ {text}", each, **options) for each in (rows, lazy))
    for verb in (coef, vcov, confint, anova, drop1, vcovHC, fitted, residuals, glance):
        assert_same(verb(fit), verb(expected), 1e-6)
    assert str(summary(fit)).splitlines()[-4:] == str(summary(expected)).splitlines()[-4:]
    assert formula(step(fit, trace=0)).text == formula(step(expected, trace=0)).text
    assert_same(predict(fit, interval="confidence"), predict(expected, interval="confidence"), 1e-6)


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize("seed", range(16))
def test_glm_equals_that_on_pandas(seed):
    text, options, rows, lazy = random_call(100 + seed)
    family, response = list(RESPONSES.items())[seed % 4]
    family = Gamma("log") if family == "Gamma" else family
    expected, fit = (glm(f"{response} ~ {text}", family, each, **options) for each in (rows, lazy))
    assert fit.iter == expected.iter
    for verb in (coef, vcov, vcovHC, fitted, residuals, glance):
        assert_same(verb(fit), verb(expected), 1e-6)


@pytest.mark.parametrize("family", ["binomial", "Gamma"])
def test_a_glms_submodels_are_those_on_pandas(family):
    text, lazy = f"{RESPONSES[family]} ~ x + g", in_parts(table, [370])
    expected, fit = (glm(text, family, each, weights="weight") for each in (table, lazy))
    assert without_residuals(summary(fit)) == without_residuals(summary(expected))
    for verb in (anova, drop1, lambda each: confint(each, "x"), lambda each: add1(each, "~ . + z")):
        assert_same(verb(fit), verb(expected))
    assert str(step(fit, trace=0).path) == str(step(expected, trace=0).path)


def test_separation_is_named_and_a_lost_glm_starts_again():
    rows = table.assign(sure=table["x"] > 3)
    with pytest.warns(RpylmWarning, match="Separation"):
        glm("flag ~ I(flag & k == 1) + z", binomial, in_parts(rows, [200]))
    counts = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5.0], "y": [1, 0, 1, 3, 9, 30]})
    fits = [
        glm("y ~ x", poisson("identity"), d, start=[1, 1]) for d in (counts, in_parts(counts, [2]))
    ]
    assert fits[0].iter == fits[1].iter
    assert_same(*map(coef, fits))


@pytest.mark.parametrize("text", ["y ~ x + z + g + gappy", "y ~ scale(x) + poly(z, 2) + k"])
@pytest.mark.parametrize(
    ("model", "choice"),
    [(lm, {}), (aov, {}), (regsubsets, {"id": 2}), (glmnet, {"s": 0.1}), (pcr, {"ncomp": 2})],
)
def test_models_of_the_triangle_and_their_cross_validation(model, choice, text):
    options = {} if model is pcr else {"weights": "weight"}
    expected, fit = (model(text, data=each, **options) for each in (table, parts))
    assert_same(coef(fit, **choice), coef(expected, **choice))
    assert_same(predict(fit, **choice), predict(expected, **choice))
    for each in (fit, expected, pickle.loads(pickle.dumps(fit))):
        assert_same(predict(each, parts, **choice), predict(expected, table, **choice))
    assert_allclose(*(cross_validate(each, folds="fold") for each in (fit, expected)), 1e-6)


def test_cross_validation_of_a_glm_and_of_lambda():
    texts = "kind ~ x + g", "kind ~ I(x - mean(x)) + z"
    errors = (cross_validate(*texts, data=d, family=binomial, folds="fold") for d in (parts, table))
    assert_same(*errors)
    fit, expected = (
        cv_glmnet("y ~ x + z + g", d, weights="weight", foldid="fold") for d in (parts, table)
    )
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert_allclose([each.cvm, each.cvsd], [expected.cvm, expected.cvsd])
    assert_same(predict(fit, parts), predict(expected, table))


def test_searches_and_comparisons():
    def results(rows):
        small, best = lm("y ~ x", rows), regsubsets("y ~ x + z + g + o", rows)
        with pytest.warns(RpylmWarning, match="missing values"):
            forward = step(small, "~ x * g + z + gappy", trace=0)
        with pytest.warns(RpylmWarning, match="not nested"):
            anova(small, lm("y ~ z + w", rows))
        yield from (coef(forward), nobs(forward), coef(best.select(4)), best.summary().bic)
        yield from (anova(small, lm(text, rows)) for text in ("y ~ x + g", "y ~ poly(x, 2)"))
        fit = update(small, ". ~ . + g")
        yield from (Anova(fit), coeftest(fit, vcovHC), vcovHC(fit, "HC5"), vcovHC(fit, "const"))
        yield predict(fit, rows, se_fit=True).se_fit

    for ours, expected in zip(results(parts), results(table), strict=True):
        assert_same(ours, expected)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("y ~ x + log(w) + o + flag", [{"y", "x", "w", "o", "flag"}]),
        ("y ~ cut(z, c(-9, 0, 9)) + poly(x, 2, raw = TRUE)", [{"y", "x", "z"}]),
        ("y ~ x + g + scale(z) + factor(k)", [{"g", "z", "k"}, {"y", "x", "g", "z", "k"}]),
    ],
)
def test_only_what_is_needed_is_read(text, reads):
    read = []
    fit = lm(text, in_parts(table, [200], read))
    for verb in (summary, anova, confint, drop1, AIC, pickle.dumps, fitted, residuals, predict):
        repr(verb(fit))
    repr(summary(step(fit, k=50, trace=0)))
    assert list(map(set, read)) == reads


def test_a_glm_makes_a_pass_for_each_iteration():
    read = []
    fit = glm("count ~ x + z", poisson, in_parts(table, [200], read))
    repr(summary(fit))
    assert len(read) == fit.iter + 2  # one to count the rows, and one for the last deviance


@pytest.mark.parametrize("model", [lm, glm])
def test_a_stored_fit_holds_no_rows(model):
    large = in_parts(pd.concat([table] * 50), [9000])
    fit = model("y ~ scale(x) + g", data=large, weights="weight")
    stored = pickle.dumps(fit)
    assert len(stored) < 5000
    loaded = pickle.loads(stored)
    assert str(summary(loaded)) == str(summary(fit))
    assert_series_equal(predict(loaded, table), predict(fit, table))
    assert_same(coef(update(loaded, data=parts)), coef(update(fit, data=table)))
    with pytest.raises(RpylmError, match="holds no rows"):
        vcovHC(loaded)


def stored_fits(rows):
    text = "y ~ poly(x, 2) + g + c + day + I(z - mean(z))"
    return [
        step(lm(text + " + gappy", rows, weights="weight"), trace=0),
        glm("kind ~ scale(x) + factor(k)", binomial, rows, subset="z < 1"),
        regsubsets(text, rows),
        cv_glmnet(text, rows, foldid="fold"),
        pcr(text, rows),
    ]


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
def test_fits_stored_in_version_3_still_load():
    loaded = pickle.loads((Path(__file__).parent / "stored/version-3.pickle").read_bytes())
    for old, fit in zip(loaded, stored_fits(table), strict=True):
        choice = {"id": 3} if fit.call.function == "regsubsets" else {}
        assert_same(predict(old, table, **choice), predict(fit, table, **choice), 1e-6)
        assert nobs(old) == nobs(fit)
    assert_same(vcov(loaded[1]), vcov(stored_fits(table)[1]))


def test_a_long_pass_counts_its_partitions(monkeypatch):
    counts = []

    @contextlib.contextmanager
    def bar(label, total):
        yield SimpleNamespace(update=counts.append)

    monkeypatch.setattr(source, "progress", bar)
    lm("y ~ x", parts)
    assert sum(counts) == parts.npartitions


def test_parquet_with_categories_and_objects(tmp_path):
    rows = table.assign(price=table["w"].astype(object), said=table["flag"].astype(object))
    rows.drop(columns=["price", "said"]).pipe(dd.from_pandas, 3).to_parquet(tmp_path)
    text = "y ~ c + o + g + day"
    assert_same(coef(lm(text, dd.read_parquet(tmp_path))), coef(lm(text, rows)))
    with dask.config.set({"dataframe.convert-string": False}):
        text = "y ~ log(price) + said"
        assert_same(coef(lm(text, dd.from_pandas(rows, 3))), coef(lm(text, rows)))


def test_an_empty_row_or_partition_is_no_observation():
    rows = table[["y", "x", "g"]].copy()
    rows.iloc[:50] = np.nan
    text = "y ~ poly(x, 2) + I(x > mean(x)) + g"
    fit, expected = lm(text, in_parts(rows, [50]), na_action="exclude"), lm(text, rows)
    assert without_residuals(summary(fit)) == without_residuals(summary(expected))
    assert residuals(fit).isna().sum().compute() == 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lm("y ~ ns(x, df = 4)", parts), "give them as knots="),
        (lambda: lm("y ~ I(x - median(x))", parts), "Compute it first"),
        (lambda: lm("y ~ I(x - mean(x, trim = 0.1))", parts), "Compute it first"),
        (lambda: lm("y ~ I(x - mean(gappy))", parts), "na.rm"),
        (lambda: lm("y ~ I(x - min(gappy))", parts), "na.rm"),
        (lambda: lm("y ~ rank(x)", parts), "other rows"),
        (lambda: lm("y ~ np.diff(x)", parts), "other rows"),
        (lambda: lm("y ~ v", parts, env={"v": np.arange(400.0)}), "from its columns"),
        (lambda: lm("y ~ x + xx", parts), "no column named 'xx'"),
        (lambda: lm("g ~ x", parts), "g"),
        (lambda: lm("y ~ x", parts, weights=parts["w"]), "as text"),
        (lambda: lm("y ~ x", parts, subset="k"), "a condition"),
        (lambda: lm("y ~ x", parts, subset="x > 99"), "subset chose none"),
        (lambda: lm("y ~ gappy", parts, na_action="fail"), "gappy"),
        (lambda: lm("y ~ g", parts, subset="g == 'a'"), "only the level"),
        (lambda: lm("cbind(y, z) ~ x", parts), "every row"),
        (lambda: rlm("y ~ x", parts), "every row"),
        (lambda: update(rlm("y ~ x", table), data=parts), "every row"),
        (lambda: model_matrix("y ~ x", parts), "every row"),
        (lambda: summary(parts), "every row"),
        (lambda: glmnet(parts[["x", "z"]], parts["y"]), "every row"),
        (lambda: t_test(parts["x"]), "every row"),
        (lambda: glmnet("flag ~ x + z", parts, binomial), "gaussian"),
        (lambda: pcr("y ~ x + z", parts, validation="CV"), "cross_validate"),
        (lambda: cross_validate(lm("y ~ x", parts)), "column of fold labels"),
        (lambda: cross_validate(lm("y ~ x", parts), folds="fold", cost=max), "cost"),
        (lambda: cross_validate(lm("y ~ g", parts), folds="g"), "One fold holds every row"),
        (lambda: anova(lm("y ~ x", parts), lm("y ~ x + gappy", parts)), "rows"),
        (lambda: anova(lm("y ~ x", parts), lm("z ~ x", parts)), "responses differ"),
        (lambda: predict(lm("y ~ x", parts), type="terms"), "every row"),
    ],
)
def test_refusals_name_the_remedy(call, message):
    with pytest.raises(RpylmError, match=message):
        call()


ROW_VERBS = [hatvalues, cooks_distance, rstandard, plot, augment, model_frame, model_matrix, bptest]
ROW_VERBS += [dwtest, vcovCL, NeweyWest, influence_measures, plot_fit, termplot, press, boxcox]


@pytest.mark.parametrize("verb", ROW_VERBS)
def test_a_verb_that_needs_every_row_refuses(verb):
    with pytest.raises(RpylmError, match="every row in memory"):
        verb(lm("w ~ x + g", parts))


@pytest.mark.parametrize(
    ("value", "message"), [(np.inf, "x is infinite"), ("n/a", "x is a column")]
)
def test_a_fault_in_one_partition_names_its_column(value, message):
    def spoilt(part):
        return part.assign(x=[value, *part["x"][1:]]) if 399 in part.index else part

    with pytest.raises(RpylmError, match=message):
        lm("y ~ x", parts.map_partitions(spoilt, meta=table[:0], enforce_metadata=False))


def test_a_file_that_cannot_be_read_names_its_column(tmp_path):
    for number, text in enumerate(["y,x\n1,2\n2,5\n3,4\n", "y,x\n1,two\n"]):
        (tmp_path / f"{number}.csv").write_text(text)
    with pytest.raises(RpylmError, match=r"(?s)could not be read.*\bx\b"):
        lm("y ~ x", dd.read_csv(tmp_path / "*.csv"))


def test_a_warning_from_the_partitions_is_given_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        vcovHC(lm("y ~ log(z)", parts))
    assert ["NaNs were produced" in str(each.message) for each in caught] == [True]


def test_changed_data_is_noticed_and_the_users_is_unchanged():
    rows = table.copy()
    fit = lm("y ~ x + c", lazy := in_parts(rows, [200]))
    assert_frame_equal(rows, table)
    lazy["x"] = 0.0
    assert_same(vcovHC(fit), vcovHC(lm("y ~ x + c", table)))
    with pytest.raises(RpylmError, match="has changed since the fit, in x"):
        add1(fit, "~ . + z")
    rows.loc[3, "x"] += 1
    with pytest.raises(RpylmError, match="has changed since the fit, in x"):
        vcovHC(fit)


def test_values_that_move_to_other_rows_are_noticed():
    rows = table.copy()
    fit = lm("y ~ x", in_parts(rows, [200]))
    rows["y"] = rows["y"].to_numpy()[::-1]
    with pytest.raises(RpylmError, match="has changed since the fit"):
        vcovHC(fit)


def test_a_date_for_each_row_as_text_is_refused():
    dates = pd.date_range("2020-01-01", periods=len(table)).astype(str)
    with pytest.raises(RpylmError, match="dates as text"):
        lm("y ~ when", in_parts(table.assign(when=dates), [200]))


def test_dask_is_not_imported_without_a_dask_frame():
    code = "from rpylm import *; lm('dist ~ speed', data('cars')); import sys; print(sys.modules)"
    assert b"'dask" not in subprocess.check_output([sys.executable, "-c", code])
