"""Slow work that is kept file by file, so that it can be stopped, or shared between several processes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from turn_models import files


def for_each_file(paths: Sequence[Path], folder: Path, arrays_of: Callable[[Path], dict[str, Any]]) -> None:
    """Writes NAME.npz for each. It passes over what another process has begun, and waits for that at the end."""
    folder.mkdir(parents=True, exist_ok=True)
    targets = [folder / f"{path.stem}.npz" for path in paths]
    for blocking in (False, True):
        for path, target in zip(paths, targets, strict=True):
            try:
                with FileLock(target.with_suffix(".lock"), blocking=blocking):
                    if not target.exists():
                        with files.atomic(target) as scratch:
                            np.savez(scratch, **arrays_of(path))
            except Timeout:
                continue
