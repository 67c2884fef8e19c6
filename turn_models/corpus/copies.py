"""Knows a dialogue that is there twice, under another name, in another format or with corrected words."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue

_IPUS = 40  # from the start, which are compared
_FEWEST_ROWS, _FEWEST_HEARD_IPUS = 10, 4  # shorter dialogues may be alike by chance
_SHIFT_S = 0.1  # a lossy copy moves the VAD's boundaries by a few frames
_ANCHORS = 3
_MOST_ALIKE = 0.75


@dataclass(frozen=True, order=True)
class Rhythm:
    """When a dialogue's first IPUs end, and how many letters each has. It holds no text."""

    ends_s: tuple[float, ...]
    letters: tuple[int, ...]

    @classmethod
    def of(cls, dialogue: LabelledDialogue) -> "Rhythm":
        ipus = sorted(dialogue.ipus[:_IPUS], key=lambda ipu: ipu.end_s)
        if len(dialogue.segments) < (_FEWEST_ROWS if dialogue.source else _FEWEST_HEARD_IPUS):
            ipus = []
        return cls(tuple(round(ipu.end_s, 2) for ipu in ipus), tuple(len(ipu.text.replace(" ", "")) for ipu in ipus))

    def matches(self, other: "Rhythm") -> bool:
        apart_s = np.abs(np.subtract.outer(self.ends_s, other.ends_s))
        own, theirs = np.array(self.letters), np.array(other.letters)[apart_s.argmin(1)]
        alike = (apart_s.min(1) <= _SHIFT_S) & ((own == theirs) | (own == 0) | (theirs == 0))
        return alike.sum() >= _MOST_ALIKE * max(apart_s.shape)


class Rhythms:
    """Finds a match without comparing all: a copy shares the end of one of the last few IPUs."""

    def __init__(self, rhythms: Iterable[Rhythm] = ()) -> None:
        self._anchors: list[tuple[float, Rhythm]] = []
        for rhythm in rhythms:
            self.add(rhythm)

    def add(self, rhythm: Rhythm) -> None:
        for end_s in rhythm.ends_s[-_ANCHORS:]:
            insort(self._anchors, (end_s, rhythm))

    def find(self, rhythm: Rhythm) -> Rhythm | None:
        near: dict[int, Rhythm] = {}
        for end_s in rhythm.ends_s[-_ANCHORS:]:
            first = bisect_left(self._anchors, end_s - _SHIFT_S, key=lambda anchor: anchor[0])
            stop = bisect_right(self._anchors, end_s + _SHIFT_S, key=lambda anchor: anchor[0])
            near |= {id(known): known for _, known in self._anchors[first:stop]}
        return next((known for known in near.values() if known.matches(rhythm)), None)


def mark_copies(dialogues: Sequence[LabelledDialogue]) -> list[LabelledDialogue]:
    """Gives each copy its original's name and group, and returns the copies."""
    known, originals, copies = Rhythms(), dict[Rhythm, LabelledDialogue](), []
    for dialogue in dialogues:
        rhythm = Rhythm.of(dialogue)
        if not (match := known.find(rhythm)):
            known.add(rhythm)
            originals[rhythm] = dialogue
            continue
        original = originals[match]
        original.copy_of = dialogue.copy_of = original.name
        original.group = original.group or dialogue.group
        copies.append((dialogue, original))
    for dialogue, original in copies:
        dialogue.group = original.group = original.group or original.name
    return [dialogue for dialogue, _ in copies]
