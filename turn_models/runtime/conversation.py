"""The dialogue as the model reads it: one step for each stretch of speech, in order of start, as in training."""

import math
from dataclasses import dataclass, replace

import numpy as np

from turn_models.runtime.inputs.timing import Context, Speech, Word
from turn_models.runtime.inputs.transcript import LATEST_WORD_S, Transcript, first_word_s
from turn_models.runtime.model_file import Step, StepModel
from turn_models.runtime.policy import logit

_MOST_WAITING = 16  # stretches that wait for the robot to stop, before it is taken as it stands
_ROBOT_CHARACTERS = 20_000
_ROBOT_UTTERANCES = 200


@dataclass
class _Stretch:
    """Speech whose end or words may still change."""

    by_user: bool
    start_s: float
    end_s: float = math.inf
    said: tuple[Word, ...] = ()  # by the robot
    words_from_s: float = 0.0  # the user's words are those that arrive from then on
    words_until_s: float = math.inf


class Conversation:
    """Carries the model's state. A pause is scored on a branch of it, which is thrown away."""

    def __init__(self, model: StepModel) -> None:
        self._model, self._spec = model, model.info.inputs
        self._transcript = Transcript(self._spec.language)
        self._state, self._context = model.initial_state, Context()
        self._silence = np.zeros(self._spec.window_samples, np.float32)
        self._open: list[_Stretch] = []  # not yet in the state
        self._robot: list[_Stretch] = []  # begun since the latest IPU did, and so withheld from its pause
        self._latest_utterance = _Stretch(False, -math.inf, -math.inf)
        self._ipu = _Stretch(True, -math.inf, -math.inf)
        self._scored: tuple[list[Speech], np.ndarray] | None = None

    def push_text(self, text: str, time_s: float, final: bool) -> None:
        self._transcript.push(text, time_s, final)

    def robot_started(self, text: str, time_s: float) -> None:
        self.robot_stopped(time_s)
        self._transcript.robot_started()
        self._latest_utterance = _Stretch(False, time_s, said=(Word(text[-_ROBOT_CHARACTERS:], time_s),))
        self._robot.append(self._latest_utterance)
        if len(self._robot) > _ROBOT_UTTERANCES:
            self._robot[0].end_s = self._robot.pop(1).end_s

    def robot_stopped(self, time_s: float) -> None:
        self._latest_utterance.end_s = min(self._latest_utterance.end_s, time_s)

    def user_started(self, start_s: float) -> None:
        earlier = [each for each in self._robot if each.start_s <= start_s]
        del self._robot[: len(earlier)]
        if earlier:
            # The last one stands for all, since the robot may yet stop it.
            earlier[-1].start_s, earlier[-1].said = earlier[0].start_s, sum((each.said for each in earlier), ())
            self._open.append(earlier[-1])
        robot_ends_s = (each.end_s for each in earlier)
        words_from_s = first_word_s(start_s, self._spec.recognizer_lag_s, self._ipu.end_s, robot_ends_s)
        self._ipu.words_until_s = min(words_from_s, self._ipu.end_s + LATEST_WORD_S)
        self._ipu = _Stretch(True, start_s, words_from_s=words_from_s)
        self._open.append(self._ipu)
        self._transcript.user_started()

    def catch_up(self, time_s: float) -> None:
        """Takes one finished stretch into the state, so that no pause has to wait for that."""
        if len(self._open) < 2:
            return
        first = self._open[0]
        if time_s >= (first.words_until_s if first.by_user else first.end_s) or len(self._open) > _MOST_WAITING:
            if self._state.size:
                speech = self._speech(first, time_s)
                self._state = self._step(speech, self._context, self._state, self._silence).state
                self._context = self._context.after(speech)
            if first.by_user:
                self._transcript.forget(first.words_until_s)
            del self._open[0]

    def user_stopped(self, end_s: float) -> None:
        """May be called again, should the same IPU go on."""
        self._ipu.end_s = end_s

    def forecast(self, window: np.ndarray, time_s: float) -> np.ndarray:
        """The logits of the latest IPU's pause. The model runs only if something new is known."""
        if self._scored and time_s > self._ipu.end_s + LATEST_WORD_S and self._scored[0][-1].end_s == self._ipu.end_s:
            return self._scored[1]
        *before, ipu = known = [self._speech(each, time_s) for each in self._open[0 if self._state.size else -1 :]]
        if not self._scored or self._scored[0] != known:
            state, context = self._state, self._context
            for speech in before:
                state, context = self._step(speech, context, state, self._silence).state, context.after(speech)
            self._scored = known, logit(self._step(ipu, context, state, window).p_end)
        return self._scored[1]

    def _speech(self, stretch: _Stretch, time_s: float) -> Speech:
        speech = Speech(stretch.by_user, stretch.start_s, min(stretch.end_s, time_s), stretch.said)
        if stretch.by_user:
            return replace(speech, words=self._transcript.words(stretch.words_from_s, stretch.words_until_s))
        return speech

    def _step(self, speech: Speech, context: Context, state: np.ndarray, window: np.ndarray) -> Step:
        return self._model.step(self._spec.encode(speech, context) | {"samples": window}, state)
