import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def own_run(runs, tmp_path):
    """A copy of a shared run, to change."""
    return lambda name: shutil.copytree(runs(name), tmp_path / name)


class Environment:
    """A new virtual environment, whose programs run outside the checkout."""

    def __init__(self, folder):
        self.folder = folder
        self.uv("venv", "--python", sys.executable, folder)

    def uv(self, *arguments):
        result = subprocess.run([sys.executable, "-m", "uv", *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def pip(self, action, *arguments):
        return self.uv("pip", action, "--python", self.folder / "bin" / "python", *arguments)

    def run(self, program, *arguments, status=0, **options):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        line = [self.folder / "bin" / program, *map(str, arguments)]
        result = subprocess.run(line, capture_output=True, text=True, cwd=self.folder, env=variables, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment")
