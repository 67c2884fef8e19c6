"""From files to annotations: reads each, joins speakers' sides, and picks one where a dialogue is there twice."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from turn_models.corpus.discovery import speakers
from turn_models.corpus.discovery.folders import FileIndex, unpacked
from turn_models.corpus.discovery.sides import group_sides
from turn_models.corpus.names import fold, some
from turn_models.corpus.readers.annotation import Annotation, NoDialogueError, Source
from turn_models.corpus.readers.formats import READERS, reader_for, why_unread
from turn_models.corpus.reading_log import ReadingLog
from turn_models.corpus.settings import CorpusSettings
from turn_models.progress import progress
from turn_models.runtime.errors import InputError


def read_file(path: Path, files: FileIndex, settings: CorpusSettings) -> list[Annotation]:
    reader = reader_for(path)
    if reader is None:
        raise NoDialogueError(f"{path}: {why_unread(path)}")
    annotations = reader(Source(path, settings, files))
    for annotation in annotations:
        annotation.settle_brackets()
        speakers.unify_spellings(annotation)
        if len(annotations) > 1:
            annotation.title = f"{path} ({annotation.name})"
    if not any(annotation.segments or annotation.problems or annotation.published for annotation in annotations):
        causes = some(f"{count:,} {cause}" for a in annotations for cause, count in (+a.left_out).items())
        raise NoDialogueError(f"{path}: no speech is annotated in it" + (f"; it has {causes}" if causes else ""))
    return annotations


def read_files(paths: Sequence[Path], files: FileIndex, settings: CorpusSettings, log: ReadingLog) -> list[Annotation]:
    """The annotations in `paths`, with sides joined. Every path that gives none is told of."""
    annotations, passed_over = [], {}
    for path in progress(paths, "Reading", unit="file"):
        with log.collecting():
            try:
                annotations += read_file(path, files, settings)
            except NoDialogueError as error:
                passed_over[path] = str(error).removeprefix(f"{path}: ")
    companions = {path for annotation in annotations for path in annotation.companions}
    for path, why in passed_over.items():
        if path not in companions:
            log.note(f"holds no dialogue ({why})", path)
    return _one_of_each(_with_sides_joined(annotations, log), log)


def known_endings() -> str:
    return some(READERS, len(READERS))


def report(annotation: Annotation, log: ReadingLog) -> bool:
    """Pass on what the reader found, and tell whether the annotation is a sound dialogue."""
    log.problems += annotation.problems
    log.left_out += annotation.left_out
    about = annotation.title or annotation.path
    for note in annotation.notes:
        log.note(note, about)
    if annotation.unread:
        log.note("some speech is left out, and the pauses where it may lie have no label", about)
    if annotation.problems:
        return False
    if len(names := annotation.speakers) < 2:
        alone = "only one speaker; name the speaker in each row, or add the other's file, NAME_SPEAKER"
        log.note(f"holds no dialogue ({alone if names else 'no speech'})", about)
        return False
    if twins := speakers.with_same_times(annotation.segments):
        log.problems.append(
            f"{about}: the rows of {twins[0]} and {twins[1]} have the same times, so they do not show who speaks "
            "when. Give each row the times of its own speech."
        )
    return not twins


def join(name: str, sides: Iterable[tuple[str, Annotation]]) -> Annotation:
    """One dialogue from several files. A side that is given a speaker's name takes it."""
    parts = list(sides)
    first = parts[0][1]
    joined = Annotation(first.path, name, published=first.published, people=first.people)
    for speaker, part in parts:
        if speaker and len(part.speakers) > 1:
            raise InputError(f"{part.path} is given as {speaker}'s side, but it holds {some(part.speakers)}.")
        renamed = speaker and part.speakers != [speaker]
        joined.segments += (
            [dataclasses.replace(s, speaker=speaker) for s in part.segments] if renamed else part.segments
        )
        joined.sides[speaker or "".join(part.speakers)] = part.path
        joined.media |= part.media
        joined.channels |= part.channels
        joined.offsets_s |= part.offsets_s
        joined.companions += part.companions
        joined.left_out += part.left_out
        joined.unread += part.unread
        joined.notes += part.notes
        joined.problems += part.problems
    return joined


def _grouped(annotations: Iterable[Annotation], key: Callable[[Annotation], Hashable]) -> list[list[Annotation]]:
    groups = defaultdict(list)
    for annotation in annotations:
        groups[key(annotation)].append(annotation)
    return list(groups.values())


def _with_sides_joined(annotations: list[Annotation], log: ReadingLog) -> list[Annotation]:
    whole: list[Annotation] = []
    published, single = [], {}
    files = Counter(annotation.path for annotation in annotations)
    for annotation in annotations:
        if annotation.published and annotation.channels:
            published.append(annotation)
        elif files[annotation.path] == 1 and len(annotation.speakers) == 1:
            single[annotation.path] = annotation
        else:
            whole.append(annotation)
    for parts in _grouped(published, lambda side: (side.name, side.path.parent, unpacked(side.path).suffix)):
        whole.append(join(parts[0].name, (("", part) for part in parts)))

    for same_format in _grouped(single.values(), lambda side: unpacked(side.path).suffix.lower()):
        for name, paths in group_sides(side.path for side in same_format):
            sides = {speaker: single.pop(path) for speaker, path in paths.items()}
            inside = {fold(side.speakers[0]) for side in sides.values()}
            named_inside = len(inside) == len(sides) and "" not in inside and inside != set(map(fold, sides))
            joined = join(name, (("" if named_inside else speaker, side) for speaker, side in sides.items()))
            if speakers.talk_at_once(joined.segments):
                log.problems.append(
                    f"{some(paths.values())}: named like the sides of one dialogue, but they speak at the same time "
                    "throughout. If each is a recording of its own, name the speaker in each row."
                )
            else:
                whole.append(joined)
    return whole + list(single.values())


def _one_of_each(annotations: list[Annotation], log: ReadingLog) -> list[Annotation]:
    chosen = []
    for forms in _grouped(annotations, lambda form: (fold(form.name), form.published or form.path.parent)):
        best = max(forms, key=_richness) if len(forms) > 1 else forms[0]
        chosen.append(best)
        for form in forms:
            if form is not best:
                best.people = best.people or form.people
                best.problems += form.problems
                log.note(
                    f"not read, since the {best.path.suffix} file of that name says as much or more (a manifest can "
                    "pick the other)",
                    form.path,
                )
    return chosen


def _richness(annotation: Annotation) -> tuple[bool, bool, bool, int]:
    segments = annotation.segments
    return len(annotation.speakers) > 1, any(s.text for s in segments), any(s.act for s in segments), len(segments)
