"""Rows with named columns, from a table or from JSON, under the names that people usually give them."""

import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.discovery.sides import is_role
from turn_models.corpus.names import some, split_speaker
from turn_models.corpus.readers.annotation import NON_SPEECH, UNNAMED, Annotation, Source, is_named
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.tables import YES, Table
from turn_models.corpus.readers.times import guess_unit, parse_times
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
    table: Table, columns: Columns, source: Source, annotation: Annotation
) -> tuple[Table, Sequence[float], Sequence[float]]:
    """The rows that have times, with their starts and ends in seconds."""
    last = "end" if "end" in columns.keys else "length"
    starts, ends, texts = table[columns["start"]], table[columns[last]], table[columns["text"]]
    unit = columns.units.get("start") or columns.units.get(last) or source.settings.time_unit
    guessed = unit == "auto"
    if guessed:
        unit = guess_unit(starts, ends, last == "length")

    # They hold no None once the rows without times are taken out.
    starts_s: Sequence[Any] = parse_times(starts, unit)
    ends_s: Sequence[Any] = parse_times(ends, columns.units.get(last, unit))
    if last == "length":
        ends_s = [None if None in span else sum(span) for span in zip(starts_s, ends_s, strict=True)]
    if None in starts_s or None in ends_s:
        timed = []
        for place, (line, start_s, end_s) in enumerate(zip(table.lines, starts_s, ends_s, strict=True)):
            if start_s is not None and end_s is not None:
                timed.append(place)
            elif starts[place] or ends[place]:
                role, cell = ("start", starts[place]) if start_s is None else (last, ends[place])
                annotation.complain(line, f"the {role} is {cell[:40]!r}. Give a time, as 12.5 or 0:12.5.")
        # With neither times nor words, a row is somebody's speech only if it names them.
        said = (text or ("" if who else ".") for text, who in zip(texts, table[columns["speaker"]], strict=True))
        annotation.leave_out_untimed(list(zip(starts_s, ends_s, said, strict=True)))
        table, starts_s, ends_s = table.part(timed), [starts_s[n] for n in timed], [ends_s[n] for n in timed]

    if guessed and unit == "ms" and table.lines:
        annotation.notes.append("plain numbers were read as milliseconds (--time_unit says otherwise)")
        rows = zip(starts_s, ends_s, table[columns["text"]], strict=True)
        pace_s = statistics.median((end_s - start_s) / max(1, len(text) / 3) for start_s, end_s, text in rows)
        if pace_s > (_SLOWEST_SYLLABLE_S if any(texts) else _LONGEST_WORDLESS_S):
            raise InputError(
                f"{source.path}, {table.noun} {table.lines[0]}: {starts[0]} to {ends[0]} is too long for speech in "
                "seconds and in milliseconds. Convert samples or frames to seconds, or give --time_unit."
            )
    return table, starts_s, ends_s


def read_records(table: Table, columns: Columns, source: Source, diarized: bool = False) -> list[Annotation]:
    """The dialogues in timed rows: one, or one for each value of a dialogue column.

    In `diarized` rows some speech may have no speaker, which is no mistake of the user's.
    """
    columns = _settled(columns, table, source.path)
    names = table[columns["dialogue"]]
    if len(set(names)) <= 1:
        annotation = Annotation(source.path, noun=table.noun)
        return [_with_rows(annotation, table, columns, source, diarized)]
    if "" in names:
        line = table.lines[names.index("")]
        raise InputError(f"{source.path}, {table.noun} {line}: the {columns['dialogue']} is empty. Fill it.")
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[re.sub(r"(?i)\.(wav|flac|mp3|m4a|mp4)$", "", name)].append(place)
    return [
        _with_rows(Annotation(source.path, name, noun=table.noun), table.part(own), columns, source, diarized)
        for name, own in places.items()
    ]


def _with_rows(annotation: Annotation, table: Table, columns: Columns, source: Source, diarized: bool) -> Annotation:
    if "text" not in columns.keys and (unread := _unread(table, columns)):
        annotation.notes.append(f"no column is named text, so there are no words (not read: {some(unread)})")
    table, starts_s, ends_s = read_spans(table, columns, source, annotation)
    texts = table[columns["text"]]
    # These few values recur in every row, and would otherwise be most of a corpus's memory.
    speakers, acts, utterances = ([*map(sys.intern, table[columns[role]])] for role in ("speaker", "act", "utterance"))
    marks: Iterable[bool] = [False] * len(speakers)
    if {"backchannel", "label"} & columns.keys.keys():
        cells = zip(table[columns["backchannel"]], table[columns["label"]], strict=True)
        marks = (flag.casefold() in YES or label.casefold() == "backchannel" for flag, label in cells)
    names = set(speakers)
    nobody = {name for name in names if not is_named(name)}
    if len(names - nobody) < 2:  # one speaker's side names nobody, and of two speakers one may be called Unknown
        nobody &= {""} if len(names) > 1 else set()
    totals = {name for name in names if name.casefold() in _TOTALS}

    rows = zip(table.lines, speakers, starts_s, ends_s, texts, acts, utterances, marks, strict=True)
    for line, speaker, start_s, end_s, text, act, utterance, marked in rows:
        if speaker in nobody:
            if diarized or speaker:
                annotation.leave_out(UNNAMED, start_s, end_s, text)
            elif clean(text):
                annotation.complain(line, "the speaker is empty. Name one in every row.")
            else:
                annotation.left_out[NON_SPEECH] += 1
        elif speaker in totals and not text:
            annotation.left_out["rows of totals"] += 1
        else:
            annotation.add(line, speaker, start_s, end_s, text, act, utterance, marked)
    return annotation


def _settled(columns: Columns, table: Table, path: Path) -> Columns:
    """Decide by their content what `utterance` and `label` hold, since people use both names for the words."""
    keys = dict(columns.keys)
    if "text" not in keys and keys.get("utterance") in ("utterance", "utt"):
        values = table[keys["utterance"]]
        if sum(not re.fullmatch(r"[\w.:-]*\d\w?|", value, re.A) for value in values) > len(values) / 2:
            keys["text"] = keys.pop("utterance")
    if "speaker" not in keys and "text" not in keys and "label" in keys:
        keys["speaker" if names_speakers(table["label"], path) else "text"] = keys.pop("label")
    return Columns(keys, columns.units)


def names_speakers(labels: Sequence[str], path: Path) -> bool:
    """Whether labels are a few names that recur, and not what was said."""
    names, stem = set(labels), unpacked(path).stem
    if (is_role(path.parent.name) or is_role(split_speaker(stem)[1] or stem)) and not any(map(is_role, names)):
        return False  # the file is one speaker's side, perhaps a listener's who says little
    short = all(re.fullmatch(r"[\w-]{1,20}( \w{1,12})?", name) for name in names)
    return short and 2 <= len(names) <= min(8, max(2, len(labels) // 2))


def _unread(table: Table, columns: Columns) -> list[str]:
    others = [key for key in table.columns if key and key not in columns.keys.values() and not is_time_title(key)]
    return [key for key in others if any(re.search(r"[^\W\d]", cell) for cell in table[key][:50])]
