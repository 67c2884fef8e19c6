"""NIST's RTTM (who spoke when) and STM (who said what). A file may hold several recordings."""

import dataclasses
import re
from collections.abc import Iterator

from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.tables import parse_number


def read_rttm(source: Source) -> list[Annotation]:
    recordings: dict[str, Annotation] = {}
    lines = [(where, fields) for where, fields in _lines(source) if fields[0].upper() in ("SPEAKER", "LEXEME")]
    has_words = {tuple(fields[1:2]) for _, fields in lines if fields[0].upper() == "LEXEME"}
    for where, fields in lines:
        kind, name, _, start, length, word, _, speaker = [*fields, *[""] * 7][:8]
        annotation = _recording(recordings, name, source)
        start_s, length_s = parse_number(start), parse_number(length)
        if start_s is None or length_s is None or not speaker:
            annotation.complain(where, "expected SPEAKER FILE 1 START DURATION <NA> <NA> NAME. Correct it.")
        elif kind.upper() == "LEXEME" or (name,) not in has_words:
            annotation.add(where, speaker, start_s, start_s + length_s, word if kind.upper() == "LEXEME" else "")
    return _named(recordings, source)


def read_stm(source: Source) -> list[Annotation]:
    recordings: dict[str, Annotation] = {}
    for where, fields in _lines(source):
        name, channel, speaker, start, end = [*fields, *[""] * 4][:5]
        annotation = _recording(recordings, name, source)
        start_s, end_s = parse_number(start), parse_number(end)
        if start_s is None or end_s is None:
            annotation.complain(where, "expected FILE CHANNEL SPEAKER START END WORDS. Correct it.")
        elif speaker.lower() not in ("inter_segment_gap", "excluded_region"):
            annotation.add(where, speaker, start_s, end_s, re.sub(r"^<[^<>]*,[^<>]*>", "", " ".join(fields[5:])))
            if channel.upper() in ("A", "B", "1", "2"):
                annotation.channels[speaker] = int(channel.upper() in ("B", "2"))
    return _named(recordings, source)


def _lines(source: Source) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(source.text().split("\n"), 1):
        if line.strip() and not line.lstrip().startswith((";;", "#")):
            yield f"line {number}", line.split()


def _recording(recordings: dict[str, Annotation], name: str, source: Source) -> Annotation:
    if name not in recordings:
        recordings[name] = Annotation(source.path, name, media={f"{name}.wav": 0.0})
    return recordings[name]


def _named(recordings: dict[str, Annotation], source: Source) -> list[Annotation]:
    """A file of one recording goes by its own name, since tools write placeholders such as `waveform` inside."""
    if len(recordings) == 1:
        return [dataclasses.replace(annotation, name="") for annotation in recordings.values()]
    return list(recordings.values())
