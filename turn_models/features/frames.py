"""The audio frames that end at each pause."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np
import tensorflow as tf

from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.dialogue import LabelledDialogue, Pause, Track
from turn_models.features import cache
from turn_models.features.front_end import BANDS, FRAMES_PER_S, POWER_FLOOR, log_mel, samples_for
from turn_models.progress import progress

_VERSION = 1  # part of every cache key: raise it when a feature's values change
_WIDTHS = {"log_mel": BANDS, "log_mel_prosody": BANDS + 2, "aldeneh": 42}
_LONGEST_FRAMES = 10 * FRAMES_PER_S  # of a whole IPU
_STACK = 64


@dataclass(frozen=True)
class FrameSpec:
    kind: str
    sample_rate: int
    frames: int  # 0 for the whole IPU

    @property
    def width(self) -> int:
        return _WIDTHS[self.kind]

    def length(self, pause: Pause) -> int:
        whole = round((pause.ipu.end_s - pause.ipu.start_s) * FRAMES_PER_S)
        return self.frames or min(max(whole, 1), _LONGEST_FRAMES)

    def span(self, pause: Pause) -> tuple[float, float]:
        """Nothing after the IPU is heard, so crosstalk from a reply cannot give the label away."""
        return pause.ipu.end_s - samples_for(self.length(pause), self.sample_rate) / self.sample_rate, pause.ipu.end_s


def track_of(pause: Pause) -> Track | None:
    return pause.dialogue.tracks.get(pause.ipu.speaker)


def read_windows(pauses: Sequence[Pause | None], spec: FrameSpec) -> Iterator[np.ndarray]:
    """The samples that an exported model is given at each pause, and silence for a step that is not one."""
    silence = np.zeros(samples_for(spec.frames, spec.sample_rate), np.float32)
    real = groupby((pause for pause in pauses if pause and pause.audible), track_of)
    windows = chain.from_iterable(
        read_spans(track, list(map(spec.span, alike)), spec.sample_rate) for track, alike in real if track
    )
    return (next(windows) if pause and pause.audible else silence for pause in pauses)


class FrameStore:
    """Extracts the frames of every pause that has audio, in parallel, and reads them back a batch at a time."""

    def __init__(self, dialogues: Sequence[LabelledDialogue], spec: FrameSpec, folder: Path) -> None:
        self.spec = spec
        self._places: dict[Pause, tuple[Path, int, int]] = {}
        jobs: dict[tuple[LabelledDialogue, str], list[Pause]] = defaultdict(list)
        for pause in (
            pause for dialogue in dialogues for pause in dialogue.pauses if pause.audible and track_of(pause)
        ):
            jobs[pause.dialogue, pause.ipu.speaker].append(pause)
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        try:
            paths = pool.map(lambda pauses: self._entry(pauses, folder), jobs.values())
            for pauses, path in zip(jobs.values(), progress(paths, "Audio features", len(jobs)), strict=True):
                first = 0
                for pause in pauses:
                    self._places[pause] = path, first, spec.length(pause)
                    first += spec.length(pause)
        finally:
            pool.shutdown(cancel_futures=True)

    def read(self, pauses: Sequence[Pause | None]) -> tuple[np.ndarray, np.ndarray]:
        """[pauses, frames, width], padded at the end, and each length. No audio gives the frames of silence."""
        places = [self._places.get(pause) if pause else None for pause in pauses]
        lengths = np.array([place[2] if place else max(self.spec.frames, 1) for place in places])
        frames = np.full((len(pauses), lengths.max(), self.spec.width), np.log(POWER_FLOOR), np.float32)
        size = 2 * self.spec.width
        for row, place in enumerate(places):
            if place:
                path, first, length = place
                with path.open("rb", buffering=0) as file:
                    file.seek(first * size)
                    frames[row, :length] = np.frombuffer(file.read(length * size), np.float16).reshape(length, -1)
        return frames, lengths

    def statistics(self, dialogues: Sequence[LabelledDialogue]) -> tuple[list[float], list[float]]:
        """Each feature's mean and variance, over an even sample of these dialogues' pauses."""
        pauses = [pause for dialogue in dialogues for pause in dialogue.pauses if pause in self._places]
        frames = np.concatenate([self.read([pause])[0][0] for pause in pauses[:: 1 + len(pauses) // 1000]])
        return frames.mean(0, np.float64).tolist(), (frames.var(0, np.float64) + 1e-4).tolist()

    def _entry(self, pauses: list[Pause], folder: Path) -> Path:
        track = pauses[0].dialogue.tracks[pauses[0].ipu.speaker]
        spans = [self.spec.span(pause) for pause in pauses]
        source = [cache.content_hash(track.path), track.channel, track.offset_s, spans]
        return cache.entry(folder, [_VERSION, astuple(self.spec), source], lambda: self._extract(track, spans))

    def _extract(self, track: Track, spans: list[tuple[float, float]]) -> bytes:
        rate = self.spec.sample_rate
        frames = np.concatenate(list(_features(read_spans(track, spans, rate), self.spec.kind, rate)))
        if self.spec.kind == "aldeneh":  # the paper normalizes each speaker over the whole call
            frames = (frames - frames.mean(0)) / (frames.std(0) + 1e-12)
        return frames.astype(np.float16).tobytes()


def _features(windows: Iterator[np.ndarray], kind: str, sample_rate: int) -> Iterator[np.ndarray]:
    for _, alike in groupby(windows, len):
        while stack := list(islice(alike, _STACK)):
            if kind == "log_mel":
                yield from log_mel(tf.constant(np.stack(stack)), sample_rate).numpy()
                continue
            from turn_models.features.prosody import aldeneh_features, pitch_and_power

            for samples in stack:
                if kind == "aldeneh":
                    yield aldeneh_features(samples, sample_rate)
                else:
                    bands = log_mel(tf.constant(samples[None]), sample_rate).numpy()[0]
                    yield np.hstack([bands, pitch_and_power(samples, sample_rate)])
