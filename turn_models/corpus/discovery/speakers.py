"""Checks that an annotation's speakers are the people who spoke: none split by a slip, none timed as another."""

import dataclasses
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import combinations
from operator import attrgetter

from turn_models.corpus.dialogue import Segment
from turn_models.corpus.names import fold, some
from turn_models.corpus.readers.annotation import Annotation
from turn_models.corpus.readers.spans import Span, covered_share

_MOST_OVERLAP = 0.6
_SAME_TIMES = 0.8  # of the rows of each of two speakers
_RARE = 0.2  # of the rows of a speaker with a like name
_MOST_COMPARED = 30


def unify_spellings(annotation: Annotation) -> None:
    """`Robot`, `robot` and `robot.` are one speaker, under the commonest spelling."""
    counts = Counter(map(attrgetter("speaker"), annotation.segments))
    spellings = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], len(name.encode(errors="replace")))):
        spellings[_plain(name)].append(name)
    usual = {name: unicodedata.normalize("NFC", own[0]) for own in spellings.values() for name in own}
    if any(name != spelling for name, spelling in usual.items()):
        annotation.segments = [dataclasses.replace(s, speaker=usual[s.speaker]) for s in annotation.segments]
    for own in spellings.values():
        if len(own) > 1:
            annotation.notes.append(f"the speakers {some(map(repr, own))} were taken as one")
    if len(spellings) > 2 and (
        rare := _rare({own[0]: sum(map(counts.__getitem__, own)) for own in spellings.values()})
    ):
        annotation.notes.append(f"few rows have the speaker {some(map(repr, rare))}. If that is a slip, correct it")


def _plain(name: str) -> str:
    """Without case, width, spaces or stray punctuation. A spreadsheet may turn 1 into 1.0."""
    letters = re.sub(r"[\s_\u200b-\u200f\ufeff]+", "", fold(name)).strip('.,:;*"。、')
    return re.sub(r"^(\d+)\.0$", r"\1", letters) or name


def _rare(counts: dict[str, int]) -> list[str]:
    """Speakers with one row, or with few and a name nearly like another's."""
    if len(counts) > _MOST_COMPARED:
        return []
    letters = {name: re.sub(r"\d", "", fold(name)) for name in counts}
    rare = []
    for name, count in counts.items():
        common = [letters[o] for o in counts if count < _RARE * counts[o] and letters[o] != letters[name]]
        if count == 1 or (len(letters[name]) > 2 and get_close_matches(letters[name], common, 1, 0.75)):
            rare.append(name)
    return rare


def _spans(segments: Iterable[Segment]) -> dict[str, list[Span]]:
    spans = defaultdict(list)
    for segment in segments:
        spans[segment.speaker].append((segment.start_s, segment.end_s))
    return spans


def talk_at_once(segments: Iterable[Segment]) -> bool:
    """Whether every speaker mostly overlaps the others, which the sides of a real dialogue never do."""
    spans = _spans(segments)
    return len(spans) > 1 and all(
        covered_share(own, [span for other in spans.values() if other is not own for span in other]) > _MOST_OVERLAP
        for own in spans.values()
    )


def with_same_times(segments: Sequence[Segment]) -> tuple[str, str] | None:
    """Two speakers whose rows share their times, as where whole exchanges are timed or a mix is transcribed twice."""
    if len(set(map(attrgetter("start_s"), segments))) > _SAME_TIMES * len(segments):
        return None
    spans = {speaker: set(own) for speaker, own in list(_spans(segments).items())[:_MOST_COMPARED]}
    for one, other in combinations(spans, 2):
        if len(spans[one] & spans[other]) > _SAME_TIMES * min(len(spans[one]), len(spans[other])):
            return one, other
    return None
