"""Times as tables give them: seconds, milliseconds or clock time, with a decimal point or comma."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from turn_models.corpus.readers.tables import parse_number

_PLAIN = re.compile(r"\d{1,15}(\.\d{1,20})?")
_ALL_PLAIN = re.compile(r"[0-9.,]*")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")
_WITH_UNIT = re.compile(r"(.*\d) ?(ms|msec|s|sec|秒)", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,. '’])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
# No speaker's usual word or utterance lasts this many seconds, or as few milliseconds.
_LONGEST_USUAL_S = 45


def parse_time(cell: str, unit: str = "s") -> float | None:
    """Seconds, or None for a cell that is no time. `unit` is that of a plain number."""
    if _PLAIN.fullmatch(cell):
        return float(cell) if unit == "s" else float(cell) / 1000
    plain = unicodedata.normalize("NFKC", cell).strip()
    if len(plain) > 40:
        return None
    if clock := _CLOCK.fullmatch(plain):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if marked := _WITH_UNIT.fullmatch(plain):
        plain, unit = marked[1], "ms" if marked[2].lower().startswith("m") else "s"
    number = parse_number(plain)
    # 1,250 is a second and a quarter in either unit: a decimal comma in seconds, a thousands mark in milliseconds.
    grouped = (number is None or unit == "ms") and _GROUPED.fullmatch(plain)
    if grouped and (grouped[1] != "." or number is None):
        number = parse_number(plain.replace(grouped[1], ""))
    return number if number is None or unit == "s" else number / 1000


def parse_times(cells: Sequence[str], unit: str) -> Sequence[float | None]:
    """`parse_time` for a whole column, which is quick where all its cells are plain numbers."""
    if _ALL_PLAIN.fullmatch(",".join(cells)):
        with suppress(ValueError):
            return list(map(float, cells)) if unit == "s" else [float(cell) / 1000 for cell in cells]
    return [parse_time(cell, unit) for cell in cells]


def guess_unit(starts: Sequence[str], ends: Sequence[str], ends_are_lengths: bool = False) -> str:
    """The unit, s or ms, under which the rows last as long as speech does."""
    lengths = []
    for start, end in zip(starts[:500], ends, strict=False):
        start_s, end_s = parse_time(start), parse_time(end)
        if start_s is not None and end_s is not None:
            lengths.append(end_s if ends_are_lengths else end_s - start_s)
    if lengths and statistics.median(lengths) > _LONGEST_USUAL_S:
        return "ms"
    # Milliseconds with thousands marks read as seconds, but for those under 1,000, which then run backwards.
    grouped = all(re.fullmatch(r"0|[1-9]\d{0,2}(,\d{3})*", cell) for cell in chain(starts, ends) if cell)
    return "ms" if grouped and any("," in cell for cell in chain(starts, ends)) else "s"
