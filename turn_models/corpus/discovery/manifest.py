"""manifest.csv: what files cannot say about themselves. Reads one, and writes one for a corpus."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from turn_models.corpus.dialogue import Dialogue
from turn_models.corpus.discovery.folders import exists, unpacked
from turn_models.corpus.discovery.pairing import MIXED, UNUSED_CHANNEL
from turn_models.corpus.names import find_name, fold
from turn_models.corpus.readers.documents import read_text
from turn_models.corpus.readers.records import Columns
from turn_models.corpus.readers.tables import NO, YES, Row, find_header, parse_table, write_table
from turn_models.corpus.readers.times import parse_time
from turn_models.corpus.reading_log import ReadingLog
from turn_models.runtime.errors import InputError

COLUMNS = ("dialogue", "annotation", "audio", "scenario", "channels", "split", "group", "user", "synthetic", "offset_s")
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
NO_AUDIO = "none"


@dataclass(frozen=True)
class Listing:
    """One row. Files and offsets are by speaker, and under "" where they are everyone's."""

    where: str = ""
    dialogue: str = ""
    annotation: Sequence[tuple[str, Path]] = ()
    audio: dict[str, Path] | None = None  # None leaves it to the files' names
    channels: Sequence[str] = ()
    offsets_s: dict[str, float] = field(default_factory=dict)
    facts: dict[str, str | bool] = field(default_factory=dict)  # fields of Dialogue


def is_named_manifest(path: Path) -> bool:
    return unpacked(path).name.lower() in ("manifest.csv", "manifest.tsv")


def is_manifest(path: Path, encoding: str | None = None) -> bool:
    if is_named_manifest(path) or unpacked(path).suffix.lower() not in (".csv", ".tsv"):
        return is_named_manifest(path)
    text = read_text(path, encoding)
    return bool(find_header(text, _names_dialogues)) and not find_header(text, lambda keys: Columns.among(keys).timed)


def _names_dialogues(keys: list[str]) -> bool:
    return bool({"dialogue", "annotation", "audio"} & set(keys))


def read_manifest(path: Path, encoding: str | None, log: ReadingLog) -> list[Listing]:
    text = read_text(path, encoding)
    # A title of one word may stand above the header, so a line with several columns is looked for first.
    table = parse_table(text, path, lambda keys: _names_dialogues(keys) and sum(map(bool, keys)) > 1)
    table = table or parse_table(text, path, _names_dialogues)
    rows = table.rows() if table else []
    if not rows:
        raise InputError(f"{path} lists no dialogue. Give it a header from {','.join(COLUMNS)} and a row for each.")
    for title in filter(None, rows[0].cells):
        if title not in COLUMNS:
            if meant := get_close_matches(
                title, [column for column in COLUMNS if column not in rows[0].cells], 1, 0.75
            ):
                raise InputError(f"{path}: the column {title!r} is not known. Did you mean {meant[0]!r}?")
            log.note(f"the column {title!r} is not read", path)
    listings = []
    first_lines: dict[tuple[str, ...], int] = {}
    for row in rows:
        where = f"{path}, line {row.line}"
        with log.collecting(where):
            key = (fold(row["dialogue"]),) if row["dialogue"] else (row["annotation"], row["audio"])
            if not any(key):
                raise InputError("the row names no dialogue, annotation or audio. Fill one in.")
            if first_lines.setdefault(key, row.line) != row.line:
                raise InputError(f"line {first_lines[key]} lists the same dialogue. Delete or rename one.")
            listings.append(_listing(row, path.parent, where))
    return listings


