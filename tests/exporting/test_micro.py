import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from turn_models.cli.main import main
from turn_models.metrics.classification import auc
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import Scores, sigmoid

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("micro")
    flags = [f"--flagfile={ROOT / 'configs/micro.flags'}", "--corpus=demo", "--epochs=4", "--calibration_folds=0"]
    assert main(["train", *flags, f"--run_dir={folder}"]) == 0
    assert main(["export", f"--run_dir={folder}", "--quantization=none", "--micro"]) == 0
    return folder


def constants(run):
    header = (run / "micro/turn_model.h").read_text()
    return {name: int(value) for name, value in re.findall(r"#define TURN_MODEL_(\w+) (\d+)", header)}


def test_it_fits_and_agrees_with_the_float_model_when_run_as_the_header_says(run):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    from turn_models.exporting.micro import estimate_arena
    from turn_models.training import check_pauses

    content, size = (run / "micro/turn_model.tflite").read_bytes(), constants(run)
    assert len(content) < 150_000
    assert size["ARENA_BYTES"] <= min(32 * 1024, estimate_arena(content))
    interpreter = micro.Interpreter.from_bytes(content, arena_size=size["ARENA_BYTES"])
    exact, stored = StepModel(run / "model.tflite"), check_pauses.load(run / "check_pauses.npz")
    windows, is_end = (stored[name][stored["is_end"] >= 0][:300] for name in ("samples", "is_end"))
    p_end = []
    for window in windows:
        state = np.zeros((1, size["STATE"]), np.float32)
        for start in range(0, size["STEPS"] * size["HOP"], size["HOP"]):
            interpreter.set_input(window[None, start : start + size["STEP_SAMPLES"]], 0)
            interpreter.set_input(state, 1)
            interpreter.invoke()
            state = interpreter.get_output(0)
        p_end.append(interpreter.get_output(1).item())
    p_end, expected = np.array(p_end), np.array([exact.step({"samples": each}, state).p_end[0] for each in windows])
    assert np.abs(p_end - expected).mean() < 0.02
    assert auc(is_end == 1, expected) > 0.7
    assert auc(is_end == 1, p_end) == pytest.approx(auc(is_end == 1, expected), abs=0.01)


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-std=c++11", "-xc++"]])
def test_the_c_holds_the_model_and_waits_as_the_policy_does(run, tmp_path, compiler):
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run([*compiler, *strict, run / "micro/turn_model.c", "-o", tmp_path / "model.so", "-lm"], check=True)
    library = ctypes.CDLL(tmp_path / "model.so")
    array = (ctypes.c_ubyte * constants(run)["BYTES"]).in_dll(library, "turn_model_data")
    assert bytes(array) == (run / "micro/turn_model.tflite").read_bytes()
    assert ctypes.addressof(array) % 16 == 0

    wait_ms, policy = library.turn_model_wait_ms, StepModel(run / "model.tflite").info.policy
    wait_ms.argtypes, wait_ms.restype = [ctypes.c_float], ctypes.c_uint16
    p_end = np.append(sigmoid(np.random.default_rng(0).uniform(-15, 15, 2000)), [0, 1]).astype(np.float32)
    assert [wait_ms(p) for p in p_end] == pytest.approx(1000 * policy.waits(Scores.constant(p_end)), abs=15)
    assert wait_ms(np.nan) == wait_ms(0)


def test_without_tflite_micro_the_arena_is_called_an_estimate(run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("turn_models.exporting.micro._has_micro", lambda: False)
    copy = shutil.copytree(run, tmp_path / "run")
    assert main(["export", f"--run_dir={copy}", "--micro"]) == 0
    assert "pip install tflite-micro" in capsys.readouterr().out
    assert "An estimate" in (copy / "micro/turn_model.h").read_text()


def test_another_family_is_told_the_way(runs, capsys):
    run = runs("streaming_demo")
    assert main(["export", f"--run_dir={run}", "--micro"]) == 2
    message = capsys.readouterr().err
    assert all(flag in message for flag in re.findall("^--.*", (ROOT / "configs/micro.flags").read_text(), re.M))
    assert not (run / "micro").exists()
