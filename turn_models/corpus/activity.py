"""Finding each speaker's speech in recordings, and the pauses inside annotated utterances."""

from bisect import bisect_left, bisect_right
from dataclasses import replace

import numpy as np

from turn_models.corpus.audio import audio_info, stream_together
from turn_models.corpus.crosstalk import find_leaks
from turn_models.corpus.dialogue import Dialogue, Segment, Track
from turn_models.corpus.labels import find_ipus, marks_words
from turn_models.corpus.word_sharing import share_words
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.vad import FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad

_BLOCK_FRAMES = 256
_POWER_RATE = 8000
_SHORTEST_S = 0.1  # anything shorter is a click or a breath, which must not take the turn in a label

Span = tuple[float, float]


def find_speech(tracks: dict[str, Track]) -> tuple[Segment, ...]:
    """A segment without text for each IPU, in order of start. Each speaker needs a channel of their own."""
    if len(set(tracks.values())) < len(tracks):
        raise InputError(
            f"{next(iter(tracks.values())).path}: several speakers share one channel, so they cannot be told apart. "
            "Record a channel per speaker, or add an annotation with speaker labels."
        )
    found = _speech(list(tracks.values()), list(tracks))
    segments = (Segment(speaker, *span) for speaker, spans in zip(tracks, found, strict=True) for span in spans)
    return tuple(sorted(segments, key=lambda segment: segment.start_s))


def split_utterances(dialogue: Dialogue) -> Dialogue:
    """Cuts utterance-level rows at the pauses that the VAD hears in them, and trims the silence at their edges."""
    if not dialogue.tracks or marks_words(dialogue.segments):
        return dialogue
    tracks = list(dict.fromkeys(dialogue.tracks.values()))
    speech = dict(zip(tracks, _speech(tracks, []), strict=True))
    own_ends_s = {end_s for spans in speech.values() for _, end_s in spans}
    if sum(round(segment.end_s, 3) in own_ends_s for segment in dialogue.segments) > len(dialogue.segments) / 2:
        return dialogue  # drafted by this VAD, so where a row differs from it, somebody has corrected it
    segments = []
    for row, segment in enumerate(dialogue.segments):
        track = dialogue.tracks.get(segment.speaker)
        stretches = _within(speech[track], segment) if track else []
        if len(stretches) > 1 and not segment.utterance:
            segment = replace(segment, utterance=f"row {row + 1}")
        segments += share_words(segment, stretches) if stretches else [segment]
    return replace(dialogue, segments=tuple(sorted(segments, key=lambda segment: segment.start_s)))


def _within(spans: list[Span], segment: Segment) -> list[Span]:
    first = bisect_right(spans, segment.start_s + _SHORTEST_S, key=lambda span: span[1])
    stop = bisect_left(spans, segment.end_s - _SHORTEST_S, key=lambda span: span[0])
    return [(max(start_s, segment.start_s), min(end_s, segment.end_s)) for start_s, end_s in spans[first:stop]]


def _speech(tracks: list[Track], speakers: list[str]) -> list[list[Span]]:
    """The IPUs on each track. With `speakers` to name them, tracks that cannot be told apart are refused."""
    leaks = _leaks(tracks, speakers)
    listeners = [(Vad(), PauseSegmenter(), list[Segment]()) for _ in tracks]
    duration_s = max(track.offset_s + audio_info(track.path).duration_s for track in tracks)
    count = 0
    with progress(None, "Finding speech", round(duration_s), unit="s") as bar:
        for block in stream_together(tracks, VAD_RATE, _BLOCK_FRAMES * FRAME):
            frames = block.reshape(len(tracks), _BLOCK_FRAMES, FRAME)
            if leaks is not None:
                frames[leaks[:, count : count + _BLOCK_FRAMES]] = 0
            for channel, (vad, segmenter, found) in zip(frames, listeners, strict=True):
                for index, frame in enumerate(channel, count + 1):
                    boundary = segmenter.push(vad(frame), index * FRAME_S)
                    if boundary and boundary.kind == "pause":
                        found.append(Segment("", segmenter.start_s, segmenter.end_s))
            count += _BLOCK_FRAMES
            bar.update(min(round(count * FRAME_S), round(duration_s)) - bar.n)
    for _, segmenter, found in listeners:
        if segmenter.finish(count * FRAME_S):
            found.append(Segment("", segmenter.start_s, segmenter.end_s))
    return [_spans(found, duration_s) for *_, found in listeners]


def _spans(found: list[Segment], duration_s: float) -> list[Span]:
    # A live segmenter calls a pause before it can hear that speech has just resumed. Here those two are joined.
    spans = ((round(ipu.start_s, 3), round(min(ipu.end_s, duration_s), 3)) for ipu in find_ipus(found))
    return [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= _SHORTEST_S]


def _leaks(tracks: list[Track], speakers: list[str]) -> np.ndarray | None:
    if len(tracks) < 2:
        return None
    blocks = stream_together(tracks, _POWER_RATE, round(_BLOCK_FRAMES * FRAME_S * _POWER_RATE))
    powers = [block.reshape(len(tracks), _BLOCK_FRAMES, -1).var(axis=2) for block in blocks]
    if not powers:
        return None
    try:
        return find_leaks(np.concatenate(powers, axis=1), speakers or [""] * len(tracks))
    except InputError as error:
        if not speakers:
            return None  # one mix on several channels, and the annotation says who speaks
        raise InputError(f"{tracks[0].path}: {error}") from None
