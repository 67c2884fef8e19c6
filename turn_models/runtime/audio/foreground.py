"""Follows the user's level, so that quieter voices and music behind them are not taken for their speech."""

import math
from collections import deque

from turn_models.runtime.audio.vad import FRAME_S

_UNDER_DB = 12.0  # below the user's loud syllables. A normal voice rises above that several times a second
_CLEAR_DB = 6.0  # with background about, a turn must come this near to them
_RISE, _SINK_DB = 0.3, 0.8 * FRAME_S  # how the level follows the user, in each frame
_DOUBT_FRAMES = round(0.8 / FRAME_S)  # of soft speech, before it is first taken for background
_TAIL_FRAMES = round(0.25 / FRAME_S)  # and once there is known to be some
_FADING_S = 0.15  # a word goes on for about this long after its last loud frame
_MEMORY, _MOST_MEMORY_FRAMES = 5, round(20 / FRAME_S)  # background is expected for this many times its length
_NEW_SPEAKER_FRAMES = round(1.5 / FRAME_S)  # of quiet, after which a voice at any level is the user's
_BREAK_FRAMES, _BREAK_DB = round(0.3 / FRAME_S), 6.0  # after a break in a quiet place, the user may go on softer
_NEARER_DB, _SETTLED_FRAMES = 12.0, round(1.5 / FRAME_S)  # a much louder voice shows the one so far to be background
_GONE_FRAMES, _GONE_DB = round(10 / FRAME_S), 2 * FRAME_S  # after so much background alone, the level sinks to it
_OVER_BACKGROUND_DB = 6.0  # but no nearer than this, while it talks on
_WAITING_FRAMES = round(3 / FRAME_S)  # a soft voice that stops for so long may be a user who waits for an answer


class Foreground:
    def __init__(self) -> None:
        self.hides = False  # the latest speech is background
        self.late_s = 0.0  # as it began to hide speech, the user had been silent for this long
        self.power = 0.0  # of the user's loud syllables, while they are known
        self._level_db = self._background_db = -math.inf
        self._has_waited = False
        self._recent_db = deque([-math.inf] * 3, 3)
        self._followed_frames = self._soft_frames = self._quiet_frames = self._expected_frames = 0

    @property
    def stands_out(self) -> bool:
        """Whether the latest speech is surely the user's. Some syllables of a voice behind them pass the usual bar."""
        return self._recent_db[-1] > self._level_db - (_CLEAR_DB if self._expected_frames else _UNDER_DB)

    def hear(self, speech: bool, power: float) -> None:
        """Takes each frame."""
        if not speech:
            self._quiet_frames += 1
            self._expected_frames = max(self._expected_frames - 1, 0)
            self.hides, self.late_s = self._expected_frames > 0, 0.0
            if self._quiet_frames == _WAITING_FRAMES:
                self._background_db, self._has_waited = -math.inf, True
            if not self.hides:
                if self._quiet_frames == _BREAK_FRAMES:
                    self._level_db, self._soft_frames = self._level_db - _BREAK_DB, 0
                elif self._quiet_frames > _NEW_SPEAKER_FRAMES:
                    self._level_db, self.power, self._soft_frames = -math.inf, 0.0, 0
            return
        self._quiet_frames = 0
        self._recent_db.append(level_db := 10 * math.log10(power))
        if level_db > self._bar_db():
            self._follow(min(self._recent_db))
            self.hides, self.late_s, self._soft_frames, self._has_waited = False, 0.0, 0, False
            return
        self._soft_frames += 1
        if self.hides:
            self._expected_frames = min(self._expected_frames + _MEMORY, _MOST_MEMORY_FRAMES)
            self._background_db = max(self._background_db - _SINK_DB / 8, min(self._recent_db))
            has_room = self._has_waited or self._level_db - _UNDER_DB > self._background_db + _OVER_BACKGROUND_DB
            if self._soft_frames > _GONE_FRAMES and has_room:
                self._level_db -= _GONE_DB
        elif self._soft_frames > (_TAIL_FRAMES if self._expected_frames else _DOUBT_FRAMES):
            self.hides, self.late_s = True, self._soft_frames * FRAME_S - _FADING_S
            self._expected_frames = max(self._expected_frames, self._soft_frames)

    def _bar_db(self) -> float:
        """What a frame must pass to be the user's. To break into loud background, it must stand out from that too."""
        over_db = self._background_db + _OVER_BACKGROUND_DB if self.hides else -math.inf
        return max(self._level_db - _UNDER_DB, min(over_db, self._level_db - _UNDER_DB / 2))

    def _follow(self, sustained_db: float) -> None:
        if self._level_db == -math.inf:
            self._level_db, self._followed_frames = sustained_db, 0
        else:
            self._followed_frames += 1
            if sustained_db > self._level_db + _NEARER_DB and self._followed_frames > _SETTLED_FRAMES:
                self._expected_frames = max(self._expected_frames, _MEMORY * _SETTLED_FRAMES)
            self._level_db += max(_RISE * (sustained_db - self._level_db), -_SINK_DB)
        self.power = 10 ** (self._level_db / 10)
