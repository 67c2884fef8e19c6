"""Kills `train` and `export` at random moments, and checks that the same commands then give the unbroken result."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from turn_models.runtime.audio.vad import SILERO
from turn_models.runtime.graphs import Graphs
from turn_models.runtime.inputs.declared import ENCODED
from turn_models.runtime.model_file import StepModel

KILLS = {"train": 3, "export": 1}  # in each run


def command(name: str, folder: Path, corpus: Path, kill_after_s: float | None = None) -> bool:
    """Whether it was killed."""
    flags = [f"--corpus={corpus}"] * (name == "train")
    try:
        line = [sys.executable, "-m", "turn_models", name, f"--run_dir={folder}", *flags]
        subprocess.run(line, capture_output=True, check=True, timeout=kill_after_s)
    except subprocess.TimeoutExpired:
        return True
    return False


def check_readable(folder: Path) -> None:
    for path in folder.rglob("[!.]*"):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue  # scratch, which the next command clears
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".tflite":
            Graphs(path.read_bytes()) if path.stem in (*ENCODED, SILERO.stem) else StepModel(path)
        elif path.suffix in (".npz", ".keras") and zipfile.ZipFile(path).testzip():
            raise SystemExit(f"{path} is damaged.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/data/harper_valley"))
    parser.add_argument("--kills", type=int, default=20)
    arguments, generator = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, whole_s = Path(scratch) / "unbroken", {}
        for name in KILLS:
            started_s = time.monotonic()
            command(name, unbroken, arguments.corpus)
            whole_s[name] = time.monotonic() - started_s
        kills = runs = 0
        while kills < arguments.kills:
            folder = Path(scratch) / str(runs := runs + 1)
            for name, most in KILLS.items():
                for attempt in range(most + 1):
                    if name == "train" and (folder / "run.json").exists():
                        break
                    # The first third of a command goes on starting TensorFlow, and writes nothing.
                    after_s = generator.uniform(0.3, 0.95) * whole_s[name] if attempt < most else None
                    if not command(name, folder, arguments.corpus, after_s):
                        break
                    kills += 1
                    check_readable(folder)
            if (folder / "model.tflite").read_bytes() != (unbroken / "model.tflite").read_bytes():
                raise SystemExit(f"Run {runs} differs from the unbroken one.")
        print(f"{kills} kills in {runs} runs left every file readable, and each run gave the same model.tflite.")


if __name__ == "__main__":
    main()
