"""JSON and JSON Lines: the services, Whisper, WhisperX, Harper Valley, and any list of timed words or utterances."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from turn_models.corpus.readers import harper_valley
from turn_models.corpus.readers.annotation import Annotation, NoDialogueError, Source
from turn_models.corpus.readers.conventions import WORDLESS
from turn_models.corpus.readers.documents import parse_json
from turn_models.corpus.readers.records import Columns, read_records
from turn_models.corpus.readers.services import Entry, read_service
from turn_models.corpus.readers.spans import SpanIndex, with_times_shared_out
from turn_models.corpus.readers.tables import Row, Table, column_key, parse_number

_LISTS = ("segments", "utterances", "words", "word_segments", "turns", "chunks")
_REDACTED = re.compile(r"\[[A-Z_\d]+\]|[#*]{2,}")
_SECONDS = Columns({role: role for role in ("speaker", "start", "end", "text", "utterance")}, {"start": "s"})


def read_json(source: Source) -> list[Annotation]:
    content = parse_json(source.text(), source.path)
    if transcript := read_service(content):
        entries = _in_turns(transcript.entries, [turn for turn in transcript.turns if not transcript.channels])
        for part in (part for entry in entries for part in (entry, *entry["words"])):
            part["text"] = _REDACTED.sub(WORDLESS, _cell(part["text"]))
        [annotation] = _read(list(enumerate(entries, 1)), source, "entry", _SECONDS)
        annotation.channels = transcript.channels
        return [annotation]
    if isinstance(content, dict):
        lists = {column_key(key): _objects(value) for key, value in content.items() if _objects(value)}
        content = next((lists[key] for key in (*_LISTS, *lists) if key in lists), None)
        if content and lists.get("words", content) is not content and not any(turn.get("words") for turn in content):
            content = _in_turns(lists["words"], content)  # OpenAI gives the words apart from the segments
    entries = _objects(content)
    if entries and "word_offsets_ms" in entries[0]:
        return [harper_valley.read(source, entries)]
    return _read(list(enumerate(entries, 1)), source, "entry")


def read_json_lines(source: Source) -> list[Annotation]:
    lines = enumerate(source.text().split("\n"), 1)
    entries = [
        (n, entry) for n, line in lines if line.strip() for entry in _objects([parse_json(line, source.path, n)])
    ]
    return _read(entries, source, "line")


def _read(
    entries: list[tuple[int, Entry]], source: Source, noun: str, known: Columns | None = None
) -> list[Annotation]:
    rows = [
        Row(number, {key: _cell(value) for key, value in word.items() if value is not None})
        for number, entry in entries
        for word in _words(entry, number)
    ]
    table = Table.of(rows, noun)
    columns = known or Columns.among(table.columns)
    if not columns.timed:
        raise NoDialogueError(f"{source.path}: no list of entries with a start and an end")
    return read_records(table, columns, source, diarized=True)


def _cell(value: Any) -> str:
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def _objects(listed: Any) -> list[Entry]:
    return [_keyed(entry) for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def _keyed(entry: Entry) -> Entry:
    keyed = {column_key(key): value for key, value in entry.items()}
    if isinstance(times := keyed.get("timestamp"), list) and len(times) == 2:
        keyed |= {"start": times[0], "end": times[1]}
    return keyed


def _times(entry: Entry, keys: tuple[str, str] = ("start", "end")) -> tuple[Any, Any]:
    """Two numbers, or None twice."""
    start, end = (parse_number(_cell(entry.get(key))) for key in keys)
    return (None, None) if start is None or end is None else (start, end)


def _in_turns(words: list[Entry], turns: list[Entry]) -> list[Entry]:
    """Each word with the speaker of the turn around it, and the turns that have no words."""
    timed = [(*_times(turn), number, turn) for number, turn in enumerate(turns, 1) if None not in _times(turn)]
    if not timed:
        return words
    around, placed = SpanIndex(timed), []
    diarized = any(turn.get("speaker") is not None for turn in turns)
    spans = defaultdict(list)
    for word in words:
        own = word | {"text": word.get("word", word.get("text"))}
        if None not in (span := _times(word)):
            if turn := around.at(*span) or around.over(*span):
                own["utterance"] = turn[2]
                own["speaker"] = turn[3].get("speaker") if word.get("speaker") is None else word["speaker"]
            spans[_cell(own.get("speaker")) if diarized else ""].append(span)
        placed.append(own)
    spoken = {speaker: SpanIndex(own) for speaker, own in spans.items()}
    for start, end, _, entry in timed:
        index = spoken.get(_cell(entry.get("speaker")))
        if not (index and index.over(start, end)):
            placed.append(entry | {"words": []})
    return placed


def _words(entry: Entry, number: int) -> Iterator[Entry]:
    """The entry's own words where it has them, each with a speaker and times, and otherwise the entry."""
    words = _objects(entry.get("words"))
    columns = Columns.among(dict.fromkeys(key for part in (entry, *words) for key in part)) if words else _SECONDS
    keys, who = (columns["start"], columns["end"]), columns["speaker"]
    written = [(*_times(word, keys), _cell(word.get("word", word.get(columns["text"])))) for word in words]
    if all(start is None for start, _, _ in written):
        yield entry
        return
    speaker = next((part[who] for part in (entry, *words) if part.get(who) is not None), None)
    # WhisperX cannot align numerals.
    for word, (start, end, text) in zip(words, with_times_shared_out(written, *_times(entry, keys)), strict=True):
        own = {keys[0]: start, keys[1]: end, "text": text, who: speaker if word.get(who) is None else word[who]}
        yield {"utterance": number} | entry | own
