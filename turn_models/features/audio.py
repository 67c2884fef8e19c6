"""The audio features of every pause: extracted in parallel, cached on disk, and mapped into memory."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from turn_models import cache
from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.dialogue import Pause, Track
from turn_models.progress import progress
from turn_models.runtime.inputs.declared import INPUTS
from turn_models.runtime.inputs.spec import InputSpec

_VERSION = 2  # part of every cache key: raise it when a feature's values change


class FrontEnd(Protocol):
    """Turns an audio input into what the network reads, in the same way offline and in the exported file."""

    @property
    def name(self) -> str:
        """Of the network's input."""

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The first size is None where it is the IPU's length."""

    @property
    def key(self) -> Any:
        """All that its values depend on, for the cache."""

    def span(self, pause: Pause) -> tuple[float, float]:
        """Nothing after the IPU is heard, so crosstalk from a reply cannot give the label away."""

    def extract(self, windows: Iterator[np.ndarray]) -> list[np.ndarray]:
        """The features of one speaker's windows."""

    def graph(self) -> bytes | None:
        """Its piece of the exported file, if it has one."""


@dataclass(frozen=True)
class AsLive:
    """The front end of an input that has none: the network reads the value that the robot computes."""

    name: str
    spec: InputSpec

    @property
    def shape(self) -> tuple[int | None, ...]:
        return INPUTS[self.name].value(self.spec, self.spec.blank).shape

    @property
    def key(self) -> Any:
        return self.name, self.spec.sample_rate

    def span(self, pause: Pause) -> tuple[float, float]:
        return pause.ipu.end_s - self.spec.window_s, pause.ipu.end_s

    def extract(self, windows: Iterator[np.ndarray]) -> list[np.ndarray]:
        return [INPUTS[self.name].value(self.spec, self.spec.blank._replace(window=each)) for each in windows]

    def graph(self) -> bytes | None:
        return None


def track_of(pause: Pause) -> Track | None:
    return pause.dialogue.tracks.get(pause.ipu.speaker)


def read_windows(pauses: Sequence[Pause | None], spec: InputSpec) -> Iterator[np.ndarray]:
    """The samples that a robot would have at each pause, and silence for any other step."""
    heard = [pause if pause and pause.audible and track_of(pause) else None for pause in pauses]
    windows = chain.from_iterable(
        read_spans(track, [(each.ipu.end_s - spec.window_s, each.ipu.end_s) for each in alike], spec.sample_rate)
        for track, alike in groupby(filter(None, heard), track_of)
        if track
    )
    return (next(windows) if pause else spec.blank.window for pause in heard)


class AudioStore:
    """`frames` holds all features end to end. Step `n` has `lengths[n]` of its rows, from `starts[n]`."""

    def __init__(self, pauses: Sequence[Pause | None], front_end: FrontEnd, spec: InputSpec) -> None:
        self.front_end, self._sample_rate, self._folder = front_end, spec.sample_rate, cache.default_folder()
        # One thread takes both speakers of a dialogue, or two would hash the same file at once.
        dialogues: dict[object, dict[str, list[Pause]]] = defaultdict(lambda: defaultdict(list))
        for pause in dict.fromkeys(pauses):
            if pause and pause.audible and track_of(pause):
                dialogues[pause.dialogue][pause.ipu.speaker].append(pause)
        jobs = [job for speakers in dialogues.values() for job in speakers.values()]
        width = front_end.shape[-1]
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        try:
            with tempfile.TemporaryFile(dir=self._folder) as joined:
                silence = _packed(front_end.extract(iter([spec.blank.window])), width)
                done = pool.map(lambda speakers: list(map(self._entry, speakers.values())), dialogues.values())
                entries = chain([silence], chain.from_iterable(progress(done, "Audio features", len(dialogues))))
                counts = []
                for content, count in zip(entries, [1, *map(len, jobs)], strict=True):
                    counts += np.frombuffer(content, np.int32, count).tolist()
                    joined.write(content[4 * count :])
                joined.flush()
                self.frames = np.memmap(joined, np.float16, "c").reshape(-1, width or 1)
        finally:
            pool.shutdown(cancel_futures=True)
        places: dict[Pause | None, int] = {pause: n for n, pause in enumerate(chain(*jobs), 1)}
        numbers = np.array([places.get(pause, 0) for pause in pauses])
        self.starts, self.lengths = np.cumsum([0, *counts])[numbers], np.array(counts)[numbers]
        self._silent_rows = counts[0]
        self._frames = tf.experimental.dlpack.from_dlpack(self.frames.__dlpack__())  # no copy is made

    def windows(self, rows: tf.Tensor) -> dict[str, tf.Tensor]:
        """The features of these steps. Whole IPUs are padded at the end, and come with a mask."""
        starts, lengths, shape = tf.gather(self.starts, rows), tf.gather(self.lengths, rows), self.front_end.shape
        if len(shape) == 1:
            return {self.front_end.name: tf.cast(tf.gather(self._frames, starts), tf.float32)}
        offsets = tf.range(shape[0] or tf.reduce_max(lengths), dtype=tf.int64)
        places = starts[..., None] + tf.minimum(offsets, lengths[..., None] - 1)
        windows = {self.front_end.name: tf.cast(tf.gather(self._frames, places), tf.float32)}
        return windows if shape[0] else windows | {"frame_mask": offsets < lengths[..., None]}

    def statistics(self) -> tuple[list[float], list[float]]:
        """Each feature's mean and variance, over an even sample of the frames."""
        frames = self.frames[self._silent_rows :]
        sample = np.asarray(frames[:: 1 + len(frames) // 50_000], np.float64)
        return sample.mean(0).tolist(), (sample.var(0) + 1e-4).tolist()

    def _entry(self, pauses: list[Pause]) -> bytes:
        track, spans = pauses[0].dialogue.tracks[pauses[0].ipu.speaker], list(map(self.front_end.span, pauses))

        def extract() -> bytes:
            features = self.front_end.extract(read_spans(track, spans, self._sample_rate))
            return _packed(features, self.front_end.shape[-1])

        source = [cache.content_hash(track.path), track.channel, track.offset_s, spans]
        return cache.entry(self._folder, [_VERSION, self.front_end.key, source], extract)


def _packed(features: list[np.ndarray], width: int | None) -> bytes:
    """Each one's number of rows, and then all rows."""
    rows = [each.reshape(-1, width or 1) for each in features]
    return np.array(list(map(len, rows)), np.int32).tobytes() + np.concatenate(rows).astype(np.float16).tobytes()
