"""Fixtures that tests of several packages share."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real dialogues that lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real dialogues are not in ../shared/data")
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
