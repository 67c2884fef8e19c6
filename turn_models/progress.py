"""The progress bar that all long work shows."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, label: str, total: float | None = None, **options: Any) -> tqdm:
    """A bar with the time left. It appears after a second, and is redrawn rarely when it goes to a log file."""
    terminal = sys.stderr.isatty()
    pace_s = 0.2 if terminal else 20
    return tqdm(items, label, total, leave=False, delay=max(1, pace_s), mininterval=pace_s, maxinterval=60, **options)
