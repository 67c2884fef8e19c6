"""The run folder: its files, its lock, and the rule that nothing finished is overwritten unasked."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from turn_models import files
from turn_models.runtime.errors import InputError
from turn_models.training.settings import TrainSettings

FORMAT_VERSION = 1
RECORD = "run.json"  # written last, so that it marks a finished run
CHECKPOINTS = "checkpoints"
CHECK_PAUSES = "check_pauses.npz"
_STARTED = f"{CHECKPOINTS}/started"
_HEADS = ("model", "acoustic", "linguistic")
_PRODUCTS = (
    *(RECORD, "flags.txt", CHECK_PAUSES, "tensorboard", "report", "folds", "deploy", "micro"),
    *(f"{head}.{suffix}" for head in _HEADS for suffix in ("keras", "tflite")),
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another command is working in {folder}. Wait for it, or use another --run_dir.") from None
    try:
        for leftover in (*folder.glob(".partial-*"), *folder.glob(f"{CHECKPOINTS}/.partial-*")):
            _remove(leftover)
        yield
    finally:
        lock.release()


def refuse_finished(folder: Path, overwrite: bool) -> None:
    if (folder / RECORD).exists() and not overwrite:
        raise InputError(f"{folder} holds a finished run. Use another --run_dir, or --overwrite to replace it.")


def begin(folder: Path, identity: str, overwrite: bool) -> None:
    """Keeps what an interrupted run of the same flags and data left, and otherwise clears the way if allowed."""
    refuse_finished(folder, overwrite)
    started = folder / _STARTED
    if started.exists() and not (folder / RECORD).exists() and started.read_text() == identity:
        return
    present = [name for name in _PRODUCTS if (folder / name).exists()]
    if not started.exists() and RECORD not in present:
        if foreign := present + [CHECKPOINTS] * any(folder.glob(f"{CHECKPOINTS}/*")):
            raise InputError(
                f"{folder} is not a run folder, and its {foreign[0]} would be lost. Use another --run_dir."
            )
    elif not overwrite and (any(folder.glob(f"{CHECKPOINTS}/*.npz")) or "folds" in present):
        raise InputError(
            f"{folder} holds an unfinished run with other flags or data. "
            "Use another --run_dir, or --overwrite to replace it."
        )
    files.write_text(started, "")  # should this be interrupted, what is left is still known to be a run's
    for path in (*(folder / name for name in present), *folder.glob(f"{CHECKPOINTS}/*.npz")):
        _remove(path)
    files.write_text(started, identity)


def finish(folder: Path, record: dict[str, Any]) -> None:
    files.write_json(folder / RECORD, {"format_version": FORMAT_VERSION} | record)
    _remove(folder / CHECKPOINTS)


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        if (folder / _STARTED).exists():
            raise InputError(f"The run in {folder} is not finished. Give its training command again to carry on.")
        raise InputError(f"{folder} is not a run folder: it has no {RECORD}. Give the --run_dir that was trained into.")
    try:
        record = json.loads(path.read_bytes())
        newer = record["format_version"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from None
    if newer:
        raise InputError(f"{path} has format version {record['format_version']}. Upgrade turn_models to open it.")
    return record


def read_settings(folder: Path) -> TrainSettings:
    record = read_record(folder)
    try:
        return TrainSettings(**record["settings"] | {"run_dir": folder})
    except (LookupError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is damaged ({error}). Restore it, or train again.") from None


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
