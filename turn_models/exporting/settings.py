"""The flags of `export`."""

from dataclasses import dataclass
from pathlib import Path

from turn_models.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    run_dir: Path = option(REQUIRED, "The run to export.")
    quantization: str | None = option(
        None,
        "By default dynamic or, should that lose quality, the next larger form.",
        choices=("none", "float16", "dynamic", "int8"),
    )
    micro: bool = option(False, "Also write micro/, with C files for TFLite Micro. For a small `acoustic` run.")
