"""Small fits as a loop makes them, where the cost of each call matters more than the arithmetic."""

from cases import Suite, simulated

SUITES = [
    Suite(
        "A simulation step, 50 rows",
        lambda: simulated(50, 1),
        [("draw, fit and take a p-value", "simulate()", {"R": "simulate()"}, 2)],
        """
set_seed(1)
def simulate():
    x = rnorm(50)
    y = 2 * x + rnorm(50)
    return summary(lm("y ~ x", dict(x=x, y=y))).coefficients.iloc[1, 3]
""",
        """
set.seed(1)
simulate <- function() {
  x <- rnorm(50)
  y <- 2 * x + rnorm(50)
  summary(lm(y ~ x, list(x = x, y = y)))$coefficients[2, 4]
}
""",
    ),
]
