"""What is slow to compute, on disk, so that a second run starts at once."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from turn_models import files

_LONG_FILE_BYTES = 4 << 20  # the hash of a longer file is kept, so that a second run need not read it


def default_folder() -> Path:
    """It is made if it is missing, for its owner alone."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "turn_models"
    folder = Path(os.environ.get("TURN_MODELS_CACHE") or usual)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def stamps(path: Path) -> tuple[int, ...]:
    """They change whenever the file does, even if its size and date are put back."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_hash(path: Path) -> str:
    return _hash(path, stamps(path))


@lru_cache(maxsize=65536)
def _hash(path: Path, known_by: tuple[int, ...]) -> str:
    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    is_long = path.stat().st_size > _LONG_FILE_BYTES
    return remembered(["hash", str(path.resolve()), known_by], read) if is_long else read()


def key_of(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:32]


def entry(folder: Path, description: Any, compute: Callable[[], bytes]) -> bytes:
    """The bytes that `description` stands for. A missing or damaged entry is made anew."""
    path = folder / f"{key_of(description)}.entry"
    stored = path.read_bytes() if path.is_file() else b""
    if stored[-4:] == _seal(path, stored[:-4]):
        return stored[:-4]
    content = compute()
    files.write_bytes(path, content + _seal(path, content), private=True)  # most come from people's voices
    return content


def remembered(description: Any, compute: Callable[[], Any]) -> Any:
    """As `entry` in the default folder, for a result that JSON can hold. Reading a corpus works with no cache too."""
    try:
        writable = os.access(default_folder(), os.W_OK)
    except OSError:
        writable = False
    if not writable:
        return compute()
    return json.loads(entry(default_folder(), description, lambda: json.dumps(compute()).encode()))


def _seal(path: Path, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4, "little")
