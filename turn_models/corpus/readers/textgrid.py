"""Praat's TextGrid: long, short, chronological and binary."""

import re
import struct
from collections.abc import Iterator
from typing import Any

from turn_models.corpus.names import some
from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.documents import read_bytes
from turn_models.corpus.readers.tiers import Interval, Tier, add_tiers
from turn_models.runtime.errors import InputError

_BINARY = b"ooBinaryFile\x08TextGrid"
_EARLY_S = 0.05  # speech that starts less than this before zero is a rounding error
# Praat's own rule: the data are the free-standing numbers, quoted texts and <flags>, and all else is comment.
_TOKEN = re.compile(
    r"""text\ =\ "(?P<label>.{0,999}?)"(?=\s+(?:intervals|item)\ ?\[|\s*\Z)  # scripts forget to double quotes
    | "(?P<text>(?:[^"]|"")*+)"
    | (?P<number>[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)[^\s"]*
    | <(?P<flag>\w+)>
    | !.* | \[[\d ]*\] | [^\s="]+""",
    re.X,
)


class _TextValues:
    def __init__(self, text: str) -> None:
        self._tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup)
        self._next = next(self._tokens, None)

    def remain(self) -> bool:
        return self._next is not None

    def _take(self, *kinds: str) -> str:
        if not (token := self._next):
            raise EOFError
        if token.lastgroup not in kinds:
            line = token.string.count("\n", 0, token.start()) + 1
            raise ValueError(f"line {line} has {token[0][:30]!r} in place of a {kinds[0]}")
        self._next = next(self._tokens, None)
        return token[token.lastgroup]

    def time(self) -> float:
        return float(self._take("number"))

    def count(self) -> int:
        return int(self._take("number"))

    def flag(self) -> bool:
        return self._take("flag") == "exists"

    def text(self) -> str:
        return self._take("text", "label").replace('""', '"')

    kind = text


class _BinaryValues:
    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, len(_BINARY)

    def remain(self) -> bool:
        return self._place < len(self._content)

    def _take(self, form: str) -> Any:
        start, self._place = self._place, self._place + struct.calcsize(f">{form}")
        if self._place > len(self._content):
            raise EOFError
        return struct.unpack_from(f">{form}", self._content, start)[0]

    def time(self) -> float:
        return self._take("d")

    def count(self) -> int:
        return self._take("I")

    def flag(self) -> bool:
        return self._take("?")

    def text(self) -> str:
        if (length := self._take("H")) != 0xFFFF:
            return self._take(f"{length}s").decode("latin-1")
        characters = []
        for _ in range(self._take("H")):
            unit = self._take("2s")
            characters.append(unit + self._take("2s") if 0xD8 <= unit[0] < 0xDC else unit)
        return b"".join(characters).decode("utf-16-be")

    def kind(self) -> str:
        return self._take(f"{self._take('B')}s").decode("latin-1")


Values = _TextValues | _BinaryValues
_Entry = tuple[Tier, Interval]


def read(source: Source) -> list[Annotation]:
    remedy = "Open it in Praat and choose Save as text file."
    try:
        start_s, entries = _parse(source)
    except EOFError:
        raise InputError(f"{source.path}: the TextGrid is cut short. Copy or save it again.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{source.path}: the TextGrid is damaged ({error}). {remedy}") from None

    annotation = Annotation(source.path)
    entries = [(tier, interval) for tier, interval in entries if interval.text.strip()]
    if points := dict.fromkeys(tier.name for tier, _ in entries if not tier.timed):
        annotation.notes.append(f"tiers of points have no lengths, and are not read: {some(points, 12)}")
    entries = [(tier, interval) for tier, interval in entries if tier.timed]
    zero_s = 0.0
    if any(interval.start_s < -_EARLY_S for _, interval in entries) and start_s < 0:
        zero_s = start_s
        annotation.notes.append(f"times are negative, so they count from the TextGrid's start at {start_s:g} s")
    for tier, interval in entries:
        begin_s = 0.0 if -_EARLY_S <= interval.start_s - zero_s < 0 else interval.start_s - zero_s
        tier.intervals.append(interval._replace(start_s=begin_s, end_s=interval.end_s - zero_s))
    add_tiers(annotation, list(dict.fromkeys(tier for tier, _ in entries)), source)
    return [annotation]


def _parse(source: Source) -> tuple[float, list[_Entry]]:
    """The grid's start, and all its intervals and points."""
    values: Values
    if (content := read_bytes(source.path)).startswith(_BINARY):
        values, layout = _BinaryValues(content), _tier_by_tier
    elif '"Praat chronological' in (text := source.text())[:1000]:
        values, layout = _TextValues(text), _chronological
        values.text()
    elif header := re.search(r'ooTextFile[^"]*"[^"]*"TextGrid[^"]*"', text[:1000]):
        values, layout = _TextValues("\n" * text.count("\n", 0, header.end()) + text[header.end() :]), _tier_by_tier
    else:
        raise InputError(f"{source.path}: not a TextGrid. Open it in Praat, and save the TextGrid in text form.")
    start_s, _ = values.time(), values.time()
    return start_s, list(layout(values))


def _tier_by_tier(values: Values) -> Iterator[_Entry]:
    for _ in range(values.count() if values.flag() else 0):
        tier = _tier(values)
        for number in range(1, values.count() + 1):
            yield tier, _interval(values, tier, f"interval {number}")
    if values.remain():
        raise ValueError("it holds more tiers or intervals than it declares")


def _chronological(values: Values) -> Iterator[_Entry]:
    tiers = {number: _tier(values) for number in range(1, values.count() + 1)}
    while values.remain():
        if not (tier := tiers.get(values.count())):
            raise ValueError("an interval belongs to no tier")
        yield tier, _interval(values, tier, "an interval")


def _tier(values: Values) -> Tier:
    kind, name, _, _ = values.kind(), values.text(), values.time(), values.time()
    return Tier(name, [], timed=kind.startswith("IntervalTier"))


def _interval(values: Values, tier: Tier, which: str) -> Interval:
    start_s = values.time()
    return Interval(start_s, values.time() if tier.timed else start_s, values.text(), f"tier {tier.name!r}, {which}")
