"""Keeps track of which speech a recognizer's text can be about."""

import math

from turn_models.runtime.audio.hearing import Hearing
from turn_models.runtime.audio.robot_voice import speaking_s
from turn_models.runtime.inputs.text import normalize
from turn_models.runtime.inputs.transcript import LATEST_WORD_S
from turn_models.runtime.replies import plainly_not_echo, resembles

_LATEST_FINAL_S = 5.0  # after speech that has had none yet
_WORDLESS_IPUS = 3  # after this many with no text, the recognizer is taken to be absent


class Recognizer:
    def __init__(self, hearing: Hearing) -> None:
        self._hearing = hearing
        self.wordless_ipus = _WORDLESS_IPUS
        self.speech_end_s = -math.inf  # of the user's latest IPU
        self._final, self._final_s = "", -math.inf
        self._spoken_s = 0.0  # since that final
        self._doubted = ""  # final text that was taken for an echo, though it is unlike the robot's first words

    @property
    def is_present(self) -> bool:
        return self.wordless_ipus < _WORDLESS_IPUS

    def heard_ipu(self, start_s: float, end_s: float) -> None:
        self._spoken_s += max(end_s - max(start_s, self._final_s), 0)
        self.speech_end_s = end_s

    def is_news(self, text: str, final: bool, time_s: float) -> bool:
        """False for a repeated final, and for the robot's own words."""
        robot, segmenter, said = self._hearing.robot, self._hearing.segmenter, normalize(text).replace(" ", "")
        if not said:
            return True
        by_user = segmenter.in_ipu or self.speech_end_s > robot.start_s
        if robot.echoes and not by_user and (robot.speaking or time_s < robot.end_s + LATEST_WORD_S):
            owed = self._final_s < self.speech_end_s > time_s - LATEST_WORD_S
            if not owed and not plainly_not_echo(text, robot.text):
                if final and robot.is_first:
                    self._doubted = "" if resembles(text, robot.text) else f"{self._doubted} {text}"
                return False
        if final and said == self._final:
            ongoing_s = time_s - max(segmenter.start_s, self._final_s) if segmenter.in_ipu else 0
            asked_again = self._final_s < robot.end_s and time_s > self._final_s + LATEST_WORD_S
            if not asked_again and self._spoken_s + ongoing_s < speaking_s(said) / 3:
                return False
        self.wordless_ipus = 0
        return True

    def mistaken_for_echo(self, time_s: float) -> str:
        """What the user said together with the robot's first words, once it is clear that this was no echo.

        The silence alone would not show that, since an echo canceller also needs a moment to begin its work.
        """
        robot = self._hearing.robot
        if not (self._doubted and robot.is_first and robot.echo_is_missing(time_s)):
            return ""
        robot.forget_echo()
        text, self._doubted = self._doubted, ""
        return text

    def take_final(self, text: str, time_s: float) -> bool:
        """Whether speech that was heard accounts for it."""
        if not (said := normalize(text).replace(" ", "")):
            return True
        hearing, answered = self._hearing, self._final_s >= self.speech_end_s
        latest_s = LATEST_WORD_S if answered else _LATEST_FINAL_S
        superseded = answered and self.speech_end_s < hearing.robot.start_s < time_s - latest_s / 2
        self._final, self._final_s, self._spoken_s = said, time_s, 0.0
        recent = time_s < self.speech_end_s + latest_s and not superseded
        return hearing.segmenter.in_ipu or recent or time_s < hearing.background_s + LATEST_WORD_S
