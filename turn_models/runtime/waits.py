"""How long to wait in a pause: the model's forecast, the policy, and what the place has taught."""

import logging
from collections.abc import Mapping

import numpy as np

from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.model_file import ModelInfo
from turn_models.runtime.patience import Patience
from turn_models.runtime.policy import TIMES_S
from turn_models.runtime.recognizer import Recognizer

_IPUS_TO_WARN = 10
_log = logging.getLogger(__name__)


class Waits:
    def __init__(self, info: ModelInfo, adapts: bool, learned: Mapping[str, float] | None) -> None:
        self._info, self._adapts, self._warned = info, adapts, False
        self.policy, self.patience = info.policy, Patience(info.policy.cut_in, learned)

    def set_cut_in(self, cut_in: float) -> None:
        self.policy = self.policy.set_to(cut_in)
        self.patience.cut_in = cut_in

    def saw_hold(self, gap_s: float, place_wait_s: float, cut_after_s: float | None = None) -> None:
        if self._adapts:
            self.patience.saw_hold(gap_s, place_wait_s, cut_after_s)

    def waits_s(self, forecast: np.ndarray, silent_s: float, recognizer: Recognizer) -> tuple[float, float]:
        """For the place, and for this speaker."""
        policy, inputs = self.policy, self._info.inputs
        if inputs.needs(WORDS) and not recognizer.is_present and not inputs.carries_state:
            # The papers' models never learned to do without words, so the timer of the same run stands in.
            timer_s = self._info.timer_wait_s or policy.max_wait_s
            forecast = np.array([self._info.policy.level - np.interp(timer_s, TIMES_S, policy.drift)])
        if recognizer.wordless_ipus >= _IPUS_TO_WARN:
            self.warn_of_no_text()
        wait_s = max(float(policy.crossing(forecast, silent_s, policy.level + self.patience.shift)), silent_s)
        return wait_s, self.patience.for_speaker(wait_s, policy.max_wait_s)

    def warn_of_no_text(self) -> None:
        """Logs, once, what a model that reads words does without them."""
        if self._info.inputs.needs(WORDS) and not self._warned:
            result = "it goes by the rest" if self._info.inputs.carries_state else "a timer stands in for it"
            _log.warning("This model reads words but gets none, so %s. A recognizer's text makes it quicker.", result)
        self._warned = True
