"""Gathers the dialogues of a folder, a file or a manifest, each with its audio."""

import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

from turn_models.corpus.dialogue import Dialogue, Track
from turn_models.corpus.discovery import annotation_files
from turn_models.corpus.discovery.folders import FileIndex, list_files, neighbours, unpacked
from turn_models.corpus.discovery.manifest import SPLITS, Listing, is_manifest, is_named_manifest, read_manifest
from turn_models.corpus.discovery.pairing import (
    Audio,
    find_audio,
    group_recordings,
    is_audio,
    recordings_at,
    tracks_of,
    unannotated_tracks,
)
from turn_models.corpus.discovery.sides import group_sides
from turn_models.corpus.names import find_name, fold, some, split_speaker
from turn_models.corpus.readers.annotation import Annotation
from turn_models.corpus.readers.formats import reader_for
from turn_models.corpus.readers.recognizer_logs import ENDING, is_log
from turn_models.corpus.reading_log import ReadingLog
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.errors import InputError
from turn_models.runtime.io.recorder import USER

_MAX_MANIFEST_DEPTH = 8
_UNLISTED = Listing()


@dataclass(eq=False)
class Entry:
    """A dialogue before its audio is looked into. It has no segments if it has no annotation."""

    dialogue: Dialogue
    path: Path
    annotation: Annotation | None = None

    def update(self, **facts: Any) -> None:
        self.dialogue = dataclasses.replace(self.dialogue, **facts)

    @property
    def annotation_files(self) -> list[tuple[str, Path]]:
        return list(self.annotation.sides.items()) or [("", self.path)] if self.annotation else []

    @property
    def files(self) -> set[Path]:
        companions = self.annotation.companions if self.annotation else []
        return {*dict(self.annotation_files).values(), *companions, *(t.path for t in self.dialogue.tracks.values())}


