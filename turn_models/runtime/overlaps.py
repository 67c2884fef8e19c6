"""Settles speech that began over the robot's: a backchannel, or a barge-in."""

from dataclasses import dataclass

from turn_models.runtime.events import Kind
from turn_models.runtime.replies import takes_turn

# Speech that lasts this long takes the turn: with no recognizer, with no word yet, and with only backchannel words.
_WORDLESS_S, _UNRECOGNIZED_S, _AGREEING_S = 0.55, 0.7, 1.1
SILENCE_S = 0.4  # after which it was a backchannel. Until then the robot may turn out to have finished a question
_WORD_SLACK_S = 0.15


@dataclass
class Overlap:
    start_s: float
    language: str
    recognizer_lag_s: float | None  # None where no words are to be expected
    earlier_s: float = 0.0  # the length of its finished IPUs

    def verdict(
        self, text: str, speaking_s: float, silent_s: float, is_speech: bool, robot_speaks: bool
    ) -> Kind | None:
        """`speaking_s` is the length of an unfinished IPU, and `silent_s` that of the pause after a finished one."""
        over = silent_s >= max(SILENCE_S, 0 if text else (self.recognizer_lag_s or 0) + _WORD_SLACK_S)
        longest_s = _AGREEING_S if text else _WORDLESS_S if self.recognizer_lag_s is None else _UNRECOGNIZED_S
        if text and takes_turn(text, self.language, finished=over):
            return "barge_in"
        if (is_speech or text) and (not robot_speaks or self.earlier_s + speaking_s >= longest_s):
            return "barge_in"
        return "backchannel" if over else None
