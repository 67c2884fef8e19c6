"""Keeps a model from hearing the other party, where one microphone hears both.

A reply that overlaps an IPU shows that it was an end, and a robot that waits never hears one. Such an IPU is given
without its sound. Since that alone would show the label, so is an equal share of the other class.
"""

import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.acoustics.remembered import remembered
from turn_models.corpus.dialogue import Ipu, LabelledDialogue, Pause, Track
from turn_models.corpus.labels import marks_words

_WORD_SLACK_S, _ROW_SLACK_S = 0.1, 0.3  # speech that is annotated this soon after an IPU may have begun within it
_HEARD_S = 2.5  # of an IPU's end, the most that the default models hear
_ALIKE = 5  # pauses of the other class, nearest in the length of their IPU, of which one is matched
_GLIMPSES, _GLIMPSE_S, _RATE = 8, 0.3, 8000
_OVER_FLOOR_DB, _UNDER_OWN_DB = 3.0, 40.0


def hide_overlaps(dialogue: LabelledDialogue) -> int:
    """Marks the pauses that are not audible, and gives their number."""
    slack_s = _WORD_SLACK_S if dialogue.tracks and marks_words(dialogue.segments) else _ROW_SLACK_S
    hidden: set[int] = set()
    for speaker, track in dialogue.tracks.items():
        pauses = [pause for pause in dialogue.pauses if pause.ipu.speaker == speaker]
        overlapped = {pause.index for pause in pauses if _is_overlapped(pause, slack_s)}
        if overlapped and hears_others(dialogue, speaker, track):
            hidden |= overlapped | _matched(pauses, overlapped)
    dialogue.pauses = [replace(pause, audible=False) if pause.index in hidden else pause for pause in dialogue.pauses]
    return len(hidden)


def _is_overlapped(pause: Pause, slack_s: float) -> bool:
    ipu, ipus = pause.ipu, pause.dialogue.ipus
    for index in range(pause.index + 1, len(ipus)):
        if ipus[index].start_s >= ipu.end_s + slack_s:
            break
        if ipus[index].speaker != ipu.speaker and ipus[index].end_s > ipu.end_s - _HEARD_S:
            return True
    return False


def _matched(pauses: Sequence[Pause], overlapped: set[int]) -> set[int]:
    """Each pause also shares the fate of one of the other class, so both classes lose their sound equally often."""
    by_length = sorted(pauses, key=_length_s)
    others = {is_end: [pause for pause in by_length if pause.is_end != is_end] for is_end in (True, False)}
    matched = set()
    for pause in pauses:
        pool = others[pause.is_end]
        first = max(0, min(bisect_left(pool, _length_s(pause), key=_length_s) - _ALIKE // 2, len(pool) - _ALIKE))
        if not pool or random.Random(pause.ipu.end_s).choice(pool[first : first + _ALIKE]).index in overlapped:
            matched.add(pause.index)
    return matched


def _length_s(pause: Pause) -> float:
    return pause.ipu.end_s - pause.ipu.start_s


def hears_others(dialogue: LabelledDialogue, speaker: str, track: Track) -> bool:
    if list(dialogue.tracks.values()).count(track) > 1:
        return True
    own, others = ([ipu for ipu in dialogue.ipus if (ipu.speaker == speaker) == mine] for mine in (True, False))
    steps = round(max(ipu.end_s for ipu in dialogue.ipus) / _GLIMPSE_S) + 2
    near_own, near_others = _covered(own, steps, 1), _covered(others, steps, 0)
    own_db, others_db, floor_db = (
        _level_db(track, np.flatnonzero(when))
        for when in (_covered(own, steps, -1), _covered(others, steps, -1) & ~near_own, ~(near_own | near_others))
    )
    return others_db > max(floor_db + _OVER_FLOOR_DB, own_db - _UNDER_OWN_DB)


def _covered(ipus: Sequence[Ipu], steps: int, margin: int) -> np.ndarray:
    """bool[steps] The glimpses that touch these IPUs, with `margin` more at the end of each, or fewer at both."""
    covered = np.zeros(steps, bool)
    for ipu in ipus:
        covered[int(ipu.start_s / _GLIMPSE_S) - min(margin, 0) : int(ipu.end_s / _GLIMPSE_S) + 1 + margin] = True
    return covered


def _level_db(track: Track, glimpses: np.ndarray) -> float:
    if not len(glimpses):
        return -np.inf
    starts_s = _GLIMPSE_S * glimpses[len(glimpses) // (2 * _GLIMPSES) :: -(-len(glimpses) // _GLIMPSES)]

    def listen() -> float:
        spans = read_spans(track, [(start_s, start_s + _GLIMPSE_S) for start_s in starts_s], _RATE)
        return float(np.median([10 * np.log10(samples.var() + 1e-12) for samples in spans]))

    return remembered(["level", starts_s.tolist()], [track], listen)
