"""What `simulate` refuses. Its draws are checked against R's in the transcripts."""

import pytest

from rpylm import *


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize(
    ("text", "family", "weights", "message"),
    [
        ("mpg ~ wt", gaussian, "am", "weight of zero"),
        ("carb ~ wt", quasipoisson, None, "quasipoisson family"),
        ("am ~ wt", binomial, "qsec", "must be whole"),
        ("factor(gear) ~ wt", binomial, None, "two levels"),
    ],
)
def test_a_fit_with_no_law_to_draw_from_is_refused(mtcars, text, family, weights, message):
    with pytest.raises(RpylmError, match=message):
        simulate(glm(text, family, mtcars, weights=weights))


def test_poisson_weights_are_not_dropped_in_silence(mtcars):
    with pytest.warns(RpylmWarning, match="weights"):
        simulate(glm("carb ~ wt", poisson, mtcars, weights="cyl"))
