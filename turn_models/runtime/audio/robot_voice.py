"""Tells when the microphone may be hearing the robot, from its announcements alone."""

import math
from collections import deque

from turn_models.runtime.audio.vad import FRAME_S

_BRIEF_S = 0.8  # up to this long, the robot gave a backchannel and did not take the turn
_DELAY_S = 0.2  # the sound card and the VAD both run behind an announcement
_RING_S = 1.0  # the longest that a room rings on
_RISE = 4.0  # a room only dies away, so a frame with this many times the power of those before it is a new voice
_ECHO_SHARE = 0.4  # of the robot's speaking time in which the microphone hears speech; backchannels fill less
_MEMORY_FRAMES = round(20 / FRAME_S)


class RobotVoice:
    def __init__(self) -> None:
        self.speaking = False
        self.start_s = self.end_s = -math.inf
        self._ringing = False
        self._frames, self._share = 0, 0.0
        self._powers = deque([0.0] * 5, 5)

    @property
    def echoes(self) -> bool:
        """Whether the microphone usually hears the robot."""
        return self._share > _ECHO_SHARE

    def start(self, time_s: float) -> None:
        if not self.speaking and time_s > self.end_s + _DELAY_S:
            self.start_s = time_s
        self.speaking = self._ringing = True

    def stop(self, time_s: float) -> None:
        self.speaking, self.end_s = False, time_s

    def has_turn(self, time_s: float) -> bool:
        return self.covers(time_s) and (time_s if self.speaking else self.end_s) - self.start_s > _BRIEF_S

    def covers(self, time_s: float) -> bool:
        """Whether speech that is heard now could be the robot's."""
        return self.speaking or time_s < self.end_s + (_RING_S if self._ringing and self.echoes else _DELAY_S)

    def hear(self, speech: bool, power: float, time_s: float, user_speaks: bool) -> None:
        """Takes each frame that `covers`. `user_speaks` if its speech is known to have begun as the user's."""
        if self.speaking and not user_speaks:
            self._frames = min(self._frames + 1, _MEMORY_FRAMES)
            self._share += (speech - self._share) / self._frames
        self._powers.append(power)
        # A syllable can take two frames to rise.
        if not self.speaking and time_s >= self.end_s + _DELAY_S and power > _RISE * max(list(self._powers)[:-2]):
            self._ringing = False
