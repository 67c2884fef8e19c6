"""Folders that users may add to, such as report/. A list of sums in each tells our files from theirs."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from turn_models import files
from turn_models.runtime.errors import InputError

SUMS = ".turn_models.sha256"  # as `sha256sum -c` reads it
PUBLIC_SUMS = "SHA256SUMS"  # its name in a folder that is handed to others, and that is only ever written whole
_IN_VERSION_1_REPORTS = (  # which came with no list
    *("report.html", "metrics.json", "events.csv", "detect.png", "detect.events.jsonl"),
    *(f"figures/{name}.p[nd][gf]" for name in ("latency_curves", "*calibration", "auc", "switches", "figure5")),
    *(f"tables/{name}.csv" for name in ("classification", "latency", "sooner_than_timer", "operating_point")),
    *(f"tables/{name}.csv" for name in ("comparison", "late_words", "intentions", "eot_bench", "by_scenario")),
    *(f"tables/{name}.csv" for name in ("by_speaker", "by_ipu_length", "table[1-5]", "differences", "raw_scores")),
    *(f"tables/{name}.csv" for name in ("switches", "folds", "grid", "predictions", "dialogues", "validation")),
    *("tables/deployment.csv", "events/*.csv"),
)


def ours(folder: Path, sums: str = SUMS) -> dict[str, str]:
    """The sum of each file that is still as it was written, by its path in the folder."""
    if not (folder / sums).is_file():
        return {name: _sum((folder / name).read_bytes()) for name in _version_1_report(folder)}
    listed = (line.partition("  ") for line in (folder / sums).read_text("utf-8", "replace").splitlines())
    return {
        name: stored
        for stored, _, name in listed
        if (path := folder / name).is_file()
        and path.resolve().is_relative_to(folder.resolve())
        and _sum(path.read_bytes()) == stored
    }


def theirs(folder: Path, sums: str) -> list[Path]:
    """The files that the user added or changed."""
    known = {*ours(folder, sums), sums}
    found = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "__pycache__")
    return [path for path in found if path.relative_to(folder).as_posix() not in known]


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    known = ours(folder)
    for name in names:
        if name not in known and (folder / name).exists():
            raise InputError(f"{folder / name} is yours or has your changes, and would be lost. Move it first.")


def write(folder: Path, contents: dict[str, bytes], private: Collection[str] = ()) -> None:
    """Takes the place of all that we wrote there before, since an old file would pass for a new one."""
    refuse_to_replace(folder, contents)
    before, after = ours(folder), {name: _sum(content) for name, content in contents.items()}
    _list(folder, [*before.items(), *after.items()])  # so that both are known, should this be interrupted
    for name, content in contents.items():
        files.write_bytes(folder / name, content, name in private)
    _remove(folder, before.keys() - after.keys())
    _list(folder, after.items())


def write_whole(folder: Path, contents: dict[str, bytes]) -> Path | None:
    """The folder is never half written. An old one with the user's changes is set aside, and its new path given."""
    new, old = (folder.with_name(f".partial-{age}-{folder.name}") for age in ("new", "old"))
    for name, content in contents.items():
        files.write_bytes(new / name, content)
    _list(new, [(name, _sum(content)) for name, content in contents.items()], PUBLIC_SUMS)
    kept = None
    if folder.is_symlink() or folder.is_file() or theirs(folder, PUBLIC_SUMS):
        places = (folder.with_name(f"{folder.name}.kept{number}") for number in itertools.count(1))
        kept = folder.rename(next(place for place in places if not (place.exists() or place.is_symlink())))
    elif folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
    return kept


def remove(folder: Path, sums: str = SUMS) -> None:
    """Our files, and the folder too if that leaves it empty."""
    if names := list(ours(folder, sums)):
        _remove(folder, [*names, sums])


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # a folder that still holds something stays
            for parent in Path(name).parents:
                (folder / parent).rmdir()


def _list(folder: Path, sums: Iterable[tuple[str, str]], name: str = SUMS) -> None:
    files.write_text(folder / name, "".join(f"{each}  {path}\n" for path, each in sorted(sums)))


def _sum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _version_1_report(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        metrics = json.loads((folder / "metrics.json").read_bytes())
        if metrics["format_version"] == 1 and ("verdict" in metrics or "conclusion" in metrics):
            found = (path for pattern in _IN_VERSION_1_REPORTS for path in folder.glob(pattern))
            return [path.relative_to(folder).as_posix() for path in found]
    return []
