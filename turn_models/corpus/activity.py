"""Finding each speaker's speech in recordings, and the pauses inside annotated utterances."""

import numpy as np

from turn_models.corpus.audio import stream
from turn_models.corpus.dialogue import Dialogue, Segment, Track
from turn_models.runtime.vad import FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad


def find_speech(tracks: dict[str, Track]) -> tuple[Segment, ...]:
    """A segment without text for each IPU, in order of start. Each speaker needs a channel of their own."""
    segments = []
    for speaker, track in tracks.items():
        vad, segmenter, rest, count = Vad(), PauseSegmenter(), np.zeros(0, np.float32), 0
        for block in stream(track, VAD_RATE):
            samples = np.concatenate([rest, block])
            rest = samples[len(samples) // FRAME * FRAME :]
            for frame in samples[: len(samples) - len(rest)].reshape(-1, FRAME):
                count += 1
                boundary = segmenter.push(vad(frame), count * FRAME_S)
                if boundary and boundary.kind == "pause":
                    segments.append(Segment(speaker, segmenter.start_s, segmenter.end_s))
        if segmenter.finish(count * FRAME_S):
            segments.append(Segment(speaker, segmenter.start_s, segmenter.end_s))
    return tuple(sorted(segments, key=lambda segment: segment.start_s))


def split_utterances(dialogue: Dialogue) -> Dialogue:
    return dialogue
