"""The front end of the `samples` input: a frame of features for every 10 ms."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
import tensorflow as tf

from turn_models.corpus.dialogue import Pause
from turn_models.features.front_end import BANDS, FRAMES_PER_S, log_mel, samples_for
from turn_models.tflite.converter import to_tflite

_WIDTHS = {"log_mel": BANDS, "log_mel_prosody": BANDS + 2, "aldeneh": 42}
_LONGEST_FRAMES = 10 * FRAMES_PER_S  # of a whole IPU
_STACK = 64


@dataclass(frozen=True)
class FrameSpec:
    kind: str
    sample_rate: int
    frames: int  # 0 for the whole IPU

    name = "frames"

    @property
    def shape(self) -> tuple[int | None, ...]:
        return self.frames or None, _WIDTHS[self.kind]

    @property
    def key(self) -> Any:
        return astuple(self)

    @property
    def window_samples(self) -> int:
        return samples_for(self.frames or 1, self.sample_rate)

    def span(self, pause: Pause) -> tuple[float, float]:
        whole = min(max(round((pause.ipu.end_s - pause.ipu.start_s) * FRAMES_PER_S), 1), _LONGEST_FRAMES)
        return pause.ipu.end_s - samples_for(self.frames or whole, self.sample_rate) / self.sample_rate, pause.ipu.end_s

    def extract(self, windows: Iterator[np.ndarray]) -> list[np.ndarray]:
        features = list(self._features(windows))
        if self.kind == "aldeneh":  # the paper normalizes each speaker over the whole call
            frames = np.concatenate(features)
            mean, spread = frames.mean(0), frames.std(0) + 1e-12
            return [(each - mean) / spread for each in features]
        return features

    def graph(self) -> bytes:
        signature = {"samples": tf.TensorSpec((1, self.window_samples))}
        return to_tflite(lambda samples: {self.name: log_mel(samples, self.sample_rate)}, signature)

    def _features(self, windows: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for _, alike in groupby(windows, len):
            while stack := list(islice(alike, _STACK)):
                if self.kind == "log_mel":
                    yield from log_mel(tf.constant(np.stack(stack)), self.sample_rate).numpy()
                    continue
                from turn_models.features.prosody import aldeneh_features, pitch_and_power

                for samples in stack:
                    if self.kind == "aldeneh":
                        yield aldeneh_features(samples, self.sample_rate)
                    else:
                        bands = log_mel(tf.constant(samples[None]), self.sample_rate).numpy()[0]
                        yield np.hstack([bands, pitch_and_power(samples, self.sample_rate)])
