"""The run folder: its files, its lock, and the rule that nothing finished is overwritten unasked."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from turn_models import files, written
from turn_models.runtime.errors import InputError
from turn_models.training.settings import TrainSettings

FORMAT_VERSION = 2
RECORD = "run.json"  # written last, so that it marks a finished run
READY_MADE = "ready-made"  # the name of the model from which a run started
CHECKPOINTS = "checkpoints"
CHECK_PAUSES = "check_pauses.npz"
_STARTED = f"{CHECKPOINTS}/started"
_MODELS = ("model", "acoustic", "linguistic", "ready_made")
_FILES = (RECORD, "flags.txt", CHECK_PAUSES, *(f"{stem}.keras" for stem in _MODELS), "sound.tflite", "whisper.tflite")
_CHECKPOINT = re.compile(r"(main|calibration\d+)(-upper)?\.npz")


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
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        yield
    finally:
        lock.release()


def refuse_finished(folder: Path, overwrite: bool) -> None:
    if _is_finished(folder) and not overwrite:
        raise InputError(f"{folder} holds a finished run. Use another --run_dir, or --overwrite to replace it.")


def begin(folder: Path, identity: str, overwrite: bool) -> None:
    """Keeps what an interrupted run of the same flags and data left, and otherwise clears the way if allowed."""
    refuse_finished(folder, overwrite)
    started = folder / _STARTED
    if started.exists() and not _is_finished(folder) and started.read_text() == identity:
        return
    if not (started.exists() or _is_finished(folder)):
        taken = [folder / name for name in (*_FILES, "model.tflite", "tensorboard", "folds", CHECKPOINTS)]
        if foreign := [path for path in taken if path.is_file() or any(path.glob("[!.]*"))]:
            raise InputError(f"{folder} is not a run folder, and {foreign[0]} would be lost. Use another --run_dir.")
    elif not overwrite and (_checkpoints(folder) or (folder / "folds").exists()):
        raise InputError(
            f"{folder} holds an unfinished run with other flags or data. "
            "Use another --run_dir, or --overwrite to replace it."
        )
    files.write_text(started, "")  # should this be interrupted, what is left is still known to be a run's
    _clear(folder)
    files.write_text(started, identity)


def finish(folder: Path, record: dict[str, Any]) -> None:
    files.write_json(folder / RECORD, {"format_version": FORMAT_VERSION} | record)
    _remove([*_checkpoints(folder), folder / _STARTED, folder / CHECKPOINTS])


def is_export(path: Path) -> bool:
    return path.is_file() and b"turn_models_sha256" in path.read_bytes()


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


def _is_finished(folder: Path) -> bool:
    """Other programs write a run.json too. One of ours that is damaged is told by the files beside it."""
    if (folder / RECORD).is_file() and (folder / CHECK_PAUSES).exists():
        return True
    try:
        return {"format_version", "settings", "split"} <= json.loads((folder / RECORD).read_bytes()).keys()
    except (OSError, ValueError, AttributeError, RecursionError):
        return False


def _checkpoints(folder: Path) -> list[Path]:
    return [path for path in folder.glob(f"{CHECKPOINTS}/*") if _CHECKPOINT.fullmatch(path.name)]


def _clear(folder: Path) -> None:
    """Removes what the commands wrote, and nothing that the user put there or changed."""
    written.remove(folder / "report")
    for name in ("deploy", "micro"):
        written.remove(folder / name, written.PUBLIC_SUMS)
    for fold in folder.glob("folds/*"):
        if _is_finished(fold) or (fold / _STARTED).exists():
            _clear(fold)
            _remove([fold / _STARTED, fold / CHECKPOINTS, fold / ".lock", fold])
    exports = filter(is_export, (folder / f"{stem}.tflite" for stem in _MODELS))
    _remove([*exports, *(folder / name for name in _FILES), *_checkpoints(folder), folder / "folds"])
    logs = [*folder.glob("tensorboard/**/events.out.tfevents.*")]
    _remove([*logs, *(log.parent for log in logs), *(log.parent.parent for log in logs if log.parent.parent != folder)])
    _remove([folder / "tensorboard"])


def _remove(paths: list[Path]) -> None:
    """Files, and folders that are empty."""
    for path in paths:
        if path.is_dir():
            with suppress(OSError):
                path.rmdir()
        else:
            path.unlink(missing_ok=True)
