"""`barge_in` against `backchannel` on real overlaps, beside the best rule on duration alone.

The truth is the corpus's own dialogue act, and never our word list. The rule was chosen on ICSI.
"""

import sys
from collections.abc import Iterator
from heapq import merge
from itertools import count

import numpy as np

from benchmarks.data import dialogues
from benchmarks.tables import LAG_S, print_table
from turn_models.corpus.dialogue import Ipu
from turn_models.runtime.audio.vad import FRAME_S
from turn_models.runtime.overlaps import Overlap, is_asking
from turn_models.runtime.policy import PAUSE_S

_LISTENING = {"b", "bh", "bk", "aa", "acknowledge"}  # continuers, acknowledgements and agreement
_LAST_MOMENT_S = 0.5  # speech that starts nearer to the end of the other's is an answer


def overlaps(name: str) -> Iterator[tuple[Ipu, Ipu]]:
    """Each with the speech that it began over."""
    for dialogue in dialogues(name):
        latest: dict[str, Ipu] = {}
        for ipu in dialogue.ipus:
            others = (each for who, each in latest.items() if who != ipu.speaker)
            other = next((each for each in others if each.end_s > ipu.start_s + _LAST_MOMENT_S), None)
            if other and all(row.act and row.text for row in ipu.segments):
                yield ipu, other
            latest[ipu.speaker] = ipu


def settled(ipu: Ipu, other: Ipu, lag_s: float | None) -> tuple[bool, float]:
    """Whether the detector's rule calls it a barge-in, and how long after its start."""
    overlap = Overlap(ipu.start_s, "en", lag_s, is_asking(other.text, ipu.start_s - other.start_s))
    # The detector looks at each frame, and at each word as it comes.
    arrivals_s = sorted(row.end_s + lag_s for row in ipu.segments) if lag_s is not None else []
    for now_s in merge(count(ipu.start_s, FRAME_S), arrivals_s):
        text = " ".join(row.text for row in ipu.segments if lag_s is not None and row.end_s + lag_s <= now_s)
        silent_s = now_s - ipu.end_s if now_s - ipu.end_s >= PAUSE_S else 0
        if verdict := overlap.verdict(text, min(now_s, ipu.end_s) - ipu.start_s, silent_s, True, True):
            break
    return verdict == "barge_in", now_s - ipu.start_s


def rows(name: str) -> Iterator[list[object]]:
    found = list(overlaps(name))
    truth = np.array([not {row.act for row in ipu.segments} <= _LISTENING for ipu, _ in found])
    durations_s = np.array([ipu.end_s - ipu.start_s for ipu, _ in found])
    for lag_s in (LAG_S, None):
        barges, delays_s = np.array([settled(*pair, lag_s) for pair in found]).T
        delays_s = delays_s[truth & (barges == 1)]
        by_duration = min(np.mean((durations_s >= limit_s) != truth) for limit_s in np.arange(0, delays_s.mean(), 0.01))
        errors = np.mean(barges != truth)
        counts = [name, "300 ms" if lag_s else "none", len(found), truth.sum()]
        yield [
            *counts,
            100 * errors,
            100 * by_duration,
            100 * (1 - errors / by_duration),
            delays_s.mean(),
            np.median(delays_s),
        ]


if __name__ == "__main__":
    titles = ["", "Words", "Overlaps", "Barge-ins", "Errors %", "By duration %", "Fewer %", "Mean delay s", "Median s"]
    names = sys.argv[1:] or ["switchboard_words", "maptask"]
    print_table([row for name in names for row in rows(name)], titles)
