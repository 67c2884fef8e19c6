import contextlib
import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from turn_models.cli.main import main
from turn_models.corpus.settings import CorpusSettings

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
DEMO = CorpusSettings(corpus="demo").corpus_path
# The last scenario is too small for a model of its own, and has a name that must stay text.
SCENARIOS = {
    "guide": [f"guide0{n}" for n in range(1, 10)],
    "=<b>雑談</b>": ["listening01", "listening02", "listening03"],
}
TINY = ["--layers=1", "--units=8", "--epochs=2", "--calibration_folds=0"]


@dataclass
class Study:
    folder: Path
    printed: str

    def table(self, name):
        """In seconds and shares."""
        return json.loads((self.folder / "report" / "metrics.json").read_bytes())["tables"][name]

    def rows(self, path):
        with (self.folder / "report" / path).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def record(self, run):
        return json.loads((self.folder / "runs" / run / "run.json").read_bytes())


@pytest.fixture(scope="session")
def corpus(scratch):
    """Twelve of the demo's dialogues."""
    path = scratch / "studied.csv"
    rows = [f"{DEMO / name}.csv,{DEMO / name}.ogg,{kind},user,yes\n" for kind in SCENARIOS for name in SCENARIOS[kind]]
    with FileLock(scratch / "studied.lock"):
        if not path.exists():
            path.write_text("annotation,audio,scenario,user,synthetic\n" + "".join(rows), "utf-8")
    return path


@pytest.fixture(scope="session")
def study(corpus):
    """Runs a flagfile in this process, so that TensorFlow starts once."""

    def run(flagfile, folder, *flags, command="study", status=0, small=TINY):
        line = [command, f"--flagfile={CONFIGS / flagfile}.flags", f"--corpus={corpus}"]
        line += [] if command == "inspect" else [f"--run_dir={folder}", *small]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert main([*line, *flags]) == status
        return Study(folder, printed.getvalue())

    return run


@pytest.fixture(scope="session")
def scenarios(study, scratch):
    with FileLock(scratch / "scenarios.lock"):
        return study("lala_table4", scratch / "scenarios")
