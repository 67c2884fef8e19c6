"""`barge_in` against `backchannel` on real overlaps, beside the best rule on duration alone.

The truth is the corpus's own dialogue act, and never our word list. The rule was chosen on ICSI, and its part on
question marks on the training parts of the other two. A robot's own text has punctuation, which these corpora lack. So
each is run without it, and again with a question mark after each sentence of the other that is tagged as a question.
"""

import sys
from collections.abc import Iterator
from heapq import merge
from itertools import count

import numpy as np

from benchmarks.data import dialogues
from benchmarks.tables import LAG_S, print_table
from turn_models.corpus.dialogue import Ipu, Segment
from turn_models.runtime.audio.vad import FRAME_S
from turn_models.runtime.overlaps import Overlap
from turn_models.runtime.policy import PAUSE_S

_LISTENING = {"b", "bh", "bk", "aa", "acknowledge"}  # continuers, acknowledgements and agreement
_QUESTIONS = {"align", "check", "query_w", "query_yn", "qh", "qo", "qr", "qrr", "qw", "qw^d", "qy", "qy^d", "^g"}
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


def question_ends(name: str) -> set[Segment]:
    """The last row of each question."""
    return {
        row
        for dialogue in dialogues(name)
        for row in {(row.speaker, row.utterance): row for row in dialogue.segments}.values()
        if row.act in _QUESTIONS
    }


def settled(ipu: Ipu, other: Ipu, marked: set[Segment], lag_s: float | None) -> tuple[bool, float]:
    """Whether the detector's rule calls it a barge-in, and how long after its start."""
    robot_text = " ".join(f"{row.text}?" if row in marked else row.text for row in other.segments)
    overlap = Overlap(ipu.start_s, "en", lag_s, robot_text, ipu.start_s - other.start_s)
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
    for title, marked, lag_s in (
        ("words, question marks", question_ends(name), LAG_S),
        ("words", set[Segment](), LAG_S),
        ("no recognizer", set[Segment](), None),
    ):
        barges, delays_s = np.array([settled(*pair, marked, lag_s) for pair in found]).T
        delays_s = delays_s[truth & (barges == 1)]
        by_duration = min(np.mean((durations_s >= limit_s) != truth) for limit_s in np.arange(0, delays_s.mean(), 0.01))
        errors = np.mean(barges != truth)
        counts = [name, title, len(found), truth.sum()]
        yield [
            *counts,
            100 * errors,
            100 * by_duration,
            100 * (1 - errors / by_duration),
            delays_s.mean(),
            np.median(delays_s),
        ]


if __name__ == "__main__":
    titles = ["", "Given", "Overlaps", "Barge-ins", "Errors %", "By duration %", "Fewer %", "Mean delay s", "Median s"]
    names = sys.argv[1:] or ["switchboard_words", "maptask"]
    print_table([row for name in names for row in rows(name)], titles)
