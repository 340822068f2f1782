"""Timings of linear and quadratic discriminant analysis."""

import pandas as pd
from cases import MATRICES, Suite, simulated

from rpylm import data

SET_UP = f"""
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
{MATRICES[0]}; codes = d["y"].cat.codes.to_numpy()
lda_fit, qda_fit = lda(f, d), qda(f, d)
lda_peer, qda_peer = LDA(solver="eigen").fit(x, codes), QDA().fit(x, codes)
"""
SET_UP_IN_R = "lda_fit <- MASS::lda(f, d); qda_fit <- MASS::qda(f, d)"


def three_classes(rows, numbers):
    frame = simulated(rows, numbers)
    return frame.assign(y=pd.qcut(frame["y"], 3, ["low", "middle", "high"]).cat.as_unordered())


def suite(name, make, goal):
    rows = []
    for model, peer in [("lda", 'LDA(solver="lsqr")'), ("qda", 'QDA(solver="eigen")')]:
        fitting = {"R": f"MASS::{model}(f, d)"}
        predicting = {"R": f"predict({model}_fit, d)"}
        if goal > 1:
            fitting["scikit-learn"] = f"{peer}.fit(x, codes)"
            predicting["scikit-learn"] = f"{model}_peer.predict_proba(x).argmax(axis=1)"
        left_out = {"R": f"MASS::{model}(f, d, CV = TRUE)"}
        rows += [
            (model, f"{model}(f, d)", fitting, goal),
            (f"{model}, predict", f"predict({model}_fit, d)", predicting, goal),
            (f"{model}, CV=True", f"{model}(f, d, CV=True)", left_out, goal),
        ]
    return Suite(f"Discriminant analysis, {name}", make, rows, SET_UP, SET_UP_IN_R)


SUITES = [
    suite("iris", lambda: data("iris").rename(columns={"Species": "y"}), 1),
    suite("100,000 rows by 20", lambda: three_classes(100_000, 20), 2),
]
