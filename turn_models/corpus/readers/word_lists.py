"""JSON and JSON Lines: Whisper, WhisperX, Harper Valley, and any list of timed words or utterances."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from turn_models.corpus.readers import harper_valley
from turn_models.corpus.readers.annotation import Annotation, NoDialogueError, Source
from turn_models.corpus.readers.documents import parse_json
from turn_models.corpus.readers.records import Columns, read_records
from turn_models.corpus.readers.tables import Row, column_key

_LISTS = ("segments", "words", "word_segments", "utterances", "turns", "chunks")
Entry = dict[str, Any]


def read_json(source: Source) -> list[Annotation]:
    content = parse_json(source.text(), source.path)
    if isinstance(content, dict):
        lists = {column_key(key): value for key, value in content.items() if value and isinstance(value, list)}
        content = next((lists[key] for key in (*_LISTS, *lists) if key in lists), None)
    entries = content if isinstance(content, list) else []
    if entries and isinstance(entries[0], dict) and "word_offsets_ms" in entries[0]:
        return [harper_valley.read(source, entries)]
    return _read(list(enumerate(entries, 1)), source, "entry")


def read_json_lines(source: Source) -> list[Annotation]:
    lines = enumerate(source.text().split("\n"), 1)
    return _read([(n, parse_json(line, source.path, n)) for n, line in lines if line.strip()], source, "line")


def _read(entries: list[tuple[int, Any]], source: Source, noun: str) -> list[Annotation]:
    rows = [
        Row(number, {key: _cell(value) for key, value in word.items()})
        for number, entry in entries
        if isinstance(entry, dict)
        for word in _words(_keyed(entry), number)
    ]
    columns = Columns.among(dict.fromkeys(key for row in rows for key in row.cells))
    if not columns.timed:
        raise NoDialogueError(f"{source.path}: no list of entries with a start and an end")
    # A diarizer leaves some speech unassigned, which is no mistake of the user's.
    named = [row for row in rows if row[columns["speaker"]]] or rows
    annotations = read_records(named, columns, source, noun)
    annotations[0].left_out["entries with no speaker"] += len(rows) - len(named)
    return annotations


def _cell(value: Any) -> str:
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def _keyed(entry: Entry) -> Entry:
    keyed = {column_key(key): value for key, value in entry.items()}
    if isinstance(times := keyed.get("timestamp"), list) and len(times) == 2:
        keyed |= {"start": times[0], "end": times[1]}
    return keyed


def _words(entry: Entry, number: int) -> Iterator[Entry]:
    """The entry's own words where it has them, each with a speaker and times, and otherwise the entry."""
    listed = entry.get("words")
    words = [_keyed(word) for word in listed if isinstance(word, dict)] if isinstance(listed, list) else []
    if not any(map(_is_timed, words)):
        yield entry
        return
    _share_out_times(words, entry)
    speaker = entry.get("speaker")
    if speaker is None:
        speaker = next((word["speaker"] for word in words if word.get("speaker") is not None), None)
    for word in words:
        own = {"start": word["start"], "end": word["end"], "text": word.get("word", word.get("text"))}
        who = speaker if word.get("speaker") is None else word["speaker"]
        yield {"utterance": number} | entry | own | ({} if who is None else {"speaker": who})


def _is_timed(word: Entry) -> bool:
    return all(isinstance(word.get(key), int | float) and abs(word[key]) < 1e15 for key in ("start", "end"))


def _share_out_times(words: list[Entry], entry: Entry) -> None:
    """WhisperX cannot align numerals. They fill the time between their neighbours, which is therefore no pause."""
    for timed, run in groupby(range(len(words)), lambda index: _is_timed(words[index])):
        if not timed:
            first, *_, last = [*run] * 2
            outer = entry if _is_timed(entry) else {"start": math.inf, "end": -math.inf}
            start = words[first - 1]["end"] if first else min(outer["start"], words[last + 1]["start"])
            end = words[last + 1]["start"] if last + 1 < len(words) else outer["end"]
            step = max(end - start, 0) / (last + 1 - first)
            for place, word in enumerate(words[first : last + 1]):
                word.update(start=start + place * step, end=start + (place + 1) * step)
