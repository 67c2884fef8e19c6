"""A detector in a voice agent's event loop, where audio may stop and words come late. The plug-ins share it."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from turn_models.runtime.audio.samples import as_samples
from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.model_file import StepModel

Model = str | Path | StepModel | None

_TICK_S = 0.025
_STALL_S = 0.5  # a shorter break in the audio is the network's, and the audio will still come
_LONGEST_STEP_S = 60.0  # of silence at once, should the machine have slept
_FINAL_WAIT_S = 2.0  # after a turn end, for a final transcript that is known to be missing
_EARLY_FINAL_S = 0.1  # a quick recognizer may finish this long before the VAD's end of speech


class LiveCall:
    """Takes what a framework knows of one call. `events` then gives what the detector made of it."""

    def __init__(self, model: Model, *, language: str | None = None, **options: Any) -> None:
        # Made now, so that a bad file or option fails before the call, and no tokenizer loads inside it.
        unrecorded = {name: value for name, value in options.items() if name != "record"}  # until the rate is known
        self.detector = TurnDetector(model, language=language, **unrecorded)
        self.in_turn = self.in_overlap = False
        self.recognizer_lag_s = 1.0  # the longest that a final transcript takes after the speech
        self._options, self._has_rate = options, False
        self._events: deque[TurnEvent] = deque()
        self._heard_at = 0.0  # when audio or silence was last pushed
        self._frame_s = 0.0  # the length of the latest audio
        self._waited_s = 0.0  # for audio, while the event loop was free to take it
        self._is_silenced = False  # whether silence is standing in for audio that does not come
        self._robot_speaks, self._early_words = False, ""
        self._final_s, self._has_final, self._has_interim = -math.inf, False, False

    @property
    def turn_has_words(self) -> bool:
        return self._has_final or self._has_interim

    def set_sample_rate(self, sample_rate: int) -> None:
        if self._has_rate and sample_rate == self.detector.sample_rate:
            return
        self.detector.close()
        self.detector, self._has_rate = TurnDetector(self.detector.model, sample_rate, **self._options), True
        self.in_turn = self.in_overlap = False
        self._final_s = -math.inf
        if self._robot_speaks:
            self.detector.robot_started()

    def push_audio(self, pcm: bytes, sample_rate: int, channels: int = 1) -> None:
        samples = as_samples(pcm).reshape(-1, channels).mean(axis=1, dtype=np.float32)
        self._frame_s = len(samples) / sample_rate
        self._catch_up()
        self.set_sample_rate(sample_rate)
        self._events += self.detector.push_audio(samples)
        self._heard_at, self._waited_s, self._is_silenced = time.monotonic(), 0.0, False

    def push_text(self, text: str, final: bool) -> None:
        self._catch_up()
        self.detector.push_text(text, final)
        self._has_interim = bool(text.strip()) and not final
        if final and text.strip():
            self._final_s, self._has_final = self.detector.time_s, True

    def robot_says(self, text: str) -> None:
        """Words may be known before the voice starts."""
        if self._robot_speaks:
            self._catch_up()
            self.detector.robot_started(text)
        else:
            self._early_words = f"{self._early_words} {text}".strip()

    def robot_started(self) -> None:
        self._catch_up()
        self.detector.robot_started(self._early_words)
        self._robot_speaks, self._early_words = True, ""

    def robot_stopped(self) -> None:
        self._catch_up()
        self.detector.robot_stopped()
        self._robot_speaks, self._early_words = False, ""

    def forget_early_words(self) -> None:
        """The answer was cancelled before it was spoken."""
        self._early_words = ""

    def events(self) -> Iterator[TurnEvent]:
        """Those not yet given. `in_turn` and `in_overlap` follow them."""
        while self._events:
            event = self._events.popleft()
            if event.event in ("speech_start", "turn_end", "turn_dropped"):
                self.in_turn = event.event == "speech_start"
            elif event.event in ("overlap", "backchannel", "barge_in"):
                self.in_overlap = event.event == "overlap"
            if event.event == "speech_start":
                self._has_final = self.has_final_since(event.boundary_s)
            yield event

    def has_final_since(self, time_s: float) -> bool:
        return self._final_s > time_s

    def words_due_s(self, end: TurnEvent) -> float:
        """How much longer to wait for the last words of the turn that this event closed."""
        if self._has_interim or (end.event == "turn_end" and not self._has_final):
            return max(end.time_s + _FINAL_WAIT_S - self.detector.time_s, 0.0)
        if end.event == "turn_end" and not self.has_final_since(end.boundary_s - _EARLY_FINAL_S):
            return max(end.boundary_s + self.recognizer_lag_s - self.detector.time_s, 0.0)
        return 0.0

    async def silences(self, is_muted: Callable[[], bool]) -> AsyncIterator[None]:
        """Keeps the detector's clock running while no audio comes, and yields each time that it has moved it."""
        self._heard_at = time.monotonic()
        while True:
            await asyncio.sleep(_TICK_S)
            self._waited_s += _TICK_S
            if self._waited_s >= (2 * _TICK_S if is_muted() else _STALL_S):
                self._is_silenced = True
                self._catch_up()
                yield

    def _catch_up(self) -> None:
        """It leaves room for one frame, since the next may be on its way."""
        if self._is_silenced and (gap_s := time.monotonic() - self._frame_s - self._heard_at) > 0:
            self._events += self.detector.push_silence(min(gap_s, _LONGEST_STEP_S))
            self._heard_at += gap_s
