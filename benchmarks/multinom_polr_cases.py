"""Timings of multinomial and ordinal regression."""

import pandas as pd
from cases import MATRICES, Suite, simulated

from rpylm import data

SET_UP = f"""
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel
{MATRICES[0]}; codes = d["y"].cat.codes.to_numpy(); with_ones = np.c_[np.ones(len(x)), x]
"""
# scikit-learn's default stops at about three correct digits, so it is timed converged as well.
MULTINOMIAL_PEERS = {
    "statsmodels": "MNLogit(codes, with_ones).fit(disp=0)",
    "scikit-learn": "LogisticRegression(C=np.inf).fit(x, codes)",
    "scikit-learn, converged": "LogisticRegression(C=np.inf, tol=1e-8).fit(x, codes)",
}
ORDINAL_PEERS = {"statsmodels": 'OrderedModel(codes, x, distr="logit").fit(method="lbfgs", disp=0)'}


def in_classes(rows, numbers, classes):
    frame = simulated(rows, numbers)
    return frame.assign(y=pd.qcut(frame["y"], classes, [f"class{k}" for k in range(classes)]))


def suite(name, make, goal):
    multinomial = {"R": "nnet::multinom(f, d, trace = FALSE)"}
    ordinal = {"R": "MASS::polr(f, d)"}
    if goal > 1:
        multinomial, ordinal = multinomial | MULTINOMIAL_PEERS, ordinal | ORDINAL_PEERS
    rows = [
        ("multinom", "multinom(f, d)", multinomial, goal),
        ("polr", "polr(f, d)", ordinal, goal),
    ]
    return Suite(f"multinom and polr, {name}", make, rows, SET_UP if goal > 1 else "")


def renamed(name, response, predictors):
    return data(name)[[response, *predictors]].rename(columns={response: "y"})


SUITES = [
    suite("Carseats", lambda: renamed("Carseats", "ShelveLoc", ["Sales", "Price", "US"]), 1),
    suite("Wage", lambda: renamed("Wage", "education", ["logwage", "age", "jobclass"]), 1),
    suite("100,000 rows by 10, 3 classes", lambda: in_classes(100_000, 10, 3), 2),
    suite("100,000 rows by 20, 5 classes", lambda: in_classes(100_000, 20, 5), 2),
]
