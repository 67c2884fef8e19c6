"""The figures of an inspection as text for a terminal."""

import math
import re
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from turn_models.corpus.reading_log import describe_note

_BAR = 40
_TIMELINE_COLUMNS = 90
_MOST_TABLE_ROWS = 60
_MOST_TEXT = 50
_MARKS = {"hold": "H", "end": "E", "backchannel": "b"}


def describe(figures: dict[str, Any]) -> str:
    """Everything but the problems, which go to standard error."""
    dropped = [(f"{count:,}", f"IPUs with no label: {why}") for why, count in figures["dropped"].items()]
    dropped += [(f"{count:,}", what) for what, count in figures["left_out"].items()]
    sections = [
        _overview(figures),
        _table(figures["table"]),
        _histogram("Holds: the pause until the same speaker goes on", figures["hold_histogram"]),
        _histogram("Ends: the gap until the reply, negative in overlap", figures["gap_histogram"]),
        _timeline(figures["timeline"]),
        ["Left out", *_aligned(dropped, "><")],
        ["Notes", *(f"  {describe_note(n['note'], n['about'])}" for n in figures["notes"])] if figures["notes"] else [],
        [figures["sufficiency"]["verdict"]],
    ]
    return "\n\n".join("\n".join(map(_printable, section)) for section in sections if section)


def _overview(figures: dict[str, Any]) -> list[str]:
    lines = [
        "Dialogues: {dialogues:,} ({hours:.2f} hours, language {language}), {with_audio:,} with audio and "
        "{with_text:,} with text".format_map(figures),
        "IPUs: {ipus:,}, with {holds:,} holds and {ends:,} ends".format_map(figures),
        f"User: {', '.join(figures['users']) or 'not named, so all speakers count (see --user)'}",
        f"Groups of speakers: {figures['groups'] or 'not known, so a person may be on both sides of a split'}",
    ]
    if figures["synthetic"]:
        lines.append(f"Synthetic speech: {figures['synthetic']:,} dialogues")
    return lines


def _table(rows: list[dict[str, Any]]) -> list[str]:
    def cell(value: float | None, form: str = ",") -> str:
        return "-" if value is None else format(value, form)

    lines = [("Scenario", "Role", "IPUs", "Holds", "Ends", "Ends %", "Mean hold ms", "Mean gap ms")]
    for row in rows:
        ipus, holds, ends, hold, gap = (cell(row[k]) for k in ("ipus", "holds", "ends", "mean_hold_ms", "mean_gap_ms"))
        lines.append((row["scenario"], row["role"], ipus, holds, ends, cell(row["end_share"], ".0%"), hold, gap))
    if len(lines) > _MOST_TABLE_ROWS:
        return [*_aligned([*lines[: _MOST_TABLE_ROWS - 1], lines[-1]], "<<>>>>>>"), "  --json gives every row."]
    return _aligned(lines, "<<>>>>>>")


def _histogram(title: str, bins: list[dict[str, Any]]) -> list[str]:
    most = max(1, *(entry["count"] for entry in bins))
    rows = [
        (
            f"up to {entry['up_to_ms']} ms" if entry["up_to_ms"] is not None else f"over {entry['over_ms']} ms",
            f"{entry['count']:,}",
            "#" * math.ceil(_BAR * entry["count"] / most),
        )
        for entry in bins
    ]
    return [title, *_aligned(rows, ">><")]


def _timeline(timeline: dict[str, Any]) -> list[str]:
    start_s, end_s = timeline["start_s"], timeline["end_s"]
    lanes: dict[str, list[str]] = {}
    listed = []
    for ipu in timeline["ipus"]:
        first, last = (
            int((ipu[key] - start_s) / (end_s - start_s) * _TIMELINE_COLUMNS) for key in ("start_s", "end_s")
        )
        lane = lanes.setdefault(ipu["speaker"], [" "] * _TIMELINE_COLUMNS)
        for column in range(max(first, 0), min(last + 1, _TIMELINE_COLUMNS)):
            if column == last or lane[column] == " ":
                lane[column] = _MARKS.get(ipu["label"], "x") if column == last else "="
        text = ipu["text"] if len(ipu["text"]) <= _MOST_TEXT else f"...{ipu['text'][3 - _MOST_TEXT :]}"
        listed.append((f"{ipu['start_s']:.2f}", f"{ipu['end_s']:.2f}", ipu["speaker"], ipu["label"], text))
    return [
        f"Timeline of {timeline['dialogue']}, {start_s:g} to {end_s:g} s (H hold, E end, b backchannel, x dropped)",
        *_aligned([(speaker, f"|{''.join(lane)}|") for speaker, lane in sorted(lanes.items())], "<<"),
        "",
        *_aligned(listed, ">><<<"),
    ]


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    if not rows:
        return []
    cells = [[_printable(cell) for cell in row] for row in rows]
    aligns = ["left" if side == "<" else "right" for side in sides]
    table = tabulate(cells, tablefmt="plain", colalign=aligns, disable_numparse=True)
    return [f"  {line}" for line in table.split("\n")]


def _printable(text: str) -> str:
    """A name in a file must not reach the terminal as an escape sequence."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)
