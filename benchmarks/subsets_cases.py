"""Timings of each way to search for subsets."""

import numpy as np
import pandas as pd
from cases import Suite, simulated


def five_of_thirty():
    """Independent candidates with the important ones first, which suits leaps best."""
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, 30))
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, :5].sum(axis=1) + random.normal(size=1000))


def search(options, goal=1):
    in_r = options.replace("force_in=[0, 1]", "force.in=1:2").replace(", really_big=True", "")
    peers = {"R leaps": f"regsubsets(f, d, {in_r}, really.big=TRUE)"}
    return options, f"regsubsets(f, d, {options})", peers, goal


def greedy(rows, width, goal):
    searches = [search(f'method="forward", nvmax={size}', goal) for size in (8, width)]
    searches += [search(f'method="{method}"') for method in ("backward", "seqrep")]
    searches += [
        search(f'method="{method}", nvmax={width}, {option}')
        for method in ("forward", "backward")
        for option in ("nbest=3", "weights=w", "force_in=[0, 1]")
    ]
    searches += [(code, code, {"R leaps": code}, 1) for code in ("summary(best)", "coef(best, 20)")]
    best = f'best = regsubsets(f, d, method="forward", nvmax={width})'
    return Suite(
        f"Greedy subsets, {rows:,} by {width}",
        lambda: simulated(rows, width),
        searches,
        f"w = np.arange({rows}) % 3 + 1.0; {best}",
        f"w <- (1:{rows} - 1) %% 3 + 1; {best}",
    )


def exact(name, make, goal):
    others = ("nvmax=8", "nvmax=99, nbest=5", "nvmax=8, nbest=50")
    return Suite(f"Exact subsets, {name}", make, [search("nvmax=99", goal), *map(search, others)])


def few(rows, width):
    searches = [search(f"nvmax={size}, really_big=True") for size in (2, 3, 4)]
    return Suite(f"Small subsets, {rows} by {width}", lambda: simulated(rows, width), searches)


SUITES = [
    greedy(1000, 200, 2),
    greedy(5000, 100, 1),
    exact("5 of 30 independent", five_of_thirty, 3),
    exact("5 of 30 correlated", lambda: simulated(1000, 30, signals=5), 3),
    exact("300 by 25", lambda: simulated(300, 25), 1),
    exact("10 numbers and 4 factors", lambda: simulated(1000, 10, 4, 6), 1),
    few(500, 80),
    few(50, 100),
]
