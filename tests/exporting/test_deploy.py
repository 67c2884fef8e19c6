import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

import turn_models
from tests.environments import ROOT
from tests.runtime.agents.scripted_calls import RECORDING
from turn_models import written
from turn_models.cli.main import main

PACKAGE = Path(turn_models.__file__).parent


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


@pytest.fixture(scope="module")
def starter(scratch):
    with FileLock(scratch / "deployed_starter.lock"):
        if not (scratch / "deployed_starter/deploy").exists():
            assert main(["starter", f"--run_dir={scratch / 'deployed_starter'}", "--overwrite"]) == 0
            assert main(["export", f"--run_dir={scratch / 'deployed_starter'}"]) == 0
    return scratch / "deployed_starter"


def test_english_folder_works_without_tensorflow(starter, environment, capsys):
    environment.pip("install", starter / "deploy")
    assert not re.search("tensorflow|keras|nagisa", environment.pip("freeze"))
    result = environment.run("python", "-m", "turn_models_deploy")
    assert "passed" in result.stdout and "another version" not in result.stderr
    detects_as_here(environment, capsys, starter, RECORDING)
    assert "Only the detector is installed" in environment.run("turn-models", "train", status=2).stderr

    at_start = "import sys; print([name for name in sys.modules if 'turn_models' in name])"
    assert environment.run("python", "-c", at_start).stdout == "[]\n"
    environment.run("python", "-c", "from turn_models.runtime import TurnDetector; TurnDetector(language='ja')")

    [model] = environment.folder.glob("lib/*/site-packages/turn_models_deploy/model.tflite")
    model.unlink()  # it may be a link into uv's cache
    shutil.copy(ROOT / "tests/fixtures/version1/multitask/model.tflite", model)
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


@pytest.mark.parametrize("python", ["3.10", "3.14"])
def test_requirements_have_wheels_for_a_raspberry_pi(runs, environment, python):
    project = runs("fusion_demo") / "deploy/pyproject.toml"
    target = ["--python-platform=aarch64-manylinux_2_28", f"--python-version={python}", "--only-binary=:all:"]
    assert "nagisa==" in environment.pip("compile", project, *target)


def test_a_full_installation_is_left_as_it_was(starter, environment):
    environment.pip("install", "--no-deps", "--editable", ROOT)
    environment.pip("install", starter / "deploy")
    where = environment.run("python", "-c", "import turn_models.runtime as r; print(r.__file__)").stdout
    assert Path(where.strip()).is_relative_to(PACKAGE)
    assert "evaluate" in environment.run("turn-models", "--help").stdout
    assert "passed" in environment.run("python", "-m", "turn_models_deploy").stdout


def test_it_holds_the_detector_and_warns_of_another_version(starter, environment):
    environment.pip("install", "--reinstall-package=turn-models", ROOT / "detector", starter / "deploy")
    [site] = environment.folder.glob("lib/*/site-packages")
    copied = files_in(site / "turn_models_deploy/detector/turn_models")
    assert {*copied, "LICENSE"} == {*files_in(site / "turn_models")}

    (site / "turn_models/runtime/inputs/declared.py").unlink()  # as in an older version
    assert "another version" in environment.run("python", "-c", "from turn_models_deploy import MODEL").stderr
    problem = environment.run("python", "-m", "turn_models_deploy", status=1).stderr
    assert "another version" in problem and "self-check failed" in problem


def test_requirements_and_licence_are_those_of_the_detector(runs, starter):
    detector = requirements(ROOT / "detector/pyproject.toml")
    assert requirements(starter / "deploy/pyproject.toml") == detector
    assert requirements(runs("fusion_demo") / "deploy/pyproject.toml") == detector | {"nagisa>=0.3"}
    assert (starter / "deploy/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_card_credits_the_ready_made_weights_where_they_are_used(runs, starter):
    folders = (starter, runs("streaming_demo"), runs("fusion_demo"))
    english, japanese, papers = ((folder / "deploy/MODEL_CARD.md").read_text() for folder in folders)
    [credits] = re.findall(r"that model's card\]\((.*?)\)", english)
    assert (starter / "deploy" / credits).is_file()
    assert "not trained further" in english and "lists no words" in english and "BY-SA" not in english
    assert credits in japanese and "CC BY-SA 4.0" in japanese
    assert credits not in papers and "single words" in papers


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
    assert [name for name in contents if len(contents[name]) > 50_000 and "runtime/models" not in name] == [
        "model.tflite"
    ]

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
