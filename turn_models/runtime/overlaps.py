"""Settles speech that began over the robot's: a backchannel, or a barge-in."""

from dataclasses import dataclass
from functools import cached_property

from turn_models.runtime.audio.robot_voice import speaking_s
from turn_models.runtime.events import Kind
from turn_models.runtime.replies import question_ends, says_yes, takes_turn, yes_or_no_questions

# Speech that lasts this long takes the turn: with no recognizer, with no word yet, and with only backchannel words.
_WORDLESS_S, _UNRECOGNIZED_S, _AGREEING_S = 0.55, 0.7, 1.1
SILENCE_S = 0.4  # after which it was a backchannel. Until then the robot may turn out to have finished a question
_WORD_SLACK_S = 0.15
_ANSWER_S = 1.5  # after a question, while the robot goes on
_NEAR_S = 1.0  # to a question's end. People start to answer early, and the robot's pace is only estimated


@dataclass
class Overlap:
    start_s: float
    language: str
    recognizer_lag_s: float | None  # None where no words are to be expected
    robot_text: str
    into_s: float  # how long the robot had spoken when it began
    earlier_s: float = 0.0  # the length of its finished IPUs

    def verdict(self, text: str, ongoing_s: float, silent_s: float, is_speech: bool, robot_speaks: bool) -> Kind | None:
        """`ongoing_s` is the length of an unfinished IPU, and `silent_s` that of the pause after a finished one."""
        over = silent_s >= max(SILENCE_S, 0 if text else (self.recognizer_lag_s or 0) + _WORD_SLACK_S)
        longest_s = _AGREEING_S if text else _WORDLESS_S if self.recognizer_lag_s is None else _UNRECOGNIZED_S
        if text and (takes_turn(text, self.language, finished=over) or self.answers(text)):
            return "barge_in"
        if (is_speech or text) and (not robot_speaks or self.earlier_s + ongoing_s >= longest_s):
            return "barge_in"
        return "backchannel" if over else None

    def answers(self, text: str) -> bool:
        """At a question's end, any word is an answer. Within it, only a yes is."""
        return self._ends_question or (self._is_asked and says_yes(text))

    @cached_property
    def _ends_question(self) -> bool:
        return any(abs(self.into_s - self._said_by_s(end)) < _NEAR_S for end in question_ends(self.robot_text))

    @cached_property
    def _is_asked(self) -> bool:
        spans = yes_or_no_questions(self.robot_text)
        return any(self._said_by_s(start) < self.into_s < self._said_by_s(end) + _ANSWER_S for start, end in spans)

    def _said_by_s(self, characters: int) -> float:
        return speaking_s(self.robot_text[:characters])