def _listing(row: Row, folder: Path, where: str) -> Listing:
    facts: dict[str, str | bool] = {
        name: unicodedata.normalize("NFC", row[name]) for name in ("scenario", "group", "user") if row[name]
    }
    if row["split"]:
        if fold(row["split"]) not in SPLITS:
            raise InputError(f"the split is {row['split']!r}. Use train, validation or test, or leave it empty.")
        facts["split"] = SPLITS[fold(row["split"])]
    if synthetic := fold(row["synthetic"]):
        if synthetic not in (*YES, *NO):
            raise InputError(f"synthetic is {row['synthetic']!r}. Use yes or no.")
        facts["synthetic"] = synthetic in YES

    offsets_s = {}
    for speaker, cell in _by_speaker(row["offset_s"]):
        if (offset_s := parse_time(cell)) is None or abs(offset_s) > 86_400:
            raise InputError(f"offset_s is {cell!r}. Give the second at which the audio starts, as 1.5 or A=1.5;B=0.")
        offsets_s[speaker] = offset_s

    audio = None
    if row["audio"]:
        named = [] if fold(row["audio"]) == NO_AUDIO else _files(row["audio"], folder)
        audio = dict(named)
        if len(named) > 1 and ("" in audio or len(audio) < len(named)):
            raise InputError("several audio files need a speaker each. Write them as SPEAKER=FILE;SPEAKER=FILE.")
    channels = [MIXED] if fold(row["channels"]) == MIXED else re.split(r"\s*[;|,]\s*", row["channels"])
    name = unicodedata.normalize("NFC", row["dialogue"])
    return Listing(
        where, name, _files(row["annotation"], folder), audio, list(filter(None, channels)), offsets_s, facts
    )


def _by_speaker(cell: str) -> list[tuple[str, str]]:
    entries = [entry.partition("=") for entry in re.split("[;|]", cell) if entry.strip()]
    return [(first.strip(), rest.strip()) if sign else ("", first.strip()) for first, sign, rest in entries]


def _files(cell: str, folder: Path) -> list[tuple[str, Path]]:
    if cell and (whole := _locate(cell, folder)):
        return [("", whole)]
    files = []
    for speaker, name in _by_speaker(cell):
        if not (path := _locate(name, folder)):
            raise InputError(f"{folder / name} is missing. Paths count from the manifest's folder.")
        files.append((speaker, path))
    return files


def _locate(name: str, folder: Path) -> Path | None:
    """The file, also where the manifest was written on a system with other slashes, letter case or Unicode form."""
    path = folder
    for part in Path(os.path.expanduser(name.replace("\\", "/"))).parts:  # noqa: PTH111 - `~x` may be a file's name
        if not exists(path / part):
            match = find_name(part, (file.name for file in path.iterdir())) if path.is_dir() else None
            if match is None:
                return None
            part = match
        path /= part
    return path.resolve() if ".." in path.parts else path


def write_manifest(path: Path, dialogues: Iterable[tuple[Dialogue, Sequence[tuple[str, Path]]]]) -> None:
    """List each dialogue with its annotation files, each with its speaker or "", so that it is read the same again."""

    def listed(entries: Iterable[tuple[str, object]]) -> str:
        return ";".join(f"{speaker}={value}" if speaker else str(value) for speaker, value in entries)

    def relative(file: Path) -> str:
        return Path(os.path.relpath(file.parent.resolve() / file.name, path.parent.resolve())).as_posix()

    rows = []
    for dialogue, annotations in dialogues:
        tracks = dialogue.tracks
        audio, channels = listed((speaker, relative(track.path)) for speaker, track in tracks.items()), ""
        if len({track.path for track in tracks.values()}) == 1:
            audio = relative(next(iter(tracks.values())).path)
            places = {track.channel: speaker for speaker, track in tracks.items()}
            on_each = ";".join(places.get(place, UNUSED_CHANNEL) for place in range(max(places) + 1))
            channels = MIXED if len(places) < len(tracks) else on_each
        audio = audio or NO_AUDIO
        offsets = listed((speaker, track.offset_s) for speaker, track in tracks.items() if track.offset_s)
        files = listed((speaker, relative(file)) for speaker, file in annotations)
        facts = dialogue.split, dialogue.group, dialogue.user, "yes" if dialogue.synthetic else ""
        rows.append((dialogue.name, files, audio, dialogue.scenario, channels, *facts, offsets))
    write_table(path, COLUMNS, rows)
