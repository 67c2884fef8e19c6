"""Cuts clips of single utterances at their pauses: the end of a clip is an end, and a pause inside it a hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from tools.pretrain.clips import read_clips
from turn_models.runtime.audio.vad import FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad

AFTER_S = 0.2  # of the pause that is kept after each ending
_MOST_HOLDS = 2  # in a clip
_CUT_SHARE = 0.6  # of the clips with no pause, which are cut between two sounds instead


@dataclass(frozen=True)
class Ending:
    samples: np.ndarray  # at VAD_RATE, from the clip's start to AFTER_S into the pause
    is_end: bool
    is_cut: bool = False  # the speaker did not pause here


def endings(path: Path, chance: np.random.Generator) -> Iterator[Ending]:
    """The VAD places ends and holds alike, so where a clip was trimmed says nothing of its label."""
    vad = Vad()
    for clip, row in read_clips(path):
        floor = _floor(clip)
        clip = np.concatenate([clip, floor])
        if not (spans := _speech(clip, vad)) or spans[-1][1] - spans[0][0] < 0.15:
            continue
        last_s = spans[-1][1]
        yield Ending(_stopped(clip, last_s, last_s + AFTER_S, floor), row.get("is_end", "1") == "1")
        if "is_end" in row:
            continue
        # A click or a breath after the last word must not turn the true end into a hold.
        pauses = [
            (stop_s, resume_s)
            for (start_s, stop_s), (resume_s, _) in pairwise(spans)
            if stop_s - start_s > 0.25 and last_s - resume_s > 0.5 and resume_s - stop_s > 0.1
        ]
        for stop_s, resume_s in sorted(pauses, key=lambda pause: pause[0] - pause[1])[:_MOST_HOLDS]:
            yield Ending(_stopped(clip, stop_s, resume_s - 0.05, floor), is_end=False)
        if not pauses and last_s - spans[0][0] > 1.6 and chance.random() < _CUT_SHARE:
            stop_s = quietest_near(clip, chance.uniform(spans[0][0] + 0.7, last_s - 0.7), VAD_RATE)
            yield Ending(_stopped(clip, stop_s, stop_s, floor), is_end=False, is_cut=True)


def quietest_near(samples: np.ndarray, time_s: float, rate: int) -> float:
    """A likely gap between words."""
    first = max(0, round((time_s - 0.2) * rate))
    power = uniform_filter1d(samples[first : round((time_s + 0.2) * rate)] ** 2, rate // 25)
    return (first + int(power.argmin())) / rate


def _speech(clip: np.ndarray, vad: Vad) -> list[tuple[float, float]]:
    """The stretches between silences of any length."""
    vad.reset()
    segmenter, spans, start_s = PauseSegmenter(), [], 0.0
    for count, frame in enumerate(clip[: len(clip) // FRAME * FRAME].reshape(-1, FRAME), 1):
        boundary = segmenter.push(vad(frame), count * FRAME_S)
        if boundary and boundary.kind in ("start", "resume"):
            start_s = boundary.time_s
        elif boundary and boundary.kind == "silence":
            spans.append((start_s, boundary.time_s))
    return [] if segmenter.speaking else spans


def _floor(clip: np.ndarray) -> np.ndarray:
    """0.4 s of the clip's own background."""
    pieces = clip[: len(clip) // 1600 * 1600].reshape(-1, 1600)
    quietest = pieces[pieces.var(1).argmin()]
    return np.tile(np.concatenate([quietest, quietest[::-1]]), 2)


def _stopped(clip: np.ndarray, stop_s: float, silent_from_s: float, floor: np.ndarray) -> np.ndarray:
    """The clip up to AFTER_S past `stop_s`, with only its background from `silent_from_s` on."""
    size = round((stop_s + AFTER_S) * VAD_RATE)
    samples = np.concatenate([clip, floor])[:size]
    heard = np.clip((silent_from_s - np.arange(size) / VAD_RATE) / 0.02 + 1, 0, 1).astype(np.float32)
    return heard * samples + (1 - heard) * np.resize(floor, size)
