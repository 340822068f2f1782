from pathlib import Path

import pytest
from replay import compare_values, first_failure, read_cases

TRANSCRIPTS = sorted((Path(__file__).parent / "conformance/transcripts").glob("*.txt"))


@pytest.mark.filterwarnings("ignore::rpylm.RpylmWarning")
@pytest.mark.parametrize(
    "lines",
    [pytest.param(lines, id=name) for path in TRANSCRIPTS for name, lines in read_cases(path)],
)
def test_gives_what_r_gave(lines):
    assert first_failure(lines) is None


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [(float("inf"), None), (float("nan"), "Inf"), (float("inf"), "-Inf"), (float("nan"), 1.0)],
)
def test_the_replayer_tells_infinity_from_a_missing_value(mine, theirs):
    with pytest.raises(AssertionError):
        compare_values([mine], {"values": [theirs]})
