"""Factors of many levels, and other shapes of `lm` and `glm`, beside the fastest peers."""

import numpy as np
import pandas as pd
from cases import Suite, simulated


def panel(rows, levels, others=30, text=False):
    """Three numbers, a factor g of `levels`, h of `others`, and `region`, in which g is nested."""
    random = np.random.default_rng([rows, levels])
    g, h = random.integers(0, levels, rows), random.integers(0, others, rows)
    frame = simulated(rows, 3, signals=3)
    frame["y"] += np.sin(g) + np.cos(h)
    for name, codes in {"g": g, "h": h, "region": g // 20}.items():
        values = pd.Categorical.from_codes(codes, [f"{name}{k:04}" for k in range(codes.max() + 1)])
        frame[name] = values.astype(str) if text else values
    return frame.assign(
        count=random.poisson(np.exp(frame["y"] / 3)).astype(float),
        won=1.0 * (frame["y"] > 0),
        amount=np.exp(frame["y"] / 3),
        w=random.exponential(size=rows),
        gappy=frame["x0"].where(random.random(rows) < 0.9),
    )


def glum(family, response, columns='["x0", "x1", "x2", "g", "h"]', more="", data="d"):
    model = f'Glum(family="{family}", alpha=0, drop_first=True, solver="irls-ls")'
    return f'{model}.fit({data}[{columns}], {data}["{response}"]{more})'


def fixed_effects(formula, function="feols", more=""):
    peers = {"fixest": f'{function}({formula}, d, vcov = "iid"{more})'}
    if function != "feglm":
        python_more = more.replace("~w", '"w"')
        peers["pyfixest"] = f'pyfixest.{function}("{formula}", d, vcov="iid"{python_more})'
    return peers


NUMBERS = "x0 + x1 + x2"
TERMS = f"{NUMBERS} + g + h"
ABSORBED = f"{NUMBERS} | g + h"
LINEAR = {"glum": glum("normal", "y")} | fixed_effects(f"y ~ {ABSORBED}")

SUITES = [
    Suite(
        "Many levels: 500,000 rows, factors of 1,000 and 30",
        lambda: panel(500_000, 1000),
        [
            ("lm", f'coef(lm("y ~ {TERMS}", d))', LINEAR, 2),
            ("its summary as text", f'str(summary(lm("y ~ {TERMS}", d)))', LINEAR, None),
            (
                "weighted",
                f'coef(lm("y ~ {TERMS}", d, weights="w"))',
                {"glum": glum("normal", "y", more=', sample_weight=d["w"]')}
                | fixed_effects(f"y ~ {ABSORBED}", more=", weights = ~w"),
                None,
            ),
            (
                "with missing values",
                'coef(lm("y ~ gappy + g + h", d))',
                fixed_effects("y ~ gappy | g + h"),
                None,
            ),
            (
                "with a nested factor",
                f'coef(lm("y ~ {TERMS} + region", d))',
                fixed_effects(f"y ~ {ABSORBED} + region"),
                None,
            ),
            (
                "a slope for each of the 30",
                'coef(lm("y ~ x1 + g + h * x0", d))',
                {"fixest": 'feols(y ~ x1 | g + h[x0], d, vcov = "iid")'},
                None,
            ),
            (
                "clustered errors",
                f'vcovCL(lm("y ~ {TERMS}", d), "g")',
                {"fixest": f"vcov(feols(y ~ {ABSORBED}, d, cluster = ~g))"},
                None,
            ),
        ],
    ),
    Suite(
        "Many levels: 200,000 rows, factors of 300 and 30",
        lambda: panel(200_000, 300),
        [
            (
                "Poisson",
                f'coef(glm("count ~ {TERMS}", poisson, d))',
                {"glum": glum("poisson", "count")} | fixed_effects(f"count ~ {ABSORBED}", "fepois"),
                2,
            ),
            (
                "logistic",
                f'coef(glm("won ~ {TERMS}", binomial, d))',
                {"glum": glum("binomial", "won")}
                | fixed_effects(f"won ~ {ABSORBED}", "feglm", ', family = "logit"'),
                None,
            ),
            (
                "Gamma",
                f'coef(glm("amount ~ {TERMS}", Gamma("log"), d))',
                {"glum": glum("gamma", "amount")}
                | fixed_effects(f"amount ~ {ABSORBED}", "feglm", ', family = Gamma("log")'),
                None,
            ),
            ("anova", f'anova(lm("y ~ {TERMS}", d))', {}, None),
            ("step", f'step(lm("y ~ {TERMS}", d), trace=0)', {}, None),
            ("ten folds", f'cross_validate("y ~ {TERMS}", data=d)', {}, None),
        ],
    ),
    Suite(
        "Many levels: 20,000 rows, text of 100 and 10 levels",
        lambda: panel(20_000, 100, 10, text=True),
        [
            ("lm", f'coef(lm("y ~ {TERMS}", d))', fixed_effects(f"y ~ {ABSORBED}"), None),
            (
                "Poisson",
                f'coef(glm("count ~ {TERMS}", poisson, d))',
                fixed_effects(f"count ~ {ABSORBED}", "fepois"),
                None,
            ),
        ],
    ),
]
