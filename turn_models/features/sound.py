"""The front end of a speech encoder's input. Training runs the very graph that the exported file will carry."""

import hashlib
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.runtime.graphs import STEP, Graphs
from turn_models.runtime.model_file import encode


class SpeechEncoder:
    """`content` is a TFLite graph from `samples` to a vector: a score of an end, and then features to learn from."""

    def __init__(self, name: str, content: bytes, window_s: float) -> None:
        self.name, self._content, self._window_s = name, content, window_s
        self._of_thread = threading.local()

    @property
    def shape(self) -> tuple[int | None, ...]:
        return (int(self._graphs().outputs[STEP][self.name]["shape"][1]),)

    @cached_property
    def key(self) -> Any:
        return hashlib.sha256(self._content).hexdigest()

    @property
    def has_score(self) -> bool:
        """An encoder with no pretrained head scores every sound as 0."""
        return bool(self.extract(iter([np.sin(np.arange(4000, dtype=np.float32))]))[0][0])

    def span(self, pause: Pause) -> tuple[float, float]:
        return pause.ipu.end_s - self._window_s, pause.ipu.end_s

    def extract(self, windows: Iterator[np.ndarray]) -> list[np.ndarray]:
        return [encode(self._graphs(), STEP, window) for window in windows]

    def graph(self) -> bytes:
        return self._content

    def _graphs(self) -> Graphs:
        if not hasattr(self._of_thread, "graphs"):
            self._of_thread.graphs = Graphs(self._content)
        return self._of_thread.graphs
