"""Which recording, and which channel of it, holds each speaker."""

import logging
import os
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from turn_models.corpus.acoustics.audio import AUDIO_SUFFIXES, CONTAINER_SUFFIXES, audio_info
from turn_models.corpus.dialogue import Track
from turn_models.corpus.discovery.folders import FileIndex, exists, list_files, neighbours, shared_depth, unpacked
from turn_models.corpus.discovery.sides import MAX_SIDES, group_sides, is_role
from turn_models.corpus.names import find_name, fold, some, unique_names
from turn_models.corpus.readers.annotation import Annotation
from turn_models.corpus.readers.formats import reader_for
from turn_models.corpus.reading_log import ReadingLog
from turn_models.runtime.errors import InputError

MIXED = "mixed"
UNUSED_CHANNEL = "-"
Audio = dict[str, Path]  # by speaker; a file that holds them all is under ""


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def name_key(name: str) -> str:
    return re.sub(r"[-_. ]+", "_", fold(name))


def _audio_stem(path: Path) -> str:
    return name_key(path.stem) if is_audio(path) else ""


def _audio_folder(path: Path) -> str:
    return str(path.parent) if is_audio(path) else ""


def _annotation_folder(path: Path) -> str:
    return str(path.parent) if reader_for(path) else ""


def find_audio(annotation: Annotation, files: FileIndex, namesakes: Sequence[Path] = ()) -> Audio:
    """Follow the annotation's links, and else go by name. Audio that lies nearer to a namesake is not its own."""
    # A video stands for the audio of its name, and is itself heard only where there is no other.
    for unwanted in (CONTAINER_SUFFIXES, ()):
        if audio := _find_audio(annotation, files, namesakes, unwanted):
            break
    return audio


def _find_audio(annotation: Annotation, files: FileIndex, namesakes: Sequence[Path], unwanted: Sequence[str]) -> Audio:
    own_depth = max((shared_depth(annotation.path, other) + 1 for other in namesakes), default=0)

    def usable(paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if is_audio(path) and path.suffix.lower() not in unwanted]

    def named(stem: str) -> list[Path]:
        return usable(files.find(_audio_stem, name_key(stem), annotation.path.parent.parts[:own_depth]) if stem else [])

    # A video's time origin gives way to that of a link to the audio itself.
    for link in sorted(annotation.media, key=lambda link: bool(usable([Path(link)]))):
        direct = Path(os.path.normpath(annotation.path.parent / link))
        if paths := [direct] if usable([direct]) and exists(direct) else named(PureWindowsPath(link).stem):
            annotation.linked[_nearest(paths, annotation.path)] = annotation.media[link]
    linked = annotation.linked

    name, speakers = annotation.name, annotation.speakers
    same_name, own = named(name), {}
    for speaker in speakers:
        side = unpacked(annotation.sides[speaker]).stem if speaker in annotation.sides else ""
        ending = f"_{name_key(speaker)}"
        paths = [p for p in linked if f"_{name_key(p.stem)}".endswith(ending) and name_key(p.stem) != name_key(name)]
        paths = paths or named(f"{name}_{speaker}") or named(f"{speaker}_{name}")
        paths = paths or [path for path in (*linked, *same_name) if fold(path.parent.name) == fold(speaker)]
        paths = paths or (named(side) if fold(side) != fold(name) else [])
        if paths:
            own[speaker] = _nearest(paths, annotation.path)
    whole = [path for path in linked if path not in own.values()]
    whole = whole or [path for path in same_name if path not in own.values()]
    if own and (len(own) == len(speakers) or not whole):
        return own
    if len(linked) > 1 and len(whole) > 1:
        raise InputError(
            f"{annotation.path} links {some(whole)}, and their names do not say whose each is. "
            "Give the audio in a manifest, as SPEAKER=FILE;SPEAKER=FILE."
        )
    if whole:
        return {"": _nearest(whole, annotation.path)}
    return _alone_in_folder(annotation, files, usable(files.find(_audio_folder, str(annotation.path.parent))))


def _nearest(paths: Sequence[Path], to: Path) -> Path:
    ranks = {
        path: (-shared_depth(path, to), len(path.parts), AUDIO_SUFFIXES.index(path.suffix.lower())) for path in paths
    }
    best = [path for path in ranks if ranks[path] == min(ranks.values())]
    if len(best) > 1:
        raise InputError(f"{to}: its audio could be any of {some(best)}. Name the right one in a manifest.")
    return best[0]


def _alone_in_folder(annotation: Annotation, files: FileIndex, paths: Sequence[Path]) -> Audio:
    """A folder for each dialogue, whose files have names such as transcript.csv and audio.wav or A.wav."""
    names = {unpacked(path).stem for path in files.find(_annotation_folder, str(annotation.path.parent))}
    if len(names) > max(1, len(annotation.sides)):
        return {}
    own = {speaker: path for path in paths if (speaker := find_name(path.stem, annotation.speakers))}
    if not own and len(paths) == 1 and not name_key(paths[0].stem).startswith(f"{name_key(annotation.name)}_"):
        return {"": paths[0]}
    return own


