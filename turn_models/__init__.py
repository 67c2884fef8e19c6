"""End-of-turn detection for robots and voice agents.

    from turn_models import TrainSettings, train

Each name is imported when it is first used, so that `turn_models.runtime` starts without the rest.
"""

import importlib
from typing import Any

_HOMES = {
    "InputError": "runtime.errors",
    "TrainSettings": "training.settings",
    "train": "training.train",
    "StarterSettings": "training.starter",
    "starter": "training.starter",
    "datasets": "training.dataset",
    "EvaluateSettings": "evaluation.settings",
    "evaluate": "evaluation.evaluate",
    "ExportSettings": "exporting.settings",
    "export": "exporting.export",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
