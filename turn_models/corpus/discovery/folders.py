"""The files under a corpus folder."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path

from turn_models.runtime.errors import InputError

MAX_FILES = 500_000


def list_files(folder: Path) -> list[Path]:
    """Every file that is not hidden, in a fixed order. Linked folders are followed, once each."""
    found: list[Path] = []
    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        entered = []
        for name in sorted(filter(_is_visible, folders)):
            if (real := Path(parent, name).resolve()) not in seen:
                seen.add(real)
                entered.append(name)
        folders[:] = entered
        if Path(parent) != folder and "flags.txt" in names and ("run.json" in names or "tensorboard" in entered):
            folders.clear()  # a run folder, whose reports are not data
            continue
        found += [Path(parent, name) for name in sorted(filter(_is_visible, names))]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Name the corpus's own folder.")
    return found


def neighbours(path: Path) -> list[Path]:
    """The files that may belong with one file: those in its folder, and in the usual folders next to it."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would leave the folder of a linked file
    usual = ("audio", "wav", "wavs", "media", "signals", "metadata", "moves", "dialAct")
    near = [parent / name for parent in path.parents[:2] for name in usual if parent / name != path.parent]
    beside = [file for file in sorted(path.parent.iterdir()) if _is_visible(file.name) and file.is_file()]
    return beside + [file for folder in near if folder.is_dir() for file in list_files(folder)]


def unpacked(path: Path) -> Path:
    """The path without .gz, whose name and ending say what the file holds."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def exists(path: Path) -> bool:
    """False, and no error, also for a name from another system that this one cannot have."""
    return os.path.exists(path)  # noqa: PTH110


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in ("__MACOSX", "Thumbs.db", "desktop.ini", "Icon\r")


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: the folder cannot be listed ({error.strerror}). Check its permissions.")


class FileIndex:
    """Looks files up by any function of their path, without going through them all."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        self._tables: dict[Callable[[Path], str], dict[str, list[Path]]] = {}

    def find(self, key: Callable[[Path], str], value: str, under: tuple[str, ...] = ()) -> list[Path]:
        """`under` gives the parts of a folder to which the search is confined."""
        if key not in self._tables:
            self._tables[key] = defaultdict(list)
            for path in sorted(self.paths, key=lambda path: path.parts):
                self._tables[key][key(path)].append(path)
        paths = self._tables[key].get(value, [])
        first, end = (side(paths, under, key=lambda p: p.parts[: len(under)]) for side in (bisect_left, bisect_right))
        return paths[first:end]

    def nearest(self, key: Callable[[Path], str], value: str, to: Path) -> Path | None:
        return max(self.find(key, value), key=lambda path: shared_depth(path, to), default=None)


def shared_depth(*paths: Path) -> int:
    """How many folders, from the root down, hold all of these files."""
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    return sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
