"""How long holds last for the live detector, which is what its operating point must allow for.

Its VAD hears speech resume some 60 ms late, and word times from a recognizer or an aligner can hide half a second
of a pause. An operating point chosen on annotated holds would cut in more often on the robot than was asked for.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.dialogue import Pause, Track
from turn_models.features.audio import track_of
from turn_models.progress import progress
from turn_models.runtime.audio.vad import FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad

_BEFORE_S, _AFTER_S = 1.0, 0.6  # around a hold
_LONGEST_S = 20.0  # no policy waits longer
_MOST_HEARD = 1000  # of more holds, a sample is heard, and each stands for its neighbours


def heard_gaps_s(pauses: Sequence[Pause]) -> np.ndarray:
    """[pauses] Each gap as annotated or, for a hold with audio, as the VAD hears it, whichever is longer."""
    gaps_s = np.array([pause.gap_s for pause in pauses])
    tracks = {
        number: track
        for number, pause in enumerate(pauses)
        if not pause.is_end and pause.audible and pause.gap_s < _LONGEST_S and (track := track_of(pause))
    }
    audible, stride = list(tracks), 1 + len(tracks) // _MOST_HEARD
    holds: dict[Track, list[int]] = defaultdict(list)
    for number in audible[::stride]:
        holds[tracks[number]].append(number)
    vad, longer_s = Vad(), np.zeros(len(pauses))
    for track, numbers in progress(holds.items(), "Listening to holds", unit="recording"):
        spans = [(pauses[n].ipu.end_s - _BEFORE_S, pauses[n].ipu.end_s + gaps_s[n] + _AFTER_S) for n in numbers]
        for number, samples in zip(numbers, read_spans(track, spans, VAD_RATE), strict=True):
            longer_s[number] = max(0.0, _longest_pause_s(samples, gaps_s[number], vad) - gaps_s[number])
    gaps_s[audible] += np.repeat(longer_s[audible[::stride]], stride)[: len(audible)]
    return gaps_s


def _longest_pause_s(samples: np.ndarray, gap_s: float, vad: Vad) -> float:
    """Of those that overlap the hold: from the end of speech to the moment at which more is heard."""
    vad.reset()
    segmenter, longest_s = PauseSegmenter(), 0.0
    for count, frame in enumerate(samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME), 1):
        boundary = segmenter.push(vad(frame), now_s := count * FRAME_S)
        if boundary and boundary.kind == "start" and now_s > _BEFORE_S and 0 < segmenter.end_s < _BEFORE_S + gap_s:
            longest_s = max(longest_s, now_s - segmenter.end_s)
    return longest_s
