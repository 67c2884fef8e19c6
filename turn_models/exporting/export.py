"""The `export` command as a function."""

import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from turn_models import files, written
from turn_models.backend import start_tensorflow
from turn_models.exporting.settings import ExportSettings
from turn_models.runtime.errors import InputError
from turn_models.training import folder as run_folder
from turn_models.training.settings import why_not_exportable

if TYPE_CHECKING:
    from turn_models.exporting.micro import MicroModel
    from turn_models.exporting.verify import Quality, Stored
    from turn_models.training.run import Head, Run

_ATTEMPTS = {None: ("dynamic", "float16", "none"), "int8": ("int8", "int8_matrices")}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    path: Path
    content: bytes
    quantization: str
    quality: "Quality"
    step_ms: float

    def __str__(self) -> str:
        size, step = (
            f"{len(self.content) / 1000:.0f} KB",
            f"{self.step_ms:.3f} ms a step, apart from any speech encoder",
        )
        return f"{self.path}: {size}, {self.quantization}, {step};\n  {self.quality}."


def export(settings: ExportSettings) -> "list[Exported | MicroModel]":
    """Writes a file for each of the run's models, the one asked for first, and the deploy folder.

    Nothing is written if any of them would lose quality.
    """
    trained = run_folder.read_settings(settings.run_dir)
    if reason := why_not_exportable(trained):
        raise InputError(f"The run in {settings.run_dir} is for studies, and cannot be exported. {reason}")
    if settings.micro and trained.model != "acoustic":
        raise InputError(
            f"--micro takes an acoustic run, and {settings.run_dir} is {trained.model}. Train one with "
            "--flagfile=configs/micro.flags, which is --model=acoustic --sample_rate=8000 --layers=2 --units=64."
        )
    with run_folder.locked(settings.run_dir):
        start_tensorflow()
        from turn_models.exporting import deploy, micro
        from turn_models.training import check_pauses
        from turn_models.training.run import Run

        run = Run.load(settings.run_dir)
        for path in (run.folder / f"{head.stem}.tflite" for head in run.heads):
            if path.exists() and not run_folder.is_export(path):
                raise InputError(f"{path} is not an export of turn_models, and would be lost. Move it first.")
        stored = check_pauses.load(run.folder / run_folder.CHECK_PAUSES)
        results = [_export_head(run, head, stored, settings.quantization) for head in run.heads]
        small = [micro.convert(run, stored)] if settings.micro else []
        package = deploy.contents(run, results[0].content, results[0].quality)
        for result in results:
            files.write_bytes(result.path, result.content)
        folders = {run.folder / "deploy": package} | {each.path.parent: micro.contents(run, each) for each in small}
        for folder, contents in folders.items():
            if kept := written.write_whole(folder, contents):
                _log.warning("%s held changes of yours, so it is now %s.", folder, kept)
    _log.info(run.heads[0].tuning)
    _log.info("For a device, copy %s there and run `pip install .` in it.", run.folder / "deploy")
    if run.synthetic:
        _log.info("This model was trained and checked on synthetic speech.")
    return [*results, *small]


def _export_head(run: "Run", head: "Head", stored: "Stored", asked: str | None) -> Exported:
    from turn_models.exporting.convert import convert
    from turn_models.exporting.verify import network_inputs, verify

    examples = cache(lambda: list(network_inputs(convert(run, head, "none", list), stored, run.front_ends)))
    for quantization in _ATTEMPTS.get(asked) or (str(asked),):
        _log.info("Converting %s (%s).", head.name, quantization)
        content = convert(run, head, quantization, examples)
        quality, step_ms = verify(content, stored)
        if quality.kept:
            return Exported(run.folder / f"{head.stem}.tflite", content, quantization, quality, step_ms)
        _log.warning("As %s it loses quality: %s.", quantization, quality)
    raise InputError(f"No file was written, as {head.name} loses quality in that form. Choose a milder --quantization.")
