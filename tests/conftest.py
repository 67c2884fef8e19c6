"""Fixtures that tests of several packages share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from turn_models.cli.main import main

ROOT = Path(__file__).resolve().parent.parent
SMALL = ["--epochs=3", "--calibration_folds=0"]
RUNS = {
    "streaming_demo": ["--corpus=demo", *SMALL],
    "fusion_demo": ["--corpus=demo", "--model=fusion", *SMALL],
    "multitask_demo": ["--corpus=demo", "--model=multitask", "--units=32", *SMALL],
    "streaming_calls": ["--corpus={data}/harper_valley"],
}


def pytest_configure(config):
    # The tests run side by side, and small models gain nothing from more threads.
    for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # as the commands set it, for tests that import TensorFlow


@pytest.fixture(scope="session", autouse=True)
def scratch(tmp_path_factory):
    """A folder that parallel workers share. The feature cache goes there too, and not into the user's home."""
    own = tmp_path_factory.getbasetemp()
    folder = Path(
        os.environ.get("TURN_MODELS_TEST_RUNS") or (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own)
    )
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["TURN_MODELS_CACHE"] = str(folder / "cache")
    return folder


@pytest.fixture(scope="session")
def runs(scratch, request):
    """Gives the folder of a trained and exported run, made once. Copy it before changing it."""

    def run(name):
        folder = scratch / name
        data = request.getfixturevalue("data") if "{data}" in RUNS[name][0] else None
        with FileLock(scratch / f"{name}.lock"):
            if not (folder / "model.tflite").exists():
                flags = [flag.format(data=data) for flag in RUNS[name]]
                assert main(["train", *flags, f"--run_dir={folder}", "--overwrite"]) == 0
                assert main(["export", f"--run_dir={folder}"]) == 0
        return folder

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of real dialogues that lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.parent.is_dir():
        pytest.skip("the real dialogues are not in ../shared/data")
    assert folder.is_dir(), "../shared is there, and has no data"
    return folder


@pytest.fixture(scope="session")
def command():
    """Runs `turn-models` in a process of its own, as a user would."""

    def run(*arguments, status=0, **options):
        line = [sys.executable, "-m", "turn_models", *map(str, arguments)]
        result = subprocess.run(line, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
