"""Every argument of every public function is used or refused."""

import contextlib
import inspect
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import rpylm
from rpylm import *
from rpylm.printing.result import Result

cars = data("mtcars").assign(g=list("abcd") * 8)
TEXT = "mpg ~ wt + hp + g"
fit, logistic = lm(TEXT, cars), glm("am ~ wt", binomial, cars)
components, path = pcr(TEXT, cars, validation="LOO"), glmnet(TEXT, cars)
resampled = boot(cars["mpg"].to_numpy(), lambda x, rows: x[rows].mean(), 200)
on_data = {"formula": TEXT, "data": cars}

# A call that works, for each function that takes more than one linear fit.
CALLS = {
    **dict.fromkeys(["lm", "glm", "aov", "rlm", "regsubsets", "pcr", "plsr"], on_data),
    **{key: {"formula": "factor(gear) ~ qsec + g", "data": cars} for key in ["multinom", "polr"]},
    **{name: {"x": "am ~ wt + hp", "data": cars} for name in ("lda", "qda")},
    "manova": {"formula": "cbind(mpg, qsec) ~ wt + g", "data": cars},
    "glm_nb": {"formula": "hp ~ wt + g", "data": cars},
    "nls": {"formula": "mpg ~ a * exp(b * wt)", "data": cars, "start": {"a": 40, "b": -0.2}},
    **{name: {"x": TEXT, "y": cars} for name in ("glmnet", "cv_glmnet")},
    **{name: {"fit": components} for name in ("MSEP", "RMSEP", "R2", "explvar")},
    **{name: {"fit": components} for name in ("scores", "loadings")},
    **{f"contr_{name}": {"n": 3} for name in ("treatment", "sum", "helmert", "poly")},
    **{name: {"n": 3} for name in ("rnorm", "runif", "rexp")},
    **{name: {"n": 3, "df": 4} for name in ("rt", "rchisq")},
    **{name: {"y": cars["mpg"]} for name in ("qqnorm", "qqline")},
    **{name: {"u": [0.5, 3]} for name in ("psi_huber", "psi_bisquare", "psi_hampel")},
    **{name: {"x": cars["wt"]} for name in ("bs", "ns", "poly")},
    **{name: {"x": cars["wt"], "y": cars["mpg"]} for name in ("lowess", "ksmooth")},
    "smooth_spline": {"x": data("Auto")["weight"], "y": data("Auto")["mpg"]},
    "loess": {"formula": "mpg ~ wt + hp", "data": cars},
    "gam": {"formula": "mpg ~ s(wt, 3) + g", "data": cars},
    "lm_ridge": on_data,
    "prcomp": {"x": data("swiss")},
    "validationplot": {"fit": components},
    "abline": {"a": 1, "b": 2},
    **{name: {"x": cars["wt"], "y": cars["mpg"]} for name in ("lines", "points", "scatter_smooth")},
    "hist": {"x": cars["mpg"].round()},
    "boxplot": {"x": data("Auto")["horsepower"]},
    "pairs": {"x": cars[["mpg", "wt"]]},
    "legend": {"x": "top", "legend": ["a", "b"]},
    "par": {"settings": None},
    "add1": {"fit": fit, "scope": "~ . + qsec"},
    "boot": {"data": [1, 2, 3], "statistic": lambda x, rows: rows.sum(), "R": 5},
    "boot_ci": {"boot_out": resampled},
    "contrasts": {"x": cars["g"]},
    "cv_glm": {"data": cars, "glmfit": fit},
    "data": {"name": "cars"},
    "dwtest": {"fit": lm("Ozone ~ Wind", data("airquality"))},
    "linearHypothesis": {"fit": fit, "hypothesis": "wt = 0"},
    "model_matrix": {"model": TEXT, "data": cars},
    "model_frame": {"model": TEXT, "data": cars},
    "interaction_plot": {
        "x_factor": cars["g"],
        "trace_factor": cars["am"],
        "response": cars["mpg"],
    },
    "plot_fit": {"fit": lm("mpg ~ wt", cars)},
    "rbinom": {"n": 3, "size": 4, "prob": 0.5},
    "rpois": {"n": 3, "lambda_": 4},
    "sample": {"x": 9},
    "set_seed": {"seed": 1},
    "shapiro_test": {"x": cars["mpg"]},
    **{f"{name}_test": {"x": "mpg ~ am", "data": cars} for name in ("t", "var", "wilcox")},
    **{f"{name}_test": {"x": "mpg ~ g", "data": cars} for name in ("bartlett", "kruskal")},
    **{f"{name}_test": {"x": "mpg ~ g", "data": cars} for name in ("oneway", "pairwise_t")},
    "chisq_test": {"x": "~ am + vs", "data": cars},
    "cor_test": {"x": "~ mpg + wt", "data": cars},
    "leveneTest": {"y": "mpg ~ g", "data": cars},
    **{name: {"x": cars["mpg"]} for name in ("acf", "pacf", "density")},
    "Box_test": {"x": cars["mpg"], "lag": 3},
    "deltaMethod": {"fit": fit, "g": "wt / hp"},
    "curve": {"expr": np.sqrt},
    "matlines": {"x": cars["wt"], "y": cars[["mpg", "hp"]]},
    "segments": {"x0": 0, "y0": 0, "x1": 1, "y1": 2},
    "text": {"x": 0.5, "y": 0.5, "labels": "a"},
    "p_adjust": {"p": [0.01, 0.04]},
    "NeweyWest": {"fit": fit, "order_by": "~ log(qsec)"},
    "vcovCL": {"fit": fit, "cluster": "~ factor(am) + vs"},
    "TukeyHSD": {"fit": aov("mpg ~ g", cars)},
    "emmeans": {"fit": fit, "specs": "g"},
    "emtrends": {"fit": lm("mpg ~ wt * g", cars), "specs": "g", "var": "wt"},
    "contrast": {"means": rpylm.emmeans(fit, "g")},
    "model_tables": {"x": aov("mpg ~ g", cars)},
    "summary_lm": {"fit": aov("mpg ~ g", cars)},
    "fisher_test": {"x": [[40, 15], [5, 30]]},
    "mcnemar_test": {"x": [[40, 15], [5, 30]]},
    "prop_test": {"x": 12, "n": 30},
    "pairwise_wilcox_test": {"x": "mpg ~ g", "data": cars, "exact": False},
    "power_t_test": {"n": 10, "delta": 1},
    "power_anova_test": {"groups": 3, "n": 5, "between_var": 1, "within_var": 3},
}
PARAMETERS = {"t": {"df": 3}, "chisq": {"df": 3}, "f": {"df1": 2, "df2": 5}, "pois": {"lambda_": 1}}
PARAMETERS |= {"binom": {"size": 4, "prob": 0.5}, "tukey": {"nmeans": 3, "df": 9}}
for name in ("norm", "exp", "unif", *PARAMETERS):
    degrees = PARAMETERS.get(name, {})
    CALLS |= {prefix + name: {first: 0.3, **degrees} for prefix, first in ("dx", "pq", "qp")}

