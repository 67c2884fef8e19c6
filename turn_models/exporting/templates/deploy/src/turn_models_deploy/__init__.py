"""An exported model, `MODEL`. The detector that it was checked with is installed beside it, as `turn_models`."""

import warnings
from pathlib import Path

import turn_models

_HERE = Path(__file__).parent
MODEL = str(_HERE / "model.tflite")


def command() -> int:
    """`turn-models`. It starts here so that it, too, gives the warning below."""
    from turn_models.cli.main import main

    return main()


def _runtime(package: Path) -> dict[Path, list[bytes]]:
    return {path.relative_to(package): path.read_bytes().splitlines() for path in package.glob("runtime/**/*.py")}


_USED, _OWN = Path(turn_models.__file__).parent, _HERE / "detector" / "turn_models"
if _USED != _OWN and _runtime(_USED) != _runtime(_OWN):
    warnings.warn(
        f"Python finds another version of turn_models first, in {_USED}. This model was not checked with it. "
        "Run `pip uninstall turn-models` and install the deploy folder again, or give it an environment of its own.",
        stacklevel=2,
    )
