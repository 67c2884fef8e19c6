import json
import re
import tomllib
from pathlib import Path

import pytest
import soundfile

import turn_models
from turn_models import written
from turn_models.cli.main import main
from turn_models.exporting import self_check

PACKAGE = Path(turn_models.__file__).parent
VOSK = """
Model = str
class KaldiRecognizer:
    def __init__(self, model, rate): self.chunks = 0
    def AcceptWaveform(self, chunk): self.chunks += 1; return self.chunks % 100 == 0
    def Result(self): return '{"text": "thank you"}'
    def PartialResult(self): return '{"partial": "thank"}'
"""


def requirements(path):
    return set(tomllib.loads(path.read_text())["project"]["dependencies"])


def detects_as_here(environment, capsys, run, *arguments):
    capsys.readouterr()
    assert main(["detect", f"--model={run / 'model.tflite'}", *map(str, arguments)]) == 0
    here = [json.loads(line)["time_s"] for line in capsys.readouterr().out.splitlines()]
    there = environment.run("turn-models", "detect", f"--model={run / 'deploy/model.tflite'}", *arguments).stdout
    assert len(here) >= 3
    assert [json.loads(line)["time_s"] for line in there.splitlines()] == pytest.approx(here, abs=0.05)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_english_folder_works_without_tensorflow(runs, data, environment, capsys, tmp_path):
    run, call = runs("streaming_calls"), min((data / "repair_calls").rglob("*.wav"))
    environment.pip("install", run / "deploy")
    assert not re.search("tensorflow|keras|nagisa", environment.pip("freeze"))
    assert "passed" in environment.run("python", "-m", "turn_models_deploy").stdout
    detects_as_here(environment, capsys, run, call)
    assert "not a command" in environment.run("turn-models", "train", status=2).stderr

    [site] = environment.folder.glob("lib/*/site-packages")
    (site / "vosk.py").write_text(VOSK)  # stands in for the recognizer, whose models are a download
    soundfile.write(tmp_path / "speech.raw", [*self_check.babble(1.5, 16_000, 120), *[0] * 400_000], 16_000, "PCM_16")
    with (tmp_path / "speech.raw").open() as speech:
        assert environment.run("python", run / "deploy/example.py", "en", stdin=speech).stdout.count("turn_end") == 1

    (site / "turn_models_deploy/model.tflite").unlink()  # it may be a link into uv's cache
    (site / "turn_models_deploy/model.tflite").write_bytes(runs("multitask_demo").joinpath("model.tflite").read_bytes())
    assert "p_end: expected" in environment.run("python", "-m", "turn_models_deploy", status=1).stderr


def test_japanese_folder_works_without_tensorflow(runs, environment, capsys, tmp_path):
    run = runs("fusion_demo")
    environment.pip("install", run / "deploy")
    assert "tensorflow" not in environment.pip("freeze")
    assert "passed" in environment.run("python", "-m", "turn_models_deploy").stdout
    lines = [json.dumps({"time_s": time_s, "text": "駅に行きました", "final": True}) for time_s in range(2, 60, 2)]
    (tmp_path / "words.jsonl").write_text("\n".join(lines))
    recording = PACKAGE / "data/demo/guide01.ogg"
    detects_as_here(environment, capsys, run, "--channel=1", f"--events={tmp_path / 'words.jsonl'}", recording)


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
def test_requirements_have_wheels_for_a_raspberry_pi(runs, environment, python):
    project = runs("fusion_demo") / "deploy/pyproject.toml"
    target = ["--python-platform=aarch64-manylinux_2_28", f"--python-version={python}", "--only-binary=:all:"]
    assert "nagisa==" in environment.pip("compile", project, *target)


def test_a_full_installation_is_left_as_it_was(runs, environment):
    environment.pip("install", "--no-deps", "--editable", PACKAGE.parent)
    environment.pip("install", runs("multitask_demo") / "deploy")
    where = environment.run("python", "-c", "import turn_models.runtime as r; print(r.__file__)").stdout
    assert Path(where.strip()).is_relative_to(PACKAGE)
    assert "evaluate" in environment.run("turn-models", "--help").stdout
    assert "passed" in environment.run("python", "-m", "turn_models_deploy").stdout


def test_requirements_and_licence_are_those_of_the_project(runs):
    words, audio = (runs(name) / "deploy" for name in ("fusion_demo", "multitask_demo"))
    assert requirements(words / "pyproject.toml") < requirements(PACKAGE.parent / "pyproject.toml")
    assert requirements(words / "pyproject.toml") - requirements(audio / "pyproject.toml") == {"nagisa>=0.3"}
    assert (words / "LICENSE").read_text() == (PACKAGE.parent / "LICENSE").read_text()


def test_card_gives_results_and_the_folder_nothing_private(own_run, runs, data):
    run = own_run("streaming_calls")
    assert main(["evaluate", f"--run_dir={run}"]) == 0
    assert main(["export", f"--run_dir={run}"]) == 0
    card = (run / "deploy/MODEL_CARD.md").read_text()
    assert json.loads((run / "report/metrics.json").read_text())["verdict"]["headline"] in card
    assert "synthetic" not in card
    assert "trained on synthetic speech" in (runs("fusion_demo") / "deploy/MODEL_CARD.md").read_text()

    split = json.loads((run / "run.json").read_text())["split"]
    private = [str(run.parent), str(data), str(PACKAGE), "harper_valley", *split["train"], *split["test"]]
    contents = files_in(run / "deploy")
    assert not [(name, text) for name in contents for text in private if text.encode() in contents[name]]
    assert [name for name in contents if len(contents[name]) > 50_000] == ["model.tflite"]

    (run / "report/metrics.json").write_text('{"verdict": ')
    assert main(["export", f"--run_dir={run}"]) == 0
    assert "had not been evaluated" in (run / "deploy/MODEL_CARD.md").read_text()


def test_a_folder_is_replaced_whole_and_changes_are_kept(tmp_path):
    folder = tmp_path / "deploy"
    written.write_whole(folder, {"old/a.py": b"1"})
    (folder / "old/__pycache__").mkdir()
    (folder / "old/__pycache__/a.pyc").touch()
    written.write_whole(folder, {"b.py": b"2"})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["SHA256SUMS", "b.py", "deploy"]

    for number, name in enumerate(["b.py", "notes.txt", "SHA256SUMS"], 1):
        (folder / name).write_text("mine")
        written.write_whole(folder, {"b.py": b"2"})
        assert (tmp_path / f"deploy.kept{number}" / name).read_text() == "mine"
        assert sorted(files_in(folder)) == ["SHA256SUMS", "b.py"]
