"""Tells when the robot is speaking, and when the microphone hears only that. It needs no copy of the robot's sound."""

import math
from collections import deque

from turn_models.runtime.audio.vad import FRAME_S

_BRIEF_S = 0.8  # up to this long, the robot gave a backchannel and did not take the turn
_DELAY_S = 0.2  # the sound card and the VAD both run behind an announcement
_MOST_CHARACTERS = 2000

# When no stop is announced.
_BYTE_S = 0.07  # the time to say a byte of UTF-8 text, which is much the same in every script
_SLACK_S, _UNTOLD_S = 6.0, 30.0  # beyond twice the time of its text, and with no text
_UNHEARD_S = 3.0  # a robot that echoes has stopped once it is not heard for this long

_ECHO_SHARE = 0.4  # of the robot's speaking time in which the microphone hears speech; backchannels fill less
_PROMPT_FRAMES = round(0.35 / FRAME_S)  # a sound this soon after the robot first speaks is its echo
_MISSING_S = 1.0  # but perhaps not, if it is then missing for this long while the robot goes on
_MEMORY_FRAMES = round(20 / FRAME_S)
_KNOWN_FRAMES = round(2.5 / FRAME_S)  # of echo, before its loudest level is known
_LOUDER, _LOUD_FOR_S = 6.0, 0.3  # a voice with this many times that power is the user's, for this long
_OVER_ROOM, _FAINTEST = 30.0, 1e-6  # of power, for a sound
_ROOM_FOLLOWING = 0.2
_ALIKE, _ALIKE_FRAMES = 3.0, 9  # first speech that keeps within this factor of the user's power is theirs
_PEAK_FADING = 0.998
_RING_S, _RING_DB_PER_S = 1.0, 40.0  # the longest that a room rings on, and the slowest that it dies away
_RISE = 4.0  # a room only dies away, so a frame with this many times the power of those before it is a new voice


class RobotVoice:
    def __init__(self, may_echo: bool) -> None:
        self._may_echo = may_echo
        self.speaking = False
        self.start_s = self.end_s = -math.inf
        self.text = ""  # of its current or latest speech
        self.said_by_s = -math.inf  # when that text should have been said
        self.is_first = True  # it has spoken at most once, so little is known of its echo
        self._room_power: float | None = None  # just before the robot speaks
        self._overdue_s = math.inf
        self._ringing = self._suspected = self._prompt = False
        self._frames, self._share, self._peak = 0, 0.0, 0.0
        self._first_frames, self._first_power = 0, 0.0
        self._heard_s = self._outshouted_s = -math.inf
        self._powers = deque([0.0] * 8, 8)

    @property
    def echoes(self) -> bool:
        """Whether the microphone usually hears the robot."""
        return self._share > _ECHO_SHARE or (self._prompt and self._frames < _KNOWN_FRAMES)

    def start(self, text: str, time_s: float) -> None:
        if not self.speaking and time_s > self.end_s + _DELAY_S:
            self.is_first = self.start_s == -math.inf
            self.start_s, self.text, self.said_by_s = time_s, "", time_s
        self.speaking = self._ringing = True
        self._suspected, self._heard_s = self.echoes, time_s
        self.text = f"{self.text} {text[-_MOST_CHARACTERS:]}".strip()[-_MOST_CHARACTERS:]
        self.said_by_s = max(self.said_by_s, time_s) + speaking_s(text)
        self._overdue_s = time_s + (2 * (self.said_by_s - time_s) + _SLACK_S if text else _UNTOLD_S)

    def stop(self, time_s: float) -> None:
        self.speaking, self.end_s = False, time_s

    def must_have_stopped(self, time_s: float) -> bool:
        return time_s > (self._heard_s + _UNHEARD_S if self.echoes else self._overdue_s)

    def echo_is_missing(self, time_s: float) -> bool:
        return self.speaking and self._heard_s + _MISSING_S < time_s < self.said_by_s

    def forget_echo(self) -> None:
        self._prompt, self._suspected, self._share = False, False, 0.0

    def has_turn(self, time_s: float) -> bool:
        return self.speaking and time_s - self.start_s > _BRIEF_S

    def covers(self, time_s: float) -> bool:
        """Whether speech that is heard now could be the robot's."""
        return time_s < self.covers_until_s

    @property
    def covers_until_s(self) -> float:
        if self.speaking:
            return math.inf
        return self.end_s + (_RING_S if self._ringing else _DELAY_S) if self._suspected else -math.inf

    def hides(self, time_s: float) -> bool:
        """Whether it is taken to be the robot's."""
        return self._suspected and self.covers(time_s) and time_s > self._outshouted_s + _LOUD_FOR_S

    def hear_room(self, power: float) -> None:
        """Takes each frame that it does not cover."""
        self._room_power = power + (1 - _ROOM_FOLLOWING) * ((self._room_power or power) - power)

    def hear(self, speech: bool, power: float, time_s: float, user_since_s: float | None, user_power: float) -> None:
        """Takes each frame that it `covers`. `user_since_s` is the start of any speech that is taken for the user's.

        `user_power` is that of their loud syllables, if they have just spoken, and otherwise 0.
        """
        self._room_power = self._room_power or power
        self._powers.append(power)
        *earlier, before, last, now = self._powers
        if speech:
            self._heard_s = time_s
        if (
            self._may_echo
            and self.speaking
            and (user_since_s is None or self.start_s <= user_since_s > time_s - _BRIEF_S)
        ):
            self._frames = min(self._frames + 1, _MEMORY_FRAMES)
            self._share += (speech - self._share) / self._frames
            # The VAD can be slow to take an echo for speech.
            self._prompt |= self._frames <= _PROMPT_FRAMES and (
                speech or power > max(_OVER_ROOM * self._room_power, _FAINTEST)
            )
        if self._prompt and speech and self._first_frames < _ALIKE_FRAMES:
            self._first_frames, self._first_power = self._first_frames + 1, max(self._first_power, min(last, now))
            if self._first_frames == _ALIKE_FRAMES and user_power / _ALIKE < self._first_power < user_power * _ALIKE:
                self.forget_echo()  # the user went on, just as the robot first spoke
        if user_since_s is None:
            self._suspected = self.echoes
            self._peak = max(self._peak * _PEAK_FADING, earlier[0])  # with a delay, so that no onset of theirs is in it
        if self._frames > _KNOWN_FRAMES and min(before, last, now) > _LOUDER * self._peak:
            self._outshouted_s = time_s
        if not self.speaking and (after_s := time_s - self.end_s - _DELAY_S) >= 0:
            # A syllable can take two frames to rise.
            rung = self._peak * 10 ** (-_RING_DB_PER_S * after_s / 10)
            self._ringing &= now <= min(_RISE * max(*earlier[-2:], before), rung)


def speaking_s(text: str) -> float:
    """About how long it takes to say."""
    return _BYTE_S * len(text.encode(errors="replace"))
