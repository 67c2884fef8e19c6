"""The commands as a newcomer meets them."""

import json
import lzma
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from itertools import islice
from pathlib import Path

import pytest
import soundfile

from turn_models.cli import flags
from turn_models.cli.main import COMMANDS, main
from turn_models.corpus.settings import CorpusSettings
from turn_models.training.settings import TrainSettings

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("[RB]*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(path):
    """The arguments of each of our commands in a page's code blocks."""
    code = "\n".join(re.findall(r"```\w*\n(.*?)```", path.read_text(), re.S)).replace("\\\n", " ")
    found = re.findall(r"(?:python (train|evaluate|export)\.py|turn-models (\w+))([^#|>&\n]*)", code)
    return [[script or name, *shlex.split(rest)] for script, name, rest in found]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_the_commands_own_flags_without_tensorflow(name):
    code = f"import sys; from turn_models.cli.main import main; main(['{name}', '--help']); print(*sys.modules)"
    *shown, modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.splitlines()
    assert not {"tensorflow", "keras", "nagisa"} & set(modules.split())
    assert any("--flagfile" in line for line in shown)
    assert any("--epochs" in line for line in shown) == (name in ("train", "study", "demo"))


@pytest.mark.parametrize("first", ["--seed=3", "# 面接\r\n--seed=3"])
def test_a_flagfile_as_notepad_saves_it(tmp_path, first):
    (tmp_path / "a.flags").write_bytes(f"{first}\r\n\r\n--corpus=録音 1\r\n--run_dir=r\r\n".encode("utf-8-sig"))
    settings = flags.parse(TrainSettings, [f"--flagfile={tmp_path / 'a.flags'}", "--run_dir=later"])
    assert settings == TrainSettings(corpus="録音 1", run_dir="later", seed=3)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_documented_command_parses_and_every_link_leads_somewhere(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    for name, *arguments in commands_in(path):
        module = import_module(f"turn_models.cli.{name}")
        if "configs/NAME" not in " ".join(arguments):
            flags.parse(module.SETTINGS, arguments, getattr(module, "POSITIONAL", None))
    for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text()):
        assert (path.parent / target).exists(), target


def test_the_readmes_commands_and_the_python_example_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("recordings").mkdir()
    demo = CorpusSettings(corpus="demo").corpus_path
    for path in demo.glob("guide0[1-6].csv"):
        Path("recordings", path.name).write_text(
            path.read_text().replace("user,", "caller,").replace("robot,", "agent,")
        )
        shutil.copy(path.with_suffix(".ogg"), "recordings")
    samples, rate = soundfile.read(demo / "guide07.ogg")
    soundfile.write("call.wav", samples[:, 1], rate)
    commands = commands_in(ROOT / "README.md")
    assert [name for name, *_ in commands] == ["detect", "inspect", "train", "evaluate", "export", "detect"]
    assert commands_in(ROOT / "README.ja.md") == commands
    for arguments in commands:
        capsys.readouterr()
        assert main(arguments) == 0
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(events) > 3
    assert {event["event"] for event in events} == {"turn_end"}

    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.S)
    exec(example)
    assert Path("runs/notebook/model.tflite").exists()


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("turn_models").symlink_to(ROOT / "turn_models")
    for arguments in commands_in(ROOT / "docs/tutorial.md"):
        assert main(arguments) == 0
    assert all(Path("runs", name).exists() for name in ("first.png", "tutorial/report/report.html", "tutorial/deploy"))
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    exec(example)
    assert capsys.readouterr().out.count("Answer now") > 3


def test_the_demo_goes_from_training_to_turn_ends_quietly_and_says_that_it_is_synthetic(command, tmp_path):
    result = command("demo", "--run_dir=run", "--epochs=1", cwd=tmp_path)
    assert result.stdout.count('"event": "turn_end"') > 3
    assert "synthetic" in result.stdout
    assert not re.search(r"WARNING|INFO:|Warning|oneDNN|[IWE]0000", result.stdout + result.stderr)
    written = {path.name for path in (tmp_path / "run").rglob("*")}
    assert {"flags.txt", "model.keras", "model.tflite", "report.html", "detect.png"} <= written
    assert result.stdout.index("ready-made") < result.stdout.index("turn_end") < result.stdout.index("Train on")
    assert "--overwrite" in command("demo", "--run_dir=run", cwd=tmp_path, status=2).stderr


def test_a_japanese_model_trains_on_elan_exports_with_vectors_from_chat(data, tmp_path):
    with lzma.open(data / "ja_chat/utterances.txt.xz") as chat:
        (tmp_path / "chat.txt").write_bytes(b"".join(islice(chat, 2000)))
    run = f"--run_dir={tmp_path / 'run'}"
    small = ["--layers=1", "--units=16", "--epochs=2", "--calibration_folds=0"]
    corpus = [f"--corpus={data / 'jcre3'}", f"--text_corpus={tmp_path / 'chat.txt'}"]
    assert main(["train", run, "--model=linguistic", *corpus, *small]) == 0
    assert main(["export", run]) == 0
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert record["inputs"]["language"] == "ja"
    assert {"分かり", "涼しい"} <= set(record["vocabulary"])  # from the corpus, and from the chat alone
