import shutil

import pytest

from tests.environments import Environment


@pytest.fixture
def own_run(runs, tmp_path):
    """A copy of a shared run, to change."""
    return lambda name: shutil.copytree(runs(name), tmp_path / name)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment")
