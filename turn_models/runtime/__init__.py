"""What runs on the robot. No TensorFlow, and no import from the rest of the package."""

from typing import TYPE_CHECKING, Any

from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent

if TYPE_CHECKING:
    from turn_models.runtime.detector import TurnDetector

__all__ = ["InputError", "TurnDetector", "TurnEvent"]


def __getattr__(name: str) -> Any:
    # Every command imports this package, and `--help` should not wait for LiteRT.
    if name == "TurnDetector":
        from turn_models.runtime.detector import TurnDetector

        return TurnDetector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
