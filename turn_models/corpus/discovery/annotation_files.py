"""From files to annotations: reads each, joins speakers' sides, and picks one where a dialogue is there twice."""

import dataclasses
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from turn_models.corpus.dialogue import Segment
from turn_models.corpus.discovery.folders import FileIndex
from turn_models.corpus.discovery.sides import group_sides
from turn_models.corpus.names import fold, some
from turn_models.corpus.readers.annotation import UNTIMED, Annotation, NoDialogueError, Source
from turn_models.corpus.readers.formats import READERS, reader_for
from turn_models.corpus.readers.overlap import covered_share
from turn_models.corpus.reading_log import ReadingLog
from turn_models.corpus.settings import CorpusSettings
from turn_models.progress import progress
from turn_models.runtime.errors import InputError

_MOST_OVERLAP = 0.6


def read_file(path: Path, files: FileIndex, settings: CorpusSettings) -> list[Annotation]:
    reader = reader_for(path)
    if reader is None:
        workbook = path.suffix.lower().startswith((".xls", ".ods", ".numbers"))
        raise NoDialogueError(f"{path}: {'save the workbook as CSV' if workbook else 'not an annotation format'}")
    annotations = [a for a in reader(Source(path, settings, files)) if a.segments or a.problems or a.published]
    if not annotations:
        raise NoDialogueError(f"{path}: no speech is annotated in it")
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
    for note in annotation.notes:
        log.note(note, annotation.path)
    if annotation.left_out[UNTIMED]:
        log.note("speech that has no times is left out", annotation.path)
    if not annotation.problems and len(annotation.speakers) < 2:
        log.note(
            "holds no dialogue (only one speaker; name the speaker in each row, or add the other's file, NAME_SPEAKER)",
            annotation.path,
        )
        return False
    return not annotation.problems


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
        joined.notes += part.notes
        joined.problems += part.problems
    return joined


def with_one_spelling(annotation: Annotation) -> Annotation:
    """`Robot` and `robot` are one speaker, under the commoner spelling."""
    counts = Counter(segment.speaker for segment in annotation.segments)
    usual = {fold(name): unicodedata.normalize("NFC", name) for name, _ in reversed(counts.most_common())}
    if set(usual.values()) != set(counts):
        annotation.segments = [dataclasses.replace(s, speaker=usual[fold(s.speaker)]) for s in annotation.segments]
    if len(usual) < len(counts):
        annotation.notes.append("speakers' names that differ only in letter case or width were taken as one")
    return annotation


def _grouped(annotations: Iterable[Annotation], key: Callable[[Annotation], Hashable]) -> list[list[Annotation]]:
    groups = defaultdict(list)
    for annotation in annotations:
        groups[key(annotation)].append(annotation)
    return list(groups.values())


def _with_sides_joined(annotations: list[Annotation], log: ReadingLog) -> list[Annotation]:
    whole: list[Annotation] = []
    published, single = [], {}
    files = Counter(annotation.path for annotation in annotations)
    for annotation in map(with_one_spelling, annotations):
        if annotation.published and annotation.channels:
            published.append(annotation)
        elif len(annotation.speakers) == 1 and files[annotation.path] == 1:
            single[annotation.path] = annotation
        else:
            whole.append(annotation)
    for parts in _grouped(published, lambda side: (side.name, side.path.parent, side.path.suffix)):
        whole.append(join(parts[0].name, (("", part) for part in parts)))

    for same_format in _grouped(single.values(), lambda side: side.path.suffix.lower()):
        for name, paths in group_sides(side.path for side in same_format):
            sides = {speaker: single.pop(path) for speaker, path in paths.items()}
            inside = {fold(side.speakers[0]) for side in sides.values()}
            named_inside = len(inside) == len(sides) and "" not in inside and inside != set(map(fold, sides))
            joined = join(name, (("" if named_inside else speaker, side) for speaker, side in sides.items()))
            if _talk_at_once(joined.segments):
                log.problems.append(
                    f"{some(paths.values())}: named like the sides of one dialogue, but they speak at the same time "
                    "throughout. If each is a recording of its own, name the speaker in each row."
                )
            else:
                whole.append(joined)
    return whole + list(single.values())


def _talk_at_once(segments: Iterable[Segment]) -> bool:
    """Whether every speaker mostly overlaps the others, which the sides of a real dialogue never do."""
    spans = defaultdict(list)
    for segment in segments:
        spans[segment.speaker].append((segment.start_s, segment.end_s))
    return len(spans) > 1 and all(
        covered_share(own, [span for other in spans.values() if other is not own for span in other]) > _MOST_OVERLAP
        for own in spans.values()
    )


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
