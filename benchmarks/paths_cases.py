"""Penalised paths of every family, beside glmnet at its default threshold."""

import numpy as np
from cases import MATRICES, Suite, binary, simulated


def counts(*arguments):
    frame = simulated(*arguments)
    rates = np.exp(frame["y"] / frame["y"].std() / 2)
    return frame.assign(y=1.0 * np.random.default_rng(0).poisson(rates))


def few_signals(rows, columns):
    frame = simulated(rows, columns, signals=20)
    return frame.assign(y=1.0 * (frame["y"] > 0))


def thinned(rows, columns, share):
    """Only a share of the entries are not zero."""
    frame, random = simulated(rows, columns), np.random.default_rng(1)
    x = frame.drop(columns="y") * (random.random((rows, columns)) < share)
    return x.assign(y=x.iloc[:, :50].sum(axis=1) + random.normal(size=rows))


def row(label, function, family, alpha, goal=None):
    arguments = f'(x, y, family="{family}", alpha={alpha})'
    return label, function + arguments, {"R glmnet": function.replace("_", ".") + arguments}, goal


def paths(name, make, *rows, setup=MATRICES):
    return Suite(f"Paths: {name}", make, [row(*each) for each in rows], *setup)


SPARSE = (
    MATRICES[0] + "; import scipy.sparse; x = scipy.sparse.csc_array(x)",
    MATRICES[1] + '; x <- as(x, "CsparseMatrix")',
)

SUITES = [
    paths(
        "two classes, 3,000 by 50",
        lambda: binary(3000, 50),
        ("ten-fold lasso", "cv_glmnet", "binomial", 1, 2),
        ("ten-fold elastic net", "cv_glmnet", "binomial", 0.5),
        ("ten-fold ridge", "cv_glmnet", "binomial", 0),
    ),
    paths(
        "counts, 3,000 by 50",
        lambda: counts(3000, 50),
        ("ten-fold lasso", "cv_glmnet", "poisson", 1, 2),
    ),
    paths(
        "two classes, 20,000 by 100",
        lambda: binary(20_000, 100),
        ("lasso", "glmnet", "binomial", 1, 2),
    ),
    paths(
        "two classes, 300 by 500",
        lambda: few_signals(300, 500),
        ("ten-fold ridge", "cv_glmnet", "binomial", 0, 2),
    ),
    paths(
        "1,000 by 100",
        lambda: simulated(1000, 100),
        ("ten-fold elastic net", "cv_glmnet", "gaussian", 0.5, 2),
    ),
    paths(
        "two classes, 200 by 2,000",
        lambda: few_signals(200, 2000),
        ("ten-fold lasso", "cv_glmnet", "binomial", 1, 1),
        ("ten-fold elastic net", "cv_glmnet", "binomial", 0.5, 1),
    ),
    paths(
        "1,000 by 1,000",
        lambda: simulated(1000, 1000),
        ("lasso", "glmnet", "gaussian", 1, 1),
        ("elastic net", "glmnet", "gaussian", 0.5),
    ),
    paths(
        "sparse, 10,000 by 2,000, 1% filled",
        lambda: thinned(10_000, 2000, 0.01),
        ("lasso", "glmnet", "gaussian", 1),
        setup=SPARSE,
    ),
]