def tracks_of(annotation: Annotation, audio: Audio, channels: Sequence[str] = ()) -> dict[str, Track]:
    """`channels` names the speaker on each channel of a shared file. Without it they are in sorted order."""
    speakers = annotation.speakers
    by_stem_s = {name_key(PureWindowsPath(link).stem): start_s for link, start_s in annotation.media.items()}

    def track(speaker: str, path: Path, channel: int) -> Track:
        linked_s = annotation.linked.get(path, by_stem_s.get(name_key(path.stem), 0.0))
        return Track(path, channel, annotation.offsets_s.get(speaker, linked_s))

    def known(name: str) -> str:
        if speaker := find_name(name, speakers):
            return speaker
        raise InputError(f"{annotation.path} has no speaker {name!r}. Use one of: {some(speakers, 12)}.")

    if "" not in audio:
        for path in audio.values():
            audio_info(path)
        return {known(speaker): track(known(speaker), path, 0) for speaker, path in audio.items()}
    path = audio[""]
    count = audio_info(path).channels
    if list(channels) == [MIXED] or (count == 1 and not channels):
        places = dict.fromkeys(speakers, 0)
    elif channels:
        places = {known(name): place for place, name in _used_channels(path, channels)}
    elif set(annotation.channels) >= set(speakers) and len(set(annotation.channels.values())) > 1:
        places = {speaker: annotation.channels[speaker] for speaker in speakers}
    elif count == len(speakers):
        places = {speaker: place for place, speaker in enumerate(speakers)}
    else:
        raise InputError(
            f"{path} has {count} channels for {len(speakers)} speakers ({some(speakers)}). In a manifest, give "
            f"`channels` as the speaker on each, with {UNUSED_CHANNEL} for none, or as {MIXED}."
        )
    return {speaker: track(speaker, path, place) for speaker, place in places.items()}


def _used_channels(path: Path, channels: Sequence[str]) -> list[tuple[int, str]]:
    used = [(place, name) for place, name in enumerate(channels) if name != UNUSED_CHANNEL]
    if len(channels) > (count := audio_info(path).channels):
        raise InputError(f"{path} has {count} channel(s), but `channels` names {len(channels)}. Correct the manifest.")
    if len({fold(name) for _, name in used}) < len(used):
        raise InputError(f"`channels` names a speaker twice for {path}. Put {UNUSED_CHANNEL} for the spare channel.")
    return used


def unannotated_tracks(audio: Audio, channels: Sequence[str] = ()) -> dict[str, Track]:
    """With nothing to name them, the speakers on a file's channels are A, B and so on."""
    if "" not in audio:
        tracks = {unicodedata.normalize("NFC", speaker): Track(path) for speaker, path in audio.items()}
    else:
        names = channels or string.ascii_uppercase[: min(audio_info(audio[""]).channels, MAX_SIDES)]
        tracks = {name: Track(audio[""], place) for place, name in _used_channels(audio[""], list(names))}
    if len(tracks) < 2:
        raise InputError(
            f"{some(audio.values())}: one channel with no annotation does not tell who speaks. Add an annotation, or "
            "give a channel or a file (NAME_SPEAKER.wav) for each speaker."
        )
    return tracks


def group_recordings(paths: Iterable[Path], log: ReadingLog) -> list[tuple[str, Audio]]:
    """Audio files as dialogues: a file with several channels, or mono files that are named as sides."""
    forms = defaultdict(list)
    for path in paths:
        forms[path.parent, fold(path.stem)].append(path)
    infos = {}
    for same in forms.values():
        path, *copies = sorted(same, key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower()))
        if copies:
            log.note("not read, since the same recording is there in another format", *copies)
        with log.collecting():
            infos[path] = audio_info(path)

    recordings = []
    for name, sides in group_sides([path for path, info in infos.items() if info.channels == 1]):
        lengths_s = [infos.pop(path).duration_s for path in sides.values()]
        # One side of a call may hang up first. Under other names, only equal lengths show a single take.
        slack_s = 15 + 0.2 * max(lengths_s) if all(map(is_role, sides)) else 1
        if max(lengths_s) - min(lengths_s) > slack_s:
            log.problems.append(
                f"{some(sides.values())}: named like the sides of one dialogue, but they last from "
                f"{min(lengths_s):.0f} to {max(lengths_s):.0f} s. If they belong together, list them in a manifest."
            )
        else:
            recordings.append((name, sides))
    joined = {(next(iter(sides.values())).parent, fold(name)) for name, sides in recordings}
    for path in infos:
        if (path.parent, fold(path.stem)) in joined:
            log.note("not read, since each speaker has a file", path)
        else:
            recordings.append((path.stem, {"": path}))
    return recordings


def recordings_at(path: Path, log: ReadingLog) -> list[tuple[str, Audio]]:
    """The dialogues in a folder of audio, or the one that a file belongs to."""
    if path.is_dir():
        return group_recordings(filter(is_audio, list_files(path)), log)
    if audio_info(path).channels == 1:
        for name, sides in group_sides(filter(is_audio, neighbours(path))):
            if any(side.samefile(path) for side in sides.values()):
                return [(name, sides)]
    return [(path.stem, {"": path})]


def find_recordings(path: Path) -> dict[str, dict[str, Track]]:
    """Dialogue name to speaker to track, for audio with no annotation."""
    log = ReadingLog()
    recordings = recordings_at(path.absolute(), log)
    names = unique_names([(name, next(iter(audio.values()))) for name, audio in recordings])
    tracks = {}
    for name, (_, audio) in zip(names, recordings, strict=True):
        with log.collecting():
            tracks[name] = unannotated_tracks(audio)
    if log.problems or not tracks:
        raise InputError("\n".join(log.problems) or f"{path} holds no audio ({', '.join(AUDIO_SUFFIXES)}).")
    for note in log.notes():
        logging.getLogger(__name__).warning(note)
    return dict(sorted(tracks.items()))
