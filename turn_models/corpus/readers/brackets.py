"""Tells Jefferson's and GAT's [overlapping speech] from a transcriber's [door slams]."""

import re
from collections import defaultdict
from collections.abc import Sequence

from turn_models.corpus.dialogue import Segment
from turn_models.corpus.readers.conventions import SPOKEN
from turn_models.corpus.readers.spans import SpanIndex

_BRACKETS = re.compile(r"\[[^\[\]]*\]|<[^<>]*>")
# A bracket inside a word, a timed pause, lengthening, soft speech, pitch and latching.
_SIGNS = re.compile(r"[a-z]\[[a-z]|[a-z]\][a-z]|\((?:\.|\d?\.\d+|-+)\)|\w::|[°↑↓]|^=|=$")
_SLACK_S = 0.2


def found_in(transcript: str) -> list[str]:
    return _BRACKETS.findall(transcript)


def hold_speech(rows: Sequence[Segment]) -> bool:
    """Whether half of these rows, which all have brackets, show that the brackets were spoken."""
    by_speaker = defaultdict(list)
    for row in rows:
        by_speaker[row.speaker].append((row.start_s, row.end_s, found_in(row.text)))
    indexes = {speaker: SpanIndex(own) for speaker, own in by_speaker.items()}

    def is_speech(row: Segment) -> bool:
        own = found_in(row.text)
        others = (i.over(row.start_s - _SLACK_S, row.end_s + _SLACK_S) for s, i in indexes.items() if s != row.speaker)
        # Both speakers have brackets where they overlap. A noise that both rows mark has the same text in each.
        paired = any(other and other[2] != own for other in others)
        return paired or bool(_SIGNS.search(row.text) or SPOKEN.search(" ".join(own)))

    return sum(map(is_speech, rows)) >= len(rows) / 2
