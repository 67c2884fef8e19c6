"""Finding each speaker's speech in recordings."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from turn_models.corpus.acoustics.audio import audio_info, stream_together
from turn_models.corpus.acoustics.crosstalk import find_leaks
from turn_models.corpus.acoustics.remembered import remembered
from turn_models.corpus.dialogue import Segment, Track
from turn_models.corpus.labels import find_ipus
from turn_models.progress import progress
from turn_models.runtime.audio.vad import FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad
from turn_models.runtime.errors import InputError

_BLOCK_FRAMES = 256
_HELD_BLOCKS = 40  # five and a half minutes
SHORTEST_S = 0.1  # anything shorter is a click or a breath, which must not take the turn in a label

Span = tuple[float, float]


def find_speech(tracks: dict[str, Track]) -> tuple[Segment, ...]:
    """A segment without text for each IPU, in order of start. Each speaker needs a channel of their own."""
    if len(set(tracks.values())) < len(tracks):
        raise InputError(
            f"{next(iter(tracks.values())).path}: several speakers share one channel, so they cannot be told apart. "
            "Record a channel per speaker, or add an annotation with speaker labels."
        )
    found = speech_spans(list(tracks.values()), list(tracks))
    segments = (Segment(speaker, *span) for speaker, spans in zip(tracks, found, strict=True) for span in spans)
    return tuple(sorted(segments, key=lambda segment: segment.start_s))


def speech_spans(tracks: list[Track], speakers: list[str]) -> list[list[Span]]:
    """The IPUs on each track. With `speakers` to name them, tracks that cannot be told apart are refused."""
    found = remembered(["speech", speakers], tracks, lambda: _listen(tracks, speakers))
    return [[(start_s, end_s) for start_s, end_s in spans] for spans in found]


def _listen(tracks: list[Track], speakers: list[str]) -> list[list[Span]]:
    listeners = [(Vad(), PauseSegmenter(), list[Segment]()) for _ in tracks]
    duration_s = max(track.offset_s + audio_info(track.path).duration_s for track in tracks)
    total, count = math.ceil(duration_s / FRAME_S), 0
    with progress(None, "Finding speech", total, unit="frame") as bar:
        for frames in _own_frames(tracks, speakers, total):
            for channel, (vad, segmenter, found) in zip(frames, listeners, strict=True):
                for index, frame in enumerate(channel, count + 1):
                    boundary = segmenter.push(vad(frame), index * FRAME_S)
                    if boundary and boundary.kind == "pause":
                        found.append(Segment("", segmenter.start_s, segmenter.end_s))
            count += frames.shape[1]
            bar.update(frames.shape[1])
    for _, segmenter, found in listeners:
        if segmenter.finish(count * FRAME_S):
            found.append(Segment("", segmenter.start_s, segmenter.end_s))
    return [_spans(found, duration_s) for *_, found in listeners]


def _spans(found: list[Segment], duration_s: float) -> list[Span]:
    # A live segmenter calls a pause before it can hear that speech has just resumed. Here those two are joined.
    spans = ((round(ipu.start_s, 3), round(min(ipu.end_s, duration_s), 3)) for ipu in find_ipus(found))
    return [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= SHORTEST_S]


def _own_frames(tracks: list[Track], speakers: list[str], total: int) -> Iterator[np.ndarray]:
    """float32[tracks, frames, FRAME] in blocks, with what leaked from the other tracks silenced."""
    stream = stream_together(tracks, VAD_RATE, _BLOCK_FRAMES * FRAME)
    blocks = (
        block.reshape(len(tracks), -1, FRAME)[:, : total - start]
        for start, block in zip(range(0, total, _BLOCK_FRAMES), stream, strict=False)
    )
    if len(tracks) < 2:
        yield from blocks
        return
    powers: deque[np.ndarray] = deque(maxlen=3 * _HELD_BLOCKS)
    # Minutes of audio are held while the leaks are worked out, since decoding twice can cost more than the VAD.
    while held := list(islice(blocks, _HELD_BLOCKS)):
        powers.extend(frames.var(axis=2) for frames in held)
        leaks = _leaks(np.concatenate(powers, axis=1), tracks, speakers)
        leaks = leaks[:, -sum(frames.shape[1] for frames in held) :]
        while held:
            frames = held.pop(0)
            frames[leaks[:, : frames.shape[1]]] = 0
            leaks = leaks[:, frames.shape[1] :]
            yield frames


def _leaks(powers: np.ndarray, tracks: list[Track], speakers: list[str]) -> np.ndarray:
    try:
        return find_leaks(powers, speakers or [""] * len(tracks))
    except InputError as error:
        if speakers:
            raise InputError(f"{tracks[0].path}: {error}") from None
        return np.zeros(powers.shape, bool)  # one mix on several channels, and the annotation says who speaks
