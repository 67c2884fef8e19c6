"""The JSON of speech-to-text services. They differ only in where they keep what, so each is a row of a table."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from turn_models.corpus.readers.annotation import is_named
from turn_models.corpus.readers.tables import column_key, parse_number

Entry = dict[str, Any]


class Service(NamedTuple):
    """Paths are of keys as `column_key` spells them. `*` is each item of a list, and spaces part alternatives."""

    entries: str
    text: str
    start: str
    end: str  # or the length, where its name begins with `duration`
    per_second: float
    speaker: str = "speaker"
    words: str = "words.*"  # within an entry
    turns: str = ""  # who speaks when, where the entries do not say
    first_channel: int = 0
    sign: str = ""  # what the file must also have


_AWS = "results.channel_labels.channels.*.items.* results.items.*"
_AZURE_TEXT = "word display_text n_best.0.lexical n_best.0.display"
_AZURE_WORDS = "n_best.0.words.* n_best.0.display_words.*"
SERVICES = {
    "AWS Transcribe": Service(
        _AWS, "alternatives.0.content", "start_time", "end_time", 1, "speaker_label",
        turns="results.speaker_labels.segments.* results.audio_segments.*",
    ),
    "AWS Call Analytics": Service(
        "transcript.*", "content", "begin_offset_millis", "end_offset_millis", 1e3,
        "participant_role participant_id", "items.*",
    ),
    "Deepgram": Service(
        "results.channels.*.alternatives.0.words.* results.utterances.*", "word transcript", "start", "end", 1
    ),
    "AssemblyAI": Service(
        "utterances.* words.*", "text", "start", "end", 1e3, first_channel=1, sign="audio_url acoustic_model"
    ),
    "Azure, batch": Service(
        "recognized_phrases.*", _AZURE_TEXT, "offset_in_ticks", "duration_in_ticks", 1e7,
        "speaker n_best.0.speaker", _AZURE_WORDS,
    ),
    "Azure, fast": Service("phrases.*", "text", "offset_milliseconds", "duration_milliseconds", 1e3),
}  # fmt: skip


class Transcript(NamedTuple):
    """Entries have a speaker, a start and an end in seconds, a text and perhaps words."""

    entries: list[Entry]
    turns: list[Entry]
    channels: dict[str, int]  # by speaker


def read_service(content: Any) -> Transcript | None:
    for service in SERVICES.values():
        found = _all(content, service.entries)
        signed = not service.sign or _all(content, service.sign)
        if signed and any(_first(node, service.start) is not None for node, _ in found):
            entries = _entries(found, service)
            turns = _entries(_all(content, service.turns), service) if service.turns else []
            return Transcript(entries, turns, _name_by_channel(entries, service))
    return None


def _entries(found: list[tuple[Any, Any]], service: Service, nested: bool = True) -> list[Entry]:
    entries = []
    for node, place in found:
        if _first(node, "type") == "punctuation":
            continue
        start, end = (_seconds(_first(node, key), service) for key in (service.start, service.end))
        if service.end.startswith("duration") and isinstance(start, float) and isinstance(end, float):
            end += start
        channel = _first(node, "channel channel_label")
        entries.append(
            {
                "speaker": _first(node, service.speaker),
                "channel": place if channel is None else channel,
                "start": start,
                "end": end,
                "text": _first(node, service.text),
                "words": _entries(_all(node, service.words), service, nested=False) if nested else [],
            }
        )
    return entries


def _seconds(value: Any, service: Service) -> Any:
    """What is no number is passed on, to be named in a message."""
    number = parse_number(str(value))
    return value if number is None else round(number / service.per_second, 7)


def _name_by_channel(entries: list[Entry], service: Service) -> dict[str, int]:
    """Services count the speakers of each channel afresh, so speaker 0 of two channels is two people."""
    voices: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        known = entry["speaker"] is not None and is_named(str(entry["speaker"]))
        voices[str(entry["channel"])] |= {str(entry["speaker"])} if known else set()
    if len(voices) < 2 or "None" in voices:
        return {}
    distinct = all(voices.values()) and len(set().union(*voices.values())) == sum(map(len, voices.values()))
    channels = {}
    for entry in entries:
        channel = str(entry["channel"])
        if len(voices[channel]) <= 1:
            entry["speaker"] = min(voices[channel]) if distinct else channel
        elif not distinct and entry["speaker"] is not None:
            entry["speaker"] = f"{channel}-{entry['speaker']}"
        for word in entry["words"]:
            word["speaker"] = None
        if entry["speaker"] is not None and (number := channel.removeprefix("ch_")[:3]).isdecimal():
            channels[str(entry["speaker"])] = int(number) - service.first_channel
    return channels


def _first(node: Any, paths: str) -> Any:
    return next((value for path in paths.split() for value, _ in _walk(node, path.split("."))), None)


def _all(node: Any, paths: str) -> list[tuple[Any, Any]]:
    return next((found for path in paths.split() if (found := list(_walk(node, path.split("."))))), [])


def _walk(node: Any, steps: list[str], channel: Any = None) -> Iterator[tuple[Any, Any]]:
    """Each value at the end of a path, with its channel if the path leads through a list of channels."""
    if not steps:
        if node is not None:
            yield node, channel
    elif isinstance(node, list) and steps[0] in "*0":
        for item in node if steps[0] == "*" else node[:1]:
            yield from _walk(item, steps[1:], channel)
    elif isinstance(node, dict):
        value = next((value for key, value in node.items() if column_key(key) == steps[0]), None)
        if steps[0] == "channels" and isinstance(value, list):
            for place, item in enumerate(value):
                yield from _walk(item, steps[2:], _first(item, "channel_label") or place)
        else:
            yield from _walk(value, steps[1:], channel)
