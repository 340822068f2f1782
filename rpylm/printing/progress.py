"""A progress bar for long work, shown only where a person is watching."""

import sys
from collections.abc import Iterable
from typing import Any

_DELAY_SECONDS = 2


def progress(label: str, items: Iterable[Any] | None = None, total: float | None = None) -> Any:
    """A tqdm bar, to loop over or to use in `with`. Either way it is cleared on Ctrl-C."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(items, label, total, leave=False, delay=_DELAY_SECONDS, disable=not watched)
