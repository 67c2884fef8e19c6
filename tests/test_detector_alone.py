"""`pip install ./detector`."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.environments import ROOT, Environment
from tests.runtime.agents.scripted_calls import RECORDING
from turn_models.cli.main import main

PROJECT, DETECTOR = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "detector")
)
OLDEST, NEWEST = "3.10", "3.14"


def turn_ends_s(output):
    return [json.loads(line)["time_s"] for line in output.splitlines()]


def installed_python(version):
    """pyenv keeps those that are not in use off the PATH."""
    pyenv = shutil.which("pyenv")
    prefix = subprocess.run([pyenv, "prefix", version], capture_output=True, text=True).stdout.strip() if pyenv else ""
    request = f"{prefix}/bin/python" if prefix else version
    line = [sys.executable, "-m", "uv", "python", "find", "--no-project", request]
    return subprocess.run(line, capture_output=True, text=True).stdout.strip()


@pytest.mark.parametrize("versions", [[OLDEST], [NEWEST, "3.13", "3.12", "3.11"]], ids=["oldest", "newest"])
def test_it_finds_turn_ends_without_tensorflow(versions, tmp_path, capsys):
    if not (python := next(filter(None, map(installed_python, versions)), None)):
        pytest.skip(f"Python {versions[0]} is not installed")
    environment = Environment(tmp_path / "environment", python)
    environment.pip("install", "--reinstall-package=turn-models", ROOT / "detector")
    assert not re.search("tensorflow|keras|nagisa|scipy", environment.pip("freeze"))

    japanese = ["--language=ja", "--channel=1", ROOT / "turn_models/data/demo/guide01.ogg"]
    for arguments in ([RECORDING], japanese):
        assert main(["detect", *map(str, arguments)]) == 0
        here = turn_ends_s(capsys.readouterr().out)
        assert len(here) >= 3
        assert turn_ends_s(environment.run("turn-models", "detect", *arguments).stdout) == pytest.approx(here, abs=0.05)

    assert "Only the detector is installed" in environment.run("turn-models", "train", status=2).stderr
    assert "train" not in environment.run("turn-models", "--help").stdout
    without_stderr = "import os; os.close(2); import turn_models.runtime as r; print(r.TurnDetector().push_silence(1))"
    assert environment.run("python", "-c", without_stderr).stdout == "[]\n"


def test_it_and_the_whole_product_replace_each_other(tmp_path):
    environment = Environment(tmp_path / "environment")
    for folder, trains in ((ROOT, True), (ROOT / "detector", False), (ROOT, True)):
        environment.pip("install", "--no-deps", *(["--editable"] if trains else []), folder)
        assert len(environment.pip("freeze").splitlines()) == 1
        environment.run(
            "python",
            "-c",
            "import importlib.util as u; exit(not u.find_spec('turn_models.training'))",
            status=not trains,
        )


def test_its_version_and_requirements_follow_the_project():
    assert DETECTOR["version"] == f"{PROJECT['version']}+detector"
    alone, whole = (
        {each for each in project["dependencies"] if "numpy" not in each} for project in (DETECTOR, PROJECT)
    )
    assert alone < whole


@pytest.mark.parametrize(
    ("requirements", "python"),
    [("detector/pyproject.toml", OLDEST), ("detector/pyproject.toml", NEWEST), ("requirements-dev.txt", "3.11")],
)
def test_nothing_is_compiled_on_arm(requirements, python, tmp_path):
    target = ["--python-platform=aarch64-manylinux_2_28", f"--python-version={python}", "--only-binary=:all:"]
    assert "ai-edge-litert==" in Environment(tmp_path / "environment").pip("compile", ROOT / requirements, *target)
