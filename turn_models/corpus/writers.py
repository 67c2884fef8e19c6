"""Writes a labelled dialogue as an annotation file, to be corrected in an editor and read again."""

import os
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from turn_models import files
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.readers.conventions import WORDLESS
from turn_models.corpus.readers.tables import write_table
from turn_models.runtime.errors import InputError

SUFFIXES = (".csv", ".TextGrid", ".eaf")
Intervals = list[tuple[float, float, str]]


def write_annotation(dialogue: LabelledDialogue, path: Path) -> None:
    """The suffix picks the format. Of the labels, reading keeps `backchannel` and works out the others again."""
    writers = dict(zip(map(str.lower, SUFFIXES), (_write_csv, _write_textgrid, _write_eaf), strict=True))
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: annotations are written as {', '.join(SUFFIXES)}. Use one of those endings.")
    writers[path.suffix.lower()](dialogue, path)


def ipu_labels(dialogue: LabelledDialogue) -> list[str]:
    """For each IPU: hold, end, or why it has no label."""
    labels = dialogue.dropped | {pause.index: "end" if pause.is_end else "hold" for pause in dialogue.pauses}
    return [labels.get(index, "") for index in range(len(dialogue.ipus))]


def _write_csv(dialogue: LabelledDialogue, path: Path) -> None:
    rows = []
    for ipu, label in zip(dialogue.ipus, ipu_labels(dialogue), strict=True):
        for s in ipu.segments:
            shown = label if ipu.backchannel or s is ipu.segments[-1] else ""
            rows.append((s.speaker, round(s.start_s, 6), round(s.end_s, 6), s.text, s.act, s.utterance, shown))
    write_table(path, ("speaker", "start", "end", "text", "act", "utterance", "label"), rows)


def _tiers(dialogue: LabelledDialogue) -> dict[tuple[str, str], Intervals]:
    """By speaker and tier name."""
    tiers: dict[tuple[str, str], Intervals] = defaultdict(list)
    labels = ipu_labels(dialogue)
    for speaker in dialogue.speakers:
        own = [(ipu, label) for ipu, label in zip(dialogue.ipus, labels, strict=True) if ipu.speaker == speaker]
        segments = [segment for ipu, _ in own for segment in ipu.segments]
        for ipu, label in own:
            tiers[speaker, speaker] += _apart([(s.start_s, s.end_s, s.text) for s in ipu.segments], WORDLESS)
            tiers[speaker, f"{speaker} labels"] += _apart([(ipu.start_s, ipu.end_s, label)])
        for (act, _), run in groupby(segments, lambda segment: (segment.act, segment.utterance)):
            if act and (unit := list(run)):
                tiers[speaker, f"{speaker} acts"].append((unit[0].start_s, max(s.end_s for s in unit), act))
    return {key: _apart(intervals) for key, intervals in tiers.items()}


def _apart(intervals: Intervals, empty: str = "") -> Intervals:
    """Intervals as the editors allow them: in whole milliseconds, with some length, and not overlapping."""
    kept: Intervals = []
    for start_s, end_s, text in intervals:
        start_s, end_s = round(start_s, 3), round(end_s, 3)
        if kept and end_s <= kept[-1][1]:
            kept[-1] = (*kept[-1][:2], f"{kept[-1][2]} {text}".strip())
        else:
            start_s = max(start_s, kept[-1][1]) if kept else start_s
            kept.append((start_s, max(end_s, round(start_s + 0.001, 3)), text))
    return [(start_s, end_s, text or empty) for start_s, end_s, text in kept]


def _write_textgrid(dialogue: LabelledDialogue, path: Path) -> None:
    from praatio import textgrid

    tiers = _tiers(dialogue)
    end_s = max((intervals[-1][1] for intervals in tiers.values()), default=1.0)
    grid = textgrid.Textgrid(0, end_s)
    for (_, name), intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, end_s))
    with files.atomic(path) as scratch:
        grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True)


def _write_eaf(dialogue: LabelledDialogue, path: Path) -> None:
    import pympi

    document = pympi.Eaf(author="")
    document.remove_tier("default")
    for audio, offset_s in {track.path: track.offset_s for track in dialogue.tracks.values()}.items():
        relative = quote(Path(os.path.relpath(audio, path.parent)).as_posix())
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "audio/*"
        document.add_linked_file(audio.absolute().as_uri(), f"./{relative}", kind, round(-1000 * offset_s) or None)
    for (speaker, name), intervals in _tiers(dialogue).items():
        document.add_tier(name, part=speaker)
        for start_s, end_s, text in intervals:
            document.add_annotation(name, round(start_s * 1000), round(end_s * 1000), text)
    with files.atomic(path) as scratch:
        document.to_file(str(scratch))
