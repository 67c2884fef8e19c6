"""An exported model, `MODEL`, and a copy of `turn_models.runtime` for where the full package is not installed.

Python imports this at start-up, through turn_models_deploy.pth, so it imports next to nothing itself.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_HERE = __path__[0]
MODEL = _HERE + os.sep + "model.tflite"


class _LastResort:
    """Asked after every other finder, so that a full installation always wins, also an editable one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_HERE]) if name == "turn_models" else None


sys.meta_path.append(_LastResort())


def command() -> int:
    """`turn-models`, with the subcommands that are installed."""
    from importlib.util import find_spec

    from turn_models.cli import main

    main.COMMANDS = {name: text for name, text in main.COMMANDS.items() if find_spec(f"turn_models.cli.{name}")}
    return main.main()
