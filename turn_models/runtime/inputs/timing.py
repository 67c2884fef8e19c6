"""Timing features: what a robot can tell from its VAD's boundaries and from its own speech."""

import math
from dataclasses import dataclass
from typing import NamedTuple

_MOST_WORDS = 160  # of a very long text, only the end is read
_MOST_IPUS = 6  # of a turn, whose words are kept


class Word(NamedTuple):
    text: str
    arrival_s: float  # when the recognizer first gave it


@dataclass(frozen=True, slots=True)
class Speech:
    """One of the user's IPUs, or all that the robot said between two of them."""

    by_user: bool
    start_s: float
    end_s: float
    words: tuple[Word, ...] = ()

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def text(self) -> str:
        return " ".join([word.text for word in self.words[-_MOST_WORDS:]])


_BRIEF_S = 0.8  # anything shorter from the robot may be a backchannel, and leaves the user's turn open
_LONG_GAP_S = 20.0
_MEMORY = 0.97  # habits are averaged over about 30 IPUs


def _scaled(seconds: float) -> float:
    if seconds < 0:
        return -_scaled(-seconds)
    return math.log1p(4 * seconds if seconds < 60 else 240) / 2


class Context(NamedTuple):
    """The dialogue so far, in constant memory."""

    user_end_s: float = -math.inf
    user_duration_s: float = 0.0
    robot_end_s: float = -math.inf
    robot_duration_s: float = 0.0
    robot_spoke_last: bool = False
    turn_speech_s: float = 0.0
    turn_ipus: int = 0
    turn_texts: tuple[str, ...] = ()
    last_hold_s: float = 0.0
    # Running averages, which start at typical values.
    usual_user_s: float = 1.3
    usual_robot_s: float = 0.6
    usual_hold: float = _scaled(0.7)
    usual_hold_square: float = _scaled(0.7) ** 2 + 0.08
    usual_reply: float = 0.35

    def after(self, speech: Speech) -> "Context":
        if not speech.by_user:
            turn_over = speech.duration_s > _BRIEF_S
            return self._replace(
                robot_end_s=speech.end_s,
                robot_duration_s=speech.duration_s,
                robot_spoke_last=True,
                turn_speech_s=0.0 if turn_over else self.turn_speech_s,
                turn_ipus=0 if turn_over else self.turn_ipus,
            )
        gap_s, held = speech.start_s - self.user_end_s, self._continues_turn(speech)
        hold_weight = (1 - _MEMORY) * 2 if held and not self.robot_spoke_last else 0.0
        hold = _scaled(gap_s)
        return self._replace(
            user_end_s=speech.end_s,
            user_duration_s=speech.duration_s,
            robot_spoke_last=False,
            turn_speech_s=(self.turn_speech_s if held else 0.0) + speech.duration_s,
            turn_ipus=self.turn_ipus + 1 if held else 1,
            turn_texts=(*self.turn_before(speech), speech.text)[-_MOST_IPUS:],
            last_hold_s=gap_s if held else 0.0,
            usual_user_s=_averaged(self.usual_user_s, speech.duration_s),
            usual_robot_s=_averaged(self.usual_robot_s, self.robot_duration_s if self.robot_spoke_last else 0.0),
            usual_hold=self.usual_hold + hold_weight * (hold - self.usual_hold),
            usual_hold_square=self.usual_hold_square + hold_weight * (hold * hold - self.usual_hold_square),
            usual_reply=_averaged(self.usual_reply, self.robot_spoke_last),
        )

    def turn_before(self, speech: Speech) -> tuple[str, ...]:
        """The text of the earlier IPUs in the turn that `speech` goes on with."""
        return self.turn_texts if speech.by_user and self._continues_turn(speech) else ()

    def _continues_turn(self, speech: Speech) -> bool:
        return self.turn_ipus > 0 and speech.start_s - self.user_end_s < _LONG_GAP_S

    def features(self, speech: Speech) -> list[float]:
        """Describes `speech`, which comes next in this context."""
        now = self.after(speech)
        return [
            speech.by_user,
            self.robot_spoke_last,
            _scaled(speech.duration_s),
            _scaled(min(speech.start_s - self.user_end_s, _LONG_GAP_S)),
            _scaled(min(speech.start_s - self.robot_end_s, _LONG_GAP_S)),
            _scaled(min(speech.end_s - self.robot_end_s, _LONG_GAP_S)),
            speech.start_s < self.robot_end_s,
            _scaled(self.user_duration_s),
            _scaled(self.robot_duration_s),
            _scaled(now.turn_speech_s),
            math.log1p(min(now.turn_ipus, 20)),
            _scaled(now.last_hold_s),
            _scaled(now.usual_user_s) * 3 - 3,
            _scaled(now.usual_robot_s) * 2 - 1,
            now.usual_hold * 6 - 4,
            now.usual_hold_square * 4 - 2,
            now.usual_reply * 5 - 2,
        ]


def _averaged(average: float, value: float) -> float:
    return _MEMORY * average + (1 - _MEMORY) * value