class Collector:
    def __init__(self, settings: CorpusSettings, log: ReadingLog) -> None:
        self._settings, self._log = settings, log
        self._manifests: list[Path] = []  # those being read, outermost first
        self._indexes: dict[Path, FileIndex] = {}
        self._shared_files: dict[Path, dict[str, Annotation]] = {}  # those that hold several dialogues

    def collect(self, path: Path, listing: Listing = _UNLISTED) -> list[Entry]:
        path = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would leave the folder of a linked file
        if path.is_dir():
            return self._folder(path, listing)
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder, an annotation file, a manifest, or demo.")
        if is_audio(path):
            return self._unannotated(recordings_at(path, self._log), listing)
        if is_manifest(path, self._settings.encoding):
            return self._manifest(path)
        return self._annotated(self._file(path), self._near(path), listing)

    def _near(self, path: Path) -> FileIndex:
        if path.parent not in self._indexes:
            self._indexes[path.parent] = FileIndex(neighbours(path))
        return self._indexes[path.parent]

    def _file(self, path: Path) -> list[Annotation]:
        """What one file holds, with the other side of the dialogue if it holds one."""
        files = self._near(path)
        annotations = annotation_files.read_file(path, files, self._settings)
        if len(annotations) > 1 or len(annotations[0].speakers) > 1:
            return annotations
        alike = [other for other in files.paths if reader_for(other) is reader_for(path)]
        if annotations[0].published:
            sides = [other for other in alike if other.name.startswith(annotations[0].name)]
        else:
            sides = next(([*paths.values()] for _, paths in group_sides(alike) if path in paths.values()), [path])
        read = annotation_files.read_files(sides, files, self._settings, self._log)
        return [annotation for annotation in read if path in (annotation.path, *annotation.sides.values())]

    def _folder(self, root: Path, listing: Listing) -> list[Entry]:
        paths = list_files(root)
        manifests = {path.parent: path for path in paths if is_named_manifest(path)}
        if root in manifests:
            return self._manifest(manifests[root], of_folder=True)
        entries = []
        for folder, manifest in manifests.items():
            if manifests.keys().isdisjoint(folder.parents):
                with self._log.collecting():
                    entries += [(folder / manifest.name, entry) for entry in self._manifest(manifest, True)]
        if manifests:
            paths = [path for path in paths if manifests.keys().isdisjoint(path.parents)]

        files, problems = FileIndex(paths), len(self._log.problems)
        others = [path for path in paths if not is_audio(path) and not is_log(path)]
        recorded = {path.with_name(path.name.removesuffix(f"_{USER}.wav") + ENDING) for path in paths}
        if not self._settings.hypotheses and (unread := [p for p in paths if is_log(p) and p not in recorded]):
            self._log.note("read only with --hypotheses", *unread)
        annotations = annotation_files.read_files(others, files, self._settings, self._log)
        loose = self._annotated(annotations, files, listing)
        used = {path for _, entry in entries for path in entry.files} | {path for e in loose for path in e.files}
        spare = [path for path in paths if is_audio(path) and path not in used and not self._settings.ignore_audio]
        if len(self._log.problems) > problems:
            spare = []  # their annotations may be those that could not be read
        elif not annotations:
            loose, spare = self._unannotated(group_recordings(spare, self._log), listing), []

        entries += [(entry.path, entry) for entry in loose]
        _name_by_subfolder(root, entries)
        if listing.audio is None:
            self._check_audio_is_complete(root, loose, spare)
        return [entry for _, entry in entries]

    def _check_audio_is_complete(self, root: Path, entries: Sequence[Entry], spare: Sequence[Path]) -> None:
        """A dialogue without audio among others that have it would silently cost the acoustic model its data."""
        heard = {entry.dialogue.scenario for entry in entries if entry.dialogue.tracks}
        remedy = "Name it as the annotation, list it in a manifest, or give --ignore_audio."
        if spare and entries and not heard:
            self._log.problems.append(f"{root}: no annotation matches the audio ({some(spare, 3)}). {remedy}")
        elif spare:
            self._log.note("not used, since no annotation matches this audio", *spare)
        for entry in entries:
            if entry.dialogue.scenario in heard and not entry.dialogue.tracks:
                self._log.problems.append(
                    f"{entry.path}: its audio, such as {entry.dialogue.name}.wav, is missing. {remedy}"
                )

    def _annotated(self, annotations: Sequence[Annotation], files: FileIndex, listing: Listing) -> list[Entry]:
        namesakes = defaultdict(list)  # in this order, the nearest of a name are next to each other
        ordered = sorted(annotations, key=lambda annotation: (fold(annotation.name), annotation.path.parts))
        for one, other in pairwise(ordered):
            if fold(one.name) == fold(other.name):
                namesakes[one].append(other.path)
                namesakes[other].append(one.path)
        entries = []
        for annotation in annotations:
            if not annotation_files.report(annotation, self._log):
                continue
            with self._log.collecting(listing.where):
                audio = {} if self._settings.ignore_audio else listing.audio
                if audio is None:
                    audio = find_audio(annotation, files, namesakes[annotation])
                tracks = _shifted(tracks_of(annotation, audio, listing.channels), listing)
                segments = tuple(sorted(annotation.segments, key=attrgetter("start_s", "end_s", "speaker")))
                unread = tuple(annotation.unread)
                dialogue = Dialogue(annotation.name, segments, tracks, source=annotation.path, unread=unread)
                entries.append(Entry(dialogue, annotation.path, annotation))
        return entries

    def _unannotated(self, recordings: Sequence[tuple[str, Audio]], listing: Listing) -> list[Entry]:
        entries = []
        for name, audio in recordings:
            with self._log.collecting(listing.where):
                tracks = _shifted(unannotated_tracks(audio, listing.channels), listing)
                entries.append(Entry(Dialogue(name, (), tracks), next(iter(audio.values()))))
        return entries

    def _manifest(self, path: Path, of_folder: bool = False) -> list[Entry]:
        if path.resolve() in self._manifests or len(self._manifests) >= _MAX_MANIFEST_DEPTH:
            raise InputError(f"{path} lists itself, or is one of over {_MAX_MANIFEST_DEPTH} that list each other.")
        problems = len(self._log.problems)
        listings = read_manifest(path, self._settings.encoding, self._log)
        by_name = of_folder or any(not listing.annotation and not listing.audio for listing in listings)
        files = FileIndex(file for file in (list_files(path.parent) if by_name else neighbours(path)) if file != path)
        entries = []
        self._manifests.append(path.resolve())
        for listing in listings:
            with self._log.collecting(listing.where):
                listed = self._listed(listing, files)
                for entry in listed:
                    name = entry.dialogue.name
                    if listing.dialogue:
                        name = listing.dialogue if len(listed) == 1 else f"{listing.dialogue}-{name}"
                    entry.update(name=name, **listing.facts)
                entries += listed
        self._manifests.pop()

        if by_name and len(self._log.problems) == problems:
            used = {file for entry in entries for file in entry.files}
            told = {about for abouts in self._log.remarks.values() for about in abouts}
            data = [file for file in files.paths if reader_for(file) or is_audio(file)]
            data = [file for file in data if not (self._settings.ignore_audio and is_audio(file))]
            data = [f for f in data if not is_named_manifest(f) and not is_log(f)]
            if unlisted := [file for file in data if file not in used and str(file) not in told]:
                self._log.note(f"not used, since no row of {path.name} leads there", *unlisted)
        return entries

    def _listed(self, listing: Listing, files: FileIndex) -> list[Entry]:
        paths = [path for _, path in listing.annotation]
        if len(paths) == 1 and (paths[0].is_dir() or is_named_manifest(paths[0])):
            if listing.audio:
                raise InputError("a row that names a whole corpus finds its own audio. Leave the audio empty.")
            if not (entries := self.collect(paths[0], listing)):
                raise InputError(f"{paths[0]} holds no dialogue that can be read. Check the path.")
            return entries
        if paths:
            annotations = self._named_files(listing)
            if listing.audio is None and not any(find_audio(annotation, files) for annotation in annotations):
                files = self._near(paths[0])
        else:
            named = [file for key in (_stem, _stem_before_speaker) for file in files.find(key, fold(listing.dialogue))]
            named = list(dict.fromkeys(named)) if listing.dialogue else []
            read = annotation_files.read_files([f for f in named if reader_for(f)], files, self._settings, self._log)
            annotations = [annotation for annotation in read if fold(annotation.name) == fold(listing.dialogue)]
            if len(annotations) > 1:
                raise InputError(f"this could be any of {some(a.path for a in annotations)}. Fill in the annotation.")
            if not annotations:
                return self._listed_audio(listing, [file for file in named if is_audio(file)])
        entries = self._annotated(annotations, files, listing)
        for entry in entries:
            wanted = listing.audio is None and not self._settings.ignore_audio
            if wanted and not entry.dialogue.tracks and (listing.channels or files.find(_kind, "audio")):
                raise InputError(f"the audio of {entry.path} is missing. Fill in the audio, as `none` if it has none.")
        return entries

    def _named_files(self, listing: Listing) -> list[Annotation]:
        (speaker, path), *more = listing.annotation
        if more or speaker:
            sides = [
                (who, annotation_files.read_file(p, self._near(p), self._settings)[0]) for who, p in listing.annotation
            ]
            if len({who or "".join(side.speakers) for who, side in sides}) < len(sides):
                stems = [unpacked(side.path).stem for _, side in sides]
                sides = [(who or split_speaker(s)[1] or s, side) for (who, side), s in zip(sides, stems, strict=True)]
            return [annotation_files.join(listing.dialogue or split_speaker(unpacked(path).stem)[0], sides)]
        if path not in self._shared_files:
            if len(annotations := self._file(path)) <= 1:
                return annotations
            self._shared_files[path] = {fold(annotation.name): annotation for annotation in annotations}
        held = self._shared_files[path]
        if listing.dialogue and fold(listing.dialogue) not in held:
            raise InputError(f"{path} holds no dialogue named {listing.dialogue}. It has {some(held)}.")
        return [held[fold(listing.dialogue)]] if listing.dialogue else list(held.values())

    def _listed_audio(self, listing: Listing, named: Sequence[Path]) -> list[Entry]:
        if listing.audio:
            return self._unannotated([(next(iter(listing.audio.values())).stem, listing.audio)], listing)
        recordings = [r for r in group_recordings(named, self._log) if fold(r[0]) == fold(listing.dialogue)]
        if not recordings:
            raise InputError(f"no file is named after {listing.dialogue!r}. Fill in the annotation or the audio.")
        return self._unannotated(recordings, listing)


