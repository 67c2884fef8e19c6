"""Folders that are made from `templates/`, and replaced whole."""

import hashlib
import itertools
import logging
import shutil
from pathlib import Path
from typing import Any

import jinja2

from turn_models import files

TEMPLATES = Path(__file__).parent / "templates"
SUMS = "SHA256SUMS"
_log = logging.getLogger(__name__)


def render(name: str, values: dict[str, Any]) -> dict[str, bytes]:
    """The files under `templates/NAME`, by their paths in it. Those that end in .jinja are filled in."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    return {
        path.removesuffix(".jinja"): (
            environment.from_string(content.decode()).render(values).encode() if path.endswith(".jinja") else content
        )
        for path, content in read(TEMPLATES / name).items()
    }


def read(folder: Path) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in _listing(folder).items()}


def replace(folder: Path, contents: dict[str, bytes]) -> None:
    """The folder is never half written. An old one that the user has changed or added to is set aside."""
    new, old = (folder.with_name(f".partial-{age}-{folder.name}") for age in ("new", "old"))
    for name, content in (contents | {SUMS: _sums(contents)}).items():
        files.write_bytes(new / name, content)
    if folder.is_symlink() or (folder.exists() and not _untouched(folder)):
        places = (folder.with_name(f"{folder.name}.kept{number}") for number in itertools.count(1))
        kept = folder.rename(next(place for place in places if not (place.exists() or place.is_symlink())))
        _log.warning("%s held changes of yours, so it is now %s.", folder, kept)
    elif folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def _untouched(folder: Path) -> bool:
    found = _listing(folder)
    if not (listed := found.pop(SUMS, None)):
        return folder.is_dir() and not found
    sums = listed.read_bytes()
    return len(found) == sums.count(b"\n") and sums == _sums({name: found[name].read_bytes() for name in found})


def _listing(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.parent.name != "__pycache__")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _sums(contents: dict[str, bytes]) -> bytes:
    """As `sha256sum -c` reads them."""
    return "".join(f"{hashlib.sha256(contents[name]).hexdigest()}  {name}\n" for name in sorted(contents)).encode()
