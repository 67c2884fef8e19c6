"""Virtual environments of the tests' own, for what is installed apart from the project's requirements."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).resolve().parent.parent


class Environment:
    """Its programs run outside the checkout."""

    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.uv("venv", "--allow-existing", "--python", python, folder)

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


def with_detector(folder, *requirements):
    """The detector alone, as the checkout has it now, and these packages."""
    with FileLock(folder.with_suffix(".lock")):
        environment = Environment(folder)
        environment.pip("install", "--reinstall-package=turn-models", ROOT / "detector", *requirements)
    return environment