def _stem(path: Path) -> str:
    return fold(unpacked(path).stem)


def _stem_before_speaker(path: Path) -> str:
    path = unpacked(path)
    return fold(path.name.split(".")[0] if path.suffix == ".xml" else split_speaker(path.stem)[0])


def _kind(path: Path) -> str:
    return "audio" if is_audio(path) else ""


def _shifted(tracks: dict[str, Track], listing: Listing) -> dict[str, Track]:
    for name, offset_s in sorted(listing.offsets_s.items()):
        if name and tracks and not find_name(name, tracks):
            raise InputError(f"offset_s names {name!r}, who has no audio. Use one of: {some(tracks)}.")
        for speaker, track in tracks.items():
            if not name or fold(name) == fold(speaker):
                tracks[speaker] = dataclasses.replace(track, offset_s=offset_s)
    return tracks


def _name_by_subfolder(root: Path, entries: Sequence[tuple[Path, Entry]]) -> None:
    """Subfolders named train or test fix the split. Others are scenarios, unless most hold a single dialogue."""
    scenarios = {}
    for path, entry in entries:
        places = {file.parent for _, file in entry.annotation_files if path == entry.path} | {path.parent}
        if not entry.annotation and path == entry.path:
            places |= {track.path.parent for track in entry.dialogue.tracks.values()}
        folders = Path(os.path.commonpath(places)).relative_to(root).parts
        if not entry.dialogue.split:
            entry.update(split=next((SPLITS[fold(name)] for name in folders if fold(name) in SPLITS), ""))
        scenarios[entry] = next((name for name in folders if fold(name) not in SPLITS), "")
    sizes = Counter(scenarios.values())
    if len(sizes) > 1 and sum(size > 1 for size in sizes.values()) >= len(sizes) / 2:
        for entry, scenario in scenarios.items():
            if scenario and entry.dialogue.scenario == "default":
                entry.update(scenario=scenario)
