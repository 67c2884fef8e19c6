"""Rows with named columns, from a table or from JSON, under the names that people usually give them."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from turn_models.corpus.discovery.sides import is_role
from turn_models.corpus.names import some, split_speaker
from turn_models.corpus.readers.annotation import UNTIMED, Annotation, Source
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.tables import YES, Row
from turn_models.corpus.readers.times import guess_unit, parse_time
from turn_models.runtime.errors import InputError

# The first name that a table has wins.
_NAMES = {
    "speaker": "speaker speaker_id speaker_name speaker_label spk spkr spk_id participant participant_id talker who "
    "role speaker_role person caller 話者 話者名 話者id 話者ラベル 発話者 発言者 channel",
    "text": "text word transcript transcription words token content sentence utterance_text annotation value "
    "発話 発話内容 発言 発言内容 テキスト 書き起こし 単語 内容",
    "act": "act dialogue_act dialog_act da act_tag speech_act 対話行為 談話行為",
    "utterance": "utterance_id utt_id utterance utt sentence_id 発話id 発話番号",
    "dialogue": "dialogue dialogue_id dialog dialog_id conversation conversation_id session session_id call_id "
    "recording recording_id file file_id filename file_name 対話id 会話id",
    "tier": "tier tier_name tier_id 注釈層",
    "backchannel": "backchannel is_backchannel bc 相槌",
    "label": "label",
}
_TIME_NAMES = {
    "start": r"start|begin|beginning|onset|from|[tx]min|t?beg|t0|開始(時[刻間])?",
    "end": r"end|stop|offset|to|finish|[tx]max|tend|t1|終了(時[刻間])?",
    "length": r"duration|dur|length|長さ|継続時間",
}
_UNIT = (
    r"(?:_?(?:time|timestamp|at))?(?:_in)?"
    r"(?:_?(?P<unit>ms|msecs?|millis|milliseconds?|ミリ秒)|_?(?P<plain>s|secs?|seconds?|秒|(?:hh?_)?(?:mm_)?ss(?:_\w+)?))?"
)
_TIME_TITLES = {role: re.compile(rf"(?:t_|time_)?(?:{names}){_UNIT}") for role, names in _TIME_NAMES.items()}
_TOTALS = ("total", "totals", "sum", "合計")
_SLOWEST_SYLLABLE_S = 1.5
_LONGEST_WORDLESS_S = 10


@dataclass(frozen=True)
class Columns:
    keys: dict[str, str]  # by role
    units: dict[str, str]  # by role, where a title says so

    @classmethod
    def among(cls, titles: Iterable[str]) -> "Columns":
        titles = list(titles)
        keys, units = {}, {}
        for role, names in _NAMES.items():
            if found := next((name for name in names.split() if name in titles), None):
                keys[role] = found
        for role, pattern in _TIME_TITLES.items():
            # `offset` is an end only beside `onset`.
            usable = [t for t in titles if not t.startswith("offset") or keys.get("start", "").startswith("onset")]
            if title := next(filter(None, map(pattern.fullmatch, usable)), None):
                keys[role] = title[0]
                if title["unit"] or title["plain"]:
                    units[role] = "ms" if title["unit"] else "s"
        return cls(keys, units)

    @property
    def timed(self) -> bool:
        return "start" in self.keys and ("end" in self.keys or "length" in self.keys)

    def __getitem__(self, role: str) -> str:
        return self.keys.get(role, "\0")


def is_time_title(title: str) -> bool:
    return any(pattern.fullmatch(title) for pattern in _TIME_TITLES.values())


def read_spans(
    rows: Sequence[Row], columns: Columns, source: Source, annotation: Annotation, noun: str = "line"
) -> list[tuple[Row, float, float]]:
    """The rows that have times, each with its start and end in seconds."""
    last = "end" if "end" in columns.keys else "length"
    starts, ends = ([row[key] for row in rows] for key in (columns["start"], columns[last]))
    unit = columns.units.get("start") or columns.units.get(last) or source.settings.time_unit
    guessed = unit == "auto"
    if guessed:
        unit = guess_unit(starts, ends, last == "length")

    spans = []
    for row, start, end in zip(rows, starts, ends, strict=True):
        start_s, end_s = parse_time(start, unit), parse_time(end, columns.units.get(last, unit))
        if start_s is not None and end_s is not None:
            spans.append((row, start_s, end_s + (start_s if last == "length" else 0)))
        elif start or end:
            role, cell = ("start", start) if start_s is None else (last, end)
            annotation.complain(f"{noun} {row.line}", f"the {role} is {cell[:40]!r}. Give a time, as 12.5 or 0:12.5.")
        else:
            annotation.left_out[UNTIMED] += 1

    if guessed and unit == "ms" and spans:
        annotation.notes.append("plain numbers were read as milliseconds (--time_unit says otherwise)")
        pace_s = [(end - start) / max(1, len(row[columns["text"]]) / 3) for row, start, end in spans]
        if statistics.median(pace_s) > (
            _SLOWEST_SYLLABLE_S if any(row[columns["text"]] for row in rows) else _LONGEST_WORDLESS_S
        ):
            raise InputError(
                f"{source.path}, {noun} {rows[0].line}: {starts[0]} to {ends[0]} is too long for speech in seconds and "
                "in milliseconds. Convert samples or frames to seconds, or give --time_unit."
            )
    return spans


def read_records(rows: Sequence[Row], columns: Columns, source: Source, noun: str = "line") -> list[Annotation]:
    """The dialogues in timed rows: one, or one for each value of a dialogue column."""
    columns = _settled(columns, rows, source.path)
    dialogues = defaultdict(list)
    for row in rows:
        dialogues[row[columns["dialogue"]]].append(row)
    if len(dialogues) > 1 and "" in dialogues:
        raise InputError(f"{source.path}, {noun} {dialogues[''][0].line}: the {columns['dialogue']} is empty. Fill it.")

    annotations = []
    keys = [columns[role] for role in ("speaker", "text", "act", "utterance", "backchannel", "label")]
    for name, own in dialogues.items():
        annotation = Annotation(source.path, re.sub(r"(?i)\.(wav|flac|mp3)$", "", name) if len(dialogues) > 1 else "")
        named = any(row[columns["speaker"]] for row in own)
        for row, start_s, end_s in read_spans(own, columns, source, annotation, noun):
            speaker, text, act, utterance, backchannel, label = map(row.cells.get, keys, repeat(""))
            if named and not speaker and clean(text):
                annotation.complain(f"{noun} {row.line}", "the speaker is empty. Name one in every row.")
            elif speaker.casefold() in _TOTALS and not text:
                annotation.left_out["rows of totals"] += 1
            else:
                marked = backchannel.casefold() in YES or label.casefold() == "backchannel"
                annotation.add(f"{noun} {row.line}", speaker, start_s, end_s, text, act, utterance, marked)
        if "text" not in columns.keys and (unread := _unread(own, columns)):
            annotation.notes.append(f"no column is named text, so there are no words (not read: {some(unread)})")
        annotations.append(annotation)
    return annotations


def _settled(columns: Columns, rows: Sequence[Row], path: Path) -> Columns:
    """Decide by their content what `utterance` and `label` hold, since people use both names for the words."""
    keys = dict(columns.keys)
    if "text" not in keys and keys.get("utterance") in ("utterance", "utt"):
        values = [row[keys["utterance"]] for row in rows]
        if sum(not re.fullmatch(r"[\w.:-]*\d\w?|", value, re.A) for value in values) > len(values) / 2:
            keys["text"] = keys.pop("utterance")
    if "speaker" not in keys and "text" not in keys and "label" in keys:
        keys["speaker" if names_speakers([row["label"] for row in rows], path) else "text"] = keys.pop("label")
    return Columns(keys, columns.units)


def names_speakers(labels: Sequence[str], path: Path) -> bool:
    """Whether labels are a few names that recur, and not what was said."""
    names = set(labels)
    if (is_role(path.parent.name) or is_role(split_speaker(path.stem)[1] or path.stem)) and not any(
        map(is_role, names)
    ):
        return False  # the file is one speaker's side, perhaps a listener's who says little
    short = all(re.fullmatch(r"[\w-]{1,20}( \w{1,12})?", name) for name in names)
    return short and 2 <= len(names) <= min(8, max(2, len(labels) // 2))


def _unread(rows: Sequence[Row], columns: Columns) -> list[str]:
    others = [key for key in rows[0].cells if key and key not in columns.keys.values() and not is_time_title(key)]
    return [key for key in others if any(re.search(r"[^\W\d]", row[key]) for row in rows[:50])]
