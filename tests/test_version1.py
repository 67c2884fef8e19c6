"""What users stored with format version 1 opens, and scores as it did."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from turn_models.cli.main import main
from turn_models.corpus.settings import CorpusSettings

FIXTURES = Path(__file__).parent / "fixtures" / "version1"
DEMO = CorpusSettings(corpus="demo").corpus_path
EXPORTED = ["streaming", "acoustic", "linguistic", "fusion", "multitask"]


def corpus_of(folder, *names):
    folder.mkdir()
    for path in (path for name in names for path in DEMO.glob(f"{name}.*")):
        shutil.copy(path, folder)
    return folder


def scores(path):
    with path.open(encoding="utf-8") as file:
        return np.array([(row["end_s"], row["p_end"], row["wait_s"]) for row in csv.DictReader(file)], float)


def turn_ends_s(lines):
    return [json.loads(line)["time_s"] for line in lines.splitlines()]


@pytest.mark.parametrize("kind", [*EXPORTED, "forest"])
def test_a_run_scores_as_it_did(kind, tmp_path):
    corpus = corpus_of(tmp_path / "corpus", "guide01", "listening01")  # the run knows the first again
    flags = f"--run_dir={FIXTURES / kind}", f"--corpus={corpus}", f"--report_dir={tmp_path / 'report'}"
    before = sorted((FIXTURES / kind).iterdir())
    assert main(["evaluate", *flags, "--noreport_audio", "--noadapt"]) == 0
    assert scores(tmp_path / "report/events.csv") == pytest.approx(
        scores(FIXTURES / kind / "expected_events.csv"), abs=2e-3
    )
    assert sorted((FIXTURES / kind).iterdir()) == before  # so a run may be read-only


@pytest.mark.parametrize("kind", EXPORTED)
def test_its_file_and_a_new_export_end_turns_as_it_did(kind, tmp_path, capsys):
    run = shutil.copytree(FIXTURES / kind, tmp_path / kind)
    assert main(["export", f"--run_dir={run}"]) == 0
    for folder in (FIXTURES / kind, run):
        capsys.readouterr()
        assert (
            main(
                [
                    "detect",
                    f"--model={folder / 'model.tflite'}",
                    "--channel=1",
                    "--noadapt",
                    str(DEMO / "listening01.ogg"),
                ]
            )
            == 0
        )
        expected_s = turn_ends_s((run / "expected_turn_ends.jsonl").read_text())
        # The VAD may place an end one frame away, and then the streaming model hears another window.
        same = np.abs(np.subtract.outer(expected_s, turn_ends_s(capsys.readouterr().out))).min(1) < 0.04
        assert same.mean() >= (0.5 if kind == "streaming" else 1)


@pytest.mark.parametrize("kind", ["streaming", "fusion"])
def test_its_flags_train_again_and_it_can_be_fine_tuned(kind, tmp_path):
    corpus = corpus_of(tmp_path / "corpus", "guide03", "guide04", "interview02")
    flags = f"--flagfile={FIXTURES / kind / 'flags.txt'}", f"--corpus={corpus}", f"--test_corpus={corpus}", "--epochs=1"
    assert main(["train", *flags, f"--run_dir={tmp_path / 'again'}"]) == 0
    assert main(["train", *flags, f"--run_dir={tmp_path / 'tuned'}", f"--init_from={FIXTURES / kind}"]) == 0
