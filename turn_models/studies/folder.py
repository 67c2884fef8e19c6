"""The study folder: flags.txt, runs/ and report/. A finished study is never replaced unasked."""

from dataclasses import replace

from turn_models import files, written
from turn_models.evaluation.report.document import Report
from turn_models.runtime.errors import InputError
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
    written.refuse_to_replace(folder / REPORT, ["report.html", "metrics.json"])
    if (folder / _FLAGS).exists() and not (written.ours(folder / REPORT) or any(folder.glob(f"runs/**/{RECORD}"))):
        raise InputError(f"{folder} is not a study's folder, and its {_FLAGS} would be lost. Use another --run_dir.")
    if written.ours(folder / REPORT) and not settings.overwrite:
        stored = (folder / _FLAGS).read_text("utf-8", "replace") if (folder / _FLAGS).is_file() else ""
        if _design(stored) != _design(settings.flagfile()):
            raise InputError(
                f"{folder} holds a report made with other flags. Use another --run_dir, or --overwrite to replace it."
            )


def finish(settings: StudySettings, report: Report) -> None:
    report.write(settings.run_dir / REPORT)
    files.write_text(settings.run_dir / _FLAGS, replace(settings, overwrite=False).flagfile())


def _design(flagfile: str) -> set[str]:
    return {line for line in flagfile.splitlines() if not line.startswith(_MOVABLE)}
