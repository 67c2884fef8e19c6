"""Finds the user's IPUs in the microphone's samples, apart from the robot's echo and from voices in the background."""

import math

import numpy as np

from turn_models.runtime.audio.foreground import Foreground
from turn_models.runtime.audio.robot_voice import RobotVoice
from turn_models.runtime.audio.samples import RecentAudio
from turn_models.runtime.audio.vad import (
    END_LAG_S,
    FRAME,
    FRAME_S,
    SILENCE,
    SPEECH,
    START_LAG_S,
    Boundary,
    PauseSegmenter,
    Vad,
)
from turn_models.runtime.policy import PAUSE_S

_LOOK_BACK_S = 1.2  # the end of speech can be found this late
_SURE, _SURE_FRAMES = 0.8, 3  # Silero is seldom this sure, for this long, of a cough, a click or a note
_PARTIALS, _STEADY = slice(8, 110), 0.95  # bins from 250 to 3400 Hz, and the cosine between two spectra


class Hearing:
    """With `vad_lag_s` the caller's VAD is used, whose word is taken for what is speech and who is in front."""

    def __init__(self, sample_rate: int, window_s: float, vad_lag_s: tuple[float, float] | None, echo: bool) -> None:
        self._vad, self._lag_s = None if vad_lag_s else Vad(), vad_lag_s or (0.0, 0.0)
        self.audio = RecentAudio(sample_rate, window_s + self._lag_s[1] + _LOOK_BACK_S)
        self.segmenter, self.robot, self._foreground = PauseSegmenter(), RobotVoice(echo), Foreground()
        self.background_s = -math.inf  # when other speech was last heard
        self._told, self._sure_frames, self._in_front = 0.0, 0, False

    @property
    def is_speech(self) -> bool:
        """Whether the current or latest IPU is clearly speech, and not all of it far under the user's level."""
        return not self._vad or (self._sure_frames >= _SURE_FRAMES and self._in_front)

    @property
    def pause_due_s(self) -> float:
        """The caller's VAD has no frames, so its pauses fall between them."""
        silent = not self._vad and self.segmenter.in_ipu and not self.segmenter.speaking
        return self.segmenter.end_s + PAUSE_S if silent else math.inf

    def take_frame(self, time_s: float) -> Boundary | None:
        segmenter, covered = self.segmenter, self.robot.covers(time_s)
        if self._vad:
            speech, power = self._vad(self.audio.frame()), self._vad.power
        else:
            speech, power = self._told, float((self.audio.frame() ** 2).sum()) / FRAME if covered else 0.0
        if covered:
            since_s = segmenter.start_s if segmenter.speaking else None
            self.robot.hear(speech >= SILENCE, power, time_s, since_s, self._foreground.power)
        elif self._vad:
            self.robot.hear_room(power)
        if not self._vad:
            return self.take_told(speech, time_s)
        if covered and self.robot.hides(time_s):
            speech = 0.0
        self._foreground.hear(speech >= SILENCE, power)
        if self._foreground.hides and speech >= SILENCE:
            self.background_s = time_s
            late_s = max(self._foreground.late_s - END_LAG_S, 0) if segmenter.speaking else 0
            return segmenter.push(0.0, time_s - late_s)
        boundary = segmenter.push(speech, time_s)
        if boundary and boundary.kind == "start":
            self._sure_frames, self._in_front = 0, False
        self._in_front |= speech >= SILENCE and self._foreground.stands_out
        if speech >= _SURE and not self.is_speech and not self._is_steady(time_s):
            self._sure_frames += 1
        return boundary

    def take_told(self, speech: float, time_s: float) -> Boundary | None:
        """What the caller's VAD says. The segmenter takes Silero's lags off the time that it is given."""
        self._told = speech
        if self.robot.hides(time_s):
            speech = 0.0
        if not self.segmenter.speaking and speech >= SPEECH:
            return self.segmenter.push(speech, time_s - self._lag_s[0] + START_LAG_S)
        if self.segmenter.speaking and speech < SILENCE:
            return self.segmenter.push(speech, time_s - self._lag_s[1] + END_LAG_S)
        return None

    def _is_steady(self, time_s: float) -> bool:
        """Whether the last two frames have the same partials, as a note or a hum has and a voice has not."""
        size = round(FRAME_S * self.audio.sample_rate)
        frames = self.audio.window(time_s, 2 * size, self.audio.sample_rate).reshape(2, size)
        before, last = np.abs(np.fft.rfft(frames * np.hanning(size))[:, _PARTIALS])
        return bool(before @ last > _STEADY * np.linalg.norm(before) * np.linalg.norm(last))
