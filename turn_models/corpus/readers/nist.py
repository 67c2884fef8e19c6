"""NIST's RTTM (who spoke when) and STM (who said what). A file may hold several recordings."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from turn_models.corpus.readers.annotation import UNNAMED, Annotation, Source
from turn_models.corpus.readers.spans import SpanIndex
from turn_models.corpus.readers.tables import parse_number

_NA = "<NA>"
_NOT_SPEECH = {"SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT"}
_NOT_SPEECH |= {"IP", "SU", "CB", "A/P"}
_TIME = r"([-+]?[\d.,]+(?:[eE][-+]?\d+)?)\*?"  # a star marks a time that is only estimated
_WORD_TYPE = r"(?:(?:un-|for-)?lex|fp|frag|alpha|acronym|interjection|propernoun|other|<NA>)"
# Names may hold spaces, although the format forbids it, so the times are found by the two fields after them.
_RTTM = re.compile(
    rf"(?i)(?:SPEAKER|(LEXEME)) (.+?) \S+ {_TIME} {_TIME} (?(1)(?=\S+ {_WORD_TYPE} )|(?![\d.]+\*? ))(\S+) \S+ (.+)"
)
_ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")
_MAX_LINE = 1000
_MAX_DEPTH = 4
_Row = tuple[float, float, str, str, int]  # start, end, speaker, word and line


def read_rttm(source: Source) -> list[Annotation]:
    recordings: dict[str, Annotation] = {}
    turns: dict[Annotation, list[_Row]] = defaultdict(list)
    words: dict[Annotation, list[_Row]] = defaultdict(list)
    for line, fields in _lines(source):
        if fields[0].upper() in _NOT_SPEECH:
            continue
        found = _RTTM.fullmatch(" ".join(fields)[:_MAX_LINE])
        annotation = _recording(recordings, found[2] if found else "".join(fields[1:2]), source)
        start_s, length_s = map(parse_number, found.group(3, 4) if found else ("", ""))
        if not found or start_s is None or length_s is None:
            annotation.complain(line, "expected SPEAKER FILE 1 START DURATION <NA> <NA> NAME. Correct it.")
        else:
            word = found[5] if found[1] and found[5] != _NA else ""
            row = start_s, start_s + length_s, _speaker(found[6].split()), word, line
            (words if found[1] else turns)[annotation].append(row)
    for annotation in recordings.values():
        for start_s, end_s, speaker, word, line in _finest(turns[annotation], words[annotation]):
            if speaker:
                annotation.add(line, speaker, start_s, end_s, word)
            else:
                annotation.leave_out(UNNAMED, start_s, end_s, word)
    return _named(recordings, source)


def _speaker(fields: list[str]) -> str:
    """The name, without the confidence and the look-ahead time that may follow it."""
    name = list(takewhile(lambda field: field.upper() != _NA, fields))
    for place in range(1, len(name)):
        numbered = name[place - 1].lower() in ("speaker", "spk") or len(fields) - place > 2
        if re.fullmatch(r"\d*\.\d+" if numbered else r"\d*\.\d+|[01]", name[place]):
            return " ".join(name[:place])
    return " ".join(name)


def _finest(turns: list[_Row], words: list[_Row]) -> list[_Row]:
    """The words, and the turns that have none."""
    around = SpanIndex(turns)
    by_speaker = defaultdict(list)
    for start_s, end_s, speaker, word, line in words:
        turn = around.at(start_s, end_s)
        speaker = speaker or (turn[2] if turn else "")
        by_speaker[speaker].append((start_s, end_s, speaker, word, line))
    spoken = {speaker: SpanIndex(rows) for speaker, rows in by_speaker.items()}
    bare = [turn for turn in turns if turn[2] not in spoken or not spoken[turn[2]].over(*turn[:2])]
    return bare + [row for rows in by_speaker.values() for row in rows]


def read_stm(source: Source) -> list[Annotation]:
    recordings: dict[str, Annotation] = {}
    for line, fields in _lines(source):
        name, channel, speaker, start, end = [*fields, *[""] * 4][:5]
        annotation = _recording(recordings, name, source)
        start_s, end_s = parse_number(start), parse_number(end)
        text = re.sub(r"^<[^<>]*,[^<>]*>|^<[oO]>", "", " ".join(fields[5:]))
        if start_s is None or end_s is None:
            annotation.complain(line, "expected FILE CHANNEL SPEAKER START END WORDS. Correct it.")
        elif speaker.lower() == "inter_segment_gap":
            continue
        elif speaker.lower() == "excluded_region" or "ignore_time_segment_in_scoring" in text.lower():
            annotation.leave_out("regions that the file excludes", start_s, end_s)
        else:
            for _ in range(_MAX_DEPTH):
                text = _ALTERNATIVES.sub(r" \1 ", text)
            annotation.add(line, speaker, start_s, end_s, "" if text.strip() == "@" else text)
            if channel.upper() in ("A", "B", "1", "2"):
                annotation.channels[speaker] = int(channel.upper() in ("B", "2"))
    return _named(recordings, source)


def _lines(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.text().split("\n"), 1):
        if line.strip() and not line.lstrip().startswith((";;", "#")):
            yield number, line.split()


def _recording(recordings: dict[str, Annotation], name: str, source: Source) -> Annotation:
    if name not in recordings:
        recordings[name] = Annotation(source.path, name, media={f"{name}.wav": 0.0})
    return recordings[name]


def _named(recordings: dict[str, Annotation], source: Source) -> list[Annotation]:
    """A file of one recording goes by its own name, since tools write placeholders such as `waveform` inside."""
    if len(recordings) == 1:
        return [dataclasses.replace(annotation, name="") for annotation in recordings.values()]
    return list(recordings.values())
