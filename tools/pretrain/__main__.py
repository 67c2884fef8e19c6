"""Rebuilds the shipped weights from the open data. Give the same command again to carry on after a stop.

    python -m tools.pretrain --data ../shared/data --work runs/pretrain

It needs the `pretrain` extra, and takes about three hours on one core. A second process may run `--only teachers`.
"""

import argparse
import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np

from turn_models import ExportSettings, StarterSettings, export, files, starter
from turn_models.backend import start_tensorflow

STUDENT_STEPS = 18_000


def vad(data: Path, work: Path) -> None:
    from tools.pretrain import silero
    from turn_models.runtime.audio.vad import SILERO

    files.write_bytes(SILERO, silero.convert())


def teachers(data: Path, work: Path) -> None:
    from tools.pretrain.hesitations import alter
    from tools.pretrain.shared_work import for_each_file
    from tools.pretrain.synthetic_speech import synthesize
    from tools.pretrain.teachers import ask_teachers

    real = sorted((data / "speech").glob("*.opus"))
    paths = [*real, *synthesize(data, work / "synthetic"), *(alter(path, work / "synthetic") for path in real)]
    for_each_file(paths, work / "teachers", lambda path: ask_teachers(path, data / "noise"))


def large_encoder(data: Path, work: Path) -> None:
    from tools.pretrain.answers import read_answers
    from tools.pretrain.large_encoder import train_head
    from turn_models.models.encoders.files import WHISPER_HEAD

    head = train_head(read_answers(work / "teachers"), data / "noise", work / "quick_endings.npy")
    with files.atomic(WHISPER_HEAD) as scratch:
        np.savez(scratch, allow_pickle=False, **head)


def small_encoder(data: Path, work: Path) -> None:
    from tools.pretrain.answers import for_student
    from tools.pretrain.small_encoder import train_student
    from turn_models.models.encoders import student
    from turn_models.models.encoders.files import PRETRAINED, convert_encoder

    network = train_student(for_student(work / "teachers"), data / "noise", work / "student.npz", STUDENT_STEPS)
    files.write_bytes(
        PRETRAINED / "sound.tflite", convert_encoder("sound", student.WINDOW_SAMPLES, student.log_mel, network)
    )


def readers(data: Path, work: Path) -> None:
    from tools.pretrain.reader import train_reader
    from turn_models.training.ready_made import save_reader

    english, tuning = train_reader(data, "en", work, None)
    save_reader("en", english, tuning)
    save_reader("ja", *train_reader(data, "ja", work, english))


def models(data: Path, work: Path) -> None:
    from turn_models.runtime import ready_made

    for language in ready_made.LANGUAGES:
        with tempfile.TemporaryDirectory() as folder:
            starter(StarterSettings(run_dir=Path(folder), language=language))
            [exported] = export(ExportSettings(run_dir=Path(folder), quantization="dynamic"))
            shutil.copy(exported.path, ready_made.FOLDER / f"{language}.tflite")
            print(exported)


STAGES = {stage.__name__: stage for stage in (vad, teachers, large_encoder, small_encoder, readers, models)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("runs/pretrain"), help="what is finished in it is reused")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=list(STAGES))
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    for package in ("tools", "turn_models"):
        logging.getLogger(package).setLevel(logging.INFO)
    start_tensorflow()
    for name in arguments.only:
        STAGES[name](arguments.data, arguments.work)
