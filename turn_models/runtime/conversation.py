"""Carries a model's state through a live dialogue."""

import numpy as np

from turn_models.runtime.graphs import Values
from turn_models.runtime.inputs.declared import AUDIO, TIMES, WORDS, Moment
from turn_models.runtime.inputs.order import SpeechOrder, Stretch
from turn_models.runtime.inputs.timing import Context, Speech
from turn_models.runtime.inputs.transcript import LATEST_WORD_S
from turn_models.runtime.model_file import Step, StepModel
from turn_models.runtime.policy import logit

_MOST_WAITING = 16  # stretches that wait for the robot to stop, before it is taken as it stands


class Conversation:
    """A pause is scored on a branch of the state, which is thrown away."""

    def __init__(self, model: StepModel) -> None:
        self._model, self._spec = model, model.info.inputs
        self.order = SpeechOrder(self._spec)
        self._state, self._context = model.initial_state, Context()
        self._silence = self._sound = model.listen(self._spec.values(self._spec.blank, AUDIO))
        self._window: np.ndarray | None = None
        self._open: list[Stretch] = []  # not yet in the state
        self._scored: tuple[list[Speech], np.ndarray] | None = None

    def user_started(self, start_s: float) -> None:
        self._open += self.order.user_started(start_s)

    def user_stopped(self, end_s: float, window: np.ndarray | None = None) -> None:
        self.order.ipu.end_s, self._window, self._sound, self._scored = end_s, window, self._silence, None

    def catch_up(self, time_s: float) -> None:
        """Takes one finished stretch into the state, so that no pause has to wait for that."""
        if len(self._open) < 2:
            return
        first = self._open[0]
        if time_s >= (first.words_until_s if first.by_user else first.end_s) or len(self._open) > _MOST_WAITING:
            if self._spec.carries_state:
                speech = self.order.speech(first, time_s)
                self._state = self._step(speech, self._context, self._state, self._silence).state
                self._context = self._context.after(speech)
            if first.by_user:
                self.order.transcript.forget(first.words_until_s)
            del self._open[0]

    def forecast(self, time_s: float) -> np.ndarray:
        """The logits of the latest IPU's pause. The model runs only if something new is known."""
        if self._scored and time_s > self.order.ipu.end_s + LATEST_WORD_S:
            return self._scored[1]
        if self._window is not None:  # not before now, since most backchannels are never scored
            moment, self._window = self._spec.blank._replace(window=self._window), None
            self._sound = self._model.listen(self._spec.values(moment, AUDIO))
        stretches = self._open if self._spec.carries_state else self._open[-1:]
        *before, ipu = known = [self.order.speech(each, time_s) for each in stretches]
        if not self._scored or self._scored[0] != known:
            state, context = self._state, self._context
            for speech in before:
                state, context = self._step(speech, context, state, self._silence).state, context.after(speech)
            self._scored = known, logit(self._step(ipu, context, state, self._sound).p_end)
        return self._scored[1]

    def _step(self, speech: Speech, context: Context, state: np.ndarray, sound: Values) -> Step:
        moment = Moment(speech, context, self._spec.blank.window)
        return self._model.step(self._spec.values(moment, WORDS, TIMES) | sound, state)
