"""Voice activity and pauses, frame by frame. Labelling and the robot share this, so they find the same IPUs."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from turn_models.runtime.graphs import STEP, Graphs
from turn_models.runtime.policy import PAUSE_S

SILERO = Path(__file__).parent.parent / "models" / "silero_vad.tflite"
VAD_RATE = 16_000
FRAME = 512
CONTEXT, STATE = 64, 256  # Silero also takes the samples just before a frame, and its own last state
FRAME_S = FRAME / VAD_RATE

SPEECH = 0.5  # the probability at which speech starts
SILENCE = 0.35  # and that under which it stops
START_LAG_S = 0.064  # from a word's start to the end of the first frame that Silero calls speech
END_LAG_S = 0.096  # from a word's end to the end of the first frame that it calls silence

_GATE = 2.0  # a frame with less than this many times the floor's power is at the floor
_SILENT_POWER = 1e-10  # that of rounding to 16 bits
_SLOW_RISE = 1.02  # of the floor per frame, or 2.7 dB a second
_FAST_RISE = 1.3  # once Silero has heard no speech in it for `_NOISE_FRAMES`
_NOISE_FRAMES = 8
_SETTLE_FRAMES = 2  # Silero hears this much of a silence, so that its state has left the speech
# Music or noise leaves Silero half deaf, so every 2 s its state goes back to what it was just after the last speech.
_DEAF_FRAMES = 62


@cache
def _silero() -> Graphs:
    return Graphs(SILERO.read_bytes())


class Vad:
    """Silero behind an energy gate: between words, frames at the noise floor cost next to nothing."""

    def __init__(self) -> None:
        self._model = _silero()
        self.reset()

    def reset(self) -> None:
        self._samples, self._state = np.zeros(CONTEXT + FRAME, np.float32), np.zeros(STATE, np.float32)
        self._settled_state = self._state
        self._floor = self._treble_floor = self.power = _SILENT_POWER  # `power` is that of the last frame
        self._quiet_frames = 0

    def __call__(self, frame: np.ndarray) -> float:
        """The probability of speech in the next float32[FRAME] at `VAD_RATE`."""
        samples = self._samples
        samples[:CONTEXT] = samples[-CONTEXT:]
        samples[CONTEXT:] = frame
        self.power = power = float(frame.dot(frame)) / FRAME + _SILENT_POWER
        # A hum or rumble can hide a quiet voice in the whole power, but not in that of the treble.
        steps = frame[1:] - frame[:-1]
        treble = float(steps.dot(steps)) / FRAME + _SILENT_POWER
        at_floor = power < _GATE * self._floor and treble < _GATE * self._treble_floor
        if at_floor and self._quiet_frames >= _SETTLE_FRAMES:
            probability, rise = 0.0, _SLOW_RISE
        else:
            outputs = self._model.run(STEP, {"samples": samples, "state": self._state})
            probability, self._state = outputs["speech"].item(), outputs["next_state"]
            if probability >= SILENCE:
                self._quiet_frames = 0
                return probability
            rise = _FAST_RISE if self._quiet_frames >= _NOISE_FRAMES else _SLOW_RISE
        self._quiet_frames += 1
        if self._quiet_frames == _SETTLE_FRAMES:
            self._settled_state = self._state
        elif self._quiet_frames % _DEAF_FRAMES == 0:
            self._state = self._settled_state
        self._floor = min(power, self._floor * rise)
        self._treble_floor = min(treble, self._treble_floor * rise)
        return probability


class Boundary(NamedTuple):
    """What a frame changed. `time_s` is when it really happened, which is before the frame's end.

    start:   an IPU began at `time_s`.
    silence: the speech stopped at `time_s`. One of the next two follows.
    resume:  it went on at `time_s`, too soon for a pause, so the IPU continues.
    pause:   the silence has lasted 200 ms, so the IPU ended at `time_s`, the same time that `silence` gave.
    """

    kind: Literal["start", "silence", "resume", "pause"]
    time_s: float


class PauseSegmenter:
    """Turns speech probabilities into IPUs. One frame of speech is enough, so that a one-word answer counts."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.in_ipu = False  # from `start` to `pause`
        self.speaking = False  # from `start` or `resume` to `silence`
        self.start_s = 0.0  # of the current or latest IPU
        self.end_s = 0.0  # of the latest speech that has stopped

    def push(self, speech: float, time_s: float) -> Boundary | None:
        """Takes the probability, or truth, of speech in the frame that ends at `time_s`."""
        if self.speaking:
            if speech >= SILENCE:
                return None
            self.speaking = False
            self.end_s = max(time_s - END_LAG_S, self.start_s + FRAME_S)
            return Boundary("silence", self.end_s)
        if speech >= SPEECH:
            self.speaking = True
            onset_s = max(time_s - START_LAG_S, self.end_s)
            if self.in_ipu:
                return Boundary("resume", onset_s)
            self.in_ipu, self.start_s = True, onset_s
            return Boundary("start", onset_s)
        if self.in_ipu and time_s - self.end_s >= PAUSE_S:
            self.in_ipu = False
            return Boundary("pause", self.end_s)
        return None

    def finish(self, time_s: float) -> Boundary | None:
        """The audio stops at `time_s`. Gives the `pause` of an IPU that is still open."""
        if not self.in_ipu:
            return None
        if self.speaking:
            self.end_s = time_s
        self.in_ipu = self.speaking = False
        return Boundary("pause", self.end_s)
