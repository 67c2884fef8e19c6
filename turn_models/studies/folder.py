"""The study folder: flags.txt, runs/ and report/. A finished study is never replaced unasked."""

import shutil
from dataclasses import replace

from turn_models import files
from turn_models.runtime.errors import InputError
from turn_models.studies.report import StudyReport
from turn_models.studies.settings import StudySettings
from turn_models.training.folder import CHECKPOINTS, RECORD

REPORT = "report"
_FLAGS = "flags.txt"
_MOVABLE = ("--run_dir=", "--corpus=", "--overwrite=")  # each run checks the corpus by its content


def refuse_other(settings: StudySettings) -> None:
    """The runs of an unfinished study guard themselves."""
    folder = settings.run_dir
    if (folder / RECORD).exists() or (folder / CHECKPOINTS).exists():
        raise InputError(f"{folder} holds a training run. Give the study a --run_dir of its own.")
    if (folder / REPORT).exists() and not settings.overwrite:
        stored = (folder / _FLAGS).read_text("utf-8", "replace") if (folder / _FLAGS).is_file() else ""
        if _design(stored) != _design(settings.flagfile()):
            raise InputError(
                f"{folder} holds a report made with other flags. Use another --run_dir, or --overwrite to replace it."
            )


def finish(settings: StudySettings, report: StudyReport) -> None:
    for part in ("tables", "figures", "events"):  # those of an earlier study would pass for this one's
        shutil.rmtree(settings.run_dir / REPORT / part, ignore_errors=True)
    files.write_text(settings.run_dir / _FLAGS, replace(settings, overwrite=False).flagfile())
    report.write(settings.run_dir / REPORT)


def _design(flagfile: str) -> set[str]:
    return {line for line in flagfile.splitlines() if not line.startswith(_MOVABLE)}
