"""Folders that are made from `templates/`."""

from pathlib import Path
from typing import Any

import jinja2

_TEMPLATES = Path(__file__).parent / "templates"


def render(name: str, values: dict[str, Any]) -> dict[str, bytes]:
    """The files under `templates/NAME`, by their paths in it. Those that end in .jinja are filled in."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    contents = {}
    for path in sorted((_TEMPLATES / name).rglob("*")):
        if path.is_file() and path.parent.name != "__pycache__":
            content = path.read_bytes()
            if path.suffix == ".jinja":
                content = environment.from_string(content.decode()).render(values).encode()
            contents[path.relative_to(_TEMPLATES / name).as_posix().removesuffix(".jinja")] = content
    return contents
