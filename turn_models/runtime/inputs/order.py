"""The order in which a model reads a dialogue, and which words go with which speech.

There is a step for each of the user's IPUs, and one for all that the robot began to say between two of them. So
nothing that the robot began during an IPU comes before that IPU's pause.
"""

import math
from dataclasses import dataclass

from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.timing import Speech, Word
from turn_models.runtime.inputs.transcript import LATEST_WORD_S, Transcript

_ROBOT_CHARACTERS = 20_000
_ROBOT_UTTERANCES = 200


@dataclass
class Stretch:
    """Speech whose end or words may still change."""

    by_user: bool
    start_s: float
    end_s: float = math.inf
    said: tuple[Word, ...] = ()  # by the robot
    words_from_s: float = 0.0  # the user's words are those that arrive from then on
    words_until_s: float = math.inf


class SpeechOrder:
    def __init__(self, spec: InputSpec) -> None:
        self.transcript, self._lag_s = Transcript(spec.language), spec.recognizer_lag_s
        self.ipu = Stretch(True, -math.inf, -math.inf)  # the user's latest
        self._robot: list[Stretch] = []  # begun since that IPU did
        self._utterance = Stretch(False, -math.inf, -math.inf)  # the robot's latest

    def robot_started(self, text: str, time_s: float) -> None:
        self.transcript.robot_started()
        if self._utterance.end_s == math.inf:
            self.robot_stopped(time_s)
        self._utterance = Stretch(False, time_s, said=(Word(text[-_ROBOT_CHARACTERS:], time_s),))
        self._robot.append(self._utterance)
        if len(self._robot) > _ROBOT_UTTERANCES:
            self._robot[0].end_s = self._robot.pop(1).end_s

    def robot_stopped(self, time_s: float) -> None:
        self._utterance.end_s = min(self._utterance.end_s, time_s)

    def user_started(self, start_s: float) -> list[Stretch]:
        """The next steps: the robot's, if it has spoken, and then this IPU's."""
        earlier = [each for each in self._robot if each.start_s <= start_s]
        del self._robot[: len(earlier)]
        # Text that is too late for the last IPU, and not from the robot's turn since, is early for this one.
        words_from_s = min(start_s + self._lag_s, max([self.ipu.end_s + LATEST_WORD_S, *(e.end_s for e in earlier)]))
        if earlier:
            # The last one stands for all, since the robot may yet stop it.
            last = earlier[-1]
            last.start_s, last.end_s = earlier[0].start_s, max(each.end_s for each in earlier)
            last.said = sum((each.said for each in earlier), ())
        self.ipu.words_until_s = min(words_from_s, self.ipu.end_s + LATEST_WORD_S)
        self.ipu = Stretch(True, start_s, words_from_s=words_from_s)
        self.transcript.user_started()
        return [*earlier[-1:], self.ipu]

    def claim_words(self, from_s: float) -> None:
        """The latest IPU is known to include the words that came from then on."""
        self.ipu.words_from_s = min(self.ipu.words_from_s, from_s)

    def speech(self, stretch: Stretch, time_s: float = math.inf) -> Speech:
        """As it is known at that time."""
        words = self.transcript.words(stretch.words_from_s, stretch.words_until_s) if stretch.by_user else stretch.said
        return Speech(stretch.by_user, stretch.start_s, min(stretch.end_s, time_s), words)
