"""A survey of shapes of `lm` and `glm`. The goal is to be no slower than the fastest peer."""

import numpy as np
from cases import Suite, simulated
from levels_cases import ABSORBED, TERMS, fixed_effects, glum, panel

GLUM_FAMILIES = {"gaussian": "normal", "Gamma": "gamma"}
GLUM_LINKS = ("identity", "log", "logit", "cloglog")
LINKS = {
    ("binomial", "won"): ("logit", "probit", "cloglog", "cauchit"),
    ("poisson", "count"): ("log", "sqrt", "identity"),
    ("Gamma", "amount"): ("inverse", "log", "identity"),
    ("inverse.gaussian", "amount"): ("1/mu^2", "log"),
    ("gaussian", "amount"): ("log", "inverse"),
    ("quasibinomial", "won"): ("logit",),
    ("quasipoisson", "count"): ("log",),
}
NEWTON = 'solver="newton-cholesky"'
SCIKIT_LEARN = {
    ("binomial", "logit"): f"LogisticRegression(C=np.inf, {NEWTON})",
    ("poisson", "log"): f"PoissonRegressor(alpha=0, {NEWTON})",
    ("Gamma", "log"): f"GammaRegressor(alpha=0, {NEWTON})",
}
PYTHON_SETUP = """
from sklearn.linear_model import GammaRegressor, PoissonRegressor, Ridge
columns = [name for name in d if name[0] in "xg"]; terms = " + ".join(columns); x = d[columns]
"""
R_SETUP = 'on <- function(y) reformulate(grep("^[xg]", names(d), value = TRUE), y)'


def responses(rows, numbers, factors=0, gaps=0.0):
    """Weak effects, so that every link gives possible means. Factors are text."""
    frame = simulated(rows, numbers, factors, signals=2, text=True)
    random = np.random.default_rng(rows)
    mean = np.exp(frame["y"] / 20)
    if gaps:
        for name in ("x0", "x1"):
            frame[name] = frame[name].where(random.random(rows) > gaps)
    return frame.assign(
        won=1.0 * (frame["y"] > 0),
        count=random.poisson(8 * mean).astype(float),
        amount=random.gamma(20, mean / 20),
        w=random.exponential(size=rows),
    )


def linear(is_matrix=True, is_weighted=False):
    """Only complete numbers can go to the peers that take a matrix."""
    ours, in_r, in_python = ("", "", "")
    if is_weighted:
        ours, in_r, in_python = ', weights="w"', ", weights = d$w", ', sample_weight=d["w"]'
    peers = {"fixest": f'feols(on("y"), d, vcov = "iid"{in_r})'}
    if is_matrix:
        peers["glum"] = glum("normal", "y", "columns", in_python)
        peers["scikit-learn"] = f'Ridge(0, solver="cholesky").fit(x, d["y"]{in_python})'
    return "weighted lm" if is_weighted else "lm", f'coef(lm("y ~ " + terms, d{ours}))', peers, 1


def generalised(family, response, link, is_matrix=True):
    peers = {"fixest": f'feglm(on("{response}"), d, {family}("{link}"), vcov = "iid")'}
    if link == "1/mu^2":  # fixest fails on it
        peers = {"R": f'glm(on("{response}"), {family}, d)'}
    if is_matrix and link in GLUM_LINKS and not family.startswith("quasi"):
        model = glum(GLUM_FAMILIES.get(family, family), response, "columns")
        peers["glum"] = model.replace("alpha=0", f'link="{link}", alpha=0')
    if is_matrix and (family, link) in SCIKIT_LEARN:
        peers["scikit-learn"] = f'{SCIKIT_LEARN[family, link]}.fit(x, d["{response}"])'
    ours = f'coef(glm("{response} ~ " + terms, {family.replace(".", "_")}("{link}"), d))'
    return f"{family}, {link}", ours, peers, 1


def everyday(is_matrix):
    return [
        linear(is_matrix),
        linear(is_matrix, is_weighted=True),
        generalised("binomial", "won", "logit", is_matrix),
        generalised("poisson", "count", "log", is_matrix),
    ]


def without_fixest(rows):
    """It takes seconds on hundreds of numbers."""
    for _, _, peers, _ in rows:
        del peers["fixest"]
    return rows


def shape(name, rows, *sizes):
    return Suite(f"Shapes: {name}", lambda: responses(*sizes), rows, PYTHON_SETUP, R_SETUP)


def three_factors(rows, levels):
    frame = panel(rows, levels, 50)
    return frame.assign(k=frame["g"].sample(frac=1, random_state=1).array)


def absorbing(label, terms, absorbed):
    peers = {"fixest": f'feols(y ~ {absorbed}, d, vcov = "iid")'}
    return label, f'coef(lm("y ~ {terms}", d))', peers, 1


FIT, FIXEST_FIT = f'lm("y ~ {TERMS}", d)', f'feols(y ~ {ABSORBED}, d, vcov = "iid")'
SUITES = [
    shape("tall, 500,000 by 3", everyday(True), 500_000, 3),
    shape("wide, 4,000 by 400", without_fixest(everyday(True)), 4000, 400),
    shape(
        "very wide, 2,000 by 800",
        without_fixest([linear(), generalised("poisson", "count", "log")]),
        2000,
        800,
    ),
    shape("text and missing values, 50,000 rows", everyday(False), 50_000, 5, 3, 0.05),
    shape(
        "each family and link, 50,000 by 10",
        [generalised(*kind, link) for kind, links in LINKS.items() for link in links],
        50_000,
        10,
    ),
    Suite(
        "Shapes: 100,000 rows, factors of 500, 500 and 50 levels",
        lambda: three_factors(100_000, 500),
        [
            ("two factors", f"coef({FIT})", fixed_effects(f"y ~ {ABSORBED}"), 1),
            absorbing("three factors", f"{TERMS} + k", f"{ABSORBED} + k"),
            absorbing("a nested factor", f"{TERMS} + region", f"{ABSORBED} + region"),
            absorbing("a slope for each of the 500", "x1 + h + g * x0", "x1 | h + g[x0]"),
            absorbing("25 by 50 cells", "x0 + region * h", "x0 | region^h"),
            ("predict", f"predict({FIT}, d)", {"fixest": f"predict({FIXEST_FIT}, d)"}, 1),
            (
                "vcovHC",
                f'vcovHC({FIT}, "HC1")',
                {"fixest": f'vcov(feols(y ~ {ABSORBED}, d, vcov = "hetero"))'},
                1,
            ),
            (
                "vcovCL",
                f'vcovCL({FIT}, "g")',
                {"fixest": f"vcov(feols(y ~ {ABSORBED}, d, cluster = ~g))"},
                1,
            ),
            ("standard errors of predictions", f"predict({FIT}, d, se_fit=True)", {}, None),
            ("hatvalues", f"hatvalues({FIT})", {}, None),
            ("drop1", f"drop1({FIT})", {}, None),
        ],
    ),
]