# A switch whose other setting only matters for other input, as its own test shows.
IDLE_HERE = {
    ("regsubsets", "really_big"),
    *[(name, "Hess") for name in ("multinom", "polr")],  # the Hessian is there either way
}
IDLE_HERE |= {("acf", "plot"), ("pacf", "plot")}  # which only draw
FUNCTIONS = {name: getattr(rpylm, name) for name in [*rpylm.__all__, "df"]}
ARGUMENTS = [
    (name, parameter.name)
    for name, function in FUNCTIONS.items()
    if inspect.isfunction(function)
    for parameter in inspect.signature(function).parameters.values()
    if parameter.kind is not parameter.VAR_POSITIONAL and (name, parameter.name) not in IDLE_HERE
]


def outcome(name, changes):
    """All that a call prints, returns and draws, apart from its echo of the call itself."""
    first, *_ = inspect.signature(FUNCTIONS[name]).parameters.values()
    is_variadic = first.kind is first.VAR_POSITIONAL
    arguments = CALLS.get(name, {} if is_variadic else {first.name: fit}) | changes
    leading = [fit] if is_variadic else [arguments.pop(first.name)]
    set_seed(1)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = FUNCTIONS[name](*leading, **arguments)
    if isinstance(result, Axes | Figure):
        lines = [line for ax in result.figure.axes for line in ax.lines]
        marks = [(len(ax.get_children()), ax.get_title()) for ax in result.figure.axes]
        marks += [box.get_extents().bounds for ax in result.figure.axes for box in ax.patches]
        marks += [key.get_window_extent().bounds for key in result.findobj(Legend)]
        return marks, [np.asarray(line.get_xydata()).tolist() for line in lines]
    if isinstance(result, Result) and hasattr(result, "predict"):
        with contextlib.suppress(RpylmError):
            return printed.getvalue(), str(summary(result)).replace(repr(result.call), "")
    text = result.to_csv() if isinstance(result, pd.DataFrame) else repr(result)
    return printed.getvalue(), text.replace(repr(getattr(result, "call", "")), "")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "argument"), ARGUMENTS)
def test_an_argument_changes_the_result_or_is_refused(name, argument):
    default = inspect.signature(FUNCTIONS[name]).parameters[argument].default
    other = (
        not default
        if isinstance(default, bool) or default == 1 or argument == "deriv"
        else object()
    )
    usual = outcome(name, {})
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        if outcome(name, {argument: other}) == usual:
            pytest.fail(f"{name}() ignored {argument}=")
