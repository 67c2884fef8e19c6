"""Settles speech that began over the robot's: a backchannel, or a barge-in."""

from dataclasses import dataclass

from turn_models.runtime.audio.robot_voice import speaking_s
from turn_models.runtime.events import Kind
from turn_models.runtime.replies import says_yes, takes_turn, yes_or_no_questions

# Speech that lasts this long takes the turn: with no recognizer, with no word yet, and with only backchannel words.
_WORDLESS_S, _UNRECOGNIZED_S, _AGREEING_S = 0.55, 0.7, 1.1
SILENCE_S = 0.4  # after which it was a backchannel. Until then the robot may turn out to have finished a question
_WORD_SLACK_S = 0.15
_ANSWER_S = 1.5  # after a question, while the robot goes on


def is_asking(robot_text: str, into_s: float) -> bool:
    """Whether the robot, this far into its text, is in or just past a question that takes a yes or a no."""
    spans = yes_or_no_questions(robot_text)
    return any(speaking_s(robot_text[:a]) < into_s < speaking_s(robot_text[:b]) + _ANSWER_S for a, b in spans)


@dataclass
class Overlap:
    start_s: float
    language: str
    recognizer_lag_s: float | None  # None where no words are to be expected
    is_asked: bool  # so that a yes is an answer
    earlier_s: float = 0.0  # the length of its finished IPUs

    def verdict(self, text: str, ongoing_s: float, silent_s: float, is_speech: bool, robot_speaks: bool) -> Kind | None:
        """`ongoing_s` is the length of an unfinished IPU, and `silent_s` that of the pause after a finished one."""
        over = silent_s >= max(SILENCE_S, 0 if text else (self.recognizer_lag_s or 0) + _WORD_SLACK_S)
        longest_s = _AGREEING_S if text else _WORDLESS_S if self.recognizer_lag_s is None else _UNRECOGNIZED_S
        if text and (takes_turn(text, self.language, finished=over) or (self.is_asked and says_yes(text))):
            return "barge_in"
        if (is_speech or text) and (not robot_speaks or self.earlier_s + ongoing_s >= longest_s):
            return "barge_in"
        return "backchannel" if over else None
